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
        # A squared loss (d) makes Q positive definite, so α is unique.
        if form.d is not None or not len(k):
            return NOTHING_MOVES
        # Put the variables that are not at a bound first. With them as the basis, the simplex
        # method needs fewer steps.
        k = k[np.argsort(~form.is_free(form.sign * self.alpha, k), kind="stable")]
        rows = form.rows[k]
        if kernel.problem.kernel == "linear" and kernel.problem.n_features < len(k):
            assert kernel.points is not None
            points = kernel.points[rows]
            return echelon(form, k, points.cells(points.used_columns()).T)
        # K is positive semidefinite, so KΔ = 0 means that w does not change: Σ Δ_k φ(x_k) = 0.
        return echelon(form, k, np.array(kernel.block(rows, rows)[0].tolist(), dtype=object))
