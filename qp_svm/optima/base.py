"""Questions about the set of optimal α, answered by linear programming.

Every optimum has the same w. A row off the margin has α_i fixed at 0 or C_i, so the optima are
the α within their bounds that differ from a known one only on margin rows, by a change Δ with
Σ Δ_i y_i φ(x_i) = 0 and Σ Δ_i y_i = 0.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from flint import fmpq

from qp_svm.arrays import Floats, Indices, Objects
from qp_svm.optima.nearest import nearest_point
from qp_svm.optima.simplex import Polytope
from qp_svm.problem import Problem
from qp_svm.proof.rationals import floats, rational, rationals

Bound = fmpq | None


class Optima(ABC):
    """The optima around one of them, `alpha`. Only the rows `near_margin` can differ from it."""

    def __init__(self, problem: Problem, alpha: Objects, near_margin: Indices) -> None:
        self.problem, self.alpha, self.near_margin = problem, alpha, near_margin

    @property
    def on_margin(self) -> Indices:
        return self.near_margin

    @abstractmethod
    def equalities(self) -> tuple[Indices, Objects]:
        """The rows that may move, and a matrix T in reduced echelon form with TΔ = 0 on them."""

    @cached_property
    def is_unique(self) -> bool | None:
        rows, polytope = self._polytope()
        # A variable outside the basis settles the others, so only these need trying.
        outside = sorted(set(range(len(rows))) - set(polytope.basis))
        return not any(True for k in outside for sign in (1, -1) for _ in polytope.climb(k, sign))

    @cached_property
    def ranges(self) -> Objects:
        ranges = np.column_stack([self.alpha, self.alpha])
        rows, polytope = self._polytope()
        least, most = polytope.x.copy(), polytope.x.copy()
        for k in range(len(rows)):
            for sign, met, bound in ((-1, least, polytope.low[k]), (1, most, polytope.high[k])):
                if bound is None or met[k] != bound:  # else an earlier point has settled it
                    polytope.extreme(k, sign)
                    np.minimum(least, polytope.x, out=least)
                    np.maximum(most, polytope.x, out=most)
        ranges[rows] = np.column_stack([least, most])
        return ranges

    def outer_ranges(self) -> Objects:
        """The ranges if each row near the margin might have any α within its box."""
        ranges, upper = np.column_stack([self.alpha, self.alpha]), self.problem.exact.upper
        half = self.alpha.sum() / 2  # what each class holds, and so a hard margin's bound
        for i in self.near_margin:
            ranges[i] = fmpq(0), half if upper[i] is None else rational(upper[i])
        return ranges

    def float_ranges(self) -> Floats:
        return floats(self.ranges.flat).reshape(-1, 2)

    def within(self, low: list[Bound], high: list[Bound]) -> Objects | None:
        rows, polytope = self._polytope()
        if not all(polytope.restrict(k, low[i], high[i]) for k, i in enumerate(rows)):
            return None
        alpha = self.alpha.copy()
        alpha[rows] = polytope.x
        fits = (
            (least is None or least <= value) and (most is None or value <= most)
            for least, value, most in zip(low, alpha, high, strict=True)
        )
        return alpha if all(fits) else None

    def nearest(self, target: Floats) -> Floats:
        alpha = floats(self.alpha)
        rows, A = self.float_equalities
        if len(A) < len(rows):
            alpha[rows] = nearest_point(A, alpha[rows], self.problem.upper[rows], target[rows])
        return alpha

    @cached_property
    def float_equalities(self) -> tuple[Indices, Floats]:
        rows, T = self._equalities
        return rows, floats(T.flat).reshape(T.shape)

    def smallest_C(self) -> fmpq:
        """The least C for which some hard-margin optimum has α_i ≤ C × weight_i in every row."""
        weights = self.problem.exact.sample_weight
        weights = rationals([1] * len(self.alpha) if weights is None else weights)
        needs = self.alpha / np.where(weights > 0, weights, 1)
        rows, optima = self._polytope()
        m, r = len(rows), len(optima.basis)
        # Beside α, the variables are slacks s_i = C weight_i − α_i ≥ 0, and last C itself.
        T = rationals([0] * ((r + m) * (2 * m + 1))).reshape(r + m, 2 * m + 1)
        T[:r, :m] = optima.T
        T[r + np.arange(m), np.arange(m)] = T[r + np.arange(m), m + np.arange(m)] = fmpq(1)
        T[r:, -1] = -weights[rows]
        for i, k in enumerate(optima.basis):
            T[r + k] -= T[i]
        C = needs.max()
        x = np.concatenate([optima.x, C * weights[rows] - optima.x, [C]])
        program = Polytope(T, [*optima.basis, *range(m, 2 * m)], x, [None] * len(x))
        return max([program.extreme(2 * m, -1), *np.delete(needs, rows)])

    @cached_property
    def _equalities(self) -> tuple[Indices, Objects]:
        rows, T = self.equalities()
        # An equality on a single row only fixes that row: leave both out.
        nonzero = T != 0
        lone = nonzero.sum(axis=1) == 1
        moving = ~nonzero[lone].any(axis=0)
        return rows[moving], T[np.ix_(~lone, moving)]

    def _polytope(self) -> tuple[Indices, Polytope]:
        rows, T = self._equalities
        upper = self.problem.exact.upper
        high = [None if upper[i] is None else rational(upper[i]) for i in rows]
        basis = [int(np.flatnonzero(row)[0]) for row in T]
        return rows, Polytope(T.copy(), basis, self.alpha[rows], high)
