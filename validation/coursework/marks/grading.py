"""Mark a folder of submissions. Whatever is wrong with one costs that student's row alone."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from qp_svm import truth_of
from qp_svm.derivation.marking import Marking, mark, read_work
from qp_svm.derivation.marking.reading.statements import MAX_BYTES
from qp_svm.display import to_html
from qp_svm.errors import BadInput, SolverFailed
from validation.coursework.names import match_key
from validation.coursework.sheets.keys import Sheet, read_key
from validation.coursework.sheets.pages import feedback
from validation.coursework.sheets.scheme import Scheme, earned

MARKED, MISSING, UNREADABLE, NOT_MARKED = "marked", "missing", "unreadable", "not marked"
_ENDINGS = re.compile(r"(\.txt|\.json)+$", re.IGNORECASE)  # Windows likes to add a second


@dataclass(frozen=True)
class Grade:
    """One that is `NOT_MARKED` is not the student's fault, and has no score and no page."""

    student: str
    status: str
    outcome: Marking | str  # or the reason why there is none
    scheme: Scheme | None = None
    credits: Scheme | None = None
    page: str | None = None


def key_files(folder: Path) -> list[Path]:
    paths = (path for path in (folder / "key").glob("*.json") if not path.name.startswith("."))
    if not (keys := sorted(paths, key=lambda path: match_key(path.stem))):
        raise BadInput(f"{folder} has no key/NAME.json: give the --out of `qp-svm sheet`")
    return keys


def submissions_by_name(folder: Path) -> dict[str, list[Path]]:
    """Every file in the folder but the hidden ones, by the `match_key` of its name."""
    files = defaultdict(list)
    for path in sorted(folder.iterdir()):
        name = _ENDINGS.sub("", path.name)
        if name != path.name or not path.name.startswith("."):
            is_whole = name != path.name or path.is_dir()
            files[match_key(name if is_whole else path.stem)].append(path)
    return files


def grade(
    key: Path, files: list[Path], follow_through: Fraction, hints: bool, pictures: bool
) -> Grade:
    student = key.stem
    try:
        sheet = read_key(key)
        student, (status, outcome) = sheet.student, _marked(sheet, files, hints)
        credits = earned(
            None if isinstance(outcome, str) else outcome, sheet.scheme, follow_through
        )
        page = to_html(feedback(student, sheet.problem, sheet.scheme, credits, outcome, pictures))
    except (BadInput, SolverFailed, OSError) as error:
        return Grade(student, NOT_MARKED, f"the key cannot be used: {error}")
    except Exception as error:  # nor may this stop the rest of the class
        return Grade(student, NOT_MARKED, f"a bug in qp-svm: {error!r}")
    return Grade(student, status, outcome, sheet.scheme, credits, page)


def _marked(sheet: Sheet, files: list[Path], hints: bool) -> tuple[str, Marking | str]:
    typed = [path for path in files if _ENDINGS.search(path.name)]
    if not files:
        return MISSING, "no file was handed in"
    if not typed:
        return UNREADABLE, f"{files[0].name} is not a .txt or .json file"
    if len(typed) > 1:
        return UNREADABLE, f"there are both {typed[0].name} and {typed[1].name}: keep one"
    (path,) = typed
    if path.is_symlink() or not path.is_file():  # a link could lead to the solution
        return UNREADABLE, f"{path.name} is a folder or a link, not a file"
    try:
        with path.open("rb") as file:
            work = read_work(sheet.problem, file.read(MAX_BYTES + 1))
    except (BadInput, OSError) as error:
        return UNREADABLE, f"{path.name}: {getattr(error, 'strerror', None) or error}"
    return MARKED, mark(truth_of(sheet.problem), work, sheet.scheme, hints=hints)
