"""Read the constraints of a dual that a student typed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from qp_svm.derivation.algebra import Budget, Polynomial, Value, parse
from qp_svm.derivation.marking.reading.brackets import split_outside_brackets
from qp_svm.derivation.marking.reading.remarks import WORD
from qp_svm.errors import BadInput, TooLarge

MAX_CONSTRAINTS = 200

# The words that end a dual's objective, and begin its constraints.
CONSTRAINTS = re.compile(
    r"\b(?:s\. ?t\.?|st|(?:subject to|with|under)(?: the)? constraints?|subject to|such that"
    r"|constraints?|with|where)(?!\w)",
    re.IGNORECASE,
)
_ALPHA = r"(?:alphas?|lambda|[aαλ])"
_INDEX = r"(?:_?[ijkn]\b|_\{[ijkn]\}|_[ijkn])"
# This matches Σ α_i y_i and yᵀα.
_BALANCE = re.compile(
    rf"(?:Σ|sum)(?:_\{{[^{{}}]*\}}|_\w)?(?:\^\{{[^{{}}]*\}}|\^\w)? ?(?:of |over i )?(\()? ?"
    rf"(?:{_ALPHA}(?:{_INDEX}|i)?[ *]*y{_INDEX}?|y(?:{_INDEX}|i)?[ *]*{_ALPHA}{_INDEX}?)(?(1) ?\))"
    rf"|\by(?:\^\{{?T\}}?|'| ?\*) ?{_ALPHA}\b|\b{_ALPHA}(?:\^\{{?T\}}?|'| ?\*) ?y\b",
    re.IGNORECASE,
)
# This matches "for all i" and "i = 1, ..., n".
_FOR_ALL = re.compile(
    r"\(?(?:(?:for (?:all|each|every)|\\?forall|∀|for) ?|\b)"
    r"[ijkn] ?(?:=|∈|in) ?\{?1[\d., n-]*\}?\)?"
    r"|\(?(?:for (?:all|each|every)|\\?forall|∀) ?[ijkn]\b\)?|\b(?:all|each|every)\b",
    re.IGNORECASE,
)
_ONE_ALPHA = rf"{_ALPHA}\d+"


@dataclass(frozen=True)
class Constraint:
    """The constraint `polynomial` ≥ 0, or `polynomial` = 0 if `is_equality`."""

    polynomial: Polynomial
    is_equality: bool


def is_a_constraint(line: str) -> bool:
    """Whether a line below "subject to" is another constraint, and not the start of the working."""
    line = _FOR_ALL.sub("", re.sub(r"\band\b", ",", _BALANCE.sub("a1 + a2", line)))
    if WORD.search(line) or not re.search(rf"(?<![a-z]){_ALPHA}", line):
        return False
    if re.search("[≤≥<>∈]", line):
        return True
    # An equation with a constant, or with only one α, is working: it comes from setting a
    # derivative to 0.
    has_a_constant = re.search(r"(?<![\w.])[1-9][\d./]*(?![\d./]|[ *]*[^\W\d])", line)
    return "=" in line and len(re.findall(_ONE_ALPHA, line)) > 1 and not has_a_constant


def read_constraints(
    text: str, symbols: Mapping[str, Value], n_rows: int, budget: Budget
) -> list[Constraint]:
    """Read the constraints. In `symbols`, "a" is the vector of all α, and "a1" is one entry."""
    balance = " + ".join(f"y{i} a{i}" for i in range(1, n_rows + 1))
    text = _FOR_ALL.sub(",", _BALANCE.sub(f"({balance})", text))
    text = re.sub(rf"{_ALPHA}1, ?\.\.+,? ?{_ALPHA}{n_rows}|\b{_ALPHA}(?:{_INDEX}|\b)", "a", text)
    text = re.sub(r"(\w+) ?(?:∈|in) ?\[([^,\]]*),([^,\]]*)\]", r"\2 ≤ \1 ≤ \3", text)
    if re.search("[<>]", text):
        raise BadInput("its constraints have < or >, where ≤ or ≥ may be meant")
    constraints: list[Constraint] = []
    for relation in _relations(text):
        sides = [parse(side, symbols, budget=budget) for side in re.split("[=≤≥]", relation)]
        signs = re.findall("[=≤≥]", relation)
        for sign, (left, right) in zip(signs, pairwise(sides), strict=True):
            for difference in _differences(*((right, left) if sign == "≤" else (left, right))):
                if difference.degree > 1:
                    raise BadInput("one of its constraints is not linear")
                constraints.append(Constraint(difference, sign == "="))
        if len(constraints) > MAX_CONSTRAINTS:
            raise TooLarge(f"it has more than {MAX_CONSTRAINTS} constraints")
    return constraints


def _relations(text: str) -> Iterator[str]:
    """Yield each equation or inequality. The list in "0 ≤ a1, a2 ≤ C" becomes a vector."""
    pieces = split_outside_brackets(r"[,;\n]|\band\b", CONSTRAINTS.sub(",", text))
    text = ", ".join(filter(None, (piece.strip(" :.{}") for piece in pieces)))
    names = rf"{_ONE_ALPHA}(?:, {_ONE_ALPHA})+"
    text = re.sub(rf"(^|, )([\w./]+ ?≤ ?)({names})(?= ?≤|$|, )", r"\1\2(\3)", text)
    text = re.sub(rf"(^|, )({names})(?= ?[≤≥])", r"\1(\2)", text)
    for relation in filter(None, split_outside_brackets(", ", text)):
        if not re.search("[=≤≥]", relation):
            raise BadInput("one of its constraints has no =, ≤ or ≥")
        yield relation


def _differences(left: Value, right: Value) -> Iterator[Polynomial]:
    """Yield left − right. If one side is a vector, yield a difference for each of its entries."""
    if isinstance(left, list) and isinstance(right, list):
        raise BadInput("one of its constraints compares two vectors")
    if isinstance(left, list):
        yield from (x for entry in left for x in _differences(entry, right))
    elif isinstance(right, list):
        yield from (x for entry in right for x in _differences(left, entry))
    else:
        yield left - right
