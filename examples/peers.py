"""The SVM as tutorials state it in CVXPY, for any of its QP solvers at their default settings.

qp-svm compare --solver examples/peers.py:dual --sweep backend=OSQP,CLARABEL --max-rows 12
"""

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels


def dual(
    X: np.ndarray,
    y: np.ndarray,
    C: float,
    kernel: str,
    gamma: float,
    degree: int,
    coef0: float,
    backend: str = "OSQP",
) -> dict:
    """b is the multiplier of Σ α y = 0."""
    options = {"gamma": gamma, "degree": degree, "coef0": coef0}
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **options)
    alpha = cp.Variable(len(y))
    objective = cp.quad_form(alpha, cp.psd_wrap(np.outer(y, y) * K)) / 2 - cp.sum(alpha)
    constraints = [y @ alpha == 0, alpha >= 0] + ([alpha <= C] if np.inf > C else [])
    cp.Problem(cp.Minimize(objective), constraints).solve(solver=backend)
    return {"alpha": alpha.value, "b": constraints[0].dual_value}


def primal(X: np.ndarray, y: np.ndarray, C: float, backend: str = "OSQP") -> dict:
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    margins = cp.multiply(y, X @ w + b)
    loss, constraints = (C * cp.sum(cp.pos(1 - margins)), []) if np.inf > C else (0, [margins >= 1])
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss), constraints).solve(solver=backend)
    return {"w": w.value, "b": b.value}
