"""The gradient that decides the status: on all variables, with an estimate of its rounding."""

from collections.abc import Callable
from functools import partial
from operator import mul

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.core.active import Active
from smo.core.dual import Dual, dot
from smo.core.form import Form
from smo.tuning import EPS


class Checks:
    """Keeps dual.gradient = p − Qβ to within `noise`.

    A variable keeps the rounds' own gradient only while its noise shows that it is not in the most
    violating pair. The others are computed afresh: in float64, and if need be in long double.
    """

    def __init__(self, form: Form, beta: Array, tol: float, dtype: Precision) -> None:
        self.dual = dual = Dual.whole(form, beta, form.p.copy())
        self._form, self._tol = form, tol
        self.noise = EPS * np.abs(form.p)
        self.coarse = False  # whether float64 was too coarse for tol
        self._size = 0.0  # Σ scale_k |β_k|
        if len(support := beta.nonzero()[0]):
            by = partial(form.K.sum, dtype=dtype)
            dual.gradient -= form.times(dual.variables, support, beta[support], by)
            self.noise += form.noise(dot(np.abs(beta), form.noise_scale(dtype)), dtype)
            self._settle()
        else:
            self.unit = form.unit(beta, dual.gradient)
        self._beta = beta.copy()  # at the last refresh

    @property
    def allowed(self) -> float:
        """The violation that counts as converged."""
        return self._tol * self.unit

    def refresh(self, descent: Active | None = None) -> None:
        """Bring the gradient up to date, with the help of the descent that moved β."""
        dual, form = self.dual, self._form
        self._before = self._beta, dual.gradient.copy()
        if descent is None or self.coarse:
            self.noise[:] = np.inf
        else:
            # The entries err alike in every round, and the sums differently.
            size = (
                dot(np.abs(dual.beta - self._beta), form.noise_scale(descent.dtype))
                + descent.travel
            )
            self.noise += form.noise(size, descent.dtype)
            if self.noise.sum() < tuning.USEFUL_NOISE * self.unit * len(dual):
                dual.gradient = descent.gradient()
                self.noise += descent.rounds * EPS * np.abs(dual.gradient)
            else:
                self.noise[:] = np.inf
        self._settle()
        self._beta = dual.beta.copy()

    def has_gained(self) -> bool:
        """Whether the objective rose by more than rounding before the last refresh."""
        dual, (beta, gradient) = self.dual, self._before
        delta = dual.beta - beta
        slopes = dual.slopes(dual.levels()) + (gradient - dual.gradient) / 2
        return dot(slopes, delta) > dot(self.noise, np.abs(delta)) + EPS * abs(self.objective())

    def precise_objective(self) -> float:
        """The objective needs a precise gradient on every support vector; the status did not."""
        rough = (self.noise > tuning.OBJECTIVE_NOISE * self.unit) & (self.dual.beta != 0)
        rough &= self.noise > 2 * EPS * (self._size * self._form.scale + np.abs(self.dual.gradient))
        self._redo(rough.nonzero()[0], self._form.K.sum, EPS)
        return self.objective()

    def _settle(self) -> None:
        dual, form = self.dual, self._form
        self.noise += dual.balance() * form.scale
        self._size = dot(np.abs(dual.beta), form.scale)
        finest = EPS * self._size * form.largest_scale
        all_lost = self.noise[0] == np.inf
        self._redo(dual.variables if all_lost else self._doubtful(), form.K.sum, EPS)
        self.unit = form.unit(dual.beta, dual.gradient)
        self.coarse = finest > tuning.NOISE_SHARE * self.allowed
        if self.coarse and dual.violation(self.noise) < tuning.NEAR_THE_END * finest:
            # The next steps may use any variable, so none should keep a gradient that is all noise.
            redo_all = finest > tuning.MOST_DRIFT * self.unit and self._can_afford(dual.variables)
            redo = dual.variables if redo_all else self._doubtful()
            if self._can_afford(redo):
                self._redo(redo, form.K.extended_sum, tuning.EXTENDED_EPS)

    def _can_afford(self, variables: Array) -> bool:
        """Whether their gradient may be computed in long double."""
        support = int(np.count_nonzero(self.dual.beta))
        work = self._form.K.sum_cost(len(variables), support, extended=True)
        return work < tuning.EXTENDED_CHECK_WORK

    def _doubtful(self) -> Array:
        """The free variables, and those that may be their group's top or bottom."""
        sure = [(group.top, group.bottom) for group in self.dual.extremes(-self.noise)]
        return self.dual.beyond(sure, self.noise).nonzero()[0]

    def _redo(self, variables: Array, by: Callable[..., Array], eps: float) -> None:
        dual, form = self.dual, self._form
        if len(variables):
            support = dual.beta.nonzero()[0]
            sums = form.times(variables, support, dual.beta[support], by)
            dual.gradient[variables] = fresh = (form.p[variables] - sums).astype(float)
            self.noise[variables] = eps * self._size * form.scale[variables] + EPS * np.abs(fresh)

    def prove_convergence(self) -> bool:
        return self.dual.violation(self.noise) <= self.allowed

    def objective(self) -> float:
        """p·β − ½ βᵀQβ = ½ β·(p + gradient). Summing the levels apart avoids cancellation."""
        dual, form, levels = self.dual, self._form, self.dual.levels()
        terms = dual.beta * (form.p + dual.slopes(levels))
        return float(terms.sum() + sum(map(mul, levels, form.sums))) / 2

    def _mass(self) -> tuple[float, float]:
        """Σ|β|, and the size of Q on the variables that carry it."""
        sizes = np.abs(self.dual.beta)
        total = sizes.sum()
        return total, ((sizes / (total or 1)) * self.dual.scale(floored=True)).sum() ** 2

    def are_all_noise(self) -> bool:
        """Whether β has outgrown float64."""
        total, size = self._mass()
        return not EPS * total * size < tuning.ALL_NOISE * self.unit

    def show_no_curvature(self) -> bool:
        """Whether the form needs curvature along β, and has none as nearly as float64 can tell."""
        dual, form = self.dual, self._form
        if not (form.needs_curvature and dual.beta.any()):
            return False
        total, size = self._mass()
        support = np.flatnonzero(dual.beta)
        ray = dual.beta[support] / total
        rough_curvature = (ray * (form.p - dual.gradient)[support]).sum() / total
        if any(form.sums):  # β is bounded, so the negative curvature of an indefinite K is no ray
            rough_curvature = abs(rough_curvature)
        if rough_curvature > tuning.FEW_ROUNDINGS * EPS * size or dot(ray, form.p[support]) < 0:
            return False
        curvature = (ray * form.times(support, support, ray, form.K.extended_sum)).sum()
        return bool(curvature <= tuning.NO_CURVATURE * size)
