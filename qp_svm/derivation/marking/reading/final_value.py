"""The final value of a step, from all that is said about it. The rest is working.

The last of the heaviest statements counts. Whatever differs from it, and is not plainly replaced
by it, becomes a doubt.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from qp_svm.derivation.algebra import Budget, Polynomial, parse
from qp_svm.derivation.marking.reading.chains import OnlyWorking, agree, more_precise
from qp_svm.derivation.marking.reading.claims import Claim, read_claim
from qp_svm.derivation.marking.reading.remarks import WORD, Doubt
from qp_svm.derivation.marking.reading.statements import Statement, Weight
from qp_svm.derivation.marking.reading.typed_formula import Formula
from qp_svm.derivation.marking.reading.written import (
    INFINITY,
    Written,
    read_number,
    rounded_numeral,
    with_float_noise,
    without_coarse_roundings,
)
from qp_svm.derivation.marking.steps import ENTRY_LETTERS, FORMULAS, shape_of, size_of
from qp_svm.errors import BadInput, TooLarge
from qp_svm.problem import Problem

StepValue = list[Written] | frozenset[int] | Formula

_MOST_DOUBTS = 20  # each costs one more marking of the step
# "All the others are 0", or "0 otherwise".
_REST_IS_ZERO = re.compile(
    r"\b(?:others?|rest|remaining|else|otherwise)\b(?:(?!\bno[nt])[^\d\n<>≠]){0,30}"
    r"(?:\b0(?![./,]?\d)|zero)"
    r"|(?:\b0|zero) (?:for (?:all )?(?:the )?(?:other|rest|remaining)|otherwise|elsewhere)",
    re.IGNORECASE,
)


@dataclass
class Answer:
    value: StepValue
    claim: Claim  # the last one that went into the value
    doubts: list[Doubt] = field(default_factory=list)  # each `other` is a whole value


class _Unread(NamedTuple):
    statement: Statement
    error: BadInput


def final_value(
    problem: Problem, step: str, statements: list[Statement], nearby: str, budget: Budget
) -> Answer | None:
    """None if the step is only mentioned in passing. Raises `BadInput` if it cannot be read.

    `nearby` is the text of the statements' lines and of the lines just below them.
    """
    claims, unread = _read_all(problem, statements, budget)
    if not claims:
        if unread:
            raise _best_cause(unread)
        return None
    if step == "lagrangian":
        claims = _before_substitution(claims)
    chosen = _chosen(claims)
    values = {place: _at_best_precision(claims, k, place) for place, k in chosen.items()}
    counted = [claims[k] for k in sorted({*chosen.values()})]
    doubts = _at_most(
        [doubt for claim in counted for doubt in claim.doubts]
        + list(_from_other_claims(claims, chosen, values))
        + list(_from_later_failures(unread, counted, statements))
    )
    if step in FORMULAS or step == "support_vectors":
        doubts = [replace(d, other=d.other and d.other[0]) for d in doubts]
        return Answer(_with_constraints(values[0], claims), counted[-1], doubts)
    count = math.prod(shape_of(problem, step))
    if len(values) < count and _REST_IS_ZERO.search(nearby):
        values = dict.fromkeys(range(count), read_number("0")) | values
    if len(values) < count and unread:
        raise unread[0].error
    numbers = _in_order(step, values, count)
    doubts = [
        replace(d, other=d.other and _in_order(step, values | d.other, count)) for d in doubts
    ]
    if step in ENTRY_LETTERS:
        doubts += _from_false_working(step, numbers, counted, budget)
    return Answer(numbers, counted[-1], doubts)


def _from_false_working(
    step: str, numbers: list[Written], counted: list[Claim], budget: Budget
) -> Iterator[Doubt]:
    """In "a3 = -a1 = 1/4", the formula and the number cannot both be meant if a1 is 1/4."""
    entries = [claim for claim in counted if claim.working and not claim.is_whole]
    if not entries:
        return
    symbols = {
        f"{letter}{k}": Polynomial.constant(number.rounded)
        for letter in ENTRY_LETTERS[step]
        for k, number in enumerate(numbers, start=1)
    }
    for claim in entries:
        given = numbers[min(claim.values)].rounded
        for formula in claim.working:
            with suppress(BadInput):  # it has other symbols too
                value = parse(formula, symbols, rounded_numeral, budget)
                if isinstance(value, Polynomial) and not value[()].meets(given):
                    yield Doubt("its working does not give its value", if_right=True)
                    return


def _best_cause(unread: list[_Unread]) -> BadInput:
    """The last one. But a value that cannot be read says more than a formula does."""
    about_values = [x.error for x in unread if not isinstance(x.error, OnlyWorking)]
    return about_values[-1] if about_values else unread[-1].error


def _at_most(doubts: list[Doubt]) -> list[Doubt]:
    if len(doubts) <= _MOST_DOUBTS:
        return doubts
    return [Doubt("it is given many times", if_right=any(doubt.if_right for doubt in doubts))]


def _read_all(
    problem: Problem, statements: list[Statement], budget: Budget
) -> tuple[list[Claim], list[_Unread]]:
    claims, failures = [], []
    for statement in statements:
        try:
            claims.append(read_claim(problem, statement, budget))
        except TooLarge:
            raise
        except BadInput as error:
            if _is_meant_as_an_answer(statement):
                failures.append(_Unread(statement, error))
    return claims, failures


def _is_meant_as_an_answer(statement: Statement) -> bool:
    """As against a sentence, such as "w is perpendicular to the boundary"."""
    return statement.weight == Weight.STATED and not statement.sign[0].isalpha()


def _before_substitution(claims: list[Claim]) -> list[Claim]:
    """On the way to the dual, L is written again with b, and then w, gone. That is working."""
    letters = [{v.letter for v in claim.values[0].itself.variables} for claim in claims]
    return [c for c, own in zip(claims, letters, strict=True) if not own < letters[0]]


def _chosen(claims: list[Claim]) -> dict[int, int]:
    """For each place in the step, which claim counts."""
    chosen: dict[int, int] = {}
    for k, claim in enumerate(claims):
        for place in claim.values:
            if (
                place not in chosen
                or claim.statement.weight >= claims[chosen[place]].statement.weight
            ):
                chosen[place] = k
    return chosen


def _is_same(one: Any, other: Any) -> bool:
    return agree(one, other) if isinstance(one, Written) else bool(one == other)


def _at_best_precision(claims: list[Claim], chosen: int, place: int) -> Any:
    """After "b = 1/6", the line "b = 0.17" says the same again, and 1/6 is marked."""
    value = claims[chosen].values[place]
    if isinstance(value, Written) and value.rounded != value.itself:
        for claim in reversed(claims):
            if place in claim.values and agree(value, claim.values[place]):
                value = more_precise(value, claim.values[place])
    return value


def _from_other_claims(
    claims: list[Claim], chosen: dict[int, int], values: dict[int, Any]
) -> Iterator[Doubt]:
    """A doubt for each claim that differs from the final value, unless it was plainly replaced."""
    for k, claim in enumerate(claims):
        rivals = {chosen[p] for p, value in claim.values.items() if not _is_same(value, values[p])}
        if isinstance(rows := claim.values.get(0), frozenset) and rows.isdisjoint(values[0]):
            yield Doubt("its points may be listed on several lines")
        if all(rival > k and _replaces(claims[rival], claim) for rival in rivals):
            continue
        other = dict(claim.values)
        for later in claims[k : k + len(values)]:  # entries come in a run: a1 = 1, a2 = 0
            if not (claim.is_whole or later.is_whole):
                other |= later.values
        may_be_final = (
            k > min(rivals)
            and claim.statement.weight == Weight.MENTIONED
            and claim.statement.name != ""  # a bare equation may be the edge of the margin
        )
        yield Doubt("it is given two different values", other, if_right=may_be_final)
        if claims[min(rivals)].statement.weight != Weight.STATED:
            yield Doubt("it is mentioned with different values, and not stated as the answer")
    if all(claims[k].statement.weight == Weight.SUPPOSED for k in chosen.values()):
        yield Doubt("it is only mentioned in passing, and not stated as the answer")


def _replaces(later: Claim, earlier: Claim) -> bool:
    """Only a bare "name = value" under the same name is sure to.

    A sentence may be about some other value. So may another name: "intercept" after "b".
    """
    statement = later.statement
    if statement.weight != Weight.STATED or statement.ends_a_sentence:
        return False
    is_a_formula = statement.target.step in FORMULAS
    if not is_a_formula and isinstance(statement.value, str) and WORD.search(statement.value):
        return False
    if later.is_whole and earlier.is_whole:
        return statement.name == earlier.statement.name
    return not earlier.is_whole


def _from_later_failures(
    unread: list[_Unread], counted: list[Claim], statements: list[Statement]
) -> Iterator[Doubt]:
    """What cannot be read after the final value may be meant to replace it."""
    place = {id(statement): k for k, statement in enumerate(statements)}
    for statement, error in unread:
        entry = statement.target.entry
        affected = [c for c in counted if entry is None or c.is_whole or entry - 1 in c.values]
        if any(place[id(claim.statement)] > place[id(statement)] for claim in affected):
            continue
        if not isinstance(error, OnlyWorking):
            # "α = 0 for point 2" and "b: same for point 3" explain the answer, and give no other.
            explains = isinstance(statement.value, str) and WORD.search(statement.value)
            is_partial = entry is None and len(counted[-1].values) > 1
            is_a_remark = explains and (is_partial or statement.sign == ":")
            yield Doubt(f"a later line about it cannot be read: {error}", if_right=not is_a_remark)
        elif entry is not None and not all(claim.is_whole for claim in affected):
            yield Doubt(f"entry {entry} is given again, as a formula")


def _with_constraints(value: Any, claims: list[Claim]) -> Any:
    """A dual that is written out again keeps the constraints that were given with it before."""
    if isinstance(value, Formula) and not value.constraints:
        for claim in reversed(claims):
            if claim.values[0].constraints:
                return replace(value, constraints=claim.values[0].constraints)
    return value


def _in_order(step: str, values: dict[int, Written], count: int) -> list[Written]:
    if blank := [place + 1 for place in range(count) if place not in values]:
        raise BadInput(f"entry {blank[0]} is missing: give every entry, each 0 too")
    numbers = [values[place] for place in range(count)]
    if step not in ("margin", "width") and any(x is INFINITY for x in numbers):
        raise BadInput("it must be finite")
    numbers = without_coarse_roundings(numbers)
    return with_float_noise(numbers, size_of(step, (x.value for x in numbers)))
