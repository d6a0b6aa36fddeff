"""Messages to and from the solver's process, which may have other versions of Python and NumPy.

A message is a length, followed by a pickle. NumPy's and SciPy's own pickles refer to private
modules that differ between versions. So we send an array as its type, shape and bytes.
"""

from __future__ import annotations

import copyreg
import io
import pickle
import struct
from typing import IO, Any

import numpy as np

# The worker's first line. A launcher or a site hook may have printed others before it.
GREETING = b"qp-svm worker\n"
_PROTOCOL = 4  # every Python since 3.4 reads this
_LENGTH = struct.Struct("<Q")


def pack(message: Any) -> bytes:
    packed = io.BytesIO()
    pickler = pickle.Pickler(packed, _PROTOCOL)
    pickler.dispatch_table = _Reducers(copyreg.dispatch_table)
    pickler.dump(message)
    return packed.getvalue()


def unpack(packed: bytes) -> Any:
    return _Unpickler(io.BytesIO(packed)).load()


def write(stream: IO[bytes], packed: bytes) -> None:
    stream.write(_LENGTH.pack(len(packed)))
    stream.write(packed)
    stream.flush()


def read(stream: IO[bytes]) -> bytes:
    """Raises EOFError if the other side has gone."""
    (length,) = _LENGTH.unpack(_exactly(stream, _LENGTH.size))
    return _exactly(stream, length)


def _exactly(stream: IO[bytes], count: int) -> bytes:
    if len(data := stream.read(count)) < count:
        raise EOFError
    return data


class _Reducers(dict):
    def __missing__(self, kind: type) -> Any:
        if issubclass(kind, (np.ndarray, np.generic)):
            return _reduce_array
        if kind.__module__.startswith("scipy.sparse") and hasattr(kind, "tocsr"):
            return _reduce_sparse
        raise KeyError(kind)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Map this module's name, which is different in the two processes."""
        is_this = module in ("validation.portable.wire", "_qp_svm.wire")
        return super().find_class(__name__ if is_this else module, name)


def _reduce_array(value: Any) -> Any:
    array = np.asarray(value)
    cells = array.ravel().tolist() if array.dtype.hasobject else array.tobytes()
    return _array, (cells, array.dtype.str, array.shape, isinstance(value, np.generic))


def _array(cells: Any, dtype: str, shape: tuple[int, ...], is_scalar: bool) -> Any:
    if isinstance(cells, list):
        return np.array(cells, dtype).reshape(shape)
    array = np.ndarray(shape, dtype, cells).copy()
    return array[()] if is_scalar else array


def _reduce_sparse(value: Any) -> Any:
    rows = value.tocsr()
    return _sparse, (rows.data, rows.indices, rows.indptr, rows.shape)


def _sparse(data: np.ndarray, indices: np.ndarray, ends: np.ndarray, shape: tuple[int, int]) -> Any:
    """Rebuild a sparse matrix.

    Without SciPy it is made dense, since the solver cannot need sparse.
    """
    try:
        from scipy import sparse
    except ImportError:
        dense = np.zeros(shape)
        dense[np.repeat(np.arange(shape[0]), np.diff(ends)), indices] = data
        return dense
    return getattr(sparse, "csr_array", sparse.csr_matrix)((data, indices, ends), shape)
