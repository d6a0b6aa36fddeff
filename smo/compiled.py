"""How the hot loops are compiled, and how they are shared out among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any

import numba

_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# Work is counted, never timed, so that the same input takes the same path. Its unit is one
# float64 multiply-add in a vectorised loop.
_WORTH_A_THREAD = 2e6
_LONGEST_CALL = 2e9  # Ctrl-C is seen only between compiled calls


def compiled(loop: Callable[..., Any], **options: Any) -> Any:
    try:
        return numba.njit(loop, cache=True, **_OPTIONS, **options)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return numba.njit(loop, **_OPTIONS, **options)


def compiled_sums(loop: Callable[..., Any]) -> Any:
    """For loops around sums, which vectorise only if their terms may be reordered."""
    return compiled(loop, fastmath={"reassoc", "contract"})


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class Threads:
    """As many threads as BLAS may use, for one solve: no pool outlives it or crosses a fork."""

    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    @cached_property
    def count(self) -> int:
        counts = (library.num_threads for library in _blas().lib_controllers)
        return min(counts, default=os.cpu_count() or 1)

    def share(self, job: Callable[[slice], None], size: int, work: float, step: int = 1) -> None:
        """Run `job` on slices that cover range(size) and start at multiples of `step`."""
        if work < 2 * _WORTH_A_THREAD:
            return job(slice(0, size))
        count = min(self.count, int(work / _WORTH_A_THREAD))
        parts = count * (1 + int(work / count / _LONGEST_CALL))
        length = step * -(-size // (parts * step))
        slices = [slice(start, start + length) for start in range(0, size, length)]
        self._pool = self._pool or ThreadPoolExecutor(max(self.count - 1, 1))
        for first in range(0, len(slices), count):
            others = [self._pool.submit(job, part) for part in slices[first + 1 : first + count]]
            job(slices[first])
            for other in others:
                other.result()
