"""C-SVC with another intercept or loss, as in LIBLINEAR."""

import math

import cvxpy as cp
import numpy as np

from qp_svm.kernels import gram
from qp_svm.problem import Problem
from qp_svm.programs.attempt import Attempt, Solution, semidefinite


def primal(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ ‖w‖² + Σ C_i ξ_i           with ξ_i² for the squared hinge
                    + ½ (b/B)²                   if b is penalised
        subject to  y_i (w·x_i + b) ≥ 1 − ξ_i
                    ξ_i ≥ 0                      ξ_i = 0 for the hard margin
                    b = 0                        if there is no intercept

    B is `intercept_scaling`: b/B is the weight of a constant feature of that value.
    """
    problem = attempt.problem
    X, y, C = problem.X, problem.y, problem.upper
    w = cp.Variable(problem.n_features)
    b, b_penalty = intercept(problem)
    xi, loss = slack(problem, C)

    objective = cp.Minimize(0.5 * cp.sum_squares(w) + b_penalty + loss)
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    optimum = attempt.solve(cp.Problem(objective, [margin]))

    return attempt.solution(alpha=margin.dual_value, w=w.value, b=b.value, objective=optimum)


def dual(attempt: Attempt) -> Solution:
    """Solve

        minimise    ½ ΣΣ α_i α_j y_i y_j K_ij − Σ α_i    with K_ij + B² if b is penalised
                    + Σ α_i² / (4 C_i)                   for the squared hinge
        subject to  Σ α_i y_i = 0                        if b is free
                    0 ≤ α_i ≤ C_i                        with no upper bound for the squared hinge

    A free b is the multiplier of the equality, and a penalised one is B² Σ α_i y_i.
    """
    problem = attempt.problem
    y, C, B2 = problem.y, problem.upper, constant_in_K(problem)
    Q = semidefinite(np.outer(y, y) * (gram(problem) + B2))
    alpha = cp.Variable(problem.n_rows, nonneg=True)
    ridge, box = dual_of_loss(problem, alpha, C)

    objective = cp.Minimize(0.5 * cp.quad_form(alpha, Q) - cp.sum(alpha) + ridge)
    equality = [y @ alpha == 0] if problem.intercept == "free" else []
    optimum = attempt.solve(cp.Problem(objective, [*equality, *box]))

    b = equality[0].dual_value if equality else (B2 * y @ alpha).value
    return attempt.solution(alpha=alpha.value, w=None, b=b, objective=-optimum)


def intercept(problem: Problem) -> tuple[cp.Expression, cp.Expression | float]:
    """Return the intercept b, and the term that it adds to the objective."""
    b = cp.Constant(0.0) if problem.intercept == "none" else cp.Variable()
    penalty = 0.5 * cp.square(b / problem.intercept_scaling)
    return b, penalty if problem.intercept == "penalised" else 0.0


def slack(problem: Problem, C: np.ndarray) -> tuple[cp.Expression | float, cp.Expression | float]:
    """Return the slack variables ξ, and the loss that they add to the objective."""
    if math.isinf(problem.C):
        return 0.0, 0.0
    xi = cp.Variable(problem.n_rows, nonneg=True)
    return xi, C @ (cp.square(xi) if problem.loss == "squared-hinge" else xi)


def constant_in_K(problem: Problem) -> float:
    return problem.intercept_scaling**2 if problem.intercept == "penalised" else 0.0


def dual_of_loss(
    problem: Problem, alpha: cp.Variable, C: np.ndarray
) -> tuple[cp.Expression | float, list[cp.Constraint]]:
    """Return the term that the loss adds to the dual objective, and the upper bounds on α."""
    if math.isinf(problem.C):
        return 0.0, []
    if problem.loss == "squared-hinge":
        return (1 / (4 * C)) @ cp.square(alpha), []
    return 0.0, [alpha <= C]
