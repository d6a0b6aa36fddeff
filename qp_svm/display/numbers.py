"""Write numbers, vectors and sums for formulas: as fractions if short, and else as decimals."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from flint import fmpz

from qp_svm.data.numerals import format_number
from qp_svm.display.document import Math

Number = Fraction | float
Terms = list[tuple[Number | str, str]]  # a sum: each term's coefficient, and its symbol
_SHORT = 10**7  # in a table or a long formula, a fraction's two parts must be below this
_SHORT_ALONE = 10**12  # on a line of its own, a fraction's two parts must be below this
_MOST_LISTED = 12
_LINE = 70  # the characters that fit on a line


def number(x: Number, digits: int = 6) -> str:
    """Write x as a fraction if that is short, and otherwise as a decimal with `digits` digits."""
    return _exactly(x, _SHORT) or _rounded(x, digits)


def datum(x: Number) -> str:
    """Write a number that the user gave. 5.2 is shown as it was typed, and not as 26/5."""
    if isinstance(x, Fraction) and x.denominator % 5 == 0 and _exactly(x, _SHORT):
        return _decimal(x) or number(x)
    return number(x)


def cell(x: Number, digits: int = 6) -> Math:
    return Math(number(x, digits))


def equals(x: Number, digits: int = 6) -> str:
    """Write the end of an equation: "= 2", "= 1/4 = 0.25", "= 22/3 ≈ 7.33333" or "≈ 1.23457"."""
    exact, decimal = _exactly(x, _SHORT_ALONE), _rounded(x, digits)
    if exact is None:
        is_shown_whole = math.isinf(x) or (x % 1 == 0 and abs(x) < 10**digits)
        return f"{'=' if is_shown_whole else '≈'} {decimal}"
    if "/" not in exact:
        return f"= {exact}"
    return f"= {exact} {'=' if Fraction(decimal.replace('−', '-')) == x else '≈'} {decimal}"


def root(square: Number, sign: Number = 1) -> str:
    """Write ±√square, with the sign of `sign`. Use a form such as 3√2/2 if that is short."""
    minus = "−" if sign < 0 and square else ""
    if isinstance(square, Fraction) and 0 < square.numerator * square.denominator < _SHORT**2:
        powers = fmpz(square.numerator * square.denominator).factor()
        outside = Fraction(math.prod(int(p) ** (k // 2) for p, k in powers), square.denominator)
        inside = math.prod(int(p) for p, k in powers if k % 2)
        if inside == 1:
            return minus + number(outside)
        if max(inside, outside.numerator, outside.denominator) < 10**4:
            top = f"{outside.numerator if outside.numerator > 1 else ''}√{inside}"
            return minus + (
                top if outside.denominator == 1 else f"{{{top}}}/{{{outside.denominator}}}"
            )
    return minus + number(math.sqrt(square))


def equals_root(square: Number) -> str:
    """Like `equals`, for √square."""
    text = root(square)
    if "√" in text:
        return f"= {text} ≈ {number(math.sqrt(square))}"
    if isinstance(square, Fraction):
        whole = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
        if whole**2 == square:
            return equals(whole)
    return f"≈ {text}"


def vector(entries: Sequence[str], most: int = _MOST_LISTED) -> str:
    """Write the entries in brackets, cutting a long list short. One entry gets no brackets."""
    shown = [*entries[:most], "…"] if len(entries) > most else entries
    return shown[0] if len(shown) == 1 else f"({', '.join(shown)})"


def numbers(values: Sequence[Number], most: int = _MOST_LISTED) -> str:
    return vector([number(x) for x in values[: most + 1]], most)


def total(terms: Iterable[tuple[Number | str, str]]) -> str:
    """Write a sum of (coefficient, symbol) terms as people do: no 0 terms, no 1x, no "+ −"."""
    text = ""
    for coefficient, symbol in terms:
        signed = coefficient if isinstance(coefficient, str) else number(coefficient)
        size = signed.removeprefix("−")
        if size == "0":
            continue
        if size == "1" and symbol:
            term = symbol.removeprefix("×")
        else:  # brackets keep 1e−05 apart from its symbol
            term = f"({size}){symbol}" if "e" in size and symbol else size + symbol
        is_negative = signed.startswith("−")
        if text:
            text += " − " if is_negative else " + "
        elif is_negative:
            text = "−"
        text += term
    return text or "0"


def times(sign: int, text: str) -> str:
    """Multiply a number, given as text, by `sign`, which is ±1."""
    if sign > 0:
        return text
    return text.removeprefix("−") if text.startswith("−") else f"−{text}"


def chain(expressions: Sequence[str]) -> str:
    """Join the expressions as a = b = c, on one line if they are short."""
    return (" = " if sum(map(len, expressions)) < _LINE else "\n  = ").join(expressions)


def factor(text: str) -> str:
    """Put brackets around a number that has a sign, so that it can follow an operator."""
    return f"({text})" if text.startswith(("−", "+")) else text


def label(y: float) -> str:
    return "+1" if y > 0 else "−1"


def rows_text(rows: Iterable[int], noun: str = "row") -> str:
    """Name the rows, counting from 1: "row 2", "rows 1, 3 and 4" or "no row"."""
    names = [str(row + 1) for row in rows]
    if len(names) > _MOST_LISTED + 1:
        names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED:,} more"]
    if len(names) < 2:
        return f"{noun} {names[0]}" if names else f"no {noun}"
    return f"{noun}s {', '.join(names[:-1])} and {names[-1]}"


def points_text(rows: Iterable[int]) -> str:
    """Like `rows_text`, with the word "point", which is what students call a row."""
    return rows_text(rows, "point")


def _exactly(x: Number, limit: int) -> str | None:
    if not isinstance(x, int | Fraction) or max(abs(x.numerator), x.denominator) >= limit:
        return None
    fraction = str(x).replace("-", "−")
    return min(fraction, _decimal(x) or fraction, key=len) if x.denominator > 100 else fraction


def _decimal(x: Fraction | int) -> str | None:
    """Write x as an exact decimal. Return None if that needs more than 12 places."""
    if 10**12 % x.denominator:
        return None
    return f"{Decimal(x.numerator) / x.denominator:f}".replace("-", "−")


def _rounded(x: Number, digits: int) -> str:
    return format_number(float(x), digits).replace("-", "−").replace("inf", "∞")
