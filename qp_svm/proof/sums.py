"""Kernel sums in float64, each with a proved bound on its error.

Write u = 2⁻⁵³. All that is assumed of the machine is this:

- Arithmetic is IEEE 754's, rounding to nearest.
- A matrix product adds up the usual products, in any order and with or without fused
  multiply-add. A sum of n products then errs by at most 1.01 n u times the sum of their sizes, and
  is exact if every partial sum is a float. (Strassen's method, which BLAS does not use, is out.)
- NumPy's exp errs by at most 4 ulp. Only the coarse sums use it.

The sums are those of stand-in points a, which are the data centred, scaled and rounded. `drift`
bounds how far that moves each point in feature space, and is left to the caller.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpq

from qp_svm.data.arrays import EPSILON, Floats, Indices, Mask
from qp_svm.data.matrices import (
    Matrix,
    for_products,
    in_tiles,
    is_sparse,
    mean_row,
    most_terms,
    products,
    row_norms,
    row_products,
    slices,
)
from qp_svm.data.rationals import working_precision
from qp_svm.kernels import diagonal, is_semidefinite_by_theory, kernel_sum, kernel_sum_magnitude
from qp_svm.problem import Problem

U = 1.01 * EPSILON / 2  # u, with room for the terms in u² and for rounding the bounds themselves
SHORTEST = 1e-100  # a floor under each length, whose square may underflow
HEIGHT, WIDTH = 128, 2048  # of a tile
EXP_STEPS, EXP_END = 1024, 48  # the table of exp(−t) has this many steps a unit, up to this t


def kernel_sums(problem: Problem, centred: bool) -> Sums:
    """`centred` lets the linear kernel move the origin to the data, where that changes only b."""
    if not is_semidefinite_by_theory(problem):
        return MeasuredSums(problem)
    if problem.kernel == "linear":
        return LinearSums(problem, centred)
    with np.errstate(over="ignore"):  # an infinite bound is refused later
        return RbfSums(problem) if problem.kernel == "rbf" else PolySums(problem)


class Sums(ABC):
    """Each sum is Σ_j coef_j K(a_i, a_j), and comes as (sums, errors, shift).

    The sums are within `errors` of those of some w that is within `shift` of Σ_j coef_j φ(a_j).
    """

    lengths: Floats  # at least ‖φ(a_i)‖, and ‖φ(x_i)‖
    drift: Floats  # at least ‖φ(a_i) − φ(x_i)‖

    @abstractmethod
    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]: ...

    def fine_error(self, coef: Floats) -> Floats | None:
        """What `fine` would leave on each row, apart from one rounding; None if it has none."""
        return None

    def fine(self, rows: Indices, coef: Floats) -> Floats:
        """The sums on these rows, as accurately as it can."""
        return self.coarse(coef)[0][rows]

    def rounded_sum(self, coef: Floats) -> Floats:
        return self.fine(np.arange(len(coef)), coef)

    def rounded_norm(self, coef: Floats) -> float:
        support = np.flatnonzero(coef)
        return math.sqrt(abs(math.fsum(coef[support] * self.fine(support, coef))))


class MeasuredSums(Sums):
    """For a kernel that is known only as floats. Its errors are estimates."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.lengths = problem, np.sqrt(np.abs(diagonal(problem)))
        self.drift = 0 * self.lengths

    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]:
        return kernel_sum(self.problem, coef), 8 * U * kernel_sum_magnitude(self.problem, coef), 0.0


class LinearSums(Sums):
    """a_i·w, where w = Σ_j coef_j a_j. The rounding of w is a shift, and so does little harm.

    Its errors are taken column by column, since a column of large values has a small w. They cover
    the rounding of the data too, which leaves no drift to the caller.
    """

    def __init__(self, problem: Problem, centred: bool) -> None:
        X, self._is_centred = problem.X, centred and not is_sparse(problem.X)
        self.centre = mean_row(X, problem.upper > 0) if self._is_centred else np.zeros(X.shape[1])
        self.a = X - self.centre if self._is_centred else X
        self._rounding = U * (_norms(X) + (norms := _norms(self.a)))
        self.lengths, self.drift = norms + self._rounding, 0 * norms

    def w(self, coef: Floats) -> tuple[Floats, float]:
        """With a bound on its error. Adding up by tiles keeps the longest sum short."""
        w, support = np.zeros(self.a.shape[1]), np.flatnonzero(coef)
        for tile in slices(len(support), WIDTH):
            w += coef[support[tile]] @ self.a[support[tile]]
        errors = U * _longest_sum(len(support)) * self.lengths + self._rounding
        return w, float(np.abs(coef) @ errors)

    def of_w(self, w: Floats) -> tuple[Floats, Floats]:
        """(x_i − centre)·w for every row, and its error."""
        sizes = in_tiles(self.a, lambda tile: abs(tile) @ np.abs(w))
        return self.a @ w, U * ((most_terms(self.a) + 2) * sizes + np.abs(self.centre) @ np.abs(w))

    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]:
        w, shift = self.w(coef)
        return *self.of_w(w), shift

    def offset(self, w: Floats, w_error: float) -> tuple[float, float]:
        """w·centre, which centring took out of the sums, and its error."""
        error = np.linalg.norm(self.centre) * w_error + 2 * U * (np.abs(w) @ np.abs(self.centre))
        return math.fsum(w * self.centre), float(error)

    def least_change(self, rows: Indices, wanted: Floats, groups: list[Mask]) -> Floats:
        """A short δ with a_i·δ ≈ wanted_i on these rows, but for a constant on each group."""
        from scipy.sparse import csr_array, hstack, linalg

        constants = [csr_array(mask[:, None] * self.lengths[rows].max()) for mask in groups]
        A = hstack([csr_array(self.a[rows]), *constants], "csr")
        solution = linalg.lsqr(A, wanted, atol=0, btol=1e-8, conlim=0, iter_lim=100)[0]
        return solution[: len(self.centre)]

    def rounded_sum(self, coef: Floats) -> Floats:
        w = self.w(coef)[0] + math.fsum(coef) * self.centre
        return self.a @ w + self.centre @ w


class TiledSums(Sums):
    """A coarse sum has float64's errors. A fine one has about a thirtieth of one rounding."""

    a: Matrix
    fine_entry_error: float  # of K_ij, as a share of lengths_i × lengths_j

    @abstractmethod
    def _coarse_tile(self, A: Matrix, B: Matrix) -> Floats: ...

    @abstractmethod
    def _coarse_entry_errors(self, sizes: Floats) -> Floats:
        """Σ_j sizes_j × the error of K_ij, for each row i."""

    @abstractmethod
    def _fine_tile(self, A: tuple[Matrix, ...], B: tuple[Matrix, ...]) -> tuple[Floats, Floats]:
        """K as a sum of two floats, the second at most 2⁻¹⁰ of the first, from `_split` rows."""

    @abstractmethod
    def _grid(self, rows: Indices) -> Floats:
        """For each row, a power of two that is at least 2⁻²⁵ ‖a‖."""

    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]:
        sums, support = np.zeros(len(coef)), np.flatnonzero(coef)
        for columns in (support[tile] for tile in slices(len(support), WIDTH)):
            B = for_products(self.a[columns])
            for rows in slices(len(coef), HEIGHT):
                sums[rows] += self._coarse_tile(for_products(self.a[rows]), B) @ coef[columns]
        sizes = np.abs(coef)
        adding = U * _longest_sum(len(support)) * self.lengths * (sizes @ self.lengths)
        return sums, self._coarse_entry_errors(sizes) + adding, 0.0

    def fine_error(self, coef: Floats) -> Floats:
        # The products that `fine` does not add exactly cost under 2⁻⁸u, and splitting K under 2⁻⁹u.
        # Each of the two `units` in them is up to twice its length.
        share = self.fine_entry_error + 4 * U * (2.0**-9 + 2.0**-8)
        return share * self.lengths * (np.abs(coef) @ self.lengths)

    def fine(self, rows: Indices, coef: Floats) -> Floats:
        """K = K1 + K2 and coef = c1 + c2, where K1 and c1 lie on grids, and K2 and c2 are small.

        In `units`, |K| ≤ 1. K1 has 21 bits of that and c1 has 31 bits of Σ|coef|, so every partial
        sum of K1·c1 fits in 53 bits. Only the small terms K1·c2 + K2·coef are rounded.
        """
        support, units = np.flatnonzero(coef), _power_of_two_above(self.lengths)
        parts = np.zeros((len(rows), 2, math.ceil(len(support) / WIDTH)))
        for place, columns in enumerate(support[tile] for tile in slices(len(support), WIDTH)):
            B, c = self._split(columns), coef[columns] * units[columns]
            c1 = _on_grid(c, _power_of_two_above(np.abs(c).sum()) * 2.0**-31)
            for tile in slices(len(rows), HEIGHT):
                high, low = self._fine_tile(self._split(rows[tile]), B)
                scale = np.outer(1 / units[rows[tile]], 1 / units[columns])
                high *= scale
                low *= scale
                K1 = _on_grid(high + low, 2.0**-21)
                K2 = (high - K1) + low
                parts[tile, 0, place], parts[tile, 1, place] = K1 @ c1, K1 @ (c - c1) + K2 @ c
        return np.array([math.fsum(terms.flat) for terms in parts]) * units[rows]

    def _split(self, rows: Indices) -> tuple[Matrix, ...]:
        """(a, a1, a2), where a = a1 + a2. As a1 has 25 bits of ‖a‖, a1·b1 and ‖a1 − b1‖² fit."""
        a, grid = for_products(self.a[rows]), self._grid(rows)
        if is_sparse(a):
            a1 = a.copy()
            a1.data = _on_grid(a.data, np.repeat(grid, np.diff(a.indptr)))
        else:
            a1 = _on_grid(a, grid[:, None])
        return a, a1, a - a1


class RbfSums(TiledSums):
    """K = exp(−‖a − b‖²), where a = √γ (x − centre), and ‖φ(a) − φ(b)‖ ≤ √2 ‖a − b‖."""

    def __init__(self, problem: Problem) -> None:
        X, root = problem.X, math.sqrt(problem.gamma)
        self.a = root * (X if is_sparse(X) else X - mean_row(X, problem.upper > 0))
        self._norms, self._terms = _norms(self.a), most_terms(X) + 4
        self.lengths = np.ones(problem.n_rows)
        self.drift = math.sqrt(2) * U * (root * _norms(X) + 4 * self._norms)
        self._step = float(_power_of_two_above(self._norms.max())) * 2.0**-25
        # The terms of ‖a − b‖² that are not exact come to at most 8 ‖a‖ ‖a2‖ in size.
        rest = math.sqrt(self._terms) * self._step / 2
        exponent_error = U * (self._terms + 2) * 8 * (self._norms.max() + rest) * rest
        # The table and the series err by under 2⁻⁷u in all, the end of the table included.
        self.fine_entry_error = float(np.expm1(exponent_error)) + U * 2.0**-7

    def _grid(self, rows: Indices) -> Floats:
        return np.full(len(rows), self._step)

    def _coarse_tile(self, A: Matrix, B: Matrix) -> Floats:
        exponents = products(2 * A, B)
        exponents -= row_products(A, A)[:, None]
        exponents -= row_products(B, B)
        return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)

    def _coarse_entry_errors(self, sizes: Floats) -> Floats:
        """The exponent errs by 2 (terms) u (‖a‖² + ‖b‖²), and exp has slope at most 1 below 0."""
        own = 2 * self._terms * self._norms**2
        return U * ((own + 8) * sizes.sum() + sizes @ own)

    def _fine_tile(self, A: tuple[Matrix, ...], B: tuple[Matrix, ...]) -> tuple[Floats, Floats]:
        """‖a − b‖² = t1 + t2 = j/1024 − r, with t1 exact. A table has exp(−j/1024); m = eʳ − 1."""
        (a, a1, a2), (b, b1, b2) = A, B
        t1 = row_products(a1, a1)[:, None] + row_products(b1, b1) - products(2 * a1, b1)
        t2 = row_products(a2, a + a1)[:, None] + row_products(b2, b + b1)
        t2 -= products(2 * a1, b2) + products(2 * a2, b)
        j = np.clip(np.rint(EXP_STEPS * (t1 + t2)), 0, EXP_STEPS * EXP_END)
        r = np.clip((j / EXP_STEPS - t1) - t2, -1 / EXP_STEPS, 1 / EXP_STEPS)
        m = r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r / 120))))
        high, low = (table[j.astype(np.intp)] for table in _exp_table())
        return high, low + high * m


class PolySums(TiledSums):
    """K = (a·b)^degree, where a = (√γ x, √coef0), and φ(a) is a's tensor power."""

    def __init__(self, problem: Problem) -> None:
        from scipy import sparse

        parts = [math.sqrt(problem.gamma) * problem.X]
        parts.append(np.full((problem.n_rows, 1), math.sqrt(problem.coef0)))
        self.a = sparse.hstack(parts, "csr") if is_sparse(problem.X) else np.hstack(parts)
        self._degree, self._terms = problem.degree, most_terms(self.a) + 4
        self._norms = _norms(self.a)
        self.lengths = np.maximum(self._norms**self._degree, SHORTEST)
        self.drift = 4 * U * self._degree * self.lengths
        # The terms of a·b that are not exact come to at most 2 ‖a‖ ‖b‖ √terms 2⁻²⁵ in size.
        self.fine_entry_error = U * self._degree * self._terms**1.5 * 2.0**-23

    def _grid(self, rows: Indices) -> Floats:
        return _power_of_two_above(self._norms[rows]) * 2.0**-25

    def _coarse_tile(self, A: Matrix, B: Matrix) -> Floats:
        inner = products(A, B)
        K = np.ones_like(inner)
        for _ in range(self._degree):
            K *= inner
        return K

    def _coarse_entry_errors(self, sizes: Floats) -> Floats:
        return U * self._degree * self._terms * self.lengths * (sizes @ self.lengths)

    def _fine_tile(self, A: tuple[Matrix, ...], B: tuple[Matrix, ...]) -> tuple[Floats, Floats]:
        (_, a1, a2), (b, b1, b2) = A, B
        inner = _two_sum(products(a1, b1), products(a1, b2) + products(a2, b))
        K = np.ones_like(inner[0]), np.zeros_like(inner[0])
        for _ in range(self._degree):
            K = _times(K, inner)
        return K


def _norms(X: Matrix) -> Floats:
    """Upper bounds on the rows' lengths."""
    return np.maximum(row_norms(X) * (1 + U * (most_terms(X) + 8)), SHORTEST)


def _longest_sum(count: int) -> int:
    """The most roundings that a term meets, when this many are added up by tiles."""
    return min(count, WIDTH) + count // WIDTH + 1


def _power_of_two_above(x: Any) -> Any:
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.where(mantissa == 0.5, 0.5, 1.0), exponent)


def _on_grid(x: Floats, step: Any) -> Floats:
    """The nearest multiple of a power of two. Taking it from x is exact."""
    return np.rint(x / step) * step


def _two_sum(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Knuth's: the rounded sum, and exactly what it lacks."""
    total = x + y
    y_part = total - x
    return total, (x - (total - y_part)) + (y - y_part)


def _times(x: tuple[Floats, Floats], y: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Dekker's product of two pairs of floats, to within 16u² of its size."""
    (x1, x2), (y1, y2) = _halves(x[0]), _halves(y[0])
    product = x[0] * y[0]
    lacking = ((x1 * y1 - product) + x1 * y2 + x2 * y1) + x2 * y2
    return _two_sum(product, lacking + (x[0] * y[1] + x[1] * y[0]))


def _halves(x: Floats) -> tuple[Floats, Floats]:
    """Veltkamp's: two floats of 26 bits that add up to x."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


@cache
def _exp_table() -> Floats:
    """exp(−j/1024) as the nearest float and what that lacks. The last entry stands for 0."""
    with working_precision(128):
        balls = [arb(fmpq(-j, EXP_STEPS)).exp() for j in range(EXP_STEPS * EXP_END)]
        high = [float(ball) for ball in balls]
        low = [float(ball - value) for ball, value in zip(balls, high, strict=True)]
    return np.array([[*high, 0.0], [*low, 0.0]])
