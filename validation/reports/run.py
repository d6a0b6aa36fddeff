"""The report on a run. A failure's cause is at the top, and the last line gives the verdict."""

from functools import partial

from qp_svm.display import Block, Document, Inline, Paragraph, Strong, Table
from qp_svm.display.document import Faint, PageOnly, Section, Tone
from validation.measuring import MEANINGS
from validation.output import plain
from validation.reports.advice import advice
from validation.reports.answer import VERDICTS, gap_cells, gap_mark, labelled, report_blocks
from validation.reports.causes import (
    case_title,
    cause_blocks,
    in_full,
    is_only_seen_there,
    place_of,
)
from validation.reports.example import example_blocks
from validation.reports.fix import fix_blocks
from validation.reports.regressions import regression_lines
from validation.reports.watched import watched_blocks
from validation.running.causes import headline_of
from validation.running.results import KINDS, CaseResult, Run, by_cause, excess

_TONES: dict[str, Tone] = {"passed": "good", "cannot-judge": "warning"}


def run_document(run: Run, description: str = "", verbose: bool = False) -> Document:
    """Build the report. `description` says what data was read. `verbose` shows all but pictures."""
    checked = [result for result in run.cases if result.status != "skipped"]
    covers = f". Covers: {plain(run.covers)}" if run.covers else ""
    verdict = Paragraph([VERDICTS[run.verdict], f"  {plain(run.summary)}{covers}"], wrap=False)
    blocks: list[Block] = [Paragraph(description, wrap=False)] if description else []
    # `has_room` puts the table of gaps in the terminal. After a failure we use that space for a
    # small example instead, but a saved answer has no such example.
    has_room = verbose or not run.failures or run.signature is None
    is_single = len(checked) == 1 and checked[0].report is not None
    if is_single and (report := checked[0].report) is not None:
        blocks += fix_blocks(run.fix)
        blocks += watched_blocks(run, () if run.fix and run.fix.patch else run.watched)
        blocks += report_blocks(report, case_title(run, checked[0]), gaps=has_room)
    else:
        blocks.append(_headline(run) if run.failures else PageOnly(lambda: [verdict]))
        blocks += fix_blocks(run.fix)
        blocks += watched_blocks(run, (one for one in run.findings if one in run.watched))
        blocks += cause_blocks(run, verbose)
    if run.shrunk is not None:
        blocks += example_blocks(run.shrunk, verbose)
    if not is_single:
        blocks += _gap_blocks(run, checked, has_room)
    if verbose:
        blocks.append(_case_table(run))
    elif len(run.cases) > 1:
        blocks.append(PageOnly(lambda: [Section(Strong("Every case"), [_case_table(run)])]))
    if footnotes := _footnotes(run, checked, has_room):
        blocks.append(labelled(footnotes))
    return Document([Strong(f"Check of {plain(run.solver)}"), terms(run)], [*blocks, verdict])


def _gap_blocks(run: Run, checked: list[CaseResult], has_room: bool) -> list[Block]:
    """Show a run's worst gaps. After a pass, the HTML page adds the case nearest to failing."""
    blocks: list[Block] = []
    blocks += _gap_table(checked) if has_room else [PageOnly(partial(_gap_table, checked))]
    if run.passed and (passed := [result for result in checked if result.passed]):
        nearest = max(passed, key=lambda result: excess(result.worst_gap))
        blocks.append(PageOnly(partial(in_full, nearest, ", the nearest to a limit")))
    return blocks


def _headline(run: Run) -> Section:
    """Show the verdict, the main cause, and the counts of ordinary and stressing cases."""
    cause = "worse than the baseline"
    if finding := headline_of(run.findings, run.watched):
        cause = " at ".join(filter(None, (finding.code, place_of(finding))))
        if is_only_seen_there(run, finding):
            cause += " (first seen there)"
        elif cause == "stopped-early":  # We only saw that α is not optimal.
            cause += " (too few steps, or wrong ones)"
    if run.fails_only_with:
        cause += f", only with {plain(run.fails_only_with)}"
    if run.fails_only_under_stress:
        cause += ", on stressing cases only"
    kinds = _kinds(run)
    return Section([VERDICTS[run.verdict], f"  {cause}"], [labelled(kinds)] if kinds else [])


def _kinds(run: Run) -> list[tuple[str, str]]:
    counts = [(kind, run.counts(kind, skipped=False)) for kind in KINDS]
    return [(kind, count) for kind, count in counts if count and len(run.cases) > 1]


def terms(run: Run) -> Faint:
    versions = "qp-svm {qp_svm_version}, suite {suite_version}".format(**run.versions)
    return Faint(f"  {run.terms}; {versions}")


def _status(result: CaseResult) -> Strong | Faint:
    skipped = result.status == "skipped"
    return Faint(result.code) if skipped else Strong(result.code, _TONES.get(result.status, "bad"))


def _case_table(run: Run) -> Table:
    def row(result: CaseResult) -> list[Inline]:
        worst = f"{gap.value:.1e} {gap.name}" if (gap := result.worst_gap) else ""
        rows = result.case.problem.n_rows
        seconds = f"{result.seconds:.2f}" if result.seconds else ""
        stress = "" if result.status == "skipped" else Faint(result.case.stress)
        return [plain(result.name), str(rows), _status(result), worst, seconds, stress]

    header = ["case", "rows", "result", "worst gap", "seconds", "stress"]
    return Table(header, list(map(row, run.cases)), "lrllrl")


def _gap_table(results: list[CaseResult]) -> list[Table]:
    """Make a table with a line for each gap, showing the case where that gap is worst."""
    gaps = {result: result.report.gaps for result in results if result.report is not None}
    rows = []
    for name in MEANINGS:
        if found := [(own[name], result.name) for result, own in gaps.items() if name in own]:
            gap, case = max(found, key=lambda pair: (pair[0].decides, excess(pair[0])))
            failing = sum(gap.decides and gap.failed for gap, _ in found)
            mark = Strong(f"{failing} FAIL", "bad") if failing else gap_mark(gap)
            limit = f"{gap.limit:.2g}" if gap.decides else ""
            rows.append(gap_cells(gap, limit, mark, plain(case) if gap.value else ""))
    return [Table(["gap", "", "worst", "limit", "", "on case"], rows, "llrrll")] if rows else []


def _use_lines(run: Run, has_room: bool) -> list[tuple[str, str]]:
    """List the use checks (such as a second fit) that did not fail. Failures are causes."""
    passed = [use.check for use in run.uses if use.status == "passed"]
    lines = [("no fault in", ", ".join(passed))] if passed and has_room else []
    for use in run.uses:
        if use.status in ("declined", "not-tried"):
            lines.append((use.status.replace("-", " "), f"{use.check}: {use.message}"))
    return lines


def _footnotes(run: Run, checked: list[CaseResult], has_room: bool) -> list[tuple[str, str]]:
    skipped = by_cause([result for result in run.cases if result.status == "skipped"])
    lines = run.contract.lines if run.failures else run.contract.lines + _kinds(run)
    lines += [(f"skipped {len(group)}", group[0].message) for group in skipped]
    lines += _use_lines(run, has_room)
    if len(checked) > 1:  # With one case, its own report shows the notes.
        lines += [(f"note on {count}", note) for note, count in run.notes]
    elif checked and checked[0].report is not None and not has_room:
        lines += [("note", note) for note in checked[0].report.notes]
    lines += regression_lines(run)
    return lines + [("hint", hint) for hint in advice(run)]
