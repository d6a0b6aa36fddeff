"""The gaps, recomputed in decimals by code that shares nothing with the harness."""

from decimal import Decimal

import numpy as np
import pytest

from validation import check, suite
from validation.verdict import truth_of


def decimals(values):
    return np.vectorize(lambda value: Decimal(repr(float(value))), otypes=[object])(values)


def expansion(problem, alpha):
    """Σ_j α_j y_j K(x_j, x) at every row."""
    X, coef = decimals(problem.X), decimals(alpha * problem.y)
    gamma, coef0 = decimals([problem.gamma, problem.coef0])
    if problem.kernel == "linear":
        return X @ (coef @ X)
    total = 0 * coef
    for j in np.flatnonzero(alpha):
        if problem.kernel == "poly":
            total += coef[j] * (gamma * (X @ X[j]) + coef0) ** problem.degree
        else:
            total += coef[j] * np.exp(-gamma * ((X - X[j]) ** 2).sum(axis=1))
    return total


def errors(problem, answer, best):
    """How far an answer is from the optimality conditions, and from the classifier `best`."""
    y, C, A, rows = problem.y, problem.upper, best.alpha.max(), problem.upper > 0
    alpha = answer["alpha"]
    f = expansion(problem, alpha) + decimals(answer["b"])[()]
    moved = np.clip(alpha / A - (y * f.astype(float) - 1), 0, C / A)
    found = {
        "box": max(-alpha.min(), (alpha - C).max(), 0) / A,
        "equality": abs(float(decimals(alpha * y).sum())) / A,
        "kkt": abs(alpha / A - moved).max(),
    }
    best_g = expansion(problem, best.alpha)
    offset = (f - best_g).astype(float)[rows]
    b = np.clip((offset.min() + offset.max()) / 2, *best.b_interval)
    size = np.maximum(abs(best_g.astype(float) + best.b), 1)[rows]
    if best.w_norm:
        error = (alpha - best.alpha) * y
        squared = decimals(error) @ expansion(problem, error * y)
        found["w"] = float(abs(squared).sqrt()) / best.w_norm
    return found | {"decision": (abs(offset - b) / size).max()}


@pytest.mark.parametrize("name", ["linear-overlap", "rbf-no-free-vector", "poly-cubic"])
def test_recomputed_errors_match_the_gaps(name):
    problem = suite(name=name)[0].problem
    truth = truth_of(problem)
    assert max(errors(problem, {"alpha": truth.alpha, "b": truth.b}, truth).values()) < 1e-12
    spoilt = {"alpha": truth.alpha * (1.1 + problem.y / 20), "b": truth.b + 1}
    gaps = check(problem, spoilt, diagnose=False).gaps
    for gap, error in errors(problem, spoilt, truth).items():
        assert error > 1e-2 and error == pytest.approx(gaps[gap].value, rel=1e-6)
