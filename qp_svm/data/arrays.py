"""Turn the user's data into checked arrays.

Keep the exact values too, if floats would lose them.
"""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qp_svm.data.limits import MAX_MAGNITUDE, MAX_SMALL_CELLS, require_size
from qp_svm.data.matrices import Matrix, is_sparse
from qp_svm.data.numerals import to_fraction
from qp_svm.errors import BadInput

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Objects = NDArray[Any]  # An array of exact numbers.
Vector = NDArray[Any]  # An array of floats or of exact numbers.

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array of floats. If the user gave fractions or text, the exact values are kept too."""

    floats: Matrix
    fractions: Objects | None = None

    @property
    def given(self) -> NDArray[Any]:
        """The fractions if there are any, or else the floats."""
        return self.floats if self.fractions is None else self.fractions

    def distinct(self) -> tuple[list[tuple[int, int]], Indices]:
        """Return a list of (numerator, denominator), and each stored cell's index in that list."""
        if self.fractions is not None:
            places = np.arange(self.floats.size).reshape(self.floats.shape)
            return [value.as_integer_ratio() for value in self.fractions.flat], places
        stored = self.floats.data if is_sparse(self.floats) else self.floats
        values = np.unique(stored)
        ratios = [Decimal(repr(value)).as_integer_ratio() for value in values.tolist()]
        return ratios, np.searchsorted(values, stored)

    def exact(self) -> Objects:
        """Return the values as a dense array of Fractions. The float 0.1 means 1/10."""
        if is_sparse(self.floats):
            require_size(*self.floats.shape)
            return Numbers(self.floats.toarray()).exact()
        ratios, places = self.distinct()
        return np.array([Fraction(*ratio) for ratio in ratios], dtype=object)[places]


def read_matrix(values: Any, name: str, may_be_sparse: bool = True) -> Numbers:
    """Read a table of finite numbers, with a row for each point. A large sparse one stays sparse.

    In this file, `name` is the word that an error message uses for the values, such as "X".
    """
    shape: Any = getattr(values, "shape", ())
    if len(shape) == 2:
        if may_be_sparse and hasattr(values, "tocsr") and shape[0] * shape[1] > MAX_SMALL_CELLS:
            return _read_sparse(values, name)
        require_size(*shape)
    array = _as_array(values.toarray() if hasattr(values, "toarray") else values, name)
    if array.ndim != 2:
        hint = "; for one feature, use reshape(-1, 1)" if array.ndim == 1 and array.size else ""
        raise BadInput(f"{name} must be a table of rows × features, not shape {array.shape}{hint}")
    require_size(*array.shape)
    return _read_numbers(array, name)


def read_vector(values: Any, n_rows: int, name: str) -> Numbers:
    """Read one finite number for each row."""
    return _read_numbers(one_per_row(values, n_rows, name), name)


def read_positive(value: Any, name: str) -> Fraction:
    number = read_scalar(value, name)
    if number <= 0:
        raise BadInput(f"{name} must be positive, not {float(number):g}")
    if number < 1 / MAX_MAGNITUDE:
        raise BadInput(f"{name} is too small: the limit is {1 / MAX_MAGNITUDE:g}")
    return number


def read_scalar(value: Any, name: str) -> Fraction:
    try:
        number = to_fraction(value)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
    if abs(number) > MAX_MAGNITUDE:
        raise BadInput(f"{name} is too large: the limit is {MAX_MAGNITUDE:g}")
    return number


def entry_rounding(K: Floats) -> float:
    """Estimate the relative rounding error in K's entries. It is larger if K came from float32."""
    # Values from float32 fit in 24 bits. Simple values such as 3 or 0.5 also fit, but their last 4
    # bits are zero.
    significands = np.frexp(K)[0] * 2**24
    was_float32 = (significands % 1 == 0).all() and (significands % 16 != 0).any()
    return 4 * float(np.finfo(np.float32).eps) if was_float32 else 1e3 * EPSILON


def require_symmetric(K: Floats) -> None:
    asymmetry = np.abs(K - K.T)
    i, j = np.unravel_index(asymmetry.argmax(), K.shape)
    if asymmetry[i, j] and asymmetry[i, j] > entry_rounding(K) * np.abs(K).max():
        raise BadInput(
            f"the Gram matrix is not symmetric: row {i + 1}, column {j + 1} holds {K[i, j]}, "
            f"but row {j + 1}, column {i + 1} holds {K[j, i]}"
        )


def _read_sparse(values: Any, name: str) -> Numbers:
    from scipy.sparse import csr_array

    require_size(values.shape[0], values.shape[1], values.nnz)
    if values.dtype.kind not in "biuf":
        raise BadInput(f"{name} must hold real numbers, not {values.dtype}")
    X = csr_array(values, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    if (bad := np.flatnonzero(~(np.abs(X.data) <= MAX_MAGNITUDE))).size:
        row = np.searchsorted(X.indptr, bad[0], side="right")
        read_scalar(X.data[bad[0]], f"{name}, row {row}, column {X.indices[bad[0]] + 1}")  # raises
    # scikit-learn's LIBSVM needs 32-bit indices. Our size limits ensure that they fit.
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    X.data.flags.writeable = False
    return Numbers(X)


def _as_array(values: Any, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise BadInput(f"the rows of {name} differ in length") from None
    if np.ma.is_masked(values):
        raise BadInput(f"{name} has masked (missing) values")
    # NumPy turns numbers into text if they are mixed with text, and rounds long integers that are
    # mixed with floats. An array of objects avoids both.
    if array.dtype.kind == "U":
        return np.asarray(values, dtype=object)
    if array.dtype.kind == "f" and not isinstance(values, np.ndarray) and _is_long(array):
        by_column = values.astype(object) if hasattr(values, "columns") else values
        return np.asarray(by_column, dtype=object)
    return array


def _is_long(array: NDArray[Any]) -> bool:
    """Whether any value is at least 2⁵³ in size. Above that, float64 skips some whole numbers."""
    return bool(max(-float(array.min(initial=0)), float(array.max(initial=0))) >= 2**53)


def one_per_row(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    """Turn a list, a row or a column of `n_rows` values of any type into a flat array."""
    array = _as_array(values, name)
    if array.shape not in {(n_rows,), (n_rows, 1), (1, n_rows)}:
        raise BadInput(f"{name} must have one value for each of {n_rows} rows, not {array.shape}")
    return array.reshape(n_rows)


def _read_numbers(array: NDArray[Any], name: str) -> Numbers:
    def place(index: Any) -> str:
        column = f", column {index[1] + 1}" if array.ndim == 2 else ""
        return f"{name}, row {index[0] + 1}{column}"

    if array.dtype.kind not in "biufO":
        raise BadInput(f"{name} must hold real numbers, not {array.dtype}")
    fractions = None
    if array.dtype.kind == "O" or (array.dtype.kind in "iu" and _is_long(array)):
        fractions = np.empty(array.shape, dtype=object)
        for index, value in np.ndenumerate(array):
            fractions[index] = read_scalar(value, place(index))
        array = fractions
    floats = np.array(array, dtype=np.float64, order="C")
    if not -MAX_MAGNITUDE <= floats.min(initial=0) <= floats.max(initial=0) <= MAX_MAGNITUDE:
        index = tuple(np.argwhere(~(np.abs(floats) <= MAX_MAGNITUDE))[0])
        read_scalar(floats[index], place(index))  # This raises an error that names the cause.
    floats += 0.0  # −0.0 becomes 0.0, so that equal rows have equal bytes
    floats.flags.writeable = False
    return Numbers(floats, fractions)
