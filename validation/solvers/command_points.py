"""Choose the points for a `--predict` command, and read its predictions."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, vstack

from qp_svm import Problem
from qp_svm.data.matrices import Matrix
from qp_svm.errors import BadInput
from validation.answers import new_points
from validation.portable.functions import probed_rows

KEPT_SHARES = (0.9, 0.5)  # Random copies of the new points keep these shares of their features.
MAX_BYTES_A_LINE = 1000


def points_to_predict(problem: Problem) -> Matrix:
    """Return training rows, new points, and copies of the new points with some features set to 0.

    Code for sparse points has special branches for a feature that only one of two points has.
    Training may never run those branches. The points are the same on every call and machine.
    """
    rows = probed_rows(problem.n_rows)
    known, new = problem.X if rows is None else problem.X[rows], new_points(problem)
    if problem.kernel == "precomputed":  # A row of kernel values has no features to leave out.
        return np.vstack([known, new])
    new = csr_array(new)
    lengths = np.diff(new.indptr)
    # For each stored value, this is its position in its own row.
    place = np.arange(new.nnz) - np.repeat(new.indptr[:-1], lengths)
    is_last = place == np.repeat(lengths, lengths) - 1
    chance = np.random.RandomState(0).rand(new.nnz)
    kept = [place > 0, ~is_last, *(chance < share for share in KEPT_SHARES)]
    thinned = [
        csr_array((np.where(keep, new.data, 0), new.indices, new.indptr), new.shape)
        for keep in kept
    ]
    no_features = csr_array((1, problem.n_features))
    points = vstack([csr_array(known), new, *thinned, no_features], format="csr")
    points.eliminate_zeros()
    points.sort_indices()
    return points


def read_predictions(path: Path, count: int) -> np.ndarray:
    """Read `count` numbers, one from each line."""
    if not path.is_file():
        raise BadInput("it wrote no file")
    if path.stat().st_size > count * MAX_BYTES_A_LINE:
        raise BadInput(f"the file is far too long for {count} numbers")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").rstrip().splitlines()
    numbers = []
    for number, line in enumerate(lines, 1):
        try:
            numbers.append(float(line))
        except ValueError:
            raise BadInput(f"line {number} is {line[:40]!r}, and should be one number") from None
    if len(numbers) != count:
        raise BadInput(f"there are {len(numbers)} lines for {count} points")
    return np.array(numbers)
