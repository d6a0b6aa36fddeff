"""Right solvers with a convention of their own are asked about it, and are not failed for it."""

import re
from pathlib import Path

import pytest

from tests.validation.init.author import ASKED, BAD_INPUT, FAILED, LINEAR, PASSED, READY

TRAINS = "self.alpha, self.w, self.b = solve_linear(X, y, self.C)"
SCORES = "    def decision_function(self, X):\n        f = X @ self.w + self.b\n        return {}\n"
SMALL = ("--max-rows", "14")

CONVENTIONS = {
    "α is for the rows in another order": (
        LINEAR.replace("solve_linear(X, y,", "solve_linear(X[::-1], y[::-1],"),
        {"alpha"},
    ),
    "α is divided by C": (LINEAR.replace(TRAINS, f"{TRAINS}; self.alpha /= self.C"), {"alpha"}),
    "b is for the centred rows": (
        LINEAR.replace(TRAINS, f"self.mean = X.mean(0); X = X - self.mean; {TRAINS}").replace(
            "(X @", "((X - self.mean) @"
        ),
        {"b"},
    ),
    "the first row's class is +1": (
        LINEAR.replace(TRAINS, f"self.first = y[0]; y = y * y[0]; {TRAINS}").replace(
            "return", "return self.first *"
        )
        + SCORES.format("f"),
        {"w", "b", "decision_function"},
    ),
    **{
        f"its scores are {scores}": (LINEAR + SCORES.format(scores), {"decision_function"})
        for scores in ("f / np.linalg.norm(self.w)", "1 / (1 + np.exp(-f))", "-f")
    },
    "its decision function gives a line to plot": (
        LINEAR + "    def decision_function(self, x):\n        return -self.w[0] * x / self.w[1]\n",
        {"decision_function"},
    ),
}


@pytest.mark.parametrize(("source", "keys"), CONVENTIONS.values(), ids=CONVENTIONS)
def test_a_convention_is_asked_about_and_the_rest_passes(author, source, keys):
    assert author.init(source, *SMALL) == ASKED, author.said
    assert {key for key, value in author.file["returns"].items() if value == "?"} == keys
    assert author.file["arg"]["X"] == "{X}"
    file = Path("qp-svm.toml")
    file.write_text(re.sub(r'(?m)^\w+ = "\?".*', "", file.read_text("utf-8")), "utf-8")
    assert author.check() == PASSED, author.said


BUGS = {
    "its scores leave out b": LINEAR + SCORES.format("f - self.b"),
    "w leaves out y": LINEAR.replace(TRAINS, f"{TRAINS}; self.w = self.alpha @ X"),
    "it centres X only for training": LINEAR.replace(TRAINS, f"X = X - X.mean(0); {TRAINS}"),
}


@pytest.mark.parametrize("source", BUGS.values(), ids=BUGS)
def test_a_plain_bug_still_fails_with_no_question(author, source):
    assert author.init(source, *SMALL) == READY, author.said
    assert author.check() == FAILED


def test_a_support_that_counts_in_its_own_order_is_not_read(author):
    source = """
    class SVM:
        def fit(self, X, y, C):
            self.X, self.y = X[::-1], y[::-1]
            self.alpha, _, self.b = solve_linear(self.X, self.y, C)
            self.support = np.flatnonzero(self.alpha)
    """
    assert author.init(source, *SMALL) == READY, author.said
    assert author.check() == PASSED, author.said


def test_the_points_are_never_given_as_w(author):
    source = """
    def fit(X, y, C):
        alpha, b = solve_dual(X @ X.T, y, C)
        return alpha, b
    def predict(X, w, b):
        return np.sign(X @ w + b)
    """
    assert author.init(source) == READY, author.said
    assert "we cannot fill its parameters: predict" in author.said
    assert author.check() == PASSED


def test_labels_alone_do_not_show_a_polynomial_kernel(author):
    source = LINEAR.replace(
        TRAINS, "_, w, b = solve_linear(X, y, 1e4); self.w, self.b = w / 3, b / 3"
    )
    author.init(source.replace(", C=1.0", "").replace("self.C = C", "pass"), "--margin", "hard")
    assert "poly" not in author.said and "self.w" in author.said


def test_a_class_that_calls_the_chosen_solver_is_named(author):
    source = """
    def smo(X, y, C):
        return solve_dual(X @ X.T, y, C)
    class OneVsRest:
        def fit(self, X, y):
            self.models = [smo(X, 2.0 * (y == one) - 1, 1) for one in np.unique(y)]
    """
    assert author.init(source) == READY
    assert "not checked: OneVsRest" in author.said


def test_the_advice_for_0_and_1_works_on_unsigned_labels(author):
    source = LINEAR.replace("np.sign(X @ self.w + self.b)", "np.uint8(X @ self.w + self.b > 0)")
    assert author.init(source) == ASKED
    advised = re.search(r'must be "(.*?)"', author.said)[1]
    assert author.run("check", "--returns", f"w,b,predict={advised}") == PASSED, author.said


def test_a_question_that_is_postponed_still_blocks_a_pass(author):
    source = LINEAR.replace(TRAINS, f"{TRAINS}; self.b += 0.5") + SCORES.format("f / 2")
    assert author.init(source, *SMALL) == READY, author.said
    assert author.check() == FAILED
    file = Path("my.py")
    file.write_text(file.read_text("utf-8").replace("+= 0.5", "+= 0"), "utf-8")
    assert author.check() == BAD_INPUT
    assert "the rest passes" in author.said and "PASSED" not in author.said
