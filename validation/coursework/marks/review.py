"""Build the teacher's review page: each undecided line as it was typed, beside the right value."""

from collections.abc import Iterator

from qp_svm.derivation.marking import STEPS
from qp_svm.derivation.marking.forms import right_value
from qp_svm.display import Block, Code, Document, Fold, Heading, Inline, Paragraph, Strong, Table
from qp_svm.display.document import Section, Span
from validation.coursework.marks.decisions import FILE
from validation.coursework.marks.files import HandedIn
from validation.coursework.marks.grading import Grade
from validation.coursework.sheets.keys import Sheet
from validation.coursework.sheets.pages import stated
from validation.coursework.sheets.scheme import credit_text

_MOST_LINES, _LONGEST_LINE = 8, 300  # the most lines shown for one step, and their greatest length
_MOST_CHARACTERS, _MOST_FILES = 5000, 100  # limits for showing whole files


def review_page(grades: list[Grade], unclaimed: list[HandedIn], decisions: str) -> Document:
    """Build the page. `decisions` is the name of the file that the teacher fills in."""
    waiting = [grade for grade in grades if grade.questions]
    if not waiting:
        return Document("For review", [Paragraph("Nothing waits for review.")])
    count = f"{len(waiting)} of {len(grades)} {'waits' if len(waiting) == 1 else 'wait'}. "
    how: list[Span] = [
        "Write your decisions in ",
        Strong(decisions),
        ", and run qp-svm mark again.",
    ]
    blocks: list[Block] = [Paragraph([Strong(count, "warning"), *how])]
    for grade in waiting:
        assert grade.sheet is not None
        blocks += [Heading(grade.student), *_about(grade, grade.sheet)]
    if unclaimed:
        blocks += [Heading("Files with no owner"), *_whole(unclaimed)]
    return Document("For review", blocks)


def comments(grade: Grade, unclaimed: list[HandedIn]) -> dict[str, list[str]]:
    """Return the comments to write above each line that the teacher fills in."""
    assert grade.sheet is not None
    if FILE in grade.questions:
        files = list(dict.fromkeys([*grade.files, *unclaimed]))
        choices = [f"  {file.name}" for file in files[:_MOST_LINES]]
        return {FILE: [f"{_sentence(grade.questions[FILE])} Choose from:", *choices]}
    return {
        step: [
            *(f"typed: {line}" for line in _typed(grade, step)[-2:]),
            f"right: {right_value(grade.sheet.key, step)}",
        ]
        for step in grade.questions
    }


def _about(grade: Grade, sheet: Sheet) -> Iterator[Block]:
    if FILE in grade.questions:
        yield Paragraph(f"{_sentence(grade.questions[FILE])} Name the file to mark, or write none.")
        right = (f"{step} = {right_value(sheet.key, step)}" for step in sheet.scheme)
        yield Section(Strong("The right values"), [Code("\n".join(right))])
        yield from _whole(grade.files)
        return
    for cause, steps in grade.questions_by_cause.items():
        yield Paragraph(_sentence(cause))
        yield _table(grade, sheet, steps)
    if wrong := _wrong_before(grade):
        yield from (Paragraph("These earlier steps are wrong:"), _table(grade, sheet, wrong))
    if settled := [f"{STEPS[step]} {credit_text(x)}" for step, x in grade.credits.items()]:
        yield Paragraph(f"Credit so far: {', '.join(settled)}.")
    problem = Section(Strong("The problem"), stated(sheet))
    texts = [block for file in grade.files for block in _content(file)]
    yield Fold(f"All of {grade.student}'s work", [*texts, problem], is_open=False)


def _wrong_before(grade: Grade) -> list[str]:
    """Return the wrong steps from which an undecided step may have been computed."""
    wrong = [step for step, mark in grade.marks.items() if mark.wrong]
    last = max((k for k, step in enumerate(wrong) if step in grade.questions), default=0)
    return [step for step in wrong[:last] if step in grade.credits]


def _table(grade: Grade, sheet: Sheet, steps: list[str]) -> Table:
    rows: list[list[Inline]] = [
        [STEPS[step], "\n".join(_typed(grade, step)), right_value(sheet.key, step)]
        for step in steps
    ]
    return Table(["step", "as typed", "right value"], rows, "lll")


def _typed(grade: Grade, step: str) -> list[str]:
    lines = grade.marking.work.lines.get(step, []) if grade.marking is not None else []
    return [_cut(line.typed.strip(), _LONGEST_LINE) for line in lines[-_MOST_LINES:]]


def _whole(files: list[HandedIn]) -> Iterator[Block]:
    for file in files[:_MOST_FILES]:
        yield from _content(file)
    if more := len(files[_MOST_FILES:]):
        yield Paragraph(f"There are {more:,} more.")


def _content(file: HandedIn) -> Iterator[Block]:
    blocks: list[Block] = [Paragraph(_sentence(file.fault))] if file.fault else []
    if file.text is not None:
        blocks.append(Code(_cut("\n".join(file.text.strip().splitlines()), _MOST_CHARACTERS)))
    yield Section(Strong(file.name), blocks)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} […]"


def _sentence(text: str) -> str:
    starts_with_a_file = "." in text.partition(": ")[0]  # a file's name must keep its case
    return f"{text}." if starts_with_a_file else f"{text[0].upper()}{text[1:]}."
