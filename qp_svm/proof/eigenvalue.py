"""Prove a lower bound on a Gram matrix's eigenvalues, to show convexity and to bound α."""

from __future__ import annotations

import math

import numpy as np
from flint import arb, fmpq

from qp_svm.data.arrays import EPSILON, Floats, Indices
from qp_svm.data.rationals import floats, rational, working_precision
from qp_svm.kernels import is_semidefinite_by_theory
from qp_svm.proof.kernel import MappedKernel, PreciseKernel

MAX_BALL_INVERSE = 500  # The most rows to invert in high precision. The time grows as rows³.


def is_proved_convex(kernel: PreciseKernel) -> bool:
    """Whether K is proved positive semidefinite, by a theorem or (for poly) on the given rows."""
    problem = kernel.problem
    if is_semidefinite_by_theory(problem) or isinstance(kernel, MappedKernel):
        return True
    rows = np.unique(problem.first_copy[problem.upper > 0])
    if problem.kernel != "poly" or not kernel.can_keep(len(rows)):
        return False
    entries = kernel.block(rows, rows)[0].entries()
    largest = max(map(abs, entries)) or 1
    K = floats(fmpq(entry, largest) for entry in entries)
    return eigenvalue_floor(K.reshape(len(rows), -1)) > 0


def coefficient_error(kernel: PreciseKernel, rows: Indices, w_error: fmpq) -> fmpq | None:
    """For RBF, bound the error Δ_i in each row's coefficient, given a bound on the error of w.

    The rows must be distinct points. If λ is at most K's smallest eigenvalue, then
    w_error² ≥ ‖Σ Δ_i φ(x_i)‖² = ΔᵀKΔ ≥ λ Σ Δ_i². Return None if no positive λ could be proved.
    """
    lam = arb(eigenvalue_floor(kernel.rounded_block(rows)))
    with working_precision(kernel.precision):
        if not lam > 0 and len(rows) <= MAX_BALL_INVERSE:
            balls, _ = kernel.block(rows, rows)
            # K is positive definite, so 1 / trace(K⁻¹) is below its smallest eigenvalue. The result
            # is NaN if the precision is too low to invert K.
            lam = 1 / balls.inv(nonstop=True).trace()
        return rational((w_error / lam.sqrt()).upper()) if lam > 0 else None


def eigenvalue_floor(K: Floats) -> float:
    """Return a lower bound on the eigenvalues of the exact matrix A, given its rounded copy K.

    A is symmetric and m × m, each K_ij is within 2⁻⁵² of A_ij, and |K_ij| ≤ 1. Take any s in [0, 1]
    and any matrix L, and let E = A − sI − LLᵀ. LLᵀ has no negative eigenvalue, so no eigenvalue of
    A is below s − m max|E_ij|. It does not matter how s and L were found. We compute
    R = (K − sI) − LLᵀ in floats. With u = 2⁻⁵³, each E_ij differs from R_ij by at most

        2u                 for K in place of A,
        2u                 for subtracting s, as |K_ii − s| ≤ 2,
        1.01 m u ‖L‖²      for LLᵀ, where ‖L‖ is its longest row: the usual bound on a sum of m
                           products, taken in any order, with Cauchy–Schwarz,
        4u                 for the last subtraction, as |R_ij| < 4.

    The code checks that ‖L‖² < 1.5, so these errors add up to less than (1.6 m + 8) u. We allow
    (2m + 16) u. The extra amount covers the rounding in the last line, and any underflow.
    """
    m, s = len(K), float(np.clip(np.linalg.eigvalsh(K)[0] / 2, 0, 1))
    shifted = K - s * np.eye(m)
    try:
        L = np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return -math.inf
    if not (np.abs(K).max() <= 1 and np.square(L).sum(axis=1).max() < 1.5):
        return -math.inf
    return s - m * (float(np.abs(shifted - L @ L.T).max()) + (m + 8) * EPSILON)
