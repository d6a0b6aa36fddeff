"""The set of optima where nothing is proved: as wide as float64 cannot tell from the optimum."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import fmpq

from qp_svm.arrays import Floats, Indices, Objects
from qp_svm.kernels import EPSILON, gram
from qp_svm.limits import MAX_DUAL_ROWS
from qp_svm.optima.base import Optima
from qp_svm.optima.enclosed import rows_near_margin, sharing
from qp_svm.problem import Problem
from qp_svm.proof.enclosure import Bounds
from qp_svm.proof.rationals import rational


class NumericalOptima(Optima):
    def __init__(self, problem: Problem, alpha: Objects, bounds: Bounds) -> None:
        super().__init__(problem, alpha, rows_near_margin(problem, bounds, 16 * bounds.error))

    def equalities(self) -> tuple[Indices, Objects]:
        """Sharing among equal rows: the only freedom that is certain."""
        return sharing(self.problem, self.near_margin)

    @cached_property
    def is_unique(self) -> None:
        return None

    @cached_property
    def ranges(self) -> Objects:
        """Outer bounds: a row on the margin might have any α within its box."""
        ranges, upper = np.column_stack([self.alpha, self.alpha]), self.problem.exact.upper
        for i in self.near_margin:
            # Under a hard margin, each class holds half of Σ α.
            ranges[i] = fmpq(0), self.alpha.sum() / 2 if upper[i] is None else rational(upper[i])
        return ranges

    @cached_property
    def float_equalities(self) -> tuple[Indices, Floats]:
        problem, rows = self.problem, self.near_margin
        if not len(rows):
            return rows, np.empty((0, 0))
        if problem.kernel == "linear" and len(rows) > MAX_DUAL_ROWS:
            features = problem.X[rows].T
        else:
            features = gram(problem, problem.X[rows], rows)
        A = np.vstack([features / (np.abs(features).max() or 1), np.ones(len(rows))])
        _, sizes, directions = np.linalg.svd(A * problem.y[rows], full_matrices=False)
        return rows, directions[sizes > sizes[0] * len(rows) * EPSILON]
