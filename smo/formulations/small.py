"""Small C-SVCs, solved and checked wholly in compiled code.

On a few hundred rows the main loop's Python takes longer than its steps, and keeps pairs of classes
from running in parallel. This is its first round and its first check, by the same compiled loops.
A problem that they do not prove converged goes on in the main loop, from where they left it.
"""

from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.compiled import compiled, subroutine
from smo.core.block import Block
from smo.core.dual import Point, balance_group, find_extremes, mark_beyond
from smo.core.pair_steps import Limits, take_pair_steps
from smo.kernels import panels
from smo.kernels.cache import add_rows
from smo.kernels.gram import FeatureGram
from smo.kernels.lanes import MOST_LANES, aligned, lane_count
from smo.kernels.panels import Packed, evaluate_panels, pack_all
from smo.tuning import EPS, float32_is_enough


class Attempt(NamedTuple):
    beta: Array
    converged: bool
    steps: int
    b: float
    violation: float
    objective: float  # if it was wanted


class _Data(NamedTuple):
    """What the problems share. The arrays have an entry for each row of K."""

    upper: Array
    diagonal: Array  # in the steps' precision
    scale: Array  # as in `Form`
    noise_scale: Array
    eps: float  # of the steps' precision
    tol: float
    max_steps: int
    wants_objective: bool


def attempt_all(
    K: FeatureGram,
    problems: list[tuple[Array, Array]],
    upper: Array,
    tol: float,
    max_steps: int,
    wants_objective: bool,
) -> list[Attempt]:
    """Each problem is its rows of K, and their labels as ±1."""
    rows, y = (np.concatenate(parts) for parts in zip(*problems, strict=True))
    sizes = [len(own) for own, _ in problems]
    ends, q = np.array([0, *sizes]).cumsum(), max(sizes)
    dtype: Precision = np.float64
    scale = noise_scale = K.column_scale
    if K.allows_float32 and float32_is_enough(q, upper.max(), K.column_scale.max(), tol):
        dtype, noise_scale = np.float32, np.maximum(K.float32_scale, scale)
    diagonal = K.diagonal(np.arange(len(upper))).astype(dtype)
    limits = tol, min(max_steps, tuning.SMALL_STEPS + tuning.SMALL_STEPS_EACH * q)
    data = _Data(
        upper, diagonal, scale, noise_scale, tuning.EPS_OF[dtype], *limits, wants_objective
    )
    beta, endings = np.zeros(len(rows)), np.empty((len(problems), len(Attempt._fields) - 1))

    def solve(part: slice) -> None:
        own_ends = ends[part.start : part.stop + 1]
        _solve_each(data, own_ends, rows, y, beta, endings[part], *_workspace(K, q, dtype))

    work = sum([size * size for size in sizes]) * K.entry_cost / tuning.UPDATE_SPEEDUP
    K.threads.share(solve, len(problems), work)
    return [
        Attempt(beta[ends[k] : ends[k + 1]], bool(converged), int(steps), *numbers)
        for k, (converged, steps, *numbers) in enumerate(endings.tolist())
    ]


def _workspace(K: FeatureGram, q: int, dtype: Precision) -> tuple[Any, ...]:
    """Room for a problem of q rows, since compiled loops allocate nothing."""
    floats, integers = np.empty((6, q)), np.empty((3, q + 1), np.intp)
    table = aligned((q, MOST_LANES * -(-q // MOST_LANES)), dtype)
    packed = panels.unfilled(K.kernel, K.rows_in(dtype)[1], integers[0, :q])
    for_steps = table, packed, np.empty((4, q), dtype), np.empty(1, dtype), np.zeros(2, np.uint64)
    exact = panels.parameters(K.kernel, K.data), K.data, *panels.scratch(K.data)
    return floats, integers, for_steps, (*exact, np.empty(q), np.empty((q, 2)), np.empty(q, bool))


@compiled
def _solve_each(
    data: _Data,
    ends: Any,
    all_rows: Any,
    all_y: Any,
    all_beta: Any,
    endings: Any,
    floats: Any,
    integers: Any,
    for_steps: Any,
    for_check: Any,
) -> None:
    for k in range(len(endings)):
        own, q = slice(ends[k], ends[k + 1]), ends[k + 1] - ends[k]
        rows, y, beta = all_rows[own], all_y[own], all_beta[own]
        gradient, low, high, p = floats[0][:q], floats[1][:q], floats[2][:q], floats[3][:q]
        scale, noise, state = floats[4][:q], floats[5][:q], Point(gradient, beta, low, high)
        lean = 0.0
        for t in range(q):
            C, scale[t] = data.upper[rows[t]], data.scale[rows[t]]
            low[t], high[t], lean = min(y[t] * C, 0.0), max(y[t] * C, 0.0), lean + y[t] * C
        offset = 1.0 if lean > 0 else -1.0  # as in `CSVC`
        for t in range(q):
            gradient[t] = p[t] = y[t] - offset

        steps = _descend(data, rows, state, scale, noise, integers, for_steps)
        _refresh(data, rows, p, state, scale, noise, integers, for_check)
        top, bottom, _, _ = find_extremes(state, noise, np.intp(0), q)
        endings[k, 0], endings[k, 1] = top - bottom <= data.tol, steps
        top, bottom, level, _ = find_extremes(state, noise[:0], np.intp(0), q)
        objective = 0.0 if data.wants_objective else np.nan
        for t in range(q):
            objective += beta[t] * (p[t] + gradient[t] - level) / 2
        endings[k, 2], endings[k, 3] = level + offset, max(top - bottom, 0.0)
        endings[k, 4] = objective


@subroutine
def _descend(
    data: _Data, rows: Array, state: Any, scale: Array, noise: Array, integers: Any, for_steps: Any
) -> Any:
    """Take pair steps from β = 0, and leave a rough gradient with its noise."""
    table, packed, vectors, bottoms, ends = for_steps
    gradient, beta, _, _ = state
    q, width = len(rows), lane_count(table)
    slots, owners, diagonal = integers[0][: q + 1], integers[1][: q + 1], vectors[3][:q]
    largest_scale = 0.0
    for t in range(q):
        slots[t], diagonal[t] = -1, data.diagonal[rows[t]]
        largest_scale = max(largest_scale, scale[t])
    slots[q], ends[1] = 0, q
    packed = Packed(packed.kernel, packed.X, rows, packed.panels[: -(-q // width)], packed.line_of)
    pack_all(packed.X, rows, packed.panels, packed.line_of)
    no_spare: Any = np.intp(-1)  # a plain −1 would be a type of its own, and compile again
    Q = Block(table, slots, owners, diagonal, no_spare, packed)
    flat = data.eps * (largest_scale**2 or 1.0)
    limits = Limits(tuning.AIM * data.tol, 1.0, data.eps, flat, data.max_steps)
    steps = take_pair_steps(Q, state, ends, vectors, bottoms, limits)

    used, coef, moved, size = integers[2], noise, 0, 0.0
    for t in range(q):
        if beta[t] != 0:
            used[moved], coef[moved], moved = slots[t], -beta[t], moved + 1
            size += abs(beta[t]) * data.noise_scale[rows[t]]
    add_rows(table, used[:moved], coef[:moved], gradient)
    imbalance = balance_group(state, scale, np.intp(0), q, 0.0)
    for t in range(q):  # in the entries, in their sum, and from the balancing
        noise[t] = 2 * data.eps * size * data.noise_scale[rows[t]] + imbalance * scale[t]
        noise[t] += EPS * (2 + abs(gradient[t]))
    return steps


@subroutine
def _refresh(
    data: _Data,
    rows: Array,
    p: Any,
    state: Any,
    scale: Array,
    noise: Array,
    integers: Any,
    room: Any,
) -> None:
    """As `Checks` does, compute afresh in float64 wherever the gradient could decide the status."""
    kernel, X, panel, line_of, coef, sums, doubtful = room
    gradient, beta, _, _ = state
    q, first = len(rows), np.intp(0)
    for t in range(q):
        noise[t] = -noise[t]
    top, bottom, _, _ = find_extremes(state, noise, first, q)
    for t in range(q):
        noise[t] = -noise[t]
    mark_beyond(state, noise, first, q, top, bottom, doubtful)

    redone, support, m, n, size = integers[0], integers[1], 0, 0, 0.0
    for t in range(q):
        doubtful[t] |= data.wants_objective and beta[t] != 0
        if doubtful[t]:
            redone[m], sums[m, 0], sums[m, 1], m = rows[t], 0.0, 0.0, m + 1
        if beta[t] != 0:
            support[n], coef[n], n = rows[t], beta[t], n + 1
            size += abs(beta[t]) * scale[t]
    output = coef[:n], sums, sums[:0], redone[:0], first
    evaluate_panels(kernel, X, redone[:m], X, support[:n], sums[:0], output, panel, line_of)
    m = 0
    for t in range(q):
        if doubtful[t]:
            gradient[t], m = p[t] - sums[m, 0], m + 1
            noise[t] = EPS * (size * scale[t] + abs(gradient[t]))
