"""The hard-margin primal."""

import math

import cvxpy as cp

from qp_svm.problem import Problem
from qp_svm.programs import variants
from qp_svm.programs.attempt import Attempt, Solution, require_c_svc


def hard_margin_primal(
    problem: Problem, solver: str = "CLARABEL", *, raw: bool = False
) -> Solution:
    """Ignore the problem's C, and solve

        minimise    ½ ‖w‖²
        subject to  y_i (w·x_i + b) ≥ 1    for every row i

    α_i is the multiplier of row i's constraint. Raises `NotSeparable` if no such w and b exist.

    Args:
        problem: A two-class C-SVC with the linear kernel.
        solver: CVXPY's "CLARABEL" or "OSQP".
        raw: Whether to return the solver's own numbers, without checking or measuring them.
    """
    problem = require_c_svc(problem).replace(C=math.inf)
    attempt = Attempt.at_primal(problem, solver, raw)
    if not problem.is_plain:  # another intercept or loss
        return variants.primal(attempt)

    problem = attempt.problem
    X, y = problem.X, problem.y
    w = cp.Variable(problem.n_features)
    b = cp.Variable()

    objective = cp.Minimize(0.5 * cp.sum_squares(w))
    margin = cp.multiply(y, X @ w + b) >= 1
    optimum = attempt.solve(cp.Problem(objective, [margin]))

    return attempt.solution(alpha=margin.dual_value, w=w.value, b=b.value, objective=optimum)
