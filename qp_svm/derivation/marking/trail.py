"""Whether a wrong step follows from the student's own earlier numbers.

Each step is worked again from those numbers by every usual route. This never changes a mark.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from qp_svm.data.feature_kernel import FeatureKernel
from qp_svm.derivation.algebra import Polynomial
from qp_svm.derivation.marking.ball import Ball
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.work import Work
from qp_svm.derivation.marking.written import INFINITY
from qp_svm.formulations.standard import rise_and_fall
from qp_svm.kernels import kernel_sum, kernel_sum_magnitude

_MOST_DRIFT = 0.05  # of a result, that digits left unwritten in earlier steps may account for


class Trail:
    """With `rounded` false, the student is taken to have carried decimals on just as written."""

    def __init__(self, key: Key, work: Work, rounded: bool = True) -> None:
        self.key, self.truth, self.problem, self.work = key, key.truth, key.truth.problem, work
        self.setting, self.y, self.active = key.setting, self.problem.y, self.problem.upper > 0
        self.given = {step: Ball.written(x, rounded) for step, x in work.numbers.items()}
        self.alpha, self.rounded = self.given.get("alpha"), rounded
        # A support vector's slack for each unit of its α, where slack is squared.
        self.ridge = np.zeros(len(self.y))
        if self.setting.squared:
            self.ridge[self.active] = 1 / (2 * self.problem.upper[self.active])

    def follows(self, step: str) -> bool:
        with np.errstate(all="ignore"):  # a student's numbers may overflow; NaN then meets nothing
            if step == "alpha":
                return any(map(self._is_optimal_for, self._own_sums()))
            if step == "support_vectors":
                return any(
                    self.work.support == set(np.flatnonzero(rows)) for rows in self._supports()
                )
            if self.work.numbers[step][0] is INFINITY:
                return any(self._agree(Ball.at(0), square) for square in self._norms_squared())
            routes = {
                "Q": self._Qs,
                "w": self._ws,
                "b": self._bs,
                "b_interval": self._b_intervals,
                "slack": self._slacks,
                "margin": self._margins,
                "width": self._widths,
                "objective": self._objectives,
            }
            written = Ball.written(self.work.numbers[step])
            return step in routes and any(self._agree(written, x) for x in routes[step]())

    def sums(self, alpha: Ball) -> Ball:
        """Σ_j α_j y_j K_ij for every row i, by the true K."""
        coef, problem = alpha * self.y, self.problem
        return Ball(kernel_sum(problem, coef.middle), kernel_sum_magnitude(problem, coef.radius))

    def by_w(self) -> Ball:
        """w·φ(x_i) for every row i, by the student's w."""
        return self._images @ self.given["w"]

    def b_by_row(self, g: Ball) -> Ball:
        """The b that each row would give as a free support vector, where g is f − b."""
        alpha = self.alpha or Ball.at(self.truth.alpha)
        return Ball.at(self.y) - g - alpha * (self.y * self.ridge)

    def fixed_b(self) -> Ball | None:
        """The b that needs no row: 0 with no intercept, and B² Σ α y with a penalised one."""
        if self.setting.free_b:
            return None
        alpha = self.alpha or Ball.at(self.truth.alpha)
        return (alpha * self.y).sum() * float(self.setting.B_squared)

    def is_balanced(self, alpha: Ball) -> bool:
        """Whether Σ α y = 0, where that is needed."""
        return not self.setting.free_b or bool((alpha * self.y).sum().meets(Ball.at(0)))

    @cached_property
    def _images(self) -> Ball:
        X, phi = self.problem.X, self.problem.kernel
        return Ball.at(phi.images(X) if isinstance(phi, FeatureKernel) else X)

    def _agree(self, written: Ball, worked: Ball) -> bool:
        # Cancellation makes wide intervals, and something would follow from nearly anything.
        drift = np.abs(written.middle - worked.middle) - written.radius
        near = not self.rounded or drift.max() <= _MOST_DRIFT * np.abs(written.middle).max()
        return bool(near and written.meets(worked).all())

    def _Qs(self) -> Iterator[Ball]:
        if K := self.given.get("gram"):
            yield K * np.outer(self.y, self.y).ravel()

    def _by_own_matrices(self, alpha: Ball) -> Iterator[Ball]:
        n = len(self.y)
        for Q in filter(None, [*self._Qs(), self.given.get("Q")]):
            yield (Ball(Q.middle.reshape(n, n), Q.radius.reshape(n, n)) @ alpha) * self.y

    def _sums(self) -> Iterator[Ball]:
        """Σ_j α_j y_j K_ij for every row i, by the student's matrices and by the true one."""
        if self.alpha is not None:
            yield from self._by_own_matrices(self.alpha)
            yield self.sums(self.alpha)

    def _own_sums(self) -> Iterator[Ball]:
        """The same by the student's matrices, and what stands for it in the student's dual."""
        assert self.alpha is not None
        yield from self._by_own_matrices(self.alpha)
        for formula in self.work.formulas.get("dual", ()):
            if formula.polynomial.degree == 2:
                # The true dual has ∂D/∂α_i = y_i (g_i + the fixed b) + ridge_i α_i − 1.
                rest = _gradient(formula.polynomial, self.alpha) - self.alpha * self.ridge
                yield (rest + Ball.at(1)) * self.y - (self.fixed_b() or Ball.at(0))

    def _gs(self) -> list[Ball]:
        """f − b on every row."""
        by_w = [self.by_w()] if "w" in self.given else []
        return [*by_w, *self._sums()] or [
            Ball.at(self.truth.decision_values) - Ball.at(self.truth.b)
        ]

    def _functional_margins(self) -> Iterator[Ball]:
        """y f(x) on every row."""
        for g in self._gs():
            for b in [self.given["b"]] if "b" in self.given else self._bs_from(g):
                yield (g + b) * self.y

    def _b_bounds(self, g: Ball) -> tuple[Ball, Ball]:
        """The least and the greatest b that the KKT conditions, and a fixed b, allow."""
        alpha, t = self.alpha or Ball.at(self.truth.alpha), self.b_by_row(g)
        below_C = self.active & ~(alpha.high >= self.key.cap)
        can_rise, can_fall = rise_and_fall(self.y, self.active & (alpha.middle > 0), below_C)
        fixed = [b] if (b := self.fixed_b()) else []
        return Ball.joined(t[can_rise], *fixed).max(), Ball.joined(t[can_fall], *fixed).min()

    def _is_optimal_for(self, g: Ball) -> bool:
        """Whether the student's α meets the KKT conditions, with g for f − b."""
        alpha, (least, most) = self.given["alpha"], self._b_bounds(g)
        in_box = (alpha.high >= 0).all() and (alpha.low <= self.key.cap).all()
        return bool(in_box and self.is_balanced(alpha) and least.low <= most.high)

    def _ws(self) -> Iterator[Ball]:
        if self.alpha is not None:
            yield (self.alpha * self.y) @ self._images

    def _bs(self) -> Iterator[Ball]:
        for g in self._gs():
            yield from self._bs_from(g)

    def _bs_from(self, g: Ball) -> Iterator[Ball]:
        if b := self.fixed_b():
            yield b
            return
        rows, t = self.key.values.free, self.b_by_row(g)
        if self.alpha is not None:
            is_free = (self.alpha.middle > 0) & (self.alpha.middle < self.key.cap)
            rows = np.flatnonzero(is_free).tolist()
        elif self.setting.hard and self.work.support:
            rows = sorted(self.work.support)
        if rows:
            yield from (t[i] for i in rows)
            yield t[rows].sum() * (1 / len(rows))
        else:
            least, most = self._b_bounds(g)
            yield Ball.between(least.low, most.high)
            yield (least + most) * 0.5
        if self.setting.hard:  # midway between the classes
            yield (g[self.active & (self.y < 0)].max() + g[self.active & (self.y > 0)].min()) * -0.5

    def _b_intervals(self) -> Iterator[Ball]:
        for least, most in map(self._b_bounds, self._gs()):
            yield Ball.joined(least, most)
        if "b" in self.given:
            yield self.given["b"]

    def _supports(self) -> Iterator[np.ndarray]:
        if self.alpha is not None:
            yield self.alpha.middle > 0
            return
        for margins in self._functional_margins():
            for edge in (Ball.at(1), margins[self.active].min()):
                yield self.active & (margins.low <= edge.high)

    def _slacks(self) -> Iterator[Ball]:
        for margins in self._functional_margins():
            yield (Ball.at(1) - margins).positive_part() * self.active
        if self.setting.squared and self.alpha is not None:
            yield self.alpha * self.ridge

    def _norms_squared(self) -> Iterator[Ball]:
        if w := self.given.get("w"):
            yield w @ w
        if self.alpha is not None:
            yield from ((self.alpha * self.y) @ g for g in self._sums())
            if self.setting.hard and not self.setting.penalised:
                yield self.alpha.sum()
        elif not w:
            yield Ball.at(self.truth.w_norm**2)

    def _margins(self) -> Iterator[Ball]:
        for square in self._norms_squared():
            yield square.power(-0.5)
            if self.setting.hard:  # the distance to the nearest row
                for margins in self._functional_margins():
                    yield margins[self.active].min()[None] @ square.power(-0.5)[None]

    def _widths(self) -> Iterator[Ball]:
        given = [self.given["margin"]] if "margin" in self.given else []
        return (margin * 2 for margin in (*given, *self._margins()))

    def _objectives(self) -> Iterator[Ball]:
        from_margin = [
            (self.given[step] * k).power(-2)
            for step, k in (("margin", 1), ("width", 0.5))
            if step in self.given
        ]
        costs, C = [Ball.at(0)], self.problem.upper
        if not self.setting.hard:
            slacks = [*filter(None, [self.given.get("slack")]), *self._slacks()]
            costs = [(xi * C) @ xi if self.setting.squared else (xi * C).sum() for xi in slacks]
        penalty = Ball.at(0)
        if self.setting.penalised and (b := self.given.get("b") or self.fixed_b()):
            penalty = Ball.joined(b) @ Ball.joined(b)
            penalty *= 0.5 / float(self.setting.B_squared)
        for square in (*self._norms_squared(), *from_margin):
            yield from (square * 0.5 + penalty + cost for cost in costs)
            if (alpha := self.alpha) is not None:
                yield alpha.sum() - penalty - (square + (alpha * self.ridge) @ alpha) * 0.5


def _gradient(dual: Polynomial, alpha: Ball) -> Ball:
    """Of a quadratic dual, turned to be minimised."""
    n = len(alpha.middle)
    # The coefficients, and their radii, with the linear terms in a last column.
    H = np.zeros((2, n, n + 1))
    for monomial, c in dual.terms.items():
        places = [*(variable.subscript - 1 for variable in monomial), n]
        for i, j in {1: [places], 2: [places[:2], places[1::-1]]}.get(len(monomial), []):
            H[:, i, j] += float(c.middle), float(c.high - c.middle) + 1e-12 * abs(c.middle)
    return (Ball(*H) @ Ball.joined(alpha, Ball.at(1))) * (-1 if np.trace(H[0]) < 0 else 1)
