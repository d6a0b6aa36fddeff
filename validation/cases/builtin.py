"""The built-in suite."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from qp_svm import Problem
from validation.cases.case import Case, select
from validation.cases.real import real_cases
from validation.cases.synthetic import synthetic_cases

_MANY_ROWS = 300
_ILL_CONDITIONED = ("linear-huge-C", "linear-mixed-units", "wine-raw", "cancer-raw")


def suite(**selection: Any) -> list[Case]:
    """The built-in cases, smallest first, and the same on every call and machine.

    Choose among them with `kernel`, `name` and `exclude` (names or globs), `min_rows`,
    `max_rows`, `margin` ("hard" or "soft") and `weighted` (True or False).
    """
    return select(_all_cases(), **selection)


def textbook() -> list[dict[str, Any]]:
    """The textbook problems with their published answers: facts to test the truth against."""
    return json.loads((files("validation.cases") / "textbook.json").read_bytes())


def _textbook_cases() -> Iterator[Case]:
    for entry in textbook():
        yield Case(entry["name"], entry["reason"], Problem(**entry["problem"]))


@cache
def _all_cases() -> list[Case]:
    cases = [*_textbook_cases(), *synthetic_cases(), *real_cases()]
    return sorted(map(_mark_slow, cases), key=lambda case: case.problem.n_rows)


def _mark_slow(case: Case) -> Case:
    return replace(case, slow=case.name in _ILL_CONDITIONED or case.problem.n_rows > _MANY_ROWS)
