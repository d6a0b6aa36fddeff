"""A K whose values are read from a table, or come from a function of two matrices."""

from functools import cached_property

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix, Precision
from smo.errors import BadInput
from smo.kernel import Kernel, require_symmetric, tiles
from smo.kernels.gram import Gram
from smo.kernels.lanes import MOST_LANES
from smo.kernels.rowwise import Unpacked, from_table
from smo.threads import Threads


class TabulatedGram(Gram):
    """K from a given matrix, a user's function or the plain formula. Its values count as exact."""

    worth_caching = True  # reading scattered values is as slow as computing them

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads) -> None:
        self.kernel, self._X, self.threads, self._Z = kernel, X, threads, X
        self.size, self.is_symmetric = X.shape[0], False
        self.has_entries_at_hand = kernel.name == "precomputed" and not sparse.issparse(X)
        self.entry_cost = tuning.TABULATED_COST
        if kernel.name != "precomputed":
            self.entry_cost += X.size / X.shape[0]

    @cached_property
    def column_scale(self) -> Array:  # type: ignore[override]
        index = np.arange(self._X.shape[0])
        squares = np.empty(len(index))
        for part in tiles(index, MOST_LANES):
            at_hand = self.has_entries_at_hand
            K = self._X[part, part] if at_hand else self.block(index[part], index[part])
            if callable(self.kernel.name):  # without symmetry the steps might never end
                require_symmetric(K, "the kernel function")
            # If K is positive semidefinite, K_ii is the larger of these two.
            peaks = np.abs(K).max(axis=1)
            squares[part] = np.maximum(np.abs(K.diagonal()), peaks / (peaks.max() or 1) * peaks)
        return np.sqrt(squares)

    def diagonal(self, rows: Array) -> Array:
        return np.square(self.column_scale[rows])

    def take_rows_from(self, Z: Matrix) -> None:
        self._Z = Z

    def as_table(self, rows: Array) -> Gram:
        table = self.block(np.arange(self.size), np.arange(self.size))
        if callable(self.kernel.name):
            require_symmetric(table, "the kernel function")
        return TabulatedGram(Kernel("precomputed"), table, self.threads)

    def whole_row(self, row: int) -> Array:
        return self.block(np.array([row]), np.arange(self._X.shape[0]))[0]

    def unpacked(self, rows: Array) -> tuple[Unpacked, Array]:
        table, place = self._X, np.arange(self._X.shape[0])
        if not self.has_entries_at_hand:
            table, place = self.block(rows, rows), np.zeros_like(place)
            place[rows] = np.arange(len(rows))
        return from_table(table, place), table.diagonal()[place]

    def block(self, rows: Array, columns: Array, dtype: Precision = np.float64) -> Array:
        if not (len(rows) and len(columns)):  # a user's function may refuse an empty array
            return np.empty((len(rows), len(columns)))
        if self.kernel.name != "precomputed":
            K = self.kernel.matrix(self._Z[rows], self._X, columns)
            if not np.isfinite(K).all():
                raise BadInput("the kernel function returned NaN or infinity")
            return np.require(K, requirements=["C", "W"])
        if sparse.issparse(self._Z):
            return self._Z[rows][:, columns].toarray()
        return self._Z.take(rows[:, None] * self._Z.shape[1] + columns)  # faster than np.ix_


class Table(TabulatedGram):
    """The values of a named kernel among some rows, all computed in advance."""

    def __init__(self, K: Gram, rows: Array, table: Array) -> None:
        super().__init__(Kernel("precomputed"), table, K.threads)
        self._K, self._place = K, np.zeros(K.size, np.intp)
        self._place[rows] = np.arange(len(rows))
        self.size, self.column_scale, self.is_symmetric = K.size, K.column_scale, True

    def diagonal(self, rows: Array) -> Array:
        return self._K.diagonal(rows)

    def unpacked(self, rows: Array) -> tuple[Unpacked, Array]:
        return from_table(self._X, self._place), self._X.diagonal()[self._place]

    def block(self, rows: Array, columns: Array, dtype: Precision = np.float64) -> Array:
        return super().block(self._place[rows], self._place[columns])
