"""Wrong solvers, each aimed at one path of the judge; and right ones like them."""

import json
import math
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import qp_svm
from qp_svm import BadInput, Problem
from validation import check, check_solver, suite

NAMES = "li-hang-example two-points bounded-vectors linear-overlap linear-C-7 linear-one-feature"
CASES = suite(name=[*NAMES.split(), "linear-square-X", "linear-tiny-C", "hard-linear"])


@lru_cache
def _solved(points, labels, C):
    return qp_svm.solve(Problem(points, labels, C))


def run(shape, cases=CASES, **options):
    """Check a solver that finds the optimum t, and returns shape(t)."""

    def fit(X, y, C):
        t = _solved(tuple(map(tuple, X)), tuple(y), C)
        parts = {"alpha": t.alpha, "w": t.w, "b": t.b, "objective": t.objective}
        return shape(SimpleNamespace(X=X, y=y, f=lambda Z: Z @ t.w + t.b, **parts))

    return check_solver(fit, cases, shrink=0, **options)


def model(t, **functions):
    return {"alpha": t.alpha, "b": t.b, **functions}


def nearest_row(t):
    return lambda Z: t.f(t.X)[np.square(Z[:, None] - t.X).sum(axis=2).argmin(axis=1)]


def cached_gram(t):
    return lambda Z: t.f(t.X if len(Z) == len(t.X) else Z)


def raises(error):
    def function(*_):
        raise error

    return function


class Estimator:
    def __init__(self, t, **attributes):
        self.alpha = t.alpha
        vars(self).update(attributes)

    def fit(self): ...


WRONG = {
    "transposed kernel": lambda t: model(
        t, decision_function=lambda Z: (t.X @ Z.T) @ (t.alpha * t.y) + t.b
    ),
    "ignores its argument": lambda t: model(t, decision_function=lambda Z: t.f(t.X)),
    "nearest row": lambda t: model(t, decision_function=nearest_row(t)),
    "nearest row, alone": nearest_row,
    "predict by the nearest row": lambda t: model(t, predict=lambda Z: np.sign(nearest_row(t)(Z))),
    "cached Gram matrix": lambda t: model(t, decision_function=cached_gram(t)),
    "centres each batch": lambda t: model(
        t, decision_function=lambda Z: t.f(Z - Z.mean(axis=0) + t.X.mean(axis=0))
    ),
    "wrong for one point": lambda t: model(t, decision_function=lambda Z: t.f(Z) * (len(Z) > 1)),
    "NaN at new points": lambda t: model(
        t, decision_function=lambda Z: t.f(Z) + (0 if len(Z) == len(t.X) else np.nan)
    ),
    "predict raises": lambda t: model(t, predict=raises(ZeroDivisionError())),
    "predict is a stub": lambda t: model(t, predict=raises(NotImplementedError())),
    "predict exits": lambda t: model(t, predict=raises(SystemExit(0))),
    "predict returns nothing": lambda t: model(t, predict=lambda Z: None),
    "rho": lambda t: {"alpha": t.alpha, "rho": 1000},
    "b_star": lambda t: {"alpha": t.alpha, "b_star": t.b + 1},
    "b_star is None": lambda t: {"alpha": t.alpha, "b_star": None},
    "b_star as text": lambda t: {"alpha": t.alpha, "b_star": "7/2"},
    "b_star of an estimator": lambda t: Estimator(t, b_star=5),
    "b_star of a record": lambda t: SimpleNamespace(alpha=t.alpha, b_star=5.0),
    "b in a nested mapping": lambda t: {"alpha": t.alpha, "model": {"b": t.b + 1}},
    "b never set": lambda t: Estimator(t, b=None),
    "b is None": lambda t: {"alpha": t.alpha, "b": None},
    "b is None, in a tuple": lambda t: (t.alpha, None),
    "b is None at times": lambda t: (t.alpha, t.b if len(t.y) > 3 else None),
    "b is text": lambda t: {"alpha": t.alpha, "bias": "unset"},
    "b is a vector": lambda t: {"alpha": t.alpha, "b_star": t.y - t.X @ t.w},
    "b is a vector, in a tuple": lambda t: (t.alpha, t.y - t.X @ t.w),
    "b is an empty array": lambda t: {"alpha": t.alpha, "b": np.array([])},
    "b is an empty array, in a tuple": lambda t: (t.alpha, np.array([])),
    "two b that differ": lambda t: {"alpha": t.alpha, "b": t.b, "intercept": t.b + 1},
    "a scalar for w": lambda t: (t.alpha, float(np.sum(t.w)) + 0.1, t.b),
    "w_opt": lambda t: model(t, w_opt=2 * t.w),
    "alpha_opt": lambda t: {"w": t.w, "b": t.b, "alpha_opt": 2 * t.alpha},
    "lambdas as text": lambda t: {"w": t.w, "b": t.b, "lambdas": ["?"] * len(t.y)},
    "dual_coef without labels": lambda t: model(t, dual_coef=t.alpha),
    "a wrong w in an inner tuple": lambda t: (t.alpha, (2 * t.w, t.b)),
    "a wrong α beside a right one": lambda t: (2 * t.alpha, t.alpha, t.b),
    "b at either end": lambda t: np.r_[t.w, t.b] if len(t.y) % 2 else np.r_[t.b, t.w],
    "w where it fits for α": lambda t: (t.w if len(t.w) == len(t.y) else t.alpha, t.b),
    "decision values for one row": lambda t: {"decision_values": t.f(t.X[:1]), "probed_rows": [0]},
    "f without w, where w is short": lambda t: lambda Z: t.f(Z * (abs(t.w).max() > 1e-3)),
    "predictions alone": lambda t: {"predict": lambda Z: np.sign(t.f(Z))},
    "SciPy does not implement it": lambda t: sparse.csr_array(t.X) + 1,
    "compiled code does not implement it": lambda t: memoryview(b"abcd").cast("B", (2, 2))[0],
}
RIGHT = {
    "functions": lambda t: model(t, decision_function=t.f, predict=lambda Z: np.sign(t.f(Z))),
    "a function of one row": lambda t: model(t, decision_function=lambda z: float(t.w @ z) + t.b),
    "a function alone": lambda t: t.f,
    "rho": lambda t: {"alpha": t.alpha, "rho": -t.b},
    "w and then b": lambda t: np.r_[t.w, t.b],
    "w, b": lambda t: (t.w, t.b),
    "a count and a mask": lambda t: (t.alpha, t.b, 12, t.alpha > 0),
    "by-products": lambda t: model(t, n_iter=3, seconds=0.1, history=[3.0, 2.0], info={"gap": 0.0}),
    "a list as long as one case's α": lambda t: {"w": t.w, "b": t.b, "norms": [1.0, 2.0, 3.0]},
}


@pytest.mark.parametrize("shape", WRONG.values(), ids=WRONG)
def test_no_wrong_solver_passes(shape):
    assert not run(shape).passed


@pytest.mark.parametrize("shape", RIGHT.values(), ids=RIGHT)
def test_a_right_one_passes_every_case(shape):
    result = run(shape)
    assert result.count("passed") == len(CASES), str(result)


def test_a_function_that_raises_is_an_error_with_its_line():
    (result,) = run(WRONG["predict raises"], CASES[:1]).cases
    assert result.status == "error" and "in its predict" in result.message
    assert "raise error" in result.where


def test_a_function_that_is_right_only_on_the_training_matrix_is_told_so():
    (result,) = run(WRONG["nearest row"], suite(name="linear-overlap")).cases
    assert [gap.name for gap in result.report.failed_gaps] == ["new_points"]
    assert result.code == "inconsistent" and "at the new point" in result.message


def test_returns_judges_what_it_names_and_refuses_what_is_not_there():
    assert run(WRONG["b_star"], returns="alpha,b=b_star").verdict == "failed"
    assert "it has no b_opt" in run(WRONG["b_star"], returns="alpha,b=b_opt").cases[0].message
    assert "lists 3" in run(RIGHT["w, b"], returns="w,b,_").cases[0].message
    with pytest.raises(BadInput, match="returns must list parts"):
        check(Problem([[0], [1]], [0, 1]), [1, 1], returns=3)
    with pytest.raises(BadInput, match="'bias' is none of"):
        run(RIGHT["w, b"], returns="w,bias")


def test_the_last_line_says_what_the_verdict_covers():
    def fit(X, y, price=1.0):
        return {"alpha": qp_svm.solve(Problem(X, y, math.inf)).alpha}

    result = check_solver(fit, suite(max_rows=6))
    last = str(result).splitlines()[-1]
    assert last.startswith("PASSED") and "hard margin and linear kernel only" in last
    assert "b not judged" in last and "left at their defaults: price=1.0" in last
    assert result.as_json()["covers"] in last


def test_a_new_case_that_fails_or_cannot_be_judged_counts_against_a_baseline(tmp_path):
    baseline = tmp_path / "baseline.json"
    baseline.write_text(json.dumps(run(RIGHT["w, b"], CASES[2:4]).as_json()))
    last = len(CASES[-1].problem.y)
    assert run(RIGHT["w, b"], baseline=baseline).passed
    wrong = run(lambda t: (t.w, t.b + (len(t.y) == last)), baseline=baseline)
    assert wrong.verdict == "failed" and not wrong.changes.worse
    unread = run(
        lambda t: {"w": t.w, "b": t.b} if len(t.y) != last else {"predictions": np.sign(t.f(t.X))},
        baseline=baseline,
    )
    assert unread.verdict == "cannot-judge"


def test_a_short_w_excuses_no_alpha():
    X, y = load_wine(return_X_y=True)
    problem = Problem(scale(X).round(3), y == 1, C=2**-5, kernel="rbf", gamma=2**-15)
    positive = problem.y > 0
    blind = problem.C * np.where(positive, 1, positive.sum() / (~positive).sum())
    report = check(problem, {"alpha": blind})
    assert report.gaps["w"].failed and report.gaps["w"].value > 0.15


def test_libsvm_at_its_default_tolerance_passes_with_rows_far_from_the_margin():
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X).round(4)
    report = check(Problem(X, y, C=10), SVC(kernel="linear", C=10).fit(X, y))
    assert report.passed and np.abs(report.truth.decision_values).max() > 40
    off = {"w": report.truth.w, "b": report.truth.b + 0.04}
    assert check(report.problem, off).verdict == "failed"


@pytest.mark.parametrize("kind", [SVR, OneClassSVM, NuSVC])
def test_an_estimator_of_another_type_is_refused_by_name(kind):
    problem = suite(name="linear-overlap")[0].problem
    with pytest.raises(BadInput, match=f"{kind.__name__} is a"):
        check(problem, kind(kernel="linear").fit(problem.X, problem.y))
    with pytest.raises(BadInput, match=f"{kind.__name__} is a"):
        check_solver(kind, CASES)


def test_an_argument_that_changes_the_problem_is_refused():
    for solver, args in [(SVC, {"class_weight": "balanced"}), (SVC(class_weight={1: 2}), {})]:
        with pytest.raises(BadInput, match=r"class_weight = .* another problem"):
            check_solver(solver, CASES, args=args)
