"""Solvers in other processes, however badly they behave."""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from qp_svm.errors import BadInput
from validation import check_solver, suite

EXAMPLES = Path(__file__).parents[3] / "examples"
RIGHT = (EXAMPLES / "my_svm.py").read_text()
CASES = suite(name=["two-points", "li-hang-example", "recitation"])


def solver_that(folder, statement):
    """It runs the statement on the middle case, and otherwise answers rightly."""
    path = folder / "solver.py"
    path.write_text(
        f"{RIGHT}\nimport ctypes, os, subprocess, sys, time\n"
        f"def wrapped(X, y, C):\n    answer = fit(X, y, C)\n"
        f"    if len(y) == 3:\n        {statement}\n    return answer\n"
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
        ("ctypes.string_at(0)", "error", "signal 11"),
        ("os._exit(0)", "error", "exited with status 0"),
        ("sys.exit('gave up')", "error", "gave up"),
        ("input()", "error", "EOFError"),
        ("raise KeyError('[/red]\\x1b[2J')", "error", "[/red]"),
        ("os.write(1, b'\\xff noise\\n' * 100_000)", "passed", "3 passed"),
        ("X *= 0; y[:] = 1", "passed", "3 passed"),
    ],
)
def test_the_run_goes_on(tmp_path, statement, status, shown):
    run = check_solver(solver_that(tmp_path, statement), CASES, timeout=1.5, shrink=0)
    assert [result.status for result in run.cases] == ["passed", status, "passed"]
    assert shown in str(run) and "\x1b" not in str(run) and len(str(run)) < 4000


def test_the_worker_is_reused_and_imports_none_of_our_packages(tmp_path):
    log = tmp_path / "log"
    statement = "assert not {'qp_svm', 'smo', 'validation'} & sys.modules.keys()"
    solver = solver_that(tmp_path, f"{statement}; print(os.getpid(), file=open({str(log)!r}, 'a'))")
    assert check_solver(solver, CASES, seeds=3).passed
    pids = log.read_text().split()
    assert len(pids) == 3 and len(set(pids)) == 1 and ended(int(pids[0]))


@pytest.mark.parametrize(("own", "neighbour"), [("smo", "validation"), ("validation", "smo")])
def test_files_may_bear_our_packages_names(tmp_path, monkeypatch, own, neighbour):
    (tmp_path / f"{neighbour}.py").write_text(RIGHT)
    (tmp_path / f"{own}.py").write_text(f"from {neighbour} import fit as solve")
    assert check_solver(f"{tmp_path}/{own}.py:solve", CASES).passed
    monkeypatch.chdir(tmp_path)
    assert check_solver(f"{own}:solve", CASES).passed


def test_a_file_inside_a_package_may_import_relatively(tmp_path):
    (package := tmp_path / "ml" / "svm").mkdir(parents=True)
    (tmp_path / "ml" / "__init__.py").touch()
    (tmp_path / "ml" / "core.py").write_text(RIGHT)
    (package / "svm.py").write_text("from ..core import fit")
    assert check_solver(f"{package}/svm.py:fit", CASES).passed


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def fit(:", r"SyntaxError.*s\.py:1"),
        ("\nimport nonesuch", r"nonesuch.*s\.py:2"),
        ("open('nonesuch.txt')", r"s\.py:1.*__main__"),
        ("other = 1", "no attribute 'fit'"),
        ("import os; os._exit(4)", "status 4"),
    ],
)
def test_a_solver_that_does_not_load_is_bad_input(tmp_path, source, cause):
    (tmp_path / "s.py").write_text(source)
    with pytest.raises(BadInput, match=cause):
        check_solver(f"{tmp_path}/s.py:fit", CASES)


@pytest.mark.parametrize(
    ("stop", "detached"), [(signal.SIGINT, True), (signal.SIGTERM, True), (signal.SIGKILL, False)]
)
def test_no_process_is_left_behind(tmp_path, stop, detached):
    log = tmp_path / "pids"
    solver = solver_that(
        tmp_path,
        f"child = subprocess.Popen(['sleep', '99'], start_new_session={detached}); "
        f"print(os.getpid(), child.pid, file=open({str(log)!r}, 'w'), flush=True); time.sleep(99)",
    )
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from validation.cli import main; sys.exit(main())"
    )
    options = ["--solver", solver, "--points", "0,-1; 1,1; 2,1"]
    with subprocess.Popen([sys.executable, "-c", script, "check", *options]) as process:
        wait_for(lambda: log.exists() and log.read_text().endswith("\n"))
        process.send_signal(stop)
    assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    wait_for(lambda: all(ended(int(pid)) for pid in log.read_text().split()))


def test_the_example_command_passes_whatever_the_temporary_folder_is_called(tmp_path, monkeypatch):
    odd = tmp_path / "a b'; touch ran; '$(touch ran)"
    odd.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(odd))
    monkeypatch.chdir(tmp_path)
    command = f"'{sys.executable}' '{EXAMPLES}/command_svm.py' {{problem}} \"{{answer}}\""
    cases = suite(name=["two-points", "xor", "rbf-six-points"])
    run = check_solver(command=command, cases=cases)
    assert [result.status for result in run.cases] == ["passed", "skipped", "passed"]
    assert list(tmp_path.iterdir()) == [odd]


@pytest.mark.parametrize(
    ("command", "status", "shown"),
    [
        ("""echo '{"alpha": [0.4, 0.4], "b": -2.2}' <{problem} >{answer}""", "passed", "PASSED"),
        ("sleep 99 # {problem} {answer}", "timeout", "No answer"),
        ("echo oops; exit 5 # {problem} {answer}", "error", "oops"),
        ("true {problem} {answer}", "error", "no answer file"),
        ("head -c 9 {problem} > {answer}", "error", "answer.json"),
    ],
)
def test_commands_fail_on_their_merits(command, status, shown):
    run = check_solver(command=command, cases=CASES[:1], timeout=1, shrink=0)
    assert run.cases[0].status == status and shown in str(run)


@pytest.mark.parametrize("command", ["./nonesuch {problem} {answer}", "true {problem}"])
def test_a_command_that_cannot_run_is_bad_input(command):
    with pytest.raises(BadInput):
        check_solver(command=command, cases=CASES)
