"""Small problems that never reach the main loop, judged by the plain formulas."""

import tracemalloc
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import smo
from smo import tuning
from smo.kernels.features import FeatureGram
from smo.training import function

TOL = 1e-3
KERNEL = {"gamma": 0.1, "coef0": 0.5}


@pytest.fixture
def main_loops(monkeypatch):
    """The steps already taken, for each problem that went on to the main loop."""
    calls, solve = [], function._solve

    def counted(task, rounds, *rest, **more):
        calls.append(rounds.steps)
        return solve(task, rounds, *rest, **more)

    monkeypatch.setattr(function, "_solve", counted)
    return calls


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("C", [1e-3, 0.5])
def test_each_pair_is_as_optimal_as_it_says(C, kernel, container, classes, violation, main_loops):
    X, y = classes(500, 8)
    y, weight = 2 * (y > 0) + (X[:, 1] > 0.5), np.linspace(0.5, 2, 500)  # pairs of unequal sizes
    X[:, 4:] *= X[:, 4:] > 1
    X[:, 0] += 1
    result = smo.solve(container(X), y, C, kernel, sample_weight=weight, tol=TOL, **KERNEL)
    options = {"filter_params": True, **KERNEL}
    K = pairwise_kernels(X, metric=kernel, **options)
    violations, objective, f = [], 0, result.decision_function(X)
    for k, pair in enumerate(combinations(range(4), 2)):
        rows = np.flatnonzero(np.isin(y, pair))
        signs, coef = np.where(y[rows] == pair[1], 1, -1), result.dual_coef[k, rows]
        own, upper = K[np.ix_(rows, rows)], C * weight[rows]
        assert (signs * f[rows, k])[signs * coef < upper].min() >= 1 - TOL
        assert (signs * f[rows, k])[coef != 0].max() <= 1 + TOL
        violations.append(violation(X[rows], signs, signs * coef, upper, kernel=kernel, **options))
        objective += signs @ coef - coef @ own @ coef / 2
    assert result.converged and not main_loops
    assert (
        result.violation == pytest.approx(max(0, *violations), abs=1e-11) and max(violations) <= TOL
    )
    assert result.objective == pytest.approx(objective, rel=1e-11)


@pytest.mark.parametrize("C", [1, 1e4], ids=["float32", "float64"])
def test_what_is_not_proved_goes_on_in_the_main_loop(
    C, classes, violation, main_loops, monkeypatch
):
    X, y = classes(200, 3)
    monkeypatch.setattr(tuning, "SMALL_STEPS", 30)
    monkeypatch.setattr(tuning, "SMALL_STEPS_EACH", 0)
    monkeypatch.setattr(tuning, "HANDOVER_STEPS", 0)
    result = smo.solve(X, y, C, "rbf", 0.1, tol=TOL)
    assert main_loops == [30] and result.converged and result.iterations > 30
    assert violation(X, y, result.alpha, C, kernel="rbf", gamma=0.1) <= TOL


def test_steps_on_a_wrong_gradient_prove_nothing(classes, violation, main_loops, monkeypatch):
    """Float32 is forced where it leaves the steps' own gradient too few digits."""
    (X, y), tol = classes(200, 8), 1.1 * tuning.TIGHT
    monkeypatch.setattr("smo.core.small.float32_is_enough", lambda *_: True)
    monkeypatch.setattr(tuning, "SMALL_STEPS", 10**5)
    result = smo.solve(X, y, 100, "rbf", 0.1, tol=tol)
    assert result.converged and all(0 < steps < tuning.SMALL_STEPS for steps in main_loops)
    assert violation(X, y, result.alpha, 100, kernel="rbf", gamma=0.1) <= tol


def test_the_limit_on_steps_counts_both_stages(classes):
    with pytest.warns(smo.NotConverged, match="out of iterations"):
        assert smo.solve(*classes(200, 3), kernel="rbf", tol=TOL, max_iter=7).iterations == 7


def clouds(n_classes, each, features=2, apart=3, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n_classes * each) % n_classes
    centres = rng.normal(size=(n_classes, features)) * apart / features**0.5
    return centres[y] + rng.normal(size=(len(y), features)), y


def laplacian(A, B):
    return pairwise_kernels(A, B, metric="laplacian", gamma=0.1)


def assert_as_by_the_main_loop(X, y, main_loops, monkeypatch, **options):
    result = smo.solve(X, y, tol=1e-5, **options)
    assert result.converged and not main_loops
    for module in "function", "pairs":
        monkeypatch.setattr(f"smo.training.{module}.is_for_the_main_loop", lambda *_, **__: True)
    best = smo.solve(X, y, tol=1e-9, **options)
    assert main_loops and result.objective == pytest.approx(best.objective, rel=1e-6, abs=1e-9)
    f = best.decision_function(X)
    np.testing.assert_allclose(result.decision_function(X), f, atol=2e-3 * max(np.abs(f).max(), 1))
    np.testing.assert_allclose(result.alpha.sum(axis=-1), best.alpha.sum(axis=-1), rtol=1e-2)


CLASSIFIERS = {
    "plain": {},
    "nu": {"svm": "nu-svc", "nu": 0.4},
    "no intercept": {"intercept": "none"},
    "squared": {"loss": "squared-hinge"},
    "penalised": {"intercept": "penalised", "intercept_scaling": 2},
    "hard": {"C": np.inf},
}
OTHERS = {
    "epsilon-svr": {"svm": "epsilon-svr", "C": 0.3},
    "squared svr": {"svm": "epsilon-svr", "loss": "squared-hinge", "intercept": "penalised"},
    "nu-svr": {"svm": "nu-svr", "C": 0.3},
    "one-class": {"svm": "one-class"},
}


@pytest.mark.parametrize("layout", ["narrow", "wide", "wider", "sparse", "precomputed", "function"])
@pytest.mark.parametrize("name", CLASSIFIERS | OTHERS)
def test_every_formulation_and_layout_needs_no_main_loop(name, layout, main_loops, monkeypatch):
    X, y = clouds(5, 16, {"wide": 130, "wider": 200, "sparse": 900}.get(layout, 6))
    if layout != "wider":  # which is tabulated first
        monkeypatch.setattr(tuning, "TABLE_ROWS", 0)
    options = (CLASSIFIERS | OTHERS)[name] | {"sample_weight": np.arange(80) % 4 / 2}
    if name in OTHERS:
        X, y = np.vstack([X, X + 1]), np.sin(np.append(X[:, 0], X[:, 1]))
        options["sample_weight"] = np.arange(160) % 11 / 5
    options["kernel"] = {"precomputed": layout, "function": laplacian}.get(layout, "rbf")
    X = laplacian(X, X) if layout == "precomputed" else X
    X = sparse.csr_array(X * (X > 1.5)) if layout == "sparse" else X
    assert_as_by_the_main_loop(X, y, main_loops, monkeypatch, **options)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_large_classes_far_apart_need_no_main_loop(n_classes, main_loops, monkeypatch):
    X, y = clouds(n_classes, 20_000 // n_classes, apart=200)
    assert_as_by_the_main_loop(X, y, main_loops, monkeypatch)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("apart", "tables"), [(100, []), (1, [675])])
def test_wide_rows_are_tabulated_only_if_a_few_rows_of_K_will_not_do(
    n_classes, apart, tables, main_loops, monkeypatch
):
    made, as_table = [], FeatureGram.as_table
    monkeypatch.setattr(
        FeatureGram, "as_table", lambda K, rows: made.append(len(rows)) or as_table(K, rows)
    )
    X, y = clouds(n_classes, 900 // n_classes, 300, apart)
    weight = np.random.default_rng(0).permutation(900) % 4 / 2
    assert_as_by_the_main_loop(X, y, main_loops, monkeypatch, kernel="poly", sample_weight=weight)
    assert made == tables


@pytest.mark.parametrize("name", ["epsilon-svr", "one-class"])
def test_a_large_precomputed_kernel_needs_no_main_loop(name, main_loops, monkeypatch):
    monkeypatch.setattr(tuning, "WHOLE_SET", 100)
    X, _ = clouds(3, 100)
    options = OTHERS[name] | {"kernel": "precomputed"}
    assert_as_by_the_main_loop(laplacian(X, X), np.sin(X[:, 0]), main_loops, monkeypatch, **options)


def test_a_kernel_function_is_tabulated_within_the_cache(main_loops):
    (X, y), sizes = clouds(12, 10), []

    def counted(A, B):
        sizes.append(len(A) * len(B))
        return laplacian(A, B)

    result = smo.solve(X, y, kernel=counted, tol=TOL, cache_size=0.04)
    assert max(sizes) * 8 <= 0.04 * 2**20 and not main_loops
    whole = smo.solve(X, y, kernel=laplacian, tol=TOL)
    np.testing.assert_allclose(result.dual_coef, whole.dual_coef, atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_each_pairs_w_and_b_are_those_of_its_own_fit(offset, container):
    X, y = clouds(5, 8, 4)
    X[:, 1] *= X[:, 1] > 1
    X[:, 2] += offset
    result = smo.solve(container(X), y)
    for k, pair in enumerate(combinations(range(5), 2)):
        own = smo.solve(X[np.isin(y, pair)], y[np.isin(y, pair)])
        np.testing.assert_allclose(result.w[k], own.w, atol=1e-7)
        f = result.decision_function(container(X))[:, k]
        np.testing.assert_allclose(f, own.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", laplacian])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_one_row_gets_the_values_that_it_gets_among_many(kernel, container):
    X, y = clouds(40, 3, 70)
    X[:, 40:] *= X[:, 40:] > 1
    X[:, -1] = 0
    model = smo.SVC(kernel=kernel, decision_function_shape="ovo").fit(container(X), y)
    Z = container(X[:9] + np.eye(70)[-1])
    np.testing.assert_allclose(
        model.decision_function(Z[4:5]), model.decision_function(Z)[4:5], atol=1e-11
    )


def test_many_classes_take_memory_for_their_own_rows_only(monkeypatch):
    X, y = clouds(100, 30, 5, apart=30)
    smo.SVC().fit(X[:1000], y[:1000]).predict(X[:9])  # loads the compiled loops
    monkeypatch.setattr(tuning, "BATCH_VALUES", 2**16)
    tracemalloc.start()
    labels = smo.SVC().fit(X, y).predict(X)
    result = smo.solve(X, y, kernel="rbf", tol=TOL)
    assert np.mean(result.predict(X) == labels) > 0.99 and "alpha=..." in repr(result)
    support, (_, peak) = result.support, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < result.alpha.nbytes / 5  # as much as all the decision values, too
    assert support.tolist() == np.flatnonzero(result.dual_coef.any(axis=0)).tolist()


@pytest.mark.parametrize("name", ["plain", "nu", "no intercept", "penalised"])
def test_many_pairs_that_crawl_go_on_by_newton_steps(name, main_loops, monkeypatch):
    monkeypatch.setattr(tuning, "SMALL_STEPS", 3)
    monkeypatch.setattr(tuning, "SMALL_STEPS_EACH", 0)
    options = CLASSIFIERS[name] | {"kernel": "rbf", "C": 1000}
    assert_as_by_the_main_loop(*clouds(7, 12), main_loops, monkeypatch, **options)


@pytest.mark.parametrize(("n_classes", "each"), [(2, 150), (2, 1500), (6, 60)])
def test_a_start_is_rescaled_from_another_C_and_dropped_if_useless(n_classes, each):
    X, y = clouds(n_classes, each, apart=1)
    solve = partial(smo.solve, X, y, kernel="rbf", tol=TOL)
    cold, smaller = solve(C=2), solve(C=1)
    warm, by_hand = solve(C=2, alpha=smaller.alpha), solve(C=2, alpha=2 * smaller.alpha)
    assert warm.iterations == pytest.approx(by_hand.iterations, rel=0.2)
    assert warm.iterations < cold.iterations and warm.objective == pytest.approx(
        cold.objective, rel=1e-5
    )
    far = X[:, 0] * np.where(y % 2, 1, -1) > 0  # their pulls add up
    useless = np.broadcast_to(200.0 * far, cold.alpha.shape)
    assert solve(C=200, alpha=useless).iterations == pytest.approx(solve(C=200).iterations, rel=0.1)
