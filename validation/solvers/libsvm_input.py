"""A problem as LIBSVM's `svm-train` takes it: a data file and options. Every digit is kept."""

import math
from collections.abc import Iterator

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import Matrix, is_sparse
from validation.cases.case import class_factors, own_numbers

FIRST_INDEX = 1
# The parts of a problem that the options state.
STATED = ("svm", "C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0", "class_weight")
_TYPES = ("c-svc", "nu-svc", "one-class", "epsilon-svr", "nu-svr")  # in the order of -s
_KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")  # in the order of -t
_FLAGS = {"C": "-c", "nu": "-n", "epsilon": "-p", "degree": "-d", "gamma": "-g", "coef0": "-r"}


def why_no_options(problem: Problem) -> str:
    """Return why LIBSVM's options cannot describe this problem, or "" if they can."""
    lacking = {
        "a hard margin": math.isinf(problem.C),
        "row weights": problem.arguments["sample_weight"] is not None,
        "another intercept or loss": (problem.intercept, problem.loss) != ("free", "hinge"),
        "class weights but for c-svc": problem.svm != "c-svc" and bool(class_factors(problem)),
        "a callable kernel": callable(problem.kernel),
    }
    return next((f"LIBSVM's options cannot state {what}" for what in lacking if lacking[what]), "")


def options(problem: Problem) -> str:
    words = [f"-s {_TYPES.index(problem.svm)}", f"-t {_KERNELS.index(problem.kernel)}"]
    for name in (*own_numbers(problem), *problem.kernel_parameters):
        words.append(f"{_FLAGS[name]} {getattr(problem, name)!r}")
    factors = class_factors(problem) or {}
    return " ".join(words + [f"-w{label} {float(factor)!r}" for label, factor in factors.items()])


def data_lines(problem: Problem) -> Iterator[str]:
    labels = problem.y if problem.is_regressor else problem.y.astype(int)
    return _lines(problem.X, labels.tolist(), is_gram=problem.kernel == "precomputed")


def point_lines(problem: Problem, points: Matrix) -> Iterator[str]:
    """Points to predict. The format needs a label, so each has a 0."""
    return _lines(points, [0] * points.shape[0], is_gram=problem.kernel == "precomputed")


def _lines(X: Matrix, labels: list[float], is_gram: bool) -> Iterator[str]:
    """Yield LIBSVM lines, without zeros.

    A row of a kernel matrix keeps them, and starts with `0:i`.
    """
    for row, label in enumerate(labels):
        if is_sparse(X):
            held = slice(X.indptr[row], X.indptr[row + 1])
            columns, values = X.indices[held], X.data[held]
        else:
            columns = np.arange(X.shape[1]) if is_gram else np.flatnonzero(X[row])
            values = X[row, columns]
        start = f"{label!r} 0:{row + 1}" if is_gram else repr(label)
        entries = map("{}:{!r}".format, (columns + FIRST_INDEX).tolist(), values.tolist())
        yield " ".join([start, *entries]) + "\n"
