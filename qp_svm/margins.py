"""The textbook's definitions, in float64: margins, support vectors, and w and b from α.

In this file, X has one row for each point, and y holds labels of ±1. `problem` is a two-class
C-SVC, and `alpha` has one value for each of its rows. An α that is very near 0 or C counts as equal
to it. `dust` is the relative tolerance for this.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from qp_svm.data.arrays import Floats, Indices
from qp_svm.errors import BadInput
from qp_svm.formulations.standard import rise_and_fall
from qp_svm.kernels import kernel_sum
from qp_svm.problem import Points, Problem, require_plain

# This is relative to the largest α. It is needed because an interior-point solver never returns
# exactly 0 or C.
DUST = 1e-8


def functional_margins(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float) -> Floats:
    """Return y_i (w·x_i + b), for one row or for each of many rows. The labels are ±1."""
    X, y, w = np.asarray(X, dtype=float), np.asarray(y, dtype=float), np.asarray(w, dtype=float)
    if w.ndim != 1 or X.shape != (*y.shape, len(w)):
        raise BadInput(f"the shapes do not fit: X {X.shape}, y {y.shape}, w {w.shape}")
    if (np.abs(y) != 1).any():
        raise BadInput("a margin needs labels of +1 and −1")
    return y * (X @ w + float(b))


def geometric_margins(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float) -> Floats:
    """Return y_i (w·x_i + b) / ‖w‖, each row's signed distance from the hyperplane."""
    if not np.any(w):
        raise BadInput("w = 0 defines no hyperplane, and so no geometric margin")
    return functional_margins(X, y, w, b) / np.linalg.norm(np.asarray(w, dtype=float))


def functional_margin(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float) -> float:
    """Return the functional margin of the data set, which is the smallest over its rows."""
    return float(functional_margins(X, y, w, b).min())


def geometric_margin(X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float) -> float:
    """Return the geometric margin of the data set, which is the smallest over its rows."""
    return float(geometric_margins(X, y, w, b).min())


def support_vectors(alpha: ArrayLike, dust: float = DUST) -> Indices:
    """Return the rows with α_i > 0. An α of at most `dust` × the largest α counts as 0."""
    alpha = np.asarray(alpha, dtype=float)
    return np.flatnonzero(alpha > dust * alpha.max())


def w_from_alpha(problem: Problem, alpha: ArrayLike) -> Floats:
    """w = Σ α_i y_i x_i."""
    if problem.kernel != "linear":
        raise BadInput(f"w is a vector only for the linear kernel, not {problem.kernel_name}")
    return (_one_per_row(problem, alpha) * problem.y) @ problem.X


def bounds_on_b(
    alpha: Floats, C: Floats, sign: ArrayLike, gradient: Floats, dust: float = DUST
) -> tuple[Floats, Floats]:
    """Return the least and the greatest b that each row's KKT condition allows.

    At an optimum, some b lies within the bounds of all the rows.
    """
    speck = dust * np.minimum(np.abs(alpha).max(), C)
    can_rise, can_fall = rise_and_fall(sign, (alpha > speck) & (C > 0), alpha < C - speck)
    return np.where(can_rise, gradient, -np.inf), np.where(can_fall, gradient, np.inf)


def b_interval_from_alpha(
    problem: Problem, alpha: ArrayLike, dust: float = DUST
) -> tuple[float, float]:
    """Return the interval (low, high) of b that the KKT conditions allow for an optimal α."""
    alpha, y = _one_per_row(problem, alpha), problem.y
    low, high = bounds_on_b(alpha, problem.upper, y, y - kernel_sum(problem, alpha * y), dust)
    return float(low.max()), float(high.min())


def b_from_alpha(problem: Problem, alpha: ArrayLike, dust: float = DUST) -> float:
    """The middle of `b_interval_from_alpha`."""
    return sum(b_interval_from_alpha(problem, alpha, dust)) / 2


def decision_function(
    problem: Problem, alpha: ArrayLike, b: float, Z: Points | None = None
) -> Floats:
    """f(z) = Σ α_i y_i K(x_i, z) + b, for the rows z of Z (by default the training rows)."""
    return kernel_sum(problem, _one_per_row(problem, alpha) * problem.y, Z) + float(b)


def classify(problem: Problem, alpha: ArrayLike, b: float, Z: Points | None = None) -> Floats:
    """Return the sign of f(z) for each row z of Z. If f(z) is 0, the sign is +1."""
    return np.where(decision_function(problem, alpha, b, Z) >= 0, 1.0, -1.0)


def _one_per_row(problem: Problem, alpha: ArrayLike) -> Floats:
    require_plain(problem, "qp_svm.margins")
    alpha = np.asarray(alpha, dtype=float)
    if alpha.shape != (problem.n_rows,):
        raise BadInput(f"α must have shape ({problem.n_rows},), not {alpha.shape}")
    return alpha
