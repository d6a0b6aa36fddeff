"""What LIBSVM's and LIBLINEAR's model files share: named fields, and then lines of numbers.

A file is refused if its own program would not load it, or would read other numbers from it.
"""

import math
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput

FIRST_FIELDS = {"svm_type": "SV", "solver_type": "w"}  # with the line that ends each header
_SIZED_BY_CLASSES = {"label", "rho", "nr_sv", "probA", "probB"}
_WHOLE = re.compile(r"[+-]?[0-9]{1,10}")
_LARGEST_INT = 2**31 - 1  # the largest int in the C language
_NEXT_LABEL = re.compile(r",(?=\s*[+-]?[0-9]+\s*:)")  # a class's name may hold a comma


@dataclass(frozen=True)
class Numbering:
    """How the data file numbers its features, rows and classes. None means that it does not say."""

    first_index: int | None = None  # the index of the first feature: 0 or 1
    serials: np.ndarray | None = None  # for a precomputed kernel, the i of each row's 0:i
    labels: Mapping[Any, Any] | None = None  # maps each label in the file to the problem's class
    model_labels: Mapping[int, Any] | None = None  # from --model-labels: model label → data label


@dataclass(frozen=True)
class ModelText:
    """A model file, cut into its header and the rest."""

    header: dict[str, list[str]]  # the words of each field, in the file's order
    lines: list[tuple[int, str]]  # below the header, with their numbers in the file

    @classmethod
    def parse(cls, text: str) -> "ModelText | None":
        """Parse a model file. Returns None if the text does not start like one."""
        lines = list(enumerate((line.strip(" \t") for line in text.rstrip().split("\n")), 1))
        start = next((k for k, (_, line) in enumerate(lines) if line[:1] not in "#%"), 0)
        last = FIRST_FIELDS.get("".join(lines[start][1].split(None, 1)[:1]))
        if last is None:
            return None
        end = next((k for k, (_, line) in enumerate(lines) if line == last), None)
        if end is None or not text.rstrip(" \t").endswith("\n"):
            raise BadInput("the model file is cut short")
        header: dict[str, list[str]] = {}
        for name, *values in (words(line) for _, line in lines[start:end] if line):
            if name in header:
                raise BadInput(f"the model has two lines {name[:40]!r}")
            if name in _SIZED_BY_CLASSES and "nr_class" not in header:
                raise BadInput(f"the model needs a line 'nr_class' above its line '{name}'")
            header[name] = values
        return cls(header, lines[end + 1 :])

    def require_only(self, names: Collection[str], program: str) -> None:
        for name in self.header:
            if name not in names:
                raise BadInput(f"{program} does not load a model with a line {name[:40]!r}")

    def choice(self, name: str, choices: dict[str, Any]) -> Any:
        """Return the entry of `choices` for the word in this header field."""
        if (word := " ".join(self.header.get(name, []))) not in choices:
            raise BadInput(
                f"the model's {name} is {word[:40]!r}; those that qp-svm can state are "
                f"{', '.join(choices)}"
            )
        return choices[word]

    def numbers(self, name: str, count: int) -> list[float]:
        return self.field(name, count, finite, "finite")

    def whole_numbers(self, name: str, count: int) -> list[int]:
        return self.field(name, count, whole, "whole")

    def field(self, name: str, count: int, read: Callable[[str], Any], kind: str) -> list[Any]:
        """Return the `count` values of a header field, parsed by `read`.

        `kind` is for the error.
        """
        try:
            numbers = [read(word) for word in self.header.get(name, [])]
        except ValueError:
            numbers = []
        if len(numbers) != count:
            line = " ".join([name, *self.header.get(name, [])])[:60]
            held = f", and has {line!r}" if name in self.header else ""
            raise BadInput(f"the model needs a line '{name}' with {count} {kind} number(s){held}")
        return numbers

    def count_classes(self, problem: Problem) -> int:
        """Return the model's `nr_class`, after checking it.

        It is 2 for regression and one-class too.
        """
        (count,), needed = self.whole_numbers("nr_class", 1), max(len(problem.classes), 2)
        if count != needed and problem.is_classifier:
            raise BadInput(f"the model has {count} classes, and the data {needed}")
        if count != needed:
            raise BadInput(f"the model's nr_class is {count}, and must be 2 for {problem.svm}")
        return count

    def places(self, problem: Problem, numbering: Numbering) -> np.ndarray:
        """Return the index in `problem.classes` of each label on the model's `label` line.

        LIBSVM predicts these labels, so they must be the data's, unless --model-labels is given.
        """
        labels = self.whole_numbers("label", self.count_classes(problem))
        if len(set(labels)) < len(labels):
            raise BadInput("the model's line 'label' has the same label twice")
        class_of = numbering.labels or {name: name for name in problem.classes}
        place_of = {name: problem.classes.index(own) for name, own in class_of.items()}
        names = numbering.model_labels or {label: label for label in labels}
        places = [_place(names.get(label), place_of) for label in labels]
        has_every_class = numbering.model_labels or len(place_of) == len(labels)
        if has_every_class and sorted(places) == list(range(len(labels))):
            return np.array(places)

        name_of = {own: name for name, own in class_of.items()}
        in_order = zip(sorted(labels), problem.classes, strict=True)
        example = ",".join(f"{label}:{name_of[own]}" for label, own in in_order)
        listed = f"the model's labels, {' '.join(map(str, labels))},"
        fault = (
            "do not each get a class of their own"
            if numbering.model_labels
            else (f"are not the data's, {' '.join(map(str, class_of))}")
        )
        raise BadInput(
            f"{listed} {fault}. If each stands for a class, say which: in sorted order, that is "
            f"--answer with --model-labels={shlex.quote(example)} (from Python, model_labels=)"
        )


def read_model_labels(given: str | Mapping[int, Any] | None) -> Mapping[int, Any] | None:
    """Parse --model-labels: a mapping, or text such as "1:no,2:yes"."""
    if given is None or isinstance(given, Mapping):
        return given
    names = {}
    for pair in _NEXT_LABEL.split(str(given)):
        label, _, name = (part.strip() for part in pair.partition(":"))
        if not (_WHOLE.fullmatch(label) and name) or int(label) in names:
            raise BadInput(
                "--model-labels gives each label of the model once, with its class in the data, "
                f'as in "1:no,2:yes"; not {str(given)[:60]!r}'
            )
        names[int(label)] = name
    return names


def _place(name: Any, place_of: dict[Any, int]) -> int:
    """Return the index of the class with this name, or −1.

    The exact text is tried before the numeric value, since 1.1 and 1.10 may be two classes.
    """
    by_value = {_key(own): place for own, place in place_of.items()}
    return place_of.get(name, by_value.get(_key(name), -1))


def _key(name: Any) -> Any:
    """Return a key that is the same for two spellings of one number, such as +1 and 1.0."""
    try:
        return float(name)
    except (TypeError, ValueError):
        return name


def words(line: str) -> list[str]:
    """Split a line into words at spaces and tabs only, as LIBSVM does."""
    return [word for word in line.replace("\t", " ").split(" ") if word]


def finite(word: str) -> float:
    """Parse a finite number as C would. Python alone would also accept 1_0 and non-ASCII digits."""
    if not word.isascii() or "_" in word or not math.isfinite(number := float(word)):
        raise ValueError(word)
    return number


def whole(word: str) -> int:
    if not _WHOLE.fullmatch(word) or abs(int(word)) > _LARGEST_INT:
        raise ValueError(word)
    return int(word)
