"""C-SVC, with either loss and any intercept."""

import numpy as np

from qp_svm.formulations.adapter import Formulation, Given
from qp_svm.formulations.standard import StandardForm


class CSVC(Formulation):
    """Minimise ½‖w‖² + Σ C_i ξ_i subject to y_i f(x_i) ≥ 1 − ξ_i. Then β = y α and p = y."""

    name = "c-svc"
    parameters = ("C", "intercept", "loss")
    can_be_hard = True
    equality = "Σ α y = 0"
    libsvm_type, libsvm_number, sklearn_class = "c_svc", 0, "SVC"

    def state(self, given: Given) -> StandardForm:
        rows, sign = np.arange(self.problem.n_rows), self.problem.y.astype(int)
        return self._with_loss_and_intercept(given, rows, sign, p=given.y)
