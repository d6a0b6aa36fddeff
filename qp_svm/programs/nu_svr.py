"""ν-SVR, from Schölkopf, Smola, Williamson and Bartlett (2000), with C scaled as in LIBSVM.

C_i is C times row i's weight, so that Cn = Σ C_i.
"""

import cvxpy as cp
import numpy as np

from qp_svm.kernels import gram
from qp_svm.programs.attempt import Attempt, Solution, semidefinite


def primal(attempt: Attempt) -> Solution:
    """Solve

    minimise    ½ ‖w‖² + Cnνε + Σ C_i (ξ_i + ξ*_i)
    subject to  y_i − (w·x_i + b) ≤ ε + ξ_i
                (w·x_i + b) − y_i ≤ ε + ξ*_i
                ξ_i, ξ*_i ≥ 0,  ε ≥ 0
    """
    problem = attempt.problem
    X, y, C, nu = problem.X, problem.y, problem.upper, problem.nu
    w = cp.Variable(problem.n_features)
    b, epsilon = cp.Variable(), cp.Variable()
    xi, xi_star = cp.Variable(problem.n_rows), cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.sum_squares(w) + C.sum() * nu * epsilon + C @ (xi + xi_star))
    above = y - (X @ w + b) <= epsilon + xi
    below = (X @ w + b) - y <= epsilon + xi_star
    signs = [xi >= 0, xi_star >= 0, epsilon >= 0]
    optimum = attempt.solve(cp.Problem(objective, [above, below, *signs]))

    alpha = np.append(above.dual_value, below.dual_value)
    return attempt.solution(alpha, w.value, b.value, optimum, width=epsilon.value)


def dual(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ (α − α*)ᵀ K (α − α*) − Σ y_i (α_i − α*_i)
        subject to  Σ (α_i − α*_i) = 0
                    Σ (α_i + α*_i) ≤ Cnν
                    0 ≤ α_i, α*_i ≤ C_i

    b and ε are the multipliers of the first two constraints.
    """
    problem = attempt.problem
    K, y, C, nu = semidefinite(gram(problem)), problem.y, problem.upper, problem.nu
    alpha, alpha_star = cp.Variable(problem.n_rows), cp.Variable(problem.n_rows)

    coef = alpha - alpha_star
    objective = cp.Minimize(0.5 * cp.quad_form(coef, K) - y @ coef)
    equality = cp.sum(coef) == 0
    total = cp.sum(alpha + alpha_star) <= C.sum() * nu
    box = [alpha >= 0, alpha <= C, alpha_star >= 0, alpha_star <= C]
    optimum = attempt.solve(cp.Problem(objective, [equality, total, *box]))

    both = cp.hstack([alpha, alpha_star]).value
    return attempt.solution(both, None, equality.dual_value, -optimum, width=total.dual_value)
