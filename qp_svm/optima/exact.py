"""The set of optima for the linear and polynomial kernels."""

from __future__ import annotations

import numpy as np
from flint import fmpq_mat, nmod_mat

from qp_svm.arrays import Indices, Objects
from qp_svm.optima.base import Optima
from qp_svm.problem import Problem
from qp_svm.proof.kernel import matrix, precise_kernel

PRIME = 2**61 - 1


class ExactOptima(Optima):
    def __init__(self, problem: Problem, alpha: Objects, margins: Objects) -> None:
        super().__init__(problem, alpha, np.flatnonzero((margins == 1) & (problem.upper > 0)))

    def equalities(self) -> tuple[Indices, Objects]:
        problem, kernel = self.problem, precise_kernel(self.problem)
        rows = self.near_margin[np.argsort(self.alpha[self.near_margin] == 0, kind="stable")]
        if not len(rows):
            return rows, np.empty((0, 0), dtype=object)
        if problem.kernel == "linear" and problem.n_features < len(rows):
            assert kernel.points is not None
            features = kernel.points.integers[rows].T
        else:  # KΔ = 0 says the same, since K is positive semidefinite
            features = np.array(kernel.block(rows, rows)[0].tolist(), dtype=object)
        A = matrix(np.vstack([features, [1] * len(rows)]) * problem.y[rows].astype(int))
        if nmod_mat(A, PRIME).rank() == len(rows):  # a quick proof that Δ = 0
            return rows[:0], np.empty((0, 0), dtype=object)
        T, rank = fmpq_mat(A).rref()
        return rows, np.array(T.tolist()[:rank], dtype=object)
