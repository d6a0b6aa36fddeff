"""Read a Lagrangian, a dual or a boundary that a student typed, and multiply it out.

In a formula, 0.5 and 4.5 are usually meant exactly. If they counted as rounded, many wrong
boundaries would pass, since a boundary may have any scale. So here a decimal counts as rounded only
if it has at least two decimal places and two significant figures.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from qp_svm.derivation.algebra import Budget, Polynomial, Real, Value, parse
from qp_svm.derivation.algebra.parser import exact_numeral
from qp_svm.derivation.feature_map import FeatureMap
from qp_svm.derivation.marking.reading.brackets import open_brackets, split_outside_brackets
from qp_svm.derivation.marking.reading.chains import OnlyWorking
from qp_svm.derivation.marking.reading.constraints import CONSTRAINTS, Constraint, read_constraints
from qp_svm.derivation.marking.reading.remarks import WORD, Doubt, doubts_from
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

SENSE = re.compile(
    r"\b(?:to )?(min|max)(?:imi[sz]e|imum)?(?:_(?:\{[^{}]*\}|\w+)|\b)(?: over \w+(?: of)?)?",
    re.IGNORECASE,
)
# This matches a general form written before the student's own equation: f(x) = w·x + b = ...
_GENERAL = re.compile(
    r"[a-z]\([xyz\d, ]+\)|(?:sign|sgn)?[( ]*w[^+]*\+ *(?:b|w0)[) ]*", re.IGNORECASE
)
_SIGN = re.compile(r"\s*(?:sign|sgn) *([(\[{].*[)\]}])\s*", re.IGNORECASE)
# With one of these names, the formula is f itself, so its sign must give the class.
_A_FUNCTION = re.compile(r"\b[fghy] ?\([xyz\d, ]+\)|classifier|function", re.IGNORECASE)
_THAT_IS = r"→|\b(?:i\.e\.|that is|(?:or )?equivalently|so|which (?:is|gives|simplifies to))(?!\w)"
# This matches a sum of one symbol over all points, such as Σ_i α_i, but not Σ_i α_i y_i.
_PLAIN_SUM = re.compile(
    r"(?:Σ|\bsum)(?:_?[ijk]|_\{[ijk](?: ?= ?1)?\})?(?:\^\{?(?P<last>\d+|[nml])\}?)? ?(?P<open>\()?"
    r"(?P<symbol>alpha|lambda|[aαλξ]|xi)_?\{?[ijk]\}?(?(open)\)|(?= ?(?:[-+]|$)))",
    re.IGNORECASE,
)
_DOT_FOR_TIMES = re.compile(r"([^\W\d]\d+)\.(?=[^\W\d]\d)")  # as in a1.a2
_IN_GENERAL = re.compile(r"Σ|\bsum|_\{?[ijkn]")
_PART_OF_A_FORMULA = re.compile(r"(?:or|and|for|times|over|plus|minus|squared|equals)\b")
_ALPHABET = {
    "lagrangian": "its symbols are w1, w2, b, a1, a2, and for slack xi1 and mu1",
    "dual": "its symbols are a1, a2, and so on",
    "boundary": "write it as in 2x1 - x2^2 + 3 = 0",
}


@dataclass(frozen=True)
class Formula:
    polynomial: Polynomial  # each coefficient is the interval that its decimals could mean
    itself: Polynomial  # the formula if every decimal is exact
    loosely: Polynomial  # the formula if every decimal is rounded, even a short one
    # This is "min" or "max" if a dual says so, and "sign" if a boundary says which side is +1.
    sense: str = ""
    constraints: list[Constraint] = field(default_factory=list)  # only a dual has these


def read_formula(
    problem: Problem, step: str, name: str, text: str, budget: Budget
) -> tuple[Formula, list[Doubt]]:
    """Read a formula and its doubts. `name` and `text` are the two sides of the student's line."""
    budget.spend(len(text) // 8)
    text = text.replace("≈", "=").lstrip(" :\n").rstrip(" ✓✔!")
    text = _DOT_FOR_TIMES.sub(r"\1*", text)
    if step == "boundary":
        return _boundary(problem, name, text.replace("\n", " "), budget)
    text = re.sub(r"\((s\.t\.|subject to)(.*)\)\s*$", r"\1\2", text)
    doubts = []
    if re.search(r"\b(?:with|where)\b(?! (?:the )?constraint).*[=≤≥]", text[-500:]):
        doubts.append(Doubt('what follows it may be working, and not "subject to" constraints'))
    sense = found[1].lower() if (found := SENSE.search(f"{name} {text}")) else ""
    text, constraints = _objective_and_constraints(text)
    text = _with_sums_written_out(text.strip(" ,;."), problem.n_rows)
    # Only the text after the last = is marked. The text before it is a general form, or working.
    text, remark = _split_remark(
        SENSE.sub("", text).replace("()", "").rpartition("=")[2].strip(" :,;.→")
    )
    if _IN_GENERAL.search(text):
        raise OnlyWorking("it has a sum that is not written out, term by term")
    formula = replace(_polynomial(problem, step, text, budget), sense=sense)
    if not formula.itself.variables:
        raise OnlyWorking("it gives a number, and not a formula")
    if step == "dual" and constraints.strip():
        symbols = _symbols(problem, step, "α") | _also(symbols_of("α", problem.n_rows), "λ")
        constraints, more = _split_remark(constraints, in_brackets_only=True)
        found_constraints = read_constraints(constraints, symbols, problem.n_rows, budget)
        formula, remark = replace(formula, constraints=found_constraints), remark + more
    return formula, doubts + doubts_from(remark)


def _objective_and_constraints(text: str) -> tuple[str, str]:
    objective, *constraints = CONSTRAINTS.split(text, maxsplit=1)
    objective, *after_comma = split_outside_brackets(r"(?<=[\d)}])[,;] ", objective)
    is_constraints = re.search("[=≤≥]", "".join(after_comma))
    if not is_constraints:
        objective, after_comma = ", ".join([objective, *after_comma]), []
    return objective.replace("\n", " "), ", ".join([*after_comma, *constraints])


def _with_sums_written_out(text: str, n_rows: int) -> str:
    def written_out(found: re.Match[str]) -> str:
        last = found["last"] or ""
        count = min(int(last[:6]), n_rows + 1) if last.isdecimal() else n_rows
        return f"({' + '.join(found['symbol'] + str(i + 1) for i in range(count))})"

    return _PLAIN_SUM.sub(written_out, text)


def _split_remark(text: str, in_brackets_only: bool = False) -> tuple[str, str]:
    """Split the text into a formula and the remark in words after it. The remark may be ""."""
    for start in re.finditer(r" \(" if in_brackets_only else r" \(|[,;.]? ", text):
        if WORD.match(text, start.end()) and not _PART_OF_A_FORMULA.match(text, start.end()):
            return text[: start.start()], text[start.start() :]
    return text, ""


def _boundary(
    problem: Problem, name: str, text: str, budget: Budget
) -> tuple[Formula, list[Doubt]]:
    """Read a boundary as a polynomial that is 0 on it. "x = 1 or x = 3" gives (x − 1)(x − 3)."""
    *earlier, text = split_outside_brackets(_THAT_IS, text)
    text, remark = _split_remark(text.strip(" ,;."))
    pieces = re.split(r"\b(?:or|and)\b", text)
    if text.count("±") == 1 == len(pieces):
        pieces = [text.replace("±", sign) for sign in "+-"]
    is_f = not earlier and len(pieces) == 1 and bool(_A_FUNCTION.search(f"{name} {text}"))
    sides = [_as_one_side(piece, is_f) for piece in pieces]
    expressions = [expression for expression, _ in sides]
    if len(pieces) == 2 and _are_one_curve(problem, expressions, budget):
        expressions = expressions[1:]
    formula = _polynomial(problem, "boundary", "".join(expressions), budget)
    letters = {variable.letter for variable in formula.itself.variables}
    if len(letters) != 1:
        raise BadInput("it mixes x and z") if letters else OnlyWorking("it has no x in it")
    return replace(formula, sense=sides[0][1] if len(pieces) == 1 else ""), doubts_from(remark)


def _as_one_side(equation: str, is_f: bool) -> tuple[str, str]:
    """Rewrite an equation as an expression that is 0 on the boundary.

    Also return "sign" if the expression must be positive on the side of class +1, or else "".
    """
    sides = [side.strip() for side in re.split("[=:]", equation.strip(" ,;"))]
    while len(sides) > 1 and _GENERAL.fullmatch(sides[0]):
        sides.pop(0)
    if signed := _SIGN.fullmatch(sides[-1]):
        return signed[1], "sign"
    # In "f(x) = ... = ...", only the last form is marked.
    if is_f and re.search("[xyz]", sides[-1], re.IGNORECASE):
        sides = sides[-1:]
    elif len(sides) > 2 and sides[-1] == "0":  # in "... = ... = 0", only the last form is marked
        sides = sides[-2:]
    if len(sides) > 2 or any(map(open_brackets, sides)):
        raise BadInput("it must be one equation, with its brackets closed")
    if _IN_GENERAL.search("".join(sides)) or _GENERAL.fullmatch(sides[0]):
        raise OnlyWorking("it is not written out with its numbers, term by term")
    expression = "(" + "-".join(f"({side})" for side in sides) + ")"
    return expression, "sign" if is_f and len(sides) == 1 else ""


def _are_one_curve(problem: Problem, texts: list[str], budget: Budget) -> bool:
    """Whether two equations describe the same curve, as "x1 + x2 = 4" and "x2 = 4 - x1" do."""
    p, q = (_polynomial(problem, "boundary", text, budget).polynomial for text in texts)
    lead = next(iter(p.terms), ())
    difference = p * q[lead] - q * p[lead]
    return all(c.meets(Real.of(0)) for c in difference.terms.values())


def _polynomial(problem: Problem, step: str, text: str, budget: Budget) -> Formula:
    errors = []
    for reading in dict.fromkeys([text, with_decimal_points(text), *spaced_out(text)]):
        try:
            return Formula(*_multiplied_out(reading, _symbols(problem, step, reading), budget))
        except TooLarge:
            raise
        except BadInput as error:
            errors.append(error)
    raise BadInput(f"{errors[0]}; {_ALPHABET[step]}")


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
    # If rounded decimals nearly cancel, the coefficient's interval is too wide to mean anything.
    # Take such a coefficient as exact.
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
        # Here x means the whole point, as in (1, 2)·x.
        if re.search(r"[,;‖']|\^\{?t", text.lower()):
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
    # λ is read as α, unless the text has an α too. Then, in a Lagrangian, λ is read as μ.
    has_alpha = re.search(r"α|alpha|(?<!lambd)(?<!et)a\d", text.lower())
    return symbols | _also(symbols_of("α", n), "αa" if has_alpha else "λ")


def _also(symbols: dict[str, Value], letters: str) -> dict[str, Value]:
    """Copy the symbols under each of these letters: with "αa", both α1 and a1 name α1."""
    return {letter + name[1:]: value for letter in letters for name, value in symbols.items()}
