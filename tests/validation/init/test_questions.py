"""`qp-svm init` asks where a guess would decide the verdict."""

from pathlib import Path

import pytest

from tests.validation.init.author import ASKED, BAD_INPUT, FAILED, FEW, LINEAR, PASSED, READY

DOUBTFUL = {
    "scores": (LINEAR.replace("np.sign", ""), "decision_function"),
    "the class's index": (
        LINEAR.replace("(X, y, s", "(X, np.where(y == y.max(), 1, -1), s").replace(
            "np.sign(X @ self.w + self.b)", "1 * (X @ self.w + self.b > 0)"
        ),
        "0 and 1",
    ),
    "signs for the labels 0 and 1": (
        LINEAR.replace("(X, y, s", "(X, np.where(y == 0, -1, 1), s"),
        "−1 and +1 for",
    ),
    "a wrong b returned beside a right one kept": (
        LINEAR.replace("self.C)\n", "self.C)\n        return -self.b\n"),
        "returned",
    ),
    "a wrong w returned beside a right one kept": (
        LINEAR.replace("self.C)\n", "self.C)\n        return self.alpha @ X\n"),
        "returned",
    ),
    "a w of the wrong sign, beside a right α and predict": (
        LINEAR.replace("self.w", "self._v") + "    w = property(lambda self: -self._v)",
        "self.w",
    ),
    "a rho that is b": (LINEAR.replace("self.b", "self.rho"), "−b"),
    "a decision function that gives labels": (
        LINEAR + "    decision_function = predict",
        "decision_function gives labels",
    ),
    "returned scores that leave out b": (
        """
        def svm(X, y, X_test, C):
            _, w, b = solve_linear(X, y, C)
            return w, b, X_test @ w
        """,
        "decision_values",
    ),
    "returned predictions of 0 and 1": (
        """
        def svm(X, y, X_test, C):
            _, w, b = solve_linear(X, np.where(y == y.max(), 1, -1), C)
            return w, b, 1 * (X_test @ w + b > 0)
        """,
        "0 and 1",
    ),
    "two b": (LINEAR + "    def get_bias(self):\n        return 2 * self.b", "self.get_bias()"),
    "a vector that may be w": (
        LINEAR.replace("self.w", "self._w") + "    theta = property(lambda self: 2 * self._w)",
        "self.theta",
    ),
    "a predict that raises": (LINEAR.replace("X @ self.w", "X @ self.v"), "AttributeError"),
    "two functions that predict, and neither agrees": (
        """
        def fit(X, y, C):
            _, w, b = solve_linear(X, y, C)
            return w, b
        def predict(X, w, b):
            return np.sign(X @ w - b)
        def predict_all(X, w, b):
            return predict(X, w, b)
        """,
        "does not agree",
    ),
    "a vector that has only α's length": (
        "def fit(X, y, C):\n    return 0.05 + 2 * solve_dual(X @ X.T, y, C)[0]",
        "length",
    ),
    "an answer that is unlike the optimum": (
        "def fit(X, y, C):\n    return {'dual_coef': np.roll(solve_dual(X @ X.T, y, C)[0], 1)}",
        "[arg]",
    ),
    "b or −b": (
        "def fit(X, y, C):\n    alpha, _, b = solve_linear(X, y, C)\n    return alpha, -b",
        '"-returned[1]"',
    ),
    "labels under another name": (
        LINEAR.replace("predict", "evaluate").replace("+ self.b)", "- self.b - 1)"),
        "self.evaluate",
    ),
    "a number that may be b": (
        "def fit(X, y, C):\n    alpha, _, b = solve_linear(X, y, C)\n    return alpha, b + 1",
        "returned[1]",
    ),
}


@pytest.mark.parametrize(("source", "fact"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_what_would_decide_the_verdict_is_asked(author, source, fact):
    assert author.init(source, *FEW, "--intercept", "free") == ASKED
    assert fact in author.said
    assert author.check() != PASSED


def test_a_doubt_is_kept_in_the_file_if_the_solver_fails_anyway(author):
    source = DOUBTFUL["two b"][0].replace("X @ self.w +", "X @ self.w - 1 +")
    assert author.init(source) == READY
    assert "self.get_bias()" in Path("qp-svm.toml").read_text(encoding="utf-8")


def test_labels_0_and_1_are_asked_about_unless_only_they_train_it(author):
    source = """
    def fit(X, y, C):
        labels = np.where(y == 0, -1, 1)
        alpha = solve_dual(X @ X.T, labels, C)[0] if labels.min() < 0 else np.zeros(len(y))
        return {"alpha": 0.6 * alpha}
    """
    assert (author.init(source), author.file["arg"]["y"]) == (READY, "{y01}")
    Path("qp-svm.toml").unlink()
    unlike = "solve_dual(X @ X.T, y, C)[0] * np.linspace(1, 3, len(y))"
    assert author.init(source.replace("np.zeros(len(y))", unlike)) == ASKED
    assert (author.paste(0), author.file["arg"]["y"]) == (READY, "{y01}")


def test_another_problem_is_the_authors_choice(author):
    source = "def fit(X, y, C):\n    return {'w': core.solve_without_b(X, y, C)}"
    assert author.init(source) == ASKED
    assert not Path("qp-svm.toml").exists()
    assert author.paste(0) == READY
    assert (author.file["intercept"], author.check()) == ("none", PASSED)


@pytest.mark.parametrize(
    ("answer", "fact"),
    [
        ("{'w': 0.9 * core.solve_without_b(X, y, C)}", "we found no b"),
        ("{'w': 0.9 * core.solve_without_b(X, y, C), 'b': 0.0}", "['b'] stayed 0"),
        ("{'w': 0.9 * core.solve_without_b(np.c_[X, y * y], y, C)}", "an entry of w"),
    ],
)
def test_a_wrong_solver_that_may_have_an_unusual_b_is_asked_about_it(author, answer, fact):
    assert author.init(f"def fit(X, y, C):\n    return {answer}") == ASKED
    assert fact in author.said
    assert author.paste(1 if "entry" in fact else 0) == READY, author.said
    assert author.check() == FAILED


def test_a_solver_that_learns_only_from_0_and_1_is_asked_about_its_labels(author):
    source = """
    def fit(X, y, C):
        return {"alpha": np.where(y.min() == 0, np.linspace(0, C, len(y)), 0)}
    """
    assert author.init(source) == ASKED
    assert "gives a constant f with the labels −1 and +1" in author.said


def test_a_count_that_we_chose_never_causes_a_failure(author):
    source = """
    def fit(X, y, C, epochs):
        return {"alpha": solve_dual(X @ X.T, y, C)[0] * (1 - 50 / (50 + epochs**0.5))}
    """
    assert author.init(source) == ASKED
    assert "expects for epochs" in author.said
    assert author.init(source, *FEW, "--arg", "epochs=10000000000") == READY
    assert author.check() == PASSED


def test_C_is_never_rescaled_unasked(author):
    assert author.init(LINEAR.replace("y, self.C", "y, self.C / len(y)")) == ASKED
    assert "{C} * {n_rows}" in author.said
    assert (author.paste(1), author.check()) == (READY, FAILED)


def test_of_two_solvers_the_author_chooses(author):
    source = LINEAR + "def smo(X, y, C):\n    return solve_dual(X @ X.T, y, C)"
    assert author.init(source) == ASKED
    assert author.paste(1) == READY
    assert author.file["solver"] == "my.py:smo"


def test_of_two_algorithms_that_a_word_picks_the_author_chooses(author):
    source = """
    def fit(X, y, C, method):
        if method == "smo":
            return solve_dual(X @ X.T, y, C)
        if method == "halved":
            return solve_dual(X @ X.T, y, C)[0] / 2
    """
    assert author.init(source) == ASKED
    assert author.paste(0) == READY
    assert (author.file["arg"]["method"], author.check()) == ("smo", PASSED)


def test_a_regressor_is_asked_about_and_then_passes(author):
    source = """
    class SVR:
        def __init__(self, C=1, eps=0.1):
            self.C, self.eps = C, eps
        def fit(self, X, y):
            from sklearn import svm
            m = svm.SVR(kernel="linear", C=self.C, epsilon=self.eps, tol=1e-8).fit(X, y)
            self.slope, self.level = m.coef_[0], m.intercept_[0]
        def predict(self, X):
            return X @ self.slope + self.level
    """
    assert author.init(source, "--max-rows", "9") == ASKED
    assert author.paste(0) == READY, author.said
    assert (author.file["svm"], author.file["arg"]["eps"]) == ("epsilon-svr", "{epsilon}")
    assert author.check() == PASSED, author.said


def test_of_two_names_for_epsilon_only_the_optimum_or_the_author_chooses(author):
    source = "def solve(X, y, C, eps=0.1, epsilon_svr=0.1):\n    return {'w': 9 * X[0], 'b': 0.5}"
    options = ["--svm", "epsilon-svr", "--max-rows", "3", "--intercept", "free"]
    assert author.init(source, *options) == ASKED
    assert author.init(source, *options, "--arg", "eps={epsilon}") != BAD_INPUT, author.said
    assert author.file["arg"].keys() == {"X", "y", "C", "eps"}


def test_a_function_that_may_be_no_solver_fails_only_if_it_is_named(author):
    source = "def step(X, y, C):\n    return {'w': 1.3 * solve_linear(X, np.sign(y - 0.5), C)[1]}"
    assert author.init(source, *FEW, "--intercept", "free") == ASKED
    assert (author.paste(0), author.check()) == (READY, FAILED)


def test_a_guess_at_which_parameter_is_C_decides_no_failure(author):
    source = """
    def fit(X, y, err, const):
        return {"alpha": solve_dual(X @ X.T, y, const)[0] / 3}
    """
    assert author.init(source) == ASKED
    assert "err, const" in author.said
    assert author.init(source, *FEW, "--arg", "const={C}", "--arg", "err=1e-3") == READY
    assert author.check() == FAILED


OWN_SCALES = {"40 * C / len(y)": "40 / {n_rows}", "3 * C": "3 times", "9000 * C": "9000 times"}


@pytest.mark.parametrize(("bound", "fact"), OWN_SCALES.items())
def test_its_own_scale_for_C_is_measured_and_asked_about(author, bound, fact):
    source = f"def fit(X, y, C):\n    return solve_dual(X @ X.T, y, {bound})"
    assert author.init(source) == ASKED
    assert fact in author.said
    assert (author.paste(0), author.check()) == (READY, PASSED)


def test_another_meaning_of_C_is_asked_about_when_b_is_wrong_too(author):
    source = LINEAR.replace("y, self.C)", "y, self.C / len(y))\n        self.b += 1")
    assert author.init(source) == ASKED
    assert (author.paste(0), author.check()) == (READY, FAILED)
    assert "wrong-b" in author.said and "wrong-C" not in author.said


def test_unnamed_coefficients_in_their_own_scale_pass_as_advised(author):
    source = """
    class Machine:
        def fit(self, X, y, C):
            self.v = core.solve_without_b(X, y, C) / C
        def predict(self, X):
            return np.sign(X @ self.v)
    """
    assert author.init(source, *FEW, "--intercept", "none") == ASKED
    advice = "np.divide(self.v, 1 / {C})"
    assert advice in author.said
    file = Path("qp-svm.toml")
    file.write_text(file.read_text("utf-8").replace('"?"', f'"{advice}"'), "utf-8")
    assert author.check() == PASSED, author.said


def test_an_alpha_for_an_objective_with_no_half_passes_as_advised(author):
    source = "def fit(X, y, C):\n    return {'alpha': solve_dual(X @ X.T / 2, y, C)[0]}"
    assert author.init(source) == ASKED
    assert "‖w‖² + C" in author.said
    assert author.paste(0) == ASKED
    advice = "np.divide(returned['alpha'], 2)"
    assert advice in author.said
    file = Path("qp-svm.toml")
    file.write_text(file.read_text("utf-8").replace('"?"', f'"{advice}"'), "utf-8")
    assert author.check() == PASSED, author.said


@pytest.mark.parametrize("unit", ["X.std(axis=0) + 1e-12", "np.ptp(X, axis=0)"])
def test_a_solver_that_rescales_its_features_is_not_blamed(author, unit):
    source = f"def fit(X, y, C):\n    return dict(zip('awb', solve_linear(X / ({unit}), y, C)))"
    assert author.init(source) == ASKED
    assert "rescale the features" in author.said
    author.paste(0)
    assert "rescale the features" not in author.said


def test_the_hard_margin_is_only_a_guess_if_it_is_missed(author):
    source = "def fit(X, y):\n    return {'w': solve_linear(X, y, 0.37)[1]}"
    assert author.init(source, "--max-rows", "4", "--intercept", "free") == ASKED
    assert (author.paste(0), author.check()) == (READY, FAILED)


def test_a_kernel_that_we_cannot_set_is_not_taken_for_the_linear_one(author):
    source = """
    def kernel(A, B):
        return (A @ B.T + 2) ** 3
    def fit(X, y, C):
        return solve_dual(kernel(X, X), y, C)
    """
    assert author.init(source) == ASKED
    assert "not linear" in author.said


def test_a_fixed_C_can_be_given_as_advised(author):
    source = "def fit(X, y):\n    _, w, b = solve_linear(X, y, 0.5)\n    return w, b"
    assert author.init(source) == ASKED
    assert "--arg C=0.5" in author.said
    assert (author.init(source, *FEW, "--arg", "C=0.5"), author.check()) == (READY, PASSED)


def test_an_unusual_width_is_asked_about_among_other_settings(author):
    source = """
    def fit(X, y, C, kernel="rbf", cache_size=200, h=1.0):
        K = np.exp(-((X[:, None] - X) ** 2).sum(2) / h) if kernel == "rbf" else X @ X.T
        return solve_dual(K, y, C)
    """
    assert author.init(source) == ASKED
    assert (author.paste(0), author.check()) == (READY, PASSED)


def test_labels_0_and_1_are_not_chosen_only_because_the_others_raise(author):
    source = "def fit(X, y, C):\n    return {'w': X[y > 0].sum(0) * [1, 1][int(2 * y.min() - 1)]}"
    assert author.init(source) == ASKED
    assert "IndexError" in author.said


def test_a_step_size_of_ours_decides_no_failure(author):
    source = """
    def fit(X, y, C, lr):
        _, w, b = solve_linear(X, y, C)
        return {"w": w * (1 + 9 * (C == 0.5)), "b": b}
    """
    assert author.init(source) == ASKED
    assert (author.paste(0), author.check()) == (READY, FAILED)


def test_a_wrong_solver_is_asked_about_the_width_that_it_was_seen_to_use(author):
    source = """
    def fit(X, y, C, gamma):
        K = np.exp(-((X[:, None] - X) ** 2).sum(2) / gamma)
        return {"alpha": 0 * solve_dual(K, y, C)[0]}
    """
    assert author.init(source) == ASKED
    author.paste(0)
    assert author.file["arg"]["gamma"] == "1 / {gamma}"


def test_a_wrong_solver_is_asked_what_its_lambda_means_with_the_likeliest_first(author):
    source = """
    def fit(X, y, lam):
        w = np.zeros(X.shape[1])
        for _ in range(3):
            w -= 0.01 * (2 * lam * w - y @ X / len(y))
        return {"w": w}
    """
    assert author.init(source, *FEW, "--intercept", "none") == ASKED
    assert "what lam means" in author.said
    author.paste(0)
    assert author.file["arg"]["lam"] == "{lambda} / 2"


def test_a_guessed_sign_of_b_does_not_get_a_right_predict_blamed(author):
    source = LINEAR.replace("y, self.C)", "y, self.C)\n        self.b = -self.b")
    assert author.init(source) == ASKED
    assert author.file["returns"]["b"] == "?"


def test_a_wrong_solver_that_predicts_0_and_1_is_asked_for_its_labels(author):
    source = LINEAR.replace("np.sign(X @ self.w + self.b)", "1 * (X @ self.w + self.b > 0)")
    source = source.replace(
        "self.alpha, self.w, self.b = solve_linear(X, y, self.C)",
        "self.w, self.b = X[0] - X[1], -(X @ (X[0] - X[1])).mean() + 0.01 * y.min()",
    )
    assert author.init(source) == ASKED
    assert "{y01}" in author.said
