"""Right solvers of many methods. With few `steps` they stop short, and still take no wrong step."""

import numpy as np


def answer(alpha, y, C, K):
    wanted, small = y - K @ (alpha * y), 1e-6 * alpha.max()
    up = np.where(y > 0, alpha < C - small, alpha > small)
    down = np.where(y > 0, alpha > small, alpha < C - small)
    if (up & down).any():
        return {"alpha": alpha, "b": wanted[up & down].mean()}
    return {"alpha": alpha, "b": (wanted[up].max(initial=-1) + wanted[down].min(initial=1)) / 2}


def coordinate_descent(X, y, C, K, steps=60):
    """One α at a time, on an augmented Lagrangian."""
    Q, alpha, b = (K + 1) * np.outer(y, y), np.zeros(len(y)), 0.0
    for _ in range(steps):
        for i in range(len(y)):
            slope = Q[i] @ alpha - 1 + b * y[i]
            alpha[i] = min(max(alpha[i] - slope / Q[i, i], 0), C)
        b += y @ alpha
    return {"alpha": alpha, "b": b}


def projected_gradient(X, y, C, K, steps=30):
    Q, alpha = K * np.outer(y, y), np.zeros(len(y))
    rate = 1 / np.linalg.norm(Q, 2)
    for _ in range(steps):
        moved = alpha - rate * (Q @ alpha - 1)
        knots = np.sort(np.r_[y * moved, y * (moved - C)])
        sums = np.clip(moved - knots[:, None] * y, 0, C) @ y
        alpha = np.clip(moved - np.interp(0, -sums, knots) * y, 0, C)
    return answer(alpha, y, C, K)


def interior_point(X, y, C, K, steps=40):
    Q, n = K * np.outer(y, y), len(y)
    alpha, barrier = np.full(n, C / 2), 1.0
    for _ in range(steps):
        slope = Q @ alpha - 1 - barrier / alpha + barrier / (C - alpha)
        H = Q + np.diag(barrier / alpha**2 + barrier / (C - alpha) ** 2)
        system = np.block([[H, y[:, None]], [y, 0]])
        direction = np.linalg.solve(system, -np.r_[slope, y @ alpha])[:n]
        room = np.where(direction < 0, alpha, C - alpha) / (np.abs(direction) + 1e-300)
        alpha = alpha + min(1, 0.9 * room.min()) * direction
        barrier *= 0.6
    return answer(alpha, y, C, K)


def second_order_smo(X, y, C, K, steps=200):
    """The working set of Fan, Chen and Lin, with the gradient kept for every row."""
    Q, A, G = K * np.outer(y, y), np.zeros(len(y)), -np.ones(len(y))
    for _ in range(steps):
        up, down = np.where(y > 0, A < C, A > 0), np.where(y > 0, A > 0, A < C)
        i = np.where(up, -y * G, -np.inf).argmax()
        gains = np.where(down, y * G - y[i] * G[i], 0).clip(0)
        if gains.max() < 1e-6:
            break
        curvatures = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)
        j = (gains**2 / curvatures).argmax()
        old_i, old_j = A[i], A[j]
        total = y[i] * old_i + y[j] * old_j
        A[i] += y[i] * gains[j] / curvatures[j]
        A[i] = min(max(A[i], 0), C)
        A[j] = min(max(y[j] * (total - y[i] * A[i]), 0), C)
        A[i] = y[i] * (total - y[j] * A[j])
        G += Q[i] * (A[i] - old_i) + Q[j] * (A[j] - old_j)
    return answer(A, y, C, K)


def relaxed_smo(X, y, C, K, steps=200):
    """In signed coefficients, going 1.3 times as far as the best point of each line."""
    beta, low, high = np.zeros(len(y)), np.minimum(0, C * y), np.maximum(0, C * y)
    for _ in range(steps):
        g = y - K @ beta
        i = np.where(beta < high, g, -np.inf).argmax()
        j = np.where(beta > low, g, np.inf).argmin()
        if g[i] - g[j] < 1e-6:
            break
        best = (g[i] - g[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        length = min(high[i] - beta[i], beta[j] - low[j], 1.3 * best)
        beta[i] += length
        beta[j] -= length
    return answer(beta * y, y, C, K)


def pegasos(X, y, C, steps=200):
    w, b, lam = np.zeros(X.shape[1]), 0.0, 1 / (C * len(y))
    for t in range(1, steps + 1):
        i = np.random.randint(len(y))
        is_inside = y[i] * (X[i] @ w + b) < 1
        w *= 1 - 1 / t
        if is_inside:
            w += y[i] * X[i] / (lam * t)
            b += y[i] / (lam * t)
    return {"w": w, "b": b}
