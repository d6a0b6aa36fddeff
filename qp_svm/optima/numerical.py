"""The set of optima when α is not proved: every α that looks optimal in float64."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import fmpq

from qp_svm.data.arrays import EPSILON, Floats, Indices, Objects
from qp_svm.data.limits import MAX_DUAL_ROWS
from qp_svm.data.matrices import dense
from qp_svm.data.rationals import floats, rational
from qp_svm.formulations import StandardForm
from qp_svm.kernels import gram
from qp_svm.optima.bounded import BoundedOptima
from qp_svm.optima.enclosed import sharing
from qp_svm.optima.nearest import nearest_point
from qp_svm.problem import Problem
from qp_svm.proof.enclosure import Bounds


class NumericalOptima(BoundedOptima):
    NEAR = 16  # This is larger than in the base class, because the error may be only an estimate.

    def __init__(
        self, problem: Problem, form: StandardForm, beta: Objects, bounds: Bounds, is_proved: bool
    ) -> None:
        super().__init__(form, beta, bounds)
        self._problem, self._is_proved = problem, is_proved

    @property
    def on_margin(self) -> Indices:
        """The variables measured to be on the margin.

        A proved optimum reports none of them. It must not present a measurement as proved.
        """
        return self.near_margin[:0] if self._is_proved else self.near_margin

    def equalities(self) -> tuple[Indices, Objects]:
        """Allow only moving α between equal rows. No other change is certain to stay optimal."""
        return sharing(self.form, self.near_margin, self._problem.first_copy[self.form.rows])

    def smallest_C(self) -> fmpq:
        """Return the least max(α_i / weight_i) over all optima, computed in float64."""
        k, A = self.float_equalities
        weights = np.where(self.form.active, floats(self.form.cap), 1)
        needs = floats(self.alpha) / weights
        if len(A) < len(k):
            needs[k] = nearest_point(A * weights[k], needs[k], self.form.upper[k], 0 * needs[k])
        return rational(needs.max())

    @cached_property
    def float_equalities(self) -> tuple[Indices, Floats]:
        problem, form, k = self._problem, self.form, self.near_margin
        if not len(k) or form.d is not None:
            return k[:0], np.empty((0, 0))
        rows = form.rows[k]
        if problem.kernel == "linear" and len(k) > MAX_DUAL_ROWS:
            features = dense(problem.X[rows]).T
        else:
            features = gram(problem, problem.X[rows], rows)
        sums = [form.group[k] == g for g in range(form.n_fixed_sums)]
        A = np.vstack([features / (np.abs(features).max() or 1), *sums])
        _, sizes, directions = np.linalg.svd(A * form.sign[k], full_matrices=False)
        return k, directions[sizes > sizes[0] * len(k) * EPSILON]
