"""A rectangle of cells, whatever format it came from, and its columns as numbers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from qp_svm.data.limits import require_size
from qp_svm.errors import BadInput, TooLarge
from validation.readers import cells
from validation.readers.cells import COMMA, POINT
from validation.readers.dataset import counted, quoted, row_name

TEXT = np.dtypes.StringDType()  # 16 bytes a cell, where a Python string takes 60
MAX_CELL_LENGTH = 4_000
_BLOCK_CELLS = 2**17

Row = tuple[int, list[str]]  # its line's number, and its cells


@dataclass
class Table:
    format: str
    cells: np.ndarray
    lines: Sequence[int]
    names: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    usual_mark: str | None = POINT  # None where a decimal comma is as likely
    declared: dict[int, list[str]] = field(default_factory=dict)  # by column: ARFF's classes
    # Where `cells` holds only some of the file's columns: each one's place in it.
    slots: dict[int, int] = field(default_factory=dict)

    def columns(self, decimal: str | None) -> list["Column"]:
        marks = {"point": POINT, ".": POINT, "comma": COMMA, ",": COMMA}
        if decimal is not None and decimal not in marks:
            raise BadInput(f"--decimal is point or comma, not {quoted(decimal)}")
        if decimal is not None:
            mark, proved = marks[decimal], True
        elif self.usual_mark == POINT and (np.strings.find(self.cells, COMMA) < 0).all():
            mark, proved = POINT, True
        else:
            mark, proved = cells.decimal_mark(self.cells.T, self.usual_mark)
        given = decimal is not None
        places = self.slots or range(self.cells.shape[1])
        return [Column(self, k, mark, proved, given) for k in places]


def gather(rows: Iterable[Row], width: int) -> tuple[np.ndarray, list[int]]:
    """The rows' cells as one array, and each row's line. Refuses a ragged row."""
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


@dataclass(eq=False)
class Column:
    table: Table
    index: int
    mark: str
    mark_proved: bool = True
    mark_given: bool = False
    title: str = ""  # in place of "column 3"

    @property
    def cells(self) -> np.ndarray:
        return self.table.cells[:, self.table.slots.get(self.index, self.index)]

    @property
    def name(self) -> str:
        return self.table.names[self.index] if self.table.names else ""

    def __str__(self) -> str:
        name = f" {quoted(self.name)}" if self.name else ""
        return self.title or f"column {self.index + 1}{name}"

    def place(self, row: int) -> str:
        return f"{row_name(row, self.table.lines[row])}, {self}"

    @cached_property
    def values(self) -> np.ndarray:
        """The cells as floats, with NaN for each that is not a number."""
        # NumPy's conversion is Python's, which knows no thousands and reads 2024_01 as 202401.
        if not self.marks & {"_", cells.GROUP[self.mark]}:
            plain = self.cells if self.mark == POINT else np.strings.replace(self.cells, ",", ".")
            with suppress(ValueError), np.errstate(over="ignore"):
                return plain.astype(float)
        return np.array([cells.number(cell, self.mark) for cell in self.cells])

    def fractions(self) -> dict[int, Fraction]:
        """By row, what a float would change: 1/3, a long integer, or a long typed decimal.

        A file's long decimals stay floats, since savetxt writes 0.1 as 1.000000000000000056e-01.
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
        """Which of the characters that need care occur in it."""
        text = "".join(self.cells.tolist())
        return {character for character in "_/.," if character in text}

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers: the others are then faults, not classes."""
        return bool(np.isfinite(self.values).mean() > 0.5)

    @cached_property
    def distinct(self) -> int:
        """How many values it takes, not counting missing ones or other spellings."""
        finite = np.isfinite(self.values)
        words = {
            cells.folded(cell) for cell in set(self.cells[~finite]) if not cells.is_missing(cell)
        }
        return len(np.unique(self.values[finite])) + len(words)

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.values == np.round(self.values)).all())

    def exact_numbers(self, what: str = "features", advice: str = "") -> np.ndarray:
        """Floats, or objects where some are Fractions. `what` they are is for the message."""
        row = int(np.isfinite(self.values).argmin())
        if not (self.is_numeric or what == "features" or cells.is_missing(self.cells[row])):
            raise BadInput(
                f"{self.place(row)}: {quoted(self.cells[row])} is not a number, "
                f"as {what} must be{advice}"
            )
        values = self.require_numbers()
        if fractions := self.fractions():
            values = values.astype(object)
            values[list(fractions)] = list(fractions.values())
        return values

    def weights(self) -> np.ndarray:
        weights = self.exact_numbers("weights")
        for row in np.flatnonzero(self.values < 0)[:1]:
            raise BadInput(f"{self.place(row)}: the weight {self.cells[row]} is negative")
        return weights

    def require_numbers(self) -> np.ndarray:
        """The values, or a message about the first cell that is not plainly a finite number."""
        faults = np.flatnonzero(~np.isfinite(self.values))[:1].tolist()
        if faults:
            raise BadInput(f"{self.place(faults[0])}: {self._fault(faults[0])}")
        if not self.mark_given and (not self.mark_proved or cells.GROUP[self.mark] in self.marks):
            row = cells.doubtful_row(self.cells.tolist(), self.mark, self.mark_proved)
            if row is not None:
                raise BadInput(
                    f"{self.place(row)}: {quoted(self.cells[row])} could have decimals or "
                    "thousands: give the decimal mark, --decimal point or --decimal comma"
                )
        return self.values

    def _fault(self, row: int) -> str:
        cell = self.cells[row]
        if not cell:
            return "the value is missing"
        if cells.is_missing(cell):
            return f"{quoted(cell)} is a missing or non-finite value"
        if np.isinf(self.values[row]):
            return f"{quoted(cell)} is too large: numbers end at about 1.8e308"
        if cells.is_number(cell) and "/" not in cell:
            mark = "point" if self.mark == POINT else "comma"
            return f"{quoted(cell)} is not a number in a file with a decimal {mark}"
        if not self.is_numeric:
            return (
                f"{quoted(cell)} is text, and features must be numbers: encode the column, "
                f"leave it out with --ignore {self.index + 1}, or make it the --label"
            )
        header = row == 0 and self.table.names is None and self.table.format != "points"
        return f"{quoted(cell)} is not a number" + header * " (if the row is a header: --header)"
