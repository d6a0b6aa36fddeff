"""The current β and gradient of some variables, and how far they are from the optimum."""

import math
from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.compiled import brief, subroutine
from smo.core.form import Form

_EXACT = np.empty(0)


class Extremes(NamedTuple):
    """The extreme gradient values in one group (the variables that share a sum constraint)."""

    top: float  # the highest gradient among the variables that can rise
    bottom: float  # the lowest gradient among the variables that can fall
    level: float  # the free variables' mean gradient; with none free, (top + bottom) / 2
    free: int


class Point(NamedTuple):
    """β, its bounds and its gradient, in a tuple that the compiled loops can take."""

    gradient: Array
    beta: Array
    low: Array
    high: Array


class Dual:
    def __init__(
        self, form: Form, variables: Array, low: Array, high: Array, beta: Array, gradient: Array
    ) -> None:
        """`variables` holds indices into the form's arrays, with the first group's at the start."""
        self.form, self.variables, self.low, self.high = form, variables, low, high
        self.beta, self.gradient, n = beta, gradient, len(variables)
        split = n if len(form.sums) == 1 else int(np.count_nonzero(variables < form.split))
        self.groups = [slice(0, split), slice(split, n)] if 0 < split < n else [slice(0, n)]

    @classmethod
    def whole(cls, form: Form, beta: Array, gradient: Array) -> "Dual":
        return cls(form, np.arange(len(beta)), form.low, form.high, beta, gradient)

    def __len__(self) -> int:
        return len(self.variables)

    def take(self, positions: Array) -> "Dual":
        arrays = self.variables, self.low, self.high, self.beta, self.gradient
        return Dual(self.form, *[array[positions] for array in arrays])

    def copy(self) -> "Dual":
        beta, gradient = self.beta.copy(), self.gradient.copy()
        return Dual(self.form, self.variables, self.low, self.high, beta, gradient)

    def free(self) -> Array:
        return (self.low < self.beta) & (self.beta < self.high)

    def scale(self, floored: bool = False) -> Array:
        is_whole = len(self.variables) == len(self.form.p)
        scale = self.form.scale if is_whole else self.form.scale[self.variables]
        return np.maximum(scale, tuning.SCALE_FLOOR * scale.max() or 1.0) if floored else scale

    def sides(self) -> tuple[Array, Array]:
        """Return two copies of the gradient, which hide the variables that cannot move.

        The first is −∞ where β cannot rise. The second is +∞ where β cannot fall.
        """
        rising, falling = np.empty((2, len(self)))
        _sides(self.point(), rising, falling)
        return rising, falling

    def extremes(self, noise: Array = _EXACT) -> list[Extremes]:
        """Return each group's extremes, with each gradient moved by `noise` to violate more."""
        point = self.point()
        return [Extremes._make(find_extremes(point, noise, g.start, g.stop)) for g in self.groups]

    def violation(self, noise: Array = _EXACT) -> float:
        return max([group.top - group.bottom for group in self.extremes(noise)])

    def levels(self) -> list[float]:
        """Return each group's level: the Lagrange multiplier of its sum constraint."""
        return [group.level for group in self.extremes()]

    def slopes(self, levels: list[float]) -> Array:
        """Return each variable's gradient minus the level of its group."""
        slopes = self.gradient - levels[0]
        slopes[self.groups[-1]] = self.gradient[self.groups[-1]] - levels[-1]
        return slopes

    def beyond(self, limits: list[tuple[float, float]], noise: Array = _EXACT) -> Array:
        """Return a mask of the variables that may still need to move.

        `limits` has a floor and a ceiling for each group. A variable is marked if it is free, or
        can rise and has gradient ≥ floor, or can fall and has gradient ≤ ceiling. Each gradient may
        be wrong by `noise`.
        """
        found = np.empty(len(self), bool)
        for g, (floor, ceiling) in zip(self.groups, limits, strict=True):
            mark_beyond(self.point(), noise, g.start, g.stop, floor, ceiling, found)
        return found

    def balance(self) -> float:
        """Remove the rounding error from each group's Σβ. Return Σ scale_k |change in β_k|."""
        groups, scale = zip(self.groups, self.form.sums, strict=True), self.form.scale
        return sum(
            [balance_group(self.point(), scale, g.start, g.stop, total) for g, total in groups]
        )

    def point(self) -> Point:
        return Point(self.gradient, self.beta, self.low, self.high)


@brief
def dot(a: Array, b: Array) -> float:
    """Return a·b without BLAS, whose threads would keep the cores busy while ours need them."""
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@brief
def _sides(point: Point, rising: Array, falling: Array) -> None:
    gradient, beta, low, high = point
    for t in range(len(gradient)):
        value = gradient[t]
        rising[t] = value if beta[t] < high[t] else -np.inf
        falling[t] = value if beta[t] > low[t] else np.inf


@brief
def find_extremes(
    point: Point, noise: Array, start: int, stop: int
) -> tuple[float, float, float, int]:
    """Return the fields of `Extremes` for the variables from `start` to `stop`."""
    gradient, beta, low, high = point
    top, bottom, total, free = -np.inf, np.inf, 0.0, 0
    for t in range(np.uint64(start), np.uint64(stop)):
        value, error = gradient[t], noise[t] if len(noise) else 0.0
        rises, falls = beta[t] < high[t], beta[t] > low[t]
        # Adding ∞ excludes a variable from max or min. An `if` would be slower.
        top = max(top, value + error - _HIDE[np.uint64(rises)])
        bottom = min(bottom, value - error + _HIDE[np.uint64(falls)])
        if rises & falls:
            total, free = total + value, free + 1
    middle = bottom if math.isinf(top) else top if math.isinf(bottom) else (top + bottom) / 2
    return top, bottom, total / free if free else middle, free


_HIDE = np.array([np.inf, 0.0])


@brief
def mark_beyond(
    point: Point, noise: Array, start: int, stop: int, floor: float, ceiling: float, found: Array
) -> None:
    gradient, beta, low, high = point
    for t in range(np.uint64(start), np.uint64(stop)):
        value, error = gradient[t], noise[t] if len(noise) else 0.0
        rises, falls = beta[t] < high[t], beta[t] > low[t]
        found[t] = rises & (falls | (value + error >= floor)) | falls & (value - error <= ceiling)


@brief
def balance_group(point: Point, scale: Array, start: int, stop: int, total: float) -> float:
    """Make Σβ equal `total` as exactly as float64 can, since a large K multiplies the error.

    The smallest free β absorbs the error, because small floats have the finest spacing. But if all
    variables are within rounding of a bound, they are put on it. Otherwise they would count as
    free, and would force b to one end of its interval.
    """
    _, beta, low, high = point
    excess = _excess(beta, start, stop, total)
    size = scaled_size = widest = scaled_widest = 0.0
    for t in range(np.uint64(start), np.uint64(stop)):
        room = min(beta[t] - low[t], high[t] - beta[t])
        size, scaled_size = size + abs(beta[t]), scaled_size + abs(beta[t]) * scale[t]
        widest, scaled_widest = max(widest, room), max(scaled_widest, room * scale[t])
    only_rounding = widest <= tuning.SNAP * size and scaled_widest <= tuning.SNAP * scaled_size
    change, smallest = 0.0, -1
    for t in range(start, stop):
        room = min(beta[t] - low[t], high[t] - beta[t])
        if only_rounding:
            change += room * scale[t]
            beta[t] = low[t] if room == beta[t] - low[t] else high[t]
        elif room >= abs(excess) > 0 and (smallest < 0 or abs(beta[t]) < abs(beta[smallest])):
            smallest = t
    if smallest < 0:
        return change
    beta[smallest] -= excess
    return abs(excess) * scale[smallest]


@subroutine
def _excess(beta: Array, start: int, stop: int, total: float) -> float:
    """Return Σβ − total, summed with twice the precision of float64."""
    excess, lost = -total, 0.0
    for t in range(np.uint64(start), np.uint64(stop)):
        grown = excess + beta[t]
        lost += (excess - (grown - (grown - excess))) + (beta[t] - (grown - excess))
        excess = grown
    return excess + lost


@brief
def bring_groups_to(point: Point, ends: Array, sums: Array) -> None:
    """Change β so that each group has its required sum.

    Group g of problem k is the variables from ends[k, g] to ends[k, g + 1].
    """
    for k in range(len(ends)):
        for g in range(2):
            _bring_to(point, ends[k, g], ends[k, g + 1], sums[k, g])


@subroutine
def _bring_to(point: Point, start: int, stop: int, total: float) -> None:
    """Reach Σβ = total by moving few variables. Prefer moves towards 0, and free variables."""
    _, beta, low, high = point
    excess, size = _excess(beta, start, stop, total), 0.0
    for t in range(start, stop):
        size += abs(beta[t])
    if abs(excess) <= tuning.SNAP * size:  # `balance_group` removes so small an error
        return
    left = abs(excess)
    for turn in range(4):
        for t in range(start, stop):
            end = low[t] if excess > 0 else high[t]
            if turn != (0 if end == 0 else 2) + (0 if low[t] < beta[t] < high[t] else 1):
                continue
            if abs(end - beta[t]) >= left:
                beta[t] = min(max(beta[t] - _excess(beta, start, stop, total), low[t]), high[t])
                return
            beta[t], left = end, left - abs(end - beta[t])
