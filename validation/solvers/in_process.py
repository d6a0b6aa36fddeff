"""A solver called in this process, where a debugger can follow it."""

import inspect
import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers import new_points
from validation.portable.calling import attempt
from validation.portable.subject import Subject
from validation.solvers.alarm import OutOfTime, alarm
from validation.solvers.python_solver import PythonSolver
from validation.solvers.signature import Signature
from validation.solvers.solver import Outcome, timed_out
from validation.solvers.use import Request


class InProcess(PythonSolver):
    def __init__(self, target: Any, args: Mapping[str, Any], returns: tuple[str, ...]) -> None:
        self._target, self.returns = target, returns
        self.name = getattr(target, "__qualname__", type(target).__name__).split("<locals>.")[-1]
        try:
            self._subject = Subject(target)
        except (TypeError, ValueError) as error:
            raise BadInput(f"cannot use {self.name} as a solver: {error}") from None
        self.signature = Signature.of(
            self.name, args, self._subject.describe() | {"init_command": "qp-svm init FILE"}
        )

    def _attempt(
        self, problem: Problem, request: Request, seed: int, timeout: float | None
    ) -> Outcome:
        Z = new_points(problem)
        states = random.getstate(), np.random.get_state()
        try:
            with alarm(timeout):
                fields = attempt(self._subject, *request, seed, Z, self.returns)
        except OutOfTime:
            return timed_out(timeout)
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
        return Outcome.of(fields)

    def source(self) -> tuple[str, str]:
        target = self._target
        if inspect.isfunction(target) or inspect.isclass(target):
            kind, expression = target, self.name
        else:
            kind, kept = type(target), self._subject.kept
            literal = all(isinstance(v, bool | int | float | str | None) for v in kept.values())
            settings = ", ".join(f"{name}={value!r}" for name, value in kept.items())
            expression = f"{self.name}({settings})" if self._subject.method and literal else ""
        if not expression or not self.name.isidentifier():
            return "# Define `solver` here, as it was given to check_solver.", "solver"
        if kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
            return f"# Define or import `{self.name}` here.", expression
        return f"from {kind.__module__} import {self.name}", expression
