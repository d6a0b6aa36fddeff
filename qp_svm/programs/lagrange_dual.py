"""The dual."""

import cvxpy as cp
import numpy as np

from qp_svm.kernels import gram
from qp_svm.problem import Problem
from qp_svm.programs.attempt import Attempt, Solution, semidefinite
from qp_svm.programs.others import OTHER_PROGRAMS


def dual(problem: Problem, solver: str = "CLARABEL", *, raw: bool = False) -> Solution:
    """Solve

        minimise    ½ ΣΣ α_i α_j y_i y_j K(x_i, x_j) − Σ α_i
        subject to  Σ α_i y_i = 0
                    0 ≤ α_i ≤ C_i    for every row i (no upper bound for the hard margin)

    C_i is C times row i's weight. b is the multiplier of the equality, w = Σ α_i y_i x_i, and
    the primal's optimum is minus this one.

    Args:
        problem: Any problem with at most two classes. If it is another kind of SVM, the dual of
            that SVM is solved. The other files in this folder state those duals.
        solver: CVXPY's "CLARABEL" or "OSQP".
        raw: Whether to return the solver's own numbers, without checking or measuring them.
    """
    attempt = Attempt.at_dual(problem, solver, raw)
    if not problem.is_plain:
        return OTHER_PROGRAMS[problem.svm].dual(attempt)

    problem = attempt.problem
    K, y, C = gram(problem), problem.y, problem.upper
    Q = semidefinite(np.outer(y, y) * K)
    alpha = cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.quad_form(alpha, Q) - cp.sum(alpha))
    equality = y @ alpha == 0
    box = [alpha >= 0] if np.isinf(problem.C) else [alpha >= 0, alpha <= C]
    optimum = attempt.solve(cp.Problem(objective, [equality, *box]))

    return attempt.solution(alpha=alpha.value, w=None, b=equality.dual_value, objective=-optimum)
