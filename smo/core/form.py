"""The standard form of an SVM's dual problem. Its variables β are the α with their signs.

    maximise    p·β − ½ βᵀQβ,   where Q = K[rows, rows] + diag(d),
    subject to  low ≤ β ≤ high,   and Σβ = s_g over each group g.

These words are used throughout the solver:

- A group is the set of variables in one sum constraint. There are one or two groups.
- A variable is free if it lies strictly between its bounds.
- The gradient is p − Qβ. At the optimum, all free variables of a group have the same gradient: the
  group's level. The gradient is ≤ level wherever β can rise, and ≥ level wherever β can fall.
- The violation is the amount by which a pair of variables breaks that rule.
- The unit is the size that the violation is divided by, before it is compared with `tol`.
- Noise is the estimated rounding error of the gradient.
- The spare variable gives this form to a dual with no sum constraint: see `Form.without_group`.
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
    """How the solver for small problems measures the unit, to which `tol` is relative."""

    FIXED = 0
    MARGIN = 1  # half the distance between the two groups' levels, or βᵀQβ / Σ|β| if larger
    SPREAD = 2  # the largest gradient minus the smallest


@dataclass
class Form:
    K: Gram
    rows: Array  # each variable's row of K
    p: Array
    low: Array
    high: Array
    # `sums` holds each s_g. With two groups, the first has the variables with high > 0.
    sums: tuple[float, ...] = (0.0,)
    d: Array | None = None
    # This function takes β and its gradient, and returns the size to which `tol` is relative.
    unit: Callable[[Array, Array], float] = lambda beta, gradient: 1.0
    # If this is True, a β with βᵀQβ = 0 and p·β ≥ 0 shows that the SVM has no solution.
    needs_curvature: bool = False
    shares_rows: bool = False  # whether several variables may use the same row of K
    has_spare: bool = False

    def __post_init__(self) -> None:
        # The first group's variables come first. `split` is their number.
        self.split = len(self.p) if len(self.sums) == 1 else int(np.count_nonzero(self.high > 0))
        self.spare = len(self.p) - 1 if self.has_spare else -1
        # `n_real` is the number of variables, not counting the spare one.
        self.n_real = self.spare if self.has_spare else len(self.p)
        # The rounding error of Q_ij is about eps × scale_i × scale_j.
        self.scale = self.K.column_scale[self.rows]
        if self.has_spare:
            self.scale[self.spare] = 0
        if self.d is not None:
            self.scale = np.hypot(self.scale, np.sqrt(self.d))
        self.largest_scale = float(self.scale.max())

    def without_group(self, c: float) -> "Form":
        """Return the problem without its constraint on Σβ, and with c added to every entry of K.

        One more variable, the spare, is added at the end and always equals −Σβ. It has no bounds, p
        = 0, no kernel values, and d = c. So a step on a pair that includes the spare moves only one
        real variable. The spare's gradient is cΣβ.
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
        """Return Q[among, among]. The function `by` gives the kernel values, like `K.block`."""
        Q = by(self.rows[among], self.rows[among])
        if self.has_spare:
            Q[among == self.spare] = Q[:, among == self.spare] = 0
        if self.d is not None:
            Q.flat[:: len(Q) + 1] += self.d[among]
        return Q

    def times(self, at: Array, among: Array, coef: Array, by: Callable[..., Array]) -> Array:
        """Return Q[at, among] @ coef. The function `by` sums the kernel values, like `K.sum`."""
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
        """Return the rows of K that these variables use, each once.

        Leaving out some variables never changes the order of the remaining rows.
        """
        if not self.shares_rows:
            return self.rows[variables]
        used = np.zeros(len(self.K.column_scale), bool)
        used[self.rows[variables]] = True
        return used.nonzero()[0]

    def noise_scale(self, dtype: Precision) -> Array:
        """Return each variable's factor for the rounding error of kernel values in `dtype`."""
        return self.scale if dtype is np.float64 else self._float32_scale

    def noise(self, size: float, dtype: Precision) -> Array:
        """Return a high estimate of the rounding error of Qδ. `size` is Σ noise_scale_k |δ_k|."""
        return EPS_OF[dtype] * size * self.noise_scale(dtype)

    @cached_property
    def _float32_scale(self) -> Array:
        return np.maximum(self.K.float32_scale[self.rows], self.scale)
