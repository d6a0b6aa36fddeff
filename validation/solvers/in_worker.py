"""A Python solver in a process of its own, reused until it hangs or dies."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers import new_points
from validation.solvers.python_solver import PythonSolver
from validation.solvers.signature import Signature
from validation.solvers.solver import Outcome
from validation.solvers.use import Request
from validation.solvers.worker_process import IMPORT_SECONDS, WorkerProcess, find_python


class InWorker(PythonSolver):
    """`name` is "file.py:function" or "module:function"."""

    def __init__(
        self,
        name: str,
        args: Mapping[str, Any],
        returns: tuple[str, ...] = (),
        *,
        python: str | os.PathLike[str] | None = None,
        installed: bool = False,
        skip_demo: bool = False,
    ) -> None:
        """With `installed`, the module is not looked for in the current folder."""
        self.name, self.returns = name, returns
        self.options = {} if python is None else {"python": os.fspath(python)}
        source, _, attribute = name.rpartition(":")
        if not source or not all(part.isidentifier() for part in re.split("[.+]", attribute)):
            raise BadInput(f"name a solver as FILE.py:FUNCTION or MODULE:FUNCTION, not {name!r}")
        if source.endswith(".py") or not all(part.isidentifier() for part in source.split(".")):
            path = Path(source).expanduser().absolute()
            if not path.is_file():
                raise BadInput(f"there is no solver file {source}")
            self._location = [str(path.parent), str(path), attribute]
        else:
            self._location = ["" if installed else str(Path.cwd()), source, attribute]
        if skip_demo:
            self._location.append("--skip-demo")
            self.options = {**self.options, "skip_demo": True}
        self._python = find_python(python)
        self._worker: WorkerProcess | None = None
        try:
            description = self._start()
            self.origin = description.pop("origin")  # its own `files`, and its module `path`
            files = [description.pop("file"), *self.origin["files"]]
            self.files = tuple(Path(file) for file in dict.fromkeys(files) if file)
            self.may_compile = description.pop("compiles")
            description["init_command"] = "" if installed else f"qp-svm init {source}"
            self.signature = Signature.of(name, args, description)
        except BaseException:
            self.close()
            raise

    def _start(self) -> dict[str, Any]:
        self._worker = WorkerProcess(self._python, self._location)
        reply = self._worker.introduction()
        if "message" not in reply:
            return reply
        self.close()
        cause = reply["message"]
        if reply.get("status") == "timeout":
            cause = f"importing it takes over {IMPORT_SECONDS} s"
        if reply.get("where"):
            cause += f" ({reply['where']})"
        if reply.get("status") == "timeout" or reply.get("top_level"):
            cause += '; put demo code under `if __name__ == "__main__":`, or give --skip-demo'
        if cause.startswith("ModuleNotFoundError"):
            cause += "; if it has an environment of its own, name that with --python"
        raise BadInput(f"cannot load {self.name}: {cause}")

    def _attempt(
        self, problem: Problem, request: Request, seed: int, timeout: float | None
    ) -> Outcome:
        if self._worker and self._worker.has_ended:
            self.close()  # it died before this case, so this case is not to blame
        if self._worker is None:
            try:
                self._start()
            except BadInput as error:
                return Outcome("error", message=str(error))
        assert self._worker is not None
        arguments = (*request, seed, new_points(problem), self.returns)
        return Outcome.of(self._worker.ask(arguments, timeout))

    def source(self) -> tuple[str, str]:
        return "", repr(self.name)

    def restart(self) -> None:
        self.close()

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None


def our_smo(args: Mapping[str, Any]) -> InWorker:
    """Return our own SMO as a solver, with a tolerance much tighter than that of the check."""
    solver = InWorker("smo:solve", {"tol": 1e-10, **args}, installed=True)
    solver.signature = replace(solver.signature, accepts_sparse=True)
    solver.knows_precomputed = True
    return solver
