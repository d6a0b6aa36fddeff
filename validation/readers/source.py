"""Open a file and read its lines. Its size is checked before it is kept in memory."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from qp_svm.data.limits import MAX_ROWS
from qp_svm.errors import BadInput, TooLarge

MAX_BYTES = 2**30  # This limit applies after decompression.
MAX_LINE_LENGTH = 2**24
# To find a file's layout, we look at this many lines, or at about this many characters.
HEAD_LINES, HEAD_LENGTH = 200, 2**20
_CHUNK = 2**20
COMMENT_SIGNS = ("#", "%", "//")
_NOT_READ = {
    b"BZh9": "compressed with bzip2: decompress it",
    b"\xfd7zXZ": "compressed with xz: decompress it",
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password: save it as .xlsx or CSV",
    b"MATLAB 7": "in MATLAB's format 7.3: save it with save(file, '-v7')",
    b"PAR1\x15": "a Parquet file: save it as CSV",
}

Line = tuple[int, str]  # a line's number, from 1, and its text


@contextmanager
def opened(path: Path, name: str) -> Iterator[BinaryIO]:
    """Open the file. Any `BadInput` that is raised while it is open gets `name` as a prefix."""
    try:
        with _open_bytes(path) as stream:
            for signature, what in _NOT_READ.items():
                if starts_with(stream, signature):
                    raise BadInput(f"it is {what}")
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{name}: the compressed data is damaged or cut short ({error})") from None
    except BadInput as error:
        error.args = (f"{name}: {error}",)
        raise


@contextmanager
def _open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open the file as a decompressed stream that can be read more than once."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        if not stream.seekable():  # A pipe can be read only once, so we copy it.
            copy = stack.enter_context(tempfile.TemporaryFile())
            copy.writelines(chunks(stream))
            stream = copy
        if starts_with(stream, b"\x1f\x8b"):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
        yield stream


def starts_with(stream: BinaryIO, signature: bytes) -> bool:
    stream.seek(0)
    start = stream.read(len(signature))
    stream.seek(0)
    return start == signature


def chunks(stream: Any) -> Iterator[Any]:
    size = 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        require_bytes(size)
        yield chunk


def require_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"it holds more than {MAX_BYTES:,} bytes, which is the limit")


class Text:
    """The lines of a file that are not blank. You can iterate over them more than once.

    `count` (of lines) and `colons` are used only to refuse a large file early.
    """

    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        try:
            self._stream = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise BadInput(f"--encoding {encoding} is not a known text encoding") from None
        try:
            self.count, self.colons = self._survey()
        except UnicodeError:
            raise _not_text(encoding) from None
        self.head: list[Line] = []
        length = plain = 0
        for number, line in self:
            self.head.append((number, line))
            length += len(line)
            if not line.lstrip().startswith(COMMENT_SIGNS):
                plain += 1
            if plain == HEAD_LINES or (length > HEAD_LENGTH and len(self.head) >= 4):
                break
        if not self.head:
            raise BadInput("the file is empty")

    def __iter__(self) -> Iterator[Line]:
        self._stream.seek(0)
        for number, line in enumerate(self._stream, 1):
            line = line.removeprefix("\ufeff").rstrip("\n\x1a")
            if line and not line.isspace():
                yield number, line

    def count_below(self, number: int) -> int:
        """Return a lower bound on the number of non-blank lines after line `number`."""
        return self.count - number

    def close(self) -> None:
        self._stream.close()

    def _survey(self) -> tuple[int, int]:
        """Count non-blank lines, and colons (one per LIBSVM value). Refuse too large a file."""
        lines = filled = colons = 0
        unfinished = ""
        for chunk in chunks(self._stream):
            if "\0" in chunk:
                raise _not_text(self._stream.encoding)
            pieces = (unfinished + chunk).split("\n")
            if len(pieces[0]) > MAX_LINE_LENGTH:
                raise TooLarge(
                    f"line {lines + 1} passes the limit of {MAX_LINE_LENGTH:,} characters"
                )
            unfinished = pieces.pop()
            lines += len(pieces)
            filled += len(pieces) - pieces.count("") - sum(map(str.isspace, pieces))
            colons += chunk.count(":")
            if filled > MAX_ROWS + HEAD_LINES or lines > 3 * MAX_ROWS:
                raise TooLarge(f"it has more than {MAX_ROWS:,} rows, which is the limit")
        return (filled + 1 if unfinished.strip() else filled), colons


def _not_text(encoding: str) -> BadInput:
    return BadInput(
        f"it is not {encoding} text: name its encoding, such as --encoding cp1252 or "
        "--encoding utf-16, or save it as CSV in UTF-8"
    )
