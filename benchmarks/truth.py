"""Time `qp_svm.solve` against the unproved CVXPY solve that it starts from.

    python benchmarks/truth.py DATA_FOLDER

The folder holds magic.gz and a9a.gz in LIBSVM format.
"""

import argparse
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

import qp_svm

# name: (file, rows or None for all, the problem's keywords)
PROBLEMS: dict[str, tuple[str, int | None, dict]] = {
    "magic, 100 rows, linear": ("magic.gz", 100, {}),
    "magic, 100 rows, poly": ("magic.gz", 100, {"kernel": "poly", "coef0": 1}),
    "magic, 100 rows, rbf": ("magic.gz", 100, {"kernel": "rbf"}),
    "magic, 2,000 rows, rbf, γ = 0.1": ("magic.gz", 2000, {"kernel": "rbf", "C": 10, "gamma": 0.1}),
    "magic, 2,000 rows, rbf, γ = 5": ("magic.gz", 2000, {"kernel": "rbf", "C": 10, "gamma": 5}),
    "a9a, 32,561 rows, linear": ("a9a.gz", None, {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore", RuntimeWarning)
    qp_svm.solve(qp_svm.Problem([[0], [1]], [0, 1]))  # imports are not timed

    print(
        "| Problem | Level | Support vectors | Seconds | × Clarabel alone |\n|---|---|---|---|---|"
    )
    for name, (file, n_rows, keywords) in PROBLEMS.items():
        X, y = load_svmlight_file(str(folder / file))
        rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
        problem = qp_svm.Problem(X[rows], y[rows], **keywords)
        program = qp_svm.soft_margin_primal if problem.kernel == "linear" else qp_svm.dual
        start = time.perf_counter()
        program(problem)
        unproved = time.perf_counter() - start
        truth = qp_svm.solve(problem)
        proved = time.perf_counter() - start - unproved
        cells = (
            name,
            truth.proof,
            f"{len(truth.support):,}",
            f"{proved:.2f}",
            f"{proved / unproved:.1f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    unit = 1 if sys.platform == "darwin" else 1024
    print(
        f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.1f} GB"
    )


if __name__ == "__main__":
    main()
