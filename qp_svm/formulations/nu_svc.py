"""ν-SVC."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import EPSILON, Floats, Vector
from qp_svm.data.limits import MAX_SMALL_CELLS
from qp_svm.errors import BadNu
from qp_svm.formulations.adapter import Formulation, Given, Interval, Readout
from qp_svm.formulations.standard import StandardForm, middle
from qp_svm.kernels import gram


class NuSVC(Formulation):
    """Minimise ½‖w‖² − νnρ + Σ ξ_i subject to y_i f(x_i) ≥ ρ − ξ_i and ρ ≥ 0.

    In the standard form p = 0, and each class is a group with Σα = νn/2. The multipliers λ of the
    two groups are b − ρ and b + ρ. Like LIBSVM, we report f divided by ρ, so that the margin is at
    y f = 1.
    """

    name = "nu-svc"
    parameters = ("nu",)
    equality = "Σ α y = 0"
    width_name, divides_by_width = "rho", True
    libsvm_type, libsvm_number, sklearn_class = "nu_svc", 1, "NuSVC"

    def state(self, given: Given) -> StandardForm:
        rows, sign = np.arange(self.problem.n_rows), self.problem.y.astype(int)
        half = given.nu * given.C.sum() / 2
        return StandardForm(rows, sign, 0 * given.y, given.C, sums=(half, -half))

    def read_out(self, beta: Vector, multipliers: Sequence[Interval], width: Any = None) -> Readout:
        """Compute b and ρ from the two classes' λ, which are b − ρ and b + ρ.

        If every α of a class is at its upper bound, that λ has no bound on one side, and ρ has no
        upper bound.
        """
        (plus_low, plus_high), (minus_low, minus_high) = multipliers
        unbounded = plus_low is None or minus_high is None
        rhos = (minus_low - plus_high) / 2, None if unbounded else (minus_high - plus_low) / 2
        rho = middle(rhos) if width is None else width
        low = minus_low - rho if plus_low is None else max(minus_low - rho, plus_low + rho)
        high = plus_high + rho if minus_high is None else min(plus_high + rho, minus_high - rho)
        return Readout((low + high) / 2 / rho, (low / rho, high / rho), rho, rho, rhos)

    def multipliers(self, b: float, width: float) -> tuple[float, ...]:
        return (b - 1) * width, (b + 1) * width

    def alpha_from(self, dual_coef: Floats) -> tuple[Floats, float]:
        """The coefficients are yα/ρ, and Σα must be νn. This determines ρ, and then α."""
        rho = 2 * self.form.sums[0] / (np.abs(dual_coef).sum() or 1.0)
        return dual_coef * self.form.sign * rho, float(rho)

    def require_solvable(self) -> None:
        if not self._share_in_both_classes() < self.problem.exact.nu <= self._most():
            raise self.refusal()

    def refusal(self) -> BadNu:
        """Return the error for a ν that is too large, or so small that w and ρ are 0."""
        return BadNu(self.problem.exact.nu, self._least(), self._most())

    def _most(self) -> Fraction:
        """Return the largest feasible ν: the α of each class must be able to add up to νn/2."""
        weights, y = np.array(self.problem.exact.weights), self.problem.y
        return 2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum()

    def _share_in_both_classes(self) -> Fraction:
        """Return the fraction of the rows, by weight, that cancel an equal row of the other class.

        For any ν up to this value, w is 0 with every kernel.
        """
        problem, weights = self.problem, np.array(self.problem.exact.weights)
        at_point = np.zeros((problem.n_rows, 2), dtype=object)
        np.add.at(at_point, (problem.first_copy, (problem.y > 0).astype(int)), weights)
        return 2 * at_point.min(axis=1).sum() / weights.sum()

    def _least(self) -> Fraction | float | None:
        """Return the largest ν for which w = 0, or None if the problem is too large to find it.

        A linear program finds the largest Σα among the feasible α that give w = 0.
        """
        from scipy.optimize import linprog

        problem = self.problem
        # With RBF, the φ(x) of different points are linearly independent.
        if problem.kernel == "rbf":
            return self._share_in_both_classes()
        is_tall = problem.kernel == "linear" and problem.n_features < problem.n_rows
        if problem.n_rows * (problem.n_features if is_tall else problem.n_rows) > MAX_SMALL_CELLS:
            return None
        features = problem.X if is_tall else gram(problem)
        features = features - features.mean(axis=0)
        sizes = np.abs(features).max(axis=0)
        basis, spread, _ = np.linalg.svd(features / np.where(sizes, sizes, 1), full_matrices=False)
        basis = basis[:, spread > spread[0] * problem.n_rows * EPSILON]
        A = np.vstack([basis.T * problem.y, problem.y])
        bounds = np.column_stack([0 * problem.weights, problem.weights / problem.weights.sum()])
        found = linprog(-np.ones(problem.n_rows), A_eq=A, b_eq=np.zeros(len(A)), bounds=bounds)
        return None if found.fun is None else abs(float(found.fun))
