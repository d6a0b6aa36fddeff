"""What the runner needs of a solver, however it is called."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from qp_svm import Problem
from validation.answers import Returned
from validation.solvers.signature import Signature
from validation.solvers.use import Use


@dataclass(frozen=True)
class Outcome:
    """The result of one call of a solver."""

    status: Literal["answered", "skipped", "cannot-judge", "error", "timeout"]
    answer: Returned | None = None
    message: str = ""
    where: str = ""  # "file:line: source" of an exception
    output: str = ""  # the last lines that a failed solver printed
    seconds: float = 0.0  # the time for solving, without loading or predicting
    declined: bool = False  # whether it was the solver itself that skipped the case
    record: dict[str, Any] | None = None  # the trace, if the run was recorded
    changed: tuple[str, ...] = ()  # in a use check: the inputs that the solver changed

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """Build it from the dictionary that `portable.calling.attempt` returns."""
        if "answer" in fields:
            return cls(**{**fields, "answer": Returned.of(fields["answer"])})
        return cls(**fields)


def timed_out(seconds: float | None, output: str = "") -> Outcome:
    message = f"No answer within {seconds:g} s. If it is only slow, raise --timeout."
    return Outcome("timeout", message=message, output=output)


class Solver(ABC):
    """Use in a `with` block, which ends any process that it started."""

    name: str
    signature: Signature
    returns: tuple[str, ...]  # the user's own list of its answer's parts, if any
    options: Mapping[str, Any] = {}  # further keywords of `check_solver` that it was opened with
    knows_precomputed = False
    is_python = False  # only such a solver has `use`
    may_compile = False  # True gives its first call a longer default timeout
    files: tuple[Path, ...] = ()  # its source files, which we must never overwrite

    @abstractmethod
    def run(self, problem: Problem, seed: int, timeout: float | None) -> Outcome: ...

    @abstractmethod
    def source(self) -> tuple[str, str]:
        """Return an import line (or ""), and the argument for `check_solver`, to build a test."""

    def watch(self, problem: Problem, seed: int, timeout: float, limits: dict[str, Any]) -> Outcome:
        """Like `run`, but record each step.

        `limits` are those of a `portable.recording.Recorder`.
        """
        return Outcome("skipped", message="only a Python solver can be watched")

    @contextmanager
    def set_to(self, setting: Mapping[str, Any]) -> Iterator[None]:
        """Within this block, some of its arguments have other values."""
        usual = self.signature
        self.signature = usual.at_setting(setting)
        try:
            yield
        finally:
            self.signature = usual

    def use(self, problem: Problem, seed: int, timeout: float, use: Use) -> Outcome:
        """Like `run`, but in the way that `use` describes.

        An exception gives the status "skipped".
        """
        raise NotImplementedError

    def give_sparse_rows(self) -> None:
        """From now on, X is a SciPy CSR matrix."""
        self.signature = replace(self.signature, wants_sparse=True)
        self.options = {**self.options, "sparse": True}

    def restart(self) -> None:  # noqa: B027 (most solvers have no process that lasts)
        """Make the next call start a new process."""

    def close(self) -> None:  # noqa: B027 (most solvers hold nothing)
        """Release what the solver holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
