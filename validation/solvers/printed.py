"""What a solver printed: only the end is kept, and of that only what helps is shown."""

import itertools
import os
import re
import threading
from typing import IO

from validation.portable.errors import OURS

SHOWN_LINES = 12
_KEPT_BYTES = 2**18  # Java prints 1,024 frames below the message of a stack overflow
_LINE_WIDTH = 200
# What a dump of the worker's stack holds besides the solver's own lines.
_STACK_NOISE = (f'  File "{OURS}', "Extension modules: ", "Timeout (", "Thread 0x")
# Stack frames are indented in every language. So is the message of a C++ exception.
_ERROR = re.compile(r"^(?!\s).*(error|exception|panic|assertion)|^\s+what\(\):", re.IGNORECASE)
# A sanitizer's report ends with this line, apart from a long dump of memory.
_SANITIZER = re.compile(r"SUMMARY: \w+Sanitizer")


class Printed:
    """Reads a stream to its end, so that the program never waits for us."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._tail = bytearray()
        self._reader = threading.Thread(target=self._drain, args=[stream], daemon=True)
        self._reader.start()

    def _drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._tail += chunk
                del self._tail[:-_KEPT_BYTES]

    def forget(self) -> None:
        self._tail.clear()

    def lines(self) -> list[str]:
        """Those that are not empty. For a program that has been ended."""
        self._reader.join(timeout=1)
        lines = bytes(self._tail).decode(errors="replace").splitlines()
        kept = (line for line in lines if line.strip() and not _is_noise(line))
        return [line[:_LINE_WIDTH].rstrip() for line in kept]


def _is_noise(line: str) -> bool:
    """A worker that is ended while it dumps its stack may leave only the start of a frame."""
    return line.startswith(_STACK_NOISE) or _STACK_NOISE[0].startswith(line)


def excerpt(lines: list[str], most: int = SHOWN_LINES) -> list[str]:
    """The last lines, with each stack cut to its ends: Node and Java print the message above it."""
    shown = []
    if summary := _sanitizers_summary(lines):
        lines = lines[: lines.index(summary) + 1]
    lines = [line for line, _ in itertools.groupby(lines)]  # a loop prints the same again
    for is_indented, group in itertools.groupby(lines, lambda line: line[0].isspace()):
        run = list(group)
        shown += [*run[:2], "    ...", *run[-2:]] if is_indented and len(run) > 5 else run
    return shown[-most:]


def error_line(lines: list[str]) -> str:
    """The last line that speaks of an error, or ""."""
    errors = (line.strip() for line in reversed(lines) if _ERROR.search(line))
    return _sanitizers_summary(lines) or next(errors, "")


def _sanitizers_summary(lines: list[str]) -> str:
    return next((line for line in lines if _SANITIZER.match(line)), "")
