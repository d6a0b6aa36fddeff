"""Merge the findings of all cases into one list of causes for the run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from validation.diagnosis.finding import Finding
from validation.running.fix import Fix

if TYPE_CHECKING:
    from validation.running.results import CaseResult

VAGUE = ("stopped-early", "not-optimal", "timeout")  # these findings name no cause
# For a wrong step that was seen while watching the solver: the finding that the answer then has.
_EFFECTS = {
    "unpaired-step": "equality-violated",
    "wrong-start": "equality-violated",
    "left-box": "box-violated",
    "wrong-clip": "box-violated",
}
_MANY = 5  # Beside a cause with this many cases, a cause with one case may be chance.
_PLACE = re.compile(r"(.+?):(\d+)(?:: (.*))?", re.DOTALL)


def causes_of(result: "CaseResult") -> Iterator[tuple[tuple[str, ...], Finding]]:
    """Yield each cause of the failure, with a key that is equal for equal causes.

    Findings that only follow from another finding are left out.
    """
    if result.status == "failed" and result.report is not None:
        yield from (((one.code,), one) for one in result.report.diagnosis if not one.follows)
    elif result.failed:
        finding = Finding(result.status, result.message)
        if place := _PLACE.fullmatch(result.where):
            finding = replace(finding, file=place[1], line=int(place[2]), text=place[3] or "")
        yield result.cause, finding


def list_causes(failures: list["CaseResult"]) -> list[Finding]:
    """Return the causes, the most useful first. Each has the message of its first case.

    Causes seen on ordinary cases come first, then those seen only on stressing cases, and then the
    use checks. Within each group, a cause with a rule (such as "C is halved") comes first, and a
    vague one last. But a cause that only one of many failures shows may be chance, and comes after
    those. Among equals, the cause with more cases comes first.
    """
    groups: dict[tuple[str, ...], list[tuple[CaseResult, Finding]]] = {}
    for result in failures:
        for key, finding in causes_of(result):
            groups.setdefault(key, []).append((result, finding))
    ranked, largest = [], max(map(len, groups.values()), default=0)
    for group in groups.values():
        counts = Counter(finding.rules for _, finding in group)
        group.sort(key=lambda o: (not o[1].rules, -counts[o[1].rules], bool(o[0].case.stress)))
        first, is_stress = group[0][1], all(result.case.stress for result, _ in group)
        kind = all(result.fails_in_use for result, _ in group), is_stress
        is_lone = len(group) == 1 and largest >= _MANY
        vagueness = not first.rules, first.code in VAGUE, first.code == "timeout"
        rank = *kind, is_lone, *vagueness, -len(group)
        ranked.append((rank, replace(first, cases=tuple(result.name for result, _ in group))))
    return [finding for _, finding in sorted(ranked, key=lambda pair: pair[0])]


def with_lines(causes: list[Finding], watched: tuple[Finding, ...]) -> list[Finding]:
    """Put the `watched` findings first. A cause with the same code gets their source line."""
    first, rest = [], list(causes)
    for seen in watched:
        if known := next((cause for cause in rest if cause.code == seen.code), None):
            rest.remove(known)
            first.append(replace(known, file=seen.file, line=seen.line, text=seen.text))
        else:
            first.append(seen)
    return first + rest


def with_fix(causes: list[Finding], watched: tuple[Finding, ...], fix: Fix | None) -> list[Finding]:
    """Put the cause that the edit mends first, and give it the edited line.

    If the edit mends every failure, then watched findings on other lines were no causes, and are
    dropped.
    """
    if fix is None or not fix.mended:
        return with_lines(causes, watched)
    edited = fix.lines[0]
    mended = max(causes, key=lambda cause: bool(set(cause.cases) & set(fix.mended)))
    first = replace(mended, file=edited.file, line=edited.line, text=edited.text)
    others = [cause for cause in causes if cause is not mended]
    elsewhere = tuple(seen for seen in watched if seen.line != edited.line and not fix.patch)
    return [first, *with_lines(others, elsewhere)]


def headline_of(findings: list[Finding], watched: tuple[Finding, ...]) -> Finding | None:
    """Return the finding for the report's first line.

    A wrong step that the line tracer saw is chosen only if the answers show its usual effect.
    """
    shown = next((finding for finding in findings if finding not in watched), None)
    if shown is not None and shown.code == _EFFECTS.get(findings[0].code):
        return findings[0]
    return shown
