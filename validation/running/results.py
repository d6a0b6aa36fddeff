"""The result of each case (`CaseResult`), and of the whole run (`Run`)."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from qp_svm import __version__
from qp_svm.display import Page, to_html_fragment
from validation.cases import Case
from validation.cases.case import suite_version
from validation.diagnosis.finding import Finding
from validation.running.causes import list_causes, with_fix
from validation.running.fix import Fix
from validation.running.settings import Sweep, in_common
from validation.solvers.contract import Contract
from validation.solvers.signature import Signature
from validation.verdict import Gap, Report

Status = Literal["passed", "cannot-judge", "skipped", "failed", "error", "timeout"]

# A higher rank is worse. The worst is to give no answer at all.
RANK = {"passed": 0, "cannot-judge": 1, "skipped": 1, "failed": 2, "error": 3, "timeout": 3}
KINDS = ("ordinary", "stressing")
_COUNTED = {
    "failed": "failed",
    "error": "ended in an error",
    "timeout": "timed out",
    "cannot-judge": "could not be judged",
    "passed": "passed",
    "skipped": "skipped",
}


@dataclass(frozen=True)
class FailsOnly:
    """A case of a sweep fails at some settings, and passes at another."""

    condition: str  # what those that fail have in common, such as "h=1"
    passing: Mapping[str, Any]


UseStatus = Literal["not-tried", "passed", "declined", "failed"]
USE_STATUSES = get_args(UseStatus)  # if the tries of a check differ, the later status here wins


@dataclass(frozen=True)
class UseResult:
    """The result of one use check."""

    check: str  # such as "refit"; docs/suite.md lists them
    status: UseStatus
    message: str = ""


@dataclass(frozen=True, eq=False)
class CaseResult:
    case: Case
    status: Status
    message: str = ""
    report: Report | None = field(default=None, repr=False)
    seed: int = 0
    seconds: float = 0.0  # the solver's time, without our judging
    where: str = ""  # "file:line: source" of an exception
    output: str = ""  # the last lines that a failed solver printed
    seeds_tried: int = 1
    seeds_passed_besides: int = 0  # how many seeds other than `seed` passed
    declined: bool = False  # whether it was the solver itself that skipped the case
    has_classes: bool = False  # whether its model has `classes_`
    uses: tuple[UseResult, ...] = ()  # the use checks that were made from this case
    fails_only: FailsOnly | None = None

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def failed(self) -> bool:
        """True for a wrong answer, an error or a timeout."""
        return RANK[self.status] >= RANK["failed"]

    @property
    def fails_in_use(self) -> bool:
        """True if its usual answer was right, but a use check failed."""
        return any(use.status == "failed" for use in self.uses)

    @property
    def seeds_passed(self) -> int:
        return self.seeds_passed_besides + (1 if self.passed else 0)

    @property
    def flaky(self) -> bool:
        """True if it passed with some seeds only. `seed` is then one with which it did not."""
        return 0 < self.seeds_passed < self.seeds_tried

    @property
    def code(self) -> str:
        """The code of its most likely finding. If it has no finding, this is its status."""
        diagnosed = self.status == "failed" and self.report is not None and self.report.diagnosis
        return diagnosed[0].code if diagnosed else self.status

    @property
    def wording(self) -> str:
        return _without_numbers(self.message)

    @property
    def cause(self) -> tuple[str, ...]:
        """A key that is equal for two cases that ended in the same way."""
        if self.status == "error" and self.where:
            return self.message.partition(":")[0], self.where
        if self.status == "error":
            return (self.wording,)
        if self.status == "cannot-judge":
            return self.code, self.wording
        return (self.code, self.message) if self.status == "skipped" else (self.code,)

    @property
    def worst_gap(self) -> Gap | None:
        """Among the gaps that decide the verdict, the one with the largest value / limit."""
        gaps = [] if self.report is None else self.report.gaps.values()
        return max((gap for gap in gaps if gap.decides), key=excess, default=None)


def _without_numbers(text: str) -> str:
    """Replace each number by "#", so that the messages of different cases can be compared."""
    return re.sub(r"[-−+]?\d[\d.,/]*(e[-+]?\d+)?", "#", text)


def excess(gap: Gap | None) -> float:
    """Return the gap divided by its limit. A result above 1 fails."""
    if gap is None:
        return 0.0
    return math.inf if math.isnan(gap.value) else gap.value / gap.limit


@dataclass(frozen=True)
class Shrunk:
    """A small problem on which the solver fails as it did on `origin`."""

    origin: CaseResult
    result: CaseResult
    finding: Finding  # the run's first cause, with the numbers of this small problem
    test: str  # a pytest test that fails until the solver is mended
    complete: bool  # False if the time budget ran out first
    has_passed_since: bool = False  # True if the solver passed when this problem was run again


@dataclass(frozen=True)
class Changes:
    """How a run differs from a baseline. The lists and keys hold the names of cases."""

    worse: dict[str, str] = field(default_factory=dict)  # each value says what got worse
    grown: dict[str, str] = field(default_factory=dict)  # these pass, but with a far larger gap
    better: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # in the baseline, but not run now
    still_undecided: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # other differences between the two runs

    @property
    def summary(self) -> str:
        line = f"{len(self.worse)} worse, {len(self.better)} better, {len(self.new)} new"
        more = {"with a gap grown a hundredfold": self.grown, "not run": self.missing}
        return line + "".join(f", {len(names)} {what}" for what, names in more.items() if names)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of running one solver on many cases."""

    solver: str
    cases: list[CaseResult]
    tol: float
    strict: bool
    seeds: tuple[int, ...] = (0,)
    changes: Changes | None = None
    signature: Signature | None = None  # None for a saved answer
    shrunk: Shrunk | None = None
    watched: tuple[Finding, ...] = ()  # found by watching it line by line, the most likely first
    watched_cases: tuple[Case, ...] = ()  # the cases that the `watched` findings name
    contract: Contract = field(default_factory=Contract)  # how it was called, and what was read
    tried_hints: tuple[str, ...] = ()  # other ways to call it, with which it passed
    misread: Finding | None = None  # set if it fails only because it expects other labels
    with_more_steps: tuple[str, ...] = ()  # what happened when it was given more epochs
    can_be_fixed: bool = False  # whether it failed, and `--fix` could look for an edit
    fix: Fix | None = None  # None unless `--fix` was given
    sweep: Sweep = field(default_factory=Sweep)
    not_reached: tuple[Case, ...] = ()  # the cases that --fail-fast left out

    def count(self, *statuses: str, kind: str | None = None) -> int:
        """Count the cases with these statuses. `kind` may be "ordinary" or "stressing"."""
        results = [result for result in self.cases if result.status in statuses]
        return len([result for result in results if kind is None or result.case.kind == kind])

    def counts(self, kind: str | None = None, skipped: bool = True) -> str:
        """Return a text such as "3 failed, 7 passed"."""
        statuses = [status for status in _COUNTED if skipped or status != "skipped"]
        counts = {_COUNTED[status]: self.count(status, kind=kind) for status in statuses}
        return ", ".join(f"{count} {what}" for what, count in counts.items() if count)

    @property
    def fails_only_under_stress(self) -> bool:
        """Whether it failed, and yet passed every ordinary case that it was given."""
        given = [r for r in self.cases if r.status != "skipped" and not r.case.stress]
        is_whole = bool(self.failures and given) and not self.not_reached
        return is_whole and all(result.passed for result in given)

    @property
    def fails_only_with(self) -> str:
        """What the settings of all its failures have in common, such as "h=1"; or ""."""
        failures = [result for result in self.failures if result.case.setting]
        if failures != self.failures or not any(result.fails_only for result in failures):
            return ""
        return in_common([result.case.setting for result in failures], self.sweep.settings)

    @property
    def failures(self) -> list[CaseResult]:
        """The failed cases. With a baseline, only the worse cases and the new failed ones."""
        if self.changes is None:
            return [result for result in self.cases if result.failed]
        worse, new = self.changes.worse, self.changes.new
        return [r for r in self.cases if r.name in worse or (r.failed and r.name in new)]

    @cached_property
    def findings(self) -> list[Finding]:
        """The causes of its failures, the most specific first."""
        if self.misread is not None:
            return [self.misread]
        return with_fix(list_causes(self.failures), self.watched, self.fix)

    @property
    def undecided(self) -> list[CaseResult]:
        """The cases that could not be judged, except those that the baseline could not judge."""
        known = () if self.changes is None else self.changes.still_undecided
        return [r for r in self.cases if r.status == "cannot-judge" and r.name not in known]

    @property
    def verdict(self) -> Literal["passed", "failed", "cannot-judge"]:
        if self.failures:
            return "failed"
        compared = [r for r in self.cases if self.changes is None or r.name not in self.changes.new]
        judged = any(r.status in ("passed", "failed") for r in compared) and not self.undecided
        return "passed" if judged and not self.not_reached else "cannot-judge"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def uses(self) -> list[UseResult]:
        """Each use check that applied to the solver, with its worst result."""
        tries: dict[str, list[UseResult]] = {}
        for use in (use for result in self.cases for use in result.uses):
            tries.setdefault(use.check, []).append(use)
        return [max(own, key=lambda use: USE_STATUSES.index(use.status)) for own in tries.values()]

    @property
    def notes(self) -> list[tuple[str, int]]:
        """The notes on the passed answers, each with its count, the most common first."""
        reports = [
            result.report for result in self.cases if result.passed and result.report is not None
        ]
        notes = [note for report in reports for note in report.notes]
        first = {_without_numbers(note): note for note in reversed(notes)}
        counts = Counter(map(_without_numbers, notes))
        return [(first[wording], count) for wording, count in counts.most_common()]

    @property
    def terms(self) -> str:
        """How strictly the solver was judged, such as "tolerance 0.01, 5 seeds"."""
        terms = [f"tolerance {self.tol:g}"]
        if self.strict:
            terms.append("strict")
        if len(self.seeds) > 1:
            terms.append(f"{len(self.seeds)} seeds")
        return ", ".join(terms)

    @property
    def versions(self) -> dict[str, str]:
        """The version of qp-svm, and a hash of the run's cases."""
        cases = [*(result.case for result in self.cases), *self.not_reached]
        return {"qp_svm_version": __version__, "suite_version": suite_version(cases)}

    @property
    def summary(self) -> str:
        """The counts, on one line."""
        line = self.counts()
        if self.count("skipped") == len(self.cases):
            line = f"nothing was checked: {line}"
        if flaky := sum(result.flaky for result in self.cases):
            line += f"; {flaky} flaky, and not counted as passed"
        if self.not_reached:
            line += f"; --fail-fast left {len(self.not_reached)} not run"
        if self.fails_only_with:
            line += f"; fails only with {self.fails_only_with}"
        if self.fails_only_under_stress:
            line += "; only stressing cases failed"
        if self.changes is not None:
            line += f"; against the baseline {self.changes.summary}"
        return line

    @property
    def covers(self) -> str:
        """One line that says what the run has tested, and what it has not."""
        from validation.running.coverage import coverage

        return coverage(self)

    def __bool__(self) -> bool:
        """Without this method, `assert check_solver(...)` would always pass."""
        return self.passed

    def as_json(self) -> dict[str, Any]:
        from validation.reports.as_json import run_json

        return run_json(self)

    def __rich__(self) -> Page:
        from validation.reports.run import run_document

        return Page(run_document(self))

    def __str__(self) -> str:
        return str(self.__rich__())

    def __repr__(self) -> str:
        return f"<Run of {self.solver} {self.verdict}: {self.summary}>"

    def _repr_html_(self) -> str:
        return to_html_fragment(self.__rich__().document)


def by_cause(results: list[CaseResult]) -> list[list[CaseResult]]:
    """Group the cases that ended in the same way. Large groups come first, and timeouts last."""
    groups: dict[tuple[str, ...], list[CaseResult]] = {}
    for result in results:
        groups.setdefault(result.cause, []).append(result)
    return sorted(groups.values(), key=lambda group: (group[0].status == "timeout", -len(group)))
