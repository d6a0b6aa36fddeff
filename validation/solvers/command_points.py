"""What a `--predict` command is asked, and how its reply is read."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, vstack

from qp_svm import Problem
from qp_svm.data.matrices import Matrix
from qp_svm.errors import BadInput
from validation.answers import new_points
from validation.portable.functions import probed_rows

KEPT_SHARES = (0.9, 0.5)  # of a point's features, when some are left out at random
MAX_BYTES_A_LINE = 1000


def points_to_predict(problem: Problem) -> Matrix:
    """Training rows, new points among them, and the new points with some features left out.

    A sparse kernel has a branch for each way in which two points' features can fail to match,
    and training may reach none of them. The points are the same on every call and machine.
    """
    rows = probed_rows(problem.n_rows)
    known, new = problem.X if rows is None else problem.X[rows], new_points(problem)
    if problem.kernel == "precomputed":  # a row of kernel values has no features to leave out
        return np.vstack([known, new])
    new = csr_array(new)
    lengths = np.diff(new.indptr)
    place = np.arange(new.nnz) - np.repeat(new.indptr[:-1], lengths)  # of a value in its row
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
    """One number a line, for each of `count` points."""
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
