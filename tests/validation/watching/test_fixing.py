"""`--fix` edits a copy until it passes, and offers only what it has tested."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from runpy import run_path

import pytest

from validation import check_solver, suite
from validation.running.runner import run_cases, start_trial
from validation.solvers.in_worker import InWorker
from validation.watching.fixing import finding

HERE = Path(__file__).parent
FAULTY = HERE / "solvers" / "faulty.py"
CASES = suite(name=["basic-linear-overlap", "basic-linear-C-7", "basic-linear-ends"])
TERMS = {"tol": 1e-2, "strict": False, "timeout": 60, "excuse_slow": False}


@pytest.fixture(autouse=True)
def small_search(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(finding, "FRESH_CASES", 2)
    monkeypatch.setattr(finding, "RESORT_WAIT", 0)


def fix_of(name, cases=CASES, budget=30):
    check = partial(run_cases, cases=cases, **TERMS, seeds=1, shrink=0, baseline=None)
    with InWorker(name, {}) as solver:
        run = check(solver)
        assert run.failures
        return finding.find_fix(solver, run, start_trial(solver, cases, **TERMS), check, budget)


def apply(patch, folder):
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)


@pytest.mark.parametrize(
    "name",
    [
        *("mean_b", "first_b", "exact_bounds", "midway_b", "one_partner", "errors_from_signs"),
        *("half_step", "zero_errors", "stale_errors", "label_as_marker", "two_slips", "box_of_one"),
    ],
)
def test_a_usual_fault_is_mended_at_its_line(name):
    file = Path(shutil.copy(FAULTY, "solver.py"))
    cases = suite("basic", svm="nu-svr", kernel="linear")[:3] if name == "box_of_one" else CASES
    fix = fix_of(f"solver.py:{name}", cases)
    print(fix.summary, fix.tries, fix.seconds, fix.change, sep="\n")
    assert fix.patch
    assert all(line.text.endswith("# fault") for line in fix.lines)
    assert file.read_bytes() == FAULTY.read_bytes()
    apply(fix.patch, fix.folder)
    assert check_solver(run_path(str(file))[name], cases)
