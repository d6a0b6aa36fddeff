"""Show the optimum for more than two classes: a line for each pair of classes, and their vote."""

import numpy as np

from qp_svm.display.document import Block, Heading, Inline, Math, Paragraph, Strong, Table, say
from qp_svm.display.drawing import class_name
from qp_svm.display.numbers import cell, number
from qp_svm.display.summary import counted, truth_blocks
from qp_svm.display.values import Values
from qp_svm.truth.one_vs_one import OneVsOne

_MOST_IN_FULL = 3  # with more pairs, only the table of pairs is shown by default


def pairs_blocks(truth: OneVsOne, ranges: bool = False, all_rows: bool = False) -> list[Block]:
    problem = truth.problem
    each = [Values(truth.pairs[pair.classes], pair.rows.tolist()) for pair in problem.pairs]
    tone = Strong(f"Proof: {truth.proof}.", "warning" if truth.proof == "numerical" else "good")
    meaning = (
        f" That is the weakest among {len(each):,} problems, one for each pair of classes. A point "
        "goes to the class that wins most pairs, and in a tie to the first of them."
    )
    header: list[Inline] = ["class −1", "class +1", "rows", "proof", "objective", Math("b")]
    own = np.array(problem.classes)[problem.y.astype(int)]
    lost = np.flatnonzero(truth.predict(problem.exact.points.given) != own).tolist()
    blocks: list[Block] = [
        Paragraph([tone, meaning]),
        Table([*header, "support vectors"], list(map(_line, each)), "llrl"),
        say(f"Rows that the vote gives another class: {counted(lost)}."),
    ]
    if len(each) > _MOST_IN_FULL and not (all_rows or ranges):
        return [*blocks, say("--all-rows shows each pair in full.")]
    for values in each:
        negative, positive = map(class_name, values.problem.classes)
        blocks.append(Heading(f"Class {positive} (+1) against class {negative} (−1)", 2))
        blocks += truth_blocks(values, ranges, all_rows)
    return blocks


def _line(values: Values) -> list[Inline]:
    b: Inline = cell(values.b, 8)
    if values.b_low != values.b_high:
        b = Math(f"[{number(values.b_low)}, {number(values.b_high)}]")
    rows, support = f"{len(values.rows):,}", f"{len(values.support):,}"
    classes = map(class_name, values.problem.classes)
    return [*classes, rows, values.truth.proof, cell(values.objective, 10), b, support]
