"""ε-SVR."""

from typing import ClassVar

import numpy as np

from qp_svm.data.arrays import Floats, Indices
from qp_svm.formulations.adapter import Formulation, Given
from qp_svm.formulations.standard import StandardForm


class EpsilonSVR(Formulation):
    """Minimise ½‖w‖² + Σ C_i ξ_i subject to |y_i − f(x_i)| ≤ ε + ξ_i.

    Each row has two variables: α_i for lying above the tube, with p = y_i − ε, and after all of
    those α*_i for lying below it, with p = y_i + ε. Its coefficient is α_i − α*_i.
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
        """The targets' mean distance from their median; for equal targets, their size.

        A few far targets, which the optimum does not follow, would inflate that. So it is at most
        the largest of the range of f, the targets' median distance, and ε.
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
