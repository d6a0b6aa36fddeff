"""`qp-svm init`, and then `qp-svm check`, on solvers in the styles of public code."""

import shlex
import shutil
import textwrap
import tomllib
from pathlib import Path

import pytest

from validation.cli import main
from validation.init import probing

FEW = ["--case", "basic-linear-ends", "--case", "basic-rbf-five-rows"]
READY, BAD_INPUT, ASKED = 0, 2, 3
PASSED, FAILED = 0, 1

LINEAR = """
class SVM:
    def __init__(self, C=1.0):
        self.C = C
    def fit(self, X, y):
        self.alpha, self.w, self.b = solve_linear(X, y, self.C)
    def predict(self, X):
        return np.sign(X @ self.w + self.b)
"""


class Author:
    def __init__(self, capsys):
        self.capsys = capsys

    def init(self, source, *options, target="my.py"):
        header = "import numpy as np\nimport core\nfrom core import solve_dual, solve_linear\n"
        Path("my.py").write_text(header + textwrap.dedent(source), encoding="utf-8")
        return self.run("init", target, *(options or FEW))

    def run(self, *words):
        status = main(words)
        self.said = "".join(self.capsys.readouterr())
        return status

    def check(self):
        return self.run("check", "--shrink", "0", "--watch", "0", "--timeout", "inf")

    def paste(self, place):
        """Run one of the commands that were offered."""
        commands = [line.partition("qp-svm ")[2] for line in self.said.splitlines()]
        assert any(commands), self.said
        return self.run(*shlex.split(list(filter(None, commands))[place]))

    @property
    def file(self):
        return tomllib.loads(Path("qp-svm.toml").read_text(encoding="utf-8"))


@pytest.fixture
def author(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(probing, "TRY_SECONDS", 100.0)  # a busy machine must not fail a test
    shutil.copy(Path(__file__).with_name("core.py"), tmp_path)
    return Author(capsys)


def test_a_plain_class_gets_a_file_that_is_never_replaced(author):
    assert author.init(LINEAR, "--max-rows", "5") == READY
    assert author.file == {
        "solver": "my.py:SVM",
        "suite": "basic",
        "max-rows": 5,
        "arg": {"C": "{C}", "X": "{X}", "y": "{y}"},
        "returns": {
            "w": "self.w",
            "b": "self.b",
            "alpha": "self.alpha",
            "predict": "self.predict({points})",
        },
    }
    assert author.check() == PASSED
    before = Path("qp-svm.toml").read_bytes()
    assert author.init(LINEAR) == BAD_INPUT
    assert Path("qp-svm.toml").read_bytes() == before


RIGHT = {
    "matrices, a kernel in a tuple, required counts and a demo": (
        """
        import no_such_plots
        class Picture(no_such_plots.Figure):
            pass
        def smoP(dataMatIn, classLabels, C, toler, maxIter, kTup=("lin", 0)):
            assert isinstance(dataMatIn, np.matrix) and classLabels.shape[1] == 1
            X = dataMatIn.A
            if kTup[0] == "lin":
                K = X @ X.T
            elif kTup[0] == "rbf":
                K = np.exp(-((X[:, None] - X) ** 2).sum(2) / kTup[1] ** 2)
            found = solve_dual(K, classLabels.A, C)
            return np.asmatrix(found[1]), np.asmatrix(found[0]).T
        data = np.loadtxt("testSet.txt")
        """,
        {"kTup": "{'linear': ('lin', 0), 'rbf': ('rbf', {gamma} ** -0.5)}[{kernel}]"},
        {"alpha": "returned[1]", "b": "returned[0]"},
    ),
    "columns, another method, private names and w·x − b": (
        """
        class Machine:
            def __init__(self, price=3.0, threshold=1e-5, bias=True):
                self.price, self.threshold, self.bias = price, threshold, bias
            def optimise(self, A, t):
                _, self._v, b = solve_linear(A.T, t, self.price)
                self.__c, self.w, self.weights = -b, np.zeros(len(A)), np.ones(len(t))
            def classify(self, x):
                return 1 if self._v @ x[:, 0] - self.__c > 0 else -1
        """,
        {"price": "{C}", "A": "{X}.T"},
        {"w": "self._v", "b": "-self._Machine__c"},
    ),
    "kernels as objects, and only the support vectors kept": (
        """
        class Linear:
            def __call__(self, A, B):
                return A @ B.T
        class Gaussian:
            def __init__(self, s):
                self.s = s
            def __call__(self, A, B):
                return np.exp(-((A[:, None] - B) ** 2).sum(2) / (2 * self.s**2))
        class Model:
            def predict(self, Z):
                return np.sign(self.k(Z, self.kept) @ self.weights + self.shift)
        def train(X, y, kernel, c):
            alpha, b = solve_dual(kernel(X, X), y, c)
            m = Model()
            m.k, m.kept, m.weights, m.shift = kernel, X[alpha > 0], (alpha * y)[alpha > 0], b
            return m
        """,
        {"kernel": "{'linear': Linear(), 'rbf': Gaussian(s={sigma})}[{kernel}]"},
        {"dual_coef": "returned.weights", "support_vectors": "returned.kept"},
    ),
    "a kernel from an enum, and slacks beside the answer": (
        """
        import enum
        class Kind(enum.Enum):
            LINEAR, RBF = 1, 2
        def fit(X, y, C, kernel=Kind.RBF, gamma=1.0):
            rbf = np.exp(-gamma * ((X[:, None] - X) ** 2).sum(2))
            K = rbf if kernel is Kind.RBF else X @ X.T
            mu, b = solve_dual(K, y, C)
            return {"xi": np.maximum(0, 1 - y * (K @ (mu * y) + b)), "mu": mu, "bias": b}
        """,
        {"kernel": "{'linear': Kind.LINEAR, 'rbf': Kind.RBF}[{kernel}]"},
        {"alpha": "returned['mu']", "b": "returned['bias']"},
    ),
    "λ, labels 0 and 1, b inside w, and a γ that is a step": (
        """
        def pegasos(X, y, lambda_param=0.01, gamma=0.5):
            assert gamma == 0.5 or 1 / 0
            _, w, b = solve_linear(X, np.where(y <= 0, -1, 1), 0.5 / (lambda_param * len(y)))
            return np.r_[b, w]
        def predict(theta, X):
            return (theta[0] + X @ theta[1:] > 0).astype(int)
        """,
        {"lambda_param": "{lambda} / 2", "y": "{y01}", "gamma": "{=0.5}"},
        {"w": "np.ravel(returned)[1:]", "b": "np.ravel(returned)[0]"},
    ),
    "a width whose name says nothing": (
        """
        def fit(X, y, C, delta=1.3, shrink=0.5):
            return solve_dual(np.exp(-((X[:, None] - X) ** 2).sum(2) / (2 * delta**2)), y, C)
        """,
        {"delta": "{sigma}"},
        {"b": "returned[1]"},
    ),
    "a column of ones, a hard margin by default, and a step size that is a function": (
        """
        def fit(X, y, C, margin="hard", gamma=lambda t: 1 / t):
            _, w, b = solve_linear(X[:, 1:], y, C * gamma(1) if margin == "soft" else 1e6)
            return np.r_[b, w]
        """,
        {"X": "np.c_[np.ones(len({X})), {X}]", "margin": "soft"},
        {"b": "np.ravel(returned)[0]"},
    ),
    "another solver's predict in the same file": (
        """
        def fit(X, y, C):
            alpha, w, b = solve_linear(X, y, C)
            return w, b
        def predict(X, w):
            return np.sign(X @ w)
        def dual_predict(X, w, b):
            return np.sign(X @ w + b)
        """,
        {},
        {"predict": "dual_predict({points}, returned[0], returned[1])"},
    ),
    "a class that only holds the state, with some of α in matrices": (
        """
        class State:
            def __init__(self, data, C):
                self.K, self.t, self.C = data["X"] @ data["X"].T, data["labels"], C
        def main_loop(state):
            alpha, state.b = solve_dual(state.K, state.t, state.C)
            state.alphas = [np.asmatrix(a) if place else a for place, a in enumerate(alpha)]
        """,
        {"data": "{'X': {X}, 'labels': {y}}"},
        {"alpha": "self.alphas"},
    ),
    "C and σ as globals": (
        """
        C, SIGMA = 0.6, 2
        def smo(X, y):
            return solve_dual(np.exp(-((X[:, None] - X) ** 2).sum(2) / (2 * SIGMA**2)), y, C)
        """,
        {".C": "{C}", ".SIGMA": "{sigma}"},
        {"alpha": "returned[0]"},
    ),
    "w, beside α for the support vectors alone": (
        """
        def fit(X, y, C):
            alpha, w, b = solve_linear(X, y, C)
            return {"X": X[alpha > 0], "alphas": alpha[alpha > 0], "w": w, "b": b}
        """,
        {},
        {"alpha": "returned['alphas']", "support_vectors": "returned['X']"},
    ),
    "any kernel function, and only w and b returned": (
        """
        def fit(X, y, C, kernel):
            alpha, b = solve_dual(np.array([[kernel(x, z) for z in X] for x in X]), y, C)
            return (alpha * y) @ X, b
        """,
        {"kernel": "{'linear': {kernel_function}}[{kernel}]"},
        {"w": "returned[0]"},
    ),
    "an RBF kernel for any array, and a linear one only for np.matrix": (
        """
        def fit(X, y, C, kernel="rbf", gamma=1):
            A = np.asarray(X)
            K = X * X.T if kernel == "linear" else np.exp(-gamma * ((A[:, None] - A) ** 2).sum(2))
            return solve_dual(np.asarray(K), np.ravel(y), C)
        """,
        {"X": "np.asmatrix({X})"},
        {"alpha": "returned[0]"},
    ),
    "K beside X, and only w and b returned": (
        """
        def fit(X, y, C, K):
            alpha, b = solve_dual(K, y, C)
            return (alpha * y) @ X, b
        """,
        {"kernel": "linear"},
        {"w": "returned[0]"},
    ),
    "C as an attribute, and the data in a method of its own": (
        LINEAR.replace("self, C=1.0", "self")
        .replace("= C", "= 2.0")
        .replace("fit(self, X, y):", "set_data(self, X, y): self.d = X, y\n    def train(self):")
        .replace("(X, y, self.C)", "(*self.d, self.C)"),
        {".C": "{C}"},
        {"b": "self.b"},
    ),
}


@pytest.mark.parametrize(("source", "args", "returns"), RIGHT.values(), ids=RIGHT)
def test_a_right_solver_passes(author, source, args, returns):
    assert author.init(source) == READY, author.said
    assert args.items() <= author.file["arg"].items(), author.said
    assert returns.items() <= author.file["returns"].items()
    assert author.check() == PASSED, author.said


def test_a_C_that_is_fixed_in_the_code_selects_the_cases(author):
    source = LINEAR.replace("self, C=1.0", "self").replace("self.C = C", "pass")
    source = source.replace("        self.alpha,", "        self.C = 1.0\n        self.alpha,")
    assert author.init(source, "--max-rows", "12") == READY, author.said
    assert author.file["arg"]["C"] == 1
    assert author.check() == PASSED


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
    options = ["--svm", "epsilon-svr", "--max-rows", "3"]
    assert author.init(source, *options) == ASKED
    assert author.init(source, *options, "--arg", "eps={epsilon}") != BAD_INPUT, author.said
    assert author.file["arg"].keys() == {"X", "y", "C", "eps"}


def test_the_authors_arguments_overrule_the_names(author):
    source = """
    def fit(A, B, C, K, gamma):
        return solve_dual(K * gamma * A.T @ A, 2 * B - 1, C)
    """
    words = ["A={X}.T", "B={y01}", "K=2", "gamma={=0.5}"]
    assert author.init(source, *FEW, *(f"--arg={word}" for word in words)) == READY, author.said
    assert author.check() == PASSED, author.said


def test_a_function_that_may_be_no_solver_fails_only_if_it_is_named(author):
    source = "def step(X, y, C):\n    return {'w': 1.3 * solve_linear(X, np.sign(y - 0.5), C)[1]}"
    assert author.init(source) == ASKED
    assert (author.paste(0), author.check()) == (READY, FAILED)


def test_a_guess_at_which_parameter_is_C_decides_no_failure(author):
    source = """
    def fit(X, y, err, const):
        return {"alpha": solve_dual(X @ X.T, y, const)[0] / 2}
    """
    assert author.init(source) == ASKED
    assert "err, const" in author.said
    assert author.init(source, *FEW, "--arg", "const={C}", "--arg", "err=1e-3") == READY
    assert author.check() == FAILED


def test_a_b_that_may_be_subtracted_is_not_blamed_for_another_fault(author):
    source = """
    def fit(X, y, C):
        alpha, _, b = solve_linear(X, y, C)
        alpha, b = 1.03 * alpha, -b
        return alpha, b
    """
    assert author.init(source) == READY, author.said
    assert author.file["returns"]["b"] == "-returned[1]" and "w·x − b" in author.said


def test_a_one_class_svm_in_the_textbooks_scale_passes(author):
    source = """
    class Novelty:
        def fit(self, X, nu=0.1, gamma=1.0):
            from sklearn import svm
            m, total = svm.OneClassSVM(nu=nu, gamma=gamma, tol=1e-8).fit(X), nu * len(X)
            self.alpha, self.rho = m.dual_coef_[0] / total, m.offset_[0] / total
            self.rows = m.support_
    """
    assert author.init(source, "--svm", "one-class") == READY, author.said
    assert author.check() == PASSED, author.said


WRONG = {
    "predict uses a wrong b, beside a right one": LINEAR.replace(
        "    def predict", "        self.shift = self.b + 0.4\n    def predict"
    ).replace("+ self.b)", "+ self.shift)"),
    "classify ignores b": LINEAR.replace("predict", "classify").replace(" + self.b", ""),
    "the model that a trainer returns ignores b": """
        class Model:
            def predict(self, X):
                return np.sign(X @ self.w)
        class Trainer:
            def train(self, X, y, C):
                model = Model()
                _, model.w, model.b = solve_linear(X, y, C)
                return model
        """,
    "only its kernel matrix shows its width": """
        class SVM:
            def fit(self, X, y, C, s=1.0):
                self.K = np.exp(-((X[:, None] - X) ** 2).sum(2) / s**2)
                self.alpha = solve_dual(self.K, y, C)[0] / 3
        """,
    "a mask that selects no support vector": """
        class SVM:
            def fit(self, X, y, C):
                alpha, self.w, self.b = solve_linear(X, y, C)
                self.mask, self.b = alpha > 1e9, self.b + 1
                self.alpha, self.vectors = alpha[self.mask], X[self.mask]
        """,
    "only its RBF kernel is wrong": """
        def fit(X, y, C, kernel="linear", sigma=1):
            distances = np.linalg.norm(X[:, None] - X, axis=2)
            K = np.exp(-distances / (2 * sigma**2)) if kernel == "gaussian" else X @ X.T
            return solve_dual(K, y, C)
        """,
}


@pytest.mark.parametrize("source", WRONG.values(), ids=WRONG)
def test_a_wrong_solver_fails(author, source):
    assert author.init(source) == READY, author.said
    assert author.check() == FAILED


DOUBTFUL = {
    "scores": (LINEAR.replace("np.sign", ""), "decision_function"),
    "the class's index": (
        LINEAR.replace("(X, y, s", "(X, np.where(y == y.max(), 1, -1), s").replace(
            "np.sign(X @ self.w + self.b)", "1 * (X @ self.w + self.b > 0)"
        ),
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
        "def fit(X, y, C):\n    return 2 * solve_dual(X @ X.T, y, C)[0]",
        "length",
    ),
    "an answer that is unlike the optimum": (
        "def fit(X, y, C):\n    return {'w': np.zeros(X.shape[1]), 'b': 0.0}",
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
    assert author.init(source) == ASKED
    assert fact in author.said
    assert author.check() != PASSED


def test_a_doubt_is_kept_in_the_file_if_the_solver_fails_anyway(author):
    source = DOUBTFUL["two b"][0].replace("X @ self.w +", "X @ self.w - 1 +")
    assert author.init(source) == READY
    assert "self.get_bias()" in Path("qp-svm.toml").read_text(encoding="utf-8")


def test_a_solver_that_is_nearer_with_labels_0_and_1_is_asked_about(author):
    source = """
    def fit(X, y, C):
        labels = np.where(y == 0, -1, 1)
        alpha = solve_dual(X @ X.T, labels, C)[0] if labels.min() < 0 else np.zeros(len(y))
        return {"alpha": 0.6 * alpha}
    """
    assert author.init(source) == ASKED
    assert (author.paste(0), author.file["arg"]["y"]) == (READY, "{y01}")


def test_a_hard_margin_without_intercept_gets_only_separable_samples(author):
    source = "def fit(X, y):\n    return {'w': core.solve_without_b(X, y, 1e4)}"
    assert author.init(source, "--intercept", "none") == READY, author.said


def test_a_file_may_import_its_own_package_whose_name_a_neighbour_has(author):
    Path("svm").mkdir()
    Path("svm/__init__.py").touch()
    Path("svm/svm.py").touch()
    Path("svm/steps.py").write_text("from core import *")
    Path("svm/model.py").write_text(f"from svm.steps import *\n{LINEAR}")
    assert author.init("", target="svm/model.py") == READY, author.said


def test_another_problem_is_the_authors_choice(author):
    source = "def fit(X, y, C):\n    return {'w': core.solve_without_b(X, y, C)}"
    assert author.init(source) == ASKED
    assert not Path("qp-svm.toml").exists()
    assert author.paste(0) == READY
    assert (author.file["intercept"], author.check()) == ("none", PASSED)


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


def test_a_default_that_stops_it_early_is_kept_and_named(author):
    source = """
    def fit(X, y, C, max_iter=10):
        return {"alpha": solve_dual(X @ X.T, y, C)[0] * (1 - 0.9**max_iter)}
    """
    assert author.init(source) == READY
    assert "max_iter = 1000" in author.said and "max_iter" not in author.file["arg"]


def test_a_member_of_a_package_that_imports_it_is_loaded_without_its_demo(author):
    Path("pack").mkdir()
    Path("pack/__init__.py").write_text("from .model import SVM")
    Path("pack/steps.py").write_text("from core import *")
    Path("pack/model.py").write_text(f"from .steps import *\nprint(1)\n{LINEAR}")
    assert author.init("", target="pack/model.py") == READY, author.said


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
        "def fit(X, y, C):\n    return np.arange(len(y) - (len(y) == 14)) + 1.0",
        ["every small case", "(13,)"],
    ),
    "only a helper": ("def logistic(u):\n    return 1 / (1 + np.exp(-u))", ["FILE:NAME"]),
    "a step size with no default": (
        "def fit(X, y, C, lr):\n    return {'w': lr * (y @ X)}",
        ["lr", "--arg"],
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
