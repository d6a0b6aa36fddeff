"""Newton steps on the free rows of one working set: an active-set method.

It maximises F·δ − ½ δᵀKδ subject to Σδ = 0 and low ≤ β + δ ≤ high. The basis B is a set of rows
with RᵀR = K_BB + ρ; the constant ρ changes nothing where Σδ = 0, and makes that block regular
whenever the step is unique. Each step is one of two kinds, and ends at the first bound it meets:

- Newton: level F on the basis.
- Entering: move the worst other row, and the basis so that F stays level on it. Where K is
  singular this direction has no curvature, and runs through the null space to a bound.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from smo.compiled import compiled, compiled_sums

_EPS = float(np.finfo(float).eps)
_WORK_PER_CALL = 2e9


def newton_steps(
    K: np.ndarray,
    F: np.ndarray,
    beta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    scale: np.ndarray,
    goal: float,
    limit: int,
    budget: float,
) -> tuple[int, float]:
    """Update `beta` until its violation is `goal`; return the steps and the work they took."""
    q = len(F)
    sizes = np.sort(np.abs(K.diagonal()))
    rho = sizes[q // 2] or sizes[-1] or 1.0
    R, basis, m = _first_basis(K, np.flatnonzero((low < beta) & (beta < high)), rho)
    steps, work, done = 0, m**3 / 3, False
    noise = np.zeros(q)
    budget += work
    while not done and steps < limit and work < budget:
        allowed = min(budget - work, _WORK_PER_CALL)
        taken, spent, m, done = _steps(
            (K, F, beta, low, high, scale, noise),
            (R, basis, m, rho),
            (goal, limit - steps, allowed),
            np.empty((4, q + 1)),
        )
        steps, work = steps + taken, work + spent
    return steps, work


def _first_basis(K: np.ndarray, free: np.ndarray, rho: float) -> tuple[np.ndarray, np.ndarray, int]:
    """The free rows that a pivoted Cholesky factorisation finds clearly independent."""
    basis, m = np.zeros(len(K) + 1, np.int64), 0
    R = np.empty((len(K) + 1, len(K) + 1))
    if len(free):
        H = K[np.ix_(free, free)]
        H += rho
        tolerance = 1e-12 * np.abs(H.diagonal()).max()
        L, order, m, _ = lapack.dpstrf(H.T, tol=tolerance, lower=True, overwrite_a=True)
        R[:m, :m], basis[:m] = L.T[:m, :m], free[order[:m] - 1]
    return R, basis, int(m)


@compiled_sums
def _forward(R: Any, m: int, v: Any) -> None:
    """v ← R⁻ᵀv"""
    for k in range(m):
        v[k] = pivot = v[k] / R[k, k]
        row, rest = R[k, k + 1 : m], v[k + 1 : m]
        for t in range(len(row)):
            rest[t] -= pivot * row[t]


@compiled_sums
def _backward(R: Any, m: int, v: Any) -> None:
    """v ← R⁻¹v"""
    for k in range(m - 1, -1, -1):
        row, rest, known = R[k, k + 1 : m], v[k + 1 : m], 0.0
        for t in range(len(row)):
            known += row[t] * rest[t]
        v[k] = (v[k] - known) / R[k, k]


@compiled_sums
def _remove(R: Any, basis: Any, m: int, gone: int, spare: Any) -> None:
    """Drop one row of the basis: delete its column of R, and rotate R back into a triangle."""
    for k in range(gone + 1):
        row = R[k, gone:m]
        for t in range(len(row) - 1):
            row[t] = row[t + 1]
    for t in range(gone, m - 1):
        spare[t] = R[gone, t]
    for k in range(gone, m - 1):
        basis[k] = basis[k + 1]
        carried, below, row = spare[k : m - 1], R[k + 1, k + 1 : m], R[k, k : m - 1]
        length = np.sqrt(carried[0] * carried[0] + below[0] * below[0])
        cos, sin = carried[0] / length, below[0] / length
        for t in range(len(row)):
            row[t] = cos * carried[t] + sin * below[t]
            carried[t] = cos * below[t] - sin * carried[t]


@compiled
def _steps(block: Any, factor: Any, limits: Any, scratch: Any) -> tuple[int, float, int, bool]:
    K, F, beta, low, high, scale, noise = block
    R, basis, m, rho = factor
    goal, limit, budget = limits
    u, v, delta, change = scratch[0], scratch[1], scratch[2], scratch[3]
    q, steps, work = len(F), 0, 0.0
    level, j = False, -1  # whether F is level on the basis; the entering row
    while steps < limit and work < budget:
        if m == 0:  # any one row is a basis
            basis[0], m = max(j, 0), 1
            R[0, 0] = np.sqrt(abs(K[basis[0], basis[0]]) + rho)
        b, spread = F[basis[0]], 0.0
        for k in range(m):
            spread = max(spread, abs(F[basis[k]] - b) - noise[basis[k]])
        j, worst = -1, 0.0
        if level:
            for t in range(q):
                can_move = beta[t] < high[t] if F[t] > b else beta[t] > low[t]
                violation = abs(F[t] - b) - noise[t] - noise[basis[0]]
                if can_move and violation > max(worst, goal / 2, 2 * spread):
                    j, worst = t, violation
            if j < 0:
                return steps, work, m, True

        # The direction δ, on the basis and then on row j.
        own = 0.0 if j < 0 else 1.0 if F[j] > b else -1.0
        for k in range(m):
            u[k], v[k] = 1.0, F[basis[k]] - b if j < 0 else K[j, basis[k]] + rho
        _forward(R, m, u)
        _forward(R, m, v)
        uu = uv = vv = 0.0
        for k in range(m):
            uu, uv, vv = uu + u[k] * u[k], uv + u[k] * v[k], vv + v[k] * v[k]
        along = 1.0 if j < 0 else -own
        for k in range(m):
            delta[k] = along * v[k] - (along * uv + own) / uu * u[k]
        _backward(R, m, delta)
        basis[m], delta[m], moving = j, own, m + (j >= 0)
        largest, imbalance = 0, 0.0
        for k in range(moving):
            imbalance += delta[k]
            largest = k if abs(delta[k]) > abs(delta[largest]) else largest
        delta[largest] -= imbalance

        # Its slope and curvature come from K itself, so a poor factor cannot lose ground.
        for t in range(q):
            change[t] = 0.0
        for k in range(moving):
            row, amount = K[basis[k]], delta[k]
            for t in range(q):
                change[t] += amount * row[t]
        slope = curvature = size = 0.0
        for k in range(moving):
            slope += delta[k] * (F[basis[k]] - b)
            curvature += delta[k] * change[basis[k]]
            size += abs(delta[k]) * scale[basis[k]]
        flat = _EPS * size * size / 4
        length = slope / max(curvature, flat) if slope > 0 else 0.0

        blocked = -1
        for k in range(moving):
            t = basis[k]
            room = high[t] - beta[t] if delta[k] > 0 else beta[t] - low[t]
            if room < length * abs(delta[k]):
                length, blocked = room / abs(delta[k]), k
        for k in range(moving):
            t = basis[k]
            bound = high[t] if delta[k] > 0 else low[t]
            # A row that ends within rounding of its bound is put on it, and leaves no dust.
            step = length * delta[k]
            arrives = k == blocked or abs(bound - beta[t]) <= abs(step) * (1 + 4 * _EPS)
            beta[t] = bound if arrives else beta[t] + step
        for t in range(q):
            F[t] -= length * change[t]
            noise[t] = max(noise[t], _EPS * (length * size * scale[t] + abs(F[t])))
        steps, work = steps + 1, work + 4.0 * (q + 2 * m) * (m + 8)

        if 0 <= blocked < m:
            _remove(R, basis, m, blocked, change)
            m -= 1
        elif j < 0:
            level = True
        elif blocked < 0:
            if length == 0:  # rounding has hidden the slope
                noise[j] += worst
            pivot = K[j, j] + rho - vv
            if pivot > 4 * _EPS * (abs(K[j, j]) + rho) and curvature > flat:
                for k in range(m):
                    R[k, m] = v[k]
                R[m, m] = np.sqrt(pivot)
                m += 1
    return steps, work, m, False
