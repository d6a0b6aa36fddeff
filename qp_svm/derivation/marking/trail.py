"""Decide whether a wrong step was computed correctly from the student's own earlier numbers.

Each step is computed again from those numbers, by every usual method. The numbers are intervals, so
the student's rounding is taken into account. Here g is the list of f(x) − b at the points.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.data.feature_kernel import FeatureKernel
from qp_svm.derivation.algebra import Polynomial, Real
from qp_svm.derivation.algebra.reals import ZERO, greatest, least
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.reading.written import INFINITY
from qp_svm.kernels import kernel_sum, kernel_sum_magnitude

Vector = list[Real]

_ROUNDING = 1e-12  # this relative error covers float64's rounding in the few operations here
_MOST_DRIFT = Fraction(1, 20)  # rounding in earlier steps may change a result by this fraction
_HALF = Fraction(1, 2)


class Trail:
    """Computes each step again from the student's numbers.

    If `rounded` is false, we assume that the student computed with the decimals exactly as written.
    """

    def __init__(self, key: Key, work: Work, rounded: bool = True) -> None:
        self.key, self.work, self.rounded = key, work, rounded
        self.truth, self.problem, self.setting = key.truth, key.truth.problem, key.setting
        self.y, self.rows = key.setting.y, key.setting.rows
        self.given = {
            step: [_near(x.value, x.real.radius if rounded else 0) for x in numbers]
            for step, numbers in work.numbers.items()
        }
        self.alpha = self.given.get("alpha")

    def follows(self, step: str) -> bool:
        try:
            return self._follows(step)
        except OverflowError:  # nothing follows from numbers that are too large for a float
            return False

    def _follows(self, step: str) -> bool:
        if step == "alpha":
            return any(map(self._is_optimal_for, self._own_gs()))
        if step == "support_vectors":
            return any(rows == self.work.support for rows in self._supports())
        if self.work.numbers[step][0] is INFINITY:
            return any(self._agree([ZERO], [square]) for square in self._norms_squared())
        vectors = {"Q": self._Qs, "w": self._ws, "b_interval": self._b_intervals}
        vectors["slack"] = self._slacks
        scalars = {"b": self._bs, "margin": self._margins, "width": self._widths}
        scalars["objective"] = self._objectives
        written = [_near(x.middle, x.radius) for x in self.work.reals(step)]
        if step in scalars:
            return any(self._agree(written, [worked]) for worked in scalars[step]())
        return step in vectors and any(self._agree(written, worked) for worked in vectors[step]())

    def g_from_alpha(self, alpha: Vector) -> Vector:
        """Return g_i = Σ_j α_j y_j K_ij for every row i, using the true K."""
        middle, radius = _floats(alpha)
        with np.errstate(all="ignore"):
            sums = kernel_sum(self.problem, middle * self.problem.y)
            return _intervals(sums, kernel_sum_magnitude(self.problem, radius))

    def g_from_w(self) -> Vector:
        """Return g_i = w·φ(x_i) for every row i, using the student's w."""
        return _product(self._images, self.given["w"])

    def b_by_row(self, g: Vector) -> Vector:
        """The b that each row would give if it were a free support vector."""
        return [
            (_near(1) - slack) * y - g_i
            for y, g_i, slack in zip(self.y, g, self._slack_from_alpha, strict=True)
        ]

    def fixed_b(self) -> list[Real]:
        """Return [b] if b is not free: 0 with no intercept, and B² Σ α y with a penalised one.

        B is `intercept_scaling`. For a free b, return [].
        """
        if self.setting.free_b:
            return []
        return [_total(self._signed(self._any_alpha)) * self.setting.B_squared]

    def is_balanced(self, alpha: Vector) -> bool:
        """Whether Σ α y = 0. Only a free b requires that, so otherwise return True."""
        return not self.setting.free_b or _total(self._signed(alpha)).meets(ZERO)

    def is_feasible(self, alpha: Vector) -> bool:
        """Whether α meets the dual's constraints."""
        in_box = all(a.high >= 0 and a.low <= cap for a, cap in zip(alpha, self._cap, strict=True))
        return in_box and self.is_balanced(alpha)

    def functional_margins(self, g: Vector, b: Real) -> Vector:
        """Return y f(x) for every row."""
        return self._signed([g_i + b for g_i in g])

    @cached_property
    def _cap(self) -> list[float]:
        return self.key.cap.tolist()

    @cached_property
    def _any_alpha(self) -> Vector:
        """The student's α, or else the true one."""
        return self.alpha or list(map(_near, self.truth.alpha))

    @cached_property
    def _slack_from_alpha(self) -> Vector:
        """ξ_i = α_i / (2 C_i) where slack is squared, and otherwise 0."""
        return [alpha * self.setting.ridge(i) for i, alpha in enumerate(self._any_alpha)]

    @cached_property
    def _images(self) -> Floats:
        X, phi = self.problem.X, self.problem.kernel
        return phi.images(X) if isinstance(phi, FeatureKernel) else X

    def _signed(self, values: Vector) -> Vector:
        """Each row's value times its label."""
        return [x if y > 0 else -x for x, y in zip(values, self.y, strict=True)]

    def _agree(self, written: Vector, worked: Vector) -> bool:
        pairs = list(zip(written, worked, strict=True))
        # Subtracting close numbers gives wide intervals, which would agree with almost any value.
        # So the middles of the intervals must be close too.
        drift = max(abs(x.middle - z.middle) - x.radius for x, z in pairs)
        if self.rounded and drift > _MOST_DRIFT * max(abs(x.middle) for x in written):
            return False
        return all(x.meets(z) for x, z in pairs)

    def _Qs(self) -> Iterator[Vector]:
        if K := self.given.get("gram"):
            signs = (a * b for a in self.y for b in self.y)
            yield [k * sign for k, sign in zip(K, signs, strict=True)]

    def _gs_from_own_matrices(self, alpha: Vector) -> Iterator[Vector]:
        for Q in filter(None, [*self._Qs(), self.given.get("Q")]):
            middle, radius = (part.reshape(len(alpha), -1) for part in _floats(Q))
            yield self._signed(_product(middle, alpha, radius))

    def _gs_from_alpha(self) -> Iterator[Vector]:
        """Yield g from the student's α: with the student's matrices, then with the true one."""
        if self.alpha:
            yield from self._gs_from_own_matrices(self.alpha)
            yield self.g_from_alpha(self.alpha)

    def _own_gs(self) -> Iterator[Vector]:
        """Yield g = f − b from the student's α, using their matrices and then their dual."""
        alpha = self.given["alpha"]
        yield from self._gs_from_own_matrices(alpha)
        dual = self.work.formulas.get("dual")
        if dual and dual.polynomial.degree == 2:
            # The true dual has ∂D/∂α_i = y_i (g_i + the fixed b) + ξ_i − 1.
            pairs = zip(_gradient(dual.polynomial, alpha), self._slack_from_alpha, strict=True)
            f = self._signed([slope - slack + _near(1) for slope, slack in pairs])
            b = _total(self.fixed_b())
            yield [f_i - b for f_i in f]

    def _gs(self) -> list[Vector]:
        """Return every g that the student's w or α gives. If there is neither, use the true g."""
        gs = [self.g_from_w()] if "w" in self.given else []
        gs += self._gs_from_alpha()
        return gs or [[_near(f) - _near(self.truth.b) for f in self.truth.decision_values]]

    def _all_functional_margins(self) -> Iterator[Vector]:
        for g in self._gs():
            for b in self.given.get("b") or self._bs_from(g):
                yield self.functional_margins(g, b)

    def _b_bounds(self, g: Vector) -> tuple[Real, Real]:
        """The least and the greatest b that the KKT conditions, and a fixed b, allow."""
        lower, upper = [-INFINITY.real, *self.fixed_b()], [INFINITY.real, *self.fixed_b()]
        by_row = self.b_by_row(g)
        for i in self.rows:
            alpha, is_positive = self._any_alpha[i], self.y[i] > 0
            if alpha.high < self._cap[i]:  # then y f(x) ≥ 1
                (lower if is_positive else upper).append(by_row[i])
            if alpha.middle > 0:  # then y f(x) ≤ 1
                (upper if is_positive else lower).append(by_row[i])
        return greatest(lower), least(upper)

    def _is_optimal_for(self, g: Vector) -> bool:
        """Whether the student's α meets the KKT conditions with this g."""
        lowest, highest = self._b_bounds(g)
        return self.is_feasible(self.given["alpha"]) and lowest.low <= highest.high

    def _ws(self) -> Iterator[Vector]:
        if self.alpha:
            yield _product(self._images.T, self._signed(self.alpha))

    def _bs(self) -> Iterator[Real]:
        for g in self._gs():
            yield from self._bs_from(g)

    def _bs_from(self, g: Vector) -> Iterator[Real]:
        if not self.setting.free_b:
            yield from self.fixed_b()
            return
        free = self.key.values.free
        if self.alpha:
            # As an interval, 0.33 reaches C = 1/3, and so is not free.
            alpha = self.work.reals("alpha")
            free = [i for i, a in enumerate(alpha) if a.middle > 0 and a.high < self._cap[i]]
        elif self.setting.hard and self.work.support:
            free = sorted(self.work.support)
        if free:
            by_row = self.b_by_row(g)
            yield from (by_row[i] for i in free)
            yield _total(by_row[i] for i in free) * Fraction(1, len(free))
        else:
            lowest, highest = self._b_bounds(g)
            if lowest.low <= highest.high:
                yield Real(lowest.low, highest.high)
            yield (lowest + highest) * _HALF
        if self.setting.hard:  # b may also put the boundary halfway between the classes
            negative, positive = ([g[i] for i in self.rows if self.y[i] == y] for y in (-1, 1))
            yield (greatest(negative) + least(positive)) * -_HALF

    def _b_intervals(self) -> Iterator[Vector]:
        yield from (list(self._b_bounds(g)) for g in self._gs())
        if b := self.given.get("b"):
            yield [*b, *b]

    def _supports(self) -> Iterator[set[int]]:
        if self.alpha:
            yield {i for i, alpha in enumerate(self.alpha) if alpha.middle > 0}
            if not self.key.conventions.support_on_margin:
                return
        for margins in self._all_functional_margins():
            for edge in (_near(1), least(margins[i] for i in self.rows)):
                yield {i for i in self.rows if margins[i].low <= edge.high}

    def _slacks(self) -> Iterator[Vector]:
        for margins in self._all_functional_margins():
            pairs = zip(margins, self._cap, strict=True)
            yield [greatest([_near(1) - margin, ZERO]) if cap else ZERO for margin, cap in pairs]
        if self.setting.squared and self.alpha:
            yield self._slack_from_alpha

    def _norms_squared(self) -> Iterator[Real]:
        """Yield ‖w‖², computed in each way that the student's numbers allow."""
        if w := self.given.get("w"):
            yield _dot(w, w)
        if self.alpha:
            yield from (_dot(self._signed(self.alpha), g) for g in self._gs_from_alpha())
            if self.setting.hard and not self.setting.penalised:
                yield _total(self.alpha)
        elif not w:
            yield _near(self.truth.w_norm**2)

    def _distances(self) -> Iterator[Real]:
        """Yield 1/‖w‖. For a hard margin, also yield the distance to the nearest point."""
        for square in self._norms_squared():
            if square.low > 0:
                yield (distance := square.sqrt().inverse())
                if self.setting.hard:
                    for margins in self._all_functional_margins():
                        yield least(margins[i] for i in self.rows) * distance

    def _margins(self) -> Iterator[Real]:
        return (x * self.key.conventions.margin_numerator for x in self._distances())

    def _widths(self) -> Iterator[Real]:
        to_width = Fraction(2, self.key.conventions.margin_numerator)
        yield from (margin * to_width for margin in self.given.get("margin", ()))
        yield from (distance * 2 for distance in self._distances())

    def _objectives(self) -> Iterator[Real]:
        squares = list(self._norms_squared())
        for step in ("margin", "width"):
            numerator = self.key.conventions.numerator(step)
            norms = (x.inverse() * numerator for x in self.given.get(step, ()) if x.low > 0)
            squares += [norm * norm for norm in norms]
        penalty = ZERO
        if self.setting.penalised:
            (b,) = self.given.get("b") or self.fixed_b()
            penalty = b * b * (_HALF / self.setting.B_squared)
        costs = list(self._slack_costs())
        for square in squares:
            yield from (square * _HALF + penalty + cost for cost in costs)
            if self.alpha:  # the dual's value
                quadratic = square + _dot(self._slack_from_alpha, self.alpha)
                yield _total(self.alpha) - penalty - quadratic * _HALF

    def _slack_costs(self) -> Iterator[Real]:
        """Yield the cost Σ C_i ξ_i (or Σ C_i ξ_i²) for each way to get the slacks."""
        if self.setting.hard:
            yield ZERO
            return
        prices = list(map(_near, self.problem.upper))
        for slack in filter(None, [self.given.get("slack"), *self._slacks()]):
            yield _dot(prices, [xi * xi for xi in slack] if self.setting.squared else slack)


def _near(middle: Fraction | float, radius: Fraction | float = 0) -> Real:
    """Return an interval built from floats, so that long sums do not give huge fractions."""
    middle = float(middle)
    return Real.around(middle, float(radius) + _ROUNDING * abs(middle))


def _floats(values: Sequence[Real]) -> tuple[Floats, Floats]:
    """Return the middles and the radii of the intervals, as two arrays."""
    return np.array([float(x.middle) for x in values]), np.array([float(x.radius) for x in values])


def _intervals(middles: Floats, radii: Floats) -> Vector:
    if not np.isfinite([middles, radii]).all():
        raise OverflowError
    return list(map(Real.around, middles.tolist(), radii.tolist()))


def _product(A: Floats, x: Vector, A_radius: Floats | None = None) -> Vector:
    """Return A x, computed in floats for speed. `A_radius` bounds the error of each entry of A."""
    middle, radius = _floats(x)
    if A_radius is None:
        A_radius = _ROUNDING * abs(A)
    with np.errstate(all="ignore"):
        return _intervals(A @ middle, abs(A) @ radius + A_radius @ (abs(middle) + radius))


def _total(values: Iterable[Real]) -> Real:
    return sum(values, ZERO)


def _dot(left: Vector, right: Vector) -> Real:
    return _total(x * z for x, z in zip(left, right, strict=True))


def _gradient(dual: Polynomial, alpha: Vector) -> Vector:
    """Return the gradient of a quadratic dual at α. A dual to be maximised is negated first."""
    gradient, curvature = [ZERO] * len(alpha), Fraction(0)
    for monomial, coefficient in dual.terms.items():
        c = _near(coefficient.middle, coefficient.radius)
        match [variable.subscript - 1 for variable in monomial]:
            case [i]:
                gradient[i] += c
            case [i, j]:
                gradient[i] += c * alpha[j]
                gradient[j] += c * alpha[i]
                if i == j:
                    curvature += c.middle
    return [-slope for slope in gradient] if curvature < 0 else gradient
