"""The one-class SVM."""

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.formulations.adapter import Formulation, Given
from qp_svm.formulations.standard import StandardForm
from qp_svm.kernels import diagonal


class OneClass(Formulation):
    """Minimise ½‖w‖² + νnb + Σ ξ_i subject to f(x_i) ≥ −ξ_i. Then p = 0 and Σα = νn."""

    name = "one-class"
    task = "one-class"
    parameters = ("nu",)
    equality = "Σα = νn"
    b_is_minus_rho = True
    libsvm_type, libsvm_number, sklearn_class = "one_class", 2, "OneClassSVM"

    def state(self, given: Given) -> StandardForm:
        """Return the dual: each row has one variable of sign +1, and their sum must be νn."""
        rows = np.arange(self.problem.n_rows)
        total = given.nu * given.C.sum()
        return StandardForm(rows, np.ones_like(rows), 0 * given.y, given.C, sums=(total,))

    def unit(self, g: Floats, w_squared: float) -> float:
        """Return the range of f over the rows, or the effect of an average α on f if larger.

        One-class has no margin to give f a scale. The range alone is not enough, because every row
        may lie on the boundary f = 0.
        """
        form = self.form
        (total,), g, K = form.sums, g[form.active], diagonal(self.problem)[form.active]
        radius_squared = (K - 2 * g / total + w_squared / total**2).max()  # max ‖φ(x) − w/νn‖²
        unit = max(np.ptp(g), total / len(g) * radius_squared)
        # If all the rows are the same point, both sizes are only rounding error, so use |f − b|.
        return float(unit if unit > 1e-12 * np.abs(g).max() else np.abs(g).max() or 1.0)
