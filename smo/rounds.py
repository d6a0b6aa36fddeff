"""Rounds: choose a working set, solve it, update the gradient, and shrink away settled rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from smo.cache import RowCache
from smo.dual import Dual
from smo.gram import Gram
from smo.newton import newton_steps
from smo.pairs import pair_steps

_EPS = float(np.finfo(float).eps)
SET_SIZE = 384
INNER = 0.1
KEEP = 0.5
SHRINK = 0.85
NEWTON = 1.0
_STEP_COST = 16  # of a pair step, for each row of the set
_ROUND_COST = 3e6  # of a round's Python


@dataclass
class Rounds:
    gram: Gram
    max_steps: int
    cache_bytes: float
    shrinking: bool
    report: Callable[[int, float, int], None]
    steps: int = 0
    work: float = 0.0  # of the pair rounds
    work_at_newton: float = 0.0

    def descend(self, dual: Dual, goal: float, dtype: Any, polish: float | None) -> None:
        """Move dual.beta towards a violation of `goal`, and leave dual.F to the caller.

        The rounds update their own copy of F with kernel entries in `dtype`, and stop early when
        rounding may have moved it by as much as the violation. With `polish`, they end on a Newton
        round that aims for that violation instead.
        """
        positions = np.arange(len(dual.rows))
        active, cache = dual.take(positions), None
        scale = self.gram.column_scale
        rounding, travel = float(np.finfo(dtype).eps * scale[dual.rows].max()), 0.0
        last_step = min(self.max_steps, 2 * self.steps + 20 * len(positions) + 10_000)
        members = positions[:0]
        while self.steps < last_step:
            rising, falling = active.sides()
            top, bottom = rising.max(), falling.min()
            violation = float(top - bottom)
            self.report(self.steps, violation, len(positions))
            floor = max(goal, rounding * travel**0.5, 2 * _EPS * abs(top))
            if not violation > floor and polish is None:
                break

            if self.shrinking and len(positions) > SET_SIZE:
                slack = max(violation, 0) * SLACK + 10 * floor
                unsettled = (rising >= bottom - slack) | (falling <= top + slack)
                unsettled[members] = True
                if np.count_nonzero(unsettled) < (0.6 if cache else SHRINK) * len(positions):
                    kept = np.flatnonzero(unsettled)
                    positions, active = positions[kept], active.take(kept)
                    rising, falling = rising[kept], falling[kept]
                    members = np.searchsorted(kept, members)
                    if cache:
                        cache.shrink(kept)

            if not violation > floor or self._newton_is_due(active):
                cache = None  # the block takes its memory
                members = self._newton_set(active, rising, falling)
                beta = self._newton_round(active.take(members), goal if polish is None else polish)
                polish = None
            else:
                members = _working_set(active, rising, falling, members)
                whole = len(members) == len(positions)
                target = floor if whole else max(floor / 2, INNER * violation)
                beta = self._pair_round(active.take(members), target)

            moved = beta != active.beta[members]
            if not moved.any():
                break
            members, beta = members[moved], beta[moved]
            rows, delta = active.rows[members], beta - active.beta[members]
            dual.beta[positions[members]] = active.beta[members] = beta
            if self.gram.worth_caching and len(positions) > SET_SIZE:
                cache = cache or RowCache(self.gram, active.rows, dtype, self.cache_bytes)
            active.F -= (
                cache.sum(rows, delta) if cache else self.gram.sum(active.rows, rows, delta, dtype)
            )
            self.work += self.gram.sum_cost(len(positions), len(rows)) / (10 if cache else 2)
            travel += float(np.square(delta * scale[rows]).sum())

    def _pair_round(self, part: Dual, goal: float) -> np.ndarray:
        q = len(part.rows)
        K = self.gram.block(part.rows, part.rows)
        flat = _EPS * (self.gram.column_scale[part.rows].max() ** 2 or 1.0)
        limit = min(self.max_steps - self.steps, 4 * q + 100)
        steps = pair_steps(K, part.F, part.beta, part.low, part.high, flat, goal, limit)
        self.steps += steps
        self.work += _ROUND_COST + q * (q * self.gram.entry_cost + steps * _STEP_COST)
        return part.beta

    def _newton_size(self, free: int) -> int:
        """The block and two factors of this order must fit in the cache."""
        return min(free + SET_SIZE, int(np.clip((self.cache_bytes / 24) ** 0.5, 512, 4096)))

    def _newton_is_due(self, active: Dual) -> bool:
        """Whether pair rounds have spent, since the last Newton round, what one would cost."""
        q = min(self._newton_size(int(np.count_nonzero(active.free()))), len(active.rows))
        cost = 2 * _ROUND_COST + q * q * (self.gram.entry_cost + 100 + q)
        return self.work - self.work_at_newton > NEWTON * cost

    def _newton_set(self, active: Dual, rising: np.ndarray, falling: np.ndarray) -> np.ndarray:
        """The free rows, and the others that violate most or come nearest to it."""
        free = active.free()
        size = self._newton_size(int(np.count_nonzero(free)))
        if size >= len(free):
            return np.arange(len(free))
        b = active.intercept()
        urgency = np.maximum(rising - b, b - falling)
        if np.count_nonzero(free) + SET_SIZE <= size:
            urgency[free] = np.inf
        urgency[[rising.argmax(), falling.argmin()]] = np.inf
        return np.sort(np.argpartition(urgency, -size)[-size:])

    def _newton_round(self, part: Dual, goal: float) -> np.ndarray:
        K = self.gram.block(part.rows, part.rows)
        scale = self.gram.column_scale[part.rows]
        scale = np.maximum(scale, 1e-8 * scale.max() or 1.0)
        budget = max(self.work - self.work_at_newton, 2e8)
        limit = self.max_steps - self.steps
        steps, _ = newton_steps(
            K, part.F, part.beta, part.low, part.high, scale, goal, limit, budget
        )
        if DEBUG: print("   newton", len(K), part.free().sum(), steps, _ / budget, part.violation())
        self.steps += steps
        self.work_at_newton = self.work
        return part.beta

SLACK = 0.0
DEBUG = 0

def _working_set(
    active: Dual, rising: np.ndarray, falling: np.ndarray, previous: np.ndarray
) -> np.ndarray:
    """The worst violators on each side, and some free rows of the last set, against zigzag."""
    if len(rising) <= SET_SIZE:
        return np.arange(len(rising))
    kept = previous[active.take(previous).free()][-int(KEEP * SET_SIZE) :]
    count = (SET_SIZE - len(kept)) // 2
    rising[kept], falling[kept] = -np.inf, np.inf
    up = np.argpartition(rising, -count)[-count:]
    falling[up] = np.inf
    down = np.argpartition(falling, count)[:count]
    chosen = np.concatenate([kept, up, down])
    return chosen[np.sort(np.unique(chosen, return_index=True)[1])]
