"""Solvers in any language: what a command is given, and what is shown when it fails."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation import check_solver, suite
from validation.solvers import libsvm_input
from validation.solvers.printed import Printed, error_line, excerpt

EXAMPLES = Path(__file__).parents[3] / "examples"
PYTHON = f'"{sys.executable}"'
TWO_POINTS = suite(name="two-points")
X, Y = [[0, 1], [1, 0], [3, 3], [4, 2]], [-1, 1, -1, 1]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture
def script(tmp_path, monkeypatch):
    """The start of a command that runs this Python code."""
    monkeypatch.chdir(tmp_path)

    def script(code):
        Path("script.py").write_text(f"import json, sys, time\n{code}", encoding="utf-8")
        return f"{PYTHON} script.py"

    return script


@pytest.fixture
def words(script):
    """What a command with these placeholders is given; or why it is given nothing."""

    def words(placeholders, problem, **options):
        start = script("json.dump(sys.argv[3:], open('log', 'w')); sys.exit(77)")
        run = check_solver(
            command=f"{start} {{data}} {{answer}} {placeholders}", cases=problem, **options
        )
        log = Path("log")
        return " ".join(json.loads(log.read_text())) if log.exists() else run.cases[0].message

    return words


@pytest.mark.parametrize("paths", ['{problem} "{answer}"', '"{problem}" {answer}'])
def test_the_example_passes_whatever_the_temporary_folder_is_called(tmp_path, monkeypatch, paths):
    variable = "" if "WINEPREFIX" in os.environ else "%OS%"  # Wine's cmd.exe expands twice
    odd = tmp_path / f"é b'; touch ran; '$(touch ran) & {variable} ^"
    odd.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(odd))
    monkeypatch.chdir(tmp_path)
    cases = suite(name=["two-points", "xor", "rbf-six-points"])
    run = check_solver(command=f'{PYTHON} "{EXAMPLES}/command_svm.py" {paths}', cases=cases)
    assert [result.status for result in run.cases] == ["passed", "skipped", "passed"]
    assert list(tmp_path.iterdir()) == [odd] and not list(odd.iterdir())


@pytest.mark.parametrize(
    ("code", "status", "shown"),
    [
        ("json.dump({'alpha': [.4, .4], 'b': -2.2}, open(sys.argv[2], 'w'))", "passed", "PASSED"),
        ("print('α is busy', flush=True); time.sleep(99)", "timeout", "α is busy"),
        ("print('oops'); sys.exit(5)", "error", "oops"),
        ("print('no sigmoid'); sys.exit(77)", "skipped", "declined: no sigmoid"),
        ("", "error", "no answer file"),
        ("open(sys.argv[2], 'w').write('{')", "error", "answer.json"),
        ("json.dump({'mu': [1, 2]}, open(sys.argv[2], 'w'))", "error", "It has: mu (a list of 2)"),
    ],
)
def test_commands_fail_on_their_merits(script, code, status, shown):
    command, timeout = f"{script(code)} {{problem}} {{answer}}", 3 if status == "timeout" else 60
    run = check_solver(command=command, cases=TWO_POINTS, timeout=timeout, shrink=0)
    assert run.cases[0].status == status and shown in " ".join(str(run).split())


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("nonesuch {problem} {answer}", {}, "cannot run"),
        ("echo {problem}", {}, "must hold"),
        ("echo {C} {answer}", {}, "must hold"),
        ("echo {data} {answer}", {"args": {"tol": 1}}, r"put \{tol\} in it"),
        ("echo {data} {answer} {C} {tol}", {"args": {"tol": "1; touch ran"}}, "cannot stand"),
        ("echo {problem} {answer}", {"sparse": True}, r"as \{data\}"),
    ],
)
def test_a_command_that_cannot_run_is_bad_input(command, options, cause):
    with pytest.raises(BadInput, match=cause):
        check_solver(command=command, cases=Problem(X, Y), **options)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ({"C": 1 / 3}, "-s 0 -t 0 -c 0.3333333333333333"),
        ({"class_weight": {1: 2.5}}, "-s 0 -t 0 -c 1.0 -w-1 1.0 -w1 2.5"),
        ({"svm": "nu-svc", "kernel": "rbf", "gamma": 2}, "-s 1 -t 2 -n 0.5 -g 2.0"),
        ({"svm": "one-class", "nu": 0.3}, "-s 2 -t 0 -n 0.3"),
        ({"svm": "epsilon-svr", "epsilon": 0}, "-s 3 -t 0 -c 1.0 -p 0.0"),
        (
            {"svm": "nu-svr", "kernel": "poly", "gamma": 1, "coef0": 2},
            "-s 4 -t 1 -c 1.0 -n 0.5 -d 3 -g 1.0 -r 2.0",
        ),
        ({"C": np.inf}, "LIBSVM's options cannot state a hard margin"),
        ({"sample_weight": [2, 2, 2, 2]}, "LIBSVM's options cannot state row weights"),
        ({"intercept": "none"}, "LIBSVM's options cannot state another intercept or loss"),
        (
            {"svm": "nu-svc", "class_weight": {1: 2}},
            "LIBSVM's options cannot state class weights but for c-svc",
        ),
    ],
)
def test_libsvms_options_state_the_problem_or_it_is_skipped(words, kind, expected):
    assert words("{libsvm_options}", Problem(X, Y, **kind)) == expected


@pytest.mark.parametrize(
    ("placeholders", "kind", "expected"),
    [
        ("{C} {lambda} {n_rows} {seed} {other}", {"C": 2}, "2.0 0.125 4 0 {other}"),
        ("{C} {sigma}", {"kernel": "rbf", "gamma": 2}, "1.0 0.5"),
        ("{C}", {"kernel": "rbf"}, "no parameter for the kernel"),
        ("{gamma}", {"kernel": "rbf"}, "no parameter for C"),
        ("{C}", {"C": np.inf}, "the hard margin needs {problem}"),
        ("{C}", {"class_weight": {1: 2}}, "for class_weight or sample_weight"),
        ("{C}", {"svm": "epsilon-svr"}, "no parameter for epsilon"),
    ],
)
def test_a_command_gets_the_cases_that_its_numbers_state(words, placeholders, kind, expected):
    assert expected in words(placeholders, Problem(X, Y, **kind))


def test_an_argument_fills_the_placeholder_of_its_name(words):
    args = {"tol": 1e-9, "half": "{C}/2", "epsilon": 7}
    assert words("{tol} {half} {epsilon}", Problem(X, Y, C=3), args=args) == "1e-09 1.5 7"


@pytest.mark.parametrize("width", [5, 2_000_000])
def test_the_data_file_keeps_every_digit(tmp_path, width):
    random = np.random.default_rng(0)
    values = random.normal(size=(4, 5)) * 10.0 ** random.integers(-30, 30, (4, 5))
    values[0], values[1, 2] = 0, 0
    rows = sparse.hstack([values, sparse.csr_array((4, width - 5))], format="csr")
    problem = Problem(rows, random.normal(size=4), svm="epsilon-svr")
    (tmp_path / "data").write_text("".join(libsvm_input.data_lines(problem)))
    read, y = load_svmlight_file(tmp_path / "data", n_features=5, zero_based=False)
    assert (read.toarray() == values).all() and (y == problem.y).all()


@needs("svm-train")
def test_libsvm_is_checked_on_every_type_with_no_script():
    names = ["linear-overlap", "poly-cubic", "classes-three", "svr-line", "one-class-rbf"]
    cases = suite(svm="all", name=names) + suite(kernel="precomputed")
    cases += suite(svm="nu-svc", kernel="rbf")[:1] + suite(svm="nu-svr", kernel="rbf")[:1]
    cases += [Problem(X, Y, C=0.2, class_weight={1: 3})]
    command = "svm-train {libsvm_options} -e 1e-8 %s {data} {answer}"
    run = check_solver(command=command % "", cases=cases)
    assert run.passed and "c-svc, nu-svc, epsilon-svr, nu-svr and one-class" in run.covers, str(run)
    assert "precomputed" in run.covers and "class weights" in run.covers
    assert not check_solver(command=command % "-c 0.01", cases=cases, shrink=0).passed


@needs("liblinear-train")
def test_liblinear_is_checked_by_its_numbers():
    cases = suite(intercept="penalised", loss="squared-hinge", max_rows=6)
    command = "liblinear-train -s 2 -c {C} -B 1 -e 1e-9 {data} {answer}"
    assert check_solver(command=command, cases=cases).passed
    assert not check_solver(command=command.replace("-B 1", ""), cases=cases, shrink=0).passed


@needs("c++")
def test_the_example_in_cpp_passes(tmp_path):
    program = tmp_path / "smo-cpp"
    subprocess.run(["c++", "-std=c++17", "-O1", EXAMPLES / "smo.cpp", "-o", program], check=True)
    command = f'"{program}" ' + "{data} {answer} {C} {kernel} {gamma} {degree} {coef0}"
    run = check_solver(command=command, cases=suite(max_rows=15, exclude="slow"))
    assert run.passed and "linear, poly and rbf kernels" in run.covers, str(run)


# Each prints much progress, and then fails deep in a recursion.
CRASHES = {
    "node": (
        "c.js",
        "for (let i = 0; i < 99; i++) console.log('pass', i);\n"
        "const f = n => n ? f(n - 1) : null.alpha; f(30);",
        "node c.js",
        "TypeError: Cannot read propert",
    ),
    "java": (
        "C.java",
        "class C { static int f(int n) { return f(n + 1) + 1; }\n"
        "public static void main(String[] a) { f(0); } }",
        "java C.java",
        "StackOverflowError",
    ),
    "c++": (
        "c.cpp",
        "#include <cstdio>\n#include <stdexcept>\n"
        'int main() { for (int i = 0; i < 99; i++) printf("pass %d\\n", i);\n'
        'throw std::runtime_error("eta is 0"); }',
        "c++ c.cpp -o c && " + os.path.join(".", "c"),
        "eta is 0",
    ),
    sys.executable: (
        "c.py",
        "print(*range(99), sep='\\n')\nf = lambda n: f(n - 1) if n else {}['b']\nf(30)",
        f"{PYTHON} c.py",
        "KeyError: 'b'",
    ),
}


@pytest.mark.parametrize(
    "program", [pytest.param(p, marks=needs(p), id=Path(p).stem) for p in CRASHES]
)
def test_a_crash_shows_its_error_message(tmp_path, monkeypatch, program):
    monkeypatch.chdir(tmp_path)
    file, source, start, message = CRASHES[program]
    Path(file).write_text(source)
    [result] = check_solver(
        command=f"{start} {{problem}} {{answer}}", cases=TWO_POINTS, shrink=0
    ).cases
    assert message in result.message and message in result.output
    assert len(result.output.splitlines()) <= 15


def test_a_stack_is_cut_to_its_ends():
    frames = [f"    at f{k}" for k in range(40)]
    lines = ["throw new Error(why)", "Error: no α", *frames, "Node.js v20"]
    assert excerpt(lines) == [*lines[:4], "    ...", *lines[-3:]]
    assert error_line([*lines, "    at Error.make"]) == "Error: no α"


def test_a_frame_that_was_cut_off_is_not_shown(tmp_path):
    (tmp_path / "dump").write_text('  File "my.py", line 4 in fit\n  File "')
    assert Printed((tmp_path / "dump").open("rb")).lines() == ['  File "my.py", line 4 in fit']
