"""Real numbers, each held as an interval between two fractions.

For a fraction, the two ends are equal. For a square root they agree to 80 digits, and the square is
kept too, so that √2 √2 is exactly 2 and √8 − 2√2 is exactly 0. For a rounded decimal such as 0.17,
the interval is 0.165 to 0.175.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction

_DIGITS = 80
_BITS_A_UNIT = 512  # `size` grows by 1 for each 512 bits


@dataclass(frozen=True, slots=True)
class Real:
    """An interval: some number from `low` to `high`."""

    low: Fraction
    high: Fraction
    _square: Fraction | None = None  # for an irrational square root x, its square with x's sign

    @staticmethod
    def of(value: Fraction | float) -> Real:
        exact = Fraction(value)
        return Real(exact, exact)

    @staticmethod
    def around(middle: Fraction | float, radius: Fraction | float) -> Real:
        return Real.of(middle).widened(radius)

    @staticmethod
    def root(signed_square: Fraction) -> Real:
        """Return the x with x |x| = `signed_square`. For example, −2 gives −√2."""
        if signed_square < 0:
            return -Real.root(-signed_square)
        low, high = _square_root(signed_square, signed_square)
        return Real(low, high, None if low == high else signed_square)

    @property
    def is_rational(self) -> bool:
        return self.low == self.high

    @property
    def signed_square(self) -> Fraction | None:
        """The square of this number with its sign (x |x|), or None if that is not known exactly."""
        return self.low * abs(self.low) if self.is_rational else self._square

    @property
    def middle(self) -> Fraction:
        return self.low if self.is_rational else (self.low + self.high) / 2

    @property
    def radius(self) -> Fraction:
        return (self.high - self.low) / 2

    @property
    def size(self) -> int:
        """A measure of how slow arithmetic on this number is. It is 1 or 2 for a typed number."""
        longest = max(*map(abs, self.low.as_integer_ratio() + self.high.as_integer_ratio()))
        return 1 + longest.bit_length() // _BITS_A_UNIT

    def meets(self, other: Real) -> bool:
        return self.low <= other.high and other.low <= self.high

    def widened(self, room: Fraction | float) -> Real:
        return Real(self.low - Fraction(room), self.high + Fraction(room)) if room else self

    def __bool__(self) -> bool:
        return bool(self.low or self.high)

    def __neg__(self) -> Real:
        return Real(-self.high, -self.low, self._square and -self._square)

    def __add__(self, other: Real) -> Real:
        if not (self and other):
            return self or other
        if self._square and other._square:
            ratio = Real.root(other._square / self._square)
            if ratio.is_rational:
                return self * Real.of(1 + ratio.low)
        return Real(self.low + other.low, self.high + other.high)

    def __sub__(self, other: Real) -> Real:
        return self + -other

    def __mul__(self, other: Real | Fraction | int) -> Real:
        other = other if isinstance(other, Real) else Real.of(other)
        if self.is_rational and other.is_rational:
            return Real.of(self.low * other.low)
        if (a := self.signed_square) is not None and (b := other.signed_square) is not None:
            return Real.root(a * b)
        ends = [x * y for x in (self.low, self.high) for y in (other.low, other.high)]
        return Real(min(ends), max(ends))

    def inverse(self) -> Real:
        if self.meets(ZERO):
            raise ZeroDivisionError
        return Real.root(1 / self._square) if self._square else Real(1 / self.high, 1 / self.low)

    def sqrt(self) -> Real:
        """Return the square root. The number must not be negative."""
        return Real.root(self.low) if self.is_rational else Real(*_square_root(self.low, self.high))

    def exp(self) -> Real:
        """Return e to this power. The number must be between −1000 and 1000."""
        if not self:
            return ONE
        context, room = Context(prec=_DIGITS + 10), Fraction(1, 10**_DIGITS)
        low, high = (
            Fraction(context.exp(context.divide(*end.as_integer_ratio())))
            for end in (self.low, self.high)
        )
        return Real(low * (1 - room), high * (1 + room))


ZERO, ONE = Real.of(0), Real.of(1)


def least(values: Iterable[Real]) -> Real:
    lows, highs = zip(*((x.low, x.high) for x in values), strict=True)
    return Real(min(lows), min(highs))


def greatest(values: Iterable[Real]) -> Real:
    return -least(-x for x in values)


def _square_root(low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
    """Return fractions that enclose √low and √high. A rational root is returned exactly."""

    def bounds(q: Fraction) -> tuple[Fraction, Fraction]:
        scaled = q.numerator * q.denominator * 10 ** (2 * _DIGITS)
        root, unit = math.isqrt(scaled), q.denominator * 10**_DIGITS
        return Fraction(root, unit), Fraction(root + (root * root < scaled), unit)

    if low == high >= 0:
        return bounds(low)
    return bounds(max(low, Fraction(0)))[0], bounds(high)[1]
