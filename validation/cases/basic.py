"""Ordinary C-SVC cases: a solver fails them only if it has a bug. `stress.py` has the conditions.

Most rows must be free (0 < α < C). With the linear kernel, that needs about as many features as
rows. The seeds were chosen so that each case easily meets the conditions, and its b is far from 0.
A solver that averages b over all support vectors, also those at C, is wrong by at least 0.03.
"""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from validation.cases.case import Case, Row, cases_from
from validation.cases.shapes import CUBIC, UNEVEN, Data, blobs, laplacian, rbf, scaled

_AT_ENDS = "The first and last rows are at C, so b cannot be computed from them."
_MANY_STEPS = "It catches a solver that stops early."
_OWN_C = "Each row has its own C."


def basic_cases() -> Iterator[Case]:
    yield from cases_from("basic-linear", _linear())
    yield from cases_from("basic", _with_kernels())


def _linear() -> list[Row]:
    apart = scaled(blobs(138, 4, 6, 3, 10), 0.3)
    overlap = scaled(blobs(2430, 5, 7, 2, 12), 0.3)
    return [
        (
            "three-rows",
            "Small enough to follow by hand.",
            scaled(blobs(63, 1, 2, 2), 0.3),
            {"C": 10},
        ),
        ("separable", "No α reaches C, and some α are 0.", apart, {"C": 10}),
        ("hard", "No upper bound on α.", scaled(blobs(138, 4, 6, 3, 10), 0.4), {"C": inf}),
        ("overlap", "Rows at 0, at C and between.", overlap, {"C": 1}),
        ("sorted", "Neighbouring rows share a label.", _in_order(overlap, overlap[1]), {"C": 1}),
        (
            "C-0.3",
            "It catches a solver that ignores, inverts or rescales C.",
            scaled(blobs(156, 7, 9, 2, 16), 0.5),
            {"C": 0.3},
        ),
        (
            "C-7",
            "A C fixed at 1 is too small here.",
            scaled(blobs(1696, 9, 6, 2, 16), 0.12),
            {"C": 7},
        ),
        ("imbalance", "Σy is far from 0.", scaled(blobs(492, 4, 14, 2, 20), 0.2), {"C": 2}),
        ("ends", _AT_ENDS, _at_ends(scaled(blobs(402, 6, 8, 2, 18), 0.4), 6, 8), {"C": 0.5}),
        ("thirty-rows", _MANY_STEPS, scaled(blobs(103, 13, 17, 2, 40), 0.12), {"C": 1.5}),
        (
            "weights",
            _OWN_C,
            scaled(blobs(805, 9, 11, 2, 24), 0.25),
            {"C": 0.8, "sample_weight": UNEVEN},
        ),
    ]


def _with_kernels() -> list[Row]:
    X, y = blobs(77, 6, 8, 2, 3)
    square: dict[str, Any] = {"kernel": "poly", "degree": 2}
    return [
        ("rbf-five-rows", "Small enough to follow by hand.", blobs(61, 2, 3, 2), rbf(0.3, C=5)),
        ("rbf-overlap", "Rows at 0, at C and between.", blobs(81, 6, 12, 2, 3), rbf(0.7, C=0.8)),
        ("rbf-imbalance", "Σy is far from 0.", blobs(343, 4, 16, 2, 3), rbf(0.4, C=2)),
        ("rbf-ends", _AT_ENDS, blobs(2156, 7, 9, 1.5), rbf(1.5, C=2.5)),
        ("rbf-thirty-rows", _MANY_STEPS, blobs(260, 13, 17, 1.5, 3), rbf(0.6, C=3)),
        ("rbf-weights", _OWN_C, blobs(105, 9, 11, 2, 3), rbf(0.6, C=2, sample_weight=UNEVEN)),
        (
            "poly-quadratic",
            "The textbook kernel (x·z + 1)².",
            scaled(blobs(147, 6, 8, 1, 12), 0.2),
            square | {"C": 0.6, "gamma": 1, "coef0": 1},
        ),
        (
            "poly-cubic",
            "γ, coef0 and the degree all differ.",
            scaled(blobs(132, 5, 7, 1, 12), 0.2),
            CUBIC | {"C": 0.4},
        ),
        (
            "poly-homogeneous",
            "coef0 = 0, where many solvers assume 1.",
            scaled(blobs(524, 5, 5, 1, 8), 0.25),
            square | {"C": 3, "gamma": 0.7, "coef0": 0},
        ),
        (
            "precomputed",
            "The kernel is given only as a matrix.",
            (laplacian(X), y),
            {"C": 1.5, "kernel": "precomputed"},
        ),
    ]


def hard_margin_cases() -> Iterator[Case]:
    """A solver that takes no C gets only hard margins, so it needs several of them."""
    square = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}
    rows: list[Row] = [
        ("imbalance", "Σy is far from 0.", scaled(blobs(65, 3, 11, 1.5, 18), 0.35), {}),
        ("thirty-rows", _MANY_STEPS, scaled(blobs(103, 13, 17, 2, 40), 0.12), {}),
        ("rbf", "Distinct rows are always separable.", blobs(81, 6, 12, 2, 3), rbf(0.7)),
        ("poly", "The textbook kernel (x·z + 1)².", scaled(blobs(84, 5, 7, 3, 10), 0.25), square),
    ]
    return cases_from("basic-hard", rows, C=inf)


def _in_order(data: Data, keys: np.ndarray) -> Data:
    order = np.argsort(keys, kind="stable")
    return data[0][order], data[1][order]


def _at_ends(data: Data, first: int, last: int) -> Data:
    keys = np.zeros(len(data[1]))
    keys[[first, last]] = -1, 1
    return _in_order(data, keys)
