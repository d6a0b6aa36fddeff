"""Set a sheet: a problem for each student, with its question, solution and key in three folders."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from qp_svm import Problem, truth_of
from qp_svm.derivation.marking.forms import model_answer
from qp_svm.display import to_html
from qp_svm.errors import BadInput
from validation.coursework.names import file_stem, match_key
from validation.coursework.sheets import pages
from validation.coursework.sheets.keys import Sheet, key_text, read_key
from validation.coursework.sheets.problems import Recipe, problems, proved_answer
from validation.coursework.sheets.scheme import read_scheme
from validation.output import write_whole

_MOST_TRIES = 20  # for each student, at a problem whose answer nobody else has


def draw_sheets(
    names: list[str], folder: Path, seed: str, recipe: Recipe, steps: str
) -> list[Sheet]:
    """No two have the same points. A student who has a key in the folder keeps that problem."""
    options = {name: str(value) for name, value in {"seed": seed, **asdict(recipe)}.items()}
    earlier = {path: read_key(path) for path in sorted((folder / "key").glob("*.json"))}
    for path, sheet in earlier.items():
        if sheet.options != options or sheet.scheme != read_scheme(steps, sheet.problem):
            raise BadInput(f"{path} was set with another seed or other options: choose a new --out")
    kept = {match_key(sheet.student): sheet for sheet in earlier.values()}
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
        return Sheet(name, chosen, read_scheme(steps, chosen), options)

    sheets = [kept.get(match_key(name)) or drawn(name) for name in names]
    for sheet in sheets:
        if match_key(sheet.student) not in kept:
            for path, _ in _files(sheet, folder):
                if path.exists() or path.is_symlink():
                    raise BadInput(f"will not replace {path}: move it, or choose a new --out")
    return sheets


def write_sheets(sheets: list[Sheet], folder: Path, advance: Callable[[], None]) -> int:
    """Write the files that the folder lacks, and return for how many students."""
    count = 0
    for sheet in sheets:
        lacking = [(path, text) for path, text in _files(sheet, folder) if not path.exists()]
        for path, text in lacking:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text())
        count += bool(lacking)
        advance()
    return count


def _points(problem: Problem) -> frozenset[tuple[float, ...]]:
    return frozenset((*x, y) for x, y in zip(problem.X, problem.y, strict=True))


def _files(sheet: Sheet, folder: Path) -> Iterator[tuple[Path, Callable[[], str]]]:
    """The key comes first, so that a run that was stopped can be taken up again."""
    name, problem, scheme = sheet.student, sheet.problem, sheet.scheme
    stem, truth = file_stem(name), truth_of(problem)
    yield folder / "key" / f"{stem}.json", lambda: key_text(sheet)
    questions, solutions = folder / "questions", folder / "solutions"
    yield questions / f"{stem}.txt", lambda: pages.form(name, problem, scheme)
    yield (
        questions / f"{stem}.html",
        lambda: to_html(pages.question(name, f"{stem}.txt", problem, scheme)),
    )
    yield solutions / f"{stem}.txt", lambda: model_answer(truth, scheme)
    yield solutions / f"{stem}.html", lambda: to_html(pages.solution(name, truth, scheme))
