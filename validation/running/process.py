"""A child process that can neither flood us, nor hold us up, nor outlive us (POSIX)."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

_KEPT_BYTES = 8192
_KEPT_LINES = 8
_LINE_WIDTH = 200
# What a dump of the worker's stack holds besides the solver's own lines.
_STACK_NOISE = (f'  File "{Path(__file__).parents[1]}/', "Extension modules: ")


class Child:
    """A program in a process group of its own, of whose output only the end is kept."""

    def __init__(self, argv: Sequence[str], pass_fds: Sequence[int] = ()) -> None:
        # The guard leads the group, and kills it when its input closes: that is, when we end,
        # even by a signal that lets us clean nothing up.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read line; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
        )
        try:
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                pass_fds=pass_fds,
                process_group=self._guard.pid,
                env={**os.environ, "MPLBACKEND": "Agg"},  # plt.show() must not wait for a click
            )
        except BaseException:
            self._guard.communicate()
            raise
        self._tail = b""
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as stream:
            while chunk := stream.read(1 << 16):
                self._tail = (self._tail + chunk)[-_KEPT_BYTES:]

    def wait(self, seconds: float | None) -> bool:
        """Whether the process ended within that time."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def forget_output(self) -> None:
        self._tail = b""

    def output(self) -> str:
        """The last lines printed. Complete only after `kill`."""
        lines = self._tail.decode(errors="replace").strip().splitlines()
        lines = [line for line in lines if line.strip() and not line.startswith(_STACK_NOISE)]
        return "\n".join(line[:_LINE_WIDTH] for line in lines[-_KEPT_LINES:])

    def ending(self) -> str:
        """How the finished process ended, in words."""
        status = self.process.returncode
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def kill(self) -> None:
        """End the process and everything that it started. Safe to repeat."""
        if self._guard.returncode is not None:
            return
        if self.process.poll() is None:
            with suppress(psutil.Error):
                # Descendants may have left the group, as under `timeout` or `setsid`.
                for descendant in psutil.Process(self.process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        descendant.kill()
            self.process.kill()
        with suppress(ProcessLookupError, PermissionError):  # a group of only dead processes
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._guard.communicate()
        self.process.wait()
        self._reader.join(timeout=1)
