"""Split a student's file into numbered lines.

Each line is kept as typed, and also respelt: `respell` writes LaTeX, Unicode and plain text in one
standard notation.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from qp_svm.data.spelling import respell
from qp_svm.display.as_json import FORMAT_VERSION
from qp_svm.errors import BadInput, TooLarge

MAX_BYTES = 8 * 2**20
MAX_CHARACTERS = 50_000  # this limits a plain text file, or all the strings in a JSON file
MAX_LINES = 1000

_COMMENT = re.compile(r"^\s*(?:#|%|//|```).*|\s(?:#(?!\d)|//).*")
_ABOUT_THE_STUDENT = re.compile(
    r"\W*(?:(?:full |student )?name|student|(?:student[ _]?)?(?:id|number|no\.?)|date|e-?mail)"
    r"\W{0,3}[:=]",
    re.IGNORECASE,
)
_JSON_NOTE = re.compile(r'"(?:_\w*|format_version)" *: *(?:\[[^\]]*\]|"[^"]*"|\d+),?')
_ARROW = re.compile(r"<?=?=>|-?->|[⇒⟹⟶⇔⟺∴]|\\(?:[LR]\w{0,12}arrow|implies|iff|therefore)")
_ELLIPSIS = re.compile(r"\\[lc]?dots")
_STRUCK_OUT = re.compile(r"~~[^~\n]+~~")  # text that is crossed out in Markdown
_LATEX_HEADING = re.compile(r"\\(?:(?:sub)*section|paragraph)\*?\{([^{}]*?):?\}")
_DASH = re.compile(r"^ *- +", re.MULTILINE)
_UNDECODED = "\ufffd"


@dataclass(frozen=True)
class Line:
    number: int | None  # the line number, from 1; None in a JSON file
    typed: str
    text: str = ""  # the line in standard notation, without its comment
    comment: str = ""  # the comment in standard notation, without the #


def text_of(content: str | bytes, encoding: str | None = None) -> str:
    """Decode a file. `encoding` is used if it is not Unicode. A bad byte becomes U+FFFD."""
    if len(content) > MAX_BYTES:
        raise TooLarge(f"work to mark may be at most {MAX_BYTES // 2**20} MB")
    if isinstance(content, bytes):
        text = content.decode(json.detect_encoding(content), errors="replace")
        if encoding and (_UNDECODED in text or "\0" in text):
            text = content.decode(known_encoding(encoding), errors="replace")
    else:
        text = content
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise BadInput("it is not plain text: save it as .txt")
    return text


def known_encoding(name: str) -> str:
    try:
        b"a".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise BadInput(f"unknown text encoding {name!r}: try cp1252, gbk or shift_jis") from None
    return name


def json_pairs(text: str) -> list[tuple[Line, Any]] | None:
    """Return a `Line` and the value for each key of a JSON text, or None if it is not JSON."""
    if not _starts_as_json(text):
        return None
    try:
        # Numbers are kept as text, since 0.50 claims more precision than 0.5.
        pairs = json.loads(
            text, object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str
        )
    except RecursionError:
        raise BadInput("its brackets are too deep") from None
    except json.JSONDecodeError as error:
        if text.rstrip().endswith("}") and len(text) <= MAX_CHARACTERS:
            return None  # Nearly-JSON, such as a template with 1/4 not in quotes, is read as lines.
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"not JSON at {place}: {error.msg}") from None
    if str(dict(pairs).get("format_version", FORMAT_VERSION)).strip() != str(FORMAT_VERSION):
        raise BadInput(f"only format_version {FORMAT_VERSION} can be read")
    pairs = [(key[:60], value) for key, value in pairs if _is_work(key)]
    if len(pairs) > MAX_LINES or sum(len(v) for _, v in pairs if type(v) is str) > MAX_CHARACTERS:
        raise TooLarge(f"it may have {MAX_LINES:,} keys, and {MAX_CHARACTERS:,} characters of text")
    return [
        (
            Line(None, f"{key}: {_as_typed(value)}"[:500], respell(key)),
            _one_spelling(value) if isinstance(value, str) else value,
        )
        for key, value in pairs
    ]


def lines_in(text: str) -> Iterator[Line]:
    """Yield every line of the text, including the empty ones."""
    typed = text.splitlines()
    if len(text) > MAX_CHARACTERS or len(typed) > MAX_LINES:
        most = f"{MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters"
        raise TooLarge(f"plain text may have at most {most}: use JSON")
    lines = _without_json_marks(text).splitlines() if _starts_as_json(text) else typed
    lines = [_LATEX_HEADING.sub(r"\1:", line) for line in lines]
    # A LaTeX matrix may run over several lines, so they are respelt together.
    whole = _one_spelling("\n".join(map(_part_to_mark, lines)))
    # Remove JSON's outer braces.
    whole = re.sub(r"\A(\s*)\{(.*)\}\s*\Z", r"\1\2", whole, flags=re.S)
    if len(_DASH.findall(whole)) == 1:
        # Only one line starts with a dash, so this is no list: the dash in "- b = 2" is a minus
        # sign.
        whole = re.sub(r"(?m)^ *- +(?=[bw] ?=)", "-", whole)
    for number, (original, line) in enumerate(zip(typed, whole.split("\n"), strict=False), start=1):
        if _UNDECODED in line:
            raise BadInput(
                f"line {number} is not UTF-8 text: save the file as UTF-8, or name its encoding, "
                "as in --encoding cp1252"
            )
        comment = _one_spelling(found[0]) if (found := _COMMENT.search(original)) else ""
        is_a_rule = not re.search(r"[^-=_*:‖\s]", line)
        yield Line(number, original, "" if is_a_rule else line.strip(), comment.strip("#%/ "))


def _part_to_mark(line: str) -> str:
    if _ABOUT_THE_STUDENT.match(line):
        return ""
    return _table_row(_STRUCK_OUT.sub("", _COMMENT.sub("", line)))


def _starts_as_json(text: str) -> bool:
    return bool(re.match(r"\s*\{\s*(?:[\"'}]|//|$)", text))


def _is_work(key: str) -> bool:
    is_ours = key.startswith("_") or key == "format_version"
    return not is_ours and not _ABOUT_THE_STUDENT.fullmatch(f"{key}:")


def _as_typed(value: Any, depth: int = 3) -> str:
    if not isinstance(value, list | tuple):
        return str(value)
    return f"[{', '.join(_as_typed(x, depth - 1) for x in value[:30]) if depth else '...'}]"


def _without_json_marks(text: str) -> str:
    text = _JSON_NOTE.sub(lambda note: "\n" * note[0].count("\n"), text)
    return re.sub(r"[\"']|\b(?:null|None)\b", "", text)


def _table_row(line: str) -> str:
    """A row of a Markdown table, such as "| b | -2 |", becomes "b: -2"."""
    if not re.fullmatch(r"\| *[^\d\s|+-].*\|", row := line.strip()):
        return line
    name, *cells = (cell.strip() for cell in re.split(r"(?<![|\\])\|(?!\|)", row[1:-1]))
    return f"{name}: {', '.join(cells)}" if cells else line


def _one_spelling(text: str) -> str:
    text = respell(_ELLIPSIS.sub("...", _ARROW.sub(" → ", text)))
    text = re.sub(r"(?m)^(\w+) *<- *(?:c(?=\())?", r"\1 = ", text)  # R writes "w <- c(1, 2)"
    text = re.sub(r"\b(?:square )?root(?: of)? ?(?=[\d(])", "√", text)
    return re.sub(" +", " ", text.replace("**", "").replace('"', ""))
