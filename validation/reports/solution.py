"""What `qp-svm solve` reports: the optimum, or why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from qp_svm import BadInput, NotSeparable, OneVsOne, Path, Problem, path
from qp_svm.data.numerals import fraction_text, to_fraction
from qp_svm.display import Block, Document, Heading, say
from qp_svm.display.as_json import pairs_json, truth_json, versioned, witness_json
from qp_svm.display.numbers import Number, equals
from qp_svm.display.pairs import pairs_blocks
from qp_svm.display.path import path_blocks, path_json
from qp_svm.display.pictures import Scene
from qp_svm.display.summary import about, truth_blocks
from qp_svm.display.values import Values
from qp_svm.display.witness import witness_blocks
from qp_svm.problem import SVM_PARAMETERS
from qp_svm.solving import each_pair
from validation.verdict.truths import strongest_truth_of_one


def solution_of(
    problem: Problem, ranges: bool, smallest_C: bool, every_C: bool = False
) -> "Solution | PairsSolution":
    # Do this first, because it refuses an unsuitable problem quickly.
    whole_path = path(problem) if every_C else None
    if not problem.is_multiclass:
        return replace(Solution.of(problem, ranges, smallest_C), path=whole_path)
    if smallest_C:
        raise BadInput("--smallest-C takes two classes: pick one against the rest with --positive")
    return PairsSolution(
        each_pair(problem, lambda pair: strongest_truth_of_one(pair.problem)), ranges
    )


def parameters_json(problem: Problem, class_weight: Any) -> dict[str, Any]:
    """Return the problem's keywords. `check --answer` reads them, and so needs no options.

    `class_weight` is what the user gave, with the class names of the data file.
    """
    names = ["svm", *SVM_PARAMETERS[problem.svm], "kernel", *problem.kernel_parameters]
    if problem.intercept == "penalised":
        names.append("intercept_scaling")
    stated = {name: _exactly(problem.arguments[name]) for name in names}
    return stated if class_weight is None else stated | {"class_weight": _exactly(class_weight)}


def _exactly(value: Any) -> Any:
    """Prepare a value for JSON. A fraction that a float would round becomes text, such as "1/3"."""
    if isinstance(value, dict):
        return {name: _exactly(item) for name, item in value.items()}
    if not isinstance(value, Fraction):
        return value
    return float(value) if to_fraction(float(value)) == value else fraction_text(value)


@dataclass
class PairsSolution:
    truth: OneVsOne
    ranges: bool

    def document(self, description: str, names: Sequence[str] | None, all_rows: bool) -> Document:
        problem = self.truth.problem
        figures = Scene(problem, self.truth, feature_names=names).figures()
        blocks = pairs_blocks(self.truth, self.ranges, all_rows)
        return Document("Ground truth", [about(problem, description), *figures, *blocks])

    def as_json(self) -> dict[str, Any]:
        content = pairs_json(
            self.truth, lambda one: truth_json(one, self.ranges or Values(one).ranges_are_quick)
        )
        return versioned({"problem": self.truth.problem.describe(), **content})


@dataclass
class Solution:
    problem: Problem
    ranges: bool  # whether to find each α's range even if that is slow
    values: Values | None = None  # None if the problem has no optimum
    smallest_C: Number | None = None
    witness: NotSeparable | None = None  # a proof that no C gives a hard margin
    path: Path | None = None

    @classmethod
    def of(cls, problem: Problem, ranges: bool, smallest_C: bool) -> "Solution":
        found = cls(problem, ranges)
        try:
            found.values = Values(strongest_truth_of_one(problem))
            found.smallest_C = found.values.truth.smallest_C() if smallest_C else None
        except NotSeparable as witness:
            found.witness = witness
        return found

    def document(self, description: str, names: Sequence[str] | None, all_rows: bool) -> Document:
        blocks: list[Block] = [about(self.problem, description)]
        truth = self.values.truth if self.values else None
        figures = Scene(self.problem, truth, feature_names=names, witness=self.witness).figures()
        if self.values is None:
            blocks += [Heading("No hard margin exists"), *figures]
        else:
            blocks += truth_blocks(self.values, self.ranges, all_rows, figures)
        if self.values and self.witness:
            blocks.append(say("No $C$ gives a hard margin, because the data is not separable."))
        if self.witness:
            blocks += witness_blocks(self.problem, self.witness)
        if self.smallest_C is not None:
            C = equals(self.smallest_C, 12)
            blocks.append(say(f"The smallest $C$ that gives the hard-margin answer is $C {C}$."))
        if self.path:
            blocks += [Heading("The optimum for every C"), *path_blocks(self.path, all_rows)]
        return Document("Ground truth", blocks)

    def as_json(self) -> dict[str, Any]:
        content: dict[str, Any] = {"problem": self.problem.describe()}
        if self.values:
            content |= truth_json(self.values.truth, self.ranges or self.values.ranges_are_quick)
        if self.witness:
            content |= {"smallest_C": None} if self.values else {"error": str(self.witness)}
            content |= witness_json(self.witness)
        if (C := self.smallest_C) is not None:
            content |= {"smallest_C": float(C), "separable": True}
            if content["exact"] and isinstance(C, Fraction):
                content["exact"]["smallest_C"] = fraction_text(C)
        if self.path:
            content["path"] = path_json(self.path)
        return versioned(content)
