"""One optimum in full precision, and its conversion to Python's fractions and to floats."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, fmpq

from qp_svm.data.arrays import EPSILON, Floats, Objects, Vector
from qp_svm.data.rationals import floats, fraction, rational, working_precision
from qp_svm.formulations import Formulation, Interval, Readout
from qp_svm.proof.kernel import PRECISION


@dataclass(frozen=True, eq=False)
class Optimum:
    """One optimum, in FLINT's fractions, or in floats if it was proved in float64.

    A ν-SVC reports its model divided by ρ, which is `readout.scale`. The fields `coef`, `g`,
    `own_w`, `own_w_squared` and the errors are not divided yet.
    """

    formulation: Formulation
    alpha: Objects
    multipliers: list[Interval]
    readout: Readout
    objective: Any
    coef: Objects
    g: Objects  # Σ_j coef_j K(x_i, x_j) on the training rows
    # w as (numerators, divisor), because reducing every fraction is slow.
    own_w: tuple[Vector, Any] | None
    own_w_squared: Any
    # This bounds the error of g, and of the middle of each multiplier's interval. The ends of that
    # interval can have twice this error.
    error: Any = 0
    # This bounds one more error, a constant that is added to g and subtracted from the multipliers.
    offset_error: Any = 0
    w_error: Any = 0

    @property
    def dual_coef(self) -> Objects:
        return self._scaled(self.coef)

    @property
    def w_squared(self) -> fmpq:
        return self.own_w_squared / self.readout.scale**2

    @property
    def f(self) -> Objects:
        return self._scaled(self.g) + self.readout.b

    def at_width(self, width: Any) -> Optimum:
        beta = self.formulation.form.sign * self.alpha
        return replace(self, readout=self.formulation.read_out(beta, self.multipliers, width))

    def with_rounded_ties(self) -> Optimum:
        """Widen each multiplier's interval, to allow for rounding in the bounds and sums of α.

        It then holds every λ that would be optimal if those numbers differed in their last bits.
        """
        formulation, form = self.formulation, self.formulation.form
        if not (form.sums and form.capped):
            return self
        gradient, slack = form.p - floats(self.g)[form.rows], 8 * EPSILON * form.cap.sum()
        lows, highs = (
            replace(form, sums=tuple(s + way * slack for s in form.sums)).best_multipliers(gradient)
            for way in (1, -1)
        )
        noise = 1e-9 * np.abs(gradient[form.active]).max()
        number: Any = float if self.alpha.dtype == float else rational

        def outer(own: Any, other: Any, way: int) -> Any:
            if own is None or other is None:  # Rounding never adds or removes an infinite end.
                return own
            return number(other) if way * (other - float(own)) > noise else own

        wider = [
            (outer(own[0], low[0], -1), outer(own[1], high[1], 1))
            for own, low, high in zip(self.multipliers, lows, highs, strict=True)
        ]
        if wider == self.multipliers or (
            formulation.divides_by_width and not has_clear_rho(wider, self.error)
        ):
            return self
        return replace(self, multipliers=wider).at_width(self.readout.width)

    def rounded(self) -> dict[str, Any]:
        """Return the fields of a `Truth` that are floats."""
        b, objective = floats([self.readout.b, self.objective]).tolist()
        f = floats(self.f)
        with working_precision(PRECISION):
            w_norm, e, w_error = arb(self.w_squared).sqrt(), arb(self.error), arb(self.w_error)
            f_error, b_error = 2 * e, 2 * e + self.offset_error
            if self.formulation.divides_by_width:
                # e bounds the error of the gradient, so the error of ρ is at most 2e. Before they
                # are divided by ρ, b has an error of at most 4e, and f of at most 5e.
                # If x and ρ have the errors δx and δρ, then the error of x/ρ is at most
                # (δx + |x/ρ| δρ) / (ρ − δρ).
                least, largest = self.readout.scale - 2 * e, abs(f[self.formulation.form.active])
                ends = [abs(end) for end in self.readout.b_interval]
                f_error = (5 * e + 2 * e * largest.max()) / least
                b_error = (2 * e + b_error + 2 * e * max(ends)) / least
                w_error = (w_error + 2 * e * w_norm) / least
            errors = {"decision_error": f_error, "b_error": b_error, "w_error": w_error}
            return {
                "alpha": floats(self.alpha),
                "dual_coef": floats(self.dual_coef),
                "w": self._float_w(),
                "b": b,
                "b_interval": float_ends(self.readout.b_interval),
                "objective": objective,
                "w_norm": float(w_norm),
                "decision_values": f,
                **{name: _rounded_up(error) for name, error in errors.items()},
            }

    def _float_w(self) -> Floats | None:
        if self.own_w is None:
            return None
        numerators, divisor = self.own_w[0], self.own_w[1] * self.readout.scale
        if numerators.dtype == float:
            return numerators / divisor
        above, below = int(divisor.denominator), int(divisor.numerator)
        return floats(int(whole) * above / below for whole in numerators)

    def _scaled(self, values: Objects) -> Objects:
        return values if self.readout.scale == 1 else values / self.readout.scale


class ExactAnswer:
    """The optimum as `Fraction`s. They can be long, so each is converted when first asked for.

    `alpha`, `dual_coef`, `w`, `b`, `b_interval`, `objective`, `decision_values`, `width` and
    `width_interval` mean the same as in `Truth`. `w_norm_squared` is ‖w‖². An interval can have an
    infinite float as one end, as b does for one-class with ν = 1.
    """

    def __init__(self, optimum: Optimum) -> None:
        self._optimum, readout = optimum, optimum.readout
        self.b, self.b_interval = fraction(readout.b), _ends(readout.b_interval, fraction)
        self.objective, self.w_norm_squared = map(fraction, (optimum.objective, optimum.w_squared))
        self.width = None if readout.width is None else fraction(readout.width)
        self.width_interval = readout.width_interval and _ends(readout.width_interval, fraction)

    @cached_property
    def alpha(self) -> list[Fraction]:
        return list(map(fraction, self._optimum.alpha))

    @cached_property
    def dual_coef(self) -> list[Fraction]:
        return list(map(fraction, self._optimum.dual_coef))

    @cached_property
    def w(self) -> list[Fraction] | None:
        if (w := self._optimum.own_w) is None:
            return None
        return list(map(fraction, w[0] / (fmpq(w[1]) * self._optimum.readout.scale)))

    @cached_property
    def decision_values(self) -> list[Fraction]:
        return list(map(fraction, self._optimum.f))


def has_clear_rho(multipliers: list[Interval], error: Any) -> bool:
    """Whether a ν-SVC's ρ is well above its own error. The two multipliers are b − ρ and b + ρ."""
    (_, plus_high), (minus_low, _) = multipliers
    return bool(minus_low - plus_high > 16 * error)


def _rounded_up(error: arb) -> float:
    return 0.0 if error == 0 else math.nextafter(float(error.upper()), math.inf)


def float_ends(interval: Interval) -> tuple[float, float]:
    return _ends(interval, float)


def _ends(interval: Interval, convert: Any) -> tuple[Any, Any]:
    low, high = interval
    return -math.inf if low is None else convert(low), math.inf if high is None else convert(high)
