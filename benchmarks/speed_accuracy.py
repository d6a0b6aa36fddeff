"""The violation of an answer, recomputed from the data by code that owes nothing to a solver."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel


def violation(estimator: str, settings: dict[str, Any], model: Any, X: Any, y: np.ndarray) -> float:
    """That of the most violating pair, in the units of the model's own f."""
    if estimator == "penalised":  # with no Σβ = 0, a single variable can violate
        coef, y = model.dual_coef, np.where(y == y.max(), 1, -1)
        top, bottom = _extremes(y - X @ (coef @ X) - coef.sum(), coef, y, settings["C"])
        return max(top, 0) - min(bottom, 0)
    worst = 0.0
    for rows, target, coef in _functions(estimator, model, y):
        g = _kernel_sum(X[rows], coef, settings.get("gamma"))
        for group in _groups(estimator, settings, target, coef, g):
            top, bottom = _extremes(*group)
            worst = max(worst, top - bottom)
    return worst


def _functions(estimator: str, model: Any, y: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Each f's rows, labels or targets, and coefficients, from scikit-learn's layout."""
    given = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
    coef = np.zeros((len(given), len(y)))
    coef[:, model.support_] = given
    if "SVC" not in estimator:
        yield np.arange(len(y)), y, coef[0]
        return
    classes, places = np.unique(y, return_inverse=True)
    for earlier, later in combinations(range(len(classes)), 2):
        rows = np.flatnonzero((places == earlier) | (places == later))
        signs = np.where(places[rows] == later, 1, -1)
        yield rows, signs, signs * np.abs(coef[np.where(signs > 0, earlier, later - 1), rows])


def _kernel_sum(X: Any, coef: np.ndarray, gamma: float | None) -> np.ndarray:
    if gamma is None:
        return X @ (coef @ X)
    X, support = X.toarray(), np.flatnonzero(coef)
    tiles = np.array_split(X, 1 + len(X) // 512)
    return np.concatenate([rbf_kernel(Z, X[support], gamma) @ coef[support] for Z in tiles])


def _groups(estimator: str, settings: dict[str, Any], y: Any, coef: Any, g: Any) -> list[Any]:
    """For each sum constraint of the dual: its variables' gradients, β, signs and cap."""
    if estimator == "SVC":
        return [(y - g, coef, y, settings["C"])]
    if estimator == "OneClassSVM":
        return [(-g, coef, 1, 1)]
    if estimator == "NuSVC":  # Σα = νn tells the ρ that the coefficients were divided by
        cap = np.abs(coef).sum() / (settings["nu"] * len(y))
        return [(-g[y == sign], coef[y == sign], sign, cap) for sign in (1, -1)]
    beta, signs = np.array([coef.clip(min=0), coef.clip(max=0)]), np.array([[1], [-1]])
    if estimator == "SVR":
        return [(y - g - signs * settings["epsilon"], beta, signs, settings["C"])]
    return [(y - g, beta[k], signs[k], settings["C"]) for k in range(2)]


def _extremes(gradient: Any, beta: Any, signs: Any, cap: float) -> tuple[float, float]:
    # Some solvers leave α a rounding error away from its bound.
    below_cap, above_0 = np.abs(beta) < cap * (1 - 1e-10), np.abs(beta) > cap * 1e-12
    rises, falls = np.where(signs > 0, below_cap, above_0), np.where(signs > 0, above_0, below_cap)
    return gradient[rises].max(initial=-np.inf), gradient[falls].min(initial=np.inf)
