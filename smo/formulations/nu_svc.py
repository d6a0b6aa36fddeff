"""ν-SVC."""

import math

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.dual import Dual, dot
from smo.core.form import Form, Unit
from smo.errors import BadNu, Status
from smo.formulations.adapter import Formulation, Readout


class NuSVC(Formulation):
    """Minimise ½‖w‖² − νnρ + Σ ξ_i subject to y_i f(x_i) ≥ ρ − ξ_i and ρ ≥ 0.

    Then p = 0, Σα = νn/2 in each class, and the classes' levels are b − ρ and b + ρ. As in LIBSVM,
    f is reported divided by ρ, which puts the margin at 1.
    """

    n_groups = 2
    unit_kind, fixed_unit = Unit.MARGIN, math.inf

    def variables(self) -> Array:
        rows = super().variables()
        return rows[np.argsort(-self.task.y[rows], kind="stable")]

    def state(self) -> Form:
        weights = [math.fsum(self.C[self.sign == sign].tolist()) for sign in (1, -1)]
        nu, self._most = self.task.svm.nu, 2 * min(weights) / sum(weights)
        if nu > self._most * (1 + tuning.FEW_ROUNDINGS * tuning.EPS):
            raise self._refusal("is infeasible: the smaller class cannot hold νn/2", "a ν")
        half = min(nu * sum(weights) / 2, *weights)
        form = self._form(np.zeros(len(self.C)), (half, -half))
        form.needs_curvature = True
        return form

    def unit(self, beta: Array, gradient: Array) -> float:
        dual = Dual.whole(self.form, beta, gradient)
        return self._rho(dual, self._levels(dual, dual.levels()))

    def read_out(self, dual: Dual, levels: list[float], status: Status) -> Readout:
        plus, minus = levels = self._levels(dual, levels)
        rho, scale = self._rho(dual, levels), self.form.scale
        noise = tuning.EPS * dot(np.abs(dual.beta), scale) * scale.min()
        lost = status is Status.STALLED and (minus - plus) / 2 <= max(dual.violation(), noise)
        if lost or status is Status.NOT_SEPARABLE or not rho > 0:
            cause = (
                "leaves no margin: the classes overlap so far that ρ is 0, or too near it to tell"
            )
            raise self._refusal(cause, "another kernel, or a larger ν")
        return Readout((plus + minus) / 2 / rho, rho, rho)

    def _levels(self, dual: Dual, levels: list[float]) -> list[float]:
        """Return the levels. If all α of a class are at their bound, choose the least optimal ρ."""
        plus, minus = dual.extremes()
        if math.isinf(plus.top) or math.isinf(minus.bottom):
            return [plus.bottom, minus.top]
        return levels

    def _rho(self, dual: Dual, levels: list[float]) -> float:
        """Estimate ρ from the levels. Never go below ‖w‖² / νn, as the optimum has νnρ ≥ ‖w‖²."""
        w_squared = -dot(dual.beta, dual.gradient)
        return max((levels[1] - levels[0]) / 2, w_squared / (2 * self.form.sums[0]), 0.0)

    def _refusal(self, cause: str, remedy: str) -> BadNu:
        # The suggested ν is rounded down, so that it is feasible.
        step = 10.0 ** (math.floor(math.log10(self._most)) - 3)
        most = math.floor(self._most / step + tuning.EPS**0.5) * step
        return BadNu(f"ν = {self.task.svm.nu:g} {cause}; use {remedy} of at most {most:g}")
