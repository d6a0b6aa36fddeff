"""Measure how far an answer is from optimal. Each distance is a `Gap`, which has its own limit.

conditions    the gaps that need no optimum: box, equality, kkt and stationarity
measurement   the gaps to the optimum: decision, new_points, w, b, alpha and the objectives
optimal_b     how b is judged, when a whole interval of b may be optimal
yardstick     the units of f and α, and the errors that rounding alone can cause
expansion     the f that an answer's α gives
residuals     the optimality conditions, as formulas
"""

from validation.measuring.gap import MEANINGS, Gap
from validation.measuring.measurement import Measurement

__all__ = ["MEANINGS", "Gap", "Measurement"]
