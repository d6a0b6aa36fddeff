"""`qp-svm mark`: from a folder of submissions to a gradebook, and feedback for each student."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from qp_svm.errors import BadInput, SolverFailed
from validation.cli.options import exact_number, option
from validation.output import plain, progress

_DIR = typer.Argument(metavar="DIR", help="The --out of `qp-svm sheet`.", show_default=False)
_SUBMISSIONS = typer.Argument(
    metavar="SUBMISSIONS", help="A folder of NAME.txt or NAME.json.", show_default=False
)
_SHARE = "The credit for a wrong step that follows from earlier ones, from 0 to 1. Default 1/2."


def mark(
    folder: Annotated[Path, _DIR],
    submissions: Annotated[Path, _SUBMISSIONS],
    csv: Annotated[Path, option("--csv", "FILE", "The gradebook to write.")],
    follow_through: Annotated[str, option("--follow-through", "SHARE", _SHARE)] = "1/2",
    hints: Annotated[
        bool, option("--hints", None, "Keep the right values out of the feedback.")
    ] = False,
    pictures: Annotated[
        bool, option("--pictures", None, "Draw each student's boundary. This is much slower.")
    ] = False,
) -> None:
    """Mark a class: a gradebook, and a page of feedback for each student."""
    from validation.coursework.marks import gradebook, grading
    from validation.coursework.names import match_key

    if not 0 <= (share := exact_number("--follow-through", follow_through)) <= 1:
        raise BadInput("--follow-through must be from 0 to 1")
    keys, files = grading.key_files(folder), grading.submissions_by_name(submissions)
    own_files = {key: files.pop(match_key(key.stem), []) for key in keys}
    gradebook.require_gradebook(csv, [*keys, *(path for own in own_files.values() for path in own)])
    feedback, earlier = folder / "feedback", folder / "earlier"
    feedback.mkdir(exist_ok=True)

    grades, kept = [], 0
    with progress("Marking", len(keys)) as advance:
        for key, own in own_files.items():
            grades.append(grade := grading.grade(key, own, share, hints, pictures))
            if grade.page is not None:
                kept += gradebook.write_keeping(feedback / f"{key.stem}.html", grade.page, earlier)
            advance()
    kept += gradebook.write_keeping(csv, gradebook.gradebook(grades), earlier)

    counts = Counter(grade.status for grade in grades)
    lines = [
        f"{len(grades)} in the class: {', '.join(f'{n} {s}' for s, n in counts.most_common())}."
    ]
    lines += [f"  {g.student}: {g.outcome}" for g in grades if g.status != grading.MARKED]
    strangers = [path for paths in files.values() for path in paths if path != csv]
    lines += [f"  {path.name}: no student has this name, so it was not read" for path in strangers]
    lines.append(f"Wrote {csv}, and each student's page in {feedback}.")
    lines += [f"The files that these replace are kept in {earlier}."] * bool(kept)
    print(*map(plain, lines), sep="\n")
    if counts[grading.NOT_MARKED]:
        raise SolverFailed("some students have no score, through no fault of theirs: see above")
