"""The textbook's definitions, in float64: margins, support vectors, and w and b from α."""

from __future__ import annotations

from typing import Any

import numpy as np

from qp_svm.arrays import Floats, Indices
from qp_svm.errors import BadInput
from qp_svm.kernels import kernel_sum
from qp_svm.problem import Problem

DUST = 1e-8  # of the largest α: an interior-point solver never returns exactly 0 or C


def functional_margins(X: Any, y: Any, w: Any, b: float) -> Floats:
    """y_i (w·x_i + b), for one row or for each of many. The labels are ±1."""
    X, y, w = (np.asarray(values, dtype=float) for values in (X, y, w))
    if w.ndim != 1 or X.shape != (*y.shape, len(w)):
        raise BadInput(f"the shapes do not fit: X {X.shape}, y {y.shape}, w {w.shape}")
    if (np.abs(y) != 1).any():
        raise BadInput("a margin needs labels of +1 and −1")
    return y * (X @ w + float(b))


def geometric_margins(X: Any, y: Any, w: Any, b: float) -> Floats:
    """y_i (w·x_i + b) / ‖w‖: the signed distance from the hyperplane."""
    if not np.any(w):
        raise BadInput("w = 0 defines no hyperplane, and so no geometric margin")
    return functional_margins(X, y, w, b) / np.linalg.norm(np.asarray(w, dtype=float))


def functional_margin(X: Any, y: Any, w: Any, b: float) -> float:
    """A data set's functional margin: the smallest of its rows'."""
    return float(functional_margins(X, y, w, b).min())


def geometric_margin(X: Any, y: Any, w: Any, b: float) -> float:
    """A data set's geometric margin: the smallest of its rows'."""
    return float(geometric_margins(X, y, w, b).min())


def support_vectors(alpha: Any, dust: float = DUST) -> Indices:
    """The rows with α_i > 0, not counting `dust` times the largest α."""
    alpha = np.asarray(alpha, dtype=float)
    return np.flatnonzero(alpha > dust * alpha.max())


def w_from_alpha(problem: Problem, alpha: Any) -> Floats:
    """w = Σ α_i y_i x_i."""
    if problem.kernel != "linear":
        raise BadInput(f"w is a vector only for the linear kernel, not {problem.kernel_name}")
    return (_one_per_row(problem, alpha) * problem.y) @ problem.X


def b_interval_from_alpha(problem: Problem, alpha: Any, dust: float = DUST) -> tuple[float, float]:
    """The b that the KKT conditions allow with an optimal α, as (low, high).

    Row i lies on the margin for b = t_i = y_i − Σ_j α_j y_j K(x_j, x_i). A row with α_i < C needs
    y_i b ≥ y_i t_i, and one with α_i > 0 needs y_i b ≤ y_i t_i, so a free row fixes b = t_i.
    """
    alpha, y, C = _one_per_row(problem, alpha), problem.y, problem.upper
    t = y - kernel_sum(problem, alpha * y)
    speck = dust * np.minimum(alpha.max(), C)
    below_C, above_0 = alpha < C - speck, (alpha > speck) & (C > 0)
    low = t[np.where(y > 0, below_C, above_0)].max(initial=-np.inf)
    high = t[np.where(y > 0, above_0, below_C)].min(initial=np.inf)
    return float(low), float(high)


def b_from_alpha(problem: Problem, alpha: Any, dust: float = DUST) -> float:
    """The middle of `b_interval_from_alpha`."""
    return sum(b_interval_from_alpha(problem, alpha, dust)) / 2


def decision_function(problem: Problem, alpha: Any, b: float, Z: Any = None) -> Floats:
    """f(z) = Σ α_i y_i K(x_i, z) + b, for the rows z of Z (by default the training rows)."""
    return kernel_sum(problem, _one_per_row(problem, alpha) * problem.y, Z) + float(b)


def classify(problem: Problem, alpha: Any, b: float, Z: Any = None) -> Floats:
    """sign f(z), where sign 0 is +1."""
    return np.where(decision_function(problem, alpha, b, Z) >= 0, 1.0, -1.0)


def _one_per_row(problem: Problem, alpha: Any) -> Floats:
    alpha = np.asarray(alpha, dtype=float)
    if alpha.shape != (problem.n_rows,):
        raise BadInput(f"α must have shape ({problem.n_rows},), not {alpha.shape}")
    return alpha
