"""Newton steps on the free variables of one working set (an active-set method).

They maximise gradient·δ − ½ δᵀQδ over the change δ, subject to low ≤ β + δ ≤ high and Σδ = 0 in
each group. The basis is a set of linearly independent free variables. A step stops at the first
bound that it meets, and is of one of two kinds:

- A Newton step makes the gradient equal on all basis variables of a group.
- An entering step moves the worst violator outside the basis. The basis moves too, so that its
  gradients stay equal. If Q is singular, the objective may be linear in this direction. The step
  then goes on until it meets a bound.
"""

from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.compiled import compiled, subroutine
from smo.core import basis
from smo.core.basis import Basis
from smo.core.block import Block, slot_of
from smo.core.dual import Dual, Point
from smo.core.pair_steps import Limits, largest
from smo.kernels.cache import add_rows
from smo.tuning import EPS, SNAP


class _Workspace(NamedTuple):
    scale: Array  # each variable's factor for rounding errors: see `Form`
    noise: Array  # the estimated rounding error of the gradient in this round
    slopes: Array  # the gradient minus the level of its group
    delta: Array  # the direction, on the variables that move
    change: Array  # Qδ
    slots: Array  # the places of those variables' rows in the block's table
    references: Array  # for each group, the basis variable whose gradient is used as the level


def _workspace(scale: Array, noise: Array) -> _Workspace:
    q = len(scale)
    return _Workspace(
        scale,
        noise,
        slopes=np.empty(q),
        delta=np.empty(q + 1),
        change=np.empty(q),
        slots=np.empty(q + 1, np.intp),
        references=np.empty(2, np.intp),
    )


class NewtonRoom(NamedTuple):
    """Working memory for `small_newton_steps`."""

    basis: Basis
    work: _Workspace


def newton_room(q: int) -> NewtonRoom:
    members, size, group = np.empty(q + 1, np.intp), np.zeros(1, np.intp), np.empty(q, np.intp)
    B = Basis(np.empty((q, q)), members, size, group, 1.0, np.empty((3, q)))
    return NewtonRoom(B, _workspace(np.empty(q), np.empty(q)))


def small_newton_steps(
    room: NewtonRoom, Q: Block, point: Point, ends: Array, scale: Array, limits: Limits
) -> int:
    """Do the work of `newton_steps` in compiled code, starting from an empty basis."""
    (R, members, size, group, _, scratch), work = room
    q, mean, lowest, largest = len(scale), 0.0, 0.0, 0.0
    for t in range(q):
        mean, lowest = mean + abs(Q.diagonal[t]) / q, min(lowest, Q.diagonal[t])
        largest = max(largest, scale[t])
    for t in range(q):
        group[t], work.noise[t] = 0 if t < ends[1] else 1, EPS * abs(point.gradient[t])
        work.scale[t] = max(scale[t], tuning.SCALE_FLOOR * largest or 1.0)
    size[0] = 0
    B = Basis(R, members, size, group[:q], (mean or 1.0) - lowest, scratch)
    own = _Workspace(
        work.scale,
        work.noise,
        work.slopes,
        work.delta,
        work.change[:q],
        work.slots,
        work.references,
    )
    return _steps(Q, B, point, own, tuning.SAFE_AIM * limits.goal, limits.unit, limits.steps)[0]


def newton_set(active: Dual, size: int) -> Array:
    """Return a working set: all free variables if they fit, and then the worst violators."""
    free, (rising, falling), urgency = active.free(), active.sides(), np.empty(len(active))
    for g, level in zip(active.groups, active.levels(), strict=True):
        urgency[g] = np.maximum(rising[g] - level, level - falling[g])
        urgency[g][[rising[g].argmax(), falling[g].argmin()]] = np.inf
    if np.count_nonzero(free) < tuning.FREE_SHARE * size:
        urgency[free] = np.inf
    return np.sort(largest(urgency, size))


def newton_steps(part: Dual, Q: Block, goal: float, unit: float, limit: int, budget: float) -> int:
    """Move part.beta until its violation is `goal`, or a limit is met; return the steps taken."""
    q, group = len(part), np.zeros(len(part), np.intp)
    group[part.groups[0].stop :] = 1
    B = basis.open_basis(Q, group, part.free().nonzero()[0])
    work = _workspace(part.scale(floored=True), EPS * np.abs(part.gradient))
    steps, finished = 0, False
    while not finished and steps < limit and budget > 0:
        cost = tuning.newton_step_cost(q, B.size[0] + tuning.BASIS_GROWTH)
        some = min(limit - steps, 2 + int(min(budget, tuning.LONGEST_CALL) / cost))
        taken, finished = _steps(Q, B, part.point(), work, tuning.SAFE_AIM * goal, unit, some)
        steps, budget = steps + taken, budget - taken * cost
    return steps


@compiled
def _steps(
    Q: Block, B: Basis, point: Point, work: _Workspace, goal: float, unit: float, limit: int
) -> tuple[int, bool]:
    """Take at most `limit` steps. Return their number, and whether the method has finished."""
    gradient, scale, noise = point.gradient, work.scale, work.noise
    q, slopes, change, slots = len(gradient), work.slopes, work.change, work.slots
    # `is_level` says that each group's basis has equal gradients, so that variable j may enter.
    is_level = False
    j, violation = np.intp(0), 0.0
    for steps in range(limit):
        _find_slopes(Q, B, gradient, j, work)
        m = B.size[0]
        moving = m + 1 if is_level else m
        delta, members = work.delta[:moving], B.members[:moving]
        if is_level:
            j, violation, in_basis = _worst(B, point, work)
            if not violation > max(goal, 2 * in_basis):
                return steps, True
            members[m] = j
            _entering_direction(Q, B, j, slopes[j], delta)
        else:
            for k in range(m):
                delta[k] = slopes[members[k]]
            basis.solve(B, delta, np.intp(-1))
        _balance(delta, members, B.group)

        # Slope and curvature come from Q itself. So an imprecise factor cannot lower the objective.
        for t in range(q):
            change[t] = 0
        for k in range(len(delta)):
            slots[k] = Q.slots[members[k]]
        add_rows(Q.table, slots[: len(delta)], delta, change)
        slope = curvature = size = total = 0.0
        for k, i in enumerate(members):
            slope, curvature = slope + delta[k] * slopes[i], curvature + delta[k] * change[i]
            size, total = size + abs(delta[k]) * scale[i], total + abs(delta[k])
        flat = EPS * size * size / 4
        length = slope / max(curvature, flat) if slope > 0 and flat > 0 else 0.0
        length, blocked = _move(point, members, delta, length)
        for t in range(q):
            gradient[t] -= length * change[t]
            noise[t] = max(noise[t], EPS * length * size * scale[t])

        if EPS * length * size * size > unit * total:  # no digit of the gradient is correct
            return steps + 1, True
        if blocked < 0 and not is_level:
            is_level = True
        elif blocked < 0 and length == 0:  # the slope was only rounding error
            noise[j] += violation
        elif blocked < 0 and curvature > flat:
            basis.add(B, Q.table[Q.slots[j]], j)
        elif 0 <= blocked < m:
            basis.remove(B, blocked)
    return limit, False


@subroutine
def _find_slopes(Q: Block, B: Basis, gradient: Array, j: int, work: _Workspace) -> None:
    """Fill in `work.slopes`. The gradient of one basis variable serves as its group's level.

    If a group has no variable in the basis, j or another variable of that group is added first.
    """
    last = len(gradient) - 1
    for g in range(B.group[last] + 1):
        if basis.first_of(B, g) < 0:
            joining = j if B.group[j] == g else 0 if g == 0 else last
            basis.add(B, Q.table[slot_of(Q, joining)], joining)
        work.references[g] = basis.first_of(B, g)
    for t in range(len(gradient)):
        work.slopes[t] = gradient[t] - gradient[work.references[B.group[t]]]


@subroutine
def _entering_direction(Q: Block, B: Basis, j: int, slope: float, delta: Array) -> None:
    """Write the direction of an entering step into `delta`. Its last entry is for variable j.

    Variable j moves so that the objective rises. The basis moves so that its gradients stay equal.
    """
    basis.column(B, Q.table[slot_of(Q, j)], j, delta)
    basis.solve(B, delta, B.group[j])
    delta[-1] = -1.0
    if slope > 0:
        for k in range(len(delta)):
            delta[k] = -delta[k]


@subroutine
def _worst(B: Basis, point: Point, work: _Workspace) -> tuple[int, float, float]:
    """Return the worst violator, its violation minus its noise, and the largest in the basis."""
    _, beta, low, high = point
    slopes, noise, references = work.slopes, work.noise, work.references
    violations, worst, in_basis = B.scratch[2], 0, -np.inf
    for t in range(len(beta)):
        can_move = beta[t] < high[t] if slopes[t] > 0 else beta[t] > low[t]
        pull = abs(slopes[t]) if can_move else 0.0
        violations[t] = pull - noise[t] - noise[references[B.group[t]]]
        if violations[t] > violations[worst]:
            worst = t
    for k in range(B.size[0]):
        in_basis = max(in_basis, violations[B.members[k]])
    return worst, violations[worst], in_basis


@subroutine
def _balance(delta: Array, members: Array, group: Array) -> None:
    """Make each group's Σδ zero, by subtracting its rounding error from the largest entry."""
    for g in range(group[-1] + 1):
        total, largest = 0.0, -1
        for k, i in enumerate(members):
            if group[i] == g:
                total += delta[k]
                largest = k if largest < 0 or abs(delta[k]) > abs(delta[largest]) else largest
        delta[largest] -= total


@subroutine
def _move(point: Point, members: Array, delta: Array, length: float) -> tuple[float, int]:
    """Move β by length × δ, but stop at the first bound.

    Return the length used, and the position in `members` of the variable that met a bound, or −1.
    """
    _, beta, low, high = point
    blocked = -1
    for k, i in enumerate(members):
        reach = ((high[i] if delta[k] > 0 else low[i]) - beta[i]) / delta[k]
        if delta[k] != 0 and reach < length:
            length, blocked = reach, k
    for k, i in enumerate(members):
        bound = high[i] if delta[k] > 0 else low[i]
        # A β that ends within rounding of its bound is put on it, so that it is not free.
        arrives = delta[k] != 0 and (bound - beta[i]) / delta[k] <= length * (1 + SNAP)
        beta[i] = bound if arrives else beta[i] + length * delta[k]
    return length, blocked
