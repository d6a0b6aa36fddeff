"""Solvers as their authors wrote them: arguments by name, placeholders, and sparse rows."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC, LinearSVC

import qp_svm
from qp_svm import BadInput, Problem
from qp_svm.errors import TooLarge
from validation import Case, check, check_solver, suite
from validation.cases import save_cases
from validation.solvers.in_worker import our_smo

X, Y = [[0, 1], [1, 0], [3, 3], [4, 2]], [-1, 1, -1, 1]
K = (np.array(X) @ np.array(X).T).tolist()
LINEAR, RBF = Problem(X, Y, C=2), Problem(X, Y, C=2, kernel="rbf", gamma=2)
HARD = suite(name=["two-points", "li-hang-example"])
SOFT = suite(name=["bounded-vectors", "linear-C-7", "rbf-six-points"])


def optimum(X, y, C=math.inf, **more):
    truth = qp_svm.solve(Problem(X, y, C, **more))
    return {"alpha": truth.alpha, "b": truth.b}


def told(signature, problem=LINEAR, **options):
    """What it finds in its parameters, or why it is not called. "a; b" is a class and its fit."""
    seen, scope = {}, {}
    source = f"def solver({signature}): seen.update(locals())"
    if ";" in signature:
        source = "class solver:\n" + "".join(
            f"  def {name}(self, {own}): seen.update(locals())\n"
            for name, own in zip(("__init__", "fit"), signature.split(";"), strict=True)
        )
    exec(source, {"seen": seen}, scope)
    run = check_solver(scope["solver"], problem, shrink=0, **options)
    seen.pop("self", None)
    found = {name: np.array(v).tolist() if np.ndim(v) else v for name, v in seen.items()}
    return list(found.values()) or run.cases[0].message


def floats(*values):
    return [np.array(value, float).tolist() for value in values]


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        ("C, K, y", floats(2, K, Y)),
        ("y, X, C", floats(Y, X, 2)),
        ("y, tx, cost", floats(Y, X, 2)),
        ("labels, A, C", floats(Y, X, 2)),
        ("A, t, C", floats(X, Y, 2)),
        ("x, c, C", floats(X, Y, 2)),
        ("C, train_labels, train_data", floats(2, Y, X)),
        ("gram, t, c", floats(K, Y, 2)),
        ("*, y, X, C", floats(Y, X, 2)),
        ("C, tol=5, X=None, y=None", [2, 5, *floats(X, Y)]),
        ("A, t, C, labels=None", [*floats(X, Y, 2), None]),
        ("X, y, lam", floats(X, Y, 1 / 8)),
        ("X, y, lambda_param=0.01", floats(X, Y, 1 / 8)),
        ("X, y, C, lam=0.01", floats(X, Y, 2, 0.01)),
        ("X, y, C, cost='hinge'", [*floats(X, Y, 2), "hinge"]),
        ("X, y, C, kernel='lin'", [*floats(X, Y, 2), "lin"]),
        ("C; y, K", floats(2, Y, K)),
        ("K, C; y", floats(K, 2, Y)),
        ("y, X, C; ", floats(Y, X, 2)),
        ("A, t, C; passes=3", floats(X, Y, 2, 3)),
        ("data=None, C=1; A, t", [None, *floats(2, X, Y)]),
    ],
)
def test_arguments_are_bound_by_name_and_else_by_place(signature, expected):
    assert told(signature) == expected


def test_lambda_counts_the_rows_by_weight():
    assert told("X, y, lam, sample_weight", LINEAR.replace(sample_weight=[1, 1, 1, 2]))[2] == 0.1


@pytest.mark.parametrize(
    ("signature", "args", "problem", "expected"),
    [
        ("X, y, box", {"box": "{C}"}, LINEAR, floats(X, Y, 2)),
        ("X, y, lam", {"lam": "{lambda}/2"}, LINEAR, floats(X, Y, 1 / 16)),
        ("X, y, C, s", {"s": "{sigma}"}, RBF, floats(X, Y, 2, 0.5)),
        ("X, y, C, k", {"k": "[{gamma}, {n_rows}]"}, RBF, floats(X, Y, 2, [2, 4])),
        ("X, y, C", {"y": "{y01}"}, LINEAR, floats(X, [0, 1, 0, 1], 2)),
        ("G, t, C", {"G": "{K}"}, LINEAR, floats(K, Y, 2)),
        ("C, a, b", {"a": "{y}", "b": "{X}.T"}, LINEAR, floats(2, Y, np.transpose(X))),
        ("rows, C", {"rows": "np.c_[{X}, {y}]"}, LINEAR, floats(np.c_[X, Y], 2)),
        ("X, y, C, gamma", {"gamma": "{=0.01}"}, LINEAR, floats(X, Y, 2, 0.01)),
        ("X, y, lam", {"lam": 0.125}, LINEAR, floats(X, Y, 0.125)),
        ("X, y, C, kernel, gamma", {"kernel": "gaussian"}, RBF, [*floats(X, Y, 2), "gaussian", 2]),
    ],
)
def test_placeholders(signature, args, problem, expected):
    assert told(signature, problem, args=args) == expected


@pytest.mark.parametrize(
    ("signature", "args", "problem", "reason"),
    [
        ("X, y, lam", {}, HARD[0], "no λ states the hard margin"),
        ("X, y, lam", {"lam": 0.5}, LINEAR, "only for lam = 0.5"),
        ("X, y, C, sigma", {}, LINEAR, "only the rbf kernel"),
        ("X, y, C, sigma", {"sigma": 1}, RBF, "only for sigma = 1"),
        (
            "X, y, C, kernel, sigma, degree, coef0",
            {},
            RBF.replace(kernel="poly"),
            "whose gamma is 1",
        ),
        ("X, y, tol=1, price=1", {}, LINEAR, "no parameter for C"),
        ("X, y, C, kernel, gamma_rbf=1", {}, RBF, "not pass on the gamma"),
        ("X, y, C", {"y": "{y01}"}, Problem(X, [0, 1, 2, 2]), "for two classes"),
        ("X, y, C", {"y": "{y}.nonesuch"}, LINEAR, "--arg y raised AttributeError"),
    ],
)
def test_a_case_that_cannot_be_stated_is_not_given(signature, args, problem, reason):
    assert reason in told(signature, problem, args=args)


@pytest.mark.parametrize(
    ("signature", "args", "shown"),
    [
        ("X, y, tol, box", {}, "--arg tol=VALUE --arg box=VALUE"),
        ("C, tol, t, X", {"tol": 1}, "--arg NAME={y}"),
        ("C, y, A", {}, "--arg NAME={X}"),
        ("X, y, box", {"box": "{c}"}, "did you mean {C}?"),
        ("X, y, box", {"box": "'{C}'"}, "inside quotes"),
        ("X, y, box", {"box": "{C} +"}, "a Python expression"),
        ("X, y, C, K", {"K": 10}, "--arg K={=VALUE}"),
    ],
)
def test_an_error_shows_the_placeholder_to_type(signature, args, shown):
    with pytest.raises(BadInput) as refusal:
        told(signature, args=args)
    assert shown in str(refusal.value)


def test_the_conventions_are_right_and_are_stated():
    def fit(X, y, lam, sigma):
        return optimum(X, y, 1 / (len(y) * lam), kernel="rbf", gamma=1 / (2 * sigma**2))

    run = check_solver(fit, SOFT)
    assert run.passed and "lam is λ = 1/(nC)" in run.covers and "σ = 1/√(2γ)" in run.covers


def test_a_solver_with_the_other_convention_is_shown_the_option_that_mends_it():
    def fit(X, y, lam):
        return optimum(X, y, 1 / (2 * len(y) * lam))

    [hint] = check_solver(fit, SOFT, shrink=0).as_json()["advice"]
    assert '--arg "lam={lambda}/2"' in hint
    assert check_solver(fit, SOFT, args={"lam": "{lambda}/2"}).passed


def test_a_required_kernel_may_be_a_function():
    def fit(X, y, C, kernel):
        return optimum(kernel(X, X), y, C, kernel="precomputed")

    [hint] = check_solver(fit, SOFT, shrink=0).as_json()["advice"]
    assert '--arg "kernel={kernel_function}"' in hint
    assert check_solver(fit, SOFT, args={"kernel": "{kernel_function}"}).count("passed") == 3


def raises(X, y):
    raise ValueError("domain error")


def wrong(X, y):
    return optimum(X, y, 0.01)


def not_a_number(X, y):
    return {"alpha": np.full(len(y), np.nan), "b": 0.0}


@pytest.mark.parametrize(
    ("on_inf", "on_None", "default", "status"),
    [
        (raises, optimum, 1.0, "passed"),
        (not_a_number, optimum, None, "passed"),
        (not_a_number, optimum, 1.0, "failed"),
        (wrong, optimum, None, "failed"),
        (raises, wrong, None, "failed"),
        (raises, lambda X, y: None + 1, None, "error"),
    ],
)
def test_None_is_tried_where_inf_breaks_and_never_after_an_answer(on_inf, on_None, default, status):
    run = check_solver(lambda X, y, C=default: (on_inf if C else on_None)(X, y), HARD, shrink=0)
    assert {result.status for result in run.cases} == {status}
    assert ("C=None in place of inf on 2" in run.covers) == (status == "passed" or on_None is wrong)
    assert status != "error" or "domain error" in run.cases[0].message


def test_an_answer_that_cannot_be_read_lists_its_members_and_the_wanted_ones():
    class Model:
        def fit(self, X, y, C):
            self.mu, self.shift = np.ones((len(y), 1)), 0.5

    messages = {
        check_solver(Model, LINEAR, shrink=0).cases[0].message: "mu (an array of 4 × 1), shift (a",
        check_solver(lambda X, y, C: ([1] * 9, "done"), LINEAR, shrink=0).cases[0].message: (
            "member 1 (a list of 9), member 2 (str)"
        ),
        check_solver(Model, LINEAR, returns="alpha=a", shrink=0).cases[0].message: "mu (an array",
        check(LINEAR, {"mu": [1, 2, 3, 4]}).reason: "mu (a list of 4)",
    }
    for message, members in messages.items():
        assert f"It has: {members}" in message and "Wanted: alpha" in message


def test_predict_may_return_its_scores_too():
    class Both(SVC):
        def predict(self, X):
            return self.sign * super().predict(X), self.decision_function(X)

    for Both.sign, passes in ((1, True), (-1, False)):
        assert check_solver(Both(tol=1e-8), SOFT, shrink=0).passed == passes


@pytest.fixture(scope="module")
def wide():
    """Few values in too many cells to be made dense."""
    random = np.random.default_rng(0)
    columns, ends = random.integers(0, 30, 300) * 60_000, np.arange(0, 301, 3)
    rows = sparse.csr_array((random.random(300), columns, ends), (100, 1_800_000))
    return Problem(rows, np.arange(100) % 2)


def test_sparse_rows_are_given_on_request():
    def fit(X, y, C):
        assert isinstance(X, sparse.csr_matrix) and X.indices.dtype == np.int32
        return optimum(X, y, C / 2)

    run = check_solver(fit, SOFT[0], sparse=True, shrink=1)
    assert run.cases[0].code == "wrong-C" and "sparse=True" in run.shrunk.test


def test_sparse_data_stays_so_for_solvers_that_accept_it(wide):
    assert "give --sparse" in told("X, y, C", wide)
    assert check_solver(SVC, wide, args={"tol": 1e-8}).passed
    narrower = wide.replace(X=wide.X[:, :120_001], intercept="none")  # which could be made dense

    class Spy(LinearSVC):
        def fit(self, X, y):
            assert sparse.issparse(X)
            return super().fit(X, y)

        def decision_function(self, X):
            assert sparse.issparse(X)
            return super().decision_function(X)

    assert check_solver(Spy(loss="hinge", fit_intercept=False, tol=1e-9), narrower).passed
    with our_smo({}) as ours:
        assert ours.signature.call(narrower, 0)["sparse"]


def test_sparse_data_is_never_written_dense(wide, tmp_path):
    narrower = wide.replace(X=wide.X[:, :120_001])
    with pytest.raises(TooLarge, match=r"\{data\}"):
        check_solver(command="echo {problem} {answer}", cases=narrower)
    with pytest.raises(TooLarge, match=r"\{data\}"):
        save_cases([*SOFT, Case("wide", "", narrower)], tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_sparse_failure_shrinks_to_its_few_columns(wide):
    def fit(X, y, C):
        answer = optimum(X[:, np.unique(X.indices)], y, C)
        return answer | {"b": answer["b"] + 9}

    small = check_solver(fit, wide, sparse=True, shrink=10).shrunk.result.case.problem
    assert small.n_rows <= 6 and small.n_features <= 6
