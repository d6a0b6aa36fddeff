"""An active-set method for the dual, in any arithmetic.

It alternates two moves. First, minimise over the face on which the rows at 0 or C stay there:
each step either reaches the face's minimum or takes one more row to a bound. Then release a row
that violates the KKT conditions. Every other row of the face is strictly inside its bounds, so
the next step is not of length 0 and the objective strictly falls. No face's minimum is therefore
met twice, and there are finitely many faces: in exact arithmetic the method ends, at an optimum
or on a ray along which the objective falls for ever.

Throughout, t_i = y_i − Σ_j α_j y_j K_ij is the b that would put row i on the margin, and a
direction d is a change in y_i α_i on some rows, with Σ d_i = 0.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from qp_svm.arrays import Indices, Mask
from qp_svm.search.box import Box, Vector

WINDOW_MARGIN = 32


class Unbounded(Exception):
    """From `alpha`, the objective falls along `ray` as far as the arithmetic can follow."""

    def __init__(self, alpha: Vector, ray: Vector) -> None:
        self.alpha, self.ray = alpha, ray


class Arithmetic(Protocol):
    box: Box

    def t(self, alpha: Vector) -> Vector: ...

    def noise(self, alpha: Vector) -> Any:
        """The difference between two t_i that rounding alone could make."""

    def can_hold(self, alpha: Vector) -> bool:
        """Whether α is small enough for t to mean anything."""

    def flat_direction(self, rows: Indices) -> Vector | None:
        """A direction on these rows with Kd = 0, if there is one."""

    def newton_direction(self, rows: Indices, t: Vector) -> Vector:
        """The direction on these rows that makes their t_i equal."""

    def tidy(self, alpha: Vector) -> Vector:
        """α rounded to the arithmetic's precision."""

    def may_go_on(self) -> bool: ...


class ActiveSet:
    """The method's state: a feasible `alpha`, and the `face` of rows that may move."""

    def __init__(self, arithmetic: Arithmetic, alpha: Vector) -> None:
        self.arithmetic, self.box = arithmetic, arithmetic.box
        self.alpha = alpha.copy()
        self.face: Mask = self.box.is_free(alpha)
        self._window = 8 * WINDOW_MARGIN

    def minimise(self) -> Vector:
        """The optimal α, or the best that the arithmetic's precision and budget could reach."""
        met: set[int] = set()
        while self.arithmetic.may_go_on():
            t = self._minimise_on_face()
            violators = self._violators(t)
            face = hash((self.face.tobytes(), (self.alpha > 0).tobytes()))
            inexact = self.arithmetic.noise(self.alpha) > 0
            if not violators or (inexact and face in met):  # only rounding leads in a circle
                break
            met.add(face)
            self.face[violators] = True
        return self.alpha

    def _minimise_on_face(self) -> Vector:
        arithmetic = self.arithmetic
        t = arithmetic.t(self.alpha)
        spreads: list[Any] = []
        while len(rows := np.flatnonzero(self.face)) > 1 and arithmetic.may_go_on():
            if flat := self._flat_direction(rows):
                rows, d = flat
                self._step(rows, d if t[rows] @ d >= 0 else -d, longest=None)  # leaves t as it is
                continue
            self._step(rows, arithmetic.newton_direction(rows, t), longest=1)
            t = arithmetic.t(self.alpha)
            if not self.face[rows].all():
                spreads = []
                continue
            # An inexact Newton step is repeated for as long as that helps.
            spreads.append(t[rows].max() - t[rows].min())
            stalled = len(spreads) > 2 and 2 * spreads[-1] > spreads[-3]
            if stalled or spreads[-1] <= arithmetic.noise(self.alpha):
                break
        return t

    def _flat_direction(self, rows: Indices) -> tuple[Indices, Vector] | None:
        """A face can have far more rows than dimensions; a few of them are dependent already."""
        while (d := self.arithmetic.flat_direction(rows[: self._window])) is None:
            if self._window >= len(rows):
                return None
            self._window *= 2
        rows = rows[: self._window]
        self._window = max(self._window // 2, int((d != 0).sum())) + WINDOW_MARGIN
        return rows[d != 0], d[d != 0]

    def _step(self, rows: Indices, d: Vector, longest: int | None) -> None:
        """Move along d until a row meets a bound, or by `longest` times d."""
        box, alpha = self.box, self.alpha.copy()
        move = d * box.y[rows]
        limited = (move < 0) if box.hard else (move != 0)
        bounds = np.where(move < 0, 0 * alpha[rows], box.cap[rows])[limited]
        lengths = (bounds - alpha[rows[limited]]) / move[limited]
        if longest is None and not len(lengths):
            ray = 0 * alpha
            ray[rows] = move
            raise Unbounded(self.alpha, ray)
        length = min([*lengths, *([] if longest is None else [longest])])
        moved = np.maximum(alpha[rows] + length * move, 0 * move)
        alpha[rows] = moved if box.hard else np.minimum(moved, box.cap[rows])
        alpha[rows[limited][lengths == length]] = bounds[lengths == length]
        if not self.arithmetic.can_hold(alpha):
            raise Unbounded(self.alpha, alpha)
        self.alpha = self.arithmetic.tidy(alpha)
        self.face[rows] = box.is_free(self.alpha, rows)

    def _violators(self, t: Vector) -> list[int]:
        """The row to release, or a pair if no row is free; nothing at the optimum."""
        box, alpha, noise = self.box, self.alpha, self.arithmetic.noise(self.alpha)
        self.face = box.is_free(alpha)
        i, j = box.most_violating_pair(alpha, t)
        if not self.face.any():
            return [i, j] if t[i] - t[j] > noise else []
        above, below = t[i] - t[self.face].max(), t[self.face].min() - t[j]
        return [i if above >= below else j] if max(above, below) > noise else []
