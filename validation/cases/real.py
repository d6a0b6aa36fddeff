"""Cases on the real data that scikit-learn bundles, both raw and scaled."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from qp_svm import Problem
from validation.cases.case import Case
from validation.cases.shapes import Data


def real_cases() -> Iterator[Case]:
    from sklearn import datasets

    iris = two_classes(datasets.load_iris(), 2, 1)
    setosa = two_classes(datasets.load_iris(), 0, 1)
    wine = two_classes(datasets.load_wine(), 1, 2)
    cancer = two_classes(datasets.load_breast_cancer(), 1, 0)
    digits = two_classes(datasets.load_digits(), 8, 3)
    rbf, cubic = {"kernel": "rbf"}, {"kernel": "poly", "degree": 3, "coef0": 1}
    table: list[tuple[str, str, Data, dict[str, Any]]] = [
        ("iris-raw", "Overlapping species, measured to one decimal: ties.", iris, {"C": 1}),
        ("iris-raw-hard", "Setosa is separable.", setosa, {"C": inf}),
        ("iris-scaled-rbf", "A first exercise.", standard(iris), {**rbf, "C": 10, "gamma": 0.25}),
        ("wine-raw", "Features from 0.1 to 1,000.", wine, {"C": 1}),
        ("wine-scaled", "The same wines, well conditioned.", standard(wine), {"C": 0.5}),
        ("wine-scaled-poly", "Real data, cubic kernel.", standard(wine), {**cubic, "gamma": 0.1}),
        (
            "cancer-raw",
            "So ill-conditioned that established solvers stop too early.",
            cancer,
            {"C": 1},
        ),
        (
            "cancer-raw-rbf",
            "Two large features decide every distance.",
            cancer,
            {**rbf, "gamma": 1e-5},
        ),
        ("cancer-scaled", "The usual way to use this data.", standard(cancer), {"C": 1}),
        (
            "cancer-scaled-rbf",
            "Over a hundred support vectors.",
            standard(cancer),
            {**rbf, "C": 2, "gamma": 0.03},
        ),
        ("digits-raw", "Eights against threes: whole numbers, empty columns.", digits, {"C": 0.01}),
        (
            "digits-scaled-rbf",
            "64 features between 0 and 1.",
            (digits[0] / 16, digits[1]),
            {**rbf, "C": 5, "gamma": 0.2},
        ),
    ]
    for name, reason, data, parameters in table:
        yield Case(name, reason, Problem(*data, **parameters))


def two_classes(bundle: Any, positive: int, negative: int) -> Data:
    rows = np.isin(bundle.target, [positive, negative])
    return bundle.data[rows], np.where(bundle.target[rows] == positive, 1, -1)


def standard(data: Data) -> Data:
    """Scale each column to mean 0 and variance 1. Rounding makes it the same on every machine."""
    X, y = data
    return ((X - X.mean(axis=0)) / X.std(axis=0)).round(4), y
