"""Read numbers such as "0.1" or "1/3" exactly, and print short fractions as fractions."""

from __future__ import annotations

import math
import reprlib
from decimal import Context, Decimal, InvalidOperation
from fractions import Fraction
from numbers import Rational, Real

from qp_svm.errors import BadInput

# This covers all of float64, but refuses 1e999999999, which has a billion digits.
MAX_EXPONENT = 400
MAX_NUMERAL_LENGTH = 150_000  # This is enough for the longest fraction that a proof can produce.
SHORT_NUMERATOR = 10**6
SHORT_DENOMINATOR = 10**4


def to_fraction(value: object) -> Fraction:
    """Return the exact value of a number, or of text such as "1/3". The float 0.1 means 1/10."""
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Real):
        return _decimal(repr(float(value)))
    if not isinstance(value, str | Decimal):
        raise BadInput(f"{reprlib.repr(value)} is not a number")
    text = str(value).replace("−", "-")
    if len(text) > MAX_NUMERAL_LENGTH:
        raise BadInput(f"a number is longer than {MAX_NUMERAL_LENGTH:,} characters")
    if text.count("/") != 1:
        return _decimal(text)
    try:
        numerator, denominator = map(_decimal, text.split("/"))
        return numerator / denominator
    except (BadInput, ZeroDivisionError):
        raise BadInput(f"{reprlib.repr(text)} is not a number") from None


def _decimal(text: str) -> Fraction:
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise BadInput(f"{reprlib.repr(text)} is not a number") from None
    if not number.is_finite():
        raise BadInput(f"{reprlib.repr(text)} is not a finite number")
    if abs(number.adjusted()) > MAX_EXPONENT + len(text):
        raise BadInput(f"{reprlib.repr(text)} is out of range")
    return Fraction(number)


def fraction_text(value: Fraction) -> str:
    """Write a fraction with all its digits. We use Decimal, as `str` stops at 4,300 digits."""
    numerator = f"{Decimal(value.numerator):f}"
    return numerator if value.denominator == 1 else f"{numerator}/{Decimal(value.denominator):f}"


def is_short(value: Fraction) -> bool:
    """Whether a person would rather read this as a fraction than as a decimal."""
    return abs(value.numerator) < SHORT_NUMERATOR and value.denominator <= SHORT_DENOMINATOR


def format_number(value: Fraction | float, digits: int = 6) -> str:
    """Write a short fraction as a fraction, and any other number to `digits` significant digits."""
    if not isinstance(value, Fraction):
        return f"{value + 0.0:.{digits}g}"
    if is_short(value):
        return str(value)
    rounded = Context(prec=digits).divide(Decimal(value.numerator), Decimal(value.denominator))
    fits_a_float = digits <= 15 and 0 < abs(float(rounded)) < math.inf
    return f"{float(rounded):.{digits}g}" if fits_a_float else f"{rounded:g}"
