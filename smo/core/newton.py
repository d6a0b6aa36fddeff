"""Newton steps on the free variables of one working set: an active-set method.

It maximises gradient·δ − ½ δᵀQδ subject to low ≤ β + δ ≤ high, and Σδ = 0 in each group. Each step
is of one of two kinds, and ends at the first bound that it meets:

- Newton: level the gradient on a basis of independent free variables.
- Entering: move the worst other variable, and the basis so that the gradient stays level on it.
  Where Q is singular this direction has no curvature, and runs through the null space to a bound.
"""

from typing import Any

import numpy as np

from smo import tuning
from smo.compiled import compiled, subroutine
from smo.core import basis
from smo.core.basis import Basis
from smo.core.block import Block, slot_of
from smo.core.dual import Dual
from smo.core.pairs import largest
from smo.kernels.cache import add_rows
from smo.tuning import EPS, SNAP


def newton_set(active: Dual, size: int) -> np.ndarray:
    """The free variables if they fit, and those that violate most or come nearest to it."""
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
    noise = EPS * np.abs(part.gradient)  # what this call's rounding may have done to it
    state = part.gradient, part.beta, part.low, part.high, part.scale(floored=True), noise
    scratch, steps, finished = (np.empty((3, q + 1)), np.empty(q + 3, np.intp)), 0, False
    while not finished and steps < limit and budget > 0:
        cost = tuning.newton_step_cost(q, B.size[0] + tuning.BASIS_GROWTH)
        some = min(limit - steps, 2 + int(min(budget, tuning.LONGEST_CALL) / cost))
        taken, finished = _steps(Q, B, state, scratch, tuning.SAFE_AIM * goal, unit, some)
        steps, budget = steps + taken, budget - taken * cost
    return steps


@compiled
def _steps(
    Q: Block, B: Basis, state: Any, scratch: Any, goal: float, unit: float, limit: int
) -> Any:
    gradient, _, _, _, scale, noise = state
    vectors, slots = scratch
    q, slopes, change = len(gradient), vectors[0], vectors[1][: len(gradient)]
    is_level, j, violation, references = False, np.intp(0), 0.0, slots[q + 1 :]
    for steps in range(limit):
        # A member's gradient stands for its group's level. If there is none, j or another joins.
        for g in range(B.group[q - 1] + 1):
            if basis.first_of(B, g) < 0:
                joining = j if B.group[j] == g else g * (q - 1)
                basis.add(B, Q.table[slot_of(Q, joining)], joining)
            references[g] = basis.first_of(B, g)
        for t in range(q):
            slopes[t] = gradient[t] - gradient[references[B.group[t]]]
        m = B.size[0]
        delta, members = vectors[2][: m + is_level], B.members[: m + is_level]
        if is_level:
            j, violation, in_basis = _worst(B, state, slopes, references)
            if not violation > max(goal, 2 * in_basis):
                return steps, True
            basis.column(B, Q.table[slot_of(Q, j)], j, delta)
        else:
            for k in range(m):
                delta[k] = slopes[members[k]]
        basis.solve(B, delta, B.group[j] if is_level else -1)
        if is_level:
            members[m], delta[m] = j, -1.0
            for k in range(m + 1):
                delta[k] *= -1.0 if slopes[j] > 0 else 1.0
        _balance(delta, members, B.group)

        # Slope and curvature come from Q itself, so that a poor factor cannot lose ground.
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
        length, blocked = _move(state, members, delta, length)
        for t in range(q):
            gradient[t] -= length * change[t]
            noise[t] = max(noise[t], EPS * length * size * scale[t])

        if EPS * length * size * size > unit * total:  # the gradient has lost every digit
            return steps + 1, True
        if blocked < 0 and not is_level:
            is_level = True
        elif blocked < 0 and length == 0:  # rounding has hidden the slope
            noise[j] += violation
        elif blocked < 0 and curvature > flat:
            basis.add(B, Q.table[Q.slots[j]], j)
        elif 0 <= blocked < m:
            basis.remove(B, blocked)
    return limit, False


@subroutine
def _worst(B: Basis, state: Any, slopes: Any, references: Any) -> Any:
    """The variable that violates most beyond its noise, by how much, and the most in the basis."""
    _, beta, low, high, _, noise = state
    violations, worst, in_basis = B.scratch[2], 0, -np.inf
    for t in range(len(beta)):
        can_move = (slopes[t] > 0) & (beta[t] < high[t]) | (slopes[t] < 0) & (beta[t] > low[t])
        violations[t] = abs(slopes[t]) * can_move - noise[t] - noise[references[B.group[t]]]
        if violations[t] > violations[worst]:
            worst = t
    for k in range(B.size[0]):
        in_basis = max(in_basis, violations[B.members[k]])
    return worst, violations[worst], in_basis


@subroutine
def _balance(delta: Any, members: Any, group: Any) -> None:
    """Take the rounding error in each group's Σδ off its largest entry."""
    for g in range(group[-1] + 1):
        total, largest = 0.0, -1
        for k, i in enumerate(members):
            if group[i] == g:
                total += delta[k]
                largest = k if largest < 0 or abs(delta[k]) > abs(delta[largest]) else largest
        delta[largest] -= total


@subroutine
def _move(state: Any, members: Any, delta: Any, length: float) -> Any:
    """The ratio test: go along δ as far as `length`, or to a bound; say which met it, or −1."""
    _, beta, low, high, _, _ = state
    blocked = -1
    for k, i in enumerate(members):
        reach = ((high[i] if delta[k] > 0 else low[i]) - beta[i]) / delta[k]
        if delta[k] != 0 and reach < length:
            length, blocked = reach, k
    for k, i in enumerate(members):
        bound = high[i] if delta[k] > 0 else low[i]
        # A β that ends within rounding of its bound is put on it, and leaves no dust.
        arrives = delta[k] != 0 and (bound - beta[i]) / delta[k] <= length * (1 + SNAP)
        beta[i] = bound if arrives else beta[i] + length * delta[k]
    return length, blocked
