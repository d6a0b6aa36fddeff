"""The primal and the dual of each SVM, written in CVXPY just as a textbook writes them."""

from qp_svm.problem import Problem, require_problem
from qp_svm.programs.attempt import Attempt, Solution
from qp_svm.programs.hard_margin import hard_margin_primal
from qp_svm.programs.lagrange_dual import dual
from qp_svm.programs.others import OTHER_PROGRAMS
from qp_svm.programs.soft_margin import soft_margin_primal

__all__ = ["Solution", "dual", "hard_margin_primal", "primal", "soft_margin_primal"]


def primal(problem: Problem, solver: str = "CLARABEL", *, raw: bool = False) -> Solution:
    """Solve the primal of any kind of SVM. Each kind has its own file in this folder.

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
