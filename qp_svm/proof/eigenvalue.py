"""What follows from a rigorous lower bound on a Gram matrix's smallest eigenvalue."""

from __future__ import annotations

import math

import numpy as np
from flint import arb, fmpq

from qp_svm.data.arrays import EPSILON, Floats, Indices
from qp_svm.data.rationals import floats, rational, working_precision
from qp_svm.kernels import is_semidefinite_by_theory
from qp_svm.proof.kernel import MappedKernel, PreciseKernel

MAX_BALL_INVERSE = 500  # rows; the time grows with their cube


def is_proved_convex(kernel: PreciseKernel) -> bool:
    """Whether the Gram matrix is semidefinite: by theory or, for poly, on these rows."""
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
    """For rbf, a bound on each |Δ_i|, given ‖Σ Δ_i φ(x_i)‖ ≤ w_error over these distinct rows.

    ‖Σ Δ_i φ(x_i)‖² = ΔᵀKΔ ≥ λ ‖Δ‖², where λ is at most K's smallest eigenvalue. None if no
    positive λ could be proved.
    """
    lam = arb(eigenvalue_floor(kernel.rounded_block(rows)))
    with working_precision(kernel.precision):
        if not lam > 0 and len(rows) <= MAX_BALL_INVERSE:
            balls, _ = kernel.block(rows, rows)
            lam = 1 / balls.inv(nonstop=True).trace()  # K is positive definite; NaN if balls fail
        return rational((w_error / lam.sqrt()).upper()) if lam > 0 else None


def eigenvalue_floor(K: Floats) -> float:
    """A lower bound on the eigenvalues of any symmetric A within 2⁻⁵² of K, where |K_ij| ≤ 1.

    Take any s in [0, 1] and any L. Then A = sI + LLᵀ + E defines E, and LLᵀ has no negative
    eigenvalue, so no eigenvalue of A is below s − m max|E_ij|. Nothing is assumed of how s and L
    were found. With u = 2⁻⁵³, E differs from the computed R = (K − sI) − LLᵀ by at most

        2u                 for K in place of A,
        2u                 for subtracting s, as |K_ii − s| ≤ 2,
        1.01 m u ‖L‖²      for LLᵀ, where ‖L‖ is its longest row: the usual bound on a sum of m
                           products, taken in any order, with Cauchy–Schwarz,
        4u                 for the last subtraction, as |R_ij| < 4.

    ‖L‖² is checked to be under 1.5, so the sum is under (1.6 m + 8) u. What (2m + 16) u has to
    spare covers the rounding of the last line, and any underflow.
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
