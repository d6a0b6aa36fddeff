"""Seeded point clouds with two decimals, so that exact answers stay short.

They use `RandomState`, whose streams NumPy promises never to change.
"""

import numpy as np
from numpy.random import RandomState

Data = tuple[np.ndarray, np.ndarray]


def blobs(seed: int, positives: int, negatives: int, gap: float, features: int = 2) -> Data:
    """Two unit Gaussians `gap` apart, in mixed order, and off the origin so that b is not 0."""
    random = RandomState(seed)
    y = random.permutation([1.0] * positives + [-1.0] * negatives)
    X = random.normal(size=(len(y), features)) + np.outer(y, np.ones(features)) * (
        gap / 2 / np.sqrt(features)
    )
    return (X + 1.5).round(2), y


def rings(seed: int, inner: int, outer: int, noise: float) -> Data:
    """A positive ring of radius 1 inside a negative ring of radius 2.5."""
    random = RandomState(seed)
    y = random.permutation([1.0] * inner + [-1.0] * outer)
    angle = random.uniform(0, 2 * np.pi, len(y))
    radius = np.where(y > 0, 1.0, 2.5) + noise * random.normal(size=len(y))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]).round(2), y


def moons(seed: int, upper: int, lower: int, noise: float) -> Data:
    """Two interlocking half circles."""
    random = RandomState(seed)
    y = random.permutation([1.0] * upper + [-1.0] * lower)
    angle = random.uniform(0, np.pi, len(y))
    X = np.column_stack([y * np.cos(angle) + (y < 0), y * np.sin(angle) + (y < 0) / 2])
    return (X + noise * random.normal(size=X.shape)).round(2), y


def grid(side: int) -> np.ndarray:
    """The whole-number points of a square."""
    return np.array([(i, j) for i in range(side) for j in range(side)], dtype=float)


def scaled(data: Data, factor: float | list[float], shift: float = 0.0) -> Data:
    """The same points in other units, without the dust of a float product."""
    X, y = data
    return (X * factor + shift).round(8), y


def with_rows(data: Data, rows: list[int], sign: int = 1) -> Data:
    """The points, and some of them again: under the other label if `sign` is -1."""
    X, y = data
    return np.vstack([X, X[rows]]), np.concatenate([y, sign * y[rows]])
