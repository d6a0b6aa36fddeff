"""Decide which of a file's named arrays are the features, the labels and the weights."""

import math
from typing import Any

import numpy as np

from qp_svm.data.limits import require_size
from qp_svm.errors import BadInput
from validation.readers.bundles import Bundle, Shape
from validation.readers.classes import read_labels
from validation.readers.dataset import Dataset, Hints, listed, quoted
from validation.readers.from_table import dataset_from_table
from validation.readers.label_column import LABEL_NAMES
from validation.readers.label_file import labels_apart, labels_in_arrays
from validation.readers.table import TEXT, Table

_FEATURE_NAMES = ("x", "data", "features")


def dataset_from_arrays(bundle: Bundle, hints: Hints) -> Dataset:
    arrays = [name for name, shape in bundle.shapes.items() if math.prod(shape) != 1]
    all_features = hints.labels is not None or hints.says_no_label
    names_an_array = {hints.own_label, *hints.ignored} & bundle.shapes.keys()
    # An object that we cannot read may hold the labels, so do not assume that the last column does.
    is_table = len(arrays) == 1 and not names_an_array and (hints.label or not bundle.unread)
    if is_table and (hints.ignored or hints.weights or not all_features):
        return _from_one_table(bundle, arrays[0], hints)
    return _from_several(bundle, hints)


def _from_several(bundle: Bundle, hints: Hints) -> Dataset:
    ignored = [name.strip() for name in hints.ignored]
    for name in filter(None, (*ignored, hints.own_label, hints.weights)):
        if name not in bundle.shapes:
            raise BadInput(f"there is no array {quoted(name)}: {bundle.contents}")
    X_name = _features(bundle, hints, {*ignored, hints.own_label, hints.weights})
    X = _matrix(bundle, X_name)
    n, used = X.shape[0], {X_name, hints.weights}
    label = labels_apart(hints, n)
    if hints.holds_labels:
        y_name = hints.label or labels_in_arrays(bundle, n, {*used, *ignored})
        if X.shape[1] != n and y_name in bundle.vectors(X.shape[1]):
            raise BadInput(
                f"{quoted(X_name)} {X.shape} is features × rows, since {quoted(y_name)} has "
                f"{X.shape[1]:,} labels: transpose it, so that each row is a point"
            )
        label = bundle.column(y_name, n, "labels")
        used.add(y_name)
    unused = [quoted(name) for name in bundle.shapes if name not in used]
    notes = [f"features: the array {quoted(X_name)}", f"left out {listed(unused)}"]
    dataset = Dataset(X, read_labels(label, hints), bundle.format, notes=notes if unused else [])
    if hints.weights is None:
        return dataset
    return bundle.column(hints.weights, n, "weights").as_weights_of(dataset)


def _from_one_table(bundle: Bundle, name: str, hints: Hints) -> Dataset:
    values = bundle.load(name, "biufU")
    require_size(values.shape[0], math.prod(values.shape[1:]))
    values = values.toarray() if hasattr(values, "toarray") else values
    values = values.astype(int) if values.dtype == bool else values
    n = len(values)
    table = Table(bundle.format, values.reshape(n, -1).astype(TEXT), range(1, n + 1))
    if others := [quoted(other) for other in bundle.shapes if other != name]:
        table.notes.append(f"left out {listed(others)}")
    return dataset_from_table(table, hints, labels_apart(hints, n))


def _features(bundle: Bundle, hints: Hints, taken: set[str | None]) -> str:
    """Return the name of the features' array: X, data or features; or else the only 2-D array.

    If --label names an array, only arrays of the same length are considered.
    """
    shapes = {name: shape for name, shape in bundle.shapes.items() if name not in taken and shape}
    if hints.own_label is not None and hints.own_label not in bundle.unread:
        shapes = _of_length(math.prod(bundle.shapes[hints.own_label]), shapes)
    tables = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    named = [name for name in shapes if name.lower() in _FEATURE_NAMES]
    # The labels y_test may belong to another array than X.
    if (hints.own_label or "y").lower() not in LABEL_NAMES:
        named = list(dict.fromkeys(named + tables))
    found = named or tables or list(shapes)
    if not found:
        raise BadInput(f"no array has a row for each label: {bundle.contents}")
    if len(found) > 1:
        raise BadInput(
            f"cannot tell which array holds the features: {bundle.contents}; name the labels' "
            "array with --label, and leave out other arrays of its length with --ignore"
        )
    return found[0]


def _of_length(n: int, shapes: dict[str, Shape]) -> dict[str, Shape]:
    """Return the arrays with n rows, or else those with n columns (refused later as transposed)."""
    fitting = {name: shape for name, shape in shapes.items() if shape[0] == n}
    return fitting or {name: shape for name, shape in shapes.items() if n in shape}


def _matrix(bundle: Bundle, name: str) -> Any:
    X = bundle.load(name, "biuf")
    if hasattr(X, "tocoo"):
        entries = X.tocoo()
        X, faults = X.tocsr(), np.transpose(entries.coords)[~np.isfinite(entries.data)]
    else:
        X = X.reshape(len(X), -1)
        faults = np.argwhere(~np.isfinite(X))
    if len(faults):
        row, column = faults[0]
        raise BadInput(f"row {row + 1}, column {column + 1}: {X[row, column]} is not finite")
    return X
