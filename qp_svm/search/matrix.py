"""Solve a small dual in exact fractions by the active-set method, and record each step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qp_svm.data.arrays import Indices, Mask, Objects, Vector
from qp_svm.formulations import StandardForm
from qp_svm.search.active_set import ActiveSet, groups_among
from qp_svm.search.rational import ExactArithmetic


@dataclass(frozen=True)
class Trial:
    """One step of the search, in which the variables in the mask `face` are free to move.

    `optimum` is their best value if their bounds are ignored. After the step, some variables have
    `stopped` at a bound, or some are `released` from a bound, or the search has ended.
    """

    face: Mask
    optimum: Objects | None  # None if the objective has no maximum in these variables.
    before: Objects  # β before the step. It also shows the bound of each held variable.
    after: Objects
    stopped: Sequence[int] = ()
    released: Sequence[int] = ()


def trials(form: StandardForm, Q: Objects, first: Sequence[int] = ()) -> list[Trial]:
    """Solve from β = 0, with the variables `first` free to move, and return every step.

    The `after` of the last step is the optimum. Q is the dual's full matrix, and must be positive
    semidefinite. Raises `Unbounded` if there is no optimum.
    """
    search = _Recorded(_MatrixArithmetic(form, Q), 0 * form.p)
    search.face[list(first)] = True
    search.optimise()
    return search.trials


class _MatrixArithmetic(ExactArithmetic):
    def __init__(self, form: StandardForm, Q: Objects) -> None:
        self.form, self._Q = form, Q
        # The search needs far fewer moves than this, unless Q is indefinite.
        self._moves_left = 20 * len(form) ** 2

    def gradient(self, beta: Objects) -> Objects:
        used = beta != 0
        return self.form.p - self._Q[:, used] @ beta[used]

    def may_go_on(self) -> bool:
        self._moves_left -= 1
        return self._moves_left > 0

    def system(self, k: Indices) -> tuple[list[list[Any]], int]:
        A = np.array(groups_among(self.form, k), dtype=int).reshape(-1, len(k)).astype(object)
        return np.block([[self._Q[np.ix_(k, k)], A.T], [A, 0 * A @ A.T]]).tolist(), 1


class _Recorded(ActiveSet):
    def __init__(self, arithmetic: _MatrixArithmetic, beta: Objects) -> None:
        super().__init__(arithmetic, beta)
        self.trials: list[Trial] = []

    def _step(self, k: Indices, direction: Vector, longest: int | None) -> None:
        face, before, optimum = self.face.copy(), self.beta, self.beta.copy()
        optimum[k] += direction
        super()._step(k, direction, longest)
        if longest is None or (self.beta != optimum).any():
            stopped = np.flatnonzero(face & ~self.face).tolist()
            self.trials.append(
                Trial(face, optimum if longest else None, before, self.beta, stopped)
            )

    def _violators(self, gradient: Vector) -> list[int]:
        released, beta = super()._violators(gradient), self.beta
        self.trials.append(Trial(self.face.copy(), beta, beta, beta, released=released))
        return released
