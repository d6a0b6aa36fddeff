import html
import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from validation.cli import main

EXAMPLES = Path(__file__).parents[3] / "examples"
RIGHT, WRONG = (["--solver", f"{EXAMPLES / 'my_svm.py'}:{name}"] for name in ("fit", "fit_mean_b"))
COMMAND = f'"{sys.executable}" "{EXAMPLES / "command_svm.py"}" {{problem}} {{answer}}'
FEW = shlex.split("--case bounded-vectors --case linear-overlap --case xor")
POINTS = ["--points", "3,3,+1; 4,3,+1; 1,1,-1"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(arguments)
        out, err = capsys.readouterr()
        return status, out or err

    return run


def test_each_run_is_a_check_report_and_one_wrong_solver_fails_them_all(run):
    status, out = run("compare", *RIGHT, *WRONG, "--command", COMMAND, *FEW, "--json")
    content = json.loads(out)
    assert (status, content["passed"]) == (1, False)
    assert [report["passed"] for report in content["runs"]] == [True, False, True]
    checked = json.loads(run("check", *WRONG, *FEW, "--json", "--shrink", "0")[1])
    assert content["runs"][1].keys() == checked.keys()
    assert content["runs"][1]["counts"] == checked["counts"]
    Path("baseline.json").write_text(json.dumps(content["runs"][1]))
    assert run("check", *WRONG, *FEW, "--baseline", "baseline.json")[0] == 0


def test_a_sweep_of_one_solver_beside_another_with_its_page(run):
    name = "&lt;$x$.py" if os.name == "nt" else "<b>$x$.py"  # Windows has no < in a file's name
    Path(name).write_bytes((EXAMPLES / "my_svm.py").read_bytes())
    solvers = "--solver", "sklearn.svm:SVC", "--solver", f"{name}:fit"
    status, out = run("compare", *solvers, "--sweep", "1:tol=1,1e-3", *FEW, "--html", "c.html")
    assert status == 1 and "sklearn.svm:SVC tol=0.001" in out and "2 of 3 runs passed" in out
    page = Path("c.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 2 and "Every case" in page
    assert "<b>$x" not in page and page.count(f"{html.escape(name)}:fit") >= 3


def test_on_data_with_arguments_for_one_solver(run):
    twice = ["--solver", "sklearn.svm:SVC"] * 2
    options = "--arg", "tol=1e-4", "--arg", "2:tol=1e-8", "--json", "--html", "c.html"
    status, out = run("compare", *POINTS, *twice, *options)
    content = json.loads(out)
    assert status == 0 and content["runs"][0]["data"]["source"] is None
    assert [row["label"].split()[1] for row in content["table"]] == ["tol=0.0001", "tol=1e-08"]


def test_a_swept_value_reaches_a_command_and_sparse_rows_a_function(run):
    Path("s.py").write_text(
        "import json, sys\n"
        "def fit(X, y, C):\n    return {'w': X.toarray()[2] / 2, 'b': -2}\n"
        "if __name__ == '__main__':\n"
        "    json.dump({'w': [0.5, 0.5], 'b': float(sys.argv[1]) - 2}, open(sys.argv[3], 'w'))\n"
    )
    command = f'"{sys.executable}" s.py {{tol}} {{problem}} {{answer}}'
    options = "--solver", "s.py:fit", "--sparse", "--command", command, "--sweep", "2:tol=1,1e-3"
    content = json.loads(run("compare", *POINTS, *options, "--json")[1])
    assert [report["passed"] for report in content["runs"]] == [True, False, True]


def test_a_solver_that_was_given_nothing_is_no_pass(run):
    assert run("compare", *RIGHT, "--solver", "sklearn.svm:SVC", "--case", "rbf-six-points")[0] == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give a --solver"),
        ([*RIGHT, "--sweep", "tol"], "NAME=VALUE,VALUE"),
        ([*RIGHT, "--sweep", "tol=1,,2"], "NAME=VALUE,VALUE"),
        ([*RIGHT, "--sweep", "a=1,2", "--sweep", "b=1,2"], "one --sweep"),
        ([*RIGHT, "--arg", "2:tol=1"], "numbered from 1 to 1"),
        (["--command", COMMAND, "--python", sys.executable], "--python"),
        ([*RIGHT, "--html", str(EXAMPLES / "my_svm.py")], "it is an input"),
        ([*RIGHT, *POINTS, "--suite", "basic"], "not both"),
    ],
)
def test_bad_input(run, arguments, words):
    status, message = run("compare", *arguments)
    assert status == 2 and words in message
