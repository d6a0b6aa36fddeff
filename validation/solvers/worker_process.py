"""Start `portable/worker.py`, send it requests, and read its replies."""

import math
import os
import pickle
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qp_svm.errors import BadInput
from validation.portable import wire
from validation.solvers.printed import error_line, excerpt
from validation.solvers.process import Child, wait_until
from validation.solvers.solver import timed_out

WORKER = Path(wire.__file__).with_name("worker.py")
# Loading is not counted against a case. On a busy machine scikit-learn alone can take over 30 s.
IMPORT_SECONDS = 120
_DUMP_SECONDS = 0.2  # after a timeout, the worker has this long to print its stack
_IN_AN_ENVIRONMENT = ("bin/python", "Scripts/python.exe", "python.exe")


def find_python(given: str | os.PathLike[str] | None) -> str:
    """Return the interpreter that is given by a path, a name on the PATH, or an environment's
    folder.
    """
    if given is None:
        return sys.executable
    path = os.path.expanduser(given)
    for candidate in (path, *(os.path.join(path, inside) for inside in _IN_AN_ENVIRONMENT)):
        if found := shutil.which(candidate):
            return os.path.abspath(found)  # do not follow links: that would leave the venv
    raise BadInput(f"--python {given}: it is no program, nor the folder of an environment")


class WorkerProcess:
    """The solver's process.

    If it gives no reply, we return the fields of an `Outcome` that say why.
    """

    def __init__(self, python: str, arguments: Sequence[str], script: Path = WORKER) -> None:
        self._python = python
        self._child = Child([python, "-u", str(script), *arguments], talks=True)
        assert self._child.process.stdin and self._child.process.stdout
        self._requests, self._replies = self._child.process.stdin, self._child.process.stdout
        self._talker: threading.Thread | None = None

    @property
    def has_ended(self) -> bool:
        return self._child.process.poll() is not None

    def introduction(self) -> dict[str, Any]:
        """Return the worker's first reply.

        Raises BadInput if the interpreter cannot run the worker.
        """
        greeted = threading.Event()

        def listen() -> bytes:
            if wire.GREETING in self._replies:  # `in` reads lines until it finds the greeting
                greeted.set()
            return wire.read(self._replies)

        reply = self._reply(listen, IMPORT_SECONDS)
        if not greeted.is_set():
            cause = error_line(self._child.errors.lines()) or f"it {self._child.ending()}"
            raise BadInput(f"{self._python} must be Python 3.8 or later, with NumPy: {cause}")
        return reply

    def ask(self, request: Any, timeout: float | None) -> dict[str, Any]:
        try:
            packed = wire.pack((timeout and min(timeout, threading.TIMEOUT_MAX / 2), request))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise BadInput(f"an argument cannot be sent to the solver's process: {error}") from None

        def exchange() -> bytes:
            wire.write(self._requests, packed)
            return wire.read(self._replies)

        self._child.errors.forget()
        return self._reply(exchange, timeout)

    def _reply(self, talk: Callable[[], bytes], timeout: float | None) -> dict[str, Any]:
        """Run `talk` in a thread.

        Only that lets us stop waiting after a timeout on every system.
        """
        heard: list[bytes] = []

        def try_talking() -> None:
            with suppress(EOFError, OSError):
                heard.append(talk())

        talker = self._talker = threading.Thread(target=try_talking, daemon=True)
        talker.start()

        def is_over(moment: float) -> bool:
            has_ended = self.has_ended  # a forked helper can keep the pipe open after that
            talker.join(moment)
            return has_ended or not talker.is_alive()

        # At the timeout the worker prints its stack, which can crash it. That counts as a timeout.
        deadline = time.monotonic() + (timeout or math.inf)
        if not wait_until(is_over, timeout) or (not heard and time.monotonic() >= deadline):
            time.sleep(_DUMP_SECONDS)
            self.close()
            status, message = "timeout", timed_out(timeout).message
        elif heard:
            return wire.unpack(heard[0])
        else:
            self._child.wait(1)
            self.close()
            status, message = "error", f"Its process {self._child.ending()}."
        output = "\n".join(excerpt(self._child.errors.lines()))
        return {"status": status, "message": message, "output": output}

    def close(self) -> None:
        self._child.kill()
        if self._talker is not None:
            self._talker.join(timeout=1)
            if self._talker.is_alive():  # closing a pipe would wait for it
                return
        for pipe in (self._requests, self._replies):
            with suppress(OSError):  # a part of a request may be left to flush
                pipe.close()
