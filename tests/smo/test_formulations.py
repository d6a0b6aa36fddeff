"""Every formulation: against the proved truth when small, and by its KKT conditions when not."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale

import qp_svm
import smo

FORMULATIONS = {
    "no intercept": {"intercept": "none"},
    "penalised": {"intercept": "penalised"},
    "squared": {"loss": "squared-hinge"},
    "squared, penalised": {"loss": "squared-hinge", "intercept": "penalised"},
    "balanced": {"class_weight": "balanced"},
    "nu-svc": {"svm": "nu-svc", "nu": 0.75},
    "epsilon-svr": {"svm": "epsilon-svr"},
    "penalised svr": {"svm": "epsilon-svr", "intercept": "penalised"},
    "squared svr": {"svm": "epsilon-svr", "loss": "squared-hinge", "intercept": "none"},
    "nu-svr": {"svm": "nu-svr"},
    "one-class": {"svm": "one-class"},
}


def is_regression(name):
    return name.endswith("svr")


def degenerate_problem(name, seed):
    """Return a problem with equal rows, ties, zero weights and extreme parameters."""
    rng, options = random.Random(f"{name} {seed}"), dict(FORMULATIONS[name])
    n, d, span = rng.randint(3, 10), rng.randint(1, 3), rng.choice([0, 1, 2, 2, 5])
    X = np.array([[rng.randint(-span, span) for _ in range(d)] for _ in range(n)], dtype=object)
    y = [x + rng.choice([0, 0, 1, -2, 5]) for x in X[:, 0]]
    if not is_regression(name):
        X[:2, 0], y = (span, -span), [1, -1] + [1 if value > 0 else -1 for value in y[2:]]
    options |= {
        "C": rng.choice([Fraction(1, 100), 1, 100, math.inf if "svm" not in options else 2]),
        "epsilon": rng.choice([0, Fraction(1, 2), 1, 10]),
        "nu": rng.choice([Fraction(1, 10), Fraction(1, 2), Fraction(rng.randint(1, n), n), 1]),
        "intercept_scaling": rng.choice([1, 3]),
        "sample_weight": [1, 2] + [rng.choice([0, 1, 1, 1, Fraction(1, 3)]) for _ in X[2:]],
    }
    if rng.random() < 0.3:
        options |= {"kernel": "rbf", "gamma": Fraction(1, 2)}
    return X, np.array(y, dtype=object), options


def assert_close(found, expected, unit):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6 * unit)


@pytest.mark.parametrize("name", FORMULATIONS)
def test_degenerate_problems_match_the_truth_at_any_scale(name):
    for seed in range(24):
        X, y, options = degenerate_problem(name, seed)
        stretch, unit = Fraction(10) ** (seed % 3 * 8 - 8), 1
        X, options["intercept_scaling"] = X * stretch, options["intercept_scaling"] * stretch
        if "kernel" in options:
            options["gamma"] /= stretch**2
            options["intercept_scaling"] /= stretch
        else:
            options["C"] /= stretch**2
        if is_regression(name):
            unit = Fraction(10) ** (seed % 4 * 10 - 10)
            y, options["epsilon"] = y * unit, options["epsilon"] * unit
            options["C"] *= 1 if "loss" in options else unit
        elif name == "one-class" and "kernel" not in options:
            unit = stretch**2
        try:
            truth = qp_svm.solve(qp_svm.Problem(X, y, **options))
        except qp_svm.BadNu:
            with pytest.raises(smo.BadNu):
                smo.solve(X, y, tol=1e-10, **options)
        except qp_svm.NotSeparable:
            with pytest.warns(smo.NotConverged, match="No hard margin exists"):
                smo.solve(X, y, tol=1e-10, **options)
        else:
            result = smo.solve(X, y, tol=1e-10, **options)
            assert result.converged
            largest = truth.alpha.max() or float(options["C"])
            assert_close(result.alpha, truth.nearest_optimum(result.alpha), largest)
            assert_close(result.b, truth.b, float(unit))
            assert_close(result.decision_function(X), truth.decision_values, float(unit))
            assert_close(result.objective, truth.objective, float(unit) * largest * 1e-3)
            if truth.rho:
                assert result.rho == pytest.approx(truth.rho, rel=1e-6, abs=0)


@pytest.mark.parametrize("name", FORMULATIONS)
@pytest.mark.parametrize("layout", ["narrow", "wide", "sparse", "precomputed"])
def test_the_compiled_path_for_small_problems_matches_the_truth(name, layout):
    """With five classes, or at a loose tol, the main loop is not asked first."""
    rng, y = np.random.default_rng(0), np.arange(16) % 5
    X = rng.integers(-3, 4, (16, 3 if layout == "narrow" else 200)) / 4
    X *= rng.random(X.shape) < (0.1 if layout == "sparse" else 1)
    kernel = {"narrow": "rbf", "wide": "poly", "sparse": "linear"}.get(layout, layout)
    weight = np.append(0, 1 + np.arange(15) % 2 / 4)
    options = FORMULATIONS[name] | {"kernel": kernel, "gamma": 0.25, "sample_weight": weight}
    X = X @ X.T if layout == "precomputed" else X
    truth = qp_svm.solve(qp_svm.Problem(X, y, **options))
    result = smo.solve(sparse.csr_array(X) if layout == "sparse" else X, y, tol=1e-5, **options)
    f = truth.decision_function(X)
    assert result.converged and result.objective == pytest.approx(np.sum(truth.objective), rel=1e-6)
    np.testing.assert_allclose(result.decision_function(X), f, atol=1e-4 * max(np.abs(f).max(), 1))


def kkt_violation(result, X, y, kernel, C=1.0, nu=0.5, epsilon=0.1, weight=1.0, **options):
    """Return the largest violation of the textbook KKT conditions, with scikit-learn's kernels."""
    svm, alpha, coef = options.get("svm", "c-svc"), result.alpha, result.dual_coef
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.3)
    f, upper = K @ coef + result.b, C * np.broadcast_to(weight, len(y))
    np.testing.assert_allclose(result.decision_function(X), f, atol=1e-9)
    if svm.endswith("svr"):
        np.testing.assert_allclose(coef, np.subtract(*alpha.reshape(2, -1)))
        slack, upper = np.r_[y - f, f - y] - result.epsilon, np.tile(upper, 2)
    elif svm == "one-class":
        slack = -f / np.ptp(f)
    else:
        np.testing.assert_allclose(coef, y * alpha / (result.rho or 1))
        slack = 1 - y * f
    if "nu" in svm or svm == "one-class":
        assert alpha.sum() == pytest.approx(nu * upper[: len(y)].sum(), rel=1e-12)
    expected = {"none": (result.b, 0), "penalised": (result.b, coef.sum())}
    if svm != "one-class":
        assert_close(*expected.get(options.get("intercept"), (coef.sum(), 0)), 1)
    counted = upper > 0
    if "loss" in options:
        slack, upper = (
            slack - alpha / (2 * np.where(counted, upper, 1)),
            np.where(counted, np.inf, 0),
        )
    assert ((alpha >= 0) & (alpha <= upper)).all()
    return max(slack[alpha < upper].max(), -slack[alpha > 0].min())


@pytest.mark.parametrize("name", [name for name in FORMULATIONS if name != "balanced"])
@pytest.mark.parametrize(("kernel", "tol"), [("rbf", 1e-3), ("rbf", 1e-10), ("linear", 1e-9)])
def test_larger_problems_with_copies_meet_tol_from_any_start(name, kernel, tol, classes):
    X, y = classes(2100, 3)
    y = np.sin(3 * X[:, 0]) + X[:, 1] / 2 if is_regression(name) else y
    X[:200], y[:200] = X[200:400], y[200:400]
    X, weight = sparse.csr_array(X + 1), np.arange(len(y)) % 5 / 2
    options = FORMULATIONS[name] | {"kernel": kernel}

    def solve(**more):
        return smo.solve(X, y, gamma=0.3, sample_weight=weight, tol=tol, **options, **more)

    result = solve()
    assert kkt_violation(result, X, y, weight=weight, **options) <= tol
    assert solve(alpha=result.alpha).iterations <= max(result.iterations / 2, 1)
    if tol == 1e-3:
        wild = solve(alpha=np.random.default_rng(0).exponential(size=len(result.alpha)))
        assert kkt_violation(wild, X, y, weight=weight, **options) <= tol


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "class_weight": {"1": 0.1}},
        {"svm": "nu-svc", "nu": 0.3},
        {"kernel": "precomputed", "intercept": "none", "loss": "squared-hinge"},
    ],
)
def test_several_classes_have_the_truths_layout_signs_and_votes(options):
    X, y = (part[::3] for part in load_wine(return_X_y=True))
    X, Z = scale(X)[:, :3], np.random.default_rng(0).normal(size=(200, 3))
    y[::7] = 3
    y[-12:] = 3
    if options.get("kernel") == "precomputed":
        X, Z = X @ X.T, Z @ X.T
    options = options | ({"kernel": "rbf"} if "nu" in options else {})
    truth = qp_svm.solve(qp_svm.Problem(X, y, **options))
    result = smo.solve(X, y, tol=1e-10, **options)
    assert_close(result.dual_coef, truth.dual_coef, 1)
    assert_close(result.b, truth.b, 1)
    assert_close(result.decision_function(Z), truth.decision_function(Z), 1)
    assert result.predict(Z).tolist() == truth.predict(Z).tolist()
    assert smo.solve(X, y, tol=1e-3, alpha=result.alpha, **options).iterations <= len(result.b)


def test_several_classes_have_a_w_for_each_pair():
    result = smo.solve([[0], [2], [6]], ["a", "b", "c"], C=math.inf)
    np.testing.assert_allclose(result.w, [[1], [1 / 3], [1 / 2]])
    assert result.predict([[0.9], [1], [5]]).tolist() == ["a", "b", "c"]
    with pytest.raises(smo.BadInput, match="3 classes"):
        smo.platt([[0], [2], [6]], ["a", "b", "c"])


def test_an_infeasible_nu_names_the_pair_and_the_largest_that_would_do():
    with pytest.raises(smo.BadNu, match=r"classes 0 and 2: ν = 0.7 is infeasible.* 0.6666$"):
        smo.solve([[0], [1], [4], [5], [9]], [0, 0, 1, 1, 2], svm="nu-svc", nu=0.7)


@pytest.mark.parametrize("n", [100, 3000])
def test_overlapping_classes_leave_a_small_nu_no_margin(n, classes):
    with pytest.raises(smo.BadNu, match="no margin"):
        smo.solve(*classes(n, 4), svm="nu-svc", nu=0.05, max_iter=100 * n)


def test_a_hard_margin_through_the_origin_may_not_exist(classes):
    X = classes(3000, 3)[0]
    y = X[:, 0] > 1
    assert smo.solve(X, y, C=math.inf, intercept="penalised").converged
    with pytest.warns(smo.NotConverged, match="No hard margin exists"):
        smo.solve(X, y, C=math.inf, intercept="none", max_iter=300_000)
