"""What `qp-svm init` says when it cannot run a solver."""

from pathlib import Path

import pytest

from tests.validation.init.author import ASKED, BAD_INPUT, LINEAR, READY
from validation.init import probing

OBSTACLES = {
    "globals": (
        "def fit(X, y, C):\n    return solve_dual(X @ X.T, labels, C)\nlabels = np.ones(9)",
        ["global labels", "Wrap"],
    ),
    "a global from a missing file": (
        "def fit(X, y, C):\n    return solve_dual(HESSIAN, y, C)\nHESSIAN = np.loadtxt('gone.txt')",
        ["global HESSIAN", "gone.txt"],
    ),
    "only a helper that returns an objective": (
        "def primal(X, y, C):\n    return lambda w: w @ w / 2 + C * np.sum(1 - y * (X @ w))",
        ["primal"],
    ),
    "an answer that check can never read": (
        "def fit(X, y, C):\n    return solve_dual(X @ X.T, y, C)[0][len(y) == 14 :]",
        ["any small case", "(13,)"],
    ),
    "only a helper": ("def logistic(u):\n    return 1 / (1 + np.exp(-u))", ["FILE:NAME"]),
    "a step size with no default": (
        "def fit(X, y, C, lr):\n    return {'w': lr * (y @ X)}",
        ["lr", "--arg"],
    ),
    "X and y in one array, in an order that we cannot tell": (
        "def fit(data, C):\n    return {'w': np.ones(data.shape[1] - 1) * (-1) ** len(data)}",
        ["data", "--arg"],
    ),
    "a script": ("def train():\n    return 0", ["globals", "rap"]),
    "an old NumPy": (LINEAR.replace("(X, y, s", "(np.mat(X), y, s"), ["np.mat", "--python"]),
    "an old NumPy, which shows only with labels in a column": (
        "def fit(X, y, C):\n    return np.zeros(1).__setitem__(0, [y[0, 0]])",
        ["--python"],
    ),
    "a missing module": (
        "import no_such_qp\ndef fit(X, y, C):\n    return no_such_qp.solve(X)",
        ["no_such_qp", "--python"],
    ),
    "an unknown parameter": (
        "def fit(X, y, C, recipe):\n    return recipe['x']",
        ["recipe", "--arg"],
    ),
}


@pytest.mark.parametrize(("source", "facts"), OBSTACLES.values(), ids=OBSTACLES)
def test_an_obstacle_is_named_and_nothing_is_written(author, source, facts):
    assert author.init(source) == ASKED
    assert all(fact in author.said for fact in facts), author.said
    assert not Path("qp-svm.toml").exists()


def test_a_solver_that_never_ends_is_given_up(author, monkeypatch):
    monkeypatch.setattr(probing, "TRY_SECONDS", 0.2)
    assert author.init("def fit(X, y, C):\n    while True:\n        print(1)") == READY
    assert "returns" not in author.file and "did not end" in author.said
    Path("qp-svm.toml").unlink()
    assert author.init("def fit(X, y):\n    while True:\n        pass") == ASKED


@pytest.mark.parametrize(
    ("source", "target", "fact"),
    [("", "hers.py", "hers.py"), ("print 1", "my.py", "line 4"), (LINEAR, "my.py:SMO", "SMO")],
)
def test_bad_input_is_refused(author, source, target, fact):
    assert author.init(source, target=target) == BAD_INPUT
    assert fact in author.said


def test_the_error_of_the_simplest_call_is_shown_even_if_an_odd_call_ran(author):
    source = "def fit(X, y, C):\n    return None if y.min() == 0 else C & 1"
    assert author.init(source) == ASKED
    assert "The simplest call ended in TypeError" in author.said
    assert "y = {y01}, fit ran, but we found no α" in author.said


def test_a_question_shows_the_call_that_it_is_about(author):
    assert author.init("def fit(X, y, lam):\n    return {'w': lam * (y @ X), 'b': lam}") == ASKED
    assert author.said.startswith("Our call   fit, with lam = {lambda}, X = {X}, y = {y}\n")


def test_an_error_is_shown_with_the_call_that_gave_it(author):
    assert author.init("def fit(X, y, C):\n    return {}[C]") == ASKED
    assert "That call had C = {C}, X = {X}, y = {y}." in author.said


def test_a_function_that_runs_a_library_is_pointed_out(author):
    source = """
    from sklearn.svm import SVC
    def train(X, y, C):
        return SVC(C=C, kernel="linear", tol=1e-8).fit(X, y)
    """
    assert author.init(source) == READY and "train mentions SVC" in author.said
