"""The input of a reader (`Hints`), and its output: a `Dataset`, or a `Question` for the user."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from qp_svm.errors import BadInput
from qp_svm.formulations import ADAPTERS


@dataclass(frozen=True)
class Hints:
    """What the user says about a file. Each field is the command-line option of that name.

    A column is given by its name, or by its number from 1. None means that the option is absent.
    """

    label: str | None = None  # the labels' column, array or sheet
    positive: str | None = None  # the class that is +1
    ignore: str | None = None  # comma-separated columns to leave out, or "none"
    header: bool | None = None  # whether the first row names the columns
    decimal: str | None = None  # "point" or "comma"
    encoding: str = "utf-8"
    comments: bool | None = None  # whether rows that start with #, % or // are skipped
    not_missing: str | None = None  # comma-separated labels that are classes, such as None
    precomputed: bool = False  # --kernel precomputed
    svm: str | None = None  # says whether the labels are classes, targets or absent
    weights: str | None = None  # the column or array of each row's weight
    labels: str | Path | None = None  # a separate file of labels; `label` then refers to it
    sheet: str | None = None  # the sheet to read from an Excel workbook
    keep: str | None = None  # comma-separated columns that are features
    fractions: bool = False  # whether 120/70 is a fraction
    text_labels: bool | None = None  # whether 1.1 and 1.10 are two classes

    @property
    def _task(self) -> str:
        return ADAPTERS[self.svm].task if self.svm in ADAPTERS else "classification"

    @property
    def has_targets(self) -> bool:
        return self._task == "regression"

    @property
    def is_one_class(self) -> bool:
        return self._task == "one-class"

    @property
    def has_classes(self) -> bool:
        return not (self.has_targets or self.is_one_class)

    @property
    def holds_labels(self) -> bool:
        """Whether the data file itself has to hold classes or targets."""
        return self.labels is None and not self.is_one_class

    @property
    def says_no_label(self) -> bool:
        """Whether one-class was given --label none."""
        return self.is_one_class and (self.label or "").strip().lower() == "none"

    @property
    def own_label(self) -> str | None:
        """The column or array that --label names in the data file, or None."""
        return None if self.labels is not None or self.says_no_label else self.label

    @property
    def ignored(self) -> list[str]:
        return [] if self.ignore is None or self.keeps_ids else self.ignore.split(",")

    @property
    def kept(self) -> list[str]:
        return self.keep.split(",") if self.keep else []

    @property
    def keeps_ids(self) -> bool:
        """Whether --ignore none was given."""
        return self.ignore is not None and self.ignore.strip().lower() in ("", "none")

    def option_to_ignore(self, *columns: str) -> str:
        """Return an --ignore option for these columns and for those that the user already ignores.

        Both are needed, because a second --ignore replaces the first.
        """
        return shlex.join(["--ignore", ",".join([*self.ignored, *columns])])

    def option_to_keep(self, column: str) -> str:
        return "--keep " + shlex.quote(",".join([*self.kept, column]))


class Question(BadInput):
    """The file can be read in more than one way, so the user must choose.

    `code` says what is unclear: header, label, column, decimal and so on. `readings` maps each
    possible meaning to the command-line options that choose it.
    """

    def __init__(self, code: str, doubt: str, readings: dict[str, str]) -> None:
        choices = [f"for {meaning}, give {options}" for meaning, options in readings.items()]
        super().__init__(f"{doubt}: {listed(choices, 8, '; ')}")
        self.code, self.doubt, self.readings = code, doubt, readings

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.doubt, self.readings), {"args": self.args}


@dataclass(frozen=True)
class Labels:
    """Classes or targets. `y` is ready for `Problem`, and is None for a one-class SVM."""

    y: np.ndarray | None
    description: str
    source: str | None = None  # the column or array that held them
    classes: tuple[str, ...] = ()  # names to show; with two classes, the negative one is first
    # Maps each class name in the file to its label in `y`. The two differ only with --positive.
    in_y: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """The data that was read. `X`, `y` and `sample_weight` are ready for `Problem`."""

    X: Any  # floats, dense or sparse; or an object array, if some values are Fractions
    labels: Labels
    format: str  # such as "LIBSVM" or "columns (tabs)"
    feature_names: Sequence[str] | None = None  # from the header
    notes: Sequence[str] = ()  # tell the user what was skipped or left out
    sample_weight: np.ndarray | None = None
    weights_column: str | None = None  # where `sample_weight` came from
    first_index: int | None = None  # the index of the first feature in LIBSVM text: 0 or 1
    # For a precomputed kernel in LIBSVM text, each row starts with "0:i". This holds each i.
    serials: np.ndarray | None = None

    @property
    def y(self) -> np.ndarray | None:
        return self.labels.y

    @property
    def label_column(self) -> str | None:
        return self.labels.source

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels.classes

    def describe(self) -> str:
        rows, features = self.X.shape
        parts = [
            f"{counted(rows, 'row')}, {counted(features, 'feature')}",
            self.label_column and f"label: {self.label_column}",
            self.labels.description,
            self.weights_column and f"weights: {self.weights_column}",
        ]
        return "; ".join([*filter(None, parts), *self.notes])

    def as_json(self) -> dict[str, Any]:
        negative, positive = self.classes if len(self.classes) == 2 else (None, None)
        return {
            "format": self.format,
            "rows": self.X.shape[0],
            "features": self.X.shape[1],
            "feature_names": self.feature_names,
            "label_column": self.label_column,
            "weights_column": self.weights_column,
            "classes": list(self.classes),
            "negative_class": negative,
            "positive_class": positive,
            "notes": list(self.notes),
        }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(text: str) -> str:
    return f'"{short(text)}"'


def listed(items: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def row_name(row: int, line: int) -> str:
    """Return "row 3" for row=2. Add the line of the file if it differs: "row 3 (line 4)"."""
    return f"row {row + 1}" + ("" if line == row + 1 else f" (line {line})")
