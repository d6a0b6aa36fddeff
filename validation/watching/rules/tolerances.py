"""When two numbers count as equal, and when their difference counts as a fault.

A difference between SAME and WRONG is neither, so rounding is never reported as a fault. Both
limits are relative for numbers above 1, and absolute for smaller ones.
"""

from collections.abc import Iterable

import numpy as np

SAME = 2e-5  # The rounding errors of float32 are smaller than this.
WRONG = 2e-3  # A right solver that rounds α to 0 or C, or adds a little to K, stays below this.
FAR = 0.05  # If α is optimal, a b or w that is further than this from the optimum is wrong.
AT_BOUND = 1e-6  # Right solvers disagree on whether an α this near to 0 or C is at the bound.
HANDOUT_STEP = 1.01e-5  # The textbook's simplified SMO leaves a smaller step half done.


def same(had: float, right: float, within: float = SAME) -> bool:
    return had == right or abs(had - right) <= within * max(1.0, min(abs(had), abs(right)))


def wrong(had: float, right: float) -> bool:
    return not same(had, right, WRONG)


def among(had: float, rights: Iterable[float], within: float = SAME) -> bool:
    """Return True if `had` or −`had` is among `rights`. Solvers use different signs."""
    return any(same(abs(had), abs(right), within) for right in rights)


def all_same(had: np.ndarray, right: np.ndarray, within: float = SAME) -> bool:
    return had.shape == right.shape and np.allclose(had, right, rtol=within, atol=within)


def is_telling(value: float) -> bool:
    """Return False for round numbers such as 0, 0.5 and 2, which often match by chance."""
    return bool(np.isfinite(value)) and abs(4 * value - round(4 * value)) > 1e-3
