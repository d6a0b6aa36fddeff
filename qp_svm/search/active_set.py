"""An active-set method for the standard form, in any arithmetic.

It alternates two moves. First, optimise over the face on which the variables at a bound stay
there: each step either reaches the face's optimum or takes one more variable to a bound. Then
release one that violates the KKT conditions. Every other variable of the face is strictly inside
its bounds, so the next step is not of length 0 and the objective strictly improves. No face's
optimum is therefore met twice, and there are finitely many faces: in exact arithmetic the method
ends, at an optimum or on a ray along which the objective grows for ever.

A direction is a change in β on some variables k that keeps each group's sum.
"""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from qp_svm.data.arrays import Indices, Mask, Vector
from qp_svm.formulations import StandardForm

WINDOW_MARGIN = 32


class Unbounded(Exception):
    """From `beta`, the objective grows along `ray` as far as the arithmetic can follow."""

    def __init__(self, beta: Vector, ray: Vector) -> None:
        self.beta, self.ray = beta, ray


class Arithmetic(Protocol):
    form: StandardForm

    def gradient(self, beta: Vector) -> Vector: ...

    def noise(self, beta: Vector) -> Any:
        """The difference between two entries of the gradient that rounding alone could make."""

    def can_hold(self, beta: Vector) -> bool:
        """Whether β is small enough for the gradient to mean anything."""

    def flat_direction(self, k: Indices) -> Vector | None:
        """A direction on these variables along which Q has no curvature, if there is one."""

    def newton_direction(self, k: Indices, gradient: Vector) -> Vector:
        """The direction on these variables that takes their `slopes` to 0."""

    def tidy(self, beta: Vector) -> Vector:
        """β rounded to the arithmetic's precision."""

    def may_go_on(self) -> bool: ...


def groups_among(form: StandardForm, k: Indices) -> list[Mask]:
    """For each group that has some of the variables k, which of them."""
    masks = (form.group[k] == g for g in range(len(form.sums)))
    return [mask for mask in masks if mask.any()]


def slopes(form: StandardForm, k: Indices, gradient: Vector) -> Vector:
    """The gradient on the variables k, less its first value in each group: 0 at their optimum."""
    slope = gradient[k]
    for mask in groups_among(form, k):
        slope[mask] -= slope[mask][0]
    return slope


class ActiveSet:
    """The method's state: a feasible `beta`, and the `face` of variables that may move."""

    def __init__(self, arithmetic: Arithmetic, beta: Vector) -> None:
        self.arithmetic, self.form = arithmetic, arithmetic.form
        self.beta = beta.copy()
        self.face: Mask = self.form.is_free(beta)
        self._window = 8 * WINDOW_MARGIN

    def optimise(self) -> Vector:
        """The optimal β, or the best that the arithmetic's precision and budget could reach."""
        met: set[int] = set()
        while self.arithmetic.may_go_on():
            violators = self._violators(self._optimise_on_face())
            face = hash((self.face.tobytes(), (self.beta != 0).tobytes()))
            inexact = self.arithmetic.noise(self.beta) > 0
            if not violators or (inexact and face in met):  # only rounding leads in a circle
                break
            met.add(face)
            self.face[violators] = True
        return self.beta

    def _optimise_on_face(self) -> Vector:
        """Returns the gradient there."""
        arithmetic, form = self.arithmetic, self.form
        gradient = arithmetic.gradient(self.beta)
        left: list[Any] = []
        while arithmetic.may_go_on():
            k = np.flatnonzero(self.face)
            if len(k) <= len(groups_among(form, k)):
                break
            if flat := self._flat_direction(k):  # a step along it leaves the gradient as it is
                k, direction = flat
                self._step(k, direction if gradient[k] @ direction >= 0 else -direction, None)
                continue
            self._step(k, arithmetic.newton_direction(k, gradient), longest=1)
            gradient = arithmetic.gradient(self.beta)
            if not self.face[k].all():
                left = []
                continue
            # An inexact Newton step is repeated for as long as that helps.
            left.append(abs(slopes(form, k, gradient)).max())
            stalled = len(left) > 2 and 2 * left[-1] > left[-3]
            if stalled or 2 * left[-1] <= arithmetic.noise(self.beta):
                break
        return gradient

    def _flat_direction(self, k: Indices) -> tuple[Indices, Vector] | None:
        """A face can have far more variables than dimensions; a few are dependent already."""
        while (direction := self.arithmetic.flat_direction(k[: self._window])) is None:
            if self._window >= len(k):
                return None
            self._window *= 2
        k, moving = k[: self._window], direction != 0
        self._window = max(self._window // 2, int(moving.sum())) + WINDOW_MARGIN
        return k[moving], direction[moving]

    def _step(self, k: Indices, direction: Vector, longest: int | None) -> None:
        """Move until a variable meets a bound, or by `longest` times the direction."""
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
        """The variable to release, or a pair if its group has no free one; none at the optimum."""
        form = self.form
        self.face = form.is_free(self.beta)
        can_rise, can_fall = form.movable(self.beta)
        worst, violators = self.arithmetic.noise(self.beta), []
        for k in form.members or [np.arange(len(form))]:
            rising, falling = k[can_rise[k]], k[can_fall[k]]
            i = [int(rising[gradient[rising].argmax()])] if len(rising) else []
            j = [int(falling[gradient[falling].argmin()])] if len(falling) else []
            levels = gradient[k[self.face[k]]] if form.sums else 0 * gradient[:1]  # λ, if it is set
            if len(levels):
                options = [(gradient[n] - levels.max(), [n]) for n in i]
                options += [(levels.min() - gradient[n], [n]) for n in j]
            else:
                options = [(gradient[i[0]] - gradient[j[0]], i + j)] if i and j else []
            for violation, released in options:
                if violation > worst:
                    worst, violators = violation, released
        return violators
