"""ε-SVR, from Smola and Schölkopf's tutorial (2004). `variants.py` gives its loss and intercept."""

import cvxpy as cp
import numpy as np

from qp_svm.kernels import gram
from qp_svm.programs.attempt import Attempt, Solution, semidefinite
from qp_svm.programs.variants import constant_in_K, dual_of_loss, intercept, slack


def primal(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ ‖w‖² + Σ C_i (ξ_i + ξ*_i)
        subject to  y_i − (w·x_i + b) ≤ ε + ξ_i
                    (w·x_i + b) − y_i ≤ ε + ξ*_i
                    ξ_i, ξ*_i ≥ 0

    α_i and α*_i are the multipliers of row i's two constraints.
    """
    problem = attempt.problem
    X, y, C, epsilon = problem.X, problem.y, problem.upper, problem.epsilon
    w = cp.Variable(problem.n_features)
    b, b_penalty = intercept(problem)
    (xi, loss), (xi_star, loss_star) = slack(problem, C), slack(problem, C)

    objective = cp.Minimize(0.5 * cp.sum_squares(w) + b_penalty + loss + loss_star)
    above = y - (X @ w + b) <= epsilon + xi
    below = (X @ w + b) - y <= epsilon + xi_star
    optimum = attempt.solve(cp.Problem(objective, [above, below]))

    return attempt.solution(
        np.append(above.dual_value, below.dual_value), w.value, b.value, optimum
    )


def dual(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ (α − α*)ᵀ K (α − α*) + ε Σ (α_i + α*_i) − Σ y_i (α_i − α*_i)
        subject to  Σ (α_i − α*_i) = 0
                    0 ≤ α_i, α*_i ≤ C_i

    b is the multiplier of the equality.
    """
    problem = attempt.problem
    y, C, epsilon, B2 = problem.y, problem.upper, problem.epsilon, constant_in_K(problem)
    K = semidefinite(gram(problem) + B2)
    alpha, alpha_star = (cp.Variable(problem.n_rows, nonneg=True) for _ in range(2))
    (ridge, box), (ridge_star, box_star) = (
        dual_of_loss(problem, a, C) for a in (alpha, alpha_star)
    )

    coef = alpha - alpha_star
    tube = epsilon * cp.sum(alpha + alpha_star)
    objective = cp.Minimize(0.5 * cp.quad_form(coef, K) + tube - y @ coef + ridge + ridge_star)
    equality = [cp.sum(coef) == 0] if problem.intercept == "free" else []
    optimum = attempt.solve(cp.Problem(objective, [*equality, *box, *box_star]))

    b = equality[0].dual_value if equality else B2 * np.sum(coef.value)
    return attempt.solution(cp.hstack([alpha, alpha_star]).value, None, b, -optimum)
