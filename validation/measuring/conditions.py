"""Measure how far an answer is from the optimality conditions, and whether its parts agree.

The parts of an answer are its α, w, b and functions. A star marks the optimum, as in w*. A is the
unit for α (see `Yardstick`). β = sign·α, s and c are those of `StandardForm`.
"""

import math
from functools import cached_property

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.formulations import formulation_of
from qp_svm.kernels import radius
from validation.answers import Answer
from validation.measuring import residuals
from validation.measuring.expansion import Expansion, at_answers_scale, expand
from validation.measuring.gap import Gap, meaning_of
from validation.measuring.optimal_b import best_b
from validation.measuring.yardstick import ROUNDING, Yardstick, from_answer, from_truth

# `tol` limits the residuals, which say how far an answer is from meeting each condition. The
# distance to the optimum is larger than the residuals, by a factor that depends on the problem. So
# a distance may be this many times `tol`, unless the check is strict.
F_FACTOR = 2.5  # For f. LIBSVM at its default tolerance stays under 1.8 on standardised data.
W_FACTOR = 10.0  # For w, unless the answer gives w with no α.


class Conditions:
    """The gaps that can be measured without the optimum. A gap is None if the answer lacks a part.

    On the training rows, g stands for f − b:

        g_alpha, g_w   computed from the answer's α, and from its w; None if that is missing
        g              g_alpha, or else g_w
        b              the answer's b, or else the b that fits the answer best
        f              the values of the answer's decision function, or else g + b

    `rounding` is the error in f that float64 alone can cause. `noise` is the possible error in our
    own computation of g. Both are divided by `unit`, the unit of f (a classifier's margin).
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
        self.truth = truth and at_answers_scale(truth.with_rounded_ties, answer)
        self.expansion, self.yardstick = self._expansion_and_yardstick(expansion)
        self.unit, self.small_unit = self.yardstick.unit, self.yardstick.small_unit
        self.g_alpha = self.expansion.g if self.expansion else None
        self.noise = self.expansion.noise / self.unit if self.expansion else 0.0
        self.g_w = None if answer.w is None else problem.X @ answer.w
        self.g = self.g_w if self.g_alpha is None else self.g_alpha
        # A user would predict with w, if there is one.
        g = self.g_alpha if self.g_w is None else self.g_w
        self.b = answer.b if answer.b is not None or g is None else self._missing_b(g)
        self.f = None if g is None or self.b is None else g + self.b
        if answer.decision_values is not None and answer.probed_rows is None:
            self.f = answer.decision_values
        only_w = answer.alpha is None and answer.w is not None and answer.decision_values is None
        self.rounding = self.yardstick.primal_rounding if only_w else self.yardstick.dual_rounding

    def _expansion_and_yardstick(
        self, known: Expansion | None
    ) -> tuple[Expansion | None, Yardstick]:
        """Compute g from α, and the units. Without a proved optimum, the units come from α too."""
        problem, answer = self.problem, self.answer
        if self.truth:
            yardstick = from_truth(self.truth)
            finest = min(yardstick.small_unit, yardstick.flat_unit)
            return known or expand(problem, answer, self.truth, self.tol * finest), yardstick
        unit = self.formulation.unit(np.zeros(problem.n_rows), 0.0)
        if own := known or expand(problem, answer, None, self.tol * unit):
            unit = self.formulation.unit(own.g, own.coef @ own.g)
        return own, from_answer(problem, answer.alpha, unit)

    def gap(
        self,
        name: str,
        value: float = 0.0,
        allowance: float = 0.0,
        uncertainty: float = 0.0,
        by_row: np.ndarray | None = None,
        factor: float = 1.0,
    ) -> Gap:
        """Make a gap whose value is the largest of `value` and |by_row|, with `factor` × tol.

        NaN, which comes from an overflow, is treated as infinity.
        """
        if by_row is not None:
            by_row = np.where(np.isnan(by_row), np.inf, np.abs(by_row))
            # In regression a row has two variables. Take the worse one.
            by_row = by_row.reshape(-1, self.problem.n_rows).max(axis=0)
            value = max(value, by_row.max())
        value = math.inf if math.isnan(value) else float(value)
        uncertainty = float(uncertainty) if math.isfinite(uncertainty + value) else 0.0
        tol, meaning = self.tol * (1.0 if self.strict else factor), meaning_of(name, self.problem)
        return Gap(name, meaning, value, tol, float(allowance), uncertainty, by_row=by_row)

    @property
    def has_direction(self) -> bool:
        """Whether w* is known not to be 0."""
        return self.truth is not None and self.truth.w_norm > 2 * self.truth.w_error

    def box(self) -> Gap | None:
        """Measure how far α is outside its bounds: the largest max(−α_i, α_i − C_i, 0) / A_i."""
        if (alpha := self.answer.alpha) is None:
            return None
        units = self.yardstick.alpha_units
        return self.gap("box", allowance=ROUNDING, by_row=residuals.box(self.form, alpha, units))

    def equality(self) -> Gap | None:
        """Measure |Σβ − s| / A. If the dual has no equality constraint, measure |b − cΣβ|."""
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
        """Measure the largest |α_i/A_i − clip(α_i/A_i − (y_i f(x_i) − 1), 0, C_i/A_i)|.

        This is 0 exactly when the KKT conditions hold. Unlike a test of the three cases α = 0, 0 <
        α < C and α = C, it stays small when a solver returns a tiny α instead of 0.
        """
        if self.g_alpha is None or self.b is None:
            return None
        by_row = self._kkt_residuals(self.b, self.width)
        return self.gap("kkt", allowance=self.rounding, uncertainty=self.noise, by_row=by_row)

    def _kkt_residuals(self, b: float, width: float) -> np.ndarray:
        form, alpha, scale = self.form, self.answer.alpha, self.answer.scale
        assert alpha is not None and self.g_alpha is not None
        beyond = form.beyond_margin(scale * self.g_alpha, self.formulation.multipliers(b, width))
        beyond = beyond if form.d is None else beyond + form.d * alpha
        return residuals.kkt(form, alpha, beyond / scale / self.unit, self.yardstick.alpha_units)

    @cached_property
    def width(self) -> float:
        """For ν-SVC, the ρ that the answer's α implies. For ν-SVR, the ε that fits α best."""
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
        # Find the best b for the variables of each sign, and take the mean. A wrong width of the
        # tube moves the two in opposite directions, so it does not affect the mean.
        asked = (self.problem.y - g if self.problem.has_y else -g)[self.counted]
        width = answer.scale if self.formulation.divides_by_width else 0.0

        def best_for(k: np.ndarray) -> float:
            def signed(b: float) -> np.ndarray:
                return (form.sign * self._kkt_residuals(b, width))[k]

            reach = self.problem.tube
            return residuals.balance(signed, asked.min() - reach, asked.max() + reach)

        return float(np.mean([best_for(k) for k in form.members]))

    # The methods below measure whether the parts of the answer agree.

    def stationarity(self) -> Gap | None:
        """Measure how much the answer's α, w, decision function and predict disagree."""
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
        """Scale the differences between the answer's decision function and the f of its α or w.

        The result can be compared with `tol`. It is larger where f* is small or nearly flat.
        """
        shape = self._share_of_range(differences - np.median(differences))
        rounding = (self.rounding + self.noise) * self.unit
        size = (np.abs(differences) - rounding) / self.small_unit / F_FACTOR
        return np.maximum.reduce([np.abs(differences) / self.unit, shape / W_FACTOR, size])

    def _share_of_range(self, errors: np.ndarray, doubt: float = 0.0) -> np.ndarray:
        """Return the errors divided by the range of f*, if that range is small. Otherwise zeros.

        `doubt` is the possible error in the values that the answer was compared with.
        """
        yardstick = self.yardstick
        if not (self.has_direction and 0 < W_FACTOR * yardstick.f_range < self.unit):
            return np.zeros(len(errors))
        blur = yardstick.single_rounding + 2 * (doubt + (self.rounding + self.noise) * self.unit)
        return np.maximum(np.abs(errors) - blur, 0) / yardstick.f_range

    def _w_against_alpha(self) -> float:
        """Return ‖w − Σ α y x‖ / ‖w*‖. This finds errors that leave f on the rows unchanged."""
        assert self.expansion is not None and self.answer.w is not None
        implied = self.problem.X.T @ self.expansion.coef
        error = float(np.linalg.norm(self.answer.w - implied)) - self.yardstick.w_rounding
        if self.truth is not None and self.has_direction:
            return max(error, 0.0) / self.truth.w_norm
        size = 0.0 if self.truth else float(np.linalg.norm(implied))
        return max(error, 0.0) / max(size, self.unit / radius(self.problem))

    def contradicted(self, f: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return |f| where the prediction has the opposite sign to f, and 0 elsewhere.

        If f is small on all rows, the result is relative to the size of f.
        """
        wrong = np.maximum(-predictions * f, 0) / self.unit
        if self.truth is None or not self.has_direction or not self.problem.is_classifier:
            return wrong
        size = max(np.abs(f).max(), np.ptp(self.truth.decision_values) / 2)
        return np.where(wrong > self.rounding + self.noise, wrong / min(size, 1.0), wrong)

    @property
    def own_f(self) -> np.ndarray | None:
        """The answer's f on the rows on which its functions were called (the probed rows)."""
        if self.answer.decision_values is not None or self.f is None:
            return self.answer.decision_values
        return self.f[self.answer.probed]
