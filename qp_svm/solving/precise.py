"""Find an "exact" or "enclosure" optimum: start from CVXPY's answer, and raise the precision."""

from __future__ import annotations

import logging
import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from qp_svm.data.arrays import EPSILON, Floats, Indices, Objects
from qp_svm.data.limits import MAX_PRECISION, MAX_WORK
from qp_svm.data.rationals import FLINT_LOCK, floats, fraction, rationals
from qp_svm.errors import BadInput, NotSeparable, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.kernels import is_semidefinite_by_theory, require_semidefinite
from qp_svm.problem import Problem
from qp_svm.proof.eigenvalue import MAX_BALL_INVERSE, is_proved_convex
from qp_svm.proof.enclosure import ENCLOSURE_WIDTH, enclose
from qp_svm.proof.exact import Rejected, require, verify_witness
from qp_svm.proof.kernel import PRECISION, precise_kernel
from qp_svm.search.active_set import ActiveSet, Unbounded
from qp_svm.search.feasible import Merged, balanced, feasible
from qp_svm.search.floating import FloatArithmetic
from qp_svm.search.rational import Budget, ExactArithmetic, RoundedArithmetic
from qp_svm.search.start import first_guess
from qp_svm.search.thin_margin import head_start
from qp_svm.search.working_set import violation
from qp_svm.solving.in_floats import no_truth, search_and_bound
from qp_svm.solving.levels import NoWidth, enclosed_truth, exact_truth, unfinished_truth
from qp_svm.solving.sizes import has_precise_size
from qp_svm.truth import Truth

OUT_OF_WORK = "the search needs more work than our limit allows"
# The user's start is used only if its KKT violation is below this fraction of the gradient's size.
# Otherwise Clarabel's is as good.
GOOD_START = 1e-6
# If the rounding error in f is above this (the margin is 1), float64 stops far from the optimum.
SWAMPED = 0.01

log = logging.getLogger("qp_svm")


def solve_precisely(problem: Problem, start: Floats | None) -> Truth:
    """Return an "exact" or "enclosure" optimum, or a weaker one if those are out of reach."""
    with FLINT_LOCK:
        solving = _Solving(problem)
        truth = solving.truth(start)
        solving.kernel.forget()
        return truth


def bounded_or_refused(
    problem: Problem, guess: Floats | None, note: str, within: float = 0.0
) -> Truth:
    """Return the optimum with a "bounded" proof.

    If no hard margin is found, try to prove that none exists.
    """
    try:
        return search_and_bound(problem, guess, note, within)
    except Unbounded as unbounded:
        refuse_if_not_separable(problem, np.flatnonzero(unbounded.ray))
        raise SolverFailed(
            "the hard margin, if any, is too thin for float64; use a finite C"
        ) from None


def rows_of_a_point_in_both_classes(problem: Problem) -> Indices:
    """Return the rows of one point that occurs in both classes, or no rows if there is none."""
    points, y = np.where(problem.upper > 0, problem.first_copy, -1), problem.y
    shared = np.setdiff1d(np.intersect1d(points[y > 0], points[y < 0]), [-1])
    return np.flatnonzero(np.isin(points, shared[:1]))


def refuse_if_not_separable(problem: Problem, rows: Indices) -> None:
    """Raise `NotSeparable` if these rows, with one more row from each class, have no hard margin.

    The whole problem then has none either.
    """
    rows = np.union1d(rows, [(problem.weights * (problem.y == y)).argmax() for y in (-1, 1)])
    try:
        if has_precise_size(few := problem.take(rows)):
            solve_precisely(few, None)
        else:
            bounded_or_refused(few, None, note="")
    except NotSeparable as error:
        assert error.exact_weights is not None
        exact = np.full(problem.n_rows, Fraction(0))
        exact[rows] = error.exact_weights
        raise NotSeparable(exact.astype(float), tuple(exact), error.through_origin) from None
    except (BadInput, SolverFailed):
        return


class _Solving:
    """The state of one solve. It caches kernel values, and searches with equal rows merged."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.whole = problem, formulation_of(problem).exact_form
        self.indefiniteness = require_semidefinite(problem)
        self.kernel = precise_kernel(problem)
        self.is_provable = is_proved_convex(self.kernel)
        self.merged = Merged(self.whole, problem.first_copy)
        self.form = self.merged.form
        self.floating = FloatArithmetic(problem, self.form)
        self.budget = Budget(MAX_WORK)

    def truth(self, start: Floats | None) -> Truth:
        if self.form.is_hard and len(rows := rows_of_a_point_in_both_classes(self.problem)):
            raise self._not_separable(
                rationals((self.form.sign * np.isin(self.form.rows, rows)).tolist())
            )
        beta = self._in_rationals(self._search_in_floats(start))
        if not self.kernel.can_keep(int((beta != 0).sum())):
            note = "the kernel values need more memory than our limit allows"
            if is_semidefinite_by_theory(self.problem):
                return bounded_or_refused(self.problem, floats(self.merged.spread(beta)), note)
            return self._unfinished([beta], note)
        log.info("refining the optimum")
        refined = self._refined(beta)
        if not self.is_provable:
            known = "known to be semidefinite" if self.kernel.is_rational else "known"
            return self._unfinished([beta, refined], f"the kernel is {known} only in float64")
        return self._exact(refined) if self.kernel.is_rational else self._enclosed(refined)

    def _first_guess(self, start: Floats | None) -> Floats:
        form, zero = self.floating.form, np.zeros(len(self.form))
        # α = 0 is optimal: every target is in the tube.
        if not any(form.sums) and violation(form, zero, form.p) <= 0:
            return zero
        if start is not None:
            beta = feasible(form, self.merged.gather(start))
            gradient = self.floating.gradient(beta)
            size = np.abs(form.p).max() or np.abs(gradient).max()
            if violation(form, beta, gradient) <= GOOD_START * size:
                return beta
        log.info("solving with CVXPY")
        return first_guess(self.problem, self.floating)

    def _search_in_floats(self, start: Floats | None) -> Floats:
        with np.errstate(all="ignore"):
            try:
                beta = ActiveSet(self.floating, self._first_guess(start)).optimise()
            except Unbounded as unbounded:
                if not self.is_provable:
                    self._refuse_if_hulls_meet(unbounded.ray)
                beta = unbounded.beta
        return np.nan_to_num(beta, nan=0, posinf=0, neginf=0)

    def _in_rationals(self, beta: Floats) -> Objects:
        form, alpha = self.form, np.abs(beta)
        at_cap = alpha >= self.floating.form.upper
        return balanced(form, form.sign * np.where(at_cap, form.cap, rationals(alpha)))

    def _refined(self, beta: Objects) -> Objects:
        """Return β, improved as far as the kernel's current precision allows."""
        arithmetic = RoundedArithmetic(self.kernel, self.form, self.budget, self.floating)
        is_hard_rbf = self.form.is_hard and self.problem.kernel == "rbf"
        if is_hard_rbf and self.floating.noise(floats(beta)) > SWAMPED:
            beta = head_start(arithmetic, beta)
        try:
            return ActiveSet(arithmetic, beta).optimise()
        except Unbounded as unbounded:
            return unbounded.beta

    def _exact(self, beta: Objects) -> Truth:
        if not self.kernel.can_solve(int(self.form.is_free(beta).sum())):
            note = "solving in fractions needs more work than our limit allows"
            return self._unfinished([beta], note)
        log.info("solving in fractions")
        try:
            beta = ActiveSet(ExactArithmetic(self.kernel, self.form, self.budget), beta).optimise()
            return exact_truth(self.kernel, self.merged.spread(beta))
        except Unbounded as unbounded:
            raise self._not_separable(unbounded.ray) from None
        except NoWidth:
            raise formulation_of(self.problem).refusal() from None
        except Rejected:
            return self._unfinished([beta], OUT_OF_WORK)

    def _enclosed(self, beta: Objects) -> Truth:
        """Double the precision until f has narrow error bounds, and then until α has them too."""
        truth = None
        while True:
            log.info(f"enclosing the optimum in {self.kernel.precision} bits")
            # `Rejected` means that this precision is too low for the margin.
            with suppress(Rejected):
                shared = self.merged.spread(beta)
                if (bounds := enclose(self.kernel, self.whole, shared)).are_narrow:
                    found = enclosed_truth(self.kernel, shared, bounds)
                    # Dividing by a small ρ widens the bounds again.
                    require(found.decision_error <= 2 * float(ENCLOSURE_WIDTH), "narrow bounds")
                    truth = found
                    if not truth.note or len(truth.undecided) > MAX_BALL_INVERSE:
                        return truth
            self.kernel.forget()
            self.kernel = precise_kernel(self.problem, 2 * self.kernel.precision)
            if self.budget.left <= 0:
                return truth or self._unfinished([beta], OUT_OF_WORK)
            too_many = not self.kernel.can_keep(int((beta != 0).sum()))
            if self.kernel.precision > MAX_PRECISION or too_many:
                note = "it needs more precision than our limit allows"
                return truth or self._unfinished([beta], note)
            beta = self._refined(beta)

    def _unfinished(self, candidates: list[Objects], note: str) -> Truth:
        """Return the `Truth` of the candidate with the smallest error, with a weaker proof."""
        truths = []
        kernel = self.kernel if self.kernel.precision == PRECISION else precise_kernel(self.problem)
        for beta in map(self.merged.spread, candidates):
            with suppress(Rejected):
                truths.append(unfinished_truth(kernel, beta, self.indefiniteness, note))
        kernel.forget()
        if truths:
            return min(truths, key=lambda truth: truth.decision_error)
        if is_semidefinite_by_theory(self.problem):
            with suppress(Unbounded):
                guess = floats(self.merged.spread(candidates[0]))
                return search_and_bound(self.problem, guess, note)
        # In float64, ρ cannot be told apart from 0.
        if not (self.form.is_hard or self.is_provable):
            raise formulation_of(self.problem).refusal()
        raise no_truth(self.problem, note)

    @property
    def _through_origin(self) -> bool:
        return not (self.form.sums or self.form.c)

    def _not_separable(self, ray: Objects) -> NotSeparable:
        beta = self.merged.spread(2 * ray / abs(ray).sum())
        verify_witness(self.kernel, self.whole, beta)
        return NotSeparable(
            floats(abs(beta)), tuple(map(fraction, abs(beta))), self._through_origin
        )

    def _refuse_if_hulls_meet(self, ray: Floats) -> None:
        """Raise `NotSeparable` if only rounding error separates the classes' convex hulls.

        This test is for a kernel that we have only in floats.
        """
        floating, beta = self.floating, 2 * ray / np.abs(ray).sum()
        distance_squared = beta @ floating.Q_times(beta)
        rounding = math.sqrt(len(beta)) * EPSILON * (np.abs(beta) @ floating.lengths) ** 2
        if distance_squared <= 32 * rounding + self.indefiniteness * (beta @ beta):
            raise NotSeparable(
                floats(abs(self.merged.spread(rationals(beta)))), None, self._through_origin
            )
