"""Diagnose the cases of a run together, so that none keeps a cause that the others contradict."""

from dataclasses import replace

from validation.diagnosis.agreement import agree, beyond_stopping
from validation.diagnosis.finding import Agreement, Rule
from validation.running.results import CaseResult
from validation.running.trial import judge
from validation.verdict import Report


def diagnose_together(results: list[CaseResult]) -> tuple[list[CaseResult], Agreement | None]:
    """The results with only the causes that they agree on, and the rules behind those.

    First each answer counts for every rule that fits it. Then it counts only for those that it ends
    up stating, since a rule that always has a better rival has explained nothing.
    """
    reports = {
        place: result.report
        for place, result in enumerate(results)
        if result.report is not None and result.status in ("passed", "failed")
    }
    if len(reports) < 2:
        return results, None
    results = list(results)
    rules = {place: _fitting(report) for place, report in reports.items()}
    agreement: Agreement | None = None

    def diagnose_again(places: list[int]) -> None:
        for place in places:
            old, case = reports[place], results[place].case
            new = judge(case, old.answer, old.tol, old.strict, agreement=agreement)
            assert new.report is not None
            results[place] = replace(results[place], message=new.message, report=new.report)
            reports[place], rules[place] = new.report, _stated(new.report)

    while True:
        standing = agree([(rules[place], _worst_pair(reports[place])) for place in reports])
        if agreement is None:  # a rule of the run may also explain an answer that does not show it
            stale = [p for p in reports if rules[p] or (standing and results[p].failed)]
        else:
            standing = {rule: agreement[rule] for rule in standing if rule in agreement}
            stale = [p for p in reports if rules[p] - standing.keys()]
        agreement = standing
        if not stale:
            break
        diagnose_again(stale)
    ordinary = [_worst_pair(reports[p]) for p in reports if not results[p].case.stress]
    if doubt := beyond_stopping(ordinary):
        agreement = agreement | {doubt: 1}
        diagnose_again([p for p in reports if results[p].failed])
    return results, agreement


def _fitting(report: Report) -> frozenset[Rule]:
    return frozenset().union(*(finding.fits for finding in report.diagnosis))


def _stated(report: Report) -> frozenset[Rule]:
    return frozenset(rule for finding in report.diagnosis for rule in finding.rules)


def _worst_pair(report: Report) -> Report:
    """Of more than two classes; or else the report itself."""
    return report.pairs[(report.failed_pairs or [*report.pairs])[0]] if report.pairs else report
