"""ν-SVR."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats, Vector
from qp_svm.formulations.adapter import Given, Interval, Readout
from qp_svm.formulations.epsilon_svr import EpsilonSVR
from qp_svm.formulations.standard import StandardForm, middle


class NuSVR(EpsilonSVR):
    """Minimise ½‖w‖² + C (νnε + Σ ξ_i) subject to |y_i − f(x_i)| ≤ ε + ξ_i and ε ≥ 0.

    In the standard form there are two groups, with Σα = Σα* = Cνn/2. Their multipliers λ are b + ε
    and b − ε, for the top edge and the bottom edge of the tube.
    """

    name = "nu-svr"
    parameters = ("C", "nu")
    equality = "Σα = Σα* = Cνn/2"
    width_name = "epsilon"
    libsvm_type, libsvm_number, sklearn_class = "nu_svr", 4, "NuSVR"

    def state(self, given: Given) -> StandardForm:
        rows, sign = self._each_row_twice()
        half = given.nu * given.C.sum() / 2
        return StandardForm(rows, sign, given.y[rows], given.C[rows], sums=(half, -half))

    def read_out(self, beta: Vector, multipliers: Sequence[Interval], width: Any = None) -> Readout:
        """Compute b and ε from the λ of the tube's two edges, using only those that give ε ≥ 0."""
        (top_low, top_high), (bottom_low, bottom_high) = multipliers
        zero = 0 * top_low
        widths = max((top_low - bottom_high) / 2, zero), max((top_high - bottom_low) / 2, zero)
        b = (max(top_low, bottom_low) + bottom_low) / 2, (top_high + min(top_high, bottom_high)) / 2
        # Choose an ε that is optimal together with the middle b. This is also the middle of ε's own
        # interval, unless the condition ε ≥ 0 cuts that interval short.
        at = middle(b)
        width = middle(
            (max(top_low - at, at - bottom_high, zero), min(top_high - at, at - bottom_low))
        )
        return Readout(at, b, 1, max(width, zero), widths)

    def multipliers(self, b: float, width: float) -> tuple[float, ...]:
        return b + width, b - width

    def alpha_from(self, dual_coef: Floats) -> tuple[Floats, float]:
        """Recover α and α* from the coefficients α − α*.

        If ε is 0, a row can have both α > 0 and α* > 0, and the difference hides this. The missing
        part of Σα is then spread over the rows.
        """
        alpha, _ = super().alpha_from(dual_coef)
        hidden = max(self.form.sums[0] - alpha.sum() / 2, 0)
        room = np.maximum(self.problem.upper - np.abs(dual_coef), 0)
        return alpha + np.tile(hidden * room / (room.sum() or 1), 2), 1.0
