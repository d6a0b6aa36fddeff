"""Cases with more than two classes. A C-SVC uses each case's C, and a ν-SVC uses its ν."""

from collections.abc import Iterator
from math import inf

import numpy as np

from qp_svm.formulations import ADAPTERS
from validation.cases.case import Case, Row, cases_from, prefix_of
from validation.cases.real import standard
from validation.cases.shapes import (
    CUBIC,
    SOME_ZERO,
    UNEVEN,
    blobs,
    clusters,
    laplacian,
    rbf,
    scaled,
)


def multiclass_cases(svm: str) -> Iterator[Case]:
    from sklearn.datasets import load_iris, load_wine

    three = X, y = clusters(51, [6, 7, 7], radius=2)
    order = np.argsort(-y, kind="stable")
    corners = np.array([[0, 0], [2, 0], [0, 3]]), np.arange(3)
    # Each class is a long thin arm, so that the three boundaries leave a triangle between them.
    arms = np.array([[2, -1], [2, 6], [0, 2], [-6, -1], [-2, -1], [4, -5]]), np.repeat(range(3), 2)
    line = np.array([[0], [1], [4], [5], [2], [3]]), np.repeat(range(3), 2)
    shared = np.vstack([X, np.full((3, 2), 1.5)]), np.r_[y, 0, 1, 2]
    wide = scaled(blobs(78, 6, 6, 2, features=16), 0.3)[0], np.arange(12) % 3
    twice = np.vstack([X[:10]] * 2), np.tile(y[:10], 2)
    rows: list[Row] = [
        ("three-points", "One row for each class: small enough to follow.", corners, {"C": 2}),
        ("three", "The typical case, with the classes in mixed order.", three, {"C": 2}),
        (
            "descending",
            "The classes appear in the reverse of their order.",
            (X[order], y[order]),
            {},
        ),
        ("four", "It catches six pairs in the wrong order.", clusters(52, [5, 6, 4, 7], 3), {}),
        ("six", "Fifteen pairs, of unequal sizes.", clusters(53, [3, 6, 4, 7, 5, 4], 6), rbf(0.1)),
        ("tied-vote", "Between the three boundaries each class has one vote.", arms, {"C": 10}),
        ("in-a-line", "No line separates the middle class from the rest.", line, {"C": 10}),
        ("imbalance", "One class is a single row.", clusters(54, [14, 1, 6], 3), {"nu": 0.1}),
        (
            "no-free-vector",
            "A pair's b, or its ρ, is an interval.",
            clusters(55, [5] * 3, 3),
            {"C": 0.001, "nu": 0.8},
        ),
        ("wide", "More features than rows, so that most rows are free.", wide, {"C": 2}),
        ("duplicates", "Every row twice: α is not unique.", twice, {}),
        ("contradictions", "One point has all three labels.", shared, rbf(0.3, C=3)),
        ("rbf", "The typical case, with a kernel.", three, rbf(0.3, C=3)),
        ("rbf-narrow", "Most rows are free.", clusters(63, [5, 6, 5], 2), rbf(1.2, C=1.5)),
        ("poly-cubic", "γ, coef0 and the degree all differ.", ((X / 4).round(2), y), CUBIC),
        (
            "precomputed",
            "Each pair takes its own rows and columns.",
            (laplacian(X), y),
            {"kernel": "precomputed"},
        ),
        ("weights", "Each row has its own C.", three, rbf(0.3, nu=0.25, sample_weight=UNEVEN)),
        (
            "weights-zero",
            "Rows of weight 0 have α = 0.",
            three,
            rbf(0.3, nu=0.25, sample_weight=SOME_ZERO),
        ),
        ("iris-raw", "A first exercise.", load_iris(return_X_y=True), {"nu": 0.25}),
        ("wine-scaled-rbf", "Real data.", standard(load_wine(return_X_y=True)), rbf(0.1, nu=0.2)),
    ]
    if ADAPTERS[svm].can_be_hard:
        rows.append(("hard", "No upper bound on α.", clusters(56, [4, 5, 4], 5), {"C": inf}))
    prefix = prefix_of(svm, multiclass=True).removesuffix("-")
    yield from cases_from(prefix, rows, svm=svm, nu=0.55)
