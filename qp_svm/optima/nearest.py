"""Find the point that meets linear constraints and is nearest to a target, in float64."""

from __future__ import annotations

import numpy as np

from qp_svm.data.arrays import EPSILON, Floats

FAR = 1e6  # A bound more than this many times the distance away cannot matter, so it is clipped.


def nearest_point(A: Floats, inside: Floats, upper: Floats, target: Floats) -> Floats:
    """Return the x with Ax = A·inside and 0 ≤ x ≤ upper that minimises max |x_i − target_i|.

    A linear programming solver has a relative error of about 1e-7, but the distance can be as small
    as 1e-12 × α. So we first project the target onto the equalities. The solver then finds only the
    small correction that remains.
    """
    from scipy import optimize, sparse  # SciPy takes half a second to load, and is rarely needed.

    A = A / np.abs(A).max(axis=1, keepdims=True)
    Q = np.linalg.qr(A.T)[0]
    projected = target - Q @ (Q.T @ (target - inside))
    clipped = np.clip(projected, 0, upper)
    unit = np.abs(np.concatenate([target - projected, clipped - projected])).max()
    rounding = 8 * EPSILON * np.sqrt(len(target)) * max(inside.max(), np.abs(target).max())
    if unit <= rounding:
        return clipped

    # Minimise s over u = (x − projected) / unit and s, subject to |u − wanted| ≤ s and Au = 0.
    m, wanted = len(target), (target - projected) / unit
    low, high = (-rounding - projected) / unit, (upper + rounding - projected) / unit
    bounds = np.column_stack([np.maximum(low, -FAR), np.minimum(high, FAR)])
    identity, ones = sparse.eye_array(m), np.ones((m, 1))
    result = optimize.linprog(
        c=np.append(np.zeros(m), 1),
        A_ub=sparse.block_array([[identity, -ones], [-identity, -ones]]),
        b_ub=np.concatenate([wanted, -wanted]),
        A_eq=sparse.csr_array(np.column_stack([A, np.zeros(len(A))])),
        b_eq=np.zeros(len(A)),
        bounds=[*bounds, (0, None)],
    )
    if result.x is None:
        return inside
    return np.clip(projected + unit * result.x[:m], 0, upper)
