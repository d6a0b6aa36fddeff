"""Measure each gap between an answer and optimality. Deciding is left to `validation.verdict`."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.formulations import formulation_of
from qp_svm.kernels import diagonal, kernel_sum, radius
from validation.answers import Answer, new_points
from validation.answers.answer import Retrial
from validation.measuring import residuals
from validation.measuring.gap import Gap, meaning_of
from validation.measuring.model import (
    NEGLIGIBLE,
    Expansion,
    at_answers_scale,
    best_b,
    expand,
    nearest_shift,
    separating_shift,
)
from validation.measuring.yardstick import ROUNDING, from_answer, from_truth, spread

# `tol` limits the residuals: how far an answer is from meeting each condition. Its distance from
# the optimum is larger than its residuals, by a factor that the problem's conditioning sets. So,
# unless the check is strict, a distance may be this many times `tol`.
F_FACTOR = 2.5  # LIBSVM at its default tolerance stays under 1.8 on standardised data
W_FACTOR = 10.0  # for a w that only α or f implies


class Measurement:
    """The gaps of one finite answer. Each method gives None if the answer cannot express it.

    g stands for f − b on the training rows: `g_alpha` from its α, `g_w` from its w. `b` is the
    answer's, or else the one that suits it best. `f` is what its user would get.
    """

    def __init__(
        self,
        problem: Problem,
        answer: Answer,
        truth: Truth | None,
        tol: float,
        strict: bool = False,
        expansion: Expansion | None = None,
    ) -> None:
        self.problem, self.answer, self.tol, self.strict = problem, answer, tol, strict
        self.formulation = formulation_of(problem)
        self.form, self.counted = self.formulation.form, problem.upper > 0
        self.truth = truth = truth and at_answers_scale(truth.with_rounded_ties, answer)
        rough_unit = from_truth(truth).unit if truth else self.formulation.unit(0 * problem.y, 0.0)
        self.expansion = own = expansion or expand(problem, answer, truth, tol * rough_unit)
        unit = self.formulation.unit(own.g, own.coef @ own.g) if own else rough_unit
        self.yardstick = from_truth(truth) if truth else from_answer(problem, answer.alpha, unit)
        self.unit = self.yardstick.unit
        self.g_alpha = own.g if own else None
        self.noise = own.noise / self.unit if own else 0.0
        self.g_w = None if answer.w is None else problem.X @ answer.w
        self.g = self.g_w if self.g_alpha is None else self.g_alpha
        g = self.g_alpha if self.g_w is None else self.g_w
        self.b = answer.b if answer.b is not None or g is None else self._missing_b(g)
        self.f = None if g is None or self.b is None else g + self.b
        if answer.decision_values is not None and answer.probed_rows is None:
            self.f = answer.decision_values
        only_w = answer.alpha is None and answer.w is not None and answer.decision_values is None
        self.rounding = self.yardstick.primal_rounding if only_w else self.yardstick.dual_rounding

    def of(self, answer: Answer) -> "Measurement":
        """Another answer to the same problem, such as this one with a fault undone."""
        known = self.expansion if answer.alpha is self.answer.alpha else None
        return Measurement(self.problem, answer, self.truth, self.tol, self.strict, known)

    @cached_property
    def essential(self) -> dict[str, Gap]:
        """The gaps that always decide. They are the cheap ones."""
        truth = self.truth
        gaps = [self.box(), self.equality(), self.kkt(), self.stationarity()]
        gaps += (
            [self.decision(truth), self.new_points(), self.w(truth)]
            if truth
            else [self.new_points()]
        )
        return {gap.name: gap for gap in gaps if gap is not None}

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        truth = self.truth
        gaps = [] if truth is None else [self.b_gap(truth), self.alpha(truth)]
        return self.essential | {gap.name: gap for gap in [*gaps, *self.objectives()] if gap}

    def fails(self, *names: str) -> bool:
        """Whether any of these gaps is certainly over its limit."""
        gaps = self.gaps if {"b", "alpha"} & set(names) else self.essential
        return any(name in gaps and gaps[name].failed for name in names)

    def gap(
        self,
        name: str,
        value: float = 0.0,
        allowance: float = 0.0,
        uncertainty: float = 0.0,
        by_row: np.ndarray | None = None,
        factor: float = 1.0,
    ) -> Gap:
        """A gap of `value` or of the largest of `by_row`. What overflowed counts as infinite."""
        if by_row is not None:
            by_row = np.where(np.isnan(by_row), np.inf, np.abs(by_row))
            by_row = by_row.reshape(-1, self.problem.n_rows).max(axis=0)  # a row's worse variable
            value = max(value, by_row.max())
        value = math.inf if math.isnan(value) else float(value)
        uncertainty = float(uncertainty) if math.isfinite(uncertainty + value) else 0.0
        tol, meaning = self.tol * (1.0 if self.strict else factor), meaning_of(name, self.problem)
        return Gap(name, meaning, value, tol, float(allowance), uncertainty, by_row=by_row)

    # The conditions, which need no truth.

    def box(self) -> Gap | None:
        if (alpha := self.answer.alpha) is None:
            return None
        units = self.yardstick.alpha_units
        return self.gap("box", allowance=ROUNDING, by_row=residuals.box(self.form, alpha, units))

    def equality(self) -> Gap | None:
        """|Σβ − s| / A. Where no sum is fixed, it is b that has to be cΣβ."""
        if (alpha := self.answer.alpha) is None or self.b is None:
            return None
        form, unit = self.form, self.yardstick.alpha_unit
        noise = 0.0 if self.truth else ROUNDING * np.abs(alpha).sum()
        if form.sums:
            value, allowance = residuals.equality(form, alpha), self.yardstick.sum_rounding
            return self.gap("equality", value / unit, allowance / unit, noise / unit)
        value = abs(self.b - form.c * (form.sign @ alpha)) / self.unit
        return self.gap("equality", value, self.rounding, form.c * noise / self.unit)

    def kkt(self) -> Gap | None:
        if self.g_alpha is None or self.b is None:
            return None
        by_row = self._kkt_residuals(self.b, self.width)
        return self.gap("kkt", 0.0, self.rounding, self.noise, by_row)

    def _kkt_residuals(self, b: float, width: float) -> np.ndarray:
        form, alpha, scale = self.form, self.answer.alpha, self.answer.scale
        assert alpha is not None and self.g_alpha is not None
        beyond = form.beyond_margin(scale * self.g_alpha, self.formulation.multipliers(b, width))
        beyond = beyond if form.d is None else beyond + form.d * alpha
        return residuals.kkt(form, alpha, beyond / scale / self.unit, self.yardstick.alpha_units)

    @cached_property
    def width(self) -> float:
        """A ν-SVC's ρ, which its α shows; or the ε that suits a ν-SVR's α best."""
        if self.g_alpha is None or self.b is None:
            return self.truth.width if self.truth else math.nan
        if self.formulation.divides_by_width or not self.formulation.width_name:
            return self.answer.scale
        b, widest = self.b, float(np.abs(self.problem.y - self.g_alpha - self.b).max())
        return residuals.balance(lambda width: self._kkt_residuals(b, width), 0.0, widest)

    def _missing_b(self, g: np.ndarray) -> float:
        answer, form = self.answer, self.form
        if answer.decision_values is not None:
            return float(np.median(answer.decision_values - g[answer.probed]))
        if answer.alpha is not None and not form.sums:
            return float(form.c * (form.sign @ answer.alpha))
        if self.truth is not None:
            return best_b(self.truth, answer, g)
        if answer.alpha is None:
            return 0.0
        # Halfway between the b at which the rows of each sign are best, whatever a tube's width.
        asked = (self.problem.y * (self.problem.svm != "one-class") - g)[self.counted]
        width = answer.scale * self.formulation.divides_by_width

        def best_for(k: np.ndarray) -> float:
            def signed(b: float) -> np.ndarray:
                return (form.sign * self._kkt_residuals(b, width))[k]

            reach = self.problem.epsilon * (self.problem.svm == "epsilon-svr")
            return residuals.balance(signed, asked.min() - reach, asked.max() + reach)

        return float(np.mean([best_for(k) for k in form.members]))

    # Whether its parts agree.

    def stationarity(self) -> Gap | None:
        """How far the answer's α, w, decision function and predict are from one another."""
        answer, probed = self.answer, self.answer.probed
        if len(answer.parts.keys() - {"b"}) < 2:
            return None
        by_row, off_rows = np.zeros(self.problem.n_rows), 0.0
        if self.g_alpha is not None and self.g_w is not None:
            by_row, off_rows = np.abs(self.g_w - self.g_alpha) / self.unit, self._w_against_alpha()
        if (own := answer.decision_values) is not None and self.g is not None:
            errors = self.departure(own - (self.g[probed] + self.b))
            by_row[probed] = np.maximum(by_row[probed], errors)
        if answer.predictions is not None and (f := self.own_f) is not None:
            by_row[probed] = np.maximum(by_row[probed], self.contradicted(f, answer.predictions))
        by_row[~self.counted] = 0.0
        return self.gap("stationarity", off_rows, self.rounding, self.noise, by_row)

    def departure(self, differences: np.ndarray) -> np.ndarray:
        """The size of these differences between its decision function and its coefficients' f."""
        shape = self._share_of_range(differences - np.median(differences))
        return np.maximum(np.abs(differences) / self.unit, shape / W_FACTOR)

    def _share_of_range(self, errors: np.ndarray, doubt: float = 0.0) -> np.ndarray:
        """Where w* is short, all of f* fits inside a share of the margin. Its range still shows
        an error in a function, as ‖w*‖ shows one in α."""
        ruler = self.yardstick
        if not (self.has_direction and 0 < W_FACTOR * ruler.f_range < self.unit):
            return np.zeros(len(errors))
        blur = ruler.single_rounding + 2 * (doubt + (self.rounding + self.noise) * self.unit)
        return np.maximum(np.abs(errors) - blur, 0) / ruler.f_range

    def _w_against_alpha(self) -> float:
        """‖w − Σ α y x‖ / ‖w*‖. The rows miss an error off their span, or any under a tiny C."""
        assert self.expansion is not None and self.answer.w is not None
        implied = self.problem.X.T @ self.expansion.coef
        error = float(np.linalg.norm(self.answer.w - implied)) - self.yardstick.w_rounding
        if self.truth is not None and self.has_direction:
            return max(error, 0.0) / self.truth.w_norm
        size = 0.0 if self.truth else float(np.linalg.norm(implied))
        return max(error, 0.0) / max(size, self.unit / radius(self.problem))

    def contradicted(self, f: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """|f| where predict says the opposite; relative to the largest, if that is under 1."""
        wrong = np.maximum(-predictions * f, 0) / self.unit
        if self.truth is None or not self.has_direction or not self.problem.is_classifier:
            return wrong
        size = max(np.abs(f).max(), np.ptp(self.truth.decision_values) / 2)
        return np.where(wrong > self.rounding + self.noise, wrong / min(size, 1.0), wrong)

    @property
    def own_f(self) -> np.ndarray | None:
        """The f that its user would get, on the probed rows."""
        if self.answer.decision_values is not None or self.f is None:
            return self.answer.decision_values
        return self.f[self.answer.probed]

    # The distances from the optimum.

    @property
    def has_direction(self) -> bool:
        """Whether w* is known not to be 0."""
        return self.truth is not None and self.truth.w_norm > 2 * self.truth.w_error

    def _sizes(self, best: np.ndarray | float) -> np.ndarray:
        """max(1, |f*|), in units. A regressor's f* counts from the middle of its targets."""
        problem = self.problem
        centre = np.median(problem.y[self.counted]) if problem.is_regressor else 0.0
        return np.maximum(np.abs(best - centre), self.unit)

    def decision(self, truth: Truth) -> Gap | None:
        """|f − f*| / max(1, |f*|) on the rows, with the nearest optimal b.

        From predict alone, it is a lower bound.
        """
        answer, by_row = self.answer, np.zeros(self.problem.n_rows)
        rows = answer.probed if self.f is None else slice(None)
        f = answer.decision_values if self.f is None else self.f
        counted, best = self.counted[rows], truth.decision_values[rows]
        if not counted.any():
            return None
        if f is not None:
            by_row[rows] = f - best - nearest_shift(truth, (f - best)[counted])
        elif answer.predictions is not None:
            shift = separating_shift(best[counted], answer.predictions[counted])
            best = best + nearest_shift(truth, np.array([shift]))
            by_row[rows] = np.maximum(-answer.predictions * best, 0)
        by_row = np.where(self.counted, by_row / self._sizes(truth.decision_values), 0.0)
        # Where w* = 0 there is no gap `w` to see a w that is wrong off the span of the rows.
        off_rows = 0.0
        if answer.w is not None and not self.has_direction:
            off_rows = float(np.linalg.norm(answer.w)) * radius(self.problem) / self.unit
        uncertainty = truth.decision_error / self.unit + self.noise
        return self.gap("decision", off_rows, self.rounding, uncertainty, by_row, F_FACTOR)

    def new_points(self) -> Gap | None:
        """As `decision`, for its own functions on other input than the training matrix."""
        if not self.answer.retrials or (self.truth is None and self.g is None):
            return None
        worst = np.max([self.retrial_errors(retrial)[0].max() for retrial in self.answer.retrials])
        uncertainty = self.truth.decision_error / self.unit if self.truth else self.noise
        return self.gap("new_points", worst, self.rounding, uncertainty, factor=F_FACTOR)

    def retrial_errors(self, retrial: Retrial) -> tuple[np.ndarray, np.ndarray]:
        """The error at each point, and f* there. Without a truth, its own α or w stands in."""
        answer, truth, low, high = self.answer, self.truth, 0.0, 0.0
        if truth is None:
            assert self.g is not None and self.b is not None
            best = self.b + (self._g_at_new if retrial.where == "new" else self.g[answer.probed])
        else:
            on_rows = truth.decision_values[answer.probed]
            best = self.yardstick.new_values if retrial.where == "new" else on_rows
            low, high = (end - truth.b for end in truth.b_interval)
            if answer.has_b and (f := self.own_f) is not None:  # then it has chosen its b
                best = best + nearest_shift(truth, (f - on_rows)[self.counted[answer.probed]])
                low = high = 0.0
        errors = np.zeros(len(best))
        if retrial.decision_values is not None:
            errors = np.abs(retrial.decision_values - best)
        if (signs := retrial.predictions) is not None:
            errors = np.maximum(errors, -signs * (best + np.where(signs > 0, high, low)))
        errors = np.maximum(errors / self._sizes(best), self._retrial_in_range(retrial))
        if retrial.where == "reordered":
            errors[~self.counted[answer.probed]] = 0.0
        return errors, best

    def _retrial_in_range(self, retrial: Retrial) -> np.ndarray | float:
        """Its errors as shares of f*'s range, against its own α or w, or else against f*.

        A constant that it adds on the training rows too is left to the other gaps.
        """
        answer, truth, f = self.answer, self.truth, self.own_f
        if truth is None or f is None or not answer.has_b:
            return 0.0
        if self.g is None:
            on_rows, at_new = truth.decision_values, self.yardstick.new_values
        else:
            on_rows, at_new = self.g, self._g_at_new
        on_rows = on_rows[answer.probed]
        expected = (at_new if retrial.where == "new" else on_rows) + np.median(f - on_rows)
        values = expected if retrial.decision_values is None else retrial.decision_values
        errors = np.abs(values - expected)
        if retrial.predictions is not None:
            errors = np.maximum(errors, -retrial.predictions * values)
        doubt = truth.decision_error * (self.g is None)
        return self._share_of_range(errors, doubt) * F_FACTOR / W_FACTOR

    @cached_property
    def _g_at_new(self) -> np.ndarray:
        Z, own = new_points(self.problem), self.expansion
        return Z @ self.answer.w if own is None else kernel_sum(self.problem, own.coef, Z)

    def w(self, truth: Truth) -> Gap | None:
        """‖w − w*‖ / ‖w*‖ in feature space; from f alone, the like ratio for the range of f."""
        answer, size, factor = self.answer, truth.w_norm, W_FACTOR
        if not self.has_direction:
            return None
        allowance, uncertainty = ROUNDING * size, truth.w_error
        if answer.alpha is not None:
            allowance += self.yardstick.w_rounding
        if answer.w is not None and truth.w is not None:
            distance = float(np.linalg.norm(answer.w - truth.w))
            factor = 1.0 if answer.alpha is None else W_FACTOR
        elif self.expansion is not None:
            distance = self._feature_distance(self.expansion, truth)
        elif answer.decision_values is not None and answer.probed_rows is None:
            if not (size := self.yardstick.f_range):
                return None
            distance = spread(self.problem, answer.decision_values - truth.decision_values)
            allowance, uncertainty = 2 * self.rounding * self.unit, 2 * truth.decision_error
        else:
            return None
        return self.gap("w", distance / size, allowance / size, uncertainty / size, factor=factor)

    def _feature_distance(self, own: Expansion, truth: Truth) -> float:
        """‖w − w*‖. Through the kernel it is a square root, which halves the digits."""
        problem, coef = self.problem, own.coef - truth.dual_coef
        if problem.kernel == "linear":
            return float(np.linalg.norm(problem.X.T @ coef))
        norm = math.sqrt(abs(coef @ kernel_sum(problem, coef)))
        noise = math.sqrt(ROUNDING) * np.abs(coef) @ np.sqrt(np.abs(diagonal(problem)))
        if NEGLIGIBLE * max(self.tol * truth.w_norm, norm) < noise < 1e100:
            return truth.precise_norm(coef)
        return norm

    def b_gap(self, truth: Truth) -> Gap | None:
        """The distance from b to the optimal interval, over max(1, |b*|)."""
        if (b := self.answer.b) is None:
            return None
        nearest = float(np.clip(b, *truth.b_interval))
        size = float(self._sizes(nearest))
        allowance = self.rounding * self.unit / size
        return self.gap("b", abs(b - nearest) / size, allowance, truth.b_error / size)

    def alpha(self, truth: Truth) -> Gap | None:
        """The distance from α to the set of optima, over A."""
        if (alpha := self.answer.alpha) is None:
            return None
        unit = self.yardstick.alpha_unit
        far = 1e3 * (truth.alpha.sum() + unit)  # from further out, every optimum is as near as any
        errors = (alpha - truth.nearest_optimum(np.clip(alpha, -far, far))) / unit
        gap = self.gap("alpha", allowance=self.yardstick.sum_rounding / unit, by_row=errors)
        if not truth.note:
            return gap
        # α* is not proved: all that is known is that rows off the margin are at their bounds.
        open_rows = np.union1d(truth.on_margin, truth.undecided)
        fixed = ~np.isin(self.form.rows, open_rows) & (self.form.d is None)
        return gap.at_least(np.abs(errors[fixed]).max(initial=0.0))

    def objectives(self) -> Iterator[Gap]:
        """Relative gaps of the objectives. A hard margin's primal value leaves out feasibility."""
        form, answer, own, values = self.form, self.answer, self.expansion, {}
        scale = self.width if self.formulation.divides_by_width else 1.0
        g = self.g_alpha if self.g_w is None else self.g_w
        if g is not None and self.b is not None:
            w_squared = answer.w @ answer.w if answer.w is not None else own.coef @ g if own else 0
            multipliers = self.formulation.multipliers(self.b, self.width)
            values["primal"] = form.primal_value(scale**2 * w_squared, scale * g, multipliers)
        if own is not None and answer.alpha is not None:
            values["dual"] = form.dual_value(form.sign * answer.alpha, scale * own.g)
        size = abs(self.truth.objective) if self.truth else max(map(abs, [0, *values.values()]))
        size = size or self.unit * self.yardstick.alpha_unit
        if self.truth is not None:
            for name, value in values.items():
                yield self.gap(name, abs(value - self.truth.objective) / size)
        if len(values) == 2:
            yield self.gap("duality", abs(values["primal"] - values["dual"]) / size)
