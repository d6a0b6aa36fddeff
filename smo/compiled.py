"""How the inner loops are compiled by Numba, and kept on disk.

Normally Numba optimises each function and makes machine code for it, and does both again inside
every function that calls it. Here a called function is only translated to LLVM code, and the whole
loop is optimised once. That is much quicker. It uses Numba's internals, so pyproject.toml sets an
upper limit on Numba's version.
"""

import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, wraps
from hashlib import sha256
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

import numba
from llvmlite import binding as llvm
from numba import types
from numba.core import caching, codegen, compiler, registry, serialize
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Loop = Callable[..., Any]

# The loops allocate no memory, so they need no reference counting (_nrt). They have no whole-array
# expressions, so Numba has nothing to rewrite.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "no_rewrites": True,
}
_SOURCE = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("[a-z_]*.py")))))
_CALL_TYPES: dict[Any, Any] = {}
NOTICE = "smo: compiling, once, for this kind of problem. `python -m smo` compiles every kind."


class _CheckedCache(caching.FunctionCache):
    """A cache that notices damaged files, and edits to any of our source files. Numba's does not.

    Each file starts with a checksum of its code and of all our source. If the checksum is wrong, or
    the file cannot be read or written, the loop is simply compiled again.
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
        origin = _SOURCE.hexdigest(), numba.__version__  # no file dates: installing changes them
        return sha256(repr(origin).encode() + code).hexdigest().encode()


class _LoopCode(codegen.JITCodeLibrary):
    """The code of a loop and of all that it calls. It is optimised once, as a whole."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # it only unpacks Python's arguments
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        if isinstance(library, _SubroutineCode):
            self._linking_libraries.extend(library._linking_libraries)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        # Another loop may have its own version of a subroutine, which adds numbers in another
        # order. With private copies, the results do not depend on which loop was loaded first.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        # Unrolling and level 3 would make compiling 50% slower, and the loops no faster.
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_unrolling = True, False
        passes = llvm.create_pass_builder(self._codegen._tm, options)
        passes.getModulePassManager().run(self._final_module, passes)


class _SubroutineCode(_LoopCode):
    """The code of a subroutine. It is left unoptimised until a loop includes it."""

    def finalize(self) -> None:
        self._finalized = True


class _LoopCompiler(compiler.Compiler):
    def compile_extra(self, function: Loop) -> Any:
        _say_that_it_compiles()
        self.state.library = _LoopCode(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with _without_collecting_garbage(), _remembering_builtins():
            return super().compile_extra(function)


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """Pause the garbage collector, which would repeatedly scan Numba's millions of objects."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _remembering_builtins() -> Iterator[None]:
    """Cache the types that Numba finds for each `a[i]` or `x + y`, by trying dozens of rules.

    Numba holds a lock while it compiles, so this change cannot affect other people's code.
    """
    functions: Any = types.functions.BaseFunction
    work_out = functions.get_call_type

    def remembered(self: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not isinstance(self.typing_key, BuiltinFunctionType):
            return work_out(self, context, arguments, keywords)
        key = self, tuple(arguments)
        if key not in _CALL_TYPES:
            _CALL_TYPES[key] = work_out(self, context, arguments, keywords)
        return _CALL_TYPES[key]

    functions.get_call_type = remembered
    try:
        yield
    finally:
        functions.get_call_type = work_out


@cache
def _say_that_it_compiles() -> None:
    with suppress(AttributeError, ValueError, OSError):  # there may be no stderr, or a closed one
        if sys.stderr.isatty():
            print(NOTICE, file=sys.stderr, flush=True)


def _let_loops_call(
    name: Loop, functions: Loop | dict[type, Loop], options: dict[str, Any]
) -> None:
    """Let compiled code call `name`. Its function is translated for each set of argument types."""
    target = registry.cpu_target

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        function = functions if callable(functions) else functions[arguments[0].instance_class]
        flags: Any = compiler.Flags()
        target.options.parse_as_flags(flags, _OPTIONS | options | {"nopython": True})
        flags.no_compile = flags.no_cpython_wrapper = True
        flags.fastmath = options.get("fastmath", False)  # do not inherit the caller's
        contexts = target.typing_context, target.target_context
        code = _SubroutineCode(target.target_context.codegen(), function.__qualname__)
        return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, code)

    class Call(AbstractTemplate):
        key = name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return translated(tuple(map(types.unliteral, arguments))).signature

    infer_global(name, types.Function(Call))

    @lower_builtin(name, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = translated(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)


def compiled(loop: Loop, nogil: bool = True) -> Any:
    """Compile a loop that Python calls. Other compiled loops may call it too."""
    dispatcher: Any = numba.njit(loop, nogil=nogil, pipeline_class=_LoopCompiler, **_OPTIONS)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher._cache = _CheckedCache(loop)

    @wraps(loop)
    def run(*arguments: Any) -> Any:
        return dispatcher(*arguments)

    _let_loops_call(run, loop, {})
    vars(run)["dispatcher"] = dispatcher
    return run


def subroutine(function: Loop, **options: Any) -> Any:
    """Mark a function that only compiled loops call."""
    _let_loops_call(function, function, options)
    return function


def by_type(functions: dict[type, Any]) -> Any:
    """Return a subroutine that picks one of these functions by the class of its first argument."""

    def name(*arguments: Any) -> Any:
        raise TypeError("only compiled loops may call this")

    _let_loops_call(name, functions, {})
    return name


# `brief` is for loops so short that releasing Python's lock (the GIL) would take longer.
brief = partial(compiled, nogil=False)
inlined = partial(subroutine, forceinline=True)
# A loop that adds numbers can be vectorised only if their order may change.
_REORDER = {"reassoc", "contract"}
subroutine_sums = partial(subroutine, fastmath=_REORDER)
inlined_sums = partial(inlined, fastmath=_REORDER)
