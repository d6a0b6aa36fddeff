"""`qp-svm mark`: from the submissions to a gradebook, and feedback for each student."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qp_svm.errors import BadInput
from validation.cli.options import exact_number, option
from validation.output import plain, progress

if TYPE_CHECKING:
    from validation.coursework.marks.whole_class import Outcome

_DIR = typer.Argument(metavar="DIR", help="The --out of `qp-svm sheet`.", show_default=False)
_SUBMISSIONS = typer.Argument(
    metavar="SUBMISSIONS",
    help="A folder, or the zip from Canvas, Moodle or Blackboard.",
    show_default=False,
)
_SHARE = "The credit for a wrong step that follows from earlier ones, from 0 to 1. Default 1/2."
_ENCODING = "The encoding of the text files that are not Unicode, such as cp1252."
_MOST_FILES_LISTED = 30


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
    encoding: Annotated[str | None, option("--encoding", "NAME", _ENCODING)] = None,
) -> None:
    """Mark a class: a gradebook, a page of feedback for each student, and what you must review."""
    from qp_svm.derivation.marking.reading.lines import known_encoding
    from validation.coursework.marks.whole_class import Options, key_files, mark_class

    if not 0 <= (share := exact_number("--follow-through", follow_through)) <= 1:
        raise BadInput("--follow-through must be from 0 to 1")
    options = Options(share, hints, pictures, encoding and known_encoding(encoding))
    with progress("Marking", len(key_files(folder))) as advance:
        outcome = mark_class(folder, submissions, csv, options, advance)
    print(*map(plain, _summary(outcome, folder, csv)), sep="\n")
    if any(grade.score is None for grade in outcome.grades):
        raise typer.Exit(3)


def _summary(outcome: "Outcome", folder: Path, csv: Path) -> Iterator[str]:
    from validation.coursework.marks import whole_class
    from validation.coursework.marks.gradebook import note
    from validation.coursework.marks.grading import MARKED, REVIEW

    grades, counts = outcome.grades, Counter(grade.status for grade in outcome.grades)
    words = (f"{n} for {s}" if s == REVIEW else f"{n} {s}" for s, n in counts.most_common())
    yield f"{len(grades)} in the class: {', '.join(words)}."
    for grade in grades:
        if grade.status != MARKED or grade.decisions_lapsed:
            yield f"  {grade.student}: {note(grade)}"
    for file in outcome.unclaimed[:_MOST_FILES_LISTED]:
        yield f"  {file.name}: no student is known to own this file, so it was not marked"
    if more := len(outcome.unclaimed[_MOST_FILES_LISTED:]):
        yield f"  and {more:,} more such files"
    yield f"Wrote {csv}, and each student's page in {folder / whole_class.FEEDBACK}."
    if outcome.kept_earlier:
        yield f"The files that these replace are kept in {folder / whole_class.EARLIER}."
    if counts[REVIEW]:
        page, decisions = folder / whole_class.REVIEW_PAGE, folder / whole_class.DECISIONS
        yield f"Open {page}, write your decisions in {decisions}, and mark again."
