"""A student's key is a file that holds their problem, and the options that created the sheet."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.derivation.marking import Conventions
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.typed_map import with_map
from qp_svm.display.as_json import json_text
from qp_svm.errors import BadInput
from qp_svm.solving import truth_of_one
from validation.cases import Case, load_cases
from validation.cases.stored import case_fields, read_versioned
from validation.coursework.sheets.scheme import Scheme, read_scheme


@dataclass(frozen=True)
class Sheet:
    student: str
    points: Problem  # the problem before any feature map is applied
    steps: str  # the steps and their points, as in "dual:2,w,b"
    options: dict[str, Any]  # where the problem came from, and its "map" if it has one
    conventions: Conventions

    @cached_property
    def problem(self) -> Problem:
        return with_map(self.points, self.options["map"]) if "map" in self.options else self.points

    @cached_property
    def scheme(self) -> Scheme:
        return read_scheme(self.steps, self.problem)

    @cached_property
    def key(self) -> Key:
        return Key(truth_of_one(self.problem), self.conventions)


def key_text(sheet: Sheet) -> str:
    case = Case(sheet.student, "A student's exercise.", sheet.points)
    steps = ",".join(f"{step}:{worth}" for step, worth in sheet.scheme.items())
    options = {**sheet.options, "steps": steps, "conventions": vars(sheet.conventions)}
    return json_text({**case_fields(case), "sheet": options})


def read_key(path: Path) -> Sheet:
    """Read a key. Its stored answer is ignored, and the optimum is proved again."""
    options, not_ours = read_versioned(path).get("sheet"), f"{path} is not a key of `qp-svm sheet`"
    if not (isinstance(options, dict) and isinstance(steps := options.pop("steps", None), str)):
        raise BadInput(not_ours)
    try:
        conventions = Conventions(**options.pop("conventions", {}))
    except TypeError:
        raise BadInput(not_ours) from None
    (case,) = load_cases(path)
    return Sheet(case.name, case.problem, steps, options, conventions)
