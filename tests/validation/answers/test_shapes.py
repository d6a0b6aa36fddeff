"""Every shape of answer is read as the same α, w and b."""

import collections
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import smo
from qp_svm import BadInput, Problem
from validation import check
from validation.verdict import truth_of

X = np.array([[1.0, 2], [2, 3], [3, 3], [2, 1], [3, 2]])
Y = np.array([1.0, 1, 1, -1, -1])
PROBLEM = Problem(X, Y, C=10)
ALPHA, W, B = np.array([0.5, 0, 2, 0, 2.5]), np.array([-1.0, 2]), -2.0
SV = np.array([4, 0, 2])
COEF = (ALPHA * Y)[SV]


def read_answer(problem, raw):
    return check(problem, raw, diagnose=False).answer


def matrix(values):
    return np.atleast_2d(values).view(np.matrix)


WITH_ALPHA = {
    "mapping": {"alpha": ALPHA.tolist(), "b": B},
    "spellings": {"Alphas": ALPHA[:, None], "Bias": [B], "iterations": 7},
    "fractions": {"alpha": ["1/2", 0, Fraction(2), "0", "2.5"], "b": "-2/1"},
    "object": SimpleNamespace(lambdas=ALPHA, intercept_=np.array([B]), w=None),
    "private": SimpleNamespace(_alpha=ALPHA, _b=B),
    "named tuple": collections.namedtuple("Fit", "bias alphas")(B, ALPHA),
    "tuple": (ALPHA, B),
    "matrices, b first": (matrix(B), matrix(ALPHA).T),
    "tuple with extras": (W, "converged", 12, ALPHA, True, B, [[1], [2, 3, 4, 5]], None),
    "list": [ALPHA.tolist(), -2],
    "model and count": (SimpleNamespace(alpha=ALPHA, b=B), 40),
    "sparse": {"alpha": sparse.csr_matrix(ALPHA), "b": B},
    "y·α for every row": {"dual_coef": ALPHA * Y, "b": B},
    "support vectors": {"support_vectors": X[SV], "dual_coef": COEF[None], "b": B},
    "rho": {"SV": sparse.csr_matrix(X[SV]), "sv_coef": COEF, "rho": -B},
    "every row, shuffled": {"support_vectors": X[::-1], "alpha": ALPHA[::-1], "b": B},
    "vectors and labels": SimpleNamespace(a=ALPHA[SV], sv=X[SV], sv_y=Y[SV], b=B),
    "vectors alone": {"support_vectors": X[SV], "alpha": ALPHA[SV], "b": B},
    "weights for α": SimpleNamespace(_weights=ALPHA, _bias=B),
    "weights for a few α": SimpleNamespace(
        _weights=ALPHA[SV], _support_vectors=X[SV], _support_vector_labels=Y[SV], _bias=B
    ),
    "kept X and y": {"X": X[SV], "y": Y[SV], "alphas": ALPHA[SV], "b": B},
    "row numbers": {"support": SV, "dual_coef": COEF, "b": B},
    "row numbers from 1": {"sv_indices": SV + 1, "dual_coef": COEF, "b": B},
    "mask": {"sv": ALPHA > 0, "alpha": ALPHA[ALPHA > 0], "b": B},
    "tuple of α and its vectors": (ALPHA, B, X[SV], Y[SV]),
    "momentum called beta": SimpleNamespace(alpha=ALPHA, b=B, beta=0.9),
    "tuple of vectors": (X[SV], COEF, B),
    "tuple of vectors and labels": (ALPHA[SV], X[SV], Y[SV], B),
}
WITH_W = {
    "mapping": {"weights": W, "bias": B},
    "step size called alpha": SimpleNamespace(alpha=0.01, w=matrix(W), b=B),
    "tuple": (B, W[:, None]),
    "tuple with labels": (W, B, Y),
    "tuple with its vectors": (W, B, X[SV], Y[SV]),
    "b last": np.append(W, B),
    "b last, with a history": (np.append(W, B), [9.5, 8.5, 7.5, 7.0]),
}


@pytest.mark.parametrize("raw", WITH_ALPHA.values(), ids=WITH_ALPHA)
def test_alpha_and_b_in_any_shape(raw):
    report = check(PROBLEM, raw)
    assert report.answer.alpha.tolist() == ALPHA.tolist() and report.answer.b == B
    assert report.passed


@pytest.mark.parametrize("raw", WITH_W.values(), ids=WITH_W)
def test_w_and_b_in_any_shape(raw):
    answer = read_answer(PROBLEM, raw)
    assert answer.w.tolist() == W.tolist() and answer.b == B and answer.alpha is None


@pytest.mark.parametrize("raw", [ALPHA, ALPHA.tolist(), matrix(ALPHA).T, (ALPHA,)])
def test_a_bare_alpha(raw):
    answer = read_answer(PROBLEM, raw)
    assert answer.alpha.tolist() == ALPHA.tolist() and answer.b is None


@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 1), (2, 2), (3, 2), (3, 3), (6, 6)])
def test_where_shapes_coincide_alpha_is_read_and_a_better_reading_is_a_question(n, d):
    points = np.random.default_rng(n + d).normal(size=(n, d)).round(1)
    problem = Problem(points, np.arange(n) % 2, C=3)
    t = truth_of(problem)
    for raw in [(t.alpha, t.b), (t.alpha, t.w, t.b), t.alpha]:
        assert check(problem, raw, tol=1e-9).passed, raw
    for raw, returns, coincide in [
        ((t.w, t.b), "w,b", n == d),
        (np.r_[t.w, t.b], "w+b", n == d + 1),
    ]:
        report = check(problem, raw)
        assert report.passed or (coincide and f"--returns {returns}." in report.reason)
        assert check(problem, raw, returns=returns).passed
    assert check(problem, (t.alpha * 1.5, t.b)).verdict == "failed"


def test_a_vector_beside_w_and_b_that_is_no_right_alpha_is_asked_about():
    y = np.where(np.arange(12) % 2, 1.0, -1.0)
    problem = Problem(np.random.default_rng(0).normal(size=(12, 2)).round(1), y)
    t = truth_of(problem)
    for other in (np.maximum(1 - y * t.decision_values, 0), np.geomspace(30, 10, 12)):
        report = check(problem, (t.w, t.b, other))
        assert report.verdict == "cannot-judge" and "--returns w,b,_." in report.reason
    for alpha in (2 * t.alpha, np.zeros(12), t.alpha * y):
        assert not check(problem, (t.w, t.b, alpha)).passed


def test_with_one_feature_a_count_is_not_taken_for_w():
    problem, alpha = Problem([[3], [1], [0]], [1, -1, -1]), np.array([0.5, 0.5, 0])
    for raw in [(alpha, -2.0, 17), (matrix(-2.0), alpha, 17), (1, -2.0)]:
        assert check(problem, raw).passed, raw
    assert not check(problem, (alpha, np.array([2.0]), -2.0)).passed


def test_no_other_member_stands_in_for_a_nan():
    assert not check(PROBLEM, (ALPHA, np.nan, B)).passed


def test_duplicate_and_rounded_support_vectors_each_get_a_row():
    third = 1 / 3
    points = [[third], [third], [third + 1e-12], [third], [-third]]
    problem = Problem(points, [1, 1, 1, -1, -1], sample_weight=[1, 3, 1, 1, 9])
    vectors = [[0.33333333]] * 4 + [[-0.33333333]]
    answer = read_answer(problem, {"support_vectors": vectors, "dual_coef": [1, 3, -1, 0.5, -3.5]})
    assert (answer.alpha <= problem.upper).all() and sorted(answer.alpha[:3]) == [0.5, 1, 3]
    assert answer.alpha[3:].tolist() == [1, 3.5]


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (1, 2), ("no", "yes")])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_a_fitted_svc_with_any_labels_and_zero_weights(labels, kernel):
    rng = np.random.default_rng(1)
    points, y = rng.normal(size=(24, 2)), np.array(labels)[np.arange(24) % 2]
    points = points @ points.T if kernel == "precomputed" else points
    weights = np.ones(24) if kernel == "precomputed" else np.r_[0, 0, 0, np.ones(21)]
    model = SVC(kernel=kernel, gamma=0.5).fit(points, y, sample_weight=weights)
    report = check(Problem(points, y, kernel=kernel, gamma=0.5, sample_weight=weights), model)
    assert report.passed and {"alpha", "b", "predictions"} <= report.answer.parts.keys()
    if kernel != "precomputed":  # scikit-learn numbers only the rows of positive weight
        assert set(np.flatnonzero(report.answer.alpha)) == set(model.support_ + 3)


def test_other_fitted_models():
    assert check(PROBLEM, SVC(kernel="linear", C=10).fit(sparse.csr_matrix(X), Y)).passed
    assert check(PROBLEM, make_pipeline(SVC(kernel="linear", C=10)).fit(X, Y)).passed
    assert check(PROBLEM, smo.SVC(kernel="linear", C=10).fit(X, Y)).passed
    assert check(PROBLEM, smo.solve(X, Y, C=10), tol=1e-6, strict=True).passed
    for model in (LinearSVC().fit(X, Y), SGDClassifier(random_state=0).fit(X, Y)):
        answer = read_answer(PROBLEM, model)
        assert answer.w.tolist() == model.coef_[0].tolist() and answer.alpha is None


@pytest.mark.parametrize(
    "predict",
    [
        lambda Z: np.sign(Z @ W + B),
        lambda Z: matrix(np.sign(Z @ W + B)).T,
        lambda z: 1 if float(W @ z) + B >= 0 else -1,
    ],
)
def test_an_own_predict_in_any_style(predict):
    answer = read_answer(PROBLEM, {"w": W, "b": B, "predict": predict})
    assert answer.predictions.tolist() == Y.tolist()


def test_a_function_alone_is_an_answer_and_one_that_crashes_fails():
    assert check(PROBLEM, lambda Z: Z @ W + B).passed
    assert not check(PROBLEM, lambda Z: Z @ W).passed
    report = check(PROBLEM, {"w": W, "b": B, "predict": lambda Z: 1 / 0})
    assert report.verdict == "failed" and "ZeroDivisionError" in report.reason


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ({"alpha": [1, 2], "b": 0}, r"alpha has shape \(2,\); expected 5"),
        ({"alpha": np.ones((5, 5))}, "alpha has shape"),
        ({"w": np.ones(7)}, "one for each feature"),
        ({"alpha": ALPHA, "b": [1, 2, 3]}, "b has shape"),
        ({"alpha": ["one"] * 5}, "not a number"),
        ({"alpha": [[1], [1, 2]]}, "rectangular"),
        ({"alpha": ALPHA * 1j}, "not a number"),
        ({"alpha": ALPHA, "b": "1e999999999"}, "range"),
        ((np.ones(7), 0.5), "cannot tell"),
        ({"support_vectors": X[SV] + 0.01, "dual_coef": COEF}, "not a row of the data"),
        ({"support_vectors": X[:2], "dual_coef": COEF}, "one row for each coefficient"),
        ({"support": [0, 1, 99], "dual_coef": COEF}, "row numbers"),
    ],
)
def test_a_wrong_shape_is_named(raw, cause):
    with pytest.raises(BadInput, match=cause):
        check(PROBLEM, raw)
