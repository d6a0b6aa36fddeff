"""`qp-svm init`, and then `qp-svm check`, on solvers in the styles of public code."""

from pathlib import Path

import pytest

from tests.validation.init.author import ASKED, BAD_INPUT, FAILED, FEW, LINEAR, PASSED, READY
from validation.init import settling


def test_a_plain_class_gets_a_file_that_is_never_replaced(author):
    assert author.init(LINEAR, "--max-rows", "5") == READY
    assert author.file == {
        "solver": "my.py:SVM",
        "suite": "everyday",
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
        def dual_predict(X, w, b=0):
            return np.sign(X @ w + b)
        """,
        {},
        {"predict": "dual_predict({points}, returned[0], b=returned[1])"},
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
    "a kernel object with a method of its own, beside another learner": (
        """
        class KernelRidge:
            def fit(self, X, y, lam=0.1):
                self.w = np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)
        class Machine:
            def __init__(self, kernel, C):
                self.k, self.C = kernel, C
            def fit(self, X, y):
                self.alpha, self.b = solve_dual(self.k.gram(X), y, self.C)
        """,
        {"kernel": "__import__('types').SimpleNamespace(gram={kernel_function})"},
        {"alpha": "self.alpha"},
    ),
    "K under the name of the data, and λ as an attribute with no value": (
        """
        class Machine:
            lam = None
            def fit(self, embedding, y):
                assert embedding.shape == (len(y), len(y))
                self.alpha, self.b = solve_dual(embedding, y, 0.5 / (self.lam * len(y)))
        """,
        {"embedding": "{K}", ".lam": "{lambda} / 2"},
        {"b": "self.b"},
    ),
    "only a precomputed kernel": (
        """
        def fit(K, y, C, kernel="precomputed"):
            assert kernel == "precomputed"
            return solve_dual(K, y, C)
        """,
        {"kernel": "{='precomputed'}"},
        {"alpha": "returned[0]"},
    ),
    "a kernel that gets its rows by keyword": (
        """
        class Machine:
            def fit(self, X, y, C, kernel):
                self.X, self.y, self.kernel = X, y, kernel
                self.alpha, self.b = solve_dual(kernel(X), y, C)
            def decision_function(self, Z):
                return self.kernel(Z, Y=self.X) @ (self.alpha * self.y) + self.b
        """,
        {"kernel": "{kernel_function}"},
        {"decision_function": "self.decision_function({points})"},
    ),
    "its own RBF kernel, and no linear one": (
        """
        def gaussian(x, z, sigma):
            return np.exp(-((x - z) ** 2).sum() / (2 * sigma**2))
        def fit(X, y, C, kernel, sigma=0.1):
            return solve_dual(np.array([[kernel(x, z, sigma) for z in X] for x in X]), y, C)
        """,
        {"kernel": "{'linear': {kernel_function}, 'rbf': gaussian}[{kernel}]"},
        {"alpha": "returned[0]"},
    ),
    "kernels that are looked up by name": (
        """
        class Machine:
            def _kernel_linear(self, X):
                return X @ X.T
            def _kernel_rbf(self, X):
                return np.exp(-self.gamma * ((X[:, None] - X) ** 2).sum(2))
            def fit(self, X, y, C, kernel="linear", gamma=1.0):
                self.gamma = gamma
                self.alpha, self.b = solve_dual(getattr(self, f"_kernel_{kernel}")(X), y, C)
        """,
        {"kernel": "{'linear': 'linear', 'rbf': 'rbf'}[{kernel}]"},
        {"alpha": "self.alpha"},
    ),
    "K under the name kernel": (
        "def fit(kernel, labels, C):\n    return solve_dual(kernel, labels, C)",
        {"kernel": "{K}"},
        {"alpha": "returned[0]"},
    ),
    "a kernel that is chosen in **kwargs, with its width in a dictionary": (
        """
        def fit(X, y, C, settings, **more):
            K = X @ X.T if more["name"] == "linear" else None
            if more["name"] == "gaussian":
                K = np.exp(-((X[:, None] - X) ** 2).sum(2) / (2 * settings.get("sigma") ** 2))
            return solve_dual(K, y, C)
        """,
        {"name": "{'linear': 'linear', 'rbf': 'gaussian'}[{kernel}]"},
        {"alpha": "returned[0]"},
    ),
    "a class for many classes around the solver": (
        LINEAR
        + """
class OneVsRest:
    def fit(self, X, y, C):
        self.models = [SVM(C), SVM(C)]
        for model, sign in zip(self.models, (-1, 1)):
            model.fit(X, sign * y)
""",
        {},
        {"w": "self.w"},
    ),
    "a column of α for each class": (
        """
        class Machine:
            def fit(self, X, y, C, n_classes):
                found = [solve_dual(X @ X.T, np.where(y == k, 1, -1), C) for k in range(n_classes)]
                self.alpha, self.b = np.array([f[0] for f in found]).T, [f[1] for f in found]
        """,
        {"n_classes": 2},
        {"alpha": "np.asarray(self.alpha)[:, 1]", "b": "self.b[1]"},
    ),
    "a column of scores for each class": (
        """
        class Machine:
            def fit(self, X, y, C):
                _, w, b = solve_linear(X, y, C)
                self.w, self.b = np.array([-w, w]), np.array([-b, b])
            def decision_function(self, Z):
                return Z @ self.w.T + self.b
        """,
        {},
        {"w": "self.w[1]", "decision_function": "self.decision_function({points})[:, 1:]"},
    ),
    "a decorator that hides the parameters": (
        """
        def timed(function, is_logged=False):
            if is_logged:
                log = []
            def run(*args, **kwargs):
                return log if is_logged else function(*args, **kwargs)
            return run
        class Machine:
            @timed
            def fit(self, rows, labels, C):
                self.alpha, self.b = solve_dual(rows @ rows.T, labels, C)
        """,
        {"rows": "{X}", "labels": "{y}", "C": "{C}"},
        {"alpha": "self.alpha"},
    ),
    "its own default kernel, which takes columns": (
        """
        def similarity(A, B):
            return A.T @ B
        def fit(X, y, C, kernel=similarity):
            return solve_dual(kernel(X.T, X.T).reshape(len(y), len(y)), y, C)
        """,
        {"kernel": "{'linear': similarity}[{kernel}]"},
        {"alpha": "returned[0]"},
    ),
    "a C with an unknown name, whose default is 0": (
        """
        class Machine:
            def __init__(self, X, y, price=0):
                alpha, _, self.b = solve_linear(X, y, price) if price else (0 * y, 0, 0.0)
                self.alpha, self.vectors = alpha[alpha > 0], X[alpha > 0]
        def train(X, y, price=0):
            return Machine(X, y, price)
        """,
        {"price": "{C}"},
        {"alpha": "returned.alpha"},
    ),
    "NumPy's dot as its default kernel": (
        """
        def fit(X, y, C, kernel=np.dot):
            return solve_dual(kernel(X, X.T).reshape(len(y), len(y)), y, C)
        """,
        {"kernel": "{'linear': np.dot}[{kernel}]"},
        {"alpha": "returned[0]"},
    ),
    "a predict that turns K if its shape is wrong": (
        """
        class Machine:
            def fit(self, K, y, C):
                alpha, self.b = solve_dual(K, y, C)
                self.dual_coef = alpha * y
            def predict(self, K):
                K = K.T if len(K) == len(self.dual_coef) else K
                return np.sign(K @ self.dual_coef + self.b)
        """,
        {"K": "{K}"},
        {"predict": "self.predict({K_points}.T)"},
    ),
    "rows as lists": (
        """
        class Machine:
            def fit(self, X, y, C):
                _, w, b = solve_linear(np.array([row + [1] for row in X])[:, :-1], np.array(y), C)
                self.w = [*w, b]
            def predict(self, x):
                return 1 if sum(a * b for a, b in zip(self.w, x + [1])) > 0 else -1
        """,
        {"X": "{X}.tolist()"},
        {"predict": "self.predict({point}.tolist())"},
    ),
    "a first α as an argument": (
        """
        class Machine:
            def __init__(self, X, y, alpha, C):
                self.data, self.alpha = (X @ X.T, y, C), alpha
            def model(self):
                self.alpha[:], self.b = solve_dual(*self.data)
        """,
        {"alpha": "np.zeros({n_rows})"},
        {"alpha": "self.alpha"},
    ),
    "a constructor that trains, with a global C": (
        """
        C = 3.0
        class Machine:
            def __init__(self, X, y):
                self.data = X, y
                self.run_smo()
            def run_smo(self):
                self.alpha, self.w, self.b = solve_linear(*self.data, C)
        """,
        {".C": "{C}"},
        {"w": "returned.w"},
    ),
    "only the scores of the points that it is given": (
        """
        def svm(X_train, y_train, X_test, C):
            _, w, b = solve_linear(X_train, y_train, C)
            return X_test @ w + b
        """,
        {"X_test": "{X}"},
        {"decision_values": "returned"},
    ),
    "a width named like a penalty and the labels 0 and 1, beside a solver for ν": (
        """
        def fit(X, y, C, l):
            K = np.exp(-((X[:, None] - X) ** 2).sum(2) / (2 * l**2))
            return solve_dual(K, np.where(y == 0, -1, 1), C)
        def fit_nu(X, y, nu):
            return solve_dual(X @ X.T, y, nu)
        """,
        {"l": "{sigma}", "y": "{y01}"},
        {"b": "returned[1]"},
    ),
    "coefficients from the primal problem, which need not be α·y": (
        """
        def fit(K, y, C):
            alpha, b = solve_dual(K, y, C)
            values, vectors = np.linalg.eigh(K)
            return alpha * y + 30 * vectors[:, values < 1e-9].sum(axis=1), b
        """,
        {"K": "{K}"},
        {"decision_function": "{K_points} @ np.ravel(returned[0]) + np.ravel(returned[1])"},
    ),
    "a loss that is named like a kernel, and a count with an unknown name": (
        """
        def fit(X, y, C, mp, loss="hinge", kernel="linear"):
            assert loss != "quadratic" and kernel == "linear"
            done = 1
            while done < mp and done < 50:
                done += 1
            return solve_dual(X @ X.T, y, C * done / 50)
        """,
        {"kernel": "{'linear': 'linear'}[{kernel}]"},
        {"b": "returned[1]"},
    ),
    "w and b only in the function that it returns": (
        """
        def learn(X, y, C):
            _, w, b = solve_linear(X, y, C)
            return lambda x: classify(x, w, b)
        def classify(x, w, b=0):
            return np.sign(x @ w + b)
        """,
        {},
        {"w": "__import__('inspect').getclosurevars(returned).nonlocals['w']"},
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


@pytest.mark.parametrize(("degree", "args"), [("k", {"k": "{degree}"}), ("2", {"degree": 2})])
def test_a_solver_with_only_a_polynomial_kernel_passes(author, degree, args):
    source = f"def fit(X, y, C, k=5):\n    return solve_dual((X @ X.T + 1) ** {degree}, y, C)"
    assert author.init(source, "--case", "everyday-poly") == READY, author.said
    assert args.items() <= author.file["arg"].items()
    assert author.check() == PASSED


@pytest.mark.parametrize("formula", ["(gamma * X @ X.T + 1) ** degree", "(X @ X.T + coef0) ** 2"])
def test_a_polynomial_that_ignores_a_parameter_fails(author, formula):
    source = f"""
    def fit(X, y, C, kernel="linear", degree=3, coef0=1{", gamma=1" if "gamma" in formula else ""}):
        return solve_dual({formula} if kernel == "poly" else X @ X.T, y, C)
    """
    assert (author.init(source, "--case", "*-poly-cubic"), author.check()) == (READY, FAILED)


@pytest.mark.parametrize(("degree", "cases"), [("degree", 3), ("3", 1)])
def test_a_polynomial_with_no_gamma_is_checked_beside_an_rbf_kernel(author, degree, cases):
    source = f"""
    def fit(X, y, C, kernel="rbf", gamma=1{", degree=3" if degree == "degree" else ""}):
        K = np.exp(-gamma * ((X[:, None] - X) ** 2).sum(2))
        return solve_dual((X @ X.T + 1) ** {degree} if kernel == "poly" else K, y, C)
    """
    assert author.init(source, "--case", "*-poly-*", "--suite", "everyday") == READY, author.said
    assert author.check() == PASSED
    assert f"{cases} passed" in author.said


def test_a_wrong_support_beside_the_right_vectors_is_judged(author):
    source = """
    class SVM:
        def fit(self, X, y, C):
            alpha, _, self.intercept_ = solve_linear(X, y, C)
            self.dual_coef_, self.support_vectors_ = (alpha * y)[alpha > 0], X[alpha > 0]
            self.support_ = np.arange(len(self.dual_coef_))
    """
    author.init(source, "--case", "basic-linear-separable")
    assert author.file["returns"]["support"] == "self.support_"
    assert author.check() != PASSED


def test_a_solver_that_needs_a_free_support_vector_passes_only_the_basic_suite(author):
    source = """
    def fit(X, y, C):
        alpha, w, _ = solve_linear(X, y, C)
        return {"w": w, "b": (y - X @ w)[(1e-6 < alpha) & (alpha < C - 1e-6)][0]}
    """
    assert (author.init(source, "--max-rows", "10"), author.check()) == (READY, FAILED)
    assert author.run("check", "--suite", "basic") == PASSED


def test_a_setting_is_never_read_as_alpha(author):
    source = """
    class SVM:
        def fit(self, X, y, C):
            self.w, self.b = 1e-9 * (y @ X), y.mean()
            self.values, self.trials = np.array([1e-4]), np.array([1])
    """
    author.init(source, *FEW, "--intercept", "free")
    assert author.file["returns"].keys() == {"w", "b"}


def test_a_slow_solver_gets_more_time(author, monkeypatch):
    monkeypatch.setattr(settling, "SLOWER_CASES", 1e9)
    assert author.init(LINEAR) == READY
    assert author.file["timeout"] > 10 and author.check() == PASSED


@pytest.mark.parametrize("C", [1.0, 0.07])
def test_a_C_that_is_fixed_in_the_code_is_given_to_every_case(author, C):
    source = LINEAR.replace("self, C=1.0", "self").replace("self.C = C", "pass")
    source = source.replace("        self.alpha,", f"        self.C = {C}\n        self.alpha,")
    assert author.init(source, "--max-rows", "12") == READY, author.said
    assert author.file["arg"]["C"] == author.file["C"] == C
    assert author.check() == PASSED


def test_the_saved_cases_of_a_solver_with_a_fixed_C_run_again(author):
    assert author.init(WRONG["its C is fixed, and its α is too small"]) == READY
    assert author.run("check", "--shrink", "0", "--save", "failed") == FAILED
    assert author.run("check", "--shrink", "0", "--cases", "failed") == FAILED, author.said


def test_the_authors_arguments_overrule_the_names(author):
    source = """
    def fit(A, B, C, K, gamma):
        return solve_dual(K * gamma * A.T @ A, 2 * B - 1, C)
    """
    words = ["A={X}.T", "B={y01}", "K=2", "gamma={=0.5}"]
    assert author.init(source, *FEW, *(f"--arg={word}" for word in words)) == READY, author.said
    assert author.check() == PASSED, author.said


def test_a_b_that_may_be_subtracted_is_not_blamed_for_another_fault(author):
    source = """
    def fit(X, y, C):
        alpha, _, b = solve_linear(X, y, C)
        alpha, b = 1.03 * alpha, -b
        return alpha, b
    """
    assert author.init(source) == ASKED, author.said
    assert author.file["returns"]["b"] == "?" and 'w·x − b, write "-returned[1]"' in author.said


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
    "its C is fixed, and its α is too small": """
        def fit(X, y):
            C = 1.0
            return {"alpha": 0.8 * solve_dual(X @ X.T, y, C)[0]}
        """,
    "it takes X beside K, and uses only K": """
        def fit(X, y, C, K):
            return {"alpha": 0.7 * solve_dual(K, y, C)[0]}
        """,
    "α never moves": "def fit(X, y, C):\n    return {'alpha': np.zeros(len(y)), 'b': 0.0}",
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
    assert author.init(source, *FEW, "--case", "basic-linear-overlap") == READY, author.said
    assert author.check() == FAILED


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


def test_a_first_alpha_may_have_any_spelling(author):
    source = (
        "def fit(X, y, C, alpha_0):\n    return solve_dual(X @ X.T + 0 * alpha_0[:, None], y, C)"
    )
    assert author.init(source) == READY, author.said
    assert author.file["arg"]["alpha_0"] == "np.zeros({n_rows})"
