"""Ordinary cases: a textbook solver passes them, and a solver with a bug does not."""

import json
import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn import svm

from qp_svm import BadInput, Problem, truth_of
from qp_svm.kernels import gram
from validation import Case, check, check_solver, load_cases, suite
from validation.cases import save_cases
from validation.cases.shapes import blobs, scaled
from validation.cli.app import main
from validation.reports.junit import junit_xml

TEXTBOOK = runpy.run_path(str(Path(__file__).with_name("textbook_solvers.py")))
EXAMPLES = Path(__file__).parents[3] / "examples"
SOLVERS = pytest.mark.parametrize(
    ("name", "seeds"), [("simplified", 10), ("platt", 2), ("cvxopt_dual", 1)]
)
KINDS = {
    "SVC": {},
    "SVC, several classes": {"multiclass": True},
    "NuSVC": {"svm": "nu-svc"},
    "NuSVC, several classes": {"svm": "nu-svc", "multiclass": True},
    "SVR": {"svm": "epsilon-svr"},
    "NuSVR": {"svm": "nu-svr"},
    "OneClassSVM": {"svm": "one-class"},
    "LinearSVC": {"intercept": "penalised", "loss": "squared-hinge", "kernel": "linear"},
}


@SOLVERS
def test_a_textbook_solver_passes_the_basic_suite(name, seeds):
    run = check_solver(TEXTBOOK[name], suite("basic"), seeds=seeds, shrink=0)
    assert run.count("passed") == len(run.cases) >= 20, str(run)
    assert "ordinary cases only" in run.covers


@pytest.mark.parametrize(("name", "seeds"), [("simplified", 10), ("platt", 2)])
def test_a_textbook_smo_passes_the_everyday_cases(name, seeds):
    run = check_solver(TEXTBOOK[name], suite("everyday", name="everyday"), seeds=seeds, shrink=0)
    assert run.count("passed") == len(run.cases) == 8, str(run)


@pytest.mark.parametrize("seed", [0, 1, 2])  # With 0, only its b seems to be off.
def test_the_everyday_cases_catch_a_stop_after_one_idle_sweep(seed):
    cases, args = suite("everyday", name="few-free"), {"max_passes": 1}
    run = check_solver(TEXTBOOK["simplified"], cases, args=args, seeds=[seed], shrink=0, watch=0)
    assert [finding.code for finding in run.findings] == ["stopped-early"]


@pytest.mark.parametrize("C", [0.1, 1, 10])
def test_with_a_fixed_C_the_everyday_suite_has_two_degrees_and_no_few_free_case(C):
    cases = suite("everyday", C=C)
    assert {case.problem.degree for case in cases if case.problem.kernel == "poly"} == {2, 3}
    assert not any("few-free" in case.name for case in cases)


def test_another_gamma_keeps_each_kernel_matrix():
    for usual, case in zip(suite("basic"), suite("basic", gamma=0.5), strict=True):
        assert case.problem.gamma == 0.5 or case.problem.kernel != "rbf"
        assert gram(case.problem) == pytest.approx(gram(usual.problem))


@pytest.mark.parametrize(
    "fallback",
    [
        lambda wanted, y: wanted[0],
        lambda wanted, y: wanted[-1],
        lambda wanted, y: 0.0,
        lambda wanted, y: wanted[y > 0].min(),
        lambda wanted, y: wanted[y < 0].max(),
    ],
    ids=["first", "last", "zero", "least positive", "greatest negative"],
)
def test_the_everyday_cases_catch_a_b_from_a_row_at_C(fallback):
    def fit(X, y, C):
        truth = truth_of(Problem(X, y, C=C))
        rows = truth.alpha > 0
        return {"w": truth.w, "b": fallback((y - X @ truth.w)[rows], y[rows])}

    cases = suite("everyday", name="everyday", kernel="linear")
    run = check_solver(fit, cases, shrink=0, watch=0)
    assert [finding.code for finding in run.findings] == ["wrong-b"]
    assert "--suite basic" not in str(run)


@SOLVERS
def test_it_passes_other_problems_that_the_conditions_call_ordinary(name, seeds):
    drawn = [
        Problem(*scaled(blobs(seed, 5, 7, 2, features), 0.3), C=C, kernel=kernel, gamma=3)
        for seed in range(20)
        for C, kernel, features in ((1, "linear", 20), (2, "rbf", 4))
    ]
    ordinary = [problem for problem in drawn if not Case("", "", problem).stress]
    assert len(ordinary) >= 4
    assert check_solver(TEXTBOOK[name], ordinary, seeds=seeds, shrink=0).passed


@pytest.mark.parametrize("name", KINDS)
def test_every_formulation_has_ordinary_cases_that_tell_right_from_wrong(name):
    cases = suite("basic", **KINDS[name])
    run = check_solver(getattr(svm, name.partition(",")[0]), cases, shrink=0)
    assert run.passed and run.count("passed") >= 3, str(run)

    def is_exposed(wrong):
        return any(not check(c.problem, wrong(c.problem), diagnose=False) for c in cases)

    own = "nu" if cases[0].problem.svm in ("nu-svc", "one-class") else "C"
    assert is_exposed(lambda p: {"dual_coef": truth_of(p).dual_coef, "b": 0 * truth_of(p).b})
    assert is_exposed(lambda p: truth_of(p.replace(**{own: getattr(p, own) * 0.9})))


@pytest.mark.parametrize(
    ("name", "stress"),
    [
        ("basic-linear-overlap", ""),
        ("linear-sixty-rows", "many rows"),
        ("weights-zero", "rows of weight 0"),
        ("linear-tiny-C", "extreme scale"),
        ("rbf-far-from-origin", "extreme scale"),
        ("linear-duplicates", "equal rows"),
        ("rbf-no-free-vector", "no free vector"),
        ("linear-grid-ties", "a near tie"),
        ("linear-C-7", "ill-conditioned"),
        ("li-hang-example", "few free vectors"),
        ("two-points", "hard margin"),
    ],
)
def test_each_condition(name, stress):
    assert suite(name=name)[0].stress == stress


def test_the_cases_made_to_be_ordinary_are():
    made = {case.name for case in suite(name="basic-*")}
    hard = {case.name for case in suite("basic", margin="hard")}
    assert made - {case.name for case in suite("basic")} == made & hard
    assert {case.stress for case in suite("basic", margin="hard")} == {"hard margin"}
    for case in suite(name="basic-*-ends"):
        assert (truth_of(case.problem).alpha[[0, -1]] == case.problem.C).all()
    with pytest.raises(BadInput, match="'easy'"):
        suite("easy")


def test_a_weakness_is_counted_apart(tmp_path):
    cases = suite(name=["basic-linear-overlap", "basic-rbf-five-rows", "linear-large-units"])
    run = check_solver(TEXTBOOK["simplified"], cases, shrink=0, watch=0)
    assert run.verdict == "failed"
    assert "only stressing cases failed" in str(run).splitlines()[-1]
    content = run.as_json()
    assert (content["ordinary"]["passed"], content["stressing"]["failed"]) == (2, 1)
    assert [case["stress"] for case in content["cases"]] == ["", "", "extreme scale"]
    properties = ElementTree.fromstring(junit_xml(run)).findall("*/properties/property")
    stated = {one.get("name"): one.get("value") for one in properties}
    assert (stated["ordinary"], stated["stressing"]) == ("2 passed", "1 failed")
    saved = [json.loads(path.read_text())["kind"] for path in save_cases(cases, tmp_path)]
    assert saved == [case.kind for case in load_cases(tmp_path)] == [c.kind for c in cases]

    def no_b(X, y, C, K):
        return {"alpha": TEXTBOOK["simplified"](X, y, C, K)["alpha"], "b": np.float64(0)}

    assert not check_solver(no_b, cases, shrink=0).fails_only_under_stress
    assert not check_solver(no_b, cases[2:], shrink=0).fails_only_under_stress  # nothing shows it


def test_the_command(tmp_path, capsys):
    basic = ["check", "--suite", "basic", "--shrink", "0", "--solver"]
    assert main([*basic, f"{EXAMPLES}/my_svm.py:fit"]) == 0
    assert main([*basic, f"{EXAMPLES}/my_svm.py:fit_mean_b"]) == 1
    assert main([*basic, f"{EXAMPLES}/coordinate_descent.py:fit", "--intercept", "none"]) == 0
    assert main([*basic, f"{EXAMPLES}/my_svm.py:fit", "--points", "0,1; 1,-1"]) == 2
    source = (EXAMPLES / "my_svm.py").read_text(encoding="utf-8")
    (tmp_path / "hard.py").write_text(
        f"{source}\ndef hard(X, y): return fit(X, y, np.inf)", encoding="utf-8"
    )
    capsys.readouterr()
    assert main([*basic, f"{tmp_path}/hard.py:hard"]) == 0
    assert "hard margin and linear kernel only" in capsys.readouterr().out
