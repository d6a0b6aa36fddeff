"""Copy the numbers that a variable holds at this moment, from any kind of container.

A snapshot is an int, a float, or an array as (shape, float64 bytes). Taking one runs none of the
solver's own code.
"""

from __future__ import annotations

import math
import sys
from array import array
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

MAX_CELLS = 2500  # enough for the constraint matrix of a small case's primal QP
_MAX_DEPTH = 3
_ARRAY_LIBRARIES = ("cvxopt", "pandas", "torch")


def snapshot(value: Any, depth: int = 0) -> Any:
    """Return a snapshot of the value, or None if it is not numbers or is too large."""
    kind = type(value)
    if kind is float:
        return value
    if issubclass(kind, np.ndarray):
        if value.size > MAX_CELLS or value.dtype.kind not in "biuf":
            return None
        return value.shape, np.asarray(value, dtype=float).tobytes()
    if issubclass(kind, (int, np.integer, np.bool_)):
        return int(value) if -(2**63) < int(value) < 2**63 else None
    if issubclass(kind, (float, np.floating, Fraction, Decimal)):
        return float(value)
    if issubclass(kind, dict) and value and len(value) <= MAX_CELLS:  # {row: value}
        if all(isinstance(key, (int, np.integer)) and 0 <= key < MAX_CELLS for key in value):
            return _of_list([dict.get(value, key) for key in range(max(value) + 1)], depth)
    elif issubclass(kind, (list, tuple, array)):
        return _of_list(value, depth)
    elif kind.__module__.partition(".")[0] in _ARRAY_LIBRARIES:
        return _of_library_array(value)
    return None


def _of_list(items: Any, depth: int) -> Any:
    if not 0 < len(items) <= MAX_CELLS or depth == _MAX_DEPTH:
        return None
    if set(map(type, items)) <= {float, int, np.float64}:
        return (len(items),), array("d", items).tobytes()
    shapes, cells = set(), []
    for item in items:
        part = math.nan if item is None else snapshot(item, depth + 1)
        if part is None:
            return None
        shape, data = part if type(part) is tuple else ((), array("d", [part]).tobytes())
        shapes.add(shape if len(data) != 8 else ())  # a 1 × 1 matrix is a number
        cells.append(data)
    data = b"".join(cells)
    fits = len(shapes) == 1 and len(data) <= 8 * MAX_CELLS
    return ((len(items), *shapes.pop()), data) if fits else None


def _of_library_array(value: Any) -> Any:
    name = type(value).__name__
    if name == "spmatrix":
        value = sys.modules["cvxopt"].matrix(value)
    elif name in ("Tensor", "Parameter"):
        value = value.detach().cpu()
    elif name not in ("matrix", "Series", "DataFrame"):
        return None
    return snapshot(np.asarray(value))


def plain(taken: Any) -> Any:
    """Convert a snapshot to plain data: a number, or (shape, list of floats)."""
    return (tuple(taken[0]), array("d", taken[1]).tolist()) if type(taken) is tuple else taken
