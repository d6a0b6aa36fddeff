"""The soft-margin primal."""

import math

import cvxpy as cp

from qp_svm.problem import Problem
from qp_svm.programs import variants
from qp_svm.programs.attempt import Attempt, Solution, require_c_svc
from qp_svm.programs.hard_margin import hard_margin_primal


def soft_margin_primal(
    problem: Problem, solver: str = "CLARABEL", *, raw: bool = False
) -> Solution:
    """Solve

        minimise    ½ ‖w‖² + Σ C_i ξ_i
        subject to  y_i (w·x_i + b) ≥ 1 − ξ_i
                    ξ_i ≥ 0                       for every row i

    C_i is C times row i's weight, and α_i is the multiplier of its first constraint.

    Args:
        problem: A two-class C-SVC with the linear kernel.
        solver: CVXPY's "CLARABEL" or "OSQP".
        raw: Whether to return the solver's own numbers, without checking or measuring them.
    """
    if math.isinf(require_c_svc(problem).C):  # then every ξ_i must be 0
        return hard_margin_primal(problem, solver, raw=raw)
    attempt = Attempt.at_primal(problem, solver, raw)
    if not problem.is_plain:  # another intercept or loss
        return variants.primal(attempt)

    problem = attempt.problem
    X, y, C = problem.X, problem.y, problem.upper
    w = cp.Variable(problem.n_features)
    b = cp.Variable()
    xi = cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.sum_squares(w) + C @ xi)
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    slack = xi >= 0
    optimum = attempt.solve(cp.Problem(objective, [margin, slack]))

    return attempt.solution(alpha=margin.dual_value, w=w.value, b=b.value, objective=optimum)
