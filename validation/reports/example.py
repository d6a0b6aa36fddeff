"""Show the smallest failing input: its rows, the exact answer, and a test to paste."""

from collections.abc import Iterator
from typing import Any

from qp_svm import OneVsOne, Truth
from qp_svm.data.numerals import format_number
from qp_svm.display import Block, Code, Paragraph, Strong, Table
from qp_svm.display.document import Faint, PageOnly, Section
from qp_svm.errors import BadInput, SolverFailed
from validation.diagnosis.finding import name_pair
from validation.diagnosis.intercept import HOW_TO_FIND_B
from validation.output import plain
from validation.reports.answer import report_blocks
from validation.running.results import CaseResult, Shrunk
from validation.verdict import truth_of

_MOST_ROWS, _MOST_CELLS = 8, 40  # Without -v, the terminal shows no larger example.
_UNSTEADY = (
    "When we ran this input again, it passed. So the test below may pass too. Look for random "
    "numbers that --seed does not fix, or for values that are kept from one fit to the next."
)


def example_blocks(shrunk: Shrunk, verbose: bool) -> Iterator[Block]:
    problem = shrunk.result.case.problem
    if verbose or (problem.n_rows <= _MOST_ROWS and problem.X.size <= _MOST_CELLS):
        yield from _example(shrunk)
    else:
        size = f"  {problem.describe()}; -v shows it, with a test to paste"
        yield Paragraph([Strong("Smallest failing input found"), Faint(size)])
        yield PageOnly(lambda: _example(shrunk))


def _example(shrunk: Shrunk) -> Iterator[Block]:
    result, problem = shrunk.result, shrunk.result.case.problem
    try:
        truth = truth_of(problem)
    except (BadInput, SolverFailed):
        truth = None
    body: list[Block] = [Paragraph(problem.describe()), _rows(result, truth)]
    if isinstance(truth, OneVsOne):
        for pair, own in truth.pairs.items():
            body.append(Paragraph(f"{plain(name_pair(pair))}, {_optimum(own)}"))
    elif truth is not None:
        body.append(Paragraph(_optimum(truth)))
    # With no report, the solver failed to answer, which is shown above.
    if (report := result.report) is not None:
        # The advice about b is shown above too.
        message = shrunk.finding.message.removesuffix(HOW_TO_FIND_B)
        body.append(Paragraph([Strong(shrunk.finding.code, "bad"), "  ", plain(message)]))
    if shrunk.has_passed_since:
        body.append(Paragraph(_UNSTEADY))
    unfinished = "" if shrunk.complete else " (time ran out: raise --shrink for a smaller one)"
    origin = Faint(f"  from {plain(shrunk.origin.name)}{unfinished}")
    yield Section([Strong("Smallest failing input found"), origin], body)
    yield PageOnly(lambda: [] if report is None else report_blocks(report))
    yield Paragraph(Strong("A test to paste"))
    # A section would indent the code, so it stays outside.
    yield Code(plain(shrunk.test, keep="\n"))


def _rows(result: CaseResult, truth: Any) -> Table:
    problem, answer = result.case.problem, None if result.report is None else result.report.answer
    columns = {
        "row": [str(row + 1) for row in range(problem.n_rows)],
        "x": [_numbers(x) for x in problem.X],
    }
    if problem.has_y:
        columns["y"] = [
            f"{y:+.0f}" if len(problem.classes) == 2 else _numbers([y]) for y in problem.y
        ]
    numbers = {"weight": problem.sample_weight}
    if not problem.is_multiclass:
        best = truth and (truth.exact or truth)
        if problem.svm in ("c-svc", "one-class"):
            numbers |= {"α*": best and best.alpha, "its α": answer and answer.alpha}
        else:  # Here α has two values for each row, or depends on ρ, so we show dual_coef.
            numbers["optimal dual_coef"] = best and best.dual_coef
            numbers["its dual_coef"] = answer and answer.dual_coef(problem)
    columns |= {k: list(map(format_number, v)) for k, v in numbers.items() if v is not None}
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _optimum(truth: Truth) -> str:
    best = truth.exact or truth
    width = "ε*" if truth.problem.is_regressor else "ρ*"
    bs = [0 if abs(b) <= truth.b_error else b for b in best.b_interval]  # not 4e-78
    parts = [
        *([] if best.w is None else [f"w* = ({_numbers(best.w)})"]),
        _among("b*", *(best.b_interval if truth.exact else bs)),
        *([_among(width, *best.width_interval)] if best.width_interval else []),
        f"objective {format_number(best.objective)}",
        *(["other α are optimal too"] if truth.alpha_unique is False else []),
    ]
    heading = "exact answer" if truth.proof == "exact" else f"optimum ({truth.proof})"
    return f"{heading}: {', '.join(parts)}"


def _among(name: str, low: Any, high: Any) -> str:
    return (
        f"{name} = {format_number(low)}" if low == high else f"{name} in [{_numbers((low, high))}]"
    )


def _numbers(values: Any) -> str:
    return ", ".join(format_number(value, digits=10) for value in values)
