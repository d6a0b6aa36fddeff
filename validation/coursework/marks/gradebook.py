"""Build the gradebook (a CSV file), and write files without losing their earlier versions."""

import csv
import io
import itertools
import shutil
from pathlib import Path

from qp_svm.derivation.marking import STEPS
from qp_svm.errors import BadInput
from validation.coursework.marks.decisions import FILE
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
    steps = [step for step in STEPS if any(g.sheet and step in g.sheet.scheme for g in grades)]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_FIRST_COLUMNS, *steps, "status", "note"])
    writer.writeheader()
    for grade in grades:
        row = {step: credit_text(credit) for step, credit in grade.credits.items()}
        if grade.sheet:
            row["out_of"] = credit_text(sum(grade.sheet.scheme.values()))
        if grade.score is not None:
            row["score"] = credit_text(grade.score)
        texts = {"student": as_cell(grade.student), "note": as_cell(note(grade))}
        writer.writerow({**row, **texts, "status": grade.status})
    return text.getvalue()


def note(grade: Grade) -> str:
    """Return the gradebook's note: why the score is not full, or what the teacher must decide."""
    parts = [grade.remark] if grade.remark else []
    for cause, items in grade.questions_by_cause.items():
        if cause != grade.remark:
            parts.append(cause if items == [FILE] else f"{', '.join(items)}: {cause}")
    if grade.marking is not None and grade.sheet:
        ours = grade.sheet.scheme.keys() - grade.decided - grade.questions.keys()
        if wrong := next((m for m in grade.marking.marks if m.wrong and m.step in ours), None):
            slip = f" ({wrong.slip.code})" if wrong.slip else ""
            parts.append(f"first wrong: {wrong.step}{slip}")
        if blank := [step for step in grade.marking.missing if step in ours]:
            parts.append(f"blank: {', '.join(blank)}")
    if grade.decided:
        parts.append(f"decided by you: {', '.join(s for s in STEPS if s in grade.decided)}")
    if grade.decisions_lapsed:
        parts.append("your decisions were about other files, and were not used")
    return plain(". ".join(parts))


def write_keeping(path: Path, text: str, earlier: Path) -> bool:
    """Write the file. If that changes it, first copy the old one to `earlier`, and return True."""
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
