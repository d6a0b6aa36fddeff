"""A student's file, JSON or plain lines, cut into statements: a name, and what it is said to be."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from qp_svm.data.spelling import GREEK, respell
from qp_svm.derivation.marking.reading.typed_formula import CONSTRAINTS
from qp_svm.derivation.marking.steps import FORMULAS, MATRICES, target_of
from qp_svm.display.as_json import FORMAT_VERSION
from qp_svm.errors import BadInput, TooLarge

MAX_BYTES = 8 * 2**20
MAX_CHARACTERS = 50_000  # of plain lines, or of the texts that are values in JSON
MAX_STATEMENTS = 1000

_COMMENT = re.compile(r"^\s*(?:#|%|//|```).*|\s(?:#(?!\d)|//).*")
_BULLET = re.compile(r"^(?:[-*>] +|\(?(?:[a-z]|[ivx]{2,4}|\d{1,2})[.)] +)")
_NAMED = re.compile(r"([^=:≈∈]{1,60}?)\s*(?:([=:≈∈])|\s(?:is|are|in)\b:?)(.*)", re.DOTALL)
_BETWEEN = re.compile(r"([^≤=:]{1,60})≤ *(b|w0|θ0) *≤(.*)")
_BREAK = re.compile(r"[,;] *|\. +| +and +|(?<=[\d)\]}]) +(?=\w)")
_WORD = re.compile(rf"(?<![a-z])(?!frac|exp|{'|'.join(GREEK)})[a-z]{{3}}", re.IGNORECASE)
_NUMBERS = re.compile(r"(?:[-+*/^.,;√‖(){}\[\]\d eT']|frac|xp)+")
_ABOUT_THE_STUDENT = re.compile(r"_.*|name|student|(?:student)? ?(?:id|name|number)|date")
_JSON_NOTE = re.compile(r'"(?:_\w*|format_version)" *: *(?:\[[^\]]*\]|"[^"]*"|\d+),?')


@dataclass
class Statement:
    name: str  # "" for a line that has none
    value: Any  # respelt text; from JSON, also a list of texts as they were typed
    line: int | None = None  # in plain lines

    @property
    def target(self) -> tuple[str, int | None] | None:
        return target_of(self.name)


def statements_in(content: str | bytes) -> list[Statement]:
    if len(content) > MAX_BYTES:
        raise TooLarge(f"work to mark may be at most {MAX_BYTES // 2**20} MB")
    text = content if isinstance(content, str) else _decoded(content)
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise BadInput("it is not plain text: save it as .txt")
    is_json = re.match(r"\s*\{\s*(?:[\"'}]|//|$)", text)
    found = []
    for statement in _from_json(text) if is_json else _from_lines(text):
        if not _ABOUT_THE_STUDENT.fullmatch(statement.name.lower()):
            found.append(statement)
        if len(found) > MAX_STATEMENTS:
            raise TooLarge(f"it has more than {MAX_STATEMENTS:,} things to mark")
    return found


def _decoded(content: bytes) -> str:
    """A character that is not UTF-8, such as one in the student's name, spoils only its line."""
    return content.decode(json.detect_encoding(content), errors="replace")


def _from_json(text: str) -> Iterator[Statement]:
    try:
        pairs = _json(text)
    except json.JSONDecodeError as error:
        if not text.rstrip().endswith("}") or len(text) > MAX_CHARACTERS:  # it may be cut short
            place = f"line {error.lineno}, column {error.colno}"
            raise BadInput(f"not JSON at {place}: {error.msg}") from None
        yield from _from_lines(_without_json_marks(text))
        return
    left = MAX_CHARACTERS
    for key, value in pairs:
        if key == "format_version":
            if str(value).strip() != str(FORMAT_VERSION):
                raise BadInput(f"only format_version {FORMAT_VERSION} can be read")
        elif not key.startswith("_"):
            if isinstance(value, str):
                if (left := left - len(value)) < 0:
                    raise TooLarge(f"its texts may have at most {MAX_CHARACTERS:,} characters")
                value = respell(value)
            yield Statement(respell(key[:60]), value)


def _json(text: str) -> Any:
    """Numbers are kept as typed, since 0.50 claims more than 0.5. An object is a tuple of pairs."""
    as_typed: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), str)
    try:
        return json.loads(text, object_pairs_hook=tuple, **as_typed)
    except RecursionError:
        raise BadInput("its brackets are too deep") from None


def _without_json_marks(text: str) -> str:
    """A template that was filled in with a bare 1/4 is no longer JSON. It is read as lines."""
    text = _JSON_NOTE.sub(lambda note: "\n" * note[0].count("\n"), text)
    return re.sub(r"[\"']|\b(?:null|None)\b", "", text)


def _from_lines(text: str) -> Iterator[Statement]:
    if len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_STATEMENTS:
        most = f"{MAX_STATEMENTS:,} lines and {MAX_CHARACTERS:,} characters"
        raise TooLarge(f"plain text may have at most {most}: use JSON")
    text = respell("\n".join(_COMMENT.sub("", line) for line in text.splitlines()))
    text = re.sub(r"\A(\s*)\{(.*)\}\s*\Z", r"\1\2", re.sub(" +", " ", text), flags=re.DOTALL)
    last: Statement | None = None
    for number, line in enumerate(text.replace('"', "").split("\n"), start=1):
        line = line.strip()
        if not re.search(r"[^-=_*\s]", line):  # empty, or a rule across the page
            continue
        statement = _statement(_BULLET.sub("", line), number)
        if last and not statement.target and _goes_on(last, line):
            last.value += f"\n{line}"
            continue
        yield from _parts(last) if last else ()
        last = statement
    yield from _parts(last) if last else ()


def _statement(line: str, number: int | None) -> Statement:
    if between := _BETWEEN.fullmatch(line):
        return Statement("b_interval", f"{between[1]}, {between[3]}", number)
    if not (named := _NAMED.fullmatch(line)):
        return Statement("", line, number)
    name, value = named[1].strip(), named[3].strip()
    if name.startswith("**"):  # **w:** 1
        value = value.removeprefix("**").strip()
    is_within = named[2] == "∈" or line[named.end(1) :].startswith(" in")
    return Statement(
        "b_interval" if is_within and target_of(name) == ("b", None) else name, value, number
    )


def _goes_on(last: Statement, line: str) -> bool:
    """Whether a line that names no step is more of the statement above it."""
    if not (target := last.target):
        return False
    step, above = target[0], last.value.strip()
    is_open = sum(map(above.count, "([{")) > sum(map(above.count, ")]}"))
    if step in FORMULAS:
        if not above or CONSTRAINTS.search(above) or CONSTRAINTS.match(line):
            return True
        is_cut = is_open or above[-1] in "+-*=" or line[0] in "+-="
        return is_cut and not _WORD.search(line)
    if line[0] in "=≈" or (not above and not re.search("[=:]", line)):
        return True
    is_column = step in ("alpha", "w", "slack") and not re.search(r"[,;(\[]", above)
    wants_more = is_open or is_column or step in MATRICES or above.endswith(tuple("+-*="))
    return wants_more and bool(_NUMBERS.fullmatch(line))


def _parts(statement: Statement) -> Iterator[Statement]:
    """One line may hold several, as in "w = (1, 1), b = -2"."""
    while target := statement.target:
        for gap in _BREAK.finditer(statement.value):
            named = _NAMED.match(statement.value[gap.end() : gap.end() + 80].partition("\n")[0])
            if not (named and (other := target_of(named[1]))):
                continue
            # In a formula, "2 a1 = ..." and ", a3 = a1 + a2" begin nothing new.
            if target[0] not in FORMULAS or (gap[0].strip() and other[1] is None):
                yield Statement(statement.name, statement.value[: gap.start()], statement.line)
                statement = _statement(statement.value[gap.end() :], statement.line)
                break
        else:
            break
    yield statement
