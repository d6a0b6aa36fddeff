"""Talk to `portable/probe.py`, which lists the file's contents and runs the solver for us."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qp_svm.errors import BadInput
from validation.init.samples import Sample
from validation.solvers import placeholders
from validation.solvers.worker_process import WORKER, WorkerProcess, find_python

TRY_SECONDS = 10.0  # what `qp-svm check` allows for a case
SEARCH_SECONDS = 120.0
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Use:
    """What the solver's code does with a variable."""

    words: Sequence[str] = ()  # it is compared with these, as in `kernel == "rbf"`
    keys: Sequence[str] = ()  # these are looked up in it, as in `settings["sigma"]`
    methods: Sequence[str] = ()  # these are called on it, as in `kernel.gram(X)`
    # "call", "subtract" (as b in w·x − b), "double" (as λ in 2·λ·w), "exponent", "index", or
    # "limit" (as n in `while passes < n`). A function "has a power" if its code uses `**`.
    operations: Sequence[str] = ()


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    default: Any  # a simple value; Ellipsis for any other object; None if there is no default
    default_function: str = ""  # the name of its default, if that is a function
    use: Use = field(default_factory=Use)

    @property
    def may_be_number(self) -> bool:
        return self.default is None or type(self.default) in (int, float)


@dataclass(frozen=True)
class Routine:
    """A function, a constructor or a method. `names` and later fields cover all that it calls."""

    owner: str  # the function or the class
    method: str  # "" for a function
    parameters: tuple[Parameter, ...]
    is_open: bool  # whether it takes **kwargs
    keywords: tuple[Parameter, ...]  # those that it looks up in **kwargs
    returned_names: list[str]
    names: set[str]
    texts: set[str]
    local_numbers: dict[str, float]
    global_numbers: dict[str, float]
    unset_globals: set[str]
    global_arrays: list[str]


@dataclass(frozen=True)
class Thing:
    """Something in the module that might be a kernel."""

    expression: str
    name: str
    parameters: tuple[Parameter, ...] | None  # None if it cannot be called


@dataclass(frozen=True)
class Survey:
    routines: list[Routine]
    things: list[Thing]
    uses: dict[str, Use]  # for each variable
    assigned: set[str]  # the names that its top-level code sets
    failed_imports: dict[str, str]  # the error, for each name that is missing
    numpy: str  # its version


class NotLoaded(Exception):
    """The solver's file could not be loaded. Its arguments are the error and its place."""


class Probe:
    """The solver's process. It is started anew after a try that hangs or crashes."""

    def __init__(
        self, source: str, name: str, python: str | None, skip_demo: bool, returns: Sequence[str]
    ) -> None:
        """`source` is a file or a module, and `name` a solver in it, or ""."""
        self.skip_demo, self._returns = skip_demo, list(returns)
        path = Path(source).absolute()
        location = [str(path.parent), str(path)] if path.is_file() else [str(Path.cwd()), source]
        self._arguments = [*location, name, "skip" if skip_demo else "run"]
        self._python = find_python(python)
        self._worker: WorkerProcess | None = None
        self.survey = _as_survey(self._start())
        self._deadline = time.monotonic() + SEARCH_SECONDS

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def train(self, key: str, solver: str, args: Mapping[str, str], on: Sample) -> dict[str, Any]:
        """Train the solver. Returns the reply of `Trainer.train`, or a `status` and a `message`."""
        problem = on.problem
        known = {"X": problem.X, "y": problem.y, "points": on.points}
        for name in set(placeholders.ALL) - known.keys():
            if name != "lambda" or math.isfinite(problem.C):
                known[name] = placeholders.value_of(name, problem, 0)
        sources = {name: _source(value) for name, value in args.items()}
        request = {"solver": solver, "args": sources, "known": known, "returns": self._returns}
        return self._ask(key, "train", request)

    def predict(self, key: str, expression: str, on: Sample) -> dict[str, Any]:
        request = {"source": _source(expression), "points": on.points, "K": on.K}
        return self._ask(key, "predict", request)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None

    def _ask(self, key: str, action: str, request: dict[str, Any]) -> dict[str, Any]:
        if self._worker is None or self._worker.has_ended:
            self._start()
        assert self._worker is not None
        return self._worker.ask((key, action, request), TRY_SECONDS)

    def _start(self) -> dict[str, Any]:
        self.close()
        self._worker = WorkerProcess(self._python, self._arguments, WORKER.with_name("probe.py"))
        try:
            reply = self._worker.introduction()
            if "status" in reply:
                raise NotLoaded(reply["message"], reply.get("where", ""))
        except (BadInput, NotLoaded, KeyboardInterrupt):
            self.close()
            raise
        return reply


def _source(expression: str) -> str:
    return _PLACEHOLDER.sub(r"_\1", expression)


def _as_survey(reply: dict[str, Any]) -> Survey:
    uses = {name: Use(**fields) for name, fields in reply.pop("uses").items()}

    def parameter(name: str, required: bool = False, default: Any = None, **more: Any) -> Parameter:
        return Parameter(name, required, default, **more, use=uses.get(name, Use()))

    def with_parameters(fields: dict[str, Any]) -> dict[str, Any]:
        listed = fields["parameters"]
        return fields | {
            "parameters": None if listed is None else tuple(parameter(**p) for p in listed)
        }

    def routine(fields: dict[str, Any]) -> Routine:
        kwargs = fields.pop("kwargs")
        keywords = tuple(map(parameter, parameter(kwargs).use.keys))
        return Routine(**with_parameters(fields), is_open=bool(kwargs), keywords=keywords)

    routines = [routine(fields) for fields in reply.pop("routines")]
    things = [Thing(**with_parameters(fields)) for fields in reply.pop("things")]
    return Survey(routines, things, uses, **reply)
