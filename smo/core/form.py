"""The standard form of an SVM's dual, in signed coefficients β:

    maximise    p·β − ½ βᵀQβ,   where Q = K[rows, rows] + diag(d),
    subject to  low ≤ β ≤ high,   and Σβ = s_g over each group g, of which there are one or two.

Its gradient is p − Qβ. β is optimal when each group has a level with gradient ≤ level wherever β
can rise, and gradient ≥ level wherever β can fall. The core reads Q through `Form`.

A dual with no group takes this form too, by way of a spare variable: see `Form.without_group`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from smo.aliases import Array, Precision
from smo.kernels.gram import Gram
from smo.tuning import EPS_OF


class Unit(IntEnum):
    """What tol is a share of, as the compiled solver for small problems measures it."""

    FIXED = 0
    MARGIN = 1  # half the gap between the two groups' levels, or βᵀQβ / Σ|β| if that is more
    SPREAD = 2  # the range of the gradient


@dataclass
class Form:
    K: Gram
    rows: Array  # each variable's row of K
    p: Array
    low: Array
    high: Array
    sums: tuple[float, ...] = (0.0,)  # s_g. Of two groups, the first is the variables with high > 0
    d: Array | None = None
    # What tol is a share of, given β and its gradient.
    unit: Callable[[Array, Array], float] = lambda beta, gradient: 1.0
    needs_curvature: bool = False  # whether a good β with βᵀQβ = 0 shows that there is no answer
    shares_rows: bool = False  # whether a row may have several variables
    has_spare: bool = False

    def __post_init__(self) -> None:
        # The first group's variables come first, and there are this many.
        self.split = len(self.p) if len(self.sums) == 1 else int(np.count_nonzero(self.high > 0))
        self.spare = len(self.p) - 1 if self.has_spare else -1
        self.n_real = self.spare if self.has_spare else len(self.p)  # variables, without the spare
        # Rounding moves Q_ij by about eps × scale_i × scale_j.
        self.scale = self.K.column_scale[self.rows]
        if self.has_spare:
            self.scale[self.spare] = 0
        if self.d is not None:
            self.scale = np.hypot(self.scale, np.sqrt(self.d))
        self.largest_scale = float(self.scale.max())

    def without_group(self, c: float) -> "Form":
        """The same problem with Σβ set free, and with c added to every entry of K.

        A last, spare variable takes up −Σβ. It has no bounds, p = 0, no part in K, and d = c. So a
        pair step with it moves one real variable alone, and its gradient, the level, is cΣβ.
        """
        d = np.zeros(len(self.p)) if self.d is None else self.d
        return replace(
            self,
            rows=np.append(self.rows, self.rows[-1]),
            p=np.append(self.p, 0),
            low=np.append(self.low, -np.inf),
            high=np.append(self.high, np.inf),
            d=np.append(d, c),
            shares_rows=True,
            has_spare=True,
        )

    def block(self, among: Array, by: Callable[..., Array]) -> Array:
        """Q[among, among]. `by` gives K's part, as `K.block` does."""
        Q = by(self.rows[among], self.rows[among])
        if self.has_spare:
            Q[among == self.spare] = Q[:, among == self.spare] = 0
        if self.d is not None:
            Q.flat[:: len(Q) + 1] += self.d[among]
        return Q

    def times(self, at: Array, among: Array, coef: Array, by: Callable[..., Array]) -> Array:
        """Q[at, among] @ coef. `by` sums K's part, as `K.sum` and `K.extended_sum` do."""
        in_K = np.where(among == self.spare, 0, coef) if self.has_spare else coef
        rows = self.distinct_rows(at)
        sums = by(rows, self.rows[among], in_K)
        if self.shares_rows:
            by_row = np.empty(len(self.K.column_scale), sums.dtype)
            by_row[rows] = sums
            sums = by_row[self.rows[at]]
        if self.has_spare:
            sums[at == self.spare] = 0
        if self.d is not None:
            sums += self.d[at] * np.bincount(among, coef, len(self.p))[at]
        return sums

    def distinct_rows(self, variables: Array) -> Array:
        """Their rows of K, each once. Fewer variables give a subsequence."""
        if not self.shares_rows:
            return self.rows[variables]
        used = np.zeros(len(self.K.column_scale), bool)
        used[self.rows[variables]] = True
        return used.nonzero()[0]

    def noise_scale(self, dtype: Precision) -> Array:
        """As `scale`, for entries computed in `dtype`."""
        return self.scale if dtype is np.float64 else self._float32_scale

    def noise(self, size: float, dtype: Precision) -> Array:
        """A generous estimate of the rounding error of Qδ, where size = Σ noise_scale_k |δ_k|."""
        return EPS_OF[dtype] * size * self.noise_scale(dtype)

    @cached_property
    def _float32_scale(self) -> Array:
        return np.maximum(self.K.float32_scale[self.rows], self.scale)
