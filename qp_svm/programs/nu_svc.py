"""ν-SVC, from Schölkopf, Smola, Williamson and Bartlett (2000), with the objective times n.

v_i is row i's weight, and n = Σ v_i. Both programs give f before it is divided by ρ.
"""

import cvxpy as cp
import numpy as np

from qp_svm.kernels import gram
from qp_svm.programs.attempt import Attempt, Solution, semidefinite


def primal(attempt: Attempt) -> Solution:
    """Solve

    minimise    ½ ‖w‖² − νnρ + Σ v_i ξ_i
    subject to  y_i (w·x_i + b) ≥ ρ − ξ_i
                ξ_i ≥ 0,  ρ ≥ 0
    """
    problem = attempt.problem
    X, y, v, nu = problem.X, problem.y, problem.weights, problem.nu
    w = cp.Variable(problem.n_features)
    b, rho = cp.Variable(), cp.Variable()
    xi = cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.sum_squares(w) - nu * v.sum() * rho + v @ xi)
    margin = cp.multiply(y, X @ w + b) >= rho - xi
    optimum = attempt.solve(cp.Problem(objective, [margin, xi >= 0, rho >= 0]))

    return attempt.solution(margin.dual_value, w.value, b.value, optimum, width=rho.value)


def dual(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ ΣΣ α_i α_j y_i y_j K(x_i, x_j)
        subject to  Σ α_i y_i = 0
                    Σ α_i ≥ νn
                    0 ≤ α_i ≤ v_i

    b and ρ are the multipliers of the first two constraints.
    """
    problem = attempt.problem
    y, v, nu = problem.y, problem.weights, problem.nu
    Q = semidefinite(np.outer(y, y) * gram(problem))
    alpha = cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.quad_form(alpha, Q))
    equality = y @ alpha == 0
    total = cp.sum(alpha) >= nu * v.sum()
    optimum = attempt.solve(cp.Problem(objective, [equality, total, alpha >= 0, alpha <= v]))

    return attempt.solution(
        alpha.value, None, equality.dual_value, -optimum, width=total.dual_value
    )
