"""The errors that qp-svm raises. Each message names its cause in one line."""

from __future__ import annotations

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy import ndarray


class BadInput(ValueError):
    """The data, a parameter or a file cannot be used."""


class TooLarge(BadInput):
    """The input is larger than a limit in `data/limits.py`."""


class IndefiniteKernel(BadInput):
    """The Gram matrix has a negative `eigenvalue`, so the dual is not convex."""

    def __init__(self, eigenvalue: float) -> None:
        super().__init__(
            f"the kernel is indefinite on this data (most negative eigenvalue {eigenvalue:.6g}), "
            "so the dual is not convex and has no ground truth"
        )
        self.eigenvalue = eigenvalue

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.eigenvalue,)


class NotSeparable(BadInput):
    """No hard margin exists, because some point lies in the convex hulls of both classes.

    `weights` has one weight for each row, and they sum to 1 in each class. The weighted mean of
    either class is that point. `exact_weights` holds them as verified fractions, or is None for a
    kernel that we have only in floats. If the problem has no intercept, all the weights together
    sum to 2, and Σ weight_i y_i φ(x_i) = 0.
    """

    def __init__(
        self,
        weights: ndarray,
        exact_weights: tuple[Fraction, ...] | None,
        through_origin: bool = False,
    ) -> None:
        rows = [str(row + 1) for row in weights.nonzero()[0]]
        named = ", ".join(rows[:8]) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
        cause = f"not separable: a weighted mean of rows {named} lies in both classes' convex hulls"
        if through_origin:
            mean = f"a weighted mean of y·x over rows {named}"
            cause = f"not separable without an intercept: {mean} is 0"
        rounding = "" if exact_weights else " (to within rounding)"
        super().__init__(f"the data is {cause}{rounding}; use a finite C, such as C = 1")
        self.through_origin = through_origin
        self.weights = weights
        self.exact_weights = exact_weights

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weights, self.exact_weights, self.through_origin)


class BadNu(BadInput):
    """A ν-SVC has a margin only for `least` < ν ≤ `most`. `least` is None if it is not known."""

    def __init__(self, nu: Fraction, least: Fraction | float | None, most: Fraction) -> None:
        if nu > most:
            cause = "is infeasible: the α of the smaller class cannot add up to νn/2"
        else:
            cause = "leaves no margin: the classes overlap so far that w = 0 and ρ = 0"
        # Round both ends inwards, so that every ν in the printed range really works.
        top = _decimal(most, ROUND_FLOOR)
        if least is None:
            larger = " larger than that," if nu <= most else ""
            advice = f"use a ν{larger} of at most {top}"
        elif least >= most * (1 - 1e-9):
            advice = "no ν gives these classes a margin with this kernel"
        else:
            bottom = _decimal(round(float(least), 9), ROUND_CEILING)
            advice = f"use a ν above {bottom} and at most {top}"
        super().__init__(f"ν = {float(nu):g} {cause}; {advice}")
        self.nu, self.least, self.most = nu, least, most

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.nu, self.least, self.most)


def _decimal(value: Fraction | float, rounding: str) -> str:
    ratio = value if isinstance(value, Fraction) else Fraction(repr(value))
    return f"{float(Context(4, rounding).divide(ratio.numerator, ratio.denominator)):g}"


class SolverFailed(RuntimeError):
    """A solver ended without an answer that could be used."""
