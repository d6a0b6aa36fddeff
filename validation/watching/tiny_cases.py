"""The tiny cases on which a failing solver is run line by line.

No two of their numbers agree by chance, so a value tells which variable holds it.
Each optimum has rows with α = 0, rows with α = C and rows well between, and its b is far from 0.
"""

import math
from collections.abc import Iterator
from typing import Any

from qp_svm import Problem
from qp_svm.kernels import gram
from validation.cases import Case

_Y = [1, -1, -1, 1, 1, -1, 1]  # The labels are not sorted, so we notice if a solver sorts the rows.
_OVERLAPPING = [
    ([-0.26, 0.82, -1.07, 1.49, 2.1, -1.13, 2.7], [-0.24, -1.09, 0.84, 0.47, -0.37, -1.16, 0.6]),
    ([1.58, 1.93, -0.42, 2.35, 2.49, 0.41, 1.31], [-0.4, 0.5, -1.18, -0.03, 1.22, -1.63, 1.91]),
    ([-1.33, -2.44, -0.7, 0.38, 2.34, 0.18, 0.79], [1.0, 0.39, 1.64, 1.3, 0.37, 0.16, -0.02]),
]
_SEPARABLE = [
    ([2.73, 0.82, -1.07, 1.49, 2.1, -1.13, 0.31], [1.36, -1.09, 0.84, 0.47, -0.37, -1.16, 1.92]),
    ([1.58, -0.63, -0.42, 2.35, 2.49, 0.41, 0.77], [-0.4, 0.5, -1.18, -0.03, 1.22, -1.63, 1.21]),
]
_C = 1.7
_WEIGHTS = [1.3, 0.6, 0.45, 1.0, 0.2, 1.9, 0.8]
_KERNELS: dict[str, dict[str, Any]] = {
    "rbf": {"gamma": 0.3},
    "poly": {"degree": 2, "gamma": 0.6, "coef0": 0.7},
}


def kind_of(problem: Problem) -> tuple[str, bool, bool]:
    return problem.kernel_name, math.isinf(problem.C), problem.sample_weight is not None


def tiny_cases(like: Problem, fixed: dict[str, Any]) -> Iterator[Case]:
    """Yield cases with the kernel, margin and weights of `like`, and the settings in `fixed`."""
    kernel, is_hard, is_weighted = kind_of(like)
    settings = {"C": math.inf if is_hard else _C, **_KERNELS.get(kernel, {}), **fixed}
    if like.arguments["sample_weight"] is not None:
        settings["sample_weight"] = _WEIGHTS
    elif is_weighted:
        settings["class_weight"] = {-1: _WEIGHTS[1], 1: _WEIGHTS[0]}
    name = f"tiny-{kernel}-hard" if is_hard else f"tiny-{kernel}"
    if is_weighted:
        name += "-weighted"
    for number, features in enumerate(_SEPARABLE if is_hard else _OVERLAPPING, 1):
        X: Any = list(zip(*features, strict=True))
        if kernel == "precomputed":
            X = gram(Problem(X, _Y))
        problem = Problem(X, _Y, kernel=like.kernel, **settings)
        yield Case(f"{name}-{number}", "Small enough to watch line by line.", problem)
