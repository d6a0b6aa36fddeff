"""The gradient that decides the status: on all rows, with an estimate of its rounding error."""

import numpy as np

from smo.dual import Dual
from smo.gram import Gram
from smo.precision import EPS, EXTENDED_EPS, with_floor

_EXTENDED_WORK = 2e10


class Gradient:
    """Keeps dual.F = y − Kβ to within `noise`, whatever the rounds did to reach β."""

    def __init__(self, gram: Gram, dual: Dual, tol: float) -> None:
        """dual.F starts as the gradient at β = 0: y, less any constant."""
        self.dual, self._gram, self._y, self._tol = dual, gram, dual.F.copy(), tol
        self._beta = np.zeros(len(dual.F))  # at the last refresh
        self.noise = np.zeros(len(dual.F))
        self.extended = False  # whether float64 was too coarse for tol

    def refresh(self) -> bool:
        """Bring F up to date; say whether the objective has risen by more than rounding."""
        dual, gram = self.dual, self._gram
        dual.balance()
        moved, support = np.flatnonzero(dual.beta != self._beta), np.flatnonzero(dual.beta)
        delta = (dual.beta - self._beta)[moved]
        F_before, self._beta = dual.F[moved], dual.beta.copy()

        # Adding the change is cheaper than starting over, but errors add up with it.
        noise = self.noise + EPS * gram.rounding(dual.rows, dual.rows[moved], delta)
        self.extended = noise.max() > self._tol / 8
        if self.extended or len(moved) > len(support):
            self._start_over(support)
        elif len(moved):
            dual.F -= gram.sum(dual.rows, dual.rows[moved], delta)
            self.noise = noise + EPS * np.abs(dual.F)

        slopes = (F_before + dual.F[moved]) / 2 - dual.intercept()
        doubt = (self.noise[moved] * np.abs(delta)).sum() + EPS * abs(self.objective())
        return bool((slopes * delta).sum() > doubt)

    def _start_over(self, support: np.ndarray) -> None:
        dual, gram = self.dual, self._gram
        terms = dual.rows[support], dual.beta[support]
        rounding = gram.rounding(dual.rows, *terms)
        dual.F = self._y - gram.sum(dual.rows, *terms)
        self.noise = EPS * rounding
        self.extended = self.noise.max() > self._tol / 8
        if self.extended:
            rising, falling = dual.sides()
            # Only rows that may be in the most violating pair need more digits.
            top, bottom = (rising + self.noise).max(), (falling - self.noise).min()
            doubtful = (rising + self.noise >= bottom) | (falling - self.noise <= top)
            rows = dual.rows[doubtful]
            near_the_end = top - bottom < 1e4 * self.noise.max()
            affordable = gram.sum_cost(len(rows), len(support), extended=True) < _EXTENDED_WORK
            if len(rows) and near_the_end and affordable:
                dual.F[doubtful] = self._y[doubtful] - gram.extended_sum(rows, *terms)
                self.noise[doubtful] = EXTENDED_EPS * rounding[doubtful]
        self.noise += EPS * np.abs(dual.F)

    def proves_convergence(self) -> bool:
        return self.dual.violation(self.noise) <= self._tol

    def objective(self) -> float:
        """y·β − ½ βᵀKβ. Taking b off F changes nothing as Σβ = 0, and avoids cancellation."""
        dual = self.dual
        return float((dual.beta * (self._y + dual.F - dual.intercept())).sum() / 2)

    def _mass(self) -> tuple[float, float]:
        """Σα, and the size of K on the rows that carry it."""
        alpha, scale = np.abs(self.dual.beta), self._gram.column_scale[self.dual.rows]
        total = alpha.sum()
        return total, ((alpha / (total or 1)) * with_floor(scale)).sum() ** 2

    def is_all_noise(self) -> bool:
        """Whether α has outgrown float64, so that more steps could only overflow."""
        total, size = self._mass()
        return not EPS * total * size < 1e8

    def shows_overlap(self) -> bool:
        """Whether β names a point in both classes' convex hulls, as nearly as float64 can tell.

        The hulls are at most 2‖w‖ / Σα apart, and K resolves no squared distance below eps × K.
        """
        dual, (total, size) = self.dual, self._mass()
        if total == 0 or not np.isinf(dual.high.max()):
            return False
        support = np.flatnonzero(dual.beta)
        rows, weights = dual.rows[support], dual.beta[support] / total
        if (weights * (self._y - dual.F)[support]).sum() / total > 4 * EPS * size:
            return False
        squared = (weights * self._gram.extended_sum(rows, rows, weights)).sum()
        return bool(squared <= (EPS / 100 + EXTENDED_EPS) * size)
