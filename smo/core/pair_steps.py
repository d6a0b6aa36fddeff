"""Second-order SMO inside one working set (Fan, Chen and Lin's choice of pair).

A step raises β_i and lowers β_j, both of one group, by (gradient_i − gradient_j) / η, as far as
their bounds allow, where η = Q_ii + Q_jj − 2Q_ij.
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

# The last bits of a float32, and of a float64, that hold a variable's index: see `tagged`.
_FEW_BITS, _MORE_BITS = (2 ** size.bit_length() - 1 for size in (LARGEST_SET, LARGEST_TRY))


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


def neighbourhood(active: Dual, groups: list[Extremes], dtype: Precision) -> Array:
    """The variables nearest to the worst violator that are free or violate, and a few of the worst.

    Under an RBF kernel it is near neighbours that undo each other's steps, so they go together.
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


@inlined
def _move_pair(point: Point, rise: Array, fall: Array, i: int, j: int, wanted: float) -> float:
    """Raise β_i and lower β_j by this much, or as far as their bounds allow. Return how far."""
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
    """Group g is the variables from ends[g] to ends[g + 1]. `vectors` and `bottoms` are scratch.

    The steps keep a gradient of their own in Q's precision. To save digits it is divided by the
    unit, and measured from the group's bottom. `rise` is −∞ where β cannot rise, and `fall` is +∞
    where it cannot fall: adding them hides those variables with no `if` in the loops.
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
    # A step may add three rows to the block, which may have room for only some.
    most_rows = len(beta) if len(Q.table) >= len(beta) else len(Q.table) - 3
    while steps < limit and Q.slots[-1] <= most_rows:
        most_gain, look_again = none, False
        for g in range(len(bottoms)):
            # Apply the last step, and find the highest gradient that can rise. It is measured
            # from the last bottom, since tags order only positive numbers.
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

            # Its partner is the one with the most gain. The widest gap gives the new bottom.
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
        # Where steps are many, they zigzag. Going a little too far then gains more in the end.
        stretch = PAIR_OVERSHOOT if steps > len(beta) else 1.0
        step = _move_pair(point, rise, fall, i, j, stretch * slope / curvature)
        # So long a step leaves the gradient no digits. On an indefinite Q, more would overflow.
        if PAIR_NOISE * step * noise > min(slope, ALL_NOISE * unit):
            break
        change = real(step / unit)
    return steps
