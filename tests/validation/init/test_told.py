"""What the author tells `qp-svm init` is used, and is not contradicted."""

import pytest

from tests.validation.init.author import ASKED, FAILED, FEW, LINEAR, PASSED, READY

HISTORY = """
def fit(X, y, lam):
    _, w, b = solve_linear(X, y, 1 / (lam * len(y)))
    return np.outer([0, 0.5, LAST], np.r_[w, b]), "done"
"""


@pytest.mark.parametrize(("last", "verdict"), [("1", PASSED), ("1.3", FAILED)])
def test_an_answer_that_init_cannot_find_is_given_with_returns(author, last, verdict):
    source = HISTORY.replace("LAST", last)
    assert author.init(source) == ASKED
    assert "--returns" in author.said
    told = ["--returns", "w+b=returned[0][-1]", "--intercept", "free", "--arg", "lam={lambda}"]
    assert author.init(source, *FEW, *told) == READY, author.said
    assert author.file["returns"] == "w+b=returned[0][-1]"
    assert author.check() == verdict


def test_the_meaning_of_lambda_is_searched_with_the_parts_that_were_given(author):
    source = HISTORY.replace("LAST", "1").replace("lam * len(y)", "2 * lam * len(y)")
    assert author.init(source, *FEW, "--returns", "w+b=returned[0][-1]") == READY, author.said
    assert author.file["arg"]["lam"] == "{lambda} / 2"


def test_a_part_that_is_not_there_is_named(author):
    assert author.init(HISTORY.replace("LAST", "1"), *FEW, "--returns", "w=self.weights") == ASKED
    assert "it has no self.weights, which --returns lists" in author.said


def test_a_kernel_inside_the_authors_expression_is_not_fixed(author):
    source = """
    from sklearn.svm import SVC
    def fit(X, y, config):
        model = SVC(tol=1e-9, **config).fit(X, y)
        return {"dual_coef": model.dual_coef_, "support": model.support_, "b": model.intercept_}
    """
    told = "config=dict(C={C}, kernel={kernel}, gamma={gamma})"
    assert author.init(source, *FEW, "--arg", told) == READY, author.said
    assert "kernel" not in author.file["arg"]
    assert author.check() == PASSED and "2 passed" in author.said


def test_keywords_go_to_an_open_constructor_whose_base_class_takes_none(author):
    source = """
    class Base:
        def __init__(self):
            self.alpha = None
        def fit(self, X, y):
            raise NotImplementedError
    class SVM(Base):
        def __init__(self, **settings):
            super().__init__()
            self.settings = settings
        def fit(self, X, y):
            self.alpha, _, self.b = solve_linear(X, y, self.settings["C"])
    """
    assert author.init(source, "--case", "basic-linear-ends") == READY, author.said
    assert author.file["solver"] == "my.py:SVM" and author.check() == PASSED


def test_data_with_a_default_is_still_given(author):
    source = """
    rows, labels = np.eye(2), np.array([1, -1])
    def fit(C, X=rows, y=labels):
        return {"alpha": solve_linear(X, y, C)[0]}
    """
    assert author.init(source) == READY, author.said
    assert author.check() == PASSED


def test_an_optional_K_that_init_leaves_out_is_not_filled_by_check(author):
    source = """
    def fit(X, y, C, kernel="linear", K=None):
        assert K is None
        return {"alpha": solve_linear(X, y, C)[0]}
    """
    assert author.init(source, "--case", "basic-linear-ends") == READY, author.said
    assert author.file["arg"]["K"] == "{=None}" and author.check() == PASSED


def test_a_parameter_C_gets_C_even_if_a_global_does_too(author):
    source = "def fit(X, y, C):\n    return {'alpha': solve_linear(X, y, min(C, box))[0]}"
    assert author.init(source, *FEW, "--arg", ".box={C}") == READY, author.said
    assert author.file["arg"]["C"] == "{C}"


def test_a_constant_attribute_is_set_by_check_too(author):
    source = """
    class SVM:
        def __init__(self, C):
            self.C, self.steps = C, 1
        def fit(self, X, y):
            self.alpha = solve_linear(X, y, self.C)[0] * (1 - 0.5**self.steps)
    """
    assert author.init(source, *FEW, "--arg", ".steps=50") == READY, author.said
    assert author.check() == PASSED


KERNELS = """
from sklearn.svm import SVC
def fit(X, y, C, kernel, sigma=1.0):
    if kernel == "l" or kernel == "linear":
        K = X @ X.T
    else:
        K = np.exp(-np.linalg.norm(X[:, None] - X, axis=2) ** POWER / (2 * sigma**2))
    model = SVC(C=C, kernel="precomputed", tol=1e-9).fit(K, y)
    return {"dual_coef": model.dual_coef_, "support": model.support_, "b": model.intercept_}
"""


@pytest.mark.parametrize(("power", "verdict"), [("2", PASSED), ("1", FAILED)])
def test_each_kernel_in_the_authors_table_is_checked(author, power, verdict):
    told = "kernel={'linear': 'l', 'rbf': 'g'}[{kernel}]"
    assert author.init(KERNELS.replace("POWER", power), *FEW, "--arg", told) == READY
    assert "not checked" not in author.said
    assert author.check() == verdict and "skipped" not in author.said


def test_one_given_kernel_is_compared_with_its_own_optimum(author):
    assert author.init(KERNELS.replace("POWER", "2"), *FEW, "--arg", "kernel=rbf") == READY
    assert "not the optimum" not in author.said and "1 passed" in author.said


@pytest.mark.parametrize(("parameter", "told"), [("cost=1", "cost=0.37"), ("", ".cost=0.37")])
def test_a_constant_C_under_another_name(author, parameter, told):
    source = f"def fit(X, y, {parameter}):\n    return {{'alpha': solve_linear(X, y, cost)[0]}}"
    assert author.init(source, "--case", "basic-linear-ends", "--arg", told) == READY, author.said
    assert author.file["C"] == 0.37 and "not the optimum" not in author.said
    assert author.check() == PASSED


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ("lam=Confg({C})", "--arg lam raised NameError"),
        ("lam=0.01", "lam must depend on it"),
        ("box={C}", 'If that is an attribute or a global, give --arg ".box=VALUE"'),
    ],
)
def test_a_mistake_in_an_option_is_not_blamed_on_the_solver(author, told, message):
    source = "def fit(X, y, lam):\n    return {'alpha': solve_linear(X, y, 1 / lam / len(y))[0]}"
    assert author.init(source, *FEW, "--arg", told) == ASKED
    assert message in author.said and "bug" not in author.said


def test_only_the_listed_functions_are_called(author):
    source = """
    class SVM:
        def fit(self, X, y, C):
            _, w, b = solve_linear(X, y, C)
            self.h = lambda Z: Z @ w + b
        def predict(self, X):
            return np.float(X)
    """
    told = ["--returns", "decision_function=self.h({points})"]
    assert author.init(source, *FEW, *told) == READY, author.said
    assert author.check() == PASSED


def test_a_gamma_that_is_no_kernels_does_not_rule_out_the_linear_kernel(author):
    source = "def fit(X, y, C, gamma):\n    return {'alpha': solve_linear(X, y, C)[0]}"
    told = ["--kernel", "linear", "--arg", "gamma=0.01", "--case", "basic-linear-ends"]
    assert author.init(source, *told) == READY, author.said
    assert author.file["arg"]["gamma"] == "{=0.01}" and author.check() == PASSED


def test_keywords_that_a_constructor_passes_on_to_nobody_go_to_an_open_fit(author):
    source = """
    class Base:
        def __init__(self):
            self.alpha = None
    class SVM(Base):
        def __init__(self, **settings):
            super().__init__(**settings)
        def fit(self, X, y, **options):
            self.alpha = solve_linear(X, y, options["C"])[0]
    """
    assert author.init(source, "--case", "basic-linear-ends") == READY, author.said
    assert author.check() == PASSED


@pytest.mark.parametrize("support", ["np.flatnonzero(kept)", "kept"])
def test_returns_may_list_the_support(author, support):
    source = f"""
    def fit(X, y, C):
        alpha, _, b = solve_linear(X, y, C)
        kept = alpha > 1e-6
        return alpha[kept], {support}, b
    """
    assert author.init(source, *FEW, "--returns", "alpha,support,b") == READY, author.said
    assert author.check() == PASSED


def test_a_question_about_the_listed_parts_is_asked_at_once(author):
    source = LINEAR.replace("np.sign(X @ self.w + self.b)", "X @ self.w + self.b")
    assert author.init(source, *FEW, "--returns", "w,b,predict") == ASKED
    assert "a case cannot be judged" in author.said


def test_a_C_that_is_given_as_unrelated_is_written_once(author):
    source = "def fit(X, y, C):\n    return {'alpha': solve_linear(X, y, C)[0]}"
    assert author.init(source, "--case", "basic-linear-ends", "--arg", "C={=1}") == READY
    assert author.file["arg"]["C"] == 1 and author.check() == PASSED


def test_the_file_that_init_writes_still_gives_None_for_an_infinite_C(author):
    source = """
    def fit(X, y, C=None):
        assert C != np.inf
        return {"alpha": solve_linear(X, y, C or 1e6)[0]}
    """
    assert author.init(source, *FEW) == READY, author.said
    assert author.run("check", "--case", "two-points*", "--margin", "hard") == PASSED, author.said


def test_our_batch_size_is_asked_about_if_the_solver_misses_the_optimum(author):
    source = """
    def fit(X, y, C, batch_size):
        _, w, b = solve_linear(X, y, C)
        return {"w": w * (batch_size < len(y)), "b": b}
    """
    assert author.init(source) == ASKED
    assert "We had to guess what fit expects for batch_size" in author.said


def test_a_kernel_that_is_chosen_by_a_word_is_not_given_a_function(author):
    source = """
    def linear_kernel(X):
        return X @ X.T
    def gaussian_kernel(X, gamma):
        return np.exp(-gamma * ((X[:, None] - X) ** 2).sum(axis=2))
    def fit(X, y, C, kernel=None, gamma=1.0):
        K = gaussian_kernel(X, gamma) if kernel == "gaussian" else linear_kernel(X)
        return {"alpha": solve_dual(K, y, C)[0]}
    """
    assert author.init(source) == READY, author.said
    assert "'rbf': 'gaussian'" in author.file["arg"]["kernel"] and author.check() == PASSED


def test_one_sample_does_not_confirm_a_fixed_C(author):
    source = """
    def fit(X, y):
        assert len(y) < 5
        _, w, b = solve_linear(X, y, 1.0)
        return {"w": w, "b": b}
    """
    author.init(source, "--case", "basic-linear-three-rows")
    assert "C = 1.0   (a guess" in author.said
