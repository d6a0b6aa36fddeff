"""Rows of data as whole numbers over one denominator, dense or sparse."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat

from qp_svm.data.arrays import Indices, Numbers, Objects
from qp_svm.data.limits import MAX_DENOMINATOR_BITS
from qp_svm.data.matrices import is_sparse, slices
from qp_svm.errors import TooLarge

TILE_CELLS = 2**20


def points_of(numbers: Numbers) -> Points:
    ratios, places = numbers.distinct()
    common = 1
    for denominator in {q for _, q in ratios}:
        common = math.lcm(common, denominator)
        if common.bit_length() > MAX_DENOMINATOR_BITS:
            raise TooLarge("the common denominator of the fractions in the data is too long")
    integers = np.array([fmpz(0), *(fmpz(p * (common // q)) for p, q in ratios)], dtype=object)
    if not is_sparse(numbers.floats):
        return Points(integers[places + 1], common)
    X = numbers.floats
    return SparsePoints(type(X)((places + 1, X.indices, X.indptr), X.shape), integers, common)


def matrix(integers: Objects) -> fmpz_mat:
    return fmpz_mat(len(integers), integers.shape[1], integers.ravel().tolist())


class Points:
    """Rows of whole numbers.

    The real data is these numbers divided by `denominator`. No method divides by `denominator`: the
    caller must do that.
    """

    def __init__(self, integers: Any, denominator: int) -> None:
        self._rows, self.denominator = integers, denominator

    def __len__(self) -> int:
        return self._rows.shape[0]

    def __getitem__(self, rows: Any) -> Points:
        return Points(self._rows[rows], self.denominator)

    def used_columns(self) -> Indices:
        return np.arange(self._rows.shape[1])

    def cells(self, columns: Indices) -> Objects:
        return self._rows[:, columns]

    @cached_property
    def squares(self) -> Objects:
        """The squared length ‖a‖² of each row a."""
        return (self._rows * self._rows).sum(axis=1)

    def products(self, other: Points) -> fmpz_mat:
        """Return a·b for each row a of these points and each row b of `other`."""
        return self._matrix * matrix(other.cells(self.used_columns()).T)

    def times(self, vector: Objects) -> Objects:
        """Return a·vector for each row a."""
        return np.array((self._matrix * matrix(vector[:, None])).entries(), dtype=object)

    def weighted_sum(self, weights: Objects) -> Objects:
        """Return Σ_j weights_j a_j, where a_j is row j."""
        return np.array((matrix(weights[None]) * self._matrix).entries(), dtype=object)

    @cached_property
    def _matrix(self) -> fmpz_mat:
        return matrix(self._rows)


class SparsePoints(Points):
    """Sparse rows. Each cell holds an index into the list `integers`, and integers[0] is 0."""

    def __init__(self, places: Any, integers: Objects, denominator: int) -> None:
        super().__init__(places, denominator)
        self._integers = integers

    def __getitem__(self, rows: Any) -> Points:
        return SparsePoints(self._rows[rows], self._integers, self.denominator)

    def used_columns(self) -> Indices:
        return np.unique(self._rows.indices)

    def cells(self, columns: Indices) -> Objects:
        return self._integers[self._rows[:, columns].toarray()]

    @cached_property
    def squares(self) -> Objects:
        return _sums(self._rows, self._integers[self._rows.data] ** 2)

    def products(self, other: Points) -> fmpz_mat:
        columns = np.intersect1d(self.used_columns(), other.used_columns())
        right, entries = matrix(other.cells(columns).T), []
        for tile in slices(len(self), TILE_CELLS // (len(columns) + 1) + 1):
            entries += (matrix(self[tile].cells(columns)) * right).entries()
        return fmpz_mat(len(self), len(other), entries)

    def times(self, vector: Objects) -> Objects:
        return _sums(self._rows, self._integers[self._rows.data] * vector[self._rows.indices])

    def weighted_sum(self, weights: Objects) -> Objects:
        rows = np.flatnonzero(weights)
        columns = self._rows[rows].T.tocsr()
        return _sums(columns, self._integers[columns.data] * weights[rows][columns.indices])


def _sums(X: Any, terms: Objects) -> Objects:
    """Add up `terms` row by row. There is one term for each stored entry of the sparse X."""
    sums, filled = np.full(X.shape[0], fmpz(0), dtype=object), np.diff(X.indptr) > 0
    sums[filled] = np.add.reduceat(terms, X.indptr[:-1][filled])
    return sums
