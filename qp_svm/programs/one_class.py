"""The one-class SVM, from Schölkopf, Platt, Shawe-Taylor, Smola and Williamson (2001).

We use LIBSVM's scale: our α is νn times the paper's. v_i is row i's weight, n = Σ v_i and b = −ρ.
"""

import cvxpy as cp

from qp_svm.kernels import gram
from qp_svm.programs.attempt import Attempt, Solution, semidefinite


def primal(attempt: Attempt) -> Solution:
    """Solve

    minimise    ½ ‖w‖² − νnρ + Σ v_i ξ_i
    subject to  w·x_i ≥ ρ − ξ_i
                ξ_i ≥ 0
    """
    problem = attempt.problem
    X, v, nu = problem.X, problem.weights, problem.nu
    w = cp.Variable(problem.n_features)
    rho = cp.Variable()
    xi = cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.sum_squares(w) - nu * v.sum() * rho + v @ xi)
    inside = X @ w >= rho - xi
    optimum = attempt.solve(cp.Problem(objective, [inside, xi >= 0]))

    return attempt.solution(alpha=inside.dual_value, w=w.value, b=(-rho).value, objective=optimum)


def dual(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ ΣΣ α_i α_j K(x_i, x_j)
        subject to  Σ α_i = νn
                    0 ≤ α_i ≤ v_i

    b is the multiplier of the equality.
    """
    problem = attempt.problem
    K, v, nu = semidefinite(gram(problem)), problem.weights, problem.nu
    alpha = cp.Variable(problem.n_rows)

    objective = cp.Minimize(0.5 * cp.quad_form(alpha, K))
    equality = cp.sum(alpha) == nu * v.sum()
    optimum = attempt.solve(cp.Problem(objective, [equality, alpha >= 0, alpha <= v]))

    return attempt.solution(alpha=alpha.value, w=None, b=equality.dual_value, objective=-optimum)
