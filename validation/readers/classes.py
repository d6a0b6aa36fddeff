"""Turn a column of labels into classes, or into targets for regression."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qp_svm.data.numerals import format_number, to_fraction
from qp_svm.errors import BadInput
from validation.readers import cells
from validation.readers.dataset import Hints, Labels, Question, counted, listed, quoted, short
from validation.readers.label_column import is_measurement
from validation.readers.table import Column

_SIGNS = ("+", "-", "−")
_REMARK = re.compile(r"\s(#|%|//).*")


def read_labels(column: Column | None, hints: Hints, is_guess: bool = False) -> Labels:
    """Read the labels that --svm needs. `is_guess` means that we chose the column, not the user."""
    if column is None or hints.is_one_class:
        return Labels(None, "no labels")
    advice = "; if it is not the label, name that with --label" if is_guess else ""
    if not hints.has_targets:
        return replace(_classes(column, hints, advice), source=str(column))
    y = column.exact_numbers("targets", advice)
    low, high = (format_number(end) for end in (column.values.min(), column.values.max()))
    return Labels(y, f"targets from {low} to {high}", str(column))


def _classes(column: Column, hints: Hints, advice: str) -> Labels:
    """Read classes. The last of two in sorted order is +1, unless --positive names the +1 class."""
    y = _comparable(column, hints)
    values, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
    names = [str(value) for value in values]
    if len(values) == 1:
        raise BadInput(
            f"{column} has one class only, {quoted(names[0])}: a classifier needs two, "
            f"and for one there is --svm one-class{advice}"
        )
    if len(values) > 2:
        _refuse_respelt(column, values, first_rows)
    in_y = dict(zip(names, values.tolist(), strict=True))
    if len(values) > 2 and hints.positive is None:
        _refuse_doubtful_classes(column, hints, first_rows[counts == 1], advice)
        sizes = [f"{short(n)} ({counted(c, 'row')})" for n, c in zip(names, counts, strict=True)]
        description = f"{len(names):,} classes: {listed(sizes, 10)}"
        return Labels(y, description, classes=tuple(names), in_y=in_y)

    chosen = 1 if hints.positive is None else find_class(hints.positive, names, "--positive")
    if len(values) > 2 or chosen == 0:
        y = _against_the_rest(y == values[chosen], short(names[chosen]))
        in_y = dict(zip(names, y[first_rows], strict=True))
    positive, rest = short(names[chosen]), listed([short(n) for n in names if n != names[chosen]])
    ours, theirs = counted(counts[chosen], "row"), counted(len(y) - counts[chosen], "row")
    kind = "class" if len(values) == 2 else "classes"
    description = f"+1 is class {positive} ({ours}), −1 is {kind} {rest} ({theirs})"
    if (rest, positive) == ("-1", "1"):
        description = f"classes +1 ({ours}) and −1 ({theirs})"
    return Labels(y, description, classes=(rest, positive), in_y=in_y)


def _refuse_doubtful_classes(column: Column, hints: Hints, lone: np.ndarray, advice: str) -> None:
    """Refuse many "classes" that may be regression targets, or may include a mistyped label.

    `lone` lists the rows whose label no other row has.
    """
    fractional = column.is_numeric and np.isfinite(column.values).all() and not column.is_whole
    if (fractional and not hints.text_labels) or (hints.svm is None and is_measurement(column)):
        otherwise = "--positive CLASS" if fractional else "--svm c-svc"
        raise BadInput(
            f"{column} has {counted(column.distinct, 'value')}, like a measurement: to regress on "
            f"it give --svm epsilon-svr, or if they are classes, {otherwise}{advice}"
        )
    if hints.svm is None and lone.size and len(column.cells) > 2 * column.distinct:
        raise BadInput(
            f"{column.place(lone.min())}: no other row has the label "
            f"{quoted(column.cells[lone.min()])}: mend it, or if there really are "
            f"{column.distinct} classes give --svm c-svc (for targets, --svm epsilon-svr){advice}"
        )


def _against_the_rest(chosen: np.ndarray, name: str) -> np.ndarray:
    """Label the `chosen` rows `name`, and give the other rows a label that sorts before `name`.

    We do not use +1 and −1, because they could be confused with the file's own labels.
    """
    rest = f" not {name}" if name > " " else ""
    return np.array([name if is_chosen else rest for is_chosen in chosen], dtype=object)


def _comparable(column: Column, hints: Hints) -> np.ndarray:
    """Return labels that are equal when their class is the same: 1, +1 and 1.0 are one class."""
    finite = np.isfinite(column.values)
    if np.isin(column.cells, _SIGNS).all():  # As text, "-" would sort last and become class +1.
        return np.where(column.cells == "+", 1, -1)
    if hints.text_labels:
        if not finite.all():
            _refuse_missing(column, hints)
        return column.cells.astype(object)
    if hints.text_labels is None:
        _require_one_spelling_of_each_number(column)
    if finite.all():
        values = column.require_numbers()
        return values.astype(int) if column.is_whole and abs(values).max() < 2**53 else values
    _refuse_missing(column, hints)
    words = [
        repr(float(value)).removesuffix(".0") if is_number else unicodedata.normalize("NFC", cell)
        for cell, value, is_number in zip(column.cells, column.values, finite, strict=True)
    ]
    return np.array(words, dtype=object)


def _require_one_spelling_of_each_number(column: Column) -> None:
    """Ask whether 1.1 and 1.10, or 01 and 1, are one class or two. 1 and 1.0 are always one."""
    spellings: dict[float, str] = {}
    finite = np.isfinite(column.values)
    values = dict(zip(column.cells[finite].tolist(), column.values[finite].tolist(), strict=True))
    for cell, value in values.items():
        other = spellings.setdefault(value, cell)
        is_plain = value % 1 == 0 and abs(value) < 2**53
        has_leading_zero = re.match(r"0\d", cell) or re.match(r"0\d", other)
        if cell.lstrip("+") != other.lstrip("+") and (has_leading_zero or not is_plain):
            readings = {"two": "--text-labels", "one": "--number-labels"}
            doubt = f"{quoted(other)} and {quoted(cell)} could be two classes or one"
            raise Question("classes", f"{column.place_of(cell)}: {doubt}", readings)


def _refuse_missing(column: Column, hints: Hints) -> None:
    """Refuse a label such as "?". With --positive, its row would silently become class −1."""
    finite = np.isfinite(column.values)
    words = set(column.cells[~finite].tolist())
    named = [word.strip() for word in (hints.not_missing or "").split(",")]
    classes = {*named, *column.table.declared.get(column.index, ())} - {""}
    if "+" in words and not finite.any():
        classes.update(_SIGNS)
    # If the only labels are two words, such as None and Severe, then "None" must be a class.
    is_pair = len(words) == 2 and not finite.any()
    is_missing = cells.is_missing if is_pair else cells.may_be_missing
    among_numbers = column.is_numeric and column.distinct > 2
    doubtful = {w for w in words - classes if among_numbers or is_missing(w) or cells.is_number(w)}
    if not doubtful:
        return
    row, word = next((row, word) for row, word in enumerate(column.cells) if word in doubtful)
    if not word:
        raise BadInput(f"{column.place(row)}: the label is missing")
    what = "looks like a missing value" if is_missing(word) else "is not a number like the others"
    raise BadInput(
        f"{column.place(row)}: the label {quoted(word)} {what}: mend or remove the row, "
        f"or if that is a class, give --not-missing={quoted(word)}"
    )


def _refuse_respelt(column: Column, values: np.ndarray, first_rows: np.ndarray) -> None:
    """Refuse two spellings of a label. With --positive Yes, "yes" would silently be class −1."""
    rows = sorted(zip(first_rows.tolist(), map(str, values.tolist()), strict=True))
    first_row = {cells.folded(word): row for row, word in reversed(rows)}
    for row, word in rows:
        other = first_row.get(cells.folded(_REMARK.sub("", word)), first_row[cells.folded(word)])
        if other != row:
            raise BadInput(
                f"{column.place(row)}: the label {quoted(column.cells[row])} is spelt "
                f"{quoted(column.cells[other])} in row {other + 1}: use one spelling"
            )


def find_class(text: str, names: list[str], option: str) -> int:
    """Return the index in `names` of the class that the user typed as `text`."""
    wanted = unicodedata.normalize("NFC", text.strip())
    if wanted in _SIGNS and wanted not in names:
        wanted += "1"
    for same in (str, str.casefold, lambda text: cells.number(text, cells.POINT)):
        for k, name in enumerate(names):
            if same(name) == same(wanted):
                return k
    raise BadInput(
        f"{option} {short(text)}: there is no such class, "
        f"only {listed([quoted(name) for name in names], 10)}"
    )


def weights_by_label(weights: Mapping[Any, Any], labels: Labels) -> dict[Any, Any]:
    """Return the class weights with new keys: the labels in y, instead of the names in the file."""
    names = list(labels.in_y)
    by_label = {}
    for key, weight in zip(map(str, weights), weights.values(), strict=True):
        label = labels.in_y[names[find_class(key, names, "--class-weight")]]
        if label in by_label:
            raise BadInput(f"--class-weight names the class {quoted(key)} twice")
        if list(labels.in_y.values()).count(label) > 1:
            raise BadInput(
                f"--class-weight: --positive has merged {quoted(key)} with other classes: "
                "weigh the positive class alone"
            )
        by_label[label] = weight
    return by_label


def read_weight_pairs(text: str) -> Any:
    """Parse --class-weight: return "balanced", or a dict from class names to weights."""
    if text.strip().lower() == "balanced":
        return "balanced"
    weights = {}
    for pair in text.strip().strip("{}").split(","):
        name, colon, weight = (part.strip(" '\"") for part in pair.rpartition(":"))
        if not (name and colon and cells.is_number(weight)) or name in weights:
            raise BadInput(
                f'--class-weight is balanced, or one CLASS:WEIGHT for a class, as in "-1:0.5,1:1"; '
                f"not {quoted(text)}"
            )
        weights[name] = to_fraction(weight)
    return weights
