"""How work is shared out among threads."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from smo import tuning

T = TypeVar("T")


class _Stopped(Exception):
    """Ends a job whose result is no longer wanted."""


@cache  # finding the libraries takes longer than a small solve
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _count_from_the_environment() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's Accelerate."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # a list, if nested
    if asked.isdecimal() and int(asked) > 0:
        return min(int(asked), cores or 1)
    return cores or 1


class Threads(AbstractContextManager):
    """The threads for one solve: as many as BLAS may use. They all end when the solve ends.

    `concurrent.futures` cannot be used, because it refuses new work once the main thread has ended.
    """

    def __init__(self) -> None:
        self._helpers: list[Thread] = []
        self._errands: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._busy = self._stopping = False

    def __exit__(self, *exception: object) -> None:
        self._stopping = True
        for _ in self._helpers:
            self._errands.put(None)
        for helper in self._helpers:
            helper.join()

    @cached_property
    def count(self) -> int:
        counts = (library.num_threads for library in _blas().lib_controllers)
        return min(counts, default=0) or _count_from_the_environment()

    def stop_if_asked(self) -> None:
        """Raise an error if the solve was interrupted. Only the main thread sees Ctrl-C itself."""
        if self._stopping:
            raise _Stopped

    def map(self, job: Callable[[int], T], size: int) -> list[T]:
        """Return [job(0), job(1), ...], computed on several threads.

        Raise the first job's error.
        """
        if self._busy or size < 2 or self.count == 1:
            return [job(k) for k in range(size)]
        results: dict[int, T] = {}
        errors: dict[int, Exception] = {}
        turns, finished = iter(range(1, size)), SimpleQueue[None]()

        def work_from(k: int | None) -> None:
            while k is not None:
                try:
                    results[k] = job(k)
                except Exception as error:
                    errors[k] = error
                k = None if errors or self._stopping else next(turns, None)

        def errand() -> None:
            try:
                work_from(next(turns, None))
            finally:
                finished.put(None)

        self._busy, helpers = True, self._start_helpers(min(self.count, size) - 1)
        for _ in range(helpers):
            self._errands.put(errand)
        work_from(0)
        for _ in range(helpers):
            finished.get()
        self._busy = False
        if errors:
            raise errors[min(errors)]
        return [results[k] for k in range(size)]

    def share(self, job: Callable[[slice], None], size: int, work: float, step: int = 1) -> None:
        """Run `job` on slices that cover range(size) and start at multiples of `step`."""
        if work < 2 * tuning.WORTH_A_THREAD:
            return job(slice(0, size))
        count = 1 if self._busy else min(self.count, int(work / tuning.WORTH_A_THREAD))
        parts = count * (1 + int(work / count / tuning.LONGEST_CALL))
        length = step * -(-size // (parts * step))
        starts = range(0, size, length)
        self.map(lambda k: job(slice(starts[k], starts[k] + length)), len(starts))

    def _start_helpers(self, wanted: int) -> int:
        """Start helper threads, and return how many there are. With 0, the caller works alone."""
        with suppress(RuntimeError):
            while len(self._helpers) < wanted:
                helper = Thread(target=self._run_errands, daemon=True)
                helper.start()
                self._helpers.append(helper)
        return min(len(self._helpers), wanted)

    def _run_errands(self) -> None:
        while errand := self._errands.get():
            errand()
