"""Tell a file's format from its content, and hand it to that format's reader."""

import gzip
import zlib
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from qp_svm.errors import BadInput
from validation.readers.arff import is_arff, read_arff
from validation.readers.columns import dataset_from_table
from validation.readers.dataset import Dataset, Hints
from validation.readers.delimited import read_delimited
from validation.readers.libsvm import is_libsvm, read_libsvm
from validation.readers.npz import read_npz
from validation.readers.source import Text, open_bytes, starts_with

_NOT_READ = {
    b"BZh9": "compressed with bzip2: decompress it",
    b"\xfd7zXZ": "compressed with xz: decompress it",
    b"\x93NUMPY": "a .npy array: save it with numpy.savez(file, X=X, y=y)",
    b"\xd0\xcf\x11\xe0": "an Excel workbook: save it as CSV",
    b"MATLAB 5": "a MATLAB file: save it as CSV",
    b"PAR1\x15": "a Parquet file: save it as CSV",
}


def read_data(path: str | Path, hints: Hints | None = None) -> Dataset:
    """Read a data file. Raises `BadInput`, or `OSError` if the file cannot be opened."""
    try:
        with open_bytes(Path(path)) as stream:
            return _read(stream, hints or Hints())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: the compressed data is damaged or cut short ({error})") from None
    except BadInput as error:
        error.args = (f"{path}: {error}",)
        raise


def _read(stream: BinaryIO, hints: Hints) -> Dataset:
    for signature, what in _NOT_READ.items():
        if starts_with(stream, signature):
            raise BadInput(f"it is {what}")
    if starts_with(stream, b"PK\x03\x04"):
        return read_npz(stream, hints)
    with closing(Text(stream, hints.encoding)) as text:
        if is_arff(text):
            return dataset_from_table(read_arff(text), hints)
        if is_libsvm(text):
            return read_libsvm(text, hints)
        return dataset_from_table(read_delimited(text, hints), hints)
