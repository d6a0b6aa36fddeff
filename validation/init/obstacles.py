"""Why `qp-svm init` cannot go on, in words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qp_svm import Problem
from validation.cases.case import own_numbers
from validation.init.entries import Entry
from validation.init.probing import Survey
from validation.init.trials import Failure

WRAP = "Wrap it in a function fit(X, y, C) that returns the answer, and run qp-svm init on that."
# Names that NumPy 1.23 had, and that later versions removed.
_REMOVED = (
    "mat|float|int|bool|object|float_|asscalar|asfarray|Inf|infty|NaN|NINF|PINF|product|row_stack"
)
_GONE = re.compile(
    rf"was removed (in|from) (the )?(NumPy|the ndarray)"
    rf"|module 'numpy' has no attribute '({_REMOVED})'"
    rf"|name '(mat|Inf|NaN|asscalar)' (is not defined|from 'numpy')"
    r"|Calling np.sum\(generator\)"
)
# NumPy 1 accepted an array with one element as a number. A real bug can give these errors too.
_STRICTER = re.compile("only 0-dimensional arrays|setting an array element with a sequence")
_USE_NUMPY_1 = (
    "NumPy 1 accepted an array with one element in place of a number. "
    "Give an interpreter that has NumPy 1 with --python."
)


@dataclass(frozen=True)
class Option:
    """One answer to a question: what it means, and how to tell `qp-svm init`."""

    meaning: str
    words: tuple[str, ...] = ()  # options to add to the command
    name: str = ""  # the solver to name, as in FILE:NAME


class Obstacle(Exception):
    """The author has to choose or to change something. Nothing is written.

    Our call may be wrong. So a message says what we did and saw, and not what the solver is.
    """

    def __init__(self, message: str, options: Sequence[Option] = ()) -> None:
        super().__init__(message)
        self.options = options
        self.preface: list[str] = []  # the call that the message is about, and notes on it


def as_options(args: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(word for name, value in args.items() for word in ("--arg", f"{name}={value}"))


def require_sound_options(failure: Failure | None, given: Mapping[str, str]) -> None:
    """Raise `Obstacle` if this error comes from the user's own --arg or --returns."""
    options = ("--returns ", *(f"--arg {name} " for name in given))
    if failure is not None and failure.message.startswith(options):
        raise Obstacle(failure.message)


def require_old_names(failures: Sequence[Failure]) -> None:
    for failure in failures:
        if _GONE.search(failure.message):
            raise Obstacle(
                f"It needs an older NumPy: {failure}\n"
                "Give an interpreter that has one with --python. NumPy 1.23 has all the old names."
            )


def require_its_numpy(failure: Failure | None, numpy: str) -> None:
    """Raise `Obstacle` if this error suggests that the solver needs an older NumPy."""
    if failure is None:
        return
    require_old_names([failure])
    if not numpy.startswith("1.") and _STRICTER.search(failure.message):
        raise Obstacle(f"It may need an older NumPy than {numpy}: {failure}\n{_USE_NUMPY_1}")


def missing_name(failures: Sequence[Failure]) -> tuple[str, Failure] | None:
    for failure in failures:
        if found := re.match(r"NameError: name '(\w+)'", failure.message):
            return found[1], failure
    return None


def needs_values(
    entry: Entry, best: Mapping[str, str], problem: Problem, wanted: str, failure: Failure | None
) -> Obstacle:
    """Ask for some parameters. `best` has the value that did best for each, or "" if none ran.

    `wanted` is what no call gave, such as "an answer". `failure` is an error worth showing.
    """
    parts = ", ".join(
        f"{{{name}}}" for name in ("X", "y", *own_numbers(problem), "n_rows", "n_features")
    )
    options = [Option("If our guess is right", as_options(best))]
    plain = {name: f"{{{role}}}" for role in "Xy" for name in entry.named(role) if name in best}
    if plain.items() - best.items() and entry.named("y"):
        options.append(Option("If it takes plain rows and ±1", as_options({**best, **plain})))
    return Obstacle(
        f"We had to guess what {entry.name} expects for {', '.join(best)}, and no value that was "
        f"tried gave {wanted}. That may be a bug, or a wrong guess. Give each with --arg "
        f'"NAME=VALUE". VALUE is a number, or Python code with parts of the problem: {parts}.'
        + (f"\nOne call, with {failure.call}, ended in {failure}" if failure else ""),
        options if all(best.values()) else [],
    )


def reads_globals(entry: Entry, names: Sequence[str]) -> Obstacle:
    return Obstacle(
        f"{entry.name}, or what it calls, uses the global {' and '.join(names)}. If that holds "
        f"the data, our call does not set it. {WRAP} Or set each global that is part of the "
        'problem, as in --arg ".NAME={X}" or --arg ".NAME={C}".'
    )


def why_nothing_ran(
    entry: Entry, failures: Sequence[Failure], survey: Survey, ran_with: str
) -> Obstacle:
    """`ran_with` has the arguments of a call that raised no error, but gave nothing to read."""
    if missing := missing_name(failures):
        name, failure = missing
        if error := survey.failed_imports.get(name) or survey.failed_imports.get("*"):
            return Obstacle(
                f"{entry.name} needs {name}, and an import failed: {error}\n"
                "Install it, or give an interpreter that has it with --python."
            )
        if name in survey.assigned:
            return reads_globals(entry, [name])
        return Obstacle(f"With {failure.call}, {entry.name} raised {failure}")
    unread = (
        f"With {ran_with}, {entry.name} ran, but we found no α, w or predictions in what we read. "
        'Say where its answer is, as in --returns "w=returned[0],b=self.bias". If a value in '
        "our call is wrong, give the right one with --arg."
    )
    if not failures:
        return Obstacle(unread if ran_with else f"We found no way to call {entry.name}. {WRAP}")
    lines = [
        f"None of our calls of {entry.name} gave an answer. The simplest call ended in "
        f"{failures[0]}",
        f"That call had {failures[0].call}.",
        "That may be a bug, or a wrong call. To correct the call, give a number, a word or Python "
        'code, as in --arg "NAME=Settings(C={C})". Code without a placeholder goes in {=...}.',
        "If the solver is something else in the file, name it as in FILE:NAME.",
    ]
    lines.append(unread if ran_with else f"If one call is not enough to train it: {WRAP}")
    stricter = [failure for failure in failures if _STRICTER.search(failure.message)]
    if stricter and not survey.numpy.startswith("1."):
        lines.append(f"Or it needs an older NumPy: another call ended in {stricter[0]}")
        lines.append(_USE_NUMPY_1)
    return Obstacle("\n".join(lines))
