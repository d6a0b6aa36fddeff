"""The causes in an answer of w or f alone: f − b is examined first, then b, then its other parts.

With no α to put into the KKT conditions, each neighbouring problem has to be solved.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qp_svm import Truth
from qp_svm.errors import SolverFailed
from qp_svm.problem import SVM_PARAMETERS
from validation.diagnosis import formulations, mistakes
from validation.diagnosis import thresholds as th
from validation.diagnosis.consistency import find_disagreements
from validation.diagnosis.family import Family, Solved, work_of
from validation.diagnosis.finding import Finding
from validation.diagnosis.findings import Findings, Guess
from validation.diagnosis.intercept import ZERO, Rows, wrong_b
from validation.diagnosis.kernel_variants import KernelVariants
from validation.measuring import Measurement


def examine_function(measured: Measurement, found: Findings) -> None:
    g, truth = measured.f if measured.g_w is None else measured.g_w, measured.truth
    if g is None:
        return
    if truth is not None and measured.fails("decision", "w", "b"):
        neighbours = _Neighbours(measured, truth, g)
        error = neighbours.misfit(neighbours.optimum)
        is_right = error <= measured.tol + measured.rounding
        found.add_guesses([] if is_right else neighbours.best(error, found))
        if not found.causes and measured.answer.has_b and (is_right or neighbours.w is not None):
            _examine_b(measured, truth, g, 0.0 if is_right else error, found)
    found.add(find_disagreements(measured, g, np.arange(len(g)), found))


def _examine_b(
    measured: Measurement, truth: Truth, g: np.ndarray, error: float, found: Findings
) -> None:
    """`error` is that of f − b. b is a cause of its own if it is clearly further off."""
    problem, tol, b = measured.problem, measured.tol * measured.small_unit, measured.b or 0.0
    low, high = truth.b_interval
    # A small error in w, far from the origin, moves the b that goes with it.
    drift = float(np.median((truth.decision_values - truth.b - g)[measured.counted]))
    if measured.answer.w is None:  # g is all of f, and b is its offset
        b = -drift * (abs(drift) > th.DUST * tol)
        g, drift = g - b, 0.0
    if error and b == 0 and max(low, -high) > tol:
        message = f"b is exactly 0 and should be {truth.b:.6g}, and w is not optimal either."
        finding = Finding("no-intercept", message, {"b": truth.b}, rules=(ZERO,))
        if found.allows(finding):
            found.add([finding])
            return
    slack = max(tol / 2, th.CLEARLY * error * measured.small_unit)
    if not low + drift - slack <= b <= high + drift + slack:
        rows = Rows(problem.y, g, None if error else truth.alpha) if problem.is_plain else None
        found.add(wrong_b(b, (low, high), found, rows, has_alpha=False))
        if error:
            message = f"Apart from b, it is {error:.3g} from the optimum, for no usual cause."
            found.causes.append(Finding("not-optimal", message))


class _Neighbours:
    """`g` is its f − b; or its f, if it gives nothing else."""

    def __init__(self, measured: Measurement, truth: Truth, g: np.ndarray) -> None:
        self.measured, self.problem, self.w = measured, measured.problem, measured.answer.w
        self.b = 0.0 if self.w is None else measured.b or 0.0
        self.f, self.truth = g + self.b, truth
        self.optimum = Solved(truth.w, truth.decision_values - truth.b, truth.b)
        self.name = SVM_PARAMETERS[self.problem.svm][0]  # C, or else ν

    def misfit(self, other: Solved, with_b: bool = False) -> float:
        """In f, and in w relative to its length. A free b may be one of many, and is left out."""
        measured = self.measured
        errors = (self.f - other.g - other.b)[measured.counted] / measured.small_unit
        misfit = np.abs(errors).max() if with_b and measured.answer.has_b else np.ptp(errors) / 2
        if self.w is not None and other.w.any():
            misfit = max(misfit, np.linalg.norm(self.w - other.w) / np.linalg.norm(other.w))
        return float(misfit)

    def guess(
        self, other: Solved, findings: tuple[Finding, ...], usual: bool, fixes_b: bool = False
    ) -> Guess:
        """It is tested by each entry of w, and by b if that fits too."""
        misfit = self.misfit(other, fixes_b)
        b_fits = self.measured.answer.has_b and self.misfit(other, True) <= th.CLEARLY * misfit
        numbers = math.inf if self.w is None else len(self.w) + b_fits
        tested = numbers >= th.ENOUGH_NUMBERS and self.problem.n_rows > th.ENOUGH_ROWS
        return Guess(findings=findings, misfit=misfit, usual=usual, tested=tested)

    def best(self, error: float, found: Findings) -> list[Guess]:
        """From cheap to dear, until a usual mistake explains it."""
        problem, guesses = self.problem, list(self.of_scales())
        is_cheap = work_of(problem) <= th.MAX_WORK
        is_cheap &= problem.kernel == "linear" or problem.n_rows <= th.MAX_KERNEL_ROWS
        for stage in (self.of_usual_mistakes, self.of_values, self.of_two_mistakes) * is_cheap:
            if any(one.usual and found.is_exact(one) for one in found.choose(guesses, error)[:1]):
                break
            guesses += stage()
        return found.choose(guesses, error)

    def of_scales(self) -> Iterator[Guess]:
        best, counted = self.optimum, self.measured.counted
        centred = best.g[counted] - best.g[counted].mean()
        scale = float(self.f[counted] @ centred / (centred @ centred))
        if not (math.isfinite(scale) and scale):
            return
        norm = math.nan if self.w is None else float(np.linalg.norm(self.w))
        finding, usual = formulations.other_scale(self.problem, abs(scale), self.truth.rho, norm)
        findings: tuple[Finding, ...] = (formulations.other_sign(self.problem),) * (scale < 0)
        if math.isclose(scale, -1, rel_tol=th.ROUGHLY):
            scale, usual = -1.0, True
        else:
            findings += (finding,)
        scaled = Solved(None if best.w is None else scale * best.w, scale * best.g, scale * best.b)
        guess = self.guess(scaled, findings, usual)
        yield replace(guess, misfit=guess.misfit / min(abs(scale), 1.0))

    def solved(
        self, family: Family, value: float, findings: tuple[Finding, ...], usual: bool = True
    ) -> Iterator[Guess]:
        with suppress(SolverFailed):
            intercept = family.changes.get("intercept", self.problem.intercept)
            yield self.guess(family.solve(value), findings, usual, intercept != "free")

    def other_families(self) -> Iterator[tuple[Family, tuple[Finding, ...]]]:
        problem = self.problem
        for changes, findings in formulations.other_formulations(problem):
            yield Family(problem, self.name, **changes), findings
        if problem.is_plain:
            family = Family(problem, "C", **formulations.least_squares(problem))
            yield family, (mistakes.LEAST_SQUARES,)

    def of_usual_mistakes(self) -> Iterator[Guess]:
        problem, counted = self.problem, self.measured.counted
        Cs = list(mistakes.usual_Cs(problem).values())[: th.LIKELIEST * (self.name == "C")]
        if problem.svm == "c-svc" and (problem.y * self.f)[counted].min() > 1 - th.LARGEST_MISFIT:
            Cs[:0] = [math.inf] * math.isfinite(problem.C)
        for C in Cs:
            yield from self.solved(Family(problem, "C"), C, (mistakes.wrong_C(problem, C),))
        for family, findings in self.other_families():
            yield from self.solved(family, getattr(problem, self.name), findings)
        if problem.kernel in ("poly", "rbf"):
            kernels = KernelVariants(problem, self.truth.dual_coef, np.arange(0))
            for variant in list(kernels.other_gammas())[: th.LIKELIEST]:
                findings = (kernels.finding(variant),)
                yield from self.solved(Family(problem, "gamma"), variant.gamma, findings)

    def of_values(self) -> Iterator[Guess]:
        for name in ("C", "nu", "epsilon"):
            if name in SVM_PARAMETERS[self.problem.svm]:
                yield from self.fitted(Family(self.problem, name), ())

    def of_two_mistakes(self) -> Iterator[Guess]:
        """Another loss or intercept, and another C too."""
        if self.name == "C" and work_of(self.problem) <= th.QUICK_WORK:
            for family, findings in self.other_families():
                if "class_weight" not in family.changes or "loss" in family.changes:
                    yield from self.fitted(family, findings)

    def fitted(self, family: Family, findings: tuple[Finding, ...]) -> Iterator[Guess]:
        """The C, ν or ε that gives w its length. A range may do so: usual values are tried too."""
        problem, name = self.problem, family.name
        if self.w is None or not self.w.any():
            return
        start = getattr(problem, name) or self.measured.unit
        start = start if math.isfinite(start) else float(self.truth.alpha.max())
        grows = name != "epsilon" and problem.svm != "nu-svc"
        with suppress(SolverFailed):
            fitted = family.fit(start, float(np.linalg.norm(self.w)), grows)
            usual = mistakes.usual_Cs(problem).values() if name == "C" else [float(f"{fitted:.1g}")]
            near = [value for value in usual if abs(math.log(value / fitted)) < th.NEAR_LOG_C]
            for used in (*near, *[0.0] * (name == "epsilon"), fitted):
                if not math.isclose(used, getattr(problem, name), rel_tol=th.ROUGHLY):
                    finding = formulations.other_value(problem, name, used)
                    is_usual = used != fitted or mistakes.is_round(used)
                    yield from self.solved(family, used, (*findings, finding), is_usual)
