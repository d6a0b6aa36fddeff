"""A copy of a solver in a temporary folder, which is the only place where it is ever edited."""

import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from qp_svm.errors import BadInput
from validation.solvers.in_worker import InWorker
from validation.solvers.worker_process import IMPORT_SECONDS, WORKER, WorkerProcess
from validation.watching.fixing.source import SourceFile

MOST_MEMORY = 2**30  # bytes, beyond what the loaded solver holds
MOST_FILES, LARGEST_FILE = 200, 2**20  # These limit the files that are copied beside the solver's.
_POLL_SECONDS = 0.05
# Compiled code cannot be interrupted. So the process is ended after a generous real time.
_CLOCK_FACTOR, _CLOCK_GRACE = 10, 3.0


class SolverCopy(InWorker):
    """The copy is called and read in the same way as the original. Use a `with` block."""

    def __init__(self, original: InWorker) -> None:
        vars(self).update(vars(original))
        self._worker = None
        self._folder = tempfile.TemporaryDirectory(prefix="qp-svm-", ignore_cleanup_errors=True)
        self.top = Path(self._folder.name).resolve()
        self._own_files = [Path(file) for file in original.origin["files"]]
        self._edited: dict[SourceFile, bytes] = {}
        self._unloaded: set[Path] = set()  # files changed since the worker last loaded them
        self.limit: float | None = None  # processor seconds for each call
        self.visits = False  # If True, each call records which lines ran.
        self.processor_seconds = 0.0  # the total for all calls
        self.originals = self._copy_files()  # maps each copy's path to the user's file

    def _copy_of(self, path: str | Path) -> Path:
        """Return the path of a file's copy. It keeps the folders, for relative imports."""
        return self.top.joinpath(*Path(os.path.abspath(path)).parts[1:])

    def _copy_files(self) -> dict[str, Path]:
        self._copy_of(Path.cwd()).mkdir(parents=True, exist_ok=True)
        for file in {*self._own_files, *_small_neighbours(self._own_files)}:
            self._copy_of(file).parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # if it is needed, loading the copy will say so
                shutil.copyfile(file, self._copy_of(file))
        return {str(self._copy_of(file)): file for file in self._own_files}

    def edit(self, edited: Mapping[SourceFile, bytes]) -> None:
        """From now on these files have this content, and every other is as its author wrote it."""
        old = {file.path: content for file, content in self._edited.items()}
        new = {file.path: file.content for file in self._edited}
        new |= {file.path: content for file, content in edited.items()}
        for path, content in new.items():
            if content != old.get(path):
                self._copy_of(path).write_bytes(content)
                self._unloaded.add(self._copy_of(path))
        self._edited = dict(edited)

    def _start(self) -> dict[str, Any]:
        """Load the unedited files first, since the process is not confined while it starts."""
        edited = self._edited
        self.edit({})
        self._unloaded.clear()
        folder, source, *rest = self._location
        source = str(self._copy_of(source)) if Path(source).is_absolute() else source
        path = self.origin["path"]
        copied_path = [str(copy) for copy in map(self._copy_of, path) if copy.is_dir()]
        start = {
            "working_folder": str(self._copy_of(Path.cwd())),
            "path": copied_path + path,
            "location": [str(self._copy_of(folder)), source, *rest],
        }
        self._worker = worker = _CopyProcess(self._python, self)
        reply = worker.load(start)
        self.edit(edited)
        if "message" in reply:
            self.close()
            raise BadInput(reply["message"])
        return reply

    def take_changes(self) -> list[str]:
        changed, self._unloaded = self._unloaded, set()
        return list(map(str, changed))

    def __exit__(self, *exception: object) -> None:
        self.close()
        self._folder.cleanup()


def _small_neighbours(files: list[Path]) -> list[Path]:
    """Return the smallest files beside these. The solver may import them, or read their data."""
    sizes = {}
    for folder in {file.parent for file in files}:
        for file in folder.glob("[!.]*"):
            with suppress(OSError):
                if file.is_file():
                    sizes[file] = file.stat().st_size
    smallest = sorted(sizes, key=sizes.__getitem__)[:MOST_FILES]
    return [file for file in smallest if sizes[file] <= LARGEST_FILE]


class _CopyProcess(WorkerProcess):
    """Our side of the conversation with `portable/copy_worker.py`."""

    def __init__(self, python: str, copy: SolverCopy) -> None:
        super().__init__(python, [str(copy.top)], WORKER.with_name("copy_worker.py"))
        self._copy = copy

    def load(self, start: dict[str, Any]) -> dict[str, Any]:
        process = psutil.Process(self.introduction()["pid"])
        reply = super().ask(start, IMPORT_SECONDS)
        if "message" not in reply:
            self._copy.processor_seconds += sum(process.cpu_times()[:2])
            most = process.memory_info().rss + MOST_MEMORY
            threading.Thread(target=_limit_memory, args=(process, most), daemon=True).start()
        return reply

    def ask(self, request: Any, timeout: float | None) -> dict[str, Any]:
        copy, start = self._copy, time.monotonic()
        if copy.limit is not None:
            timeout = _CLOCK_FACTOR * copy.limit + _CLOCK_GRACE
        terms = {"limit": copy.limit, "visit": copy.visits, "changed": copy.take_changes()}
        reply = super().ask({"attempt": request, **terms}, timeout)
        # A process that was ended cannot say how long it took.
        most = min(time.monotonic() - start, copy.limit or sys.float_info.max)
        copy.processor_seconds += reply.pop("processor_seconds", most)
        return reply


def _limit_memory(process: psutil.Process, most: int) -> None:
    """End the process if it uses too much memory. Only on Linux could it limit itself."""
    with suppress(psutil.Error):  # it has ended
        while process.is_running() and process.memory_info().rss <= most:
            time.sleep(_POLL_SECONDS)
        process.kill()
