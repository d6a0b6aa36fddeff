"""A built-in kernel, computed from the features by compiled code."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix, Precision
from smo.errors import BadInput
from smo.kernel import Kernel, dense, squared_norms, tiles
from smo.kernels.gram import Gram
from smo.kernels.lanes import MOST_LANES, aligned
from smo.kernels.layout import Rows, lay_out
from smo.kernels.panels import Output, Packed, evaluate, evaluate_many, pack, parameters
from smo.kernels.rowwise import Unpacked, from_features, kernel_row
from smo.kernels.strips import strip_products
from smo.kernels.tabulated import Table
from smo.threads import Threads


def _blas_products(Z: Array, X: Array) -> Array:
    """Return Z Xᵀ, with zeros appended so that the width is a multiple of `MOST_LANES`."""
    products = np.zeros((len(Z), MOST_LANES * -(-len(X) // MOST_LANES)), X.dtype)
    np.matmul(Z, X.T, out=products[:, : len(X)])
    return products


class FeatureGram(Gram):
    """A built-in kernel. If `centred`, the median is first subtracted from each dense column."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads, centred: bool) -> None:
        self.kernel, self.threads, self._X, self._Z = kernel, threads, X, X
        self.size, (self.layout, self.data) = X.shape[0], lay_out(X, kernel, centred)
        self._data_in: dict[Precision, tuple[Rows, Rows]] = {np.float64: (self.data, self.data)}
        width, largest_norm = len(self.layout.shift), float(self.data.dense_norms.max())
        is_steep = kernel.name == "rbf" and kernel.gamma * largest_norm > tuning.STEEP
        stored = len(self.data.values) / X.shape[0]  # sparse entries in a row
        self.entry_cost = tuning.EXP_COST + width + 2 * stored
        self.worth_caching = self.entry_cost > tuning.WORTH_CACHING
        # With many features, x·z comes from a matrix product: by BLAS, or else by strips.py.
        self._blas = width >= tuning.BLAS_WIDTH and not is_steep
        filled = width + stored >= tuning.STRIP_FILL * self.data.width
        self._strips = self.worth_caching and filled and not (self._blas or is_steep)
        # Both of those compute ‖x − z‖² as ‖x‖² + ‖z‖² − 2x·z, for all features.
        self._expands = self._blas or self._strips
        self.column_scale = self.row_scale = self._checked_scale(self.data)
        largest_scale = float(self.column_scale.max())
        self.rows_on_demand = not self.worth_caching and self.data.width <= tuning.PACKED_WIDTH
        self.is_narrow = self.rows_on_demand and self.data.width <= tuning.NARROW_WIDTH
        sizes = kernel.gamma, largest_scale, largest_norm + 1
        in_range = min(sizes) > 1 / tuning.FLOAT32_RANGE and max(sizes) < tuning.FLOAT32_RANGE
        self.allows_float32 = kernel.name != "linear" and in_range

    @cached_property
    def is_local(self) -> bool:  # type: ignore[override]
        """Whether the nearest quarter of the points gives most of a row's Σ K², on a sample."""
        if not (self.rows_on_demand and self.kernel.name == "rbf"):
            return False
        drawn = np.random.default_rng(0).integers(len(self.row_scale), size=tuning.LOCAL_SAMPLE)
        squares = np.sort(np.square(self.block(drawn[:MOST_LANES], drawn[MOST_LANES:])))
        far = squares[:, : -squares.shape[1] // 4].sum(axis=1)
        return bool(np.median(tuning.FAR_SHARE * squares.sum(axis=1) - far) >= 0)

    def take_rows_from(self, Z: Matrix) -> None:
        queries = self.layout.split(Z)
        self._Z, self._data_in = Z, {np.float64: (queries, self.data)}
        self.row_scale = self._checked_scale(queries)

    def unpacked(self, rows: Array) -> tuple[Unpacked, Array]:
        return from_features(self.kernel, self.data), self.diagonal(np.arange(len(self.row_scale)))

    def as_table(self, rows: Array) -> Gram:
        X, slots, table = self.data, np.arange(len(rows)), np.empty((len(rows), len(rows)))
        if self._blas:  # BLAS needs only half the time to multiply a matrix by its own transpose
            own = X.dense[rows]
            products = _blas_products(own, own)
            evaluate(Output(table=table, slots=slots), self.kernel, X, rows, X, rows, products)
        else:
            self.write(rows, rows, table, slots)
        return Table(self, rows, table)

    def whole_row(self, row: int) -> Array:
        (Z, X), n = self.rows_in(np.float64), len(self.column_scale)
        out, spread = aligned((n + MOST_LANES,), np.float64), np.zeros(X.sparse_width)
        columns = np.arange(n)
        kernel_row(parameters(self.kernel, X), Z, row, X, columns, columns[:0], spread, out)
        return out[:n]

    def _checked_scale(self, rows: Rows) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            scale = self._scale(rows)
        if not scale.max() < tuning.LARGEST_SCALE:
            raise BadInput("the kernel's values are too large for float64: scale the features")
        return scale

    def _scale(self, rows: Rows) -> Array:
        kernel, norms = self.kernel, rows.dense_norms + rows.sparse_norms
        if kernel.name == "linear":
            return np.sqrt(norms)
        # The formula ‖x‖² + ‖z‖² − 2x·z loses digits if the norms are large.
        if kernel.name == "rbf":
            return np.sqrt(1 + 2 * kernel.gamma * (norms if self._expands else rows.sparse_norms))
        inner = kernel.gamma * norms + abs(kernel.coef0)
        if kernel.name == "poly":
            return np.sqrt(max(kernel.degree, 1) * inner**kernel.degree)
        return np.sqrt(1 + inner)

    @cached_property
    def float32_scale(self) -> Array:  # type: ignore[override]
        """The factors for rounding errors in float32.

        They are larger than `column_scale`: the features themselves are rounded, and the RBF kernel
        uses ‖x‖² + ‖z‖² − 2x·z more often.
        """
        squares = np.square(self.column_scale)
        if self.kernel.name == "rbf" and not self._expands:
            steepness = self.kernel.gamma * self.data.dense_norms
            squares += 2 * np.minimum(steepness, tuning.GENTLE + np.sqrt(steepness))
        return np.sqrt(squares * tuning.float32_roundings(self.entry_cost - tuning.EXP_COST))

    def pack(self, rows: Array, dtype: Precision) -> Packed:
        return pack(self.kernel, self.rows_in(dtype)[1], rows)

    def diagonal(self, rows: Array) -> Array:
        if self.kernel.name == "rbf":
            return np.ones(len(rows))
        return self.kernel.of_products(self.data.dense_norms[rows] + self.data.sparse_norms[rows])

    def rows_in(self, dtype: Precision) -> tuple[Rows, Rows]:
        if dtype not in self._data_in:  # only training asks for float32
            self._data_in[dtype] = (self.data.in_float32(),) * 2
        return self._data_in[dtype]

    def block(self, rows: Array, columns: Array, dtype: Precision = np.float64) -> Array:
        K = np.empty((len(rows), len(columns)), dtype)
        self.write(rows, columns, K, np.arange(len(rows)))
        return K

    def write(self, rows: Array, columns: Array, table: Array, slots: Array) -> None:
        Z, X = self.rows_in(table.dtype.type)

        def fill(part: slice) -> None:
            for down, across, arguments in self._evaluations(Z, rows, X, columns[part]):
                first = part.start + across.start
                evaluate(Output(table=table, slots=slots[down], first=first), *arguments)

        if len(rows):
            self._share(fill, len(columns), len(rows), MOST_LANES)

    def sum(self, rows: Array, columns: Array, coef: Array, dtype: Precision = np.float64) -> Array:
        if coef.ndim == 2:
            return self._sums(rows, columns, coef)
        Z, X = self.rows_in(dtype)
        sums = np.zeros((len(rows), 2))
        # Scale `coef` by a power of 2, so that float32 cannot overflow.
        unit = 1.0 if dtype is np.float64 else 2.0 ** math.frexp(np.abs(coef).max(initial=0))[1]
        coef = coef / unit

        def add(part: slice) -> None:
            for down, across, arguments in self._evaluations(Z, rows[part], X, columns):
                evaluate(Output(coef[across], sums[part][down]), *arguments)

        self._share(add, len(rows), len(columns))
        return sums[:, 0] * unit

    def _sums(self, rows: Array, columns: Array, coef: Matrix) -> Array:
        """Return K[rows, columns] @ coef for a sparse matrix `coef`."""
        if self._expands:
            return super().sum(rows, columns, coef)
        (Z, X), sums = self.rows_in(np.float64), np.empty((len(rows), coef.shape[1]))

        def fill(down: slice) -> None:
            evaluate_many(self.kernel, X, columns, coef, Z, rows[down], sums[down])

        self._share(fill, len(rows), len(columns), MOST_LANES)
        return sums

    def _share(
        self, job: Callable[[slice], None], size: int, entries_each: int, step: int = 1
    ) -> None:
        # BLAS has its own threads.
        work = 0 if self._blas else size * entries_each * self.entry_cost
        self.threads.share(job, size, work, step)

    def _evaluations(self, Z: Rows, rows: Array, X: Rows, columns: Array) -> Iterator[Any]:
        """Split K[rows, columns] into parts.

        Yield each one's slices and arguments for `evaluate`.
        """
        kernel = self.kernel
        if self._blas:
            for across in tiles(columns, tuning.BLAS_TILE_COLUMNS):
                gathered = X.dense[columns[across]]
                for down in tiles(rows, tuning.BLAS_TILE_ROWS):
                    products = _blas_products(Z.dense[rows[down]], gathered)
                    yield down, across, (kernel, Z, rows[down], X, columns[across], products)
        elif self._strips:
            bare_Z, bare_X = Z.norms_only(), X.norms_only()
            # All parts get about the same height, so that none is very thin.
            height = 1 + len(rows) // (1 + len(rows) // tuning.STRIP_ROWS)
            for down, across in product(tiles(rows, height), tiles(columns, tuning.TILE_COLUMNS)):
                products = strip_products(Z, rows[down], X, columns[across])
                yield down, across, (kernel, bare_Z, rows[down], bare_X, columns[across], products)
        else:
            yield slice(0, None), slice(0, None), (kernel, Z, rows, X, columns, None)

    def _extended_rows(self, index: Array, queries: bool) -> tuple[Array, Matrix]:
        """Return the dense and the sparse columns of these rows in long double.

        They are taken from the original input, because subtracting the median has rounded our copy.
        """
        part = (self._Z if queries else self._X)[index]
        centred = dense(part[:, self.layout.dense_columns]).astype(np.longdouble)
        others = sparse.csr_array(part, dtype=np.longdouble, copy=True)
        others.data[np.isin(others.indices, self.layout.dense_columns)] = 0
        others.eliminate_zeros()
        return centred - self.layout.shift, others

    def _extended_block(self, rows: Array, columns: Array) -> Array:
        Z, Z_sparse = self._extended_rows(rows, queries=True)
        X, X_sparse = self._extended_rows(columns, queries=False)
        products = dense(Z_sparse @ X_sparse.T)
        if self.kernel.name != "rbf":
            return self.kernel.of_products(Z @ X.T + products)
        distances = squared_norms(Z_sparse)[:, None] + squared_norms(X_sparse) - 2 * products
        distances += [squared_norms(X - z) for z in Z]
        return np.exp(-self.kernel.gamma * np.maximum(distances, 0))
