"""Which neighbouring problem α solves, if any. Its KKT conditions tell, so nothing is solved."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qp_svm import Problem
from validation.diagnosis.evidence import (
    Guess,
    convincing,
    is_round,
    least_squares,
    name_of,
    squared_hinge,
    usual_Cs,
    wrong_C,
    wrong_scale,
)
from validation.diagnosis.kernel_variants import KernelVariants
from validation.verdict.report import Finding

DUST = 1e-3  # of a row's unit: nearer to a bound than this counts as on it
ENOUGH_ROWS = 5  # with fewer on the margin, b and one fitted value can match nearly anything
MAX_ENTRIES = 2 * 10**6  # of a kernel block; larger problems are sampled


def asked_b(
    alpha: np.ndarray, upper: np.ndarray, y: np.ndarray, g: np.ndarray, dust: float = DUST
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest b that each row allows. At an optimum some b suits them all."""
    slack = dust * np.minimum(np.abs(alpha).max(), upper)
    above_zero, below_cap = (alpha > slack) & (upper > 0), alpha < upper - slack
    can_rise, can_fall = np.where(y > 0, [below_cap, above_zero], [above_zero, below_cap])
    return np.where(can_rise, y - g, -np.inf), np.where(can_fall, y - g, np.inf)


@dataclass(frozen=True, eq=False, kw_only=True)
class DualGuess(Guess):
    upper: np.ndarray  # the bounds that the solver used
    g: np.ndarray  # f − b as the solver saw it, on the sampled rows
    ridge: np.ndarray | float = 0.0  # what it added to each K_ii
    scale: float = 1.0
    by_class: bool = False  # whether each class has a C of its own
    signed: bool = False  # whether that problem lets α be negative


class DualNeighbours:
    def __init__(
        self, problem: Problem, alpha: np.ndarray, g: np.ndarray, stated_kernel: dict[str, Any]
    ) -> None:
        self.problem, self.whole_alpha, self.stated_kernel = problem, alpha, stated_kernel
        self.rows = rows = _sample(problem, alpha, g)
        self.alpha, self.y, self.g = alpha[rows], problem.y[rows], g[rows]
        weights = problem.sample_weight
        self.weights = np.ones(problem.n_rows) if weights is None else weights
        self.kernels = KernelVariants(problem, alpha * problem.y, rows)
        self.balanced = abs(alpha @ problem.y) <= DUST * np.abs(alpha).max()
        self.as_given = self.guess(problem.upper, self.g)

    def best(self, tol: float, b: float | None) -> list[DualGuess]:
        """The best explanations of equal merit: with one fault, or two if one leaves error."""
        only_unbalanced = not self.balanced and self.as_given.misfit <= tol
        if only_unbalanced or not self.whole_alpha.any():
            return []
        error, bounds = self.as_given.misfit, list(self.other_bounds())
        singles = [*bounds, *self.scaled(), *self.other_objectives(self.as_given)]
        singles += [*self.squared_hinge(), *self.least_squares()]
        found = convincing(singles, error, b)
        if found and found[0].misfit <= min(tol, error) / 10:
            return found
        pairs = [
            guess for bound in bounds if bound.tested for guess in self.other_objectives(bound)
        ]
        pairs = [guess for guess in pairs if guess.tested or guess.usual]
        least = min(guess.misfit for guess in [self.as_given, *bounds, *found])
        # Gradient steps move a whole class alike, so only one bound for both classes counts.
        pinned = [
            bound for bound in bounds if not bound.by_class and self.is_pinned_at(bound.upper)
        ]
        return convincing(pairs, least, b) or found or pinned[:1]

    def is_pinned_at(self, upper: np.ndarray) -> bool:
        """Whether many rows of both classes sit exactly on this bound, and press against it.

        That shows the bound even in an α too unfinished to fit any problem.
        """
        upper, asked = upper[self.rows], self.y - self.g
        pinned = (upper > 0) & np.isclose(self.alpha, upper, rtol=1e-9, atol=0)
        positive, negative = (np.unique(asked[pinned & (self.y == sign)]) for sign in (1, -1))
        enough = (
            min(len(positive), len(negative)) >= 2 and len(positive) + len(negative) > ENOUGH_ROWS
        )
        return bool(self.balanced and enough and np.median(positive) - np.median(negative) > 0.2)

    def b_range(self, upper: np.ndarray, g: np.ndarray) -> tuple[float, float]:
        """The greatest lower and least upper bound on b. They cross by the KKT violation."""
        low, high = asked_b(self.alpha, upper[self.rows], self.y, g)
        return float(low.max()), float(high.min())

    def misfit(self, upper: np.ndarray, g: np.ndarray) -> float:
        low, high = self.b_range(upper, g)
        unit = np.minimum(np.abs(self.whole_alpha).max(), np.where(upper > 0, upper, np.inf))
        outside = np.maximum(self.whole_alpha - upper, -self.whole_alpha) / np.maximum(unit, 1e-300)
        misfit = max((low - high) / 2, outside.max(), 0.0)
        return float(misfit) if np.isfinite(g).all() else math.inf

    def guess(
        self, upper: np.ndarray, g: np.ndarray, fitted: float | None = None, **fields: Any
    ) -> DualGuess:
        """A guess with its misfit. `fitted` is a value chosen to fit, not a usual mistake."""
        seen = g + fields.get("ridge", 0.0) * self.alpha * self.y
        misfit, scale = self.misfit(upper, seen), fields.get("scale", 1.0)
        low, high = (scale * end for end in self.b_range(upper, seen))
        fields.setdefault("tested", len(np.unique(self.g[self.free(upper)])) >= ENOUGH_ROWS)
        # Where f − b is small, every row is near the margin whatever α is. So a guess gains
        # nothing by shrinking it, and a fitted value has to be right relative to it.
        spread, given = (min(1.0, float(np.ptp(values)) / 2) for values in (g, self.g))
        if fitted is not None or given < 1:
            misfit *= max(1.0, (given if fitted is None else 1.0) / (spread or 1e-300))
        if fitted is not None:
            fields["usual"] = not fields["tested"] and is_round(fitted)
            if not (fields["tested"] or fields["usual"] or scale != 1):
                misfit = math.inf
        return DualGuess(misfit=misfit, b_range=(low, high), upper=upper, g=g, **fields)

    def free(self, upper: np.ndarray) -> np.ndarray:
        low, high = asked_b(self.alpha, upper[self.rows], self.y, self.g)
        return np.isfinite(low) & np.isfinite(high)

    def other_bounds(self) -> Iterator[DualGuess]:
        """The bound that α really stops at: none, another C, no weights, or one for each class."""
        problem, alpha, counted = self.problem, self.whole_alpha, self.weights > 0
        shares = np.where(counted, alpha / np.where(counted, self.weights, 1), 0)
        cap, usual = float(shares.max()), usual_Cs(problem)
        if cap > problem.C * (1 + DUST):
            message = (
                f"α reaches {cap:.4g}, above C = {problem.C:g}: it solves the hard-margin problem, "
                "so the upper bound is not applied."
            )
            finding = Finding("box-violated", message, {"largest": cap, "C": problem.C})
            yield self.guess(np.where(counted, np.inf, 0), self.g, findings=(finding,), tested=True)
        if cap > 0 and not math.isclose(cap, problem.C, rel_tol=DUST):
            name = name_of(cap, usual)
            yield self.bounded(cap * self.weights, wrong_C(problem, cap, name), name, cap)
        if problem.sample_weight is not None and np.ptp(problem.sample_weight) > 0:
            message = "It ignores the sample weights: each row's bound should be C × its weight."
            finding = Finding("wrong-C", message, {"used": problem.C, "C": problem.C})
            yield self.bounded(np.full(len(alpha), problem.C), finding, "unweighted", problem.C)
        negative, positive = (float(shares[problem.y == sign].max()) for sign in (-1, 1))
        if min(negative, positive) > 0 and not math.isclose(negative, positive, rel_tol=DUST):
            balanced = (problem.y < 0).sum() * negative / ((problem.y > 0).sum() * positive)
            name = " (balanced class weights)" if math.isclose(balanced, 1, rel_tol=DUST) else None
            message = (
                f"It uses C = {positive:.4g} for class +1 and {negative:.4g} for class −1"
                f"{name or ''}; C should be {problem.C:g} for both."
            )
            finding = Finding("wrong-C", message, {"used": positive, "C": problem.C})
            upper = np.where(problem.y > 0, positive, negative) * self.weights
            at_caps = [np.isclose(shares, c, rtol=1e-5, atol=0).sum() for c in (negative, positive)]
            if min(at_caps) >= 3:
                yield replace(self.bounded(upper, finding, name, positive), by_class=True)

    def bounded(self, upper: np.ndarray, finding: Finding, name: str | None, C: float) -> DualGuess:
        at_cap = (upper > 0) & (self.whole_alpha >= upper * (1 - DUST))
        tested = bool(at_cap.sum() + self.free(upper).sum() >= ENOUGH_ROWS)
        tested &= at_cap.sum() > 1 or name is not None  # any α has a largest entry
        return self.guess(upper, self.g, None if name else C, findings=(finding,), tested=tested)

    def scaled(self) -> Iterator[DualGuess]:
        """α = s·α*: s is read off the bound, or off the support vectors if none is at it."""
        upper, support = self.problem.upper, self.free(np.where(self.weights > 0, np.inf, 0))
        norm = math.sqrt(abs(self.alpha * self.y @ self.g))
        slope = _slope(self.g[support], self.y[support])
        at_bound = float((self.whole_alpha / np.where(upper > 0, upper, np.inf)).max())
        for scale in (at_bound, 1 / slope if slope else 0.0):
            if scale > 0 and not math.isclose(scale, 1, rel_tol=DUST):
                sizes = (norm, self.whole_alpha.sum(), self.whole_alpha.max(), scale / 2, scale * 2)
                usual = np.isclose(sizes, 1, rtol=1e-3, atol=0).any()
                findings = (wrong_scale("α", scale, norm),)
                fitted = None if usual else scale
                yield self.guess(
                    upper * scale, self.g / scale, fitted, findings=findings, scale=scale
                )

    def other_objectives(self, bounds: DualGuess) -> Iterator[DualGuess]:
        """Another kernel, or a ridge on its diagonal, under the given bounds."""
        upper = bounds.upper
        # Two faults at once are only as usual as the less usual of them.
        fitted_C = None if bounds.usual else float(upper.max())
        for variant in self.kernels.candidates(lambda g: self.misfit(upper, g), self.stated_kernel):
            findings = (self.kernels.finding(variant), *bounds.findings)
            fitted = fitted_C if variant.how else variant.gamma
            caution = 1 if bounds.usual else 5
            yield self.guess(
                upper, self.kernels.g(variant), fitted, findings=findings, caution=caution
            )
        free = self.free(upper)
        ridge = _slope((self.alpha * self.y)[free], (self.y - self.g)[free])
        if (
            ridge > 0
            and (self.balanced or is_round(ridge))
            and all(finding.code == "wrong-C" for finding in bounds.findings)
        ):
            message = (
                f"It solves the problem with {ridge:.3g} added to the diagonal of K. A ridge that "
                "large changes the answer: remove it, or make it far smaller."
            )
            findings = (Finding("ridge", message, {"ridge": ridge}), *bounds.findings)
            power_of_ten = math.isclose(math.log10(ridge), round(math.log10(ridge)), abs_tol=4e-3)
            fitted, caution = (fitted_C, 1) if power_of_ten else (ridge, 5)
            yield self.guess(upper, self.g, fitted, findings=findings, ridge=ridge, caution=caution)

    def squared_hinge(self) -> Iterator[DualGuess]:
        """Σ C ξ² has the hard-margin dual with 1/(2C) added to the diagonal."""
        upper = np.where(self.weights > 0, np.inf, 0)
        C, ridge = self.loss_weight(self.free(upper))
        if C > 0:
            usual = name_of(C / self.problem.C, {"C": 1.0, "C/2": 0.5}, within=0.02)
            # With no α beyond C, a ridge gives the same α, and is likelier unless C fits.
            if usual or (self.whole_alpha > self.problem.upper * (1 + DUST)).any():
                findings = (squared_hinge(self.problem, C),)
                guess = self.guess(
                    upper, self.g, None if usual else C, findings=findings, ridge=ridge
                )
                if guess.misfit < self.misfit(upper, self.g) / 4:  # else it is the hard margin
                    yield guess

    def least_squares(self) -> Iterator[DualGuess]:
        """Ridge regression on the labels: every row has y f = 1 − α/(2C), whatever α's sign."""
        counted = self.weights[self.rows] > 0
        C, ridge = self.loss_weight(counted)
        if C > 0 and self.alpha.min() < -DUST * self.alpha.max():
            errors = (self.y - self.g - ridge * self.alpha * self.y)[counted]
            yield DualGuess(
                findings=(least_squares(C),),
                misfit=float(np.ptp(errors)) / 2,
                b_range=(float(errors.max()), float(errors.min())),
                usual=False,
                tested=counted.sum() >= ENOUGH_ROWS,
                upper=np.where(self.weights > 0, np.inf, 0),
                g=self.g,
                ridge=ridge,
                signed=True,
            )

    def loss_weight(self, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """The C for which 1 − y f = α / (2 C weight) on these rows, and each row's ridge."""
        inverse = 1 / np.where(self.weights > 0, self.weights, np.inf)[self.rows]
        slope = _slope((self.alpha * self.y * inverse)[rows], (self.y - self.g)[rows])
        return 1 / (2 * slope) if slope else 0.0, slope * inverse


def _slope(x: np.ndarray, z: np.ndarray) -> float:
    """Of the least-squares line through (x, z); 0 if there is none."""
    if len(x) < 2:
        return 0.0
    x = x - x.mean()
    slope = x @ (z - z.mean()) / (x @ x)
    return float(slope) if np.isfinite(slope) else 0.0


def _sample(problem: Problem, alpha: np.ndarray, g: np.ndarray) -> np.ndarray:
    """All rows; or on large data some free ones, the worst violators and some of the rest."""
    count = max(MAX_ENTRIES // max(int(np.count_nonzero(alpha)), 1), 90)
    if count >= problem.n_rows:
        return np.arange(problem.n_rows)
    low, high = asked_b(alpha, np.minimum(problem.upper, alpha.max()), problem.y, g)
    free = np.flatnonzero(np.isfinite(low) & np.isfinite(high))
    spaced = np.linspace(0, problem.n_rows - 1, count // 3).astype(int)
    extremes = [np.argsort(-low)[: count // 6], np.argsort(high)[: count // 6], [alpha.argmax()]]
    return np.unique(np.concatenate([free[:: len(free) * 3 // count + 1], spaced, *extremes]))
