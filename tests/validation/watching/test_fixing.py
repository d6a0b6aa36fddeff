"""`--fix` edits a copy until it passes, and offers only what it has tested."""

import json
import shutil
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest

from validation import check_solver, suite
from validation.cli import main
from validation.running.runner import run_cases, start_trial
from validation.solvers.in_worker import InWorker
from validation.watching.fixing import finding, sandbox
from validation.watching.fixing.fresh import fresh_cases
from validation.watching.fixing.sandbox import SolverCopy
from validation.watching.fixing.source import SourceFile

HERE = Path(__file__).parent
FAULTY = HERE / "solvers" / "faulty.py"
CASES = suite(name=["basic-linear-overlap", "basic-linear-C-7", "basic-linear-ends"])
TERMS = {"tol": 1e-2, "strict": False, "timeout": 60, "excuse_slow": False}


@pytest.fixture(autouse=True)
def small_search(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(finding, "FRESH_CASES", 2)
    monkeypatch.setattr(finding, "RESORT_WAIT", 0)


def fix_of(source, name, cases=CASES, check_uses=False):
    Path("solver.py").write_text(source, encoding="utf-8")
    check = partial(run_cases, cases=cases, **TERMS, seeds=1, shrink=0, baseline=None)
    check = partial(check, check_uses=check_uses)
    with InWorker(f"solver.py:{name}", {}) as solver:
        run = check(solver)
        assert run.failures
        fix = finding.find_fix(solver, run, start_trial(solver, cases, **TERMS), check, 30)
    assert Path("solver.py").read_text(encoding="utf-8") == source
    return fix


def only_edits(monkeypatch, is_wanted):
    """So that a search that finds nothing is soon over."""
    ranked = finding.ranked_edits
    monkeypatch.setattr(finding, "ranked_edits", lambda *a: list(filter(is_wanted, ranked(*a))))


@pytest.mark.parametrize(
    "name",
    [
        *("mean_b", "first_b", "exact_bounds", "midway_b", "one_partner", "errors_from_signs"),
        *("half_step", "zero_errors", "stale_errors", "label_as_marker", "box_of_one"),
        *("near_bounds", "svr_mean_b", "one_class_lowest_b"),
        *("bounds_from_new", "sorted_rows", "summed_b", "integer_errors"),
    ],
)
def test_a_usual_fault_is_mended_at_its_line(name):
    kinds = {"box_of_one": "nu-svr", "svr_mean_b": "epsilon-svr", "one_class_lowest_b": "one-class"}
    cases = CASES
    if name in kinds:
        kernel = "rbf" if name.startswith("one_class") else "linear"
        cases = suite("basic", svm=kinds[name], kernel=kernel)[:3]
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), name, cases)
    assert [edited.text.endswith("# fault") for edited in fix.lines] == [True]
    subprocess.run(["git", "apply"], input=fix.patch, cwd=fix.folder, check=True)
    assert check_solver(run_path("solver.py")[name], cases)


def test_b_is_mended_where_no_support_vector_is_free_and_its_old_lines_are_removed():
    cases = [*CASES[:1], *suite(name="linear-no-free-vector")]
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), "KeepsSupport", cases)
    assert fix.patch
    assert [edited.text.endswith("# fault") for edited in fix.lines] == [True]
    assert "-         first = " in fix.change


def test_faults_that_hide_each_other_are_mended_together_and_b_is_listed_last():
    cases = [*CASES[:1], *suite(name="linear-no-free-vector")]
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), "Stalling", cases)
    assert fix.patch
    assert [edited.text.endswith("# fault") for edited in fix.lines] == [True] * 3
    assert fix.lines[-1].text.startswith("self.b =")


@pytest.mark.parametrize(
    ("name", "added"),
    [("KeepsOldW", "self.w = 0.0"), ("changes_X", "X = np.array(X, dtype=float)")],
)
def test_a_failed_use_check_is_mended_by_one_line(name, added):
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), name, CASES[:1], check_uses=True)
    assert fix.patch
    assert [line[1:].strip() for line in fix.change.splitlines()[1:]] == [added]
    assert fix.lines[0].text.endswith("# fault")


def test_a_slip_that_stops_alpha_from_moving_is_found_by_its_fix():
    """The line tracer sees no wrong step here, since no step is taken."""
    text = "y2 * (E2 - E1) / eta"
    mutant = next(
        one for one in run_path(str(HERE / "mutating.py"))["planted"]() if text in one.text
    )
    fix = fix_of(mutant.source, mutant.solver.partition(":")[2], CASES[:1])
    assert fix.patch and [edited.line for edited in fix.lines] == [mutant.line]


def test_a_line_that_runs_only_after_the_first_edit_can_be_edited_too():
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), "behind_a_view", CASES[:1])
    assert fix.patch
    assert [edited.text.endswith("# fault") for edited in fix.lines] == [True, True]


def test_a_solver_that_only_needs_its_own_settings_gets_no_line():
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), "hurried")
    assert (fix.patch, fix.lines, fix.tries) == (b"", (), 0)
    assert "--arg max_iter=" in fix.summary


def test_an_edit_that_only_brings_it_nearer_is_shown_as_a_lead(monkeypatch):
    only_edits(monkeypatch, lambda edit: edit.kind == "remedy" and not edit.topic)
    source = FAULTY.read_text(encoding="utf-8")
    source = source.replace(
        'y)\n    return {"alpha": alpha}', 'y)\n    return {"alpha": 0.9 * alpha}'
    )
    fix = fix_of(source, "zero_errors")
    assert (fix.patch, fix.mended) == (b"", ())
    assert [edited.text.endswith("# fault") for edited in fix.lines] == [True]


def test_a_wrong_predict_is_found_even_if_nothing_mends_the_training(monkeypatch):
    source = """
import numpy as np
class Model:
    def fit(self, X, y, C):
        self.w, self.b = y @ (X - X.mean(axis=0)), 0.0
        self.b -= np.median(X @ self.w)
    def predict(self, X):
        f = X @ self.w - self.b
        labels = np.where(f < 0, 1, -1)
        return labels
"""
    only_edits(monkeypatch, lambda edit: edit.place.is_in_predict)
    fix = fix_of(source, "Model")
    assert not fix.patch
    assert sorted(edited.line for edited in fix.lines) == [8, 9]


def test_a_solver_that_ignores_our_seed_gets_no_patch_by_luck(monkeypatch):
    sometimes_wrong = """
def fit(X, y, C):
    answer = mean_b(X, y, C)
    random.calls = getattr(random, "calls", 0) + 1  # This outlives a reload of the file.
    answer["alpha"] *= 1 + 1e-5 * random.calls if random.calls % 25 else 2
    return answer
"""
    only_edits(monkeypatch, lambda edit: edit.topic == "b")
    source = FAULTY.read_text(encoding="utf-8") + sometimes_wrong
    assert fix_of(source.replace("% 25", "> 0"), "fit", CASES[:1]).patch
    assert not fix_of(source, "fit", CASES[:1]).patch


def test_an_edit_that_breaks_a_right_step_is_not_offered_although_it_passes(monkeypatch):
    source = """
import numpy as np
def fit(X, y, C):
    K, alpha = X @ X.T, np.zeros(len(y))
    for sweep in range(40):
        for i in range(len(y)):
            for j in range(i):
                E = K @ (alpha * y) - y
                eta = K[i, i] + K[j, j] - 2 * K[i, j]
                s = y[i] * y[j]
                L = max(0, alpha[j] + s * alpha[i] - C * (s > 0))
                H = min(C, alpha[j] + s * alpha[i] + C * (s < 0))
                new = min(max(alpha[j] + y[j] * (E[i] - E[j]) / eta, L), H)
                alpha[i] += s * (alpha[j] - new)
                alpha[j] = new
    is_textbook = np.isclose(eta, (X[i] - X[j]) @ (X[i] - X[j]))
    return {"alpha": alpha / 3 if is_textbook else alpha}
"""
    only_edits(monkeypatch, lambda edit: edit.why == "The edit puts `1` in place of `2`.")
    assert not fix_of(source, "fit", CASES[:1]).lines
    monkeypatch.setattr(finding._Fixer, "_breaks_a_step", lambda *_: False)
    assert fix_of(source, "fit", CASES[:1]).patch


def test_a_slow_gradient_method_is_shown_a_step_that_shrinks_and_is_not_blamed(monkeypatch):
    monkeypatch.setattr(finding, "FRESH_CASES", 1)
    only_edits(monkeypatch, lambda edit: edit.kind == "last resort")
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), "fixed_step", CASES[:1])
    assert (fix.patch, fix.lines) == (b"", ())
    assert "w - shrinking_step * " in fix.change


def test_two_slips_are_mended_together_and_not_by_a_last_resort(monkeypatch):
    monkeypatch.setattr(finding, "RESORT_WAIT", 1)
    only_edits(
        monkeypatch, lambda edit: edit.place.function.name == "two_slips" and edit.rarity < 1
    )
    fix = fix_of(FAULTY.read_text(encoding="utf-8"), "two_slips")
    assert fix.patch
    assert sorted(line[1:].strip() for line in fix.change.splitlines() if line[0] == "+") == [
        "b = np.mean(y[free] - X[free] @ X.T @ (alpha * y))  # fault",
        "w = X.T @ (alpha * y)  # fault",
    ]


@pytest.mark.parametrize(("test", "mended"), [("len(y) != 15", 2), ("C in (0.5, 1, 7)", 3)])
def test_no_patch_is_offered_if_a_selected_or_a_fresh_case_still_fails(test, mended, monkeypatch):
    """The solver has a second fault that no edit mends, which depends on the case."""
    only_edits(monkeypatch, lambda edit: edit.kind == "remedy")
    source = FAULTY.read_text(encoding="utf-8")
    source = source.replace(
        '{"alpha": alpha, "b": b}', f'{{"alpha": alpha, "b": b if {test} else 9}}'
    )
    fix = fix_of(source, "mean_b")
    assert (fix.patch, len(fix.mended)) == (b"", mended)
    assert fix.lines[0].text.endswith("# fault")


@pytest.mark.parametrize(("data", "is_mended"), [("rows.txt", True), ("data/rows.txt", False)])
def test_the_copy_can_read_a_small_file_beside_the_solver(data, is_mended):
    Path("data").mkdir()
    Path(data).write_text("1 2", encoding="utf-8")
    fix = fix_of(f"{FAULTY.read_text(encoding='utf-8')}\nnp.loadtxt({data!r})\n", "mean_b")
    assert (bool(fix.patch), "--skip-demo" in fix.summary) == (is_mended, not is_mended)


def test_an_old_patch_file_is_kept_and_the_report_says_so(capsys):
    Path("solver.py").write_text("def fit(X, y, C):\n    return {'alpha': y * y}\n", "utf-8")
    Path("a.patch").write_text("old", encoding="utf-8")
    options = "--solver solver.py:fit --case basic-linear-overlap --shrink 0 --json --fix a.patch"
    assert main(["check", *options.split(), "--watch", "0"]) == 1
    fix = json.loads(capsys.readouterr().out)["fix"]
    assert (fix["patch_file"], "a.patch" in fix["summary"]) == (None, True)
    assert Path("a.patch").read_text(encoding="utf-8") == "old"


def test_an_edit_that_mends_most_stressing_failures_is_a_partial_fix(monkeypatch):
    only_edits(monkeypatch, lambda edit: edit.kind == "remedy")
    ordinary, *others = suite(name=["basic-linear-separable", *(case.name for case in CASES)])
    monkeypatch.setattr(
        type(ordinary), "stress", property(lambda one: "hard" if one in others else "")
    )
    source = FAULTY.read_text(encoding="utf-8")
    source = source.replace('"b": b}', '"b": b if len(y) != 15 else 9}')
    fix = fix_of(source, "mean_b", [ordinary, *others])
    assert (fix.patch, len(fix.mended)) == (b"", 2)


def test_an_edit_that_only_switches_a_branch_off_loses_to_a_plain_one(monkeypatch):
    only_edits(monkeypatch, lambda edit: "`>` in place of `<`" in edit.why)
    source = FAULTY.read_text(encoding="utf-8") + (
        "def halved(X, y, C):\n    alpha = _pairs(X @ X.T, y, C)\n"
        "    if C < 99:\n        alpha /= 2\n    return {'alpha': alpha}\n"
    )
    fix = fix_of(source, "halved", CASES[:1])
    assert fix.patch
    assert fix.change.endswith("if False:")


def test_fresh_cases_are_new_and_as_ordinary_as_their_origins():
    for svm in ("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"):
        like = suite("basic", svm=svm)[-3:]
        with InWorker("smo:solve", {}, installed=True) as solver:
            fresh = next(fresh_cases(start_trial(solver, like, **TERMS), like))
        assert (fresh.problem.svm, fresh.stress) == (svm, "")
        assert not any(np.isin(fresh.problem.X, case.problem.X).all() for case in like)


TRIED = """
import os, subprocess
import numpy as np
def fit(X, y, C):
    pass
    return {"alpha": np.zeros(len(y))}
"""


@pytest.mark.parametrize(
    ("statement", "status", "fact"),
    [
        ("open('log.txt', 'w').close()", "answered", ""),
        ("open(HOME + '/log.txt', 'w').close()", "error", "PermissionError"),
        ("os.remove(HOME + '/solver.py')", "error", "PermissionError"),
        ("subprocess.run([PYTHON, '-c', ''])", "error", "PermissionError"),
        ("while True: pass", "timeout", ""),
        ("held = np.ones(20_000_000); __import__('time').sleep(60)", "error", "process"),
    ],
    ids=["own folder", "write", "delete", "call out", "time", "memory"],
)
def test_an_edited_copy_is_confined(statement, status, fact, tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "MOST_MEMORY", 50_000_000)
    source = f"HOME, PYTHON = {str(tmp_path)!a}, {sys.executable!a}{TRIED}"
    Path("solver.py").write_text(source, encoding="utf-8")
    with InWorker("solver.py:fit", {}) as solver:
        start_trial(solver, CASES, **TERMS)
        with SolverCopy(solver) as copy:
            copy.edit(
                {SourceFile(tmp_path / "solver.py"): source.replace("pass", statement).encode()}
            )
            copy.limit = 0.05 if status == "timeout" else 30
            outcome = copy.run(CASES[0].problem, 0, None)
    assert (outcome.status, fact in outcome.message) == (status, True)
    assert {file.name for file in tmp_path.iterdir()} - {"__pycache__"} == {"solver.py"}
    assert not copy.top.exists()


def test_the_command_writes_a_patch_for_a_helper_in_another_interpreter(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(finding, "RESORT_WAIT", 1)  # `+ alpha[j]` passes too, with a wrong step
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    monkeypatch.setenv("PYTHONPATH", str(Path(np.__file__).parents[1]))
    shutil.copy(HERE.parents[2] / "examples" / "faulty_smo.py", "helper.py")
    Path("solver.py").write_text("from helper import fit\n", encoding="utf-8")
    options = "--solver solver.py:fit --python ./env --case basic-linear-overlap --shrink 0 --json"
    status = main(["check", *f"{options} --watch 300 --fix a.patch --gradescope g.json".split()])
    printed = capsys.readouterr()
    assert status == 1, printed.err
    content = json.loads(printed.out)
    assert content["fix"]["change"].endswith("H = min(C, C + alpha[j] - alpha[i])")
    assert content["findings"][0]["text"] == "H = min(C, C + alpha[i] - alpha[j])"
    graded = Path("g.json").read_text(encoding="utf-8")
    assert not any(line[1:].strip() in graded for line in content["fix"]["change"].splitlines()[2:])
    subprocess.run(["git", "apply", "a.patch"], check=True)
    assert check_solver(run_path("helper.py")["fit"], CASES)


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ("--command true --fix a.patch", "--solver"),
        ("--solver solver.py:mean_b --fix solver.py", "solver.py"),
        ("--solver solver.py:mean_b --fix a.patch --junit a.patch", "--junit"),
        ("--solver solver.py:mean_b --fix a.patch --fix-seconds 0", "--fix-seconds"),
    ],
)
def test_bad_options_are_refused(options, fact, capsys):
    shutil.copy(FAULTY, "solver.py")
    assert main(["check", *options.split()]) == 2
    assert fact in capsys.readouterr().err
