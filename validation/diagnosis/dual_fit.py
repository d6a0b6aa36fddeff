"""How far an α is from solving a guessed problem. Its KKT conditions tell: nothing is solved."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.formulations import formulation_of
from qp_svm.margins import bounds_on_b
from validation.diagnosis import thresholds as th
from validation.diagnosis.findings import Guess
from validation.measuring import Measurement, residuals


@dataclass(frozen=True, eq=False, kw_only=True)
class DualGuess(Guess):
    problem: Problem  # the one that it may solve
    g: np.ndarray  # f − b as the solver saw it; NaN on the rows that were not sampled
    low: np.ndarray  # the least b that each variable allows
    high: np.ndarray  # and the greatest
    b_range: tuple[float, float]  # the ends cross by the KKT violation
    violation: float  # the part of the misfit that is neither the box nor a sum

    @property
    def is_free(self) -> np.ndarray:
        return np.isfinite(self.low) & np.isfinite(self.high)


class DualFit:
    """Measures guesses against one answer's coefficients."""

    def __init__(self, measured: Measurement) -> None:
        assert measured.expansion is not None
        self.measured, self.problem = measured, measured.problem
        self.coef, self.g = measured.expansion.coef, measured.expansion.g
        self.as_given = self.guess()

    def guess(
        self,
        problem: Problem | None = None,
        g: np.ndarray | None = None,
        factor: float = 1.0,
        dust: float = th.DUST,
        **fields: Any,
    ) -> DualGuess:
        """That its coefficients, times `factor`, solve `problem` with this g."""
        answer, unit = self.measured.answer, self.measured.unit
        problem, g = problem or self.problem, factor * (self.g if g is None else g)
        formulation = formulation_of(problem)
        form, (alpha, scale) = formulation.form, formulation.alpha_from(factor * self.coef)
        if problem is self.problem and factor == 1 and answer.alpha is not None:
            alpha, scale = answer.alpha, answer.scale

        width = scale if formulation.divides_by_width else 0.0
        beyond = form.beyond_margin(scale * g, formulation.multipliers(0.0, width))
        asked = -form.sign * (beyond if form.d is None else beyond + form.d * alpha) / scale
        low, high = bounds_on_b(alpha, form.upper, form.sign, asked, dust)
        low, high = np.fmax(low, -np.inf), np.fmin(high, np.inf)  # NaN asks for nothing
        # A ν-SVR's two groups ask for b + ε and b − ε, and ε is the solver's to choose.
        groups: list[Any] = form.members if problem.svm == "nu-svr" else [slice(None)]
        ends = np.array([(low[k].max(), high[k].min()) for k in groups])
        violation, b_range = (ends[:, 0] - ends[:, 1]).max() / 2, ends.mean(axis=0)
        if not form.sums:
            b = form.c * (form.sign @ alpha)
            violation, b_range = max(b_range[0] - b, b - b_range[1]), np.array([b, b])
        violation = max(violation, 0.0) / unit

        largest = np.abs(alpha).max() or th.TINY
        units = np.minimum(largest, np.where(form.active, form.upper, np.inf))
        unbalanced = residuals.equality(form, alpha) / largest if form.sums else 0.0
        misfit = max(violation, residuals.box(form, alpha, units).max(), unbalanced)
        # If g = f − b hardly varies over the rows, the KKT conditions nearly hold for any α.
        # So the misfit is taken relative to g's spread, or a guess could win by flattening g.
        spread, given = (min(1.0, (np.nanmax(v) - np.nanmin(v)) / unit / 2) for v in (g, self.g))
        misfit *= max(1.0, (given if fields.get("usual", True) else 1.0) / (spread or th.TINY))
        is_free = np.isfinite(low) & np.isfinite(high)
        fields.setdefault("tested", len(np.unique(self.g[form.rows[is_free]])) >= th.ENOUGH_ROWS)
        return DualGuess(
            misfit=float(misfit) if math.isfinite(misfit + spread) else math.inf,
            violation=float(violation),
            b_range=(float(b_range[0]), float(b_range[1])),
            **{"problem": problem, "g": g, "low": low, "high": high, **fields},
        )

    def sample(self) -> np.ndarray:
        """All rows; or on large data some free ones, the worst violators and some of the rest."""
        n, given, rows = self.problem.n_rows, self.as_given, self.measured.form.rows
        count = max(th.MAX_ENTRIES // max(int(np.count_nonzero(self.coef)), 1), th.FEWEST_SAMPLED)
        if count >= n:
            return np.arange(n)
        sizes = np.abs(self.coef) / np.abs(self.coef).max()
        free = np.flatnonzero((sizes > th.DUST) & (sizes < 1 - th.DUST))
        worst = [rows[np.argsort(ends)[: count // 6]] for ends in (-given.low, given.high)]
        spaced = np.linspace(0, n - 1, count // 3).astype(int)
        return np.unique(np.concatenate([free[:: len(free) * 3 // count + 1], spaced, *worst]))
