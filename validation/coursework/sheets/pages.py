"""A student's question, blank form, model solution and feedback. A name is always plain text."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from qp_svm.derivation.marking import STEPS, Marking
from qp_svm.derivation.marking.forms import ASKED, PRECISION, model_answer
from qp_svm.derivation.marking.steps import FORMULAS, MATRICES, shape_of
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.steps import explain
from qp_svm.display import (
    Block,
    Code,
    Document,
    Figure,
    Fold,
    Heading,
    Inline,
    Math,
    Paragraph,
    Strong,
    Table,
    prose,
    say,
)
from qp_svm.display.numbers import datum, label
from qp_svm.display.terminal import to_text
from qp_svm.problem import Problem
from qp_svm.truth import Truth
from validation.coursework.sheets.scheme import Scheme, credit_text


def question(student: str, file_name: str, problem: Problem, scheme: Scheme) -> Document:
    asked: list[list[Inline]] = [
        [prose(ASKED[step]), credit_text(worth)] for step, worth in scheme.items()
    ]
    blocks: list[Block] = [
        *_stated(problem),
        Table(["find", "credit"], asked, "lr"),
        Heading("Handing in"),
        Paragraph(
            [
                "Hand in a plain text file named ",
                Strong(file_name),
                ". Write each answer on a line of its own:",
            ]
        ),
        Code("\n".join(f"{step} = {_pattern(problem, step)}" for step in scheme)),
        Paragraph(" ".join(PRECISION) + " Start any line of working with #."),
    ]
    return Document(f"SVM exercise for {student}", blocks)


def form(student: str, problem: Problem, scheme: Scheme) -> str:
    """The whole question in comments, with a line to fill in for each step."""
    s = Setting(problem)
    points = (f"point {i + 1}: x = {s.point_text(i)}, y = {label(s.y[i])}" for i in s.rows)
    notes = [f"SVM exercise for {student}", to_text(prose(_task(problem))), *points, *PRECISION]
    lines = [f"# {note}" for note in (*notes, "Start any line of working with #.")]
    for step in scheme:
        asked = to_text(prose(ASKED[step]))
        pattern = _pattern(problem, step)
        lines += ["", f"# Find {asked}." + f" Write {pattern}" * (pattern != "..."), f"{step} = "]
    return "\n".join(lines) + "\n"


def solution(student: str, truth: Truth, scheme: Scheme) -> Document:
    blocks = _quick_to_draw(explain(truth.problem).document().blocks)
    lines = Fold("As it would be handed in", [Code(model_answer(truth, scheme))])
    return Document(f"Solution for {student}", [*blocks, lines])


def feedback(
    student: str,
    problem: Problem,
    scheme: Scheme,
    credits: Scheme,
    outcome: Marking | str,
    pictures: bool = False,
) -> Document:
    """`outcome` is the marking, or the reason why there is none."""
    score, out_of = (sum(each.values(), Fraction(0)) for each in (credits, scheme))
    total = f"Score: {credit_text(score)} out of {credit_text(out_of)}"
    tone = Strong(total, "good" if score == out_of else "warning" if score else "bad")
    if isinstance(outcome, str):
        blocks: list[Block] = [Paragraph([tone, f"\nNothing was marked: {outcome}."])]
    else:
        lost = [mark.step for mark in outcome.marks if not mark.right]
        first = f"\nThe first wrong step is: {STEPS[lost[0]]}." if lost else ""
        shares = {s: f"{credit_text(credits[s])}/{credit_text(scheme[s])}" for s in scheme}
        page = outcome.page
        figures = _quick_to_draw(page.figures()) if pictures else []
        blocks = [Paragraph([tone, first]), page.table(shares), *figures, *page.reasons()]
    return Document(
        f"Feedback for {student}", [*blocks, Heading("Your problem"), *_stated(problem)]
    )


def _quick_to_draw(blocks: Sequence[Block]) -> list[Block]:
    """Keep only the first picture, in fixed margins: drawing is most of a class's time."""

    def draw(figure: Figure, ax: Any) -> None:
        ax.figure.set_layout_engine(None)
        ax.figure.subplots_adjust(left=0.12, right=0.96, bottom=0.11, top=0.84)
        figure.draw(ax)

    first = next((block for block in blocks if isinstance(block, Figure)), None)
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Fold):
            kept.append(
                replace(block, blocks=[b for b in block.blocks if not isinstance(b, Figure)])
            )
        elif not isinstance(block, Figure):
            kept.append(block)
        elif block is first:
            kept.append(replace(block, draw=partial(draw, block)))
    return kept


def _stated(problem: Problem) -> list[Block]:
    s = Setting(problem)
    rows: list[list[Inline]] = [
        [str(i + 1), Math(s.point_text(i)), Math(label(s.y[i]))] for i in s.rows
    ]
    return [say(_task(problem)), Table(["point", Math("x"), Math("y")], rows, "rlr")]


def _task(problem: Problem) -> str:
    f = "w·x + b" if problem.kernel == "linear" else "w·φ(x) + b"
    kernel = " The kernel is $K(x, z) = (x·z + 1)^2$." * (problem.kernel == "poly")
    if (C := problem.exact.C) is None:
        program = "minimise $½‖w‖^2$ subject to $y_i f(x_i) ≥ 1$"
    else:
        program = (
            "minimise $½‖w‖^2 + C Σ_i ξ_i$ subject to $y_i f(x_i) ≥ 1 − ξ_i$ and $ξ_i ≥ 0$, "
            f"with $C = {datum(C)}$"
        )
    kind = "hard" if C is None else "soft"
    return f"Solve the {kind}-margin SVM $f(x) = {f}$ on these points: {program}.{kernel}"


def _pattern(problem: Problem, step: str) -> str:
    """The shape of an answer."""
    if step in FORMULAS or step == "support_vectors":
        return {"boundary": "... = 0", "support_vectors": "..., ..."}.get(step, "...")
    shape = shape_of(problem, step)
    row = ", ".join(["..."] * shape[0]) if shape else "..."
    return f"[{row}; ...]" if step in MATRICES else f"({row})" if shape else row
