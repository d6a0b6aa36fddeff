"""What LIBSVM's and LIBLINEAR's model files share: named fields, and then lines of numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput

FIRST_FIELDS = {"svm_type": "SV", "solver_type": "w"}  # with the line that ends each header


@dataclass(frozen=True)
class Numbering:
    """How the data file writes what a model refers to. None is for data that does not tell."""

    first_index: int | None = None  # of the features
    serials: np.ndarray | None = None  # for a precomputed kernel, the i of each row's 0:i
    labels: Mapping[str, Any] | None = None  # each class of the file, with its label in y


@dataclass(frozen=True)
class ModelText:
    header: dict[str, list[str]]
    lines: list[tuple[int, str]]  # below the header, with their numbers in the file

    @classmethod
    def parse(cls, text: str) -> "ModelText | None":
        """None unless its first line that is no comment starts a model."""
        stripped = (line.strip() for line in text.split("\n"))
        lines = [(n, line) for n, line in enumerate(stripped, 1) if line and line[0] not in "#%"]
        last = FIRST_FIELDS.get(lines[0][1].split(None, 1)[0]) if lines else None
        if last is None:
            return None
        end = next((k for k, (_, line) in enumerate(lines) if line == last), None)
        if end is None or not text.rstrip(" \t").endswith("\n"):
            raise BadInput("the model file is cut short")
        fields = (line.split() for _, line in lines[:end])
        return cls({name: values for name, *values in fields}, lines[end + 1 :])

    def choice(self, name: str, choices: dict[str, Any]) -> Any:
        """What the word in this field stands for."""
        if (word := " ".join(self.header.get(name, []))) not in choices:
            raise BadInput(
                f"the model's {name} is {word[:40]!r}; those that qp-svm can state are "
                f"{', '.join(choices)}"
            )
        return choices[word]

    def numbers(self, name: str, count: int) -> list[float]:
        try:
            numbers = [finite(word) for word in self.header.get(name, [])]
        except ValueError:
            numbers = []
        if len(numbers) != count:
            line = " ".join([name, *self.header.get(name, [])])[:60]
            held = f", and has {line!r}" if name in self.header else ""
            raise BadInput(f"the model needs a line '{name}' with {count} finite number(s){held}")
        return numbers

    def number(self, name: str) -> float:
        """A whole number stays whole."""
        (number,) = self.numbers(name, 1)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def labels(self, problem: Problem) -> list[float]:
        """Its classes, in the order in which it met them."""
        if (count := self.number("nr_class")) != len(problem.classes):
            raise BadInput(f"the model has {count:g} classes, and the data {len(problem.classes)}")
        return self.numbers("label", len(problem.classes))

    def places(self, problem: Problem, numbering: Numbering) -> np.ndarray | None:
        """Each label's place among the problem's classes; None if they have since been renamed."""
        labels, classes = self.labels(problem), problem.classes
        # Without a data file, it was trained on the problem's own labels, or on its y.
        namings = [zip(names, classes, strict=True) for names in (classes, np.unique(problem.y))]
        for naming in [numbering.labels.items()] if numbering.labels else namings:
            try:
                place_of = {float(name): classes.index(label) for name, label in naming}
            except (TypeError, ValueError):
                continue
            if sorted(place_of) == sorted(labels):
                return np.array([place_of[label] for label in labels])
        return None

    def renamed(self) -> BadInput:
        labels = " ".join(self.header["label"])[:80]
        return BadInput(
            f"the model's labels, {labels}, are not the data's: give it as it was trained"
        )


def finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(word)
    return number
