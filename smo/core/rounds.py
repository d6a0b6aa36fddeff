"""A round chooses a working set of variables, optimises them, and updates the gradient.

Between rounds, shrinking sets aside the variables that seem to stay at a bound. A round takes pair
steps (SMO), unless they have become slower than Newton steps would be.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.active import Active
from smo.core.dual import Dual
from smo.core.newton_steps import newton_set, newton_steps
from smo.core.pair_steps import neighbourhood, pair_set, pair_steps
from smo.threads import Threads
from smo.tuning import EPS


@dataclass
class Rounds:
    max_steps: int
    cache_bytes: float
    shrinking: bool
    verbose: bool
    threads: Threads
    steps: int = 0
    _next_report: float = -math.inf
    # These fields describe the rounds of pair steps since the last round of Newton steps.
    _pair_steps: int = 0
    _pair_work: float = 0.0
    _mark: float = math.inf  # the violation, when it last fell by a factor of 10
    _work_at_mark: float = 0.0
    _crawling: bool = False  # whether the last round stopped at its limit on steps
    _churn: int = 0  # how many variables reached or left a bound in the last round

    def descend(self, active: Active, goal: float, unit: float, polish: float | None) -> None:
        """Run rounds until the violation is at most `goal`.

        Stop early if the gradient's rounding error may be as large as the violation. If `polish` is
        given, finish with a round of Newton steps that tries to reach a violation of `polish`.
        """
        allowance = tuning.CHECK_STEPS + tuning.CHECK_STEPS_EACH * len(active.dual)
        last_step = min(self.max_steps, 2 * self.steps + allowance)
        while self.steps < last_step and not active.drift > tuning.MOST_DRIFT * unit:
            self.threads.stop_if_asked()
            groups = active.dual.extremes()
            violation, top = max([(group.top - group.bottom, group.top) for group in groups])
            self._report(violation, len(active.dual))
            floor = max(goal, active.drift, 2 * EPS * abs(top) if violation > 0 else 0)
            arrived = not violation > floor
            if arrived and polish is None:
                return
            if self.shrinking and len(active.dual) > tuning.SHRINK_FROM and len(active.recent):
                slack = tuning.SHRINK_SLACK * floor
                limits = [(group.bottom - slack, group.top + slack) for group in groups]
                if not arrived:
                    active.shrink(active.dual.beyond(limits))
            if violation < self._mark / 10:
                self._mark, self._work_at_mark = violation, self._pair_work

            free = sum([group.free for group in groups])
            if arrived or self._newton_is_due(active.dual, free, violation / (goal or floor)):
                self._newton_round(active, free, goal if polish is None else polish, unit)
                polish = None if arrived else polish
            else:
                self._pair_round(active, free, violation, floor, unit)
            if not len(active.recent):
                return self.call_for_newton()

    def call_for_newton(self) -> None:
        self._mark, self._work_at_mark, self._crawling = 0.0, -math.inf, True

    def _report(self, violation: float, size: int) -> None:
        if self.verbose and time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + tuning.REPORT_SECONDS
            print(f"step {self.steps}: violation {violation:.3g} on {size} active rows", flush=True)

    def _pair_round(
        self, active: Active, free: int, violation: float, goal: float, unit: float
    ) -> None:
        dual, size = active.dual, self._pair_size(active, free)
        members = None if size >= len(dual) else pair_set(dual, active.recent, size)
        if members is not None:
            goal = max(tuning.SAFE_AIM * goal, violation / tuning.ROUND_AIM)
        if not self._suits_neighbourhoods(dual, free):
            return self._steps_on(active, members, goal, unit)
        members = np.arange(len(dual)) if members is None else members
        was_free = dual.free()
        with active.narrowed_to(members):
            self._steps_by_neighbourhoods(active, goal, unit)
        self._churn = int(np.count_nonzero(dual.free() != was_free))
        work = dual.form.K.sum_cost(len(dual) - len(members), len(active.recent))
        self._pair_work += work / tuning.UPDATE_SPEEDUP

    def _steps_by_neighbourhoods(self, active: Active, goal: float, unit: float) -> None:
        """Optimise a large set in small parts, so that each part of Q fits in the CPU's cache."""
        last_step = self.steps + self._step_limit(len(active.dual))
        while self.steps < last_step:
            self.threads.stop_if_asked()
            groups = active.dual.extremes()
            violation = max([group.top - group.bottom for group in groups])
            if not violation > max(goal, active.drift):
                break
            aim = max(tuning.SAFE_AIM * goal, violation / tuning.NEIGHBOURS_AIM)
            self._steps_on(active, neighbourhood(active.dual, groups, active.dtype), aim, unit)
            if not len(active.recent):
                break
        self._crawling = self.steps >= last_step

    def _steps_on(self, active: Active, members: Array | None, goal: float, unit: float) -> None:
        part = active.dual.copy() if members is None else active.dual.take(members)
        q, was_free, limit = len(part), part.free(), self._step_limit(len(part))
        steps = pair_steps(part, active.block(part, active.dtype), goal, unit, limit)
        self.steps += steps
        self._pair_steps += steps
        self._crawling = steps == limit
        self._churn = int(np.count_nonzero(part.free() != was_free))
        self._pair_work += tuning.ROUND_COST + steps * tuning.pair_step_cost(q, active.dtype)
        if members is not None:  # a new block
            self._pair_work += q * q * part.form.K.entry_cost / tuning.UPDATE_SPEEDUP
        self._pair_work += active.move(members, part)

    def _step_limit(self, size: int) -> int:
        return min(self.max_steps - self.steps, tuning.ROUND_STEPS + tuning.ROUND_STEPS_EACH * size)

    def _suits_neighbourhoods(self, active: Dual, free: int) -> bool:
        return free > tuning.MANY_FREE and len(active) > tuning.WHOLE_SET and active.form.K.is_local

    def _pair_size(self, active: Active, free: int) -> int:
        """Return the size of the next working set.

        If kernel rows are computed only when needed, a large set is cheap, and can hold all the
        free variables.
        """
        n, fits = len(active.dual), int((self.cache_bytes / np.dtype(active.dtype).itemsize) ** 0.5)
        wanted = n if n <= tuning.WHOLE_SET else int(tuning.SET_PER_FREE * free)
        if active.dual.form.K.is_narrow:
            wanted = max(wanted, tuning.NARROW_SET)
        # Q is then stored only for parts of the set.
        if self._suits_neighbourhoods(active.dual, free):
            return max(wanted, tuning.SET_SIZE)
        # The set's part of Q needs memory in addition to the cache.
        if not active.dual.form.K.rows_on_demand:
            wanted = min(int(tuning.CACHED_SET_PER_FREE * free), tuning.WHOLE_SET, fits // 2)
        return max(tuning.SET_SIZE, min(wanted, fits, tuning.LARGEST_SET))

    def _newton_size(self, active: Dual, free: int) -> int:
        fits = max(int((self.cache_bytes / tuning.NEWTON_BYTES) ** 0.5), tuning.SET_SIZE)
        return min(free + tuning.SET_SIZE, fits, tuning.LARGEST_NEWTON_SET, len(active))

    def _newton_is_due(self, active: Dual, free: int, factor_to_go: float) -> bool:
        """Return whether it is time for Newton steps.

        It is time if, since the violation last fell tenfold, pair steps have cost more than a round
        of Newton steps would.
        """
        if not self._crawling and self._pair_steps < tuning.TRIAL_STEPS * len(active):
            return False
        q, K = self._newton_size(active, free), active.form.K
        m = int(min(free, q, K.rank + 1))
        factorising = tuning.factorising_cost(q, m, K.entry_cost)
        if not K.rows_on_demand:
            factorising += (q - m) * q * K.entry_cost
        # If all free variables fit, one Newton round may reach the goal, however far away it is.
        if free < q:
            factorising /= max(math.log10(factor_to_go), tuning.LEAST_DIGITS)
        steps = tuning.NEWTON_STEPS + tuning.CHURN_STEPS * self._churn
        charge = factorising + steps * tuning.newton_step_cost(q, m)
        return self._pair_work - self._work_at_mark > charge

    def _newton_round(self, active: Active, free: int, goal: float, unit: float) -> None:
        dual, size = active.dual, self._newton_size(active.dual, free)
        active.drop_cache()  # the Cholesky factors need its memory
        members = None if size >= len(dual) else newton_set(dual, size)
        part = dual.copy() if members is None else dual.take(members)
        budget = self._pair_work * (tuning.CRAWL_BUDGET if self._crawling else 1)
        budget = max(budget, tuning.LEAST_NEWTON_BUDGET)
        Q = active.block(part, np.float64)
        self.steps += newton_steps(part, Q, goal, unit, self.max_steps - self.steps, budget)
        self._pair_steps, self._mark, self._work_at_mark = 0, math.inf, 0.0
        self._pair_work = active.move(members, part)
