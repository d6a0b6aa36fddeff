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

    unit_kind, fixed_unit = Unit.SPREAD, math.inf  # which is at most `unit`

    def state(self) -> Form:
        return self._form(np.zeros(len(self.C)), (self.task.svm.nu * math.fsum(self.C.tolist()),))

    def unit(self, beta: Array, gradient: Array) -> float:
        """The range of f over the rows; or, if more, what an average α can do to f.

        There is no margin to measure by, and every row may lie on the boundary.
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
        """The free rows have f = 0 only to within tol. This b puts them all inside the region.

        Then only rows with α at its cap are outliers, and there are at most νn of those.
        """
        (b,), form = levels, self.form
        if status is Status.CONVERGED:
            rounding = tuning.EPS * dot(dual.beta, form.scale) * form.largest_scale
            b = max(b, dual.extremes()[0].top + tuning.INSIDE * rounding)
        return Readout(b, rho=-b)
