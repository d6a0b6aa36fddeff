"""Run a child process with limits on its output and its time. It ends when we end."""

import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from validation.solvers.printed import Printed
from validation.solvers.process_group import ProcessGroup

_POLL_SECONDS = 0.05  # on Windows, Ctrl-C does not interrupt a wait
_WINDOWS_CRASH = 0xC0000000  # statuses from here up are exceptions, such as an access violation
_WINDOWS_MEANINGS = {
    0xC0000005: "access violation",
    0xC0000094: "integer division by zero",
    0xC00000FD: "stack overflow",
    0xC0000374: "heap corruption",
}
_SHELL_SIGNALS = 128  # a shell adds this to the number of the signal that killed its program
_SETTINGS = {
    "MPLBACKEND": "Agg",  # plt.show() must not wait for a click
    # print("α") must not fail, as it would on Windows
    "PYTHONIOENCODING": "utf-8:backslashreplace",
}


class Child:
    """A program and its arguments, or a line for the system's shell.

    If `talks` is true, the caller can write to its standard input.
    """

    def __init__(
        self,
        command: Sequence[str] | str,
        talks: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        group = ProcessGroup()
        self._has_posix_shell = isinstance(command, str) and os.name == "posix"
        self.seconds, self._start = 0.0, time.perf_counter()  # `wait` sets how long it ran
        try:
            self.process = group.start(
                command,
                shell=isinstance(command, str),
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **_SETTINGS, **(variables or {})},
            )
        except BaseException:
            group.close()
            raise
        self._group: ProcessGroup | None = group
        assert self.process.stderr is not None
        self.errors = Printed(self.process.stderr)

    def wait(self, seconds: float | None) -> bool:
        """Whether the process ended within that time."""

        def watch() -> None:
            self.process.wait()  # with a timeout it would poll, and add milliseconds
            self.seconds = time.perf_counter() - self._start

        def has_ended(moment: float) -> bool:
            watcher.join(moment)
            return not watcher.is_alive()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        return wait_until(has_ended, seconds)

    def ending(self) -> str:
        """How the finished process ended, in words."""
        status = self.process.returncode
        if status < 0:
            return f"was killed by {_signal_name(-status)}"
        if status >= _WINDOWS_CRASH:
            meaning = _WINDOWS_MEANINGS.get(status, "an exception")
            return f"crashed with status 0x{status:X} ({meaning})"
        if self._has_posix_shell and status - _SHELL_SIGNALS in signal.valid_signals():
            name = _signal_name(status - _SHELL_SIGNALS)
            return f"ended with status {status}, by which the shell reports {name}"
        return f"exited with status {status}"

    def kill(self) -> None:
        """End the process and everything that it started. Safe to repeat."""
        if self._group is not None:
            self._group.close()
            self._group = None
            self.process.wait()


def _signal_name(number: int) -> str:
    """Return text such as "signal 11 (SIGSEGV, Segmentation fault)"."""
    names = [one.name for one in signal.Signals if one == number]
    return f"signal {number} ({', '.join([*names, str(signal.strsignal(number))])})"


def wait_until(has_happened: Callable[[float], bool], seconds: float | None) -> bool:
    """Return True if `has_happened(t)` becomes true in time. Each call may wait for t seconds."""
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    while not has_happened(_POLL_SECONDS):
        if time.monotonic() > deadline:
            return False
    return True
