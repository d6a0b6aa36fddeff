"""Small made-up cases, each of which catches one kind of mistake."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np
from numpy.random import RandomState

from qp_svm import Problem
from validation.cases.case import Case
from validation.cases.shapes import (
    SOME_ZERO,
    UNEVEN,
    Data,
    blobs,
    grid,
    laplacian,
    moons,
    rings,
    scaled,
    with_rows,
)

OVERLAP = blobs(1, 8, 12, gap=1.5)
APART = blobs(2, 7, 9, gap=5)
RINGS = rings(3, 8, 12, noise=0.7)
MOONS = moons(4, 11, 7, noise=0.15)


def synthetic_cases() -> Iterator[Case]:
    for family in (_linear, _units, _degenerate, _hard, _rbf, _poly, _precomputed, _weights):
        yield from family()


def cases_with_every_alpha_at_C() -> Iterator[Case]:
    """Return the cases that the thorough suite has in place of the "tiny-C" ones.

    In those, a solver with a tolerance of 1e-3 cannot tell which rows are at C. Here the classes
    have equal sizes, so every row is at C.
    """
    reason = "Every α is C, and below the usual cut-off of 1e-5."
    yield _rbf_case("rbf-tiny-C-balanced", reason, rings(29, 8, 8, noise=0.5), 1e-6, 0.4)
    reason = "Every α is C: b is an interval, and 0 is not in it."
    yield _case("linear-b-interval-off-0", reason, scaled(blobs(30, 6, 6, 2), 1, shift=20), 0.01)
    X, y = blobs(31, 6, 6, 0)
    tight_and_wide = (X * np.where(y > 0, 0.1, 3)[:, None]).round(3), y
    yield _rbf_case("rbf-b-interval-off-0", reason, tight_and_wide, 0.24, 0.5)


def _case(name: str, reason: str, data: Data, C: float, **parameters: Any) -> Case:
    return Case(name, reason, Problem(*data, C=C, **parameters))


def _rbf_case(name: str, reason: str, data: Data, C: float, gamma: float, **more: Any) -> Case:
    return _case(name, reason, data, C, kernel="rbf", gamma=gamma, **more)


def _linear() -> Iterator[Case]:
    yield _case("linear-overlap", "The typical case: free and bounded vectors.", OVERLAP, 1)
    yield _case("linear-separable", "No α reaches C, and most α are 0.", APART, 10)
    yield _case("linear-C-0.3", "It catches a C that is ignored or rescaled.", OVERLAP, 0.3)
    yield _case("linear-C-7", "A C fixed at 1 is too small here.", blobs(5, 9, 6, 1.5), 7)
    yield _case("linear-tiny-C", "Every α is below the usual cut-off of 1e-5.", OVERLAP, 1e-6)
    yield _case("linear-huge-C", "α of 1e6 must cancel to a w near 1.", blobs(6, 6, 8, 1.5), 1e6)
    yield _case(
        "linear-huge-C-separable",
        "Cut-offs that grow with C lose every support vector.",
        APART,
        1e8,
    )
    yield _case(
        "linear-imbalance", "With 4 rows against 26, Σy is far from 0.", blobs(7, 4, 26, 2), 2
    )
    yield _case("linear-lone-positive", "One class is a single row.", blobs(8, 1, 11, 3), 5)
    yield _case("linear-wide", "More features than rows.", blobs(9, 5, 7, gap=2, features=40), 0.03)
    yield _case("linear-one-feature", "X is one column.", blobs(10, 7, 5, 2, features=1), 2)
    yield _case(
        "linear-square-X", "A transposed X raises no error.", blobs(11, 3, 5, 2, features=8), 0.2
    )
    yield _case(
        "linear-sixty-rows", "It catches a solver that stops early.", blobs(12, 27, 33, 2, 5), 2
    )
    yield _case(
        "linear-no-free-vector", "Every α is 0 or C: b is an interval.", blobs(13, 7, 7, 2), 0.01
    )
    X, y = OVERLAP
    order = np.argsort(y, kind="stable")
    yield _case("linear-sorted-labels", "Neighbouring rows share a label.", (X[order], y[order]), 3)
    X, y = APART
    deepest = np.argsort(-X.sum(axis=1))[:2]
    yield _case(
        "linear-outliers-at-ends",
        "The first and last support vectors are at C, so b cannot be computed from them.",
        (np.vstack([X[deepest[0]] + 0.5, X, X[deepest[1]] + 0.25]).round(2), np.r_[-1, y, -1]),
        0.5,
    )


def _units() -> Iterator[Case]:
    yield _case(
        "linear-large-units",
        "Features × 1000 make α about 1e-6, under absolute thresholds.",
        scaled(APART, 1000),
        1,
    )
    yield _case(
        "linear-small-units",
        "Features / 1000 make the kernel about 1e-6, so adding a little to its diagonal fails.",
        scaled(OVERLAP, 0.001),
        1e6,
    )
    yield _case(
        "linear-mixed-units",
        "One feature is far larger than the other.",
        scaled(OVERLAP, [100, 0.1]),
        1,
    )
    yield _case(
        "linear-far-from-origin",
        "b is large: it catches a b that is left out or penalised.",
        scaled(OVERLAP, 1, shift=100),
        1,
    )
    yield _rbf_case("rbf-large-units", "γ is 4e-7, not near 1.", scaled(RINGS, 1000), 3, 4e-7)
    yield _rbf_case(
        "rbf-far-from-origin",
        "‖x‖² + ‖z‖² − 2x·z cancels: single precision fails.",
        scaled(RINGS, 1, shift=10_000),
        3,
        0.4,
    )


def _degenerate() -> Iterator[Case]:
    twice = with_rows(blobs(14, 4, 5, 2), list(range(9)))
    yield _case("linear-duplicates", "Every row twice: α is not unique.", twice, 1.5)
    yield _rbf_case("rbf-duplicates", "Equal rows make even this kernel singular.", twice, 4, 0.3)
    clash = with_rows(blobs(15, 5, 6, 3), [0, 1, 2], sign=-1)
    yield _case("linear-contradictions", "Three rows have both labels.", clash, 2)
    yield _rbf_case("rbf-contradictions", "Pairs of zero curvature must reach C.", clash, 5, 0.3)
    X, y = blobs(16, 6, 8, 2)
    yield _case(
        "linear-redundant-features",
        "A zero, a constant and a repeated column.",
        (np.column_stack([X, 0 * y, 0 * y + 3, X[:, 0]]), y),
        1,
    )
    yield _case(
        "linear-zero-row", "K(x, x) is 0 for one row.", (np.vstack([[0, 0], X]), np.r_[1, y]), 2
    )
    yield _case(
        "linear-identical-rows",
        "One point five times.",
        (np.ones((5, 2)), np.r_[1, -1, 1, 1, -1]),
        3,
    )
    square = grid(2)
    yield _case("linear-xor", "No line helps: w = 0, all α at C.", (square, np.r_[1, -1, -1, 1]), 2)
    X = grid(4)
    halves = X, np.where(X[:, 0] >= 1, 1, -1)
    yield _case("linear-grid-ties", "Eight rows on the margins of a plane.", halves, 10)
    yield _rbf_case(
        "rbf-checkerboard", "Many steps are equally good.", (X, (-1.0) ** X.sum(axis=1)), 10, 1.5
    )


def _hard() -> Iterator[Case]:
    yield _case("hard-linear", "No upper bound on α.", APART, inf)
    yield _case(
        "hard-small-units",
        "α is far above 1,000, so C = 1000 cannot replace infinity.",
        scaled(blobs(28, 3, 5, gap=4), 0.01),
        inf,
    )
    yield _case("hard-wide", "More features than rows.", blobs(17, 6, 4, 1, features=25), inf)
    yield _case("hard-large-units", "Every α is about 1e-6.", scaled(APART, 1000), inf)
    yield _rbf_case("hard-rbf", "Distinct rows are always separable.", MOONS, inf, 2)
    yield _rbf_case("hard-rbf-imbalance", "b is far from 0.", rings(18, 4, 12, 0.2), inf, 0.3)
    yield _case(
        "hard-poly",
        "A circle is a plane in the quadratic features.",
        rings(19, 6, 9, 0.2),
        inf,
        kernel="poly",
        degree=2,
        gamma=1,
        coef0=1,
    )


def _rbf() -> Iterator[Case]:
    yield _rbf_case(
        "rbf-six-points", "Small enough to follow by hand.", blobs(20, 2, 4, 1.5), 2, 0.3
    )
    yield _rbf_case("rbf-rings", "The typical case: free and bounded vectors.", RINGS, 3, 0.4)
    yield _rbf_case("rbf-moons", "At γ = 3, γ and σ are far apart.", MOONS, 1, 3)
    yield _rbf_case("rbf-overlap", "Bounded vectors lie far from the margin.", OVERLAP, 5, 0.2)
    yield _rbf_case("rbf-C-0.4", "It catches a C that is ignored or rescaled.", RINGS, 0.4, 0.25)
    yield _rbf_case("rbf-tiny-C", "Every α is below the usual cut-off of 1e-5.", RINGS, 1e-6, 0.4)
    yield _rbf_case("rbf-huge-C", "Cut-offs that grow with C lose every α.", MOONS, 1e8, 2)
    yield _rbf_case(
        "rbf-small-gamma",
        "K is nearly all ones, so adding to its diagonal fails.",
        OVERLAP,
        1e4,
        1e-4,
    )
    yield _rbf_case("rbf-large-gamma", "K is nearly the identity.", RINGS, 2, 30)
    yield _rbf_case("rbf-imbalance", "Σy and b are far from 0.", blobs(21, 4, 24, 2), 4, 0.3)
    yield _rbf_case(
        "rbf-no-free-vector", "Every α is C: b is an interval.", rings(22, 6, 6, 0.3), 0.1, 0.4
    )
    yield _rbf_case("rbf-wide", "More features than rows.", blobs(23, 5, 8, 3, 30), 1.5, 0.02)
    yield _rbf_case(
        "rbf-sixty-rows", "It catches a solver that stops early.", moons(24, 26, 34, 0.3), 10, 2
    )
    X, y = APART
    yield _rbf_case(
        "rbf-outliers-at-ends",
        "The first and last support vectors are at C, so b cannot be computed from them.",
        (np.vstack([X[y > 0].mean(axis=0), X, X[y < 0].mean(axis=0)]).round(2), np.r_[-1, y, 1]),
        2,
        0.1,
    )


def _poly() -> Iterator[Case]:
    for name, reason, data, C, degree, gamma, coef0 in [
        ("quadratic", "The textbook kernel (x·z + 1)².", RINGS, 0.5, 2, 1, 1),
        ("cubic", "γ, coef0 and the degree all differ.", MOONS, 2, 3, 0.5, 1.5),
        ("homogeneous", "coef0 = 0, where many solvers assume 1.", MOONS, 3, 3, 0.7, 0),
        ("degree-1", "An affine kernel: coef0 must cancel.", OVERLAP, 1, 1, 2, 3),
        ("degree-5", "Kernel values span several powers of ten.", RINGS, 1, 5, 0.5, 1),
        ("imbalance", "Σy and b are far from 0.", rings(25, 4, 18, 0.6), 4, 2, 0.25, 2),
    ]:
        kernel = {"kernel": "poly", "degree": degree, "gamma": gamma, "coef0": coef0}
        yield _case(f"poly-{name}", reason, data, C, **kernel)


def _precomputed() -> Iterator[Case]:
    X, y = RINGS
    yield _case(
        "precomputed-laplacian",
        "The kernel is given only as a matrix.",
        (laplacian(X), y),
        2,
        kernel="precomputed",
    )
    random = RandomState(26)
    counts = random.randint(0, 3, size=(14, 3))
    yield _case(
        "precomputed-intersection",
        "A singular Gram matrix of whole numbers.",
        (np.minimum(counts[:, None], counts).sum(axis=2), random.permutation([1] * 6 + [-1] * 8)),
        1.5,
        kernel="precomputed",
    )


def _weights() -> Iterator[Case]:
    yield _case("weights-linear", "Each row has its own C.", OVERLAP, 0.5, sample_weight=UNEVEN)
    yield _rbf_case("weights-rbf", "Each row has its own C.", RINGS, 1, 0.4, sample_weight=UNEVEN)
    yield _case("weights-zero", "Rows of weight 0 have α = 0.", OVERLAP, 1, sample_weight=SOME_ZERO)
    X, y = blobs(7, 4, 26, 2)
    yield _case(
        "weights-balanced",
        "Class weights undo an imbalance.",
        (X, y),
        0.2,
        sample_weight=np.where(y > 0, 6.5, 1),
    )
    yield _rbf_case(
        "weights-extreme",
        "Weights from 1e-3 to 1e3.",
        RINGS,
        1,
        0.4,
        sample_weight=np.resize([0.001, 1, 1000], 20),
    )
