"""The optimum for every C, held against `solve`. Set GRID_CASES to run more."""

import math
import os
import random
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest

import qp_svm
from qp_svm import Problem
from qp_svm.data.rationals import rationals
from qp_svm.display import Document, Page, to_html
from qp_svm.display.path import path_blocks
from qp_svm.formulations import formulation_of
from qp_svm.proof.exact import Rejected, verify_piece
from qp_svm.proof.kernel import precise_kernel

CASES = int(os.environ.get("GRID_CASES", "25"))
HOMEWORK = Problem([[1, 1], [-1, 1], [1, -1]], [1, -1, -1])


def test_the_homework_on_three_points():
    small, large = qp_svm.path(HOMEWORK).pieces
    assert ((0, 1), (1, math.inf)) == (small.C, large.C)
    assert (small.alpha, small.alpha_slope) == ([0, 0, 0], [1, F(1, 2), F(1, 2)])
    assert (small.w, small.w_slope) == ([0, 0], [1, 1])
    assert small.b_low == small.b_high == (-1, 0)
    assert (large.alpha, large.alpha_slope) == ([1, F(1, 2), F(1, 2)], [0, 0, 0])
    assert (small.places, large.places) == (["inside", "on", "on"], ["on"] * 3)


def test_with_no_free_row_b_is_an_interval():
    first = qp_svm.path(Problem([[1], [-1]], [1, -1])).pieces[0]
    assert (0, F(1, 2)) == first.C and (first.b_low, first.b_high) == ((-1, 2), (1, -2))


def degenerate_grid(seed):
    rng = random.Random(seed)
    n, d, span = rng.randint(2, 10), rng.randint(1, 3), rng.choice([0, 1, 1, 2, 2, 3])
    X = [[rng.randint(-span, span) for _ in range(d)] for _ in range(n)]
    noise = rng.choice([0, 0.5])
    y = [1, -1] + [(1 if x[0] > 0 else -1) * (-1 if rng.random() < noise else 1) for x in X[2:]]
    X[0][0], X[1][0] = abs(X[0][0]) + (not noise), -abs(X[1][0])
    options = {"intercept": rng.choice(["free"] * 6 + ["none", "penalised"])}
    if rng.random() < 0.25:
        options |= {"kernel": "poly", "gamma": 1, "degree": 2, "coef0": rng.choice([0, 1])}
    if rng.random() < 0.25:
        options["sample_weight"] = [1, 2] + [rng.choice([0, F(1, 2), 1, 3]) for _ in X[2:]]
    return Problem(X, y, **options)


def confirm(problem):
    path = qp_svm.path(problem)
    assert path.pieces[0].C[0] == 0 and path.pieces[-1].C[1] == math.inf
    for one, other in pairwise(path.pieces):
        C = one.C[1]
        assert other.C[0] == C and one.alpha_at(C) == other.alpha_at(C)
        assert (one.places, one.b_low, one.b_high) != (other.places, other.b_low, other.b_high)
    for piece in path.pieces:
        low, high = piece.C
        assert low < high
        for C in [low + 1, low * 1000 + 7] if high == math.inf else [(2 * low + high) / 3, high]:
            truth, alpha = qp_svm.solve(problem.replace(C=C)), piece.alpha_at(C)
            assert path.piece_at(C) is piece
            assert truth.optimum_within(alpha, alpha) == alpha and truth.exact.w == piece.w_at(C)
            assert truth.exact.b_interval == (piece.b_low.at(C), piece.b_high.at(C))
    if path.is_separable:
        assert truth.smallest_C() == path.breakpoints[-1]
    else:
        with pytest.raises(qp_svm.NotSeparable):
            truth.smallest_C()


def test_the_path_agrees_with_solve_on_degenerate_grids():
    for seed in range(CASES):
        try:
            confirm(degenerate_grid(seed))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_path_of_floats_at_any_scale(scale):
    X = np.random.default_rng(0).normal(size=(7, 2)) * scale
    confirm(Problem(X, [1, -1, 1, -1, 1, -1, 1]))


def test_separable_data_is_not_called_inseparable_for_lack_of_an_intercept():
    path = qp_svm.path(Problem([[1], [2]], [1, -1], intercept="none"))
    assert "not separable without an intercept" in str(Page(Document("", path_blocks(path))))


def test_two_optima_do_not_prove_the_line_between_them():
    def end(C):
        problem = HOMEWORK.replace(C=C)
        beta = rationals(qp_svm.solve(problem).exact.dual_coef)
        return formulation_of(problem).exact_form, beta

    verify_piece(precise_kernel(HOMEWORK), [end("1/2"), end(1)])
    with pytest.raises(Rejected):
        verify_piece(precise_kernel(HOMEWORK), [end("1/2"), end(2)])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kernel": "rbf"}, "linear kernel"),
        ({"loss": "squared-hinge"}, "hinge"),
        ({"svm": "nu-svc"}, "C-SVC"),
        ({"X": HOMEWORK.X * 1e-160}, "rescale"),
        ({"y": [0, 1, 2]}, "two-class"),
        ({"X": np.zeros((501, 1)), "y": np.arange(501) % 2}, "500"),
    ],
)
def test_what_has_no_exact_path_is_refused(changes, cause):
    with pytest.raises(qp_svm.BadInput, match=cause):
        qp_svm.path(HOMEWORK.replace(**changes))


def test_the_pages_give_the_formulas_and_what_changes():
    text = str(Page(Document("", path_blocks(qp_svm.path(HOMEWORK)))))
    assert "w = (C, C)" in text and "row 1 is now on the margin" in text
    X = np.random.default_rng(0).integers(-9, 9, size=(20, 2))
    long = qp_svm.path(Problem(X, np.arange(20) % 2 + (X[:, 0] > 0) > 1))
    assert to_html(Document("", path_blocks(long))).count("<svg") == 2
