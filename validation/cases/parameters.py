"""Ordinary cases in which the weights and the polynomial's parameters are not at their defaults.

The two-class C-SVC has such cases in `basic.py`, and gets only its class weights from here. The
seeds were chosen so that each case is ordinary, and its optimum moves if the parameter is ignored.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.formulations import ADAPTERS
from validation.cases import drawing
from validation.cases.case import Case, prefix_of
from validation.cases.drawing import UNIT, Dice

_REASONS = {
    "weights-linear": "Each row has its own weight.",
    "weights-rbf": "Each row has its own weight.",
    "poly": "γ, coef0 and the degree are none of the usual defaults.",
    "class-weights-linear": "It catches class weights that are ignored or swapped.",
    "class-weights-rbf": "It catches class weights that are ignored or swapped.",
    "both-weights": "A row's weight and its class's weight multiply.",
}
# The outer keys are the starts of the cases' names. A ν-SVC gets no class weights, since LIBSVM
# and scikit-learn ignore them for that problem.
_SEEDS: dict[str, dict[str, int]] = {
    "": {"class-weights-linear": 3, "class-weights-rbf": 52, "both-weights": 0},
    "classes-": {"weights-linear": 4, "weights-rbf": 2, "class-weights-linear": 132},
    "nu-svc-": {"weights-linear": 0, "weights-rbf": 0, "poly": 0},
    "nu-svc-classes-": {"weights-linear": 1, "weights-rbf": 1, "poly": 3},
    "svr-": {"weights-linear": 4, "weights-rbf": 1, "poly": 1},
    "nu-svr-": {"weights-linear": 2, "weights-rbf": 2, "poly": 1},
    "one-class-": {"weights-linear": 2, "weights-rbf": 0, "poly": 2},
}


def parameter_cases(svm: str, multiclass: bool) -> Iterator[Case]:
    for ending, seed in _SEEDS[prefix_of(svm, multiclass)].items():
        yield _case(svm, multiclass, ending, seed)


def _case(svm: str, multiclass: bool, ending: str, seed: int) -> Case:
    name, kind = f"{prefix_of(svm, multiclass)}basic-{ending}", ADAPTERS[svm]
    dice, rows = Dice(f"{name}-{seed}"), 15 if multiclass else 14
    stated: dict[str, Any] = {"svm": svm, "C": 1.5, "nu": 0.6, "epsilon": 0.3}
    if ending.endswith("linear"):  # as many features as rows, so that most rows are free
        points = drawing.cloud(dice, rows, 18)
        stated["X"] = points // 3 / UNIT
    elif ending == "poly":
        points = drawing.cloud(dice, rows, 8)
        stated |= {"X": points // 3 / UNIT, "kernel": "poly"}
        stated |= {"degree": 2, "gamma": 0.6, "coef0": 0.4}
    else:
        points = drawing.cloud(dice, rows, 3)
        stated |= {"X": points / UNIT, "kernel": "rbf", "gamma": 0.7}

    if kind.task == "regression":
        stated |= {"y": (drawing.targets(dice, points) / 8).round(2), "C": 0.8}
    elif kind.task == "classification":
        stated["y"] = drawing.labels(dice, points, 3 if multiclass else 2, blur=2 * UNIT)
    if "class" in ending or ending == "both-weights":
        stated["class_weight"] = dict(zip(np.unique(stated["y"]), [2, 0.4, 0.7], strict=False))
    if ending.startswith(("weights", "both")):
        stated["sample_weight"] = dice.numbers(1, 8, rows) / 4
    return Case(name, _REASONS[ending], Problem(**stated))
