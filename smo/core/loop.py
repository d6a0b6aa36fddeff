"""The main loop. It alternates a descent (many cheap steps) with a precise check of the result."""

import math

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.core.active import Active
from smo.core.checks import Checks
from smo.core.form import Form
from smo.core.primal_value import best_levels, primal_value
from smo.core.rounds import Rounds
from smo.errors import Status


class Loop:
    """Solves a form, starting from a feasible β. The answer is left in `dual`."""

    def __init__(self, form: Form, beta: Array, rounds: Rounds, tol: float) -> None:
        self._form, self._rounds, self._tol = form, rounds, tol
        # Polishing means finishing with Newton steps, which make α much more precise than tol
        # needs.
        self._polishing = len(beta) <= (tuning.SMALL if tol <= tuning.TIGHT else tuning.TINY)
        self._dtype: Precision = np.float32 if self._suits_float32() else np.float64
        self.checks = Checks(form, beta, tol, self._dtype)
        self.dual = self.checks.dual
        self._start = self.dual.copy()
        self._best_beta, self._best_violation = self._start.beta, math.inf
        self._soundest_beta, self._least_primal = self._start.beta, math.inf
        self._idle_checks = self._coarse_checks = 0

    def run(self) -> Status:
        violation = self.dual.violation()
        may_be_done = violation <= self.checks.allowed and not self._polishing
        if may_be_done and self.checks.prove_convergence():
            return Status.CONVERGED
        while self._rounds.steps < self._rounds.max_steps:
            self._descend()
            if self.checks.show_no_curvature():
                return Status.NOT_SEPARABLE
            if self.checks.prove_convergence():
                return Status.CONVERGED
            violation_before, violation = violation, self.dual.violation()
            self._note_progress(violation)
            if self._has_stalled():
                self._go_back_to_the_best()
                return self._converged_or(Status.STALLED)
            self._change_tactics(violation_before, violation)
        return self._converged_or(Status.OUT_OF_ITERATIONS)

    def levels(self, status: Status) -> list[float]:
        """Return each group's level.

        If β is not optimal, choose those with the best primal value.
        """
        settled = status is Status.CONVERGED or self._form.needs_curvature
        return self.dual.levels() if settled else best_levels(self.dual)

    def _suits_float32(self) -> bool:
        """Return whether the steps should use float32.

        A small problem uses it only if its rounding error stays below tol, so that one descent is
        enough.
        """
        form = self._form
        if self._polishing or not form.K.allows_float32:
            return False
        if len(form.p) > tuning.SMALL:
            return True
        widest = float((form.high - form.low)[: form.n_real].max())
        return tuning.float32_is_enough(len(form.p), widest, form.largest_scale, self._tol)

    def _descend(self) -> None:
        checks, active = self.checks, Active(self.dual, self._dtype, self._rounds.cache_bytes)
        goal = checks.allowed * (tuning.SAFE_AIM if self._idle_checks else tuning.AIM)
        polish = None
        if self._polishing:
            polish = min(checks.noise.min(), checks.allowed * tuning.SAFE_AIM)
        self._rounds.descend(active, goal, checks.unit, polish)
        checks.refresh(active)

    def _note_progress(self, violation: float) -> None:
        gained = self.checks.has_gained()
        progressed = gained or violation < tuning.PROGRESS * self._best_violation
        self._idle_checks = 0 if progressed else self._idle_checks + 1
        if self.checks.coarse:
            self._coarse_checks += 1
        if gained or violation < self._best_violation:
            self._best_beta, self._best_violation = self.dual.beta.copy(), violation
        if (
            not self._form.needs_curvature
            and (value := primal_value(self.dual)) < self._least_primal
        ):
            self._soundest_beta, self._least_primal = self.dual.beta.copy(), value

    def _has_stalled(self) -> bool:
        idle, coarse = self._idle_checks, self._coarse_checks
        gave_up = idle >= tuning.PATIENCE or coarse >= tuning.MOST_COARSE_CHECKS
        return gave_up or self.checks.are_all_noise()

    def _go_back_to_the_best(self) -> None:
        """Go back to the best β for the dual, unless another had a clearly lower primal value."""
        self._go_to(self._best_beta)
        if self._form.needs_curvature or self.checks.prove_convergence():
            return
        if (value := primal_value(self._start)) < self._least_primal:
            self._soundest_beta, self._least_primal = self._start.beta, value
        margin = tuning.CLEARLY_BETTER * abs(self._least_primal)
        if not primal_value(self.dual) <= self._least_primal + margin:
            self._go_to(self._soundest_beta)

    def _go_to(self, beta: Array) -> None:
        self.dual.beta = beta.copy()
        self.checks.refresh()

    def _change_tactics(self, violation_before: float, violation: float) -> None:
        if self._idle_checks:
            self._rounds.call_for_newton()
        if violation > tuning.FLOAT32_PROGRESS * violation_before:
            self._dtype = np.float64

    def _converged_or(self, status: Status) -> Status:
        return Status.CONVERGED if self.checks.prove_convergence() else status
