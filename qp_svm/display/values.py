"""An optimum's numbers, ready to show: fractions if the proof is exact, and otherwise floats."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm.display.numbers import Number, equals_root
from qp_svm.truth import Truth

_MOST_EXACT_MARGINS = 500  # with more rows, exact values of f are too long and too slow
# α's ranges are found unasked only up to this many rows on the margin. Each row costs up to two
# exact linear programs.
MOST_ROWS_FOR_RANGES = 100


class Values:
    """The optimum of a problem that has at most two classes.

    A list has one entry for each row. A regressor's `alpha` has two: all the α, then all the α*.
    """

    def __init__(self, truth: Truth, rows: Sequence[int] | None = None) -> None:
        """If the problem is part of a larger one, `rows` gives each row's index in that one."""
        self.truth, self.problem = truth, truth.problem
        self.rows = range(self.problem.n_rows) if rows is None else rows
        exact = truth.exact
        self.alpha: Sequence[Number] = exact.alpha if exact else truth.alpha.tolist()
        self.w: Sequence[Number] | None = None
        if truth.w is not None:
            self.w = exact.w if exact else truth.w.tolist()
        self.b: Number = exact.b if exact else self._clean(truth.b)
        ends: Sequence[Number] = (
            exact.b_interval if exact else [*map(self._clean, truth.b_interval)]
        )
        self.b_low, self.b_high = ends
        self.objective: Number = exact.objective if exact else truth.objective
        self.w_squared: Number = exact.w_norm_squared if exact else truth.w_norm**2
        self.support: list[int] = truth.support.tolist()

    @cached_property
    def upper(self) -> Sequence[Number]:
        if not self.truth.exact:
            return self.problem.upper.tolist()
        return [math.inf if C is None else C for C in self.problem.exact.upper]

    @cached_property
    def y(self) -> list[int]:
        """A classifier's labels."""
        return self.problem.y.astype(int).tolist()

    @cached_property
    def coef(self) -> Sequence[Number]:
        """The coefficients in f(x) = Σ coef_i K(x_i, x) + b."""
        return self.truth.exact.dual_coef if self.truth.exact else self.truth.dual_coef.tolist()

    @cached_property
    def width(self) -> tuple[Number, Number, Number] | None:
        """A ν-SVC's ρ or a ν-SVR's ε, and the ends of its optimal interval."""
        best: Any = self.truth.exact or self.truth
        return best.width_interval and (best.width, *best.width_interval)

    @cached_property
    def bounded(self) -> list[int]:
        """The rows whose α is at its upper bound."""
        if self.problem.loss != "hinge":  # a squared loss puts no upper bound on α
            return []
        return [i for i in self.support if abs(self.by_row[i]) == self.upper[i]]

    @cached_property
    def free(self) -> list[int]:
        """The rows whose α is strictly between its bounds."""
        return sorted({*self.support} - {*self.bounded})

    @property
    def by_row(self) -> Sequence[Number]:
        """Each row's α; for a regressor, α − α*."""
        return self.coef if self.problem.is_regressor else self.alpha

    @cached_property
    def f(self) -> Sequence[Number]:
        truth = self.truth
        if truth.exact and self.problem.n_rows <= _MOST_EXACT_MARGINS:
            return truth.exact.decision_values
        f = np.where(
            np.abs(truth.decision_values) <= truth.decision_error, 0, truth.decision_values
        )
        if not self.problem.is_regressor:
            near = np.union1d(truth.on_margin, truth.undecided)
            f[near] = self.problem.y[near] if self.problem.is_classifier else 0
        return f.tolist()

    @cached_property
    def margins(self) -> Sequence[Number]:
        """The functional margins y_i f(x_i)."""
        return [y * f for y, f in zip(self.y, self.f, strict=True)]

    @cached_property
    def slack(self) -> Sequence[Number]:
        """ξ_i = max(0, 1 − y_i f(x_i)); a row of weight 0 has no constraint, and so no slack."""
        return [max(1 - m, 0) if C else 0 for m, C in zip(self.margins, self.upper, strict=True)]

    @cached_property
    def places(self) -> list[str]:
        """Where each row lies, in words."""
        coef = self.truth.dual_coef
        if self.problem.is_classifier:
            margins = np.array(self.margins, dtype=float)
            cases = {"misclassified": margins < 0, "on the boundary": margins == 0}
            cases["inside the margin"], otherwise = coef != 0, "beyond the margin"
        elif self.problem.is_regressor:
            cases = {"above the tube": coef > 0, "below the tube": coef < 0}
            otherwise = "inside the tube"
        else:
            cases, otherwise = {"outside": coef > 0}, "inside"
        cases = {"weight 0": self.problem.upper == 0, **cases}
        places = np.select(list(cases.values()), list(cases), otherwise).astype(object)
        places[self.truth.on_margin] = f"on the {self.edge}"
        places[self.truth.undecided] = "tie undecided"
        return places.tolist()

    @property
    def edge(self) -> str:
        """The name of the place where free support vectors lie, such as "margin"."""
        if self.problem.is_classifier:
            return "margin"
        return "tube's edge" if self.problem.is_regressor else "boundary"

    @property
    def ranges_are_quick(self) -> bool:
        truth = self.truth
        few = len(truth.on_margin) + len(truth.undecided) <= MOST_ROWS_FOR_RANGES
        return truth.proof == "enclosure" or (
            truth.proof == "exact" and (few or bool(truth.alpha_unique))
        )

    @cached_property
    def ranges(self) -> Sequence[Sequence[Number]]:
        """The least and greatest value of each α_i, and then of each α*_i, over the optima."""
        if self.truth.alpha_unique:
            return [(alpha, alpha) for alpha in self.alpha]
        return (
            self.truth.exact_alpha_range()
            if self.truth.exact
            else self.truth.alpha_range().tolist()
        )

    def over_norm(self, numerator: int) -> str:
        """Write the value of numerator / ‖w‖ as the end of an equation, such as "= 2"."""
        return equals_root(numerator**2 / self.w_squared) if self.w_squared else "= ∞"

    def _clean(self, value: float) -> float:
        """Return 0 if the value is within its error of 0, so a symmetric problem shows b = 0."""
        return value if abs(value) > self.truth.decision_error else 0.0
