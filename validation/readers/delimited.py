"""Split the lines of a CSV, TSV or space-separated file into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from qp_svm.data.limits import require_size
from qp_svm.errors import BadInput
from validation.readers import cells
from validation.readers.dataset import Hints, Question, quoted
from validation.readers.header import Header, common_width, find_header, names_label
from validation.readers.id_columns import ID_NAME
from validation.readers.source import HEAD_LINES, Line, Text
from validation.readers.table import Row, Table, gather

_FORMATS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Spreadsheets write tabs in every country, so a file with tabs has no usual decimal mark.
_USUAL_MARKS = {",": cells.POINT, " ": cells.POINT, ";": cells.COMMA}
_MARKUP = re.compile(r"\s*(```|sep=.\W*$)")  # Matches Markdown's ``` and Excel's "sep=;".
# A comment starts with #, % or //. But "#N/A,1,2" and "#,x1,x2" are rows, not comments.
_COMMENT = re.compile(rf"\s*(#(?![,;\t]|N/A|[A-Z/0]+[!?]|#+[,;\t])|%|//|{_MARKUP.pattern})")
_ANY_SEPARATOR = re.compile(r'[\s,;|"]+')
_SEVERAL_NUMBERS = re.compile(r"[-+−\d.eE]*[\s,;|][-+−\d.eE\s,;|]*")
_TELLING_LENGTH = 10_000


def read_delimited(text: Text, hints: Hints) -> Table:
    has_comments = _has_unmarked_rows(text.head) if hints.comments is None else hints.comments
    skip = _COMMENT if has_comments else _MARKUP

    head = [(number, line) for number, line in text.head if not skip.match(line)][:HEAD_LINES]
    separator = find_separator(head, hints)
    _, last_line = head[-1]
    require_size(1, len(split(last_line, separator)) - 1)
    head = _join_wrapped_names(head, separator)
    head_lines = dict(text.head + head)
    sample = list(_rows(head, separator))
    if not has_comments:
        sample = _without_remarks(sample, head_lines, separator)
    width = common_width(sample)
    if hints.header is not False:
        sample += _header_in_comment(text.head, sample, separator, width, bool(hints.header))
    header = find_header(sorted(sample), hints, head_lines, spaced=separator == " ")
    require_size(text.count_below(header.first_data_line - 1), header.width - 1)

    comments: list[int] = []

    def data_lines() -> Iterator[Line]:
        for number, line in text:
            if number >= header.first_data_line and not skip.match(line):
                yield number, line
            elif number != header.line and _COMMENT.match(line):
                comments.append(number)
                if not hints.comments and number > header.line:
                    _require_plain_comment(number, line, separator, header)

    rows, lines = gather(_rows(data_lines(), separator), header.width)
    name, usual_mark = f"columns ({_FORMATS[separator]})", _USUAL_MARKS.get(separator, "")
    return Table(name, rows, lines, header.names, header.notes(comments), usual_mark)


def plain_rows(text: Text, hints: Hints) -> Iterator[Row]:
    """Yield every row of a file of labels, including titles and header. It may have one column."""
    head = [(number, line) for number, line in text.head if not _COMMENT.match(line)]
    separator = find_separator(head, hints)
    _, last_line = head[-1]
    if separator == " " and not all(map(cells.is_number, last_line.split())):
        separator = "\t"  # A label such as "Iris setosa" must stay in one cell.
    rows = _rows(((n, line) for n, line in text if not _COMMENT.match(line)), separator)
    return ((number, [cell.strip() for cell in row]) for number, row in rows)


def split(line: str, separator: str) -> list[str]:
    """Split one line into cells. Lines are split separately, so a stray quote harms one row."""
    if separator == " ":
        line = " ".join(line.strip().split("\t"))
    if '"' in line:
        tidy = line if separator == " " else re.sub(rf'" +(?=[{separator}]|$)', '"', line)
        reader = csv.reader([tidy], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            return next(reader)
        except csv.Error:
            pass  # The quote stays in its cell, where it is reported with its row and column.
    return line.split(None if separator == " " else separator)


def _rows(lines: Iterable[Line], separator: str) -> Iterator[Row]:
    for number, line in lines:
        if "".join(row := split(line, separator)).strip():
            yield number, row


def _has_unmarked_rows(lines: list[Line]) -> bool:
    """Whether two lines have numbers and no comment sign. If not, "#17,1.5,yes" must be a row."""
    unmarked = (_ANY_SEPARATOR.split(line) for _, line in lines if not _COMMENT.match(line))
    return len(list(islice(filter(cells.has_number, unmarked), 2))) == 2


def _without_remarks(sample: list[Row], lines: dict[int, str], separator: str) -> list[Row]:
    """Remove the real comments from a file whose rows also start with a comment sign."""
    width = common_width(sample)
    return [
        (number, row)
        for number, row in sample
        if not _COMMENT.match(lines[number])
        or (cells.has_number(row) and _is_like_a_row(row, separator, width))
    ]


def _is_like_a_row(row: list[str], separator: str, width: int) -> bool:
    """Whether a line that starts with #, % or // could be a row with an id such as #17."""
    sign_is_in_a_word = bool(row[0].strip().lstrip("#%/")[:1].strip())
    if separator == " ":  # With spaces, every comment has several cells, so we require more.
        return sign_is_in_a_word and len(row) == width and cells.has_number(row[1:])
    signs_of_a_row = [sign_is_in_a_word, len(row) >= width, cells.has_number(row[1:])]
    return len(row) > 1 and signs_of_a_row.count(True) >= 2


def _require_plain_comment(number: int, line: str, separator: str, header: Header) -> None:
    """Ask the user if this comment could be a row of data.

    Do not ask about "# 17,...", or about "#1.5,..." unless the first column is named like an id:
    those are rows that someone commented out.
    """
    row = split(line, separator)
    after_sign = row[0].strip().lstrip("#%/")
    has_ids = header.names is not None and ID_NAME.fullmatch(header.names[0])
    commented_out = cells.is_number(after_sign.strip()) and not (after_sign.isdigit() or has_ids)
    if _is_like_a_row(row, separator, header.width) and not commented_out:
        readings = {"comments": "--comments", "rows": "--no-comments"}
        doubt = f"line {number} could be a comment, or a row that starts with {quoted(row[0])}"
        raise Question("comments", doubt, readings)


def _join_wrapped_names(lines: list[Line], separator: str) -> list[Line]:
    """Join the lines of a header in which a quoted column name contains a line break."""
    joined: list[Line] = []
    open_quote: list[Line] = []
    for k, (number, line) in enumerate(lines):
        if cells.has_number(split(line, separator)):
            return joined + open_quote + lines[k:]
        open_quote.append((number, line))
        whole = " ".join(part for _, part in open_quote)
        if whole.count('"') % 2 == 0:
            joined.append((number, whole))
            open_quote = []
    return joined + open_quote


def _header_in_comment(
    lines: list[Line], sample: list[Row], separator: str, width: int, expected: bool
) -> list[Row]:
    """Return the comment just above the data as a row, if it has a name for each column.

    NumPy's savetxt writes such a header. `expected` means that the user gave --header.
    """
    first = next((number for number, row in sample if cells.has_number(row)), 0)
    number, line = max(((n, line) for n, line in lines if n < first), default=(0, ""))
    if not _COMMENT.match(line):
        return []
    line = line.strip().lstrip("# ")
    names = [name.strip() for name in split(line, separator)]
    if separator == " " or len(names) != width:
        # The number of words may equal the number of columns by chance, so we need more evidence.
        names = re.split(r"\s*[,;\t]\s*|\s+", line.lstrip("% "))
        if not (expected or names_label(names)):
            return []
    fits = len(names) == width and (expected or not cells.has_number(names))
    return [(number, names)] if fits else []


def find_separator(head: list[Line], hints: Hints) -> str:
    """Return the separator that splits the lines best. In a tie, the first in `_FORMATS` wins.

    For a file with one column, return a separator that is not in the lines.
    """
    lines = [line[:_TELLING_LENGTH] for _, line in head]
    are_numbers = lines and all(cells.is_number(line.strip()) for line in lines[len(lines) // 2 :])
    if are_numbers and not hints.holds_labels and hints.decimal in ("comma", ","):
        return "\t"

    if not lines:
        raise BadInput("it has no rows of data")
    separator = min(_FORMATS, key=lambda candidate: _faults(lines, candidate))
    if _faults(lines, separator).has_one_column and hints.holds_labels:
        raise BadInput(
            f"found one column only, in {quoted(lines[-1])}: a row needs its features and its "
            "label, with commas, semicolons, tabs or spaces between them"
        )
    return separator


class _Faults(NamedTuple):
    """The signs that a separator is wrong. The worst is first, so tuples compare in that order."""

    has_one_column: bool
    has_no_number: bool
    leaves_numbers_joined: bool
    only_pads: bool


def _faults(lines: list[str], separator: str) -> _Faults:
    rows = [split(line, separator) for line in lines[len(lines) // 2 :][:20]]
    widths = [len(row) for row in rows]
    rows = [[cell.strip() for cell in row[:100]] for row in rows]

    def mostly(flags: Iterable[bool]) -> bool:
        return 2 * sum(flags) > len(rows)

    return _Faults(
        mostly(width < 2 for width in widths),
        mostly(not cells.has_number(row) for row in rows),
        mostly(any(map(_holds_several_numbers, row)) for row in rows),
        separator == "\t" and len(set(widths)) > 1 and _spaces_fit(lines),
    )


def _holds_several_numbers(cell: str) -> bool:
    return bool(_SEVERAL_NUMBERS.fullmatch(cell)) and not cells.is_number(cell)


def _spaces_fit(lines: list[str]) -> bool:
    """Whether tabs only align the columns, so that several tabs in a row are one separator."""
    return any("\t\t" in line.strip() for line in lines) and (
        len({len(line.split()) for line in lines[1:]}) == 1
    )
