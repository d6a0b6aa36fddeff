"""A solver in any language: a shell command that reads the problem and writes an answer file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.display.as_json import json_text
from qp_svm.errors import BadInput
from validation.answers import Numbering, load_answer, new_points
from validation.cases.stored import problem_fields, version_of
from validation.portable.arguments import BadExpression, evaluate
from validation.solvers import libsvm_input, placeholders, shell
from validation.solvers.command_signature import CommandSignature
from validation.solvers.printed import SHOWN_LINES, Printed, error_line, excerpt
from validation.solvers.process import Child
from validation.solvers.solver import Outcome, Solver, timed_out

DECLINED = 77  # the exit status for "skipped" in Automake and Meson
_FILES = {"problem": "problem.json", "data": "data.txt", "answer": "answer.json"}
_PROGRESS_LINES = 3  # of standard output, shown above what went to standard error


class Command(Solver):
    signature: CommandSignature

    def __init__(self, template: str, args: Mapping[str, Any], returns: tuple[str, ...]) -> None:
        self.name, self.returns = template, returns
        self.signature = CommandSignature.of_command(template, args)
        _require_json(args)
        self._has_run = False

    def give_sparse_rows(self) -> None:
        raise BadInput("--sparse is for a Python solver: a command gets sparse rows as {data}")

    def run(self, problem: Problem, seed: int, timeout: float | None) -> Outcome:
        with shell.temporary_folder() as folder:
            files = {name: Path(folder, file) for name, file in _FILES.items()}
            args = self._args(problem, seed)
            self._write_input(files, problem, seed, args)
            line, variables = shell.fill(self.name, self._words(problem, seed, args) | files)
            child = Child(line, variables=variables)
            try:
                assert child.process.stdout is not None
                printed = Printed(child.process.stdout)
                finished = child.wait(timeout)
            finally:
                child.kill()
            # The folder's name is random, and would make each failure look like no other.
            out, errors = (
                [text.replace(folder + os.sep, "") for text in stream.lines()]
                for stream in (printed, child.errors)
            )
            outcome = self._outcome(child, out, errors) if finished else timed_out(timeout)
            outcome = outcome or self._read(files["answer"], problem, child.seconds)
        shown = excerpt(out, _PROGRESS_LINES if errors else SHOWN_LINES) + excerpt(errors)
        has_failed = outcome.status in ("error", "timeout")
        return replace(outcome, output="\n".join(shown)) if has_failed else outcome

    def _args(self, problem: Problem, seed: int) -> dict[str, Any]:
        asked = self.signature.asked
        known = {name: placeholders.value_of(name, problem, seed) for name in asked}
        try:
            return self.signature.constants | evaluate(self.signature.expressions, known, None)
        except BadExpression as error:
            raise BadInput(str(error)) from None

    def _words(self, problem: Problem, seed: int, args: Mapping[str, Any]) -> dict[str, str]:
        """What stands for each placeholder that is no file."""
        words = {name: str(args[name]) for name in self.signature.parameters}
        for name, word in words.items():
            if not shell.is_plain(word):
                raise BadInput(
                    f"--arg {name}: {word[:40]!r} cannot stand in a command, where only letters, "
                    "digits and . + - _ / : @ are safe from the shell"
                )
        for name in self.signature.holds.intersection(placeholders.WORDS).difference(words):
            words[name] = str(placeholders.value_of(name, problem, seed))
        if "libsvm_options" in self.signature.holds:
            words["libsvm_options"] = libsvm_input.options(problem)
        return words

    def _write_input(
        self, files: Mapping[str, Path], problem: Problem, seed: int, args: dict[str, Any]
    ) -> None:
        if "problem" in self.signature.holds:
            _require_json(args)
            content = json_text(self._content(problem, seed, args))
            files["problem"].write_text(content, encoding="utf-8")
        if "data" in self.signature.holds:
            with files["data"].open("w", encoding="ascii", newline="\n") as file:
                file.writelines(libsvm_input.data_lines(problem))

    def _content(self, problem: Problem, seed: int, args: dict[str, Any]) -> dict[str, Any]:
        """Class weights are inside `sample_weight`, unless the user made them one of `args`."""
        fields = problem_fields(problem)
        fields.pop("class_weight", None)
        weights = self.signature.weights(problem)
        fields["sample_weight"] = weights.pop("sample_weight", None)
        more = {"seed": seed, "args": args | weights, "new_points": new_points(problem)}
        return version_of(fields | weights, problem) | fields | more

    def _outcome(self, child: Child, out: list[str], errors: list[str]) -> Outcome | None:
        """None if it ended well."""
        status, last_words = child.process.returncode, "; ".join(out[-1:] + errors[-1:])
        if not self._has_run and shell.could_not_run(self.name, status):
            raise BadInput(f"cannot run the command: {' '.join(errors[-2:]) or child.ending()}")
        self._has_run = True
        if status == DECLINED:
            message = f"the solver declined: {last_words}".rstrip(": ")
            return Outcome("skipped", message=message, declined=True)
        if status == 0:
            return None
        cause = error_line(errors) or error_line(out[-_PROGRESS_LINES:])
        return Outcome(
            "error", message=f"The command {child.ending()}{f': {cause}' if cause else '.'}"
        )

    def _read(self, answer: Path, problem: Problem, seconds: float) -> Outcome:
        if not answer.is_file():
            return Outcome("error", message="The command wrote no answer file.")
        first_index = libsvm_input.FIRST_INDEX if "data" in self.signature.holds else None
        # A command is given the problem's y, so a model of its own must predict those labels.
        given = range(len(problem.classes)) if problem.is_multiclass else (-1, 1)
        labels = dict(zip(given, problem.classes, strict=False))
        numbering = Numbering(first_index, labels=labels)
        try:
            returned = load_answer(answer, problem, self.returns, numbering)
        except BadInput as error:
            cause = str(error).replace(str(answer), answer.name)
            return Outcome("error", message=f"Its answer cannot be read: {cause}")
        return Outcome("answered", replace(returned, labels=np.unique(problem.y)), seconds=seconds)

    def source(self) -> tuple[str, str]:
        return "", f"command={self.name!r}"


def _require_json(args: Mapping[str, Any]) -> None:
    try:
        json_text(args)
    except TypeError as error:
        raise BadInput(f"a command's arguments travel as JSON: {error}") from None
