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


def decimal_mark(columns: Iterable[Sequence[str]], usual: str | None) -> tuple[str, bool]:
    """The decimal mark, and whether the cells prove it.

    The first cell that has only one reading settles it. Where none does, the `usual` mark is taken
    (None: whichever is there), unless 2.341 stands in one column with a whole number like 758.
    """
    seen, doubtful = set(), False
    for column in columns:
        either_way = whole = False
        for cell in column:
            if _EITHER_WAY.fullmatch(cell):
                either_way = True
                seen.add(cell[-4])
            elif POINT in cell or COMMA in cell:
                fitting = [mark for mark, pattern in _SPELLING.items() if pattern.fullmatch(cell)]
                if len(fitting) == 1:
                    return fitting[0], True
            else:
                whole = whole or bool(_SMALL_WHOLE.fullmatch(cell))
        doubtful |= either_way and whole
    if usual is not None:
        return usual, True
    if len(seen) == 1 and not doubtful:
        return seen.pop(), True
    return POINT, not seen


def doubtful_row(column: Sequence[str], mark: str, proved: bool) -> int | None:
    """The first row whose 1,234 or 1.234 could only be guessed at.

    It has thousands if its column holds a number like 1,234.5 or 1,234,567 too.
    """
    group = GROUP[mark]
    first = None
    for row, cell in enumerate(column):
        if _EITHER_WAY.fullmatch(cell):
            if first is None and (group in cell or not proved):
                first = row
        elif group in cell and _SPELLING[mark].fullmatch(cell):
            return None
    return first
