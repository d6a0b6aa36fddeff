"""Decide which proof a problem's size allows, and refuse a problem that is too large for any."""

from __future__ import annotations

from qp_svm.data import limits
from qp_svm.data.limits import require_at_most
from qp_svm.errors import TooLarge
from qp_svm.kernels import is_semidefinite_by_theory, require_semidefinite
from qp_svm.problem import Problem
from qp_svm.programs.sizes import require_precise_size

SAMPLED_ROWS = 500


def has_precise_size(problem: Problem) -> bool:
    try:
        require_precise_size(problem)
    except TooLarge:
        return False
    return True


def require_truth_size(problem: Problem) -> None:
    """Refuse a problem too large for any ground truth."""
    if not is_semidefinite_by_theory(problem):
        # First test a sample of the rows. If the kernel is indefinite, that is the more useful
        # error.
        if not has_precise_size(problem):
            require_semidefinite(problem, every=problem.n_rows // SAMPLED_ROWS + 1)
        require_precise_size(problem)
    elif problem.kernel != "linear":
        who = f"the ground truth ({problem.kernel} kernel)"
        require_at_most("rows", problem.n_rows, limits.MAX_KERNEL_ROWS, who)
