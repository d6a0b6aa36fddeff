"""A sweep finds the setting that a failure needs, and --fail-fast stops at the first failure."""

import json
from functools import cache
from xml.etree import ElementTree

import pytest

import qp_svm
from qp_svm import BadInput, Problem
from validation import Case, check_solver
from validation.cli import main
from validation.reports.junit import junit_xml

CASES = [
    Case("one", "", Problem([[0], [1], [3]], [-1, 1, 1], C=10)),
    Case("two", "", Problem([[3, 3], [4, 3], [1, 1], [0, 2]], [1, 1, -1, -1], C=1)),
    Case("three", "", Problem([[0], [1], [2], [4], [5]], [-1, -1, 1, 1, 1], C=5)),
]
BOTH = {"h": [0, 1], "m": [1, 100]}
QUIET = {"shrink": 0, "watch": 0}


@cache
def optimum(rows, labels, C):
    return qp_svm.solve(Problem(rows, labels, C))


def solver(is_wrong, fault="alpha", calls=None):
    """Right, unless `is_wrong(n_rows, h, m)`."""

    def fit(X, y, C, h=0, m=100):
        if calls is not None:
            calls.append((len(y), h, m))
        truth = optimum(tuple(map(tuple, X.tolist())), tuple(y.tolist()), C)
        if not is_wrong(len(y), h, m):
            return {"alpha": truth.alpha, "b": truth.b}
        if fault == "error":
            raise IndexError("past the cache")
        if fault == "b":
            return {"alpha": truth.alpha, "b": truth.b + 1}
        return {"alpha": truth.alpha * 0, "b": truth.b}

    return fit


def baseline_of(run, folder):
    (path := folder / "baseline.json").write_text(json.dumps(run.as_json()))
    return path


def test_each_case_is_run_at_every_combination():
    calls = []
    run = check_solver(solver(lambda *_: False, calls=calls), CASES, sweep=BOTH)
    assert run.passed and len(run.cases) == 12
    assert set(calls) >= {(n, h, m) for n in (3, 4, 5) for h in (0, 1) for m in (1, 100)}
    assert "h=0 and 1, m=1 and 100" in run.covers and run.contract.call["h"] == "0|1"


@pytest.mark.parametrize(
    ("fault", "code"), [("alpha", "fails-at-setting"), ("b", "wrong-b"), ("error", "error")]
)
def test_the_finding_names_the_setting(fault, code):
    run = check_solver(solver(lambda n, h, m: h == 1, fault), CASES, sweep=BOTH, **QUIET)
    assert (run.count("passed"), run.findings[0].code) == (6, code)
    assert "fails only with h=1, and passes with h=0, m=" in run.findings[0].message
    content = run.as_json()
    assert content["fails_only_with"] == "h=1"
    assert content["cases"][2]["setting"] == {"h": "1", "m": "1"}
    test = ElementTree.fromstring(junit_xml(run)).find("*/testcase[@name='one (h=1, m=1)']")
    assert "fails only with h=1" in "".join(test.itertext())


@pytest.mark.parametrize(
    ("is_wrong", "on_case", "of_run"),
    [
        (lambda n, h, m: h == m == 1, "h=1 and m=1", "h=1 and m=1"),
        (lambda n, h, m: (h == 1) == (m == 1), "h=0, m=100; or h=1, m=1", ""),
        (lambda n, h, m: h == 1 or n == 5, "h=1", ""),
        (lambda n, h, m: True, None, ""),
    ],
)
def test_no_more_is_said_than_was_seen(is_wrong, on_case, of_run):
    run = check_solver(solver(is_wrong), CASES, sweep=BOTH, **QUIET)
    only = run.failures[0].fails_only
    assert (only and only.condition, run.fails_only_with) == (on_case, of_run)


def test_the_pasted_test_has_the_setting():
    fit = solver(lambda n, h, m: h == 1)
    run = check_solver(fit, CASES[2], sweep={"h": [0, 1]}, watch=0)
    assert run.shrunk.result.case.problem.n_rows < 5
    assert run.shrunk.finding.code == "fails-at-setting"
    scope = {"fit": fit}
    exec(run.shrunk.test, scope)
    with pytest.raises(AssertionError, match="FAILED"):
        scope["test_fails_at_setting"]()


def test_a_baseline_keeps_each_setting_apart(tmp_path):
    def run(is_wrong, sweep=BOTH, **options):
        return check_solver(solver(is_wrong), CASES[0], sweep=sweep, **QUIET, **options)

    baseline = baseline_of(run(lambda n, h, m: h == 1), tmp_path)
    reordered = {"m": [100, 1], "h": [1, 0]}
    assert run(lambda n, h, m: h == 1, reordered, baseline=baseline).passed
    moved = run(lambda n, h, m: m == 1, baseline=baseline).changes
    assert ([*moved.worse], moved.better) == (["one (h=0, m=1)"], ["one (h=1, m=100)"])
    assert len(run(lambda *_: False, BOTH | {"h": [0]}, baseline=baseline).changes.missing) == 2
    unswept = baseline_of(run(lambda *_: False, None), tmp_path)
    assert len(run(lambda n, h, m: h == 1, baseline=unswept).changes.worse) == 2


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"sweep": {"h": []}}, "h"),
        ({"sweep": {"h": "01"}}, "list"),
        ({"sweep": {"h": [1, 1]}}, "twice"),
        ({"sweep": {"h": [0, 1]}, "args": {"h": 1}}, "not both"),
        ({"sweep": {"nonesuch": [0, 1]}}, "nonesuch"),
        ({"sweep": {"C": [1, 10]}}, "only for C"),
        ({"sweep": {"h": range(20), "m": range(20)}}, "400"),
    ],
)
def test_a_bad_sweep_is_refused(options, fact):
    with pytest.raises(BadInput, match=fact):
        check_solver(solver(lambda *_: False), CASES, **options)


def test_fail_fast_runs_no_case_after_the_first_failure():
    calls = []
    fit = solver(lambda n, h, m: n >= 4 and h == 0, calls=calls)
    run = check_solver(fit, CASES, sweep={"h": [0, 1]}, fail_fast=True, **QUIET)
    assert [result.status for result in run.cases] == ["passed", "passed", "failed", "passed"]
    assert max(calls)[0] == 4 and run.fails_only_with == "h=0"
    assert run.as_json()["not_reached"] == ["three (h=0)", "three (h=1)"]
    assert ElementTree.fromstring(junit_xml(run)).find("testsuite").get("skipped") == "2"
    assert check_solver(solver(lambda *_: False), CASES, fail_fast=True).count("passed") == 3


def test_fail_fast_goes_past_what_the_baseline_knows(tmp_path):
    known = solver(lambda n, h, m: n == 3)
    options = {"baseline": baseline_of(check_solver(known, CASES, **QUIET), tmp_path), **QUIET}
    assert check_solver(known, CASES, fail_fast=True, **options).passed
    run = check_solver(solver(lambda *_: True), CASES, fail_fast=True, **options)
    assert [*run.changes.worse] == ["two"] and len(run.cases) == 2 and not run.changes.missing


def test_the_command_line_wins_over_the_settings_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.py").write_text(
        "def fit(X, y, C, h=0, m=1):\n    return {'alpha': [0.4, 0.4], 'b': -2.2 + h}"
    )
    (tmp_path / "qp-svm.toml").write_text(
        'solver = "my.py:fit"\ncase = "two-points"\nshrink = 0\nwatch = 0\nfail-fast = true\n'
        "[arg]\nh = 0\n[sweep]\nm = [1, 2]"
    )
    assert main(["check", "--sweep", "h=0,1", "--json"]) == 1
    content = json.loads(capsys.readouterr().out)
    assert content["sweep"] == {"m": ["1", "2"], "h": ["0", "1"]}
    assert content["fails_only_with"] == "h=1"
