"""Random sets of points. They are rounded to two decimals, so that exact answers stay short.

They use `RandomState`, whose numbers NumPy promises never to change.
"""

from typing import Any

import numpy as np
from numpy.random import RandomState

Data = tuple[np.ndarray, np.ndarray]

UNEVEN = RandomState(27).choice([0.25, 0.5, 1, 2, 5], size=20)  # weights for twenty rows
SOME_ZERO = np.where(np.arange(20) % 3 == 0, 0, UNEVEN)
CUBIC = {"kernel": "poly", "degree": 3, "gamma": 0.5, "coef0": 1.5}


def blobs(seed: int, positives: int, negatives: int, gap: float, features: int = 2) -> Data:
    """Return two normal clouds, `gap` apart. They lie away from the origin, so that b is not 0."""
    random = RandomState(seed)
    y = random.permutation([1.0] * positives + [-1.0] * negatives)
    X = random.normal(size=(len(y), features)) + np.outer(y, np.ones(features)) * (
        gap / 2 / np.sqrt(features)
    )
    return (X + 1.5).round(2), y


def rings(seed: int, inner: int, outer: int, noise: float) -> Data:
    """Return a positive ring of radius 1 inside a negative ring of radius 2.5."""
    random = RandomState(seed)
    y = random.permutation([1.0] * inner + [-1.0] * outer)
    angle = random.uniform(0, 2 * np.pi, len(y))
    radius = np.where(y > 0, 1.0, 2.5) + noise * random.normal(size=len(y))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]).round(2), y


def moons(seed: int, upper: int, lower: int, noise: float) -> Data:
    """Return two half circles that reach into each other."""
    random = RandomState(seed)
    y = random.permutation([1.0] * upper + [-1.0] * lower)
    angle = random.uniform(0, np.pi, len(y))
    X = np.column_stack([y * np.cos(angle) + (y < 0), y * np.sin(angle) + (y < 0) / 2])
    return (X + noise * random.normal(size=X.shape)).round(2), y


def grid(side: int) -> np.ndarray:
    """Return the points (i, j), for i and j from 0 to side − 1."""
    return np.array([(i, j) for i in range(side) for j in range(side)], dtype=float)


def scaled(data: Data, factor: float | list[float], shift: float = 0.0) -> Data:
    """Return X × factor + shift. Rounding turns 0.30000000000000004 back into 0.3."""
    X, y = data
    return (X * factor + shift).round(8), y


def with_rows(data: Data, rows: list[int], sign: int = 1) -> Data:
    """Append a copy of the given rows. If `sign` is -1, the copies get the other label."""
    X, y = data
    return np.vstack([X, X[rows]]), np.concatenate([y, sign * y[rows]])


def clusters(seed: int, sizes: list[int], radius: float) -> Data:
    """Return a normal cloud for each class, with the centres on a circle."""
    random = RandomState(seed)
    y = random.permutation(np.repeat(range(len(sizes)), sizes))
    angle = 2 * np.pi * y / len(sizes)
    centres = radius * np.column_stack([np.cos(angle), np.sin(angle)])
    return (centres + random.normal(size=centres.shape) + 1.5).round(2), y


def plane(seed: int, rows: int, features: int = 2, noise: float = 0.6) -> Data:
    """Return points whose targets are a linear function, plus 1, plus noise."""
    random = RandomState(seed)
    X = (random.normal(size=(rows, features)) + 1).round(2)
    y = X @ np.resize([1.5, -1], features) + 1 + noise * random.normal(size=rows)
    return X, y.round(2)


def wave(seed: int, rows: int) -> Data:
    """Return points with one feature, whose targets are a sine plus noise."""
    random = RandomState(seed)
    x = random.uniform(-3, 3, rows).round(2)
    return x[:, None], (np.sin(1.5 * x) + 0.5 + 0.25 * random.normal(size=rows)).round(2)


def laplacian(X: np.ndarray) -> np.ndarray:
    """Return the matrix of the Laplacian kernel. A solver can get it only as "precomputed"."""
    return np.exp(-0.5 * np.abs(X[:, None] - X).sum(axis=2)).round(6)


def rbf(gamma: float, **more: Any) -> dict[str, Any]:
    return {"kernel": "rbf", "gamma": gamma, **more}
