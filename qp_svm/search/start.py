"""The first guess: a literal program, on data scaled so that its solver has a fair chance."""

from __future__ import annotations

import inspect
import math

import numpy as np

from qp_svm.arrays import Floats
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.problem import Problem
from qp_svm.programs.hard_margin import hard_margin_primal
from qp_svm.programs.lagrange_dual import dual
from qp_svm.programs.soft_margin import soft_margin_primal
from qp_svm.search.floating import FloatArithmetic


def first_guess(floating: FloatArithmetic) -> Floats:
    """A feasible α, with each row that seems to belong at 0 or C put exactly there."""
    box = floating.box
    rows, alpha = np.flatnonzero(box.cap), np.zeros(len(box.y))
    y, cap = box.y[rows], box.cap[rows]
    # Dividing K by s² and multiplying C by s² multiplies α by s², and leaves f as it is.
    s = float(np.sqrt(np.mean(floating.lengths[rows] ** 2))) or 1.0
    C = math.inf if box.hard else cap.max() * s**2
    try:
        if floating.K is None:
            program = hard_margin_primal if box.hard else soft_margin_primal
            data, kernel = floating.X[rows] / s, "linear"
        else:
            program, data, kernel = dual, floating.K[np.ix_(rows, rows)] / s**2, "precomputed"
        scaled = Problem(data, y, C, kernel, sample_weight=cap / cap.max())
        found = inspect.unwrap(program)(scaled, "CLARABEL")  # its guards have been passed
    except (SolverFailed, BadInput):
        return alpha  # feasible too, only further to go

    alpha[rows] = np.clip(found.alpha / s**2, 0, math.inf if box.hard else cap)
    if not (alpha.max() > 0 and floating.can_hold(alpha)):
        return np.zeros_like(alpha)
    if found.w is None:
        beyond_margin = y * (found.b - floating.t(alpha)[rows])
    else:
        beyond_margin = y * (data @ found.w + found.b) - 1
    # At the optimum one of each pair, distance to a bound and distance to the margin, is 0.
    guess, unit = alpha[rows], alpha.max() if box.hard else np.minimum(alpha.max(), cap)
    guess = np.where(guess / unit < beyond_margin, 0, guess)
    alpha[rows] = guess if box.hard else np.where((cap - guess) / unit < -beyond_margin, cap, guess)
    return box.balanced(alpha)
