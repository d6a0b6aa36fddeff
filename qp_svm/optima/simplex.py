"""The simplex method in exact fractions, on {x : Ax = A x₀, low ≤ x ≤ high}. It starts at x₀."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from qp_svm.data.arrays import Objects


class Endless(Exception):
    """The linear program is unbounded: x can move in the direction `rates` without limit."""

    def __init__(self, rates: Objects) -> None:
        self.rates = rates


class Polytope:
    """A set of linear constraints, and a current point x that meets them.

    T is the simplex tableau, and its columns `basis` form the identity matrix. In `low` and `high`,
    None means no bound.
    """

    def __init__(self, T: Objects, basis: list[int], x: Objects, high: list[fmpq | None]) -> None:
        self.T, self.basis, self.x = T, basis, x
        self.low: list[Any] = [fmpq(0)] * len(x)
        self.high: list[Any] = high

    def extreme(self, k: int, sign: int) -> fmpq:
        """Move to a point that maximises sign × x_k, and return x_k there."""
        for _ in self.climb(k, sign):
            pass
        return self.x[k]

    def climb(self, k: int, sign: int) -> Iterator[None]:
        """Increase sign × x_k by simplex steps. Yield after each step that changes x.

        After a step of length 0, we choose the lowest index (Bland's rule), which prevents an
        endless loop.
        """
        stuck = False
        while self._room(k, sign) != 0:
            if k in self.basis:
                gains = -sign * self.T[self.basis.index(k)]
                gains[k] = 0
            else:
                gains = np.where(np.arange(len(self.x)) == k, sign, 0).astype(object)
            useful = [j for j in np.flatnonzero(gains).tolist() if self._room(j, gains[j]) != 0]
            if not useful:
                return
            j = useful[0] if stuck else max(useful, key=lambda j: abs(gains[j]))
            stuck = self._move(j, 1 if gains[j] > 0 else -1) == 0
            if not stuck:
                yield

    def restrict(self, k: int, low: fmpq | None, high: fmpq | None) -> bool:
        """Add the bounds low ≤ x_k ≤ high. Return False if no point can meet them."""
        for sign, end, far, near in (
            (1, low, self.high, self.low),
            (-1, high, self.low, self.high),
        ):
            if end is None or (near[k] is not None and sign * near[k] >= sign * end):
                continue
            limit = far[k]
            if sign * self.x[k] < sign * end:
                if limit is not None and sign * limit < sign * end:
                    return False
                far[k] = end  # This temporary bound makes `extreme` stop at `end`.
                reached = self.extreme(k, sign)
                far[k] = limit
                if reached != end:
                    return False
            near[k] = end
        return True

    def _room(self, j: int, rate: Any) -> fmpq | None:
        bound = self.high[j] if rate > 0 else self.low[j]
        return None if bound is None else abs(bound - self.x[j])

    def _move(self, j: int, sign: int) -> fmpq:
        """Move x_j until it or a basic variable meets a bound, and return the distance."""
        rows = np.flatnonzero(self.T[:, j])
        rates = {j: fmpq(sign)} | {self.basis[r]: -sign * self.T[r, j] for r in rows}
        rooms = {i: self._room(i, rate) for i, rate in rates.items()}
        if all(room is None for room in rooms.values()):
            raise Endless(np.array([rates.get(i, fmpq(0)) for i in range(len(self.x))]))
        length, blocker = min(
            (room / abs(rates[i]), i) for i, room in rooms.items() if room is not None
        )
        for i, rate in rates.items():
            self.x[i] += length * rate
        if blocker != j:
            r = self.basis.index(blocker)
            columns, others = np.flatnonzero(self.T[r]), rows[rows != r]
            self.T[r, columns] /= self.T[r, j]
            self.T[np.ix_(others, columns)] -= np.outer(self.T[others, j], self.T[r, columns])
            self.basis[r] = j
        return length
