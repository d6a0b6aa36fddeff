"""Settings and kernels that make a right solver solve another problem than the one it is given."""

import numpy as np
import pytest

from tests.validation.init.author import ASKED, FAILED, FEW, LINEAR, PASSED, READY
from validation.init.candidates import Fit
from validation.init.choosing import Output, output_distance
from validation.init.samples import samples_of

SETTINGS = {
    "rows kept for validation": ("held=0.4", "X[int(held * len(y)):], y[int(held * len(y)):], C"),
    "a switch": ("halved=True", "X, y, C / 2 if halved else C"),
    "a second C": ("C_neg=0.2", "X, y, (C + C_neg) / 2"),
}


@pytest.mark.parametrize(("answer", "verdict"), [(0, PASSED), (1, FAILED)])
@pytest.mark.parametrize(("setting", "data"), SETTINGS.values(), ids=SETTINGS)
def test_a_setting_that_hides_the_optimum_is_asked_about(author, setting, data, answer, verdict):
    source = f"""
    def fit(X, y, C=1.0, {setting}):
        _, w, b = solve_linear({data})
        return w, b
    """
    assert author.init(source) == ASKED, author.said
    if author.paste(answer) == ASKED:  # with its default, it may then be asked about its C
        assert verdict == FAILED and author.paste(1) == READY, author.said
    assert author.check() == verdict


def test_balanced_class_weights_by_default_are_turned_off(author):
    source = LINEAR.replace("C=1.0", "C=1.0, class_weight='balanced'")
    assert author.init(source) == READY, author.said
    assert author.file["arg"]["class_weight"] == "None"


ONE_KERNEL = """
def fit(X, y, C, gamma=0.01):
    alpha, b = solve_dual({}, y, C)
    return alpha, b
"""


def test_an_unknown_kernel_is_asked_about_and_the_answer_is_kept(author):
    laplacian = "np.exp(-gamma * np.linalg.norm(X[:, None] - X, axis=2))"
    assert author.init(ONE_KERNEL.format(laplacian)) == ASKED
    assert "do not show which kernel" in author.said
    assert author.paste(0) == READY, author.said
    assert author.check() == FAILED and "wrong-kernel" in author.said


def test_a_gamma_that_is_no_kernels_is_left_alone(author):
    source = "def fit(X, y, C, gamma=1.0):\n    return core.solve_without_b(X, y, C)"
    assert author.init(source, *FEW, "--intercept", "none") == READY, author.said
    assert author.check() == PASSED


def test_a_width_that_training_overwrites_is_not_set(author):
    source = """
    class SVM:
        def fit(self, X, y, C):
            self.width = np.median(((X[:, None] - X) ** 2).sum(2))
            self.X, self.y = X, y
            self.alpha, self.b = solve_dual(self.k(X), y, C)
        def k(self, Z):
            return np.exp(-((Z[:, None] - self.X) ** 2).sum(2) / self.width)
        def predict(self, Z):
            return np.sign(self.k(Z) @ (self.alpha * self.y) + self.b)
    """
    assert author.init(source) == ASKED and "its kernel's width" in author.said
    assert author.paste(0) == ASKED and "not linear" in author.said


def test_an_rbf_kernel_behind_an_else_is_never_dropped_silently(author):
    source = """
    def fit(X, y, C, kernel="linear", gamma=1.0):
        if kernel == "linear":
            return solve_dual(X @ X.T, y, C)
        return solve_dual(np.exp(-gamma * np.linalg.norm(X[:, None] - X, axis=2)), y, C)
    """
    assert author.init(source) == READY
    assert "rbf kernel is not checked" in author.said


def test_labels_in_a_series_do_not_bring_a_data_frame(author):
    pytest.importorskip("pandas")
    source = "def fit(X, y, C):\n    return solve_dual(np.inner(X, X), y.to_numpy(), C)"
    assert author.init(source) == READY, author.said
    assert author.file["arg"]["X"] == "{X}"


def test_one_wrong_label_is_an_error_in_f_and_not_a_small_share():
    sample = samples_of({}, "linear")[0]
    f = sample.g + sample.truth.b
    labels = np.sign(f)
    labels[f.argmax()] = -1
    fit = Fit(sample, "", {}, 0.0, np.zeros(1))
    assert output_distance(Output("", "predict", [labels]), [fit]) == pytest.approx(f.max())


def test_a_q_beside_an_rbf_kernel_is_no_degree(author):
    source = ONE_KERNEL.format("np.exp(-gamma * ((X[:, None] - X) ** 2).sum(2))")
    source = source.replace("0.01", "0.01, q=4").replace("n alpha, b", "n {'alpha': 0 * alpha}")
    assert author.init(source) == READY, author.said
    assert author.file["arg"]["kernel"] == "rbf"


def test_a_default_of_None_that_means_rbf_is_not_called_linear(author):
    source = """
    class SVM:
        def __init__(self, kernel=None):
            self.kernel = kernel or self.rbf
        def rbf(self, x, z):
            return np.exp(-np.sum((x - z) ** 2))
        def fit(self, X, y, C):
            self.alpha = np.array([abs(self.kernel(x, X[0])) for x in X])
    """
    author.init(source, *FEW, "--arg", "C={C}", "--intercept", "free")
    assert "{kernel_function}" in author.file["arg"]["kernel"]


def test_a_hard_margin_with_no_known_names_is_read(author):
    source = """
    def svm_primal(X, y):
        alpha, w, b = solve_linear(X, y, 1e3)
        return {"x": np.r_[b, w], "z": alpha}
    """
    assert author.init(source, "--max-rows", "14") == READY, author.said
    assert author.check() == PASSED


def test_the_labels_0_and_1_are_not_used_only_because_an_answer_can_be_read(author):
    source = "def fit(X, y, C):\n    return {'w': X[0] if y.min() == 0 else None, 'b': y.mean()}"
    assert author.init(source) == ASKED
    assert "had to guess what fit expects for y" in author.said


def test_a_private_method_is_no_solver_because_of_its_class_name(author):
    source = """
    class SMO:
        def __init__(self, X, y):
            self.X, self.y = X, y
        @staticmethod
        def __clip(a, H):
            return H if a > H else a + H.unknown
        def apply(self, C):
            self.alpha, self.b = solve_dual(self.X @ self.X.T, self.y, C)
    """
    assert author.init(source) == READY, author.said
    assert author.file["solver"] == "my.py:SMO.apply"


@pytest.mark.parametrize(
    ("parameters", "rbf", "poly"),
    [
        ("kernel, gamma, degree", "np.exp(-gamma * squares)", "inner**degree"),
        ("kernel, sigma, degree", "np.exp(-sigma * squares)", "inner**degree"),
    ],
    ids=["gamma", "a sigma that is γ"],
)
def test_a_polynomial_with_no_gamma_gets_no_case_with_one(author, parameters, rbf, poly):
    source = f"""
    def fit(X, y, C, {parameters}):
        inner, squares = X @ X.T, ((X[:, None] - X) ** 2).sum(axis=2)
        K = inner if kernel == "linear" else {rbf} if kernel == "rbf" else None
        return solve_dual({poly} if kernel == "poly" else K, y, C)
    """
    assert author.init(source, *FEW, "--case", "*-poly-*", "--suite", "everyday") == READY
    assert author.check() == PASSED, author.said
    assert "linear, poly and rbf kernels" in author.said


def test_our_kernel_function_for_one_kernel_tells_another_nothing(author):
    source = """
    def poly(degree):
        return lambda x, z: (x @ z.T) ** degree
    def fit(X, y, C, kernel):
        return solve_dual(kernel(X, X), y, C)
    """
    assert author.init(source, *FEW, "--case", "*-poly-*", "--suite", "everyday") == READY
    assert "{kernel_function}" in author.file["arg"]["kernel"]
    assert author.check() == PASSED, author.said
    assert "whose gamma is 1" in author.said and "poly kernels" in author.said


def test_an_alpha_with_the_signs_of_y_is_read_as_its_own_predict_uses_it(author):
    source = LINEAR.replace("self.C)\n", "self.C)\n        self.alpha = self.alpha * y\n").replace(
        "* y\n", "* y\n        self.w = X.T @ (self.alpha * y)\n"
    )
    author.init(source)
    assert "dual_coef" not in author.said and "alpha = self.alpha" in author.said


def test_a_solver_for_two_features_is_not_confirmed_on_one_tiny_sample(author):
    source = """
    def fit(X, y, C):
        _, w, b = solve_linear(X @ np.eye(2), y, C)
        return {"w": w, "b": b}
    """
    author.init(source, *FEW, "--case", "basic-linear-three-rows", "--arg", "C={C}")
    assert "nothing confirms this call" in author.said and "sure" not in author.said


def test_other_labels_and_another_intercept_are_found_together(author):
    source = "def fit(X, y, C):\n    return {'w': core.solve_without_b(X, 2 * y - 1, C)}"
    assert author.init(source) == ASKED and "the labels 0 and 1" in author.said
    assert author.paste(0) == READY and author.check() == PASSED, author.said


def test_a_required_parameter_that_is_called_is_tried_as_the_kernel(author):
    assert author.init("def fit(X, y, C, f):\n    return solve_dual(f(X, X), y, C)") == READY
    assert author.file["arg"]["f"] == "{kernel_function}" and author.check() == PASSED


def test_the_data_may_be_given_as_attributes(author):
    source = LINEAR.replace("fit(self, X, y):", "fit(self):\n        X, y = self.rows, self.signs")
    assert author.init(source, *FEW, "--arg", ".rows={X}", "--arg", ".signs={y}") == READY
    assert author.check() == PASSED, author.said


@pytest.mark.parametrize("error", [0, 0.2])
def test_a_call_is_said_to_be_unconfirmed_only_if_it_misses_the_optimum(author, error):
    source = f"""
    def fit(X, y, C):
        _, w, b = solve_linear(X, y, C)
        return {{"w": w + {error} * np.cos(9 * w), "b": b}}
    """
    assert author.init(source) == READY, author.said
    assert ("confirms this call" in author.said) == bool(error)


def test_a_setting_may_be_the_value_of_a_constant_feature(author):
    source = """
    def fit(X, y, C, ones=3):
        import qp_svm
        truth = qp_svm.solve(qp_svm.Problem(X, y, C, intercept="penalised", intercept_scaling=ones))
        return {"w": truth.w, "b": truth.b}
    """
    assert author.init(source) == ASKED and "--intercept-scaling 3" in author.said
    assert author.paste(0) == READY and author.check() == PASSED, author.said


def test_a_wrong_solver_is_asked_which_entry_of_its_w_is_b(author):
    source = "def fit(X, y, C):\n    return {'w': np.r_[y @ X, 7.0 * len(y)]}"
    assert author.init(source, *FEW, "--intercept", "free") == ASKED
    assert author.file["returns"] == {"w": "?", "b": "?"}
    assert author.said.count("which entry") == 1


@pytest.mark.parametrize(("answer", "verdict"), [(0, FAILED), (1, PASSED)])
def test_an_unknown_polynomial_that_ignores_gamma_is_asked_about(author, answer, verdict):
    source = """
    def fit(X, y, C, kernel, gamma, degree, coef0):
        inner, squares = X @ X.T, ((X[:, None] - X) ** 2).sum(axis=2)
        kernels = {"linear": inner, "rbf": np.exp(-gamma * squares)}
        K = 1.5 * (inner + coef0) ** degree if kernel == "poly" else kernels[kernel]
        return solve_dual(K, y, C)
    """
    assert author.init(source, *FEW, "--case", "*-poly-*", "--suite", "everyday") == ASKED
    assert author.paste(answer) == READY and author.check() == verdict, author.said


def test_a_method_that_the_author_attached_is_read_as_a_method(author):
    source = LINEAR + "def get_b(self):\n    return self.b + 1\nSVM.get_b = get_b"
    assert author.init(source) == ASKED and "self.get_b()" in author.said


def test_balanced_weights_that_are_built_in_can_be_stated(author):
    source = """
    import qp_svm
    def fit(X, y, C):
        return {"alpha": qp_svm.solve(qp_svm.Problem(X, y, C, class_weight="balanced")).alpha}
    """
    options = ["--case", "basic-linear-overlap", "--arg", "class_weight=balanced"]
    assert author.init(source, *options) == READY and author.check() == PASSED, author.said


def test_a_function_that_may_be_no_kernel_is_asked_about_if_the_optimum_is_missed(author):
    source = """
    def fit(X, y, C, done):
        _, w, b = solve_linear(X, y, C)
        return {"w": w if done(w, w) is True else w + np.cos(9 * w), "b": b}
    """
    assert author.init(source) == ASKED and "expects for done" in author.said


def test_a_function_that_takes_the_model_is_not_shown_as_its_method(author):
    source = """
    class Model:
        def __init__(self, X, y, C):
            self.X, self.y, self.C = X, y, C
    def train(model):
        model.alpha, model.b = solve_dual(model.X @ model.X.T, model.y, model.C)
    """
    assert author.init(source) == READY and author.check() == PASSED, author.said
    assert "is train(model, …)" in " ".join(author.said.split())


def test_a_function_that_predicts_with_the_returned_model_is_called_as_a_function(author):
    source = """
    class State:
        def __init__(self, X, y, C):
            self.alpha, self.w, self.b = solve_linear(X, y, C)
    def smo(X, y, C):
        return State(X, y, C)
    def predict(meta, X):
        return np.sign(X @ meta.w + meta.b)
    """
    assert author.init(source, target="my.py:smo") == READY, author.said
    assert author.file["returns"]["predict"] == "predict(returned, {points})"
    assert author.check() == PASSED


@pytest.mark.parametrize(
    ("parameters", "own_C"), [("c=1", "np.inf"), ("C=1, lam=0.1", "1 / (len(y) * lam)")]
)
def test_a_parameter_that_is_named_like_C_and_has_no_effect_is_asked_about(
    author, parameters, own_C
):
    source = f"""
    def fit(X, y, {parameters}):
        alpha, b = solve_dual(X @ X.T, y, min({own_C}, 1e4))
        return {{"alpha": alpha, "b": b}}
    """
    assert author.init(source, "--max-rows", "12") == ASKED, author.said
    assert "a thousand times smaller" in author.said
    assert author.paste(1) == READY and author.check() == PASSED, author.said


def test_no_kernel_in_the_users_own_table_is_said_to_be_left_out(author):
    source = """
    def fit(X, y, C, kernel, gamma=1.0):
        K = X @ X.T if kernel == "linear" else np.exp(-np.abs(X[:, None] - X).sum(axis=2))
        return solve_dual(K, y, C) if kernel != "gaussian" else {}[kernel]
    """
    table = "kernel={'linear': 'linear', 'rbf': 'mine'}[{kernel}]"
    assert author.init(source, *FEW, "--arg", table, "--arg", "gamma={gamma}") == READY
    assert "rbf kernel is not checked" not in author.said and author.check() == FAILED
