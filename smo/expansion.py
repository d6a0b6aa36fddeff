"""A trained function, and its values at new points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix
from smo.inputs import Inputs
from smo.kernel import Kernel, absolute, dense, squared_norms
from smo.kernels.features import FeatureGram
from smo.kernels.opening import Vectors
from smo.threads import Threads


@dataclass(frozen=True, eq=False)
class Expansion:
    """The sum Σ coef_j K(z, x_j). It has its own arrays, so the caller may change X later."""

    kernel: Kernel
    vectors: Matrix  # the x_j; it may have no rows for a linear or precomputed kernel
    coef: Matrix  # for several classes, a CSR array with a column for each pair

    @classmethod
    def of(cls, inputs: Inputs, coef: Matrix) -> "Expansion":
        """Keep only the support vectors.

        `coef` has a number, or a sparse row, for each input row.
        """
        if inputs.kernel.name in ("linear", "precomputed"):
            return cls(inputs.kernel, inputs.X[:0].copy(), coef)
        support = used_rows(coef)
        if coef.ndim == 1:
            return cls(inputs.kernel, inputs.X[support], coef[support])
        parts = (
            coef.data,
            coef.indices,
            np.append(coef.indptr[support], coef.indptr[-1:]),
        )
        on_support = sparse.csr_array(parts, (len(support), coef.shape[1]))
        return cls(inputs.kernel, inputs.X[support], on_support)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached properties out of a pickle."""
        return {"kernel": self.kernel, "vectors": self.vectors, "coef": self.coef}

    def decision_values(self, Z: Matrix, b: float | Array, only_signs: bool = False) -> Array:
        """Return Σ coef_j K(z, x_j) + b for each row z of Z.

        With `only_signs`, the values need only be precise enough to have the right sign.
        """
        if self.kernel.name == "precomputed":
            return dense(Z @ self.coef) + b
        n = Z.shape[0]
        if not self.coef.shape[0]:
            return np.zeros((n, *self.coef.shape[1:])) + b
        with Threads() as threads:
            K = self._laid_out.against(Z, threads)
            if n <= tuning.FEW_POINTS:
                f = np.array([self._times(K.whole_row(i)) for i in range(n)])
            else:
                f = K.sum(np.arange(n), np.arange(self.coef.shape[0]), self.coef)
        f += b
        if isinstance(K, FeatureGram):
            self._redo_where_terms_cancel(K, f.reshape(n, -1), b, only_signs)
        return f

    def can_stand_in_for(self, w: Matrix, Z: Matrix) -> bool:
        """Return whether this sum is as precise as w·z, and quicker, as with very many classes."""
        if w.size <= 2 * (self.vectors.size + self.coef.size) or Z.shape[0] > tuning.FEW_POINTS:
            return False
        reach = squared_norms(Z).max() ** 0.5
        return bool(self._rounding.max() * reach <= tuning.PREDICTION_NOISE)

    @cached_property
    def _laid_out(self) -> Vectors:
        return Vectors(self.kernel, self.vectors)

    @cached_property
    def _by_pair(self) -> Matrix:
        return self.coef.T

    @cached_property
    def _rounding(self) -> Array:
        """The rounding error of each decision function, at a point whose `row_scale` is 1."""
        scale = self._laid_out.gram.column_scale
        if self.coef.ndim == 1:
            return tuning.EPS * (np.abs(self.coef) * scale).sum(keepdims=True)
        return tuning.EPS * (absolute(self._by_pair) @ scale)

    def _times(self, row: Array) -> Array:
        return (row * self.coef).sum() if self.coef.ndim == 1 else self._by_pair @ row

    def _redo_where_terms_cancel(
        self, K: FeatureGram, f: Array, b: float | Array, only_signs: bool
    ) -> None:
        """Recompute imprecise values of `f` (points × pairs) in long double, within a budget."""
        noisy = (self._rounding * K.row_scale.max() > tuning.PREDICTION_NOISE).nonzero()[0]
        if not len(noisy):
            return
        sizes, budget = np.abs(f[:, noisy]), tuning.EXTENDED_PREDICTION_WORK
        allowed = sizes / 2 if only_signs else tuning.PREDICTION_NOISE * np.maximum(sizes, 1)
        is_rough = np.outer(K.row_scale, self._rounding[noisy]) > allowed
        for place in is_rough.any(axis=0).nonzero()[0]:
            k, rows = noisy[place], is_rough[:, place].nonzero()[0]
            coef = self.coef if self.coef.ndim == 1 else self.coef[:, [k]].toarray()[:, 0]
            columns = np.flatnonzero(coef)
            budget -= K.sum_cost(len(rows), len(columns), extended=True)
            if budget <= 0:
                return
            f[rows, k] = K.extended_sum(rows, columns, coef[columns]) + np.atleast_1d(b)[k]


def linear_values(Z: Matrix, w: Matrix, b: float | Array) -> Array:
    """Return z·w + b for each row z of Z. `w` is one vector, or has a row for each pair."""
    return (dense(w @ Z.T).T if sparse.issparse(w) else Z @ w.T) + b


def used_rows(coef: Matrix) -> Array:
    """Return the indices of the rows that have a coefficient other than 0."""
    if sparse.issparse(coef):
        return np.diff(coef.indptr).nonzero()[0]
    return (coef if coef.ndim == 1 else coef.any(axis=1)).nonzero()[0]
