"""Diagnose the cases of a run together, so that none keeps a cause that the others contradict."""

from dataclasses import replace

from validation.diagnosis.agreement import agree, beyond_stopping
from validation.diagnosis.finding import Agreement, Rule
from validation.running.results import CaseResult
from validation.running.trial import judge
from validation.verdict import Report


def diagnose_together(results: list[CaseResult]) -> tuple[list[CaseResult], Agreement | None]:
    """Return the results with only the causes that they agree on, and the rules of those causes.

    A rule is an explanation such as "C is halved". At first, an answer supports every rule that
    fits it. Later it supports only the rules that its diagnosis names. So a rule is dropped if
    another rule always explains the answers better.
    """
    judged = _Judged(results)
    if len(judged.reports) < 2:
        return results, None
    agreement = judged.agreed()
    # A rule that other cases have shown may also explain a failure that had no rule of its own.
    with_rules = [place for place, rules in judged.rules.items() if rules]
    stale = sorted({*with_rules, *judged.failed}) if agreement else with_rules
    while stale:
        judged.diagnose_again(stale, agreement)
        agreement = {rule: agreement[rule] for rule in judged.agreed() if rule in agreement}
        stale = [place for place, rules in judged.rules.items() if rules - agreement.keys()]
    if doubt := beyond_stopping(judged.ordinary):
        agreement = agreement | {doubt: 1}
        judged.diagnose_again(judged.failed, agreement)
    return judged.results, agreement


class _Judged:
    """The results that passed or failed. Each dict's keys are their indexes in the run."""

    def __init__(self, results: list[CaseResult]) -> None:
        self.results = list(results)
        self.reports = {
            place: result.report
            for place, result in enumerate(results)
            if result.report is not None and result.status in ("passed", "failed")
        }
        self.rules = {place: _fitting(report) for place, report in self.reports.items()}

    @property
    def failed(self) -> list[int]:
        return [place for place in self.reports if self.results[place].failed]

    @property
    def ordinary(self) -> list[Report]:
        places = [place for place in self.reports if not self.results[place].case.stress]
        return [_worst_pair(self.reports[place]) for place in places]

    def agreed(self) -> Agreement:
        reports = self.reports.items()
        return agree([(self.rules[place], _worst_pair(report)) for place, report in reports])

    def diagnose_again(self, places: list[int], agreement: Agreement) -> None:
        for place in places:
            old, result = self.reports[place], self.results[place]
            new = judge(result.case, old.answer, old.tol, old.strict, agreement=agreement)
            assert new.report is not None
            self.results[place] = replace(result, message=new.message, report=new.report)
            self.reports[place], self.rules[place] = new.report, _stated(new.report)


def _fitting(report: Report) -> frozenset[Rule]:
    return frozenset().union(*(finding.fits for finding in report.diagnosis))


def _stated(report: Report) -> frozenset[Rule]:
    return frozenset(rule for finding in report.diagnosis for rule in finding.rules)


def _worst_pair(report: Report) -> Report:
    """With more than two classes, return the report of one pair: a failed one, if there is any."""
    return report.pairs[(report.failed_pairs or [*report.pairs])[0]] if report.pairs else report
