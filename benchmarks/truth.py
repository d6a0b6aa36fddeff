"""Time the ground truth against the unproved solve that it starts from.

    python benchmarks/truth.py DATA_FOLDER [--check] [NAME ...]

The folder holds the data in LIBSVM format, at any depth. Each problem runs in a process of its
own, so that its peak memory is its own. --check also judges our SMO, its decision function alone,
and that function times 1.08.
"""

import argparse
import multiprocessing
import resource
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale
from speed_problems import RBF

import qp_svm
import smo
from qp_svm.solving.sizes import has_precise_size
from validation import check
from validation.verdict.truths import START_TOL, strongest_truth_of_one

RBF_OPTIONS = {"kernel": "rbf", "C": 10, "gamma": 0.1}
# name: (file, rows or None for all, the problem's keywords)
PROBLEMS: dict[str, tuple[str, int | None, dict[str, Any]]] = {
    "magic-100-linear": ("magic", 100, {}),
    "magic-100-poly": ("magic", 100, {"kernel": "poly", "coef0": 1}),
    "magic-2000": ("magic", 2000, RBF_OPTIONS),
    "a9a-linear": ("a9a", None, {}),
    **{name: (problem.file, None, problem.options) for name, problem in RBF.items()},
    "housing": ("housing", None, RBF_OPTIONS | {"gamma": 0.5, "svm": "epsilon-svr"}),
    "text": ("", None, {}),
}


def load(folder: Path, file: str, n_rows: int | None) -> tuple[Any, np.ndarray]:
    if not file:
        return made_up_text()
    X, y = load_svmlight_file(str(next(folder.rglob(f"{file}.gz"))))
    if file == "housing":
        return scale(X.toarray()), scale(y)
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows] if n_rows else slice(None)
    return X[rows] / (RBF[file].divisor if file in RBF else 1), y[rows]


def made_up_text(rows: int = 20_000, words: int = 47_000) -> tuple[Any, np.ndarray]:
    """Of rcv1's shape: 100 words a row by Zipf's law, tf-idf, and a noisy random hyperplane."""
    random, ranks = np.random.default_rng(0), np.arange(1, words + 1) ** -1.05
    drawn = random.choice(words, size=100 * rows, p=ranks / ranks.sum())
    places = np.repeat(np.arange(rows), 100), drawn
    X = TfidfTransformer().fit_transform(
        sparse.csr_array((np.ones(len(drawn)), places), (rows, words))
    )
    scores = X @ random.normal(size=words)
    return X, np.sign(scores - np.median(scores) + 0.3 * scores.std() * random.normal(size=rows))


def measure(folder: Path, name: str, with_checks: bool) -> list[str]:
    warnings.simplefilter("ignore")
    file, n_rows, keywords = PROBLEMS[name]
    X, y = load(folder, file, n_rows)
    qp_svm.solve(qp_svm.Problem([[0], [1]], [0, 1]))  # imports and compiling are not timed
    smo.solve(X[:: len(y) // 100], y[:: len(y) // 100], **keywords)

    start = time.perf_counter()
    problem = qp_svm.Problem(X, y, **keywords)
    truth = strongest_truth_of_one(problem)
    proved = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    if has_precise_size(problem):
        (qp_svm.primal if problem.kernel == "linear" else qp_svm.dual)(problem)
    else:
        smo.solve(X, y, **keywords, tol=START_TOL)
    unproved = time.perf_counter() - start - proved
    cells = [name, f"{X.shape[0]:,} × {X.shape[1]:,}", truth.proof, f"{truth.decision_error:.0e}"]
    cells += [f"{proved:.2g}", f"{proved / unproved:.1f}", f"{peak / 1e9:.1f}"]
    if with_checks:
        result = smo.solve(X, y, **keywords)
        answers = result, result.decision_function, lambda Z: 1.08 * result.decision_function(Z)
        cells += [check(problem, answer, truth=truth).verdict for answer in answers]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PROBLEMS))
    parser.add_argument("--check", action="store_true")
    options = parser.parse_intermixed_args()
    header = ["Problem", "Size", "Level", "Error in f", "Seconds", "× unproved", "GB"]
    header += ["SMO", "its f", "1.08 f"] * options.check
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name in options.names or PROBLEMS:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            cells = pool.apply(measure, (options.folder, name, options.check))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
