"""Second-order SMO inside one working set (Fan, Chen and Lin's choice of pair).

A step raises β_i and lowers β_j, both of one group, by (gradient_i − gradient_j) / η, as far as
their bounds allow, where η = Q_ii + Q_jj − 2Q_ij.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import extending, types

from smo import tuning
from smo.aliases import Array
from smo.compiled import compiled, subroutine
from smo.core.block import Block, slot_of
from smo.core.dual import Dual, Point
from smo.tuning import ALL_NOISE, LARGEST_SET, PAIR_NOISE

_INDEX_BITS = 2 ** LARGEST_SET.bit_length() - 1  # the spare variable may be one more


def pair_set(active: Dual, previous: Array, size: int) -> Array:
    """The worst violators on each side, and the free variables that have just moved."""
    groups, (rising, falling) = active.groups, active.sides()
    free, size, chosen = previous[active.take(previous).free()], size // len(groups), []
    for g in groups:
        own = free[(g.start <= free) & (free < g.stop)][-int(tuning.KEPT_SHARE * size) :] - g.start
        count = (size - len(own)) // 2
        for urgency in rising[g], -falling[g]:
            urgency[own] = -np.inf
            own = np.concatenate([own, largest(urgency, count)])
        chosen.append(own + g.start)
    if active.variables[-1] == active.form.spare and len(active) - 1 not in chosen[0]:
        chosen.append(np.array([len(active) - 1]))  # or the set could not change its Σβ
    return np.concatenate(chosen)


def largest(keys: Array, count: int) -> Array:
    """Where the `count` largest keys are, leaving out −∞."""
    # Half of 2·count stripes have a maximum at or above this floor, and few other keys do.
    stripes = keys[: len(keys) - len(keys) % (2 * count)].reshape(-1, 2 * count)
    floor = np.sort(stripes.max(axis=0, initial=-np.inf))[count]
    above = np.flatnonzero(keys > floor if floor == -np.inf else keys >= floor)
    if len(above) <= count:
        return above
    return above[np.argpartition(keys[above], -count)[-count:]]


class Limits(NamedTuple):
    """When the steps stop, and what they take for rounding."""

    goal: float  # the violation to reach
    unit: float  # of the gradient
    eps: float  # of Q's precision
    flat: float  # an η below this is noise
    steps: int


def pair_steps(part: Dual, Q: Block, goal: float, unit: float, limit: int) -> int:
    """Move part.beta until its violation is `goal`; return the steps taken."""
    dtype, groups = Q.table.dtype, part.groups
    eps = tuning.EPS_OF[dtype.type]
    limits = Limits(goal, unit, eps, eps * (part.scale().max() ** 2 or 1.0), limit)
    ends = np.array([0, *(g.stop for g in groups)], np.uint64)
    vectors, bottoms = np.empty((3, len(part)), dtype), np.empty(len(groups), dtype)
    return take_pair_steps(Q, part.point(), ends, vectors, bottoms, limits)


def _tagged(value: Any, index: Any) -> Any:
    """The float's bits as an integer, with the index in the last of them.

    Positive floats order as their bits do, so the largest of these integers holds the argmax.
    """


@extending.overload(_tagged, jit_options={"forceinline": True})
def _tagged_for(value, index):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    real, bits = (np.float32, np.int32) if value == types.float32 else (np.float64, np.int64)
    return lambda value, index: bits(real(value).view(bits) & ~_INDEX_BITS | bits(index))


@subroutine
def _lowest(gradient: Array, fall: Array, start: int, stop: int) -> float:
    bottom = gradient[start] + fall[start]
    for t in range(start, stop):
        bottom = min(bottom, gradient[t] + fall[t])
    return bottom


@subroutine
def _start_group(point: Point, start: int, stop: int, unit: float, vectors: Array) -> float:
    """Fill in the steps' gradient, `rise` and `fall`. Return the bottom: ∞ if nothing can fall."""
    given, beta, low, high = point
    bottom = np.inf
    for t in range(start, stop):
        vectors[1, t] = 0.0 if beta[t] < high[t] else -np.inf
        vectors[2, t] = 0.0 if beta[t] > low[t] else np.inf
        bottom = min(bottom, given[t] + vectors[2, t])
    for t in range(start, stop):
        vectors[0, t] = (given[t] - bottom) / unit if bottom < np.inf else 0.0
    return 0.0 if bottom < np.inf else bottom


@compiled
def take_pair_steps(
    Q: Block, point: Point, ends: Array, vectors: Array, bottoms: Array, limits: Limits
) -> int:
    """Group g is the variables from ends[g] to ends[g + 1]. `vectors` and `bottoms` are scratch.

    The steps keep a gradient of their own in Q's precision. To save digits it is divided by the
    unit, and measured from the group's bottom. `rise` is −∞ where β cannot rise, and `fall` is +∞
    where it cannot fall: adding them hides those variables with no `if` in the loops.
    """
    _, beta, low, high = point
    goal, unit, eps, flat, limit = limits
    gradient, rise, fall = vectors[0], vectors[1], vectors[2]
    real, diagonal = gradient.dtype.type, Q.diagonal
    for g in range(len(bottoms)):
        bottoms[g] = _start_group(point, ends[g], ends[g + 1], unit, vectors)

    none, least_eta = _tagged(real(-0.0), 0), real(flat)
    row_i = row_j = diagonal
    i = j = steps = 0
    change = real(0)
    while steps < limit:
        most_gain, look_again = none, False
        for g in range(len(bottoms)):
            # Apply the last step, and find the highest gradient that can rise. It is measured
            # from the last bottom, since tags order only positive numbers.
            best, bottom = none, bottoms[g]
            for t in range(ends[g], ends[g + 1]):
                gradient[t] -= change * (row_i[t] - row_j[t])
                best = max(best, _tagged(gradient[t] + rise[t] - bottom, t))
            if best < 0:
                bottoms[g] = _lowest(gradient, fall, ends[g], ends[g + 1])
                look_again |= bottoms[g] < bottom
                continue
            first = best & _INDEX_BITS
            top, own, row = gradient[first], diagonal[first], Q.table[slot_of(Q, first)]

            # Its partner is the one with the most gain. The widest gap gives the new bottom.
            best = widest = none
            for t in range(ends[g], ends[g + 1]):
                gap = top - gradient[t] - fall[t]
                eta = own + diagonal[t] - (row[t] + row[t])
                gain = gap * abs(gap) / (eta if eta > least_eta else least_eta)
                best, widest = max(best, _tagged(gain, t)), max(widest, _tagged(gap, t))
            if min(best, widest) < 0:
                continue
            second, bottoms[g] = best & _INDEX_BITS, gradient[widest & _INDEX_BITS]
            if (top - bottoms[g]) * unit > goal and top > gradient[second] and best > most_gain:
                i, j, most_gain = first, second, best
        if most_gain < 0:
            if not look_again:
                break
            change = real(0)
            continue

        row_i, row_j, steps = Q.table[Q.slots[i]], Q.table[slot_of(Q, j)], steps + 1
        slope = unit * (np.float64(gradient[i]) - gradient[j])
        noise = eps * (abs(diagonal[i]) + abs(diagonal[j]) + flat)
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2 * row_i[j], noise)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min(slope / curvature, room_i, room_j)
        beta[i] = high[i] if step == room_i else min(beta[i] + step, high[i])
        beta[j] = low[j] if step == room_j else max(beta[j] - step, low[j])
        rise[i], fall[i] = 0.0 if beta[i] < high[i] else -np.inf, 0.0
        rise[j], fall[j] = 0.0, 0.0 if beta[j] > low[j] else np.inf
        # So long a step leaves the gradient no digits. On an indefinite Q, more would overflow.
        if PAIR_NOISE * step * noise > min(slope, ALL_NOISE * unit):
            break
        change = real(step / unit)
    return steps
