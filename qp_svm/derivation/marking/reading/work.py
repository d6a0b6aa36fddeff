"""Read a student's work, step by step. A step that cannot be read does not affect the others."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from qp_svm.derivation.algebra import Budget, Real
from qp_svm.derivation.algebra.parser import MAX_STEPS
from qp_svm.derivation.marking.conventions import USUAL, Conventions
from qp_svm.derivation.marking.reading.chains import numbers_within
from qp_svm.derivation.marking.reading.claims import (
    has_an_unusual_formula,
    is_blank,
    numerators_in,
    read_claim,
)
from qp_svm.derivation.marking.reading.final_value import Answer, StepValue, final_value
from qp_svm.derivation.marking.reading.lines import Line, text_of
from qp_svm.derivation.marking.reading.remarks import WORD, Doubt, has_a_value, unknown_word
from qp_svm.derivation.marking.reading.statements import (
    Statement,
    Weight,
    statements_in,
    statements_on,
)
from qp_svm.derivation.marking.reading.typed_formula import SENSE, Formula
from qp_svm.derivation.marking.reading.written import Written, read_number, without_coarse_roundings
from qp_svm.derivation.marking.steps import (
    MATRICES,
    STEPS,
    Target,
    require_markable,
    shape_of,
    unknown_step,
    why_not,
)
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

_STEPS_A_NUMBER = 30  # the parser may do this many more operations for each number in a step
_MOST_SEARCHED = 10  # only this many unread lines, the last ones, are searched for a correction

# These match lines that cannot hold an answer: an equation to solve, or a copy of the data.
_EQUATION = re.compile(
    r"[^=]*[\w)] ?[-+] ?[\w(][^=]*=|[^=]*[≤≥<>] ?-?[\d.C]|\W*(?:[xykqcf]\d*\b|‖)", re.I
)
_DATA = re.compile(r"\W*(?:point|x) ?\d+ ?: ?x? ?=? ?\([^()]*\)[ ,]*(?:y|label)\W*1\W*", re.I)
_CORRECTS = re.compile(r"\b(?:actually|should (?:be|have)|i meant?|oops|correction|wait)\b", re.I)
# A heading does not start in lower case. Such a line is the end of a longer sentence.
_SHORT_HEADING = re.compile(r"(?![a-z])(?:\S+ ){0,3}\S+:")
_POINTS_BACK = re.compile(r"\W*(?:\w+\W+){0,2}(?:it|this|that)\b(?:\W+\w+){0,4}\W*", re.I)
# This matches the decimal in a line such as "‖w‖ = √(1/2) = 0.71".
_NORM = re.compile(
    r"(?<![/{])(?:‖w‖|norm\(w\)) ?(?:[=≈][^=≈,;]*?)*[=≈] ?(\d{0,6}\.\d{1,9})(?![\d^/*])"
)
_NAMED_VALUE = re.compile(r"([^\W\d]{3}[^\d=:]{0,40}?) ?[=:] ?[-+(\[{ ]*[\d.√]")
_NAMES_IN_WORKING = re.compile(r"\b(?:norm|length|sum|check|points?|data|labels?|eta)\b", re.I)


@dataclass(frozen=True)
class Work:
    """What was read from a student's file."""

    values: dict[str, StepValue] = field(default_factory=dict)  # the final value of each step
    # Why each of these steps cannot be read.
    unreadable: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, list[Doubt]] = field(default_factory=dict)
    # These are the lines about each step. For a blank step, they are the lines that may answer it.
    lines: dict[str, list[Line]] = field(default_factory=dict)
    # These steps have the wrong formula, such as "margin = 2/‖w‖" in a course that uses 1/‖w‖.
    misnamed: frozenset[str] = frozenset()
    strays: list[str] = field(default_factory=list)  # a message for each value that names no step
    conventions: Conventions = USUAL
    norms: list[Written] = field(default_factory=list)  # the decimals that are given for ‖w‖

    @property
    def steps(self) -> list[str]:
        """The steps that could be read."""
        return [step for step in STEPS if step in self.values]

    @cached_property
    def numbers(self) -> dict[str, list[Written]]:
        """The steps that are made of numbers, each in reading order."""
        return {step: x for step, x in self.values.items() if isinstance(x, list)}

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        return {step: x for step, x in self.values.items() if isinstance(x, Formula)}

    @property
    def support(self) -> frozenset[int] | None:
        """The support vectors' rows, from 0."""
        rows = self.values.get("support_vectors")
        return rows if isinstance(rows, frozenset) else None

    def reals(self, step: str) -> list[Real]:
        """Return the interval that each number of a step stands for."""
        return [x.real for x in self.numbers[step]]


def read_work(
    problem: Problem,
    text: str | bytes,
    conventions: Conventions = USUAL,
    encoding: str | None = None,
) -> Work:
    """Read JSON or plain lines. Raises `BadInput` if not one step can be read."""
    work = read_any_work(problem, text_of(text, encoding), conventions)
    if not work.steps:
        causes = [f"cannot read {step}: {why}" for step, why in work.unreadable.items()]
        causes += work.strays
        if any(work.lines.values()):
            causes.append("it names no step: write each answer as in b = -2")
        raise BadInput(causes[0] if causes else "nothing to mark: no step is filled in")
    return work


def read_any_work(problem: Problem, text: str, conventions: Conventions = USUAL) -> Work:
    """Like `read_work`, but it is not an error if no step can be read."""
    require_markable(problem)
    items = list(statements_in(text))
    said, work = _by_step(items, conventions), Work(conventions=conventions)
    answers: dict[str, Answer] = {}
    for step, statements in said.items():
        try:
            if answer := _answer(problem, step, statements, items):
                answers[step] = answer
        except BadInput as error:
            work.unreadable[step] = f"{_line_numbers(statements)}{error}"
        work.lines[step] = list(dict.fromkeys(s.line for s in statements))
    unread = _unread(items, answers.values())
    for step, answer in answers.items():
        work.values[step], work.doubts[step] = answer.value, answer.doubts
        corrections = _corrections(problem, step, answer, unread)
        for line, doubt in (*corrections, *_remarks_beside(answer, items)):
            work.doubts[step].append(doubt)
            work.lines[step] = _in_order([*work.lines[step], line])
    if "dual" in answers:
        work.doubts["dual"] += _constraints_elsewhere(items)
        work.doubts["dual"] += _sense_elsewhere(answers["dual"], items)
    for step in answers.keys() & {"margin", "width"}:
        work.doubts[step] += _formula_elsewhere(answers[step], said[step], conventions)
    for step in STEPS.keys() - answers.keys() - work.unreadable.keys():
        maybe = _may_answer(problem, step, items, unread)
        work.lines[step] = _in_order([*work.lines.get(step, ()), *maybe])
    misnamed = {
        step
        for step in answers.keys() & {"margin", "width"}
        if answers[step].claim.numerators - {conventions.numerator(step)}
    }
    strays = [cause for x in items if isinstance(x, Line) and (cause := _stray(x))]
    return replace(work, misnamed=frozenset(misnamed), strays=strays, norms=_norms(items))


def _norms(items: list[Statement | Line]) -> list[Written]:
    found = (_NORM.search(f"{line.text} {line.comment}"[:300]) for line in _lines(items))
    numerals = [match[1] for match in found if match][-_MOST_SEARCHED:]
    return [without_coarse_roundings([read_number(text)])[0] for text in numerals]


def _by_step(items: list[Statement | Line], conventions: Conventions) -> dict[str, list[Statement]]:
    said = defaultdict(list)
    for item in items:
        if isinstance(item, Statement) and not is_blank(item.value):
            said[item.target.step].append(item)
    # If the course's margin is 2/‖w‖, then 1/‖w‖ is only a step on the way, and the width is the
    # margin.
    if conventions.margin_numerator == 2:
        margins = [s for s in said.pop("margin", []) if not re.match(r"1 ?/|frac", s.name)]
        widths = [replace(s, target=Target("margin")) for s in said.get("width", [])]
        if margins or widths:
            said["margin"] = margins or widths
    return said


def _answer(
    problem: Problem, step: str, statements: list[Statement], items: list[Statement | Line]
) -> Answer | None:
    if reason := why_not(problem, step):
        if any(statement.weight == Weight.STATED for statement in statements):
            raise BadInput(reason)
        return None
    numbers = {s.line.number for s in statements}
    below = (x for x in items if isinstance(x, Line) and (x.number or 0) - 1 in numbers)
    nearby = "\n".join(line.text for line in {*(s.line for s in statements), *below})
    budget = Budget(MAX_STEPS + _STEPS_A_NUMBER * math.prod(shape_of(problem, step)))
    return final_value(problem, step, statements, nearby, budget)


def _lines(items: list[Statement | Line]) -> list[Line]:
    return list(dict.fromkeys(x.line if isinstance(x, Statement) else x for x in items))


def _unread(items: list[Statement | Line], answers: Iterable[Answer]) -> list[Line]:
    """Return the lines from which no answer was read, but which may hold one."""
    read = {answer.claim.statement.line for answer in answers}
    read |= {x.line for x in items if isinstance(x, Statement) and x.weight == Weight.STATED}
    return [line for line in _lines(items) if line not in read and _may_hold_an_answer(line.text)]


def _may_hold_an_answer(text: str) -> bool:
    if not WORD.search(text):
        return bool(re.search(r"\d", text)) and not _EQUATION.match(text[:300])
    has_points = re.search(r"\b(?:points?|x) ?\d", text, re.IGNORECASE)
    return bool(has_a_value(text) or has_points) and not _DATA.fullmatch(text[:300])


def _corrections(
    problem: Problem, step: str, answer: Answer, unread: list[Line]
) -> Iterator[tuple[Line, Doubt]]:
    """Yield each unread line that may correct the step's value, such as "Sorry, it is -2"."""
    final, budget = answer.claim.statement, Budget()
    if final.line.number is None or step in MATRICES:
        return
    if final.weight == Weight.STATED:
        unread = [line for line in unread if (line.number or 0) > final.line.number]
    for line in unread[-_MOST_SEARCHED:]:
        cause = f"line {line.number} may be meant in its place"
        if line.number == final.line.number + 1 and _CORRECTS.search(line.text):
            yield line, Doubt(cause, if_right=has_a_value(line.text))
        elif isinstance(answer.value, list):
            for other in numbers_within(line.text[:300], shape_of(problem, step), budget):
                yield line, Doubt(cause, without_coarse_roundings(other))


def _remarks_beside(answer: Answer, items: list[Statement | Line]) -> Iterator[tuple[Line, Doubt]]:
    """Yield a doubt for a heading above the value, or a line below it, that may change its meaning.

    An example is "This is wrong".
    """
    own = answer.claim.statement.line
    if own.number is None:
        return
    below = own.number + own.text.count("\n") + 1
    for line in (x for x in items if isinstance(x, Line)):
        is_its_heading = line.number == own.number - 1 and _SHORT_HEADING.fullmatch(line.text)
        is_about_it = line.number == below and _POINTS_BACK.fullmatch(line.text[:200])
        if (is_its_heading or is_about_it) and unknown_word(line.text):
            yield line, Doubt(f"line {line.number} may change its meaning", if_right=True)


def _constraints_elsewhere(items: list[Statement | Line]) -> list[Doubt]:
    """Return a doubt if a line such as "a1, a2 ≥ 0" is not joined to the dual by "subject to"."""
    lines = (x for x in items if isinstance(x, Line) and re.search(r"[aαλ][_\d\w]* ?[≥≤]", x.text))
    return [Doubt(f"line {line.number} may hold its constraints") for line in lines][:1]


def _sense_elsewhere(dual: Answer, items: list[Statement | Line]) -> Iterator[Doubt]:
    """Yield a doubt if the dual has no min or max, but the line above or below it has one."""
    if not isinstance(dual.value, Formula) or dual.value.sense:
        return
    lines = _lines(items)
    place = lines.index(dual.claim.statement.line)
    for line in lines[max(place - 1, 0) : place + 2]:
        if found := SENSE.search(line.text):
            other = replace(dual.value, sense=found[1].lower())
            yield Doubt(f"line {line.number} may say to {found[0]} it", other, if_right=True)


def _formula_elsewhere(
    answer: Answer, statements: list[Statement], conventions: Conventions
) -> Iterator[Doubt]:
    """Yield a doubt if the value has no formula, and another line gives the step a wrong one."""
    texts = [s.value for s in statements if isinstance(s.value, str)]
    formulas = [x.strip(" :.,\n") for text in texts for x in re.split("[=≈]", text)]
    right = conventions.numerator(answer.claim.statement.target.step)
    differs = numerators_in(formulas) - {right} or has_an_unusual_formula(formulas)
    if differs and not answer.claim.numerators:
        yield Doubt("another line gives it a different formula", if_wrong=False, if_right=True)


def _may_answer(
    problem: Problem, step: str, items: list[Statement | Line], unread: list[Line]
) -> Iterator[Line]:
    """The lines that may hold the answer to a step that has none."""
    statements = [s for s in items if isinstance(s, Statement)]
    # If the student left "margin =" blank, the lines above it are not the answer.
    blanks = [s.line.number or 0 for s in statements if s.target.step == step and s.sign == "="]
    yield from (line for line in unread if (line.number or math.inf) > max(blanks, default=0))
    if step == "margin":  # it may be given under another name: d = 1.41, or width = 1.41
        others = (s for s in statements if s.target.step == "width" or s.name in ("d", "g", "h"))
        yield from (s.line for s in others if not is_blank(s.value))
    for line in _lines(items):
        if line.comment and _has_a_value_for(problem, step, replace(line, text=line.comment)):
            yield line


def _has_a_value_for(problem: Problem, step: str, line: Line) -> bool:
    for statement in statements_on(line):
        if statement.target.step == step and not why_not(problem, step):
            with suppress(BadInput):
                return bool(read_claim(problem, statement, Budget(MAX_STEPS // 10)))
    return False


def _stray(line: Line) -> str | None:
    """Return a message if the line gives a value, but under no name that we know."""
    if line.number is None:
        return unknown_step(line.text.partition(":")[0])
    if not WORD.search(line.text) and _may_hold_an_answer(line.text):
        return f"line {line.number}: it names no step; start a line of working with #"
    named = _NAMED_VALUE.match(line.text)
    if named and not _NAMES_IN_WORKING.search(named[1]) and len(named[1].split()) < 4:
        return f"line {line.number}: {unknown_step(named[1])}; start a line of working with #"
    return None


def _in_order(lines: list[Line]) -> list[Line]:
    return sorted(dict.fromkeys(lines), key=lambda line: line.number or 0)


def _line_numbers(statements: list[Statement]) -> str:
    numbers = sorted({s.line.number for s in statements if s.line.number})[-6:]
    if not numbers:
        return ""
    return f"{'lines' if numbers[1:] else 'line'} {', '.join(map(str, numbers))}: "
