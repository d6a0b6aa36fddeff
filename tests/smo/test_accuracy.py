"""Right answers on hard small problems, and an honest status where there is none."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_breast_cancer

import qp_svm
import smo

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]
fractions = np.vectorize(Fraction, otypes=[object])


def exact_violation(X, y, alpha, C):
    """For the linear kernel, with no rounding at all."""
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
