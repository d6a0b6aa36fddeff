"""Kernels without rounding error: rationals for linear and poly, and balls for rbf.

Any other kernel is known only as floats, and these are taken as they are.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz, fmpz_mat

from qp_svm.arrays import Floats, Indices, Numbers, Objects
from qp_svm.errors import TooLarge
from qp_svm.kernels import gram
from qp_svm.limits import MAX_FRACTION_BITS, MAX_KERNEL_BYTES
from qp_svm.problem import Problem
from qp_svm.proof.rationals import floats, rational, rationals

PRECISION = 256
STRIP_WIDTH = 128


@lru_cache(maxsize=2)
def precise_kernel(problem: Problem) -> PreciseKernel:
    """The problem's kernel, keeping the values that it has computed."""
    return (LinearKernel if problem.kernel == "linear" else PreciseKernel)(problem, PRECISION)


class Points:
    """Rows as `integers` over one `denominator`."""

    def __init__(self, integers: Objects, denominator: int) -> None:
        self.integers, self.denominator = integers, denominator

    @classmethod
    def of(cls, numbers: Numbers) -> Points:
        values, places = numbers.distinct()
        common = 1
        for denominator in {value.denominator for value in values}:
            common = math.lcm(common, denominator)
            if common.bit_length() * max(len(values), 10**5) > 8 * MAX_KERNEL_BYTES:
                raise TooLarge("the fractions in the data have too long a common denominator")
        integers = [fmpz(value.numerator * (common // value.denominator)) for value in values]
        return cls(np.array(integers, dtype=object)[places], common)

    def __getitem__(self, rows: Any) -> Points:
        return Points(self.integers[rows], self.denominator)


def matrix(integers: Objects) -> fmpz_mat:
    return fmpz_mat(*integers.shape, integers.ravel().tolist())


class PreciseKernel:
    """K as a FLINT matrix over a whole-number divisor, computed in strips of columns on demand."""

    def __init__(self, problem: Problem, precision: int) -> None:
        self.problem, self.precision = problem, precision
        self.is_rational = problem.kernel in ("linear", "poly")
        from_data = self.is_rational or problem.kernel == "rbf"
        self.points = Points.of(problem.exact.points) if from_data else None
        self._gram = None if from_data else gram(problem)
        self._strips: list[tuple[Indices, Any, int]] = []
        self._kept = np.zeros(problem.n_rows, dtype=bool)
        self.entry_bits = self._entry_bits()

    def times(self, coef: Objects) -> Objects:
        """Σ_j coef_j K(x_i, x_j) for every row i: rationals, or balls that hold the sums."""
        merged = rationals([0] * len(coef))  # equal rows share a column
        np.add.at(merged, self.problem.first_copy, coef)
        missing = np.flatnonzero((merged != 0) & ~self._kept)
        with ctx.workprec(self.precision):
            total = (fmpq_mat if self.is_rational else arb_mat)(len(coef), 1)
            for columns, K, divisor in self._strips:
                if any(merged[columns]):
                    total += _product(K, divisor, merged[columns])
            for start in range(0, len(missing), STRIP_WIDTH):
                columns = missing[start : start + STRIP_WIDTH]
                K, divisor = self.block(np.arange(len(coef)), columns)
                total += _product(K, divisor, merged[columns])
                if self.can_keep(int(self._kept.sum()) + len(columns)):
                    self._strips.append((columns, K, divisor))
                    self._kept[columns] = True
        return np.array(total.entries(), dtype=object)

    def times_at(self, Z: Numbers, coef: Objects) -> Objects:
        """Σ_j coef_j K(z, x_j) for new points z, for a kernel that is computed from the data."""
        assert self.points is not None
        columns, points, sums = np.flatnonzero(coef != 0), Points.of(Z), []
        with ctx.workprec(self.precision):
            for start in range(0, len(Z.floats), STRIP_WIDTH):
                tile = points[start : start + STRIP_WIDTH]
                K, divisor = self._between(tile, self.points[columns])
                sums += _product(K, divisor, coef[columns]).entries()
        return np.array(sums, dtype=object)

    def block(self, rows: Indices, columns: Indices) -> tuple[Any, int]:
        """(M, divisor), where K[rows, columns] = M / divisor."""
        if self.points is not None:
            with ctx.workprec(self.precision):
                return self._between(self.points[rows], self.points[columns])
        assert self._gram is not None
        K = (self._gram[np.ix_(rows, columns)] + self._gram[np.ix_(columns, rows)].T) / 2
        return arb_mat(*K.shape, K.ravel().tolist()), 1

    def can_keep(self, n_columns: int) -> bool:
        """Whether this many columns fit in the memory that a proof may take."""
        entry_bytes = 64 + self.entry_bits // 8
        return self.problem.n_rows * n_columns * entry_bytes <= MAX_KERNEL_BYTES

    def can_solve(self, n_free: int) -> bool:
        """Whether fractions stay short enough with this many free support vectors."""
        bits = n_free * self.entry_bits
        return bits <= MAX_FRACTION_BITS and self.problem.n_rows * bits <= 4 * MAX_KERNEL_BYTES

    def float_sum(self, coef: Floats, b: float = 0.0) -> Floats:
        """Σ_j coef_j K(x_i, x_j) + b for every row i, rounded only at the end."""
        with ctx.workprec(self.precision):
            return floats(self.times(rationals(coef)) + rational(b))

    def float_norm(self, coef: Floats) -> float:
        """‖Σ_j coef_j φ(x_j)‖, rounded only at the end."""
        exact = rationals(coef)
        with ctx.workprec(self.precision):
            return float(arb(exact @ self.times(exact)).mid().max(arb(0)).sqrt())

    def _between(self, A: Points, B: Points) -> tuple[Any, int]:
        problem, unit = self.problem, A.denominator * B.denominator
        gamma, coef0 = problem.exact.gamma, problem.exact.coef0
        if problem.kernel == "rbf":
            # ‖a − b‖² = (−2a, ‖a‖², 1)·(b, 1, ‖b‖²), in whole numbers over one denominator.
            unit = math.lcm(A.denominator, B.denominator)
            a, b = (
                P.integers if P.denominator == unit else P.integers * (unit // P.denominator)
                for P in (A, B)
            )
            left = np.column_stack([a, (a * a).sum(axis=1), [1] * len(a)])
            right = np.column_stack([-2 * b, [1] * len(b), (b * b).sum(axis=1)])
            distances = matrix(left) * matrix(right.T)
            exponents = arb_mat(distances) * arb(rational(-gamma / unit**2))
            return arb_mat(len(a), len(b), list(map(arb.exp, exponents.entries()))), 1
        products = matrix(A.integers) * matrix(B.integers.T)
        if problem.kernel == "linear":
            return products, unit
        common = math.lcm((gamma / unit).denominator, coef0.denominator)
        scaled, shift = products * int(gamma / unit * common), fmpz(int(coef0 * common))
        powers = [(value + shift) ** problem.degree for value in scaled.entries()]
        return fmpz_mat(products.nrows(), products.ncols(), powers), common**problem.degree

    def _entry_bits(self) -> int:
        if not self.is_rational:
            return self.precision
        longest = np.abs(self.problem.X).max(axis=1).argmax(keepdims=True)
        return int(self.block(longest, longest)[0][0, 0].bit_length()) + 1


class LinearKernel(PreciseKernel):
    """K = X Xᵀ, which is never formed."""

    def __init__(self, problem: Problem, precision: int) -> None:
        super().__init__(problem, precision)
        assert self.points is not None
        self._X, self._denominator = matrix(self.points.integers), self.points.denominator

    def w(self, coef: Objects) -> Objects:
        """Σ_j coef_j x_j."""
        numerators, common = fmpq_mat(1, len(coef), coef.tolist()).numer_denom()
        w = fmpq_mat(numerators * self._X) / (common * self._denominator)
        return np.array(w.entries(), dtype=object)

    def times(self, coef: Objects) -> Objects:
        return np.array(_product(self._X, self._denominator, self.w(coef)).entries(), dtype=object)

    def times_at(self, Z: Numbers, coef: Objects) -> Objects:
        points = Points.of(Z)
        sums = _product(matrix(points.integers), points.denominator, self.w(coef))
        return np.array(sums.entries(), dtype=object)

    def can_keep(self, n_columns: int) -> bool:
        return True


def _product(K: Any, divisor: int, coef: Objects) -> Any:
    """K coef / divisor, as a column."""
    column = fmpq_mat(len(coef), 1, coef.tolist())
    if isinstance(K, arb_mat):
        return K * arb_mat(column) / divisor
    numerators, common = column.numer_denom()
    return fmpq_mat(K * numerators) * fmpq(1, common * divisor)
