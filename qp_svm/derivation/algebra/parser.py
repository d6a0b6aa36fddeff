"""Parse a number, a polynomial, or a vector or matrix of them.

The text must first be put in standard notation by `respell`. The grammar is:

    table    row {; row}          a table of one row or one column is a vector
    row      sum {, sum}
    sum      product {+ or - product}
    product  factor {* or / or nothing, then factor}
    factor   [sign] atom [^ [sign] atom]
    atom     numeral | symbol | (table) | ‖sum‖ | √ atom | exp atom | frac atom atom

The product of two vectors is their dot product, and a transpose changes nothing. A `Budget` counts
the work and stops it at a limit, so no text can make the parser run for long.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from qp_svm.data.spelling import GREEK
from qp_svm.derivation.algebra.polynomials import Polynomial, Term
from qp_svm.derivation.algebra.reals import ONE, Real
from qp_svm.errors import BadInput, TooLarge

MAX_DEGREE = 12
MAX_TERMS = 1000
MAX_DEPTH = 20  # how deeply brackets may be nested
MAX_STEPS = 30_000  # a step is about one operation on short fractions
_LONGEST_NUMERAL = 4000  # in characters; Python refuses to read a much longer integer
_LARGEST_EXPONENT = 1000

Value: TypeAlias = "Polynomial | list[Value]"
NUMERAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,3}(?![0-9]))?"
_TOKEN = re.compile(
    rf"{NUMERAL}|frac|exp|sum|(?:{'|'.join(GREEK)}|[^\W\d_])[0-9]{{0,6}}|\S", re.IGNORECASE
)
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_ADVICE = {
    "±": "± stands for two values: give one",
    "σ": "write the sum out, term by term",  # the text is in lower case here, so Σ has become σ
    "sum": "write the sum out, term by term",
    "_": "a subscript must be a number: write each term out",
    "\\": "it has a LaTeX command that is not known here",
}


class Budget:
    def __init__(self, steps: int = MAX_STEPS) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooLarge("it is too long to multiply out")


def exact_numeral(text: str) -> Real:
    return Real.of(Fraction(text))


def parse(
    text: str,
    symbols: Mapping[str, Value] | None = None,
    numeral: Callable[[str], Real] = exact_numeral,
    budget: Budget | None = None,
) -> Value:
    """Parse the text, or raise `BadInput`. The keys of `symbols` are in lower case, like "x1"."""
    budget = budget or Budget()
    budget.spend(len(text) // 8)
    parser = _Parser(_TOKEN.findall(text.lower()), symbols or {}, numeral, budget)
    try:
        return parser.table(closer="")
    except ZeroDivisionError:
        raise BadInput("it divides by zero") from None


class _Parser:
    def __init__(
        self,
        tokens: list[str],
        symbols: Mapping[str, Value],
        numeral: Callable[[str], Real],
        budget: Budget,
    ) -> None:
        self.pending, self.symbols, self.numeral = tokens[::-1], symbols, numeral
        self.budget, self.depth, self.in_norm = budget, 0, False

    @property
    def next(self) -> str:
        return self.pending[-1] if self.pending else ""

    def take(self, *tokens: str) -> str:
        """Remove and return the next token if it is one of these. Otherwise return ""."""
        return self.pending.pop() if self.pending and self.next in tokens else ""

    def table(self, closer: str) -> Value:
        rows: list[list[Value]] = [[]]
        while self.take(";"):
            pass
        while not rows[0] or self.next != closer:
            rows[-1].append(self.sum())
            comma = self.take(",")
            if self.next == ";":  # a line that ends with a comma continues the same row
                rows += [] if comma else [[]]
                while self.take(";"):
                    pass
            elif not comma and self.next != closer:
                raise self.unexpected()
        self.take(closer)
        lines: list[Value] = [row[0] if len(row) == 1 else row for row in rows if row]
        return lines[0] if len(lines) == 1 else lines

    def sum(self) -> Value:
        parts = [self.product()]
        while sign := self.take("+", "-"):
            parts.append(self.signed(sign, self.product()))
        return self.add(parts)

    def product(self) -> Value:
        value, after_fraction = self.factor(), False
        while True:
            if operator := self.take("*", "/"):
                right = self.factor()
                value = self.times(value, self.inverse(right) if operator == "/" else right)
                after_fraction = operator == "/"
            elif self.starts_a_factor():
                is_mixed = self.next == "frac" and _constant(value) is not None
                right = self.factor()
                # 1/2x means x/2, since dividing by x is not allowed. But 1/2√2 is ambiguous.
                if (after_fraction or is_mixed) and _constant(right) is not None:
                    raise BadInput("a fraction in it can be read in two ways: add brackets or *")
                value, after_fraction = self.times(value, right), False
            else:
                return value

    def starts_a_factor(self) -> bool:
        token = self.next
        opens_a_norm = token == "‖" and not self.in_norm
        return token[:1].isalpha() or token in (*_CLOSER, "√") or opens_a_norm

    def factor(self) -> Value:
        sign = self.take("+", "-")
        if self.take("‖"):
            value = self.norm()
        elif self.take("e"):
            value = self.exp(self.exponent() if self.take("^") else Polynomial.constant(1))
        else:
            value = self.atom()
        self.take("'")
        if self.take("^") and not self.takes_transpose():
            value = self.power(value, self.exponent())
        return self.signed(sign, value)

    def exponent(self) -> Value:
        return self.signed(self.take("+", "-"), self.atom())

    def takes_transpose(self) -> bool:
        for spelling in (["t"], ["}", "t", "{"]):
            if self.pending[-len(spelling) :] == spelling:
                del self.pending[-len(spelling) :]
                return True
        return False

    def atom(self) -> Value:
        self.budget.spend(1)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLarge(f"its brackets are more than {MAX_DEPTH} deep")
        if opener := self.take(*_CLOSER):
            outer, self.in_norm = self.in_norm, False
            value = self.table(_CLOSER[opener])
            self.in_norm = outer
        elif self.take("√"):
            value = self.sqrt(self.atom())
        elif self.take("exp"):
            value = self.exp(self.atom())
        elif self.take("frac"):
            value = self.times(self.atom(), self.inverse(self.atom()))
        elif re.fullmatch(NUMERAL, self.next):
            if len(self.next) > _LONGEST_NUMERAL:
                raise TooLarge(f"a number may have at most {_LONGEST_NUMERAL} characters")
            value = self.collect([((), self.numeral(self.pending.pop()))])
        else:
            value = self.symbol()
        self.depth -= 1
        return value

    def symbol(self) -> Value:
        letters = self.next.rstrip("0123456789")
        name = GREEK.get(letters, letters) + self.next[len(letters) :]
        match self.pending[-4:-1]:
            case [")" | "]", index, "(" | "["] if name + index in self.symbols:  # x(1) is x1
                del self.pending[-4:]
                return self.symbols[name + index]
        if name not in self.symbols:
            raise self.unexpected()
        self.pending.pop()
        return self.symbols[name]

    def norm(self) -> Value:
        if self.in_norm:
            raise BadInput("a norm in it is not closed")
        self.in_norm = True
        inside = self.sum()
        self.in_norm = False
        if not self.take("‖"):
            raise self.unexpected()
        square = self.times(inside, inside)
        if not self.take("^"):
            return self.sqrt(square)
        return self.power(square, self.times(self.exponent(), Polynomial.constant(0.5)))

    def unexpected(self) -> BadInput:
        token, after = self.next, "".join(self.pending[-2:-1])
        if advice := _ADVICE.get(token) or (after == "_" and _ADVICE[after]):
            return BadInput(advice)
        if not token:
            return BadInput("it stops too soon: a number or a closing bracket is missing")
        if re.fullmatch(NUMERAL, token):
            return BadInput(f"an operator or a comma is missing before {token[:20]}")
        if token[0].isalpha() and not self.symbols:
            return BadInput("it has words or symbols where numbers are needed")
        return BadInput(f"{token!r} has no meaning here")

    def collect(self, terms: Iterable[Term]) -> Polynomial:
        def watch(term: Term) -> None:
            if len(term[0]) > MAX_DEGREE:
                raise TooLarge(f"its degree is above {MAX_DEGREE}")
            self.budget.spend(term[1].size ** 2 * (1 if term[1].is_rational else 4))

        polynomial = Polynomial.collect(terms, watch)
        if len(polynomial.terms) > MAX_TERMS:
            raise TooLarge(f"it has more than {MAX_TERMS} terms")
        return polynomial

    def signed(self, sign: str, value: Value) -> Value:
        return self.times(Polynomial.constant(-1), value) if sign == "-" else value

    def add(self, parts: list[Value]) -> Value:
        if len(parts) == 1:
            return parts[0]
        scalars = [part for part in parts if isinstance(part, Polynomial)]
        vectors = [part for part in parts if isinstance(part, list)]
        if not vectors:
            return self.collect(term for part in scalars for term in part.terms.items())
        if scalars or len(set(map(len, vectors))) > 1:
            raise BadInput("it adds things of different lengths")
        return [self.add(list(column)) for column in zip(*vectors, strict=True)]

    def times(self, left: Value, right: Value) -> Value:
        self.budget.spend(1)
        if isinstance(left, Polynomial):
            if isinstance(right, Polynomial):
                return self.collect(left.products(right))
            return [self.times(left, entry) for entry in right]
        if isinstance(right, Polynomial):
            return self.times(right, left)
        if len(left) != len(right) or any(isinstance(x, list) for x in (*left, *right)):
            raise BadInput("it multiplies matrices, or vectors of different lengths")
        return self.add(list(map(self.times, left, right)))

    def inverse(self, value: Value) -> Polynomial:
        return self.collect([((), _number(value, "only a number can divide").inverse())])

    def sqrt(self, value: Value) -> Polynomial:
        square = _number(value, "only a number can be under a root, or in a norm with no square")
        if square.high < 0:
            raise BadInput("it takes the root of a negative number")
        return self.collect([((), square.sqrt())])

    def exp(self, value: Value) -> Polynomial:
        exponent = _number(value, "only a number can be an exponent")
        if max(-exponent.low, exponent.high) > _LARGEST_EXPONENT:
            raise TooLarge(f"an exponent is beyond {_LARGEST_EXPONENT}")
        self.budget.spend(10)
        return self.collect([((), exponent.exp())])

    def power(self, base: Value, exponent: Value) -> Value:
        k = _number(exponent, "only a number can be an exponent").middle
        if isinstance(base, list) or k.denominator > 2:
            raise BadInput("a power must be of one number or polynomial, and whole or a half")
        if abs(k) > _LARGEST_EXPONENT:
            raise TooLarge(f"an exponent is beyond {_LARGEST_EXPONENT}")
        base = self.sqrt(base) if k.denominator == 2 else base
        base = self.inverse(base) if k < 0 else base
        value: Value = Polynomial.constant(ONE)
        for _ in range(abs(k.numerator)):
            value = self.times(value, base)
        return value


def _constant(value: Value) -> Real | None:
    return value[()] if isinstance(value, Polynomial) and not value.degree else None


def _number(value: Value, otherwise: str) -> Real:
    if (constant := _constant(value)) is None:
        raise BadInput(otherwise)
    return constant
