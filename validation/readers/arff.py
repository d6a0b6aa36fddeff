"""Weka's ARFF, dense or sparse.

The rows go through the CSV reader: scipy.io.arff drops a long row's extra cells without a word,
and takes neither sparse rows nor labels outside ASCII.
"""

import re
from collections.abc import Iterator

from qp_svm.errors import BadInput
from qp_svm.limits import require_size
from validation.readers.dataset import quoted
from validation.readers.delimited import split
from validation.readers.source import Line, Text
from validation.readers.table import Row, Table, gather

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S.*)""", re.IGNORECASE)


def _statements(text: Text) -> Iterator[Line]:
    return ((n, line.strip()) for n, line in text if not line.lstrip().startswith("%"))


def is_arff(text: Text) -> bool:
    _, first = next(_statements(text), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(text: Text) -> Table:
    statements = _statements(text)
    names: list[str] = []
    defaults: list[str] = []  # what a sparse row means by leaving the attribute out
    for number, line in statements:
        if line.lower().startswith("@data"):
            if line[5:].partition("%")[0].strip():
                raise BadInput(f"line {number}: the rows must start below @data")
            break
        if match := _ATTRIBUTE.fullmatch(line):
            name, kind = match.groups()
            names.append(name.strip("'\""))
            nominal = kind.startswith("{")
            defaults.append(_cells(kind[1:].partition("}")[0] + ",")[0] if nominal else "0")
            require_size(1, len(names) - 1)
        elif not line.lower().startswith("@relation"):
            raise BadInput(f"line {number}: expected @attribute or @data, not {quoted(line)}")
    if len(names) < 2:
        raise BadInput("it needs a feature attribute beside the label")
    rows = (_row(number, line, defaults) for number, line in statements)
    return Table("ARFF", *gather(rows, len(names), text.count - len(names)), names)


def _cells(line: str) -> list[str]:
    separator = "," if "," in line else " "
    return split(line, separator, '"' if '"' in line else "'")


def _row(number: int, line: str, defaults: list[str]) -> Row:
    line = re.sub(r"\s%[^'\"]*$", "", line).strip()
    if not line.startswith("{"):
        return number, _cells(line)
    if not line.endswith("}") or line.count("{") > 1:
        raise BadInput(f"line {number}: a sparse row is one pair of braces, with no weight")
    row, previous = list(defaults), -1
    for entry in line[1:-1].split(",") if line[1:-1].strip() else []:
        match = re.fullmatch(r"\s*([0-9]{1,9})\s+(\S.*?)\s*", entry)
        if not match or not previous < int(match[1]) < len(row):
            raise BadInput(f"line {number}: {quoted(entry)} is not a rising index and its value")
        previous = int(match[1])
        row[previous] = match[2].strip("'\"")
    return number, row
