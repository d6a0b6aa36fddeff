"""Numbers as a student wrote them, and the values that they may stand for.

Integers, fractions and roots such as 2√5/5 are exact. A decimal is right to half a unit in its
last written place: 0.17 stands for everything from 0.165 to 0.175. But a decimal that is too
short to say much about its step, such as 0.0 or 0.2 on its own, stands for itself alone.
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

LARGEST = 10**150  # so that squares and products stay within float64
COARSEST_ROUNDING = Fraction(1, 20)  # of a step's largest number: two significant figures
_FLOAT_NOISE = Fraction(1, 10**13)  # of a step's size: what solving a small system loses
_FLOAT_ULPS = 4  # what a few float64 operations lose, as in 1 / sqrt(w @ w)
_SHORT_NUMERAL = re.compile(rf"(?=.{{1,40}}$)-?{NUMERAL}")
_DECIMAL = re.compile(r"\d\.|\.\d|\de", re.IGNORECASE)
# Not the comma of 1/2,1/2 or of 1,2,3.
_DECIMAL_COMMA = re.compile(r"(?<![\w./,])(\d+),(\d+)(?![\d./]|,\d)")
_CUT_SHORT = re.compile(r"(?<![\d.])(\d*\.\d+)\.{2,}")
_GAP = re.compile(r"(?<=[\d.)\]}]) +(?=[-+]?(?:[\d.(\[√]|frac|e[x^]))")


@dataclass(frozen=True)
class Written:
    """One number of a student's, read in three ways."""

    real: Real  # what it stands for when it is marked
    rounded: Real  # what it would stand for if each of its decimals were a rounding
    itself: Real  # its value if each of its decimals is exact

    @property
    def value(self) -> Fraction:
        return self.real.middle

    @property
    def text(self) -> str:
        """As it was read, in the notation of formulas: a decimal keeps its places."""
        if self is INFINITY:
            return "∞"
        if self.rounded == self.itself:
            return real_text(self.itself)
        width, value = 2 * self.rounded.radius, self.itself.low
        places = round(math.log10(width.denominator) - math.log10(width.numerator))
        is_plain = 0 < places <= 20 and abs(value) < 10**9
        text = f"{float(value):.{places}f}" if is_plain else format_number(value)
        return text.replace("-", "−")


# The margin of w = 0. Nothing else that can be written is this large.
_BEYOND_ALL = Real.of(10 * LARGEST)
INFINITY = Written(_BEYOND_ALL, _BEYOND_ALL, _BEYOND_ALL)


class WrongShape(BadInput):
    """The text has a meaning, but not as many numbers as are needed."""


def without_coarse_roundings(step: Sequence[Written]) -> list[Written]:
    """A step's numbers, with each decimal that is too short to be a rounding taken as exact.

    The yardstick is the largest number written. In a right step that is within 5% of the largest
    true value, of whichever optimum the student found, and it serves for a wrong step as well.
    """
    room = COARSEST_ROUNDING * max(max(-x.itself.low, x.itself.high) for x in step)

    def is_fine(x: Written) -> bool:
        return max(x.real.high - x.itself.high, x.itself.low - x.real.low) <= room

    return [x if is_fine(x) else replace(x, real=x.itself) for x in step]


def with_float_noise(step: Sequence[Written], size: Fraction) -> list[Written]:
    """A step's numbers, with room for a program's rounding errors in those that it printed.

    Those are the decimals of 15 digits or more, and the specks such as 2.3e-17 that stand for 0.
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
    if _SHORT_NUMERAL.fullmatch(text):  # as nearly all of a program's are
        size = rounded_numeral(text.removeprefix("-"))
        return _written(-size if text.startswith("-") else size, exact_numeral(text))
    budget.spend(len(text) // 8)
    return read_numbers(respell(text), (), budget)[0]


def read_numbers(text: str, shape: tuple[int, ...], budget: Budget) -> list[Written]:
    """Respelt text as a number, a vector or a matrix of this shape, in reading order.

    A space may part two numbers, and a comma may be a decimal mark. The shape tells which.
    """
    cut_short = set(_CUT_SHORT.findall(text))
    text = _CUT_SHORT.sub(r"\1", text).strip().removesuffix(".").replace("\n", ";")

    def numeral(digits: str) -> Real:
        """0.66... is anything from 0.655 to 0.67."""
        value = rounded_numeral(digits)
        return Real(value.low, value.high + value.radius) if digits in cut_short else value

    if re.fullmatch(r"\+?(inf|infinity|∞)", text.lower()) and not shape:
        return [INFINITY]
    if len(shape) == 2:
        text = re.sub(r"(?:^|(?<=;)) *‖|‖ *(?=;|$)", "", text).replace("‖", ",")  # drawn with bars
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
    """The text with each comma that may be a decimal mark taken as one."""
    if re.search(r"\d\.\d", text) or re.fullmatch(r"[(\[]-?\d+,\d+[)\]]", text):
        return text
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def spaced_out(text: str) -> Iterator[str]:
    """The text with commas for the spaces between numbers: after its first bracket, and in all."""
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
    """All that a numeral may be a rounding of."""
    value = Fraction(text)
    digits, _, exponent = text.partition("e")
    decimals = len(digits.partition(".")[2])
    unit = Fraction(10) ** (int(exponent or 0) - decimals)
    if unit >= 1 and not (decimals and value):  # an integer; and 0.0e9 must not stand for anything
        return Real.of(value)
    radius = unit / 2
    if value < LARGEST and Fraction(repr(float(value))) == value and not digits.endswith("0"):
        # A program's float64: its last digit is not a claim (1/7 prints as 0.14285714285714285).
        radius = max(radius, _FLOAT_ULPS * Fraction(math.ulp(float(value))))
    return Real(value - radius, value + radius)
