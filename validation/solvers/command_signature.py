"""Decide which problems a command can be given.

The file {problem} can state any problem. Without it, the other placeholders must state it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.solvers import libsvm_input, placeholders, shell
from validation.solvers.signature import Signature

_OWN = ("problem", "data", "answer", "libsvm_options", "points", "predictions")


@dataclass(frozen=True)
class CommandSignature(Signature):
    """`solver` is the command's text. Its parameters are the `args` that appear there as {name}."""

    predict: str | None = None  # This is the text of the --predict command.

    @classmethod
    def of_command(cls, template: str, args: Mapping[str, Any], predict: str | None) -> Self:
        holds = shell.names_in(template)
        if "answer" not in holds or not holds & {"problem", "data"}:
            raise BadInput(
                "the command must hold {answer}, and {problem} (JSON) or {data} (LIBSVM text), "
                "where its files go"
            )
        if predict is not None and not {"points", "answer", "predictions"} <= shell.names_in(
            predict
        ):
            raise BadInput(
                "the --predict command must hold {points} (LIBSVM text), {answer} and "
                "{predictions} (one a line), where its files go"
            )
        in_either = holds | shell.names_in(predict or "")
        reached = in_either.union(libsvm_input.STATED if "libsvm_options" in holds else ())
        for name in args:
            if "problem" not in holds and name not in reached:
                raise BadInput(f"{name} would not reach the command: put {{{name}}} in it")
        own = [name for name in args if name in in_either and name not in _OWN]
        return cls(template, dict(args), own, open=True, predict=predict)

    @cached_property
    def holds(self) -> set[str]:
        """Return the names of the placeholders in the training command."""
        return shell.names_in(self.solver)

    @cached_property
    def in_either(self) -> set[str]:
        """Return the names of the placeholders in the training and --predict commands."""
        return self.holds | shell.names_in(self.predict or "")

    @cached_property
    def asked(self) -> set[str]:
        return super().asked | self.holds.intersection(placeholders.WORDS).difference(self.args)

    @cached_property
    def takes_all(self) -> bool:
        return "problem" in self.holds

    @cached_property
    def names(self) -> frozenset[str]:
        stated = libsvm_input.STATED if "libsvm_options" in self.holds else ()
        return super().names.union(stated)

    def why_not(self, problem: Problem, precomputed: bool) -> str:
        has_options = "libsvm_options" in self.holds
        if has_options and (reason := libsvm_input.why_no_options(problem)):
            return reason
        if math.isinf(problem.C) and "C" in self.asked and not self.takes_all:
            return "{C} is a finite number, so the hard margin needs {problem}"
        return super().why_not(problem, precomputed or has_options)

    @cached_property
    def call_text(self) -> dict[str, str]:
        placed = {name: f"{{{name}}}" for name in sorted(self.holds)}
        return placed | {name: str(value) for name, value in self.args.items()}

    @property
    def called_as(self) -> str:
        given = ", ".join(f"{name}={value}" for name, value in self.args.items())
        commands = f"{self.solver}, and then {self.predict}" if self.predict else self.solver
        return f"{commands}, with {given}" if given else commands

    @property
    def guesses(self) -> dict[str, str]:
        return {}

    @property
    def labels_parameter(self) -> str:
        return ""

    @cached_property
    def roles(self) -> dict[str, str]:
        return {}

    @property
    def takes_sparse(self) -> bool:
        return "problem" not in self.holds

    def _gets_sparse(self, problem: Problem) -> bool:
        """Always True: {data} is sparse text, and {problem} has its own check of the size."""
        return True
