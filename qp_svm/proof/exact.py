"""Prove, in exact fractions, that β is optimal or that no hard margin exists."""

from __future__ import annotations

from typing import Any

import numpy as np

from qp_svm.data.arrays import Mask, Objects
from qp_svm.data.rationals import rationals
from qp_svm.formulations import Interval, StandardForm
from qp_svm.proof.eigenvalue import is_proved_convex
from qp_svm.proof.kernel import PreciseKernel


class Rejected(Exception):
    """A candidate for the optimum failed a check. The message names the condition."""


def require(holds: Any, condition: str) -> None:
    if not holds:
        raise Rejected(condition)


def verify_feasible(form: StandardForm, beta: Objects) -> None:
    alpha = form.sign * beta
    require((alpha >= 0).all(), "α ≥ 0")
    require((alpha <= form.cap).all() if form.capped else not any(alpha[~form.active]), "α ≤ cap")
    for k, s in zip(form.members, form.sums, strict=True):
        require(beta[k].sum() == s, "Σβ = s on each group")


def verify_optimum(
    kernel: PreciseKernel, form: StandardForm, beta: Any
) -> tuple[Objects, list[Interval]]:
    """Check the KKT conditions. Return the gradient p − Qβ, and each group's optimal λ.

    The conditions are: β_k can rise ⇒ gradient_k ≤ λ, and β_k can fall ⇒ gradient_k ≥ λ. For C-SVC,
    λ is b, and they mean α_i < C_i ⇒ y_i f(x_i) ≥ 1, and α_i > 0 ⇒ y_i f(x_i) ≤ 1.

    A positive semidefinite kernel makes the problem convex, so a feasible β that meets them is
    optimal. Every optimal λ meets them with every optimal β, so we find all the optimal λ.
    """
    require(kernel.is_rational and is_proved_convex(kernel), "a rational, convex problem")
    beta = rationals(beta)
    verify_feasible(form, beta)
    gradient = form.p - kernel.Q_times(form, beta)
    return gradient, _multipliers(form, gradient, *form.movable(beta))


def verify_piece(
    kernel: PreciseKernel, ends: list[tuple[StandardForm, Objects]]
) -> tuple[Mask, Mask]:
    """Check that β is optimal for every C in an interval, where β is a straight line in C.

    `ends` holds the dual and its β at both ends. Return where β can rise inside the interval, and
    where it can fall. The KKT conditions are linear in β, λ and C. So if the same conditions hold
    at both ends, they also hold in between.

    If the interval goes on to C = ∞, the second dual has p = 0 and the row weights as its upper
    bounds, and its β is the slope of the line.
    """
    (first, first_beta), (last, last_beta) = ends
    can_rise, can_fall = np.logical_or(first.movable(first_beta), last.movable(last_beta))
    for form, beta in ends:
        gradient, _ = verify_optimum(kernel, form, beta)
        # Use the groups of `last`: at C = 0, every variable of `first` is fixed at 0.
        _multipliers(last, gradient, can_rise, can_fall)
    return can_rise, can_fall


def _multipliers(
    form: StandardForm, gradient: Objects, can_rise: Mask, can_fall: Mask
) -> list[Interval]:
    """Return each group's interval of λ that meet the KKT conditions. Raise `Rejected` if empty."""
    if not form.sums:
        require((gradient[can_rise] <= 0).all(), "β_k can rise ⇒ gradient_k ≤ 0")
        require((gradient[can_fall] >= 0).all(), "β_k can fall ⇒ gradient_k ≥ 0")
    intervals = []
    for k in form.members:
        low = max(gradient[k[can_rise[k]]], default=None)
        high = min(gradient[k[can_fall[k]]], default=None)
        require(low is None or high is None or low <= high, "one λ suits the whole group")
        intervals.append((low, high))
    return intervals


def verify_witness(kernel: PreciseKernel, form: StandardForm, ray: Any) -> None:
    """Check that `ray` proves that no hard margin exists.

    The ray is a β with Qβ = 0 and p·β > 0, whose positive multiples are all feasible. So the dual
    objective grows without limit along it. For C-SVC, it gives a point in the convex hulls of both
    classes. Then Σ α_i y_i f(x_i) = 0 for every w and b, but a hard margin needs that sum ≥ Σ α_i.
    """
    beta = rationals(ray)
    require(form.is_hard and not any(form.sums), "every multiple of β is feasible")
    verify_feasible(form, beta)
    require(form.p @ beta > 0, "p·β > 0")
    require(form.c * beta.sum() == 0, "cΣβ = 0")
    at_each_point = rationals([0] * kernel.problem.n_rows)
    np.add.at(at_each_point, kernel.problem.first_copy[form.rows], beta)
    if any(at_each_point):  # If all are 0, equal rows cancel, and Kβ = 0 for every kernel.
        require(kernel.is_rational and not any(kernel.times(at_each_point)), "Kβ = 0")
