"""The one form that every SVM's dual takes, in signed coefficients β:

    maximise    p·β − ½ βᵀQβ,    Q = K[rows, rows] + c + diag(d)
    subject to  β_k = sign_k α_k with 0 ≤ α_k ≤ cap_k
                Σ β_k = s_g over each group g, of which there are 0, 1 or 2

Its gradient is p − Qβ. A feasible β is optimal if and only if each group has a multiplier λ_g with

    β_k can rise ⇒ gradient_k ≤ λ_g        β_k can fall ⇒ gradient_k ≥ λ_g

With one group, λ is the intercept b. With none, the conditions hold with λ = 0.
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
    """In floats or in rationals. A variable whose cap is 0 stays at 0 and has no condition."""

    rows: Indices  # the training row of each variable
    sign: Indices  # ±1
    p: Vector
    cap: Vector
    capped: bool = True  # if not, no cap binds but a cap of 0, and the caps are only weights
    sums: tuple[Any, ...] = ()  # s_g. Two groups are the variables of sign +1, and of sign −1
    c: Any = 0
    d: Vector | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def active(self) -> Mask:
        return self.cap > 0

    @cached_property
    def group(self) -> Indices:
        """Each variable's group; 0 where there is none."""
        if len(self.sums) == 2:
            return (self.sign < 0).astype(np.intp)
        return np.zeros(len(self), dtype=np.intp)

    @cached_property
    def members(self) -> list[Indices]:
        """The active variables of each group."""
        return [np.flatnonzero(self.active & (self.group == g)) for g in range(len(self.sums))]

    @property
    def n_fixed_sums(self) -> int:
        """How many groups have the same Σβ in every optimum. With c, Σβ is b/c, and so is fixed."""
        return 1 if self.c else len(self.sums)

    @cached_property
    def upper(self) -> Floats:
        """The bound on each α as a float, which may be infinite."""
        return np.where(self.capped | ~self.active, floats(self.cap), math.inf)

    @property
    def is_hard(self) -> bool:
        """Whether neither a cap nor d holds α back, so that there may be no optimum."""
        return not self.capped and self.d is None

    def in_floats(self) -> StandardForm:
        d = None if self.d is None else floats(self.d)
        p, cap, sums = floats(self.p), floats(self.cap), tuple(map(float, self.sums))
        return replace(self, p=p, cap=cap, sums=sums, c=float(self.c), d=d)

    def by_row(self, beta: Vector, n_rows: int) -> Vector:
        """Each training row's coefficient: the sum of its variables."""
        coef = np.full(n_rows, 0 * self.p[0], dtype=beta.dtype)
        np.add.at(coef, self.rows, beta)
        return coef

    def Q_times(self, beta: Vector, K_beta: Vector) -> Vector:
        """Qβ, given Σ_j β_j K(x_i, x_j) for every training row i."""
        product = K_beta[self.rows]
        if self.c:
            product = product + self.c * beta.sum()
        return product if self.d is None else product + self.d * beta

    def is_free(self, beta: Vector, k: Any = slice(None)) -> Mask:
        """Whether the variables k are strictly between their bounds."""
        alpha = beta[k] * self.sign[k]
        return (alpha > 0) & (alpha < self.cap[k]) if self.capped else alpha > 0

    def movable(self, beta: Vector) -> tuple[Mask, Mask]:
        """The variables that can rise, and those that can fall."""
        alpha = beta * self.sign
        return rise_and_fall(self.sign, alpha > 0, alpha < self.cap if self.capped else self.active)

    def best_multipliers(self, gradient: Vector) -> list[tuple[Any, Any]]:
        """For each group, the ends of the λ that suit this gradient best. None is no end.

        They minimise the duality gap. Its slope in λ is s_g, less the caps of sign +1, plus the
        caps of all variables whose gradient is below λ: so they are weighted quantiles of the
        gradient. With no caps, they are the extreme gradient of each sign. Either way, an error
        of ε in the gradient moves them by at most ε.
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
        """Each variable's y f − 1, or what stands for it, where g is Σ β K on the training rows."""
        return self.sign * (g[self.rows] + self.at_each_variable(multipliers) - self.p)

    def dual_value(self, beta: Floats, g: Floats) -> float:
        return float(beta @ (self.p - self.Q_times(beta, g) / 2))

    def primal_value(self, w_squared: float, g: Floats, multipliers: Any) -> float:
        """For a hard margin, without regard to feasibility."""
        slack = np.maximum(-self.beyond_margin(g, multipliers), 0)
        loss = 0.0 if self.is_hard else self.cap @ (slack if self.capped else slack**2)
        penalty = multipliers[0] ** 2 / self.c if self.c else 0.0
        linear = np.dot(self.sums, multipliers) if self.sums else 0.0
        return float((w_squared + penalty) / 2 + loss + linear)

    def at_each_variable(self, multipliers: Any) -> Vector:
        """λ_g for each variable."""
        return np.array(list(multipliers) or [0 * self.p[0]], dtype=self.p.dtype)[self.group]


def rise_and_fall(sign: Any, above_0: Mask, below_C: Mask) -> tuple[Mask, Mask]:
    """Where sign × α can rise, and where it can fall.

    This is how the KKT conditions bound b. Row i lies on the margin for b = gradient_i =
    y_i − Σ_j α_j y_j K(x_j, x_i). A row with α_i < C needs y_i f(x_i) ≥ 1, and one with α_i > 0
    needs y_i f(x_i) ≤ 1. So b ≥ gradient_i where y_i α_i can rise, and b ≤ gradient_i where it
    can fall.
    """
    return np.where(sign > 0, below_C, above_0), np.where(sign > 0, above_0, below_C)


def middle(interval: tuple[Any, Any]) -> Any:
    """The middle of an interval; or its one end, if the other is None."""
    low, high = interval
    return high if low is None else low if high is None else (low + high) / 2
