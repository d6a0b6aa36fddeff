"""A table of text cells from any file format, and the conversion of its columns to numbers."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from qp_svm.data.limits import require_size
from qp_svm.errors import BadInput, TooLarge
from validation.readers import cells
from validation.readers.cells import COMMA, POINT
from validation.readers.dataset import Dataset, Hints, Question, counted, listed, quoted, row_name

TEXT = np.dtypes.StringDType()  # This takes 16 bytes per cell. A Python string takes 60.
MAX_CELL_LENGTH = 4_000
_BLOCK_CELLS = 2**17
_TRUTH_VALUES = ({"true"}, {"false"}, {"true", "false"})
_MARKS = {"point": POINT, POINT: POINT, "comma": COMMA, COMMA: COMMA}
_MARK_NAMES = {POINT: "point", COMMA: "comma"}

Row = tuple[int, list[str]]  # a row's line number, and its cells


@dataclass
class Table:
    """`cells` is a 2-D array of text. `lines` gives the line of the file for each of its rows."""

    format: str
    cells: np.ndarray
    lines: Sequence[int]
    names: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    # The usual decimal mark in this format, or "" if both marks are common. None means that the
    # mark is always a point, whatever --decimal says, as in ARFF.
    usual_mark: str | None = None
    # Maps a column's index to the values that an ARFF file declares for it.
    declared: dict[int, list[str]] = field(default_factory=dict)
    # For each column of `cells`, its index in the file. `cells` may hold only some columns.
    places: Sequence[int] = ()

    def __post_init__(self) -> None:
        self.places = self.places or range(self.cells.shape[1])

    def find(self, name: str, option: str) -> int:
        """Return the index of the column that the user typed as a name or a number.

        Names are tried first, so "2" may be a name. "@2" means the second column.
        """
        name = name.strip()
        names = [self.names[place] for place in self.places] if self.names else []
        for same in (str, str.casefold):
            found = [k for k, each in enumerate(names) if name and same(each) == same(name)]
            if len(found) > 1:
                numbers = [self.places[k] + 1 for k in found]
                readings = {f"column {n}": f"{option} @{n}" for n in numbers}
                raise Question("name", f"{len(found)} columns are named {quoted(name)}", readings)
            if found:
                return found[0]
        slots = {str(place + 1): k for k, place in enumerate(self.places)}
        slots |= {"first": 0, "last": -1, "-1": -1}
        if (slot := slots.get(name.lower().removeprefix("@"))) is not None:
            return slot
        known = listed([quoted(each) for each in names if each], 10)
        raise BadInput(
            f"{option} {name}: there is no such column; give a number from 1 to "
            f"{self.places[-1] + 1}" + (f", or one of {known}" if known else "")
        )

    def columns(self, hints: Hints) -> list["Column"]:
        """Return the columns, all with one decimal mark. Ignored columns do not affect the mark."""
        columns = [Column(self, slot, hints) for slot in range(len(self.places))]
        if hints.decimal not in (None, *_MARKS):
            raise BadInput(f"--decimal is point or comma, not {quoted(hints.decimal or '')}")
        if self.usual_mark is None:
            return columns
        if hints.decimal:
            mark, is_certain = _MARKS[hints.decimal], True
        else:
            ignored = {columns[self.find(name, "--ignore")] for name in hints.ignored}
            marked = (c for c in columns if c not in ignored and c.marks & {POINT, COMMA})
            telling = (column.cells.tolist() for column in marked)
            mark, is_certain = cells.decimal_mark(telling, self.usual_mark)
        for column in columns:
            column.mark, column.is_mark_certain = mark, is_certain
        return columns


def gather(rows: Iterable[Row], width: int) -> tuple[np.ndarray, list[int]]:
    """Return the cells as one array, and each row's line number. Refuse rows of wrong length."""
    lines: list[int] = []
    block: list[list[str]] = []
    stored: list[np.ndarray] = []

    def store() -> None:
        require_size(len(lines), width - 1)
        stored.append(np.strings.strip(np.array(block, TEXT)))
        block.clear()

    for line, row in rows:
        if len(row) < width or "".join(row[width:]).strip():
            raise BadInput(
                f"{row_name(len(lines), line)} has {counted(len(row), 'column')}, "
                f"where the table has {width}"
            )
        if max(map(len, row)) > MAX_CELL_LENGTH:
            where = row_name(len(lines), line)
            raise TooLarge(f"{where}: a cell passes the limit of {MAX_CELL_LENGTH:,} characters")
        lines.append(line)
        block.append(row[:width])
        if len(block) * width >= _BLOCK_CELLS:
            store()
    if not lines:
        raise BadInput("it has no rows of data")
    if block:
        store()
    return np.concatenate(stored), lines


def filled_width(row: list[str]) -> int:
    return max(k for k, cell in enumerate(row, 1) if cell.strip())


def padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def column_of(values: np.ndarray, title: str, lines: Sequence[int] | None = None) -> "Column":
    """Make a `Column` of labels or weights that are not part of a table."""
    text = np.strings.strip(values.astype(TEXT)).reshape(-1, 1)
    return Column(Table(title, text, lines or range(1, len(text) + 1)), 0, Hints(), title)


@dataclass(eq=False)
class Column:
    table: Table
    slot: int  # its index in `table.cells`
    hints: Hints
    title: str = ""  # if given, messages use this instead of "column 3"
    mark: str = POINT
    is_mark_certain: bool = True

    @property
    def index(self) -> int:
        """The column's index in the file, from 0."""
        return self.table.places[self.slot]

    @property
    def cells(self) -> np.ndarray:
        return self.table.cells[:, self.slot]

    @property
    def name(self) -> str:
        return self.table.names[self.index] if self.table.names else ""

    @property
    def handle(self) -> str:
        """What to type in an option for this column: its name if that is simple, or its number."""
        names = [name.casefold() for name in self.table.names or ()]
        is_plain = re.fullmatch(r"(?!none$)[a-z][a-z0-9_.]*", self.name.lower())
        if is_plain and names.count(self.name.casefold()) == 1:
            return self.name
        number = str(self.index + 1)
        return f"@{number}" if number in names else number

    def __str__(self) -> str:
        name = f" {quoted(self.name)}" if self.name else ""
        return self.title or f"column {self.index + 1}{name}"

    def place(self, row: int) -> str:
        return f"{row_name(row, self.table.lines[row])}, {self}"

    def place_of(self, cell: str) -> str:
        return self.place(self.cells.tolist().index(cell))

    @cached_property
    def values(self) -> np.ndarray:
        """The cells as floats, with NaN for each that is not a number."""
        # NumPy's fast conversion fails on thousands separators, and reads 2024_01 as 202401.
        if not self.marks & {"_", cells.GROUP[self.mark]}:
            plain = self.cells if self.mark == POINT else np.strings.replace(self.cells, ",", ".")
            with suppress(ValueError), np.errstate(over="ignore"):
                return plain.astype(float)
        return np.array([cells.number(cell, self.mark) for cell in self.cells])

    def fractions(self) -> dict[int, Fraction]:
        """Map row to exact value, where a float would round: 1/3, or a number with many digits.

        Long decimals are exact only in typed points. In a file they stay floats, because NumPy's
        savetxt writes 0.1 as 1.000000000000000056e-01.
        """
        exact = abs(self.values) >= 2**53
        if "/" in self.marks:
            exact |= np.strings.find(self.cells, "/") >= 0
        if self.table.format == "points":
            exact |= np.strings.str_len(self.cells) > 15
        return {
            row: cells.fraction(self.cells[row], self.mark)
            for row in np.flatnonzero(exact).tolist()
            if self.table.format == "points" or cells.is_rational(self.cells[row])
        }

    @cached_property
    def marks(self) -> set[str]:
        """The set of the characters _ / . and , that occur in the column."""
        text = "".join(self.cells.tolist())
        return {character for character in "_/.," if character in text}

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers. The other cells are then mistakes, not class names."""
        return bool(np.isfinite(self.values).mean() > 0.5)

    @cached_property
    def is_boolean(self) -> bool:
        """Whether it holds True and False, as pandas, R or a spreadsheet writes them."""
        words = set() if self.is_numeric else set(self.cells.tolist())
        return {word.lower() for word in words if not cells.is_missing(word)} in _TRUTH_VALUES

    @property
    def is_text(self) -> bool:
        return not (self.is_numeric or self.is_boolean)

    @property
    def repeats(self) -> bool:
        """Whether each value occurs at least twice, on average."""
        return 2 * self.distinct <= len(self.cells)

    @cached_property
    def distinct(self) -> int:
        """The number of different values. Missing values and other spellings are not counted."""
        finite = np.isfinite(self.values)
        words = {
            cells.folded(cell) for cell in set(self.cells[~finite]) if not cells.is_missing(cell)
        }
        return len(np.unique(self.values[finite])) + len(words)

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.values == np.round(self.values)).all())

    def features(self) -> np.ndarray:
        """Return the column as numbers for X. True becomes 1 and False becomes 0."""
        if self.is_boolean:
            values = np.array([cells.BOOLEANS.get(c.lower(), np.nan) for c in self.cells.tolist()])
            return self._require_finite(values)
        return self.exact_numbers()

    def exact_numbers(self, what: str = "", advice: str = "") -> np.ndarray:
        """Return floats, or an object array if some values are Fractions.

        `what` is "targets" or "weights", for error messages. It is "" for a feature.
        """
        row = int(np.isfinite(self.values).argmin())  # the first row that is not a number, if any
        if what and not (self.is_numeric or cells.is_missing(self.cells[row])):
            raise BadInput(
                f"{self.place(row)}: {quoted(self.cells[row])} is not a number, "
                f"as {what} must be{advice}"
            )
        values = self.require_numbers()
        if "/" in self.marks and self.table.format != "points" and not self.hints.fractions:
            self._require_plain_fractions(is_feature=not what)
        if fractions := self.fractions():
            values = values.astype(object)
            values[list(fractions)] = list(fractions.values())
        return values

    def _require_plain_fractions(self, is_feature: bool) -> None:
        if cell := cells.may_be_pairs(self.cells.tolist()):
            readings = {"fractions": "--fractions"}
            if is_feature:
                readings["text to leave out"] = self.hints.option_to_ignore(self.handle)
            doubt = f"{self.place_of(cell)}: {quoted(cell)} could be a fraction or two numbers"
            raise Question("fraction", doubt, readings)

    def as_weights_of(self, dataset: Dataset) -> Dataset:
        weights = self.exact_numbers("weights")
        if self.values.min() < 0:
            row = int((self.values < 0).argmax())
            raise BadInput(f"{self.place(row)}: the weight {self.values[row]:g} is negative")
        return replace(dataset, sample_weight=weights, weights_column=str(self))

    def require_numbers(self) -> np.ndarray:
        """Return the values. Refuse the first cell that is not clearly a finite number."""
        is_plain = self.is_mark_certain and cells.GROUP[self.mark] not in self.marks
        self._require_finite(self.values)
        if is_plain or self.hints.decimal is not None:
            return self.values
        if cell := cells.doubtful_cell(self.cells.tolist(), self.mark, self.is_mark_certain):
            marks = [self.mark] if self.is_mark_certain else [POINT, COMMA]
            readings = {f"{cells.number(cell, m):g}": f"--decimal {_MARK_NAMES[m]}" for m in marks}
            doubt = f"{self.place_of(cell)}: {quoted(cell)} could have decimals or thousands"
            raise Question("decimal", doubt, readings)
        return self.values

    def _require_finite(self, values: np.ndarray) -> np.ndarray:
        row = int(np.isfinite(values).argmin())
        if not np.isfinite(values[row]):
            raise BadInput(f"{self.place(row)}: {self._fault(row)}")
        return values

    def _fault(self, row: int) -> str:
        cell = self.cells[row]
        if not cell:
            return "the value is missing"
        if cells.is_missing(cell):
            return f"{quoted(cell)} is a missing or non-finite value"
        if np.isinf(self.values[row]):
            return f"{quoted(cell)} is too large: numbers end at about 1.8e308"
        if cells.is_number(cell) and "/" not in cell:
            mark = _MARK_NAMES[self.mark]
            return f"{quoted(cell)} is not a number in a file with a decimal {mark}"
        if self.is_text:
            return (
                f"{quoted(cell)} is text, and features must be numbers: encode the column, "
                f"leave it out with {self.hints.option_to_ignore(self.handle)}, "
                "or make it the --label"
            )
        return f"{quoted(cell)} is not a number"
