"""The textbook SMOs, judged by the harness; and their shared step, checked in fractions."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import smo
import validation
from qp_svm import Problem
from smo.textbook import State, pair_step

both = pytest.mark.parametrize("solve", [smo.simplified, smo.platt])
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def blobs(n=40):
    y = np.resize([1, -1], n)
    return np.random.default_rng(1).normal(size=(n, 2)) + y[:, None], y


def assert_solves(solve, X, y, seed=0, **options):
    result = solve(X, y, seed=seed, **options)
    assert result.converged
    validation.assert_optimal(Problem(X, y, **options), result)


@both
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {"C": 0.6},
        {"C": 1e-4},  # no free row, so the last step's b is no use
        {"C": 200, "kernel": "rbf", "gamma": 0.6},
        {"C": math.inf, "kernel": "rbf", "gamma": 2},
        {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1},
        {"sample_weight": np.arange(40) % 3},
    ],
)
def test_reaches_the_optimum(solve, seed, options):
    assert_solves(solve, *blobs(), seed, **options)


@both
@pytest.mark.parametrize("scale", [1e-3, 1e3, 1e6])
def test_no_threshold_depends_on_the_units(solve, scale):
    X, y = blobs()
    assert_solves(solve, X * scale, y, C=0.6 / scale**2)


@both
def test_takes_pairs_of_zero_curvature(solve):
    result = solve([[2.0], [2.0]], [1, -1], C=3)
    assert result.converged
    assert result.alpha.tolist() == [3, 3]


def test_a_tiny_move_is_matched():
    y = np.array([1.0, -1.0])
    K = np.outer([1e6, -1e6], [1e6, -1e6])
    state = State(lambda k: K[k], y, np.ones(2), np.zeros(2), 0.0)
    pair_step(state, 0, 1)
    assert state.alpha.tolist() == [5e-13, 5e-13]


XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]


@both
@pytest.mark.parametrize(
    ("data", "options", "status"),
    [
        (blobs(), {"max_iter": 3}, "out of iterations"),
        (XOR, {"C": math.inf, "max_iter": 500}, "out of iterations"),
        (([[1], [1]], [1, -1]), {"C": math.inf}, "not separable"),
        # Separable, but float64 cannot hold the kernel to within the margin.
        (([[1e9], [1e9 + 1]], [1, -1]), {"C": math.inf}, "stalled"),
        (([[1e-160], [-1e-160]], [1, -1]), {"C": math.inf}, "stalled"),
        (([[1e-200], [-1e-200]], [1, -1]), {"C": math.inf}, "stalled"),
        ((sparse.csr_array([[1.0], [1.0]]), [1, -1]), {"C": math.inf}, "not separable"),
    ],
)
def test_says_when_it_stops_short(solve, data, options, status):
    with pytest.warns(smo.NotConverged, match=status):
        result = solve(*data, **options)
    assert not result.converged


def test_too_few_passes_is_a_stall():
    with pytest.warns(smo.NotConverged, match="stalled"):
        smo.simplified(*blobs(), C=10, max_passes=1)


@both
def test_the_seed_fixes_the_result(solve):
    first, again, other = (solve(*blobs(), seed=seed).alpha.tolist() for seed in (1, 1, 2))
    assert first == again != other


@both
@pytest.mark.parametrize("options", [{"tol": 0}, {"C": -1}, {"seed": "a"}, {"max_iter": -1}])
def test_refuses_bad_parameters(solve, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        solve(*blobs(), **options)


POINT = st.tuples(st.integers(-2, 2), st.integers(-2, 2))
GRID = st.lists(POINT, min_size=2, max_size=8)


@both
@SEEDED
@given(GRID, st.sampled_from([0.01, 1, 100]), st.sampled_from([1, 0.1, 1000]))
def test_converged_means_that_the_kkt_conditions_hold(solve, points, C, scale):
    X, y = scale * np.array(points, float), np.resize([1, -1], len(points))
    with warnings.catch_warnings(action="ignore"):
        result = solve(X, y, C=C, max_iter=500)
    X, alpha = (np.vectorize(Fraction, otypes=[object])(a) for a in (X, result.alpha))
    excess = y * (X @ ((alpha * y) @ X) + Fraction(result.b)) - 1
    assert ((alpha >= 0) & (alpha <= C)).all()
    assert abs(alpha @ y) <= 1e-12 * C
    if result.converged:
        assert all(excess[alpha < C] >= -1e-3)
        assert all(excess[alpha > 0] <= 1e-3)


@SEEDED
@given(GRID, st.lists(st.tuples(st.integers(0, 7), st.integers(1, 7)), max_size=6))
def test_each_step_is_the_exact_best_on_its_line(points, pairs):
    X = np.array(points, object) * Fraction(1)
    n, K = len(X), X @ X.T
    y = np.resize([1, -1], n).astype(object)
    C = np.resize([Fraction(1, 2), Fraction(2), Fraction(1, 3)], n)
    state = State(lambda k: K[k], y, C, C * 0, Fraction(0))

    def W(alpha):
        return alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2

    for i, j in ((i % n, (i + offset) % n) for i, offset in pairs if offset % n):
        step = pair_step(state, i, j)
        alpha = state.alpha
        assert all(isinstance(a, Fraction) for a in (*alpha, state.b))
        assert alpha @ y == 0
        assert all((alpha >= 0) & (alpha <= C))
        assert all(K @ (alpha * y) + state.b - y == state.E)
        assert state.objective() == W(alpha)
        for k in (i, j):
            assert not (step.moved and 0 < alpha[k] < C[k]) or state.E[k] == 0
        for t in (Fraction(1, 10**6), Fraction(-1, 10**6)):
            nearby = alpha.copy()
            nearby[i], nearby[j] = alpha[i] + y[i] * t, alpha[j] - y[j] * t
            assert not all((nearby >= 0) & (nearby <= C)) or W(nearby) <= W(alpha)
