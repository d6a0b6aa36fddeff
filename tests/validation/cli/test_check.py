import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from validation.cli import main
from validation.measuring import MEANINGS
from validation.running import trial

EXAMPLE = Path(__file__).parents[3] / "examples" / "my_svm.py"
RIGHT, WRONG = ["--solver", f"{EXAMPLE}:fit"], ["--solver", f"{EXAMPLE}:fit_mean_b"]
FEW = ["--case", "bounded-vectors", "--case", "islr", "--case", "xor"]
POINTS = ["--points", "3,3,+1; 4,3,+1; 1,1,-1"]


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["check", *arguments])
        out, err = capsys.readouterr()
        return status, out or err

    return run


def test_our_smo_is_judged_strictly_and_no_local_file_stands_in(check):
    Path("smo.py").write_text("raise SystemExit")
    status, out = check("--json", "--max-rows", "30")
    report = json.loads(out)
    assert (status, report["passed"], report["format_version"]) == (0, True, 1)
    assert (report["tol"], report["strict"]) == (1e-6, True)
    assert report["counts"]["passed"] == len(report["cases"]) >= 60


def test_a_check_of_our_smo_says_that_it_is_not_the_users_solver(check, capsys):
    assert main(["check", *POINTS]) == 0
    assert "our own SMO" in capsys.readouterr().err


def test_data_gets_a_line_for_each_gap(check):
    status, out = check(*POINTS)
    assert status == 0
    first_words = {line.split()[0] for line in out.splitlines() if line.strip()}
    assert first_words >= MEANINGS.keys() - {"vote", "predict"}


def test_a_failure_in_every_format(check):
    status, out = check(*WRONG, *FEW, "--json", "--junit", "j.xml", "--html", "r.html")
    report = json.loads(out)
    assert (status, report["passed"]) == (1, False)
    assert [case["status"] for case in report["cases"]] == ["skipped", "failed", "passed"]
    assert report["cases"][1]["diagnosis"][0]["code"] == "wrong-b"
    assert report["shrunk"]["case"]["answer"]["exact"]["alpha"]
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert "margin conditions" in suite.find("*/failure").text
    page = Path("r.html").read_text(encoding="utf-8")
    assert "wrong-b" in page and "exact answer" in page


def test_nothing_checked_is_status_3_and_not_green_in_junit(check):
    assert check(*RIGHT, "--kernel", "rbf", "--junit", "j.xml")[0] == 3
    assert ElementTree.parse("j.xml").find("testsuite").get("errors") == "1"


def test_a_saved_answer(check):
    Path("a.json").write_text('{"alpha": ["1/4", 0, "1/4"], "b": -2.001}')
    assert check(*POINTS, "--answer", "a.json")[0] == 0
    assert check(*POINTS, "--answer", "a.json", "--tol", "1e-6")[0] == 1
    assert check(*POINTS, "--answer", "a.json", "--junit", "a.json")[0] == 2


def test_a_baseline_fails_only_on_what_got_worse(check):
    Path("s.py").write_text(
        EXAMPLE.read_text() + "\ndef off(X, y, C, by):\n"
        "    answer = fit(X, y, C)\n    return answer['alpha'], answer['b'] + by * (len(y) == 5)"
    )

    def off(by, *more):
        return check("--solver", "s.py:off", "--arg", f"by={by}", "--shrink", "0", *more)

    Path("bad.json").write_text(off(0.1, *FEW, "--json")[1])
    Path("good.json").write_text(off(0, *FEW, "--json")[1])
    assert off(0.1, *FEW, "--baseline", "bad.json", "--junit", "j.xml")[0] == 0
    assert ElementTree.parse("j.xml").find("testsuite").get("failures") == "0"
    assert "1 better" in off(0, *FEW, "--baseline", "bad.json")[1]
    assert off(0.1, *FEW, "--baseline", "good.json")[0] == 1
    assert off(5, *FEW, "--baseline", "bad.json")[0] == 1
    assert off(0, "--case", "two-points", "--baseline", "bad.json")[0] == 3  # nothing to compare
    Path("nan.json").write_text(off("inf", *FEW, "--json")[1])
    assert off(5, *FEW, "--baseline", "nan.json")[0] == 0
    assert off("inf", *FEW, "--baseline", "bad.json")[0] == 1
    Path("errors.json").write_text(off("None", *FEW, "--json")[1])
    assert off("None", *FEW, "--baseline", "errors.json")[0] == 3  # no answer was ever judged


def test_saved_cases_and_the_shrunk_one_run_again(check):
    assert check(*WRONG, *FEW, "--save", "cases")[0] == 1
    assert len(list(Path("cases").iterdir())) == 4
    assert check(*WRONG, "--cases", "cases", "--case", "shrunk", "--save", "cases")[0] == 1
    assert check(*RIGHT, "--cases", "cases")[0] == 0


def test_saving_replaces_no_file(check):
    assert check("--list", *FEW, "--save", "cases")[0] == 0
    islr, xor = Path("cases/islr.json"), Path("cases/xor.json")
    saved = json.loads(islr.read_text())
    assert len(saved["new_points"]) == len(saved["answer"]["new_decision_values"]) == 32
    islr.write_text(edited := json.dumps(saved | {"reason": "My own words."}))
    assert check(*RIGHT, *FEW, "--save", "cases")[0] == 0 and islr.read_text() == edited
    xor.write_text(edited)
    status, message = check(*RIGHT, *FEW, "--save", "cases")
    assert status == 2 and "will not replace" in message and xor.read_text() == edited


def test_a_slow_case_is_left_open_also_when_saved_but_not_under_a_timeout(check, monkeypatch):
    monkeypatch.setattr(trial, "PATIENCE", 0.1)
    check("--list", "--case", "linear-huge-C", "--save", "cases")
    Path("hang.py").write_text("import time; time.sleep(99)")
    hang = ["--command", f'"{sys.executable}" hang.py {{problem}} {{answer}}', "--cases", "cases"]
    assert check(*hang)[0] == 3
    assert check(*hang, "--timeout", "0.1")[0] == 1


def test_a_case_name_stays_text(check):
    name = "[bold]<i>&\x1b[2J\uffff"
    case = {"format_version": 1, "name": name, "X": [[0], [1]], "y": [-1, 1], "C": 9}
    Path("c.json").write_text(json.dumps(case))
    status, out = check(*RIGHT, "--cases", "c.json", "-v", "--junit", "j.xml")
    assert status == 0 and "[bold]<i>&" in out and "\x1b" not in out
    assert ElementTree.parse("j.xml").find("*/testcase").get("name").startswith("[bold]<i>&")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--gamma", "3"],
        ["--solver", "nonesuch.py:fit"],
        ["--solver", "fit"],
        [*RIGHT, "--command", "x {problem} {answer}"],
        [*RIGHT, "--arg", "oops"],
        [*RIGHT, "--html", str(EXAMPLE)],
        [*RIGHT, "--case", "nonesuch"],
        [*RIGHT, "--cases", "nonesuch"],
        [*RIGHT, "--baseline", str(EXAMPLE)],
        [*RIGHT, "--points", "0,1; 1,-1; 2,1", "-C", "inf"],
        ["--answer", "a.json"],
        ["--command", "true {problem} {answer}", "--arg", "set={1}"],
    ],
)
def test_bad_usage_is_one_line_and_status_2(check, arguments):
    status, message = check(*arguments)
    assert status == 2 and message.count("\n") == 1
