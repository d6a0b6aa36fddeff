"""A student's key: a saved case, which also holds the options that the sheet was set with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.display.as_json import json_text
from qp_svm.errors import BadInput
from validation.cases import Case, load_cases
from validation.cases.stored import case_fields, read_versioned
from validation.coursework.sheets.scheme import Scheme, read_scheme


@dataclass(frozen=True)
class Sheet:
    student: str
    problem: Problem
    scheme: Scheme
    options: dict[str, Any]  # the seed and the recipe


def key_text(sheet: Sheet) -> str:
    case = Case(sheet.student, "A student's exercise.", sheet.problem)
    steps = ",".join(f"{step}:{worth}" for step, worth in sheet.scheme.items())
    return json_text({**case_fields(case), "sheet": {**sheet.options, "steps": steps}})


def read_key(path: Path) -> Sheet:
    """The stored answer is not read: work is marked against a new proof."""
    options = read_versioned(path).get("sheet")
    if not (isinstance(options, dict) and isinstance(steps := options.pop("steps", None), str)):
        raise BadInput(f"{path} is not a key that `qp-svm sheet` wrote")
    (case,) = load_cases(path)
    return Sheet(case.name, case.problem, read_scheme(steps, case.problem), options)
