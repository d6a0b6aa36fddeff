"""One measured distance from optimality."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from qp_svm import Problem

WORST_ROWS = 5

MEANINGS = {
    "box": "0 ≤ α ≤ C",
    "equality": "Σ α y = 0",
    "kkt": "margin conditions",
    "stationarity": "its parts agree",
    "decision": "f(x) against f*(x)",
    "new_points": "f at other points",
    "vote": "its class against the optimum's",
    "predict": "its predictions follow from its model",
    "w": "w against w*",
    "b": "b against the optimal b",
    "alpha": "α against the optima",
    "primal": "primal objective",
    "dual": "dual objective",
    "duality": "primal against dual",
}
_WITHOUT_FREE_B = {"none": "b = 0", "penalised": "b = Σ dual_coef"}  # in place of the equality


def meaning_of(name: str, problem: Problem) -> str:
    """What the gap with this name measures, in the terms of this problem."""
    if name == "equality":
        return _WITHOUT_FREE_B.get(problem.intercept, problem.kind.equality)
    if name == "box" and problem.loss != "hinge":
        return "0 ≤ α"
    if name == "box" and not problem.uses("C"):
        return "0 ≤ α ≤ weight"
    return MEANINGS[name]


@dataclass(frozen=True)
class Gap:
    """One distance from optimality, and the most that it may be."""

    name: str  # a key of MEANINGS
    meaning: str  # in a few words
    value: float
    tol: float  # the check's tolerance, or the multiple of it that this gap gets
    allowance: float = 0.0  # what rounding the true optimum to float64 can force
    uncertainty: float = 0.0  # how far `value` itself may be off
    decides: bool = True  # whether it counts towards the verdict
    # Its size on each training row, if it is measured row by row.
    by_row: np.ndarray | None = field(default=None, compare=False, repr=False)

    @property
    def rows(self) -> tuple[int, ...]:
        """The worst rows, worst first, from 0."""
        if self.by_row is None:
            return ()
        worst = (-self.by_row).argsort(kind="stable")[:WORST_ROWS]
        return tuple(int(row) for row in worst if self.by_row[row] > 0)

    @property
    def limit(self) -> float:
        return self.tol + self.allowance

    @property
    def passed(self) -> bool:
        """Certainly within the limit."""
        return self.value + self.uncertainty <= self.limit

    @property
    def failed(self) -> bool:
        """Certainly beyond the limit. A gap that is too uncertain neither passes nor fails."""
        return not self.value - self.uncertainty <= self.limit

    def at_least(self, least: float) -> Gap:
        """This gap, given that only `least` of its value is certain: the rest cannot fail it."""
        if self.failed and least - self.uncertainty <= self.limit and math.isfinite(self.value):
            return replace(self, uncertainty=self.value - least + self.uncertainty)
        return self
