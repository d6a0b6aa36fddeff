"""Solvers in other processes, however badly they behave."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from qp_svm.errors import BadInput
from validation import check_solver, suite
from validation.cli import main, run_options
from validation.solvers import worker_process
from validation.solvers.process import wait_until

EXAMPLES = Path(__file__).parents[3] / "examples"
RIGHT = (EXAMPLES / "my_svm.py").read_text(encoding="utf-8")
IS_WINDOWS = os.name == "nt"
CASES = suite(name=["two-points", "li-hang-example", "recitation"])


def solver_that(folder, statement):
    """It runs the statement on the middle case, and otherwise answers rightly."""
    path = folder / "solver.py"
    path.write_text(
        f"{RIGHT}\nimport os, subprocess, sys, time\n"
        f"def wrapped(X, y, C):\n    answer = fit(X, y, C)\n"
        f"    if len(y) == 3:\n        {statement}\n    return answer\n",
        encoding="utf-8",
    )
    return f"{path}:wrapped"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("statement", "status", "shown"),
    [
        ("while True: print('busy')", "timeout", "busy"),
        ("time.sleep(99)", "timeout", "No answer within 1.5 s"),
        ("while True: pass", "timeout", "in wrapped"),
        ("print('α'); sys.stdout.close()", "passed", "3 passed"),
        ("import faulthandler; faulthandler._read_null()", "error", "in wrapped"),
        ("os._exit(0)", "error", "exited with status 0"),
        ("sys.exit('gave up')", "error", "gave up"),
        ("input()", "error", "EOFError"),
        ("raise KeyError('[/red]\\x1b[2J')", "error", "[/red]"),
        ("os.write(1, b'\\xff noise\\n' * 100_000)", "passed", "3 passed"),
        ("X *= 0; y[:] = 1", "failed", "changed-input"),
    ],
)
def test_the_run_goes_on(tmp_path, statement, status, shown):
    run = check_solver(solver_that(tmp_path, statement), CASES, timeout=1.5, shrink=0)
    assert [result.status for result in run.cases] == ["passed", status, "passed"]
    assert shown in str(run) and "\x1b" not in str(run) and len(str(run)) < 4000


def test_a_crash_after_the_timeout_is_a_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_process, "wait_until", lambda is_over, _: wait_until(is_over, None))
    solver = solver_that(tmp_path, "time.sleep(0.3); os._exit(1)")
    assert check_solver(solver, CASES[1:2], timeout=0.2, shrink=0, watch=0).count("timeout") == 1


@pytest.mark.parametrize(("imports", "status"), [("numba", 0), ("os", 1)])
def test_a_solver_that_compiles_has_longer_for_its_first_call(
    tmp_path, monkeypatch, imports, status
):
    monkeypatch.setattr(run_options, "SUITE_TIMEOUT", 0.1)
    (tmp_path / "numba.py").touch()
    solver = solver_that(tmp_path, "time.sleep(0.5)")
    with (tmp_path / "solver.py").open("a", encoding="utf-8") as file:
        file.write(f"import {imports}\n")
    assert main(["check", "--solver", solver, "--case", CASES[1].name, "--watch", "0"]) == status


def test_the_worker_is_reused_and_imports_none_of_our_packages(tmp_path):
    log = tmp_path / "log"
    statement = "assert not {'qp_svm', 'smo', 'validation'} & sys.modules.keys()"
    solver = solver_that(tmp_path, f"{statement}; print(os.getpid(), file=open({str(log)!r}, 'a'))")
    assert check_solver(solver, CASES, seeds=3).passed
    pids = log.read_text().split()
    assert len(pids) >= 3 and len(set(pids)) == 1 and ended(int(pids[0]))


@pytest.mark.parametrize(("own", "neighbour"), [("smo", "validation"), ("validation", "smo")])
def test_files_may_bear_our_packages_names(tmp_path, monkeypatch, own, neighbour):
    (tmp_path / f"{neighbour}.py").write_text(RIGHT, encoding="utf-8")
    (tmp_path / f"{own}.py").write_text(f"from {neighbour} import fit as solve")
    assert check_solver(f"{tmp_path}/{own}.py:solve", CASES).passed
    monkeypatch.chdir(tmp_path)
    assert check_solver(f"{own}:solve", CASES).passed


def test_a_file_inside_a_package_may_import_relatively(tmp_path):
    (package := tmp_path / "ml" / "svm").mkdir(parents=True)
    (tmp_path / "ml" / "__init__.py").touch()
    (tmp_path / "ml" / "core.py").write_text(RIGHT, encoding="utf-8")
    (package / "svm.py").write_text("from ..core import fit")
    assert check_solver(f"{package}/svm.py:fit", CASES).passed


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def fit(:", r"SyntaxError.*s\.py:1"),
        ("\nimport nonesuch", r"nonesuch.*s\.py:2.*--python"),
        ("open('nonesuch.txt')", r"s\.py:1.*__main__"),
        ("other = 1", "no attribute 'fit'"),
        ("import os; os._exit(4)", "status 4"),
    ],
)
def test_a_solver_that_does_not_load_is_bad_input(tmp_path, source, cause):
    (tmp_path / "s.py").write_text(source)
    with pytest.raises(BadInput, match=cause):
        check_solver(f"{tmp_path}/s.py:fit", CASES)


# On Windows the first is Ctrl-C or Ctrl-Break, and SIGTERM ends a process outright.
STOPS = (
    [("SIGINT", True), ("SIGBREAK", True), ("SIGTERM", True)]
    if IS_WINDOWS
    else [("SIGINT", True), ("SIGTERM", True), ("SIGKILL", False)]
)


@pytest.mark.parametrize("option", ["--solver", "--command"])
@pytest.mark.parametrize(("stop", "detached"), STOPS)
def test_no_process_is_left_behind(tmp_path, option, stop, detached):
    log = tmp_path / "pids"
    hang = (
        f"child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'], "
        f"start_new_session={detached}); "
        f"print(os.getpid(), child.pid, file=open({str(log)!r}, 'w'), flush=True); time.sleep(99)"
    )
    (tmp_path / "hang.py").write_text(f"import os, subprocess, sys, time; {hang}")
    command = f'"{sys.executable}" "{tmp_path / "hang.py"}" {{problem}} {{answer}}'
    # It signals itself when told to, since Windows sends Ctrl-C only to a whole console.
    script = (
        "import os, signal, sys, threading; from validation.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def stop():\n"
        f"    while not os.path.exists({str(tmp_path / 'stop')!r}): threading.Event().wait(0.02)\n"
        f"    signal.raise_signal(signal.{stop})\n"
        "threading.Thread(target=stop, daemon=True).start(); sys.exit(main())"
    )
    given = solver_that(tmp_path, hang) if option == "--solver" else command
    options = [option, given, "--points", "0,-1; 1,1; 2,1"]
    is_outright = stop == STOPS[-1][0]
    with subprocess.Popen([sys.executable, "-c", script, "check", *options]) as process:
        wait_for(lambda: log.exists() and log.read_text().endswith("\n"))
        process.kill() if is_outright else (tmp_path / "stop").touch()
    assert is_outright or process.returncode == 128 + getattr(signal, stop)
    wait_for(lambda: all(ended(int(pid)) for pid in log.read_text().split()))


def test_a_timeout_ends_what_the_solver_started(tmp_path):
    log = tmp_path / "pid"
    statement = (
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)']); "
        f"print(child.pid, file=open({str(log)!r}, 'w'), flush=True); time.sleep(99)"
    )
    run = check_solver(solver_that(tmp_path, statement), CASES[1:2], timeout=2)
    assert run.cases[0].status == "timeout"
    wait_for(lambda: ended(int(log.read_text())))


def test_a_method_of_any_name_may_train_a_class(tmp_path):
    (tmp_path / "s.py").write_text(
        f"{RIGHT}\nclass Platt:\n"
        "    def __init__(self, dataMat, classLabels, C):\n"
        "        self.given, self.alpha, self.b = (dataMat, classLabels, C), 0 * classLabels, 0\n"
        "    def smoP(self):\n"
        "        vars(self).update(fit(*self.given))\n",
        encoding="utf-8",
    )
    untrained = check_solver(f"{tmp_path}/s.py:Platt", CASES, shrink=0)
    assert "qp-svm init" in untrained.as_json()["advice"][0]
    assert check_solver(f"{tmp_path}/s.py:Platt.smoP", CASES).count("passed") == 3
