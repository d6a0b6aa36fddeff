"""A small linear SVM solver, once right and once with the commonest fault.

qp-svm check --solver examples/my_svm.py:fit --max-rows 12
qp-svm check --solver examples/my_svm.py:fit_mean_b --max-rows 12
"""

import numpy as np


def fit(X: np.ndarray, y: np.ndarray, C: float) -> dict:
    """SMO in the variables v = y·α, with the second-order choice of pair."""
    K = X @ X.T
    low, high = np.where(y > 0, 0, -C), np.where(y > 0, C, 0)
    v = np.zeros(len(y))
    while True:
        residual = y - K @ v
        i = np.argmax(np.where(v < high, residual, -np.inf))
        violation = np.where(v > low, residual[i] - residual, -np.inf)
        if violation.max() < 1e-6:
            return {"alpha": y * v, "b": residual[i] - violation.max() / 2}
        curvature = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-100)
        j = np.argmax(violation / np.sqrt(curvature))
        step = min(violation[j] / curvature[j], high[i] - v[i], v[j] - low[j])
        v[i], v[j] = min(v[i] + step, high[i]), max(v[j] - step, low[j])


def fit_mean_b(X: np.ndarray, y: np.ndarray, C: float) -> dict:
    """Wrong: support vectors with α = C are not on the margin, so they say nothing exact of b."""
    alpha = fit(X, y, C)["alpha"]
    w = X.T @ (alpha * y)
    return {"alpha": alpha, "b": np.mean((y - X @ w)[alpha > 0])}
