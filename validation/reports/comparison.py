"""The report on a comparison: a table, the conclusions, and plots on the HTML page."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from qp_svm.display import Block, Document, Fold, Inline, Paragraph, Strong, Table
from qp_svm.display.as_json import versioned
from qp_svm.display.document import Faint, PageOnly, Section, Tone
from validation.compare.comparison import Comparison, Entry
from validation.output import plain
from validation.reports.answer import VERDICTS
from validation.reports.comparison_plots import figures
from validation.reports.run import terms

_TONES: dict[str, Tone] = {
    **dict.fromkeys(
        ("wrong-point", "levels-off", "same-error", "error", "timeout", "flaky"), "bad"
    ),
    "converges": "good",
}
_MARKS: dict[str, Tone] = {"passed": "good", "failed": "bad", "cannot-judge": "warning"}


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    def row(entry: Entry) -> dict[str, Any]:
        own = comparison.figures(entry)
        return {
            "label": entry.label,
            "setting": {name: str(value) for name, value in entry.setting.items()},
            "passed": entry.run.count("passed"),
            "given": _given(entry),
            "median_distance": own and own.median_distance.shown,
            "worst_distance": own and own.worst_distance.shown,
            "seconds": own and own.seconds,
        }

    first = comparison.runs[0]
    content = {
        **first.versions,
        "passed": comparison.passed,
        "verdict": comparison.verdict,
        "summary": comparison.summary,
        "table": list(map(row, comparison.entries)),
        "shared_cases": [first.cases[place].name for place in comparison.shared],
        "conclusions": list(map(asdict, comparison.conclusions)),
        "runs": [run.as_json() for run in comparison.runs],
    }
    return versioned(content)


def comparison_document(
    comparison: Comparison, description: str = "", verbose: bool = False
) -> Document:
    """`description` says what data was read. `verbose` lists every case in the terminal too."""
    verdict = Paragraph([VERDICTS[comparison.verdict], f"  {comparison.summary}"])
    blocks: list[Block] = [Paragraph(description, wrap=False)] if description else []
    if len(cases := comparison.runs[0].cases) == 1:
        blocks.append(Paragraph(plain(f"{cases[0].name}: {cases[0].case.problem.describe()}")))
    blocks += [_table(comparison), Paragraph(Faint(" ".join(_method(comparison))))]
    blocks += [PageOnly(lambda: figures(comparison)), *_conclusions(comparison)]
    if len(cases) > 1:
        every = Fold("Every case", [_case_table(comparison)], is_open=verbose)
        blocks.append(every if verbose else PageOnly(lambda: [every]))
    solver, *others = comparison.by_solver
    subject = f"{1 + len(others)} solvers" if others else plain(solver)
    return Document(
        [Strong(f"Comparison of {subject}"), terms(comparison.runs[0])], [*blocks, verdict]
    )


def _given(entry: Entry) -> int:
    return len(entry.run.cases) - entry.run.count("skipped")


def _name(comparison: Comparison, entry: Entry) -> str:
    """Return a run's name. With one solver, the title has its name, so the setting is enough."""
    is_alone = len(comparison.by_solver) == 1
    return plain(entry.setting_text if is_alone and entry.setting else entry.label)


def _table(comparison: Comparison) -> Table:
    several = len(comparison.shared) > 1
    header = ["", "passed", *(["median distance", "worst"] if several else ["distance"]), "seconds"]
    rows: list[list[Inline]] = []
    for entry in comparison.entries:
        passed = Strong(
            f"{entry.run.count('passed')} of {_given(entry)}", _MARKS[entry.run.verdict]
        )
        cells = ["–"] * (3 if several else 2)
        if own := comparison.figures(entry):
            distances = [own.median_distance] if several else []
            cells = [*map(str, distances), str(own.worst_distance), _seconds(own.seconds)]
        rows.append([_name(comparison, entry), passed, *cells])
    return Table(header, rows, "l")


def _seconds(seconds: float) -> str:
    return f"{seconds:#.2g}" if 1e-4 <= seconds < 9.95 else f"{seconds:.{0 if seconds > 1 else 5}f}"


def _method(comparison: Comparison) -> Iterator[str]:
    shared, cases = comparison.shared, comparison.runs[0].cases
    if not shared:
        yield "No case has an answer from each run, so distances and times are not compared."
        return
    yield "The distance from the optimum is the largest deciding gap."
    if len(cases) > 1:
        which = (
            f"the {len(shared)} cases"
            if shared[1:]
            else f"{plain(cases[shared[0]].name)}, the one case"
        )
        dash, runs = "", "all runs"
        if any(not entry.distances for entry in comparison.entries):
            dash, runs = "A dash is for a run that answered nothing. ", "all other runs"
        yield f"{dash}Distances and total seconds are over {which} that {runs} answered."
    yield "A time is the least of several calls."
    if any(entry.is_command for entry in comparison.entries):
        yield "A command's time includes starting it, and its reading and writing of files."


def _conclusions(comparison: Comparison) -> Iterator[Block]:
    for solver, entries in comparison.by_solver.items():
        lines = [
            Paragraph(
                [Strong(one.code, _TONES.get(one.code, "warning")), f": {plain(one.message)}"]
            )
            for one in comparison.conclusions
            if one.solver == solver
        ]
        fullest = max(entries, key=lambda entry: len(entry.distances)).run
        lines += [
            Paragraph(Faint(plain(f"{label} {text}"))) for label, text in fullest.contract.lines
        ]
        if covers := fullest.covers:
            lines.append(Paragraph(Faint(f"Covers: {plain(covers)}")))
        yield Section(Strong(plain(solver)), lines)


def _case_table(comparison: Comparison) -> Table:
    rows: list[list[Inline]] = []
    for place in range(len(comparison.runs[0].cases)):
        for entry in comparison.entries:
            if (result := entry.run.cases[place]).status != "skipped":
                code = Strong(result.code, _MARKS.get(result.status, "bad"))
                cells = str(entry.distances.get(place, "–")), _seconds(result.seconds)
                rows.append([plain(result.name), _name(comparison, entry), code, *cells])
    return Table(["case", "run", "result", "distance", "seconds"], rows, "lll")
