"""How the hot loops are compiled and kept on disk, and how they are shared out among threads."""

import os
import pickle
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, serialize
from threadpoolctl import ThreadpoolController

from smo import tuning

T = TypeVar("T")
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS["_nrt"] = False  # the loops allocate nothing, so they need not count references
_SOURCE = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("[a-z_]*.py")))))


class _CheckedCache(caching.FunctionCache):
    """Numba's own cache runs damaged code, and misses an edit to any file but the loop's own.

    Here a file starts with a checksum of its code and of all our source. One that does not match,
    or cannot be read or written, only costs a compilation.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            checksum, _, code = self._file(signature, context).read_bytes().partition(b"\n")
            if checksum == self._checksum(code):
                return self._impl.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        code = serialize.dumps(self._impl.reduce(result))
        with suppress(OSError):
            file = self._file(signature, result.target_context)
            file.write_bytes(self._checksum(code) + b"\n" + code)

    def _file(self, signature: Any, context: Any) -> Path:
        variant = sha256(f"{signature} {context.codegen().magic_tuple()}".encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant[:16]}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        origin = _SOURCE.hexdigest(), self._impl.locator.get_source_stamp(), numba.__version__
        return sha256(repr(origin).encode() + code).hexdigest().encode()


def compiled(loop: Callable[..., Any], **options: Any) -> Any:
    dispatcher: Any = numba.njit(loop, **_OPTIONS | options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher._cache = _CheckedCache(loop)
    return dispatcher


# For loops so short that handing the interpreter to another thread would take longer.
brief = partial(compiled, nogil=False)
# For what only other loops call. It compiles faster with no way in from Python.
subroutine: Any = partial(numba.njit, **_OPTIONS, no_cpython_wrapper=True)
inlined = partial(subroutine, forceinline=True)
# Loops around sums vectorise only if their terms may be reordered.
_REORDER = {"reassoc", "contract"}
subroutine_sums = partial(subroutine, fastmath=_REORDER)
inlined_sums = partial(inlined, fastmath=_REORDER)


@cache  # finding the libraries takes longer than a small solve
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _count_from_the_environment() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's Accelerate."""
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # a list, if nested
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(asked) if asked.isdecimal() else 0, cores or 1) or cores or 1


class Threads(AbstractContextManager):
    """As many threads as BLAS may use, for one solve: no pool outlives it or crosses a fork."""

    _pool: ThreadPoolExecutor | None = None
    _busy = _stopping = False

    def __exit__(self, *exception: object) -> None:
        self._stopping = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    @cached_property
    def count(self) -> int:
        counts = (library.num_threads for library in _blas().lib_controllers)
        return min(counts, default=0) or _count_from_the_environment()

    def stop_if_asked(self) -> None:
        """Ctrl-C reaches only the main thread, so a long job in another calls this."""
        if self._stopping:
            raise CancelledError

    def map(self, job: Callable[[int], T], size: int) -> list[T]:
        """job(0), job(1), ..., each on one thread. Of several errors, the first is raised."""
        if self.count == 1:
            return [job(k) for k in range(size)]
        if self._pool:  # one thread short, since `share` works on the caller's too
            self._pool.shutdown()
        self._pool, self._busy = ThreadPoolExecutor(self.count), True
        return list(self._pool.map(job, range(size)))

    def share(self, job: Callable[[slice], None], size: int, work: float, step: int = 1) -> None:
        """Run `job` on slices that cover range(size) and start at multiples of `step`."""
        if work < 2 * tuning.WORTH_A_THREAD or self._busy:
            return job(slice(0, size))
        count = min(self.count, int(work / tuning.WORTH_A_THREAD))
        parts = count * (1 + int(work / count / tuning.LONGEST_CALL))
        length = step * -(-size // (parts * step))
        slices = [slice(start, start + length) for start in range(0, size, length)]
        self._pool = self._pool or ThreadPoolExecutor(max(self.count - 1, 1))
        for first in range(0, len(slices), count):
            others = [self._pool.submit(job, part) for part in slices[first + 1 : first + count]]
            job(slices[first])
            for other in others:
                other.result()
