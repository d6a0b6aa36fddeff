"""The set of optima when only f has error bounds. Then α is known only for rows off the margin."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from qp_svm.data.arrays import Indices, Objects, Vector
from qp_svm.data.rationals import rational
from qp_svm.formulations import StandardForm
from qp_svm.formulations.standard import middle
from qp_svm.optima.base import NOTHING_MOVES, Optima


class BoundedOptima(Optima):
    """A variable counts as `near_margin`, unless the bounds prove that its α is already optimal.

    That needs a row that is clearly off the margin, with its α at the correct bound.
    """

    # A row is near the margin if it is within this many errors: one in the gradient, one in λ.
    NEAR = 2

    def __init__(self, form: StandardForm, beta: Vector, bounds: Any) -> None:
        """Take β in fractions with its `Bounds`, or β in floats with its `FloatBounds`."""
        own = form if beta.dtype == object else form.in_floats()
        alpha, level = form.sign * beta, own.at_each_variable(map(middle, bounds.multipliers))
        beyond = form.sign * (level - bounds.gradient)  # for C-SVC, y f − 1
        at_bound = np.where(beyond > 0, alpha == 0, (alpha == own.cap) & form.capped)
        settled = at_bound & (abs(beyond) > self.NEAR * bounds.error)
        super().__init__(form, alpha, np.flatnonzero(own.active & ~settled))
        self._primal, self._distance = rational(bounds.primal), rational(bounds.w_error)

    @property
    def on_margin(self) -> Indices:
        return self.near_margin[:0]

    def equalities(self) -> tuple[Indices, Objects]:
        return NOTHING_MOVES

    @cached_property
    def is_unique(self) -> bool | None:
        return None

    def _ranges(self) -> Objects:
        """Return a range for each α that contains all its optimal values, but may be wider."""
        form, alpha, ranges = self.form, self.alpha, np.column_stack([self.alpha, self.alpha])
        # For a hard margin, Σα is twice the objective. With a free b, each class has half of Σα.
        most = self._primal * (1 if form.sums else 2)
        for k in self.near_margin:
            if form.d is None:
                ranges[k] = fmpq(0), form.cap[k] if form.capped else most
            else:
                error = self.ridge_error(form.d[k])
                ranges[k] = max(alpha[k] - error, fmpq(0)), alpha[k] + error
        return ranges

    def ridge_error(self, d: fmpq) -> fmpq:
        """Bound the error Δ of an α under a squared loss. It follows from ½ d Δ² ≤ w_error²."""
        return self._distance * rational((2 / arb(d)).sqrt().upper())
