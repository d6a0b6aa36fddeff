"""`Gap` is one measured distance between an answer and optimality."""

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
# Without a free b, the gap "equality" checks one of these conditions instead.
_WITHOUT_FREE_B = {"none": "b = 0", "penalised": "b = Σ dual_coef"}


def meaning_of(name: str, problem: Problem) -> str:
    """Return a few words that say what this gap measures in this problem."""
    if name == "equality" and problem.intercept == "penalised" and problem.intercept_scaling != 1:
        return f"b = {problem.intercept_scaling**2:g} Σ dual_coef"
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
    meaning: str  # a few words for the report
    value: float
    tol: float  # the check's tolerance, or the multiple of it that this gap gets
    allowance: float = 0.0  # the gap that the optimum itself may have, when rounded to float64
    uncertainty: float = 0.0  # the possible error in `value`
    decides: bool = True  # whether this gap affects the verdict
    # Its size on each training row, if it is measured row by row.
    by_row: np.ndarray | None = field(default=None, compare=False, repr=False)

    @property
    def rows(self) -> tuple[int, ...]:
        """The indexes of the worst rows, from 0. The worst comes first."""
        if self.by_row is None:
            return ()
        worst = (-self.by_row).argsort(kind="stable")[:WORST_ROWS]
        return tuple(int(row) for row in worst if self.by_row[row] > 0)

    @property
    def limit(self) -> float:
        return self.tol + self.allowance

    @property
    def passed(self) -> bool:
        """Whether the gap is certainly within its limit."""
        return self.value + self.uncertainty <= self.limit

    @property
    def failed(self) -> bool:
        """Whether the gap is certainly over its limit. An uncertain gap may be neither."""
        return not self.value - self.uncertainty <= self.limit

    def at_least(self, least: float) -> Gap:
        """Return this gap with enough uncertainty that it fails only if the value `least` would.

        Use it when only `least` is a proved lower bound on the value.
        """
        if self.failed and least - self.uncertainty <= self.limit and math.isfinite(self.value):
            return replace(self, uncertainty=self.value - least + self.uncertainty)
        return self
