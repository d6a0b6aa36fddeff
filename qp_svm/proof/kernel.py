"""Kernel values that a proof can rely on.

The linear and polynomial kernels, and a given feature map, use exact fractions. RBF uses balls:
numbers with a proved error bound. Any other kernel gives only floats, which are used unchanged.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz, fmpz_mat

from qp_svm.data.arrays import Floats, Indices, Mask, Numbers, Objects
from qp_svm.data.feature_kernel import FeatureKernel
from qp_svm.data.limits import MAX_FRACTION_BITS, MAX_KERNEL_BYTES, MAX_SYSTEM_WORK
from qp_svm.data.matrices import row_norms
from qp_svm.data.rationals import FLINT_LOCK, floats, rational, rationals, working_precision
from qp_svm.formulations import StandardForm
from qp_svm.kernels import diagonal, gram
from qp_svm.problem import Problem
from qp_svm.proof.points import Points, matrix, points_of

PRECISION = 256
STRIP_WIDTH = 128

# A strip is a few columns of K. It is (columns, M, divisor), with K[:, columns] = M / divisor.
Strip = tuple[Indices, Any, int]


def precise_kernel(problem: Problem, precision: int = PRECISION) -> PreciseKernel:
    if isinstance(problem.kernel, FeatureKernel):
        return MappedKernel(problem, precision)
    return (LinearKernel if problem.kernel == "linear" else PreciseKernel)(problem, precision)


class PreciseKernel:
    """The Gram matrix K in high precision, held as FLINT matrices divided by a whole number.

    Columns are computed only when they are needed, a few at a time (a "strip").
    """

    def __init__(self, problem: Problem, precision: int) -> None:
        self.problem, self.precision = problem, precision
        self.is_rational = problem.kernel in ("linear", "poly") or isinstance(self, MappedKernel)
        from_data = self.is_rational or problem.kernel == "rbf"
        self.points = self._points_of(problem.exact.points) if from_data else None
        self._strips: list[Strip] = []
        self._keeps = True
        self._kept = np.zeros(problem.n_rows, dtype=bool)
        self._last: tuple[Objects, Objects] | None = None
        self.entry_bits = self._entry_bits()

    def __reduce__(self) -> tuple[Any, ...]:
        return precise_kernel, (self.problem, self.precision)

    def forget(self) -> None:
        """Free the cached kernel values, and stop caching new ones."""
        with FLINT_LOCK:
            self._strips, self._keeps = [], False
            self._kept[:] = False

    def Q_times(self, form: StandardForm, beta: Objects) -> Objects:
        with working_precision(self.precision):
            return form.Q_times(beta, self.times(form.by_row(beta, self.problem.n_rows)))

    def Q_block(self, form: StandardForm, k: Indices) -> tuple[Objects, Any]:
        """Return (M, divisor), where Q[k, k] = M / divisor for the variables k."""
        rows = form.rows[k]
        K, divisor = self.block(rows, rows)
        M = np.array(K.tolist(), dtype=object).reshape(len(k), len(k))
        with working_precision(self.precision):
            if form.c:
                M = M + form.c * divisor
            if form.d is not None:
                M[np.diag_indices(len(k))] += form.d[k] * divisor
        return M, divisor

    def largest_diagonal(self, rows: Indices) -> fmpq:
        """Return the largest K(x, x) = ‖φ(x)‖² among these rows."""
        problem = self.problem
        if self.points is None:
            return rational(np.abs(diagonal(problem)[rows]).max())
        if problem.kernel == "rbf":
            return fmpq(1)
        squares, unit = self.points.squares[rows], self.points.denominator**2
        if problem.kernel == "linear":
            return fmpq(squares.max(), unit)
        gamma, coef0 = rational(problem.exact.gamma), rational(problem.exact.coef0)
        ends = (gamma * fmpq(end, unit) + coef0 for end in (squares.min(), squares.max()))
        return max(abs(end) ** problem.degree for end in ends)

    def times(self, coef: Objects) -> Objects:
        """Return Σ_j coef_j K(x_i, x_j) for every row i, exactly or with proved error bounds."""
        # Equal rows have equal columns of K, so add up their coefficients.
        merged = rationals([0] * len(coef))
        np.add.at(merged, self.problem.first_copy, coef)
        with working_precision(self.precision):  # Its lock also protects the cache from threads.
            if self._last is None or (self._last[0] != merged).any():
                self._last = merged, self._times(merged)
            return self._last[1].copy()

    def _times(self, coef: Objects) -> Objects:
        return _product(self._strips_for(coef != 0), coef, len(coef))

    def _strips_for(self, needed: Mask) -> Iterator[Strip]:
        yield from [strip for strip in self._strips if needed[strip[0]].any()]
        missing = np.flatnonzero(needed & ~self._kept)
        for start in range(0, len(missing), STRIP_WIDTH):
            columns = missing[start : start + STRIP_WIDTH]
            strip = columns, *self.block(None, columns)
            if self._keeps and self.can_keep(int(self._kept.sum()) + len(columns)):
                self._strips.append(strip)
                self._kept[columns] = True
            yield strip

    def rounded_sum(self, coef: Floats) -> Floats:
        """Return Σ_j coef_j K(x_i, x_j) for every row i, rounded to floats only at the end."""
        return floats(self.times(rationals(coef)))

    def rounded_norm(self, coef: Floats) -> float:
        """Return ‖Σ_j coef_j φ(x_j)‖, rounded to a float only at the end."""
        exact = rationals(coef)
        with working_precision(self.precision):
            return float(arb((exact * self.times(exact)).sum()).mid().max(arb(0)).sqrt())

    def times_at(self, Z: Numbers, coef: Objects) -> Objects:
        """Return Σ_j coef_j K(z, x_j) for new points z. It needs a kernel with exact `points`."""
        assert self.points is not None
        columns, points, sums = np.flatnonzero(coef != 0), self._points_of(Z), []
        with working_precision(self.precision):
            for start in range(0, len(points), STRIP_WIDTH):
                tile = points[start : start + STRIP_WIDTH]
                strip = columns, *self._between(tile, self.points[columns])
                sums.append(_product([strip], coef, len(tile)))
        return np.concatenate(sums)

    def block(self, rows: Indices | None, columns: Indices) -> tuple[Any, int]:
        """Return (M, divisor), where K[rows, columns] = M / divisor. `rows=None` means all rows."""
        if self.points is not None:
            with working_precision(self.precision):
                A = self.points if rows is None else self.points[rows]
                return self._between(A, A if rows is columns else self.points[columns])
        problem, rows = self.problem, np.arange(self.problem.n_rows) if rows is None else rows
        K = (
            gram(problem, problem.X[rows], columns) + gram(problem, problem.X[columns], rows).T
        ) / 2
        return arb_mat(len(K), len(columns), K.ravel().tolist()), 1

    def rounded_block(self, rows: Indices) -> Floats:
        """Return K[rows, rows] for RBF as floats, each rounded from a far more precise value."""
        wanted = np.isin(np.arange(self.problem.n_rows), rows)
        K = np.empty((self.problem.n_rows, len(rows)))
        place = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        with FLINT_LOCK:
            for columns, M, _ in self._strips_for(wanted):
                strip = floats(M.entries()).reshape(-1, len(columns))[:, wanted[columns]]
                K[:, [place[j] for j in columns[wanted[columns]]]] = strip
        return K[rows]

    def can_keep(self, n_columns: int) -> bool:
        """Whether this many columns fit in the memory that a proof may take."""
        entry_bytes = 64 + self.entry_bits // 8
        return self.problem.n_rows * n_columns * entry_bytes <= MAX_KERNEL_BYTES

    def can_solve(self, n_free: int) -> bool:
        """Whether the KKT equations for this many free variables are small enough for fractions."""
        bits = n_free * self.entry_bits  # about the length of each fraction in the solution
        return (
            bits <= MAX_FRACTION_BITS
            and self.problem.n_rows * bits <= 4 * MAX_KERNEL_BYTES
            and n_free**2 * (bits + 10 * self.problem.n_features) <= MAX_SYSTEM_WORK
        )

    def _points_of(self, numbers: Numbers) -> Points:
        return points_of(numbers)

    def _between(self, A: Points, B: Points) -> tuple[Any, int]:
        problem, unit = self.problem, A.denominator * B.denominator
        gamma, coef0 = problem.exact.gamma, problem.exact.coef0
        products = A.products(B)
        if problem.kernel == "rbf":
            # ‖ua − vb‖² = u²‖a‖² + v²‖b‖² − 2uv a·b. The factors u and v bring the rows a of A and
            # b of B to a common denominator.
            unit = math.lcm(A.denominator, B.denominator)
            u, v = unit // A.denominator, unit // B.denominator
            left = matrix(np.column_stack([A.squares * (u * u), [1] * len(A)]))
            right = matrix(np.vstack([[1] * len(B), B.squares * (v * v)]))
            exponents = arb_mat(left * right - products * (2 * u * v)) * arb(
                rational(-gamma / unit**2)
            )
            return arb_mat(len(A), len(B), list(map(arb.exp, exponents.entries()))), 1
        if problem.kernel == "linear":
            return products, unit
        common = math.lcm((gamma / unit).denominator, coef0.denominator)
        scaled, shift = products * int(gamma / unit * common), fmpz(int(coef0 * common))
        powers = [(value + shift) ** problem.degree for value in scaled.entries()]
        return fmpz_mat(products.nrows(), products.ncols(), powers), common**problem.degree

    def _entry_bits(self) -> int:
        if not self.is_rational:
            return self.precision
        longest = np.array([row_norms(self.problem.X).argmax()])
        return int(self.block(longest, longest)[0][0, 0].bit_length()) + 1


class LinearKernel(PreciseKernel):
    """The linear kernel. K = X Xᵀ, so K × coef is computed as X w, without building K."""

    points: Points

    def w(self, coef: Objects) -> tuple[Objects, Any]:
        """Return w = Σ_j coef_j x_j, as whole numbers and their common divisor."""
        numerators, common = fmpq_mat(1, len(coef), coef.tolist()).numer_denom()
        whole = np.array(numerators.entries(), dtype=object)
        return self.points.weighted_sum(whole), common * self.points.denominator

    def _times(self, coef: Objects) -> Objects:
        return self._dot(self.points, coef)

    def times_at(self, Z: Numbers, coef: Objects) -> Objects:
        return self._dot(points_of(Z), coef)

    def _dot(self, points: Points, coef: Objects) -> Objects:
        w, divisor = self.w(coef)
        products = matrix(points.times(w)[None]) * fmpq(1, divisor * points.denominator)
        return np.array(products.entries(), dtype=object)

    def can_keep(self, n_columns: int) -> bool:
        return True


class MappedKernel(PreciseKernel):
    """The kernel of a given feature map: K = P diag(weights) Pᵀ.

    Each row of P holds `FeatureKernel.values` for one point.
    """

    def largest_diagonal(self, rows: Indices) -> fmpq:
        blocks = (self.block(row, row) for row in rows[:, None])
        return max(fmpq(M[0, 0], divisor) for M, divisor in blocks)

    def _points_of(self, numbers: Numbers) -> Points:
        table = self.problem.kernel.table(numbers.exact())
        return points_of(Numbers(table.astype(float), table))

    def _between(self, A: Points, B: Points) -> tuple[Any, int]:
        weights = self.problem.kernel.weights
        common = math.lcm(*(weight.denominator for weight in weights))
        whole = np.array([fmpz(int(weight * common)) for weight in weights], dtype=object)
        weighted = Points(B.cells(B.used_columns()) * whole, B.denominator * common)
        return A.products(weighted), A.denominator * weighted.denominator


def _product(strips: Iterable[Strip], coef: Objects, n_rows: int) -> Objects:
    """Return K × coef.

    The strips are parts of K that share one divisor. Together they must include every column where
    coef is not 0.
    """
    numerators, common = fmpq_mat(len(coef), 1, coef.tolist()).numer_denom()
    whole = np.array(numerators.entries(), dtype=object)[:, None]
    total: Any = fmpz_mat(n_rows, 1)
    scale = fmpq(1)
    for columns, M, divisor in strips:
        total, scale = M * matrix(whole[columns]) + total, fmpq(1, common * divisor)
    return np.array((total * scale).entries(), dtype=object)
