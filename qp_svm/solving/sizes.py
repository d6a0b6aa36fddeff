"""Which proof a problem's size allows, and the quick refusals past all of them."""

from __future__ import annotations

import numpy as np

from qp_svm.data import limits
from qp_svm.data.limits import require_at_most
from qp_svm.data.matrices import is_sparse
from qp_svm.errors import TooLarge
from qp_svm.kernels import is_semidefinite_by_theory, require_semidefinite
from qp_svm.problem import Problem

SAMPLED_ROWS = 500


def require_dual_size(problem: Problem) -> None:
    """Refuse a problem whose Gram matrix is too large to hold."""
    who = f"the dual ({problem.kernel_name} kernel)"
    require_at_most("rows", problem.n_rows, limits.MAX_DUAL_ROWS, who)


def require_precise_size(problem: Problem) -> None:
    """Refuse a problem too large for the literal programs, fractions and balls."""
    X, who = problem.X, "the literal programs"
    features = len(np.unique(X.indices)) if is_sparse(X) else problem.n_features
    if problem.kernel != "linear":
        require_dual_size(problem)
    elif problem.n_rows > limits.MAX_DUAL_ROWS:
        require_at_most("rows", problem.n_rows, limits.MAX_PRIMAL_ROWS, who)
        many_rows = f"{who} on more than {limits.MAX_DUAL_ROWS:,} rows"
        require_at_most("features", features, limits.MAX_PRIMAL_FEATURES, many_rows)
    if problem.kernel != "precomputed":
        require_at_most("cells", problem.n_rows * features, limits.MAX_PRECISE_CELLS, who)
        nonzeros = X.nnz if is_sparse(X) else int(np.count_nonzero(X))
        require_at_most("non-zero values", nonzeros, limits.MAX_PRECISE_NONZEROS, who)


def has_precise_size(problem: Problem) -> bool:
    try:
        require_precise_size(problem)
    except TooLarge:
        return False
    return True


def require_truth_size(problem: Problem) -> None:
    """Refuse a problem too large for any ground truth."""
    if not is_semidefinite_by_theory(problem):
        if not has_precise_size(problem):  # a sample may show that no size would help
            require_semidefinite(problem, every=problem.n_rows // SAMPLED_ROWS + 1)
        require_precise_size(problem)
    elif problem.kernel != "linear":
        who = f"the ground truth ({problem.kernel} kernel)"
        require_at_most("rows", problem.n_rows, limits.MAX_KERNEL_ROWS, who)
