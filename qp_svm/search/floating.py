"""The active-set method's arithmetic in float64: quick, and usually enough to find the face."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpstrf

from qp_svm.arrays import Floats, Indices
from qp_svm.kernels import EPSILON, gram
from qp_svm.limits import MAX_DUAL_ROWS
from qp_svm.problem import Problem
from qp_svm.search.box import Box

FLAT = 32 * EPSILON  # a pivot this small, on a unit diagonal, is rounding error
MAX_FLOPS = 1e12


class Face:
    """A pivoted Cholesky factor of the objective's curvature on a face.

    With d_a = −Σ d_i for one anchor row a, the curvature is H_ij = K_ij − K_ia − K_aj + K_aa.
    """

    def __init__(self, rows: Indices, K: Floats) -> None:
        self.rows = rows
        self.anchor = a = int(K.diagonal().argmin())
        others = np.delete(np.arange(len(K)), a)
        size = np.sqrt(np.abs(K.diagonal()[others]) + abs(K[a, a]))
        size[size == 0] = 1
        H = K[np.ix_(others, others)] - K[others, a][:, None] - K[a, others] + K[a, a]
        H /= np.outer(size, size)
        U, pivots, self.rank, _ = dpstrf(H, tol=FLAT)
        if H.diagonal().max() <= FLAT:  # LAPACK does not test the first pivot
            self.rank = 0
        self.U, self.order, self.size = U[: self.rank], others[pivots - 1], size[pivots - 1]
        self.is_flat = self.rank < len(others)

    def flat_direction(self) -> Floats:
        z = np.zeros(len(self.order))
        z[self.rank] = -1
        if self.rank:
            z[: self.rank] = solve_triangular(self.U[:, : self.rank], self.U[:, self.rank])
        return self._direction(z)

    def newton_direction(self, t: Floats) -> Floats:
        slope = (t[self.order] - t[self.anchor]) / self.size
        return self._direction(cho_solve((self.U, False), slope, check_finite=False))

    def _direction(self, z: Floats) -> Floats:
        d = np.zeros(len(self.rows))
        d[self.order] = z / self.size
        d[self.anchor] = -d.sum()
        return d


class FloatArithmetic:
    def __init__(self, problem: Problem, box: Box) -> None:
        self.box = box.in_floats()
        self.K: Floats | None = None
        if problem.kernel == "linear":
            # Σ α_i y_i = 0 makes the origin irrelevant. The median keeps sparse data sparse.
            self.X = problem.X - np.median(problem.X[problem.upper > 0], axis=0)
            self.lengths = np.linalg.norm(self.X, axis=1)
            if problem.n_rows <= min(problem.n_features, MAX_DUAL_ROWS):
                self.K = self.X @ self.X.T
        else:
            K = gram(problem)
            self.K = (K + K.T) / 2
            self.lengths = np.sqrt(np.abs(K.diagonal()))
        self.longest = float(self.lengths[self.box.cap > 0].max())
        self._face: Face | None = None
        self._flops = 0.0

    def t(self, alpha: Floats) -> Floats:
        coef = alpha * self.box.y
        self._flops += 20 * (self.X if self.K is None else self.K).size + 1e7
        return self.box.y - (self.X @ (coef @ self.X) if self.K is None else self.K @ coef)

    def noise(self, alpha: Floats) -> float:
        return 4 * EPSILON * self.magnitude(alpha)

    def magnitude(self, alpha: Floats) -> float:
        """A bound on the terms that t_i sums."""
        return 1 + self.longest * float(alpha @ self.lengths)

    def can_hold(self, alpha: Floats) -> bool:
        return self.noise(alpha) < 0.5 or not self.box.hard

    def face(self, rows: Indices) -> Face:
        if self._face is None or not np.array_equal(rows, self._face.rows):
            K = self.X[rows] @ self.X[rows].T if self.K is None else self.K[np.ix_(rows, rows)]
            self._face = Face(rows, K)
            self._flops += len(rows) ** 2 * (self._face.rank / 3 + 200)
        return self._face

    def flat_direction(self, rows: Indices) -> Floats | None:
        face = self.face(rows)
        return face.flat_direction() if face.is_flat else None

    def newton_direction(self, rows: Indices, t: Floats) -> Floats:
        return self.face(rows).newton_direction(t[rows])

    def tidy(self, alpha: Floats) -> Floats:
        return alpha

    def may_go_on(self) -> bool:
        return self._flops < MAX_FLOPS
