"""Read Weka's ARFF format, dense or sparse. Lines are split into tokens as Weka splits them.

We use no library: SciPy reads no sparse rows and no strings, and liac-arff has no wheel.
"""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from qp_svm.data.limits import MAX_SMALL_CELLS, require_size
from qp_svm.errors import BadInput
from validation.readers.cells import COMMA, POINT, number
from validation.readers.dataset import Dataset, Hints, counted, quoted
from validation.readers.from_table import dataset_from_table
from validation.readers.id_columns import COUNTER_NAME, ID_NAME, PANDAS_INDEX
from validation.readers.label_column import LABEL_NAMES
from validation.readers.label_file import labels_apart
from validation.readers.source import Text
from validation.readers.table import Row, Table, gather

# Commas and spaces both separate tokens. Outside quotes, % starts a comment. A quote that is never
# closed gives an empty token.
_TOKEN = re.compile(r"""([^\s,{}%'"]+|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]|%.*)|['"].*""")
_DECLARATION = re.compile(r"\s*@(relation|attribute)\s", re.IGNORECASE)
_SPECIAL = re.compile(r"""[{}%'"]""")
_INDEX = re.compile(r"[0-9]{1,18}")
_ESCAPE = re.compile(r"\\(.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}
# These types have no list of values.
_OPEN_TYPES = ("numeric", "real", "integer", "string", "date")


def is_arff(text: Text) -> bool:
    return any(_DECLARATION.match(line) for _, line in text.head)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda found: _CONTROLS.get(found[1], found[1]), token[1:-1])


def _cells(tokens: list[str]) -> list[str]:
    return ["" if token == "?" else _unquoted(token) for token in tokens]


class Arff:
    """An ARFF file. The header is read at once, and the current line is kept for error messages."""

    def __init__(self, text: Text) -> None:
        self.number = 0
        self.current = ""
        self.names: dict[str, int] = {}  # Maps each attribute's name to its index.
        self.declared: dict[int, list[str]] = {}  # Maps an index to its {list of values}.
        self.strings: set[int] = set()  # These are the indexes of the attributes of type string.
        self.statements: Iterator[list[str]] = self._statements(text)
        for keyword, *rest in self.statements:
            if keyword.lower() == "@attribute" and len(rest) > 1:
                self._declare(*rest)
            elif keyword.lower() == "@data":
                if rest:
                    raise self.fault("the rows must start below @data")
                break
            elif keyword.lower() != "@relation":
                raise self.fault(f"expected @attribute or @data, not {quoted(self.current)}")
        if not self.names:
            raise BadInput("it declares no attribute")
        self.most_rows = text.count_below(self.number)
        first = next(self.statements, None)
        self.is_sparse = first is not None and first[0] == "{"
        self.statements = chain([first] if first else [], self.statements)

    def fault(self, cause: str) -> BadInput:
        return BadInput(f"line {self.number}: {cause}")

    def default(self, place: int) -> str:
        """Return the value that this attribute has when a sparse row leaves it out."""
        return self.declared.get(place, ["0"])[0]

    def rows(self) -> Iterator[tuple[Sequence[int], list[str]]]:
        """Yield each row's attribute indexes and its cells. A missing value, "?", becomes ""."""
        allowed = {place: {"", *values} for place, values in self.declared.items()}
        width = len(self.names)
        for tokens in self.statements:
            if "{" in tokens[1:]:
                raise self.fault(
                    "the row has a weight in braces, and weights are not read from ARFF"
                )
            places: Sequence[int] = range(width)
            nominal: Iterable[tuple[int, str]]
            if tokens[0] == "{":
                places, cells = self._indexes(tokens), _cells(tokens[2:-1:2])
                given = zip(places, cells, strict=True)
                nominal = ((place, cell) for place, cell in given if place in allowed)
            elif len(cells := _cells(tokens)) == width:
                nominal = ((place, cells[place]) for place in allowed)
            else:
                raise self.fault(f"{counted(len(cells), 'value')} for {width} attributes")
            for place, cell in nominal:
                if cell not in allowed[place]:
                    raise self.fault(f"{quoted(cell)} is not a value that its @attribute declares")
            yield places, cells

    def _statements(self, text: Text) -> Iterator[list[str]]:
        for self.number, line in text:
            self.current = line.strip()
            if _SPECIAL.search(line):
                tokens = [token for token in _TOKEN.findall(line) if token[:1] != "%"]
            else:  # Without special characters, split() gives the same tokens faster.
                tokens = line.replace(",", " ").split()
            if tokens[-1:] == [""]:
                raise self.fault("a quote is not closed")
            if tokens:
                yield tokens

    def _declare(self, name: str, kind: str, *rest: str) -> None:
        place = len(self.names)
        require_size(1, place)
        if self.names.setdefault(_unquoted(name), place) != place:
            raise self.fault("an earlier attribute has the same name")
        values = rest[:-1]
        if kind == "{" and values and rest[-1] == "}" and {"{", "}"}.isdisjoint(values):
            self.declared[place] = [_unquoted(token) for token in values]
        elif kind.lower() == "string":
            self.strings.add(place)
        elif kind.lower() not in _OPEN_TYPES:
            raise self.fault("the type must be numeric, string, date or a {list of values}")

    def _indexes(self, tokens: list[str]) -> list[int]:
        """Return the indexes in a sparse row. For {0 1.5, 3 yes}, they are [0, 3]."""
        words, width = tokens[1:-1:2], len(self.names)
        if tokens[-1] != "}" or len(tokens) % 2 or not all(map(_INDEX.fullmatch, words)):
            raise self.fault("a sparse row is pairs of an index and a value, in braces")
        indexes = [int(word) for word in words]
        if indexes != sorted(set(indexes)) or max(indexes, default=0) >= width:
            raise self.fault(f"the indexes must rise, and end at {width - 1} or below")
        if not self.strings.issubset(indexes):
            raise self.fault("a sparse row leaves out a string attribute, which has no default")
        return indexes


def dataset_from_arff(file: Arff, hints: Hints) -> Dataset:
    """Read the rows. In a large sparse file, attributes that are surely features stay sparse."""
    names = list(file.names)
    in_table = list(range(len(names)))
    if file.is_sparse and file.most_rows * len(names) > MAX_SMALL_CELLS:
        not_zero = [place for place in file.declared if number(file.default(place), POINT) != 0]
        in_table = sorted({*_may_have_a_role(names, hints), *not_zero, *file.strings})
    require_size(file.most_rows, len(in_table) - 1)
    slots, rest = {place: slot for slot, place in enumerate(in_table)}, _Entries()
    cells, lines = gather(_rows(file, slots, rest), len(slots))
    table = Table("ARFF", cells, lines, names, declared=file.declared, places=in_table)
    dataset = dataset_from_table(table, hints, labels_apart(hints, len(lines)))
    return dataset if len(slots) == len(names) else _with_the_rest(dataset, file, slots, rest)


def _may_have_a_role(names: list[str], hints: Hints) -> list[int]:
    """Return the indexes of the attributes that might be the label, the weights or an id."""
    asked = [name for name in (hints.own_label, hints.weights, *hints.ignored, *hints.kept) if name]
    named = {name.strip().casefold().removeprefix("@") for name in (*asked, *LABEL_NAMES, "x")}
    # Take enough attributes at each end that some remain after the options have removed theirs.
    ends = 2 + len(asked)
    return [
        place
        for place, name in enumerate(names)
        if not ends <= place < len(names) - ends
        or named & {name.casefold().removeprefix("@"), str(place + 1)}
        or any(pattern.fullmatch(name) for pattern in (PANDAS_INDEX, ID_NAME, COUNTER_NAME))
    ]


class _Entries:
    """The three arrays of a sparse (CSR) matrix that is built row by row."""

    def __init__(self) -> None:
        self.values, self.places, self.starts = array("d"), array("i"), array("i", [0])


def _rows(file: Arff, slots: dict[int, int], rest: _Entries) -> Iterator[Row]:
    """Yield each row's cells for the attributes in `slots`. Add its other values to `rest`."""
    defaults, width = [file.default(place) for place in slots], len(file.names)
    for places, cells in file.rows():
        if len(cells) == len(slots) == width:
            yield file.number, cells
            continue
        row = defaults.copy()
        for place, cell in zip(places, cells, strict=True):
            if place in slots:
                row[slots[place]] = cell
            elif COMMA in cell or not math.isfinite(value := number(cell, POINT)):
                name = quoted(list(file.names)[place])
                raise file.fault(f"{name} is {quoted(cell or '?')}, which is not a finite number")
            elif value:
                rest.values.append(value)
                rest.places.append(place)
        rest.starts.append(len(rest.values))
        require_size(len(rest.starts) - 1, width - 1, len(rest.values))
        yield file.number, row


def _with_the_rest(dataset: Dataset, file: Arff, slots: dict[int, int], rest: _Entries) -> Dataset:
    """Merge the features of `dataset` with those in `rest`, in the order of the file."""
    from scipy import sparse

    names = list(file.names)
    own = [file.names[name] for name in dataset.feature_names or ()]
    shape = len(dataset.X), len(names)
    narrow = sparse.coo_array(dataset.X.astype(float))
    X = sparse.csr_array((rest.values, rest.places, rest.starts), shape)
    X += sparse.csr_array((narrow.data, (narrow.row, np.take(own, narrow.col))), shape)
    features = sorted((set(range(len(names))) - slots.keys()).union(own))
    return replace(dataset, X=X[:, features], feature_names=[names[place] for place in features])
