"""Answers that resemble a fault which their solver does not have."""

import math

import numpy as np
import pytest
from sklearn.datasets import load_iris

from qp_svm import Problem, solve
from validation import check


def blobs(seed, gap, n_features=2, **options):
    y = np.where(np.arange(60) % 2, 1.0, -1.0)
    X = np.random.default_rng(seed).normal(size=(60, n_features)) + gap * y[:, None]
    return Problem(X.round(2), y, **options)


def codes(problem, answer):
    return [finding.code for finding in check(problem, answer).diagnosis]


@pytest.mark.parametrize("seed", range(3))
def test_a_hard_margin_w_is_no_squared_hinge_and_no_particular_C(seed):
    problem = blobs(seed, 2.2, C=0.05)
    hard = solve(problem.replace(C=math.inf))
    [finding] = check(problem, {"w": hard.w * (1 + 1e-5), "b": hard.b}).diagnosis
    assert finding.code == "wrong-C" and finding.values["used"] == math.inf


def test_a_first_gradient_step_is_no_squared_hinge():
    problem = blobs(0, 0.5, n_features=6)
    problem = problem.take(np.flatnonzero((problem.y > 0) | (np.arange(60) > 8)))
    found = codes(problem, {"w": 3e-4 * problem.y @ problem.X, "b": 0.09})
    assert found and not {"squared-hinge", "ridge"} & set(found)


def test_an_alpha_that_diverges_along_y_is_no_sign_convention():
    problem = blobs(0, 1)
    alpha = 1e20 * problem.y * np.where(problem.y > 0, 1, 3)
    assert codes(problem, (alpha, 0.5)) == ["equality-violated", "box-violated"]


def test_a_sum_that_is_small_only_beside_large_alphas_is_no_early_stop():
    # The twins sit at C; the rest is the optimum with b fixed at 0, or of a start at 1.
    problem = Problem([[0], [0], [2], [3], [-1.5]], [1, -1, 1, 1, -1], C=1000)
    assert "equality-violated" in codes(problem, {"alpha": [1000, 1000, 0, 0, 4 / 9], "b": 0})
    report = check(problem, {"alpha": [1000, 1000, 4 / 3, 0, 1 / 3], "b": 0.5})
    assert report.gaps["equality"].passed and report.diagnosis[0].values["start"] == 1


def test_where_many_values_of_C_fit_their_range_is_given():
    """A line fits inside the tube, so every C from the largest α up has the same optimum."""
    X = np.random.default_rng(0).normal(size=(12, 3)).round(2)
    problem = Problem(X, (X @ [1, 2, 3]).round(1), C=0.01, svm="epsilon-svr")
    solved = solve(problem.replace(C=1000))
    [finding] = check(problem, {"w": solved.w, "b": solved.b}).diagnosis
    assert finding.code == "wrong-C" and "used" not in finding.values and not finding.rules
    assert finding.values["low"] == pytest.approx(solved.alpha.max(), rel=0.3)
    assert finding.values["high"] == math.inf


def test_every_formula_that_gives_the_value_is_named():
    problem = blobs(0, 0.5, C=1)
    [finding, *_] = check(problem, solve(problem.replace(C=1 / 60))).diagnosis
    assert "C/n" in finding.message and "or 1/(nC)" in finding.message


@pytest.mark.parametrize("keywords", [{"kernel": "rbf", "gamma": 0.1}, {"kernel": "poly"}, {}])
def test_an_answer_with_every_alpha_at_its_bound_names_no_kernel(keywords):
    problem = blobs(0, 0.5, C=0.3 if keywords.get("kernel") == "rbf" else 0.02, **keywords)
    assert codes(problem, {"alpha": problem.upper}) == ["stopped-early"]


@pytest.mark.parametrize("constant", [0.3, 1.0, -7.0])
def test_a_constant_f_is_no_multiple_of_the_optimum(constant):
    problem = blobs(1, 0.5)
    [finding] = check(problem, {"decision_values": np.full(60, constant)}).diagnosis
    assert finding.code == "not-optimal" and "same on every row" in finding.message


def test_the_boundary_is_called_right_only_if_b_is_scaled_with_w():
    problem = blobs(0, 1, n_features=3)
    truth = solve(problem := problem.replace(X=problem.X + 2))
    for b, is_right in ((2 * truth.b, True), (truth.b, False)):
        finding = check(problem, {"w": 2 * truth.w, "b": b}).diagnosis[0]
        assert finding.code == "wrong-scale" and ("boundary" in finding.message) == is_right


@pytest.mark.parametrize(
    ("weights", "option"),
    [("balanced", "balanced"), ({0: 0.37}, "0:0.37,1:1,2:1"), ({1: 0.3, 2: 2}, "0:1,1:0.3,2:2")],
)
def test_class_weights_are_named_for_several_classes(weights, option):
    X, y = load_iris(return_X_y=True)
    problem = Problem(X[30:140:2], y[30:140:2], C=0.5)
    [finding] = check(problem, solve(problem.replace(class_weight=weights))).diagnosis
    assert (finding.code, finding.option) == ("wrong-C", f"--class-weight {option}")


def test_and_for_one_pair_with_no_option_for_the_whole():
    X, y = load_iris(return_X_y=True)
    problem = Problem(X[::3], y[::3])
    right, other = solve(problem), solve(problem.replace(class_weight={1: 0.3}))
    coef, b = np.array(right.dual_coef), np.array(right.b)
    coef[0], b[0] = other.dual_coef[0], other.b[0]
    finding = check(problem, {"dual_coef": coef, "b": b}).diagnosis[0]
    assert (finding.code, finding.pair, finding.option) == ("wrong-C", (0, 1), "")
