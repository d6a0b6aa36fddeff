"""Convert numbers in any container (lists, tensors, sparse matrices) to NumPy arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

MAX_DENSE_CELLS = 100_000_000


def to_array(value: Any) -> np.ndarray:
    """Return an array. Integers and booleans keep their type, and other numbers become float64.

    Raises ValueError if the value is not numbers.
    """
    if hasattr(value, "toarray") and math.prod(value.shape) > MAX_DENSE_CELLS:
        raise ValueError("is too large a sparse matrix")
    for method in ("toarray", "detach"):  # SciPy's sparse matrices, PyTorch's tensors
        if hasattr(value, method):
            value = getattr(value, method)()
    if hasattr(value, "is_affine"):  # a CVXPY expression
        value = value.value
    if _is_list_with_some_boxed(value):
        value = [np.asarray(item).item() for item in value]
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise ValueError("is not a rectangular array of numbers") from None
    if array.dtype.kind in "biuf":
        return array.astype(float) if array.dtype.kind == "f" else array.copy()
    return np.array([_to_float(item) for item in array.ravel().tolist()]).reshape(array.shape)


def to_points(value: Any) -> Any:
    """Return rows of data as float64. A large sparse matrix stays sparse."""
    if hasattr(value, "tocsr") and math.prod(value.shape) > 2**22:
        return value.tocsr().astype(float)
    return to_array(value).astype(float)


def to_labels(value: Any) -> np.ndarray:
    """Return labels as floats if possible, and otherwise as strings."""
    try:
        return to_array(value).astype(float)
    except ValueError:
        return np.asarray(value, dtype=str)


def is_vector(array: np.ndarray) -> bool:
    """Whether it is a number, a list, a row or a column."""
    return array.size == max(array.shape, default=1) > 0


def _is_list_with_some_boxed(value: Any) -> bool:
    """Return True for a list that mixes numbers with 1 × 1 matrices.

    This happens when α starts as [0] * n and is updated with `np.matrix` values.
    """
    if not isinstance(value, list) or len(value) <= 2:  # it may be [w, b]
        return False
    boxed = [item for item in value if not isinstance(item, (int, float, np.number))]
    are_single = all(isinstance(item, np.ndarray) and item.size == 1 for item in boxed)
    return are_single and 0 < len(boxed) < len(value)


def _to_float(item: Any) -> float:
    if item is None:  # how JSON writers spell NaN
        return math.nan
    try:
        if isinstance(item, str) and "/" in item:
            numerator, denominator = item.split("/")
            return _integer(numerator) / _integer(denominator)
        number = float(item)
    except (ValueError, TypeError, ArithmeticError):
        what = repr(item[:40]) if isinstance(item, str) else f"a value ({type(item).__name__})"
        raise ValueError(f"holds {what} that is not a number in float64's range") from None
    if math.isinf(number) and isinstance(item, str) and "inf" not in item.lower():
        raise ValueError(f"holds {item[:40]!r}, which is beyond float64's range")
    return number


def _integer(text: str) -> int:
    """Return int(text), even past Python's limit of 4,300 digits.

    Exact answers can be that long.
    """
    if len(text) <= 4000:
        return int(text)
    half = len(text) // 2
    high, low = _integer(text[:-half]), _integer(text[-half:])
    return high * 10**half + (-low if text.lstrip().startswith("-") else low)
