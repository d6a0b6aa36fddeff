"""The base class that turns an SVM into the standard form, and the solution back into α and b."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.dual import Dual, Point, bring_groups_to
from smo.core.form import Form, Unit
from smo.errors import Status
from smo.formulations.given_start import estimated_objective, rescaled
from smo.formulations.primal_start import primal_start, suits_primal
from smo.formulations.sweep_start import sweep_start
from smo.inputs import Svm
from smo.kernels.gram import Gram
from smo.kernels.linear import LinearGram


@dataclass(frozen=True)
class Task:
    """One decision function to fit: on all the data, or on one pair of classes."""

    svm: Svm
    K: Gram
    rows: Array  # the rows of K that hold this task's points
    y: Array
    upper: Array  # each point's C
    # The same, after equal rows were merged: one of them has their total C, and the others have 0.
    merged_upper: Array | None = None

    @property
    def caps(self) -> Array:
        """The C of each variable, after any merging. The unit of tol must not depend on it."""
        return self.upper if self.merged_upper is None else self.merged_upper

    @property
    def is_hard(self) -> bool:
        return bool(self.upper[self.upper.argmax()] == math.inf)

    @property
    def is_squared(self) -> bool:
        return self.svm.loss == "squared-hinge" and not self.is_hard


class Readout(NamedTuple):
    """The numbers that turn β into the function f(x) = Σ β_k K(x_k, x) / scale + b."""

    b: float
    scale: float = 1.0
    rho: float | None = None
    epsilon: float | None = None


class Formulation(ABC):
    """The variables are β_k = sign_k α_k, with 0 ≤ α_k ≤ C_k. A row with C = 0 has no variable."""

    n_groups = 1
    unit_kind = Unit.FIXED
    fixed_unit = 1.0  # the size to which tol is relative; ∞ if that size depends on β

    def __init__(self, task: Task) -> None:
        self.task = task
        self.signs = self.alpha_signs()
        self.places = self.variables()  # each variable's place in α
        # `own_rows` gives each variable's index in `task.y`. A regressor has two variables for
        # each.
        self.own_rows = self.places % len(task.y) if task.svm.is_regressor else self.places
        self.sign, self.C = self.signs[self.places], task.caps[self.own_rows]
        # To keep more digits, `state` may subtract a constant offset from p in each group.
        self.offsets = [0.0] * self.n_groups
        self.form = self.state()

    @abstractmethod
    def state(self) -> Form: ...

    def alpha_signs(self) -> Array:
        """Return the sign that each entry of α has in β."""
        return self.task.y

    def variables(self) -> Array:
        return self.task.caps.nonzero()[0]

    def unit(self, beta: Array, gradient: Array) -> float:
        """Return the size to which `tol` is relative."""
        return self.fixed_unit

    def read_out(self, dual: Dual, levels: list[float], status: Status) -> Readout:
        """Return b and the rest. `levels` are the groups' levels, with `offsets` added back."""
        return Readout(float(dual.gradient[-1]) if self.form.has_spare else levels[0])

    def guess(self, tol: float, given: Array | None = None) -> Array | None:
        """Return an α near the optimum if a special linear method is quicker than SMO, or None.

        `given` is a feasible β to start from. If it is near the optimum, the result is None too.
        """
        K, form, n = self.task.K, self.form, len(self.places)
        if not isinstance(K, LinearGram) or any(form.sums) or self.task.is_hard:
            return None
        unit = self.unit(np.zeros(len(form.p)), form.p)
        # The C for targets that are divided by `unit`.
        C = self.C if self.task.is_squared else self.C / unit
        by_primal = suits_primal(K, form.rows[:n], C)
        if not by_primal and n <= tuning.SET_SIZE:
            return None
        if given is not None:
            dual, support = Dual.whole(form, given, form.p.copy()), given.nonzero()[0]
            dual.gradient -= form.times(dual.variables, support, given[support], K.sum)
            if dual.violation() <= (tuning.NEAR_ENOUGH if by_primal else tol) * unit:
                return None
        if by_primal:
            margins = np.ones(n) if self.task.svm.is_classifier else self.sign * form.p[:n] / unit
            beta = unit * primal_start(K.data, form.rows[:n], self.sign, margins, C, self.task.svm)
        else:
            goal = tuning.AIM * tol * form.unit(np.zeros(len(form.p)), form.p)
            beta = sweep_start(K, form, goal)
        return self.alpha(beta)

    def given_start(self, alpha: Array) -> Array | None:
        """Return the caller's α as a feasible β, or None if the default start is better."""
        form, alpha = self.form, alpha.copy()
        caps = (form.high - form.low)[: len(self.places)]
        alpha[self.places] = rescaled(alpha[self.places], caps, np.zeros(1, int))
        beta = self.start(alpha)
        gain = estimated_objective(form, beta) - estimated_objective(form, self.start(None))
        return beta if gain >= 0 else None

    def start(self, alpha: Array | None) -> Array:
        """Return a feasible β. If `alpha` is given, β is near it."""
        form = self.form
        beta = np.zeros(len(form.p))
        if alpha is None and not any(form.sums):
            return beta
        if alpha is not None:
            beta[: len(self.places)] = self.sign * alpha[self.places]
            np.clip(beta, form.low, form.high, out=beta)
        if form.has_spare:
            beta[form.spare] = -beta.sum()
            return beta
        ends, sums = np.array([[0, form.split, len(beta)]]), np.array([[*form.sums, 0.0][:2]])
        bring_groups_to(Point(beta, beta, form.low, form.high), ends, sums)
        return beta

    def alpha(self, beta: Array) -> Array:
        return np.bincount(self.places, np.abs(beta[: len(self.places)]), len(self.signs))

    def _form(self, p: Array, sums: tuple[float, ...] = (0.0,)) -> Form:
        """Build the form. A free b needs Σβ = 0. A penalised b is a constant feature's weight."""
        task, svm = self.task, self.task.svm
        low, high, d = bounds(self.sign, self.C, task.is_squared)
        form = Form(
            task.K,
            task.rows[self.own_rows],
            p,
            low,
            high,
            sums,
            d,
            needs_curvature=task.is_hard,
            shares_rows=svm.is_regressor,
        )
        if svm.intercept == "free":
            return form
        return form.without_group(svm.constant_feature**2)


def bounds(sign: Array, C: Array, is_squared: bool) -> tuple[Array, Array, Array | None]:
    """Return the form's low, high and d.

    The hinge loss C_i ξ_i gives the bound α_i ≤ C_i. The squared loss C_i ξ_i² gives no upper
    bound, and adds 1/(2C_i) to the diagonal instead.
    """
    end = np.copysign(math.inf if is_squared else C, sign)
    return np.minimum(end, 0.0), np.maximum(end, 0.0), 1 / (2 * C) if is_squared else None
