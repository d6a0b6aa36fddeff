"""The gradebook, and writing it or a page so that what it replaces is kept."""

import csv
import io
import itertools
import shutil
from pathlib import Path

from qp_svm.derivation.marking import STEPS
from qp_svm.errors import BadInput
from validation.coursework.marks.grading import Grade
from validation.coursework.names import as_cell
from validation.coursework.sheets.scheme import credit_text
from validation.output import plain, require_writable, write_whole

_FIRST_COLUMNS = ["student", "score", "out_of"]


def require_gradebook(path: Path, inputs: list[Path]) -> None:
    """Refuse to write over any file but an earlier gradebook."""
    require_writable(path, inputs)
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            start = file.read(100)
        if not all(column.encode() in start for column in _FIRST_COLUMNS):
            raise BadInput(f"will not replace {path}, which is not a gradebook")


def gradebook(grades: list[Grade]) -> str:
    steps = [step for step in STEPS if any(step in (grade.credits or ()) for grade in grades)]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_FIRST_COLUMNS, *steps, "status", "note"])
    writer.writeheader()
    for grade in grades:
        row = {"student": as_cell(grade.student), "status": grade.status}
        if grade.scheme and grade.credits:
            totals = {"score": sum(grade.credits.values()), "out_of": sum(grade.scheme.values())}
            row |= {name: credit_text(x) for name, x in {**totals, **grade.credits}.items()}
        writer.writerow(row | {"note": as_cell(note(grade))})
    return text.getvalue()


def note(grade: Grade) -> str:
    """Why the score is not full, or what a teacher should look at."""
    if isinstance(marking := grade.outcome, str):
        return plain(marking)
    parts = []
    if wrong := next((m for m in marking.marks if not (m.right or m.cause)), None):
        parts.append(f"first wrong: {wrong.step}" + (f" ({wrong.slip.code})" if wrong.slip else ""))
    parts += [f"cannot read {mark.step}: {mark.cause}" for mark in marking.marks if mark.cause]
    parts += [f"blank: {', '.join(marking.missing)}"] * bool(marking.missing)
    parts += [f"lines not read: {len(marking.work.strays)}"] * bool(marking.work.strays)
    return plain(". ".join(parts))


def write_keeping(path: Path, text: str, earlier: Path) -> bool:
    """Write the file. If it held something else, copy that into `earlier` first, and say so."""
    differs = path.is_file() and path.read_bytes() not in (
        b"",
        text.encode("utf-8", "backslashreplace"),
    )
    if differs:
        earlier.mkdir(exist_ok=True)
        copies = (earlier / f"{path.stem}.{k}{path.suffix}" for k in itertools.count(1))
        shutil.copy2(path, next(copy for copy in copies if not copy.exists()))
    write_whole(path, text)
    return differs
