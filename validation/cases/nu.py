"""Cases for ν-SVC and the one-class SVM, each of which catches one kind of mistake."""

from collections.abc import Iterator

import numpy as np

from validation.cases.case import Case, Row, cases_from
from validation.cases.real import standard, two_classes
from validation.cases.shapes import (
    CUBIC,
    SOME_ZERO,
    UNEVEN,
    blobs,
    grid,
    laplacian,
    moons,
    rbf,
    scaled,
    with_rows,
)
from validation.cases.synthetic import APART, MOONS, OVERLAP, RINGS

_TWICE = with_rows(blobs(14, 4, 5, 3), list(range(9)))
_PRECOMPUTED = {"kernel": "precomputed"}


def nu_svc_cases() -> Iterator[Case]:
    from sklearn import datasets

    four = np.array([[1], [3], [-1], [-3]]), np.r_[1, 1, -1, -1]
    points, clash = grid(4), with_rows(blobs(15, 5, 6, 3), [0, 1, 2], sign=-1)
    halves = points, np.where(points[:, 0] >= 2, 1, -1)
    iris = two_classes(datasets.load_iris(), 2, 1)
    wine = standard(two_classes(datasets.load_wine(), 1, 2))
    rows: list[Row] = [
        (
            "two-points",
            "Small enough to follow by hand.",
            (np.array([[0, 1], [2, 2]]), np.r_[-1, 1]),
            {},
        ),
        ("rho-interval", "No free vector: every ρ from 2 to 6 is optimal.", four, {"nu": 0.5}),
        ("overlap", "The typical case: free and bounded vectors.", OVERLAP, {"nu": 0.65}),
        ("separable", "ν forces slack where none is needed.", APART, {"nu": 0.4}),
        ("small-nu", "No α reaches 1: it is the hard margin.", APART, {"nu": 0.02}),
        ("largest-nu", "The smaller class is all at its bound.", OVERLAP, {"nu": 0.8}),
        ("nu-1", "Every α is 1, and ρ has no upper end.", blobs(13, 7, 7, 2), {"nu": 1}),
        (
            "no-free-vector",
            "νn/2 is whole: b and ρ are intervals.",
            blobs(41, 8, 8, 3),
            {"nu": 0.75},
        ),
        (
            "imbalance",
            "Each class holds νn/2, whatever its size.",
            blobs(7, 4, 26, 3),
            {"nu": 0.23},
        ),
        ("wide", "More features than rows.", blobs(9, 5, 7, 2, features=40), {}),
        ("one-feature", "X is one column.", blobs(10, 7, 5, 3, features=1), {"nu": 0.55}),
        ("sixty-rows", "It catches a solver that stops early.", blobs(12, 27, 33, 3, 5), {}),
        ("large-units", "Features × 1000 make ρ about 1e7.", scaled(APART, 1000), {}),
        (
            "small-units",
            "Features / 100 put ρ near an absolute tolerance.",
            scaled(APART, 0.01),
            {},
        ),
        ("far-from-origin", "b is large beside the margin.", scaled(APART, 1, shift=100), {}),
        ("duplicates", "Every row twice: α is not unique.", _TWICE, {}),
        ("grid-ties", "Eight rows on the margins of a plane.", halves, {"nu": 0.3}),
        ("contradictions", "Rows with both labels use up most of ν.", clash, rbf(0.3, nu=0.6)),
        ("rbf-rings", "The typical case, with a kernel.", RINGS, rbf(0.4)),
        ("rbf-moons", "At γ = 3, γ and σ are far apart.", MOONS, rbf(3, nu=0.6)),
        ("rbf-thin-margin", "ρ is small, and f is divided by it.", OVERLAP, rbf(0.3, nu=0.35)),
        ("rbf-sixty-rows", "Many steps are needed.", moons(24, 26, 34, 0.3), rbf(2, nu=0.32)),
        ("poly-cubic", "γ, coef0 and the degree all differ.", MOONS, CUBIC),
        (
            "precomputed",
            "The kernel is given only as a matrix.",
            (laplacian(RINGS[0]), RINGS[1]),
            _PRECOMPUTED,
        ),
        ("weights", "n counts the rows by weight.", RINGS, rbf(0.4, sample_weight=UNEVEN)),
        (
            "weights-zero",
            "Rows of weight 0 have α = 0.",
            RINGS,
            rbf(0.4, nu=0.2, sample_weight=SOME_ZERO),
        ),
        ("iris-raw", "Overlapping species, measured to one decimal.", iris, {"nu": 0.25}),
        ("wine-scaled-rbf", "Real data, with a kernel.", wine, rbf(0.1, nu=0.2)),
    ]
    yield from cases_from("nu-svc", rows, svm="nu-svc", nu=0.45)


def one_class_cases() -> Iterator[Case]:
    from sklearn import datasets

    cloud, close = OVERLAP, (np.array([[1, 2, 3.0], [1, 2, 3.1], [1, 2, 3.2]]), np.ones(3))
    lattice, wine = (grid(4) + 1, np.ones(16)), standard(two_classes(datasets.load_wine(), 1, 2))
    rows: list[Row] = [
        ("three-points", "Σα < 1, and two rows lie on the boundary.", close, rbf(0.3, nu=0.02)),
        ("linear", "A plane separates the rows from the origin.", scaled(cloud, 1, 2), {}),
        ("linear-origin-inside", "The rows surround the origin: w = 0 and ρ = 0.", RINGS, {}),
        (
            "linear-far-from-origin",
            "ρ is far larger than the spread of f.",
            scaled(cloud, 1, 100),
            {},
        ),
        ("linear-large-units", "Features × 1000 make ρ 1e8.", scaled(cloud, 1000, 2000), {}),
        (
            "linear-small-units",
            "Features / 100 put f near an absolute tolerance.",
            scaled(cloud, 0.01, 0.02),
            {},
        ),
        ("linear-grid-ties", "Symmetry puts several rows on the boundary.", lattice, {"nu": 0.3}),
        ("linear-wide", "More features than rows.", blobs(9, 5, 7, 2, features=40), {}),
        ("rbf", "The typical case: free and bounded vectors.", cloud, rbf(0.2)),
        ("rbf-one-feature", "X is one column.", blobs(10, 7, 5, 2, features=1), rbf(0.5)),
        ("rbf-small-nu", "No α reaches 1, and no row is outside.", cloud, rbf(0.2, nu=0.03)),
        ("rbf-large-nu", "Nearly every α is 1.", cloud, rbf(0.2, nu=0.93)),
        ("rbf-nu-1", "Every α is 1, and ρ has no upper end.", cloud, rbf(0.2, nu=1)),
        ("rbf-no-free-vector", "νn is whole: ρ is an interval.", cloud, rbf(0.2, nu=0.9)),
        ("rbf-large-gamma", "K is nearly the identity: all α are alike.", RINGS, rbf(30)),
        ("rbf-small-gamma", "K is nearly all ones, and f nearly flat.", cloud, rbf(1e-3)),
        ("rbf-duplicates", "Every row twice: α is not unique.", _TWICE, rbf(0.3)),
        ("rbf-identical-rows", "One point five times.", (np.ones((5, 2)), np.ones(5)), rbf(1)),
        ("rbf-sixty-rows", "Many steps are needed.", moons(24, 26, 34, 0.3), rbf(2, nu=0.22)),
        ("poly-cubic", "γ, coef0 and the degree all differ.", scaled(MOONS, 1, 1), CUBIC),
        (
            "precomputed",
            "The kernel is given only as a matrix.",
            (laplacian(RINGS[0]), RINGS[1]),
            _PRECOMPUTED,
        ),
        ("weights", "n counts the rows by weight.", cloud, rbf(0.2, sample_weight=UNEVEN)),
        ("weights-zero", "Rows of weight 0 have α = 0.", cloud, rbf(0.2, sample_weight=SOME_ZERO)),
        ("wine-scaled-rbf", "Real data, with a kernel.", wine, rbf(0.05, nu=0.1)),
    ]
    yield from cases_from("one-class", rows, svm="one-class", nu=0.33)
