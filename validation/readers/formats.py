"""Find a file's format from its content, and call the reader for that format."""

import shlex
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from qp_svm.errors import BadInput
from validation.readers.arff import Arff, dataset_from_arff, is_arff
from validation.readers.bundles import open_bundle
from validation.readers.dataset import Dataset, Hints, Question, listed, quoted
from validation.readers.delimited import read_delimited
from validation.readers.from_arrays import dataset_from_arrays
from validation.readers.from_table import dataset_from_table
from validation.readers.label_file import labels_apart, labels_in_rows
from validation.readers.libsvm import is_libsvm, read_libsvm
from validation.readers.source import Text, opened
from validation.readers.table import Table, gather
from validation.readers.typed_points import split_points
from validation.readers.workbook import Sheet, is_workbook, open_workbook, sheet_table


def read_data(path: str | Path, hints: Hints | None = None) -> Dataset:
    """Read the data file at `path`. `hints` holds the user's options, such as the label column.

    Raises a `Question` if the file can be read in several ways, another `BadInput` if it cannot
    be read, and `OSError` if it cannot be opened.
    """
    with opened(Path(path), str(path)) as stream:
        return _read(stream, hints or Hints())


def read_points(text: str, hints: Hints | None = None) -> Dataset:
    """Read typed points exactly, label last: "3,3,+1; 1,1/3,-1" or "(3,3,+1), (1,⅓,−1)"."""
    hints = hints or Hints()
    try:
        text.encode()
    except UnicodeError:
        raise BadInput("--points holds bytes that are not text") from None
    try:
        rows = split_points(text)
        if len(rows) < 2:
            raise BadInput(
                'give two points or more, as in "3,3,+1; 1,1,-1" or "(3,3,+1), (1,1,-1)"'
            )
        table = Table("points", *gather(enumerate(rows, 1), len(rows[0])))
        return _from_table(table, hints)
    except BadInput as error:
        error.args = (f"--points: {error}",)
        raise


def _read(stream: BinaryIO, hints: Hints) -> Dataset:
    bundle = open_bundle(stream)
    if bundle is None and is_workbook(stream):
        return _from_workbook(open_workbook(stream), hints)
    if hints.sheet is not None:
        raise BadInput("--sheet is for an .xlsx workbook, and this is none")
    if bundle is not None:
        return dataset_from_arrays(bundle, hints)
    with closing(Text(stream, hints.encoding)) as text:
        if is_arff(text):
            return dataset_from_arff(Arff(text), hints)
        if is_libsvm(text):
            return read_libsvm(text, hints)
        return _from_table(read_delimited(text, hints), hints)


def _from_table(table: Table, hints: Hints) -> Dataset:
    return dataset_from_table(table, hints, labels_apart(hints, len(table.cells)))


def _from_workbook(sheets: dict[str, Sheet], hints: Hints) -> Dataset:
    """Read the only sheet, or the one that --sheet names, or the one that matches the labels."""
    contents = f"it has the sheets {listed([quoted(name) for name in sheets], 12)}"
    if hints.sheet is not None and hints.sheet not in sheets:
        raise BadInput(f"there is no sheet {quoted(hints.sheet)} that holds anything: {contents}")
    names = list(sheets) if hints.sheet is None else [hints.sheet]
    label = hints.own_label
    if hints.holds_labels and label is not None and label in sheets and names != [label]:
        names = [name for name in names if name != label]
        if dataset := _with_a_sheet_of_labels(sheets, names, label, hints):
            return dataset
    elif len(names) == 1:
        return _from_table(sheet_table(names[0], sheets[names[0]], hints), hints)
    readings = {quoted(name): shlex.join(["--sheet", name]) for name in names}
    doubt = "cannot tell which sheet holds the data (--label may name a sheet of labels)"
    raise Question("sheet", doubt, readings)


def _with_a_sheet_of_labels(
    sheets: dict[str, Sheet], names: list[str], label: str, hints: Hints
) -> Dataset | None:
    """Read the sheet in `names` that has one row for each label in the sheet `label`.

    Return None unless there is exactly one such sheet.
    """
    title = f"sheet {label}"
    # Treat the sheet of labels as if it were a --labels file.
    hints, fitting = replace(hints, label=None, labels=title), []
    for name in names:
        try:
            table = sheet_table(name, sheets[name], hints)
            fitting.append((table, labels_in_rows(sheets[label](), len(table.cells), hints, title)))
        except BadInput as error:
            if len(names) == 1 or isinstance(error, Question):
                raise
    if len(fitting) != 1:
        return None
    [(table, labels)] = fitting
    return dataset_from_table(table, hints, labels)
