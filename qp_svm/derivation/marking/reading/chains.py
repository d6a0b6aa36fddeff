"""Read the value of a chain of equalities. For "1/‖w‖ = √2 ≈ 1.41 units", the value is √2.

The members of a chain are the texts between its signs = and ≈.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from qp_svm.derivation.algebra import Budget
from qp_svm.derivation.marking.reading.brackets import (
    depths,
    split_outside_brackets,
    up_to_its_closer,
)
from qp_svm.derivation.marking.reading.remarks import (
    ANOTHER_NUMBER,
    WORD,
    Doubt,
    doubts_from,
    without_reasons,
    without_references,
)
from qp_svm.derivation.marking.reading.written import Written, read_numbers
from qp_svm.errors import BadInput, TooLarge

_LOOSE = Fraction(1, 100)  # a decimal may differ by this fraction from an exact value in its chain

_NUMBER_AHEAD = r"(?= ?[-+(\[]{0,3}(?:\.?\d|√|frac))"
_EQUALS_IN_WORDS = re.compile(
    r"(?:[,;] ?)?(?:→|\b(?:(?:which is|that is|or|i\.e\.,?|about|approx(?:imately|\.)?|roughly"
    rf"|around|which gives|giving|equals) ?){{1,3}}){_NUMBER_AHEAD}",
    re.IGNORECASE,
)
_OPENING_WORDS = re.compile(
    r"^(?:[\s:]|(?:therefore|thus|then|just|simply|exactly|equal|to|given by|also|now|be)\b)*",
    re.IGNORECASE,
)
# This matches numbers and operators, with no variable among them.
_MATHEMATICS = re.compile(
    r"(?:frac|exp(?!\w)|e(?=[\^\d)]|[-+]\d)|\^\{?T\}?|[\d\s.,;+\-*/^√‖(){}\[\]'])*", re.IGNORECASE
)
_ARITHMETIC_IN_WORDS = re.compile(
    r"\W*(?:over|times|plus|minus|divided|multiplied|scaled|squared|root|square|dot"
    r"|norm|and a|pi)\b"
    r"| (?:half|halves|thirds?|quarters?)\b",
    re.IGNORECASE,
)
# This matches a variable of the problem. A text with one is a formula, and not a value.
_SYMBOL = re.compile(
    r"[Σαλξθ‖]|(?<![a-z])(?:sum|alpha|lambda|[abckwxy](?![a-z ])|[bcwxy]\b)", re.IGNORECASE
)
# This matches values of other things, such as the width, or the 1 in "y f(x) = 1". It does not
# match the 1 in "answer = 1".
_ABOUT_SOMETHING_ELSE = re.compile(r"(?<![a-z]{3})(?<![a-z]{3} )[=≈<>≤≥][^,;]*|\bwidth[^,;]*")
_NEW_CLAUSE = r"[,;→] |\. |\b(?:where|with|and|since|because|so|but)\b"


class OnlyWorking(BadInput):
    """The statement is about other symbols, as a4 = a1 + a2 is, and gives no value."""

    def __init__(self, cause: str = "it gives a formula, but not its value") -> None:
        super().__init__(cause)


@dataclass
class Chain:
    numbers: list[Written]
    working: list[str]  # the members that are formulas, such as "1/‖w‖"
    doubts: list[Doubt] = field(default_factory=list)


def read_chain(text: str, shape: tuple[int, ...], budget: Budget) -> Chain:
    """Read a chain, whose last value is the answer. Raise `BadInput` if it cannot be read."""
    budget.spend(len(text) // 8)
    text = _OPENING_WORDS.sub("", _EQUALS_IN_WORDS.sub(" ≈ ", text))
    text = re.sub(r"(?<=[)\]])\.?T\b", "", text)  # remove a transpose sign
    if shape:  # in a list such as "1/4, 0 and 1/4", the "and" is a comma
        text = re.sub(r"(?<=\d),? and (?=-?[\d.])", ", ", text)
    members = [x for x in split_outside_brackets("[=≈]", text) if x.strip()] or [text]
    budget.spend(10 * len(members))
    values: list[tuple[str, list[Written]]] = []
    working, remark = [], ""
    for place, member in enumerate(members, start=1):
        head, remark = _split_remark(member)
        try:
            values += [(head, version) for version in _versions(head, shape, budget)]
        except TooLarge:
            raise
        except BadInput as error:
            # In "1/‖w‖, where ‖w‖ = 2", the last member is not the value of the first.
            if place == len(members) or split_outside_brackets(_NEW_CLAUSE, member)[1:]:
                raise _why_unread(members[place - 1 :], error) from None
            working.append(member.strip())
            continue
        if remark:
            remark = "=".join([remark, *members[place:]])
            break
    numbers, doubts = _settled(values)
    doubts += doubts_from(remark)
    offered = _ABOUT_SOMETHING_ELSE.sub(" ", without_reasons(remark[:300]))
    for other in numbers_within(offered, shape, budget):
        if not all(map(agree, numbers, other)):
            doubts.append(Doubt(ANOTHER_NUMBER, list(other), if_right=True))
    return Chain(numbers, working, doubts)


def _why_unread(members: list[str], error: BadInput) -> BadInput:
    if members[1:]:
        return BadInput("it is not clear which of its values is the answer")
    formula = split_outside_brackets(_NEW_CLAUSE, members[0])[0]
    return OnlyWorking() if _SYMBOL.search(formula) else error


def _split_remark(member: str) -> tuple[str, str]:
    """Split a member into its mathematics and the remark after it. The remark may be ""."""
    member = member.strip()
    end = len(found[0]) if (found := _MATHEMATICS.match(member)) else 0
    end = len(split_outside_brackets(r"[,;] ?‖| -- ", member[:end])[0])
    depth = depths(member[:end])
    end = max(k for k in range(end + 1) if depth[k] == 0)  # a remark may open a bracket
    head = member[:end].rstrip(" ,;\n")
    if re.search(r" -{1,2}$", head) and member[end - 1] == " " and WORD.match(member[end:]):
        head = head.rstrip(" ,;-")  # a dash before words is not a minus sign
    rest = member[len(head) :]
    if end == len(member):
        return head.rstrip("*"), ""
    return (head, rest) if head and _is_a_remark(head, rest) else (member, "")


def _is_a_remark(head: str, rest: str) -> bool:
    words = rest.lstrip(" -\n")
    if not words or _ARITHMETIC_IN_WORDS.match(rest):
        return False
    if words[0] in ",;" or rest.startswith(" -- ") or (head.endswith(".") and rest[0].isspace()):
        return True
    if words[0] in "([":
        is_a_reference = re.match(r"\((?:[xp]|(?:pt|sv|eq)\.? ?)\d+\)", words, re.IGNORECASE)
        return bool(WORD.search(words) or is_a_reference or re.search("[=≈<>≤≥?!]", words))
    if words[0].isalpha():
        after_a_vector = head[-1] in ")]" and "," in head and WORD.search(words)
        return rest[0].isspace() and bool(WORD.match(words) or after_a_vector)
    return words[0] not in "±_\\%"


def _versions(text: str, shape: tuple[int, ...], budget: Budget) -> list[list[Written]]:
    """Return the value that the text gives. Return both if it is repeated, as in "√2 (1.414)"."""
    if repeated := re.fullmatch(r"(.*[\d)\]}])( ?)\(([-\d.,/ ]+)\)\.?", text):
        both = []
        with suppress(BadInput):
            both = [read_numbers(part, shape, budget) for part in (repeated[1], repeated[3])]
        if both and all(map(agree, *both)) and (repeated[2] or "." in repeated[3]):
            return both
        if both and repeated[2] and not _is_arithmetic(repeated[1]):
            raise BadInput("the number in brackets may be a factor, or another value")
    return [read_numbers(text, shape, budget)]


def _settled(values: list[tuple[str, list[Written]]]) -> tuple[list[Written], list[Doubt]]:
    """Return the chain's last value in its most precise form, and a doubt if the values differ."""
    numbers = values[-1][1]
    for text, earlier in reversed(values[:-1]):
        if not all(map(agree, numbers, earlier)):
            # If the earlier member is a calculation with the right value, a wrong result is still
            # wrong.
            cause = "its values are not equal to each other"
            if _is_arithmetic(text):
                return numbers, [Doubt(cause, if_wrong=False, if_right=True)]
            return numbers, [Doubt(cause, earlier, if_right=True)]
        is_over_a_decimal = re.fullmatch(r"[12] ?/ ?\d*\.\d{2,}", text.strip())
        if is_over_a_decimal and numbers[0].real.meets(earlier[0].itself):
            # In "1/0.71 = 1.408", the result is only as precise as the rounded 0.71.
            numbers = [replace(numbers[0], real=earlier[0].real)]
        else:
            numbers = list(map(more_precise, numbers, earlier))
    return numbers, []


def _is_arithmetic(text: str) -> bool:
    """Whether the text is a sum or a product that has not been calculated yet."""
    return bool(re.search(r"[\d)\]}] ?[-+*]|[\d)] ?\(", text))


def agree(one: Written, other: Written) -> bool:
    """Whether the two may be the same number. 1/6 agrees with 0.166, which was cut off."""
    room = one.real.radius + other.real.radius
    if one.rounded != one.itself or other.rounded != other.itself:
        room += _LOOSE * abs(one.value)
    return one.real.widened(room).meets(other.real)


def more_precise(one: Written, other: Written) -> Written:
    return other if other.real.radius < one.real.radius else one


def numbers_within(
    prose: str, shape: tuple[int, ...], budget: Budget
) -> Iterator[Sequence[Written]]:
    """Yield every value of this shape that can be found in a line of words."""
    for run in _MATHEMATICS.finditer(without_references(prose)):
        if re.search(r"\d", run[0]):
            with suppress(BadInput):
                bare = up_to_its_closer(run[0].lstrip("'.,;) ")).rstrip(" ,;(")
                yield read_numbers(bare, shape, budget)
