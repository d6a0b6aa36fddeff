"""All that the solver needs from the kernel: blocks of K, and sums Σ_j coef_j K(z_i, x_j).

Rows and columns are given as arrays of indices. Only the requested values are computed.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix, Precision
from smo.errors import BadInput
from smo.kernel import Kernel, absolute, dense, require_symmetric, squared_norms, tiles
from smo.kernels.lanes import MOST_LANES, aligned
from smo.kernels.layout import Rows, lay_out, narrowed, used_columns
from smo.kernels.panels import Output, Packed, evaluate, evaluate_many, pack, parameters
from smo.kernels.rowwise import Unpacked, from_features, from_table, kernel_row
from smo.kernels.strips import strip_products
from smo.threads import Threads
from smo.tuning import EPS


def open_gram(
    kernel: Kernel, X: Matrix, threads: Threads, Z: Matrix | None = None, balanced: bool = False
) -> "Gram":
    """Return K(Z, X), or K(X, X). `balanced` promises Σβ = 0, so a linear K may centre X."""
    if Z is not None:
        return Vectors(kernel, X).against(Z, threads)
    if kernel.name == "linear":
        return LinearGram(kernel, X, threads, balanced)
    return Vectors(kernel, X, threads).gram


class Vectors:
    """The rows X, prepared once so that K(Z, X) is quick to set up for any Z."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads | None = None) -> None:
        threads, self._used = threads or Threads(), None
        self.gram: Gram
        if callable(kernel.name) or kernel.name == "precomputed":
            self.gram = TabulatedGram(kernel, X, threads)
            return
        self._used = used_columns(X)
        X = X if self._used is None else narrowed(X, self._used)
        self.gram = K = FeatureGram(kernel, X, threads, kernel.name == "rbf")
        if kernel.name == "rbf" and kernel.gamma * K.data.sparse_norms.max() > tuning.TOO_STEEP:
            self.gram = TabulatedGram(kernel, X, threads)

    def against(self, Z: Matrix, threads: Threads) -> "Gram":
        K = copy.copy(self.gram)
        K.threads = threads
        K.take_rows_from(Z if self._used is None else narrowed(Z, self._used))
        return K


def _blas_products(Z: Array, X: Array) -> Array:
    """Return Z Xᵀ, with zeros appended so that the width is a multiple of `MOST_LANES`."""
    products = np.zeros((len(Z), MOST_LANES * -(-len(X) // MOST_LANES)), X.dtype)
    np.matmul(Z, X.T, out=products[:, : len(X)])
    return products


class Gram(ABC):
    threads: Threads
    size: int  # the number of columns
    entry_cost: float  # the estimated work to compute one value
    allows_float32 = False
    worth_caching = False
    rows_on_demand = False  # whether single rows are cheap to compute after `pack`
    is_symmetric = True  # False for a user's kernel, which may be symmetric to a few digits only
    is_narrow = False  # whether there are so few features that `pack` is very cheap
    # True if K is cheap to compute, and K(x, z) is large only where x is near z.
    is_local = False
    has_entries_at_hand = True  # whether `unpacked` works without computing a table first
    rank = math.inf  # an upper bound on the rank of K
    column_scale: Array  # the rounding error of K(x_i, x_j) is about eps × scale_i × scale_j
    float32_scale: Array  # the same for float32, if `allows_float32`

    @abstractmethod
    def block(self, rows: Array, columns: Array, dtype: Precision = np.float64) -> Array:
        """K[rows, columns]"""

    @abstractmethod
    def diagonal(self, rows: Array) -> Array:
        """Return K(x_i, x_i) for these rows."""

    @abstractmethod
    def take_rows_from(self, Z: Matrix) -> None:
        """Change this matrix into K(Z, X)."""

    @abstractmethod
    def unpacked(self, rows: Array) -> tuple[Unpacked, Array]:
        """Return what compiled code needs to compute K among these rows, and K's diagonal."""

    @abstractmethod
    def as_table(self, rows: Array) -> "Gram":
        """Compute all values among these rows now. Return a K that is valid for these rows."""

    @abstractmethod
    def whole_row(self, row: int) -> Array:
        """Return K[row, :]."""

    def write(self, rows: Array, columns: Array, table: Array, slots: Array) -> None:
        """Write K[rows, columns] into table[slots]."""
        batch = max(tuning.BATCH_BYTES // table[0].nbytes, tuning.LEAST_BATCH)
        for part in tiles(rows, batch):
            table[slots[part]] = self.block(rows[part], columns)

    def pack(self, rows: Array, dtype: Precision) -> Packed:
        """Return what compiled code needs to compute single rows of K[rows, rows] quickly."""
        raise NotImplementedError

    def sum(
        self, rows: Array, columns: Array, coef: Matrix, dtype: Precision = np.float64
    ) -> Array:
        """Return K[rows, columns] @ coef in float64, from values computed in `dtype`."""
        sums = np.zeros((len(rows), *coef.shape[1:]))
        for across, down in product(
            tiles(columns, tuning.TILE_COLUMNS), tiles(rows, tuning.TILE_ROWS)
        ):
            sums[down] += self.block(rows[down], columns[across]) @ coef[across]
        return sums

    def extended_sum(self, rows: Array, columns: Array, coef: Array) -> Array:
        """Return K[rows, columns] @ coef in long double, for when float64 loses too many digits."""
        sums = np.zeros(len(rows), np.longdouble)
        for across, down in product(
            tiles(columns, tuning.TILE_COLUMNS), tiles(rows, tuning.TILE_ROWS)
        ):
            sums[down] += self._extended_block(rows[down], columns[across]) @ coef[across]
        return sums

    def _extended_block(self, rows: Array, columns: Array) -> Array:
        return self.block(rows, columns).astype(np.longdouble)

    def sum_cost(self, rows: int, columns: int, extended: bool = False) -> float:
        return rows * columns * self.entry_cost * (tuning.EXTENDED_COST if extended else 1)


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


class _Table(TabulatedGram):
    """The values of a named kernel among some rows, all computed in advance."""

    def __init__(self, K: "FeatureGram", rows: Array, table: Array) -> None:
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
        return _Table(self, rows, table)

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


class LinearGram(FeatureGram):
    """The linear kernel. It computes sums through w = Σ coef_j x_j, with no kernel values."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads, centred: bool) -> None:
        super().__init__(kernel, X, threads, centred)
        self.worth_caching = self.is_narrow = False
        self.rank = self.data.width

    def sum(self, rows: Array, columns: Array, coef: Array, dtype: Precision = np.float64) -> Array:
        return self.data.project(rows, self.data.combine(columns, coef))

    def sum_cost(self, rows: int, columns: int, extended: bool = False) -> float:
        slowness = tuning.EXTENDED_COST if extended else tuning.LINEAR_COST
        return (rows + columns) * self.entry_cost * slowness

    def extended_sum(self, rows: Array, columns: Array, coef: Array) -> Array:
        w = self._extended_weights(columns, coef)
        parts = (self._extended_rows(rows[down], True) for down in tiles(rows, tuning.TILE_ROWS))
        return np.concatenate([Z @ w[self.layout.dense_columns] + rest @ w for Z, rest in parts])

    def hyperplane(self, columns: Array, coef: Array, b: float, tol: float) -> tuple[Array, float]:
        """Return w = Σ coef_j x_j and b for the original data. The given b is for centred data."""
        layout = self.layout
        if self._needs_long_double(np.abs(coef) @ self.column_scale[columns], tol):
            w = self._extended_weights(columns, coef)
        else:
            w = np.append(self.data.combine(columns, coef), 0.0)[layout.place]
        return w.astype(float), float(b - (w[layout.dense_columns] * layout.shift).sum())

    def hyperplanes(self, coef: Matrix, b: Array, tol: float) -> tuple[Matrix, Array]:
        """Return w and b for each column of a sparse `coef`. The w are sparse if X is."""
        layout, data, by_pair = self.layout, self.data, coef.T.tocsr()
        if sparse.issparse(self._X):
            w = by_pair @ data.dense
            shifted = b - np.einsum("ij,j->i", w, layout.shift)
            w = sparse.hstack([sparse.csr_array(w), by_pair @ data.sparse_part()], format="csr")
            columns = np.argsort(layout.place)[len(layout.place) - data.width :]
            w = sparse.csr_array(
                (w.data, columns[w.indices], w.indptr), (len(b), len(layout.place))
            )
        else:
            shift = np.zeros(len(layout.place))
            shift[layout.dense_columns] = layout.shift
            w = by_pair @ (data.dense if len(layout.shift) == len(shift) else self._X - shift)
            shifted = b - np.einsum("ij,j->i", w, shift)
        sizes = absolute(by_pair) @ self.column_scale
        if len(rough := self._needs_long_double(sizes, tol).nonzero()[0]):
            lines, line_of = [sparse.csr_array(w)], np.arange(len(b))
            for k in rough:
                own = slice(by_pair.indptr[k], by_pair.indptr[k + 1])
                terms = by_pair.indices[own].astype(np.intp), by_pair.data[own]
                line, shifted[k] = self.hyperplane(*terms, b[k], tol)
                lines.append(sparse.csr_array(line[None]))
            line_of[rough] = len(b) + np.arange(len(rough))
            w = sparse.vstack(lines, format="csr")[line_of]
        return w if sparse.issparse(self._X) else dense(w), shifted

    def _needs_long_double(self, size: Any, tol: float) -> Any:
        """Return whether the rounding of w could exceed tol in f. `size` is Σ scale_j |coef_j|."""
        reach = self.row_scale.max() + math.hypot(*self.layout.shift)
        return EPS * reach * size > tuning.NOISE_SHARE * tol

    def _extended_weights(self, columns: Array, coef: Array) -> Array:
        w = np.zeros(len(self.layout.place), np.longdouble)
        for across in tiles(columns, tuning.TILE_ROWS):
            X, X_sparse = self._extended_rows(columns[across], queries=False)
            w += coef[across] @ X_sparse
            w[self.layout.dense_columns] += coef[across] @ X
        return w
