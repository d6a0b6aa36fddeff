"""Limits on edited code: how long it may compute, and what it may touch."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_POLL_SECONDS = 0.01
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Python's audit events that change a file, each with the number of its arguments that are paths.
_CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "shutil.rmtree"), 1),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
_CALLS_OUT = (
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"),
    *("os.kill", "os.killpg", "socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"),
    "socket.getaddrinfo",
)


class OutOfTime(BaseException):
    """Stops a solver whose time is up. It is no `Exception`, since the solver might catch that."""


class Timer:
    """Interrupts slow code. It counts processor time, so a busy machine changes nothing."""

    def __init__(self) -> None:
        self._deadline: float | None = None
        signal.signal(signal.SIGINT, self._ring)
        threading.Thread(target=self._keep_time, daemon=True).start()

    @contextmanager
    def limit(self, seconds: float | None) -> Iterator[None]:
        self._deadline = None if seconds is None else time.process_time() + seconds
        try:
            yield
        finally:
            self._deadline = None

    def _is_late(self) -> bool:
        deadline = self._deadline
        return deadline is not None and time.process_time() > deadline

    def _keep_time(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            if self._is_late():  # Keep interrupting: a bare `except:` may catch one interrupt.
                _thread.interrupt_main()

    def _ring(self, *_: Any) -> None:
        if self._is_late():
            raise OutOfTime


def confine_to(folder: str) -> None:
    """From now on, Python code cannot change files outside the folder, start programs or connect.

    This guards against accidents. It does not stop code that is written to escape.
    """
    inside = os.path.join(os.path.realpath(folder), "")

    def require_inside(path: Any) -> None:
        if isinstance(path, int) or path == os.devnull:  # a number is a file that is open already
            return
        if not os.path.realpath(os.fsdecode(path)).startswith(inside):
            raise PermissionError(f"an edited copy may not change {os.fsdecode(path)}")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if flags & _WRITING:
                require_inside(path)
        elif event in _CHANGES:
            for path in arguments[: _CHANGES[event]]:
                require_inside(path)
        elif event in _CALLS_OUT:
            raise PermissionError(f"an edited copy may not call out, as {event} does")

    sys.addaudithook(audit)
