"""How well one way of reading an answer's arrays fits the problem."""

import math
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.kernels import kernel_sum
from validation.answers.support import alpha_from_support

Reading = dict[str, Any]  # arrays under the names of an answer's parts


def cost(problem: Problem, reading: Reading) -> float:
    """The primal objective of the worst classifier that a reading implies."""
    models = []
    if "w" in reading:
        w = reading["w"].ravel()
        models.append((problem.X @ w, w @ w))
    if name := next((name for name in ("alpha", "dual_coef") if name in reading), None):
        alpha = reading[name].ravel()
        if "support_vectors" in reading:
            try:
                vectors = reading["support_vectors"]
                alpha = alpha_from_support(problem, alpha, name == "dual_coef", vectors, None)
            except BadInput:
                return math.inf
        g = kernel_sum(problem, alpha * problem.y) if np.isfinite(alpha).all() else alpha
        models.append((g, (alpha * problem.y) @ g))
    costs = [_primal(problem, g, norm_squared, reading.get("b")) for g, norm_squared in models]
    # Rounded, so that readings which give the same classifier tie and the first is kept.
    return float(f"{max(costs):.9g}") if np.isfinite(costs).all() else math.inf


def _primal(problem: Problem, g: np.ndarray, norm_squared: float, b: np.ndarray | None) -> float:
    y = problem.y
    # A hard margin is priced by how far the nearest row is from margin 1.
    hard = math.isinf(problem.C)
    choices = np.quantile(y - g, np.linspace(0, 1, 33), method="nearest") if b is None else b.flat
    costs = []
    for intercept in choices:
        slack = 1 - y * (g + intercept)
        if hard:
            costs.append(abs(slack[problem.upper > 0].max()))
        else:
            costs.append(norm_squared / 2 + problem.upper @ np.maximum(slack, 0))
    return float(min(costs))
