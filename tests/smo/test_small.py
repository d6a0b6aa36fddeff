"""Small C-SVCs that never reach the main loop, judged by the plain formulas."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import smo
from smo import training, tuning

TOL = 1e-3
KERNEL = {"gamma": 0.1, "coef0": 0.5}


@pytest.fixture
def main_loops(monkeypatch):
    """The steps already taken, for each problem that went on to the main loop."""
    calls, solve = [], training._solve

    def counted(task, rounds, *rest):
        calls.append(rounds.steps)
        return solve(task, rounds, *rest)

    monkeypatch.setattr(training, "_solve", counted)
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
    result = smo.solve(X, y, C, "rbf", 0.1, tol=TOL)
    assert main_loops == [30] and result.converged and result.iterations > 30
    assert violation(X, y, result.alpha, C, kernel="rbf", gamma=0.1) <= TOL


def test_steps_on_a_wrong_gradient_prove_nothing(classes, violation, main_loops, monkeypatch):
    """Float32 is forced where it leaves the steps' own gradient too few digits."""
    (X, y), tol = classes(200, 8), 1.1 * tuning.TIGHT
    monkeypatch.setattr("smo.formulations.small.float32_is_enough", lambda *_: True)
    monkeypatch.setattr(tuning, "SMALL_STEPS", 10**5)
    result = smo.solve(X, y, 100, "rbf", 0.1, tol=tol)
    assert result.converged and 0 < main_loops[0] < tuning.SMALL_STEPS
    assert violation(X, y, result.alpha, 100, kernel="rbf", gamma=0.1) <= tol


def test_the_limit_on_steps_counts_both_stages(classes):
    with pytest.warns(smo.NotConverged, match="out of iterations"):
        assert smo.solve(*classes(200, 3), kernel="rbf", tol=TOL, max_iter=7).iterations == 7
