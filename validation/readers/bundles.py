"""Read files of named arrays ("bundles"): NumPy's .npy and .npz, and MATLAB's .mat.

Sizes are checked before an array is loaded. Pickled objects are never loaded.
"""

import math
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from qp_svm.data.limits import require_size
from qp_svm.errors import BadInput
from validation.readers import matlab
from validation.readers.dataset import listed, quoted
from validation.readers.source import chunks, require_bytes, starts_with
from validation.readers.table import Column, column_of

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Bundle:
    format: str
    shapes: dict[str, Shape]
    read: Callable[[str], Any]
    sparse: Collection[str] = ()  # These arrays may be sparse.
    unread: Collection[str] = ()  # These are MATLAB objects, which SciPy cannot read.

    def load(self, name: str, kinds: str) -> Any:
        """Load an array. `kinds` lists the allowed `dtype.kind` letters, such as "f" for floats."""
        shape = self.shapes[name]
        if name in self.unread:
            raise BadInput(
                f"{quoted(name)} is a MATLAB string, table or other object, which cannot be read: "
                "convert it with double, cellstr or table2array"
            )
        if len(shape) not in (1, 2) or min(shape) < 1:
            raise BadInput(f"{quoted(name)} has the shape {shape}, not rows by columns")
        require_size(shape[0], math.prod(shape[1:]), 0 if name in self.sparse else None)
        with damage_reported(self.format):
            array = self.read(name)
        if array.dtype.kind not in kinds:
            what = "a structure" if array.dtype.names else f"{array.dtype} values"
            raise BadInput(f"{quoted(name)} holds {what}, and not plain numbers")
        return array

    def vectors(self, length: int) -> list[str]:
        """Return the names of the arrays that are one row or one column of this length."""
        fitting = ((length,), (length, 1), (1, length))
        return [name for name, shape in self.shapes.items() if shape in fitting]

    def column(self, name: str, length: int, what: str, title: str = "") -> Column:
        if name not in (*self.vectors(length), *self.unread):
            raise BadInput(f"{quoted(name)} is not an array of {length:,} {what}: {self.contents}")
        values = self.load(name, "biufSU")
        with damage_reported(self.format):
            values = values.toarray() if hasattr(values, "toarray") else values
            return column_of(values, title or f"the array {quoted(name)}")

    @property
    def contents(self) -> str:
        arrays = [f"{quoted(name)} {shape}" for name, shape in self.shapes.items()]
        return f"it has {listed(arrays, 12)}"


def open_bundle(stream: BinaryIO) -> Bundle | None:
    """Open a .npy, .npz or .mat file. Return None if the file has another format."""
    if starts_with(stream, b"\x93NUMPY"):
        opener: Callable[[BinaryIO], Bundle | None] = _npy
    elif starts_with(stream, b"PK\x03\x04"):
        opener = _npz
    elif matlab.is_mat(stream):
        opener = _mat
    else:
        return None
    for _ in chunks(stream):  # `chunks` raises an error if the file is too large.
        pass
    return opener(stream)


@contextmanager
def damage_reported(format: str) -> Iterator[None]:
    """Turn any error into `BadInput`. The libraries raise many kinds for a damaged file."""
    try:
        yield
    except (BadInput, MemoryError):
        raise
    except Exception as error:
        raise BadInput(f"the .{format} file is damaged or cut short ({error})") from None


def _npy(stream: BinaryIO) -> Bundle:
    with damage_reported("npy"):
        shape, _ = _header(stream, "the array")
    return Bundle("npy", {"the array": shape}, lambda name: _array(stream, name))


def _npz(stream: BinaryIO) -> Bundle | None:
    with damage_reported("npz"):
        archive = zipfile.ZipFile(stream)
        members = {
            name[:-4]: archive.open(name) for name in archive.namelist() if name.endswith(".npy")
        }
        shapes = {name: _header(member, name)[0] for name, member in members.items()}
    if "indptr" in shapes:
        raise BadInput("it is a SciPy sparse matrix: save it as LIBSVM text, with its labels")
    return Bundle("npz", shapes, lambda name: _array(members[name], name)) if shapes else None


def _header(file: IO[bytes], name: str) -> tuple[Shape, np.dtype]:
    file.seek(0)
    if npy.read_magic(file) != (1, 0):  # Later versions are for headers larger than 64 kB.
        raise BadInput(f"{quoted(name)} is not a plain array of numbers")
    shape, _, dtype = npy.read_array_header_1_0(file)
    return shape, dtype


def _array(file: IO[bytes], name: str) -> np.ndarray:
    shape, dtype = _header(file, name)
    if dtype.hasobject:
        raise BadInput(
            f"{quoted(name)} holds Python objects, which are never unpickled: "
            "convert it with astype(float)"
        )
    require_bytes(math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _mat(stream: BinaryIO) -> Bundle:
    with damage_reported("mat"):
        variables = matlab.read_apart(stream)

    def read(name: str) -> Any:
        array = variables[name]["array"]
        return matlab.read_apart(stream, name)[name]["array"] if array is None else array

    shapes = {name: variable["shape"] for name, variable in variables.items()}
    kinds = {name: variable["kind"] for name, variable in variables.items()}
    # SciPy calls a sparse array of logicals "logical".
    sparse = [name for name in kinds if kinds[name] in ("sparse", "logical")]
    return Bundle("mat", shapes, read, sparse, [name for name in kinds if kinds[name] == "opaque"])
