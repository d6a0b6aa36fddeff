"""What `--fix` found."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class EditedLine:
    file: str
    line: int
    text: str  # as its author wrote it
    why: str  # what the edit does, and where we know it, why that is right


@dataclass(frozen=True)
class Fix:
    """The best edit that was found. It has a `patch` only if it mends every failure."""

    summary: str  # what was tested, or why nothing could be
    lines: tuple[EditedLine, ...] = ()  # none if no edit helped
    change: str = ""  # the old lines and the new, for people to read
    mended: tuple[str, ...] = ()  # the names of the cases that failed, and then pass
    patch: bytes = b""
    folder: Path | None = None  # in which `git apply` takes the patch
    patch_file: Path | None = None  # where it was written
    tries: int = 0
    seconds: float = 0.0  # of processor time
