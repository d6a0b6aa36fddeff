"""A set of rows B and the Cholesky factor RᵀR = K_BB + ρ, kept up as rows come and go.

The constant ρ changes nothing where Σδ = 0, and makes the block regular whenever the rows are
affinely independent in feature space.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from smo.compiled import compiled_sums
from smo.precision import EPS


class Basis:
    def __init__(self, K: np.ndarray, candidates: np.ndarray) -> None:
        """Start from the candidates that a pivoted factorisation finds clearly independent."""
        sizes = np.sort(np.abs(K.diagonal()))
        self._K, self._rho = K, sizes[len(K) // 2] or sizes[-1] or 1.0
        self._rho -= K.diagonal().min(initial=0)  # ρ must outweigh a negative coef0
        self._R = np.empty(K.shape)
        self.rows = candidates
        if len(candidates):
            H = K.take(candidates, axis=0).take(candidates, axis=1)
            H += self._rho
            tolerance = 1e-12 * np.abs(H.diagonal()).max()
            L, order, m, _ = lapack.dpstrf(H.T, tol=tolerance, lower=True, overwrite_a=True)
            self._R[:m, :m], self.rows = L.T[:m, :m], candidates[order[:m] - 1]

    def column(self, j: int) -> np.ndarray:
        return self._K[j, self.rows] + self._rho

    def solve(self, target: np.ndarray, total: float) -> np.ndarray:
        """The δ with Σδ = total for which K_BB δ equals `target`, up to a constant."""
        u, v = self._forward(np.ones(len(target))), self._forward(target)
        delta = v + (total - u @ v) / (u @ u) * u
        _backward(self._R, delta)
        return delta

    def add(self, j: int) -> None:
        """Add row j, unless it depends on the others. Any one row is a basis."""
        m, v = len(self.rows), self._forward(self.column(j))
        size = abs(self._K[j, j]) + self._rho
        pivot = self._K[j, j] + self._rho - v @ v if m else size
        if pivot > 4 * EPS * size:
            self._R[:m, m], self._R[m, m] = v, np.sqrt(pivot)
            self.rows = np.append(self.rows, j)

    def remove(self, position: int) -> None:
        m, R = len(self.rows), self._R
        R[: position + 1, position : m - 1] = R[: position + 1, position + 1 : m]
        _rotate_up(R, position, R[position, : m - 1].copy())
        self.rows = np.delete(self.rows, position)

    def _forward(self, v: np.ndarray) -> np.ndarray:
        v = v.copy()
        _forward(self._R, v)
        return v


# Unsigned indices spare these loops the test for negative ones, so that they vectorise.
@compiled_sums
def _forward(R: Any, v: Any) -> None:
    """v ← R⁻ᵀv"""
    for k in range(len(v)):
        v[k] = known = v[k] / R[k, k]
        for t in range(np.uint64(k + 1), np.uint64(len(v))):
            v[t] -= known * R[k, t]


@compiled_sums
def _backward(R: Any, v: Any) -> None:
    """v ← R⁻¹v"""
    for k in range(len(v) - 1, -1, -1):
        known = 0.0
        for t in range(np.uint64(k + 1), np.uint64(len(v))):
            known += R[k, t] * v[t]
        v[k] = (v[k] - known) / R[k, k]


@compiled_sums
def _rotate_up(R: Any, first: int, carried: Any) -> None:
    """With column `first` gone, rotate each later row of R up and to the left."""
    for k in range(first, len(carried)):
        length = (carried[k] * carried[k] + R[k + 1, k + 1] * R[k + 1, k + 1]) ** 0.5
        cos, sin = carried[k] / length, R[k + 1, k + 1] / length
        for t in range(np.uint64(k), np.uint64(len(carried))):
            below = R[k + 1, t + np.uint64(1)]
            R[k, t] = cos * carried[t] + sin * below
            carried[t] = cos * below - sin * carried[t]
