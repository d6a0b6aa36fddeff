"""The script under which a user's solver runs: `python worker.py FOLDER SOURCE NAME [--skip-demo]`.

It imports none of our packages, so the user's files may have names such as `smo.py`. It replies on
standard output: first with the solver's parameters, then once for each problem.
"""

from __future__ import annotations

import faulthandler
import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import IO, Any


def import_file(path: Path, name: str) -> ModuleType:
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)  # for dataclasses, pickle and Numba's cache
    loader.exec_module(module)
    return module


def load(folder: str, source: str, skip_demo: bool = False) -> ModuleType:
    """Import `source`, a module name or an absolute path. `folder` is added to the module path.

    With `skip_demo`, only a file's definitions are run.
    """
    if folder:
        sys.path.insert(0, folder)
    sys.argv = [source]
    path = Path(source)
    if not path.is_absolute():
        return importlib.import_module(source)
    sys.path.append(os.getcwd())
    try:
        return _definitions(path, path.stem) if skip_demo else import_file(path, path.stem)
    except ImportError as error:
        if "relative import" not in str(error) and not _imports_its_package(path, error):
            raise
    # It is a member of a package, and has to be imported as one.
    sys.modules.pop(path.stem, None)
    root = next(above for above in path.parents[1:] if not (above / "__init__.py").exists())
    sys.path[0] = str(root)
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    top = name.partition(".")[0]
    if not hasattr(sys.modules.get(top), "__path__"):  # a neighbour had the package's name
        sys.modules.pop(top, None)
    importlib.import_module(name.rpartition(".")[0])  # the package may import this very file
    if skip_demo and name not in sys.modules:
        return _definitions(path, name)
    return importlib.import_module(name)


def _imports_its_package(path: Path, error: ImportError) -> bool:
    """Return True if the import that failed is from a package that contains this file."""
    packages = [above.name for above in path.parents if (above / "__init__.py").exists()]
    return (error.name or "").partition(".")[0] in packages


def _definitions(path: Path, name: str) -> ModuleType:
    loader = import_file(Path(__file__).with_name("definitions.py"), "_qp_svm_definitions")
    return loader.load_definitions(path, name)


def look_up(module: ModuleType, name: str) -> tuple[Any, ...]:
    """Return (solver,); or for "Class.method", return (class, name of the training method).

    The "method" may also be a function in the module whose first argument is the object. That
    function is then the third item.
    """
    *outer, last = name.split(".")
    owner = functools.reduce(getattr, outer, module)
    if "+" in last:  # the first method takes the arguments, and the others none
        for method in last.split("+"):
            getattr(owner, method)
        return owner, last
    if inspect.isclass(owner) and not hasattr(owner, last) and hasattr(module, last):
        return owner, last, getattr(module, last)
    target = getattr(owner, last)
    if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, last, None)):
        return owner, last
    return (target,)


def module_files() -> dict[str, str]:
    """Return the file of each loaded module. Lazy modules are skipped: asking would load them."""
    modules = {name: one for name, one in sys.modules.copy().items() if type(one) is ModuleType}
    files = {name: vars(module).get("__file__") for name, module in modules.items()}
    return {name: os.path.abspath(file) for name, file in files.items() if isinstance(file, str)}


def take_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Take standard input and output for our messages. The solver's prints go to standard error."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def serve(folder: str, source: str, name: str, *flags: str) -> None:
    here = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here.resolve()]
    requests, replies = take_streams()
    faulthandler.enable(all_threads=False)  # print the Python line if compiled code crashes
    import_file(here / "__init__.py", "_qp_svm")
    calling, errors, wire = (
        importlib.import_module(f"_qp_svm.{part}") for part in ("calling", "errors", "wire")
    )
    replies.write(b"\n" + wire.GREETING)
    replies.flush()

    def reply(message: dict[str, Any]) -> None:
        wire.write(replies, wire.pack(message))

    try:
        module = load(folder, source, "--skip-demo" in flags)
    except BaseException as error:
        top_level = not isinstance(error, (SyntaxError, ImportError))
        return reply({**calling.describe_error(error), "top_level": top_level})
    try:
        subject = calling.Subject(*look_up(module, name))
    except Exception as error:
        return reply({"message": str(error)})
    compiles = bool(sys.modules.keys() & {"numba", "jax"})
    file = getattr(module, "__file__", None)
    files = [os.path.abspath(one) for one in [*module_files().values(), file] if one]
    own = set(filter(errors.is_users_file, files))
    origin = {"files": sorted(own), "path": [os.path.abspath(entry) for entry in sys.path]}
    reply({"file": file, "compiles": compiles, "origin": origin, **subject.describe()})
    while True:
        timeout, request = wire.unpack(wire.read(requests))
        if timeout is not None:
            faulthandler.dump_traceback_later(timeout, file=2)  # print the line if the solver hangs
        fields = calling.attempt(subject, *request)
        faulthandler.cancel_dump_traceback_later()
        reply(fields)


if __name__ == "__main__":
    serve(*sys.argv[1:])
