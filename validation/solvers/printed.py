"""Keep the end of what a solver printed, and choose the useful lines for the report."""

import itertools
import os
import re
import threading
from typing import IO

from validation.portable.errors import OURS

SHOWN_LINES = 12
_KEPT_BYTES = 2**18  # Java prints 1,024 frames below the message of a stack overflow
_LINE_WIDTH = 200
# Lines in a stack dump that are not about the solver's own code.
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
        """Return the lines that are not empty. Call this only after the program has ended."""
        self._reader.join(timeout=1)
        lines = bytes(self._tail).decode(errors="replace").splitlines()
        kept = (line for line in lines if line.strip() and not _is_noise(line))
        return [line[:_LINE_WIDTH].rstrip() for line in kept]


def _is_noise(line: str) -> bool:
    """Return True for a line about our own code. It may be cut short, if the worker was killed."""
    return line.startswith(_STACK_NOISE) or _STACK_NOISE[0].startswith(line)


def excerpt(lines: list[str], most: int = SHOWN_LINES) -> list[str]:
    """Return the last lines.

    Stack traces are shortened: Node and Java print the error above them.
    """
    shown = []
    if summary := _sanitizers_summary(lines):
        lines = lines[: lines.index(summary) + 1]
    lines = [line for line, _ in itertools.groupby(lines)]  # a loop prints the same again
    for is_indented, group in itertools.groupby(lines, lambda line: line[0].isspace()):
        run = list(group)
        shown += [*run[:2], "    ...", *run[-2:]] if is_indented and len(run) > 5 else run
    return shown[-most:]


def error_line(lines: list[str]) -> str:
    """Return the last line that mentions an error, or ""."""
    errors = (line.strip() for line in reversed(lines) if _ERROR.search(line))
    return _sanitizers_summary(lines) or next(errors, "")


def _sanitizers_summary(lines: list[str]) -> str:
    return next((line for line in lines if _SANITIZER.match(line)), "")
