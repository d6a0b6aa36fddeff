"""Simplified SMO in the style that courses hand on: matrices, camelCase, the global generator."""

import random

import numpy as np


def smoSimple(dataMatIn, classLabels, C, toler, maxIter):
    points = np.asmatrix(dataMatIn)
    labels = np.asmatrix(classLabels).T
    m = points.shape[0]
    gram = points * points.T
    alphas, b = np.asmatrix(np.zeros((m, 1))), 0

    def error(k):
        return gram[k] * np.multiply(alphas, labels) + b - labels[k]

    quietSweeps = 0
    while quietSweeps < maxIter:
        quietSweeps += 1
        for i in range(m):
            Ei = error(i)
            slack = labels[i] * Ei
            if not ((slack < -toler and alphas[i] < C) or (slack > toler and alphas[i] > 0)):
                continue
            j = random.choice([k for k in range(m) if k != i])
            Ej, oldI, oldJ = error(j), alphas[i, 0], alphas[j, 0]
            sign = labels[i, 0] * labels[j, 0]
            if sign < 0:
                L, H = max(0, oldJ - oldI), min(C, C + oldJ - oldI)
            else:
                L, H = max(0, oldI + oldJ - C), min(C, oldI + oldJ)
            eta = 2 * gram[i, j] - gram[i, i] - gram[j, j]
            if L == H or eta >= 0:
                print("no step for pair", i, j)
                continue
            alphas[j] = np.clip(oldJ - labels[j] * (Ei - Ej) / eta, L, H)
            if abs(alphas[j] - oldJ) < 0.00001:
                continue
            alphas[i] += sign * (oldJ - alphas[j])
            moveI, moveJ = labels[i] * (alphas[i] - oldI), labels[j] * (alphas[j] - oldJ)
            b1 = b - Ei - moveI * gram[i, i] - moveJ * gram[i, j]
            b2 = b - Ej - moveI * gram[i, j] - moveJ * gram[j, j]
            b = b1 if 0 < alphas[i] < C else b2 if 0 < alphas[j] < C else (b1 + b2) / 2
            quietSweeps = 0
            print("changed pair", i, j)
    return b, alphas
