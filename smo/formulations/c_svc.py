"""C-SVC, with either loss and any intercept."""

from smo.core.dual import dot
from smo.core.form import Form
from smo.formulations.adapter import Formulation


class CSVC(Formulation):
    """Minimise ½‖w‖² + Σ C_i ξ_i subject to y_i f(x_i) ≥ 1 − ξ_i. The standard form has p = y."""

    def state(self) -> Form:
        y, C = self.sign, self.C
        # For a small C, b is near the label of the class with more weight.
        if self.task.svm.intercept == "free":
            self.offsets = [1.0 if dot(C, y) > 0 else -1.0]
        return self._form(y - self.offsets[0])
