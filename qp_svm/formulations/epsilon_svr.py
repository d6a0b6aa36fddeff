"""ε-SVR."""

from typing import ClassVar

import numpy as np

from qp_svm.data.arrays import Floats, Indices
from qp_svm.formulations.adapter import Formulation, Given
from qp_svm.formulations.standard import StandardForm


class EpsilonSVR(Formulation):
    """Minimise ½‖w‖² + Σ C_i ξ_i subject to |y_i − f(x_i)| ≤ ε + ξ_i.

    Each row has two variables. α_i is for a target above the tube, and has p = y_i − ε. α*_i is for
    a target below it, and has p = y_i + ε. All the α come first, and then all the α*. The
    coefficient of row i in f is α_i − α*_i.
    """

    name = "epsilon-svr"
    task = "regression"
    parameters: ClassVar[tuple[str, ...]] = ("C", "epsilon", "intercept", "loss")
    equality = "Σ (α − α*) = 0"
    libsvm_type, libsvm_number, sklearn_class = "epsilon_svr", 3, "SVR"

    def state(self, given: Given) -> StandardForm:
        rows, sign = self._each_row_twice()
        return self._with_loss_and_intercept(
            given, rows, sign, given.y[rows] - sign * given.epsilon
        )

    def alpha_from(self, dual_coef: Floats) -> tuple[Floats, float]:
        return np.maximum(np.concatenate([dual_coef, -dual_coef]), 0), 1.0

    def unit(self, g: Floats, w_squared: float) -> float:
        """Return the mean distance of the targets from their median (|y| if all are equal).

        A few outliers that f ignores would make this mean too large. So the result is limited to
        the largest of these: the range of f, the median of the non-zero distances, and ε.
        """
        problem, counted = self.problem, self.problem.upper > 0
        y = problem.y[counted]
        distances = np.abs(y - np.median(y))
        if not distances.any():
            return float(abs(y[0]) or 1.0)
        followed = max(np.ptp(g[counted]), np.median(distances[distances > 0]), problem.tube)
        return float(min(distances.mean(), followed))

    def _each_row_twice(self) -> tuple[Indices, Indices]:
        n = self.problem.n_rows
        return np.tile(np.arange(n), 2), np.repeat([1, -1], n)
