"""Answers that resemble a fault which their solver does not have."""

import math

import numpy as np
import pytest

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
