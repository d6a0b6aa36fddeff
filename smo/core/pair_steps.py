"""SMO steps inside one working set, with Fan, Chen and Lin's second-order choice of the pair.

A step raises β_i and lowers β_j, two variables of one group, by (gradient_i − gradient_j) / η, or
less if a bound is in the way. Here η = Q_ii + Q_jj − 2Q_ij.
"""

from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.compiled import compiled, inlined, subroutine
from smo.core.block import Block, slot_of
from smo.core.dual import Dual, Extremes, Point
from smo.kernels.lanes import tagged
from smo.tuning import ALL_NOISE, LARGEST_SET, LARGEST_TRY, PAIR_NOISE, PAIR_OVERSHOOT

# These masks select the last bits of a float32 and a float64, where `tagged` stores an index.
_FEW_BITS, _MORE_BITS = (2 ** size.bit_length() - 1 for size in (LARGEST_SET, LARGEST_TRY))


def pair_set(active: Dual, previous: Array, size: int) -> Array:
    """Return the next working set: the worst violators, and the free variables that just moved."""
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
        # Without the spare variable, the set could not change its Σβ.
        chosen.append(np.array([len(active) - 1]))
    return np.concatenate(chosen)


def neighbourhood(active: Dual, groups: list[Extremes], dtype: Precision) -> Array:
    """Return a working set of free or violating variables near the worst violator.

    With an RBF kernel, steps on nearby points undo each other, so those points are optimised
    together. A few other bad violators are added.
    """
    (rising, falling), form = active.sides(), active.form
    g, worst = max(zip(active.groups, groups, strict=True), key=lambda g: g[1].top - g[1].bottom)
    rises = worst.top - worst.level > worst.level - worst.bottom
    centre = active.variables[g][rising[g].argmax() if rises else falling[g].argmin()]
    candidates = active.beyond([(group.level, group.level) for group in groups]).nonzero()[0]
    if len(candidates) > tuning.NEIGHBOURS:
        rows = form.rows[active.variables[candidates]]
        nearness = form.K.block(form.rows[[centre]], rows, dtype)[0]
        candidates = candidates[np.argpartition(nearness, -tuning.NEIGHBOURS)[-tuning.NEIGHBOURS :]]
    chosen = np.zeros(len(active), bool)
    chosen[candidates] = True
    for g in active.groups:
        for urgency in rising[g], -falling[g]:
            chosen[g][largest(urgency, tuning.STRANGERS)] = True
    chosen[-1] |= active.variables[-1] == form.spare
    return chosen.nonzero()[0]


def largest(keys: Array, count: int) -> Array:
    """Return the positions of the `count` largest keys. Keys of −∞ are never chosen."""
    # Split the keys into 2·count parts. Half of the parts have a maximum of at least `floor`, so at
    # least `count` keys reach it, and usually not many more.
    stripes = keys[: len(keys) - len(keys) % (2 * count)].reshape(-1, 2 * count)
    floor = np.sort(stripes.max(axis=0, initial=-np.inf))[count]
    above = np.flatnonzero(keys > floor if floor == -np.inf else keys >= floor)
    if len(above) <= count:
        return above
    return above[np.argpartition(keys[above], -count)[-count:]]


class Limits(NamedTuple):
    """The limits at which the steps stop, and the sizes that count as rounding error."""

    goal: float  # the violation to reach
    unit: float  # the typical size of the gradient
    eps: float  # the relative rounding error of Q's entries
    flat: float  # an η below this may be only rounding error
    steps: int


def pair_steps(part: Dual, Q: Block, goal: float, unit: float, limit: int) -> int:
    """Move part.beta until its violation is `goal`; return the steps taken."""
    dtype, groups = Q.table.dtype, part.groups
    eps = tuning.EPS_OF[dtype.type]
    limits = Limits(goal, unit, eps, eps * (part.scale().max() ** 2 or 1.0), limit)
    ends = np.array([0, *(g.stop for g in groups)], np.uint64)
    vectors, bottoms = np.empty((3, len(part)), dtype), np.empty(len(groups), dtype)
    return take_pair_steps(Q, part.point(), ends, vectors, bottoms, limits)


@subroutine
def _lowest(gradient: Array, fall: Array, start: int, stop: int) -> float:
    bottom = gradient[start] + fall[start]
    for t in range(start, stop):
        bottom = min(bottom, gradient[t] + fall[t])
    return bottom


@subroutine
def _start_group(point: Point, start: int, stop: int, unit: float, vectors: Array) -> float:
    """Fill `vectors` for one group: see `take_pair_steps`.

    Return the lowest gradient of a variable that can fall. This is 0 after the shift, or ∞ if no
    variable can fall.
    """
    given, beta, low, high = point
    bottom = np.inf
    for t in range(start, stop):
        vectors[1, t] = 0.0 if beta[t] < high[t] else -np.inf
        vectors[2, t] = 0.0 if beta[t] > low[t] else np.inf
        bottom = min(bottom, given[t] + vectors[2, t])
    for t in range(start, stop):
        vectors[0, t] = (given[t] - bottom) / unit if bottom < np.inf else 0.0
    return 0.0 if bottom < np.inf else bottom


@inlined
def _move_pair(point: Point, rise: Array, fall: Array, i: int, j: int, wanted: float) -> float:
    """Raise β_i and lower β_j by `wanted`, or as far as their bounds allow. Return the amount."""
    _, beta, low, high = point
    room_i, room_j = high[i] - beta[i], beta[j] - low[j]
    step = min(min(wanted, room_i), room_j)
    beta[i] = high[i] if step == room_i else min(beta[i] + step, high[i])
    beta[j] = low[j] if step == room_j else max(beta[j] - step, low[j])
    rise[i], fall[i] = 0.0 if beta[i] < high[i] else -np.inf, 0.0
    rise[j], fall[j] = 0.0, 0.0 if beta[j] > low[j] else np.inf
    return step


@compiled
def take_pair_steps(
    Q: Block, point: Point, ends: Array, vectors: Array, bottoms: Array, limits: Limits
) -> int:
    """Take SMO steps until the goal or a limit is reached. Return the number of steps.

    Group g is the variables from ends[g] to ends[g + 1]. `vectors` and `bottoms` are working
    memory. A group's bottom is its lowest gradient among the variables that can fall.

    The steps keep their own copy of the gradient, in Q's precision. To keep more digits, that copy
    has the first bottom subtracted, and is divided by the unit. `rise` is −∞ where β cannot rise,
    and `fall` is +∞ where β cannot fall. Adding them excludes those variables without a slow `if`.
    """
    beta = point.beta
    goal, unit, eps, flat, limit = limits
    gradient, rise, fall = vectors[0], vectors[1], vectors[2]
    real, diagonal = gradient.dtype.type, Q.diagonal
    for g in range(len(bottoms)):
        bottoms[g] = _start_group(point, ends[g], ends[g + 1], unit, vectors)

    index_bits = _FEW_BITS if gradient.itemsize == 4 else _MORE_BITS
    none, least_eta = tagged(real(-0.0), 0, index_bits), real(flat)
    row_i = row_j = diagonal
    i = j = steps = 0
    change = real(0)
    # A step may compute three more rows of Q, and the table may not have space for all rows.
    most_rows = len(beta) if len(Q.table) >= len(beta) else len(Q.table) - 3
    while steps < limit and Q.slots[-1] <= most_rows:
        most_gain, look_again = none, False
        for g in range(len(bottoms)):
            # Update the gradient for the last step, and find the highest one that can rise. The
            # bottom is subtracted, because `tagged` compares only positive numbers correctly.
            best, bottom = none, bottoms[g]
            for t in range(ends[g], ends[g + 1]):
                gradient[t] -= change * (row_i[t] - row_j[t])
                best = max(best, tagged(gradient[t] + rise[t] - bottom, t, index_bits))
            if best < 0:
                bottoms[g] = _lowest(gradient, fall, ends[g], ends[g + 1])
                look_again |= bottoms[g] < bottom
                continue
            first = best & index_bits
            top, own, row = gradient[first], diagonal[first], Q.table[slot_of(Q, first)]

            # Choose the partner that raises the objective most. Also find the new bottom.
            best = widest = none
            for t in range(ends[g], ends[g + 1]):
                gap = top - gradient[t] - fall[t]
                eta = own + diagonal[t] - (row[t] + row[t])
                gain = gap * abs(gap) / (eta if eta > least_eta else least_eta)
                best, widest = (
                    max(best, tagged(gain, t, index_bits)),
                    max(widest, tagged(gap, t, index_bits)),
                )
            if min(best, widest) < 0:
                continue
            second, bottoms[g] = best & index_bits, gradient[widest & index_bits]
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
        # Long runs of steps zigzag. Slightly longer steps then reach the optimum sooner.
        stretch = PAIR_OVERSHOOT if steps > len(beta) else 1.0
        step = _move_pair(point, rise, fall, i, j, stretch * slope / curvature)
        # Stop after a step so long that rounding ruins the gradient. More steps could overflow.
        if PAIR_NOISE * step * noise > min(slope, ALL_NOISE * unit):
            break
        change = real(step / unit)
    return steps
