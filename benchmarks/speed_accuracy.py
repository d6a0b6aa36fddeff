"""Recompute an answer's KKT violation from the data, with code that no solver shares."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import compute_sample_weight


def violation(
    estimator: str,
    settings: dict[str, Any],
    model: Any,
    X: Any,
    y: np.ndarray,
    weight: np.ndarray | None = None,
    most_pairs: int | None = None,
) -> float:
    """Return the violation of the worst pair of rows, on the scale of the model's own f.

    If there are more than `most_pairs` pairs of classes, only that many are checked, evenly spaced.
    """
    if estimator == "penalised":  # with no Σβ = 0, a single variable can violate
        coef, y = model.dual_coef, np.where(y == y.max(), 1, -1)
        top, bottom = _extremes(y - X @ (coef @ X) - coef.sum(), coef, y, settings["C"])
        return max(top, 0) - min(bottom, 0)
    worst, weight = 0.0, np.ones(len(y)) if weight is None else weight
    if settings.get("class_weight") and estimator == "SVC":
        weight = weight * compute_sample_weight(settings["class_weight"], y)
    for rows, target, coef in _functions(estimator, model, y, most_pairs):
        g = _kernel_sum(X, rows, coef, settings)
        for group in _groups(estimator, settings, target, coef, g, weight[rows]):
            top, bottom = _extremes(*group)
            worst = max(worst, top - bottom)
    return worst


def _functions(
    estimator: str, model: Any, y: np.ndarray, most_pairs: int | None
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the rows, the labels or targets, and the coefficients of each decision function."""
    given = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
    coef = np.zeros((len(given), len(y)))
    coef[:, model.support_] = given
    if "SVC" not in estimator:
        yield np.arange(len(y)), y, coef[0]
        return
    classes, places = np.unique(y, return_inverse=True)
    pairs = list(combinations(range(len(classes)), 2))
    for earlier, later in pairs[:: 1 + (len(pairs) - 1) // (most_pairs or len(pairs))]:
        rows = np.flatnonzero((places == earlier) | (places == later))
        signs = np.where(places[rows] == later, 1, -1)
        yield rows, signs, signs * np.abs(coef[np.where(signs > 0, earlier, later - 1), rows])


def _kernel_sum(X: Any, rows: np.ndarray, coef: np.ndarray, settings: dict[str, Any]) -> np.ndarray:
    kernel, support = settings.get("kernel", "rbf"), np.flatnonzero(coef)
    if kernel == "precomputed":
        return X[np.ix_(rows, rows[support])] @ coef[support]
    X = X[rows]
    if kernel == "linear" or not len(support):
        return X @ (coef @ X)
    if not callable(kernel):
        named = {name: settings[name] for name in ("gamma", "degree", "coef0") if name in settings}
        kernel = partial(pairwise_kernels, metric=kernel, filter_params=True, **named)
    X = X.toarray() if sparse.issparse(X) and X.shape[1] < 1000 else X
    vectors, starts = X[support], range(0, len(rows), 512)
    return np.concatenate([kernel(X[k : k + 512], vectors) @ coef[support] for k in starts])


def _groups(
    estimator: str, settings: dict[str, Any], y: Any, coef: Any, g: Any, weight: Any
) -> list[Any]:
    """Return the gradients, β, signs and upper bounds for each sum constraint of the dual."""
    if estimator == "OneClassSVM":
        return [(-g, coef, 1, weight)]
    # The coefficients were divided by ρ. Σα = νn lets us recover ρ.
    if estimator == "NuSVC":
        cap = weight * np.abs(coef).sum() / (settings["nu"] * weight.sum())
        return [(-g[y == sign], coef[y == sign], sign, cap[y == sign]) for sign in (1, -1)]
    cap = settings["C"] * weight
    if estimator == "SVC":
        return [(y - g, coef, y, cap)]
    beta, signs = np.array([coef.clip(min=0), coef.clip(max=0)]), np.array([[1], [-1]])
    if estimator == "SVR":
        return [(y - g - signs * settings["epsilon"], beta, signs, cap)]
    return [(y - g, beta[k], signs[k], cap) for k in range(2)]


def _extremes(gradient: Any, beta: Any, signs: Any, cap: Any) -> tuple[float, float]:
    # Some solvers leave α a rounding error away from its bound.
    below_cap, above_0 = np.abs(beta) < cap * (1 - 1e-10), np.abs(beta) > cap * 1e-12
    rises, falls = np.where(signs > 0, below_cap, above_0), np.where(signs > 0, above_0, below_cap)
    return gradient[rises].max(initial=-np.inf), gradient[falls].min(initial=np.inf)
