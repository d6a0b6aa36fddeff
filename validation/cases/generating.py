"""Generated cases: 40 to 130 noisy rows, on which an SMO takes many more steps than there are rows.

A solver uses its shrinking, and drops rows from its cache, only in such a long run.

LIBSVM stops at an absolute error of 1e-3, while our tolerance is relative to the size of f. So that
LIBSVM passes safely, these cases make f large: they have large regression targets, and for a ν-SVC
or a one-class SVM they have large kernel values.
"""

from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.formulations import ADAPTERS
from validation.cases import drawing
from validation.cases.case import Case, prefix_of
from validation.cases.drawing import UNIT, Dice, with_mean_square

FEWEST_ROWS, MOST_ROWS = 40, 130

# The lengths of these two lists have no common factor, so every shape is used with every kernel.
_KERNELS = ("rbf", "linear", "poly", "rbf", "linear", "rbf", "precomputed")
_SHAPES = ("cloud", "scattered", "cloud", "lattice")
_REASONS = {
    "cloud": "Noisy rows: many more steps than rows.",
    "scattered": "Noisy rows that are mostly zeros, each in other places.",
    "lattice": "Noisy rows on a grid: steps tie, and rows may repeat.",
}


def generated_case(svm: str, multiclass: bool, seed: int, number: int) -> Case:
    """Return one generated case. The same arguments always give the same case."""
    name = f"{prefix_of(svm, multiclass)}generated-{seed}-{number}"
    dice, kind = Dice(name), ADAPTERS[svm]
    kernel, shape = _KERNELS[number % len(_KERNELS)], _SHAPES[number % len(_SHAPES)]
    rows, has_C = dice.number(FEWEST_ROWS, MOST_ROWS), "C" in kind.parameters
    points = _points(dice, shape, rows, kernel, has_C)

    stated: dict[str, Any] = {"svm": svm}
    if kind.task == "regression":
        stated["y"] = drawing.targets(dice, points)
        stated["C"] = dice.choice([20, 50, 100])
        stated["epsilon"] = dice.number(1, 5)
        stated["nu"] = dice.number(20, 70) / 100
    elif kind.task == "one-class":
        points[:, -1] = UNIT // 2  # Now a plane separates the rows from the origin.
        stated["nu"] = dice.number(10, 40) / 100
    else:
        stated["y"] = drawing.labels(dice, points, dice.number(3, 5) if multiclass else 2)
        stated["C"] = dice.choice([10, 30, 100, 300])
        if kernel == "precomputed" and shape == "lattice":
            stated["C"] = 10  # K is singular, and with a larger C we cannot judge f to 1e-6
        # A small ν gives a thin margin. Scaling X widens it, but not with an RBF kernel.
        stated["nu"] = (dice.number(65, 75) if kernel == "rbf" else dice.number(25, 45)) / 100
    stated |= _kernel(dice, kernel, points, has_C)
    if number % 5 == 4 and kind.can_be_hard:
        stated["class_weight"] = {label: dice.number(2, 12) / 8 for label in np.unique(stated["y"])}
    if number % 9 == 8 and has_C:
        stated["sample_weight"] = dice.numbers(1, 8, rows) / 4
    return Case(name, _REASONS[shape], Problem(**stated))


def _points(dice: Dice, shape: str, rows: int, kernel: str, has_C: bool) -> np.ndarray:
    draw = {"cloud": drawing.cloud, "lattice": drawing.lattice, "scattered": drawing.scattered}
    if shape == "scattered":
        features = dice.number(10, 20)
    else:
        features = dice.number(3, 5) if has_C else dice.number(5, 7)
    points = draw[shape](dice, rows, features)
    if kernel == "rbf" and has_C:
        return points
    if has_C and (kernel != "linear" or shape == "lattice"):
        return points
    # With few features, a few support vectors determine f, and their small errors can move f far.
    # So we add many features with small values. These also ensure that a ν-SVC has a margin.
    weak = draw[shape](dice, rows, rows * 2 // 3 if kernel == "linear" else 8) // 10
    return np.hstack([points, weak])


def _kernel(dice: Dice, kernel: str, points: np.ndarray, has_C: bool) -> dict[str, Any]:
    """Return the keywords of `Problem` that give X and the kernel."""
    if kernel == "rbf":
        gamma = dice.choice([0.25, 0.5, 1] if has_C else [1, 2])
        return {"X": with_mean_square(points, 1), "kernel": kernel, "gamma": gamma}
    if kernel == "linear":
        return {"X": with_mean_square(points, 0.5 if has_C else 400), "kernel": kernel}
    if kernel == "poly":
        return {
            "X": with_mean_square(points, 1 if has_C else 30),
            "kernel": kernel,
            "degree": dice.number(2, 3),
            "gamma": dice.choice([0.25, 0.5]),
            "coef0": dice.choice([0.5, 0.75]) if has_C else dice.choice([10, 15]),
        }
    shared = drawing.intersection_kernel(points)
    return {"X": shared / (10 * UNIT if has_C else 10), "kernel": kernel}
