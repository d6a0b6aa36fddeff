"""Prove narrow bounds on the optimum from a feasible β. docs/proof.md has the argument.

It uses ball arithmetic: each number is a midpoint with a proved bound on its error.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, fmpq

from qp_svm.data.arrays import Objects
from qp_svm.data.rationals import rational, rationals, working_precision
from qp_svm.formulations import Interval, StandardForm
from qp_svm.formulations.standard import middle
from qp_svm.proof.eigenvalue import is_proved_convex
from qp_svm.proof.exact import require, verify_feasible
from qp_svm.proof.kernel import PreciseKernel

ENCLOSURE_WIDTH = fmpq(1, 10**20)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Proved bounds on the optimum β*. The optimal objective is between `dual` and `primal`.

    With Δ = β − β*, ‖w − w*‖ ≤ √(ΔᵀQΔ) ≤ `w_error`. Each entry of the gradient, and each end of
    each multiplier λ's interval, is within `error` of its value at the optimum.
    """

    dual: fmpq
    primal: fmpq
    w_error: fmpq
    gradient: Objects
    multipliers: list[Interval]
    error: fmpq

    @property
    def are_narrow(self) -> bool:
        may_be_0 = self.dual <= 0 <= self.primal
        size = 1 if may_be_0 else min(max(abs(self.primal), abs(self.dual)), fmpq(1))
        return bool(max(self.error, (self.primal - self.dual) / size) <= ENCLOSURE_WIDTH)


def enclose(kernel: PreciseKernel, form: StandardForm, beta: Any) -> Bounds:
    """Return proved bounds. Raise `Rejected` unless β is feasible and K is proved semidefinite."""
    require(is_proved_convex(kernel), "a convex problem")
    return bounds_if_convex(kernel, form, beta)


def bounds_if_convex(kernel: PreciseKernel, form: StandardForm, beta: Any) -> Bounds:
    """Bound the optimum by weak duality. The bounds are valid only if K is positive semidefinite.

    The optimal objective is between D(β) = p·β − ½ βᵀQβ and D(β) + G, where G is the duality gap.
    Let β* be an optimum, and Δ = β − β*. D(β) is at least ½ ΔᵀQΔ below the optimum, so ΔᵀQΔ ≤ 2G.
    By Cauchy–Schwarz, gradient_k is then within √(2G) √Q_kk of its value at the optimum.
    """
    beta = rationals(beta)
    verify_feasible(form, beta)
    with working_precision(kernel.precision):
        # Widen each bound by this tiny amount, because `rational` turns still smaller values into
        # 0.
        speck = arb(2) ** (-4 * kernel.precision)
        Q_beta = np.array([arb(value) for value in kernel.Q_times(form, beta)], dtype=object)
        balls = form.p - Q_beta
        gradient = rationals(balls)
        multipliers = form.best_multipliers(gradient)
        pull = form.sign * (balls - form.at_each_variable(map(middle, multipliers)))

        curvature = beta @ Q_beta + arb(0, speck)
        D = form.p @ beta - curvature / 2
        P = _hard_primal(form, pull, curvature) if form.is_hard else D + _gap(form, beta, pull)
        w_error = ((2 * (P - D)).upper().max(arb(0)) + speck).sqrt()
        d = 0 if form.d is None else form.d.max()
        longest = arb(kernel.largest_diagonal(form.rows[form.active]) + form.c + d).sqrt()
        error = w_error * longest + max(abs(ball).upper() for ball in balls - gradient)
        return Bounds(
            dual=rational(D.lower()),
            primal=rational(P.upper()),
            w_error=rational(w_error.upper()),
            gradient=gradient,
            multipliers=multipliers,
            error=rational(error.upper()),
        )


def _gap(form: StandardForm, beta: Objects, pull: Objects) -> arb:
    """Return the duality gap: the sum of what each α_k alone could add to the dual objective.

    `pull` is the rate at which raising each α_k raises the objective.
    """
    k = form.active
    alpha, rise = (form.sign * beta)[k], np.array([rate.max(arb(0)) for rate in pull[k]])
    fall = np.array([(-rate).max(arb(0)) for rate in pull[k]])
    if form.d is None:
        return (form.cap[k] - alpha) @ rise + alpha @ fall
    # With a squared loss, α has no upper bound, but the term −½ d Δ² limits the gain.
    return (rise * rise / (2 * form.d[k])).sum() + alpha @ fall


def _hard_primal(form: StandardForm, pull: Objects, w_squared: arb) -> arb:
    """Return ½‖w‖² after w and b are scaled so that the smallest y f is 1."""
    wanted = (form.sign * form.p)[form.active]
    require(not any(form.sums) and (wanted > 0).all(), "a hard margin")
    smallest = min(margin.lower() for margin in 1 - pull[form.active] / wanted)
    require(smallest > 0, "w and b separate the classes")
    return w_squared / 2 / smallest**2
