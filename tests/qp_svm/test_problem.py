"""Problems, their kernels, their numbers and their margins."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from qp_svm import BadInput, Problem, kernels, margins, truth_of
from qp_svm.data.numerals import format_number, fraction_text, to_fraction

X, Y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": [1, 2, 3]}, "reshape"),
        ({"X": [[1, 2], [3], [4, 5]]}, "differ in length"),
        ({"X": [[1, 2], [3, math.nan], [4, 5]]}, "row 2, column 2: 'nan' is not a finite"),
        ({"X": [[1, 2], [3, 4], ["red", 5]]}, "row 3, column 1: 'red' is not a number"),
        ({"X": [[1, 2], [3, 4], ["1e999999999", 5]]}, "out of range"),
        ({"X": [[1, 2], [3, 4], [None, 5]]}, "None is not a number"),
        ({"X": [[1j], [2], [3]]}, "real numbers"),
        ({"X": [[1e200], [2], [3]]}, "too large"),
        ({"X": [[1e40], [2], [3]], "kernel": "poly", "gamma": 1}, "overflows"),
        ({"X": np.empty((3, 0))}, "empty"),
        ({"X": sparse.csr_array((3, 2_000_000_000))}, "too large"),
        ({"y": [1, 1]}, "each of 3 rows"),
        ({"y": [1, 1, 1]}, "only one"),
        ({"y": [0, 1.5, 2]}, "3 fractional values.*epsilon-svr"),
        ({"svm": "svr"}, "unknown svm"),
        ({"svm": "nu-svc", "intercept": "none"}, "no choice of intercept"),
        ({"svm": "nu-svr", "C": math.inf}, "finite C"),
        ({"nu": 1.5}, "at most 1"),
        ({"epsilon": -1}, "negative"),
        ({"y": None}, "needs y"),
        ({"class_weight": {7: 2}}, "names 7"),
        ({"svm": "one-class", "class_weight": "balanced"}, "no classes"),
        ({"y": [1, math.nan, 0]}, "no label in row 2"),
        ({"y": [1, "a", "a"]}, "cannot be sorted"),
        ({"C": Fraction(0)}, "C must be positive, not 0$"),
        ({"C": math.nan}, "C: 'nan'"),
        ({"C": -math.inf}, "C: '-inf'"),
        ({"gamma": -1}, "gamma must be positive"),
        ({"degree": 2.5}, "whole number"),
        ({"kernel": "gauss"}, "unknown kernel"),
        ({"kernel": "precomputed"}, "square"),
        ({"X": np.triu(np.ones((3, 3))), "kernel": "precomputed"}, "not symmetric"),
        ({"sample_weight": [1, -1, 1]}, "negative in row 2"),
        ({"sample_weight": [1, "-1e-390", 1]}, "negative in row 2"),
        ({"sample_weight": [1, 1e-300, 1], "C": 1e-100}, "too small for float64 in row 2"),
        ({"sample_weight": [1, 1, 0]}, "class -1 has weight 0"),
    ],
)
def test_bad_input_names_its_cause(changes, cause):
    with pytest.raises(BadInput, match=cause):
        Problem(**({"X": X, "y": Y} | changes))


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, sparse.csr_matrix])
def test_any_table_will_do(form):
    problem = Problem(form(X), pd.Series(["b", "b", "a"]))
    assert (problem.X.tolist(), problem.y.tolist(), problem.classes) == (X, Y, ("a", "b"))


def test_numbers_keep_their_exact_values_through_take_and_replace():
    problem = Problem([[0.1], ["1/3"], [2**60 + 1]], Y, C="2/7", sample_weight=[0.1, 1, 0.3])
    moved = problem.take([2, 0]).replace(kernel="rbf")
    assert problem.exact.X[1, 0] == Fraction(1, 3)
    assert moved.exact.X.tolist() == [[2**60 + 1], [Fraction(1, 10)]]
    assert moved.exact.upper == [Fraction(3, 35), Fraction(1, 35)]


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_long_integers_beside_floats_are_not_rounded(form):
    rows = [[2**60 + i, 0.5] for i in range(3)]
    assert Problem(form(rows), Y).exact.X.tolist() == rows


def test_a_kernel_of_two_points_is_told_to_take_two_tables():
    with pytest.raises(BadInput, match=r"each row of B: shape \(3, 3\), not \(\)"):
        kernels.gram(Problem(X, Y, kernel=lambda x, z: np.exp(-np.sum((x - z) ** 2))))


def test_a_problem_does_not_follow_later_changes_to_its_input():
    data = np.array(X, dtype=float)
    problem = Problem(data, Y)
    data[0, 0] = 9
    assert problem.X[0, 0] == 3


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_kernels_and_the_default_gamma_are_scikit_learns(kernel):
    problem, Z, coef = (
        Problem(X, Y, kernel=kernel, coef0=0.5),
        [[0, 1], [2, 5]],
        np.array([1, 0, -2]),
    )
    gamma = SVC().fit(X, Y)._gamma
    K = pairwise_kernels(Z + X, X, kernel, filter_params=True, gamma=gamma, degree=3, coef0=0.5)
    np.testing.assert_allclose(kernels.gram(problem, Z), K[:2])
    np.testing.assert_allclose(kernels.kernel_sum(problem, coef), K[2:] @ coef)
    np.testing.assert_allclose(kernels.diagonal(problem), K[2:].diagonal())


def test_margins_of_the_three_point_example():
    problem, alpha = Problem(X, Y, C=math.inf), [0.25, 1e-12, 0.25]
    w, b = margins.w_from_alpha(problem, alpha), margins.b_from_alpha(problem, alpha)
    np.testing.assert_allclose([*w, b], [0.5, 0.5, -2])
    np.testing.assert_allclose(margins.functional_margins(X, Y, w, b), [1, 1.5, 1])
    assert margins.functional_margin(X, Y, 2 * w, 2 * b) == pytest.approx(2)
    assert margins.geometric_margin(X, Y, 2 * w, 2 * b) == pytest.approx(math.sqrt(2))
    assert margins.geometric_margins(X[1], 1, w, b) == pytest.approx(1.5 * math.sqrt(2))
    assert margins.support_vectors(alpha).tolist() == [0, 2]
    assert margins.classify(problem, [0.25, 0, 0.25], -2, [[2, 2], [0, 0]]).tolist() == [1, -1]


def test_b_is_an_interval_with_no_free_row():
    problem = Problem([[1], [-1]], [1, -1], C=0.25)
    assert margins.b_interval_from_alpha(problem, [0.25, 0.25]) == (-0.5, 0.5)


def test_long_fractions_are_written_and_read_whole():
    long = Fraction(3**20_000, 2**31_000 + 1)
    assert to_fraction(fraction_text(long)) == long
    assert format_number(long) == f"{float(long):.6g}"
    assert format_number(Fraction(-38, 27)) == "-38/27"


@pytest.mark.parametrize("name", ["C", "X", "y", "kernel", "gamma", "sample_weight"])
def test_a_problem_cannot_be_changed_behind_its_truth(name):
    with pytest.raises(AttributeError, match=f"replace.{name}="):
        setattr(Problem([[1], [-1]], [1, -1]), name, 100)


def test_a_solved_problem_can_be_sent_to_another_process():
    problem = Problem([[0], [1]], [1, -1], C=2)
    objective = truth_of(problem).objective
    assert truth_of(pickle.loads(pickle.dumps(problem))).objective == objective
