"""A failing solver is watched as it runs: a wrong step gets its line, and a right one gets none."""

import sys
import venv
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.svm import SVC

import smo
from qp_svm.errors import BadInput
from validation import check_solver, suite
from validation.portable.recording import Recorder
from validation.watching import rerun

pytestmark = pytest.mark.filterwarnings("error:the watched run", "ignore:the matrix subclass")

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[2] / "examples" / "faulty_smo.py"
CASE = suite(name="basic-linear-overlap")
AMPLE = {"shrink": 0, "watch": 300}  # so that a busy machine sees as much as an idle one

mutating = SimpleNamespace(**run_path(str(HERE / "mutating.py")))
RIGHT = run_path(str(HERE / "solvers" / "right.py"))
METHODS = [name for name in RIGHT if name[0] != "_" and name not in ("np", "answer")]
TEXTBOOK = run_path(str(HERE.parent / "cases" / "textbook_solvers.py"))

# A part of the faulty line's text, and the rule that it breaks.
MUTANTS = {
    "old_j = alphas[j]": "old-is-view",
    "if abs(alphas[j] - old_j) < 0.1:": "unpaired-step",
    "alphas = np.asmatrix(np.ones": "wrong-start",
    "self.C + alph1 - alph2)": "wrong-bound",
    "k22 + 2 * k12": "wrong-eta",
    "labels[j] * (Ei - Ej) * eta": "wrong-step",
    "value = low": "wrong-clip",
    "a[i] + (a[j] - new_j)": "unpaired-step",
    "move_j * K[i][k]": "wrong-error",
    "q = matrix(np.ones(n))": "wrong-qp",
    "zero = matrix(1.0)": "wrong-qp",
    "w = X.T @ alpha": "wrong-w",
    "b = np.mean(wanted)": "wrong-b",
}


@pytest.mark.parametrize(("text", "code"), MUTANTS.items())
def test_a_planted_fault_is_given_its_line(text, code, tmp_path, short_records):
    mutant = next(mutant for mutant in mutating.planted() if text in mutant.text)
    # At this tolerance a mutant that is only slow fails too, however fast the machine is.
    options = {"tol": 1e-15, "timeout": 0.2, "watch": 300}
    run = mutating.check(mutant.source, mutant.solver, tmp_path, CASE, **options)
    assert (code, mutant.line) in [(finding.code, finding.line) for finding in run.findings[:2]]


def test_a_wrong_P_is_followed_back_to_the_line_that_makes_a_wrong_K(tmp_path):
    source = (HERE / "solvers" / "dual_qp.py").read_text(encoding="utf-8")
    path = tmp_path / "squared.py"
    path.write_text(source.replace("X @ X.T", "(X @ X.T) ** 2"), encoding="utf-8")
    run = check_solver(run_path(str(path))["fit"], CASE, **AMPLE)
    assert [finding.text for finding in run.watched] == ["K = (X @ X.T) ** 2"]


def test_no_step_is_blamed_because_alpha_came_from_the_caller(tmp_path):
    source = EXAMPLE.read_text(encoding="utf-8")
    source = source.replace("C + alpha[i] - alpha[j]", "C + alpha[j] - alpha[i]")
    source = source.replace("alpha, b = np.zeros(n), 0.0", "b = 0.0")
    source = source.replace("C: float,", "C: float, alpha,")
    (path := tmp_path / "given.py").write_text(source, encoding="utf-8")
    assert not lines_given(run_path(str(path))["fit"], args={"alpha": "np.zeros({n_rows})"})


def test_a_qp_for_twice_alpha_is_not_accused(tmp_path):
    source = (HERE / "solvers" / "dual_qp.py").read_text(encoding="utf-8")
    source = source.replace("* K)", "* K / 2)").partition("    w = ")[0]
    (path := tmp_path / "twice.py").write_text(f"{source}    return alpha, 9.0\n", encoding="utf-8")
    call = {"args": {"C": "2*{C}"}, "returns": ["alpha=returned[0]/2", "b=returned[1]"]}
    run = check_solver(run_path(str(path))["fit"], CASE, **call, **AMPLE)
    assert [finding.code for finding in run.findings] == ["wrong-b"]


BY_ROOM = """
import numpy as np
def fit(K, y, C):
    a, s = np.zeros(len(y)), y.astype(float)
    for _ in range(100):
        i = np.where(np.where(y > 0, a < C, a > 0), s, -np.inf).argmax()
        j = np.where(np.where(y > 0, a > 0, a < C), s, np.inf).argmin()
        eta = max(K[i, i] + K[j, j] - 3.8 * K[i, j], 1e-12)
        room_i = C - a[i] if y[i] > 0 else a[i]
        room_j = a[j] if y[j] > 0 else C - a[j]
        step = min((s[i] - s[j]) / eta, room_i, room_j)
        a[i] += y[i] * step
        a[j] -= y[j] * step
        s -= step * (K[i] - K[j])
    return {"alpha": a}
"""
WRONG_H = """
import random, numpy as np
def ends(a_i, a_j, labels_differ, C):
    if labels_differ:
        return max(0.0, a_j - a_i), min(C, C - a_j + a_i)
    return max(0.0, a_i + a_j - C), min(C, a_i + a_j)
def fit(K, y, C):
    a = np.zeros(len(y))
    for _ in range(100):
        i, j = random.sample(range(len(y)), 2)
        E_i = (a * y) @ K[i] - y[i]
        E_j = (a * y) @ K[j] - y[j]
        L, H = ends(a[i], a[j], y[i] != y[j], C)
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        new = min(H, max(L, a[j] + y[j] * (E_i - E_j) / eta))
        a[i] += y[i] * y[j] * (a[j] - new)
        a[j] = new
    return {"alpha": a}
"""


@pytest.mark.parametrize(
    ("source", "fault"),
    [(BY_ROOM, "3.8"), (WRONG_H, "C - a_j + a_i")],
    ids=["by room", "wrong H"],
)
def test_only_the_faulty_line_is_named(source, fault, tmp_path):
    (file := tmp_path / "solver.py").write_text(source, encoding="utf-8")
    run = check_solver(run_path(str(file))["fit"], CASE, tol=1e-15, **AMPLE)
    assert [fault in finding.text for finding in run.findings if finding.line] == [True]


@pytest.fixture
def short_records(monkeypatch):
    monkeypatch.setattr(rerun, "STATEMENTS", 4000)
    monkeypatch.setattr(rerun, "PATIENCE", 0.05)
    monkeypatch.setattr(rerun, "GLANCE", 0.3)


def lines_given(solver, **options):
    """At a tolerance that nothing meets, so that even a right solver is watched."""
    run = check_solver(solver, CASE, tol=1e-15, strict=True, **AMPLE, **options)
    assert run.count("failed") == 1
    return [finding for finding in run.findings if finding.line]


@pytest.mark.parametrize("args", [{}, {"steps": 4}], ids=["finished", "cut short"])
@pytest.mark.parametrize("name", METHODS)
def test_another_method_is_given_no_line(name, args):
    assert not lines_given(RIGHT[name], args=args)


@pytest.mark.parametrize("solver", mutating.SOLVERS)
def test_the_solvers_are_given_no_line_before_they_are_mutated(solver, short_records):
    file, name = solver.split(":")
    assert not lines_given(run_path(str(HERE / "solvers" / file))[name])


@pytest.mark.parametrize("solver", [TEXTBOOK["simplified"], TEXTBOOK["platt"], SVC])
def test_a_faithful_smo_is_given_no_line(solver):
    assert not lines_given(solver)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_our_smo_is_given_no_line_when_it_is_cut_short():
    assert not lines_given(smo.SVC, args={"max_iter": 2})


def test_the_line_comes_first_in_the_report_and_in_the_json():
    run = check_solver(run_path(str(EXAMPLE))["fit"], CASE, **AMPLE)
    content, text = run.as_json(), "H = min(C, C + alpha[i] - alpha[j])"
    first = content["findings"][0]
    assert (first["code"], first["file"], first["text"]) == ("wrong-bound", str(EXAMPLE), text)
    assert EXAMPLE.read_text(encoding="utf-8").splitlines()[first["line"] - 1].strip() == text
    assert [one["line"] for one in content["findings"] if one["line"]] == [first["line"]]
    assert first["values"]["had"] != first["values"]["right"]
    assert set(first["cases"]) <= {case["name"] for case in content["watched_cases"]}
    assert str(run).index(text) < str(run).index(run.findings[-1].code)
    assert text in run._repr_html_()
    assert not content["advice"]  # the line leaves no room for a guess at how it was called


def test_a_solver_that_hangs_is_watched_in_another_interpreter(
    tmp_path, monkeypatch, short_records
):
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    monkeypatch.setenv("PYTHONPATH", str(Path(np.__file__).parents[1]))
    source = EXAMPLE.read_text(encoding="utf-8").replace("for _ in range(sweeps)", "while True")
    (solver := tmp_path / "endless.py").write_text(source, encoding="utf-8")
    run = check_solver(f"{solver}:fit", CASE, python=tmp_path / "env", timeout=0.5, **AMPLE)
    assert run.count("timeout") == 1
    assert run.findings[0].text == "H = min(C, C + alpha[i] - alpha[j])"


def test_only_the_users_files_are_recorded_and_a_debugger_keeps_its_hook():
    before = sys.gettrace()
    with Recorder(__name__, statements=1000, patience=1, seconds=60) as recorder:
        RIGHT["interior_point"](None, np.array([1.0, -1.0]), 1.0, np.eye(2), steps=1)
    assert sys.gettrace() is before
    assert {Path(one["file"]).name for one in recorder.record()["statements"]} == {"right.py"}


def test_it_is_not_run_again_once_the_time_is_spent():
    calls = []

    def zeros(X, y, C):
        calls.append(len(y))
        return {"alpha": np.zeros(len(y)), "b": 0.0}

    for seconds in (0, 1e-9):
        check_solver(zeros, CASE, shrink=0, watch=seconds)
    assert len(calls) == 2
    with pytest.raises(BadInput, match="watch must be"):
        check_solver(zeros, CASE, watch=-1)


def test_a_run_that_the_rules_cannot_follow_keeps_its_verdict(monkeypatch):
    monkeypatch.setattr(rerun, "find_lines", lambda *_: [][0])
    with pytest.warns(RuntimeWarning, match="the watched run"):
        run = check_solver(RIGHT["pegasos"], CASE, args={"steps": 2}, shrink=0)
    assert run.verdict == "failed" and not run.watched


def test_a_step_is_not_judged_if_the_recording_stops_in_its_middle(tmp_path, monkeypatch):
    source = WRONG_H.replace("C - a_j + a_i", "C + a_j - a_i").replace("range(100)", "range(30)")
    (file := tmp_path / "solver.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr(rerun, "GLANCE", 1.0)
    for statements in range(200, 224):  # more than one whole step
        monkeypatch.setattr(rerun, "STATEMENTS", statements)
        assert not lines_given(run_path(str(file))["fit"])


def test_a_wrong_b_is_followed_back_through_a_constructor(tmp_path):
    source = (
        "import numpy as np, qp_svm\n"
        "class Model:\n"
        "    def __init__(self, alpha, b):\n"
        "        self.alpha, self.b = alpha, b\n"
        "def fit(X, y, C):\n"
        "    alpha = qp_svm.solve(qp_svm.Problem(X, y, C)).alpha\n"
        "    b = np.mean(y - X @ (X.T @ (alpha * y)))\n"
        "    return Model(alpha, b)\n"
    )
    (file := tmp_path / "solver.py").write_text(source, encoding="utf-8")
    run = check_solver(run_path(str(file))["fit"], CASE, **AMPLE)
    assert [finding.line for finding in run.watched] == [7]
    assert "may be on another" in " ".join(str(run).split())


def test_a_returned_truth_value_is_not_recorded_as_a_number():
    def is_free(alpha):
        return alpha > 0

    with Recorder(__name__, statements=100, patience=1, seconds=60) as recorder:
        is_free(0.0)
    written = [use[0] for event in recorder.record()["events"] for use in event[-1]]
    assert ("alpha",) in written and ("return",) not in written
