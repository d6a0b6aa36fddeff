"""What SMO knows between steps: α, b and the errors E_k = f(x_k) − y_k, Platt's error cache.

Here f(x) = Σ α_k y_k K(x_k, x) + b. The arrays hold floats, or Fractions as objects.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from smo.aliases import Array
from smo.errors import BadInput
from smo.inputs import Inputs
from smo.tuning import EPS, TEXTBOOK_CACHE_BYTES

Number = Any  # a float or a Fraction
KernelRow = Callable[[int], Array]  # k ↦ K(x_k, x) for every row x


class State:
    def __init__(self, K: KernelRow, y: Array, C: Array, alpha: Array, b: Number) -> None:
        """`C` holds each row's bound on α, infinite for the hard margin."""
        self.K = lru_cache(max(2, TEXTBOOK_CACHE_BYTES // (8 * len(y))))(K)
        self.y, self.C, self.alpha, self.b = y.copy(), C.copy(), alpha.copy(), b
        self.epsilon = 0 if alpha.dtype == object else EPS
        self.refresh()

    @classmethod
    def at_zero(cls, inputs: Inputs) -> "State":
        def K(k: int) -> Array:
            row = inputs.kernel.matrix(inputs.X, inputs.X, [k]).ravel()
            if not np.isfinite(row).all():
                raise BadInput(f"the kernel overflows on row {k + 1}: scale the features")
            return row

        return cls(K, inputs.y, inputs.upper, np.zeros(len(inputs.y)), 0.0)

    def refresh(self) -> None:
        """Compute the errors E from α again. This removes the rounding errors of their updates."""
        self.E = self.b - self.y
        for k in np.flatnonzero(self.alpha).tolist():
            self.E = self.E + self.alpha[k] * self.y[k] * self.K(k)

    def round_to_floats(self) -> None:
        """Convert everything to floats. This is used when the fractions have too many digits."""
        K = self.K
        self.K = lru_cache(K.cache_info().maxsize)(lambda k: K(k).astype(float))
        self.y, self.C = self.y.astype(float), self.C.astype(float)
        self.alpha, self.E = self.alpha.astype(float), self.E.astype(float)
        self.b, self.epsilon = float(self.b), EPS

    def free_rows(self) -> Array:
        return np.flatnonzero((self.alpha > 0) & (self.alpha < self.C))

    def can_move(self, k: int, direction: Number) -> bool:
        """Return whether α_k can rise (if direction > 0), or else whether it can fall."""
        return bool(self.alpha[k] < self.C[k] if direction > 0 else self.alpha[k] > 0)

    def violates_kkt(self, i: int, slack: float) -> bool:
        """Return whether y_i f(x_i) < 1 − slack with α_i < C, or > 1 + slack with α_i > 0."""
        excess = self.y[i] * self.E[i]  # y_i f(x_i) − 1
        return abs(excess) > slack and self.can_move(i, -excess)

    def pair_violates(self, i: int, j: int, slack: float) -> bool:
        """Return whether moving α_i and α_j together would raise the dual objective.

        The errors are relative to the margin, so one `slack` works for features of any scale. A
        threshold on the change in α would not: multiplying X by 1000 divides α by 10⁶.
        """
        difference = self.E[i] - self.E[j]
        return (
            abs(difference) > slack
            and self.can_move(j, self.y[j] * difference)
            and self.can_move(i, -self.y[i] * difference)
        )

    def b_bounds(self) -> tuple[Number, Number]:
        """Return the lowest and highest b that the KKT conditions allow.

        At the optimum, low ≤ high.
        """
        positive, above_0, below_C = self.y > 0, self.alpha > 0, self.alpha < self.C
        on_margin = self.b - self.E  # the b that would put each row on its margin
        low = on_margin[np.where(positive, below_C, above_0)].max()
        high = on_margin[np.where(positive, above_0, below_C)].min()
        return low, high

    def objective(self) -> Number:
        """The dual objective W(α) = Σ α_k − ½ ΣΣ α_k α_l y_k y_l K(x_k, x_l)."""
        return self.alpha.sum() - (self.alpha * self.y) @ (self.E + self.y - self.b) / 2
