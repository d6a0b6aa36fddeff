"""The diagnosis beyond the plain C-SVC, and the option that makes a neighbour the target."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVR, NuSVC, NuSVR, OneClassSVM

import qp_svm
from qp_svm import Problem
from validation import check

RNG = np.random.default_rng(4)
X = (RNG.normal(size=(40, 5)) + 0.4).round(2)
TARGETS = (X[:, 0] - X[:, 1] + 0.7 * RNG.normal(size=40) + 1.5).round(2)
LABELS = np.where(TARGETS > 2, 1, -1)
DESCENT = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "coordinate_descent.py"))
KINDS = {
    "none": {"intercept": "none"},
    "squared": {"loss": "squared-hinge", "intercept": "penalised"},
    "nu-svc": {"svm": "nu-svc", "nu": 0.6},
    "epsilon-svr": {"svm": "epsilon-svr"},
    "squared-svr": {"svm": "epsilon-svr", "loss": "squared-hinge"},
    "nu-svr": {"svm": "nu-svr"},
    "one-class": {"svm": "one-class", "nu": 0.3},
}
PARTS = pytest.mark.parametrize("part", ["dual_coef", "w"])


def problem_of(**keywords):
    y = TARGETS if keywords.get("svm", "").endswith("svr") else LABELS
    return Problem(X, y, **{"C": 0.1, **keywords})


def optimum(problem, part, factor=1.0):
    truth = qp_svm.truth_of(problem)
    return {part: factor * getattr(truth, part), "b": factor * truth.b}


def first_finding(problem, answer):
    report = check(problem, answer)
    assert report.verdict == "failed"
    return report.diagnosis[0]


@PARTS
def test_each_neighbour_is_named_with_the_options_that_make_it_the_target(part):
    choices = itertools.product(("free", "none", "penalised"), ("hinge", "squared-hinge"))
    problems = [problem_of(intercept=intercept, loss=loss) for intercept, loss in choices]
    for solved, asked in itertools.permutations(problems[:: 1 if part == "dual_coef" else 3], 2):
        report = check(asked, optimum(solved, part))
        options = {finding.option for finding in report.diagnosis} - {""}
        differing = (n for n in ("intercept", "loss") if getattr(solved, n) != getattr(asked, n))
        assert options == {f"--{name} {getattr(solved, name)}" for name in differing}, str(report)
        assert all(finding.option in finding.message for finding in report.diagnosis)


@pytest.mark.parametrize("intercept", ["free", "none"])
def test_balanced_class_weights_are_named(intercept):
    problem = problem_of(intercept=intercept)
    answer = optimum(problem.replace(class_weight="balanced"), "dual_coef")
    assert first_finding(problem, answer).option == "--class-weight balanced"


def test_other_class_weights_are_given_as_they_are_typed():
    answer = optimum(problem_of(class_weight={-1: 0.5}), "dual_coef")
    assert first_finding(problem_of(), answer).option == "--class-weight -1:0.5,1:1"


@PARTS
@pytest.mark.parametrize(
    ("kind", "name", "used"),
    [
        ("none", "C", 0.037),
        ("squared", "C", 0.02),
        ("nu-svc", "nu", 0.5),
        ("epsilon-svr", "C", 0.1 / 40),
        ("epsilon-svr", "epsilon", 0.4),
        ("epsilon-svr", "epsilon", 0),
        ("squared-svr", "epsilon", 0.6),
        ("nu-svr", "C", 0.3),
        ("nu-svr", "nu", 0.3),
        ("one-class", "nu", 0.7),
    ],
)
def test_another_value_is_found(kind, name, used, part):
    problem = problem_of(**KINDS[kind])
    problem = problem.replace(X=X + 1) if kind == "one-class" else problem
    answer = optimum(problem.replace(**{name: used}), part)
    finding = first_finding(problem, answer)
    assert finding.code == f"wrong-{name}"
    assert finding.values["used"] == pytest.approx(used, rel=0.1)  # a range may give one w
    assert check(problem.replace(**{name: finding.values["used"]}), answer).passed


@PARTS
@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_b_or_sign_is_named(kind, part):
    problem = problem_of(**KINDS[kind])
    problem = problem.replace(X=X + 1) if kind == "one-class" else problem
    right, spread = optimum(problem, part), np.ptp(qp_svm.truth_of(problem).decision_values)
    finding = first_finding(problem, right | {"b": right["b"] + spread})
    assert finding.code == "wrong-b" and finding.values["b"] == pytest.approx(right["b"], abs=1e-6)
    assert first_finding(problem, optimum(problem, part, -1)).code == "sign-convention"


@PARTS
def test_the_textbooks_scales_are_named(part):
    problem = problem_of(**KINDS["one-class"]).replace(X=X + 1)
    assert "sum to 1" in first_finding(problem, optimum(problem, part, 1 / 12)).message
    problem = problem_of(**KINDS["nu-svc"])
    rho = qp_svm.truth_of(problem).rho
    for factor in (rho, rho / 40):
        finding = first_finding(problem, optimum(problem, part, factor))
        assert finding.code == "wrong-scale" and "by ρ" in finding.message


def test_a_broken_constraint_is_named():
    problem = problem_of(**KINDS["epsilon-svr"])
    answer = optimum(problem, "dual_coef")
    row = int(answer["dual_coef"].argmin())
    answer["dual_coef"][row] = -0.25
    equality, box = check(problem, answer).diagnosis
    assert (box.code, box.rows, box.values["alpha"]) == ("box-violated", (row,), 0.25)
    assert equality.code == "equality-violated" and equality.values["sum"] == pytest.approx(-0.15)


def test_a_sum_that_is_a_little_off_is_not_taken_for_another_nu():
    problem = problem_of(svm="one-class", nu=0.9).replace(X=X + 3)
    answer = optimum(problem, "dual_coef")
    answer["dual_coef"][answer["dual_coef"].argmin()] += 0.012
    assert first_finding(problem, answer).code == "equality-violated"


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("steps", [1, 3, 8])
@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("nu-svc", NuSVC(nu=0.6)),
        ("epsilon-svr", SVR(C=0.1)),
        ("nu-svr", NuSVR(C=0.1)),
        ("one-class", OneClassSVM(nu=0.3)),
    ],
)
def test_an_unfinished_answer_is_given_no_other_cause(kind, model, steps):
    problem = problem_of(**KINDS[kind], kernel="rbf")
    report = check(problem, model.set_params(max_iter=steps).fit(X, problem.y))
    first, *others = report.diagnosis
    assert first.code == "stopped-early" and all(f.message.startswith("Or, ") for f in others)


def test_the_example_of_coordinate_descent():
    problem = problem_of(intercept="none")
    right, doubled, short = (
        DESCENT[name](X, LABELS, 0.1) for name in ("fit", "fit_double_bound", "fit_two_epochs")
    )
    assert check(problem, right).passed
    finding = first_finding(problem, doubled)
    assert finding.code == "wrong-C" and "(2C)" in finding.message
    assert first_finding(problem, short).code == "stopped-early"
    assert "give --intercept none" in first_finding(problem_of(), right).message


def test_a_far_target_does_not_widen_the_limits():
    problem = Problem(X, np.where(np.arange(40) == 0, 1e6, TARGETS), svm="epsilon-svr")
    answer = optimum(problem, "dual_coef")
    assert first_finding(problem, answer | {"b": answer["b"] + 0.5}).code == "wrong-b"


def test_a_b_of_0_is_not_blamed_where_there_is_no_intercept():
    problem = Problem([[4, 4], [4, 0], [4, 3], [2, 5]], [1, 1, 1, -1], C=1, intercept="none")
    report = check(problem, {"w": [-2.0, -1.0]})
    assert report.verdict == "failed"
    assert "wrong-b" not in [finding.code for finding in report.diagnosis]
