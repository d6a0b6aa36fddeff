"""Exit statuses, and the options that the commands share."""

import json
import subprocess
import sys

import pytest

from qp_svm.errors import SolverFailed
from validation.cli import main
from validation.cli.options import DataOptions

POINTS = ["--points", "3,3,+1; 4,3,+1; 1,1,-1"]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ZeroDivisionError(), 70),
        (EOFError(), 70),  # Typer would make this 1
        (SolverFailed("no answer"), 3),
        (MemoryError(), 2),
        (KeyboardInterrupt(), 130),
    ],
)
def test_an_error_never_looks_like_a_verdict(monkeypatch, capsys, error, status):
    def fail(self):
        raise error

    monkeypatch.setattr(DataOptions, "load", fail)
    assert main(["solve", *POINTS]) == status
    assert ("Traceback" in capsys.readouterr().err) == (status == 70)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give a data file"),
        (["nonesuch.csv"], "nonesuch.csv: No such file"),
        (["no\x1b[31m\nfile.csv"], "no\\x1b[31m\\nfile.csv: "),  # Windows forbids such a name
        (["file.csv", *POINTS], "not both"),
        ([*POINTS, "-C", "0"], "C"),
        ([*POINTS, "-C", "1e999999999"], "-C"),
        ([*POINTS, "--gamma", "2"], "--gamma needs --kernel"),
        ([*POINTS, "--kernel", "gauss"], "linear, poly, rbf"),
        ([*POINTS, "--positive", "7"], "no such class"),
    ],
)
@pytest.mark.parametrize("command", ["solve", "explain", "trace"])
def test_bad_input_gets_one_line(capsys, command, arguments, words):
    assert main([command, *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


@pytest.mark.parametrize("arguments", [["nonsense"], ["solve", "--nonsense"], ["solve", "-C"]])
def test_usage_errors_exit_2(arguments):
    assert main(arguments) == 2


def test_fractions_reach_the_problem_exactly(capsys):
    assert main(["trace", "--points", "1/3,+1; 0,-1", "-C", "1/7", "--json"]) == 0
    [step] = json.loads(capsys.readouterr().out)["steps"]
    assert (step["exact"]["eta"], step["exact"]["H"]) == ("1/9", "1/7")


def run(code, **options):
    return subprocess.Popen([sys.executable, "-c", f"import sys; {code}"], **options)


def test_help_imports_nothing_heavy():
    code = "from validation.cli import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    assert run(code, stdout=subprocess.DEVNULL).wait() == 0


@pytest.mark.parametrize("extra", [[], ["--json"]])
def test_a_closed_pipe_is_not_a_failed_check(extra):
    code = f"from validation.cli import main; sys.exit(main({['trace', *POINTS, *extra]}))"
    with run(code, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == 141


def test_a_libsvm_model_is_still_right_when_positive_turns_the_classes(tmp_path, capsys):
    model = tmp_path / "model"
    model.write_text(
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\n"
        "nr_sv 1 1\nSV\n0.25 1:3 2:3\n-0.25 1:1 2:1\n"
    )
    points = ["--points", "3,3,+1; 4,3,+1; 1,1,-1", "--positive", "-1"]
    assert main(["check", *points, "--answer", str(model)]) == 0
    assert "+1 is class 1" not in capsys.readouterr().out
