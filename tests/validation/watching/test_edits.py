"""Which edits are proposed, and the patches that they make. No solver is judged here."""

import ast
import subprocess
from pathlib import Path
from runpy import run_path

import pytest

from validation import suite
from validation.portable.visiting import Visitor
from validation.watching.fixing.edits.ranking import plans_for, ranked_edits
from validation.watching.fixing.patch import folder_for, patch_of
from validation.watching.fixing.places import Program, Visit
from validation.watching.fixing.safety import editable_statements
from validation.watching.fixing.scope import Known
from validation.watching.fixing.source import SourceFile

pytestmark = pytest.mark.filterwarnings("ignore:the matrix subclass")

PROBLEM = suite(name="basic-linear-C-7")[0].problem


def visited(content, path):
    path.write_bytes(content)
    with Visitor(str(path.parent)) as visitor:
        run_path(str(path))["fit"](PROBLEM.X, PROBLEM.y, PROBLEM.C)
    return visitor.visits()


def edits_of(source, folder):
    path, known = folder / "solver.py", Known(PROBLEM, None)
    record = visited(source.encode(), path)
    program = Program({str(path): path}, [Visit("case", known, record)])
    plans = plans_for(program)
    questions = [plan.question(number) for number, plan in enumerate(plans)]
    notes = visited(program.files[0].edited(questions), folder / "asking.py")["notes"]
    planned = [edit for n, note in notes.items() for edit in plans[n].edits([(known, note)])]
    return ranked_edits(program, planned)


def edited(edit):
    return edit.place.file.edited(edit.replacements).decode()


ACTING = """
import os
import numpy as np
from shutil import rmtree as clear

def tidy(step):
    clear("run")

def fit(X, y, C, dry=True):
    total = 1 + C  # may
    is_due = total > 9
    if is_due:
        os.remove("log")
    for step in range(3):
        if dry:
            continue
        tidy(step)
    np.savetxt("w", X + 1)
    with open("log") as file:
        total = total + 2  # may
    del total
    if C < 0:
        raise ValueError
    if C > 1:
        import math
    print(C + 1)
    return C - 1  # may
"""


def test_nothing_that_acts_outside_or_guards_that_is_edited(tmp_path):
    (path := tmp_path / "solver.py").write_text(ACTING, encoding="utf-8")
    file = SourceFile(path)
    statements = [one for one in editable_statements([file]) if not hasattr(one, "name")]
    marked = {n for n, line in enumerate(ACTING.splitlines(), 1) if line.endswith("# may")}
    assert {statement.lineno for statement in statements} == marked


def test_code_elsewhere_that_did_not_run_is_not_read_and_counts_as_acting_outside(tmp_path):
    paths = [tmp_path / "mine" / "solver.py", tmp_path / "elsewhere" / "tools.py"]
    sources = ["import tools\ndef fit(C):\n    if C > 1:\n        tools.go()\n    return C\n", ""]
    for path, source in zip(paths, sources, strict=True):
        path.parent.mkdir()
        path.write_text(source, encoding="utf-8")
    visit = Visit("case", Known(PROBLEM, None), {"lines": {paths[0]: {3, 5}}, "functions": []})
    program = Program({str(path): path for path in paths}, [visit])
    assert [file.path for file in program.files] == paths[:1]
    assert {statement.lineno for statement in program.places} == {2, 5}


STOPPING = """
import numpy as np
TOLERANCE = 1e-9
def fit(X, y, C, tol=1e-8):
    alpha = np.zeros(len(y))
    small = 1e-7
    for sweep in range(40):
        old = alpha.copy()
        alpha = np.clip(alpha + 0.3 * (1 - y * (X @ X.T @ (alpha * y))), 0, C)
        if abs(alpha[0] - old[0]) < 1e-6 and abs(alpha - old).max() < 2 * tol + TOLERANCE + small:
            break
    if C < 0:
        alpha = 3 * alpha
    return alpha
"""


def test_no_edit_loosens_a_tolerance_or_touches_a_line_that_did_not_run(tmp_path):
    edits = edits_of(STOPPING, tmp_path)
    assert len(edits) > 50
    settings = {"tol": 1e-8, "TOLERANCE": 1e-9, "small": 1e-7}
    for text in map(edited, edits):
        assert all(line in text for line in ("TOLERANCE = 1e-9", "tol=1e-8", "1e-7", "3 * alpha"))
        tests = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Compare)]
        for test in [test for test in tests if "abs" in ast.unparse(test.left)]:
            assert eval(ast.unparse(test.comparators[0]), settings) <= 1e-6


CLEARING = """
import numpy as np
class Solver:
    gamma = 0.5
    def step(self, i):
        self.alpha[i] += 0.1
        self.errors[i] = 0.0 if self.kernel else 1.0

def fit(X, y, C, gamma=0.5):
    self = Solver()
    self.X, self.y, self.alpha, self.errors = X, y, np.zeros(len(y)), 0.5 - y
    self.kernel = KERNEL
    for i in range(3):
        self.step(i)
    alpha, self.alpha = self.alpha, None
    return alpha, self.kernel and self.kernel(X[0], X[1])
"""


@pytest.mark.parametrize("kernel", ["lambda x, z: sum(x * z)", "None"])
def test_an_edit_uses_the_solvers_own_kernel_and_an_alpha_that_it_later_clears(kernel, tmp_path):
    texts = list(map(edited, edits_of(CLEARING.replace("KERNEL", kernel), tmp_path)))
    assert not any("self.X.T" in text for text in texts)
    refreshing = "self.errors[:] = np.array([[self.kernel(row, other)"
    assert any(refreshing in text for text in texts) == (kernel != "None")


def test_a_step_in_a_loop_over_all_rows_gets_no_other_partner(tmp_path):
    source = """
import numpy as np
def fit(X, y, C):
    alpha, k = np.zeros(len(y)), 0
    for i in range(len(y)):
        alpha[i] = 0.1
    alpha[k] = 0.2
"""
    edits = edits_of(source, tmp_path)
    assert any(edit.kind == "slip" for edit in edits)
    assert not any(edit.topic == "partner" for edit in edits)


@pytest.mark.parametrize(("parameter", "is_linear"), [("", True), (", kernel=None", False)])
def test_a_comment_about_kernels_does_not_rule_out_the_linear_one(parameter, is_linear, tmp_path):
    source = f"""
import numpy as np
def fit(X, y, C{parameter}):
    "It has no rbf kernel."
    alpha, errors = np.zeros(len(y)), -y
    for i in range(3):
        alpha[i], errors[i] = 0.1, 0
"""
    texts = map(edited, edits_of(source, tmp_path))
    assert any("X @ X.T @ (alpha * y)" in text for text in texts) == is_linear


PEGASOS = """
import random
import numpy as np
def fit(X, y, C, steps=100):
    w = np.zeros(X.shape[1])
    for t in range(1, steps):
        i = random.randrange(len(y))
        w = (1 - 1 / t) * w + (y[i] * X[i] @ w < 1) * y[i] * X[i] * C * len(y) / t
"""


def test_pegasos_may_get_more_steps_and_take_its_rows_in_turn(tmp_path):
    texts = [edited(edit) for edit in edits_of(PEGASOS, tmp_path) if edit.kind != "slip"]
    assert any("i = t % len(y)" in text for text in texts)
    assert any("range(1, max(steps, 60000))" in text for text in texts)


@pytest.mark.parametrize("name", ["simplified", "lists", "dual_qp"])
def test_every_edit_is_valid_python_and_changes_something(name, tmp_path):
    source = (Path(__file__).parent / "solvers" / f"{name}.py").read_text(encoding="utf-8")
    texts = [edited(edit) for edit in edits_of(source, tmp_path)][::7]
    assert all(ast.parse(text) and text != source for text in texts)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("y[0] * X[0, 0] - C", "y[0] * (X[0, 0] - C)"),
        ("np.dot(X[0], X[1] + C)", "(np.dot(X[0], X[1]) + C)"),
        ("np.mean(y[y > 0])", "1 / len(y) * np.sum(y[y > 0])"),
    ],
)
def test_a_bracket_may_be_moved_and_a_mean_taken_over_all_rows(wrong, right, tmp_path):
    edits = edits_of(f"import numpy as np\ndef fit(X, y, C):\n    return {wrong}\n", tmp_path)
    assert any(text.endswith(f"return {right}\n") for text in map(edited, edits))


def test_a_range_test_keeps_its_direction(tmp_path):
    texts = map(edited, edits_of("def fit(X, y, C):\n    return 0 < y[0] < C\n", tmp_path))
    tests = {text.partition("return ")[2].strip() for text in texts}
    assert "0 <= y[0] < C" in tests
    assert not any(">" in test for test in tests)


@pytest.mark.parametrize(
    ("name", "encoding", "head", "newline", "indent", "end"),
    [
        ("a.py", "utf-8", "", "\n", "    ", "\n"),
        ("a.py", "utf-8-sig", "# é", "\r\n", "\t", "\r\n"),
        ("my é.py", "utf-8", "# \f", "\n", "  ", ""),
        ("a.py", "latin-1", "# coding: latin-1", "\r\n", "\t", ""),
        ("a.py", "gbk", "# coding: gbk", "\r", "    ", "\r"),
    ],
)
@pytest.mark.parametrize("in_repository", [False, True])
def test_git_applies_a_patch_to_any_file(
    name, encoding, head, newline, indent, end, in_repository, tmp_path, monkeypatch
):
    def content(*body):
        lines = [head, "def f(x):", *(indent + line for line in body)]
        return (newline.join(lines) + end).encode(encoding)

    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (folder := tmp_path / "below").mkdir()
    monkeypatch.chdir(folder)
    (folder / name).write_bytes(content("return 'é', x + 1"))
    file = SourceFile(folder / name)
    last = file.tree.body[0].body[0]
    changes = [file.replace(last.value.elts[1], "x - 1"), file.before(last, "if x:\n    x = 2")]
    patch = patch_of({file: file.edited(changes)}, folder_for([file]))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=True)
    step = "\t" if indent == "\t" else "    "
    assert (folder / name).read_bytes() == content("if x:", f"{step}x = 2", "return 'é', x - 1")
