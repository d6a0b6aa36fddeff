"""What a solver is told about the formulation, and who decides which it is."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import svm

import qp_svm
from qp_svm import BadInput, Problem
from validation import check_solver, suite
from validation.cli import main
from validation.running.results import by_cause

FEW = {"max_rows": 8, "kernel": "linear"}
X, Y = [[0, 1], [1, 0], [3, 3], [4, 2]], [-1, 1, -1, 1]


def optimum(X, y=None, **options):
    truth = qp_svm.solve(Problem(X, y, **options))
    return {"dual_coef": truth.dual_coef, "b": truth.b}


def told(signature, problem, **options):
    """What a function with these parameters finds in them."""
    seen, scope = {}, {}
    exec(f"def fit({signature}): seen.update(locals())", {"seen": seen}, scope)
    check_solver(scope["fit"], problem, shrink=0, **options)
    return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in seen.items() if k not in "Xy"}


@pytest.mark.parametrize(
    ("signature", "kind", "expected"),
    [
        ("X, y, C, epsilon=1e-9, nu=7", {}, {"C": 2, "epsilon": 1e-9, "nu": 7}),
        ("X, y, C, nu, epsilon=1e-9", {"svm": "nu-svr"}, {"C": 2, "nu": 0.5, "epsilon": 1e-9}),
        ("X, y, C, epsilon=1e-9", {"svm": "epsilon-svr"}, {"C": 2, "epsilon": 0.1}),
        ("X, y, nu, C=9", {"svm": "nu-svc"}, {"nu": 0.5, "C": 9}),
        ("X, nu", {"svm": "one-class"}, {"nu": 0.5}),
        ("X, tol=3, nu=1", {"svm": "one-class"}, {"nu": 0.5, "tol": 3}),
        ("X, y, C, intercept='none', loss=3", {}, {"C": 2, "intercept": "free", "loss": 3}),
        ("X, y, C, intercept=True", {"intercept": "none"}, {"C": 2, "intercept": False}),
        ("X, y, C, fit_intercept=False", {}, {"C": 2, "fit_intercept": True}),
        (
            "X, y, C, svm, loss",
            {"loss": "squared-hinge"},
            {"C": 2, "svm": "c-svc", "loss": "squared-hinge"},
        ),
        (
            "X, y, C, fit_intercept=False, intercept_scaling=5, loss='hinge'",
            {"intercept": "penalised", "loss": "squared-hinge"},
            {"C": 2, "fit_intercept": True, "intercept_scaling": 1, "loss": "squared_hinge"},
        ),
    ],
)
def test_it_is_given_what_the_problem_has_and_it_names(signature, kind, expected):
    assert told(signature, Problem(X, Y, C=2, **kind)) == expected


def test_class_weights_arrive_once_under_the_labels_that_it_sees():
    problem = Problem(X, list("abab"), sample_weight=[1, 2, 3, 4], class_weight={"b": 10})
    apart = told("X, y, C, sample_weight, class_weight", problem)
    assert apart == {"C": 1, "sample_weight": [1, 2, 3, 4], "class_weight": {-1: 1, 1: 10}}
    assert told("X, y, C, sample_weight", problem)["sample_weight"] == [1, 20, 3, 40]
    assert told("X, y, C, class_weight", problem) == {}


def test_a_wrapper_is_told_every_kind():
    run = check_solver(optimum, suite(svm="all", max_rows=4))
    assert run.passed and not run.count("skipped"), str(run)
    assert "c-svc, nu-svc, epsilon-svr, nu-svr and one-class" in run.covers


def test_in_a_mixed_run_a_solver_gets_only_what_it_can_be_told():
    run = check_solver(lambda X, y, C: optimum(X, y, C=C), suite(svm="all", max_rows=4))
    assert run.passed and "nu-svr" not in run.covers and "intercept" not in run.covers


class OneClass:
    def __init__(self, nu, kernel="rbf", gamma=1):
        self.options = {"svm": "one-class", "nu": nu, "kernel": kernel, "gamma": gamma}

    def fit(self, X):
        return optimum(X, **self.options)


def test_an_estimator_may_take_X_alone():
    assert check_solver(OneClass, suite(svm="one-class", max_rows=12)).count("passed") == 4
    with pytest.raises(BadInput, match="--svm one-class"):
        check_solver(OneClass)


def descent(X, y, C, bound=1, epsilon=1e-7):
    """Dual coordinate descent, as in LIBLINEAR."""
    alpha, w, Z = np.zeros(len(y)), np.zeros(X.shape[1]), y[:, None] * X
    for _ in range(100_000):
        worst = 0
        for i, z in enumerate(Z):
            slope, curvature = z @ w - 1, z @ z
            new = np.clip(alpha[i] - slope / curvature, 0, bound * C) if curvature else bound * C
            worst = max(worst, abs(slope) * (new != alpha[i]))
            w, alpha[i] = w + (new - alpha[i]) * z, new
        if worst < epsilon:
            break
    return {"alpha": alpha, "w": w}


def test_coordinate_descent_passes_as_its_own_problem_only():
    some = {"kernel": "linear", "max_rows": 12, "exclude": "slow"}
    run = check_solver(descent, suite(intercept="none", **some))
    assert run.passed and run.covers.startswith("c-svc, no intercept"), str(run)
    assert not check_solver(descent, suite(name="linear-overlap"), shrink=0).passed
    twice = check_solver(descent, suite(intercept="none", **some), args={"bound": 2}, shrink=0)
    assert not twice.passed and by_cause(twice.failures)[0][0].code == "wrong-C"


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ({"svm": "epsilon-svr", "name": "svr-line"}, {"epsilon": 0}),
        ({"svm": "one-class", "name": "one-class-rbf"}, {"nu": 0.9}),
        ({"multiclass": True, "name": "classes-three"}, {"C": 0.01}),
        ({"class_weight": {1: 3}, "name": "linear-overlap"}, {"class_weight": None}),
    ],
)
def test_a_shrunk_failure_keeps_its_kind_and_its_test_fails(kind, fault):
    def fit(X, y, C, kernel, gamma, svm, nu=0.5, epsilon=0, class_weight=None):
        options = {"C": C, "kernel": kernel, "gamma": gamma, "svm": svm, "nu": nu}
        options |= {"epsilon": epsilon, "class_weight": class_weight}
        return optimum(X, y, **options | fault)

    [case] = suite(**kind)
    run = check_solver(fit, case, shrink=8)
    small = run.shrunk.result.case.problem
    assert small.n_rows < case.problem.n_rows and "Smallest failing input" in str(run)
    assert (small.svm, small.is_multiclass) == (case.problem.svm, case.problem.is_multiclass)
    assert "<figure" in run._repr_html_()
    scope = {"fit": fit}
    exec(run.shrunk.test, scope)
    [test] = [value for name, value in scope.items() if name.startswith("test_")]
    with pytest.raises(AssertionError):
        test()
    fault.clear()
    test()


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(*arguments):
        status = main(["check", "--shrink", "0", *arguments])
        printed = capsys.readouterr()
        return status, (printed.out + printed.err).splitlines()[-1]

    return check


@pytest.mark.parametrize(
    ("estimator", "more", "covers"),
    [
        ("SVR", "--max-rows 8", "epsilon-svr; linear"),
        ("LinearSVC", "--max-rows 6", "c-svc, squared hinge, penalised intercept;"),
        (
            "LinearSVC",
            "--max-rows 6 --arg fit_intercept=False --loss hinge",
            "c-svc, no intercept;",
        ),
        ("NuSVC", "--max-rows 8 --multiclass --arg nu=0.4", "nu-svc; up to 3 classes"),
        ("SVC", "--max-rows 6 --arg class_weight=balanced", "class weights"),
        ("SVC", "--points 0,0;1,5;2,0 --arg class_weight={5:3}", "class weights"),
        ("NuSVR", "--points 0,0.5;1,5;2,0.1", "nu-svr"),
    ],
)
def test_an_estimator_runs_as_its_own_problem(check, estimator, more, covers):
    status, last = check("--solver", f"sklearn.svm:{estimator}", "--arg", "tol=1e-7", *more.split())
    assert status == 0 and f"Covers: {covers}" in last, last


@pytest.mark.parametrize(
    ("solver", "kind", "args", "message"),
    [
        (svm.SVR, {}, {}, "an estimator of epsilon-svr"),
        (svm.LinearSVC, {"intercept": "penalised"}, {"fit_intercept": False}, "another problem"),
        (svm.NuSVC, {"svm": "nu-svc"}, {"nu": 0.45}, "another problem"),
        (svm.LinearSVC, None, {"penalty": "l1"}, "no problem that"),
        (lambda X, y, C, loss: 0, None, {"loss": "l2"}, "say which with --loss"),
        (lambda X, y, C, epsilon: 0, {}, {}, "--arg epsilon=VALUE .*or --svm"),
    ],
)
def test_a_solver_of_another_problem_is_refused(solver, kind, args, message):
    with pytest.raises(BadInput, match=message):
        check_solver(solver, None if kind is None else suite(**kind, **FEW), args=args)


def test_a_command_gets_another_formulation_only_when_asked(check):
    Path("log.py").write_text(
        "import json, sys\n"
        "print(json.dumps(json.load(open(sys.argv[1]))), file=open('log', 'a'))\n"
        "sys.exit(77)\n"
    )

    def problems(*more):
        Path("log").write_text("")
        status, last = check("--command", f"{sys.executable} log.py {{problem}} {{answer}}", *more)
        return last if status == 2 else list(map(json.loads, Path("log").read_text().splitlines()))

    [plain] = problems("--case", "two-points", "--class-weight", "1:3")
    assert (plain["format_version"], plain["svm"], "class_weight" in plain) == (1, "c-svc", False)
    assert sorted(plain["sample_weight"]) == [1, 3]
    [other] = problems("--svm", "epsilon-svr", "--max-rows", "3", "--case", "three-points")
    assert (other["format_version"], other["epsilon"], other["y"]) == (2, 0.2, [0, 2, 3])

    check("--list", "--save", "cases", "--max-rows", "2")
    assert {problem["svm"] for problem in problems("--cases", "cases")} == {"c-svc"}
    check("--list", "--save", "cases", "--max-rows", "2", "--svm", "nu-svc")
    assert "several problems (c-svc; nu-svc)" in problems("--cases", "cases")
    assert [p["svm"] for p in problems("--cases", "cases", "--svm", "nu-svc")] == ["nu-svc"]
    assert len({p["svm"] for p in problems("--cases", "cases", "--svm", "all")}) == 2
