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
from qp_svm.optima.nearest import nearest_point
from qp_svm.problem import Problem
from qp_svm.proof.enclosure import Bounds
from qp_svm.proof.rationals import floats, rational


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
        return self.outer_ranges()

    def smallest_C(self) -> fmpq:
        """In float64: of all optima, the α / weight that is nearest to 0 in the max norm."""
        rows, A = self.float_equalities
        weights, alpha = self.problem.sample_weight, floats(self.alpha)
        weights = np.ones(len(alpha)) if weights is None else np.where(weights > 0, weights, 1)
        needs = alpha / weights
        if len(A) < len(rows):
            needs[rows] = nearest_point(
                A * weights[rows], needs[rows], self.problem.upper[rows], 0 * needs[rows]
            )
        return rational(needs.max())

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
