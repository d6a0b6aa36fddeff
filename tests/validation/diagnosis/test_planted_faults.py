"""A solver with each fault planted: the suite catches it, names it, and names nothing else."""

import functools
import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import LinearSVC

import validation

LINEAR = ("linear-overlap", "linear-sixty-rows")
RBF = ("rbf-overlap", "rbf-sixty-rows")


def gram(X, kernel, gamma, metric="sqeuclidean"):
    return X @ X.T if kernel == "linear" else np.exp(-gamma * cdist(X, X, metric))


def pair_steps(K, y, C, start=0.0, steps=100_000):
    """SMO on the most violating pair. It stops at 1e-3, so that answers are as inexact as real."""
    alpha = np.full(len(y), start)
    asked = y - K @ (alpha * y)
    for _ in range(steps):
        rise, fall = np.where(y > 0, [C - alpha, alpha], [alpha, C - alpha])
        i = np.where(rise > 1e-12, asked, -np.inf).argmax()
        j = np.where(fall > 1e-12, asked, np.inf).argmin()
        if asked[i] - asked[j] < 1e-3:
            break
        step = min((asked[i] - asked[j]) / (K[i, i] + K[j, j] - 2 * K[i, j]), rise[i], fall[j])
        alpha[[i, j]] += step * y[i], -step * y[j]
        asked -= step * (K[i] - K[j])
    return alpha, (asked[i] + asked[j]) / 2


def coordinate_steps(K, y, C):
    """The dual without its equality, as LIBLINEAR solves it."""
    alpha, Q = np.zeros(len(y)), K * np.outer(y, y)
    for i in list(range(len(y))) * 500:
        alpha[i] = np.clip(alpha[i] + (1 - Q[i] @ alpha) / Q[i, i], 0, C)
    return alpha


def solver(
    kernel_of=gram, C_of=lambda C, n: C, ridge=lambda C: 0, b_of=None, report=None, **options
):
    def fit(X, y, C, kernel, gamma):
        K = kernel_of(X, kernel, gamma)
        alpha, b = pair_steps(K + ridge(C) * np.eye(len(y)), y, C_of(C, len(y)), **options)
        if b_of:
            b = b_of(y - K @ (alpha * y), alpha, b)
        return report(X, y, alpha, b) if report else {"alpha": alpha, "b": b}

    return fit


def with_gamma(wrong):
    return lambda X, kernel, gamma: gram(X, kernel, wrong(gamma))


def mean_over_support(asked, alpha, b):
    return asked[alpha > 1e-8].mean()


def only_w(X, y, alpha, b):
    return X.T @ (alpha * y), b


def unit_w(X, y, alpha, b):
    w = X.T @ (alpha * y)
    return w / np.linalg.norm(w), b / np.linalg.norm(w)


def without_intercept(X, y, C, kernel, gamma):
    return coordinate_steps(gram(X, kernel, gamma), y, C), 0.0


def column_of_ones(X, y, C, kernel, gamma):
    alpha = coordinate_steps(gram(X, kernel, gamma) + 1, y, C)
    return alpha, alpha @ y


def least_squares(X, y, C, kernel, gamma):
    ones = np.ones((1, len(y)))
    system = np.block([[gram(X, kernel, gamma) + np.eye(len(y)) / C, ones.T], [ones, 0]])
    *coef, b = np.linalg.solve(system, np.append(y, 0))
    return np.array(coef) * y, b


def linear_svc(**options):
    return lambda X, y, C: LinearSVC(C=C, max_iter=10**5, random_state=0, **options).fit(X, y)


def subtracts_b(X, y, alpha, b):
    return {"alpha": alpha, "b": b, "decision_function": lambda Z: Z @ (X.T @ (alpha * y)) - b}


BOTH = LINEAR + RBF
BOUNDED = ("linear-outliers-at-ends", *RBF)
# The fault: its solver, the cases, the codes in order ("?" may be absent), words in the message.
FAULTS = {
    "b over bounded vectors": (solver(b_of=mean_over_support), BOUNDED, "wrong-b", "those at C"),
    "b over all rows": (solver(b_of=lambda t, a, b: t.mean()), BOTH, "wrong-b", "all rows"),
    "b from a bounded row": (solver(b_of=lambda t, a, b: t[a.argmax()]), BOTH, "wrong-b", "at C"),
    "b dropped": (solver(b_of=lambda t, a, b: 0.0), BOTH, "wrong-b", "dropped"),
    "b negated": (solver(b_of=lambda t, a, b: -b), BOTH, "wrong-b sign-convention", "reversed"),
    "b is NaN": (solver(b_of=lambda t, a, b: np.nan), LINEAR, "not-finite", "b is nan"),
    "stops early": (solver(steps=6), BOTH, "stopped-early", "most violating pair"),
    "starts at 1": (
        solver(start=1.0),
        ("rbf-imbalance",),
        "equality-violated box-violated?",
        "α = 1",
    ),
    "no upper bound": (solver(C_of=lambda C, n: np.inf), ("rbf-moons",), "box-violated", "hard"),
    "y·α for α": (solver(report=lambda X, y, a, b: (a * y, b)), BOTH, "sign-convention", "y·α"),
    "C/n": (solver(C_of=lambda C, n: C / n), BOTH, "wrong-C wrong-scale?", "C/n"),
    "2C": (solver(C_of=lambda C, n: 2 * C), BOTH, "wrong-C box-violated", "2C"),
    "γ/2": (solver(with_gamma(lambda g: g / 2)), RBF, "wrong-kernel", "factor of 2"),
    "σ for γ": (solver(with_gamma(lambda g: 1 / (2 * g * g))), RBF, "wrong-kernel", "as σ"),
    "unsquared": (
        solver(functools.partial(gram, metric="euclidean")),
        RBF,
        "wrong-kernel",
        "not sq",
    ),
    "½ left out": (solver(lambda *given: 2 * gram(*given)), BOTH, "wrong-kernel", "lacks its ½"),
    "½ twice": (
        solver(lambda *given: gram(*given) / 2),
        BOTH,
        "wrong-kernel wrong-b?",  # if one class is wholly at C, halving K changes b alone
        "halved twice",
    ),
    "no intercept": (
        without_intercept,
        BOTH,
        "no-intercept stopped-early? equality-violated",  # 500 sweeps do not finish sixty rows
        "fixed at 0",
    ),
    "b penalised": (
        column_of_ones,
        ("linear-imbalance", "rbf-imbalance"),
        "penalised-intercept equality-violated",
        "ones",
    ),
    "squared hinge": (
        solver(C_of=lambda C, n: np.inf, ridge=lambda C: 1 / (2 * C)),
        BOTH,
        "squared-hinge box-violated? ridge?",
        "squared hinge",
    ),
    "ridge": (solver(ridge=lambda C: 0.1), BOTH, "ridge", "added to the diagonal"),
    "least squares": (least_squares, BOTH, "ridge box-violated?", "ridge regression"),
    "α scaled": (
        solver(report=lambda X, y, a, b: (a / 2, b / 2)),
        BOTH,
        "wrong-scale stopped-early?",
        "0.5",
    ),
    "α cut": (
        solver(report=lambda X, y, a, b: (a * (a > 0.7 * a.max()), b)),
        RBF,
        "truncated-alpha equality-violated? stopped-early?",  # a symmetric cut keeps Σαy = 0
        "set to 0",
    ),
    "α rounded": (
        solver(report=lambda X, y, a, b: (a.round(1), b)),
        ("linear-sixty-rows",),
        "truncated-alpha equality-violated?",
        "1 decimal place",
    ),
    "w without y": (
        solver(report=lambda X, y, a, b: (a, X.T @ a, b)),
        LINEAR,
        "inconsistent",
        "labels are left out",
    ),
    "f subtracts b": (solver(report=subtracts_b), LINEAR, "inconsistent", "subtracts b"),
    "predict swapped": (
        solver(report=lambda X, y, a, b: {"alpha": a, "b": b, "predictions": -y}),
        ("linear-separable",),
        "inconsistent sign-convention",
        "classes swapped",
    ),
    "w: unit length": (solver(report=unit_w), LINEAR, "wrong-scale", "‖w‖ = 1"),
    "w: C/n": (solver(C_of=lambda C, n: C / n, report=only_w), LINEAR, "wrong-C", "C/n"),
    "w: wrong b": (
        solver(b_of=mean_over_support, report=only_w),
        BOUNDED[:1],
        "wrong-b",
        "should be",
    ),
    "w: unfinished": (solver(steps=4, report=only_w), LINEAR[1:], "not-optimal", "not show why"),
    "w: LinearSVC": (linear_svc(), LINEAR, "squared-hinge penalised-intercept?", "LinearSVC"),
    "w: no intercept": (linear_svc(loss="hinge", fit_intercept=False), LINEAR, "no-intercept", "0"),
    "γ and b": (
        solver(with_gamma(lambda g: 2 * g), b_of=mean_over_support),
        RBF,
        "wrong-kernel wrong-b",
        "2γ",
    ),
    "γ and C": (
        solver(with_gamma(lambda g: 2 * g), C_of=lambda C, n: C / 2),
        RBF,
        "wrong-kernel wrong-C",
        "2γ",
    ),
    "γ and an odd C": (
        solver(with_gamma(lambda g: 2 * g), C_of=lambda C, n: 0.37 * C),
        RBF[1:],
        "wrong-kernel wrong-C",
        "2γ",
    ),
    "C and unfinished": (
        solver(C_of=lambda C, n: C / 70, steps=10),
        LINEAR[1:],
        "wrong-C stopped-early",
        "0.014 × C",
    ),
    "C and b": (
        solver(C_of=lambda C, n: C / 2, b_of=lambda t, a, b: t.mean()),
        BOTH,
        "wrong-C wrong-b",
        "C/2",
    ),
}


def reports(fit, names):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        run = validation.check_solver(fit, cases=validation.suite(name=names), shrink=0, watch=0)
    assert len(run.cases) == len(names)
    return [case.report for case in run.cases]


def test_the_solver_without_a_fault_passes():
    assert all(report.passed for report in reports(solver(), (*BOTH, "rbf-moons", "rbf-imbalance")))


@pytest.mark.parametrize(("fit", "names", "codes", "words"), FAULTS.values(), ids=FAULTS)
def test_the_suite_catches_and_names(fit, names, codes, words):
    required = [code for code in codes.split() if not code.endswith("?")]
    for report in reports(fit, names):
        found = [finding.code for finding in report.diagnosis]
        assert found[0] == required[0], str(report)
        assert [code for code in found if code in required] == required, str(report)
        assert set(found) <= set(codes.replace("?", "").split()), str(report)
        assert words in report.diagnosis[0].message


@pytest.mark.parametrize(
    ("fit", "name", "parameter", "factor"),
    [
        (solver(with_gamma(lambda g: 3.3 * g)), "rbf-sixty-rows", "gamma", 3.3),
        (solver(C_of=lambda C, n: 0.37 * C), "rbf-sixty-rows", "C", 0.37),
        (solver(C_of=lambda C, n: 0.037 * C, report=only_w), "linear-sixty-rows", "C", 0.037),
    ],
)
def test_the_value_really_used_is_fitted(fit, name, parameter, factor):
    [report] = reports(fit, (name,))
    values = report.diagnosis[0].values
    assert values[parameter] == getattr(report.problem, parameter)
    assert values["used"] == pytest.approx(factor * values[parameter], rel=0.02)


def test_wrong_b_gives_the_right_b():
    for report in reports(solver(b_of=mean_over_support), BOUNDED):
        assert report.diagnosis[0].values["b"] == report.truth.b


def test_stopped_early_names_the_most_violating_pair():
    [report] = reports(solver(steps=6), ("rbf-overlap",))
    problem, alpha = report.problem, report.answer.alpha
    stepped, _ = pair_steps(gram(problem.X, "rbf", problem.gamma), problem.y, problem.C, steps=7)
    assert sorted(report.diagnosis[0].rows) == np.flatnonzero(stepped != alpha).tolist()
