"""The simplified SMO of course handouts, with one slip. Watching it run finds the line:

qp-svm check --solver examples/faulty_smo.py:fit --suite basic
"""

import random

import numpy as np


def fit(X: np.ndarray, y: np.ndarray, C: float, tol: float = 1e-3, sweeps: int = 200) -> dict:
    K, n = X @ X.T, len(y)
    alpha, b = np.zeros(n), 0.0
    for _ in range(sweeps):
        for i in range(n):
            E_i = K[i] @ (alpha * y) + b - y[i]
            if not ((y[i] * E_i < -tol and alpha[i] < C) or (y[i] * E_i > tol and alpha[i] > 0)):
                continue
            j = (i + random.randrange(1, n)) % n
            E_j = K[j] @ (alpha * y) + b - y[j]
            if y[i] == y[j]:
                L = max(0, alpha[i] + alpha[j] - C)
                H = min(C, alpha[i] + alpha[j])
            else:
                L = max(0, alpha[j] - alpha[i])
                H = min(C, C + alpha[i] - alpha[j])
            eta = K[i, i] + K[j, j] - 2 * K[i, j]
            if L >= H or eta <= 0:
                continue
            move_j = np.clip(alpha[j] + y[j] * (E_i - E_j) / eta, L, H) - alpha[j]
            move_i = -y[i] * y[j] * move_j
            alpha[i] += move_i
            alpha[j] += move_j
            b_i = b - E_i - y[i] * move_i * K[i, i] - y[j] * move_j * K[i, j]
            b_j = b - E_j - y[i] * move_i * K[i, j] - y[j] * move_j * K[j, j]
            b = b_i if 0 < alpha[i] < C else b_j if 0 < alpha[j] < C else (b_i + b_j) / 2
    return {"alpha": alpha, "b": b}
