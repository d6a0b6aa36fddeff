"""The dual's feasible set, with equal rows merged, in floats or in rationals."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qp_svm.arrays import Indices, Mask, Objects
from qp_svm.problem import Problem
from qp_svm.proof.rationals import floats, rationals

Vector = NDArray[Any]  # of floats or of rationals


@dataclass(frozen=True, eq=False)
class Box:
    """0 ≤ α_i ≤ cap_i and Σ α_i y_i = 0. Under a hard margin no cap binds but a cap of 0.

    Rows with the same point and label act as one: their `leader` has all their cap.
    """

    y: NDArray[np.int64]
    cap: Vector
    hard: bool
    leader: Indices
    own_cap: Objects

    @classmethod
    def of(cls, problem: Problem) -> Box:
        y = problem.y.astype(int)
        own_cap = rationals(1 if C is None else C for C in problem.exact.upper)
        _, first, group = np.unique(
            2 * problem.first_copy + (y > 0), return_index=True, return_inverse=True
        )
        cap = rationals([0] * len(y))
        np.add.at(cap, first[group], own_cap)
        return cls(y, cap, math.isinf(problem.C), first[group], own_cap)

    def in_floats(self) -> Box:
        return replace(self, cap=floats(self.cap))

    def below_cap(self, alpha: Vector, rows: Any = slice(None)) -> Mask:
        return self.cap[rows] > 0 if self.hard else alpha[rows] < self.cap[rows]

    def is_free(self, alpha: Vector, rows: Any = slice(None)) -> Mask:
        return (alpha[rows] > 0) & self.below_cap(alpha, rows)

    def most_violating_pair(self, alpha: Vector, t: Vector) -> tuple[int, int]:
        """The rows i and j that bound b from below and from above: α is optimal if t_i ≤ t_j."""
        can_grow, can_shrink = self.below_cap(alpha), alpha > 0
        can_rise = np.flatnonzero(np.where(self.y > 0, can_grow, can_shrink))
        can_fall = np.flatnonzero(np.where(self.y > 0, can_shrink, can_grow))
        return int(can_rise[t[can_rise].argmax()]), int(can_fall[t[can_fall].argmin()])

    def balanced(self, alpha: Vector) -> Vector:
        """α with Σ α_i y_i brought to 0, by moving free rows as far as they can, then others."""
        alpha, excess = alpha.copy(), alpha @ self.y
        free = self.is_free(alpha)
        roomiest_first = sorted(np.flatnonzero(free).tolist(), key=lambda i: -self._room(alpha, i))
        for i in (*roomiest_first, *np.flatnonzero(~free & (alpha > 0))):
            if excess == 0:
                break
            wanted = alpha[i] - excess * int(self.y[i])
            allowed = max(wanted if self.hard else min(wanted, self.cap[i]), 0 * wanted)
            excess = (allowed - wanted) * int(self.y[i])
            alpha[i] = allowed
        return alpha

    def spread(self, alpha: Objects) -> Objects:
        """Each leader's α shared among its rows, in proportion to their weights."""
        shared, rows = rationals([0] * len(alpha)), np.flatnonzero(self.own_cap > 0)
        shared[rows] = alpha[self.leader[rows]] * (self.own_cap[rows] / self.cap[self.leader[rows]])
        return shared

    def _room(self, alpha: Vector, i: int) -> Any:
        return alpha[i] if self.hard else min(alpha[i], self.cap[i] - alpha[i])
