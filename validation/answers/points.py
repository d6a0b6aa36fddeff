"""New points on which to try a model's own functions."""

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import Matrix, dense, is_sparse

COUNT = 32
# A problem of the size of the thorough suite's large cases gets a large batch: over 2,048 points,
# and more than its rows. With far more rows, that would take too long.
LARGE_BATCH, ROWS_FOR_LARGE_BATCH = 2111, range(1025, 1201)
JITTER = 0.05  # of each feature's range


def count_for(problem: Problem) -> int:
    return LARGE_BATCH if problem.n_rows in ROWS_FOR_LARGE_BATCH else COUNT


def new_points(problem: Problem) -> Matrix:
    """Points between pairs of training rows, the same on every call and machine.

    They stay among the data, where a nearly optimal model is near the optimum too. A mix of two
    rows of a Gram matrix is the kernel row of a point between the two in feature space.
    """
    random = np.random.RandomState(0)  # whose stream NumPy promises never to change
    count = count_for(problem)
    rows = np.flatnonzero(problem.upper)
    first = random.randint(len(rows), size=count)
    second = (first + random.randint(1, max(len(rows), 2), size=count)) % len(rows)
    A, B, share = problem.X[rows[first]], problem.X[rows[second]], random.rand(count, 1) ** 2
    if is_sparse(A):
        return (A + (B - A).multiply(share)).tocsr()
    Z = A + share * (B - A)
    if problem.kernel_name in ("precomputed", "callable"):  # not every vector is one of its points
        return Z
    return Z + JITTER * share * np.ptp(np.vstack([A, B]), axis=0) * random.uniform(-1, 1, Z.shape)


def name_point(problem: Problem, k: int) -> str:
    """New point k, for a message."""
    (point,) = dense(new_points(problem)[[k]])
    return f"the new point {np.array2string(point, 100, 4, threshold=6)}"
