"""Solve and check many small problems in one call of compiled code.

With a few hundred variables, the Python code of the main loop takes longer than its steps. This
module calls the same compiled loops without that Python code, for any problem in the standard form.
If it cannot show that a problem has converged, the main loop continues with that problem.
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
from smo.kernels.features import FeatureGram
from smo.kernels.gram import Gram
from smo.kernels.lanes import MOST_LANES, aligned
from smo.kernels.panels import Packed, PanelRoom
from smo.kernels.rowwise import Unpacked, table_sums, unpacked_on
from smo.tuning import EPS, float32_is_enough

_MARGIN, _SPREAD = int(Unit.MARGIN), int(Unit.SPREAD)
# A pass takes steps, and then measures the unit of tol again. Two passes are usually enough.
_PASSES = 5
_FIELDS = _BOUND, _VIOLATION, _UNIT, _FIRST, _LAST, _OBJECTIVE, _ROUNDING, _STEPS = range(8)


class Forms(NamedTuple):
    """Several problems in the standard form. Their variables follow each other in shared arrays."""

    ends: Array  # for each problem: its start, the end of its first group, and its end
    sums: Array  # the required Σβ, for each problem and each of two groups
    rows: Array
    p: Array
    d: Array
    point: Point  # holds a feasible β to start from, and memory for the gradient
    has_spare: bool
    unit: int  # what tol is relative to: Unit.FIXED, MARGIN or SPREAD, as an int
    largest_unit: float

    @classmethod
    def of(cls, form: Form, beta: Array, unit: Unit, largest_unit: float) -> "Forms":
        q = len(beta)
        ends, sums = np.array([[0, form.split, q]]), np.array([[form.sums[0], form.sums[-1]]])
        d = np.zeros(q) if form.d is None else form.d
        point = Point(np.empty(q), beta, form.low, form.high)
        return cls(ends, sums, form.rows, form.p, d, point, form.has_spare, int(unit), largest_unit)


class Effort(NamedTuple):
    """The goal and the limits for each problem."""

    tol: float
    aim: float  # the violation that the steps try to reach: tol, or less
    steps: Array  # the most pair steps, for each problem
    kernel_rows: int  # the most rows of K to compute for one problem
    newton_size: int  # a problem with at most this many variables may continue with Newton steps
    max_steps: int  # the limit on pair steps and Newton steps together
    wants_objective: bool


class Outcome(NamedTuple):
    """The results, with one entry for each problem. β and the gradient are left in the `Forms`."""

    proved: Array  # whether the violation plus its rounding error is within tol
    precise: Array  # whether rounding at this β is small enough to continue from it
    steps: Array
    levels: tuple[Array, Array]  # the level of the first group, and of the last group
    unit: Array
    violation: Array  # divided by `unit`
    objective: Array  # precise only if `Effort.wants_objective` is set


class _Sizes(NamedTuple):
    """Numbers for each row of K, and `eps`, the relative rounding error of the steps."""

    diagonal: Array
    scale: Array  # the factor for rounding errors in float64: see `Form`
    noise_scale: Array
    eps: float


class _Room(NamedTuple):
    """Working memory for one problem. The compiled loops cannot allocate their own."""

    table: Array
    diagonal: Array
    groups: Array
    slots: Array
    owners: Array
    used: Array
    coef: Array


class _PairRoom(NamedTuple):
    """Working memory for `take_pair_steps`."""

    vectors: Array
    bottoms: Array


class SmallSolver:
    """Solves problems whose variables use only the given rows of K."""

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
        can_pack = K.rows_on_demand and not by_newton and q <= effort.kernel_rows
        dtype = self._precision(forms, effort, q) if can_pack else np.float64
        packs = dtype is np.float32 or (can_pack and q > tuning.TINY)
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
            source, exact = self._sources(dtype, packs, room.used[:q])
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
        """Return float32 if it is both faster and precise enough, and otherwise float64."""
        K, point = self.K, forms.point
        if not (K.allows_float32 and q > tuning.FEW_LANES):
            return np.float64
        widths = point.high - point.low
        if forms.has_spare:
            widths[forms.ends[:, 2] - 1] = 0
        goal = effort.aim * min(forms.largest_unit, 1)
        enough = float32_is_enough(q, widths.max(), K.column_scale.max(), goal)
        return np.float32 if enough else np.float64

    def _sources(self, dtype: Precision, packs: bool, rows: Array) -> tuple[Any, Any]:
        """Return where the steps get kernel values, and where the final check gets them.

        The second is None if the values of the steps are precise enough for the check.
        `packs` chooses panels, which are faster than single rows unless the problem is tiny.
        """
        K, unpacked = self.K, self._unpacked
        if not isinstance(K, FeatureGram):
            return unpacked, None if K.is_symmetric else unpacked
        if not packs:
            return unpacked._replace(spread=np.zeros(len(unpacked.spread))), None
        packed = panels.unfilled(K.kernel, K.rows_in(dtype)[1], rows)
        return packed, None if dtype is np.float64 else panels.room_for(K.kernel, K.data)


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
    """Take steps on these problems, and write the results into `found`.

    The type of `method` chooses between pair steps and Newton steps.
    """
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
            # At β = 0, before the first step, there is nothing to check.
            if support or turn or left <= 0:
                _judge(forms, k, scale, noise, standing)
                if turn == 0 and standing[_OBJECTIVE] < 0 and forms.sums[k, 0] == 0:
                    for v in range(start, stop):  # β = 0 is a better start than this one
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
    """Empty the block, and fill in its diagonal and `scale`. Return `Limits.flat`."""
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
    """Compute the gradient and its noise from the rows of Q.

    Return the number of rows used, or −1 if they do not fit in the table.
    """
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
    """Write the violation, levels, unit and objective of problem k into `standing`."""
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
        # The level is added separately, so that large terms do not cancel and lose digits.
        objective += level * forms.sums[k, g] / 2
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
    """Compute the gradient again in float64 wherever it could decide convergence, like `Checks`."""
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
    """Mark the free variables, and those that may have their group's extreme gradient."""
    for g in range(2):
        start, stop = (np.intp(0), split) if g == 0 else (split, len(noise))
        for t in range(start, stop):
            noise[t] = -noise[t]
        top, bottom, _, _ = find_extremes(point, noise, start, stop)
        for t in range(start, stop):
            noise[t] = -noise[t]
        mark_beyond(point, noise, start, stop, top, bottom, doubtful)
