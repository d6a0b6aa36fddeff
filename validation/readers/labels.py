"""From a column of labels to two classes."""

import unicodedata

import numpy as np

from qp_svm.errors import BadInput
from validation.readers import cells
from validation.readers.dataset import Labels, counted, listed, quoted, short
from validation.readers.table import TEXT, Column, Table

_SIGNS = ("+", "-", "−")


def two_classes(column: Column, positive: str | None, advice: str = "") -> Labels:
    """The class that sorts last is +1, unless `positive` picks one against the rest."""
    y = _comparable(column)
    values, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
    names = [short(str(value)) for value in values]
    if len(values) == 1:
        raise BadInput(f"{column} has one class only, {quoted(names[0])}: an SVM needs two{advice}")
    if len(values) > 2:
        _refuse_respelt(column, values, first_rows)
    if positive is not None:
        chosen = _find_class(positive, values, column)
    elif len(values) == 2:
        chosen = 1
    else:
        sizes = [f"{quoted(n)} ({counted(c, 'row')})" for n, c in zip(names, counts, strict=True)]
        rarest = column.place(first_rows[counts.argmin()]).removesuffix(f", {column}")
        raise BadInput(
            f"{column} has {len(values):,} classes, {listed(sizes)}, the rarest first in {rarest}: "
            f"an SVM needs two, so pick one against the rest with --positive{advice}"
        )
    if len(values) > 2 or chosen == 0:
        y = _against_the_rest(y == values[chosen], names[chosen])
    rest = listed(names[:chosen] + names[chosen + 1 :])
    return Labels(y, (rest, names[chosen]), int(counts[chosen]), len(values))


def _against_the_rest(chosen: np.ndarray, name: str) -> np.ndarray:
    """Labels in which `name` sorts last. As ±1 they would pass for the file's own 1 and −1."""
    rest = f" not {name}" if name > " " else ""
    return np.array([rest, name], dtype=object)[chosen.astype(int)]


def _comparable(column: Column) -> np.ndarray:
    """Numbers by value, so that 1, +1 and 1.0 are one class; words as they are."""
    finite = np.isfinite(column.values)
    if np.isin(column.cells, _SIGNS).all():  # as text, "-" would sort last
        return np.where(column.cells == "+", 1, -1)
    for row in np.flatnonzero(~finite).tolist():
        cell = column.cells[row]
        if cells.is_missing(cell) or cells.is_number(cell):
            what = f"{quoted(cell)} is missing or not finite" if cell else "is missing"
            raise BadInput(f"{column.place(row)}: the label {what}")
    if finite.all():
        values = column.require_numbers()
        return values.astype(int) if column.is_whole and abs(values).max() < 2**53 else values
    words = [
        repr(float(value)).removesuffix(".0") if is_number else unicodedata.normalize("NFC", cell)
        for cell, value, is_number in zip(column.cells, column.values, finite, strict=True)
    ]
    return np.array(words, dtype=object)


def _refuse_respelt(column: Column, values: np.ndarray, first_rows: np.ndarray) -> None:
    """With --positive Yes, a row that says yes would silently join the rest."""
    seen: dict[str, int] = {}
    for row, value in sorted(zip(first_rows.tolist(), values.tolist(), strict=True)):
        earlier = seen.setdefault(cells.folded(str(value)), row)
        if earlier != row:
            raise BadInput(
                f"{column.place(row)}: the label {quoted(column.cells[row])} is spelt "
                f"{quoted(column.cells[earlier])} in row {earlier + 1}: use one spelling"
            )


def _find_class(positive: str, values: np.ndarray, column: Column) -> int:
    wanted = unicodedata.normalize("NFC", positive.strip())
    names = [str(value) for value in values]
    if wanted in _SIGNS and wanted not in names:
        wanted += "1"
    for same in (str, str.casefold, lambda text: cells.number(text, cells.POINT)):
        for k, name in enumerate(names):
            if same(name) == same(wanted):
                return k
    raise BadInput(
        f"--positive {short(positive)}: {column} has no such class, "
        f"only {listed([quoted(name) for name in names], 10)}"
    )


def labels_from_array(y: np.ndarray, name: str, lines: list[int], positive: str | None) -> Labels:
    """For formats that keep their labels apart from the features."""
    table = Table(name, np.strings.strip(y.astype(TEXT)).reshape(-1, 1), lines)
    return two_classes(Column(table, 0, cells.POINT, title=name), positive)
