"""The dual problem, and the right SMO step on two rows. A solver's numbers are compared with it.

maximise  W(α) = Σα − ½ (yα)ᵀK(yα)   subject to  0 ≤ α ≤ C,  Σ yα = 0

F_k = Σ_m y_m α_m K_km − y_k is row k's error without b, so E_k = F_k + b.
A step moves α_j by y_j (E_i − E_j) / η, where η = K_ii + K_jj − 2K_ij. It then clips α_j to [L, H],
the range in which both α_i and α_j stay between 0 and C.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation.watching.rules.tolerances import AT_BOUND


@dataclass(frozen=True, eq=False)
class Dual:
    K: np.ndarray
    y: np.ndarray
    C: np.ndarray  # Each row has its own upper bound on α.

    @property
    def n(self) -> int:
        return len(self.y)

    def F(self, alpha: np.ndarray) -> np.ndarray:
        return self.K @ (self.y * alpha) - self.y

    def W(self, alpha: np.ndarray) -> float:
        return float(alpha.sum() - (self.y * alpha) @ self.K @ (self.y * alpha) / 2)

    def free(self, alpha: np.ndarray, margin: float = AT_BOUND) -> np.ndarray:
        return (alpha > margin) & (alpha < self.C - margin)

    def b_range(self, alpha: np.ndarray, margin: float) -> tuple[float, float]:
        """Return the lowest and highest b that the rows allow. α is optimal if lowest ≤ highest."""
        wanted, above, below = -self.F(alpha), alpha > margin, alpha < self.C - margin
        return (
            wanted[np.where(self.y > 0, below, above)].max(initial=-math.inf),
            wanted[np.where(self.y > 0, above, below)].min(initial=math.inf),
        )

    def sound_bs(self, alpha: np.ndarray) -> list[float]:
        """Return the values that a right solver may use as b, even if α is not yet optimal."""
        wanted = -self.F(alpha)
        values = []
        for margin in (0.0, AT_BOUND):
            if (free := self.free(alpha, margin)).any():
                values += [*wanted[free], wanted[free].mean(), np.median(wanted[free])]
            least, most = self.b_range(alpha, margin)
            values += [least, most, (least + most) / 2]
        return values


@dataclass(frozen=True, eq=False)
class Pair:
    """The step from `alpha` that moves α_j to its best value, and α_i to keep Σ yα."""

    dual: Dual
    alpha: np.ndarray
    i: int
    j: int

    @property
    def rows(self) -> tuple[int, int]:
        return self.i, self.j

    @property
    def name(self) -> str:
        return f"rows {min(self.rows) + 1} and {max(self.rows) + 1}"

    @cached_property
    def swapped(self) -> "Pair":
        return Pair(self.dual, self.alpha, self.j, self.i)

    @cached_property
    def F(self) -> np.ndarray:
        return self.dual.F(self.alpha)

    @property
    def gap(self) -> float:
        """Return E_i − E_j."""
        return float(self.F[self.i] - self.F[self.j])

    @property
    def kernel(self) -> tuple[float, float, float]:
        K, i, j = self.dual.K, self.i, self.j
        return float(K[i, i]), float(K[j, j]), float(K[i, j])

    @property
    def eta(self) -> float:
        K_ii, K_jj, K_ij = self.kernel
        return K_ii + K_jj - 2 * K_ij

    @property
    def is_flat(self) -> bool:
        return self.eta <= 1e-9 * max(map(abs, self.kernel))

    @property
    def s(self) -> float:
        return float(self.dual.y[self.i] * self.dual.y[self.j])

    def ends(self, s: float | None = None) -> tuple[float, float]:
        """Return L and H. If `s` is given, it is used in place of y_i y_j."""
        a_i, a_j, C_i, C_j = (float(v[k]) for v in (self.alpha, self.dual.C) for k in self.rows)
        if (s or self.s) > 0:
            return max(0.0, a_i + a_j - C_i), min(C_j, a_i + a_j)
        return max(0.0, a_j - a_i), min(C_j, C_i + a_j - a_i)

    @cached_property
    def move(self) -> float:
        """Return how far α_j would move if it were not clipped."""
        slope = float(self.dual.y[self.j]) * self.gap
        if self.is_flat:
            return math.copysign(math.inf, slope) if abs(slope) > 1e-9 else 0.0
        return slope / self.eta

    @property
    def target(self) -> float:
        return float(self.alpha[self.j]) + self.move

    @cached_property
    def new(self) -> float:
        """Return α_j after the step."""
        L, H = self.ends()
        return min(max(self.target, L), H)
