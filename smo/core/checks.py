"""The convergence check: the gradient of all variables, with an estimate of its rounding error."""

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
    """Keeps dual.gradient equal to p − Qβ, with an error of at most about `noise`.

    The steps update the gradient cheaply, with some error. A variable keeps that value only if,
    even with the error, it cannot be in the most violating pair. For the other variables the
    gradient is computed again in float64, or if necessary in long double.
    """

    def __init__(self, form: Form, beta: Array, tol: float, dtype: Precision) -> None:
        self.dual = dual = Dual.whole(form, beta, form.p.copy())
        self._form, self._tol = form, tol
        self.noise = EPS * np.abs(form.p)
        self.coarse = False  # whether float64's rounding error is too large for tol
        self._size = 0.0  # Σ scale_k |β_k|
        if len(support := beta.nonzero()[0]):
            by = partial(form.K.sum, dtype=dtype)
            dual.gradient -= form.times(dual.variables, support, beta[support], by)
            self.noise += form.noise(dot(np.abs(beta), form.noise_scale(dtype)), dtype)
            self._settle()
        else:
            self.unit = form.unit(beta, dual.gradient)
        self._beta = beta.copy()  # β at the last call of `refresh`

    @property
    def allowed(self) -> float:
        """The largest violation that counts as converged."""
        return self._tol * self.unit

    def refresh(self, descent: Active | None = None) -> None:
        """Update the gradient after β has moved.

        Reuse the gradient of `descent` if it is precise.
        """
        dual, form = self.dual, self._form
        self._before = self._beta, dual.gradient.copy()
        if descent is None or self.coarse:
            self.noise[:] = np.inf
        else:
            # A kernel value has the same error in every round, but the error of each sum is new.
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
        """Return whether the objective rose by more than rounding between the last two checks."""
        dual, (beta, gradient) = self.dual, self._before
        delta = dual.beta - beta
        slopes = dual.slopes(dual.levels()) + (gradient - dual.gradient) / 2
        return dot(slopes, delta) > dot(self.noise, np.abs(delta)) + EPS * abs(self.objective())

    def precise_objective(self) -> float:
        """Return the objective, after making each support vector's gradient precise."""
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
            # The next steps may move any variable, so no gradient may stay mostly rounding error.
            redo_all = finest > tuning.MOST_DRIFT * self.unit and self._can_afford(dual.variables)
            redo = dual.variables if redo_all else self._doubtful()
            if self._can_afford(redo):
                self._redo(redo, form.K.extended_sum, tuning.EXTENDED_EPS)

    def _can_afford(self, variables: Array) -> bool:
        """Return whether long double is quick enough for the gradient of these variables."""
        support = int(np.count_nonzero(self.dual.beta))
        work = self._form.K.sum_cost(len(variables), support, extended=True)
        return work < tuning.EXTENDED_CHECK_WORK

    def _doubtful(self) -> Array:
        """Return the free variables, and those that may have their group's extreme gradient."""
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
        """Return p·β − ½ βᵀQβ, which equals ½ β·(p + gradient).

        Each group's level is added separately, so that large terms do not cancel and lose digits.
        """
        dual, form, levels = self.dual, self._form, self.dual.levels()
        terms = dual.beta * (form.p + dual.slopes(levels))
        return float(terms.sum() + sum(map(mul, levels, form.sums))) / 2

    def _mass(self) -> tuple[float, float]:
        """Return Σ|β|, and the typical size of Q's entries among the variables with a large |β|."""
        sizes = np.abs(self.dual.beta)
        total = sizes.sum()
        return total, ((sizes / (total or 1)) * self.dual.scale(floored=True)).sum() ** 2

    def are_all_noise(self) -> bool:
        """Return whether β is so large that rounding leaves the gradient no correct digit."""
        total, size = self._mass()
        return not EPS * total * size < tuning.ALL_NOISE * self.unit

    def show_no_curvature(self) -> bool:
        """Return whether βᵀQβ is 0 within rounding, in a problem where that means no solution."""
        dual, form = self.dual, self._form
        if not (form.needs_curvature and dual.beta.any()):
            return False
        total, size = self._mass()
        support = np.flatnonzero(dual.beta)
        ray = dual.beta[support] / total
        rough_curvature = (ray * (form.p - dual.gradient)[support]).sum() / total
        # β is bounded here, so a negative βᵀQβ cannot make the objective grow without limit.
        if any(form.sums):
            rough_curvature = abs(rough_curvature)
        if rough_curvature > tuning.FEW_ROUNDINGS * EPS * size or dot(ray, form.p[support]) < 0:
            return False
        curvature = (ray * form.times(support, support, ray, form.K.extended_sum)).sum()
        return bool(curvature <= tuning.NO_CURVATURE * size)
