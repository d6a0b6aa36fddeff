"""A solver in any language: a shell command that reads the problem and writes an answer file."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import Matrix
from qp_svm.display.as_json import json_text
from qp_svm.errors import BadInput
from validation.answers import Numbering, load_answer, new_points
from validation.answers.answer import Predicted
from validation.cases.stored import problem_fields, version_of
from validation.portable.arguments import BadExpression, evaluate
from validation.solvers import libsvm_input, placeholders, shell
from validation.solvers.command_points import points_to_predict, read_predictions
from validation.solvers.command_signature import CommandSignature
from validation.solvers.printed import SHOWN_LINES, Printed, error_line, excerpt
from validation.solvers.process import Child
from validation.solvers.solver import Outcome, Solver, timed_out

DECLINED = 77  # A command exits with this to skip a case, as tests do in Automake and Meson.
_FILES = {
    "problem": "problem.json",
    "data": "data.txt",
    "answer": "answer.json",
    "points": "points.txt",
    "predictions": "predictions.txt",
}
_PROGRESS_LINES = 3  # So many lines of standard output are shown above the error messages.


@dataclass(frozen=True)
class _Ended:
    """One run of a shell command, with the lines that it printed."""

    child: Child
    is_in_time: bool
    out: list[str]
    errors: list[str]

    @property
    def status(self) -> int:
        return self.child.process.returncode

    def failed(self, outcome: Outcome) -> Outcome:
        """Return the outcome with the last lines that the command printed."""
        out = excerpt(self.out, _PROGRESS_LINES if self.errors else SHOWN_LINES)
        return replace(outcome, output="\n".join(out + excerpt(self.errors)))

    def error(self, message: str) -> Outcome:
        return self.failed(Outcome("error", message=message))


class Command(Solver):
    """Runs `template` to train. If `predict` is given, that command then uses the answer file."""

    signature: CommandSignature

    def __init__(
        self,
        template: str,
        args: Mapping[str, Any],
        returns: tuple[str, ...],
        predict: str | None = None,
    ) -> None:
        self.name, self.returns = template, returns
        self.signature = CommandSignature.of_command(template, args, predict)
        self.options = {"predict": predict}
        _require_json(args)
        self._have_started: set[str] = set()  # These commands have run at least once.

    def give_sparse_rows(self) -> None:
        raise BadInput("--sparse is for a Python solver: a command gets sparse rows as {data}")

    def run(self, problem: Problem, seed: int, timeout: float | None) -> Outcome:
        with shell.temporary_folder() as folder:
            files = {name: Path(folder, file) for name, file in _FILES.items()}
            args = self._args(problem, seed)
            self._write_input(files, problem, seed, args)
            values = self._words(problem, seed, args) | files

            def execute(template: str) -> _Ended:
                return self._execute(template, values, folder, timeout)

            ended = execute(self.name)
            if ended.is_in_time and ended.status == DECLINED:
                last_words = "; ".join(ended.out[-1:] + ended.errors[-1:])
                message = f"the solver declined: {last_words}".rstrip(": ")
                return Outcome("skipped", message=message, declined=True)
            outcome = _failure(ended, "The command", timeout) or self._read(files, problem, ended)
            if outcome.answer is None or self.signature.predict is None:
                return outcome
            points = problem.cached(points_to_predict)
            _write_lines(files["points"], libsvm_input.point_lines(problem, points))
            ended = execute(self.signature.predict)
            failure = _failure(ended, "The --predict command", timeout)
            return failure or _with_predictions(outcome, points, files["predictions"], ended)

    def _execute(
        self, template: str, values: Mapping[str, str | Path], folder: str, timeout: float | None
    ) -> _Ended:
        line, variables = shell.fill(template, values)
        child = Child(line, variables=variables)
        try:
            assert child.process.stdout is not None
            printed = Printed(child.process.stdout)
            is_in_time = child.wait(timeout)
        finally:
            child.kill()
        # Remove the folder's random name, so that equal failures have equal messages.
        out, errors = (
            [text.replace(folder + os.sep, "") for text in stream.lines()]
            for stream in (printed, child.errors)
        )
        ended = _Ended(child, is_in_time, out, errors)
        is_first = is_in_time and template not in self._have_started
        if is_first and shell.could_not_run(template, ended.status):
            raise BadInput(f"cannot run the command: {' '.join(errors[-2:]) or child.ending()}")
        self._have_started.add(template)
        return ended

    def _args(self, problem: Problem, seed: int) -> dict[str, Any]:
        asked = self.signature.asked
        known = {name: placeholders.value_of(name, problem, seed) for name in asked}
        try:
            return self.signature.constants | evaluate(self.signature.expressions, known, None)
        except BadExpression as error:
            raise BadInput(str(error)) from None

    def _words(self, problem: Problem, seed: int, args: Mapping[str, Any]) -> dict[str, str]:
        """Return the text for each placeholder, such as {C}, that is not the path of a file."""
        words = {name: str(args[name]) for name in self.signature.parameters}
        for name, word in words.items():
            if not shell.is_plain(word):
                raise BadInput(
                    f"{name}: {word[:40]!r} cannot stand in a command, where only letters, "
                    "digits and . + - _ / : @ are safe from the shell"
                )
        for name in self.signature.in_either.intersection(placeholders.WORDS).difference(words):
            words[name] = str(placeholders.value_of(name, problem, seed))
        if "libsvm_options" in self.signature.holds:
            words["libsvm_options"] = libsvm_input.options(problem)
        return words

    def _write_input(
        self, files: Mapping[str, Path], problem: Problem, seed: int, args: dict[str, Any]
    ) -> None:
        if "problem" in self.signature.in_either:
            _require_json(args)
            content = json_text(self._content(problem, seed, args))
            files["problem"].write_text(content, encoding="utf-8")
        if "data" in self.signature.in_either:
            _write_lines(files["data"], libsvm_input.data_lines(problem))

    def _content(self, problem: Problem, seed: int, args: dict[str, Any]) -> dict[str, Any]:
        """Return the content of the {problem} file.

        Class weights are multiplied into `sample_weight`, unless the user put them in `args`.
        """
        fields = problem_fields(problem)
        fields.pop("class_weight", None)
        weights = self.signature.weights(problem)
        fields["sample_weight"] = weights.pop("sample_weight", None)
        more = {"seed": seed, "args": args | weights, "new_points": new_points(problem)}
        return version_of(fields | weights, problem) | fields | more

    def _read(self, files: Mapping[str, Path], problem: Problem, ended: _Ended) -> Outcome:
        if not (answer := files["answer"]).is_file():
            return ended.error("The command wrote no answer file.")
        first_index = libsvm_input.FIRST_INDEX if "data" in self.signature.holds else None
        # The command was given the labels ±1, or 0, 1, 2…, so its model must use the same ones.
        given = range(len(problem.classes)) if problem.is_multiclass else (-1, 1)
        labels = dict(zip(given, problem.classes, strict=False))
        numbering = Numbering(first_index, labels=labels)
        try:
            returned = load_answer(answer, problem, self.returns, numbering)
        except BadInput as error:
            cause = str(error).replace(str(answer), answer.name)
            return ended.error(f"Its answer cannot be read: {cause}")
        returned = replace(returned, labels=np.unique(problem.y))
        return Outcome("answered", returned, seconds=ended.child.seconds)

    def source(self) -> tuple[str, str]:
        return "", f"command={self.name!r}"


def _failure(ended: _Ended, who: str, timeout: float | None) -> Outcome | None:
    """Return the timeout or the error with which the command ended, or None if it succeeded."""
    if not ended.is_in_time:
        late = timed_out(timeout)
        return ended.failed(replace(late, message=f"{late.message} {who} was stopped."))
    if ended.status == 0:
        return None
    cause = error_line(ended.errors) or error_line(ended.out[-_PROGRESS_LINES:])
    return ended.error(f"{who} {ended.child.ending()}{f': {cause}' if cause else '.'}")


def _with_predictions(outcome: Outcome, points: Matrix, file: Path, ended: _Ended) -> Outcome:
    try:
        values = read_predictions(file, points.shape[0])
    except BadInput as error:
        return ended.error(f"The predictions of the --predict command cannot be read: {error}.")
    returned = outcome.answer
    assert returned is not None
    models_f = returned.models_f(points) if returned.models_f else None
    predicted = Predicted(points, values, models_f, returned.layout.get("places"))
    return replace(outcome, answer=replace(returned, predicted=predicted))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(lines)


def _require_json(args: Mapping[str, Any]) -> None:
    try:
        json_text(args)
    except TypeError as error:
        raise BadInput(
            f"a command's arguments must be values that JSON can hold: {error}"
        ) from None
