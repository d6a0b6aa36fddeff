"""The set of optima for the RBF kernel.

The Gram matrix of distinct points is positive definite. So the total β at each point is the same in
all optima. Optima differ only in how the variables at one point (equal rows) divide this total.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import fmpq

from qp_svm.data.arrays import Indices, Objects
from qp_svm.formulations import StandardForm
from qp_svm.optima.base import Optima, echelon
from qp_svm.optima.bounded import BoundedOptima
from qp_svm.proof.eigenvalue import coefficient_error
from qp_svm.proof.enclosure import ENCLOSURE_WIDTH, Bounds
from qp_svm.proof.kernel import PreciseKernel


def sharing(form: StandardForm, k: Indices, points: Indices) -> tuple[Indices, Objects]:
    """Return the equations for changes in the variables k that only move β between equal points.

    Such a change must keep each point's total β, and the objective.
    """
    _, place, counts = np.unique(points[k], return_inverse=True, return_counts=True)
    k = k[(counts[place] > 1) & (form.d is None)]
    at_point = (points[k] == np.unique(points[k])[:, None]).astype(int)
    return echelon(form, k, np.vstack([at_point, form.p[k]]))


class EnclosedOptima(BoundedOptima):
    def __init__(
        self, kernel: PreciseKernel, form: StandardForm, beta: Objects, bounds: Bounds
    ) -> None:
        super().__init__(form, beta, bounds)
        self._points = kernel.problem.first_copy[form.rows]
        self.alpha_error = self._alpha_error(kernel)

    def equalities(self) -> tuple[Indices, Objects]:
        return sharing(self.form, self.near_margin, self._points)

    def _alpha_error(self, kernel: PreciseKernel) -> fmpq | None:
        """Bound the error in each point's total β. Return None if no bound can be proved."""
        if self.form.d is not None:
            return self.ridge_error(self.form.d[self.form.active].min())
        if not self._sharing_is_free():
            return None
        # At all other points, β is already optimal.
        points = np.unique(self._points[self.near_margin])
        return coefficient_error(kernel, points, self._distance) if len(points) else fmpq(0)

    def _sharing_is_free(self) -> bool:
        """Whether the objective stays the same, however the variables at one point divide their β.

        This is true if, at each point, variables in the same equality have the same p, and p
        differs between the two equalities by the same amount at all points. Otherwise (for example,
        with a tiny ε) we need more precision to tell which variable is on the margin.
        """
        form, k = self.form, self.near_margin
        k = k[np.lexsort((form.group[k], self._points[k]))]
        at_one_point = np.diff(self._points[k]) == 0
        groups, p = np.diff(form.group[k])[at_one_point], np.diff(form.p[k])[at_one_point]
        return not any(p[groups == 0]) and len(set(p[groups == 1])) <= 1

    @property
    def alpha_is_enclosed(self) -> bool:
        """Whether α itself has a narrow error bound.

        A narrow bound on f is not enough: if K is nearly singular, α can change a lot while f
        hardly changes.
        """
        error, size = self.alpha_error, self.alpha.max() or self.form.cap.max()
        return error is not None and error <= ENCLOSURE_WIDTH * size

    def _ranges(self) -> Objects:
        return Optima._ranges(self) if self.alpha_is_enclosed else super()._ranges()

    @cached_property
    def on_margin(self) -> Indices:
        """The variables that are proved to be on the margin.

        We look for points whose optimal total β is proved to be strictly inside its bounds. If the
        variables at such a point belong to one equality, all are on the margin. A row of a ν-SVR
        has a variable in each equality. One of the two is on the margin, unless they cancel.
        """
        form, error, proved = self.form, self.alpha_error, []
        # With a squared loss, any α > 0 puts its row inside the margin.
        if error is None or form.d is not None:
            return self.near_margin[:0]
        at_point: dict[int, list[int]] = {}
        for i in self.near_margin.tolist():
            at_point.setdefault(self._points[i], []).append(i)
        for k in at_point.values():
            alpha, rises = self.alpha[k], form.sign[k] > 0
            room = form.cap[k] - alpha if form.capped else alpha + 2 * error
            to_each_end = np.where(rises, [room, alpha], [alpha, room]).sum(axis=1)
            is_one_row = len(set(form.rows[k])) == 1 and abs(sum(alpha * form.sign[k])) > error
            if error < to_each_end.min() and (is_one_row or len(set(form.group[k])) == 1):
                proved += k
        return np.sort(np.array(proved, dtype=np.intp))

    @cached_property
    def is_unique(self) -> bool | None:
        shared = self._equalities[0]
        if not len(shared):
            return True
        return False if np.isin(shared, self.on_margin).any() and self._can_move() else None
