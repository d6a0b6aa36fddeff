"""The verdict for more than two classes. Every pair of classes must pass, and so must the vote."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from qp_svm import Problem
from qp_svm.problem import Pair
from validation.answers.answer import Answer, MulticlassAnswer
from validation.diagnosis import class_weights
from validation.diagnosis.catalogue import OPTION_ADVICE
from validation.diagnosis.finding import Finding, name_pair
from validation.measuring import Gap
from validation.verdict.across_pairs import AcrossPairs
from validation.verdict.report import Report

# Only the worst few pairs are diagnosed, since one bug usually affects all of them.
MOST_DIAGNOSED = 3
MOST_NAMED = 3
_ROWS_IN_TEXT = re.compile(r"\brows? \d+(?:, \d+)*(?: and \d+\b(?![\d,]* more))?")

# Judges one pair's answer, with or without a diagnosis.
Judge = Callable[[Problem, Answer, bool], Report]


def judge_pairs(unjudged: Report, answer: MulticlassAnswer, judge: Judge, diagnose: bool) -> Report:
    """Judge each pair and the vote. `unjudged` is the report before any measuring."""
    problem = unjudged.problem
    pairs = {pair.classes: pair for pair, _ in answer.pairs}
    reports = {pair.classes: judge(pair.problem, own, False) for pair, own in answer.pairs}
    gaps = [
        _in_whole_rows(gap, pairs[classes], problem)
        for classes, report in reports.items()
        for gap in report.gaps.values()
    ]
    findings = _diagnose(unjudged, answer, reports, judge) if diagnose else []
    beyond_pairs = list(_strays(answer, unjudged.tol))
    if all(report.gaps for report in reports.values()):
        has_failed_pair = any(report.verdict == "failed" for report in reports.values())
        for measured in AcrossPairs(problem, answer, list(reports.values())).measured():
            gaps.append(measured.gap)
            is_symptom = measured.gap.name == "vote" and (has_failed_pair or beyond_pairs)
            if measured.gap.failed and not is_symptom:
                beyond_pairs.append(measured.finding)
    for finding in beyond_pairs:
        if finding.pair and (own := reports[finding.pair]).verdict != "failed":
            reports[finding.pair] = replace(own, verdict="failed", reason=finding.message)
    report = replace(
        unjudged,
        gaps=_worst_of_each(gaps),
        diagnosis=_first_of_each(findings + beyond_pairs) if diagnose else [],
        notes=_notes(unjudged.notes, answer, reports),
        pairs=reports,
    )
    return _with_verdict(report, "class against the rest" if answer.against_rest else "pair")


def _diagnose(
    unjudged: Report, answer: MulticlassAnswer, reports: dict[tuple, Report], judge: Judge
) -> list[Finding]:
    """Return the causes of failure in the worst pairs, and store them in `reports` too."""
    failed = [pair for pair, _ in answer.pairs if reports[pair.classes].verdict == "failed"]
    if not failed:
        return []
    findings = []
    for pair in sorted(failed, key=lambda pair: -reports[pair.classes].excess)[:MOST_DIAGNOSED]:
        reports[pair.classes] = judge(pair.problem, reports[pair.classes].answer, True)
        findings += [_in_whole_terms(one, pair) for one in reports[pair.classes].diagnosis]
    weights = class_weights.of_all_pairs(unjudged.problem, answer, unjudged.tol, unjudged.agreement)
    return weights or findings


def _first_of_each(findings: list[Finding]) -> list[Finding]:
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.code, finding)
    return list(first.values())


def _with_verdict(report: Report, each: str) -> Report:
    over = ", ".join(gap.name for gap in report.failed_gaps)
    if failed := report.failed_pairs:
        named = "; ".join(map(name_pair, failed[:MOST_NAMED]))
        if len(failed) > MOST_NAMED:
            named += f"; and {len(failed) - MOST_NAMED} more"
        reason = f"{len(failed)} of {len(report.pairs)} two-class problems failed: {named}"
        return replace(report, verdict="failed", reason=reason)
    if over:
        return replace(report, verdict="failed", reason=f"over the limit: {over}")
    for classes, own in report.pairs.items():
        if not own.passed:
            reason = f"for {name_pair(classes)}, {own.reason}"
            return replace(report, verdict="cannot-judge", reason=reason)
    if unsure := [gap.name for gap in report.gaps.values() if gap.decides and not gap.passed]:
        reason = f"the ground truth is too inaccurate to judge {unsure[0]}"
        return replace(report, verdict="cannot-judge", reason=reason)
    reason = f"every deciding gap is within its limit, for each {each} and for the vote"
    return replace(report, verdict="passed", reason=reason)


def _strays(answer: MulticlassAnswer, tol: float) -> Iterator[Finding]:
    """Yield a finding for each pair that has a coefficient for a row of some other class."""
    for (pair, own), strays in zip(answer.pairs, answer.strays, strict=True):
        if (coef := own.dual_coef(pair.problem)) is None:
            continue
        limit = tol * np.abs(coef).max()
        if own.finite and not sum(map(abs, strays.values())) <= limit:
            row = max(strays, key=lambda row: abs(strays[row]))
            message = (
                f"For {name_pair(pair.classes)}: row {row + 1} is of another class, and has the "
                f"coefficient {strays[row]:.6g} in place of 0. With classes a, b, c the "
                "pairs are (a, b), (a, c), (b, c)."
            )
            yield Finding("box-violated", message, rows=(row,), pair=pair.classes)


def _worst_of_each(gaps: list[Gap]) -> dict[str, Gap]:
    def badness(gap: Gap) -> tuple[bool, bool, bool, float]:
        return gap.decides, gap.failed, not gap.passed, gap.value / gap.limit

    worst: dict[str, Gap] = {}
    for gap in gaps:
        worst[gap.name] = max(worst.get(gap.name, gap), gap, key=badness)
    return worst


def _in_whole_rows(gap: Gap, pair: Pair, problem: Problem) -> Gap:
    if gap.by_row is None:
        return gap
    return replace(gap, by_row=np.bincount(pair.rows, gap.by_row, problem.n_rows))


def _in_whole_terms(finding: Finding, pair: Pair) -> Finding:
    """Add the pair's name to a finding, and convert its row numbers to those of the whole data."""

    def renumbered(rows: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda row: str(pair.rows[int(row[0]) - 1] + 1), rows[0])

    if finding.option.startswith("--class-weight"):  # that option would suit only this pair
        finding = replace(finding, message=finding.message.partition(OPTION_ADVICE)[0], option="")
    return replace(
        finding,
        message=f"For {name_pair(pair.classes)}: {_ROWS_IN_TEXT.sub(renumbered, finding.message)}",
        rows=tuple(int(pair.rows[row]) for row in finding.rows),
        pair=pair.classes,
    )


def _notes(own: list[str], answer: MulticlassAnswer, reports: dict[tuple, Report]) -> list[str]:
    """Merge the notes of the answer and its pairs.

    If notes differ only in numbers, keep the first.
    """
    kinds: dict[str, str] = {}
    for note in [*own, *(note for report in reports.values() for note in report.notes)]:
        kinds.setdefault(re.sub(r"[\d.,]+", "", note), note)
    notes = list(kinds.values())
    if answer.against_rest:
        notes.insert(0, "It sets each class against the rest, as LIBLINEAR does, and is judged so.")
    return notes
