"""Small problems, many at a time, solved and checked wholly in compiled code.

On a few hundred variables the main loop's Python takes longer than its steps. This is its first
rounds and checks, by the same compiled loops, for any problem in the standard form.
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
from smo.core.newton_steps import NewtonRoom, newton_room, small_newton_steps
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
    newton_size: int  # the most variables of a problem that may then go on by Newton steps
    max_steps: int  # of both kinds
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
    diagonal: Array
    groups: Array
    slots: Array
    owners: Array
    used: Array
    coef: Array


class _PairRoom(NamedTuple):
    """Scratch for `take_pair_steps`."""

    vectors: Array
    bottoms: Array


class SmallSolver:
    """For problems on these rows of K."""

    def __init__(self, K: Gram, rows: Array) -> None:
        self.K = K
        self._unpacked, self._diagonal = K.unpacked(rows)

    def solve(self, forms: Forms, effort: Effort) -> Outcome:
        lengths = forms.ends[:, 2] - forms.ends[:, 0]
        found = np.zeros((len(lengths), len(_FIELDS)))
        self._descend(forms, np.arange(len(lengths)), effort, found, by_newton=False)
        outcome = self._outcome(found, effort)
        if effort.newton_size:
            crawling = outcome.precise & ~outcome.proved & (lengths <= effort.newton_size)
            if crawling.any():
                steps = outcome.steps + tuning.SMALL_NEWTON_STEPS * lengths
                effort = effort._replace(steps=np.minimum(steps, effort.max_steps))
                self._descend(forms, crawling.nonzero()[0], effort, found, by_newton=True)
                return self._outcome(found, effort)
        return outcome

    def _descend(
        self, forms: Forms, problems: Array, effort: Effort, found: Array, by_newton: bool
    ) -> None:
        K, lengths = self.K, forms.ends[problems, 2] - forms.ends[problems, 0]
        q = int(lengths.max())
        dtype = np.float64 if by_newton else self._precision(forms, effort, q)
        noise_scale = K.column_scale if dtype is np.float64 else K.float32_scale
        sizes = _Sizes(self._diagonal, K.column_scale, noise_scale, tuning.EPS_OF[dtype])
        scale, noise = np.empty((2, len(forms.p)))
        kernel_rows = q if by_newton else min(q, effort.kernel_rows)

        def solve_some(part: slice) -> None:
            room = _room(q, kernel_rows, dtype)
            method = (
                newton_room(q)
                if by_newton
                else _PairRoom(np.empty((3, q), dtype), np.empty(2, dtype))
            )
            source, exact = self._sources(dtype, room.used[:q])
            own = problems[part]
            _descend_each(forms, own, method, source, sizes, effort, room, scale, noise, found)
            if exact is not None:
                scratch = np.empty((2, q), np.intp), room.coef, np.empty((q, 2)), np.empty(q, bool)
                _refresh_each(
                    forms, own, exact, effort.wants_objective, scratch, scale, noise, found
                )

        work = int(lengths.sum()) * kernel_rows * K.entry_cost / tuning.UPDATE_SPEEDUP
        K.threads.share(solve_some, len(problems), work)

    @staticmethod
    def _outcome(found: Array, effort: Effort) -> Outcome:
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
        K, point = self.K, forms.point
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
        K, unpacked = self.K, self._unpacked
        if not isinstance(K, FeatureGram):
            return unpacked, None if K.is_symmetric else unpacked
        if dtype is np.float64:
            return unpacked._replace(spread=np.zeros(len(unpacked.spread))), None
        packed = panels.unfilled(K.kernel, K.rows_in(dtype)[1], rows)
        return packed, panels.room_for(K.kernel, K.data)


def _room(q: int, kernel_rows: int, dtype: Precision) -> _Room:
    table = aligned((kernel_rows, MOST_LANES * -(-q // MOST_LANES)), dtype)
    diagonal, groups = np.empty(q, dtype), np.zeros(3, np.uint64)
    slots, owners, used = np.empty((3, q + 1), np.intp)
    return _Room(table, diagonal, groups, slots, owners, used, np.empty(q))


def _pair_steps(
    room: _PairRoom, Q: Block, point: Point, ends: Array, scale: Array, limits: Limits
) -> int:
    bottoms = room.bottoms[: 2 if ends[1] < ends[2] else 1]
    return take_pair_steps(Q, point, ends, room.vectors, bottoms, limits)


_take_steps = by_type({_PairRoom: _pair_steps, NewtonRoom: small_newton_steps})
_source_on = by_type({Packed: panels.packed_on, Unpacked: unpacked_on})
_exact_sums = by_type({PanelRoom: panels.panel_sums, Unpacked: table_sums})


@compiled
def _descend_each(
    forms: Forms,
    problems: Array,
    method: Any,
    source: Any,
    sizes: _Sizes,
    effort: Effort,
    room: _Room,
    scale: Array,
    noise: Array,
    found: Array,
) -> None:
    """Take steps on these problems, by the method that `method` is room for, and judge them."""
    gradient, beta, low, high = forms.point
    for k in problems:
        start, split, stop = forms.ends[k, 0], forms.ends[k, 1], forms.ends[k, 2]
        q, own, standing = stop - start, slice(start, stop), found[k]
        spare = q - 1 if forms.has_spare else -1
        flat = _open(forms, start, q, spare, sizes, room, scale)
        rows = _source_on(source, forms.rows[own])
        Q = Block(room.table, room.slots[: q + 1], room.owners, room.diagonal, spare, rows)
        point = Point(gradient[own], beta[own], low[own], high[own])
        room.groups[1], room.groups[2] = split - start, q
        steps = np.intp(standing[_STEPS])
        for turn in range(_PASSES + 1):
            support = _compute_gradient(forms, start, Q, sizes, room, scale, noise)
            if support < 0:
                standing[_ROUNDING], standing[_UNIT] = np.inf, 0.0
                break
            unit, left = forms.largest_unit, effort.steps[k] - steps
            if support or turn or left <= 0:  # or there is nothing to judge yet
                _judge(forms, k, scale, noise, standing)
                if turn == 0 and standing[_OBJECTIVE] < 0 and forms.sums[k, 0] == 0:
                    for v in range(start, stop):  # the start is worse than none
                        beta[v] = 0.0
                    continue
                unit = standing[_UNIT]
                if turn == _PASSES or left <= 0 or not standing[_VIOLATION] > effort.aim * unit > 0:
                    break
            limits = Limits(tuning.AIM * effort.aim * unit, unit, sizes.eps, flat, left)
            steps += _take_steps(method, Q, point, room.groups, scale[own], limits)
            for g in range(2 if split < stop else 1):
                begin, end = forms.ends[k, g], forms.ends[k, g + 1]
                balance_group(forms.point, scale, begin, end, forms.sums[k, g])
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
) -> int:
    """From the block's rows, with its noise. Return how many it took; −1 if they do not fit."""
    beta, q, used, size = forms.point.beta, len(Q.slots) - 1, 0, 0.0
    gradient, needed = forms.point.gradient[start : start + q], Q.slots[q]
    for t in range(np.uint64(q)):
        if beta[np.uint64(start) + t] != 0 and Q.slots[t] < 0:
            needed += 1
    if needed > len(Q.table):
        return -1
    for t in range(np.uint64(q)):
        v = np.uint64(start) + t
        gradient[t], noise[v] = 0.0, max(scale[v], sizes.noise_scale[np.uint64(forms.rows[v])])
        if beta[v] != 0:
            room.used[used], room.coef[used] = slot_of(Q, np.intp(t)), beta[v]
            used, size = used + 1, size + abs(beta[v]) * noise[v]
    add_rows(Q.table, room.used[:used], room.coef, gradient)
    for t in range(np.uint64(q)):
        v = np.uint64(start) + t
        gradient[t] = forms.p[v] - gradient[t]
        # The factor 2 is for the errors of the kernel values and of their sum.
        noise[v] = 2 * sizes.eps * size * noise[v] + EPS * abs(gradient[t])
    return used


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
    problems: Array,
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
    for k in problems:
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
