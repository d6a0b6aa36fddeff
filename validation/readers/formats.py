"""Tell a file's format from its content, and hand it to that format's reader."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from qp_svm.errors import BadInput
from validation.readers.arff import Arff, is_arff
from validation.readers.arrays import dataset_from_arrays
from validation.readers.attributes import dataset_from_arff
from validation.readers.bundles import open_bundle
from validation.readers.columns import dataset_from_table
from validation.readers.dataset import Dataset, Hints, listed, quoted
from validation.readers.delimited import read_delimited
from validation.readers.label_file import label_column, labels_apart
from validation.readers.libsvm import is_libsvm, read_libsvm
from validation.readers.source import Text, opened
from validation.readers.table import Table
from validation.readers.workbook import Sheet, is_workbook, open_workbook, sheet_table


def read_data(path: str | Path, hints: Hints | None = None) -> Dataset:
    """Read a data file. Raises `BadInput`, or `OSError` if the file cannot be opened."""
    with opened(Path(path), str(path)) as stream:
        return _read(stream, hints or Hints())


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
    """The only sheet, or the one that --sheet names, or the one that fits a sheet of labels."""
    contents = f"it has the sheets {listed([quoted(name) for name in sheets], 12)}"
    if hints.sheet is not None and hints.sheet not in sheets:
        raise BadInput(f"there is no sheet {quoted(hints.sheet)} that holds anything: {contents}")
    names = list(sheets) if hints.sheet is None else [hints.sheet]
    label = hints.own_label
    if hints.holds_labels and label is not None and label in sheets and names != [label]:
        # That sheet is then what a second file would be.
        hints, fitting = replace(hints, label=None, labels=f"sheet {label}"), {}
        names = [name for name in names if name != label]
        for name in names:
            with suppress(*[BadInput] * (len(names) > 1)):  # of several, it is then not the one
                table = sheet_table(name, sheets[name], hints)
                column = label_column(sheets[label](), len(table.cells), hints, f"sheet {label}")
                fitting[name] = table, column
        if len(fitting) == 1:
            [(table, column)] = fitting.values()
            return dataset_from_table(table, hints, column)
    elif len(names) == 1:
        return _from_table(sheet_table(names[0], sheets[names[0]], hints), hints)
    raise BadInput(
        f"cannot tell which sheet holds the data: {contents}; name it with --sheet, "
        "and a sheet of labels with --label"
    )
