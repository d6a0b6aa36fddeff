"""A Lagrangian, a dual or a boundary as a student typed it, multiplied out.

A formula's 0.5 and 4.5 are meant exactly, and at a free scale they could stand for much else. So
here a decimal is a rounding only if it has two places and two significant figures, or more.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from qp_svm.derivation.algebra import Budget, Polynomial, Real, Value, parse
from qp_svm.derivation.algebra.parser import exact_numeral
from qp_svm.derivation.feature_map import FeatureMap
from qp_svm.derivation.marking.reading.written import (
    COARSEST_ROUNDING,
    LARGEST,
    rounded_numeral,
    spaced_out,
    with_decimal_points,
)
from qp_svm.derivation.marking.steps import shape_of
from qp_svm.derivation.typed_map import point_symbols, symbols_of
from qp_svm.errors import BadInput, TooLarge
from qp_svm.problem import Problem

CONSTRAINTS = re.compile(r"\b(?:s\.t\.?|st|subject to|such that|with|where)(?!\w)", re.IGNORECASE)
_SENSE = re.compile(
    r"\b(?:to )?(min|max)(?:imi[sz]e|imum)?(?:_(?:\{[^{}]*\}|\w+)|\b)", re.IGNORECASE
)
# What may stand before a boundary's own equation: f(x) = w·x + b = ...
_GENERAL = re.compile(
    r"[a-z]\([xyz\d, ]+\)|(?:sign|sgn)?[( ]*w[^+]*\+ *(?:b|w0)[) ]*", re.IGNORECASE
)
_SIGN = re.compile(r"\s*(?:sign|sgn) *([(\[{].*[)\]}])\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Formula:
    polynomial: Polynomial  # each coefficient holds all that it may stand for
    itself: Polynomial  # with every decimal exact
    loosely: Polynomial  # with every decimal rounded, however short
    sense: str = ""  # "min" or "max", if a dual says; "sign" for a boundary given as sign(f)
    has_constraints: bool = False  # which are not marked


def read_formula(problem: Problem, step: str, name: str, text: str, budget: Budget) -> Formula:
    """`name` and `text` are the two sides of the student's line, respelt."""
    budget.spend(len(text) // 8)
    text, sense, constraints = text.replace("\n", " ").replace("≈", "="), "", []
    if step != "boundary":
        text, *constraints = CONSTRAINTS.split(text, maxsplit=1)
        sense = found[1].lower() if (found := _SENSE.search(f"{name} {text}")) else ""
        # What stands before the last = is the general form, or working.
        text = _SENSE.sub("", text).rpartition("=")[2].strip(" :,;.")
    else:
        text, sense = _as_one_side(text.strip(" ,;."))
    errors = []
    for reading in dict.fromkeys([text, with_decimal_points(text), *spaced_out(text)]):
        try:
            forms = _multiplied_out(reading, _symbols(problem, step, reading), budget)
        except TooLarge:
            raise
        except BadInput as error:
            errors.append(error)
            continue
        letters = {variable.letter for variable in forms[1].variables}
        if step == "boundary" and len(letters) != 1:
            raise BadInput("it mixes x and z" if letters else "it has no x in it")
        return Formula(*forms, sense, bool(constraints))
    raise BadInput(f"{errors[0]}; {_ALPHABET[step]}")


_ALPHABET = {
    "lagrangian": "its symbols are w1, w2, b, a1, a2, and for slack xi1 and mu1",
    "dual": "its symbols are a1, a2, and so on",
    "boundary": "write it as in 2x1 - x2^2 + 3 = 0",
}


def _as_one_side(equation: str) -> tuple[str, str]:
    """What is 0 on the boundary. For "x = ±2" or "x = 1 or x = 3", that is a product."""
    pieces = re.split(r"\b(?:or|and)\b", equation)
    if equation.count("±") == 1 == len(pieces):
        pieces = [equation.replace("±", sign) for sign in "+-"]
    factors = []
    for piece in pieces:
        sides = re.split("[=:]", piece.strip(" ,;"))
        while len(sides) > 1 and _GENERAL.fullmatch(sides[0].strip()):
            sides.pop(0)
        if len(pieces) == 1 and len(sides) <= 2 and (signed := _SIGN.fullmatch(sides[-1])):
            return signed[1], "sign"
        if len(sides) > 2 or not all(map(_is_balanced, sides)):
            raise BadInput("it must be one equation, with its brackets closed")
        factors.append("(" + "-".join(f"({side})" for side in sides) + ")")
    return "".join(factors), ""


def _is_balanced(text: str) -> bool:
    return sum(map(text.count, "([{")) == sum(map(text.count, ")]}"))


def _multiplied_out(
    text: str, symbols: dict[str, Value], budget: Budget
) -> tuple[Polynomial, Polynomial, Polynomial]:
    def read(numeral: Callable[[str], Real]) -> Polynomial:
        value = parse(text, symbols, numeral, budget)
        if not isinstance(value, Polynomial):
            raise BadInput("it is a list or a vector, and not one formula")
        return value

    itself = read(exact_numeral)
    if not all(1 < abs(c.middle) * LARGEST < LARGEST**2 for c in itself.terms.values() if c.middle):
        raise TooLarge("a coefficient is too large or too small")
    if "." not in text:
        return itself, itself, itself
    # Where decimals cancel, what is left of them could stand for anything.
    rounded = read(_numeral_in_a_formula)
    terms = {
        m: c
        if (rounded[m].high - rounded[m].low) / 2 > COARSEST_ROUNDING * abs(c.low)
        else rounded[m]
        for m, c in itself.terms.items()
    }
    return Polynomial(terms), itself, read(rounded_numeral)


def _numeral_in_a_formula(text: str) -> Real:
    digits, _, exponent = text.partition("e")
    places = len(digits.partition(".")[2]) - int(exponent or 0)
    figures = len(digits.replace(".", "").lstrip("0"))
    return rounded_numeral(text) if min(places, figures) >= 2 else exact_numeral(text)


def _symbols(problem: Problem, step: str, text: str) -> dict[str, Value]:
    if step == "boundary":
        symbols = point_symbols(problem.n_features)
        if re.search(r"[,;‖']|\^\{?t", text.lower()):  # then x is the whole point, as in (1, 2)·x
            symbols |= symbols_of("x", problem.n_features)
        if isinstance(problem.kernel, FeatureMap):
            z = symbols_of("z", len(problem.kernel.weights))
            symbols |= _also(z, "zφ")
        return symbols
    n, symbols = problem.n_rows, {}
    if math.isfinite(problem.C):
        symbols["c"] = Polynomial.constant(problem.exact.C or 0)
    symbols |= {f"y{i}": Polynomial.constant(y) for i, y in enumerate(problem.y, start=1)}
    if step == "lagrangian":
        symbols |= _also(symbols_of("w", shape_of(problem, "w")[0]), "wθω")
        symbols |= dict.fromkeys(("b", "w0", "θ0"), Polynomial.variable("b"))
        symbols |= _also(symbols_of("ξ", n), "ξζεs") | _also(symbols_of("μ", n), "μmrβηλ")
    # λ is a constraint's multiplier, unless α is there to be that.
    has_alpha = re.search(r"α|alpha|(?<!lambd)(?<!et)a\d", text.lower())
    return symbols | _also(symbols_of("α", n), "αa" if has_alpha else "λ")


def _also(symbols: dict[str, Value], letters: str) -> dict[str, Value]:
    """The same symbols under each of these letters."""
    return {letter + name[1:]: value for letter in letters for name, value in symbols.items()}
