"""The data as the compiled loops read it: well-filled columns dense, the others sparse.

Dense and sparse input both take this form, which is at most a few times the input's size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from smo import tuning
from smo.compiled import compiled, inlined_sums
from smo.kernel import Kernel, Matrix


class Rows(NamedTuple):
    dense: np.ndarray
    values: np.ndarray  # the sparse part, as CSR
    indices: np.ndarray
    starts: np.ndarray
    dense_norms: np.ndarray  # each part's ‖x‖²
    sparse_norms: np.ndarray
    sparse_width: int

    @property
    def width(self) -> int:
        return self.dense.shape[1] + self.sparse_width

    def sparse_part(self) -> Matrix:
        parts = self.values, self.indices.view(np.int32), self.starts.view(np.int64)
        return sparse.csr_array(parts, shape=(len(self.dense), self.sparse_width))

    def norms_only(self) -> "Rows":
        """For when the whole of x·z is computed elsewhere."""
        return self._replace(starts=np.zeros_like(self.starts), sparse_width=0)

    def in_float32(self) -> "Rows":
        dense, values, dense_norms, sparse_norms = [
            A.astype(np.float32)
            for A in (self.dense, self.values, self.dense_norms, self.sparse_norms)
        ]
        norms = dense_norms, sparse_norms
        return Rows(dense, values, self.indices, self.starts, *norms, self.sparse_width)

    def combine(self, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """w = Σ coef_i x_i, with the dense columns first."""
        _combine(self, rows, coef, w := np.zeros(self.width), np.zeros(self.dense.shape[1]))
        return w

    def project(self, rows: np.ndarray, w: np.ndarray) -> np.ndarray:
        """x_i·w"""
        _project(self, rows, w, products := np.empty(len(rows)))
        return products


@dataclass(frozen=True)
class Layout:
    place: np.ndarray  # each column's position, the dense ones first; −1 if empty
    shift: np.ndarray  # taken off the dense columns
    sparse_width: int

    @cached_property
    def dense_columns(self) -> np.ndarray:
        return np.flatnonzero((self.place >= 0) & (self.place < len(self.shift)))

    def split(self, Z: Matrix) -> Rows:
        """Other rows, in this layout."""
        nonzeros = Z.nnz if sparse.issparse(Z) else int(np.count_nonzero(Z))
        rows = _split(_as_csr(Z), self.place, len(self.shift), self.sparse_width, nonzeros)
        _centre(rows.dense, self.shift, rows.dense_norms)
        return rows


def lay_out(X: Matrix, kernel: Kernel, centred: bool) -> tuple[Layout, Rows]:
    (n, d), csr = X.shape, _as_csr(X)
    # Dense columns enter ‖x − z‖² by differences, which do not cancel.
    is_rbf = kernel.name == "rbf" and kernel.gamma > 0
    steep_from = tuning.STEEP**0.5 / kernel.gamma**0.5 if is_rbf else np.inf
    most_steep = max(tuning.DENSE_GROWTH * X.size, tuning.DENSE_CELLS) // n
    place, count, peak = np.empty(d, np.int32), np.zeros(d, np.int64), np.zeros(d)
    width, sparse_width, nonzeros = _survey(
        csr, (tuning.DENSE_FILL * n, steep_from, most_steep), count, peak, place
    )
    rows, shift = _split(csr, place, width, sparse_width, nonzeros), np.zeros(width)
    if centred:  # near a median, x − shift is exact
        sample = rows.dense[:: 1 + n // tuning.MEDIAN_SAMPLE].T.copy()
        sample.sort()
        shift[:] = sample[:, sample.shape[1] // 2]
    _centre(rows.dense, shift, rows.dense_norms)
    return Layout(place, shift, sparse_width), rows


def narrowed(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
    """Without their empty columns, if these are most: hashed features may number billions."""
    both_sparse = sparse.issparse(X) and sparse.issparse(Z)
    if not both_sparse or X.shape[1] <= tuning.MOSTLY_EMPTY * (X.nnz + Z.nnz + 1):
        return X, Z
    used = np.unique(np.concatenate([[0], X.indices, Z.indices]))

    def narrow(A: Matrix) -> Matrix:
        parts = A.data, np.searchsorted(used, A.indices), A.indptr
        return sparse.csr_array(parts, shape=(A.shape[0], len(used)))

    return narrow(X), narrow(Z)


def _as_csr(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Values, their columns (none if X is dense) and row starts, always of the same types."""
    if isinstance(X, np.ndarray):
        values, indices = X.ravel(), np.empty(0, np.uint32)
        starts = np.arange(0, X.size + 1, X.shape[1], dtype=np.uint64)
    else:
        values, indices = X.data.ravel(), X.indices.astype(np.uint32)
        starts = X.indptr.astype(np.uint64)
    values.setflags(write=False)  # or Numba would compile again for read-only input
    return values, indices, starts


def _split(csr: Any, place: np.ndarray, width: int, sparse_width: int, nonzeros: int) -> Rows:
    """`nonzeros` bounds their number in the sparse columns. The dense norms are left unset."""
    n = len(csr[2]) - 1
    sparse_part = np.empty(nonzeros), np.empty(nonzeros, np.uint32), np.zeros(n + 1, np.uint64)
    rows = Rows(np.zeros((n, width)), *sparse_part, np.empty(n), np.zeros(n), sparse_width)
    _fill(csr, place, rows)
    return rows


@compiled
def _survey(csr: Any, limits: Any, count: Any, peak: Any, place: Any) -> Any:
    """Fill in `place`. Count the dense columns, the sparse ones, and the entries in those."""
    values, indices, starts = csr
    for p in range(len(indices)):
        count[indices[p]] += values[p] != 0
        peak[indices[p]] = max(peak[indices[p]], abs(values[p]))
    for i in range(len(starts) - 1 if len(indices) < len(values) else 0):
        row = values[starts[i] :]
        for k in range(len(count)):
            count[k] += row[k] != 0
            peak[k] = max(peak[k], abs(row[k]))

    (full, steep_from, most_steep), steep = limits, 0
    for k in range(len(count)):
        steep += count[k] <= full and peak[k] > steep_from
    width = sparse_width = nonzeros = 0
    for k in range(len(count)):
        is_dense = count[k] > full or (peak[k] > steep_from and steep <= most_steep)
        place[k], width = width if is_dense else -1, width + is_dense
    for k in range(len(count)):
        if place[k] < 0 and count[k]:
            place[k] = width + sparse_width
            sparse_width, nonzeros = sparse_width + 1, nonzeros + count[k]
    return width, sparse_width, nonzeros


@compiled
def _fill(csr: Any, place: Any, rows: Rows) -> None:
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


@compiled
def _centre(dense: Any, shift: Any, norms: Any) -> None:
    for i in range(len(dense)):
        norm = 0.0
        for k in range(len(shift)):
            dense[i, k] -= shift[k]
            norm += dense[i, k] * dense[i, k]
        norms[i] = norm


@inlined_sums
def add_row(X: Rows, i: int, amount: float, w: Any) -> None:
    """w += amount × x_i"""
    tail = w[X.dense.shape[1] :]
    for k in range(X.dense.shape[1]):
        w[k] += amount * X.dense[i, k]
    for p in range(X.starts[i], X.starts[i + 1]):
        tail[X.indices[p]] += amount * X.values[p]


@inlined_sums
def row_times(X: Rows, i: int, w: Any) -> float:
    tail, product = w[X.dense.shape[1] :], 0.0
    for k in range(X.dense.shape[1]):
        product += w[k] * X.dense[i, k]
    for p in range(X.starts[i], X.starts[i + 1]):
        product += tail[X.indices[p]] * X.values[p]
    return product


@compiled
def _combine(X: Rows, rows: Any, coef: Any, w: Any, dense_total: Any) -> None:
    """The dense columns, having many terms, are summed a few rows at a time, to round less."""
    for r in range(len(rows)):
        add_row(X, rows[r], coef[r], w)
        if r % 64 == 63:
            for k in range(len(dense_total)):
                grown = dense_total[k] + w[k]
                dense_total[k], w[k] = grown, w[k] - (grown - dense_total[k])
    for k in range(len(dense_total)):
        w[k] += dense_total[k]


@compiled
def _project(X: Rows, rows: Any, w: Any, products: Any) -> None:
    for r in range(len(rows)):
        products[r] = row_times(X, rows[r], w)
