"""Read labels that are stored apart from the features: one for each row, in the same order."""

import shlex
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from qp_svm.errors import BadInput
from validation.readers import cells
from validation.readers.bundles import Bundle, open_bundle
from validation.readers.dataset import Hints, Question, counted, quoted
from validation.readers.delimited import plain_rows
from validation.readers.label_column import LABEL_NAMES, headed_like_labels
from validation.readers.source import HEAD_LINES, Text, opened
from validation.readers.table import Column, Row, Table, filled_width, gather, padded
from validation.readers.workbook import is_workbook, open_workbook


def labels_apart(hints: Hints, n: int) -> Column | None:
    """Return the `n` labels in the --labels file, or None if that option was not given."""
    if hints.labels is None:
        return None
    title = str(hints.labels)
    with opened(Path(hints.labels), f"--labels {title}") as stream:
        if bundle := open_bundle(stream):
            return bundle.column(hints.label or labels_in_arrays(bundle, n), n, "labels", title)
        if is_workbook(stream):
            sheets = open_workbook(stream)
            if len(sheets) > 1:
                raise BadInput(f"it has {len(sheets)} sheets: keep only the one with the labels")
            return labels_in_rows(next(iter(sheets.values()))(), n, hints, title)
        with closing(Text(stream, hints.encoding)) as text:
            return labels_in_rows(plain_rows(text, hints), n, hints, title)


def labels_in_arrays(bundle: Bundle, n: int, taken: Collection[str | None] = ()) -> str:
    """Return the name of the labels' array: one such as "y", or else the only one of length n."""
    names = [name for name in bundle.shapes if name not in taken]
    named = [name for name in names if name.lower() in LABEL_NAMES]
    found = named or [name for name in bundle.vectors(n) if name in names] or names
    if not found:
        raise BadInput(f"no array is left for the labels: {bundle.contents}")
    if len(found) > 1 or (not named and set(bundle.unread) & set(names) - set(found)):
        readings = {quoted(name): shlex.join(["--label", name]) for name in found}
        raise Question("label", f"cannot tell the labels; {bundle.contents}", readings)
    return found[0]


def labels_in_rows(all_rows: Iterable[Row], n: int, hints: Hints, title: str) -> Column:
    """Return n labels, given as one row or as a column. A column may have ids and a header."""
    rows = list(islice(all_rows, n + HEAD_LINES))
    if len(rows) == 1:
        rows = [(rows[0][0], [cell]) for cell in rows[0][1] if cell]
    above, body = rows[:-n], rows[-n:]
    if len(body) < n or not all(_is_heading(row, body, hints) for _, row in above):
        count = "more rows" if len(rows) == n + HEAD_LINES else counted(len(rows), "row")
        advice = " (if its 0 is a header: --header)" if [r for _, r in above] == [["0"]] else ""
        raise BadInput(f"it has {count}, and the data has {n:,}{advice}")
    width = max(filled_width(row) for _, row in body)
    names = padded(above[-1][1], width)[:width] if above else None
    rows = [(line, padded(row, width)) for line, row in body]
    table = Table(title, *gather(rows, width), names, usual_mark="")
    column = _choose(table, replace(hints, ignore=None))  # --ignore applies only to the data file.
    column.title = title if width == 1 else f"{column} of {title}"
    return column


def _choose(table: Table, hints: Hints) -> Column:
    columns = table.columns(hints)
    if hints.label is not None:
        return columns[table.find(hints.label, "--label")]
    if len(columns) == 1 or (len(columns) == 2 and _are_ids(columns[0])):
        return columns[-1]
    if len(named := headed_like_labels(columns)) == 1:
        return named[0]
    readings = {str(column): f"--label {column.handle}" for column in (named or columns)[:20]}
    raise Question("label", "cannot tell which column is the label", readings)


def _is_heading(row: list[str], body: list[Row], hints: Hints) -> bool:
    """Whether the row has only words that no row below has, or is pandas' default header "0"."""
    if row == ["", "0"] or (row == ["0"] and hints.header):
        return True
    below = {cell for _, later in body for cell in later}
    return not any(cells.is_number(c) or cells.may_be_missing(c) or c in below for c in row if c)


def _are_ids(column: Column) -> bool:
    return column.distinct == len(column.cells) and (column.is_whole or not column.is_numeric)
