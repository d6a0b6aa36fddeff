"""Numbers as a student wrote them, and the values that they may stand for.

Integers, fractions and roots such as 2√5/5 are exact. A decimal counts as rounded: 0.17 stands for
everything from 0.165 to 0.175. But a decimal with too few digits for its step, such as 0.0 or 0.2
on its own, is taken as exact.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from qp_svm.data.numerals import format_number
from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Budget, Polynomial, Real, Value, parse
from qp_svm.derivation.algebra.parser import NUMERAL, exact_numeral
from qp_svm.derivation.algebra.polynomials import real_text
from qp_svm.errors import BadInput, TooLarge

LARGEST = 10**150  # with this limit, squares and products still fit in float64
# A decimal counts as rounded only if its rounding error is at most this fraction of the step's
# largest number. That means about two significant figures.
COARSEST_ROUNDING = Fraction(1, 20)
_FLOAT_NOISE = Fraction(1, 10**13)  # the relative error of solving a small system in floats
# A few float64 operations, as in 1 / sqrt(w @ w), are wrong by this many ulps (gaps between
# floats).
_FLOAT_ULPS = 4
_SHORT_NUMERAL = re.compile(rf"(?=.{{1,40}}$)-?{NUMERAL}")
_DECIMAL = re.compile(r"\d\.|\.\d|\de", re.IGNORECASE)
# This matches a decimal comma, as in 0,5. It does not match the commas in 1/2,1/2 or in 1,2,3.
_DECIMAL_COMMA = re.compile(r"(?<![\w./,])(\d+),(\d+)(?![\d./]|,\d)")
_CUT_SHORT = re.compile(r"(?<![\d.])(\d*\.\d+)\.{2,}")
_GAP = re.compile(r"(?<=[\d.)\]}]) +(?=[-+]?(?:[\d.(\[√]|frac|e[x^]))")


@dataclass(frozen=True)
class Written:
    """One number that a student wrote, read in three ways. Each is an interval."""

    real: Real  # the interval that is used for marking
    rounded: Real  # the interval if each of its decimals is rounded
    itself: Real  # its value if each of its decimals is exact

    @property
    def value(self) -> Fraction:
        return self.real.middle

    @property
    def text(self) -> str:
        """The number as text for a formula. A decimal keeps as many digits as the student wrote."""
        if self is INFINITY:
            return "∞"
        if self.rounded == self.itself:
            return real_text(self.itself)
        width, value = 2 * self.rounded.radius, self.itself.low
        places = round(math.log10(width.denominator) - math.log10(width.numerator))
        is_plain = 0 < places <= 20 and abs(value) < 10**9
        text = f"{float(value):.{places}f}" if is_plain else format_number(value)
        return text.replace("-", "−")


# This stands for infinity, the margin when w = 0. No other written number may be this large.
_BEYOND_ALL = Real.of(10 * LARGEST)
INFINITY = Written(_BEYOND_ALL, _BEYOND_ALL, _BEYOND_ALL)


class WrongShape(BadInput):
    """The text has a meaning, but not as many numbers as are needed."""


def without_coarse_roundings(step: Sequence[Written]) -> list[Written]:
    """Return a step's numbers, with each decimal that has too few digits taken as exact.

    Each decimal is compared with the largest number that the student wrote, not with the true
    values. In a right step the two are within 5%, whichever optimum the student found.
    """
    room = COARSEST_ROUNDING * max(max(-x.itself.low, x.itself.high) for x in step)

    def is_fine(x: Written) -> bool:
        return max(x.real.high - x.itself.high, x.itself.low - x.real.low) <= room

    return [x if is_fine(x) else replace(x, real=x.itself) for x in step]


def with_float_noise(step: Sequence[Written], size: Fraction) -> list[Written]:
    """Widen the numbers that a program printed, to allow for its rounding errors.

    Such numbers have 15 digits or more, or are tiny values such as 2.3e-17 that stand for 0.
    """
    noise = _FLOAT_NOISE * size
    return [
        replace(x, real=x.real.widened(noise))
        if x.rounded != x.itself and x.rounded.radius < noise / 10
        else x
        for x in step
    ]


def read_number(text: str, budget: Budget | None = None) -> Written:
    budget = budget or Budget()
    if _SHORT_NUMERAL.fullmatch(text):  # a fast path: a program prints nearly every number so
        size = rounded_numeral(text.removeprefix("-"))
        return _written(-size if text.startswith("-") else size, exact_numeral(text))
    budget.spend(len(text) // 8)
    return read_numbers(respell(text), (), budget)[0]


def read_numbers(text: str, shape: tuple[int, ...], budget: Budget) -> list[Written]:
    """Read a number, a vector or a matrix of this shape, row by row. The text is from `respell`.

    A space may separate two numbers, and a comma may be a decimal mark. The shape decides.
    """
    cut_short = set(_CUT_SHORT.findall(text))
    text = _CUT_SHORT.sub(r"\1", text).strip().removesuffix(".").replace("\n", ";")

    def numeral(digits: str) -> Real:
        """Return a numeral's interval. With dots, "0.66..." is anything from 0.655 to 0.67."""
        value = rounded_numeral(digits)
        return Real(value.low, value.high + value.radius) if digits in cut_short else value

    if re.fullmatch(r"\+?(inf|infinity|∞)", text.lower()) and not shape:
        return [INFINITY]
    if len(shape) == 2:
        # A matrix may be drawn with vertical bars.
        text = re.sub(r"(?:^|(?<=;)) *‖|‖ *(?=;|$)", "", text).replace("‖", ",")
    fitting: dict[tuple[Fraction, ...], list[Written]] = {}
    errors: list[BadInput] = []
    for reading in dict.fromkeys(_readings(text, shape)):
        try:
            exact = rounded = _flat(parse(reading, budget=budget), shape)
            if _DECIMAL.search(reading):
                rounded = _flat(parse(reading, None, numeral, budget), shape)
            fitting[tuple(x.low for x in exact)] = list(map(_written, rounded, exact))
        except TooLarge:
            raise
        except BadInput as error:
            errors.append(error)
    if len(fitting) > 1:
        raise BadInput(
            "it can be read in two ways: write decimals with a point, and commas between"
        )
    if not fitting:
        raise next((error for error in errors if isinstance(error, WrongShape)), errors[0])
    return next(iter(fitting.values()))


def with_decimal_points(text: str) -> str:
    """Replace each comma that may be a decimal mark by a point."""
    if re.search(r"\d\.\d", text) or re.fullmatch(r"[(\[]-?\d+,\d+[)\]]", text):
        return text
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def spaced_out(text: str) -> Iterator[str]:
    """Put commas in the spaces between numbers: first only after a bracket, then everywhere."""
    before, bracket, after = [*re.split(r"([(\[])", text, maxsplit=1), "", ""][:3]
    yield before + bracket + _GAP.sub(",", after)
    yield _GAP.sub(",", text)


def _readings(text: str, shape: tuple[int, ...]) -> Iterator[str]:
    for reading in (text, with_decimal_points(text)):
        yield reading
        if shape:
            yield from spaced_out(reading)


def _flat(value: Value, shape: tuple[int, ...]) -> list[Real]:
    if isinstance(value, Polynomial) and math.prod(shape) == 1:
        return [value[()]]
    entries = value if isinstance(value, list) else [value]
    has_rows = {isinstance(entry, list) for entry in entries}
    if (len(entries),) != shape[:1] or has_rows != {len(shape) == 2}:
        raise wrong_shape(shape, len(entries))
    for k, row in enumerate(entries, start=1):
        if isinstance(row, list) and len(row) != shape[1]:
            raise WrongShape(f"row {k} needs {shape[1]} numbers, and has {len(row)}")
    return [x for entry in entries for x in _flat(entry, shape[1:])]


def wrong_shape(shape: tuple[int, ...], count: int) -> WrongShape:
    if len(shape) == 2:
        return WrongShape(f"it needs {shape[0]} rows of {shape[1]} numbers")
    needed = f"{shape[0]} numbers" if math.prod(shape) > 1 else "one number"
    has = "lists within it" if (count,) == shape else count
    return WrongShape(f"it needs {needed}, and has {has}")


def _written(rounded: Real, itself: Real) -> Written:
    if max(-rounded.low, rounded.high) > LARGEST:
        raise BadInput("a number is too large")
    return Written(rounded, rounded, itself)


def rounded_numeral(text: str) -> Real:
    """Return the interval of all values that round to this numeral."""
    value = Fraction(text)
    digits, _, exponent = text.partition("e")
    decimals = len(digits.partition(".")[2])
    unit = Fraction(10) ** (int(exponent or 0) - decimals)
    # An integer is exact. So is 0.0e9, which would otherwise cover a huge interval.
    if unit >= 1 and not (decimals and value):
        return Real.of(value)
    radius = unit / 2
    if value < LARGEST and Fraction(repr(float(value))) == value and not digits.endswith("0"):
        # A program may have printed this float64, so its last digit may be wrong. For example, 1/7
        # prints as 0.14285714285714285.
        radius = max(radius, _FLOAT_ULPS * Fraction(math.ulp(float(value))))
    return Real(value - radius, value + radius)
