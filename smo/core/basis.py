"""The basis B: a set of free variables, with the Cholesky factor R of RᵀR = Q_BB + ρ.

The factor is updated as variables join and leave. The constant ρ is added to the entries whose two
variables are in the same group. It does not change a step δ that has Σδ = 0 in each group. It makes
the matrix invertible whenever δᵀQδ > 0 for all such δ.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from smo.aliases import Array
from smo.compiled import compiled, subroutine, subroutine_sums
from smo.core.block import Block
from smo.tuning import EPS, FEW_ROUNDINGS, RANK_TOLERANCE


class Basis(NamedTuple):
    R: Array
    members: Array  # the variables in B, with space for one more
    size: Array  # their number, in an array so that compiled code can change it
    group: Array  # the group (0 or 1) of every variable
    rho: float
    scratch: Array


def open_basis(Q: Block, group: Array, candidates: Array) -> Basis:
    """Return a basis of candidates that are linearly independent. Q must have their rows."""
    q, sizes = len(group), np.sort(np.abs(Q.diagonal))
    rho = sizes[q // 2] or sizes[-1] or 1.0
    rho -= Q.diagonal.min(initial=0)  # a negative coef0 can make the diagonal negative
    R, members, m = np.empty((q, q)), np.empty(q + 1, np.intp), 0
    if len(candidates):
        H = np.empty((len(candidates),) * 2)
        _gather(Q.table, Q.slots, group, rho, candidates, H)
        tolerance = RANK_TOLERANCE * np.abs(H.diagonal()).max()
        L, order, m, _ = lapack.dpstrf(H.T, tol=tolerance, lower=True, overwrite_a=True)
        R[:m, :m], members[:m] = L.T[:m, :m], candidates[order[:m] - 1]
    return Basis(R, members, np.array([m]), group, rho, np.empty((3, q)))


@compiled
def _gather(table: Array, slots: Array, group: Array, rho: float, members: Array, H: Array) -> None:
    for r, i in enumerate(members):
        for c, j in enumerate(members):
            H[r, c] = table[slots[i], j] + (rho if group[i] == group[j] else 0.0)


@subroutine
def column(B: Basis, row: Array, j: int, out: Array) -> None:
    """Write column j of Q + ρ, for the members only, into `out`. `row` is row j of Q."""
    for k in range(B.size[0]):
        i = B.members[k]
        out[k] = row[i] + (B.rho if B.group[i] == B.group[j] else 0.0)


@subroutine
def first_of(B: Basis, group: int) -> int:
    """Return the first member of the basis that is in this group, or −1 if there is none."""
    for k in range(B.size[0]):
        if B.group[B.members[k]] == group:
            return B.members[k]
    return -1


@subroutine
def solve(B: Basis, v: Array, unit_group: int) -> None:
    """Replace v by the δ that solves Q_BB δ = v + (a constant for each group).

    The constants are chosen so that Σδ is 1 in `unit_group`, and 0 in any other group.
    """
    m, u, w = B.size[0], B.scratch[0], B.scratch[1]  # u is 1 in group 0, and w is 1 in group 1
    for k in range(m):
        u[k], w[k] = 1 - B.group[B.members[k]], B.group[B.members[k]]
    _forward(B.R, v, m)
    _forward(B.R, u, m)
    _forward(B.R, w, m)
    uu = uw = ww = 0.0
    short_u = 1.0 if unit_group == 0 else 0.0  # the wanted Σδ minus the present one
    short_w = 1.0 if unit_group == 1 else 0.0
    for k in range(m):
        uu, uw, ww = uu + u[k] * u[k], uw + u[k] * w[k], ww + w[k] * w[k]
        short_u, short_w = short_u - u[k] * v[k], short_w - w[k] * v[k]
    along_w = (short_w - uw / uu * short_u) / (ww - uw / uu * uw) if ww else 0.0
    along_u = (short_u - uw * along_w) / uu
    for k in range(m):
        v[k] += along_u * u[k] + along_w * w[k]
    _backward(B.R, v, m)


@subroutine
def add(B: Basis, row: Array, j: int) -> None:
    """Add variable j, unless it depends linearly on the members.

    A group's first is always added.
    """
    m, v = B.size[0], B.scratch[2]
    column(B, row, j, v)
    _forward(B.R, v, m)
    size, pivot = abs(row[j]) + B.rho, row[j] + B.rho
    for k in range(m):
        pivot -= v[k] * v[k]
    if first_of(B, B.group[j]) < 0:
        pivot = max(pivot, B.rho, RANK_TOLERANCE * size)
    if pivot > FEW_ROUNDINGS * EPS * size and m < len(v):
        for k in range(m):
            B.R[k, m] = v[k]
        B.R[m, m], B.members[m], B.size[0] = pivot**0.5, j, m + 1


# With unsigned indices Numba needs no test for negative ones, so these loops can be vectorised.
@subroutine
def remove(B: Basis, position: int) -> None:
    """Remove the member at this position, and make R triangular again by Givens rotations."""
    R, m, carried, one = B.R, B.size[0] - 1, B.scratch[2], np.uint64(1)
    for k in range(position + 1):
        for t in range(np.uint64(position), np.uint64(m)):
            carried[t] = R[k, t] = R[k, t + one]
    for k in range(position, m):
        length = (carried[k] * carried[k] + R[k + 1, k + 1] * R[k + 1, k + 1]) ** 0.5
        cos, sin = carried[k] / length, R[k + 1, k + 1] / length
        for t in range(np.uint64(k), np.uint64(m)):
            below = R[k + 1, t + one]
            R[k, t] = cos * carried[t] + sin * below
            carried[t] = cos * below - sin * carried[t]
        B.members[k] = B.members[k + 1]
    B.size[0] = m


@subroutine_sums
def _forward(R: Array, v: Array, m: int) -> None:
    """Replace v by R⁻ᵀv, using the first m rows and columns of R."""
    for k in range(m):
        if v[k] != 0:
            v[k] = known = v[k] / R[k, k]
            for t in range(np.uint64(k + 1), np.uint64(m)):
                v[t] -= known * R[k, t]


@subroutine_sums
def _backward(R: Array, v: Array, m: int) -> None:
    """Replace v by R⁻¹v, using the first m rows and columns of R."""
    for k in range(m - 1, -1, -1):
        known = 0.0
        for t in range(np.uint64(k + 1), np.uint64(m)):
            known += R[k, t] * v[t]
        v[k] = (v[k] - known) / R[k, k]
