"""Proofs in rational arithmetic: that β is optimal, or that no hard margin exists."""

from __future__ import annotations

from typing import Any

import numpy as np

from qp_svm.data.arrays import Mask, Objects
from qp_svm.data.rationals import rationals
from qp_svm.formulations import Interval, StandardForm
from qp_svm.proof.eigenvalue import is_proved_convex
from qp_svm.proof.kernel import PreciseKernel


class Rejected(Exception):
    """A candidate failed the named condition."""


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

    The conditions are that β_k can rise ⇒ gradient_k ≤ λ, and β_k can fall ⇒ gradient_k ≥ λ. For
    C-SVC, λ is b and they read α_i < C_i ⇒ y_i f(x_i) ≥ 1, and α_i > 0 ⇒ y_i f(x_i) ≤ 1.

    With a feasible β and a positive semidefinite kernel the problem is convex, so they prove the
    optimum; and any optimal λ meets them with any optimal β.
    """
    require(kernel.is_rational and is_proved_convex(kernel), "a rational, convex problem")
    beta = rationals(beta)
    verify_feasible(form, beta)
    gradient = form.p - kernel.Q_times(form, beta)
    return gradient, _multipliers(form, gradient, *form.movable(beta))


def verify_piece(
    kernel: PreciseKernel, ends: list[tuple[StandardForm, Objects]]
) -> tuple[Mask, Mask]:
    """Check that β is optimal on the whole line between two forms, which differ only in C.

    Return where β can rise between them, and where it can fall. The KKT conditions for those
    variables are linear in β, λ and C: so if the same ones hold at both ends, they hold between.
    For an endless line, the second form has p = 0 and the weights as caps, and its β is the slope.
    """
    (first, first_beta), (last, last_beta) = ends
    can_rise, can_fall = np.logical_or(first.movable(first_beta), last.movable(last_beta))
    for form, beta in ends:
        gradient, _ = verify_optimum(kernel, form, beta)
        _multipliers(last, gradient, can_rise, can_fall)  # at C = 0, `first` has no members
    return can_rise, can_fall


def _multipliers(
    form: StandardForm, gradient: Objects, can_rise: Mask, can_fall: Mask
) -> list[Interval]:
    """For each group, the λ that meet the KKT conditions. There must be one."""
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
    """Check that the dual grows without end along this β, so that no hard margin exists.

    Every multiple of β is feasible, Qβ = 0 and p·β > 0. For C-SVC that names a point in both
    classes' convex hulls: Σ α_i y_i f(x_i) = 0 for every w and b, where a hard margin would make
    it at least Σ α_i.
    """
    beta = rationals(ray)
    require(form.is_hard and not any(form.sums), "every multiple of β is feasible")
    verify_feasible(form, beta)
    require(form.p @ beta > 0, "p·β > 0")
    require(form.c * beta.sum() == 0, "cΣβ = 0")
    at_each_point = rationals([0] * kernel.problem.n_rows)
    np.add.at(at_each_point, kernel.problem.first_copy[form.rows], beta)
    if any(at_each_point):  # else equal rows cancel, whatever the kernel
        require(kernel.is_rational and not any(kernel.times(at_each_point)), "Kβ = 0")
