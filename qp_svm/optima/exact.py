"""The set of optima for the linear and polynomial kernels."""

from __future__ import annotations

import numpy as np

from qp_svm.data.arrays import Indices, Mask, Objects
from qp_svm.formulations import StandardForm
from qp_svm.optima.base import NOTHING_MOVES, Optima, echelon
from qp_svm.proof.kernel import PreciseKernel


class ExactOptima(Optima):
    def __init__(
        self, kernel: PreciseKernel, form: StandardForm, alpha: Objects, tight: Mask
    ) -> None:
        super().__init__(form, alpha, np.flatnonzero(tight & form.active))
        self._kernel = kernel

    def equalities(self) -> tuple[Indices, Objects]:
        form, kernel, k = self.form, self._kernel, self.near_margin
        if form.d is not None or not len(k):  # d makes Q positive definite
            return NOTHING_MOVES
        # Free variables first: a basis of them leaves room to move, which saves simplex steps.
        k = k[np.argsort(~form.is_free(form.sign * self.alpha, k), kind="stable")]
        rows = form.rows[k]
        if kernel.problem.kernel == "linear" and kernel.problem.n_features < len(k):
            assert kernel.points is not None
            points = kernel.points[rows]
            return echelon(form, k, points.cells(points.used_columns()).T)
        # KΔ = 0 says the same as Σ Δ_k φ(x_k) = 0, since K is positive semidefinite.
        return echelon(form, k, np.array(kernel.block(rows, rows)[0].tolist(), dtype=object))
