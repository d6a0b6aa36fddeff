"""Prove bounds on the optimum in float64, with a bound on every rounding error.

Any β within its bounds can be used. docs/proof.md has the argument, with these symbols:

    G        the duality gap
    r        by how much β misses the dual's equalities
    N        the distance from β to an optimum β*, measured with the matrix Q
    shift    a bound on ‖δ‖, where δ is the change in w that rounding causes
    errors   e_k, the rounding error in each entry of the gradient
    longest  L, the largest ‖φ(x_k)‖

U is float64's relative rounding error. A "cap" is the upper bound on an α.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.formulations import Formulation, Interval, StandardForm
from qp_svm.formulations.standard import middle
from qp_svm.proof.exact import require
from qp_svm.proof.sums import LinearSums, U, kernel_sums

ROOM = 1 + 1e-6  # This factor covers the rounding in a sum of a few million terms that are all ≥ 0.
TINY = 1e-150  # Adding this to a bound covers any underflow. Its own square does not underflow.


@dataclass(frozen=True, eq=False)
class FloatBounds:
    """The bounds that `beta` proves, in floats. `Bounds` in enclosure.py explains the main fields.

    `g` (the kernel sums), `w` and `w_squared` are computed from `beta`. Each entry of g, and each
    end of each λ's interval, is within `error` of its optimal value, except for one constant. That
    constant is at most `offset_error`; it is added to g and subtracted from λ, so it cancels in f.
    `w_error` bounds the error of both w and √w_squared.
    """

    beta: Floats
    dual: float
    primal: float
    w_error: float
    gradient: Floats
    multipliers: list[Interval]
    error: float
    offset_error: float
    g: Floats
    w: Floats | None
    w_squared: float
    # The gradient's typical rounding error near the margin. A smaller KKT violation means nothing.
    noise: float


class FloatVerifier:
    """Proves bounds from a β. It keeps its last kernel sums, so a similar β is quick to check."""

    def __init__(self, formulation: Formulation) -> None:
        self.problem, self.form = formulation.problem, formulation.form
        self.exact_form = formulation.exact_form
        self.sums = kernel_sums(
            self.problem, bool(self.form.sums) and not sum(self.exact_form.sums)
        )
        self._coef = self._g = self._errors = np.zeros(self.problem.n_rows)

    def bound(self, beta: Floats) -> FloatBounds:
        """Return the bounds that β proves.

        Raise `Rejected` if it proves none. If an α equals its upper bound as a float, it is taken
        to be exactly at that bound.
        """
        form, sums, n = self.form, self.sums, self.problem.n_rows
        alpha = form.sign * beta
        require(((alpha >= 0) & (alpha <= form.upper) & np.isfinite(alpha)).all(), "0 ≤ α ≤ cap")
        coef, total, sizes = form.by_row(beta, n), _total(beta), form.by_row(alpha, n)
        shift = self._sum(coef)
        shift += self._sharpen_near_margin(beta, total, shift)
        g, root_c = self._g, math.sqrt(form.c) * (1 + 4 * U)
        longest = math.hypot(sums.lengths[form.rows[form.active]].max(), root_c)

        # The sums used rounded copies of the points, the upper bounds and c. Add that error.
        shift += sizes @ (sums.drift + 2 * U * sums.lengths) + 2 * U * root_c * sizes.sum()
        w_squared = _total(coef * g)
        w_squared_error = TINY + sizes @ (self._errors + 2 * U * np.abs(g) + longest * shift)
        w_norm = shift + math.sqrt(abs(w_squared) + w_squared_error)  # ≥ ‖w‖
        gradient, multipliers, pull, errors = self._gradient(beta, total)
        errors += (sums.drift * w_norm)[form.rows] + TINY
        # This bounds the gradient's error from the sums and from the shift of w together.
        e = errors[form.active].max() + longest * shift

        r = ROOM * sum(
            abs(math.fsum([*beta[k], -float(s)])) + U * (alpha[k].sum() + abs(float(s)))
            for k, s in zip(form.members, self.exact_form.sums, strict=True)
        )
        w_with_b = math.hypot(w_norm, root_c * (abs(total) + U * sizes.sum()))
        G = ROOM * _gap(form, alpha, pull, errors, longest * shift, w_with_b) + TINY
        # If β moves by N, the gradient moves by at most reach × N. N² includes only half of the
        # squared loss's term d, which is why `reach` has 2d.
        reach = longest if form.d is None else math.hypot(longest, math.sqrt(2 * form.d.max()))
        # This N solves the inequality N² ≤ G + N × shift + r (e + reach × N).
        N = ROOM * (math.sqrt(G + r * e) + shift + r * reach)
        error = ROOM * (reach * N + e)

        # The dual objective is D = ½ β·(p + gradient). With λ* as the optimal multiplier, the
        # optimal objective lies between D − |λ*| r and D + G + N × shift + |λ| r.
        D = _total(beta * (form.p + gradient)) / 2
        level = max((abs(middle(ends)) for ends in multipliers), default=0)
        blur = alpha @ (errors + longest * shift + 4 * U * (np.abs(form.p) + np.abs(gradient)))
        blur = ROOM * (blur + (level + error) * r) + TINY
        require(math.isfinite(error + blur + N * N), "bounds that float64 can hold")

        w, w_error, offset, offset_error = None, N + shift, 0.0, 0.0
        if isinstance(sums, LinearSums):
            w = sums.w(coef)[0]
            w_squared, (offset, offset_error) = _total(w * w), sums.offset(w, w_error)
        else:  # Turn the error of ‖w‖² into one of ‖w‖: |√a − √b| ≤ min(|a − b| / √a, √|a − b|).
            w_error += ROOM * w_squared_error / math.sqrt(max(w_squared, w_squared_error))
        if offset:  # Adding the offset to g and subtracting it from λ rounds both.
            error += 4 * U * (abs(offset) + np.abs(g[form.rows[form.active]]).max() + level)
        distance = np.abs(pull[form.active])
        return FloatBounds(
            beta,
            dual=D - blur,
            primal=D + blur + ROOM * (G + N * shift),
            w_error=w_error,
            gradient=gradient - offset,
            multipliers=[(_less(low, offset), _less(high, offset)) for low, high in multipliers],
            error=error,
            offset_error=ROOM * offset_error,
            g=g + offset,
            w=w,
            w_squared=w_squared,
            noise=float(np.median(errors[form.active][distance <= max(2 * error, distance.min())])),
        )

    def _sum(self, coef: Floats) -> float:
        """Update the kernel sums for these coefficients.

        Return a bound on the error this puts in w.
        """
        change = coef - self._coef
        is_near = np.abs(change).sum() < np.abs(coef).sum() / 4
        if is_near and self.sums.fine_error(coef) is not None:
            added, errors, shift = self.sums.coarse(change)
            self._g = self._g + added
            rounding = U * (
                np.abs(self._g) + self.sums.lengths * (np.abs(change) @ self.sums.lengths)
            )
            self._errors = self._errors + errors + rounding
        else:
            self._g, self._errors, shift = self.sums.coarse(coef)
        self._coef = coef
        return shift

    def _sharpen_near_margin(self, beta: Floats, total: float, shift: float) -> float:
        """Make the kernel sums more accurate near the margin, where errors widen the duality gap.

        Return the amount to add to `shift`, the bound on the rounding error of w.
        """
        form, sums, free = self.form, self.sums, self.form.is_free(beta)
        _, _, pull, errors = self._gradient(beta, total)
        if (least := sums.fine_error(self._coef)) is not None:
            rows = np.unique(form.rows[form.active & ((np.abs(pull) <= 4 * errors) | free)])
            rows = rows[self._errors[rows] > 4 * (least + U * np.abs(self._g))[rows]]
            self._g[rows] = sums.fine(rows, self._coef)
            self._errors[rows] = least[rows] + U * np.abs(self._g[rows])
        elif isinstance(sums, LinearSums) and form.d is None and (abs(pull) > errors)[free].any():
            # Rounding β moves the rows with a free α slightly off the margin. The proof allows any
            # small change δ of w, so we find one that moves them back.
            groups = [form.group[free] == g for g in range(len(form.sums))]
            delta = sums.least_change(form.rows[free], (form.sign * pull)[free], groups)
            if (size := ROOM * float(np.linalg.norm(delta))) <= shift:
                added, errors = sums.of_w(delta)
                self._g = self._g + added
                self._errors = self._errors + errors + U * np.abs(self._g)
                return size
        return 0.0

    def _gradient(
        self, beta: Floats, total: float
    ) -> tuple[Floats, list[Interval], Floats, Floats]:
        """Return the gradient, each group's best λ, `pull`, and a bound on the error of `pull`.

        pull_k = sign_k (gradient_k − λ) is the rate at which raising α_k raises the dual objective.
        """
        form, g = self.form, self._g[self.form.rows]
        ridge = 0.0 if form.d is None else form.d * beta
        gradient = form.p - (g + form.c * total + ridge)
        multipliers = self.exact_form.best_multipliers(gradient)
        level = form.at_each_variable(map(middle, multipliers))
        # Allow for a few roundings in p, c and d, and for a few more in the lines above.
        sizes = np.abs(form.p[form.active]).max() + abs(form.c * total) + np.abs(ridge)
        errors = self._errors[form.rows] + U * (8 * sizes + 4 * np.abs(g) + 2 * np.abs(level))
        return gradient, multipliers, form.sign * (gradient - level), errors


def _total(terms: Floats) -> float:
    """Add up the terms with only one rounding, at the end."""
    require(np.abs(terms).sum() < 1e300, "sums that float64 can hold")
    return math.fsum(terms)


def _less(end: float | None, offset: float) -> float | None:
    return None if end is None else float(end - offset)


def _gap(
    form: StandardForm, alpha: Floats, pull: Floats, errors: Floats, smooth: float, w_norm: float
) -> float:
    """Return a bound on the duality gap: the largest Σ pull_k Δα_k that keeps α within its bounds.

    pull_k is the rate at which raising α_k raises the dual. It may be wrong by `errors`, and by up
    to `smooth` more because w is rounded.
    """
    k = form.active
    alpha, rise, fall = alpha[k], np.maximum(pull + errors, 0)[k], np.maximum(errors - pull, 0)[k]
    if form.d is not None:  # With a squared loss, a step Δ gains pull Δ − ½ d Δ² ≤ pull² / 2d.
        return float(np.maximum(rise**2, fall**2 * (alpha > 0)) @ (0.5 / form.d[k]))
    if form.capped:
        room = np.where(alpha < form.cap[k], form.cap[k] * (1 + 2 * U) - alpha, 0)
        return float(np.maximum(room * rise, alpha * fall).sum())
    # For a hard margin, the optimum has Σα* = ‖w*‖². Our w is feasible after it is divided by its
    # smallest y f, so Σα* ≤ (‖w‖ / margin)².
    require((form.sign * form.p == 1).all() and not any(form.sums), "a hard margin")
    margin = 1 - rise.max() - smooth
    require(margin > 1e-3, "w and b separate the classes")
    return float((w_norm / margin) ** 2 * rise.max() + alpha @ fall)
