"""Find where a table's data starts, and whether the table has a header.

A row of words above the numbers is a header. Lines above the header are titles. A row with numbers
is data, unless they could be column names, such as pandas' 0, 1, 2. Then the user is asked.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from qp_svm.errors import BadInput
from validation.readers import cells
from validation.readers.dataset import Hints, Question, counted, listed, quoted
from validation.readers.label_column import LABEL_NAMES
from validation.readers.table import Row, filled_width

_SHORT_HEADER = {"a header, with ids in column 1": "--header"}

# The top rows of a file by line number, down to the first row that has all its numbers.
Top = dict[int, list[str]]


@dataclass(frozen=True)
class Header:
    first_data_line: int
    width: int
    titles: list[int]  # the numbers of the title lines above the table
    line: int = 0  # 0 if the table has no header
    names: list[str] | None = None

    def notes(self, comments: list[int]) -> list[str]:
        notes = [f"header on line {self.line}"] if self.line else []
        if skipped := [str(line) for line in sorted({*self.titles, *comments})]:
            count = counted(len(skipped), "title or comment line")
            notes.append(f"skipped {count} ({listed(skipped)})")
        return notes


def find_header(sample: list[Row], hints: Hints, texts: dict[int, str], spaced: bool) -> Header:
    """Find the header among the first rows, `sample`.

    `texts` maps line numbers to their text. `spaced` means that spaces separate the cells.
    """
    body = _Body(sample)
    top = body.top
    if spaced:
        top = {n: _names_with_spaces(texts[n], row, body.width) for n, row in top.items()}
    fitting = [] if hints.header is False else [n for n in top if body.fits(top[n])]
    line = _header_of_words(fitting, top, body, spaced)
    if not line and hints.header and fitting:
        line = fitting[0]
    elif not line:
        line = _first_below_the_titles(top, body, hints, spaced)
        if line not in fitting or not _is_a_header_with_numbers(line, top[line], body, hints):
            return Header(line, body.width, [n for n in top if n < line])
    if hints.header is None:
        _require_nothing_lost(line, body, top[line], is_quoted='"' in texts.get(line, ""))
    width = max(body.width, min(filled_width(top[line]), body.longest))
    # R writes no name for its first column, which holds the row names.
    names = [""] * (width - len(top[line])) + top[line][:width]
    return Header(line + 1, width, [n for n in top if n < line], line, names)


def _header_of_words(lines: list[int], top: Top, body: _Body, spaced: bool) -> int:
    """Return the line in `lines` that is the best header with no numbers, or 0 if there is none."""

    def rank(n: int) -> tuple[bool, int, int]:
        # If two lines are equally good, take the upper. A row of units below it then gives an error
        # and is not silently dropped. But take the lower after a blank line, or if spaces separate
        # the cells, because the upper may then be a title.
        follows_a_title = spaced or (n > min(top) and n - 1 not in top)
        return names_label(top[n]), _filled(top[n]), n if follows_a_title else -n

    return max((n for n in lines if not body.could_be_data(top[n])), key=rank, default=0)


def _is_a_header_with_numbers(line: int, row: list[str], body: _Body, hints: Hints) -> bool:
    """Whether this row is clearly a header. Raise a `Question` if it could be a header or data."""
    row = row[: body.width]
    words = [k for k, cell in enumerate(row) if cell and not cells.is_number(cell)]
    is_like_data = any(cells.may_be_missing(row[k]) or body.could_hold(k, row[k]) for k in words)
    if is_like_data or not body.below(row):
        return False
    if len(row) < body.width:
        raise Question("header", f"line {line} has one cell less than the rows", _SHORT_HEADER)
    if not body.is_complete(row):
        _require_no_damaged_row(line, row, body)
        return True
    labels = [*words, len(row) - 1] if hints.has_classes and hints.holds_labels else words
    is_lone = any(body.is_a_lone_class(row, k) for k in labels)
    if is_lone and _is_a_usual_header(row, body):
        return True
    if is_lone or body.lacks_decimals(row) or _could_count_columns(row):
        readings = {"a header": "--header", "a row of data": "--no-header"}
        raise Question("header", f"line {line} could be a header or data", readings)
    return False


def _is_a_usual_header(row: list[str], body: _Body) -> bool:
    """Whether the row is like "2019,2020,class", or like pandas' "0,1,2" above decimal numbers."""
    numbers = list(filter(cells.is_number, row))
    is_pandas = len(numbers) > 1 and numbers == [str(k) for k in range(len(numbers))]
    return row[-1].casefold() in ("class", "label") or (is_pandas and body.lacks_decimals(row))


def _require_no_damaged_row(line: int, row: list[str], body: _Body) -> None:
    """A number is missing in this row. Ask the user, unless it is a header such as "id,0,1,2"."""
    faults = [k for k in sorted(body.numeric) if not cells.is_value(row[k])]
    numbers = list(filter(cells.is_number, row))
    is_unlike_data = len(faults) > 1 or (len(numbers) > 1 and body.lacks_decimals(row))
    if names_label([row[k] for k in faults]):
        return
    if _could_count_columns(numbers) and (is_unlike_data or "2" in numbers[2:]):
        return
    cell = row[faults[0]]
    fault = f"{quoted(cell)} is not a number" if cell else "the value is missing"
    doubt = f"line {line}, column {faults[0] + 1}: {fault}, unless the line is a header"
    raise Question("header", doubt, {"a header": "--header"})


def _could_count_columns(row: list[str]) -> bool:
    """Whether the row's numbers count up, like 2019,2020,2021 or pandas' 0,1,2.

    The count may start again at 0, as it does when pandas joins tables side by side.
    """
    numbers = list(filter(cells.is_number, row))
    is_whole = all(cell.isdecimal() and len(cell) < 9 for cell in numbers)
    if not (numbers and is_whole) or len(numbers) < min(2, len(row)):
        return False
    values = [int(cell) for cell in numbers]
    breaks = [b for a, b in pairwise(values) if b != a + 1]
    if values[0] == 0:
        # A row such as 0,1,0,1,0 is probably data, so with several restarts we require a 2.
        return set(breaks) <= {0} and (len(breaks) <= 1 or 2 in values)
    return not breaks and (len(values) > 2 or len(values) == len(row) == 2)


def _first_below_the_titles(top: Top, body: _Body, hints: Hints, spaced: bool) -> int:
    """Return the first line that is not a title. An unclear line is kept, so its error is shown."""
    for line, row in top.items():
        is_full = _filled(row) == filled_width(row) == body.width
        if line == max(top) or is_full or body.could_be_data(row):
            break
        if hints.header is None and _filled(row) > 1 and (not spaced or names_label(row)):
            raise BadInput(
                f"line {line} looks like a header of {counted(filled_width(row), 'column')}, but "
                f"the rows have {body.width}: mend it, or skip it with --no-header"
            )
    return line


def _require_nothing_lost(line: int, body: _Body, names: list[str], is_quoted: bool) -> None:
    """Refuse a header that would make us drop a row of data above it, or drop a feature.

    R writes a quoted header with no name for the first column, so that is accepted.
    """
    for above, row in body.top.items():
        if above < line and cells.is_number(row[0]) and sum(map(cells.is_number, row)) > 1:
            raise BadInput(
                f"line {above} looks like a row, but is above the header on line {line}: "
                "keep one table in the file, or skip what is above the header with --header"
            )
    if len(names) < body.width and 0 in body.numeric and not (is_quoted or names_label(names)):
        first = sorted(float(row[0]) for row in body.rows)
        if any(b - a != 1 for a, b in pairwise(first)):
            readings = _SHORT_HEADER | {"a title": "--no-header"}
            raise Question("header", f"line {line} has one cell less than the rows", readings)


class _Body:
    """What a row of data looks like in this file. It is learned from the sample's later rows."""

    def __init__(self, sample: list[Row]) -> None:
        self.width = width = common_width(sample)
        rows = {line: [cell.strip() for cell in row] for line, row in sample}
        full = [row for row in rows.values() if len(row) >= width]
        later = full[len(full) // 2 :][-20:]
        self.numeric = {
            k for k in range(width) if 2 * sum(cells.is_value(r[k]) for r in later) >= len(later)
        }
        self.rows = list(filter(self.is_complete, full))
        start = next((n for n in rows if self.rows and rows[n] is self.rows[0]), max(rows))
        self.top = {line: row for line, row in rows.items() if line <= start}
        self.numbered = [row for row in full if cells.has_number(row)]
        self.longest = len(full[-1])  # This length includes empty cells at the end of the row.

    def is_complete(self, row: list[str]) -> bool:
        return all(cells.is_value(row[k]) for k in self.numeric)

    def below(self, row: list[str]) -> list[list[str]]:
        """Return the complete rows below `row`, which is one of the rows in `top`."""
        return self.rows[1:] if self.rows and self.rows[0][: self.width] == row else self.rows

    def fits(self, row: list[str]) -> bool:
        """Whether the row is wide enough for a header. It may lack a name for a column of ids."""
        fewest = min(2, self.width if row[0] else self.width - 1)
        if _filled(row) < fewest or filled_width(row) > self.longest:
            return False
        if len(row) == self.width - 1:
            first = [r[0] for r in self.rows]
            are_ids = 0 not in self.numeric or all(cell.isdecimal() for cell in first)
            return are_ids and len(set(first)) == len(first) > 4
        return len(row) >= self.width

    def could_be_data(self, row: list[str]) -> bool:
        """Whether any cell looks like data, so that the row may be data with a mistake in it."""
        row = row[: self.width]
        if len(row) == self.width and all(map(cells.may_be_missing, row)):
            return True
        return any(self.could_hold(k, cell) for k, cell in enumerate(row) if cell)

    def could_hold(self, k: int, cell: str) -> bool:
        if cells.is_value(cell) or cells.is_missing(cell):
            return cell not in ("NA", "Na")  # These may be column names: North America, sodium.
        return any(row[k].casefold() == cell.casefold() for row in self.numbered[1:])

    def lacks_decimals(self, row: list[str]) -> bool:
        """Whether the row has whole numbers only, where a column below mostly has decimals."""
        places = [k for k, cell in enumerate(row) if cells.is_number(cell)]
        below = self.below(row)
        if len(below) < 4 or not all(row[k].isdecimal() for k in places):
            return False
        return any(4 * sum(cells.is_rational(r[k]) for r in below) < len(below) for k in places)

    def is_a_lone_class(self, row: list[str], k: int) -> bool:
        """Whether column k looks like classes, and no row below has this row's value in it."""
        below = [cells.by_value(r[k]) for r in self.below(row)]
        is_few = len(below) > 2 and len(set(below)) <= min(10, len(below) // 2)
        is_label = row[k].isdecimal() or not cells.is_number(row[k])
        return is_few and is_label and cells.by_value(row[k]) not in below


def common_width(rows: list[Row]) -> int:
    """Return the most common number of cells in a row, not counting empty cells at the end."""
    if not rows:
        raise BadInput("it has no rows of data")
    with_numbers = [len(row) for _, row in rows if cells.has_number(row)]
    [(commonest, _)] = Counter(with_numbers or [len(row) for _, row in rows]).most_common(1)
    return max(width for _, row in rows if (width := filled_width(row)) <= commonest)


def _names_with_spaces(line: str, row: list[str], width: int) -> list[str]:
    """Split a header at double spaces if that fits better, so "sepal length" stays one name."""
    names = re.split(r"\s{2,}|\t", line.strip())
    is_better = len(names) in (width, width - 1) and len(row) > len(names) > 1
    return names if is_better and not cells.has_number(row) else row


def names_label(row: list[str]) -> bool:
    return any(cell.casefold() in LABEL_NAMES for cell in row)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
