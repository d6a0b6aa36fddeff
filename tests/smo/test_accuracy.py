"""Right answers on hard small problems, and an honest status where there is none."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import pairwise_kernels

import qp_svm
import smo
from smo.core.checks import Checks

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]
fractions = np.vectorize(Fraction, otypes=[object])


def exact_violation(X, y, alpha, C):
    """Compute it exactly, for the linear kernel. C is one number, or one for each row."""
    X, beta = fractions(X), fractions(alpha * y)
    F = fractions(y) - X @ (beta @ X)
    rises, falls = np.where(y > 0, alpha < C, alpha > 0), np.where(y > 0, alpha > 0, alpha < C)
    return F[rises].max() - F[falls].min()


def assert_matches_truth(result, truth, X):
    f = result.decision_function(X) - result.b
    np.testing.assert_allclose(f, truth.decision_values - truth.b, atol=1e-6)
    assert result.b == pytest.approx(truth.b, abs=(np.ptp(truth.b_interval) / 2 + 1e-6))
    assert result.objective == pytest.approx(truth.objective, rel=1e-8)
    if truth.alpha_unique:
        np.testing.assert_allclose(result.alpha, truth.alpha, atol=1e-6 * truth.alpha.max())


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    X=arrays(int, (9, 2), elements=st.integers(-3, 3)),
    others=arrays(int, 7, elements=st.sampled_from([-1, 1])),
    C=st.sampled_from([1e-6, 0.1, 1, 1e3, math.inf]),
    kernel=st.sampled_from(["linear", "poly"]),
)
def test_degenerate_grids_match_the_proved_optimum(X, others, C, kernel):
    problem = X, np.append(others, [-1, 1]), C, kernel, 0.5, 2
    try:
        truth = qp_svm.solve(qp_svm.Problem(*problem))
    except qp_svm.NotSeparable:
        with pytest.warns(smo.NotConverged, match="not separable"):
            smo.solve(*problem)
    else:
        assert_matches_truth(smo.solve(*problem, tol=1e-8), truth, X)


@pytest.mark.parametrize(("C", "kernel"), [(1, "linear"), (1e-6, "rbf"), (1e3, "poly")])
def test_raw_features_match_the_proved_optimum(C, kernel):
    X, y = (part[::3] for part in load_breast_cancer(return_X_y=True))
    assert_matches_truth(
        smo.solve(X, y, C, kernel), qp_svm.solve(qp_svm.Problem(X, y, C, kernel)), X
    )


@pytest.mark.parametrize("far", [9999, 99999])
@pytest.mark.filterwarnings("ignore::smo.NotConverged")
def test_two_close_rows_under_a_huge_kernel(far):
    X = [[1, far], [2, far]]
    result = smo.solve(X, [-1, 1], kernel="poly", gamma=0.5, degree=2, tol=1e-4)
    np.testing.assert_allclose(result.decision_function(X), [-1, 1], atol=1e-4)
    assert result.converged


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_distance_from_the_origin_changes_nothing(kernel, classes):
    X, y = classes(80, 3)
    X = np.round(X * 8) / 8  # so that moving it is exact
    near, far = (smo.solve(X + s, y, kernel=kernel, gamma=0.3, tol=1e-10) for s in (0, 2.0**30))
    np.testing.assert_allclose(far.alpha, near.alpha, atol=1e-9)
    np.testing.assert_allclose(
        far.decision_function(X + 2**30), near.decision_function(X), atol=1e-5
    )
    assert math.fsum(far.alpha * y) == 0


def test_b_is_the_midpoint_when_no_row_is_free():
    result = smo.solve([[0], [4]], [-1, 1], C=0.05)
    assert result.alpha.tolist() == [0.05, 0.05]
    assert result.b == pytest.approx(-0.4)


@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [(*XOR, "linear"), ([[1], [1], [3]], [1, -1, 1], "rbf"), (np.zeros((4, 2)), XOR[1], "poly")],
)
def test_a_hard_margin_on_overlapping_classes_says_so(X, y, kernel):
    with pytest.warns(smo.NotConverged, match="not separable"):
        result = smo.solve(X, y, C=math.inf, kernel=kernel)
    assert (result.status, result.converged) == ("not separable", False)


@pytest.mark.parametrize("C", [1e20, 1e300])
def test_a_C_beyond_float64_ends_with_finite_numbers(C, classes):
    with pytest.warns(smo.NotConverged, match="stalled"):
        result = smo.solve(*classes(30, 2), C=C)
    assert np.isfinite([*result.alpha, result.b]).all()


def test_converged_is_true_in_exact_arithmetic_and_a_stall_is_prompt(classes):
    X, y = classes(60, 4)
    X, statuses = X * [1, 10, 100, 1000], set()
    for tol in 10.0 ** -np.arange(4, 17):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = smo.solve(X, y, C=10, tol=tol)
        statuses.add(result.status)
        assert exact_violation(X, y, result.alpha, 10) <= (tol if result.converged else 1e-6)
        assert len(caught) == (not result.converged)
        assert result.iterations < 50_000
    assert statuses == {"converged", "stalled"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore::smo.NotConverged")
def test_converged_is_still_true_once_copies_have_their_own_alpha(seed, classes):
    X, y = classes(2100, 3, seed)
    X, weight = X.round() * [1, 100, 3000], np.random.default_rng(seed).random(2100)
    for tol in 1e-7, 1e-8:
        result = smo.solve(X, y, sample_weight=weight, tol=tol)
        assert exact_violation(X, y, result.alpha, weight) <= (tol if result.converged else 1e-6)


def test_b_suits_alpha_as_well_as_w_far_from_the_origin(classes):
    X, y = classes(200, 2)
    X += 1e7
    result = smo.solve(X, y, C=1e3)
    f = fractions(X) @ (fractions(result.alpha * y) @ fractions(X)) + Fraction(result.b)
    np.testing.assert_allclose(f.astype(float), result.decision_function(X), atol=1e-6)


def test_opposite_labels_at_the_origin_are_seen_at_once():
    with pytest.warns(smo.NotConverged, match="not separable"):
        result = smo.solve([[0], [0], [0], [1], [-1]], [1, -1, 1, 1, -1], C=math.inf)
    assert result.iterations < 100


@pytest.mark.parametrize(("n", "seed"), [*((300, seed) for seed in range(6)), (3000, 0)])
@pytest.mark.filterwarnings("ignore::smo.NotConverged")
def test_a_raw_timestamp_column_still_gives_the_optimal_objective(n, seed, classes):
    X, y = classes(n, 4, seed)
    expected = smo.solve(X * [1, 1e4, 1, 1], y).objective  # w is next to free on that column
    result = smo.solve(X * [1, 1e8, 1, 1] + [0, 1.7e9, 0, 0], y, max_iter=200_000)
    assert result.status != "out of iterations"
    assert result.objective == pytest.approx(expected, rel=1e-3)


def test_rounding_cannot_pass_for_progress_for_ever(classes):
    with pytest.warns(smo.NotConverged, match="stalled"):
        smo.solve(*classes(800, 5), C=1e100, max_iter=10**6)


def test_newton_steps_work_under_a_negative_coef0(classes, violation):
    X, y = classes(30, 2)
    options = {"C": 1e7, "kernel": "sigmoid", "gamma": 1e-3, "coef0": -1}
    result = smo.solve(X, y, tol=1e-3, max_iter=20_000, **options)
    assert violation(X, y, result.alpha, **options) <= 1e-3


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_unbounded_indefinite_problem_does_not_overflow(classes):
    with pytest.warns(smo.NotConverged, match="not separable"):
        result = smo.solve(*classes(100, 8), C=math.inf, kernel="sigmoid", gamma=0.1, coef0=1)
    assert math.isfinite(result.objective)


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
@pytest.mark.parametrize("seed", range(3))
def test_a_stall_is_no_worse_than_a_constant_and_has_the_best_b_for_its_w(seed, loss, classes):
    X, y = classes(200, 4, seed)
    X[:, 1:3] = np.exp(X[:, 1:3] * [4, 2] + [4, 5])  # like raw sums of money
    with pytest.warns(smo.NotConverged, match="stalled"):
        result = smo.solve(X, y, 0.5, "poly", gamma=8, loss=loss, tol=1e-3)

    def least_loss(f, shifts):
        slack = np.maximum(1 - y * (f + np.array(shifts)[:, None]), 0)
        return (slack if loss == "hinge" else slack**2).sum(axis=1).min()

    f, shifts = result.decision_function(X), np.linspace(-2, 2, 401)
    assert least_loss(f, [0]) <= 1.01 * min(least_loss(f, shifts), least_loss(0 * f, shifts))


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("rows", ["binary", "heavy tails", "far clusters"])
def test_a_gradient_left_in_float32_is_within_its_noise(rows, kernel, classes, monkeypatch):
    X, y = classes(2600, 12)
    far = X + 8 * (X[:, 1:2] > 1)
    X = {"binary": 1.0 * (X > 0), "heavy tails": X**3, "far clusters": far}[rows]
    refresh, rough = Checks.refresh, []

    def checked(checks, descent=None):
        refresh(checks, descent)
        form, beta = checks.dual.form, checks.dual.beta
        K = pairwise_kernels(X[form.rows], metric=kernel, filter_params=True, gamma=0.01, coef0=1)
        error = np.abs(form.p - K @ beta - checks.dual.gradient)
        assert (error <= checks.noise + 1e-9).all()
        rough.append(error.max() > 1e-8)

    monkeypatch.setattr(Checks, "refresh", checked)
    result = smo.solve(X, y, 0.1, kernel, 0.01, coef0=1, tol=1e-3)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.01, coef0=1)
    dual_value = result.alpha.sum() - result.dual_coef @ K @ result.dual_coef / 2
    assert result.converged and any(rough)
    assert result.objective == pytest.approx(dual_value, rel=1e-9)


@pytest.mark.parametrize(("columns", "filled"), [(1, 1), (1, 0.3), (60, 0.01)])
@pytest.mark.parametrize("C", [1e-4, 1])
def test_sparse_columns_of_unix_seconds_do_not_cancel(columns, filled, C):
    rng, n = np.random.default_rng(0), 1200
    seconds = (1.7e9 + rng.uniform(0, 200, (n, columns))) * (rng.random((n, columns)) < filled)
    X = np.hstack([sparse.random_array((n, 300), density=0.01, rng=0).toarray(), seconds])
    y, K = rng.choice([-1.0, 1.0], n), np.exp(-0.003 * cdist(X, X, "sqeuclidean"))
    result = smo.solve(sparse.csr_array(X), y, C, "rbf", 0.003)
    f = K @ result.dual_coef + result.b
    np.testing.assert_allclose(result.decision_function(sparse.csr_array(X)), f, atol=1e-9)
    assert result.converged
    assert max((1 - y * f)[result.alpha < C].max(), (y * f - 1)[result.alpha > 0].max()) <= 1e-6


def test_the_textbook_kernel_does_not_cancel_on_sparse_rows_either(classes):
    X, y = classes(20, 2)
    far = sparse.csr_array(X + 1.7e9)
    result = smo.platt(far, y, kernel="rbf", gamma=0.5)
    K = np.exp(-0.5 * cdist(X, X, "sqeuclidean"))
    np.testing.assert_allclose(
        result.decision_function(far), K @ result.dual_coef + result.b, atol=1e-5
    )
    assert result.objective == pytest.approx(
        result.alpha.sum() - result.dual_coef @ K @ result.dual_coef / 2, rel=1e-5
    )
