"""A time limit on Python code in this process. Only the main thread can be interrupted."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

_REPEAT_SECONDS = 0.1  # raise again this often, since a bare `except` may catch it


class OutOfTime(BaseException):
    """The time is up. It is not an Exception, so that `except Exception` does not catch it."""


def alarm(seconds: float | None) -> AbstractContextManager[None]:
    if seconds is None or threading.current_thread() is not threading.main_thread():
        return nullcontext()
    return _alarm(seconds)


if sys.platform != "win32":

    @contextmanager
    def _alarm(seconds: float) -> Iterator[None]:
        def ring(*_: object) -> None:
            raise OutOfTime

        start = time.monotonic()
        handler = signal.signal(signal.SIGALRM, ring)
        pending, _ = signal.setitimer(signal.ITIMER_REAL, seconds, _REPEAT_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            if pending:  # restore an earlier timer, such as a test runner's
                left = pending - (time.monotonic() - start)
                signal.setitimer(signal.ITIMER_REAL, max(left, 1e-3))

else:

    @contextmanager
    def _alarm(seconds: float) -> Iterator[None]:
        """Windows has no timer signal.

        A thread sends SIGINT (Ctrl-C), which also interrupts a sleep.
        """
        late, over = threading.Event(), threading.Event()

        def ring(*_: object) -> None:
            if not late.is_set():
                raise KeyboardInterrupt
            if not over.is_set():
                raise OutOfTime

        def keep_time() -> None:
            while not over.wait(_REPEAT_SECONDS if late.is_set() else seconds):
                late.set()
                signal.raise_signal(signal.SIGINT)

        handler = signal.signal(signal.SIGINT, ring)
        timer = threading.Thread(target=keep_time, daemon=True)
        try:
            timer.start()
            yield
        finally:
            over.set()
            timer.join()
            signal.signal(signal.SIGINT, handler)
