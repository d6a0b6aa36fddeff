"""Read the files that were handed in, from a folder or from a course site's zip.

Students wrote them, so nothing in them is trusted. A zip is read in memory, and never unpacked.
"""

import hashlib
import io
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from qp_svm.derivation.marking.reading.lines import MAX_BYTES, text_of
from qp_svm.errors import BadInput, TooLarge
from validation.coursework.marks.page_text import PageReader

MAX_FILES = 20_000
MAX_TOTAL_BYTES = 256 * 2**20  # the limit for all the files together
_PLAIN_TEXT = ("", ".txt", ".json", ".md", ".tex")
# An unreadable file's hash uses only its size and this many bytes. That is enough to notice when it
# is replaced.
_SAMPLE_BYTES = 2**12
_MADE_BY_THE_SYSTEM = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|~\$.*")
# The Word reader (mammoth) warns when it leaves these out.
_LEFT_OUT = re.compile("oMath|w:sym|w:object|image")
_PARTLY_READ = "its equations and pictures cannot be read"
# How Moodle and Canvas name typed-in text.
_TEXT_BOX = re.compile(r"(?:onlinetext|_\d+_text)\.html$")
_UTF8_NAME = 0x800  # this flag says that a zip entry's name is UTF-8
# Python can limit how much it unpacks only with these compression methods.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGED = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class HandedIn:
    path: str  # its path within the folder or the zip
    digest: str  # a hash, which changes when the file does
    text: str | None = None  # None if it could not be read
    fault: str = ""  # why it could not be read, or not all of it
    copy: int = 1  # a zip may hold several files with one path

    @property
    def name(self) -> str:
        """The name by which the teacher refers to the file. Repeats get " #2" and so on."""
        return self.path if self.copy == 1 else f"{self.path} #{self.copy}"


@dataclass(frozen=True)
class _Entry:
    path: str
    size: int
    open: Callable[[], IO[bytes]]
    fault: str = ""


def handed_in(source: Path, leave_out: list[Path], encoding: str | None) -> list[HandedIn]:
    """Read every file in a folder and its subfolders, or in a zip."""
    if source.is_dir():
        return _read_all(_in_folder(source, {path.resolve() for path in leave_out}), encoding)
    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise BadInput(f"{source} is neither a folder nor a zip that can be opened") from None
    with archive:
        return _read_all(_in_zip(archive), encoding)


def _in_folder(folder: Path, leave_out: set[Path]) -> Iterator[_Entry]:
    def stop(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=stop):
        folders[:] = [x for x in folders if _is_wanted(Path(parent, x), leave_out)]
        links = [x for x in folders if Path(parent, x).is_symlink()]
        for path in (Path(parent, name) for name in (*names, *links)):
            if _is_wanted(path, leave_out):
                name, opener = path.relative_to(folder).as_posix(), partial(io.FileIO, path)
                if path.is_symlink() or not path.is_file():  # a link could point to the solution
                    yield _Entry(name, 0, opener, "it is a link, and not a file")
                else:
                    yield _Entry(name, path.stat().st_size, opener)


def _is_wanted(path: Path, leave_out: set[Path]) -> bool:
    place = path.parent.resolve() / path.name
    return not _MADE_BY_THE_SYSTEM.fullmatch(path.name) and place not in leave_out


def _in_zip(archive: zipfile.ZipFile) -> Iterator[_Entry]:
    for info in archive.infolist():
        name = info.filename.replace("\\", "/")
        if not info.flag_bits & _UTF8_NAME:  # many programs write UTF-8 names without the flag
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if parts and name[-1] != "/" and not any(map(_MADE_BY_THE_SYSTEM.fullmatch, parts)):
            fault = "" if info.compress_type in _BOUNDED_METHODS else "unpack the zip to read it"
            yield _Entry("/".join(parts), info.file_size, partial(archive.open, info), fault)


def _read_all(entries: Iterator[_Entry], encoding: str | None) -> list[HandedIn]:
    files: list[HandedIn] = []
    left = MAX_TOTAL_BYTES
    copies: Counter[str] = Counter()
    for entry in entries:
        if len(files) == MAX_FILES:
            raise TooLarge(f"the submissions may be at most {MAX_FILES:,} files")
        file, size = _read(entry, encoding)
        copies[file.path] += 1
        files.append(replace(file, copy=copies[file.path]))
        if (left := left - size) < 0:
            raise TooLarge(f"the submissions may hold at most {MAX_TOTAL_BYTES >> 20} MB of text")
    return sorted(files, key=lambda file: file.path)


def _read(entry: _Entry, encoding: str | None) -> tuple[HandedIn, int]:
    """Read one file. Return it, and how many bytes were unpacked to read it."""
    ending = PurePosixPath(entry.path).suffix.lower()
    ending = ending if re.fullmatch(r"\.\w{1,6}", ending) else ""  # ". Smith" is no extension
    fault, content = entry.fault, b""
    is_a_text_box = _TEXT_BOX.search(entry.path)
    if ending not in (*_PLAIN_TEXT, ".docx") and not is_a_text_box:
        fault = fault or f"a {ending} file cannot be read: only plain text and .docx can"
    elif entry.size > MAX_BYTES:
        fault = f"it is larger than {MAX_BYTES >> 20} MB"
    if not entry.fault:
        try:
            with entry.open() as file:
                content = file.read(_SAMPLE_BYTES if fault else MAX_BYTES + 1)
        except _DAMAGED:
            fault = "it is damaged, or locked"
    digest = hashlib.sha256(b"%d %b" % (entry.size, content)).hexdigest()
    unread = HandedIn(entry.path, digest, fault=fault)
    if fault:
        return unread, len(content)
    try:
        if ending == ".docx":
            return _from_word(unread, content)
        text = text_of(content, encoding)
        read = from_page(unread, text) if is_a_text_box else replace(unread, text=text)
        return read, len(content)
    except BadInput as error:
        # A Word file may have been unpacked up to the limit before it was refused.
        size = MAX_BYTES if isinstance(error, TooLarge) else len(content)
        return replace(unread, fault=str(error)), size


def _from_word(file: HandedIn, content: bytes) -> tuple[HandedIn, int]:
    import mammoth

    picture = mammoth.images.img_element(lambda image: {"src": ""})
    try:
        repacked = _repacked(content)
        # Convert to HTML, since plain text would lose superscripts and which words are crossed out.
        page = mammoth.convert_to_html(
            io.BytesIO(repacked), convert_image=picture, include_embedded_style_map=False
        )
    except TooLarge:
        raise
    except Exception:  # mammoth has no exception type of its own
        raise BadInput("it is not a Word document that can be opened") from None
    file = from_page(file, page.value)
    if any(_LEFT_OUT.search(warning.message) for warning in page.messages):
        file = replace(file, fault=_PARTLY_READ)
    return file, len(repacked)


def from_page(file: HandedIn, page: str) -> HandedIn:
    """Return the file, with its text taken from this HTML page."""
    reader = PageReader(page)
    return replace(file, text=reader.text, fault=_PARTLY_READ if reader.has_pictures else "")


def _repacked(content: bytes) -> bytes:
    """Return a copy of a .docx (a zip) with its size checked: mammoth unpacks with no limit."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(copy, "w") as target:
        for part in source.infolist():
            if part.compress_type not in _BOUNDED_METHODS:
                raise zipfile.BadZipFile
            if part.filename.endswith((".xml", ".rels")):
                with source.open(part) as file:
                    target.writestr(part.filename, file.read(MAX_BYTES))
            if copy.tell() > MAX_BYTES:
                raise TooLarge(f"it unpacks to more than {MAX_BYTES >> 20} MB")
    return copy.getvalue()
