"""The answer key, which decides whether a written step is right.

The truth is the optimum that qp-svm computed. If it is exact, every comparison uses fractions. If
not, a number is right when it may stand for a value within the truth's own error.
"""

from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from qp_svm.derivation.algebra import Polynomial, Real
from qp_svm.derivation.algebra.reals import ZERO, greatest
from qp_svm.derivation.marking import polynomial_key
from qp_svm.derivation.marking.conventions import USUAL, Conventions
from qp_svm.derivation.marking.polynomial_key import Comparison
from qp_svm.derivation.marking.reading.written import INFINITY
from qp_svm.derivation.marking.space import Space, space_of
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.display.numbers import Number
from qp_svm.display.values import Values
from qp_svm.errors import SolverFailed
from qp_svm.truth import Truth

MAX_TRUTH_ERROR = 1e-6
# This is the relative error of the truth's floats, for each kind of proof.
_ROUNDING = {
    "exact": Fraction(0),
    "enclosure": Fraction(1, 10**15),
    "bounded": Fraction(1, 10**9),
    "numerical": Fraction(1, 10**9),
}
# The relative error allowed in a float entry of K or Q. exp(−t) has t times the relative error of
# t, and in float64 it is 0 past t = 745.
_KERNEL_ROUNDING = 1e-12


class Key:
    def __init__(self, truth: Truth, conventions: Conventions = USUAL) -> None:
        if max(truth.decision_error, truth.b_error, truth.duality_gap) > MAX_TRUTH_ERROR:
            raise SolverFailed(
                f"cannot mark: the optimum is known only to {truth.decision_error:.0e} "
                f"({truth.note})"
            )
        self.setting = Setting(truth.problem)
        # If several α are optimal, use the one that `explain` shows.
        truth = Solved(self.setting, truth).truth
        self.truth, self.values = truth, Values(truth)
        self.conventions = conventions
        upper = truth.problem.upper  # squared slack leaves α with no bound
        self.cap = upper if self.setting.capped else np.where(upper > 0, np.inf, 0)
        self._rounding = _ROUNDING[truth.proof]
        self._alpha_error = (self._rounding + Fraction(truth.decision_error)) * Fraction(
            truth.alpha.max()
        )

    def accepts(self, step: str, numbers: Sequence[Real]) -> bool:
        if step == "alpha":
            return self.optimum(numbers) is not None
        if step == "slack":
            return self._is_slack_at_one_b(numbers)
        return not self.wrong_entries(step, numbers)

    def accepts_support(self, rows: Collection[int], alpha: Sequence[Real] | None) -> bool:
        """Whether these rows are right as the support vectors.

        Pass the student's α as `alpha` if it is right. The rows must then agree with that α.
        """
        if not self.conventions.support_on_margin:
            return self.optimum(alpha, rows) is not None
        shifts = self._b_shifts
        return any({*rows} == {*self.within_margin(x)} for x in (shifts.low, 0, shifts.high))

    def within_margin(self, shift: Fraction | int = 0) -> list[int]:
        """The rows with y f(x) ≤ 1, at the truth's b plus `shift`."""
        return [i for i, (gap, y) in enumerate(self._shortfalls) if y and gap.high >= y * shift]

    def compare(self, step: str, given: Polynomial, sense: str = "") -> Comparison:
        """Compare a formula with the closest right form. It is right if no term is wrong."""
        if step == "lagrangian":
            forms = polynomial_key.lagrangians(self.space)
            return polynomial_key.nearest(Comparison(given, form) for form in forms)
        if step == "dual":
            D = polynomial_key.dual(self.truth.problem, self.right_values("Q"))
            return polynomial_key.compare_dual(self.truth.problem, given, D, sense)
        f = self.space.f(self.w, self.right_values("b")[0], min(given.variables).letter)
        return polynomial_key.compare_boundary(given, f, sense)

    @property
    def space(self) -> Space:
        space = space_of(self.truth.problem)
        assert space is not None, "no step that needs it is read on such a problem"
        return space

    @cached_property
    def w(self) -> list[Real]:
        """The optimal w, with one entry for each coordinate of the feature map φ(x)."""
        v, error = self.values, self.truth.w_error
        if v.w is not None:
            return [self._around(w_k, error) for w_k in v.w]
        w = self.space.w_from([self._around(alpha, 0) for alpha in v.alpha])
        return [w_k.widened(error) for w_k in w]

    def wrong_entries(self, step: str, numbers: Sequence[Real]) -> list[int]:
        pairs = zip(numbers, self.right_values(step), strict=True)
        return [k for k, (number, right) in enumerate(pairs) if not number.meets(right)]

    def right_values(self, step: str) -> list[Real]:
        """Return the interval of right values for each number of a step. The step is not α."""
        truth, v = self.truth, self.values
        b_error = max(truth.decision_error, truth.b_error)
        b_low, b_high = (self._around(end, b_error) for end in (v.b_low, v.b_high))
        match step:
            case "gram" | "Q":
                return [
                    Real.around(k, _KERNEL_ROUNDING * abs(k) if isinstance(k, float) else 0)
                    for row in self.matrix(step)
                    for k in row
                ]
            case "w":
                return self.w
            case "slack":
                return [greatest([gap - self._b_shifts * y, ZERO]) for gap, y in self._shortfalls]
            case "b":
                return [Real(b_low.low, b_high.high)]
            case "b_interval":
                return [b_low, b_high]
            case "objective":
                return [self._around(v.objective, truth.duality_gap * truth.objective)]
        return [self.over_norm(self.conventions.numerator(step))]

    def over_norm(self, numerator: int) -> Real:
        """Return numerator / ‖w‖."""
        truth = self.truth
        if not self.values.w_squared:
            return INFINITY.real
        if truth.exact:
            return Real.root(numerator**2 / truth.exact.w_norm_squared)
        norm = self._around(truth.w_norm, truth.w_error)
        if norm.low <= 0:
            return Real(numerator / norm.high, INFINITY.value)
        return norm.inverse() * numerator

    def matrix(self, step: str) -> list[list[Number]]:
        """Return the matrix K for "gram", and the matrix y_i y_j K_ij for "Q"."""
        signs = self.setting.y if step == "Q" else [1] * len(self.setting.y)
        return [
            [a * b * k for b, k in zip(signs, row, strict=True)]
            for a, row in zip(signs, self.setting.gram, strict=True)
        ]

    def optimum(
        self, alpha: Sequence[Real] | None = None, support: Collection[int] | None = None
    ) -> list[Fraction] | None:
        """Find an optimal α that agrees with the written `alpha` and has exactly this `support`.

        Either may be left out. Return None if there is no such α.
        """
        n, error = len(self.values.y), self._alpha_error
        low = [x.low - error for x in alpha] if alpha else [Fraction(0)] * n
        high: list[Fraction | None] = [x.high + error for x in alpha] if alpha else [None] * n
        if support is None:
            return self._within(low, high)
        for i, most in enumerate(high):
            if i not in support:
                high[i] = error if most is None else min(most, error)
        return self._positive_on(support, low, high)

    def _positive_on(
        self, support: Collection[int], low: list[Fraction], high: list[Fraction | None]
    ) -> list[Fraction] | None:
        """Find an optimal α between `low` and `high` that is positive on every row of `support`.

        The mean of several optima is also optimal, and is positive wherever one of them is.
        """
        if not (first := self._within(low, high)):
            return None
        found = [first]
        for i in support:
            if all(optimum[i] <= self._alpha_error for optimum in found):
                raised = [*low[:i], max(low[i], self._least_positive(first)), *low[i + 1 :]]
                if not (another := self._within(raised, high)):
                    return None
                found.append(another)
        return [sum(column, Fraction(0)) / len(found) for column in zip(*found, strict=True)]

    def alpha_range(self, low: Number, high: Number) -> Real:
        """Return the range from `low` to `high`, made wider by the truth's error in α."""
        return Real(Fraction(low), Fraction(high)).widened(self._alpha_error)

    def support_of(self, optimum: Sequence[Fraction]) -> list[int]:
        return [i for i, alpha in enumerate(optimum) if alpha > self._alpha_error]

    @cached_property
    def _shortfalls(self) -> list[tuple[Real, int]]:
        """Each row's 1 − y f(x), and its y. Both are 0 for a row of weight 0."""
        v, shortfalls = self.values, []
        for margin, y, C in zip(v.margins, v.y, v.upper, strict=True):
            rounding = max(self._rounding, _ROUNDING["enclosure"]) * (1 + abs(Fraction(margin)))
            error = self.truth.decision_error + rounding if isinstance(margin, float) else 0
            shortfalls.append((Real.around(1 - Fraction(margin), error), y) if C else (ZERO, 0))
        return shortfalls

    @cached_property
    def _b_shifts(self) -> Real:
        """The interval of all δ for which the truth's b plus δ is still optimal."""
        return self.right_values("b")[0] - Real.of(self.values.b)

    def _is_slack_at_one_b(self, slacks: Sequence[Real]) -> bool:
        """Whether one optimal b gives all of these slacks.

        At b + δ, ξ = max(0, shortfall − y δ), where the shortfall is 1 − y f(x) at b. So each
        written ξ allows an interval of δ, and these intervals must overlap.
        """
        least, most = self._b_shifts.low, self._b_shifts.high
        for xi, (gap, y) in zip(slacks, self._shortfalls, strict=True):
            if xi.high < 0 or (not y and xi.low > 0):
                return False
            if y:
                # Where ξ may be 0, the point may lie any distance beyond the margin.
                farthest = gap.high - xi.low if xi.low > 0 else INFINITY.value
                shifts = Real(gap.low - xi.high, farthest) * y
                least, most = max(least, shifts.low), min(most, shifts.high)
        return least <= most

    def _least_positive(self, optimum: list[Fraction]) -> Fraction:
        """Return a tiny t, so that "α ≥ t" can replace "α > 0". A linear program has no ">"."""
        return 10 * self._alpha_error or min(filter(None, optimum)) / 10**100

    def _within(self, low: list[Fraction], high: list[Fraction | None]) -> list[Fraction] | None:
        if any(
            most is not None and most < max(least, Fraction(0))
            for least, most in zip(low, high, strict=True)
        ):
            return None
        found = self.truth.optimum_within(low, high)
        if found is None and self.truth.proof in ("bounded", "numerical"):
            return self._within_rounding(low, high)
        return found

    def _within_rounding(
        self, low: list[Fraction], high: list[Fraction | None]
    ) -> list[Fraction] | None:
        """Look for an optimal α within the bounds, in floats.

        This is for a truth whose proof does not describe the set of all optima.
        """
        from scipy.optimize import linprog

        alpha, (rows, A) = self.truth.alpha, self.truth.optima.float_equalities
        ends = np.array([low, [np.inf if most is None else most for most in high]], dtype=float).T
        # The variable is the change in α. It is scaled so that linprog's tolerance is negligible.
        unit = 1e5 * float(self._alpha_error)
        room = (np.clip(ends, 0, self.cap[:, None]) - alpha[:, None]) / unit
        fixed = np.delete(room, rows, axis=0)
        past_C = (ends[:, 0] > self.cap).any()
        if len(A) == len(rows) or past_C or (fixed[:, 0] > 0).any() or (fixed[:, 1] < 0).any():
            return None
        change = linprog(np.zeros(len(rows)), A_eq=A, b_eq=np.zeros(len(A)), bounds=room[rows])
        if not change.success:
            return None
        moved = alpha.copy()
        moved[rows] += unit * change.x
        return list(map(Fraction, moved))

    def _around(self, value: Number, error: float) -> Real:
        return Real.around(value, Fraction(error) + self._rounding * abs(Fraction(value)))
