"""Find the mistakes that explain an answer without α, by solving each mistaken problem.

`thresholds.py` explains "guess" and "misfit".
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

import qp_svm
from qp_svm import Problem, Truth
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.kernels import kernel_sum
from validation.diagnosis import catalogue
from validation.diagnosis import thresholds as th
from validation.diagnosis.catalogue import Mistake
from validation.diagnosis.kernel_variants import KernelVariants
from validation.diagnosis.weighing import Diagnosis, Guess, with_ranges
from validation.measuring import Measurement


@dataclass(frozen=True)
class Solved:
    """The optimum of one problem."""

    w: Any  # None unless the kernel is linear
    g: np.ndarray  # f − b on every row
    b: float


class BySolving:
    """Tests mistakes against one answer. `g` is the answer's f − b, or its f if it has no w."""

    def __init__(self, measured: Measurement, truth: Truth, g: np.ndarray) -> None:
        self.measured, self.problem, self.truth = measured, measured.problem, truth
        self.w = measured.answer.w
        self.f = g if self.w is None else g + (measured.b or 0.0)
        self.optimum = Solved(truth.w, truth.decision_values - truth.b, truth.b)
        self.error = self._misfit(self.optimum)
        n, d = self.problem.n_rows, self.problem.n_features
        self.work = n * (d * min(n, d) + th.ROW_WORK)  # about the cost of one linear problem

    def best(self, found: Diagnosis) -> list[Guess]:
        """Return the best guess, and perhaps a second. Quick tests are tried first."""
        problem, guesses = self.problem, list(self._of_scales())
        is_small = problem.kernel == "linear" or problem.n_rows <= th.MAX_KERNEL_ROWS
        if is_small and self.work <= th.MAX_WORK:
            for stage in (self._of_usual_mistakes, self._of_values, self._of_two_mistakes):
                chosen = found.choose(guesses, self.error)
                if chosen and chosen[0].usual and found.is_exact(chosen[0]):
                    break
                guesses += filter(None, stage())
        shown = found.best_and_rival(found.choose(guesses, self.error))
        return with_ranges(shown, problem, self.error, self.test)

    # These methods test one guess.

    def test(self, *mistakes: Mistake) -> Guess | None:
        """Test the answer on the problem that these mistakes give. None if that has no optimum."""
        changes = catalogue.joint_changes(mistakes)
        try:
            other = _solve(self.problem, changes)
        except SolverFailed:
            return None
        return self._guess(
            other, mistakes, changes.get("intercept", self.problem.intercept) != "free"
        )

    def _guess(self, other: Solved, mistakes: tuple[Mistake, ...], with_b: bool) -> Guess:
        """Make a guess. Its evidence is the number of entries in w, plus one if b matches too."""
        misfit = self._misfit(other, with_b)
        numbers = math.inf if self.w is None else len(self.w)
        if self.measured.answer.has_b and self._misfit(other, True) <= th.CLEARLY * misfit:
            numbers += 1
        tested = numbers >= th.ENOUGH_NUMBERS and self.problem.n_rows > th.ENOUGH_ROWS
        return Guess(mistakes=mistakes, misfit=misfit, tested=tested)

    def _misfit(self, other: Solved, with_b: bool = False) -> float:
        """Return the larger error, in f or in w (relative). b is ignored unless `with_b`.

        A free b may have many optimal values, so we usually cannot compare it.
        """
        measured = self.measured
        errors = (self.f - other.g - other.b)[measured.counted] / measured.small_unit
        misfit = np.abs(errors).max() if with_b and measured.answer.has_b else np.ptp(errors) / 2
        if self.w is not None and other.w.any():
            misfit = max(misfit, np.linalg.norm(self.w - other.w) / np.linalg.norm(other.w))
        return float(misfit)

    # These methods propose mistakes.

    def _of_scales(self) -> Iterator[Guess]:
        best, f = self.optimum, self.f[self.measured.counted]
        centred = best.g[self.measured.counted] - best.g[self.measured.counted].mean()
        factor = float(f @ centred / (centred @ centred))
        if is_constant(f) or not (math.isfinite(factor) and factor):
            return
        mistakes = [catalogue.other_sign(self.problem)] if factor < 0 else []
        if math.isclose(factor, -1, rel_tol=th.ROUGHLY):
            factor = -1.0
        else:
            norm = math.nan if self.w is None else float(np.linalg.norm(self.w))
            mistakes.append(
                catalogue.other_scale(self.measured, abs(factor), norm, np.sign(factor))
            )
        w = None if best.w is None else factor * best.w
        guess = self._guess(Solved(w, factor * best.g, factor * best.b), tuple(mistakes), False)
        yield replace(guess, misfit=guess.misfit / min(abs(factor), 1.0))

    def _other_formulations(self) -> Iterator[tuple[Mistake, ...]]:
        yield from catalogue.other_formulations(self.problem)
        if self.problem.is_plain:
            yield (catalogue.least_squares(self.problem),)

    def _of_usual_mistakes(self) -> Iterator[Guess | None]:
        problem = self.problem
        separates = (problem.y * self.f)[self.measured.counted].min() > 1 - th.LARGEST_MISFIT
        if problem.kind.can_be_hard and separates and math.isfinite(problem.C):
            yield self.test(catalogue.other_C(problem, math.inf))
        if problem.uses("C"):
            for C in list(catalogue.usual_Cs(problem).values())[: th.LIKELIEST]:
                yield self.test(catalogue.other_C(problem, C))
        for mistakes in self._other_formulations():
            yield self.test(*mistakes)
        if problem.kernel in ("poly", "rbf"):
            kernels = KernelVariants(problem, self.truth.dual_coef, np.arange(0))
            for variant in kernels.likeliest_gammas():
                yield self.test(catalogue.other_kernel(kernels, variant))

    def _of_values(self) -> Iterator[Guess | None]:
        for name in ("C", "nu", "epsilon"):
            if self.problem.uses(name):
                yield from self._with_fitted(name, ())

    def _of_two_mistakes(self) -> Iterator[Guess | None]:
        """Try another loss or intercept together with another C."""
        if self.problem.uses("C") and self.work <= th.QUICK_WORK:
            for mistakes in self._other_formulations():
                if all(mistake.finding.code != "wrong-C" for mistake in mistakes):
                    yield from self._with_fitted("C", mistakes)

    def _with_fitted(self, name: str, others: tuple[Mistake, ...]) -> Iterator[Guess | None]:
        """Try the C, ν or ε that gives the answer's ‖w‖, and the usual values near it."""
        problem = self.problem
        if self.w is None or not np.linalg.norm(self.w):
            return
        with suppress(SolverFailed):
            fitted = self._fit(name, catalogue.joint_changes(others), float(np.linalg.norm(self.w)))
            usual = (
                catalogue.usual_Cs(problem).values() if name == "C" else [float(f"{fitted:.1g}")]
            )
            values = [value for value in usual if abs(math.log(value / fitted)) < th.NEAR_LOG_C]
            values += [0.0, fitted] if name == "epsilon" else [fitted]
            for used in values:
                if math.isclose(used, getattr(problem, name), rel_tol=th.ROUGHLY):
                    continue
                guess = self.test(*others, catalogue.other_value(problem, name, used))
                if guess and math.isclose(used, getattr(problem, name), rel_tol=th.NEARLY):
                    guess = replace(guess, tested=False)
                yield guess

    def _fit(self, name: str, changes: dict[str, Any], norm: float) -> float:
        """Find the value of `name` whose optimum has ‖w‖ = `norm`, or else the nearest tried."""
        problem = self.problem
        start = getattr(problem, name) or self.measured.unit
        start = start if math.isfinite(start) else float(self.truth.alpha.max())
        w_grows_with_it = name != "epsilon" and not problem.kind.divides_by_width

        def value_at(log_factor: float) -> float:
            return min(start * math.exp(log_factor), 1.0 if name == "nu" else math.inf)

        def excess(log_factor: float) -> float:
            try:
                length = np.linalg.norm(_solve(problem, changes | {name: value_at(log_factor)}).w)
            except SolverFailed:
                if not problem.kind.divides_by_width:
                    raise
                return -log_factor  # This ν is too small or too large to give a margin.
            value = math.log(length + th.TINY) - math.log(norm)
            # Return exactly 0 when close enough, so that brentq stops.
            return value if abs(value) > th.SAME_FORMULA else 0.0

        near, rising = 0.0, (excess(0.0) < 0) == w_grows_with_it
        for step in th.LOG_C_STEPS:
            far = near + (step if rising else -step)
            if excess(near) * excess(far) <= 0:
                return value_at(brentq(excess, near, far, xtol=th.SAME_FORMULA))
            if rising and abs(excess(far) - excess(near)) < th.SAME_FORMULA:
                break  # the hard margin is reached, and ‖w‖ grows no more
            near = far
        return value_at(near)


def is_constant(f: np.ndarray) -> bool:
    return bool(np.ptp(f) <= th.ROUNDING * np.abs(f).max())


def _solve(given: Problem, changes: dict[str, Any]) -> Solved:
    """Solve `given.replace(**changes)` with CVXPY. Raise `SolverFailed` if that fails."""
    # Cache the result, because an answer is diagnosed twice: alone, and then with its run.
    known, key = given.cached(_solutions), repr(changes)
    if key not in known:
        try:
            problem = given.replace(**changes)
            with warnings.catch_warnings():
                # An inaccurate optimum is harmless: the guess will simply not match.
                warnings.simplefilter("ignore")
                found = (qp_svm.primal if problem.kernel == "linear" else qp_svm.dual)(problem)
        except BadInput as error:
            raise SolverFailed(str(error)) from None
        assert found.dual_coef is not None
        g = kernel_sum(problem, found.dual_coef) if found.w is None else problem.X @ found.w
        known[key] = Solved(found.w, g, found.b)
    return known[key]


def _solutions(_: Problem) -> dict[str, Solved]:
    return {}
