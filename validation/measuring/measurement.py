"""Measure each gap between an answer and optimality. `validation.verdict` then decides.

A star marks the optimum, as in f* and w*. `truth` is the proved optimum.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from qp_svm import Truth
from qp_svm.kernels import diagonal, kernel_sum, radius
from validation.answers import Answer, new_points
from validation.answers.answer import Retrial
from validation.measuring.conditions import F_FACTOR, W_FACTOR, Conditions
from validation.measuring.expansion import NEGLIGIBLE, Expansion
from validation.measuring.gap import Gap
from validation.measuring.optimal_b import nearest_optimal_b, nearest_shift, shift_for_predictions
from validation.measuring.residuals import midrange
from validation.measuring.yardstick import ROUNDING, spread


class Measurement(Conditions):
    """All the gaps of a finite answer: those of `Conditions`, and the distances to the optimum."""

    def of(self, answer: Answer) -> "Measurement":
        """Measure another answer to the same problem, such as this one with a mistake corrected."""
        known = self.expansion if answer.alpha is self.answer.alpha else None
        return Measurement(self.problem, answer, self.truth, self.tol, self.strict, known)

    @cached_property
    def essential(self) -> dict[str, Gap]:
        """The gaps that always affect the verdict. They are quick to compute."""
        truth = self.truth
        gaps = [self.box(), self.equality(), self.kkt(), self.stationarity()]
        if truth:
            gaps += [self.decision(truth), self.new_points(), self.w(truth)]
        else:
            gaps.append(self.new_points())
        return {gap.name: gap for gap in gaps if gap is not None}

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        """All gaps: the essential ones, b and α (for a strict check), and the objectives."""
        truth = self.truth
        gaps = [] if truth is None else [self.b_gap(truth), self.alpha(truth)]
        return self.essential | {gap.name: gap for gap in [*gaps, *self.objectives()] if gap}

    def fails(self, *names: str) -> bool:
        """Whether any of these gaps is certainly over its limit."""
        gaps = self.gaps if {"b", "alpha"} & set(names) else self.essential
        return any(name in gaps and gaps[name].failed for name in names)

    def _sizes(self, best: np.ndarray | float) -> np.ndarray:
        """Return max(unit, |f*|). For regression, first subtract the targets' median from f*."""
        if self.problem.is_regressor and self.small_unit == self.unit:
            best = best - np.median(self.problem.y[self.counted])
        return np.maximum(np.abs(best), self.small_unit)

    def decision(self, truth: Truth) -> Gap | None:
        """Measure |f − f*| / max(1, |f*|) on the rows, where f* uses the nearest optimal b.

        If the answer has only predictions, the result is a lower bound.
        """
        answer, errors = self.answer, np.zeros(self.problem.n_rows)
        rows = answer.probed if self.f is None else slice(None)
        f = answer.decision_values if self.f is None else self.f
        counted, best = self.counted[rows], truth.decision_values[rows]
        if not counted.any():
            return None
        if f is not None:
            errors[rows] = f - best - nearest_shift(truth, (f - best)[counted])
        elif answer.predictions is not None:
            best = best + shift_for_predictions(truth, best[counted], answer.predictions[counted])
            errors[rows] = np.maximum(-answer.predictions * best, 0)
        by_row = np.where(self.counted, errors / self._sizes(truth.decision_values), 0.0)
        # If w* = 0 there is no gap `w`. So check w here: a wrong w may give the right f on the
        # rows.
        off_rows = 0.0
        if answer.w is not None and not self.has_direction:
            off_rows = float(np.linalg.norm(answer.w)) * radius(self.problem) / self.unit
        uncertainty = (truth.decision_error + self.noise * self.unit) / self.small_unit
        allowance = self.rounding * self.unit / self.small_unit
        gap = self.gap("decision", off_rows, allowance, uncertainty, by_row, F_FACTOR)
        if f is None:
            return replace(gap, meaning="labels against f*(x)")
        if gap.failed or self.f is None or self.yardstick.flat_unit == self.unit:
            return gap
        shape = self._shape(truth, errors, allowance)
        return gap if shape.passed else shape

    def _shape(self, truth: Truth, errors: np.ndarray, allowance: float) -> Gap:
        """For a nearly flat f*: measure how much f − f* varies, relative to the range of f*."""
        yardstick = self.yardstick
        varying = np.abs(errors - midrange(errors[self.counted]))
        beyond = np.maximum(varying - yardstick.single_rounding - self.rounding * self.unit, 0)
        by_row = np.where(self.counted, beyond / yardstick.flat_unit, 0.0)
        uncertainty = (truth.decision_error + self.noise * self.unit) / yardstick.flat_unit
        return self.gap("decision", 0.0, allowance, uncertainty, by_row, F_FACTOR)

    def new_points(self) -> Gap | None:
        """Measure the error in f when the answer's functions get new points or reordered rows."""
        if not self.answer.retrials or (self.truth is None and self.g is None):
            return None
        worst = np.max([self.retrial_errors(retrial)[0].max() for retrial in self.answer.retrials])
        uncertainty = self.truth.decision_error / self.small_unit if self.truth else self.noise
        allowance = self.rounding * self.unit / self.small_unit
        gap = self.gap("new_points", worst, allowance, uncertainty, factor=F_FACTOR)
        has_f = any(retrial.decision_values is not None for retrial in self.answer.retrials)
        return gap if has_f else replace(gap, meaning="labels at other points")

    def retrial_errors(self, retrial: Retrial) -> tuple[np.ndarray, np.ndarray]:
        """Return the error and f* at each point of one extra call of the answer's functions.

        Without a proved optimum, the f of the answer's own α or w is used as f*.
        """
        answer, truth, low, high = self.answer, self.truth, 0.0, 0.0
        if truth is None:
            assert self.g is not None and self.b is not None
            best = self.b + (self._g_at_new if retrial.where == "new" else self.g[answer.probed])
        else:
            on_rows = truth.decision_values[answer.probed]
            best = self.yardstick.new_values if retrial.where == "new" else on_rows
            low, high = (end - truth.b for end in truth.b_interval)
            # The answer has chosen its b, so compare with the nearest optimal b only.
            if answer.has_b and (f := self.own_f) is not None:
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
        """Return the errors of one extra call, relative to the range of f*.

        Compare with the f of the answer's own α or w, or with f* if it has neither.

        A constant error that is also on the training rows is ignored: other gaps measure it.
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
        doubt = truth.decision_error if self.g is None else 0.0
        return self._share_of_range(errors, doubt) * F_FACTOR / W_FACTOR

    @cached_property
    def _g_at_new(self) -> np.ndarray:
        Z, own = new_points(self.problem), self.expansion
        return Z @ self.answer.w if own is None else kernel_sum(self.problem, own.coef, Z)

    def w(self, truth: Truth) -> Gap | None:
        """Measure ‖w − w*‖ / ‖w*‖. With no α or w, measure range(f − f*) / range(f*)."""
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
            size = spread(self.problem, truth.decision_values)
            if not size or not self.problem.has_y:  # A one-class f* may be constant on the rows.
                return None
            distance = spread(self.problem, answer.decision_values - truth.decision_values)
            allowance, uncertainty = 2 * self.rounding * self.unit, 2 * truth.decision_error
        else:
            return None
        return self.gap("w", distance / size, allowance / size, uncertainty / size, factor=factor)

    def _feature_distance(self, own: Expansion, truth: Truth) -> float:
        """Return ‖w − w*‖. With a kernel it is a square root, which enlarges errors near 0."""
        problem, coef = self.problem, own.coef - truth.dual_coef
        if problem.kernel == "linear":
            return float(np.linalg.norm(problem.X.T @ coef))
        norm = math.sqrt(abs(coef @ kernel_sum(problem, coef)))
        noise = math.sqrt(ROUNDING) * np.abs(coef) @ np.sqrt(np.abs(diagonal(problem)))
        if NEGLIGIBLE * max(self.tol * truth.w_norm, norm) < noise < 1e100:
            return truth.precise_norm(coef)
        return norm

    def b_gap(self, truth: Truth) -> Gap | None:
        """Measure the distance from b to the interval of optimal b, divided by max(1, |b*|)."""
        if (b := self.answer.b) is None:
            return None
        nearest = nearest_optimal_b(truth, b)
        size = float(self._sizes(nearest))
        allowance = self.rounding * self.unit / size
        return self.gap("b", abs(b - nearest) / size, allowance, truth.b_error / size)

    def alpha(self, truth: Truth) -> Gap | None:
        """Measure the distance from α to the nearest optimal α, divided by the largest α*."""
        if (alpha := self.answer.alpha) is None:
            return None
        unit = self.yardstick.alpha_unit
        # Clip a huge α for the search: from so far away, all optima are about equally near.
        far = 1e3 * (truth.alpha.sum() + unit)
        errors = (alpha - truth.nearest_optimum(np.clip(alpha, -far, far))) / unit
        gap = self.gap("alpha", allowance=self.yardstick.sum_rounding / unit, by_row=errors)
        if not truth.note:
            return gap
        # α* is not proved. We know only that a row off the margin has its α at a bound.
        open_rows = np.union1d(truth.on_margin, truth.undecided)
        fixed = ~np.isin(self.form.rows, open_rows) & (self.form.d is None)
        return gap.at_least(np.abs(errors[fixed]).max(initial=0.0))

    def objectives(self) -> Iterator[Gap]:
        """Yield the objectives' relative gaps. A hard margin's constraints are not checked here."""
        form, answer, own, values = self.form, self.answer, self.expansion, {}
        scale = self.width if self.formulation.divides_by_width else 1.0
        g = self.g_alpha if self.g_w is None else self.g_w
        if g is not None and self.b is not None:
            w_squared = own.coef @ own.g if own else 0.0
            if answer.w is not None:
                w_squared = answer.w @ answer.w
            # Use NumPy floats: they overflow to infinity, where Python floats raise an error.
            multipliers = np.array(self.formulation.multipliers(self.b, self.width))
            values["primal"] = form.primal_value(
                scale * (scale * w_squared), scale * g, multipliers
            )
        if own is not None and answer.alpha is not None:
            values["dual"] = form.dual_value(form.sign * answer.alpha, scale * own.g)
        size = abs(self.truth.objective) if self.truth else max(map(abs, [0, *values.values()]))
        size = size or self.unit * self.yardstick.alpha_unit
        if self.truth is not None:
            for name, value in values.items():
                yield self.gap(name, abs(value - self.truth.objective) / size)
        if len(values) == 2:
            yield self.gap("duality", abs(values["primal"] - values["dual"]) / size)
