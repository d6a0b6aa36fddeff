"""The neighbouring problems that an α may solve."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from qp_svm.errors import BadInput
from qp_svm.kernels import gram
from qp_svm.problem import SVM_PARAMETERS
from validation.diagnosis import formulations, mistakes
from validation.diagnosis import thresholds as th
from validation.diagnosis.dual_fit import DualFit, DualGuess
from validation.diagnosis.finding import Finding, Rule
from validation.diagnosis.findings import Findings
from validation.diagnosis.kernel_variants import KernelVariants
from validation.measuring import Measurement


class DualNeighbours(DualFit):
    def __init__(self, measured: Measurement) -> None:
        super().__init__(measured)
        self.sizes, self.weights = np.abs(self.coef), self.problem.weights
        self.shares = self.sizes / np.where(self.weights > 0, self.weights, np.inf)  # as C is
        self.is_support = self.sizes > th.DUST * self.sizes.max()
        cap = self.problem.C if self.problem.loss == "hinge" else math.inf
        self.is_below_cap = measured.counted & (self.shares < cap * (1 - th.DUST))
        self.uses, self.rows = SVM_PARAMETERS[self.problem.svm], self.sample()
        self.kernels = KernelVariants(self.problem, self.coef, self.rows)

    def best(self, found: Findings) -> list[DualGuess]:
        """The best explanations of equal merit: with one fault, or two if one leaves error."""
        if not self.sizes.any():
            return []
        error, caps = self.as_given.misfit, list(self.of_caps())
        singles = [*self.of_rounding(), *caps, *self.of_values(), *self.of_formulations()]
        singles += [*self.of_scales(), *self.of_kernels(self.as_given), *self.of_losses()]
        chosen = found.choose(singles, error)
        if not (chosen and chosen[0].misfit <= th.LITTLE_LEFT * min(found.tol, error)):
            pairs = [guess for cap in caps if cap.tested for guess in self.of_kernels(cap)]
            least = min(guess.misfit for guess in [self.as_given, *caps, *chosen])
            chosen = found.choose(pairs, least) or chosen or list(self.pinned(found))
        return chosen

    def changed(
        self, changes: dict[str, Any], *findings: Finding, **fields: Any
    ) -> Iterator[DualGuess]:
        with suppress(BadInput):  # such as a ν above 1
            yield self.guess(self.problem.replace(**changes), findings=findings, **fields)

    def of_formulations(self) -> Iterator[DualGuess]:
        tested = bool(self.is_support.sum() >= th.ENOUGH_ROWS)
        for changes, findings in formulations.other_formulations(self.problem):
            yield from self.changed(changes, *findings, tested=tested)

    def of_caps(self) -> Iterator[DualGuess]:
        """The bound that α really stops at: none, another C, or one for each class."""
        problem, shares, cap = self.problem, self.shares, float(self.shares.max())
        if "C" not in self.uses or problem.loss != "hinge":
            return
        if cap > problem.C * (1 + th.DUST):
            message = (
                f"α reaches {cap:.4g}, above C = {problem.C:g}: it solves the hard-margin problem, "
                "as when the upper bound is not applied."
            )
            values, rules = {"largest": cap, "C": problem.C}, (mistakes.HARD_MARGIN,)
            finding = Finding("box-violated", message, values, rules=rules)
            yield from self.changed({"C": 2 * cap}, finding, tested=True)
            for C in list(mistakes.usual_Cs(problem).values())[: th.LIKELIEST]:
                if cap < C:  # no α reaches it, so only other cases can show it
                    finding = mistakes.wrong_C(problem, C)
                    yield from self.changed({"C": C}, finding, usual=False, tested=False)
        usual = mistakes.is_usual_C(problem, cap)
        is_shared = (shares > cap * (1 - th.DUST)).sum() > 1  # one row alone shows no bound
        tested = bool(self.is_support.sum() >= th.ENOUGH_ROWS and (usual or is_shared))
        if not mistakes.is_one(cap / problem.C) and (usual or is_shared):
            finding = mistakes.wrong_C(problem, cap)
            yield from self.changed({"C": cap}, finding, usual=usual, tested=tested)
        if problem.svm == "c-svc":
            caps = [float(shares[problem.y == sign].max()) for sign in (-1, 1)]
            at_caps = np.isclose(shares[:, None], caps, th.SAME_VALUE, atol=0).sum(axis=0)
            if at_caps.min() >= th.ENOUGH_NUMBERS and 0 < min(caps) < cap * (1 - th.SAME_VALUE):
                finding, usual = mistakes.class_weights(problem, *caps)
                weights = np.where(problem.y > 0, caps[1], caps[0]) * self.weights
                changes = {"C": 1, "sample_weight": weights, "class_weight": None}
                yield from self.changed(changes, finding, usual=usual, tested=True)

    def pinned(self, found: Findings) -> Iterator[DualGuess]:
        """A bound that many α of both classes press against, though they solve no problem."""
        problem, cap = self.problem, float(self.shares.max())
        if not problem.is_plain or mistakes.is_one(cap / problem.C):
            return
        at_cap, asked = np.isclose(self.shares, cap, th.CLIPPED, atol=0), problem.y - self.g
        positive, negative = (np.unique(asked[at_cap & (problem.y == sign)]) for sign in (1, -1))
        finding = mistakes.wrong_C(problem, cap, "Many α of both classes stop exactly at")
        if (
            min(len(positive), len(negative)) >= th.ENOUGH_NUMBERS
            and np.median(positive) - np.median(negative) > th.LARGEST_MISFIT
            and found.allows(finding)
        ):
            yield from (replace(guess, misfit=0.0) for guess in self.changed({"C": cap}, finding))

    def of_values(self) -> Iterator[DualGuess]:
        """Another ν or ε, each read off the answer."""
        problem, values = self.problem, {}
        if "nu" in self.uses:  # Σα = νn, where a ν-SVC's α are divided by ρ, as its cap of 1 is
            cap = self.shares.max() if problem.svm == "nu-svc" else problem.C
            values["nu"] = min(float(self.sizes.sum() / self.weights.sum() / cap), 1.0)
        if "epsilon" in self.uses:
            values["epsilon"] = self.tube()
        for name, used in values.items():
            # A regressor's first steps put its farthest rows at their caps, as a wider tube does.
            is_wider = used > problem.epsilon if name == "epsilon" else used < problem.nu
            by_chance = problem.is_regressor and is_wider
            by_chance &= bool((self.is_support & self.is_below_cap).sum() < th.ENOUGH_NUMBERS)
            if not math.isclose(used, getattr(problem, name), rel_tol=th.ROUGHLY):
                yield from self.changed(
                    {name: used},
                    formulations.other_value(problem, name, used),
                    usual=mistakes.is_round(used) and not by_chance,
                    tested=bool(self.is_support.sum() >= th.ENOUGH_ROWS) and not by_chance,
                )

    def tube(self) -> float:
        """The shortest decimal among the ε that the rows allow, with the b that suits them best."""
        problem = self.problem
        errors = problem.y - self.g
        if problem.loss != "hinge":
            errors = errors - np.sign(self.coef) * self.shares / (2 * problem.C)
        beyond = np.abs(errors - (self.measured.b or 0.0))
        least, most = sorted(
            [beyond[self.is_below_cap].max(initial=0.0), beyond[self.is_support].min()]
        )
        middle = float(least + most) / 2
        short = (round(middle, places) for places in range(th.MOST_PLACES))
        return next((value for value in short if least <= value <= most), middle)

    def of_scales(self) -> Iterator[DualGuess]:
        """Its coefficients are a multiple of the optimum's; or K is, as a misplaced ½ makes it."""
        problem, truth = self.problem, self.measured.truth
        yield self.guess(factor=-1.0, findings=(formulations.other_sign(problem),))
        right = np.abs(truth.dual_coef).sum() if truth else 0.0
        scale = float(self.sizes.sum() / right) if right else 1.0
        if not math.isclose(scale, 1, rel_tol=th.ROUGHLY):  # one wrong α moves a sum that far
            rho, norm = truth.rho if truth else None, math.sqrt(abs(self.coef @ self.g))
            finding, usual = formulations.other_scale(problem, scale, rho, norm)
            usual |= problem.is_plain and mistakes.is_one(self.sizes.sum(), self.sizes.max())
            yield self.guess(factor=1 / scale, findings=(finding,), usual=usual)
        for factor, how in ((2.0, "lacks its ½"), (0.5, "is halved twice")) * ("C" in self.uses):
            message = (
                f"It solves the problem with K multiplied by {factor:g}, as when the dual's term "
                f"½ ΣΣ α α y y K {how}."
            )
            rules = (Rule("objective", how),)
            findings = (Finding("wrong-kernel", message, {"factor": factor}, rules=rules),)
            yield self.guess(g=factor * self.g, findings=findings)

    def of_rounding(self) -> Iterator[DualGuess]:
        support = np.flatnonzero(self.coef)
        if self.problem.n_rows * len(support) <= th.MAX_ENTRIES:
            g = gram(self.problem, None, support).astype(np.float32) @ self.coef[support]
            guess = self.guess(g=g, findings=(mistakes.FLOAT32,))
            yield from [guess] * (guess.misfit <= th.CLEARLY * th.FINISHED)

    def of_kernels(self, cap: DualGuess) -> Iterator[DualGuess]:
        """Another kernel, or a ridge on its diagonal, on top of what `cap` has changed."""

        def on_all_rows(sampled: np.ndarray) -> np.ndarray:
            g = np.full(len(self.g), np.nan)
            g[self.rows] = np.where(np.isfinite(sampled), sampled, th.DIVERGED)
            return g

        def misfit(sampled: np.ndarray) -> float:
            return self.guess(cap.problem, on_all_rows(sampled), tested=False).violation

        for variant in self.kernels.candidates(misfit, self.measured.answer.stated_kernel):
            findings = (self.kernels.finding(variant), *cap.findings)
            usual = cap.usual and (bool(variant.how) or mistakes.is_round(variant.gamma))
            g = on_all_rows(self.kernels.g(variant))
            yield self.guess(cap.problem, g, findings=findings, usual=usual)
        rows = self.measured.form.rows[cap.is_free]
        ridge = _slope(self.coef[rows], cap.low[cap.is_free])
        if ridge > 0 and all(finding.code == "wrong-C" for finding in cap.findings):
            is_power = math.isclose(ridge, 10 ** round(math.log10(ridge)), rel_tol=th.ROUGHLY)
            findings, g = (mistakes.ridge(ridge), *cap.findings), self.g + ridge * self.coef
            yield self.guess(cap.problem, g, findings=findings, usual=cap.usual and is_power)

    def of_losses(self) -> Iterator[DualGuess]:
        """The squared loss with another C, read off α = 2Cξ; and ridge regression on the labels."""
        problem, rows = self.problem, self.is_support
        if "loss" not in self.uses or math.isinf(problem.C):
            return
        asked = problem.y - self.g - np.sign(self.coef) * problem.epsilon * problem.is_regressor
        slope = _slope((np.sign(self.coef) * self.shares)[rows], asked[rows])
        if slope <= 0:
            return
        C, tested = 1 / (2 * slope), bool(rows.sum() >= th.ENOUGH_ROWS)
        if problem.is_plain:
            finding = replace(mistakes.LEAST_SQUARES, values={"ridge": slope})
            changes = formulations.least_squares(problem) | {"C": C}
            yield from self.changed(changes, finding, usual=False, tested=tested)
        if not math.isclose(C, problem.C, rel_tol=th.ROUGHLY):
            findings = [mistakes.other_loss(problem)] * (problem.loss == "hinge")
            findings.append(mistakes.wrong_C(problem, C))
            changes, usual = {"loss": "squared-hinge", "C": C}, mistakes.is_usual_C(problem, C)
            yield from self.changed(changes, *findings, usual=usual, tested=tested)


def _slope(x: np.ndarray, z: np.ndarray) -> float:
    """Of the least-squares line through (x, z); 0 if there is none."""
    if len(x) < 2:
        return 0.0
    x = x - x.mean()
    slope = x @ (z - z.mean()) / (x @ x)
    return float(slope) if np.isfinite(slope) else 0.0
