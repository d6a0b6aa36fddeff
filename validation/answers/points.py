"""New points on which to try a model's own functions."""

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import Matrix, dense, is_sparse

COUNT = 32
# Problems with 1,025 to 1,200 rows (the thorough suite's large cases) get over 2,048 new points, to
# test prediction in large batches. With many more rows, that would take too long.
LARGE_BATCH, ROWS_FOR_LARGE_BATCH = 2111, range(1025, 1201)
JITTER = 0.05  # the largest random shift of a new point, as a fraction of the feature's range


def count_for(problem: Problem) -> int:
    return LARGE_BATCH if problem.n_rows in ROWS_FOR_LARGE_BATCH else COUNT


def new_points(problem: Problem) -> Matrix:
    """Return points between pairs of training rows. They are the same on every call and machine.

    Near the data, a nearly optimal model has a nearly optimal f, so the test is fair. This works
    for a precomputed kernel too: a mix of two rows of K is the kernel row of a point between them.
    """
    random = np.random.RandomState(0)  # NumPy promises that RandomState's numbers never change
    count = count_for(problem)
    rows = np.flatnonzero(problem.upper)
    first = random.randint(len(rows), size=count)
    second = (first + random.randint(1, max(len(rows), 2), size=count)) % len(rows)
    A, B, share = problem.X[rows[first]], problem.X[rows[second]], random.rand(count, 1) ** 2
    if is_sparse(A):
        return (A + (B - A).multiply(share)).tocsr()
    Z = A + share * (B - A)
    # a shifted point may be invalid for this kernel
    if problem.kernel_name in ("precomputed", "callable"):
        return Z
    return Z + JITTER * share * np.ptp(np.vstack([A, B]), axis=0) * random.uniform(-1, 1, Z.shape)


def name_point(problem: Problem, k: int) -> str:
    """Describe new point number k, for a message."""
    (point,) = dense(new_points(problem)[[k]])
    return f"the new point {np.array2string(point, 100, 4, threshold=6)}"
