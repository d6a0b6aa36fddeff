"""The one-class SVM."""

import math

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.dual import Dual, dot
from smo.core.form import Form, Unit
from smo.errors import Status
from smo.formulations.adapter import Formulation, Readout


class OneClass(Formulation):
    """Minimise ½‖w‖² + νnb + Σ ξ_i subject to f(x_i) ≥ −ξ_i. Then p = 0 and Σα = νn."""

    unit_kind, fixed_unit = Unit.SPREAD, math.inf  # Unit.SPREAD is never more than `unit()`

    def state(self) -> Form:
        return self._form(np.zeros(len(self.C)), (self.task.svm.nu * math.fsum(self.C.tolist()),))

    def unit(self, beta: Array, gradient: Array) -> float:
        """Return the range of f over the rows, or the effect of an average α on f if larger.

        A one-class SVM has no margin to use as a unit. The range can be 0, if every row lies on the
        boundary.
        """
        form, (total,), size = self.form, self.form.sums, float(np.abs(gradient).max())
        # The squared distances of the rows from w / νn, in feature space.
        distances = (
            form.K.diagonal(form.rows) + (2 * gradient - dot(beta, gradient) / total) / total
        )
        average_alpha = total / np.count_nonzero(self.task.upper)
        spread = float(max(np.ptp(gradient), average_alpha * distances.max()))
        return spread if spread > tuning.ONE_POINT * size else size or 1.0

    def read_out(self, dual: Dual, levels: list[float], status: Status) -> Readout:
        """Choose b so that every free support vector lies just inside the region.

        Their f is 0 only to within tol. With this b, only rows with α at its upper bound are
        outliers, and there are at most νn of those.
        """
        (b,), form = levels, self.form
        if status is Status.CONVERGED:
            rounding = tuning.EPS * dot(dual.beta, form.scale) * form.largest_scale
            b = max(b, dual.extremes()[0].top + tuning.INSIDE * rounding)
        return Readout(b, rho=-b)
