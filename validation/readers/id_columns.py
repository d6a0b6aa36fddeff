"""Find the id columns: those that only number or name the rows, and so are not features."""

import re

import numpy as np

from validation.readers.dataset import Hints, Question
from validation.readers.label_column import LABEL_NAMES
from validation.readers.table import Column

PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")
ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z](Id|ID)")
COUNTER_NAME = re.compile(
    r"#|n[or]?\.?|s\.? ?no\.?|num(ber)?|index|idx|serial|(row|sample|obs|case|point).*", re.I
)
_INDEX_NAMES = ("#", "index", "idx")
_FEATURE_NAME = re.compile(r"x|(?i:(x|f|feature|a)[ _]?\d+)")
# With fewer rows than these, a column 1, 2, 3, 4 may be a feature of a small exercise.
FEWEST_TO_ASK, FEWEST_TO_TELL = 5, 10


def find_ids(columns: list[Column], kept: list[Column], hints: Hints) -> list[Column]:
    """Return the columns that are clearly ids. Raise a `Question` if a column is unclear.

    `kept` are the table's other features, which the user named with --keep.
    """
    # We need a feature, and perhaps the label.
    needed = 2 if hints.holds_labels and hints.label is None else 1
    ids: list[Column] = []
    is_exercise = len(columns[0].cells) < FEWEST_TO_TELL and all(
        column.is_whole or not column.is_numeric for column in columns
    )
    for place, column in enumerate(columns):
        # If too few other columns are left, then a column 1, 2, 3... must be a feature.
        is_spare = len(columns) + len(kept) - len(ids) > needed
        leads = is_spare and place == len(ids) and all(column.index < c.index for c in kept)
        if not (leads or column.name):
            continue
        may_be_target = hints.has_targets and column is columns[-1] and hints.label is None
        if _is_plainly_an_id(column, leads) and not may_be_target:
            ids.append(column)
        elif _may_be_an_id(column, leads, is_exercise):
            raise _question(column, leads, hints)
    return ids


def _question(column: Column, leads: bool, hints: Hints) -> Question:
    readings = {
        "an id to leave out": hints.option_to_ignore(column.handle),
        "a feature": hints.option_to_keep(column.handle),
    }
    if hints.holds_labels and hints.label is None and (column.repeats or not leads):
        readings["the label"] = f"--label {column.handle}"
    return Question("column", f"{column} could be an id or data", readings)


def _is_plainly_an_id(column: Column, leads: bool) -> bool:
    """Whether both name and values show an id. `leads` means that only ids come before it."""
    name, n = column.name, len(column.cells)
    if PANDAS_INDEX.fullmatch(name):
        return True
    if column.is_numeric and not column.is_whole:
        return False
    if ID_NAME.fullmatch(name) or name.lower() in _INDEX_NAMES:
        return column.distinct == n and (leads or n >= FEWEST_TO_ASK)
    if name:
        return bool(COUNTER_NAME.fullmatch(name)) and _counts_the_rows(column)
    # pandas and R leave the name of an index empty. Its values may repeat in joined tables.
    if column.table.names:
        return column.distinct > 2 or column.distinct == n
    return column.index == 0 and n >= FEWEST_TO_TELL and _counts_the_rows(column)


def _may_be_an_id(column: Column, leads: bool, is_exercise: bool) -> bool:
    """Whether the name or the values suggest an id."""
    name, n = column.name, len(column.cells)
    if not name and column.table.names:
        return True
    if ID_NAME.fullmatch(name) or name.lower() in _INDEX_NAMES:
        return column.is_whole or not column.is_numeric
    has_a_role = _FEATURE_NAME.fullmatch(name) or name.casefold() in LABEL_NAMES
    if has_a_role or not column.is_whole or n < FEWEST_TO_ASK:
        return False
    if COUNTER_NAME.fullmatch(name) or name == "X":  # R's read.csv calls an unnamed column X
        return _hardly_repeats(column)
    return leads and (_counts_the_rows(column) if is_exercise else _hardly_repeats(column))


def _counts_the_rows(column: Column) -> bool:
    """Whether it holds 0, 1, 2... or 1, 2, 3..., in any order."""
    values = np.sort(column.values)
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _hardly_repeats(column: Column) -> bool:
    """Whether values rarely repeat, as in a shuffled index, joined indexes or long id codes."""
    n = len(column.cells)
    # Labels 0, 1, 2, 0, 1, 2 also count up, but they have few different values.
    is_many = column.distinct > 10 or 2 * column.distinct >= n
    counts_on = is_many and (np.diff(column.values) == 1).mean() > 0.7
    are_long_codes = np.median(column.values) >= 1e5 and column.distinct >= 0.9 * n
    return column.values.min() >= 0 and bool(column.distinct == n or counts_on or are_long_codes)
