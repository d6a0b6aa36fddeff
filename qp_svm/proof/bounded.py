"""Bounds on the optimum from any β in the box, in float64 with every rounding bounded.

docs/proof.md has the argument, in the same symbols: G is the duality gap, r what β lacks of the
groups' sums, and N the distance from β to an optimum under Q. Its δ is at most `shift`, its e_k are
`errors`, and its L is `longest`.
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

ROOM = 1 + 1e-6  # for rounding sums of a few million terms, none negative
TINY = 1e-150  # more than underflow can take from a bound, and its square does not underflow


@dataclass(frozen=True, eq=False)
class FloatBounds:
    """As `Bounds`, for the `beta` given. `g`, `w` and `w_squared` are its own, as computed.

    Each of g, and each end of each λ, is within `error` of the optimum's, but for a constant of at
    most `offset_error` that λ and g have with opposite signs. `w_error` bounds √w_squared too.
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
    noise: float  # the gradient's typical error near the margin: a smaller violation means nothing


class FloatVerifier:
    """It keeps the last sums, so that a β near the last one costs little."""

    def __init__(self, formulation: Formulation) -> None:
        self.problem, self.form = formulation.problem, formulation.form
        self.exact_form = formulation.exact_form
        self.sums = kernel_sums(
            self.problem, bool(self.form.sums) and not sum(self.exact_form.sums)
        )
        self._coef = self._g = self._errors = np.zeros(self.problem.n_rows)

    def bound(self, beta: Floats) -> FloatBounds:
        """An α that equals its cap's float stands for the exact cap."""
        form, sums, n = self.form, self.sums, self.problem.n_rows
        alpha = form.sign * beta
        require(((alpha >= 0) & (alpha <= form.upper) & np.isfinite(alpha)).all(), "0 ≤ α ≤ cap")
        coef, total, sizes = form.by_row(beta, n), _total(beta), form.by_row(alpha, n)
        shift = self._sum(coef)
        shift += self._sharpen_near_margin(beta, total, shift)
        g, root_c = self._g, math.sqrt(form.c) * (1 + 4 * U)
        longest = math.hypot(sums.lengths[form.rows[form.active]].max(), root_c)

        # From the stand-in points to the true ones, and from floats to the exact caps and c.
        shift += sizes @ (sums.drift + 2 * U * sums.lengths) + 2 * U * root_c * sizes.sum()
        w_squared = _total(coef * g)
        w_squared_error = TINY + sizes @ (self._errors + 2 * U * np.abs(g) + longest * shift)
        w_norm = shift + math.sqrt(abs(w_squared) + w_squared_error)  # at least ‖w‖
        gradient, multipliers, pull, errors = self._gradient(beta, total)
        errors += (sums.drift * w_norm)[form.rows] + TINY
        e = errors[form.active].max() + longest * shift  # the gradient's error, of both kinds

        r = ROOM * sum(
            abs(math.fsum([*beta[k], -float(s)])) + U * (alpha[k].sum() + abs(float(s)))
            for k, s in zip(form.members, self.exact_form.sums, strict=True)
        )
        w_with_b = math.hypot(w_norm, root_c * (abs(total) + U * sizes.sum()))
        G = ROOM * _gap(form, alpha, pull, errors, longest * shift, w_with_b) + TINY
        # A distance N moves the gradient by at most reach × N. N counts only half of d.
        reach = longest if form.d is None else math.hypot(longest, math.sqrt(2 * form.d.max()))
        # From N² ≤ G + N shift + r (e + reach N).
        N = ROOM * (math.sqrt(G + r * e) + shift + r * reach)
        error = ROOM * (reach * N + e)

        # D(β) = ½ β·(p + gradient). The optimum is from −|λ*| r to G + N shift + |λ| r above it.
        D = _total(beta * (form.p + gradient)) / 2
        level = max((abs(middle(ends)) for ends in multipliers), default=0)
        blur = alpha @ (errors + longest * shift + 4 * U * (np.abs(form.p) + np.abs(gradient)))
        blur = ROOM * (blur + (level + error) * r) + TINY
        require(math.isfinite(error + blur + N * N), "bounds that float64 can hold")

        w, w_error, offset, offset_error = None, N + shift, 0.0, 0.0
        if isinstance(sums, LinearSums):
            w = sums.w(coef)[0]
            w_squared, (offset, offset_error) = _total(w * w), sums.offset(w, w_error)
        else:  # |√a − √b| is at most |a − b| / √a, and at most √|a − b|
            w_error += ROOM * w_squared_error / math.sqrt(max(w_squared, w_squared_error))
        if offset:  # moving it from λ to g rounds both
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
        """Bring the sums up to these coefficients. Returns their shift."""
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
        """Improve the sums of the rows that add to G. Returns what that adds to the shift."""
        form, sums, free = self.form, self.sums, self.form.is_free(beta)
        _, _, pull, errors = self._gradient(beta, total)
        if (least := sums.fine_error(self._coef)) is not None:
            rows = np.unique(form.rows[form.active & ((np.abs(pull) <= 4 * errors) | free)])
            rows = rows[self._errors[rows] > 4 * (least + U * np.abs(self._g))[rows]]
            self._g[rows] = sums.fine(rows, self._coef)
            self._errors[rows] = least[rows] + U * np.abs(self._g[rows])
        elif isinstance(sums, LinearSums) and form.d is None and (abs(pull) > errors)[free].any():
            # Rounding β moves the free rows off the margin. Any w that puts them back will do.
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
        """The gradient, the best λ, the rate at which each α would gain, and that rate's error."""
        form, g = self.form, self._g[self.form.rows]
        ridge = 0.0 if form.d is None else form.d * beta
        gradient = form.p - (g + form.c * total + ridge)
        multipliers = self.exact_form.best_multipliers(gradient)
        level = form.at_each_variable(map(middle, multipliers))
        # p, c and d are within a few roundings of their exact values, and this adds a few more.
        sizes = np.abs(form.p[form.active]).max() + abs(form.c * total) + np.abs(ridge)
        errors = self._errors[form.rows] + U * (8 * sizes + 4 * np.abs(g) + 2 * np.abs(level))
        return gradient, multipliers, form.sign * (gradient - level), errors


def _total(terms: Floats) -> float:
    """Their sum, rounded once."""
    require(np.abs(terms).sum() < 1e300, "sums that float64 can hold")
    return math.fsum(terms)


def _less(end: float | None, offset: float) -> float | None:
    return None if end is None else float(end - offset)


def _gap(
    form: StandardForm, alpha: Floats, pull: Floats, errors: Floats, smooth: float, w_norm: float
) -> float:
    """The most that Σ pull_k Δα_k can be in the box, where each pull may be off by its error.

    `smooth` bounds the error that the shift makes in each pull.
    """
    k = form.active
    alpha, rise, fall = alpha[k], np.maximum(pull + errors, 0)[k], np.maximum(errors - pull, 0)[k]
    if form.d is not None:  # pull Δ − ½ d Δ² is at most pull² / 2d
        return float(np.maximum(rise**2, fall**2 * (alpha > 0)) @ (0.5 / form.d[k]))
    if form.capped:
        room = np.where(alpha < form.cap[k], form.cap[k] * (1 + 2 * U) - alpha, 0)
        return float(np.maximum(room * rise, alpha * fall).sum())
    # A hard margin has Σα* = ‖w*‖², which is at most that of w scaled to make its margin 1.
    require((form.sign * form.p == 1).all() and not any(form.sums), "a hard margin")
    margin = 1 - rise.max() - smooth
    require(margin > 1e-3, "w and b separate the classes")
    return float((w_norm / margin) ** 2 * rise.max() + alpha @ fall)
