"""The solver's whole view of the kernel: blocks of it, and sums Σ_j coef_j K(z_i, x_j).

Rows and columns are index arrays. Nothing here forms more of the matrix than it is asked for.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from smo import panels
from smo.compiled import Threads
from smo.errors import BadInput
from smo.kernel import Kernel, Matrix, dense, require_symmetric, squared_norms
from smo.precision import EPS
from smo.rows import Layout, Rows, narrowed

_TILE_COLUMNS, _TILE_ROWS = 512, 1024
_BLAS_WIDTH = 192  # dense columns from which BLAS multiplies faster than the panels do
_LANES = 64
_EXP_COST = 25
_EXTENDED_COST = 50  # of a long double operation, which is not vectorised


def open_gram(kernel: Kernel, X: Matrix, threads: Threads, Z: Matrix | None = None) -> "Gram":
    """K(Z, X), or K(X, X)."""
    if callable(kernel.name) or kernel.name == "precomputed":
        return TabulatedGram(kernel, X, X if Z is None else Z)
    if kernel.name == "linear" and Z is None:
        return LinearGram(kernel, X, threads)
    X, queries = narrowed(X, X if Z is None else Z)
    return FeatureGram(kernel, X, threads, None if Z is None else queries)


def _tiles(size: int, length: int) -> Iterator[slice]:
    return (slice(start, start + length) for start in range(0, size, length))


class Gram(ABC):
    entry_cost: float  # the work of one entry
    allows_float32 = False
    worth_caching = False
    rank = math.inf  # at most
    # Rounding moves K_ij by about eps × row_scale_i × column_scale_j.
    row_scale: np.ndarray
    column_scale: np.ndarray

    @abstractmethod
    def block(self, rows: np.ndarray, columns: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        """K[rows, columns]"""

    @abstractmethod
    def sum(
        self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray, dtype: Any = np.float64
    ) -> np.ndarray:
        """K[rows, columns] @ coef as float64, from entries computed in `dtype`."""

    @abstractmethod
    def _extended_block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...

    def extended_sum(self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """The same sum in long double, for when float64 would leave too few digits."""
        sums = np.zeros(len(rows), np.longdouble)
        for across in _tiles(len(columns), _TILE_COLUMNS):
            for down in _tiles(len(rows), _TILE_ROWS // 8):
                sums[down] += self._extended_block(rows[down], columns[across]) @ coef[across]
        return sums

    def sum_cost(self, rows: int, columns: int, extended: bool = False) -> float:
        return rows * columns * self.entry_cost * (_EXTENDED_COST if extended else 1)

    def rounding(self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """A generous estimate of each sum's rounding error, in units of eps."""
        return self.row_scale[rows] * (np.abs(coef) * self.column_scale[columns]).sum()


class TabulatedGram(Gram):
    """A precomputed matrix or the caller's function, whose values count as exact."""

    worth_caching = True  # gathering scattered entries costs as much as computing them

    def __init__(self, kernel: Kernel, X: Matrix, Z: Matrix) -> None:
        self._kernel, self._X, self._Z = kernel, X, Z
        self.entry_cost = 100 + callable(kernel.name) * X.size / X.shape[0]

    @cached_property
    def row_scale(self) -> np.ndarray:  # type: ignore[override]
        index = np.arange(self._X.shape[0])
        squares = np.empty(len(index))
        for part in _tiles(len(index), _LANES):
            K = self.block(index[part], index[part])
            if callable(self._kernel.name):  # the steps would go round in circles
                require_symmetric(K, "the kernel function")
            # K_ii is the larger of these two, unless K is indefinite.
            peaks = np.abs(K).max(axis=1)
            squares[part] = np.maximum(np.abs(K.diagonal()), peaks / (peaks.max() or 1) * peaks)
        return np.sqrt(squares)

    @property
    def column_scale(self) -> np.ndarray:  # type: ignore[override]
        return self.row_scale

    def block(self, rows: np.ndarray, columns: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        if not callable(self._kernel.name):
            return _gather(self._Z, rows, columns)
        K = self._kernel.matrix(self._Z[rows], self._X, columns)
        if not np.isfinite(K).all():
            raise BadInput("the kernel function returned NaN or infinity")
        return np.require(K, requirements=["C", "W"])

    def sum(
        self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray, dtype: Any = np.float64
    ) -> np.ndarray:
        sums = np.zeros(len(rows))
        for across in _tiles(len(columns), _TILE_COLUMNS):
            for down in _tiles(len(rows), _TILE_ROWS):
                sums[down] += self.block(rows[down], columns[across]) @ coef[across]
        return sums

    def _extended_block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.block(rows, columns).astype(np.longdouble)


class FeatureGram(Gram):
    """A named kernel. The linear and RBF kernels see the data moved to its median."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads, Z: Matrix | None) -> None:
        self._kernel, self._threads, self._X, self._Z = kernel, threads, X, X if Z is None else Z
        self.layout = layout = Layout.of(X, kernel)
        with np.errstate(over="ignore", invalid="ignore"):
            self.data = layout.split(X, layout.nonzeros)
            queries = self.data if Z is None else layout.split(Z, _count_nonzeros(Z))
            self._data_in = {np.float64: (queries, self.data)}
            width = len(layout.dense_columns)
            steep = kernel.name == "rbf" and kernel.gamma * self.data.dense_norms.max() > 100
            self._blas = width >= _BLAS_WIDTH and not steep
            self.column_scale = self._scale(self.data)
            self.row_scale = self.column_scale if Z is None else self._scale(queries)
        if not (self.row_scale < 1e140).all() or not (self.column_scale < 1e140).all():
            raise BadInput("the kernel's values are too large for float64: scale the features")
        self.entry_cost = _EXP_COST + width + 2 * layout.nonzeros / X.shape[0]
        self.worth_caching = self.entry_cost > 120
        sizes = kernel.gamma, self.column_scale.max(), self.data.dense_norms.max() + 1
        self.allows_float32 = kernel.name != "linear" and all(1e-9 < size < 1e9 for size in sizes)

    def _scale(self, rows: Rows) -> np.ndarray:
        kernel, norms = self._kernel, rows.dense_norms + rows.sparse_norms
        if kernel.name == "linear":
            return np.sqrt(norms)
        if kernel.name == "rbf":  # the part of ‖x − z‖² that is expanded into norms cancels
            return np.sqrt(1 + 2 * kernel.gamma * (norms if self._blas else rows.sparse_norms))
        inner = kernel.gamma * norms + abs(kernel.coef0)
        if kernel.name == "poly":
            return np.sqrt(max(kernel.degree, 1) * inner**kernel.degree)
        return np.sqrt(1 + inner)

    def _in(self, dtype: Any) -> tuple[Rows, Rows]:
        if dtype not in self._data_in:  # only training asks for float32
            self._data_in[dtype] = (self.data.in_float32(),) * 2
        return self._data_in[dtype]

    def block(self, rows: np.ndarray, columns: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        Z, X = self._in(dtype)
        K = np.empty((len(rows), len(columns)), dtype)

        def fill(across: slice) -> None:
            products = self._products(Z, rows, X.dense[columns[across]]) if self._blas else None
            where: dict[str, Any] = {"block": K, "first": across.start, "products": products}
            panels.evaluate(self._kernel, Z, rows, X, columns[across], **where)

        if self._blas:
            for across in _tiles(len(columns), _TILE_COLUMNS):
                fill(across)
        else:
            self._threads.share(fill, len(columns), K.size * self.entry_cost, _LANES)
        return K

    def sum(
        self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray, dtype: Any = np.float64
    ) -> np.ndarray:
        Z, X = self._in(dtype)
        sums = np.zeros(len(rows))
        unit = 2.0 ** np.frexp(np.abs(coef).max(initial=0))[1]  # keeps float32 in range
        coef = coef / unit

        def add(down: slice, across: slice = slice(None), products: Any = None) -> None:
            where: dict[str, Any] = {"coef": coef[across], "sums": sums[down], "products": products}
            panels.evaluate(self._kernel, Z, rows[down], X, columns[across], **where)

        if self._blas:
            for across in _tiles(len(columns), 4 * _TILE_COLUMNS):
                gathered = X.dense[columns[across]]
                for down in _tiles(len(rows), _TILE_ROWS // 2):
                    add(down, across, self._products(Z, rows[down], gathered))
        else:
            self._threads.share(add, len(rows), self.sum_cost(len(rows), len(columns)))
        return sums * unit

    @staticmethod
    def _products(Z: Rows, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        products = np.zeros((len(rows), _LANES * -(-len(columns) // _LANES)), columns.dtype)
        np.matmul(Z.dense[rows], columns.T, out=products[:, : len(columns)])
        return products

    def _extended_rows(self, index: np.ndarray, queries: bool) -> tuple[np.ndarray, Matrix]:
        """The dense and the sparse part, from the input itself: x − shift was rounded."""
        part = (self._Z if queries else self._X)[index]
        centred = dense(part[:, self.layout.dense_columns]).astype(np.longdouble)
        others = sparse.csr_array(part, dtype=np.longdouble, copy=True)
        others.data[np.isin(others.indices, self.layout.dense_columns)] = 0
        others.eliminate_zeros()
        return centred - self.layout.shift, others

    def _extended_block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        Z, Z_sparse = self._extended_rows(rows, queries=True)
        X, X_sparse = self._extended_rows(columns, queries=False)
        products = dense(Z_sparse @ X_sparse.T)
        if self._kernel.name != "rbf":
            return self._kernel.of_products(Z @ X.T + products)
        distances = squared_norms(Z_sparse)[:, None] + squared_norms(X_sparse) - 2 * products
        distances += [squared_norms(X - z) for z in Z]
        return np.exp(-self._kernel.gamma * np.maximum(distances, 0))


class LinearGram(FeatureGram):
    """Sums go through w = Σ coef_j x_j: one pass over the rows and one over the columns."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads) -> None:
        super().__init__(kernel, X, threads, None)
        self.worth_caching, self.rank = False, self.data.width

    def sum(
        self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray, dtype: Any = np.float64
    ) -> np.ndarray:
        return self.data.project(rows, self.data.combine(columns, coef))

    def sum_cost(self, rows: int, columns: int, extended: bool = False) -> float:
        return (rows + columns) * self.entry_cost * (_EXTENDED_COST if extended else 8)

    def extended_sum(self, rows: np.ndarray, columns: np.ndarray, coef: np.ndarray) -> np.ndarray:
        w = self._extended_weights(columns, coef)
        parts = (self._extended_rows(rows[down], True) for down in _tiles(len(rows), _TILE_ROWS))
        return np.concatenate([Z @ w[self.layout.dense_columns] + rest @ w for Z, rest in parts])

    def hyperplane(
        self, columns: np.ndarray, coef: np.ndarray, b: float, tol: float
    ) -> tuple[np.ndarray, float]:
        """w = Σ coef_j x_j and b for the input, from the b of the centred data."""
        layout = self.layout
        # An error in w is multiplied by the rows, and in b by the shift.
        reach = self.row_scale.max() + math.hypot(*layout.shift)
        if EPS * reach * (np.abs(coef) @ self.column_scale[columns]) > tol / 8:
            w = self._extended_weights(columns, coef)
        else:
            w = np.append(self.data.combine(columns, coef), 0.0)[layout.place]
        return w.astype(float), float(b - (w[layout.dense_columns] * layout.shift).sum())

    def _extended_weights(self, columns: np.ndarray, coef: np.ndarray) -> np.ndarray:
        w = np.zeros(len(self.layout.place), np.longdouble)
        for across in _tiles(len(columns), _TILE_ROWS):
            X, X_sparse = self._extended_rows(columns[across], queries=False)
            w += coef[across] @ X_sparse
            w[self.layout.dense_columns] += coef[across] @ X
        return w


def _gather(K: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """K[rows, columns], a few times as fast as through np.ix_."""
    if sparse.issparse(K):
        return K[rows][:, columns].toarray()
    return K.take(rows[:, None] * K.shape[1] + columns)


def _count_nonzeros(Z: Matrix) -> int:
    return Z.nnz if sparse.issparse(Z) else int(np.count_nonzero(Z))
