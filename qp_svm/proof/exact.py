"""Proofs in rational arithmetic: that α and b are optimal, or that no hard margin exists."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import fmpq

from qp_svm.arrays import Objects
from qp_svm.problem import Problem
from qp_svm.proof.eigenvalue import is_proved_convex
from qp_svm.proof.kernel import precise_kernel
from qp_svm.proof.rationals import rational, rationals


class Rejected(Exception):
    """A candidate failed the named condition."""


def require(holds: Any, condition: str) -> None:
    if not holds:
        raise Rejected(condition)


def verify_feasible(problem: Problem, alpha: Objects) -> None:
    """0 ≤ α_i ≤ C_i and Σ α_i y_i = 0."""
    for i, (alpha_i, C_i) in enumerate(zip(alpha, problem.exact.upper, strict=True), 1):
        require(alpha_i >= 0 and (C_i is None or alpha_i <= rational(C_i)), f"0 ≤ α_{i} ≤ C")
    require(alpha @ problem.y.astype(int) == 0, "Σ α_i y_i = 0")


def verify_optimum(problem: Problem, alpha: Any, b: Any) -> tuple[Objects, fmpq, fmpq]:
    """Check the KKT conditions. Return f on the rows, and the least and greatest optimal b.

    With f(x_i) = Σ_j α_j y_j K(x_i, x_j) + b, the conditions are α_i < C_i ⇒ y_i f(x_i) ≥ 1 and
    α_i > 0 ⇒ y_i f(x_i) ≤ 1. With a feasible α and a positive semidefinite kernel the problem is
    convex, so they prove the optimum; and any optimal b meets them with any optimal α.
    """
    kernel = precise_kernel(problem)
    require(kernel.is_rational and is_proved_convex(problem), "a rational, convex problem")
    alpha, b, y = rationals(alpha), rational(b), problem.y.astype(int)
    verify_feasible(problem, alpha)
    f = kernel.times(alpha * y) + b
    room: dict[int, list[fmpq]] = {-1: [], 1: []}  # how far each condition lets b fall, or rise
    rows = zip(alpha, problem.exact.upper, y.tolist(), y * f, strict=True)
    for i, (alpha_i, C_i, y_i, margin) in enumerate(rows, 1):
        if C_i is None or alpha_i < rational(C_i):
            require(margin >= 1, f"α_{i} < C ⇒ y f(x_{i}) ≥ 1")
            room[-y_i].append(margin - 1)
        if alpha_i > 0:
            require(margin <= 1, f"α_{i} > 0 ⇒ y f(x_{i}) ≤ 1")
            room[y_i].append(1 - margin)
    return f, b - min(room[-1]), b + min(room[1])


def verify_witness(problem: Problem, weights: Any) -> None:
    """Check that the weights λ name one point in both classes' convex hulls.

    λ ≥ 0, Σ λ_i = 1 in each class, and Σ λ_i y_i φ(x_i) = 0. Then Σ λ_i y_i f(x_i) = 0 for every
    w and b, where a hard margin would make it at least 2.
    """
    weights, y = rationals(weights), problem.y.astype(int)
    require((weights >= 0).all() and not any(weights[problem.upper == 0]), "λ ≥ 0 on weighted rows")
    require(weights[y > 0].sum() == 1 == weights[y < 0].sum(), "Σ λ_i = 1 in each class")
    at_each_point = rationals([0] * len(y))
    np.add.at(at_each_point, problem.first_copy, weights * y)
    if any(at_each_point):  # else equal rows cancel, whatever the kernel
        kernel = precise_kernel(problem)
        require(kernel.is_rational and not any(kernel.times(weights * y)), "Σ λ_i y_i φ(x_i) = 0")
