"""The simplified SMO of course handouts, with np.matrix and a random partner."""

import random

import numpy as np


def partner(i, m):
    j = i
    while j == i:
        j = random.randrange(m)
    return j


def clipped(value, high, low):
    if value > high:
        value = high
    if value < low:
        value = low
    return value


def fit(X, y, C, tol=1e-4, quiet_sweeps=30):
    data, labels = np.asmatrix(X), np.asmatrix(y).T
    m = data.shape[0]
    alphas = np.asmatrix(np.zeros((m, 1)))
    b, quiet = 0, 0
    while quiet < quiet_sweeps:
        changed = 0
        for i in range(m):
            fi = (np.multiply(alphas, labels).T * (data * data[i].T)).item() + b
            Ei = fi - labels[i].item()
            ri = labels[i] * Ei
            if (ri < -tol and alphas[i] < C) or (ri > tol and alphas[i] > 0):
                j = partner(i, m)
                fj = (np.multiply(alphas, labels).T * (data * data[j].T)).item() + b
                Ej = fj - labels[j].item()
                old_i = alphas[i].copy()
                old_j = alphas[j].copy()
                if labels[i] != labels[j]:
                    L = max(0, alphas[j] - alphas[i])
                    H = min(C, C + alphas[j] - alphas[i])
                else:
                    L = max(0, alphas[j] + alphas[i] - C)
                    H = min(C, alphas[j] + alphas[i])
                if L == H:
                    continue
                eta = 2.0 * data[i] * data[j].T - data[i] * data[i].T - data[j] * data[j].T
                if eta >= 0:
                    continue
                alphas[j] -= labels[j] * (Ei - Ej) / eta
                alphas[j] = clipped(alphas[j], H, L)
                if abs(alphas[j] - old_j) < 0.00001:
                    continue
                alphas[i] += labels[j] * labels[i] * (old_j - alphas[j])
                di, dj = labels[i] * (alphas[i] - old_i), labels[j] * (alphas[j] - old_j)
                b1 = b - Ei - di * data[i] * data[i].T - dj * data[i] * data[j].T
                b2 = b - Ej - di * data[i] * data[j].T - dj * data[j] * data[j].T
                if 0 < alphas[i] < C:
                    b = b1.item()
                elif 0 < alphas[j] < C:
                    b = b2.item()
                else:
                    b = (b1 + b2).item() / 2.0
                changed += 1
        quiet = 0 if changed else quiet + 1
    return {"alpha": alphas, "b": b}
