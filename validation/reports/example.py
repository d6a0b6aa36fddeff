"""A shrunk failure: its rows, the exact answer, and the test to paste."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from qp_svm import Truth
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.numerals import format_number
from validation.output import plain
from validation.running.results import CaseResult, Shrunk
from validation.verdict import truth_of


def render_example(shrunk: Shrunk) -> Iterator[RenderableType]:
    result = shrunk.result
    unfinished = "" if shrunk.complete else " (time ran out: raise --shrink for a smaller one)"
    origin = f"  from {plain(shrunk.origin.name)}{unfinished}"
    yield Text.assemble(("Smallest failing input", "bold"), (origin, "dim"))
    columns, optimum = worked_example(result)
    lines: list[RenderableType] = [Text(result.case.problem.describe()), _table(columns)]
    if optimum:
        lines.append(Text(optimum))
    if result.report is not None:  # an error has been shown once already
        lines.append(Text.assemble((result.code, "bold red"), "  ", plain(result.message)))
    yield from (Padding(line, (0, 0, 0, 2), expand=False) for line in lines)
    yield Text("\nA test to paste\n", "bold")
    # Neither wrapped nor indented, or it would no longer run.
    yield Segments([Segment(plain(shrunk.test, keep="\n"))])


def worked_example(result: CaseResult) -> tuple[dict[str, list[str]], str]:
    """The columns of a table of the rows, and the optimum in a line ("" if there is no truth)."""
    problem = result.case.problem
    try:
        truth = truth_of(problem)
    except (BadInput, SolverFailed):
        truth = None
    columns = {
        "row": [str(row + 1) for row in range(problem.n_rows)],
        "x": [_numbers(x) for x in problem.X],
        "y": [f"{y:+.0f}" for y in problem.y],
    }
    numbers = {
        "weight": problem.sample_weight,
        "α*": None if truth is None else (truth.exact or truth).alpha,
        "its α": None if result.report is None else result.report.answer.alpha,
    }
    columns |= {k: list(map(format_number, v)) for k, v in numbers.items() if v is not None}
    return columns, "" if truth is None else _optimum(truth)


def _table(columns: dict[str, list[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in columns:
        table.add_column(heading, justify="right", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(Text, row))
    return table


def _optimum(truth: Truth) -> str:
    best = truth.exact or truth
    low, high = best.b_interval
    parts = [
        *([] if best.w is None else [f"w* = ({_numbers(best.w)})"]),
        f"b* = {format_number(low)}" if low == high else f"b* in [{_numbers((low, high))}]",
        f"objective {format_number(best.objective)}",
        *(["other α are optimal too"] if truth.alpha_unique is False else []),
    ]
    heading = "exact answer" if truth.proof == "exact" else f"optimum ({truth.proof})"
    return f"{heading}: {', '.join(parts)}"


def _numbers(values: Any) -> str:
    return ", ".join(format_number(value, digits=10) for value in values)
