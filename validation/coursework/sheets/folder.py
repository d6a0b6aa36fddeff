"""Create a sheet: a problem for each student, with its question, solution and key in 3 folders."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

from qp_svm import Problem
from qp_svm.derivation.marking import Conventions
from qp_svm.derivation.marking.conventions import USUAL
from qp_svm.derivation.marking.steps import require_markable
from qp_svm.display import to_html
from qp_svm.errors import BadInput, TooLarge
from validation.coursework.names import file_stem, match_key
from validation.coursework.sheets import pages
from validation.coursework.sheets.keys import Sheet, key_text, read_key
from validation.coursework.sheets.problems import Recipe, problems, proved_answer
from validation.output import write_whole

MAX_OWN_POINTS, MAX_OWN_FEATURES = 40, 10
_MOST_TRIES = 20  # how many problems are drawn for a student, to find an answer nobody else has


def draw_sheets(
    names: list[str],
    folder: Path,
    seed: str,
    recipe: Recipe,
    steps: str,
    conventions: Conventions = USUAL,
) -> list[Sheet]:
    """Draw a different problem for each student. One who already has a key keeps that problem."""
    options = {name: str(value) for name, value in {"seed": seed, **asdict(recipe)}.items()}
    kept, conventions = _earlier(folder, options, steps, conventions)
    answers = {proved_answer(sheet.problem) for sheet in kept.values()}
    taken = {_points(sheet.problem) for sheet in kept.values()}

    def drawn(name: str) -> Sheet:
        tries, chosen = islice(problems(recipe, f"{seed}\n{name}"), _MOST_TRIES), None
        for chosen in (problem for problem in tries if _points(problem) not in taken):
            if proved_answer(chosen) not in answers:
                break
        if chosen is None:
            raise BadInput(
                f"found only {len(taken)} different problems with short fractions: use more "
                "points or features, or a smaller C"
            )
        answers.add(proved_answer(chosen))
        taken.add(_points(chosen))
        return Sheet(name, chosen, steps, options, conventions)

    return _for_everyone(names, folder, kept, drawn)


def copy_sheets(
    names: list[str],
    folder: Path,
    problem: Problem,
    feature_map: str | None,
    steps: str,
    conventions: Conventions,
) -> list[Sheet]:
    """Give every student the teacher's own problem."""
    require_markable(problem)
    if problem.n_rows > MAX_OWN_POINTS or problem.n_features > MAX_OWN_FEATURES:
        raise TooLarge(
            f"a sheet has at most {MAX_OWN_POINTS} points of {MAX_OWN_FEATURES} features"
        )
    stated = f"{pages.task(problem)} {problem.X.tolist()} {problem.y.tolist()}"
    options = {"problem": hashlib.sha256(stated.encode()).hexdigest()[:16]}
    if feature_map is not None:
        options["map"] = " ".join(feature_map.split())
    kept, conventions = _earlier(folder, options, steps, conventions)
    return _for_everyone(
        names, folder, kept, lambda name: Sheet(name, problem, steps, options, conventions)
    )


def _earlier(
    folder: Path, options: dict[str, str], steps: str, conventions: Conventions
) -> tuple[dict[str, Sheet], Conventions]:
    """Return the folder's existing sheets, by `match_key`, and the conventions for new ones."""
    kept, asks_for_constraints = {}, True
    for path in sorted((folder / "key").glob("*.json")):
        sheet = read_key(path)
        # A student who is added later is asked for exactly the same things as the others.
        asks_for_constraints = sheet.conventions.asks_for_constraints
        is_alike = (
            sheet.options == options
            and sheet.scheme == replace(sheet, steps=steps).scheme
            and sheet.conventions == replace(conventions, asks_for_constraints=asks_for_constraints)
        )
        if not is_alike:
            raise BadInput(f"{path} was set with another seed or other options: choose a new --out")
        kept[match_key(sheet.student)] = sheet
    return kept, replace(conventions, asks_for_constraints=asks_for_constraints)


def _for_everyone(
    names: list[str], folder: Path, kept: dict[str, Sheet], new: Callable[[str], Sheet]
) -> list[Sheet]:
    """Return every student's sheet. All checks are made here, before any file is written."""
    sheets = [kept.get(match_key(name)) or new(name) for name in names]
    # This raises if the problem has no optimum, or a step is not valid.
    pages.model_lines(sheets[0])
    for sheet in (sheet for sheet in sheets if match_key(sheet.student) not in kept):
        for path, _ in _files(sheet, folder):
            if path.exists() or path.is_symlink():
                raise BadInput(f"will not replace {path}: move it, or choose a new --out")
    return sheets


def write_sheets(sheets: list[Sheet], folder: Path, advance: Callable[[], None]) -> int:
    """Write the files that the folder lacks. Return how many students got a new file."""
    count = 0
    for sheet in sheets:
        lacking = [(path, text) for path, text in _files(sheet, folder) if not path.exists()]
        for path, text in lacking:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text())
        if lacking:
            count += 1
        advance()
    return count


def _points(problem: Problem) -> frozenset[tuple[float, ...]]:
    return frozenset((*x, y) for x, y in zip(problem.X, problem.y, strict=True))


def _files(sheet: Sheet, folder: Path) -> Iterator[tuple[Path, Callable[[], str]]]:
    """Yield each file's path and a function for its text.

    The key is first, so that a run that was stopped can be continued.
    """
    stem, questions, solutions = (
        file_stem(sheet.student),
        folder / "questions",
        folder / "solutions",
    )
    yield folder / "key" / f"{stem}.json", lambda: key_text(sheet)
    yield questions / f"{stem}.txt", lambda: pages.form(sheet)
    yield questions / f"{stem}.html", lambda: to_html(pages.question(sheet, f"{stem}.txt"))
    yield solutions / f"{stem}.txt", lambda: pages.model_lines(sheet)
    yield solutions / f"{stem}.html", lambda: to_html(pages.solution(sheet))
