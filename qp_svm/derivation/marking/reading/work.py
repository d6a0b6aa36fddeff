"""A student's work, read step by step. What cannot be read costs its own step and no other."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Budget, Real
from qp_svm.derivation.algebra.parser import MAX_STEPS
from qp_svm.derivation.marking.reading.statements import Statement, statements_in
from qp_svm.derivation.marking.reading.support import read_support
from qp_svm.derivation.marking.reading.typed_formula import Formula, read_formula
from qp_svm.derivation.marking.reading.written import (
    INFINITY,
    Written,
    read_number,
    read_numbers,
    without_coarse_roundings,
    wrong_shape,
)
from qp_svm.derivation.marking.steps import (
    FORMULAS,
    STEPS,
    require_markable,
    shape_of,
    target_of,
    unknown_step,
    why_not,
)
from qp_svm.errors import BadInput, TooLarge
from qp_svm.problem import Problem

_BLANK = re.compile(r"(?:[\s?,\[\]]|null|None)*")
_MOST_FORMS = 4  # of one formula, as before and after an α is eliminated
_STEPS_A_NUMBER = 30  # more of the parser's budget for each number that a step needs


@dataclass(frozen=True)
class Work:
    """The steps that were filled in."""

    numbers: dict[str, list[Written]] = field(default_factory=dict)  # in reading order
    support: frozenset[int] | None = None  # from 0
    formulas: dict[str, list[Formula]] = field(default_factory=dict)  # all must be right
    unreadable: dict[str, str] = field(default_factory=dict)  # each with the cause
    strays: list[str] = field(default_factory=list)  # what is amiss with lines that name no step

    def reals(self, step: str) -> list[Real]:
        """What the numbers of a step stand for."""
        return [x.real for x in self.numbers[step]]

    @property
    def steps(self) -> list[str]:
        """Those that could be read."""
        given = {*self.numbers, *self.formulas}
        given |= {"support_vectors"} if self.support is not None else set()
        return [step for step in STEPS if step in given]


def read_work(problem: Problem, text: str | bytes) -> Work:
    """Read JSON or plain lines. Raises `BadInput` if not one step can be read."""
    require_markable(problem)
    said: dict[str, list[Statement]] = defaultdict(list)
    strays = []
    for statement in statements_in(text):
        if _is_bare_boundary(statement):
            statement = Statement(
                "boundary", f"{statement.name} = {statement.value}", statement.line
            )
        if not (target := statement.target):
            strays.append(_stray(statement))
        elif not _is_blank(statement.value):
            said[target[0]].append(statement)

    numbers, formulas, unreadable, support = {}, {}, {}, None
    for step, statements in said.items():
        budget = Budget(MAX_STEPS + _STEPS_A_NUMBER * math.prod(shape_of(problem, step)))
        try:
            if reason := why_not(problem, step):
                raise BadInput(reason)
            if step in FORMULAS:
                formulas[step] = _formulas(problem, step, statements, budget)
            elif step == "support_vectors":
                support = _support(problem, statements, budget)
            else:
                numbers[step] = _numbers(shape_of(problem, step), step, statements, budget)
        except BadInput as error:
            unreadable[step] = f"{_lines(statements)}{error}"

    work = Work(numbers, support, formulas, unreadable, strays)
    if not work.steps:
        causes = [*(f"cannot read {step}: {why}" for step, why in unreadable.items()), *strays]
        raise BadInput(causes[0] if causes else "nothing to mark: no step is filled in")
    return work


def _is_bare_boundary(statement: Statement) -> bool:
    """A line such as x1 + x2 = 4, which can be nothing else. "x1 = (3, 3)" is not one."""
    if statement.line is None or not isinstance(statement.value, str):
        return False
    equation = f"{statement.name}={statement.value}".lower().replace("frac", "")
    has_terms = re.search(r"[\w)}] *[-+]", equation) and re.search("[xz]", equation)
    return bool(statement.name and has_terms and re.fullmatch(r"[-+*/^=.√(){}\d xyz]+", equation))


def _stray(statement: Statement) -> str:
    cause = unknown_step(statement.name) if statement.name else "it names no step, as b = -2 does"
    if statement.line is None:
        return cause
    return f"line {statement.line}: {cause}; start a line of working with #"


def _lines(statements: list[Statement]) -> str:
    lines = sorted({s.line for s in statements if s.line})
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:6]))}: " if lines else ""


def _is_blank(value: Any, depth: int = 2) -> bool:
    if isinstance(value, list):
        return depth > 0 and all(_is_blank(item, depth - 1) for item in value)
    return value is None or (isinstance(value, str) and bool(_BLANK.fullmatch(value)))


def _formulas(
    problem: Problem, step: str, statements: list[Statement], budget: Budget
) -> list[Formula]:
    if len(statements) > _MOST_FORMS:
        raise TooLarge(f"it is given more than {_MOST_FORMS} times")
    if not all(isinstance(s.value, str) for s in statements):
        raise BadInput("it must be a formula, in quotes")
    return [read_formula(problem, step, s.name, s.value, budget) for s in statements]


def _support(problem: Problem, statements: list[Statement], budget: Budget) -> frozenset[int]:
    sets = {read_support(problem, statement.value, budget) for statement in statements}
    if len(sets) > 1:
        raise BadInput("it is given twice, differently")
    return sets.pop()


def _numbers(
    shape: tuple[int, ...], step: str, statements: list[Statement], budget: Budget
) -> list[Written]:
    """Each number may be said more than once, as in 1/6 ≈ 0.17. The most precise is marked."""
    said: list[list[Written]] = [[] for _ in range(math.prod(shape))]
    for statement in statements:
        budget.spend(len(said) // 8)
        for place, number in _said(shape, step, statement, budget):
            said[place].append(number)
    if blank := [place + 1 for place, versions in enumerate(said) if not versions]:
        raise BadInput(f"entry {blank[0]} is missing: give every entry, each 0 too")
    numbers = list(map(_most_precise, said))
    if step not in ("margin", "width") and any(x is INFINITY for x in numbers):
        raise BadInput("it must be finite")
    return without_coarse_roundings(numbers)


def _said(
    shape: tuple[int, ...], step: str, statement: Statement, budget: Budget
) -> Iterator[tuple[int, Written]]:
    """Each number that the statement gives, with its place in the step."""
    if not isinstance(statement.value, str):
        _, entry = statement.target or (step, None)
        if entry is not None:
            raise BadInput(f"entry {entry} must be one number")
        yield from enumerate(_listed(statement.value, shape, budget))
        return
    budget.spend(len(statement.value) // 8)
    members = [statement.name, *re.split("[=≈]", statement.value.strip(" ,;"))]
    budget.spend(10 * len(members))
    # In "α1 = α3 = 1/4", the value belongs to both.
    targets = [target_of(member.strip()[:60]) for member in members[:-1]]
    entries = [t[1] for t in targets if t and t[0] == step and t[1] is not None]
    if outside := [entry for entry in entries if not 1 <= entry <= shape[0]]:
        raise BadInput(f"there is no entry {outside[0]}: they count from 1 to {shape[0]}")
    versions = [read_numbers(members[-1], () if entries else shape, budget)]
    for working in members[1:-1]:
        with suppress(BadInput):  # it may be in symbols, as is 1/‖w‖
            versions.append(read_numbers(working, () if entries else shape, budget))
    for version in versions:
        yield from [(entry - 1, version[0]) for entry in entries] or enumerate(version)


def _listed(value: Any, shape: tuple[int, ...], budget: Budget) -> list[Written]:
    """The numbers of a JSON value. A column [[1], [2]] is a vector too."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str) and value:
        if math.prod(shape) == 1:
            return [read_number(value, budget)]
        budget.spend(len(value) // 8)
        return read_numbers(respell(value), shape, budget)
    if not isinstance(value, list):
        raise BadInput("it is blank" if _is_blank(value) else "it must be a number or a list")
    if (len(value),) != shape[:1]:
        raise wrong_shape(shape, len(value))
    numbers = []
    for k, item in enumerate(value, start=1):
        try:
            numbers += _listed(item, shape[1:], budget)
        except BadInput as error:
            raise BadInput(f"{'row' if shape[1:] else 'entry'} {k}: {error}") from None
    return numbers


def _most_precise(versions: list[Written]) -> Written:
    best = min(versions, key=lambda x: x.real.radius)
    for other in versions:
        room = other.real.radius  # so that 1/6 = 0.166, cut short, is no contradiction
        if not best.real.meets(other.real.widened(room)):
            raise BadInput("it is given twice, differently")
    return best
