"""Which column is the label, and which only number the rows."""

import re

import numpy as np

from qp_svm.errors import BadInput
from validation.readers.dataset import Hints, counted, listed, quoted
from validation.readers.table import Column

LABEL_NAMES = ("class", "label", "target", "y", "classes", "labels")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")
ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z](Id|ID)")
_COUNTER = re.compile(
    r"#|n[or]?\.?|s\.? ?no\.?|num(ber)?|index|idx|serial|(row|sample|obs|case|point).*", re.I
)
_FEATURE = re.compile(r"(x|f|feature|a)[ _]?\d*|0", re.I)


def named_column(columns: list[Column], name: str, option: str) -> Column:
    """The column that the user means by a name, a number from 1, "first" or "last"."""
    name = name.strip()
    for same in (str, str.casefold):
        found = [column for column in columns if name and same(column.name) == same(name)]
        if len(found) > 1:
            raise BadInput(f"{option} {name} could be {_either(found)}: give its number")
        if found:
            return found[0]
    places = {str(column.index + 1): column for column in columns}
    places |= {"first": columns[0], "last": columns[-1], "-1": columns[-1]}
    if name.lower() in places:
        return places[name.lower()]
    names = listed([quoted(column.name) for column in columns if column.name], 10)
    raise BadInput(
        f"{option} {name}: there is no such column; give a number from 1 to "
        f"{columns[-1].index + 1}" + (f", or one of {names}" if names else "")
    )


def may_have_a_role(names: list[str], hints: Hints) -> list[int]:
    """The columns that the options, or the rules here, could take for anything but features."""
    asked = [name for name in (hints.own_label, hints.weights, *hints.ignored) if name]
    named = {name.strip().casefold() for name in (*asked, *LABEL_NAMES, "x")}
    ends = 2 + len(asked)  # so that the first and the last that are left are among them
    return [
        place
        for place, name in enumerate(names)
        if not ends <= place < len(names) - ends
        or named & {name.casefold(), str(place + 1)}
        or any(pattern.fullmatch(name) for pattern in (_PANDAS_INDEX, ID_NAME, _COUNTER))
    ]


def numbers_the_rows(column: Column, first: bool) -> bool:
    """Whether the column is an index or an id, which no one means as a feature."""
    name, n = column.name, len(column.cells)
    if _PANDAS_INDEX.fullmatch(name):
        return True
    unnamed = first and not name and column.table.names is not None
    if not (first or ID_NAME.fullmatch(name) or _COUNTER.fullmatch(name)):
        return False
    if column.is_numeric and not column.is_whole:
        return False
    if unnamed or ID_NAME.fullmatch(name):
        return column.distinct > 2 or column.distinct == n
    # A long table may have been shuffled since it was numbered.
    values = np.sort(column.values) if n >= 10 else column.values
    counts = values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(n))
    if _COUNTER.fullmatch(name):
        return counts or (name.lower() in ("#", "index", "idx") and column.distinct == n)
    # A few points of an exercise may well have x = 1, 2, 3, 4.
    if not counts or n < 5 or _FEATURE.fullmatch(name):
        return False
    if not name and n >= 10:
        return True
    raise BadInput(
        f"{column} counts the rows: leave it out with --ignore {column.index + 1}, "
        "or keep it as a feature with --ignore none"
    )


def might_be_an_id(column: Column) -> bool:
    """Long or rising whole numbers that hardly repeat. So are salaries, so only a note is due."""
    values = column.values
    if len(values) < 20 or not column.is_whole or column.distinct < 0.9 * len(values):
        return False
    return bool(np.median(values) >= 1e5 or (np.diff(values) > 0).all())


def find_label(columns: list[Column], hints: Hints) -> Column | None:
    """The label column, where the user has named none. None if the table is to have none."""
    typed = columns[0].table.format == "points"
    if hints.holds_labels:
        named = label_by_name(columns, hints.has_targets)
        return named or (columns[-1] if hints.has_targets else label_by_place(columns, typed))
    if hints.says_no_label or len(columns) == 1:
        return None
    # In x,y or x,y,z, y is a coordinate.
    has_x = any(column.name.casefold() == "x" for column in columns)
    suspects = [c for c in columns if c.name.casefold() in set(LABEL_NAMES) - {"y" * has_x}]
    if hints.is_one_class:
        # Typed labels come last, or else first and with two values.
        first = columns[:1] * (columns[0].distinct == 2)
        suspects += filter(_may_be_codes, [columns[-1], *(first if typed else columns)])
    for column in suspects[:1]:
        option = "--label" if hints.is_one_class else "--ignore"
        keep = "give --label none" if hints.is_one_class else "rename it"
        raise BadInput(
            f"{column} may be labels, which must not become a feature: leave it out with "
            f"{option} {column.index + 1}, or if every column is a feature, {keep}"
        )
    return None


def _may_be_codes(column: Column) -> bool:
    """Text; or whole numbers, with two values at most or two rows to a value."""
    if not column.is_numeric or (column.is_whole and column.distinct <= 2):
        return True
    return column.is_whole and 2 * column.distinct <= len(column.cells)


def label_by_name(columns: list[Column], has_targets: bool = False) -> Column | None:
    """The column headed class, label, target or y."""
    found = [column for column in columns if column.name.casefold() in LABEL_NAMES]
    found = [column for column in found if column.name.casefold() != "y"] or found
    if len(found) > 1:
        raise _ask(f"it could be {_either(found)}")
    if not found:
        return None
    [column], last = found, columns[-1]
    beside_x = any(other.name.casefold() == "x" for other in columns)
    if column.name.casefold() == "y" and beside_x and column is not last and column.is_numeric:
        if column.distinct != 2 and not has_targets:
            return None  # x, y, colour: a coordinate
        if last.distinct == 2 or has_targets:
            raise _ask(f"it could be {_either([column, last])}")
    return column


def label_by_place(columns: list[Column], typed: bool) -> Column:
    """The last column; or in a file the first, if it has two values and the last is measured."""
    first, last = columns[0], columns[-1]
    if typed or not is_measurement(last):
        # In a file, two codes are more like labels than several.
        lead = _label_rank(first) - _label_rank(last) + (last.distinct > 2 and not typed)
        if last.is_numeric and first.distinct == 2 and lead > 0:
            raise BadInput(
                f"the label is expected last, but {first} looks more like one than {last}: "
                "give --label first or --label last"
            )
        return last
    if first.distinct == 2:
        return first
    two_valued = [str(column) for column in columns if column.distinct == 2]
    raise _ask(
        f"the last, {last}, has {counted(last.distinct, 'value')}"
        + (f" (two-valued: {listed(two_valued)})" if two_valued else ""),
        ", or to regress on the last give --svm epsilon-svr",
    )


def _label_rank(column: Column) -> int:
    """How much like labels its numbers are: +1 and -1; 1 and -1; codes from 0 or 1; or not."""
    values = np.unique(column.values[np.isfinite(column.values)]).tolist()
    if values == [-1, 1]:
        return 3 if np.strings.startswith(column.cells, "+").any() else 2
    return int(any(values == list(range(k, k + len(values))) for k in (0, 1)) and bool(values))


def is_measurement(column: Column) -> bool:
    """Plainly so: class codes are few, repeat, and lie close together."""
    if not column.is_numeric or column.distinct < 3:
        return False
    values = np.unique(column.values[np.isfinite(column.values)])
    varied = len(values) > 10 or 2 * len(values) > len(column.cells)
    if (values != np.round(values)).any():
        return varied and len(values) > 2
    spread_out = values[-1] / 2 - values[0] / 2 >= len(values)
    return len(values) > 30 or (varied and len(values) > 3 and bool(spread_out))


def _either(columns: list[Column]) -> str:
    return " or ".join(str(column) for column in columns[:3])


def _ask(reason: str, more: str = "") -> BadInput:
    return BadInput(f"cannot tell which column is the label: {reason}; name it with --label{more}")
