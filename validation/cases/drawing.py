"""Random data that is the same on every machine.

Everything is drawn and combined as whole numbers, and divided only at the end. So no result depends
on how BLAS adds or how the maths library rounds. NumPy promises never to change `RandomState`.
"""

import math
import zlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")
UNIT = 100  # a point's coordinates are drawn in hundredths


class Dice:
    """A stream of random whole numbers, which its name fixes."""

    def __init__(self, name: str) -> None:
        self._random = np.random.RandomState(zlib.crc32(name.encode()))

    def numbers(self, low: int, high: int, shape: int | tuple[int, ...]) -> np.ndarray:
        """From `low` to `high`, both included."""
        return self._random.randint(low, high + 1, shape, dtype=np.int64)

    def number(self, low: int, high: int) -> int:
        return int(self.numbers(low, high, 1)[0])

    def choice(self, options: Sequence[T]) -> T:
        return options[self.number(0, len(options) - 1)]

    def bell(self, shape: int | tuple[int, ...], spread: int = UNIT) -> np.ndarray:
        """Nearly normal, with mean 0 and a standard deviation of about `spread`."""
        return np.sum([self.numbers(-spread, spread, shape) for _ in range(3)], axis=0)

    def some(self, percent: int, shape: int | tuple[int, ...]) -> np.ndarray:
        """True in about that share of the places."""
        return self.numbers(1, 100, shape) <= percent


def cloud(dice: Dice, rows: int, features: int) -> np.ndarray:
    """Bell-shaped points, a little off the origin."""
    return dice.bell((rows, features)) + dice.numbers(0, UNIT // 2, features)


def lattice(dice: Dice, rows: int, features: int) -> np.ndarray:
    """Points of a small grid, so that rows repeat and steps tie."""
    return UNIT * dice.numbers(-1, 2, (rows, features))


def scattered(dice: Dice, rows: int, features: int) -> np.ndarray:
    """Mostly zeros. Rows start and end at different columns, and one row is empty."""
    points = np.where(dice.some(30, (rows, features)), dice.bell((rows, features), 2 * UNIT), 0)
    points[dice.number(0, rows - 1)] = 0
    return points


def with_mean_square(points: np.ndarray, wanted: float) -> np.ndarray:
    """As floats, scaled by a whole percentage so that ‖x‖² is about `wanted` on average."""
    mean_square = int((points**2).sum()) / (len(points) * UNIT**2)
    percent = round(100 * math.sqrt(wanted / mean_square))  # a square root is rounded exactly
    return points * percent / (100 * UNIT)


def intersection_kernel(points: np.ndarray) -> np.ndarray:
    """The Gram matrix of Σ min(x_k, z_k), which is exactly semidefinite."""
    counts = points - points.min(axis=0)
    return np.minimum(counts[:, None], counts).sum(axis=2)


def targets(dice: Dice, points: np.ndarray) -> np.ndarray:
    """Noisy heights over a plane, with a mean and a spread of about 10."""
    return (_heights(dice, points) + dice.bell(len(points), UNIT // 2) + UNIT) / 10


def labels(dice: Dice, points: np.ndarray, n_classes: int, blur: int = UNIT) -> np.ndarray:
    """Slices across a plane, of nearly equal sizes, and blurred so that they overlap."""
    rows = len(points)
    shares = dice.numbers(90, 100, n_classes)
    ends = rows * shares.cumsum() // shares.sum()
    blurred = _heights(dice, points) + dice.bell(rows, blur // n_classes)
    ranks = np.argsort(np.argsort(blurred, kind="stable"))
    classes = np.searchsorted(ends, ranks, side="right")
    return classes if n_classes > 2 else 2 * classes - 1


def _heights(dice: Dice, points: np.ndarray) -> np.ndarray:
    """Each point's height over a random plane, with a standard deviation of about `UNIT`."""
    features = points.shape[1]
    slopes = dice.numbers(1, 3, features) * (2 * dice.numbers(0, 1, features) - 1)
    values = points @ slopes
    values = values - values.sum() // len(values)
    mean_size = max(int(np.abs(values).sum()) // len(values), 1)
    return values * (4 * UNIT // 5) // mean_size
