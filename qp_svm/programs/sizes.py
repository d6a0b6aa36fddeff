"""Size limits for the CVXPY programs. The "exact" and "enclosure" proofs have the same limits."""

import numpy as np

from qp_svm.data import limits
from qp_svm.data.limits import require_at_most
from qp_svm.data.matrices import is_sparse
from qp_svm.problem import Problem


def require_dual_size(problem: Problem) -> None:
    """Refuse a problem whose Gram matrix is too large to hold."""
    who = f"the dual ({problem.kernel_name} kernel)"
    require_at_most("rows", problem.n_rows, limits.MAX_DUAL_ROWS, who)


def require_precise_size(problem: Problem) -> None:
    """Refuse a problem too large for the CVXPY programs, or for an "exact" or "enclosure" proof."""
    X, who = problem.X, "the CVXPY programs"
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
