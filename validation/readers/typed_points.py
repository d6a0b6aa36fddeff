"""Split typed points into rows of cells. These notations from exercises are accepted:

3,3,+1; 1,1,-1          (3,3,+1), (1,1,-1)          ((3,3), +1), ((1,1), -1)
x1 = (3,3), y1 = +1     +1: (3,3), (4,3); -1: (1,1)  (±1, ½, +1)
"""

import re
from itertools import product

from qp_svm.data.spelling import respell
from qp_svm.errors import BadInput

_MOST_SIGNS = 6  # One point may have at most this many ± signs.
_BRACKETS = str.maketrans("()[]{}", "      ")
_TUPLE = re.compile(r"[(\[]([^()\[\]]*)[)\]](?:\^(?:T|\{T\}))?")
_NAME = re.compile(r"\b(?:[xypXYP]_?\d*|label|class) *=|\b(?:class|label|and)\b(?! *[,;)\]]|$)")
_PUNCTUATION = re.compile(r"->|=>|[→,;:()\[\]{}\n]")


def split_points(text: str) -> list[list[str]]:
    if "\\" in text or not text.isascii():
        text = re.sub(r"frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", respell(text))
    if re.search(r"√|sqrt *\(", text):
        raise BadInput("a coordinate must be a fraction or a decimal: write a root as a decimal")
    text = "/".join(part.strip(" ") for part in text.split("/")).strip().removesuffix(".")
    text = re.sub(r"^\w+ *= *(?=\{|\[ *[(\[])", "", text)  # Remove a name such as "S =".
    lines = re.split(r"[;\n]", text.translate(_BRACKETS))
    tuples = _TUPLE.findall(text)
    # Each pair of brackets is a point, unless one pair holds everything or each holds one number.
    if len(tuples) > 1 and (len(lines) == 1 or any(re.search(r"[,; ]", t.strip()) for t in tuples)):
        rows = _from_tuples(text)
    else:
        rows = [_cells(line) for line in lines if line.strip()]
    return [signed for row in rows for signed in _each_sign(row)]


def _cells(text: str) -> list[str]:
    return [cell.strip() for cell in text.split(",")] if "," in text else text.split()


def _from_tuples(text: str) -> list[list[str]]:
    """Read points in brackets. A label is inside each, after each, or before a group of them."""
    parts = _TUPLE.split(text)
    between, points = parts[::2], _coordinates(parts[1::2])
    labels = [_PUNCTUATION.sub(" ", _NAME.sub("", part)).strip() for part in between]
    if not any(labels):
        return points
    if not labels[0] and all(labels[1:]):
        rests = ([label] if label[0].isalpha() else label.split() for label in labels[1:])
        return [[*point, *rest] for point, rest in zip(points, rests, strict=True)]
    headed = all(":" in part for part, label in zip(between, labels, strict=True) if label)
    are_classes = not all(labels[:-1]) or all(label[0] in "+-" for label in labels[:-1])
    if labels[0] and not labels[-1] and headed and are_classes:
        rows, heading = [], ""
        for point, label in zip(points, labels, strict=False):
            rows.append([*point, heading := label or heading])
        return rows
    raise BadInput("cannot tell each point's label: write them as in (3,3,+1), (1,1,-1)")


def _coordinates(tuples: list[str]) -> list[list[str]]:
    """Split each point into numbers. If semicolons separate them, as in (0,5; 2), 0,5 is 0.5."""
    parted = [[cell.strip() for cell in text.split(";") if cell.strip()] for text in tuples]
    cells = [cell for point in parted for cell in point if "," in cell]
    if min(map(len, parted)) > 1 and all(re.fullmatch(r"[-+±]?\d+,\d+", cell) for cell in cells):
        if len(cells) == len(parted) and all(len(p) == 2 and "," in p[0] for p in parted):
            raise BadInput(f"{cells[0]} could be one number or two: write 3.5, or 3, 5")
        return [[cell.replace(",", ".") for cell in point] for point in parted]
    return [[cell for part in point for cell in _cells(part)] for point in parted]


def _each_sign(row: list[str]) -> list[list[str]]:
    """Expand each ±. For example, (±1, 0, +1) gives (1, 0, +1) and (-1, 0, +1)."""
    signs = [cell.startswith("±") for cell in row]
    if signs.count(True) > _MOST_SIGNS or any(signs[-1:]):
        raise BadInput(f"± may stand before at most {_MOST_SIGNS} coordinates, and not a label")
    choices = ([cell[1:], f"-{cell[1:]}"] if cell.startswith("±") else [cell] for cell in row)
    return list(map(list, product(*choices)))
