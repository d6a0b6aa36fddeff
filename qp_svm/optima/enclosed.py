"""The set of optima for the rbf kernel.

Its Gram matrix on distinct points is positive definite, so the optimum fixes the total β at each
point. All that can vary is how the variables at one point share their total.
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
    """The equalities on the variables k that keep each point's total, and the objective."""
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
        """A bound on how far each point's total β is from the optimum's, if one can be proved."""
        if self.form.d is not None:
            return self.ridge_error(self.form.d[self.form.active].min())
        if not self._sharing_is_free():
            return None
        points = np.unique(self._points[self.near_margin])  # β − β* is 0 at all others
        return coefficient_error(kernel, points, self._distance) if len(points) else fmpq(0)

    def _sharing_is_free(self) -> bool:
        """Whether the objective is the same, however the variables at each point share its total.

        It is if their p are equal within a group, and differ by one amount between the groups.
        Otherwise, as for a tiny ε, only more precision can tell which of them is on the margin.
        """
        form, k = self.form, self.near_margin
        k = k[np.lexsort((form.group[k], self._points[k]))]
        at_one_point = np.diff(self._points[k]) == 0
        groups, p = np.diff(form.group[k])[at_one_point], np.diff(form.p[k])[at_one_point]
        return not any(p[groups == 0]) and len(set(p[groups == 1])) <= 1

    @property
    def alpha_is_enclosed(self) -> bool:
        """A narrow enclosure of f is not enough: an ill-conditioned K hides large changes in α."""
        error, size = self.alpha_error, self.alpha.max() or self.form.cap.max()
        return error is not None and error <= ENCLOSURE_WIDTH * size

    def _ranges(self) -> Objects:
        return Optima._ranges(self) if self.alpha_is_enclosed else super()._ranges()

    @cached_property
    def on_margin(self) -> Indices:
        """The variables at each point whose total β* is proved to lie strictly inside its bounds.

        If they are of one group, all are then on the margin. A ν-SVR's row has a variable in each
        group, and one of these is on the margin unless they cancel.
        """
        form, error, proved = self.form, self.alpha_error, []
        if error is None or form.d is not None:  # with d, any α puts a row inside the margin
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
