"""The verifier accepts optima and nothing else."""

import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qp_svm
from qp_svm import Problem
from qp_svm.proof.enclosure import enclose
from qp_svm.proof.exact import Rejected, verify_optimum, verify_witness
from qp_svm.proof.kernel import precise_kernel
from qp_svm.proof.rationals import floats, fraction

SPECK = Fraction(1, 10**30)
X, Y = (values[50::2] for values in load_iris(return_X_y=True))


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_an_optimum_moved_by_1e_30_is_rejected(kernel):
    problem = Problem(X, Y, kernel=kernel)
    truth = qp_svm.solve(problem)
    alpha, b = truth.exact.alpha, truth.exact.b
    assert fraction(verify_optimum(problem, alpha, b)[1]) == b
    free = np.flatnonzero((truth.alpha > 0) & (truth.alpha < 1))[0]
    for move in (SPECK, -SPECK):
        with pytest.raises(Rejected, match="y f"):
            verify_optimum(problem, alpha, b + move)
        for row in set(range(len(Y))) - {free}:
            moved = list(alpha)
            moved[row] += move
            with pytest.raises(Rejected):
                verify_optimum(problem, moved, b)
            moved[free] -= move * int(problem.y[row] * problem.y[free])  # Σ α y = 0 again
            with pytest.raises(Rejected, match=r"y f|≤ C"):
                verify_optimum(problem, moved, b)


def test_a_kkt_point_of_an_indefinite_problem_proves_nothing():
    problem = Problem([[1], [-1]], [1, -1], kernel="poly", degree=3, gamma=1, coef0=-2)
    with pytest.raises(Rejected, match="convex"):
        verify_optimum(problem, [Fraction(1, 26)] * 2, 0)


def test_a_witness_moved_by_1e_30_is_rejected():
    problem = Problem([[0], [2], [1]], [1, 1, -1], C=math.inf)
    half = Fraction(1, 2)
    verify_witness(problem, [half, half, 1])
    for weights in ([half + SPECK, half - SPECK, 1], [1, 1, 2], [0, 0, 0]):
        with pytest.raises(Rejected):
            verify_witness(problem, weights)


@pytest.mark.parametrize("C", [0.01, 1, 100, math.inf])
@pytest.mark.parametrize("shrink", [Fraction(1, 10), Fraction(1, 10**6)])
def test_bounds_from_a_poor_alpha_still_hold_the_exact_optimum(C, shrink):
    problem = Problem(X, Y, C=C, kernel="poly", degree=2, gamma=1, coef0=1)
    exact = qp_svm.solve(problem).exact
    longest = (X * X).sum(axis=1).max() + 2
    bounds = enclose(precise_kernel(problem), [a * (1 - shrink) for a in exact.alpha], longest)
    assert fraction(bounds.dual) < exact.objective <= fraction(bounds.primal)
    t = problem.y - floats(exact.decision_values) + float(exact.b)
    assert 0 < np.abs(floats(bounds.t) - t).max() <= float(bounds.error)
    for end, true_end in zip((bounds.b_low, bounds.b_high), exact.b_interval, strict=True):
        assert abs(fraction(end) - true_end) <= fraction(bounds.error)
