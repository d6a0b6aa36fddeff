"""Read Excel's .xlsx with openpyxl. For a formula, we use the value that was saved with it."""

import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from qp_svm.data.limits import MAX_ROWS
from qp_svm.errors import BadInput, TooLarge
from validation.readers.bundles import damage_reported
from validation.readers.dataset import Hints
from validation.readers.header import find_header
from validation.readers.source import HEAD_LINES, chunks, require_bytes, starts_with
from validation.readers.table import Row, Table, gather, padded

_ROW_END = re.compile(rb"</(?:\w+:)?row>")  # .NET programs write </x:row>

Sheet = Callable[[], Iterator[Row]]  # Each call yields the sheet's non-empty rows again.


def is_workbook(stream: BinaryIO) -> bool:
    return starts_with(stream, b"PK\x03\x04")


def open_workbook(stream: BinaryIO) -> dict[str, Sheet]:
    """Return the sheets that are not empty, by name."""
    from openpyxl import load_workbook

    # openpyxl warns about cell styles, which do not matter here.
    with damage_reported("xlsx"), warnings.catch_warnings(action="ignore"):
        archive = zipfile.ZipFile(stream)
        if "xl/workbook.xml" not in archive.namelist():
            raise BadInput(
                "it is a zip archive, but no .npz or .xlsx: unpack it, or save it as CSV"
            )
        require_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            # We count the rows ourselves, because openpyxl takes minutes on a huge sheet.
            if name.startswith("xl/worksheets/"):
                _require_rows(sum(len(_ROW_END.findall(xml)) for xml in chunks(archive.open(name))))
        book = load_workbook(stream, read_only=True, data_only=True)
        sheets = {s.title: partial(_rows, s) for s in book.worksheets if next(_rows(s), None)}
    if not sheets:
        raise BadInput("the workbook is empty")
    return dict(sheets)


def sheet_table(name: str, sheet: Sheet, hints: Hints) -> Table:
    head = list(islice(sheet(), HEAD_LINES))
    longest = max(len(row) for _, row in head)
    head = [(line, padded(row, longest)) for line, row in head]
    header = find_header(head, hints, {}, spaced=False)
    rows = ((n, padded(row, header.width)) for n, row in sheet() if n >= header.first_data_line)
    notes = [f"sheet {name}", *header.notes([])]
    return Table("xlsx", *gather(rows, header.width), header.names, notes, usual_mark="")


def _require_rows(count: int) -> None:
    if count > MAX_ROWS + HEAD_LINES:
        raise TooLarge(f"a sheet has more than {MAX_ROWS:,} rows, which is the limit")


def _text(value: object) -> str:
    """Return a cell as text. The float 1.234 becomes "1234e-3", so it cannot be read as 1234."""
    if isinstance(value, float) and math.isfinite(value):
        sign, digits, exponent = Decimal(repr(value)).as_tuple()
        return f"{Decimal((sign, digits, 0))}e{exponent}"
    return "" if value is None else str(value).strip()


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # The file may state too small a size, which would lose rows.
    with damage_reported("xlsx"), warnings.catch_warnings(action="ignore"):
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            _require_rows(line)
            row = [_text(value) for value in values]
            while row and not row[-1]:
                row.pop()
            if row:
                yield line, row
