"""The dual in terms of β = y·α, which needs no case for each label:

    maximise y·β − ½ βᵀKβ   subject to   Σβ = 0,   low ≤ β ≤ high.

Its gradient is F = y − Kβ. β is optimal when some b has F ≤ b on the rows whose β can rise, and
F ≥ b on those whose β can fall.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from smo.compiled import compiled


@dataclass
class Dual:
    """Some rows of the problem, and where the solver stands on them."""

    rows: np.ndarray  # as the Gram matrix numbers them
    low: np.ndarray
    high: np.ndarray
    beta: np.ndarray
    F: np.ndarray

    def take(self, positions: np.ndarray) -> "Dual":
        return Dual(*(array[positions] for array in vars(self).values()))

    def free(self) -> np.ndarray:
        return (self.low < self.beta) & (self.beta < self.high)

    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """F where β can rise (−∞ elsewhere), and F where β can fall (+∞ elsewhere)."""
        rising, falling = np.empty((2, len(self.F)))
        _sides(self.F, self.beta, self.low, self.high, rising, falling)
        return rising, falling

    def violation(self, noise: Any = 0.0) -> float:
        """That of the most violating pair, if each F errs by `noise` in the worst direction."""
        rising, falling = self.sides()
        return float((rising + noise).max() - (falling - noise).min())

    def intercept(self) -> float:
        """b: the mean over the free rows, or else the midpoint of its interval."""
        free = self.free()
        if free.any():
            return float(self.F[free].mean())
        rising, falling = self.sides()
        return float(rising.max() + falling.min()) / 2

    def balance(self) -> None:
        """Cancel the rounding error in Σβ, on the smallest free β, which has the finest grid.

        Far from the origin, K is huge and would multiply it.
        """
        excess = math.fsum(self.beta[self.beta != 0].tolist())
        room = np.minimum(self.beta - self.low, self.high - self.beta)
        able = np.flatnonzero(room >= abs(excess))
        if excess and len(able):
            self.beta[able[np.abs(self.beta[able]).argmin()]] -= excess


@compiled
def _sides(F: Any, beta: Any, low: Any, high: Any, rising: Any, falling: Any) -> None:
    for t in range(len(F)):
        value = F[t]
        rising[t] = value if beta[t] < high[t] else -np.inf
        falling[t] = value if beta[t] > low[t] else np.inf


def feasible_start(alpha: np.ndarray, y: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """β from any α: clipped to its box, with the heavier class's excess taken off."""
    alpha = np.clip(alpha, 0, upper)
    excess = (alpha * y).sum()
    heavier = np.flatnonzero((y * excess > 0) & (alpha > 0))
    # Free rows give first, so that rows on their bound stay there.
    heavier = heavier[np.argsort(alpha[heavier] == upper[heavier], kind="stable")]
    alpha[heavier] = np.clip(np.cumsum(alpha[heavier]) - abs(excess), 0, alpha[heavier])
    return alpha * y
