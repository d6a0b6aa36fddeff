"""Build a student's page of feedback. The teacher's decisions replace our own marks."""

from collections.abc import Iterator

from qp_svm.derivation.marking import STEPS, Mark
from qp_svm.derivation.marking.forms import right_value
from qp_svm.derivation.marking.page import verdict_of
from qp_svm.display import Block, Document, Heading, Inline, Paragraph, Strong, Table
from qp_svm.display.document import Section
from validation.coursework.marks.decisions import FILE
from validation.coursework.marks.grading import Grade
from validation.coursework.sheets.keys import Sheet
from validation.coursework.sheets.pages import quick_to_draw, stated
from validation.coursework.sheets.scheme import credit_text


def feedback(grade: Grade, sheet: Sheet, hints: bool, pictures: bool) -> Document:
    blocks: list[Block] = [_score(grade, sheet)]
    if grade.teachers_note:
        blocks.append(Paragraph([Strong("From your teacher: "), grade.teachers_note]))
    if FILE not in grade.questions and (grade.marking is not None or grade.decided):
        marks = grade.marks
        rows = [_row(grade, sheet, step, marks.get(step)) for step in sheet.scheme]
        blocks.append(Table(["step", "mark", "credit", "yours"], rows, "llll"))
        if pictures and grade.marking is not None:
            blocks += quick_to_draw(grade.marking.page.figures())
        for step in sheet.scheme:
            if reasons := list(_reasons(grade, sheet, step, marks.get(step), hints)):
                blocks.append(Section(Strong(STEPS[step]), reasons))
    blocks += [Heading("Your problem"), *stated(sheet)]
    return Document(f"Feedback for {grade.student}", blocks)


def _score(grade: Grade, sheet: Sheet) -> Paragraph:
    if grade.score is None:
        waiting = "\nYour teacher will look at what could not be marked automatically."
        return Paragraph([Strong("No score yet", "warning"), waiting])
    out_of = sum(sheet.scheme.values())
    text = f"Score: {credit_text(grade.score)} out of {credit_text(out_of)}"
    total = Strong(text, "good" if grade.score == out_of else "warning" if grade.score else "bad")
    if grade.marking is None and not grade.decided:
        return Paragraph([total, f"\nNothing was marked: {grade.remark}."])
    lost = [step for step, worth in sheet.scheme.items() if grade.credits[step] < worth]
    return Paragraph([total, f"\nThe first step to look at is: {STEPS[lost[0]]}." if lost else ""])


def _row(grade: Grade, sheet: Sheet, step: str, mark: Mark | None) -> list[Inline]:
    worth = sheet.scheme[step]
    yours = grade.marking.page.yours(step) if grade.marking is not None else ""
    if step in grade.questions:
        return [STEPS[step], Strong("waits for review", "warning"), "", yours]
    credit, verdict = grade.credits[step], verdict_of(mark) if mark else Strong("blank", "bad")
    if step in grade.decided:
        verdicts = {0: Strong("wrong", "bad"), worth: Strong("right", "good")}
        verdict = verdicts.get(credit, Strong("partly right", "warning"))
        yours = "" if mark and mark.cause else yours  # hide a value that we may have misread
    return [STEPS[step], verdict, f"{credit_text(credit)} of {credit_text(worth)}", yours]


def _reasons(
    grade: Grade, sheet: Sheet, step: str, mark: Mark | None, hints: bool
) -> Iterator[Block]:
    if step in grade.questions:
        return
    should_be = "" if hints else f" It should be {right_value(sheet.key, step)}."
    if step in grade.decided:
        is_right = grade.credits[step] == sheet.scheme[step]
        yield Paragraph(f"Your teacher marked this step.{'' if is_right else should_be}")
    elif mark and grade.marking is not None:
        yield from grade.marking.page.explanation(mark)
        if reason := grade.reasons[step]:
            yield Paragraph(f"Here {reason}.")
    else:
        yield Paragraph(f"No answer was found.{should_be}")
