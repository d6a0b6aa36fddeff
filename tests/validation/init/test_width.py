"""An RBF kernel whose width is fixed in the solver's code."""

import pytest

from tests.validation.init.author import ASKED, BAD_INPUT, FAILED, FEW, PASSED, READY

CHOOSES = """
def fit(X, y, C, kernel="linear", degree=2):
    squares = ((X[:, None] - X) ** 2).sum(2)
    if kernel == "rbf":
        return solve_dual(np.exp(-squares / (2 * 0.1**2)), y, C)
    return solve_dual((X @ X.T + 1) ** degree if kernel == "poly" else X @ X.T, y, C)
"""
ONLY_RBF = """
def similarity(x, z):
    return np.exp(-2 * np.sum((x - z) ** 2))
def fit(X, y, C):
    alpha, b = solve_dual(np.array([[similarity(x, z) for x in X] for z in X]), y, C)
    return alpha, b
"""


def test_the_width_is_measured_and_the_other_kernels_are_still_checked(author):
    assert author.init(CHOOSES, *FEW, "--case", "*-poly-quadratic") == READY, author.said
    assert author.file["arg"]["sigma"] == 0.1
    assert author.check() == PASSED
    assert "4 passed." in author.said and "linear, poly and rbf kernels" in author.said


def test_a_solver_with_one_fixed_kernel_passes(author):
    assert author.init(ONLY_RBF) == READY, author.said
    assert (author.file["arg"]["sigma"], author.file["arg"]["kernel"]) == (0.5, "rbf")
    assert author.check() == PASSED
    assert author.run("check", "--points", "0,0,1; 1,0,-1; 0,2,-1", "--kernel", "rbf") == PASSED


def test_a_bug_that_only_the_rbf_kernel_shows_is_found(author):
    assert author.init(CHOOSES.replace("2)), y, C)", "2)), y, C / 9)")) == READY, author.said
    assert author.check() == FAILED


@pytest.mark.parametrize(
    "exponent", ["-squares / X.shape[1]", "-squares / X.var()", "-np.sqrt(squares) / 0.18"]
)
def test_no_width_is_claimed_if_none_is_seen(author, exponent):
    assert author.init(CHOOSES.replace("-squares / (2 * 0.1**2)", exponent)) == READY, author.said
    assert "sigma" not in author.file["arg"] and "rbf kernel is not checked" in author.said


def test_the_width_that_the_author_gives_shows_a_wrong_formula(author):
    source = CHOOSES.replace("-squares", "-np.sqrt(squares)")
    assert author.init(source, *FEW, "--arg", "sigma=0.1") == READY, author.said
    assert author.check() == FAILED
    assert "wrong-kernel" in author.said


def test_a_width_parameter_that_is_ignored_is_a_bug(author):
    assert author.init(CHOOSES.replace("degree=2", "degree=2, sigma=1.0")) == READY, author.said
    assert author.check() == FAILED


@pytest.mark.parametrize("sigma", ["0", "-1", "wide"])
def test_a_width_must_be_a_positive_number(author, sigma):
    assert author.init(CHOOSES) == READY
    assert author.run("check", "--arg", f"sigma={sigma}") == BAD_INPUT
    assert "a number above 0" in author.said


def test_one_parameter_may_be_both_the_width_and_the_degree(author):
    source = CHOOSES.replace("(2 * 0.1**2)", "(1 / degree)").replace("degree", "P")
    assert author.init(source) == READY, author.said
    assert "sigma" not in author.file["arg"] and "'poly': {degree}" in author.file["arg"]["P"]
    assert author.check() == PASSED


@pytest.mark.parametrize(("answer", "verdict"), [(0, PASSED), (1, FAILED)])
def test_a_setting_that_may_be_an_ignored_width_is_asked_about(author, answer, verdict):
    assert author.init(ONLY_RBF.replace("y, C):", "y, C, tau=1.0):")) == ASKED, author.said
    assert author.paste(answer) == READY, author.said
    assert author.check() == verdict


def test_a_solver_that_takes_gamma_has_no_fixed_width(author):
    source = CHOOSES.replace("degree=2", "degree=2, gamma=1.0").replace("/ (2 * 0.1**2)", "* gamma")
    assert author.init(source, *FEW, "--arg", "sigma=0.5") == ASKED
    assert "no parameter sigma" in author.said
