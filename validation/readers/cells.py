"""What one cell means: a number in either spelling, a missing value, or text."""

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
GROUP = {POINT: COMMA, COMMA: POINT}  # by decimal mark: what stands between thousands


def _spelling(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’\u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")


_SPELLING = {mark: _spelling(mark, group) for mark, group in GROUP.items()}
_TO_PYTHON = {
    mark: str.maketrans(mark + "−", ".-", group + "'’\u00a0\u202f") for mark, group in GROUP.items()
}
_FRACTION = re.compile(r"[-+−]?\d+ ?/ ?\d+")
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234: about one, or a thousand?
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
    """Whether the cell is missing, or is what people write for that but could name a class."""
    return is_missing(cell) or bool(_PLACEHOLDER.fullmatch(cell))


def folded(word: str) -> str:
    """What is left of a word without its case, quotes, punctuation and typography."""
    visible = "".join(c for c in word if unicodedata.category(c) != "Cf")
    bare = unicodedata.normalize("NFKC", visible).strip("\"'.,; ").casefold()
    return re.sub(r"(?<=\w)[-_\s]+(?=\w)", " ", bare)


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in (*_SPELLING.values(), _FRACTION))


def is_value(cell: str) -> bool:
    """Whether a feature could hold the cell: a number, True or False."""
    return is_number(cell) or cell.lower() in BOOLEANS


def has_number(row: Iterable[str]) -> bool:
    return any(is_value(cell.strip()) for cell in row)


def is_rational(cell: str) -> bool:
    """Whether the cell is written as an integer or a fraction."""
    return cell.lstrip("+-−").isdecimal() or bool(_FRACTION.fullmatch(cell))


def fraction(cell: str, mark: str) -> Fraction:
    return to_fraction(cell.translate(_TO_PYTHON[mark]))


def number(cell: str, mark: str) -> float:
    """The nearest float, or NaN."""
    if _SPELLING[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    if _FRACTION.fullmatch(cell):
        with suppress(BadInput, OverflowError):
            return float(fraction(cell, mark))
    return math.nan


def by_value(cell: str) -> float | str:
    """So that 1 and 1.0 are alike, before the file's decimal mark is known."""
    value = number(cell.replace(COMMA, POINT), POINT)
    return cell.casefold() if math.isnan(value) else value


def decimal_mark(columns: Iterable[Sequence[str]], usual: str) -> tuple[str, bool]:
    """The decimal mark, and whether it is the only one that the cells allow.

    A cell such as 0.5 settles it. If all are like 2.341, the mark must be the `usual` one of the
    format, and no column may also hold a whole number like 758.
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
    """The first 1,234 or 1.234 that could only be guessed at.

    It has thousands if its column holds a number like 1,234.5 or 1,234,567 too.
    """
    grouped = [cell for cell in column if GROUP[mark] in cell]
    if not all(map(_EITHER_WAY.fullmatch, grouped)):
        return None
    return next(filter(_EITHER_WAY.fullmatch, grouped if is_certain else column), None)


def may_be_pairs(column: Sequence[str]) -> str | None:
    """The first cell such as 120/70, which may be two numbers and no fraction.

    People write fractions in lowest terms, and seldom a whole column of them. 3/11 may be a date.
    """
    slashed = [cell for cell in column if "/" in cell]
    for cell in slashed:
        bare = cell.replace(" ", "").lstrip("+-−")
        if str(fraction(bare, POINT)) != bare:
            return cell
    return slashed[0] if len(slashed) == len(column) else None
