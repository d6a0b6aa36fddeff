"""An active-set method for the dual in the standard form. It works in floats or in fractions.

Some variables are held at a bound. The others may move, and are called the "face". The method
repeats two moves:

1. Optimise the variables of the face. Each step either reaches their optimum, or takes one of
   them to a bound, where it is then held.
2. Release a held variable that violates the KKT conditions: add it to the face.

After move 2, the rest of the face is strictly inside its bounds. So the next step has a length
above 0, and the objective improves. Therefore no face's optimum is visited twice. There are
finitely many faces, so in exact arithmetic the method ends. It finds an optimum, or a direction (a
"ray") in which the objective grows without limit.

A "group" is the set of variables in one equality of the dual. A "direction" is a change in β, on
some variables k, that keeps the sum of each group.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from qp_svm.data.arrays import Indices, Mask, Vector
from qp_svm.formulations import StandardForm

WINDOW_MARGIN = 32


class Unbounded(Exception):
    """The objective seems to grow without limit, from `beta` in the direction `ray`."""

    def __init__(self, beta: Vector, ray: Vector) -> None:
        self.beta, self.ray = beta, ray


class Arithmetic(Protocol):
    form: StandardForm

    def gradient(self, beta: Vector) -> Vector: ...

    def noise(self, beta: Vector) -> Any:
        """Return how much two entries of the gradient could differ through rounding alone."""

    def can_hold(self, beta: Vector) -> bool:
        """Whether β is small enough that rounding errors do not hide the gradient."""

    def flat_direction(self, k: Indices) -> Vector | None:
        """Return a direction on the variables k along which the objective is linear, or None."""

    def newton_direction(self, k: Indices, gradient: Vector) -> Vector:
        """Return the step that takes the variables k to their optimum, ignoring their bounds."""

    def tidy(self, beta: Vector) -> Vector:
        """Return β rounded to this arithmetic's precision."""

    def may_go_on(self) -> bool: ...


def groups_among(form: StandardForm, k: Indices) -> list[Mask]:
    """Return a mask over the variables k for each equality (group) that contains some of them."""
    masks = (form.group[k] == g for g in range(len(form.sums)))
    return [mask for mask in masks if mask.any()]


def slopes(form: StandardForm, k: Indices, gradient: Vector) -> Vector:
    """Return the gradient on the variables k, minus its first entry in each equality (group).

    The result is all 0 when these variables are at their optimum.
    """
    slope = gradient[k]
    for mask in groups_among(form, k):
        slope[mask] -= slope[mask][0]
    return slope


class ActiveSet:
    """Holds a feasible `beta`, and a mask `face` of the variables that may move."""

    def __init__(self, arithmetic: Arithmetic, beta: Vector) -> None:
        self.arithmetic, self.form = arithmetic, arithmetic.form
        self.beta = beta.copy()
        self.face: Mask = self.form.is_free(beta)
        self._window = 8 * WINDOW_MARGIN

    def optimise(self) -> Vector:
        """Return the optimal β, or the best β reached within the limits on precision and work."""
        met: set[int] = set()
        while self.arithmetic.may_go_on():
            violators = self._violators(self._optimise_on_face())
            face = hash((self.face.tobytes(), (self.beta != 0).tobytes()))
            inexact = self.arithmetic.noise(self.beta) > 0
            # Only rounding errors can make a face repeat.
            if not violators or (inexact and face in met):
                break
            met.add(face)
            self.face[violators] = True
        return self.beta

    def _optimise_on_face(self) -> Vector:
        """Optimise the variables that may move, with the others held. Return the new gradient."""
        arithmetic, form = self.arithmetic, self.form
        gradient = arithmetic.gradient(self.beta)
        left: list[Any] = []
        while arithmetic.may_go_on():
            k = np.flatnonzero(self.face)
            if len(k) <= len(groups_among(form, k)):
                break
            # A step in such a direction does not change the gradient.
            if flat := self._flat_direction(k):
                k, direction = flat
                self._step(k, direction if gradient[k] @ direction >= 0 else -direction, None)
                continue
            self._step(k, arithmetic.newton_direction(k, gradient), longest=1)
            gradient = arithmetic.gradient(self.beta)
            if not self.face[k].all():
                left = []
                continue
            # Rounding makes a Newton step inexact, so repeat it while the slopes keep shrinking.
            left.append(abs(slopes(form, k, gradient)).max())
            stalled = len(left) > 2 and 2 * left[-1] > left[-3]
            if stalled or 2 * left[-1] <= arithmetic.noise(self.beta):
                break
        return gradient

    def _flat_direction(self, k: Indices) -> tuple[Indices, Vector] | None:
        """Return some of the variables k, and a direction on them with no curvature; or None.

        There can be far more variables than dimensions. Then a few of them already have such a
        direction, so we try a short list first, and double its length as needed.
        """
        while (direction := self.arithmetic.flat_direction(k[: self._window])) is None:
            if self._window >= len(k):
                return None
            self._window *= 2
        k, moving = k[: self._window], direction != 0
        self._window = max(self._window // 2, int(moving.sum())) + WINDOW_MARGIN
        return k[moving], direction[moving]

    def _step(self, k: Indices, direction: Vector, longest: int | None) -> None:
        """Move β along the direction until a variable meets a bound, or the step is `longest`."""
        form, beta = self.form, self.beta.copy()
        alpha, move = form.sign[k] * beta[k], form.sign[k] * direction
        limited = (move != 0) if form.capped else (move < 0)
        bounds = np.where(move < 0, 0 * alpha, form.cap[k])[limited]
        lengths = (bounds - alpha[limited]) / move[limited]
        if longest is None and not len(lengths):
            ray = 0 * beta
            ray[k] = direction
            raise Unbounded(self.beta, ray)
        length = min(lengths) if longest is None else min([*lengths, longest])
        alpha = np.maximum(alpha + length * move, 0 * move)
        alpha = np.minimum(alpha, form.cap[k]) if form.capped else alpha
        alpha[np.flatnonzero(limited)[lengths == length]] = bounds[lengths == length]
        beta[k] = form.sign[k] * alpha
        if not self.arithmetic.can_hold(beta):
            raise Unbounded(self.beta, beta)
        self.beta = self.arithmetic.tidy(beta)
        self.face[k] = form.is_free(self.beta, k)

    def _violators(self, gradient: Vector) -> list[int]:
        """Return the variable that violates the KKT conditions most, or [] at the optimum.

        If all variables in its equality are at a bound, it cannot move alone, so return a pair.
        """
        form = self.form
        self.face = form.is_free(self.beta)
        can_rise, can_fall = form.movable(self.beta)
        worst, violators = self.arithmetic.noise(self.beta), []
        for k in form.members or [np.arange(len(form))]:
            rising, falling = k[can_rise[k]], k[can_fall[k]]
            i = [int(rising[gradient[rising].argmax()])] if len(rising) else []
            j = [int(falling[gradient[falling].argmin()])] if len(falling) else []
            # A free variable's gradient is λ. With no equality, λ is 0.
            levels = gradient[k[self.face[k]]] if form.sums else 0 * gradient[:1]
            if len(levels):
                options = [(gradient[n] - levels.max(), [n]) for n in i]
                options += [(levels.min() - gradient[n], [n]) for n in j]
            else:
                options = [(gradient[i[0]] - gradient[j[0]], i + j)] if i and j else []
            for violation, released in options:
                if violation > worst:
                    worst, violators = violation, released
        return violators
