"""What a kind of SVM has to say about itself: its standard form, and the way back."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.dual import Dual
from smo.core.form import Form
from smo.errors import Status
from smo.formulations.primal_start import primal_start, suits_primal
from smo.formulations.sweep_start import sweep_start
from smo.inputs import Svm
from smo.kernels.gram import Gram, LinearGram


@dataclass(frozen=True)
class Task:
    """One function to fit: to all the data, or to one pair of its classes."""

    svm: Svm
    K: Gram
    rows: Array  # of K
    y: Array
    upper: Array  # C_i
    merged_upper: Array | None = None  # the same, with each row's copies merged into it

    @property
    def caps(self) -> Array:
        """The C_i that the variables get. The unit of tol must not depend on these."""
        return self.upper if self.merged_upper is None else self.merged_upper

    @property
    def is_hard(self) -> bool:
        return bool(self.upper[self.upper.argmax()] == math.inf)

    @property
    def is_squared(self) -> bool:
        return self.svm.loss == "squared-hinge" and not self.is_hard


class Readout(NamedTuple):
    """f(x) = Σ β_k K(x_k, x) / scale + b"""

    b: float
    scale: float = 1.0
    rho: float | None = None
    epsilon: float | None = None


class Formulation(ABC):
    """Its variables are β_k = sign_k α_k with 0 ≤ α_k ≤ C_k. A row whose C is 0 gets none."""

    n_groups = 1

    def __init__(self, task: Task) -> None:
        self.task = task
        self.signs = self.alpha_signs()
        self.places = self.variables()  # each variable's place in α
        # And its row, as the task counts them.
        self.own_rows = self.places % len(task.y) if task.svm.is_regressor else self.places
        self.sign, self.C = self.signs[self.places], task.caps[self.own_rows]
        self.offsets = [0.0] * self.n_groups  # what `state` took off p in each, to save digits
        self.form = self.state()

    @abstractmethod
    def state(self) -> Form: ...

    def alpha_signs(self) -> Array:
        """The sign of each entry of α."""
        return self.task.y

    def variables(self) -> Array:
        return self.task.caps.nonzero()[0]

    def unit(self, beta: Array, gradient: Array) -> float:
        """What tol is a share of. Here it is the margin, at 1."""
        return 1.0

    def read_out(self, dual: Dual, levels: list[float], status: Status) -> Readout:
        """From the form's levels, with `offsets` put back."""
        return Readout(float(dual.gradient[-1]) if self.form.has_spare else levels[0])

    def guess(self, tol: float) -> Array | None:
        """An α near the optimum, where another method finds one faster than the rounds would."""
        K, form, n = self.task.K, self.form, len(self.places)
        if not isinstance(K, LinearGram) or any(form.sums) or self.task.is_hard:
            return None
        unit = self.unit(np.zeros(len(form.p)), form.p)
        C = self.C if self.task.is_squared else self.C / unit  # for p in units
        if suits_primal(K, form.rows[:n], C):
            margins = np.ones(n) if self.task.svm.is_classifier else self.sign * form.p[:n] / unit
            beta = unit * primal_start(K.data, form.rows[:n], self.sign, margins, C, self.task.svm)
        elif n > tuning.SET_SIZE:
            beta = sweep_start(K, form, tuning.AIM * tol * form.unit(np.zeros(len(form.p)), form.p))
        else:
            return None
        return self.alpha(beta)

    def start(self, alpha: Array | None) -> Array:
        """A feasible β, near this α if there is one."""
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
        for g, total in zip((slice(form.split), slice(form.split, None)), form.sums, strict=False):
            _bring_to(total, beta[g], form.low[g], form.high[g])
        return beta

    def alpha(self, beta: Array) -> Array:
        return np.bincount(self.places, np.abs(beta[: len(self.places)]), len(self.signs))

    def _form(self, p: Array, sums: tuple[float, ...] = (0.0,)) -> Form:
        """The loss C_i ξ_i caps α_i at C_i, and C_i ξ_i² adds 1/(2C_i) to the diagonal instead.

        A free b gives Σβ = 0. A penalised one is the weight of a constant feature.
        """
        task, svm = self.task, self.task.svm
        cap, d = (math.inf, 1 / (2 * self.C)) if task.is_squared else (self.C, None)
        end = self.sign * cap
        low, high = np.minimum(end, 0.0), np.maximum(end, 0.0)
        form = Form(
            task.K,
            task.rows[self.own_rows],
            p,
            low,
            high,
            sums,
            d,
            unit=self.unit,
            needs_curvature=task.is_hard,
            shares_rows=svm.is_regressor,
        )
        if svm.intercept == "free":
            return form
        return form.without_group(svm.intercept_scaling**2 if svm.intercept == "penalised" else 0.0)


def _bring_to(total: float, beta: Array, low: Array, high: Array) -> None:
    """Make Σβ = total, by moving as few variables as it takes, and towards 0 if that will do."""
    excess = beta.sum() - total
    if abs(excess) <= tuning.SNAP * np.abs(beta).sum():  # the core cancels mere rounding
        return
    end = low if excess > 0 else high
    # Free variables give first, so that those on a bound stay there.
    order = np.lexsort(((beta == low) | (beta == high), end != 0))
    room = np.abs(end - beta)[order]
    used = int(np.cumsum(room).searchsorted(abs(excess)))
    beta[order[:used]] = end[order[:used]]
    if used < len(order):
        k = order[used]
        beta[k] = np.clip(beta[k] - (beta.sum() - total), low[k], high[k])
