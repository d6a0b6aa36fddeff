"""Read the value that one statement, such as "b = -2", claims for its step."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Budget
from qp_svm.derivation.marking.reading.chains import OnlyWorking, read_chain
from qp_svm.derivation.marking.reading.remarks import WORD, Doubt, doubts_from_word, gives_up
from qp_svm.derivation.marking.reading.statements import Statement
from qp_svm.derivation.marking.reading.support import read_support
from qp_svm.derivation.marking.reading.typed_formula import read_formula
from qp_svm.derivation.marking.reading.written import (
    Written,
    read_number,
    read_numbers,
    wrong_shape,
)
from qp_svm.derivation.marking.steps import FORMULAS, shape_of, target_of
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

_BLANK = re.compile(r"(?:[\s?.,;:_()\[\]{}-]|null|None|min|s\.t|= ?0)*")
_C_ALONE = re.compile(r"((?:^|[(\[,=]) ?)C(?= ?(?:[,;)\]=]|$))")  # a bare C, as in α = (C, 0, C)
_IN_THE_NORM_ALONE = re.compile(r"[\d*/]*‖w‖[\d*/^(){}]*")  # such as 1/‖w‖^2
# This matches each way to write 1/‖w‖ or 2/‖w‖.
_OVER_NORM = re.compile(r"(?:^|\()(?:([12])/|frac\{([12])\})[({]?(?:‖w\*?‖|norm\(w\))[)}]*$")


@dataclass
class Claim:
    statement: Statement
    # The key is the index of an entry, from 0. A formula, or a set of support vectors, has the key
    # 0.
    values: dict[int, Any]
    is_whole: bool = True  # false if it gives only some entries, as "a2 = 0" does
    doubts: list[Doubt] = field(default_factory=list)  # each `other` has the form of `values`
    # Holds 2 if the student wrote 2/‖w‖, and so on.
    numerators: set[int] = field(default_factory=set)
    working: list[str] = field(default_factory=list)  # the formulas written before the value


def is_blank(value: Any, depth: int = 2) -> bool:
    """Whether the value is empty, or says only that the student has no answer."""
    if isinstance(value, list):
        return depth > 0 and all(is_blank(item, depth - 1) for item in value)
    if isinstance(value, str):
        return value.strip() != "= 0" and bool(_BLANK.fullmatch(value) or gives_up(value))
    return value is None


def read_claim(problem: Problem, statement: Statement, budget: Budget) -> Claim:
    """Read a statement's value, or raise `BadInput`. A formula with no value is `OnlyWorking`."""
    claim = _claim(problem, statement, budget)
    return replace(claim, doubts=claim.doubts + doubts_from_word(statement.unknown_word))


def numerators_in(formulas: list[str]) -> set[int]:
    """Return each k (1 or 2) for which one of the formulas is k/‖w‖."""
    found = (_OVER_NORM.search(x.replace(" ", "")) for x in formulas)
    return {int(match[1] or match[2]) for match in found if match}


def has_an_unusual_formula(formulas: list[str]) -> bool:
    """Whether a formula has ‖w‖ as its only variable, but is neither 1/‖w‖ nor 2/‖w‖."""
    bare = (x.replace(" ", "") for x in formulas)
    return any(_IN_THE_NORM_ALONE.fullmatch(x) and not _OVER_NORM.search(x) for x in bare)


def _claim(problem: Problem, statement: Statement, budget: Budget) -> Claim:
    step, value = statement.target.step, statement.value
    if statement.is_multiple:
        raise OnlyWorking(f"it gives {statement.name}, and not {step} itself")
    if step in FORMULAS:
        if not isinstance(value, str):
            raise BadInput("it must be a formula, in quotes")
        formula, doubts = read_formula(problem, step, statement.name, value, budget)
        return Claim(statement, {0: formula}, doubts=doubts)
    if step == "support_vectors":
        rows, doubts = read_support(problem, value, budget)
        return Claim(statement, {0: rows}, doubts=doubts)
    shape = shape_of(problem, step)
    budget.spend(math.prod(shape) // 8)
    if isinstance(value, str):
        if step == "alpha" and problem.exact.C is not None:
            value = _C_ALONE.sub(rf"\g<1>{problem.exact.C}", value)
        return _from_text(statement, value, shape, budget)
    if statement.target.entry is not None:
        raise BadInput(f"entry {statement.target.entry} must be one number")
    return Claim(statement, dict(enumerate(_from_json(value, shape, budget))))


def _from_text(statement: Statement, text: str, shape: tuple[int, ...], budget: Budget) -> Claim:
    step, members = statement.target.step, re.split("[=≈]", text)
    if statement.sign != "=" and members[1:] and _is_about_something_else(step, members[0]):
        raise OnlyWorking
    entries = _entries(statement, members[:-1], math.prod(shape))
    chain = read_chain(text, () if entries else shape, budget)

    def by_place(numbers: list[Written]) -> dict[int, Written]:
        return {entry - 1: numbers[0] for entry in entries} or dict(enumerate(numbers))

    doubts = [replace(d, other=d.other and by_place(d.other)) for d in chain.doubts]
    formulas = [statement.name, *chain.working]
    if step in ("margin", "width") and has_an_unusual_formula(formulas):
        doubts.append(Doubt("its formula is not the usual one", if_wrong=False, if_right=True))
    values = by_place(chain.numbers)
    return Claim(statement, values, not entries, doubts, numerators_in(formulas), chain.working)


def _entries(statement: Statement, members: list[str], count: int) -> list[int]:
    """Return the entries that get the value, counted from 1. "α1 = α3 = 1/4" gives [1, 3]."""
    targets = [statement.target, *(target_of(x.strip(" :\n")[:60]) for x in members)]
    step = statement.target.step
    entries = [t.entry for t in targets if t and t.step == step and t.entry is not None]
    if outside := [entry for entry in entries if not 1 <= entry <= count]:
        raise BadInput(f"there is no entry {outside[0]}: they count from 1 to {count}")
    return entries


def _is_about_something_else(step: str, first: str) -> bool:
    """Whether an equation after a heading is only working, as in "b: 3 + b = 1"."""
    if target_of(first := first.strip(" :\n")[:200]):
        return False
    if step in ("margin", "width"):
        return bool(re.fullmatch(r"‖w\*?‖(?:\^.{1,3})?|norm.*", first))
    letters = {"b": "b", "w": "w", "alpha": "(?:a|α|alpha)"}.get(step, "ξ")
    return bool(re.search(rf"(?<![a-z]){letters}\d*\b", first)) and not WORD.match(first)


def _from_json(value: Any, shape: tuple[int, ...], budget: Budget) -> list[Written]:
    """Read the numbers of a JSON value. A column such as [[1], [2]] is accepted as a vector."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str) and value:
        if math.prod(shape) == 1:
            return [read_number(value, budget)]
        budget.spend(len(value) // 8)
        return read_numbers(respell(value), shape, budget)
    if not isinstance(value, list):
        raise BadInput("it is blank" if is_blank(value) else "it must be a number or a list")
    if (len(value),) != shape[:1]:
        raise wrong_shape(shape, len(value))
    numbers = []
    for k, item in enumerate(value, start=1):
        try:
            numbers += _from_json(item, shape[1:], budget)
        except BadInput as error:
            raise BadInput(f"{'row' if shape[1:] else 'entry'} {k}: {error}") from None
    return numbers
