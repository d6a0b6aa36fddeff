"""Find the statements in a student's lines. A statement names a step and gives it a value.

In "b = -2", the name is "b", the sign is "=" and the value is "-2".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

from qp_svm.derivation.marking.reading.brackets import depths, open_brackets, up_to_its_closer
from qp_svm.derivation.marking.reading.constraints import CONSTRAINTS, is_a_constraint
from qp_svm.derivation.marking.reading.lines import MAX_LINES, Line, json_pairs, lines_in
from qp_svm.derivation.marking.reading.remarks import WORD, unknown_word
from qp_svm.derivation.marking.steps import FORMULAS, MATRICES, Target, target_in_words, target_of
from qp_svm.errors import TooLarge

_LONGEST_NAME = 60


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# This matches the start of a list item: "- ", "* ", "(b) " or "3. ".
_BULLET = re.compile(
    r"^(?:(?:--|[-+>→]) +|\* *|\\item *|\(?(?:[a-z]|[ivx]{2,4}|Q?\d{1,2}[a-z]?)(?:\. +|\) *))+"
)
# This matches the sign between a name and its value, such as "=", ":" or "is".
_SIGN = _pattern(
    r"[=:≈∈→]|\b(?:is|are|was|were|equals?|becomes|(?:should|must|to) be|in(?= [\[(])"
    r"|of(?= (?:about )?[-\d(√])|(?:comes|came|works) out (?:as|to be|to|at))\b"
)

# The next three patterns match words before a name. They determine the statement's `Weight`.
_CONCLUDES = _pattern(
    r"(?:→|\b(?:so|thus|hence|therefore|then|gives?|giving|get|obtain|yields|set|answers?|result"
    r"|final(?:ly)?))[ ,:]*(?:(?:we have|that|the|is) *)*$"
)
_CORRECTS = _pattern(
    r"\b(?:actually|correct(?:ion|ed)|final|edit|update|sorry|oops|wait|should be|i meant?)\b"
)
_SUPPOSES = _pattern(
    r"\b(?:if|unless|suppose|assum\w+|would|try|tried|trying|guess|check\w*|verif\w+|note"
    r"|originally|initially|unconstrained|normali[sz]ed|(?:re)?scaled|unit|functional|earlier"
    r"|previous\w*|free|bounded|non|number of|half)\b"
)
_THEREFORE = _pattern(r"→|\b(?:so|thus|hence|therefore)\b")
_LINKS = _pattern(r"(?:(?:so|hence|thus|and|the) +)*")
_TRAILING_LINKS = _pattern(r"(?: (?:so|hence|thus|then|and|the|with))+ *$")

_HEADING_OF_WORKING = _pattern(
    r"\W*(?:my |rough |sanity )?(?:working|work|check|verification|note|scratch)\w*\W*"
)
_HEADING_OF_ANSWERS = _pattern(r"\W*(?:my |final )*(?:answer|result|summary|solution)s?\W*")

# A name after "3 +", "x1" or "twice" is a term of a formula. A name after "point 3" is not.
_ENDS_IN_MATHEMATICS = _pattern(
    r"(?:[-+*/^√‖_\d)\]}]|(?<!\w)(?:[^\W\d]\d+|\w+_\w+|[xyσ]|sum|plus|minus|negative|times"
    r"|twice|not))$"
)
_ENDS_IN_A_REFERENCE = _pattern(r"(?:[a-z]{4}|sv|eq\.?) \(?\d+\)?$|[a-z]{3} -$")
_NUMBERS = re.compile(r"(?:[-+*/^.,;√‖(){}\[\]\d eT']|frac|xp)+")

# These patterns match the statements that do not have the form "name = value".
_BETWEEN = re.compile(r"([^≤=:]{1,60})≤ *(b|w0|θ0) *≤(.*)")  # -1 ≤ b ≤ 1
_NAME_THEN_NUMBER = re.compile(r"([^\d(\[]{1,40}?\d?) (-?[\d(\[{√.][^=]*)")  # margin 1.41
_MULTIPLE = re.compile(r"(-|-?\d[\d./]{0,20} ?\*?) ?([^\W\d]\w{0,20}) ?=(.*)")  # 2b = -4
_POINTS_FIRST = _pattern(  # Points 1 and 3 are the support vectors.
    r"(?:^|[,.] )(?:(?:so|thus|hence|only|the) )*((?:points? |x)\d(?:[\d ,x()-]|and|point){0,80}) "
    r"are (?:the |our )?(?:only |two |three )?(?:support vectors|svs)\b"
)


class Weight(IntEnum):
    """How firmly a statement is made. A lower weight never replaces a higher one."""

    SUPPOSED = 0  # If b = 0, ...
    MENTIONED = 1  # From point 1, b = -2
    STATED = 2  # b = -2, at the start of a line or after "so"


@dataclass
class Statement:
    target: Target
    name: str
    value: Any  # text in standard notation; from JSON, it may be a list of texts as typed
    line: Line
    weight: Weight = Weight.STATED
    sign: str = "="  # what stands between the name and the value
    is_multiple: bool = False  # it gives a multiple of the step, as -b = 2 does
    ends_a_sentence: bool = False  # it follows other words, as in "Point 2 gives b = 3"
    unknown_word: str | None = None  # a word beside the name that may change the meaning


class _Name(NamedTuple):
    """A step's name within a line."""

    target: Target
    start: int
    sign: re.Match[str]


def statements_in(text: str) -> Iterator[Statement | Line]:
    """Yield the statements in order. A line that holds no statement is yielded as a `Line`."""
    pairs = json_pairs(text)
    items = _from_lines(text) if pairs is None else (_from_json(*pair) for pair in pairs)
    for count, item in enumerate(items):
        if count > 2 * MAX_LINES:
            raise TooLarge(f"it has more than {2 * MAX_LINES:,} things to mark")
        yield item


def _from_json(line: Line, value: Any) -> Statement | Line:
    if target := target_of(line.text):
        return Statement(target, line.text, value, line)
    return replace(line, text=line.typed)


def _from_lines(text: str) -> Iterator[Statement | Line]:
    """Read plain lines. A statement under a heading like "Working" replaces no earlier answer."""
    answered: set[str] = set()
    protected: set[str] = set()
    for line in _joined(lines_in(text)):
        if _HEADING_OF_WORKING.fullmatch(line.text or line.comment):
            protected = set(answered)
        elif _HEADING_OF_ANSWERS.fullmatch(line.text or line.comment):
            protected = set()
        statements = statements_on(line)
        for statement in statements:
            if statement.target.step in protected:
                statement.weight = Weight.SUPPOSED
            elif statement.weight == Weight.STATED and re.search(r"\d", statement.value):
                answered.add(statement.target.step)
        yield from statements
        if not statements:
            yield line


def _joined(lines: Iterator[Line]) -> Iterator[Line]:
    """Join the lines that continue one statement, such as the rows of a matrix, into one line."""
    group: list[Line] = []
    last: Statement | None = None
    after_gap = False
    for line in lines:
        # A comment that is only a step's name, such as "# alpha", is a heading.
        if not line.text and target_of(line.comment[:_LONGEST_NAME].rstrip(":")):
            line = replace(line, text=line.comment.rstrip(":"))
        if not (line.text or line.comment):
            after_gap = True
            continue
        if last and line.text and (more := _continuation(last, line, after_gap)):
            last.value += f"\n{more}"
            group.append(replace(line, text=more))
        elif last and not line.text and open_brackets(last.value) > 0:
            continue  # skip a comment between the rows of a matrix
        else:
            if group:
                yield _as_one(group)
            if _is_only_a_name(line.text):  # it is a heading for the value below it
                line = replace(line, text=f"{line.text}:")
            group, statements = [line], statements_on(line)
            last = statements[-1] if statements else None
        after_gap = False
    if group:
        yield _as_one(group)


def _is_only_a_name(text: str) -> bool:
    has_a_value = re.search(r"[=:≈]|[(\[] ?-?[\d.]+ ?[, ]|\($", text)
    return not has_a_value and target_of(_BULLET.sub("", text)[:_LONGEST_NAME]) is not None


def _as_one(group: list[Line]) -> Line:
    typed, text = "\n".join(x.typed for x in group), "\n".join(x.text for x in group)
    return replace(group[0], typed=typed, text=text)


def _continuation(last: Statement, line: Line, after_gap: bool) -> str:
    """Return the line's text if it continues the statement above it. Otherwise return ""."""
    text, above, step = line.text, last.value.strip(" :\n"), last.target.step
    if text[0] in "=≈":
        return text
    if step == "dual" and above and (more := _more_constraints(above, text, after_gap)):
        return more
    if any(statement.name for statement in statements_on(line)):
        return ""
    if step not in FORMULAS and _is_only_a_name(text):
        return ""
    if step == "support_vectors":  # the points may be listed below a heading
        is_a_list = not above or (last.value.lstrip(" :").startswith("\n") and not after_gap)
        is_cut = above.endswith((",", " and")) or text.startswith("and ")
        return _BULLET.sub("", text) if is_a_list or is_cut else ""
    return text if _goes_on(last.target, above, text) else ""


def _goes_on(target: Target, above: str, text: str) -> bool:
    """Whether `text` continues the value `above`, for example as its next term or its next row."""
    is_cut = open_brackets(above) > 0 or above.endswith(tuple("+-*="))
    if target.step in FORMULAS:
        return not above or ((is_cut or text[0] in "+-") and not WORD.search(text))
    if not above:
        return not re.search("[=:]|^- ", text)
    is_column = target.step in ("alpha", "w", "slack") and not re.search(r"[,;(\[]", above)
    wants_more = is_cut or target.step in MATRICES or (is_column and target.entry is None)
    return wants_more and bool(_NUMBERS.fullmatch(text))


def _more_constraints(above: str, text: str, after_gap: bool) -> str:
    """Return a line below a dual if it holds constraints, and otherwise "".

    If the line may be only working, "with" is put before it. That later causes a doubt.
    """
    bare = _BULLET.sub("", text)
    if found := CONSTRAINTS.match(bare):
        is_plain = found[0].lower() not in ("with", "where")
        return bare if is_plain or is_a_constraint(bare[found.end() :]) else ""
    if after_gap or not is_a_constraint(bare):
        return ""
    return text if bare == text and CONSTRAINTS.search(above) else f"with {bare}"


def statements_on(line: Line) -> list[Statement]:
    """Return the statements on a line. There may be several, as in "w = (1, 1), b = -2"."""
    text = _BULLET.sub("", line.text)
    if between := _BETWEEN.fullmatch(text):
        return [Statement(Target("b_interval"), "b", f"{between[1]}, {between[3]}", line)]
    found = list(_with_signs(text, line))
    if points := _POINTS_FIRST.search(text):
        found.append(Statement(Target("support_vectors"), "sv", points[1], line, Weight.MENTIONED))
    return found or list(_without_signs(text, line))


def _with_signs(text: str, line: Line) -> Iterator[Statement]:
    """Yield each "name = value". A value ends where the next statement's name starts."""
    depth = depths(text)
    found: list[Statement] = []
    current: _Name | None = None  # the statement whose value has not ended yet
    running, previous_end = None, 0
    for sign in _SIGN.finditer(text):
        name = _name_before(text, previous_end, sign)
        if name and _starts_a_statement(text, name, current, previous_end):
            is_aside = bool(current and _is_within(text, depth, name, current))
            statement = _statement(text, name, line, None if is_aside else running)
            found.append(statement)
            if len(found) > MAX_LINES:
                raise TooLarge(f"a line has more than {MAX_LINES:,} things to mark")
            if not is_aside:
                if running and current:
                    value = up_to_its_closer(text[current.sign.end() : name.start])
                    running.value = value[:-40] + _TRAILING_LINKS.sub("", value[-40:])
                current, running = name, statement
        previous_end = sign.end()
    yield from found


def _is_within(text: str, depth: list[int], name: _Name, current: _Name) -> bool:
    """Whether the name is in a bracketed remark after a value. The a1 in "α = (a1 = 1)" is not."""
    has_a_value = bool(re.search(r"\w", text[current.sign.end() : name.start]))
    return has_a_value and depth[name.start] > depth[current.start]


def _name_before(text: str, earliest: int, sign: re.Match[str]) -> _Name | None:
    """The longest run of words before the sign that names a step."""
    earliest = max(earliest, sign.start() - _LONGEST_NAME)
    for start in range(earliest, sign.start()):
        words = text[start : sign.start()].rstrip()
        begins = start == 0 or text[start - 1] in " ([{,;:=≈→\n"
        if not begins or text[start] == " " or "\n" in words or open_brackets(words):
            continue
        if target := target_of(words) or target_in_words(words):
            start += len(links[0]) if (links := _LINKS.match(words)) else 0
            if sign[0].lower() in ("∈", "in"):
                return _Name(Target("b_interval"), start, sign) if target.step == "b" else None
            return _Name(target, start, sign)
    return None


def _starts_a_statement(text: str, name: _Name, current: _Name | None, previous_end: int) -> bool:
    """Whether a name starts a new statement. A name inside a formula, or a chain of =, does not."""
    before = text[previous_end : name.start].strip(" ")
    ends_in_mathematics = _ENDS_IN_MATHEMATICS.search(before[-30:])
    if ends_in_mathematics and _ENDS_IN_A_REFERENCE.search(before[-30:]):
        ends_in_mathematics = None
    if current is None:
        return not ends_in_mathematics
    steps = {current.target.step, name.target.step}
    is_first = previous_end == current.sign.end()
    if not before:
        if text[previous_end - 1] in "=≈":  # a1 = a3 = 1/4
            return False
        is_said_again = len(steps) == 1 or steps == {"margin", "width"}  # bias: b = -2
        return not (is_first and is_said_again)
    if current.target.step in FORMULAS:  # names such as b and a1 also occur inside a formula
        after_a_break = re.search(r"(?:[,;.]|\band)(?: [a-z]{2,})*$", before[-40:])
        return name.target.entry is None and bool(after_a_break) and not ends_in_mathematics
    if ends_in_mathematics:  # "a1 = 1 a2 = 0" is two statements, and "w1 = 3 a1 = 1" is one
        is_one_value = _NUMBERS.fullmatch(before) and not re.search(r"[-+*/^√]$| [-+] ", before)
        return bool(is_one_value) and (len(steps) == 1 or name.target.entry is None)
    # In "margin = half the width = 1.41", "width" is part of the statement about the margin.
    return not (is_first and current.sign[0] == "=" and re.fullmatch("[a-z ]+", before))


def _statement(text: str, name: _Name, line: Line, previous: Statement | None) -> Statement:
    words = text[name.start : name.sign.start()].strip()
    lead = text[max(0, name.start - 200) : name.start]
    sentence = re.split(r"[.!?] ", lead)[-1]
    is_listed = previous and re.search(r"(?:[\d,;()\[\]{}]|\band) *(?:the )?$", lead)
    if _SUPPOSES.search(sentence) or name.sign[0] == "of":
        weight = Weight.SUPPOSED
    elif _CORRECTS.search(sentence + words):
        weight = Weight.STATED
    elif target_of(words) is None or WORD.search(words.partition("(")[2]):
        weight = Weight.MENTIONED  # b (from point 1) = ...
    elif re.match(r"[12] ?/|frac", words):
        weight = Weight.MENTIONED  # 1/‖w‖ = ... does not replace what is called the margin
    elif _LINKS.fullmatch(sentence.lstrip("{ ")) or _CONCLUDES.search(sentence):
        weight = Weight.STATED
    else:
        weight = previous.weight if previous and is_listed else Weight.MENTIONED
    value = up_to_its_closer(text[name.sign.end() :])
    in_prose = bool(WORD.search(_CONCLUDES.sub("", sentence))) and not _CORRECTS.search(sentence)
    beside_the_name = words.partition("(")[2] if target_of(words) else words
    unknown = unknown_word(f"{_THEREFORE.split(sentence)[-1]} {beside_the_name}")
    if unknown:
        weight = min(weight, Weight.MENTIONED)
    statement = Statement(name.target, words, value, line, weight, name.sign[0])
    return replace(statement, ends_a_sentence=in_prose, unknown_word=unknown)


def _without_signs(text: str, line: Line) -> Iterator[Statement]:
    """Yield a statement with no sign after its name: "2b = -4", "margin 1.41" or "x1 + x2 = 4"."""
    if (multiple := _MULTIPLE.fullmatch(text)) and (target := target_of(multiple[2])):
        yield Statement(target, multiple[1] + multiple[2], multiple[3], line, is_multiple=True)
    elif (bare := _NAME_THEN_NUMBER.fullmatch(text)) and (
        target := target_of(bare[1].removesuffix(" points"))
    ):
        yield Statement(target, bare[1], bare[2], line, Weight.MENTIONED, " ")
    elif _is_an_equation_in_x(text):
        yield Statement(Target("boundary"), "", text, line, Weight.MENTIONED)


def _is_an_equation_in_x(text: str) -> bool:
    """Whether the text is an equation like x1 + x2 = 4, which must be a boundary."""
    equation = text.lower().replace("frac", "")
    has_terms = re.search(r"[\w)}] ?[-+]", equation) and re.search("[xz]", equation)
    is_plain = re.fullmatch(r"[-+*/^=.√(){}\d xyz]+", equation)
    return bool(has_terms and is_plain and "=" in equation.strip("="))
