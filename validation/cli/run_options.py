"""Code that `check` and `compare` share: choosing cases, tolerances and exit statuses."""

import ast
import math
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from qp_svm.errors import BadInput
from validation.cli.options import DataOptions, Loaded, option

if TYPE_CHECKING:
    from validation.cases import Case
    from validation.cases.case import Suite
    from validation.solvers.solver import Solver

EXIT_STATUS = {"passed": 0, "failed": 1, "cannot-judge": 3}
USERS_TOL, OUR_TOL = 1e-2, 1e-6
# Seconds for each case. The long limit is for DATA, and for our SMO, which must compile first.
SUITE_TIMEOUT, LONG_TIMEOUT = 10.0, 600.0

SparseOption = Annotated[
    bool, option("--sparse", None, "Give a Python solver X as a SciPy CSR matrix.")
]
VerboseOption = Annotated[bool, option("--verbose", None, "Every gap, cause and case.", "-v")]


@dataclass(frozen=True)
class TermOptions:
    """The options that set how a solver is judged: tolerance, time limit and seeds."""

    tol: Annotated[
        float | None,
        option("--tol", "NUMBER", "In units of the margin. Default 1e-2."),
    ] = None
    strict: Annotated[
        bool, option("--strict", None, "Judge α and b too, and limit each gap to --tol.")
    ] = False
    timeout: Annotated[
        float | None,
        option("--timeout", "SECONDS", "For each case. Default 10; on DATA, 600."),
    ] = None
    seeds: Annotated[int, option("--seeds", "N", "Solve each case with N seeds. Default 1.")] = 1
    seed: Annotated[int, option("--seed", "S", "The first seed. Default 0.")] = 0

    def keywords(self, usual_tol: float, on_data: bool, ours: bool = False) -> dict[str, Any]:
        """Return keywords for `run_cases`. Our SMO is judged strictly, and fails if slow."""
        usual_timeout = LONG_TIMEOUT if ours or on_data else SUITE_TIMEOUT
        return {
            "tol": usual_tol if self.tol is None else self.tol,
            "strict": self.strict or ours,
            "seeds": range(self.seed, self.seed + self.seeds),
            "timeout": usual_timeout if self.timeout is None else self.timeout,
            "excuse_slow": self.timeout is None and not ours,
        }


@dataclass(frozen=True)
class CaseOptions:
    """The options that choose cases from the suite, when there is no DATA."""

    which: Annotated[
        Literal["full", "basic", "everyday", "thorough"],
        option("--suite", "NAME", "full; basic or everyday, for a textbook solver; or thorough."),
    ] = "full"
    generate: Annotated[
        int, option("--generate", "N", "Add N generated cases, which --seed chooses.")
    ] = 0
    case: Annotated[
        list[str] | None,
        option("--case", "PATTERN", "Only these: a name, a glob or part of a name.", "--name"),
    ] = None
    exclude: Annotated[
        list[str] | None, option("--exclude", "PATTERN", "Not these. slow omits slow cases.")
    ] = None
    min_rows: Annotated[int, option("--min-rows", "N", "Only cases of at least N rows.")] = 0
    max_rows: Annotated[int | None, option("--max-rows", "N", "Only cases of at most N rows.")] = (
        None
    )
    margin: Annotated[
        Literal["hard", "soft"] | None,
        option("--margin", "hard|soft", "Only cases with an infinite C, or with a finite one."),
    ] = None
    multiclass: Annotated[
        bool, option("--multiclass", None, "The cases with more than two classes.")
    ] = False
    stored: Annotated[
        Path | None, option("--cases", "DIR", "Saved cases, in place of the built-in suite.")
    ] = None

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        from validation.cases.stored import case_files

        return case_files(self.stored) if self.stored else []

    def load(
        self,
        data: DataOptions,
        implied: Mapping[str, Any],
        solvers: Sequence["Solver"],
        every_kind: bool = False,
        seed: int = 0,
    ) -> tuple[Loaded | None, list["Case"]]:
        """Return the data (or None) and the cases. `solvers` does not include our own SMO."""
        from validation.cases import select, suite
        from validation.cli.cases import gather

        self._require_consistent(data)
        # `select` narrows the full suite below, after we know whether to use hard margins.
        which: Suite = "full" if self._is_for_textbook_solver else self.which
        built_in = partial(suite, which, generate=self.generate, seed=seed if self.generate else 0)
        loaded, cases = gather(data, self.stored, self.multiclass, implied, every_kind, built_in)
        margin = self.margin
        takes_no_C = solvers and not any("C" in solver.signature.names for solver in solvers)
        needs_hard = takes_no_C and cases[0].problem.kind.can_be_hard
        is_told_hard = not data.given and data.said().get("C") == math.inf
        if is_told_hard or (self._is_for_textbook_solver and needs_hard):
            margin = margin or "hard"
        return loaded, select(
            cases,
            self.which,
            kernel=None if data.given else data.said().get("kernel"),
            name=self.case or (),
            exclude=self.exclude or (),
            min_rows=self.min_rows,
            max_rows=self.max_rows,
            margin=margin,
        )

    def _require_consistent(self, data: DataOptions) -> None:
        if data.given and (self.which != "full" or self.generate):
            raise BadInput(f"give DATA or {'--generate' if self.generate else '--suite'}, not both")
        if self.stored and (self.which == "thorough" or self.generate):
            raise BadInput("--cases replaces the built-in cases: drop --suite and --generate")
        if self._is_for_textbook_solver and self.generate:
            raise BadInput(
                f"generated cases are not ordinary, so --suite {self.which} takes no --generate"
            )

    @property
    def _is_for_textbook_solver(self) -> bool:
        from validation.cases.case import TEXTBOOK_SUITES

        return self.which in TEXTBOOK_SUITES


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Make SIGTERM run the same clean-up as Ctrl-C. CI sends it when a job is cancelled."""
    # On Windows we catch SIGBREAK, because SIGTERM cannot be caught there.
    stop = getattr(signal, "SIGBREAK", signal.SIGTERM)
    previous = signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(stop, previous)


def named_files(solver: str | None, command: str | None) -> list[Path]:
    """Return the files that --solver or --command names. No output may overwrite them."""
    words = [solver.rpartition(":")[0]] if solver else (command or "").split()
    return [Path(word) for word in (word.strip("'\"") for word in words) if os.path.isfile(word)]


def read_arguments(pairs: list[str]) -> dict[str, Any]:
    arguments = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name.removeprefix(".").isidentifier():
            raise BadInput(f"--arg takes NAME=VALUE, not {pair!r}")
        arguments[name] = read_literal(text)
    return arguments


def read_sweep(entries: list[str]) -> dict[str, list[Any]]:
    sweep = {}
    for entry in entries:
        name, equals, text = entry.partition("=")
        if not equals or not name.removeprefix(".").isidentifier():
            raise BadInput(f"--sweep takes NAME=V1,V2, not {entry!r}")
        if name in sweep:
            raise BadInput(f"--sweep names {name} twice: list all its values at once")
        sweep[name] = [read_literal(value.strip()) for value in text.split(",")]
    return sweep


def read_literal(text: str) -> Any:
    """Parse the text as a Python literal, such as 1e-3. Return the text itself if that fails."""
    words = {"true": True, "false": False, "inf": math.inf, "-inf": -math.inf}
    try:
        return words[text] if text in words else ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text
