"""Small problems, many at a time, solved and checked wholly in compiled code.

On a few hundred variables the main loop's Python takes longer than its steps. This is its first
round and its first check, by the same compiled loops, for any problem in the standard form.
A problem that they do not prove converged is left for the main loop.
"""

from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.compiled import by_type, compiled, subroutine
from smo.core.block import Block, slot_of
from smo.core.dual import Point, balance_group, find_extremes, mark_beyond
from smo.core.form import Form, Unit
from smo.core.pair_steps import Limits, take_pair_steps
from smo.kernels import panels
from smo.kernels.cache import add_rows
from smo.kernels.gram import FeatureGram, Gram
from smo.kernels.lanes import MOST_LANES, aligned
from smo.kernels.panels import Packed, PanelRoom
from smo.kernels.rowwise import Unpacked, table_sums, unpacked_on
from smo.tuning import EPS, float32_is_enough

_MARGIN, _SPREAD = int(Unit.MARGIN), int(Unit.SPREAD)
_PASSES = 5  # of steps: each measures the unit of tol anew, and two are mostly enough
_FIELDS = _BOUND, _VIOLATION, _UNIT, _FIRST, _LAST, _OBJECTIVE, _ROUNDING, _STEPS = range(8)


class Forms(NamedTuple):
    """Problems as in `Form`, with their variables end to end in the same arrays."""

    ends: Array  # for each problem: where it starts, where its first group stops, and where it does
    sums: Array  # problems × 2 groups
    rows: Array
    p: Array
    d: Array
    point: Point  # with a feasible β to start from, and room for the gradient
    has_spare: bool
    unit: int  # a `Unit`
    largest_unit: float

    @classmethod
    def of(cls, form: Form, beta: Array, unit: Unit, largest_unit: float) -> "Forms":
        q = len(beta)
        ends, sums = np.array([[0, form.split, q]]), np.array([[form.sums[0], form.sums[-1]]])
        d = np.zeros(q) if form.d is None else form.d
        point = Point(np.empty(q), beta, form.low, form.high)
        return cls(ends, sums, form.rows, form.p, d, point, form.has_spare, int(unit), largest_unit)


class Effort(NamedTuple):
    """How far to go with each problem."""

    tol: float
    aim: float  # the violation that the steps try for: tol, or less
    steps: Array  # the most, for each problem
    kernel_rows: int  # the most to compute for one
    wants_objective: bool


class Outcome(NamedTuple):
    """An entry for each problem. Its β and gradient are left in the `Forms`."""

    proved: Array  # whether the violation, with its noise, is within tol
    precise: Array  # whether float64 is fine enough for tol at this β, so that it is a sound start
    steps: Array
    levels: tuple[Array, Array]  # of the first group and of the last
    unit: Array
    violation: Array  # in that unit
    objective: Array  # right only if it was wanted


class _Sizes(NamedTuple):
    """Of each row of K, and of the steps' precision."""

    diagonal: Array
    scale: Array  # as in `Form`
    noise_scale: Array
    eps: float


class _Room(NamedTuple):
    """Scratch for one problem, since compiled loops allocate nothing."""

    table: Array
    vectors: Array  # for the steps
    diagonal: Array
    bottoms: Array
    groups: Array
    slots: Array
    owners: Array
    used: Array
    coef: Array


class SmallSolver:
    """For problems on these rows of K."""

    def __init__(self, K: Gram, rows: Array) -> None:
        self._K = K
        self._unpacked, self._diagonal = K.unpacked(rows)

    def solve(self, forms: Forms, effort: Effort) -> Outcome:
        K, lengths = self._K, forms.ends[:, 2] - forms.ends[:, 0]
        q = int(lengths.max())
        dtype = self._precision(forms, effort, q)
        noise_scale = K.column_scale if dtype is np.float64 else K.float32_scale
        sizes = _Sizes(self._diagonal, K.column_scale, noise_scale, tuning.EPS_OF[dtype])
        scale, noise = np.empty((2, len(forms.p)))
        found = np.empty((len(lengths), len(_FIELDS)))

        def solve_some(part: slice) -> None:
            span = part.start, min(part.stop, len(found))
            room = _room(q, min(q, effort.kernel_rows), dtype)
            source, exact = self._sources(dtype, room.used[:q])
            _descend_each(forms, *span, source, sizes, effort, room, scale, noise, found)
            if exact is not None:
                scratch = np.empty((2, q), np.intp), room.coef, np.empty((q, 2)), np.empty(q, bool)
                wanted = effort.wants_objective
                _refresh_each(forms, *span, exact, wanted, scratch, scale, noise, found)

        work = len(forms.p) * min(q, effort.kernel_rows) * K.entry_cost / tuning.UPDATE_SPEEDUP
        K.threads.share(solve_some, len(found), work)
        bound, violation, unit, first, last, objective, rounding, steps = found.T
        allowed = effort.tol * unit
        precise = (rounding <= tuning.NOISE_SHARE * allowed) & (unit > 0)
        violation = np.maximum(violation, 0) / np.where(precise, unit, 1)
        proved = precise & (bound <= allowed)
        return Outcome(
            proved, precise, steps.astype(int), (first, last), unit, violation, objective
        )

    def _precision(self, forms: Forms, effort: Effort, q: int) -> Precision:
        """Float32 with panels where that is both faster and enough, and else float64 by rows."""
        K, point = self._K, forms.point
        if not (
            K.allows_float32 and K.rows_on_demand and tuning.FEW_LANES < q <= effort.kernel_rows
        ):
            return np.float64
        widths = point.high - point.low
        if forms.has_spare:
            widths[forms.ends[:, 2] - 1] = 0
        goal = effort.aim * min(forms.largest_unit, 1)
        enough = float32_is_enough(q, widths.max(), K.column_scale.max(), goal)
        return np.float32 if enough else np.float64

    def _sources(self, dtype: Precision, rows: Array) -> tuple[Any, Any]:
        """Of the steps' rows of K; and of the check's sums, unless those rows will do for it."""
        K, unpacked = self._K, self._unpacked
        if not isinstance(K, FeatureGram):  # a table need be symmetric only to a few digits
            return unpacked, unpacked
        if dtype is np.float64:
            return unpacked._replace(spread=np.zeros(len(unpacked.spread))), None
        packed = panels.unfilled(K.kernel, K.rows_in(dtype)[1], rows)
        return packed, panels.room_for(K.kernel, K.data)


def _room(q: int, kernel_rows: int, dtype: Precision) -> _Room:
    table = aligned((kernel_rows, MOST_LANES * -(-q // MOST_LANES)), dtype)
    floats, (slots, owners, used) = np.empty((5, q), dtype), np.empty((3, q + 1), np.intp)
    groups = np.zeros(3, np.uint64)
    return _Room(table, floats[:3], floats[3], floats[4], groups, slots, owners, used, np.empty(q))


_source_on = by_type({Packed: panels.packed_on, Unpacked: unpacked_on})
_exact_sums = by_type({PanelRoom: panels.panel_sums, Unpacked: table_sums})


@compiled
def _descend_each(
    forms: Forms,
    first: int,
    last: int,
    source: Any,
    sizes: _Sizes,
    effort: Effort,
    room: _Room,
    scale: Array,
    noise: Array,
    found: Array,
) -> None:
    """Take pair steps on the problems from `first` to `last`, and judge where they end."""
    gradient, beta, low, high = forms.point
    for k in range(first, last):
        start, split, stop = forms.ends[k, 0], forms.ends[k, 1], forms.ends[k, 2]
        q, own, standing = stop - start, slice(start, stop), found[k]
        spare = q - 1 if forms.has_spare else -1
        flat = _open(forms, start, q, spare, sizes, room, scale)
        rows = _source_on(source, forms.rows[own])
        Q = Block(room.table, room.slots[: q + 1], room.owners, room.diagonal, spare, rows)
        point = Point(gradient[own], beta[own], low[own], high[own])
        room.groups[1], room.groups[2] = split - start, q
        n_groups, steps = 2 if split < stop else 1, 0
        for turn in range(_PASSES + 1):
            if not _compute_gradient(forms, start, Q, sizes, room, scale, noise):
                standing[_ROUNDING], standing[_UNIT] = np.inf, 0.0
                break
            _judge(forms, k, scale, noise, standing)
            if turn == 0 and standing[_OBJECTIVE] < 0 and forms.sums[k, 0] == 0:
                for v in range(start, stop):  # the start is worse than none
                    beta[v] = 0.0
                continue
            unit, left = standing[_UNIT], effort.steps[k] - steps
            if turn == _PASSES or not (
                left and unit > 0 and standing[_VIOLATION] > effort.aim * unit
            ):
                break
            limits = Limits(tuning.AIM * effort.aim * unit, unit, sizes.eps, flat, left)
            bottoms = room.bottoms[:n_groups]
            steps += take_pair_steps(Q, point, room.groups, room.vectors, bottoms, limits)
            for g in range(n_groups):
                ends = forms.ends[k]
                balance_group(forms.point, scale, ends[g], ends[g + 1], forms.sums[k, g])
        standing[_STEPS] = steps


@subroutine
def _open(
    forms: Forms, start: int, q: int, spare: int, sizes: _Sizes, room: _Room, scale: Array
) -> float:
    """Empty the block, and fill in its diagonal and the scales. Return the η that is only noise."""
    largest = 0.0
    for t in range(np.uint64(q)):
        v = np.uint64(start) + t
        row, d = np.uint64(forms.rows[v]), forms.d[v]
        diagonal, size = sizes.diagonal[row], sizes.scale[row]
        if np.intp(t) == spare:
            diagonal = size = 0.0
        if d:
            size = (size * size + d) ** 0.5
        room.slots[t], room.diagonal[t], scale[v] = -1, diagonal + d, size
        largest = max(largest, size)
    room.slots[q] = 0
    return sizes.eps * (largest * largest or 1.0)


@subroutine
def _compute_gradient(
    forms: Forms, start: int, Q: Block, sizes: _Sizes, room: _Room, scale: Array, noise: Array
) -> bool:
    """From the block's rows, with its noise. Return whether the block had room for them."""
    beta, q, used, size = forms.point.beta, len(Q.slots) - 1, 0, 0.0
    gradient = forms.point.gradient[start : start + q]
    for t in range(np.uint64(q)):
        v = np.uint64(start) + t
        gradient[t], noise[v] = 0.0, max(scale[v], sizes.noise_scale[np.uint64(forms.rows[v])])
        if beta[v] != 0:
            if Q.slots[t] < 0 and Q.slots[q] == len(Q.table):
                return False
            room.used[used], room.coef[used] = slot_of(Q, np.intp(t)), beta[v]
            used, size = used + 1, size + abs(beta[v]) * noise[v]
    add_rows(Q.table, room.used[:used], room.coef, gradient)
    for t in range(np.uint64(q)):
        v = np.uint64(start) + t
        gradient[t] = forms.p[v] - gradient[t]
        noise[v] = 2 * sizes.eps * size * noise[v] + EPS * abs(
            gradient[t]
        )  # entries, and their sum
    return True


@subroutine
def _judge(forms: Forms, k: int, scale: Array, noise: Array, standing: Array) -> None:
    """Fill in how problem k stands, given its gradient."""
    gradient, beta, _, _ = forms.point
    start, split, stop = forms.ends[k, 0], forms.ends[k, 1], forms.ends[k, 2]
    bound = violation = least_margin = -np.inf
    objective, all_capped = 0.0, False
    for g in range(2 if split < stop else 1):
        begin, end = forms.ends[k, g], forms.ends[k, g + 1]
        top, bottom, _, _ = find_extremes(forms.point, noise, begin, end)
        bound = max(bound, top - bottom)
        top, bottom, level, _ = find_extremes(forms.point, noise[:0], begin, end)
        violation = max(violation, top - bottom)
        standing[_FIRST + g] = standing[_LAST] = level
        objective += level * forms.sums[k, g] / 2  # summing the levels apart avoids cancellation
        for v in range(np.uint64(begin), np.uint64(end)):
            objective += beta[v] * (forms.p[v] + gradient[v] - level) / 2
        if g == 0:
            least_margin, all_capped = bottom, top == -np.inf
        elif forms.unit == _MARGIN and (all_capped or bottom == np.inf):  # see `NuSVC._levels`
            standing[_FIRST], standing[_LAST] = least_margin, top

    size = largest = curvature = 0.0
    for v in range(np.uint64(start), np.uint64(stop)):
        size, largest = size + abs(beta[v]) * scale[v], max(largest, scale[v])
        curvature -= beta[v] * gradient[v]
    unit = np.inf
    if forms.unit == _MARGIN:
        unit = max(standing[_LAST] - standing[_FIRST], curvature / forms.sums[k, 0]) / 2
    elif forms.unit == _SPREAD:
        highest, lowest = -np.inf, np.inf
        for v in range(np.uint64(start), np.uint64(stop)):
            highest, lowest = max(highest, gradient[v]), min(lowest, gradient[v])
        unit = highest - lowest
    standing[_BOUND], standing[_VIOLATION], standing[_OBJECTIVE] = bound, violation, objective
    standing[_UNIT], standing[_ROUNDING] = min(unit, forms.largest_unit), EPS * size * largest


@compiled
def _refresh_each(
    forms: Forms,
    first: int,
    last: int,
    exact: Any,
    wants_objective: bool,
    scratch: tuple[Array, Array, Array, Array],
    scale: Array,
    noise: Array,
    found: Array,
) -> None:
    """As `Checks` does, compute afresh in float64 wherever the gradient could decide the status."""
    (gradient, beta, low, high), (lists, coef, sums, doubtful) = forms.point, scratch
    redone, support = lists[0], lists[1]
    for k in range(first, last):
        if found[k, _ROUNDING] == np.inf:
            continue
        start, split, stop = forms.ends[k, 0], forms.ends[k, 1], forms.ends[k, 2]
        own, q, m, n, size = slice(start, stop), stop - start, 0, 0, 0.0
        point = Point(gradient[own], beta[own], low[own], high[own])
        _mark_doubtful(point, noise[own], split - start, doubtful)
        for t in range(q):
            v, is_spare = start + t, forms.has_spare and t == q - 1
            doubtful[t] |= wants_objective and beta[v] != 0
            if doubtful[t]:
                redone[m], sums[m, 0], sums[m, 1], m = forms.rows[v], 0.0, 0.0, m + 1
            if beta[v] != 0 and not is_spare:
                support[n], coef[n], n = forms.rows[v], beta[v], n + 1
            size += abs(beta[v]) * scale[v]
        if n:
            _exact_sums(exact, redone[:m], support[:n], coef[:n], sums)
        m = 0
        for t in range(q):
            if doubtful[t]:
                v, in_K = start + t, 0.0 if forms.has_spare and t == q - 1 else sums[m, 0]
                gradient[v], m = forms.p[v] - in_K - forms.d[v] * beta[v], m + 1
                noise[v] = EPS * (size * scale[v] + abs(gradient[v]))
        _judge(forms, k, scale, noise, found[k])


@subroutine
def _mark_doubtful(point: Point, noise: Array, split: int, doubtful: Array) -> None:
    """The free variables, and those that may be their group's top or bottom."""
    for g in range(2):
        start, stop = (np.intp(0), split) if g == 0 else (split, len(noise))
        for t in range(start, stop):
            noise[t] = -noise[t]
        top, bottom, _, _ = find_extremes(point, noise, start, stop)
        for t in range(start, stop):
            noise[t] = -noise[t]
        mark_beyond(point, noise, start, stop, top, bottom, doubtful)
