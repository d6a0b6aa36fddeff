"""Find each point's class from the votes of all pairs of classes, in batches of points."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from smo import tuning
from smo.aliases import Array, Matrix
from smo.compiled import compiled
from smo.kernels.lanes import MOST_LANES

Function = Callable[[Matrix], Array]  # returns decision values, points × pairs


def winners(f: Function, points: Matrix, n_classes: int, sign: int) -> Array:
    """Return each point's class with the most votes. The first class wins a tie.

    A pair votes for its later class if sign × f ≥ 0.
    """
    if n_classes == 2:
        return (sign * f(points) >= 0).astype(int)
    tallies = _tallies(f, points, n_classes, sign)
    return np.concatenate([votes.argmax(axis=1) for votes, _ in tallies])


def scores(f: Function, points: Matrix, n_classes: int) -> Array:
    """Return each class's votes, plus a tie-breaker between −1/3 and 1/3 from its pairs' f.

    A pair votes for its earlier class if f ≥ 0.
    """
    table, filled = np.empty((points.shape[0], n_classes)), 0
    for votes, sums in _tallies(f, points, n_classes, sign=-1, tie_to_later=False):
        table[filled : filled + len(votes)] = votes + sums / (3 * (np.abs(sums) + 1))
        filled += len(votes)
    return table


def _tallies(
    f: Function, points: Matrix, n_classes: int, sign: int, tie_to_later: bool = True
) -> Iterator[tuple[Array, Array]]:
    """For each batch of points, yield each class's votes and the sum of the f in its favour."""
    n = points.shape[0]
    size = MOST_LANES * max(tuning.BATCH_VALUES // (MOST_LANES * math.comb(n_classes, 2)), 1)
    for start in range(0, n, size):
        values = np.ascontiguousarray(f(points if n <= size else points[start : start + size]))
        votes, sums = np.zeros((2, len(values), n_classes))
        _tally(values, float(sign), 0.0 if tie_to_later else math.ulp(0), votes, sums)
        yield votes, sums


@compiled
def _tally(values: Array, sign: float, least: float, votes: Array, sums: Array) -> None:
    """The later class wins a pair if sign × f is at least `least`."""
    n_classes = votes.shape[1]
    for point in range(len(values)):
        line, pair = values[point], np.uint64(0)
        for earlier in range(n_classes):
            won = total = 0.0
            for later in range(np.uint64(earlier + 1), np.uint64(n_classes)):
                value = sign * line[pair]
                vote = 1.0 if value >= least else 0.0
                votes[point, later] += vote
                sums[point, later] += value
                won, total, pair = won + (1 - vote), total - value, pair + np.uint64(1)
            votes[point, earlier] += won
            sums[point, earlier] += total
