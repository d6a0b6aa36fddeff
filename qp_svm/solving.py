"""`solve`: from a CVXPY solution, through ever more precise searches, to a verified optimum."""

from __future__ import annotations

import math

import numpy as np
from flint import fmpq

from qp_svm.arrays import Floats, Objects
from qp_svm.errors import BadInput, NotSeparable, SolverFailed
from qp_svm.kernels import EPSILON, is_semidefinite_by_theory, require_semidefinite
from qp_svm.levels import enclosed_truth, exact_truth, numerical_truth
from qp_svm.limits import MAX_PRECISION, require_truth_size
from qp_svm.problem import Problem
from qp_svm.proof.enclosure import enclose
from qp_svm.proof.exact import Rejected, verify_witness
from qp_svm.proof.kernel import PreciseKernel, precise_kernel
from qp_svm.proof.rationals import floats, fraction, rationals
from qp_svm.search.active_set import ActiveSet, Arithmetic, Unbounded
from qp_svm.search.box import Box, Vector
from qp_svm.search.floating import FloatArithmetic
from qp_svm.search.rational import ExactArithmetic, RoundedArithmetic
from qp_svm.search.start import first_guess
from qp_svm.truth import Truth

ENCLOSURE_WIDTH = fmpq(1, 10**20)


def solve(problem: Problem) -> Truth:
    """The problem's optimum, proved wherever the kernel and the limits allow.

    Raises `NotSeparable` if a hard margin does not exist, `IndefiniteKernel` if the problem is
    not convex, and `TooLarge`, at once, past the limits.
    """
    if not isinstance(problem, Problem):
        raise BadInput(f"solve takes a qp_svm.Problem, not {type(problem).__name__}")
    require_truth_size(problem)
    return _Solving(problem).truth()


class _Solving:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.indefiniteness = require_semidefinite(problem)
        self.box = Box.of(problem)
        self.floating = FloatArithmetic(problem, self.box)

    def truth(self) -> Truth:
        self._refuse_a_point_in_both_classes()
        alpha = self._in_rationals(self._search_in_floats())
        kernel = precise_kernel(self.problem)
        if not kernel.can_keep(int((alpha > 0).sum())):
            return self._numerical(
                [alpha], "the kernel values need more memory than a proof may take"
            )
        refined = _as_far_as_it_goes(RoundedArithmetic(kernel, self.box, self.floating), alpha)
        if not is_semidefinite_by_theory(self.problem):
            return self._numerical([alpha, refined], "the kernel is known only to float64")
        return self._exact(kernel, refined) if kernel.is_rational else self._enclosed(refined)

    def _search_in_floats(self) -> Floats:
        with np.errstate(all="ignore"):
            try:
                alpha = ActiveSet(self.floating, first_guess(self.floating)).minimise()
            except Unbounded as unbounded:
                if not is_semidefinite_by_theory(self.problem):  # no proof will follow
                    self._refuse_if_hulls_meet(unbounded.ray)
                alpha = unbounded.alpha
        return np.nan_to_num(alpha, nan=0, posinf=0)

    def _in_rationals(self, alpha: Floats) -> Objects:
        at_cap = ~self.floating.box.below_cap(alpha)
        return self.box.balanced(np.where(at_cap, self.box.cap, rationals(alpha)))

    def _exact(self, kernel: PreciseKernel, alpha: Objects) -> Truth:
        if not kernel.can_solve(int(self.box.is_free(alpha).sum())):
            return self._numerical(
                [alpha], "solving in fractions needs more work than a proof may take"
            )
        arithmetic = ExactArithmetic(kernel, self.box)
        try:
            alpha = ActiveSet(arithmetic, alpha).minimise()
        except Unbounded as unbounded:
            raise self._not_separable(unbounded.ray) from None
        t = arithmetic.t(alpha)
        i, j = self.box.most_violating_pair(alpha, t)
        try:
            return exact_truth(self.problem, self.box.spread(alpha), (t[i] + t[j]) / 2)
        except Rejected:
            return self._numerical([alpha], "the search needs more work than a proof may take")

    def _enclosed(self, alpha: Objects) -> Truth:
        kernel = precise_kernel(self.problem)
        while True:
            try:
                bounds = enclose(kernel, self.box.spread(alpha))
                width = (bounds.primal - bounds.dual) / min(bounds.primal, fmpq(1))
                if max(bounds.error, width) <= ENCLOSURE_WIDTH:
                    return enclosed_truth(kernel, self.box.spread(alpha), bounds)
            except Rejected:
                pass  # a hard margin that this precision cannot yet separate
            finer = PreciseKernel(self.problem, 2 * kernel.precision)
            if finer.precision > MAX_PRECISION or not finer.can_keep(int((alpha > 0).sum())):
                return self._numerical([alpha], "it needs more precision than a proof may take")
            kernel = finer
            alpha = _as_far_as_it_goes(RoundedArithmetic(kernel, self.box, self.floating), alpha)

    def _numerical(self, candidates: list[Objects], note: str) -> Truth:
        """The candidate with the smallest measured error."""
        truths = []
        for alpha in candidates:
            try:
                shared = self.box.spread(alpha)
                truths.append(numerical_truth(self.problem, shared, self.indefiniteness, note))
            except Rejected:
                continue
        if not truths:
            raise SolverFailed(
                f"found neither a hard margin nor a proof that there is none ({note}); "
                "use a finite C"
            )
        return min(truths, key=lambda truth: truth.decision_error)

    def _refuse_a_point_in_both_classes(self) -> None:
        if not self.box.hard:
            return
        rows = np.flatnonzero(self.problem.upper)
        points, y = self.problem.first_copy[rows], self.problem.y[rows]
        if (shared := np.intersect1d(points[y > 0], points[y < 0])).size:
            raise self._not_separable(
                np.where(self.problem.first_copy == shared[0], self.box.cap, 0)
            )

    def _not_separable(self, ray: Objects) -> NotSeparable:
        weights, y = self.box.spread(rationals(ray)), self.problem.y
        weights = weights / np.where(y > 0, weights[y > 0].sum(), weights[y < 0].sum())
        verify_witness(self.problem, weights)
        return NotSeparable(floats(weights), tuple(map(fraction, weights)))

    def _refuse_if_hulls_meet(self, ray: Floats) -> None:
        """For a kernel known only as floats: the hulls meet if rounding hides their distance."""
        y, floating = self.problem.y, self.floating
        weights = ray / np.where(y > 0, ray[y > 0].sum(), ray[y < 0].sum())
        distance_squared = (weights * y) @ floating.K @ (weights * y)
        rounding = math.sqrt(len(y)) * EPSILON * (weights @ floating.lengths) ** 2
        if distance_squared <= 32 * rounding + self.indefiniteness * (weights @ weights):
            raise NotSeparable(floats(self.box.spread(rationals(weights))), None)


def _as_far_as_it_goes(arithmetic: Arithmetic, alpha: Vector) -> Vector:
    try:
        return ActiveSet(arithmetic, alpha).minimise()
    except Unbounded as unbounded:
        return unbounded.alpha
