"""Small cases of the thorough suite, with input that a textbook solver need not expect."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.formulations import ADAPTERS
from validation.cases import drawing
from validation.cases.case import Case, prefix_of
from validation.cases.drawing import UNIT, Dice


def unusual_cases(svm: str) -> Iterator[Case]:
    yield _pixels(svm, "linear", C=0.0005)
    yield _pixels(svm, "rbf", C=1.5, gamma=0.00005)
    if svm == "c-svc":
        yield _negative_curvature()


def _pixels(svm: str, kernel: str, C: float, **parameters: Any) -> Case:
    name, task = f"{prefix_of(svm, multiclass=False)}pixels-{kernel}", ADAPTERS[svm].task
    dice, shape = Dice(name), (17, 19)
    X = np.where(dice.some(25, shape), dice.numbers(1, 160, shape), 0)
    stated: dict[str, Any] = {"svm": svm, "C": C, "nu": 0.6, "epsilon": 1, "kernel": kernel}
    if task == "regression":
        stated |= {"y": drawing.targets(dice, X), "C": 4 * C}
    elif task == "classification":
        stated["y"] = drawing.labels(dice, X, 2, blur=2 * UNIT)
    reason = "X holds the grey levels of pictures. A use check also gives them as uint8."
    return Case(name, reason, Problem(X, **stated, **parameters))


def _negative_curvature() -> Case:
    """Return a case whose dual rises all the way to α = C, which is then its only optimum."""
    problem = Problem([[0.9], [2]], [1, -1], C=1.5, kernel="sigmoid", gamma=1, coef0=0)
    reason = "The sigmoid kernel makes η = K₁₁ + K₂₂ − 2 K₁₂ negative. Both α must go to C."
    return Case("sigmoid-negative-eta", reason, problem, needs="indefinite kernel")
