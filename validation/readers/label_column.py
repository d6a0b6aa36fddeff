"""Choose the label column of a table, when the user has not given --label.

1. Take the column named class, label, target or y.
2. Otherwise take the last column. If that looks like a measurement and the first column holds
   classes, take the first.

If another column could be the label just as well, the user is asked.
"""

import numpy as np

from qp_svm.data.limits import MAX_CLASSES
from validation.readers.dataset import Hints, Question, counted
from validation.readers.table import Column

LABEL_NAMES = ("class", "label", "target", "y", "classes", "labels")
# A column with more values than this, and more than the last column has, is a feature.
FEW_CLASSES = 3


def choose_label(columns: list[Column], hints: Hints) -> Column:
    """Return the only column that could be the label, or raise a `Question`."""
    last = columns[-1]
    candidates = _by_name(columns, hints) or _by_place(columns, hints)
    del candidates[6:-1]  # The question offers at most seven columns.
    if len(candidates) == 1 and _is_plain(candidates[0], columns):
        return candidates[0]
    readings = {}
    for column in candidates:
        options = f"--label {column.handle}"
        if texts := [other.handle for other in columns if other.is_text and other is not column]:
            options += f" {hints.option_to_ignore(*texts)}"
        readings[f"{column} ({counted(column.distinct, 'value')})"] = options
    if hints.has_classes and is_measurement(last):
        readings[f"regression on {last}"] = f"--svm epsilon-svr --label {last.handle}"
    doubt = (
        "cannot tell which column is the label" if candidates else "no column looks like classes"
    )
    raise Question("label", doubt, readings)


def _is_plain(candidate: Column, columns: list[Column]) -> bool:
    """Whether this is a usual label column. If not, the user may want regression on the last."""
    if candidate is columns[-1] or candidate.name.casefold() in LABEL_NAMES:
        return True
    return candidate is columns[0] and (candidate.distinct == 2 or candidate.is_text)


def headed_like_labels(columns: list[Column]) -> list[Column]:
    """Return the columns named class, label or target; or else y, if no column is named x."""
    named = [column for column in columns if column.name.casefold() in LABEL_NAMES]
    if not_y := [column for column in named if column.name.casefold() != "y"]:
        return not_y
    return [] if any(column.name.casefold() == "x" for column in columns) else named


def _by_name(columns: list[Column], hints: Hints) -> list[Column]:
    named, last = headed_like_labels(columns), columns[-1]
    if len(named) == 1 and named[0].name.casefold() == "class" and hints.has_classes:
        # In a table with the columns class, age, survived, "class" may be a feature.
        return [*named, last] if last.distinct == 2 < named[0].distinct else named
    return named


def _by_place(columns: list[Column], hints: Hints) -> list[Column]:
    *others, last = columns
    if not others or last.name.casefold() == "y":
        return [last]
    # Here the table also has a column x, so y may be a coordinate.
    named_y = [column for column in others if column.name.casefold() == "y"]
    if hints.has_targets and _is_a_dummy(last, others[-1]):
        return [column for column in others if column.distinct > 2] + [last]
    if hints.has_targets:
        return [*named_y, last]
    # In typed points the label is last, unless the first column looks more like labels.
    if last.table.format == "points":
        first = others[0]
        is_rival = first.distinct == 2 and last.is_numeric and _rank(first) > _rank(last)
        return [first, last] if is_rival else [last]
    return _could_hold_classes(others, last, named_y)


def _could_hold_classes(others: list[Column], last: Column, named_y: list[Column]) -> list[Column]:
    """Return the columns that could hold the classes.

    Usually these are the first, the last, and named columns with two values. If the last holds −1
    and 1, it is the only one, unless the first looks as much like labels or a y has two values.
    """
    first = others[0]
    if is_measurement(last):
        found = [first] if _may_be_classes(first, MAX_CLASSES) else []
        found += [column for column in others[1:] if _may_be_classes(column, FEW_CLASSES)]
        # A last column with many values 0, 1, 2... may still hold many classes.
        return [*found, last] if _rank(last) == _CODES and last.repeats else found
    rivals = [column for column in named_y if column.distinct == 2]
    if _is_a_dummy(last, others[-1]):
        rivals = others
    elif _rank(last) < _SIGNS or _rank(first) >= _rank(last):
        # In Age,Survived,Fare,Sex only a person can tell which is the label, so we ask. In ARFF,
        # Weka takes the last column.
        if last.name and last.table.format != "ARFF":
            rivals = [column for column in others if column.distinct == 2]
        rivals = list(dict.fromkeys([first, *rivals]))
    most = max(FEW_CLASSES, last.distinct)
    return [column for column in rivals if _may_be_classes(column, most)] + [last]


def _may_be_classes(column: Column, most: int) -> bool:
    """Whether the column has two values, or repeats words or at most `most` whole numbers."""
    if column.distinct == 2:
        return column.repeats or not column.is_numeric or _rank(column) > _OTHER
    few = column.is_whole and column.distinct <= most
    return column.distinct > 2 and column.repeats and (few or column.is_text)


def _is_a_dummy(last: Column, before: Column) -> bool:
    """Whether `last` may be a one-hot column, such as sex_m. pandas puts those after the label."""
    stem, underscore, _ = last.name.partition("_")
    is_one_of_a_set = bool(underscore) and before.name.startswith(f"{stem}_")
    return last.is_boolean or (is_one_of_a_set and last.distinct == before.distinct == 2)


_OTHER, _CODES, _SIGNS, _WRITTEN_SIGNS = range(4)


def _rank(column: Column) -> int:
    """Rank how much the column looks like labels. Best is +1/-1, then 1/-1, then 0, 1, 2..."""
    values = np.unique(column.values).tolist()
    if values == [-1, 1]:
        return _WRITTEN_SIGNS if np.strings.startswith(column.cells, "+").any() else _SIGNS
    return _CODES if values[0] in (0, 1) and (np.diff(values) == 1).all() else _OTHER


def is_measurement(column: Column) -> bool:
    """Whether the column is clearly a measurement. Class numbers are few, close and repeated."""
    values = np.unique(column.values[np.isfinite(column.values)])
    if not column.is_numeric or len(values) < 3:
        return False
    varied = len(values) > 10 or not column.repeats
    if (values != np.round(values)).any():
        return varied
    # The values are halved so that the subtraction cannot overflow.
    spread_out = values[-1] / 2 - values[0] / 2 >= len(values)
    return len(values) > 30 or (varied and len(values) > 3 and bool(spread_out))


def require_no_label(columns: list[Column], hints: Hints) -> None:
    """Ask if a column looks like labels, although none is expected (one-class, or --labels)."""
    if hints.says_no_label or len(columns) < 2:
        return
    suspects = headed_like_labels(columns)
    if hints.is_one_class:
        first, last = columns[0], columns[-1]
        tried = [last, *columns]
        if last.table.format == "points":
            tried = [last, first] if first.distinct == 2 else [last]
        suspects += [column for column in tried if _may_be_codes(column)]
    if suspects:
        column = suspects[0]
        leave, keep = hints.option_to_ignore(column.handle), hints.option_to_keep(column.handle)
        if hints.is_one_class:
            leave, keep = f"--label {column.handle}", "--label none"
        readings = {"labels to leave out": leave, "a feature": keep}
        raise Question("label", f"{column} may be labels", readings)


def _may_be_codes(column: Column) -> bool:
    return not column.is_numeric or (column.is_whole and (column.distinct <= 2 or column.repeats))
