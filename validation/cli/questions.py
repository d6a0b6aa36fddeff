"""The options that ask `qp-svm explain` further questions, such as --at and --leave-one-out."""

import re
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from qp_svm.data.numerals import to_fraction
from qp_svm.errors import BadInput
from validation.cli.options import option

if TYPE_CHECKING:
    from qp_svm import Problem
    from qp_svm.derivation.marking import Conventions, Work

ModelOption = Annotated[
    Path | None,
    option("--model", "FILE", "The margins and objective of a given w and b, boundary or alpha."),
]
AtOption = Annotated[
    str | None, option("--at", "POINTS", 'f and the class at new points: "1,2; 0,3".')
]
WithoutOption = Annotated[
    str | None, option("--without", "ROWS", 'What changes without these points, from 1: "2,5-7".')
]
LeaveOneOutOption = Annotated[
    bool, option("--leave-one-out", None, "Find the leave-one-out error.")
]


def read(
    problem: "Problem", model: Path | None, at: str | None, without: str | None, leave_one_out: bool
) -> dict[str, Any]:
    """Convert these options to keywords for `explain`."""
    return {
        "model": model and _model(problem, model),
        "at": None if at is None else _points(problem, at),
        "without": None if without is None else _rows(problem, without),
        "leave_one_out": leave_one_out,
    }


def read_work_file(
    problem: "Problem",
    path: Path,
    conventions: "Conventions | None" = None,
    encoding: str | None = None,
) -> "Work":
    from qp_svm.derivation.marking import Conventions, read_work
    from qp_svm.derivation.marking.reading.lines import MAX_BYTES

    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    try:
        return read_work(problem, text, conventions or Conventions(), encoding)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _model(problem: "Problem", path: Path) -> dict[str, Any]:
    """Read the --model file.

    It has the format of a student's answer, but its decimals are exact.
    """
    from qp_svm.derivation.questions.given import PARTS

    work = read_work_file(problem, path)
    faults = [
        *(f"cannot read {step}: {why}" for step, why in work.unreadable.items()),
        *work.strays,
    ]
    faults += [f"{step} is no part of a model" for step in work.steps if step not in PARTS]
    faults += [f"cannot read {step}: {d[0].cause}" for step, d in work.doubts.items() if d]
    if len(work.lines["boundary"]) > 1 and "boundary" in work.values:
        faults.append("it has more than one boundary")
    if faults:
        raise BadInput(f"{path}: {faults[0]}")
    parts: dict[str, Any] = {step: formula.itself for step, formula in work.formulas.items()}
    for step, numbers in work.numbers.items():
        exact = [x.itself for x in numbers]
        parts[step] = exact[0] if step == "b" else exact
    return parts


def _points(problem: "Problem", text: str) -> list[list[Fraction]]:
    from validation.readers.typed_points import split_points

    try:
        points = [list(map(to_fraction, cells)) for cells in split_points(text)]
    except BadInput as error:
        raise BadInput(f"--at: {error}") from None
    if problem.n_features == 1 and len(points) == 1:  # "1, 2.5, 4"
        points = [[x] for x in points[0]]
    if len({len(point) for point in points}) != 1:
        raise BadInput('--at: write points of one length, with semicolons between: "1,2; 0,3"')
    return points


def _rows(problem: "Problem", text: str) -> list[int]:
    rows: set[int] = set()
    for item in re.split(r"(?:[\s,;]|and)+", re.sub(r" *[-–] *", "-", text).strip(" ,;")):
        ends = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", item)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last <= problem.n_rows:
            raise BadInput(
                f"--without: {item[:40]!r} is not a point's number, from 1 to {problem.n_rows:,}; "
                'write them as "2,5-7"'
            )
        rows.update(range(first - 1, last))
    return sorted(rows)
