"""Which rows go into a working set. Positions are those of `rising` and `falling` (Dual.sides)."""

import numpy as np

from smo.dual import Dual

SET_SIZE = 768


def pair_set(
    active: Dual, rising: np.ndarray, falling: np.ndarray, previous: np.ndarray
) -> np.ndarray:
    """The worst violators on each side, and free rows that have just moved, against zigzag."""
    if len(rising) <= SET_SIZE:
        return np.arange(len(rising))
    chosen = previous[active.take(previous).free()][-SET_SIZE // 2 :]
    count = (SET_SIZE - len(chosen)) // 2
    for urgency in rising.copy(), -falling:
        urgency[chosen] = -np.inf
        chosen = np.concatenate([chosen, _largest(urgency, count)])
    return chosen


def newton_set(active: Dual, rising: np.ndarray, falling: np.ndarray, size: int) -> np.ndarray:
    """The free rows if they fit, and the rows that violate most or come nearest to it."""
    if size >= len(rising):
        return np.arange(len(rising))
    free, b = active.free(), active.intercept()
    urgency = np.maximum(rising - b, b - falling)
    if np.count_nonzero(free) < 0.9 * size:
        urgency[free] = np.inf
    urgency[[rising.argmax(), falling.argmin()]] = np.inf
    return np.sort(_largest(urgency, size))


def _largest(keys: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest keys are, leaving out −∞."""
    # Half of 2·count groups have a maximum at or above this floor, and few other keys do.
    groups = keys[: len(keys) - len(keys) % (2 * count)].reshape(-1, 2 * count)
    floor = np.sort(groups.max(axis=0, initial=-np.inf))[count]
    above = np.flatnonzero(keys > floor if floor == -np.inf else keys >= floor)
    if len(above) <= count:
        return above
    return above[np.argpartition(keys[above], -count)[-count:]]
