"""Get the search's first guess from CVXPY, after scaling the data to suit its solver."""

from __future__ import annotations

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.formulations.standard import middle
from qp_svm.problem import Problem
from qp_svm.programs import dual, primal
from qp_svm.search.feasible import balanced
from qp_svm.search.floating import FloatArithmetic


def first_guess(problem: Problem, floating: FloatArithmetic) -> Floats:
    """Return a feasible β. Each α that seems to belong at a bound is put exactly on that bound."""
    form = floating.form
    try:
        alpha, gradient = _by_clarabel(problem, floating)
    except (SolverFailed, BadInput):
        alpha, gradient = np.zeros(len(form)), form.p
    if not (alpha.max() > 0 and floating.can_hold(alpha)):
        return balanced(form, np.zeros(len(form)))  # This is also a valid start, but a slower one.
    # At the optimum, each α is at a bound or its row is on the margin. So we put α on a bound if it
    # is nearer to that bound than its row is to the margin.
    multipliers = form.at_each_variable(map(middle, form.best_multipliers(gradient)))
    beyond_margin, unit = form.sign * (multipliers - gradient), np.minimum(alpha.max(), form.upper)
    # These SVMs have no margin at 1, so scale by the range of the gradient.
    if not problem.is_classifier or not form.p.any():
        beyond_margin /= np.ptp(gradient) or 1.0
    alpha = np.where(alpha / unit < beyond_margin, 0, alpha)
    alpha = np.where((form.upper - alpha) / unit < -beyond_margin, form.upper, alpha)
    return balanced(form, form.sign * alpha)


def _by_clarabel(problem: Problem, floating: FloatArithmetic) -> tuple[Floats, Floats]:
    """Solve the scaled problem with Clarabel. Return α and its gradient, in the original scale."""
    form, n = floating.form, len(floating.rows)
    # We divide K by s² and y by u, and multiply C by s²/u. The solution then has α multiplied by
    # s²/u, and f divided by u.
    s = float(np.sqrt(np.mean(floating.lengths**2))) or 1.0
    y, u = problem.y[floating.rows], 1.0
    if problem.is_regressor:
        u = formulation_of(problem).unit(problem.y, 0.0)
        y = (y - np.median(y) if form.sums else y) / u
    factor = s**2 / u if problem.uses("C") else 1 / form.cap.max()
    scaled = problem.replace(
        X=floating.X / s if floating.K is None else floating.K / s**2,
        kernel="linear" if floating.K is None else "precomputed",
        y=y,
        C=problem.C if form.is_hard else form.cap.max() * (s**2 if form.d is not None else factor),
        sample_weight=form.cap[:n] / form.cap.max(),
        class_weight=None,
        epsilon=problem.epsilon / u,
        intercept_scaling=problem.intercept_scaling / s,
    )
    program = primal if floating.K is None else dual
    found = program(scaled, raw=True)
    alpha = np.clip(found.alpha / factor, 0, form.upper)
    beta = form.sign * alpha
    if found.w is None:
        return alpha, floating.gradient(beta)
    g = scaled.X @ found.w * (s**2 / factor)  # the solver's w is more accurate than its α
    return alpha, form.p - form.Q_times(beta, g)
