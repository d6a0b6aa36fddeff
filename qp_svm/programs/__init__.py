"""Each formulation's primal and dual, stated literally in CVXPY."""

from qp_svm.problem import Problem, require_problem
from qp_svm.programs.attempt import Attempt, Solution
from qp_svm.programs.hard_margin import hard_margin_primal
from qp_svm.programs.lagrange_dual import dual
from qp_svm.programs.others import OTHER_PROGRAMS
from qp_svm.programs.soft_margin import soft_margin_primal

__all__ = ["Solution", "dual", "hard_margin_primal", "primal", "soft_margin_primal"]


def primal(problem: Problem, solver: str = "CLARABEL", *, raw: bool = False) -> Solution:
    """Solve the primal of the problem's own formulation. The files in this folder state them.

    Args:
        problem: Any problem with the linear kernel and at most two classes.
        solver: CVXPY's "CLARABEL" or "OSQP".
        raw: Whether to return the solver's own numbers, without checking or measuring them.
    """
    require_problem(problem, "a program")
    if problem.is_plain:
        return soft_margin_primal(problem, solver, raw=raw)
    attempt = Attempt.at_primal(problem, solver, raw)
    return OTHER_PROGRAMS[problem.svm].primal(attempt)
