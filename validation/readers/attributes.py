"""From ARFF's attributes to features and labels. Those of a large sparse file stay sparse."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qp_svm.data.limits import MAX_SMALL_CELLS, require_size
from validation.readers import roles
from validation.readers.arff import Arff
from validation.readers.cells import COMMA, POINT, number
from validation.readers.columns import dataset_from_table
from validation.readers.dataset import Dataset, Hints, quoted
from validation.readers.label_file import labels_apart
from validation.readers.table import Row, Table, gather


def dataset_from_arff(file: Arff, hints: Hints) -> Dataset:
    """Only the attributes that may be something else than a feature need to be read as a table."""
    names = list(file.names)
    in_table = list(range(len(names)))
    if file.is_sparse and file.most_rows * len(names) > MAX_SMALL_CELLS:
        not_zero = [place for place in file.declared if number(file.default(place), POINT) != 0]
        in_table = sorted({*roles.may_have_a_role(names, hints), *not_zero, *file.strings})
    require_size(file.most_rows, len(in_table) - 1)
    slots, rest = {place: slot for slot, place in enumerate(in_table)}, _Entries()
    cells, lines = gather(_rows(file, slots, rest), len(slots))
    table = Table("ARFF", cells, lines, names, declared=file.declared, slots=slots)
    dataset = dataset_from_table(table, hints, labels_apart(hints, len(lines)))
    return dataset if len(slots) == len(names) else _with_the_rest(dataset, file, slots, rest)


class _Entries:
    """The three arrays of a CSR matrix, as they grow."""

    def __init__(self) -> None:
        self.values, self.places, self.starts = array("d"), array("i"), array("i", [0])


def _rows(file: Arff, slots: dict[int, int], rest: _Entries) -> Iterator[Row]:
    """The table's cells. The other attributes' values go into `rest`."""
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
    """Put the table's features back among the others, in the file's order."""
    from scipy import sparse

    names = list(file.names)
    own = [file.names[name] for name in dataset.feature_names or ()]
    shape = len(dataset.X), len(names)
    narrow = sparse.coo_array(dataset.X.astype(float))
    X = sparse.csr_array((rest.values, rest.places, rest.starts), shape)
    X += sparse.csr_array((narrow.data, (narrow.row, np.take(own, narrow.col))), shape)
    features = sorted((set(range(len(names))) - slots.keys()).union(own))
    return replace(dataset, X=X[:, features], feature_names=[names[place] for place in features])
