"""What `--fix` found."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class EditedLine:
    file: str
    line: int
    text: str  # the line before the edit
    why: str  # what the edit does and, if we know, why that is right


@dataclass(frozen=True)
class Fix:
    """The best edit that was found. It has a `patch` only if it mends every failure."""

    summary: str  # what was tested, or why nothing could be
    lines: tuple[EditedLine, ...] = ()  # This is empty if no edit helped.
    change: str = ""  # the old lines and the new, for people to read
    mended: tuple[str, ...] = ()  # the names of the cases that failed, and then pass
    patch: bytes = b""
    folder: Path | None = None  # the folder in which to run `git apply`
    patch_file: Path | None = None  # the file to which the patch was written
    tries: int = 0
    seconds: float = 0.0  # the processor time that the search took
