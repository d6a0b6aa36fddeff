"""The script under which `--fix` runs edited copies of a solver: `python copy_worker.py FOLDER`.

It exchanges messages like `worker.py`. It stays alive from one edit to the next, and reloads only
the files in FOLDER, since importing the solver's libraries takes far longer than testing an edit.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import runpy
import sys
import tempfile
import time
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any


def project_of(file: Path) -> Path:
    """Return the nearest folder above the file that is not a package."""
    return next((one for one in file.parents if not (one / "__init__.py").exists()), file.parent)


class Copy:
    """Loads the solver from the folder `top`. `location` holds the arguments of `worker.serve`."""

    def __init__(
        self, worker: dict[str, Any], top: str, path: list[str], location: list[str]
    ) -> None:
        self._worker, self._top, self._path, self._location = worker, top, path, location
        self._calling = importlib.import_module("_qp_svm.calling")
        self._subject: Any = None
        self._own_modules: dict[str, str] = {}  # the file of each module
        # Only modules in these folders are loaded again. A library on PYTHONPATH would be slow.
        self._projects: set[Path] = set()

    def load(self) -> None:
        folder, source, name, *flags = self._location
        for own, file in self._own_modules.items():
            if file.startswith(tuple(f"{project}{os.sep}" for project in self._projects)):
                sys.modules.pop(own, None)
        sys.path[:] = self._path
        self._subject = None
        module = self._worker["load"](folder, source, "--skip-demo" in flags)
        self._subject = self._calling.Subject(*self._worker["look_up"](module, name))
        if not self._own_modules:
            files = self._worker["module_files"]()
            self._own_modules = {own: at for own, at in files.items() if at.startswith(self._top)}
            self._projects.add(project_of(Path(module.__file__ or folder).absolute()))

    def attempt(self, request: tuple[Any, ...], changed: list[str]) -> dict[str, Any]:
        for file in changed:  # Python misses an edit that keeps the file's size and time.
            self._projects.add(project_of(Path(file)))
            with suppress(FileNotFoundError):
                os.remove(importlib.util.cache_from_source(file))
        try:
            if changed or self._subject is None:
                self.load()
        except (Exception, SystemExit) as error:
            return {"status": "error", **self._calling.describe_error(error)}
        return self._calling.attempt(self._subject, *request)


def serve(top: str) -> None:
    here = Path(__file__).parent
    worker = runpy.run_path(str(here / "worker.py"))
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here.resolve()]
    requests, replies = worker["take_streams"]()
    worker["import_file"](here / "__init__.py", "_qp_svm")
    confining, errors, visiting, wire = (
        importlib.import_module(f"_qp_svm.{part}")
        for part in ("confining", "errors", "visiting", "wire")
    )
    replies.write(b"\n" + wire.GREETING)

    def reply(message: dict[str, Any]) -> None:
        wire.write(replies, wire.pack(message))

    reply({"pid": os.getpid()})
    _, start = wire.unpack(wire.read(requests))
    os.chdir(start["working_folder"])
    tempfile.tempdir = start["working_folder"]
    warnings.simplefilter("ignore")
    sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115 (it stays open until the process ends)
    copy, timer = Copy(worker, top, start["path"], start["location"]), confining.Timer()
    try:
        copy.load()  # Load before confining, so that libraries can write their caches.
    except BaseException as error:
        return reply({"status": "error", **errors.describe_error(error)})
    sys.dont_write_bytecode = True
    confining.confine_to(top)
    reply({})

    while True:
        _, request = wire.unpack(wire.read(requests))
        visitor, before = visiting.Visitor(top), time.process_time()
        try:
            with visitor if request["visit"] else nullcontext(), timer.limit(request["limit"]):
                fields = copy.attempt(request["attempt"], request["changed"])
        except confining.OutOfTime:
            fields = {"status": "timeout", "message": "It ran out of time."}
        if request["visit"]:
            fields["record"] = visitor.visits()
        reply({**fields, "processor_seconds": time.process_time() - before})


if __name__ == "__main__":
    serve(*sys.argv[1:])
