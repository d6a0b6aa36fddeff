"""Check the labels of the rows, and the weights of the rows and of the classes."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import Indices, Numbers, one_per_row, read_scalar, read_vector
from qp_svm.data.limits import MAX_CLASSES
from qp_svm.errors import BadInput


def read_labels(values: Any, n_rows: int) -> tuple[Indices, tuple[Any, ...]]:
    """Return each row's index in the sorted list of classes, and that list."""
    labels = one_per_row(values, n_rows, "y").tolist()
    for row, label in enumerate(labels, 1):
        if label is None or (isinstance(label, float) and not np.isfinite(label)):
            raise BadInput(f"y has no label in row {row}: found {label}")
    try:
        classes = sorted(set(labels))
    except TypeError:
        raise BadInput("y mixes labels that cannot be sorted, or has missing ones") from None
    if len(classes) == 1:
        raise BadInput(f"y must hold two classes, and has only one: {reprlib.repr(classes)}")
    measured = len(classes) > 2 and any(isinstance(c, float | Fraction) and c % 1 for c in classes)
    if measured or len(classes) > MAX_CLASSES:
        what = "fractional values" if measured else f"classes, and the limit is {MAX_CLASSES}"
        raise BadInput(
            f"y has {len(classes):,} {what}: {reprlib.repr(classes)}; "
            "for regression, set svm to epsilon-svr or nu-svr"
        )
    places = {label: place for place, label in enumerate(classes)}
    return np.array([places[label] for label in labels]), tuple(classes)


def read_weights(values: Any, n_rows: int) -> Numbers:
    weights = read_vector(values, n_rows, "sample_weight")
    if (negative := np.flatnonzero(weights.given < 0)).size:
        raise BadInput(f"sample_weight is negative in row {negative[0] + 1}")
    return weights


def read_class_weight(
    given: Any, places: Indices, classes: tuple[Any, ...], weights: Numbers | None
) -> dict[Any, Fraction]:
    """Return the weight of each class. "balanced" gives every class the same total weight."""
    if isinstance(given, str) and given == "balanced":
        row_weights = np.ones(len(places), dtype=object) if weights is None else weights.exact()
        totals = [Fraction(row_weights[places == place].sum()) for place in range(len(classes))]
        mean = sum(totals) / Fraction(len(classes))
        return {label: mean / (total or 1) for label, total in zip(classes, totals, strict=True)}
    if not isinstance(given, Mapping):
        raise BadInput(f"class_weight is 'balanced' or a dictionary, not {reprlib.repr(given)}")
    factors = dict.fromkeys(classes, Fraction(1))
    for key, value in given.items():
        label = _class_named(key, classes)
        factors[label] = read_scalar(value, f"the weight of class {label}")
        if factors[label] < 0:
            raise BadInput(f"the weight of class {label} is negative")
    return factors


def _class_named(key: Any, classes: tuple[Any, ...]) -> Any:
    """Return the class that `key` names. JSON and the command line give class 1 as the text "1"."""
    if key in classes:
        return key
    for label in classes:
        try:
            if read_scalar(key, "") == read_scalar(label, ""):
                return label
        except BadInput:
            continue
    raise BadInput(f"class_weight names {key!r}, and the classes are {reprlib.repr(classes)}")
