"""Optima whose f is small or flat, and answers whose numbers are extreme."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from qp_svm import Problem, truth_of
from validation import check, check_fitted

IRIS, SPECIES = load_iris(return_X_y=True)
X, Y = scale(IRIS[50:]), SPECIES[50:]
FLAT = Problem(X[25::3], Y[25::3], kernel="rbf", gamma=1e-4, intercept="none")


@pytest.mark.parametrize("shift", [0.024, -0.005])
def test_a_wrong_b_fails_where_all_of_f_is_small(shift):
    model = LinearSVC(C=1e-4).fit(X, Y)
    assert check_fitted(model, X, Y).passed
    model.intercept_ += shift
    assert check_fitted(model, X, Y).diagnosis[0].code == "wrong-b"


@pytest.mark.parametrize("intercept", ["free", "penalised", "none"])
@pytest.mark.parametrize("part", ["dual_coef", "w", "decision_values"])
def test_and_so_it_does_in_every_shape_of_answer(intercept, part):
    problem = Problem(X[::5], Y[::5], C=1e-5, intercept=intercept, loss="squared-hinge")
    truth = truth_of(problem)

    def answer(shift):
        if part == "decision_values":
            return {part: truth.decision_values + shift}
        return {part: getattr(truth, part), "b": truth.b + shift}

    assert check(problem, answer(0), tol=1e-9).passed and check(problem, answer(1e-6)).passed
    assert check(problem, answer(1e-3)).diagnosis[0].code == "wrong-b"


def test_a_wrong_b_fails_where_the_largest_f_wins_and_all_are_close():
    X3, y = scale(IRIS)[::3], SPECIES[::3]
    model = LinearSVC(C=1e-4, intercept_scaling=100, tol=1e-9).fit(X3, y)
    assert check_fitted(model, X3, y).passed
    model.intercept_[1] += 0.012
    assert [gap.name for gap in check_fitted(model, X3, y).failed_gaps] == ["vote"]


def test_a_constant_function_fails_where_f_is_nearly_flat():
    truth = truth_of(FLAT)
    assert np.abs(truth.decision_values - 0.99).max() < 0.02

    def constant(Z):
        return np.full(len(Z), truth.decision_values.mean())

    for others in ({}, {"alpha": truth.alpha}):
        assert check(FLAT, others | {"decision_function": truth.decision_function}).passed
        assert check(FLAT, others | {"decision_function": constant}).verdict == "failed"


def test_where_f_is_zero_its_unit_is_still_the_margin():
    xor = Problem([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1], loss="squared-hinge")
    assert check(xor, {"w": [1e-5, 0], "b": 1e-5}).passed


@pytest.mark.parametrize(
    "keywords",
    [{"intercept": "penalised"}]
    + [{"svm": svm} for svm in ("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class")],
    ids=str,
)
@pytest.mark.parametrize("size", [5e-324, 1e-200, 1e200, 1e308])
def test_extreme_numbers_fail_with_a_finding(keywords, size):
    problem = Problem([[-1], [1]], [-1, 1], kernel="rbf", **keywords)
    for answer in ({"dual_coef": [-size, size], "b": 0}, {"dual_coef": [-9, 9], "b": size}):
        report = check(problem, answer)
        assert report.verdict == "failed" and report.diagnosis[0].code in str(report)
        json.dumps(report.as_json(), allow_nan=False)
