"""Find the mistakes that explain an answer with α. We test KKT conditions, and solve nothing.

Here g is f − b. A cap is an upper bound on α. A row is free if 0 < α < cap. `thresholds.py`
explains "guess" and "misfit".
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.formulations import formulation_of
from qp_svm.kernels import gram
from qp_svm.margins import bounds_on_b
from validation.diagnosis import catalogue
from validation.diagnosis import thresholds as th
from validation.diagnosis.catalogue import Mistake
from validation.diagnosis.class_weights import Cs_by_class, largest_by_class
from validation.diagnosis.kernel_variants import KernelVariants
from validation.diagnosis.weighing import Diagnosis, Guess, with_ranges
from validation.measuring import Measurement, residuals


@dataclass(frozen=True, eq=False, kw_only=True)
class DualGuess(Guess):
    """A guess, with the bounds that the KKT conditions of its problem put on b."""

    problem: Problem  # the problem that the solver may have solved
    g: np.ndarray  # f − b in that problem; NaN on the rows that were not sampled
    low: np.ndarray  # the least b that each variable allows
    high: np.ndarray  # the greatest b that each variable allows
    b_range: tuple[float, float]  # the b that all variables allow; low > high if there is none
    violation: float  # the error in the margin conditions only; `misfit` includes α's constraints

    @property
    def is_free(self) -> np.ndarray:
        return np.isfinite(self.low) & np.isfinite(self.high)


class ByKKT:
    """Tests mistakes against one answer's coefficients."""

    def __init__(self, measured: Measurement) -> None:
        assert measured.expansion is not None
        self.measured, self.problem = measured, measured.problem
        self.coef, self.g = measured.expansion.coef, measured.expansion.g
        self.sizes, weights = np.abs(self.coef), self.problem.weights
        self.per_weight = self.sizes / np.where(weights > 0, weights, np.inf)  # to compare with C
        self.is_support = self.sizes > th.DUST * self.sizes.max()
        self.has_many_rows = bool(self.is_support.sum() >= th.ENOUGH_ROWS)
        cap = self.problem.C if self.problem.loss == "hinge" else math.inf
        self.is_below_cap = measured.counted & (self.per_weight < cap * (1 - th.DUST))
        self.as_given = self.fit(self.problem, self.g)
        self.rows = self._sample()
        self.kernels = KernelVariants(self.problem, self.coef, self.rows)

    def best(self, found: Diagnosis) -> list[DualGuess]:
        """Return the best guess, and perhaps a second. Try single mistakes first, then pairs."""
        if not self.sizes.any():
            return []
        error, caps = self.as_given.misfit, list(filter(None, self._of_caps()))
        singles = [
            *(self._of_float32(), *caps, *self._of_values(), *self._of_formulations()),
            *(*self._of_scales(), *self._of_kernels(self.as_given), *self._of_losses()),
        ]
        chosen = found.choose(filter(None, singles), error)
        if not (chosen and chosen[0].misfit <= th.LITTLE_LEFT * min(found.tol, error)):
            pairs = [guess for cap in caps if cap.tested for guess in self._of_kernels(cap)]
            least = min(guess.misfit for guess in [self.as_given, *caps, *chosen])
            chosen = found.choose(filter(None, pairs), least) or chosen
        if not chosen:
            return self._pinned(found)
        shown = found.best_and_rival(chosen)
        return with_ranges(shown, self.problem, error, self.test)

    # These methods test one guess.

    def test(self, *mistakes: Mistake, tested: bool | None = None) -> DualGuess | None:
        """Test the answer on the problem that these mistakes give. None if it is invalid (ν > 1).

        If `tested` is None, the guess is marked as tested when it has enough free rows.
        """
        changes, g, scale = catalogue.joint_changes(mistakes), self.g, 1.0
        changes.pop("gamma", None)  # Another γ is applied through g, below.
        for mistake in mistakes:
            if mistake.kernel is not None:
                g = self._on_all_rows(self.kernels.g(mistake.kernel))
            g = mistake.K_factor * g + mistake.ridge * self.coef
            scale *= mistake.scale
        try:
            problem = self.problem.replace(**changes) if changes else self.problem
        except BadInput:
            return None
        guess = self.fit(problem, g, mistakes, scale)
        return guess if tested is None else replace(guess, tested=tested)

    def fit(
        self,
        problem: Problem,
        g: np.ndarray,
        mistakes: tuple[Mistake, ...] = (),
        scale: float = 1.0,
        dust: float = th.DUST,
    ) -> DualGuess:
        """Measure how far the coefficients, divided by `scale`, are from solving `problem`."""
        answer, formulation, g = self.measured.answer, formulation_of(problem), g / scale
        form, (alpha, rho) = formulation.form, formulation.alpha_from(self.coef / scale)
        if problem is self.problem and scale == 1 and answer.alpha is not None:
            alpha, rho = answer.alpha, answer.scale
        low, high = _b_allowed_by_each(problem, alpha, rho, g, dust)
        b_range, violation = _b_allowed_by_all(problem, alpha, low, high)
        violation /= self.measured.unit

        largest = np.abs(alpha).max() or th.TINY
        units = np.minimum(largest, np.where(form.active, form.upper, np.inf))
        unbalanced = residuals.equality(form, alpha) / largest if form.sums else 0.0
        misfit = max(violation, residuals.box(form, alpha, units).max(), unbalanced)
        # If g is nearly constant, the KKT conditions nearly hold for any α. So we divide the misfit
        # by the spread of g. Otherwise a guess could win only because it makes g flat.
        spread = self._spread(g)
        full = self._spread(self.g) if all(mistake.usual for mistake in mistakes) else 1.0
        misfit *= max(1.0, full / (spread or th.TINY))

        free_rows = form.rows[np.isfinite(low) & np.isfinite(high)]
        return DualGuess(
            mistakes=mistakes,
            misfit=float(misfit) if math.isfinite(misfit + spread) else math.inf,
            tested=len(np.unique(self.g[free_rows])) >= th.ENOUGH_ROWS,
            # Only a free row gives an equation about K, and one such equation is used to find b.
            is_blind=len(free_rows) <= len(form.sums) and any(map(_guesses_at_K, mistakes)),
            problem=problem,
            g=g,
            low=low,
            high=high,
            b_range=b_range,
            violation=violation,
        )

    def _spread(self, g: np.ndarray) -> float:
        """Return half the range of g, in units of f, but at most 1. NaN entries are ignored."""
        return min(1.0, (np.fmax.reduce(g) - np.fmin.reduce(g)) / self.measured.unit / 2)

    def _sample(self) -> np.ndarray:
        """Choose the rows to test: all, or on large data a mix of free, worst and other rows."""
        n, given, rows = self.problem.n_rows, self.as_given, self.measured.form.rows
        count = max(th.MAX_ENTRIES // max(int(np.count_nonzero(self.coef)), 1), th.FEWEST_SAMPLED)
        if count >= n:
            return np.arange(n)
        sizes = self.sizes / self.sizes.max()
        free = np.flatnonzero((sizes > th.DUST) & (sizes < 1 - th.DUST))
        worst = [rows[np.argsort(ends)[: count // 6]] for ends in (-given.low, given.high)]
        spaced = np.linspace(0, n - 1, count // 3).astype(int)
        return np.unique(np.concatenate([free[:: len(free) * 3 // count + 1], spaced, *worst]))

    def _on_all_rows(self, sampled: np.ndarray) -> np.ndarray:
        g = np.full(len(self.g), np.nan)
        g[self.rows] = np.where(np.isfinite(sampled), sampled, th.DIVERGED)
        return g

    # These methods propose mistakes. Values such as the wrong C are estimated from the answer.

    def _of_formulations(self) -> Iterator[DualGuess | None]:
        for mistakes in catalogue.other_formulations(self.problem):
            yield self.test(*mistakes, tested=self.has_many_rows)

    def _of_caps(self) -> Iterator[DualGuess | None]:
        """Try other upper bounds on α: no bound, another C, or one C for each class."""
        problem, cap = self.problem, float(self.per_weight.max())
        if not (problem.uses("C") and problem.loss == "hinge" and 0 < cap < math.inf):
            return
        if cap > problem.C * (1 + th.DUST):
            yield self.test(catalogue.no_upper_bound(problem, cap), tested=True)
            for C in list(catalogue.usual_Cs(problem).values())[: th.LIKELIEST]:
                if cap < C:  # No α reaches this C, so only other cases can confirm it.
                    yield self.test(
                        replace(catalogue.other_C(problem, C), usual=False), tested=False
                    )
        mistake = catalogue.other_C(problem, cap)
        # One largest α is no evidence of a bound.
        is_shared = (self.per_weight > cap * (1 - th.DUST)).sum() > 1
        if not catalogue.is_one(cap / problem.C) and (mistake.usual or is_shared):
            yield self.test(mistake, tested=self.has_many_rows)
        if problem.is_classifier:
            yield self._of_class_weights()

    def _of_class_weights(self) -> DualGuess | None:
        """Try a C for each class. Many α of each class must be at it, or the match be exact."""
        problem, caps = self.problem, largest_by_class(self.problem, self.coef)
        at_caps = np.isclose(self.per_weight[:, None], caps, th.SAME_VALUE, atol=0).sum(axis=0)
        if not 0 < min(caps) < max(caps) * (1 - th.SAME_VALUE):
            return None
        if at_caps.min() >= th.ENOUGH_NUMBERS:
            return self.test(catalogue.class_weights(problem, caps), tested=True)

        def fits(Cs: list[float]) -> bool:
            guess = self.test(catalogue.class_weights(problem, Cs))
            return guess is not None and guess.misfit <= th.CLEARLY * th.FINISHED

        mistake = Cs_by_class(problem, caps, fits)
        guess = mistake and self.test(mistake, tested=self.has_many_rows)
        # If a solver stops early on one α, that α looks like a cap. So we need more evidence.
        if guess and (guess.usual or at_caps.max() > 1 or guess.misfit <= th.SAME_FORMULA):
            return guess
        return None

    def _pinned(self, found: Diagnosis) -> list[DualGuess]:
        """Guess a wrong C if many α of both classes are at it, even though they are not optimal."""
        problem, cap = self.problem, float(self.per_weight.max())
        if not problem.is_plain or math.isclose(cap, problem.C, rel_tol=th.ROUGHLY):
            return []
        if (self.coef * problem.y).min() < -th.DUST * self.sizes.max():  # some α are negative
            return []
        at_cap, asked = np.isclose(self.per_weight, cap, th.CLIPPED, atol=0), problem.y - self.g
        positive, negative = (np.unique(asked[at_cap & (problem.y == sign)]) for sign in (1, -1))
        mistake = catalogue.other_C(problem, cap, "Many α of both classes stop exactly at")
        if (
            min(len(positive), len(negative)) >= th.ENOUGH_NUMBERS
            and np.median(positive) - np.median(negative) > th.LARGEST_MISFIT
            and found.allows(mistake.finding)
            and (guess := self.test(mistake))
        ):
            return [replace(guess, misfit=0.0)]
        return []

    def _of_values(self) -> Iterator[DualGuess | None]:
        """Try another ν or ε."""
        problem, values = self.problem, {}
        # Use Σα = cap·νn. For ν-SVC the coefficients are divided by ρ, so the cap is 1/ρ.
        if problem.uses("nu"):
            cap = self.per_weight.max() if problem.kind.divides_by_width else problem.C
            values["nu"] = min(float(self.sizes.sum() / problem.weights.sum() / cap), 1.0)
        if problem.uses("epsilon"):
            values["epsilon"] = self._tube()
        has_few_free = (self.is_support & self.is_below_cap).sum() < th.ENOUGH_NUMBERS
        for name, used in values.items():
            if math.isclose(used, getattr(problem, name), rel_tol=th.ROUGHLY):
                continue
            mistake, tested = catalogue.other_value(problem, name, used), self.has_many_rows
            # A regressor that stops early has only its farthest rows at their caps. That looks like
            # a wider tube, so we need more evidence.
            is_wider = used > problem.epsilon if name == "epsilon" else used < problem.nu
            if problem.is_regressor and is_wider and has_few_free:
                mistake, tested = replace(mistake, usual=False), False
            yield self.test(mistake, tested=tested)

    def _tube(self) -> float:
        """Return the ε with the fewest digits that agrees with the answer's α and b."""
        problem = self.problem
        errors = problem.y - self.g
        if problem.loss != "hinge":
            errors = errors - np.sign(self.coef) * self.per_weight / (2 * problem.C)
        beyond = np.abs(errors - (self.measured.b or 0.0))
        inside, outside = beyond[self.is_below_cap], beyond[self.is_support]
        least, most = sorted([inside.max(initial=0.0), outside.min()])
        middle = float(least + most) / 2
        short = (round(middle, places) for places in range(th.MOST_PLACES))
        return next((value for value in short if least <= value <= most), middle)

    def _of_scales(self) -> Iterator[DualGuess | None]:
        """Try a multiple of the optimum's coefficients, and 2K or K/2 (from a misplaced ½)."""
        problem, measured = self.problem, self.measured
        yield self.test(catalogue.other_sign(problem))
        if measured.truth is not None and measured.has_direction:
            scale = float(self.sizes.sum() / np.abs(measured.truth.dual_coef).sum())
            if scale and not math.isclose(scale, 1, rel_tol=th.ROUGHLY):
                mistake = catalogue.other_scale(measured, scale, math.sqrt(abs(self.coef @ self.g)))
                if problem.is_plain and catalogue.is_one(self.sizes.sum(), self.sizes.max()):
                    # The solver has divided α by its sum or its maximum.
                    mistake = replace(mistake, usual=True)
                yield self.test(mistake)
        if problem.uses("C"):
            yield from map(self.test, catalogue.misplaced_halves())

    def _of_float32(self) -> DualGuess | None:
        support = np.flatnonzero(self.coef)
        if self.problem.n_rows * len(support) > th.MAX_ENTRIES:
            return None
        g = gram(self.problem, None, support).astype(np.float32) @ self.coef[support]
        guess = self.fit(self.problem, g, (catalogue.FLOAT32,))
        return guess if guess.misfit <= th.CLEARLY * th.FINISHED else None

    def _of_kernels(self, cap: DualGuess) -> Iterator[DualGuess | None]:
        """Try another kernel, or a constant added to K's diagonal, along with the guess `cap`."""

        def violation(sampled: np.ndarray) -> float:
            return self.fit(cap.problem, self._on_all_rows(sampled)).violation

        for variant in self.kernels.candidates(violation, self.measured.answer.stated_kernel):
            mistakes = catalogue.other_kernel(self.kernels, variant), *cap.mistakes
            yield self.fit(cap.problem, self._on_all_rows(self.kernels.g(variant)), mistakes)
        free_rows = self.measured.form.rows[cap.is_free]
        added = _slope(self.coef[free_rows], cap.low[cap.is_free])
        if added > 0 and all(finding.code == "wrong-C" for finding in cap.findings):
            yield self.test(catalogue.ridge(added), *cap.mistakes)

    def _of_losses(self) -> Iterator[DualGuess | None]:
        """Try the squared loss with C found from α = 2Cξ, and ridge regression on the labels."""
        problem, rows, signs = self.problem, self.is_support, np.sign(self.coef)
        if not problem.uses("loss") or math.isinf(problem.C):
            return
        asked = problem.y - self.g - signs * problem.tube
        slope = _slope((signs * self.per_weight)[rows], asked[rows])
        if slope <= 0:
            return
        C = 1 / (2 * slope)
        if problem.is_plain:
            squares = catalogue.least_squares(problem)
            finding = replace(squares.finding, values={"ridge": slope})
            mistake = Mistake(finding, squares.changes | {"C": C}, usual=False)
            yield self.test(mistake, tested=self.has_many_rows)
        if not math.isclose(C, problem.C, rel_tol=th.ROUGHLY):
            loss = [catalogue.other_loss(problem)] if problem.loss == "hinge" else []
            yield self.test(*loss, catalogue.other_C(problem, C), tested=self.has_many_rows)


def _b_allowed_by_each(
    problem: Problem, alpha: np.ndarray, rho: float, g: np.ndarray, dust: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest b that each variable's KKT condition allows."""
    formulation = formulation_of(problem)
    form, width = formulation.form, rho if formulation.divides_by_width else 0.0
    beyond = form.beyond_margin(rho * g, formulation.multipliers(0.0, width))
    if form.d is not None:
        beyond = beyond + form.d * alpha
    low, high = bounds_on_b(alpha, form.upper, form.sign, -form.sign * beyond / rho, dust)
    return np.fmax(low, -np.inf), np.fmin(high, np.inf)  # a NaN allows every b


def _b_allowed_by_all(
    problem: Problem, alpha: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[tuple[float, float], float]:
    """Return the range of b that all variables allow, and the violation at the best b."""
    form = formulation_of(problem).form
    if not form.sums:  # With no equality constraint, α determines b.
        b = float(form.c * (form.sign @ alpha))
        return (b, b), float(max(low.max() - b, b - high.min(), 0.0))
    # In ν-SVR, one group of variables bounds b + ε and the other b − ε. The solver chooses ε.
    groups = form.members if problem.kind.width_name == "epsilon" else [np.arange(len(low))]
    lows = np.array([low[group].max() for group in groups])
    highs = np.array([high[group].min() for group in groups])
    return (float(lows.mean()), float(highs.mean())), float(max((lows - highs).max() / 2, 0.0))


def _guesses_at_K(mistake: Mistake) -> bool:
    if mistake.kernel is not None:
        return not mistake.kernel.is_stated
    return mistake.K_factor != 1


def _slope(x: np.ndarray, z: np.ndarray) -> float:
    """Return the slope of the least-squares line through (x, z), or 0 if there is none."""
    if len(x) < 2:
        return 0.0
    x = x - x.mean()
    slope = x @ (z - z.mean()) / (x @ x)
    return float(slope) if th.TINY < abs(slope) < 1 / th.TINY else 0.0
