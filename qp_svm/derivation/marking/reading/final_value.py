"""Choose the final value of a step from all of the student's statements about it.

Among the statements with the highest `Weight`, the last one counts. A statement with another value
becomes a `Doubt`, unless a later statement clearly replaces it.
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

_MOST_DOUBTS = 20  # the step is marked once more for each doubt, so their number is limited
# This matches phrases such as "all the others are 0" and "0 otherwise".
_REST_IS_ZERO = re.compile(
    r"\b(?:others?|rest|remaining|else|otherwise)\b(?:(?!\bno[nt])[^\d\n<>≠]){0,30}"
    r"(?:\b0(?![./,]?\d)|zero)"
    r"|(?:\b0|zero) (?:for (?:all )?(?:the )?(?:other|rest|remaining)|otherwise|elsewhere)",
    re.IGNORECASE,
)


@dataclass
class Answer:
    value: StepValue
    claim: Claim  # the last claim that was used for the value
    doubts: list[Doubt] = field(default_factory=list)  # each `other` is a value of the whole step


class _Unread(NamedTuple):
    statement: Statement
    error: BadInput


def final_value(
    problem: Problem, step: str, statements: list[Statement], nearby: str, budget: Budget
) -> Answer | None:
    """Return the step's final value, or None if the step is only mentioned in a sentence.

    Raise `BadInput` if the value cannot be read. `nearby` is the text of the statements' lines and
    of the lines just below them.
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
    """Yield a doubt if an entry's formula contradicts its value: "a3 = -a1 = 1/4" with a1 = 1/4."""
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
            with suppress(BadInput):  # a formula with other symbols cannot be checked
                value = parse(formula, symbols, rounded_numeral, budget)
                if isinstance(value, Polynomial) and not value[()].meets(given):
                    yield Doubt("its working does not give its value", if_right=True)
                    return


def _best_cause(unread: list[_Unread]) -> BadInput:
    """Return the last error. Prefer an error about a value to one about a formula with no value."""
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
    """True for an answer such as "b = -2", and false for a sentence such as "w is normal to it"."""
    return statement.weight == Weight.STATED and not statement.sign[0].isalpha()


def _before_substitution(claims: list[Claim]) -> list[Claim]:
    """Drop each Lagrangian that has only some of the first one's letters.

    To derive the dual, a student writes L again without b, and then without w. That is working.
    """
    letters = [{v.letter for v in claim.values[0].itself.variables} for claim in claims]
    return [c for c, own in zip(claims, letters, strict=True) if not own < letters[0]]


def _chosen(claims: list[Claim]) -> dict[int, int]:
    """Map each entry of the step to the index of the claim that gives its final value."""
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
    """Return the most precise form of the chosen value: 1/6 for "b = 1/6" and then "b = 0.17"."""
    value = claims[chosen].values[place]
    if isinstance(value, Written) and value.rounded != value.itself:
        for claim in reversed(claims):
            if place in claim.values and agree(value, claim.values[place]):
                value = more_precise(value, claim.values[place])
    return value


def _from_other_claims(
    claims: list[Claim], chosen: dict[int, int], values: dict[int, Any]
) -> Iterator[Doubt]:
    """Yield a doubt for each claim that has another value and is not clearly replaced."""
    for k, claim in enumerate(claims):
        rivals = {chosen[p] for p, value in claim.values.items() if not _is_same(value, values[p])}
        if isinstance(rows := claim.values.get(0), frozenset) and rows.isdisjoint(values[0]):
            yield Doubt("its points may be listed on several lines")
        if all(rival > k and _replaces(claims[rival], claim) for rival in rivals):
            continue
        other = dict(claim.values)
        # Collect the entries written with it: a1 = 1, a2 = 0.
        for later in claims[k : k + len(values)]:
            if not (claim.is_whole or later.is_whole):
                other |= later.values
        may_be_final = (
            k > min(rivals)
            and claim.statement.weight == Weight.MENTIONED
            and claim.statement.name != ""  # an unnamed equation may be a margin's edge
        )
        yield Doubt("it is given two different values", other, if_right=may_be_final)
        if claims[min(rivals)].statement.weight != Weight.STATED:
            yield Doubt("it is mentioned with different values, and not stated as the answer")
    if all(claims[k].statement.weight == Weight.SUPPOSED for k in chosen.values()):
        yield Doubt("it is only mentioned in passing, and not stated as the answer")


def _replaces(later: Claim, earlier: Claim) -> bool:
    """Whether the later claim surely replaces the earlier one.

    Only a simple "name = value" with the same name does. A sentence may be about some other value,
    and so may another name, such as "intercept" after "b".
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
    """Yield a doubt for each unreadable statement after the final value: it may be a correction."""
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
    """If a dual is written again without constraints, give it the constraints written before."""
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
