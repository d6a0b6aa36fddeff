import itertools
import math
from fractions import Fraction as F

import cvxpy as cp
import numpy as np
import pytest

from qp_svm import Problem, solve
from qp_svm.symmetric import symmetric


def test_the_corners_of_a_square_share_alike():
    corners = list(itertools.product([1, -1], repeat=2))
    truth = solve(Problem(corners, [x for x, _ in corners], C=math.inf))
    assert symmetric(truth).exact.alpha == [F(1, 4)] * 4


@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
def test_it_is_the_least_of_all_optima(intercept):
    random, changed = np.random.default_rng(1), 0
    for C in [F(1, 4), F(1, 2), 1, 5] * 6:
        X, y = random.integers(-1, 2, (12, 2)), np.resize([1, -1], 12)
        X[:7, 0] = y[:7]
        truth = solve(Problem(X, y, C=C, intercept=intercept))
        found = symmetric(truth)
        assert (found.exact.w, found.exact.b) == (truth.exact.w, truth.exact.b)
        changed += found.exact.alpha != truth.exact.alpha

        alpha = cp.Variable(12, nonneg=True)
        change = alpha - truth.alpha
        same = [(X.T * y) @ change == 0, cp.sum(change) == 0, alpha <= float(C)]
        same += [y @ change == 0] * (intercept != "none")
        cp.Problem(cp.Minimize(cp.sum_squares(alpha)), same).solve("CLARABEL")
        assert found.alpha == pytest.approx(alpha.value, abs=1e-3)
    assert changed > 5
