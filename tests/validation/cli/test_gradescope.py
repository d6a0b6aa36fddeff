"""`check --gradescope`, against the fields in Gradescope's "Autograder Specifications"."""

import json
import re
from pathlib import Path

import pytest

from qp_svm import Problem, truth_of
from validation import check_solver, suite
from validation.cli import main
from validation.reports.gradescope import gradescope_json

EXAMPLE = Path(__file__).parents[3] / "examples" / "my_svm.py"
FEW = ["basic-linear-three-rows", "basic-linear-overlap", "basic-rbf-five-rows"]
TOP_LEVEL = {"score", "output", "output_format", "test_output_format", "test_name_format"}
TOP_LEVEL |= {"stdout_visibility", "tests"}


@pytest.fixture
def grade(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(solver, *options):
        cases = [word for name in FEW for word in ("--case", name)]
        status = main(["check", "--solver", solver, *cases, "--gradescope", "r.json", *options])
        return status, json.loads(Path("r.json").read_text(encoding="utf-8"))

    return run


def test_a_point_for_each_case_that_passes(grade):
    status, results = grade(f"{EXAMPLE}:fit_mean_b", "--suite", "basic", "--shrink", "0")
    assert (status, results["score"], results.keys()) == (1, 1, TOP_LEVEL)
    assert [(t["name"], t["score"], t["max_score"], t["status"]) for t in results["tests"]] == [
        ("basic-linear-three-rows", 1, 1, "passed"),
        ("basic-linear-overlap", 0, 1, "failed"),
    ]
    assert results["output"].startswith("1 of 3 cases passed.")
    assert "including those at C" in results["output"] and "1 not run" in results["output"]
    assert (results["stdout_visibility"], results["output_format"]) == ("hidden", "text")


def test_a_file_that_does_not_import_scores_0_and_replaces_earlier_results(grade):
    Path("r.json").write_text('{"score": 24}')
    Path("hers.py").write_text("def fit(X, y, C:\n")
    status, results = grade("hers.py:fit")
    assert (status, results["score"], results["tests"]) == (2, 0, [])
    assert "SyntaxError" in results["output"]


def test_it_replaces_neither_the_solver_nor_another_report(grade, capsys):
    Path("hers.py").write_text("def fit(X, y, C): ...\n")
    assert main(["check", "--solver", "hers.py:fit", "--gradescope", "hers.py"]) == 2
    assert main(["check", "--solver", "hers.py:fit", "--gradescope", "r", "--junit", "r"]) == 2
    assert "name the same file" in capsys.readouterr().err
    assert Path("hers.py").read_text().startswith("def fit")


def test_declining_a_case_earns_nothing():
    def fit(X, y, C):
        raise NotImplementedError

    results = json.loads(gradescope_json(check_solver(fit, suite(name=FEW[:2]))))
    assert [(t["score"], t["status"]) for t in results["tests"]] == [(0, "failed")] * 2


FAULTS = {
    "b": lambda truth: {"alpha": truth.alpha, "b": truth.b + 1},
    "zeros": lambda truth: {"alpha": 0 * truth.alpha, "b": 0.0},
    "scale": lambda truth: {"alpha": 0.7123 * truth.alpha, "b": 0.7123 * truth.b},
    "w": lambda truth: {"alpha": truth.alpha, "w": truth.w + 1, "b": truth.b},
    "cut": lambda truth: {"alpha": truth.alpha * (truth.alpha > 0.3), "b": truth.b},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_holds_no_number_but_those_of_the_problem(fault):
    def fit(X, y, C):
        return FAULTS[fault](truth_of(Problem(X, y, C)))

    run = check_solver(fit, suite(name=FEW[:2]), shrink=0)
    results = json.loads(gradescope_json(run))
    texts = results["output"].splitlines()[1:]
    texts += [line for test in results["tests"] for line in test["output"].splitlines()[1:]]
    assert run.findings[0].code in results["output"]
    texts = [text for text in texts if not text.startswith("  at ")]  # the student's own line
    assert set(re.findall(r"\d+(?:\.\d+)?", " ".join(texts))) <= {"0", "1", "0.001"}
