"""The linear kernel, and the w that belongs to it."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix, Precision
from smo.kernel import Kernel, absolute, dense, tiles
from smo.kernels.features import FeatureGram
from smo.threads import Threads
from smo.tuning import EPS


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
