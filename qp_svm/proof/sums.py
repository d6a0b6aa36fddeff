"""Kernel sums Σ_j coef_j K(x_i, x_j) in float64, each with a proved bound on its error.

Let u = 2⁻⁵³, the relative error of one rounding. We assume only this about the computer:

- Arithmetic follows IEEE 754, and rounds to the nearest float.
- A matrix product adds up the usual products, in any order, with or without fused multiply-add.
  The error in a sum of n products is then at most 1.01 n u Σ|product|, and is 0 if every partial
  sum is a float. (This excludes Strassen's method, which BLAS does not use.)
- NumPy's exp is wrong by at most 4 units in the last place. Only the coarse sums use it.

A "coarse" sum is quick, and a "fine" sum is more accurate. Both use points a, which are the data x
after centring, scaling and rounding. `drift` bounds how far the rounding moves each point in
feature space. The caller must add that error.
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

# float64's relative rounding error u = 2⁻⁵³, plus 1%. The 1% covers the terms in u², and the
# rounding of the error bounds themselves.
U = 1.01 * EPSILON / 2
SHORTEST = 1e-100  # We raise each length to at least this, since a tiny square may underflow.
HEIGHT, WIDTH = 128, 2048  # K is computed in blocks ("tiles") of this size.
EXP_STEPS, EXP_END = 1024, 48  # The table holds exp(−t) for t = 0, 1/1024, 2/1024, ... up to 48.


def kernel_sums(problem: Problem, centred: bool) -> Sums:
    """Return the `Sums` for the problem's kernel.

    If `centred`, the linear kernel may subtract the mean from the data. Ask for that only when it
    would change b and nothing else.
    """
    if not is_semidefinite_by_theory(problem):
        return MeasuredSums(problem)
    if problem.kernel == "linear":
        return LinearSums(problem, centred)
    with np.errstate(over="ignore"):  # an infinite bound is refused later
        return RbfSums(problem) if problem.kernel == "rbf" else PolySums(problem)


class Sums(ABC):
    """Computes Σ_j coef_j K(a_i, a_j) for each row i, where a is the rounded copy of the data.

    `coarse` returns (sums, errors, shift). This means that there is a w within `shift` of Σ_j
    coef_j φ(a_j), such that each sum is within its error of w·φ(a_i).
    """

    lengths: Floats  # An upper bound on both ‖φ(a_i)‖ and ‖φ(x_i)‖, for each row.
    drift: Floats  # An upper bound on ‖φ(a_i) − φ(x_i)‖, for each row.

    @abstractmethod
    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]: ...

    def fine_error(self, coef: Floats) -> Floats | None:
        """Bound each row's error in `fine`, without the last rounding. None means "no better"."""
        return None

    def fine(self, rows: Indices, coef: Floats) -> Floats:
        """Return the sums on these rows, as accurately as this class can compute them."""
        return self.coarse(coef)[0][rows]

    def rounded_sum(self, coef: Floats) -> Floats:
        return self.fine(np.arange(len(coef)), coef)

    def rounded_norm(self, coef: Floats) -> float:
        support = np.flatnonzero(coef)
        return math.sqrt(abs(math.fsum(coef[support] * self.fine(support, coef))))


class MeasuredSums(Sums):
    """Sums for a kernel that we can evaluate only in floats.

    The errors are estimated, not proved.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.lengths = problem, np.sqrt(np.abs(diagonal(problem)))
        self.drift = 0 * self.lengths

    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]:
        return kernel_sum(self.problem, coef), 8 * U * kernel_sum_magnitude(self.problem, coef), 0.0


class LinearSums(Sums):
    """Sums for the linear kernel: a_i·w, where w = Σ_j coef_j a_j.

    The rounding of w is reported as `shift`. It is the same for all rows, so it widens the bounds
    only a little. The other errors are bounded feature by feature, which is tighter, because a
    feature with large values has a small weight. They include the data's rounding, so `drift` is 0.
    """

    def __init__(self, problem: Problem, centred: bool) -> None:
        X, self._is_centred = problem.X, centred and not is_sparse(problem.X)
        self.centre = mean_row(X, problem.upper > 0) if self._is_centred else np.zeros(X.shape[1])
        self.a = X - self.centre if self._is_centred else X
        self._rounding = U * (_norms(X) + (norms := _norms(self.a)))
        self.lengths, self.drift = norms + self._rounding, 0 * norms

    def w(self, coef: Floats) -> tuple[Floats, float]:
        """Return w, and a bound on its error. Adding in blocks makes the rounding error smaller."""
        w, support = np.zeros(self.a.shape[1]), np.flatnonzero(coef)
        for tile in slices(len(support), WIDTH):
            w += coef[support[tile]] @ self.a[support[tile]]
        errors = U * _longest_sum(len(support)) * self.lengths + self._rounding
        return w, float(np.abs(coef) @ errors)

    def of_w(self, w: Floats) -> tuple[Floats, Floats]:
        """Return (x_i − centre)·w for every row, and a bound on each error."""
        sizes = in_tiles(self.a, lambda tile: abs(tile) @ np.abs(w))
        return self.a @ w, U * ((most_terms(self.a) + 2) * sizes + np.abs(self.centre) @ np.abs(w))

    def coarse(self, coef: Floats) -> tuple[Floats, Floats, float]:
        w, shift = self.w(coef)
        return *self.of_w(w), shift

    def offset(self, w: Floats, w_error: float) -> tuple[float, float]:
        """Return w·centre, which the sums lack because the data is centred, and its error bound."""
        error = np.linalg.norm(self.centre) * w_error + 2 * U * (np.abs(w) @ np.abs(self.centre))
        return math.fsum(w * self.centre), float(error)

    def least_change(self, rows: Indices, wanted: Floats, groups: list[Mask]) -> Floats:
        """Return a small change δ of w, such that a_i·δ ≈ wanted_i on these rows.

        The two sides may differ by one constant for each mask in `groups`, since b can absorb it.
        """
        from scipy.sparse import csr_array, hstack, linalg

        constants = [csr_array(mask[:, None] * self.lengths[rows].max()) for mask in groups]
        A = hstack([csr_array(self.a[rows]), *constants], "csr")
        solution = linalg.lsqr(A, wanted, atol=0, btol=1e-8, conlim=0, iter_lim=100)[0]
        return solution[: len(self.centre)]

    def rounded_sum(self, coef: Floats) -> Floats:
        w = self.w(coef)[0] + math.fsum(coef) * self.centre
        return self.a @ w + self.centre @ w


class TiledSums(Sums):
    """Sums that compute K block by block.

    `coarse` has the usual errors of float64. The error of `fine` is about 1/30 of one rounding.
    """

    a: Matrix
    fine_entry_error: float  # The error of K_ij in `fine`, divided by lengths_i × lengths_j.

    @abstractmethod
    def _coarse_tile(self, A: Matrix, B: Matrix) -> Floats: ...

    @abstractmethod
    def _coarse_entry_errors(self, sizes: Floats) -> Floats:
        """Return a bound on Σ_j sizes_j × (the error of K_ij in `coarse`), for each row i."""

    @abstractmethod
    def _fine_tile(self, A: tuple[Matrix, ...], B: tuple[Matrix, ...]) -> tuple[Floats, Floats]:
        """Return a block of K as (high, low), where K = high + low and |low| ≤ 2⁻¹⁰ |high|.

        A and B are results of `_split`.
        """

    @abstractmethod
    def _grid(self, rows: Indices) -> Floats:
        """Return the step that `_split` rounds each row a to: a power of two ≥ 2⁻²⁵ ‖a‖."""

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
        # In `fine`, the small products cause a relative error under 2⁻⁸u, and splitting K causes
        # one under 2⁻⁹u. The factor 4 is there because both rows' lengths are rounded up to a power
        # of two, which can double each.
        share = self.fine_entry_error + 4 * U * (2.0**-9 + 2.0**-8)
        return share * self.lengths * (np.abs(coef) @ self.lengths)

    def fine(self, rows: Indices, coef: Floats) -> Floats:
        """Return the sums on these rows, with almost no rounding error.

        K is scaled so that |K| ≤ 1. We split K = K1 + K2 and coef = c1 + c2, where K2 and c2 are
        small. K1 is a multiple of 2⁻²¹, and c1 keeps 31 bits, counted from the size of Σ|coef|. So
        every partial sum of K1·c1 fits in 53 bits, and is exact. Only the small terms
        K1·c2 + K2·coef are rounded.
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
        """Return (a, a1, a2) for these rows, where a = a1 + a2 and a2 is small.

        a1 keeps only 25 bits, counted from the size of ‖a‖. So float64 computes a1·b1 and
        ‖a1 − b1‖² exactly for two such rows.
        """
        a, grid = for_products(self.a[rows]), self._grid(rows)
        if is_sparse(a):
            a1 = a.copy()
            a1.data = _on_grid(a.data, np.repeat(grid, np.diff(a.indptr)))
        else:
            a1 = _on_grid(a, grid[:, None])
        return a, a1, a - a1


class RbfSums(TiledSums):
    """Sums for the RBF kernel, K = exp(−‖a − b‖²), where a point x becomes a = √γ (x − centre).

    `drift` follows from ‖φ(a) − φ(b)‖ ≤ √2 ‖a − b‖.
    """

    def __init__(self, problem: Problem) -> None:
        X, root = problem.X, math.sqrt(problem.gamma)
        self.a = root * (X if is_sparse(X) else X - mean_row(X, problem.upper > 0))
        self._norms, self._terms = _norms(self.a), most_terms(X) + 4
        self.lengths = np.ones(problem.n_rows)
        self.drift = math.sqrt(2) * U * (root * _norms(X) + 4 * self._norms)
        self._step = float(_power_of_two_above(self._norms.max())) * 2.0**-25
        # In ‖a − b‖², only the terms with the small parts of `_split` are rounded. Their sizes add
        # up to at most 8 ‖a‖ ‖a2‖, and `rest` bounds ‖a2‖.
        rest = math.sqrt(self._terms) * self._step / 2
        exponent_error = U * (self._terms + 2) * 8 * (self._norms.max() + rest) * rest
        # The table of exp and the Taylor series add an error under 2⁻⁷u, even past the table's end.
        self.fine_entry_error = float(np.expm1(exponent_error)) + U * 2.0**-7

    def _grid(self, rows: Indices) -> Floats:
        return np.full(len(rows), self._step)

    def _coarse_tile(self, A: Matrix, B: Matrix) -> Floats:
        exponents = products(2 * A, B)
        exponents -= row_products(A, A)[:, None]
        exponents -= row_products(B, B)
        return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)

    def _coarse_entry_errors(self, sizes: Floats) -> Floats:
        """Bound the errors of K by those of its exponent, since exp has slope ≤ 1 below 0.

        The exponent's error is at most 2 n u (‖a‖² + ‖b‖²), where n is `_terms`.
        """
        own = 2 * self._terms * self._norms**2
        return U * ((own + 8) * sizes.sum() + sizes @ own)

    def _fine_tile(self, A: tuple[Matrix, ...], B: tuple[Matrix, ...]) -> tuple[Floats, Floats]:
        """Compute exp(−‖a − b‖²) from a table and a short Taylor series.

        ‖a − b‖² = t1 + t2, where t1 is exact and t2 is small. Write this as j/1024 − r for a whole
        number j. Then K = exp(−j/1024) (1 + m), where the series gives m = eʳ − 1.
        """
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
    """Sums for the polynomial kernel, K = (a·b)^degree, where x becomes a = (√γ x, √coef0).

    φ(a) holds all products of `degree` entries of a, so ‖φ(a)‖ = ‖a‖^degree.
    """

    def __init__(self, problem: Problem) -> None:
        from scipy import sparse

        parts = [math.sqrt(problem.gamma) * problem.X]
        parts.append(np.full((problem.n_rows, 1), math.sqrt(problem.coef0)))
        self.a = sparse.hstack(parts, "csr") if is_sparse(problem.X) else np.hstack(parts)
        self._degree, self._terms = problem.degree, most_terms(self.a) + 4
        self._norms = _norms(self.a)
        self.lengths = np.maximum(self._norms**self._degree, SHORTEST)
        self.drift = 4 * U * self._degree * self.lengths
        # In a·b, only the terms with the small parts of `_split` are rounded. Their sizes add up to
        # at most 2 ‖a‖ ‖b‖ √n 2⁻²⁵, where n is `_terms`.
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
    """Return an upper bound on the length of each row."""
    return np.maximum(row_norms(X) * (1 + U * (most_terms(X) + 8)), SHORTEST)


def _longest_sum(count: int) -> int:
    """Return how often one term can be rounded, when `count` terms are added in blocks of WIDTH."""
    return min(count, WIDTH) + count // WIDTH + 1


def _power_of_two_above(x: Any) -> Any:
    mantissa, exponent = np.frexp(x)
    return np.ldexp(np.where(mantissa == 0.5, 0.5, 1.0), exponent)


def _on_grid(x: Floats, step: Any) -> Floats:
    """Round x to a multiple of `step`, a power of two. x minus the result is exact in float64."""
    return np.rint(x / step) * step


def _two_sum(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return x + y as a float, and the exact rounding error of that sum (Knuth's method)."""
    total = x + y
    y_part = total - x
    return total, (x - (total - y_part)) + (y - y_part)


def _times(x: tuple[Floats, Floats], y: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Multiply two numbers that are each held as a sum of two floats (Dekker's method).

    The relative error is at most 16u², where u = 2⁻⁵³.
    """
    (x1, x2), (y1, y2) = _halves(x[0]), _halves(y[0])
    product = x[0] * y[0]
    lacking = ((x1 * y1 - product) + x1 * y2 + x2 * y1) + x2 * y2
    return _two_sum(product, lacking + (x[0] * y[1] + x[1] * y[0]))


def _halves(x: Floats) -> tuple[Floats, Floats]:
    """Split x into two floats of 26 bits each, whose sum is exactly x (Veltkamp's method)."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


@cache
def _exp_table() -> Floats:
    """Return exp(−j/1024) for each j, in two rows: the nearest float, and the remainder.

    The last entry is 0, and is used for every larger j.
    """
    with working_precision(128):
        balls = [arb(fmpq(-j, EXP_STEPS)).exp() for j in range(EXP_STEPS * EXP_END)]
        high = [float(ball) for ball in balls]
        low = [float(ball - value) for ball, value in zip(balls, high, strict=True)]
    return np.array([[*high, 0.0], [*low, 0.0]])
