"""Second-order SMO inside one working set (Fan, Chen and Lin's choice of pair).

A step raises β_i and lowers β_j, both of one group, by (gradient_i − gradient_j) / η, as far as
their bounds allow, where η = Q_ii + Q_jj − 2Q_ij.
"""

from typing import Any

import numpy as np
from numba import extending, types

from smo import tuning
from smo.compiled import compiled, subroutine
from smo.core.block import Block, slot_of
from smo.core.dual import Dual
from smo.tuning import ALL_NOISE, LARGEST_SET, PAIR_NOISE

_INDEX_BITS = 2 ** LARGEST_SET.bit_length() - 1  # the spare variable may be one more


def pair_set(active: Dual, previous: np.ndarray, size: int) -> np.ndarray:
    """The worst violators on each side, and free variables that have just moved, against zigzag."""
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


def largest(keys: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest keys are, leaving out −∞."""
    # Half of 2·count stripes have a maximum at or above this floor, and few other keys do.
    stripes = keys[: len(keys) - len(keys) % (2 * count)].reshape(-1, 2 * count)
    floor = np.sort(stripes.max(axis=0, initial=-np.inf))[count]
    above = np.flatnonzero(keys > floor if floor == -np.inf else keys >= floor)
    if len(above) <= count:
        return above
    return above[np.argpartition(keys[above], -count)[-count:]]


def pair_steps(part: Dual, Q: Block, goal: float, unit: float, limit: int) -> int:
    """Move part.beta until its violation is `goal`; return the steps taken."""
    dtype, groups = Q.table.dtype, part.groups
    eps = tuning.EPS_OF[dtype.type]
    flat = eps * (part.scale().max() ** 2 or 1.0)  # an η below this is noise
    ends = np.array([0, *(g.stop for g in groups)], np.uint64)
    scratch = np.empty((3, len(part)), dtype), np.empty(len(groups), dtype)
    state = part.gradient, part.beta, part.low, part.high
    return take_pair_steps(Q, state, ends, scratch, (goal, unit, eps, flat), limit)


def _tagged(value: Any, index: Any) -> Any:
    """Positive floats order as their bits do: the integer maximum of these is a fast argmax."""


@extending.overload(_tagged, jit_options={"forceinline": True})
def _tagged_for(value, index):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    real, bits = (np.float32, np.int32) if value == types.float32 else (np.float64, np.int64)
    return lambda value, index: bits(real(value).view(bits) & ~_INDEX_BITS | bits(index))


@subroutine
def _lowest(gradient: Any, fall: Any, start: Any, stop: Any) -> Any:
    bottom = gradient[start] + fall[start]
    for t in range(start, stop):
        bottom = min(bottom, gradient[t] + fall[t])
    return bottom


@compiled
def take_pair_steps(Q: Block, state: Any, ends: Any, scratch: Any, sizes: Any, limit: int) -> Any:
    given, beta, low, high = state
    goal, unit, eps, flat = sizes
    # The steps' own gradient has Q's precision, so it is in units, and from each group's level.
    # Added to it, `rise` and `fall` hide what cannot rise or fall, with no branch in the loops.
    vectors, bottoms = scratch
    gradient, rise, fall = vectors[0], vectors[1], vectors[2]
    real, diagonal = gradient.dtype.type, Q.diagonal
    for g in range(len(bottoms)):
        level = np.inf
        for t in range(ends[g], ends[g + 1]):
            rise[t] = 0.0 if beta[t] < high[t] else -np.inf
            fall[t] = 0.0 if beta[t] > low[t] else np.inf
            level = min(level, given[t] + fall[t])
        for t in range(ends[g], ends[g + 1]):
            gradient[t] = (given[t] - level) / unit if level < np.inf else 0.0
        bottoms[g] = _lowest(gradient, fall, ends[g], ends[g + 1])

    none, least_eta = _tagged(real(-0.0), 0), real(flat)
    row_i = row_j = diagonal
    i = j = steps = np.intp(0)
    change = real(0)
    while steps < limit:
        most_gain, look_again = none, False
        for g in range(len(bottoms)):
            # Apply the last step, and find the highest gradient that can rise, from just below.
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
