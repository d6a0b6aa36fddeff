"""Small, degenerate problems always end in a proof, which plain fractions confirm.

Set GRID_CASES to run more of them.
"""

import math
import os
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import qp_svm

CASES = int(os.environ.get("GRID_CASES", "400"))
BATCH = 100


def grid_problem(seed):
    rng = random.Random(seed)
    n, d, span = rng.randint(2, 12), rng.randint(1, 3), rng.choice([0, 1, 1, 2, 2, 3, 5])
    scales = rng.choice([[1] * d, [1] * d, [1000] * d, [1000] + [1] * (d - 1)])
    X = [[rng.randint(-span, span) * scale for scale in scales] for _ in range(n)]
    noisy = rng.random() < 0.6
    y = [1, -1] + [rng.choice([1, -1]) if noisy else 1 if x[0] > 0 else -1 for x in X[2:]]
    if not noisy:
        X[0][0], X[1][0] = abs(X[0][0]) + 1, -abs(X[1][0])
    options = {"C": rng.choice([0.01, 0.1, 1, 2, 10, 1000, 1e6, math.inf, math.inf])}
    if rng.random() < 0.3:
        options |= {"kernel": "poly", "gamma": rng.choice([1, 0.5])}
        options |= {"degree": rng.choice([2, 3]), "coef0": rng.choice([0, 1])}
    if rng.random() < 0.25:
        options["sample_weight"] = [1, 2] + [rng.choice([0, 0.5, 1, 3]) for _ in X[2:]]
    return X, y, options


def plain(X, options):
    """The Gram matrix and each row's C, with none of the product's code."""
    K = [[Fraction(sum(a * b for a, b in zip(x, z, strict=True))) for z in X] for x in X]
    if "kernel" in options:
        gamma, coef0, degree = Fraction(options["gamma"]), options["coef0"], options["degree"]
        K = [[(gamma * k + coef0) ** degree for k in row] for row in K]
    C = math.inf if options["C"] == math.inf else Fraction(str(options["C"]))
    weights = options.get("sample_weight", [1] * len(X))
    return np.array(K), [C * Fraction(weight) if weight else 0 for weight in weights]


def is_optimal(K, y, C, alpha, b):
    alpha, y = np.array(alpha), np.array(y)
    margins = y * (K @ (alpha * y) + b)
    return alpha @ y == 0 and all(
        0 <= a <= c and (a == c or m >= 1) and (a == 0 or m <= 1)
        for a, c, m in zip(alpha, C, margins, strict=True)
    )


def confirm(seed):
    X, y, options = grid_problem(seed)
    K, C = plain(X, options)
    try:
        truth = qp_svm.solve(qp_svm.Problem(X, y, **options))
    except qp_svm.NotSeparable as error:
        weights, signs = np.array(error.exact_weights), np.array(y)
        assert options["C"] == math.inf
        assert all(0 <= weight <= c for weight, c in zip(weights, C, strict=True))
        assert weights[signs > 0].sum() == weights[signs < 0].sum() == 1
        assert not any(K @ (weights * signs))
        return
    assert truth.proof == "exact"
    alpha, (low, high), speck = truth.exact.alpha, truth.exact.b_interval, Fraction(1, 10**40)
    assert is_optimal(K, y, C, alpha, low) and is_optimal(K, y, C, alpha, high)
    assert not is_optimal(K, y, C, alpha, low - speck)
    assert not is_optimal(K, y, C, alpha, high + speck)
    coef = np.array(alpha) * y
    assert truth.exact.objective == sum(alpha) - coef @ K @ coef / 2

    ranges, anywhere = truth.exact_alpha_range(), [None] * len(y)
    assert truth.alpha_unique == all(least == most for least, most in ranges)
    for i, (least, most) in enumerate(ranges):
        for end in {least, most} - {alpha[i]}:
            pinned = [end if row == i else None for row in range(len(y))]
            other = truth.optimum_within(pinned, pinned)
            assert other[i] == end and is_optimal(K, y, C, other, low)
        beyond = [most + speck if row == i else None for row in range(len(y))]
        assert truth.optimum_within(beyond, anywhere) is None


@pytest.mark.parametrize("first", range(0, CASES, BATCH))
def test_every_grid_problem_ends_in_a_proof_or_a_witness(first):
    for seed in range(first, first + BATCH):
        try:
            confirm(seed)
        except Exception as error:
            error.add_note(f"seed {seed}: {grid_problem(seed)}")
            raise


def test_ranges_and_nearest_optima_agree_with_an_independent_linear_program():
    compared = 0
    for seed in range(300):
        X, y, options = grid_problem(seed)
        if np.abs(X).max() > 5 or not 0.1 <= options["C"] <= 10:
            continue
        K, C = plain(X, options)
        truth, n = qp_svm.solve(qp_svm.Problem(X, y, **options)), len(y)
        # The optima are the feasible α with the same Qα and the same Σα.
        A = np.vstack([K.astype(float) * y, y, np.ones(n)])
        same = {"A_eq": A, "b_eq": A @ truth.alpha, "bounds": [(0, float(c)) for c in C]}
        ends = [[s * linprog(s * unit, **same).fun for s in (1, -1)] for unit in np.eye(n)]
        np.testing.assert_allclose(truth.alpha_range(), ends, atol=1e-6)

        target = truth.alpha + np.random.default_rng(seed).normal(size=n)
        distance = linprog(
            [0] * n + [1],
            A_ub=np.column_stack([np.vstack([np.eye(n), -np.eye(n)]), -np.ones(2 * n)]),
            b_ub=[*target, *-target],
            A_eq=np.column_stack([A, np.zeros(len(A))]),
            b_eq=same["b_eq"],
            bounds=[*same["bounds"], (0, None)],
        ).fun
        nearest = truth.nearest_optimum(target)
        assert np.abs(nearest - target).max() == pytest.approx(distance, abs=1e-6)
        np.testing.assert_allclose(A @ nearest, same["b_eq"], atol=1e-6)
        compared += not truth.alpha_unique
    assert compared >= 10
