"""How the hot loops are compiled and kept on disk."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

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
