"""Decide whether the text of one cell is a number, a missing value or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction

from qp_svm.data.numerals import to_fraction
from qp_svm.errors import BadInput

POINT, COMMA = ".", ","
BOOLEANS = {"false": 0.0, "true": 1.0}
GROUP = {POINT: COMMA, COMMA: POINT}  # Maps a decimal mark to its thousands separator.


def _spelling(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’\u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")


_SPELLING = {mark: _spelling(mark, group) for mark, group in GROUP.items()}
_TO_PYTHON = {
    mark: str.maketrans(mark + "−", ".-", group + "'’\u00a0\u202f") for mark, group in GROUP.items()
}
_FRACTION = re.compile(r"[-+−]?\d+ ?/ ?\d+")
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may mean 1.234 or 1234.
_SMALL_WHOLE = re.compile(r"[-+−]?[1-9]\d{0,2}")
_MISSING = re.compile(
    r"|\?|n/?a|<na>|null|[-+]?(nan|inf|infinity)|#n/a|#[a-z/0]+[!?]|##+", re.IGNORECASE
)
_PLACEHOLDER = re.compile(
    r"[-–—−.…_?*/\\'\"\s]+|[(<\[]?(none|nil|null|n[./ ]?a\.?|nat|n[./]d\.?|\\n|missing|unknown"
    r"|undefined|unlabell?ed|blank|empty|tbd|not (available|applicable))[)>\]]?",
    re.IGNORECASE,
)


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or says that there is no finite value."""
    return bool(_MISSING.fullmatch(cell))


def may_be_missing(cell: str) -> bool:
    """Whether the cell is missing, or is a word such as "unknown", which may also be a class."""
    return is_missing(cell) or bool(_PLACEHOLDER.fullmatch(cell))


def folded(word: str) -> str:
    """Simplify a word so that spellings can be compared: "Iris-Setosa." gives "iris setosa"."""
    visible = "".join(c for c in word if unicodedata.category(c) != "Cf")
    bare = unicodedata.normalize("NFKC", visible).strip("\"'.,; ").casefold()
    return re.sub(r"(?<=\w)[-_\s]+(?=\w)", " ", bare)


def is_number(cell: str) -> bool:
    """Whether the cell is a fraction, or a number with a decimal point or a decimal comma."""
    return any(pattern.fullmatch(cell) for pattern in (*_SPELLING.values(), _FRACTION))


def is_value(cell: str) -> bool:
    """Whether the cell is a valid value for a feature: a number, True or False."""
    return is_number(cell) or cell.lower() in BOOLEANS


def has_number(row: Iterable[str]) -> bool:
    return any(is_value(cell.strip()) for cell in row)


def is_rational(cell: str) -> bool:
    """Whether the cell is written as an integer or a fraction."""
    return cell.lstrip("+-−").isdecimal() or bool(_FRACTION.fullmatch(cell))


def fraction(cell: str, mark: str) -> Fraction:
    return to_fraction(cell.translate(_TO_PYTHON[mark]))


def number(cell: str, mark: str) -> float:
    """Return the cell as a float, or NaN if it is not a number. `mark` is the decimal mark."""
    if _SPELLING[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    if _FRACTION.fullmatch(cell):
        with suppress(BadInput, OverflowError):
            return float(fraction(cell, mark))
    return math.nan


def by_value(cell: str) -> float | str:
    """Return a key that is equal for "1", "1.0" and "1,0". The decimal mark need not be known."""
    value = number(cell.replace(COMMA, POINT), POINT)
    return cell.casefold() if math.isnan(value) else value


def decimal_mark(columns: Iterable[Sequence[str]], usual: str) -> tuple[str, bool]:
    """Return the decimal mark (point or comma), and whether that choice is certain.

    A cell such as 0.5 makes it certain, but 2.341 does not. If all are like 2.341, it is certain
    only if it is the format's `usual` mark, and no such column also has a number like 758.
    """
    seen, mixed = set(), False
    for column in columns:
        for cell in column:
            if _EITHER_WAY.fullmatch(cell):
                seen.add(COMMA if COMMA in cell else POINT)
            elif len(fitting := [m for m in GROUP if _SPELLING[m].fullmatch(cell)]) == 1:
                return fitting[0], True
        if any(map(_EITHER_WAY.fullmatch, column)):
            mixed = mixed or any(map(_SMALL_WHOLE.fullmatch, column))
    return (COMMA if seen == {COMMA} else POINT), seen <= {usual} and not mixed


def doubtful_cell(column: Sequence[str], mark: str, is_certain: bool) -> str | None:
    """Return the first cell like 1,234 or 1.234 that may have decimals or thousands, or None.

    There is no doubt if the column also holds a number like 1,234.5 or 1,234,567.
    """
    grouped = [cell for cell in column if GROUP[mark] in cell]
    if not all(map(_EITHER_WAY.fullmatch, grouped)):
        return None
    return next(filter(_EITHER_WAY.fullmatch, grouped if is_certain else column), None)


def may_be_pairs(column: Sequence[str]) -> str | None:
    """Return the first cell that may be two numbers and not a fraction, such as 120/70, or None.

    People write fractions in lowest terms, and rarely fill a whole column with them. In such a
    column, 3/11 may be a date.
    """
    slashed = [cell for cell in column if "/" in cell]
    for cell in slashed:
        bare = cell.replace(" ", "").lstrip("+-−")
        if str(fraction(bare, POINT)) != bare:
            return cell
    return slashed[0] if len(slashed) == len(column) else None
