"""Rounds: choose a working set, solve it, update the gradient, and shrink away settled rows.

A round takes pair steps, unless they have become slower than Newton steps would be.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2 as norm

from smo.cache import RowCache
from smo.dual import Dual
from smo.gram import Gram
from smo.newton import newton_steps, step_cost
from smo.pairs import pair_steps
from smo.precision import EPS, with_floor
from smo.selection import SET_SIZE, newton_set, pair_set

_ROUND_COST = 1e7  # of a round's Python
_PAIR_COST = 40  # of a pair step, for each row of the set
_MOST_DRIFT = 0.03  # of the margin
_LEAST_NEWTON_BUDGET = 2e9


class _Active:
    """The rows not shrunk away, with their own F, updated by kernel entries in `dtype`."""

    def __init__(self, dual: Dual, gram: Gram, dtype: Any, cache_bytes: float) -> None:
        self._whole, self._gram, self._dtype, self._cache_bytes = dual, gram, dtype, cache_bytes
        self._positions = np.arange(len(dual.rows))
        self._scale = gram.column_scale[dual.rows].max() or 1.0
        self.dual = dual.take(self._positions)
        self.recent = self._positions[:0]  # the rows that moved in the last round
        self.drift = 0.0  # about how far rounding has moved F
        self.cache: RowCache | None = None

    def shrink(self, unsettled: np.ndarray) -> bool:
        """Keep only these rows, if enough go to pay for the copying."""
        unsettled[self.recent] = True
        if np.count_nonzero(unsettled) > (0.6 if self.cache else 0.85) * len(unsettled):
            return False
        kept = np.flatnonzero(unsettled)
        self._positions, self.dual = self._positions[kept], self.dual.take(kept)
        self.recent = np.searchsorted(kept, self.recent)
        self._scale = self._gram.column_scale[self.dual.rows].max() or self._scale
        if self.cache:
            self.cache.shrink(kept)
        return True

    def move(self, members: np.ndarray, beta: np.ndarray) -> float:
        """Give these rows a new β; return the work of updating F."""
        dual, gram = self.dual, self._gram
        # Rows at the origin round nothing, but steps on them must not go on for ever.
        scales = np.maximum(gram.column_scale[dual.rows[members]], EPS * self._scale)
        grain = EPS / 2 * norm(beta * scales)  # of β itself
        moved = beta != dual.beta[members]
        self.recent, beta = members[moved], beta[moved]
        rows, delta = dual.rows[self.recent], beta - dual.beta[self.recent]
        self._whole.beta[self._positions[self.recent]] = dual.beta[self.recent] = beta
        error = float(np.finfo(self._dtype).eps) * norm(delta * scales[moved])
        self.drift = max(math.hypot(self.drift, self._scale * error), self._scale * grain)
        if gram.worth_caching and len(dual.rows) > SET_SIZE:
            self.cache = self.cache or RowCache(gram, dual.rows, self._dtype, self._cache_bytes)
            dual.F -= self.cache.sum(rows, delta)
            return gram.sum_cost(len(dual.rows), len(rows)) / 6
        dual.F -= gram.sum(dual.rows, rows, delta, self._dtype)
        return gram.sum_cost(len(dual.rows), len(rows)) / 2


@dataclass
class Rounds:
    gram: Gram
    max_steps: int
    cache_bytes: float
    shrinking: bool
    report: Callable[[int, float, int], None]
    steps: int = 0
    # What the pair rounds have done since the last Newton round:
    _pair_steps: int = 0
    _pair_work: float = 0.0
    _stuck_work: float = 0.0  # since the violation last fell tenfold, to `_mark`
    _mark: float = math.inf
    _crawling: bool = False  # the last round ran out of steps
    _churn: int = 0  # rows that met or left a bound in the last round

    def descend(self, dual: Dual, goal: float, dtype: Any, polish: float | None) -> None:
        """Move dual.beta towards a violation of `goal`, and leave dual.F to the caller.

        This stops early when rounding may have moved F by as much as the violation. With `polish`,
        it ends on a Newton round that aims for that violation instead.
        """
        active = _Active(dual, self.gram, dtype, self.cache_bytes)
        last_step = min(self.max_steps, 2 * self.steps + 20 * len(dual.rows) + 10_000)
        while self.steps < last_step:
            sides = rising, falling = active.dual.sides()
            top, bottom = rising.max(), falling.min()
            violation = float(top - bottom)
            self.report(self.steps, violation, len(rising))
            floor = max(goal, active.drift, 2 * EPS * abs(top))
            arrived = not violation > floor
            if arrived and polish is None:
                return
            if self.shrinking and len(rising) > SET_SIZE and not arrived:
                slack = 10 * floor
                if active.shrink((rising >= bottom - slack) | (falling <= top + slack)):
                    sides = active.dual.sides()
            if violation < self._mark / 10:
                self._mark, self._stuck_work = violation, 0.0

            if arrived or self._newton_is_due(active.dual, math.log10(violation / goal)):
                active.cache = None  # the block takes its memory
                members = newton_set(active.dual, *sides, self._newton_size(active.dual))
                beta = self._newton_round(
                    active.dual.take(members), goal if polish is None else polish
                )
                polish = None if arrived else polish
            else:
                members = pair_set(active.dual, *sides, active.recent)
                whole = len(members) == len(active.dual.rows)
                target = floor if whole else max(floor / 2, violation / 10)
                beta = self._pair_round(active.dual.take(members), target)
            if (beta == active.dual.beta[members]).all():
                self.call_for_newton()
                return
            self._count(active.move(members, beta))
            if active.drift > _MOST_DRIFT:
                return

    def call_for_newton(self) -> None:
        self._stuck_work, self._mark, self._crawling = math.inf, 0.0, True

    def _count(self, work: float) -> None:
        self._pair_work += work
        self._stuck_work += work

    def _pair_round(self, part: Dual, goal: float) -> np.ndarray:
        q, was_free = len(part.rows), part.free()
        K = self.gram.block(part.rows, part.rows)
        flat = EPS * (self.gram.column_scale[part.rows].max() ** 2 or 1.0)
        limit = min(self.max_steps - self.steps, 4 * q + 1000)
        steps = pair_steps(K, part, flat, goal, limit)
        self.steps += steps
        self._pair_steps += steps
        self._crawling = steps == limit
        self._churn = int(np.count_nonzero(part.free() != was_free))
        self._count(_ROUND_COST + q * (q * self.gram.entry_cost + steps * _PAIR_COST))
        return part.beta

    def _newton_size(self, active: Dual) -> int:
        """The block and two factors of this order must fit in the cache."""
        largest = min(max(int((self.cache_bytes / 24) ** 0.5), SET_SIZE), 4096)
        return min(int(np.count_nonzero(active.free())) + SET_SIZE, largest, len(active.rows))

    def _newton_is_due(self, active: Dual, digits_to_go: float) -> bool:
        """Whether the current digit has cost pair rounds more than Newton would charge for it."""
        if not self._crawling and self._pair_steps < 2 * len(active.rows):
            return False
        q, free = self._newton_size(active), int(np.count_nonzero(active.free()))
        m = int(min(free, q, self.gram.rank + 1))
        factorising = q * q * (2 * self.gram.entry_cost + 1000 + 2 * m)
        if free < q:  # one round may then gain all the digits
            factorising /= max(digits_to_go, 1)
        return self._stuck_work > factorising + (2 + 8 * self._churn) * step_cost(q, m)

    def _newton_round(self, part: Dual, goal: float) -> np.ndarray:
        K = self.gram.block(part.rows, part.rows)
        scale = with_floor(self.gram.column_scale[part.rows])
        # Newton steps get as much work as the pair rounds had; more, if those ran out of steps.
        budget = max(self._pair_work * (4 if self._crawling else 1), _LEAST_NEWTON_BUDGET)
        steps = newton_steps(K, part, scale, goal, self.max_steps - self.steps, budget)
        self.steps += steps
        self._pair_steps, self._pair_work, self._stuck_work = 0, 0.0, 0.0
        self._mark = math.inf
        return part.beta
