"""The set of optima for the rbf kernel.

Its Gram matrix on distinct points is positive definite, so the optimum fixes the total α at each
point. All that can vary is how equal rows share their total.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from qp_svm.arrays import Indices, Objects
from qp_svm.optima.base import Optima
from qp_svm.problem import Problem
from qp_svm.proof.eigenvalue import coefficient_error
from qp_svm.proof.enclosure import ENCLOSURE_WIDTH, Bounds
from qp_svm.proof.kernel import PreciseKernel
from qp_svm.proof.rationals import rationals


def beyond_margin(problem: Problem, bounds: Bounds) -> Objects:
    """y_i f(x_i) − 1 for the middle b, each within twice `bounds.error` of the optimum's."""
    return problem.y.astype(int) * ((bounds.b_low + bounds.b_high) / 2 - bounds.t)


def rows_near_margin(problem: Problem, bounds: Bounds, distance: Any) -> Indices:
    return np.flatnonzero((abs(beyond_margin(problem, bounds)) <= distance) & (problem.upper > 0))


def equal_rows(problem: Problem, rows: Indices) -> list[Indices]:
    """The rows in groups that have the same point and label."""
    groups: dict[tuple[int, float], list[int]] = {}
    for i in rows:
        groups.setdefault((problem.first_copy[i], problem.y[i]), []).append(i)
    return [np.array(group) for group in groups.values()]


def sharing(problem: Problem, rows: Indices) -> tuple[Indices, Objects]:
    """The equalities that keep each group of equal rows at its total."""
    groups = [group for group in equal_rows(problem, rows) if len(group) > 1]
    member_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    T = np.array([fmpq(0), fmpq(1)])[(member_of == np.arange(len(groups))[:, None]).astype(int)]
    return np.concatenate([rows[:0], *groups]), T


class EnclosedOptima(Optima):
    def __init__(self, kernel: PreciseKernel, alpha: Objects, bounds: Bounds) -> None:
        problem = kernel.problem
        super().__init__(problem, alpha, rows_near_margin(problem, bounds, 2 * bounds.error))
        self._beyond = beyond_margin(problem, bounds)
        self._C = None if problem.exact.C is None else rationals(problem.exact.upper)
        self._precision, self._w_error = kernel.precision, bounds.w_error

    def equalities(self) -> tuple[Indices, Objects]:
        return sharing(self.problem, self.near_margin)

    @cached_property
    def alpha_error(self) -> fmpq | None:
        """A bound on how far each point's total α is from the optimum's, if one can be proved."""
        problem = self.problem
        # α − α* must be 0 off the margin, so that it is confined to distinct points near it.
        off = np.setdiff1d(np.flatnonzero(problem.upper), self.near_margin)
        fixed = 0 if self._C is None else np.where(self._beyond[off] > 0, 0, self._C[off])
        if (self.alpha[off] != fixed).any():
            return None
        points = np.unique(problem.first_copy[self.near_margin])
        if not len(points):
            return fmpq(0)
        return coefficient_error(problem, points, self._w_error, self._precision)

    @property
    def alpha_is_enclosed(self) -> bool:
        """A narrow enclosure of f is not enough: an ill-conditioned K hides large changes in α."""
        error = self.alpha_error
        return error is not None and error <= ENCLOSURE_WIDTH * self.alpha.max()

    @cached_property
    def ranges(self) -> Objects:
        return super().ranges if self.alpha_is_enclosed else self.outer_ranges()

    @cached_property
    def on_margin(self) -> Indices:
        """The rows whose total α* is proved to lie strictly between its bounds."""
        alpha, C, error, none = self.alpha, self._C, self.alpha_error, self.near_margin[:0]
        if error is None:
            return none
        free = [
            rows
            for rows in equal_rows(self.problem, self.near_margin)
            if error < alpha[rows].sum() and (C is None or error < (C[rows] - alpha[rows]).sum())
        ]
        return np.sort(np.concatenate([none, *free]))

    @cached_property
    def is_unique(self) -> bool | None:
        shared = self._equalities[0]
        if not len(shared):
            return True
        return False if np.isin(shared, self.on_margin).any() else None
