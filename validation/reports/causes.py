"""Show the causes of a run's failures: the first few in full, and the others only by name."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial

from qp_svm.display import Block, Code, Paragraph, Strong
from qp_svm.display.document import Faint, PageOnly, Section
from validation.diagnosis.finding import Finding
from validation.output import plain
from validation.reports.answer import report_blocks
from validation.running.results import CaseResult, Run, by_cause

_MOST_IN_FULL = 3  # Without -v, the terminal shows this many causes in full.
_MOST_NAMED = 3  # Without -v, it names this many other cases for each cause.
_MOST_ILLUSTRATED = 8  # Only this many causes get pictures, which are slow to draw.


def cause_blocks(run: Run, verbose: bool) -> Iterator[Block]:
    """Yield a section for each cause. The HTML page has all causes, each with one full report."""
    results = {result.name: result for result in run.cases}
    findings = [finding for finding in run.findings if finding not in run.watched]
    rest = []
    for place, finding in enumerate(findings):
        group = [results[name] for name in finding.cases]
        section = partial(_section, run, finding, group, verbose)
        if verbose or _is_worth_room(run, finding, group):
            yield from section()
        else:
            rest.append(f"{finding.code} ({len(group)})")
            yield PageOnly(section)
        yield PageOnly(partial(in_full, group[0], pictures=place < _MOST_ILLUSTRATED))
    if rest:
        yield Paragraph(Faint(f"Also found, and shown by -v: {', '.join(rest)}"))
    for group in by_cause(run.undecided):
        yield from _section(run, Finding("cannot-judge", group[0].message), group, verbose)
        yield PageOnly(partial(in_full, group[0]))


def _is_worth_room(run: Run, finding: Finding, group: list[CaseResult]) -> bool:
    """Whether the terminal shows this cause in full without -v.

    A cause that only stressing (extreme) cases show is minor if ordinary cases fail too: it may be
    an effect of the same fault.
    """
    place = next(place for place, one in enumerate(run.findings) if one is finding)
    may_follow = all(r.case.stress for r in group) and not all(r.case.stress for r in run.failures)
    is_minor = may_follow and not (finding.rules or finding.line)
    return place == 0 or (place < _MOST_IN_FULL and not is_minor)


def place_of(finding: Finding) -> str:
    """Return "file:line", which a terminal can show as a link, or "" if no line is known."""
    return place_at(finding.file or "", finding.line) if finding.line else ""


def is_only_seen_there(run: Run, finding: Finding) -> bool:
    """Whether its line comes from the tracer, which knows only where a wrong number first shows."""
    is_edited = run.fix is not None and bool(run.fix.mended)
    return not is_edited and place_of(finding) in map(place_of, run.watched)


def place_at(file: str, line: int) -> str:
    return plain(f"{file.removeprefix(os.getcwd() + os.sep)}:{line}")


def case_title(run: Run, result: CaseResult) -> str:
    seeded = result.failed and run.seeds != (0,)
    return plain(result.name) + (f" (seed {result.seed})" if seeded else "")


def in_full(result: CaseResult, why: str = "", pictures: bool = True) -> Iterator[Block]:
    if result.report is not None:
        case = f"{result.name}{why}. {result.case.reason}"
        yield from report_blocks(result.report, case, pictures)


def _section(run: Run, finding: Finding, group: list[CaseResult], verbose: bool) -> list[Block]:
    """Describe the first case of this cause, and list the other cases by name."""
    first, *others = group
    body: list[Block] = [Paragraph([Strong(case_title(run, first)), ": ", plain(finding.message)])]
    if where := place_of(finding):
        at = "at"
        if is_only_seen_there(run, finding):  # The case above may not even run that line.
            seen = next(one for one in run.watched if place_of(one) == where)
            at = f"on {plain(seen.cases[0])}, first seen at"
        body.append(Paragraph(f"{at} {where}: {plain(finding.text)}".rstrip(": "), wrap=False))
    if first.output:
        body.append(Code("\n".join(f"| {plain(line)}" for line in first.output.splitlines())))
    names = [case_title(run, result) for result in others]
    if len(names) > _MOST_NAMED + 1 and not verbose:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
    if names:
        # Only the code is shared. The message above need not hold for these cases.
        body.append(Paragraph(Faint(f"Also {finding.code}: {', '.join(names)}")))
    count = "  1 case" if len(group) == 1 else f"  {len(group)} cases"
    stresses = Counter(result.case.stress for result in group)
    if "" not in stresses and len(run.cases) > 1:
        count += f", stressing: {', '.join(stress for stress, _ in stresses.most_common(3))}"
    if first.fails_in_use:  # A use check stops at its first failure, so a count would say nothing.
        count = ""
    tone = Strong(finding.code, "bad" if first.failed else "warning")
    return [Section([tone, Faint(count)], body)]
