"""Answer questions about the set of all optimal α, by linear programming.

All optima have the same gradient. If a variable's gradient differs from its multiplier λ, its row
is off the margin, and its α is at the same bound in every optimum. So two optima differ only on the
margin. Their difference Δ in β has QΔ = 0, and keeps the dual's equalities and bounds.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat

from qp_svm.data.arrays import Floats, Indices, Objects, Vector
from qp_svm.data.rationals import floats, has_independent_columns, rationals
from qp_svm.formulations import StandardForm
from qp_svm.optima.nearest import nearest_point
from qp_svm.optima.simplex import Polytope

Bound = fmpq | None
NOTHING_MOVES = np.empty(0, dtype=np.intp), np.empty((0, 0), dtype=object)


class Optima(ABC):
    """The set of all optimal α.

    `alpha` is one of them. The others can differ from it only in the variables listed in
    `near_margin`.
    """

    def __init__(self, form: StandardForm, alpha: Vector, near_margin: Indices) -> None:
        self.form, self._alpha, self.near_margin = form, alpha, near_margin

    @cached_property
    def alpha(self) -> Objects:
        """The known optimum, in fractions. A float equal to its upper bound becomes that bound."""
        if self._alpha.dtype == object:
            return self._alpha
        return np.where(self._alpha == self.form.upper, self.form.cap, rationals(self._alpha))

    @property
    def on_margin(self) -> Indices:
        return self.near_margin

    @abstractmethod
    def equalities(self) -> tuple[Indices, Objects]:
        """Return the variables that may differ between optima, and a matrix T.

        Any change Δα in them must have TΔα = 0. T is in reduced row echelon form.
        """

    @cached_property
    def is_unique(self) -> bool | None:
        return not self._can_move()

    def _can_move(self) -> bool:
        moving, polytope = self._polytope()
        # The variables outside the simplex basis determine all the others, so try only those.
        outside = sorted(set(range(len(moving))) - set(polytope.basis))
        return any(True for k in outside for sign in (1, -1) for _ in polytope.climb(k, sign))

    @cached_property
    def ranges(self) -> Objects:
        """The least and the greatest value of each α, over all optima."""
        return self._ranges()

    def _ranges(self) -> Objects:
        ranges = np.column_stack([self.alpha, self.alpha])
        moving, polytope = self._polytope()
        least, most = polytope.x.copy(), polytope.x.copy()
        for k in range(len(moving)):
            for sign, met, bound in ((-1, least, polytope.low[k]), (1, most, polytope.high[k])):
                # Skip this if an earlier point reached the bound.
                if bound is None or met[k] != bound:
                    polytope.extreme(k, sign)
                    np.minimum(least, polytope.x, out=least)
                    np.maximum(most, polytope.x, out=most)
        ranges[moving] = np.column_stack([least, most])
        return ranges

    def float_ranges(self) -> Floats:
        return floats(self.ranges.flat).reshape(-1, 2)

    def within(self, low: list[Bound], high: list[Bound]) -> Objects | None:
        moving, polytope = self._polytope()
        if not all(polytope.restrict(k, low[i], high[i]) for k, i in enumerate(moving)):
            return None
        alpha = self.alpha.copy()
        alpha[moving] = polytope.x
        fits = (
            (least is None or least <= value) and (most is None or value <= most)
            for least, value, most in zip(low, alpha, high, strict=True)
        )
        return alpha if all(fits) else None

    def nearest(self, target: Floats) -> Floats:
        alpha = floats(self._alpha).copy()
        moving, A = self.float_equalities
        if len(A) < len(moving):
            alpha[moving] = nearest_point(A, alpha[moving], self.form.upper[moving], target[moving])
        return alpha

    @cached_property
    def float_equalities(self) -> tuple[Indices, Floats]:
        moving, T = self._equalities
        return moving, floats(T.flat).reshape(T.shape)

    def smallest_C(self) -> fmpq:
        """Return the least C for which some hard-margin optimum has every α_i ≤ C × weight_i."""
        weights = self.form.cap
        needs = self.alpha / np.where(weights > 0, weights, 1)
        moving, optima = self._polytope()
        m, r = len(moving), len(optima.basis)
        # The variables are the α, then the slacks s_i = C weight_i − α_i ≥ 0, and last C itself.
        T = rationals([0] * ((r + m) * (2 * m + 1))).reshape(r + m, 2 * m + 1)
        T[:r, :m] = optima.T
        T[r + np.arange(m), np.arange(m)] = T[r + np.arange(m), m + np.arange(m)] = fmpq(1)
        T[r:, -1] = -weights[moving]
        for i, k in enumerate(optima.basis):
            T[r + k] -= T[i]
        C = needs.max()
        x = np.concatenate([optima.x, C * weights[moving] - optima.x, [C]])
        program = Polytope(T, [*optima.basis, *range(m, 2 * m)], x, [None] * len(x))
        return max([program.extreme(2 * m, -1), *np.delete(needs, moving)])

    @cached_property
    def _equalities(self) -> tuple[Indices, Objects]:
        moving, T = self.equalities()
        # An equality with only one variable says that it cannot move. Drop the equality and the
        # variable.
        nonzero = T != 0
        lone = nonzero.sum(axis=1) == 1
        kept = ~nonzero[lone].any(axis=0)
        return moving[kept], T[np.ix_(~lone, kept)]

    def _polytope(self) -> tuple[Indices, Polytope]:
        moving, T = self._equalities
        high = [self.form.cap[k] if self.form.capped else None for k in moving]
        basis = [int(np.flatnonzero(row)[0]) for row in T]
        return moving, Polytope(T.copy(), basis, self.alpha[moving], high)


def echelon(form: StandardForm, moving: Indices, A: Objects) -> tuple[Indices, Objects]:
    """Return the variables and the equations that a change in α must meet, in reduced echelon form.

    The change Δ in β must have AΔ = 0, and must keep each sum Σβ that is the same in all optima.
    """
    if not len(moving):
        return NOTHING_MOVES
    sums = [form.group[moving] == g for g in range(form.n_fixed_sums)]
    A = np.vstack([A, np.array(sums, dtype=int).reshape(-1, len(moving))]) * form.sign[moving]
    M = fmpq_mat(len(A), len(moving), A.ravel().tolist()).numer_denom()[0]
    if has_independent_columns(M):
        return NOTHING_MOVES
    T, rank = fmpq_mat(M).rref()
    return moving, np.array(T.tolist()[:rank], dtype=object).reshape(rank, len(moving))
