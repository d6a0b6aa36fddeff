"""A right solver for the tests' files to dress up. It needs only NumPy."""

import numpy as np


def solve_dual(K, y, C):
    """α and b, by steps on the most violating pair."""
    y, alpha = np.ravel(y).astype(float), np.zeros(np.size(y))
    while True:
        wanted = y - K @ (alpha * y)
        up = np.where(np.where(y > 0, alpha < C, alpha > 0), wanted, -np.inf)
        down = np.where(np.where(y > 0, alpha > 0, alpha < C), wanted, np.inf)
        i, j = up.argmax(), down.argmin()
        if up[i] - down[j] < 1e-7:
            return alpha, (up[i] + down[j]) / 2
        room = [C - alpha[i] if y[i] > 0 else alpha[i], alpha[j] if y[j] > 0 else C - alpha[j]]
        step = min((up[i] - down[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12), *room)
        alpha[i] += y[i] * step
        alpha[j] -= y[j] * step
        alpha[alpha < 1e-12] = 0
        alpha[alpha > C - 1e-12] = C


def solve_linear(X, y, C):
    """α, w and b."""
    alpha, b = solve_dual(X @ X.T, y, C)
    return alpha, (alpha * np.ravel(y)) @ X, b


def solve_without_b(X, y, C):
    """w, by steps on one α at a time."""
    alpha, w = np.zeros(len(y)), np.zeros(X.shape[1])
    for i in list(range(len(y))) * 300:
        new = np.clip(alpha[i] + (1 - y[i] * (w @ X[i])) / (X[i] @ X[i]), 0, C)
        w += (new - alpha[i]) * y[i] * X[i]
        alpha[i] = new
    return w
