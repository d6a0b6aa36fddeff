"""The set of optima for the linear and polynomial kernels."""

from __future__ import annotations

import numpy as np
from flint import fmpq_mat

from qp_svm.arrays import Indices, Objects
from qp_svm.optima.base import Optima
from qp_svm.problem import Problem
from qp_svm.proof.kernel import matrix, precise_kernel
from qp_svm.proof.rationals import floats, has_independent_columns


class ExactOptima(Optima):
    def __init__(self, problem: Problem, alpha: Objects, margins: Objects) -> None:
        super().__init__(problem, alpha, np.flatnonzero((margins == 1) & (problem.upper > 0)))

    def equalities(self) -> tuple[Indices, Objects]:
        problem, kernel = self.problem, precise_kernel(self.problem)
        # Free rows first: a basis of them leaves room to move, which saves simplex steps.
        alpha, upper = floats(self.alpha[self.near_margin]), problem.upper[self.near_margin]
        rows = self.near_margin[np.argsort((alpha == 0) | (alpha == upper), kind="stable")]
        if not len(rows):
            return rows, np.empty((0, 0), dtype=object)
        if problem.kernel == "linear" and problem.n_features < len(rows):
            assert kernel.points is not None
            features = kernel.points.integers[rows].T
        else:  # KΔ = 0 says the same, since K is positive semidefinite
            features = np.array(kernel.block(rows, rows)[0].tolist(), dtype=object)
        A = matrix(np.vstack([features, [1] * len(rows)]) * problem.y[rows].astype(int))
        if has_independent_columns(A):
            return rows[:0], np.empty((0, 0), dtype=object)
        T, rank = fmpq_mat(A).rref()
        return rows, np.array(T.tolist()[:rank], dtype=object)
