"""Large but easy cases, and cases with many classes, large indexes or the sigmoid kernel.

Each size is a prime number, so code that works in blocks always has an incomplete last block.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qp_svm import Problem
from qp_svm.formulations import ADAPTERS
from validation.cases import drawing
from validation.cases.case import Case, prefix_of
from validation.cases.drawing import UNIT, Dice, with_mean_square
from validation.cases.shapes import CUBIC, rbf

_ROWS = "Over 1,024 rows, hundreds of support vectors, and a large batch of new points."
_FEATURES = "Over 256 features, and each of them matters."
_CLASSES = "Seventeen classes: over 128 pairs."
_INDEXES = "Indexes past 65,535, which 16 bits would take for others."
_SIGMOID = "The sigmoid kernel, on rows where it is positive definite."
SPARSE_FEATURES = 70_001


def large_cases(svm: str, multiclass: bool) -> Iterator[Case]:
    maker = _Maker(svm, multiclass)
    linear: dict[str, Any] = {"kernel": "linear"}
    yield maker.case("large-linear", _ROWS, 1061, 67, linear)
    yield maker.case("large-rbf", _ROWS, 1103, 131, rbf(0.7))
    if multiclass:
        yield maker.case("seventeen-linear", _CLASSES, 89, 47, linear, n_classes=17)
        yield maker.case("seventeen-rbf", _CLASSES, 103, 5, rbf(3), n_classes=17)
        return
    weights = Dice("weights").numbers(2, 8, 1039) / 4
    yield maker.case("large-weights", _ROWS, 1039, 29, linear | {"sample_weight": weights})
    yield maker.case("large-poly", _ROWS, 1031, 11, CUBIC | {"gamma": 0.2})
    yield maker.case("wide-linear", _FEATURES, 149, 263, linear)
    yield maker.case("wide-rbf", _FEATURES, 151, 269, rbf(0.6))
    yield maker.case("wide-poly", _FEATURES, 67, 271, CUBIC)
    if ADAPTERS[svm].can_be_hard:
        yield _hard_margin()
    sigmoid = {"kernel": "sigmoid", "gamma": 0.8}
    for name, rows, coef0 in [("sigmoid", 13, 0.1), ("sigmoid-negative-coef0", 11, -0.1)]:
        case = maker.case(name, _SIGMOID, rows, 53, sigmoid | {"coef0": coef0})
        yield replace(case, needs="sigmoid")
    yield _with_far_indexes(maker.case("far-indexes-linear", _INDEXES, 67, 41, linear))
    yield _with_far_indexes(maker.case("far-indexes-rbf", _INDEXES, 71, 43, rbf(1.2)))


class _Maker:
    """Makes cases for one kind of SVM. They are easy, because C is small and ν is large."""

    def __init__(self, svm: str, multiclass: bool) -> None:
        self.kind, self.prefix = ADAPTERS[svm], prefix_of(svm, multiclass)
        self.n_classes = 3 if multiclass else 2

    def case(
        self,
        name: str,
        reason: str,
        rows: int,
        features: int,
        stated: dict[str, Any],
        n_classes: int | None = None,
    ) -> Case:
        dice = Dice(self.prefix + name)
        points = drawing.cloud(dice, rows, features) + UNIT // 4
        if reason == _INDEXES:
            points = np.where(dice.some(40, points.shape), points, 0)
        usual: dict[str, Any] = {"svm": self.kind.name, "C": 1.5, "nu": 0.7}
        if self.kind.task == "regression":
            usual |= {"y": drawing.targets(dice, points), "C": 8, "epsilon": 4, "nu": 0.35}
        elif self.kind.task == "classification":
            usual["y"] = drawing.labels(dice, points, n_classes or self.n_classes)
        else:
            usual["nu"] = 0.35
        # An SVM without C needs large kernel values, or LIBSVM's absolute error is large beside f.
        is_enlarged = "C" not in self.kind.parameters and stated["kernel"] in ("linear", "poly")
        X = with_mean_square(points, 9 if is_enlarged else 1)
        return Case(self.prefix + name, reason, Problem(X, **usual | stated))


def _hard_margin() -> Case:
    dice = Dice("large-hard")
    points = drawing.cloud(dice, 1033, 31)
    y = drawing.labels(dice, points, 2)
    points[:, -1] = y * dice.numbers(UNIT, 2 * UNIT, len(y)) + UNIT
    return Case("large-hard", "Over 1,024 rows, and no bound on α.", Problem(points / UNIT, y, inf))


def _with_far_indexes(case: Case) -> Case:
    """Move the columns apart, in pairs whose indexes differ by 65,536.

    A solver that stores an index in 16 bits then confuses the two columns of each pair.
    """
    X = csr_array(case.problem.X)
    pairs, is_odd = np.divmod(X.indices, 2)
    columns = np.where(is_odd, 2**16, 0) + 199 * pairs
    wide = csr_array((X.data, columns, X.indptr), (X.shape[0], SPARSE_FEATURES)).sorted_indices()
    return replace(case, problem=case.problem.replace(X=wide), needs="sparse rows")
