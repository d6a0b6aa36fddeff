"""Mark a class, and write its gradebook, its feedback and what waits for review."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from qp_svm.display import to_html
from qp_svm.errors import BadInput, SolverFailed
from validation.coursework.marks.decisions import BadDecision, Decisions
from validation.coursework.marks.feedback import feedback
from validation.coursework.marks.files import HandedIn, handed_in
from validation.coursework.marks.gradebook import gradebook, require_gradebook, write_keeping
from validation.coursework.marks.grading import Grade, Grader
from validation.coursework.marks.owners import sort_by_student
from validation.coursework.marks.review import comments, review_page
from validation.coursework.names import match_key
from validation.coursework.sheets.keys import Sheet, read_key

DECISIONS, REVIEW_PAGE, FEEDBACK, EARLIER = "decisions.txt", "review.html", "feedback", "earlier"


@dataclass(frozen=True)
class Options:
    follow_through: Fraction
    hints: bool
    pictures: bool
    encoding: str | None


@dataclass(frozen=True)
class Outcome:
    grades: list[Grade]
    unclaimed: list[HandedIn]
    kept_earlier: bool  # whether a file that changed was first copied to EARLIER


def key_files(folder: Path) -> list[Path]:
    paths = (path for path in (folder / "key").glob("*.json") if not path.name.startswith("."))
    if not (keys := sorted(paths, key=_alphabetical)):
        raise BadInput(f"{folder} has no key/NAME.json: give the --out of `qp-svm sheet`")
    return keys


def _alphabetical(key: Path) -> str:
    """Return a sort key without accents, so that Álvarez comes among the other names with A."""
    letters = unicodedata.normalize("NFD", match_key(key.stem))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def mark_class(
    folder: Path, submissions: Path, csv: Path, options: Options, advance: Callable[[], None]
) -> Outcome:
    """Mark the class and write the results. A bad key or file affects only its own student."""
    keys = key_files(folder)
    require_gradebook(csv, [*keys, submissions, folder / DECISIONS, folder / REVIEW_PAGE])
    if submissions.exists() and submissions.samefile(folder):
        raise BadInput(
            f"{folder} holds the solutions: put the submissions in a folder of their own"
        )
    sheets = {key: _sheet(key) for key in keys}
    students = [sheet.student for sheet in sheets.values()]
    files = sort_by_student(handed_in(submissions, [csv, folder], options.encoding), students)
    decisions = Decisions(folder / DECISIONS, students)
    grader = Grader(files, decisions, options.follow_through, options.hints)
    grader.follow_choices(students)

    grades, pages = [], {}
    for key, sheet in sheets.items():
        grade, page = _graded(grader, sheet, options) if isinstance(sheet, Sheet) else (sheet, "")
        grades.append(grade)
        if page:
            pages[folder / FEEDBACK / f"{key.stem}.html"] = page
        if grade.questions:
            decisions.ask(grade.student, grade.code, comments(grade, grader.unclaimed))
        advance()
    if any(grade.questions for grade in grades) or (folder / REVIEW_PAGE).exists():
        pages[folder / REVIEW_PAGE] = to_html(review_page(grades, grader.unclaimed, DECISIONS))
    pages[csv] = gradebook(grades)

    (folder / FEEDBACK).mkdir(exist_ok=True)
    decisions.save()
    kept = [write_keeping(path, text, folder / EARLIER) for path, text in pages.items()]
    return Outcome(grades, grader.unclaimed, any(kept))


def _sheet(key: Path) -> Sheet | Grade:
    try:
        return read_key(key)
    except (BadInput, SolverFailed, OSError) as error:
        return Grade(key.stem, None, remark=f"the key cannot be used: {error}")


def _graded(grader: Grader, sheet: Sheet, options: Options) -> tuple[Grade, str]:
    """Return one student's grade, and the HTML page of feedback."""
    try:
        grade = grader.grade(sheet)
        return grade, to_html(feedback(grade, sheet, options.hints, options.pictures))
    except BadDecision:
        raise
    except (BadInput, SolverFailed) as error:
        return Grade(sheet.student, None, remark=f"the key cannot be used: {error}"), ""
    except Exception as error:  # even a bug must not stop the marking of the other students
        return Grade(sheet.student, None, remark=f"a bug in qp-svm: {error!r}"), ""
