"""The dual, handed to cvxopt."""

import numpy as np
from cvxopt import matrix, solvers


def fit(X, y, C):
    n = len(y)
    K = X @ X.T
    P = matrix(np.outer(y, y) * K)
    q = matrix(-np.ones(n))
    if np.isinf(C):
        G, h = matrix(-np.eye(n)), matrix(np.zeros(n))
    else:
        G = matrix(np.vstack([-np.eye(n), np.eye(n)]))
        h = matrix(np.hstack([np.zeros(n), np.full(n, C)]))
    A = matrix(y.reshape(1, n))
    zero = matrix(0.0)
    solution = solvers.qp(P, q, G, h, A, zero, options={"show_progress": False})
    alpha = np.ravel(solution["x"])
    w = X.T @ (alpha * y)
    small = 1e-4 * alpha.max()
    free = (alpha > small) & (alpha < C - small)
    wanted = y - X @ w
    if free.any():
        b = np.median(wanted[free])
    else:
        at_least = (alpha <= small) == (y > 0)
        b = (wanted[at_least].max() + wanted[~at_least].min()) / 2
    return {"alpha": alpha, "w": w, "b": b}
