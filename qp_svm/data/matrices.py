"""Operations on data that need different code for dense and for sparse matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Matrix = Any  # a NumPy array, or a SciPy CSR array

# With at most this many features, a block of sparse rows multiplies faster if it is made dense.
FEW_FEATURES = 1024


def is_sparse(X: Matrix) -> bool:
    return not isinstance(X, np.ndarray)


def dense(X: Matrix) -> np.ndarray:
    """Return X as a dense array. Use this only for a small block of rows."""
    return X.toarray() if is_sparse(X) else X


def for_products(tile: Matrix) -> Matrix:
    return dense(tile) if tile.shape[1] <= FEW_FEATURES else tile


def products(A: Matrix, B: Matrix) -> np.ndarray:
    """Return a·b for each row a of A and each row b of B."""
    return dense(A @ B.T)


def row_products(A: Matrix, B: Matrix) -> np.ndarray:
    """Return a·b for each row a of A, where b is the row of B with the same index."""
    return A.multiply(B).sum(axis=1) if is_sparse(A) else np.einsum("ij,ij->i", A, B)


def row_norms(X: Matrix) -> np.ndarray:
    return np.sqrt(row_products(X, X))


def mean_row(X: Matrix, counted: np.ndarray) -> np.ndarray:
    return (counted / counted.sum()) @ X


def centre_of(X: Matrix) -> np.ndarray:
    """Return a point near the middle of the rows.

    For sparse rows, it is 0 in every column that is mostly 0. So the rows stay sparse when the
    point is subtracted from them.
    """
    if not is_sparse(X):
        return X.mean(axis=0)
    filled = np.bincount(X.indices, minlength=X.shape[1])
    totals = np.bincount(X.indices, X.data, minlength=X.shape[1])
    return np.where(2 * filled > X.shape[0], totals / np.maximum(filled, 1), 0.0)


def minus_row(X: Matrix, row: np.ndarray) -> Matrix:
    """Return x − row for each row x of X."""
    if not is_sparse(X):
        return X - row
    from scipy.sparse import csr_array

    return X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(row[None, :])


def in_tiles(X: Matrix, each: Callable[[Matrix], np.ndarray]) -> np.ndarray:
    """Apply `each` to blocks of rows and join the results. This avoids copying all of X at once."""
    return np.concatenate([each(X[rows]) for rows in slices(max(X.shape[0], 1), 2**14)])


def most_terms(X: Matrix) -> int:
    """Return the largest number of stored entries in any row."""
    return int(np.diff(X.indptr).max()) if is_sparse(X) else X.shape[1]


def variance(X: Matrix) -> float:
    """Return the variance of all the cells, zeros included."""
    if not is_sparse(X):
        return float(X.var())
    cells = X.shape[0] * X.shape[1]
    mean = X.data.sum() / cells
    return float((np.square(X.data - mean).sum() + (cells - X.nnz) * mean**2) / cells)


def row_bytes(X: Matrix) -> Iterator[bytes]:
    """Yield bytes for each row. Two rows of the matrix are equal exactly when their bytes are."""
    if not is_sparse(X):
        return (row.tobytes() for row in X)
    ends = zip(X.indptr[:-1].tolist(), X.indptr[1:].tolist(), strict=True)
    return (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in ends)


def slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
