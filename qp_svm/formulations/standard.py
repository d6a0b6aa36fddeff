"""The standard form: the dual of every SVM can be written in this way.

    maximise    p·β − ½ βᵀQβ,    Q = K[rows, rows] + c + diag(d)
    subject to  β_k = sign_k α_k with 0 ≤ α_k ≤ cap_k
                Σ β_k = s_g over each group g, of which there are 0, 1 or 2

So β is α with a sign, a "cap" is an upper bound on α, and a "group" is the set of variables in one
equality. For the usual C-SVC, β = yα, p = y, cap = C, and there is one group with s = 0. A
penalised b gives the constant c, and a squared loss gives d.

The gradient is p − Qβ. A feasible β is optimal exactly when each group has a multiplier λ_g with

    β_k can rise ⇒ gradient_k ≤ λ_g        β_k can fall ⇒ gradient_k ≥ λ_g

With one group, λ is the intercept b. With no group, the conditions must hold with λ = 0.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats, Indices, Mask, Vector
from qp_svm.data.rationals import floats


@dataclass(frozen=True, eq=False)
class StandardForm:
    """The dual at the top of this file, with its numbers as floats or as exact fractions.

    A variable whose upper bound `cap` is 0 is not `active`: it stays at 0 and has no KKT condition.
    """

    rows: Indices  # the training row of each variable
    sign: Indices  # ±1
    p: Vector
    cap: Vector
    # If False, α has no upper bound (unless `cap` is 0), and `cap` only weights the rows.
    capped: bool = True
    # The required Σβ of each group. With two groups, the first has sign +1 and the second −1.
    sums: tuple[Any, ...] = ()
    c: Any = 0
    d: Vector | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def active(self) -> Mask:
        return self.cap > 0

    @cached_property
    def group(self) -> Indices:
        """The number, 0 or 1, of each variable's group. It is 0 if the dual has no equality."""
        if len(self.sums) == 2:
            return (self.sign < 0).astype(np.intp)
        return np.zeros(len(self), dtype=np.intp)

    @cached_property
    def members(self) -> list[Indices]:
        """For each group (one equality), the indices of its variables that are not fixed at 0."""
        return [np.flatnonzero(self.active & (self.group == g)) for g in range(len(self.sums))]

    @property
    def n_fixed_sums(self) -> int:
        """The number of sums Σβ that are the same in every optimum.

        Each equality gives one. A penalised b also gives one, because then Σβ = b/c.
        """
        return 1 if self.c else len(self.sums)

    @cached_property
    def upper(self) -> Floats:
        """The bound on each α as a float, which may be infinite."""
        return np.where(self.capped | ~self.active, floats(self.cap), math.inf)

    @property
    def is_hard(self) -> bool:
        """Whether this is a hard margin: nothing limits α, so there may be no optimum."""
        return not self.capped and self.d is None

    def in_floats(self) -> StandardForm:
        d = None if self.d is None else floats(self.d)
        p, cap, sums = floats(self.p), floats(self.cap), tuple(map(float, self.sums))
        return replace(self, p=p, cap=cap, sums=sums, c=float(self.c), d=d)

    def by_row(self, beta: Vector, n_rows: int) -> Vector:
        """Return each training row's coefficient in f, which is the sum of that row's β."""
        coef = np.full(n_rows, 0 * self.p[0], dtype=beta.dtype)
        np.add.at(coef, self.rows, beta)
        return coef

    def Q_times(self, beta: Vector, K_beta: Vector) -> Vector:
        """Return Qβ. `K_beta` holds Σ_j β_j K(x_i, x_j) for every training row i."""
        product = K_beta[self.rows]
        if self.c:
            product = product + self.c * beta.sum()
        return product if self.d is None else product + self.d * beta

    def is_free(self, beta: Vector, k: Any = slice(None)) -> Mask:
        """Whether the variables k are strictly between their bounds."""
        alpha = beta[k] * self.sign[k]
        return (alpha > 0) & (alpha < self.cap[k]) if self.capped else alpha > 0

    def movable(self, beta: Vector) -> tuple[Mask, Mask]:
        """Return two masks: where β_k can increase within its bounds, and where it can decrease."""
        alpha = beta * self.sign
        return rise_and_fall(self.sign, alpha > 0, alpha < self.cap if self.capped else self.active)

    def best_multipliers(self, gradient: Vector) -> list[tuple[Any, Any]]:
        """For each group, return the interval of λ that makes the duality gap smallest.

        An end of None is infinite. As a function of λ, the gap has the slope

            s_g − Σ (caps of sign +1) + Σ (caps of the variables whose gradient is below λ)

        The best λ is where this slope passes 0, so it is a weighted quantile of the gradient. If α
        has no upper bound, the interval runs from the largest gradient of sign +1 to the smallest
        of sign −1. In both cases, an error of ε in the gradient moves each end by at most ε.
        """
        intervals = []
        for k, total in zip(self.members, self.sums, strict=True):
            if not self.capped:
                intervals.append(
                    (gradient[k[self.sign[k] > 0]].max(), gradient[k[self.sign[k] < 0]].min())
                )
                continue
            k = k[np.argsort(gradient[k])]
            start = total - self.cap[k[self.sign[k] > 0]].sum()
            slopes = start + np.cumsum(self.cap[k])
            low = gradient[k[min((slopes < 0).sum(), len(k) - 1)]] if start < 0 else None
            intervals.append((low, gradient[k[np.argmax(slopes > 0)]] if slopes[-1] > 0 else None))
        return intervals

    def beyond_margin(self, g: Floats, multipliers: Any) -> Floats:
        """Return how far each variable's row is outside the margin.

        For C-SVC, this is y f − 1. `g` holds Σ_j β_j K(x_i, x_j) for each training row i.
        """
        return self.sign * (g[self.rows] + self.at_each_variable(multipliers) - self.p)

    def dual_value(self, beta: Floats, g: Floats) -> float:
        return float(beta @ (self.p - self.Q_times(beta, g) / 2))

    def primal_value(self, w_squared: float, g: Floats, multipliers: Any) -> float:
        """Return the primal objective. For a hard margin, the constraints are not checked."""
        slack = np.maximum(-self.beyond_margin(g, multipliers), 0)
        loss = 0.0 if self.is_hard else self.cap @ (slack if self.capped else slack**2)
        penalty = multipliers[0] ** 2 / self.c if self.c else 0.0
        linear = np.dot(self.sums, multipliers) if self.sums else 0.0
        return float((w_squared + penalty) / 2 + loss + linear)

    def at_each_variable(self, multipliers: Any) -> Vector:
        """Return, for each variable, the multiplier λ of its group (0 if there is no group)."""
        return np.array(list(multipliers) or [0 * self.p[0]], dtype=self.p.dtype)[self.group]


def rise_and_fall(sign: Any, above_0: Mask, below_C: Mask) -> tuple[Mask, Mask]:
    """Return two masks: where sign × α can increase, and where it can decrease.

    This is how the KKT conditions bound b. Row i lies on the margin for b = gradient_i =
    y_i − Σ_j α_j y_j K(x_j, x_i). A row with α_i < C needs y_i f(x_i) ≥ 1, and one with α_i > 0
    needs y_i f(x_i) ≤ 1. So b ≥ gradient_i where y_i α_i can rise, and b ≤ gradient_i where it
    can fall.
    """
    return np.where(sign > 0, below_C, above_0), np.where(sign > 0, above_0, below_C)


def middle(interval: tuple[Any, Any]) -> Any:
    """Return the middle of an interval. If one end is None (infinite), return the other end."""
    low, high = interval
    return high if low is None else low if high is None else (low + high) / 2
