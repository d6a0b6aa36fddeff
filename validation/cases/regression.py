"""Cases for ε-SVR and ν-SVR, each of which catches one kind of mistake."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import RandomState

from validation.cases.case import Case, Row, cases_from
from validation.cases.real import standard
from validation.cases.shapes import (
    CUBIC,
    SOME_ZERO,
    UNEVEN,
    grid,
    laplacian,
    plane,
    rbf,
    scaled,
    wave,
)

LINE, PLANE, WAVE = plane(31, 12, features=1), plane(32, 20), wave(33, 20)
THREE = np.array([[0], [1], [2]]), np.array([0, 2, 3])
STEPS = np.array([[0], [1], [2], [3]]), np.array([0, 1.2, 1.7, 3.5])


def epsilon_svr_cases() -> Iterator[Case]:
    X, y = PLANE
    rows: list[Row] = [
        ("zero-epsilon", "No tube: a row's α and α* are one variable.", PLANE, {"epsilon": 0}),
        ("zero-epsilon-rbf", "f passes through rows.", WAVE, rbf(1, C=20, epsilon=0)),
        (
            "wide-tube",
            "It catches an ε that is ignored or halved.",
            PLANE,
            {"C": 2, "epsilon": 1.3},
        ),
        ("all-inside", "No support vector: w = 0, and b is an interval.", PLANE, {"epsilon": 9}),
        ("all-inside-rbf", "No support vector to take b from.", WAVE, rbf(1, epsilon=3)),
        ("tube-just-fits", "Two rows touch the tube with α = 0.", THREE, {"epsilon": 1.5}),
        ("large-targets", "Targets × 1e6, with C and ε.", (X, 1e6 * y), {"C": 2e6, "epsilon": 2e5}),
        (
            "small-targets",
            "Targets / 1000, with C and ε: all numbers are near an absolute tolerance.",
            (X, (y / 1000).round(5)),
            {"C": 2e-3, "epsilon": 2e-4},
        ),
    ]
    yield from cases_from("svr", [*_shared(), *rows], svm="epsilon-svr", epsilon=0.2)


def nu_svr_cases() -> Iterator[Case]:
    X, y = PLANE
    rows: list[Row] = [
        ("largest-nu", "At ν = 1 the tube has no width.", PLANE, {"nu": 1}),
        ("small-nu", "Σα is less than one row's C.", PLANE, {"C": 5, "nu": 0.04}),
        ("zero-epsilon", "ε is 0: f passes through every row.", THREE, rbf(1, C=50, nu=0.9)),
        ("epsilon-interval", "No free vector: b and ε are both intervals.", STEPS, {"nu": 0.5}),
        ("whole-share", "νn/2 rows can be at C, with none free.", WAVE, rbf(1, C=0.1, nu=0.4)),
        ("large-targets", "Targets × 1e6, with C.", (X, 1e6 * y), {"C": 2e6}),
        (
            "small-targets",
            "Targets / 1000, with C: all numbers are near an absolute tolerance.",
            (X, (y / 1000).round(5)),
            {"C": 2e-3},
        ),
    ]
    yield from cases_from("nu-svr", [*_shared(), *rows], svm="nu-svr", nu=0.45)


def _shared() -> list[Row]:
    from sklearn.datasets import load_diabetes

    X, y = PLANE
    half = X[:7], y[:7]
    twice = np.vstack([half[0]] * 2)
    points, noisy = grid(3), RandomState(34).normal(size=7).round(2)
    diabetes: Any = load_diabetes(scaled=False)
    patients, progress = standard((diabetes.data[:100], diabetes.target[:100]))
    return [
        ("three-points", "Small enough to follow by hand.", THREE, {"C": 2}),
        ("line", "X is one column.", LINE, {"C": 1}),
        ("plane", "The typical case: rows inside, on and outside the tube.", PLANE, {"C": 1}),
        ("C-0.3", "It catches a C that is ignored or rescaled.", plane(35, 15), {"C": 0.3}),
        ("C-7", "A C fixed at 1 is too small here.", plane(36, 14, noise=2), {"C": 7}),
        ("tiny-C", "Every α is below the usual cut-off of 1e-5.", PLANE, {"C": 1e-6}),
        ("no-free-vector", "Every α is 0 or C: b is an interval.", plane(37, 40), {"C": 0.001}),
        ("wide", "More features than rows.", plane(38, 9, features=30), {"C": 0.1}),
        ("sixty-rows", "It catches a solver that stops early.", plane(39, 60, 5), {"C": 2}),
        ("far-targets", "Targets near 10,000: only b may change.", (X, (y + 1e4).round(2)), {}),
        (
            "negative-targets",
            "Negative targets must not be read as a class.",
            (X, (y - 9).round(2)),
            {},
        ),
        ("far-from-origin", "b is large, so a penalty on b is wrong.", scaled(PLANE, 1, 30), {}),
        ("large-units", "Features × 1000 make α about 1e-6.", scaled(PLANE, 1000), {"C": 1e-6}),
        ("equal-targets", "w = 0 fits every row.", (half[0], np.full(7, 3)), {}),
        ("two-targets", "Targets of ±1 are not classes.", (X, np.where(y > 1, 1, -1)), {}),
        ("zero-w", "No line helps: w = 0 with α at C.", (grid(2), np.r_[3, 1, 1, 3]), {}),
        ("duplicates", "Every row twice: α is not unique.", (twice, np.tile(half[1], 2)), {}),
        (
            "contradictions",
            "Each point has two targets: pairs of zero curvature.",
            (twice, np.r_[half[1], (half[1] + noisy).round(2)]),
            rbf(0.5, C=3),
        ),
        ("identical-rows", "One point, five targets.", (np.ones((5, 2)), np.r_[1, 4, 2, 8, 5]), {}),
        ("grid-ties", "Targets on a plane: several rows tie.", (points, points[:, 0]), {"C": 10}),
        ("zero-row", "K(x, x) is 0 for one row.", (np.vstack([[0, 0], X]), np.r_[2, y]), {}),
        ("rbf-wave", "The typical case, with a kernel.", WAVE, rbf(1, C=3)),
        ("rbf-plane", "Rows at C, and none near a tie.", plane(63, 12), rbf(0.6, C=2)),
        ("rbf-large-gamma", "K is nearly the identity.", PLANE, rbf(30, C=2)),
        ("rbf-small-gamma", "K is nearly all ones.", PLANE, rbf(1e-3, C=300)),
        ("rbf-sixty-rows", "It catches a solver that stops early.", wave(40, 60), rbf(2, C=10)),
        ("poly-cubic", "γ, coef0 and the degree all differ.", scaled(WAVE, 0.5), CUBIC),
        (
            "precomputed",
            "The kernel is given only as a matrix.",
            (laplacian(X), y),
            {"kernel": "precomputed", "C": 2},
        ),
        ("weights", "Each row has its own C.", PLANE, {"C": 0.5, "sample_weight": UNEVEN}),
        ("weights-zero", "Rows of weight 0 have α = 0.", WAVE, rbf(1, sample_weight=SOME_ZERO)),
        ("diabetes", "Real data, with targets up to 341.", (patients, progress), {"C": 10}),
        ("diabetes-rbf", "Real data, with a kernel.", (patients, progress), rbf(0.1, C=100)),
    ]
