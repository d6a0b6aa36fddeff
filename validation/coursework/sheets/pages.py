"""Build a student's question, blank form and solution. A name is never read as mathematics."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from qp_svm.derivation import explain
from qp_svm.derivation.algebra import Real
from qp_svm.derivation.feature_map import FeatureMap
from qp_svm.derivation.marking.forms import PRECISION, asked, model_answer
from qp_svm.derivation.marking.steps import FORMULAS, MATRICES, shape_of
from qp_svm.derivation.setting import Setting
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
from qp_svm.display.document import Span
from qp_svm.display.numbers import datum, label, vector
from qp_svm.display.terminal import to_text
from qp_svm.problem import Problem
from validation.coursework.sheets.keys import Sheet
from validation.coursework.sheets.scheme import credit_text

_WORKING = "Start each line of working with #. If you give a step twice, the last value counts."


def question(sheet: Sheet, file_name: str) -> Document:
    steps: list[list[Inline]] = [
        [prose(asked(step, sheet.conventions)), credit_text(worth)]
        for step, worth in sheet.scheme.items()
    ]
    how: list[Span] = [
        "Fill in the text file ",
        Strong(file_name),
        ", and hand it in. Keep its first line.",
    ]
    blocks: list[Block] = [
        *stated(sheet),
        Table(["find", "credit"], steps, "lr"),
        Heading("Handing in"),
        Paragraph([*how, " Write each answer on a line of its own, like this:"]),
        Code("\n".join(f"{step} = {_pattern(sheet.problem, step)}" for step in sheet.scheme)),
        Paragraph(" ".join([*PRECISION, _WORKING])),
    ]
    return Document(f"SVM exercise for {sheet.student}", blocks)


def form(sheet: Sheet) -> str:
    """Return the text form: the question in # comments, and a line to fill in for each step."""
    s = Setting(sheet.problem)
    points = (f"point {i + 1}: x = {s.point_text(i)}, y = {label(s.y[i])}" for i in s.rows)
    notes = [f"SVM exercise for {sheet.student}", to_text(prose(task(sheet.problem))), *points]
    lines = [f"# {note}" for note in (*notes, *PRECISION, _WORKING)]
    for step in sheet.scheme:
        pattern = _pattern(sheet.problem, step)
        how = "" if pattern == "..." else f" Write {pattern}"
        lines += [
            "",
            f"# Find {to_text(prose(asked(step, sheet.conventions)))}.{how}",
            f"{step} = ",
        ]
    return "\n".join(lines) + "\n"


def model_lines(sheet: Sheet) -> str:
    return model_answer(sheet.key.truth, sheet.scheme, sheet.conventions)


def solution(sheet: Sheet) -> Document:
    blocks = quick_to_draw(explain(sheet.problem).document().blocks)
    notes = []
    if sheet.conventions.margin_numerator == 2:
        notes.append(say("This course's margin is $2/‖w‖$, which is called the width below."))
    if sheet.conventions.support_on_margin:
        notes.append(
            say(
                f"This course's support vectors are the points {sheet.conventions.support_rule}. "
                "The working below uses that name only for those with $α > 0$."
            )
        )
    lines = Fold("As it would be handed in", [Code(model_lines(sheet))])
    if notes:  # show the answers by the course's conventions first
        return Document(f"Solution for {sheet.student}", [*notes, *lines.blocks, *blocks])
    return Document(f"Solution for {sheet.student}", [*blocks, lines])


def quick_to_draw(blocks: Sequence[Block]) -> list[Block]:
    """Keep only the first picture, with a fixed layout. Drawing is the slowest part of a class."""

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


def stated(sheet: Sheet) -> list[Block]:
    s = Setting(sheet.problem)
    rows: list[list[Inline]] = [
        [str(i + 1), Math(s.point_text(i)), Math(label(s.y[i]))] for i in s.rows
    ]
    return [say(task(sheet.problem)), Table(["point", Math("x"), Math("y")], rows, "rlr")]


def task(problem: Problem) -> str:
    """State the problem in words, without its points."""
    s, C = Setting(problem), problem.exact.C
    objective, constraints = "½‖w‖^2", "$y_i f(x_i) ≥ 1$"
    if s.penalised:
        objective += " + ½b^2"
    if C is not None:
        objective += " + C Σ_i ξ_i^2" if s.squared else " + C Σ_i ξ_i"
        constraints = f"$y_i f(x_i) ≥ 1 − ξ_i$ and $ξ_i ≥ 0$, with $C = {datum(C)}$"
    return (
        f"Solve the {'hard' if C is None else 'soft'}-margin SVM $f(x) = w·{s.x}{s.plus_b}$ on "
        f"these points: minimise ${objective}$ subject to {constraints}.{_kernel(problem)}"
    )


def _kernel(problem: Problem) -> str:
    if isinstance(phi := problem.kernel, FeatureMap):
        coordinates = (p * Real.root(c) for p, c in zip(phi.polynomials, phi.weights, strict=True))
        return f" The map is $φ(x) = {vector(list(map(str, coordinates)), len(phi.weights))}$."
    if problem.kernel == "linear":
        return ""
    gamma, coef0 = problem.exact.gamma, problem.exact.coef0
    factor = "" if gamma == 1 else f"{datum(gamma)} "
    if problem.kernel == "rbf":
        return f" The kernel is $K(x, z) = exp(−{factor}‖x − z‖^2)$."
    constant = f" + {datum(coef0)}" if coef0 else ""
    return f" The kernel is $K(x, z) = ({factor}x·z{constant})^{{{problem.degree}}}$."


def _pattern(problem: Problem, step: str) -> str:
    """Return a pattern that shows the form of a step's answer, such as "(..., ...)"."""
    if step in FORMULAS or step == "support_vectors":
        patterns = {
            "dual": "min ... s.t. ...",
            "boundary": "... = 0",
            "support_vectors": "..., ...",
        }
        return patterns.get(step, "...")
    shape = shape_of(problem, step)
    row = ", ".join(["..."] * shape[0]) if shape else "..."
    return f"[{row}; ...]" if step in MATRICES else f"({row})" if shape else row
