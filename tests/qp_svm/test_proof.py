"""The verifier accepts optima and nothing else."""

import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qp_svm
from qp_svm import Problem
from qp_svm.data.rationals import floats, fraction
from qp_svm.formulations import formulation_of
from qp_svm.proof.enclosure import enclose
from qp_svm.proof.exact import Rejected, verify_optimum, verify_witness
from qp_svm.proof.kernel import precise_kernel

SPECK = Fraction(1, 10**30)
X, Y = (values[50::2] for values in load_iris(return_X_y=True))


def verify(check, problem, alpha):
    beta = [a * int(y) for a, y in zip(alpha, problem.y, strict=True)]
    return check(precise_kernel(problem), formulation_of(problem).exact_form, beta)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_an_optimum_moved_by_1e_30_is_rejected(kernel):
    problem = Problem(X, Y, kernel=kernel)
    truth = qp_svm.solve(problem)
    alpha = truth.exact.alpha
    (ends,) = verify(verify_optimum, problem, alpha)[1]
    assert list(map(fraction, ends)) == [truth.exact.b] * 2
    free = np.flatnonzero((truth.alpha > 0) & (truth.alpha < 1))[0]
    for move in (SPECK, -SPECK):
        for row in set(range(len(Y))) - {free}:
            moved = list(alpha)
            moved[row] += move
            with pytest.raises(Rejected):
                verify(verify_optimum, problem, moved)
            moved[free] -= move * int(problem.y[row] * problem.y[free])  # Σ α y = 0 again
            with pytest.raises(Rejected, match=r"one λ|α ≥ 0|α ≤ cap"):
                verify(verify_optimum, problem, moved)


@pytest.mark.parametrize("check", [verify_optimum, enclose])
def test_a_kkt_point_of_an_indefinite_problem_proves_nothing(check):
    problem = Problem([[1], [-1]], [1, -1], kernel="poly", degree=3, gamma=1, coef0=-2)
    with pytest.raises(Rejected, match="convex"):
        verify(check, problem, [Fraction(1, 26)] * 2)


def test_a_witness_moved_by_1e_30_is_rejected():
    problem = Problem([[0], [2], [1]], [1, 1, -1], C=math.inf)
    half = Fraction(1, 2)
    verify(verify_witness, problem, [half, half, 1])
    for weights in ([half + SPECK, half - SPECK, 1], [1, 1, 1], [0, 0, 0]):
        with pytest.raises(Rejected):
            verify(verify_witness, problem, weights)
    with pytest.raises(Rejected):
        verify(verify_witness, problem.replace(C=1), [half, half, 1])


@pytest.mark.parametrize("C", [0.01, 1, 100, math.inf])
@pytest.mark.parametrize("shrink", [Fraction(1, 10), Fraction(1, 1000), Fraction(1, 10**6)])
@pytest.mark.parametrize(
    "problem",
    [
        Problem(X, Y, kernel="poly", degree=2, gamma=1, coef0=1),
        Problem([[1], [1000], [-1]], [1, 1, -1]),  # the error in f is that in w, times 1,000
    ],
)
def test_bounds_from_a_poor_alpha_still_hold_the_exact_optimum(problem, C, shrink):
    problem = problem.replace(C=C)
    exact = qp_svm.solve(problem).exact
    bounds = verify(enclose, problem, [a * (1 - shrink) for a in exact.alpha])
    assert fraction(bounds.dual) < exact.objective <= fraction(bounds.primal)
    gradient = problem.y - floats(exact.decision_values) + float(exact.b)
    assert 0 < np.abs(floats(bounds.gradient) - gradient).max() <= float(bounds.error)
    for end, true_end in zip(bounds.multipliers[0], exact.b_interval, strict=True):
        assert abs(fraction(end) - true_end) <= fraction(bounds.error)
