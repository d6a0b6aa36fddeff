"""The report on one answer: the verdict first, then the cause, then the numbers."""

from collections import Counter
from collections.abc import Iterator

from qp_svm.display.document import Block, Document, Faint, Inline, PageOnly, Section, Strong, Table
from validation.answers.wording import in_words
from validation.diagnosis.finding import name_pair
from validation.output import plain
from validation.reports.pictures import figures
from validation.verdict import Gap, Report

VERDICTS = {
    "passed": Strong("PASSED", "good"),
    "failed": Strong("FAILED", "bad"),
    "cannot-judge": Strong("CANNOT JUDGE", "warning"),
}
_SHOWN_ROWS = 3
_SHOWN_PAIRS = 10


def report_document(report: Report) -> Document:
    return Document(
        "", [*report_blocks(report), labelled([("Read", in_words(report.answer.read))])]
    )


def report_blocks(
    report: Report, case: str = "", pictures: bool = True, gaps: bool = True
) -> Iterator[Block]:
    """Yield the report. If `gaps` is False, the table of gaps is only on the HTML page."""
    problem = report.problem
    facts = [("case", case)] if case else []
    positive = f"; +1 is class {problem.classes[1]}" if len(problem.classes) == 2 else ""
    facts.append(("problem", problem.describe() + positive))
    facts.append(("truth", _truth(report)))
    yield Section([VERDICTS[report.verdict], "  ", plain(report.reason)], [labelled(facts)])
    if report.diagnosis:
        yield labelled([(finding.code, finding.message) for finding in report.diagnosis], Strong)
    if pictures:
        yield PageOnly(lambda: figures(report))
    yield from _measurements(report) if gaps else [PageOnly(lambda: _measurements(report))]


def _measurements(report: Report) -> Iterator[Block]:
    if gaps := sorted(report.gaps.values(), key=lambda gap: not gap.decides):
        header = ["gap", "", "value", "limit", "", "worst rows"]
        yield Table(header, list(map(_gap_row, gaps)), "llrrll")
    if report.pairs:
        yield _pair_table(report)
    notes = list(report.notes)
    if allowance := max((gap.allowance for gap in gaps if gap.decides), default=0.0):
        notes.append(
            f"Each limit is tol = {report.tol:g} plus a rounding allowance of at most "
            f"{allowance:.1e}."
        )
    if notes:
        yield labelled([("note", note) for note in notes])


def labelled(lines: list[tuple[str, str]], style: type[Faint | Strong] = Faint) -> Table:
    """Return a table of two columns: a label, and its text."""
    return Table((), [[style(label), plain(text)] for label, text in lines], "ll")


def gap_cells(gap: Gap, *more: str | Strong) -> list[Inline]:
    """Return a table row for a gap. It is faint if the gap does not affect the verdict."""
    cells = [gap.name, gap.meaning, f"{gap.value:.1e}" if gap.value else "0", *more]
    return [Faint(cell) if isinstance(cell, str) and not gap.decides else cell for cell in cells]


def gap_mark(gap: Gap) -> str | Strong:
    if not gap.decides:
        return "info"
    if gap.passed:
        return Strong("ok", "good")
    return Strong("FAIL", "bad") if gap.failed else Strong("unsure", "warning")


def _gap_row(gap: Gap) -> list[Inline]:
    rows = gap.rows[:_SHOWN_ROWS] if gap.decides and not gap.passed else ()
    limit = f"{gap.limit:.1e}" if gap.decides else ""
    return gap_cells(gap, limit, gap_mark(gap), ", ".join(str(row + 1) for row in rows))


def _pair_table(report: Report) -> Table:
    """Return a table of the two-class problems, each with its worst gap. The worst is first."""
    rows = []
    for classes, own in report.pairs.items():
        deciding = [gap for gap in own.gaps.values() if gap.decides]
        gap = max(deciding, key=lambda gap: gap.value / gap.limit, default=None)
        order = own.verdict != "failed", own.passed, -gap.value / gap.limit if gap else 0.0
        cells: list[Inline] = [plain(name_pair(classes)), f"{own.problem.n_rows:,}"]
        cells += [VERDICTS[own.verdict], f"{gap.value:.1e} {gap.name}" if gap else ""]
        rows.append((order, cells))
    shown = [cells for _, cells in sorted(rows, key=lambda row: row[0])[:_SHOWN_PAIRS]]
    if len(rows) > len(shown):
        shown.append([Faint(f"and {len(rows) - len(shown):,} more, none worse"), "", "", ""])
    return Table(["", "rows", "", "worst gap"], shown, "lrll")


def _truth(report: Report) -> str:
    if report.pairs:
        proofs = Counter(own.truth.proof if own.truth else "none" for own in report.pairs.values())
        counts = ", ".join(f"{proof} for {count}" for proof, count in proofs.items())
        return f"{counts} of {len(report.pairs)} two-class problems"
    if (truth := report.truth) is None:
        return "none: the KKT conditions alone were judged"
    if report.problem.is_multiclass:
        return truth.proof
    low, high = truth.b_interval
    b = f"b = {low:.6g}" if low == high else f"b in [{low:.6g}, {high:.6g}]"
    unique = {True: ", α unique", False: ", α not unique", None: ""}[truth.alpha_unique]
    return f"{truth.proof}: objective {truth.objective:.10g}, {b}{unique}"
