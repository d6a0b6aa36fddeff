"""Random data that is the same on every machine.

Numbers are drawn and combined as integers, and are divided only at the end. So no result depends
on how a machine rounds floats. NumPy promises never to change the numbers that `RandomState` gives.
"""

import math
import zlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")
UNIT = 100  # Coordinates are drawn as integers, and this integer stands for 1.0.


class Dice:
    """A source of random integers. The same name always gives the same integers."""

    def __init__(self, name: str) -> None:
        self._random = np.random.RandomState(zlib.crc32(name.encode()))

    def numbers(self, low: int, high: int, shape: int | tuple[int, ...]) -> np.ndarray:
        """Return integers from `low` to `high`, both included."""
        return self._random.randint(low, high + 1, shape, dtype=np.int64)

    def number(self, low: int, high: int) -> int:
        return int(self.numbers(low, high, 1)[0])

    def choice(self, options: Sequence[T]) -> T:
        return options[self.number(0, len(options) - 1)]

    def bell(self, shape: int | tuple[int, ...], spread: int = UNIT) -> np.ndarray:
        """Return nearly normal integers, with mean 0 and a standard deviation near `spread`."""
        return np.sum([self.numbers(-spread, spread, shape) for _ in range(3)], axis=0)

    def some(self, percent: int, shape: int | tuple[int, ...]) -> np.ndarray:
        """Return an array of booleans, of which about `percent` in 100 are True."""
        return self.numbers(1, 100, shape) <= percent


def cloud(dice: Dice, rows: int, features: int) -> np.ndarray:
    """Return nearly normal points, whose centre is a little away from the origin."""
    return dice.bell((rows, features)) + dice.numbers(0, UNIT // 2, features)


def lattice(dice: Dice, rows: int, features: int) -> np.ndarray:
    """Return points of a small grid. Rows then repeat, and a solver meets equally good steps."""
    return UNIT * dice.numbers(-1, 2, (rows, features))


def scattered(dice: Dice, rows: int, features: int) -> np.ndarray:
    """Return points that are mostly zeros, each in other columns. One point is all zeros."""
    points = np.where(dice.some(30, (rows, features)), dice.bell((rows, features), 2 * UNIT), 0)
    points[dice.number(0, rows - 1)] = 0
    return points


def with_mean_square(points: np.ndarray, wanted: float) -> np.ndarray:
    """Return the points as floats, scaled so that the mean of ‖x‖² is about `wanted`."""
    mean_square = int((points**2).sum()) / (len(points) * UNIT**2)
    # Every machine rounds a square root in the same way.
    percent = round(100 * math.sqrt(wanted / mean_square))
    return points * percent / (100 * UNIT)


def intersection_kernel(points: np.ndarray) -> np.ndarray:
    """Return the matrix of the kernel Σ min(x_k, z_k). It is exactly positive semidefinite."""
    counts = points - points.min(axis=0)
    return np.minimum(counts[:, None], counts).sum(axis=2)


def targets(dice: Dice, points: np.ndarray) -> np.ndarray:
    """Return a linear function of the points plus noise. Its mean and spread are about 10."""
    return (_heights(dice, points) + dice.bell(len(points), UNIT // 2) + UNIT) / 10


def labels(dice: Dice, points: np.ndarray, n_classes: int, blur: int = UNIT) -> np.ndarray:
    """Sort the points by a linear function plus noise, and cut them into nearly equal classes.

    The noise, whose size is set by `blur`, makes the classes overlap.
    """
    rows = len(points)
    shares = dice.numbers(90, 100, n_classes)
    ends = rows * shares.cumsum() // shares.sum()
    blurred = _heights(dice, points) + dice.bell(rows, blur // n_classes)
    ranks = np.argsort(np.argsort(blurred, kind="stable"))
    classes = np.searchsorted(ends, ranks, side="right")
    return classes if n_classes > 2 else 2 * classes - 1


def _heights(dice: Dice, points: np.ndarray) -> np.ndarray:
    """Return a random linear function of the points. Its standard deviation is about `UNIT`."""
    features = points.shape[1]
    slopes = dice.numbers(1, 3, features) * (2 * dice.numbers(0, 1, features) - 1)
    values = points @ slopes
    values = values - values.sum() // len(values)
    mean_size = max(int(np.abs(values).sum()) // len(values), 1)
    return values * (4 * UNIT // 5) // mean_size
