"""Float64 arithmetic for the active-set method. It is fast, and usually finds the free α."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpstrf

from qp_svm.data.arrays import EPSILON, Floats, Indices, Mask
from qp_svm.data.limits import MAX_DUAL_ROWS
from qp_svm.data.matrices import is_sparse, products, row_products
from qp_svm.formulations import StandardForm
from qp_svm.kernels import gram
from qp_svm.problem import Problem
from qp_svm.search.active_set import groups_among

FLAT = 32 * EPSILON  # With the diagonal scaled to about 1, a smaller pivot is only rounding error.
MAX_FLOPS = 1e12


class Face:
    """The objective's curvature H on the variables k that may move, as a pivoted Cholesky factor.

    In each equality, one variable (the "anchor") moves against the others to keep their sum. So
    H_ij = Q_ij − Q_ib − Q_aj + Q_ab, where a is the anchor of i, and b is the anchor of j.
    """

    def __init__(self, k: Indices, Q: Floats, groups: list[Mask]) -> None:
        self.k, self.groups, self.anchor = k, groups, np.zeros(len(k), dtype=np.intp)
        for mask in groups:
            self.anchor[mask] = np.flatnonzero(mask)[Q.diagonal()[mask].argmin()]
        others = np.setdiff1d(np.arange(len(k)), self.anchor if groups else ()).astype(np.intp)
        H, size = Q[np.ix_(others, others)], np.abs(Q.diagonal()[others])
        if groups:
            a = self.anchor[others]
            H = H - Q[np.ix_(others, a)] - Q[np.ix_(a, others)] + Q[np.ix_(a, a)]
            size = size + np.abs(Q.diagonal()[a])
        size = np.sqrt(np.where(size == 0, 1, size))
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

    def newton_direction(self, gradient: Floats) -> Floats:
        slope = (gradient - gradient[self.anchor] if self.groups else gradient)[self.order]
        return self._direction(cho_solve((self.U, False), slope / self.size, check_finite=False))

    def _direction(self, z: Floats) -> Floats:
        direction = np.zeros(len(self.k))
        direction[self.order] = z / self.size
        for mask in self.groups:
            direction[self.anchor[mask][0]] = -direction[mask].sum()
        return direction


class FloatArithmetic:
    """Float64 arithmetic on the rows that the dual uses.

    It stores their Gram matrix `K`. For the linear kernel with many rows, `K` is None and it uses
    the rows `X` instead.
    """

    def __init__(self, problem: Problem, form: StandardForm) -> None:
        self.rows, places = np.unique(form.rows, return_inverse=True)
        self.form = form = replace(form.in_floats(), rows=places)
        self.K: Floats | None = None
        if problem.kernel == "linear":
            self.X = problem.X[self.rows]
            if form.sums and not sum(form.sums) and not is_sparse(self.X):
                # Since Σβ = 0, we may shift the data. Subtracting the median keeps most zeros at 0.
                self.X = self.X - np.median(problem.X[problem.upper > 0], axis=0)
            self.squares = row_products(self.X, self.X)
            if problem.n_rows <= min(problem.n_features, MAX_DUAL_ROWS):
                self.K = products(self.X, self.X)
        else:
            K = gram(problem, problem.X[self.rows], self.rows)
            self.K, self.squares = (K + K.T) / 2, np.abs(K.diagonal())
        self.lengths = np.sqrt(self.squares + form.c)[places]
        self._face: Face | None = None
        self._flops, self.max_flops = 0.0, MAX_FLOPS

    def gradient(self, beta: Floats) -> Floats:
        return self.form.p - self.Q_times(beta)

    def Q_times(self, beta: Floats) -> Floats:
        coef = self.form.by_row(beta, len(self.rows))
        self._flops += 20 * (self.X if self.K is None else self.K).size + 1e7
        K_beta = self.X @ (coef @ self.X) if self.K is None else self.K @ coef
        return self.form.Q_times(beta, K_beta)

    def noise(self, beta: Floats) -> float:
        """Estimate the gradient's rounding error, from a bound on the size of its terms."""
        terms = np.abs(self.form.p).max() + self.lengths.max() * (np.abs(beta) @ self.lengths)
        return 4 * EPSILON * float(terms)

    def can_hold(self, beta: Floats) -> bool:
        return not self.form.is_hard or self.noise(beta) < 0.5

    def face(self, k: Indices) -> Face:
        if self._face is None or not np.array_equal(k, self._face.k):
            form, rows = self.form, self.form.rows[k]
            Q = (
                products(self.X[rows], self.X[rows])
                if self.K is None
                else self.K[np.ix_(rows, rows)]
            )
            Q += form.c
            if form.d is not None:
                Q[np.diag_indices(len(k))] += form.d[k]
            self._face = Face(k, Q, groups_among(form, k))
            self._flops += len(k) ** 2 * (self._face.rank / 3 + 200)
        return self._face

    def flat_direction(self, k: Indices) -> Floats | None:
        face = self.face(k)
        return face.flat_direction() if face.is_flat else None

    def newton_direction(self, k: Indices, gradient: Floats) -> Floats:
        return self.face(k).newton_direction(gradient[k])

    def tidy(self, beta: Floats) -> Floats:
        return beta

    def may_go_on(self) -> bool:
        return self._flops < self.max_flops
