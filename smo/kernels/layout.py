"""The data in the form that the compiled loops read.

Columns with many non-zero values are stored as dense, and the others as sparse. Both dense and
sparse input get this form. It is at most a few times as large as the input.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix, Precision
from smo.compiled import compiled, inlined_sums
from smo.kernel import Kernel, squared_norms


class Csr(NamedTuple):
    """A dense or sparse matrix in one format, so that one compiled loop can read both."""

    values: Array
    indices: Array  # each value's column; none if the matrix is dense
    starts: Array  # where each row starts, and last where the values end


class Rows(NamedTuple):
    dense: Array
    values: Array  # the sparse part, as CSR
    indices: Array
    starts: Array
    dense_norms: Array  # each row's ‖x‖² on the dense columns, and next on the sparse ones
    sparse_norms: Array
    sparse_width: int

    @property
    def width(self) -> int:
        return self.dense.shape[1] + self.sparse_width

    def sparse_part(self) -> Matrix:
        parts = self.values, self.indices.view(np.int32), self.starts.view(np.int64)
        return sparse.csr_array(parts, shape=(len(self.dense), self.sparse_width))

    def norms_only(self) -> "Rows":
        """Return these rows without their sparse values, for when x·z is computed elsewhere."""
        return self._replace(starts=np.zeros_like(self.starts), sparse_width=0)

    def in_float32(self) -> "Rows":
        dense, values, dense_norms, sparse_norms = [
            A.astype(np.float32)
            for A in (self.dense, self.values, self.dense_norms, self.sparse_norms)
        ]
        return Rows(
            dense, values, self.indices, self.starts, dense_norms, sparse_norms, self.sparse_width
        )

    def combine(self, rows: Array, coef: Array) -> Array:
        """Return w = Σ coef_i x_i, with the dense columns first."""
        _combine(self, rows, coef, w := np.zeros(self.width), np.zeros(self.dense.shape[1]))
        return w

    def project(self, rows: Array, w: Array) -> Array:
        """Return x_i·w for each of these rows."""
        _project(self, rows, w, products := np.empty(len(rows)))
        return products


def no_rows(dtype: Precision) -> Rows:
    """Return empty `Rows`, with the usual types so that nothing is compiled again."""
    line, index = np.empty(0, dtype), np.empty(0, np.uint32)
    return Rows(np.empty((0, 0), dtype), line, index, np.empty(0, np.uint64), line, line, 0)


@dataclass(frozen=True)
class Layout:
    place: Array  # each column's position, the dense ones first; −1 if empty
    shift: Array  # subtracted from the dense columns
    sparse_width: int

    @cached_property
    def dense_columns(self) -> Array:
        return np.flatnonzero((self.place >= 0) & (self.place < len(self.shift)))

    def split(self, Z: Matrix) -> Rows:
        """Convert other rows to this layout."""
        if isinstance(Z, np.ndarray) and len(self.shift) == Z.shape[1]:
            return _dense_rows(Z - self.shift)
        nonzeros = Z.nnz if sparse.issparse(Z) else int(np.count_nonzero(Z))
        rows = _split(as_csr(Z), self.place, len(self.shift), self.sparse_width, nonzeros)
        return _centred(rows, self.shift)


def lay_out(X: Matrix, kernel: Kernel, centred: bool) -> tuple[Layout, Rows]:
    n, d = X.shape
    place = np.arange(d, dtype=np.int32)
    if isinstance(X, np.ndarray) and (used := _columns_if_all_dense(X)) is not None:
        if len(used) < d:
            X, place[:] = X.take(used, axis=1), -1
            place[used] = np.arange(len(used))
        shift = _median(X) if centred else np.zeros(len(used))
        return Layout(place, shift, 0), _dense_rows(X - shift)
    csr, count, peak = as_csr(X), np.zeros(d, np.int64), np.zeros(d)
    _survey(csr, count, peak)
    is_dense = count > tuning.DENSE_FILL * n
    width, sparse_width, nonzeros = d, 0, 0
    if np.count_nonzero(is_dense) < d:
        # Make columns with large values dense: those use x − z directly, which loses no digits.
        if kernel.name == "rbf":
            steep = ~is_dense & (peak * kernel.gamma**0.5 > tuning.STEEP**0.5)
            if np.count_nonzero(steep) * n <= max(tuning.DENSE_GROWTH * X.size, tuning.DENSE_CELLS):
                is_dense |= steep
        dense_columns, others = is_dense.nonzero()[0], (~is_dense & (count > 0)).nonzero()[0]
        width, sparse_width, nonzeros = len(dense_columns), len(others), int(count[others].sum())
        place[:] = -1
        place[np.concatenate([dense_columns, others])] = np.arange(width + sparse_width)
    rows = _split(csr, place, width, sparse_width, nonzeros)
    shift = _median(rows.dense) if centred else np.zeros(width)
    return Layout(place, shift, sparse_width), _centred(rows, shift)


def _columns_if_all_dense(X: Array) -> Array | None:
    """Return the columns that are not empty, or None if any of those should be sparse."""
    (n, d), is_zero = X.shape, X == 0
    most_zeros = (1 - tuning.DENSE_FILL) * n
    if np.count_nonzero(is_zero) < most_zeros:
        return np.arange(d)
    zeros = is_zero.sum(axis=0, dtype=np.uint32)
    used = (zeros < n).nonzero()[0]
    return used if len(used) and zeros[used].max() < most_zeros else None


def _median(dense: Array) -> Array:
    """Return each column's median on a sample. For x near it, x − median is exact."""
    sample = dense[:: 1 + len(dense) // tuning.MEDIAN_SAMPLE].T.copy()
    sample.sort()
    return sample[:, sample.shape[1] // 2].copy()


def _centred(rows: Rows, shift: Array) -> Rows:
    np.subtract(rows.dense, shift, out=rows.dense)
    return rows._replace(dense_norms=squared_norms(rows.dense))


def _dense_rows(dense: Array) -> Rows:
    n, dense = len(dense), np.ascontiguousarray(dense)
    no_entries = np.empty(0), np.empty(0, np.uint32), np.zeros(n + 1, np.uint64)
    return Rows(dense, *no_entries, squared_norms(dense), np.zeros(n), 0)


def used_columns(X: Matrix) -> Array | None:
    """Return the columns that are not empty, or None unless most columns are empty.

    Hashed features can have billions of empty columns.
    """
    if not sparse.issparse(X) or X.shape[1] <= tuning.MOSTLY_EMPTY * (X.nnz + 1):
        return None
    return np.unique(np.append(X.indices, 0))


def narrowed(Z: Matrix, used: Array) -> Matrix:
    """Return Z with only the `used` columns, plus one with each row's norm on all other columns."""
    Z = sparse.csr_array(Z)
    place = used.searchsorted(Z.indices)
    is_other = used.take(place, mode="clip") != Z.indices
    if not is_other.any():
        return sparse.csr_array((Z.data, place, Z.indptr), (Z.shape[0], len(used) + 1))
    rows = np.arange(Z.shape[0]).repeat(np.diff(Z.indptr))
    place[is_other] = len(used)
    with np.errstate(over="ignore"):
        values = np.where(is_other, np.square(Z.data), Z.data)
    # Sums duplicates.
    narrow = sparse.csr_array((values, (rows, place)), (Z.shape[0], len(used) + 1))
    np.sqrt(narrow.data, out=narrow.data, where=narrow.indices == len(used))
    return narrow


def as_csr(X: Matrix) -> Csr:
    if isinstance(X, np.ndarray):
        values, indices = X.ravel(), np.empty(0, np.uint32)
        starts = np.arange(0, X.size + 1, X.shape[1], dtype=np.uint64)
    else:
        values, indices = X.data.ravel(), X.indices.astype(np.uint32)
        starts = X.indptr.astype(np.uint64)
    values.setflags(write=False)  # or Numba would compile again for read-only input
    return Csr(values, indices, starts)


def _split(csr: Csr, place: Array, width: int, sparse_width: int, nonzeros: int) -> Rows:
    """Split a matrix into dense and sparse columns. The dense norms are not filled in.

    `nonzeros` is an upper bound on the number of values in the sparse columns.
    """
    n = len(csr.starts) - 1
    rows = Rows(
        dense=np.zeros((n, width)),
        values=np.empty(nonzeros),
        indices=np.empty(nonzeros, np.uint32),
        starts=np.zeros(n + 1, np.uint64),
        dense_norms=np.empty(n),
        sparse_norms=np.zeros(n),
        sparse_width=sparse_width,
    )
    _fill(csr, place, rows)
    return rows


@compiled
def _survey(csr: Csr, count: Array, peak: Array) -> None:
    """Write each column's number of non-zeros into `count`, and its largest |x| into `peak`."""
    values, indices, starts = csr
    if len(indices) == len(values):
        for p in range(len(indices)):
            count[indices[p]] += values[p] != 0
            peak[indices[p]] = max(peak[indices[p]], abs(values[p]))
    else:
        for i in range(len(starts) - 1):
            row = values[starts[i] :]
            for k in range(len(count)):
                count[k] += row[k] != 0
                peak[k] = max(peak[k], abs(row[k]))


@compiled
def _fill(csr: Csr, place: Array, rows: Rows) -> None:
    values, indices, starts = csr
    width, filled = rows.dense.shape[1], 0
    for i in range(len(starts) - 1):
        norm = 0.0
        for p in range(starts[i], starts[i + 1]):
            k = place[indices[p] if len(indices) else p - starts[i]]
            if 0 <= k < width:
                rows.dense[i, k] = values[p]
            elif values[p] != 0:
                norm += values[p] * values[p]
                if k >= 0:
                    rows.values[filled], rows.indices[filled] = values[p], k - width
                    filled += 1
        rows.starts[i + 1], rows.sparse_norms[i] = filled, norm


@inlined_sums
def add_row(X: Rows, i: int, amount: float, w: Array) -> None:
    """Add amount × x_i to w."""
    tail = w[X.dense.shape[1] :]
    for k in range(X.dense.shape[1]):
        w[k] += amount * X.dense[i, k]
    for p in range(X.starts[i], X.starts[i + 1]):
        tail[X.indices[p]] += amount * X.values[p]


@inlined_sums
def row_times(X: Rows, i: int, w: Array) -> float:
    tail, product = w[X.dense.shape[1] :], 0.0
    for k in range(X.dense.shape[1]):
        product += w[k] * X.dense[i, k]
    for p in range(X.starts[i], X.starts[i + 1]):
        product += tail[X.indices[p]] * X.values[p]
    return product


@compiled
def _combine(X: Rows, rows: Array, coef: Array, w: Array, dense_total: Array) -> None:
    """Add Σ coef_i x_i to w. Dense columns are summed 64 rows at a time, for less rounding."""
    for r in range(len(rows)):
        add_row(X, rows[r], coef[r], w)
        if r % 64 == 63:
            for k in range(len(dense_total)):
                grown = dense_total[k] + w[k]
                dense_total[k], w[k] = grown, w[k] - (grown - dense_total[k])
    for k in range(len(dense_total)):
        w[k] += dense_total[k]


@compiled
def _project(X: Rows, rows: Array, w: Array, products: Array) -> None:
    for r in range(len(rows)):
        products[r] = row_times(X, rows[r], w)
