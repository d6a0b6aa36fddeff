"""More than two classes: each pair is judged, and the vote, and the pair at fault is named."""

import copy
import itertools
import json

import numpy as np
import pytest
from sklearn.svm import SVC, LinearSVC, NuSVC

import qp_svm
from qp_svm import BadInput, Problem
from qp_svm.truth.one_vs_one import votes
from validation import check, check_solver

RNG = np.random.default_rng(3)
PLACES = RNG.permutation(np.arange(48) % 4)
X = (np.array([[0, 0], [2, 0], [0, 2], [2, 2]])[PLACES] + RNG.normal(size=(48, 2))).round(2)
Y = np.array(list("abcd"))[PLACES]
PROBLEM = Problem(X, Y, C=2, kernel="rbf", gamma=0.5)
TRUTH = qp_svm.truth_of(PROBLEM)
RIGHT = {"dual_coef": TRUTH.dual_coef, "b": TRUTH.b}


def fitted(**settings):
    return SVC(C=2, gamma=0.5, tol=1e-9, **settings).fit(X, Y)


def test_scikit_learn_takes_the_earlier_class_for_positive_only_with_more_than_two():
    model = fitted(decision_function_shape="ovo")
    assert np.allclose(model.intercept_, -TRUTH.b, atol=1e-5)
    assert np.allclose(model.decision_function(X), -TRUTH.decision_function(X), atol=1e-5)
    a, b = np.split(model.support_, np.cumsum(model.n_support_))[:2]
    assert np.allclose(
        model.dual_coef_[0, : len(a) + len(b)], -TRUTH.dual_coef[0, [*a, *b]], 0, 1e-4
    )
    rows = PROBLEM.pairs[0].rows
    assert np.isclose(model.fit(X[rows], Y[rows]).intercept_[0], TRUTH.b[0], atol=1e-5)


def test_scikit_learns_row_numbers_skip_rows_of_weight_0():
    weights = np.resize([0, 1, 2], 48)
    model = SVC(C=2, gamma=0.5).fit(X, Y, weights)
    assert np.array_equal(X[weights > 0][model.support_], model.support_vectors_)
    assert check(PROBLEM.replace(sample_weight=weights), model).passed


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("k", [3, 4])  # three classes have as many pairs as classes
def test_a_fitted_estimator_passes(k, kernel, shape):
    points, y = X[k > PLACES], Y[k > PLACES]
    points = points @ points.T if kernel == "precomputed" else points
    model = SVC(kernel=kernel, gamma=0.5, tol=1e-9, decision_function_shape=shape).fit(points, y)
    report = check(Problem(points, y, kernel=kernel, gamma=0.5), model, tol=1e-4)
    assert report.passed and {"vote", "new_points", "kkt"} <= report.gaps.keys(), str(report)
    assert list(report.pairs) == list(itertools.combinations("abcd"[:k], 2))


def test_our_layout_passes_strictly():
    for answer in (TRUTH, RIGHT):
        assert check(PROBLEM, answer, tol=1e-9, strict=True).passed
    assert check(PROBLEM, (TRUTH.dual_coef, TRUTH.b), returns="dual_coef,b").passed
    problem = PROBLEM.replace(svm="nu-svc", nu=0.4)
    assert check(problem, qp_svm.truth_of(problem), tol=1e-9).passed
    assert check(problem, NuSVC(nu=0.4, gamma=0.5).fit(X, Y)).passed


def test_the_pair_at_fault_is_named_everywhere():
    model = fitted()
    model.intercept_[4] += 0.3
    model._intercept_[4] += 0.3
    for answer in (model, RIGHT | {"b": TRUTH.b - 0.3 * (np.arange(6) == 4)}):
        report = check(PROBLEM, answer)
        assert report.verdict == "failed" and report.failed_pairs == [("b", "d")]
        (finding,) = report.diagnosis
        assert (finding.code, finding.pair) == ("wrong-b", ("b", "d"))
        for text in (report.reason, finding.message, str(report), report._repr_html_()):
            assert "classes b and d" in text
        content = json.loads(json.dumps(report.as_json()))
        assert content["failed_pairs"] == [content["diagnosis"][0]["pair"]] == [["b", "d"]]
        assert [pair["passed"] for pair in content["pairs"]] == [True] * 4 + [False, True]


def test_rows_count_as_in_the_whole_data():
    coef = TRUTH.dual_coef
    row = np.flatnonzero(coef[5] == 2)[-1]
    coef[5, row] = 3
    report = check(PROBLEM, RIGHT | {"dual_coef": coef})
    finding = next(finding for finding in report.diagnosis if finding.code == "box-violated")
    assert report.gaps["box"].rows == finding.rows == (row,)
    assert f"in row {row + 1}: row {row + 1} has 3," in finding.message


def test_a_coefficient_on_a_row_of_another_class_fails():
    coef = TRUTH.dual_coef
    coef[0, np.flatnonzero(Y == "d")[0]] = 0.5
    report = check(PROBLEM, RIGHT | {"dual_coef": coef})
    assert report.verdict == "failed" and report.failed_pairs == [("a", "b")]


def test_the_other_signs_and_nan_fail():
    report = check(PROBLEM, {name: -part for name, part in RIGHT.items()})
    assert len(report.failed_pairs) == 6 and report.diagnosis[0].code == "sign-convention"
    report = check(PROBLEM, RIGHT | {"b": np.where(np.arange(6) == 1, np.nan, TRUTH.b)})
    assert report.failed_pairs == [("a", "c")] and report.diagnosis[0].code == "not-finite"


def test_a_predict_that_is_not_the_vote_fails():
    def by_summed_f(Z):
        return np.array(list("abcd"))[TRUTH.decision_function(Z)[:, :4].argmax(axis=1)]

    report = check(PROBLEM, RIGHT | {"predict": by_summed_f})
    assert report.verdict == "failed" and not report.failed_pairs
    assert report.gaps["vote"].failed and report.diagnosis[0].code == "wrong-vote"


def test_functions_that_are_right_only_on_the_training_rows_fail():
    def known(Z):
        return (Z[:, None] == X).all(axis=2).any(axis=1)

    def decision_function(Z):
        return TRUTH.decision_function(Z) + np.outer(~known(Z), np.arange(6) == 2)

    report = check(PROBLEM, RIGHT | {"decision_function": decision_function})
    assert report.failed_pairs == [("a", "d")] and report.gaps["new_points"].failed
    report = check(
        PROBLEM, RIGHT | {"predict": lambda Z: np.where(known(Z), TRUTH.predict(Z), "a")}
    )
    assert report.verdict == "failed" and "new point" in report.diagnosis[0].message


def test_wrong_scores_fail():
    model = fitted()
    for spoil in (lambda scores: scores.round(), lambda scores: scores[:, ::-1]):
        spoilt = copy.copy(model)
        spoilt.decision_function = lambda Z, spoil=spoil: spoil(model.decision_function(Z))
        assert check(PROBLEM, spoilt).diagnosis[0].code == "inconsistent"


def test_the_vote_may_differ_only_where_a_pair_is_near_0():
    points = np.array([[-1.0], [1], [5], [-0.01], [-0.2]])
    problem = Problem(points, list("abcaa"), C=10, sample_weight=[1, 1, 1, 1e-9, 1e-9])
    truth = qp_svm.truth_of(problem)
    for boundary, passes in ((0, True), (-0.015, True), (-0.3, False)):
        answer = {"dual_coef": truth.dual_coef, "b": truth.b}
        answer["predictions"] = truth.predict(points - boundary)
        assert check(problem, answer, tol=0.02).passed == passes


def test_a_tie_goes_to_the_first_class_unless_break_ties_is_set():
    rng = np.random.default_rng(5)
    points, y = rng.normal(size=(60, 2)).round(2), np.arange(60) % 5
    problem = Problem(points, y, C=10, kernel="rbf", gamma=1)
    first, by_f = (SVC(C=10, gamma=1, tol=1e-8, break_ties=b).fit(points, y) for b in (False, True))
    counts = votes(problem, qp_svm.truth_of(problem).decision_function(points))
    assert np.array_equal(first.predict(points), counts.argmax(axis=1))
    assert check(problem, first).passed and check(problem, by_f).passed
    first.predict, by_f.predict = copy.copy(by_f).predict, copy.copy(first).predict
    for swapped in (first, by_f):
        assert "A tie goes to" in check(problem, swapped).diagnosis[0].message


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((TRUTH.dual_coef, TRUTH.b), "name its parts"),
        ({"predict": TRUTH.predict}, "name its parts"),
        (RIGHT | {"dual_coef": TRUTH.dual_coef.T}, r"expected \(6, 48\)"),
        (RIGHT | {"b": TRUTH.b[:4]}, "one for each pair"),
        (RIGHT | {"decision_function": fitted().decision_function}, "6 values for each point"),
        (fitted(), None),
    ],
)
def test_nothing_is_guessed_from_shapes(answer, cause):
    problem = PROBLEM if cause else PROBLEM.take(np.flatnonzero(Y != "d"))
    with pytest.raises(BadInput, match=cause or "one for each class"):
        check(problem, answer)


def test_a_label_that_is_no_class_is_asked_about():
    report = check(PROBLEM, RIGHT | {"predictions": ["z"] * 48})
    assert report.verdict == "cannot-judge" and "'z'" in report.reason


def test_linear_svc_is_judged_as_each_class_against_the_rest():
    problem = Problem(X, Y, loss="squared-hinge", intercept="penalised")
    model = LinearSVC(tol=1e-10).fit(X, Y)
    assert check(problem, model).passed
    model.coef_[2] *= 1.1
    report = check(problem, model)
    assert report.failed_pairs == [(None, "c")] and "class c against the rest" in report.reason


def test_a_run_judges_several_classes():
    problem = PROBLEM.replace(y=PLACES + 1)
    assert check_solver(SVC, [problem, problem.pairs[0].problem]).passed

    def half_C(X, y, C, kernel, gamma):
        return SVC(C=C / 2, kernel=kernel, gamma=gamma).fit(X, y)

    run = check_solver(half_C, problem, shrink=0)
    assert run.cases[0].code == "wrong-C" and "classes" in str(run)
    assert len(run.as_json()["cases"][0]["failed_pairs"]) == 6


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_a_short_w_excuses_no_decision_function(shape):
    class Stale(SVC):
        def decision_function(self, Z):
            return super().decision_function(points if len(Z) == len(points) else Z)

    points = np.random.default_rng(0).normal(size=(30, 2))
    labels = np.digitize(points[:, 0], np.sort(points[:, 0])[[5, 15]])
    problem = Problem(points, labels, C=1e-4)
    settings = {"kernel": "linear", "C": 1e-4, "tol": 1e-9, "decision_function_shape": shape}
    assert check(problem, SVC(**settings).fit(points, labels)).passed
    assert check(problem, Stale(**settings).fit(points, labels)).gaps["new_points"].failed
