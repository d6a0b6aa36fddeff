"""Summarise the reference solution: the optimum, its proof, and which values are not unique."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from qp_svm.display.document import (
    Block,
    Document,
    Inline,
    Math,
    Paragraph,
    Strong,
    Table,
    prose,
    say,
)
from qp_svm.display.html import to_html_fragment
from qp_svm.display.numbers import Number, cell, equals, label, number, numbers, rows_text
from qp_svm.display.pictures import Scene
from qp_svm.display.values import Values
from qp_svm.problem import Problem
from qp_svm.truth import Truth

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS_SHOWN = 30
_MOST_WEIGHTS = 40
_FINEST = 1e-300  # a smaller error bound is shown as this, and not as 0


def about(problem: Problem, description: str = "", noun: str = "row") -> Paragraph:
    """Return a page's first lines. `description` says where the data came from."""
    return Paragraph(f"{description}\n{problem.describe().replace('row', noun, 1)}".strip())


def truth_html(truth: Truth) -> str:
    blocks = truth_blocks(Values(truth), figures=Scene(truth.problem, truth).figures())
    return to_html_fragment(Document("Ground truth", [about(truth.problem), *blocks]))


def plot_truth(truth: Truth, ax: Axes | None = None) -> Axes:
    return Scene(truth.problem, truth).plot(ax)


def truth_blocks(
    values: Values, ranges: bool = False, all_rows: bool = False, figures: Iterable[Block] = ()
) -> list[Block]:
    """Return the summary's blocks. `ranges` shows each α's range even if that is slow to find."""
    truth = values.truth
    ranges = (ranges or values.ranges_are_quick) and (not truth.alpha_unique or bool(truth.note))
    facts = Table(["", "at the optimum"], _facts(values), "ll")
    return [proof_paragraph(truth), facts, *figures, *_rows(values, ranges, all_rows)]


def proof_paragraph(truth: Truth) -> Paragraph:
    if truth.exact:
        meaning = "These numbers satisfy the KKT conditions in rational arithmetic."
    elif truth.proof == "bounded":
        meaning = (
            f"With every rounding bounded, the duality gap gives the objective to "
            f"{truth.duality_gap:.1e} of its size, f to {truth.decision_error:.1e}, b to "
            f"{truth.b_error:.1e} and w to {truth.w_error:.1e}. It does not give α on the rows "
            f"near the margin. There is no stronger proof, because {truth.note}."
        )
    elif truth.enclosure:
        low, high = truth.enclosure.objective
        meaning = (
            f"Ball arithmetic bounds the objective to {max(float(high - low), _FINEST):.0e}, "
            f"and b and the decision values to {max(truth.decision_error, _FINEST):.0e}."
        )
        if truth.note:
            meaning += f" It does not bound α on the rows near the margin, because {truth.note}."
    else:
        meaning = (
            f"Not proved, because {truth.note}. The measured duality gap is "
            f"{truth.duality_gap:.1e} of the objective, and uniqueness is not claimed."
        )
    tone = Strong(f"Proof: {truth.proof}.", "warning" if truth.proof == "numerical" else "good")
    return Paragraph([tone, " " + meaning])


def row_table(
    problem: Problem,
    rows: Sequence[int],
    columns: Mapping[str, Sequence[Inline]],
    align: str,
    places: Sequence[int] | None = None,
    noun: str = "row",
) -> Table:
    """Make a table of these rows: their numbers, their y, and then `columns`.

    The headings may hold $mathematics$. If the problem is one pair of classes, `places` gives each
    row's index in the whole data.
    """
    first: dict[str, Sequence[Inline]] = {
        noun: [str((i if places is None else places[i]) + 1) for i in rows]
    }
    if problem.is_classifier:
        first["$y$"] = [Math(label(problem.y[i])) for i in rows]
    elif problem.is_regressor:
        first["$y$"] = [cell(problem.y[i], 15) for i in rows]
    every = {**first, **columns}
    body = list(zip(*every.values(), strict=True))
    return Table(list(map(prose, every)), body, "r" * len(first) + align)


def counted(rows: Sequence[int]) -> str:
    return f"{len(rows):,}: {rows_text(rows)}" if len(rows) else "none"


def _facts(values: Values) -> list[list[Inline]]:
    truth, problem, digits = values.truth, values.problem, _digits(values.truth, values.truth.b)

    def rows(own: Iterable[int]) -> str:
        return counted([values.rows[i] for i in own])

    facts = {
        "objective": _value(equals(values.objective, _digits(truth, 1, truth.duality_gap))),
        "$w$": f"${numbers(values.w, _MOST_WEIGHTS)}$" if values.w else "in feature space",
        "$b$": _among_optima(truth, values.b, values.b_low, values.b_high),
    }
    if problem.intercept == "none":
        facts["$b$"] = "$0$: the problem has no intercept"
    if problem.kind.b_is_minus_rho:
        facts["$ρ = −b$"] = _value(equals(-values.b, digits))
    if values.width is not None:
        facts["$ε$" if problem.is_regressor else "$ρ$"] = _among_optima(truth, *values.width)
    if problem.kind.divides_by_width:
        facts["scale"] = "$w$, $b$ and $f$ are divided by this $ρ$; $α$ and the objective are not"
    if problem.is_classifier:
        facts["margin $1/‖w‖$"] = _value(values.over_norm(1))
    uniqueness = {True: "unique", False: "not unique: the table shows one optimum"}
    undecided = "uniqueness undecided" if truth.proof == "enclosure" else "uniqueness not claimed"
    facts["$α$"] = undecided if truth.alpha_unique is None else uniqueness[truth.alpha_unique]
    is_support = "α ≠ α^*" if problem.is_regressor else "α > 0"
    facts[f"rows with ${is_support}$"] = rows(values.support)
    if values.bounded:
        cap = "$C$" if problem.uses("C") else "their bound"
        facts[f"of them, at {cap}"] = rows(values.bounded)
    facts[f"rows on the {values.edge}"] = rows(truth.on_margin)
    if len(truth.undecided):
        facts["undecided ties"] = f"{rows(truth.undecided)}, too near the {values.edge} to tell"
    return [[prose(name), prose(text)] for name, text in facts.items()]


def _digits(truth: Truth, value: Number, error: float | None = None) -> int:
    """Return how many digits of the value to show, given its error. The default is b's error."""
    error = truth.b_error if error is None else error
    if truth.proof in ("exact", "enclosure"):
        return 15
    return min(max(round(math.log10(max(abs(float(value)) / (error or _FINEST), 1))), 2), 10)


def _value(equation: str) -> str:
    return f"${equation.removeprefix('= ')}$"


def _among_optima(truth: Truth, chosen: Number, low: Number, high: Number) -> str:
    """Write the value of b, ρ or ε, and say which other values are optimal too."""
    digits = _digits(truth, chosen)
    text = _value(equals(chosen, digits))
    if low == high:
        is_proved_unique = truth.proof in ("exact", "enclosure")
        return f"{text}, the only optimal value" if is_proved_unique else text
    if math.isinf(low) or math.isinf(high):
        side, end = ("at most", high) if math.isinf(low) else ("at least", low)
        return f"{text}; any value of {side} ${number(end, digits)}$ is optimal"
    is_middle = abs(low + high - 2 * chosen) <= 1e-6 * (high - low)
    ends = f"[{number(low, digits)}, {number(high, digits)}]"
    return f"{text}, {'the middle of' if is_middle else 'in'} the optimal interval ${ends}$"


def _rows(values: Values, ranges: bool, all_rows: bool) -> list[Block]:
    truth, problem, n = values.truth, values.problem, values.problem.n_rows
    rows: Sequence[int] = range(n)
    notes = []
    if n > MOST_ROWS_SHOWN and not all_rows:
        near = [*truth.on_margin, *truth.undecided]
        rows = list(dict.fromkeys([*near, *values.support]))[:MOST_ROWS_SHOWN]
        rows = rows or range(MOST_ROWS_SHOWN)  # a regressor may have no support vector
        notes.append(
            f"Shown: {len(rows)} of {n:,} rows, those on the {values.edge} first; "
            "--all-rows shows all."
        )
    multiplier = "$α − α^*$" if problem.is_regressor else "$α$"
    columns: dict[str, Sequence[Inline]] = {multiplier: [cell(values.by_row[i]) for i in rows]}
    if problem.is_classifier:
        columns["$y f(x)$"] = [cell(values.margins[i]) for i in rows]
    else:  # use more digits if the targets are large and close together
        offset = np.abs(problem.y).max() / (np.ptp(problem.y) or math.inf)
        digits = min(15, 6 + int(math.log10(max(offset, 1))))
        columns["$f(x)$"] = [cell(values.f[i], digits) for i in rows]
    columns["place"] = [values.places[i] for i in rows]
    if ranges:
        columns["range of $α$"] = [_range(*values.ranges[i]) for i in rows]
        if problem.is_regressor:
            columns["range of $α^*$"] = [_range(*values.ranges[n + i]) for i in rows]
        if truth.note or len(truth.undecided):
            notes.append("The ranges are outer bounds.")
    elif truth.alpha_unique is False:
        notes.append(
            "With so many margin rows, each $α$'s range is left to --ranges or alpha_range()."
        )
    table = row_table(problem, rows, columns, "rrlll", values.rows)
    return [table, say(" ".join(notes))] if notes else [table]


def _range(low: Number, high: Number) -> Inline:
    return "fixed" if low == high else Math(f"[{number(low)}, {number(high)}]")
