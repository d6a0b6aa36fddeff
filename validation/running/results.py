"""What a run found: case by case, and as a whole."""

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

# From best to worst. The last rank is for giving no answer at all.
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
USE_STATUSES = get_args(UseStatus)  # of several tries of one check, the last of these counts


@dataclass(frozen=True)
class UseResult:
    """What came of one use check."""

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
    seconds: float = 0.0  # the solver's, without the judging
    where: str = ""  # "file:line: source" of an exception
    output: str = ""  # the last lines that a failed solver printed
    seeds_tried: int = 1
    seeds_passed_besides: int = 0  # apart from `seed`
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
        """A wrong answer, an error or a timeout."""
        return RANK[self.status] >= RANK["failed"]

    @property
    def fails_in_use(self) -> bool:
        """Its answer was right, and a use check failed."""
        return any(use.status == "failed" for use in self.uses)

    @property
    def seeds_passed(self) -> int:
        return self.seeds_passed_besides + (1 if self.passed else 0)

    @property
    def flaky(self) -> bool:
        """It passed with some seeds only, and so has the status that `seed` gave it."""
        return 0 < self.seeds_passed < self.seeds_tried

    @property
    def code(self) -> str:
        """The likeliest finding's code, or else the status."""
        diagnosed = self.status == "failed" and self.report is not None and self.report.diagnosis
        return diagnosed[0].code if diagnosed else self.status

    @property
    def wording(self) -> str:
        return _without_numbers(self.message)

    @property
    def cause(self) -> tuple[str, ...]:
        """Equal for two cases that went the same way."""
        if self.status == "error" and self.where:
            return self.message.partition(":")[0], self.where
        if self.status == "error":
            return (self.wording,)
        if self.status == "cannot-judge":
            return self.code, self.wording
        return (self.code, self.message) if self.status == "skipped" else (self.code,)

    @property
    def worst_gap(self) -> Gap | None:
        """The deciding gap that is largest for its limit."""
        gaps = [] if self.report is None else self.report.gaps.values()
        return max((gap for gap in gaps if gap.decides), key=excess, default=None)


def _without_numbers(text: str) -> str:
    """What stays the same from case to case."""
    return re.sub(r"[-−+]?\d[\d.,/]*(e[-+]?\d+)?", "#", text)


def excess(gap: Gap | None) -> float:
    """A gap as a multiple of its limit."""
    if gap is None:
        return 0.0
    return math.inf if math.isnan(gap.value) else gap.value / gap.limit


@dataclass(frozen=True)
class Shrunk:
    """A small problem on which the solver fails as it did on `origin`."""

    origin: CaseResult
    result: CaseResult
    finding: Finding  # the run's cause, as this problem shows it
    test: str  # a pytest test that fails until the solver is mended
    complete: bool  # False if the time budget ran out first


@dataclass(frozen=True)
class Changes:
    """How a run differs from a baseline, by the cases' names."""

    worse: dict[str, str] = field(default_factory=dict)  # with what happened to each
    grown: dict[str, str] = field(default_factory=dict)  # they pass, with a far larger gap
    better: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # checked then, and not run now
    still_undecided: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # how else the two differ

    @property
    def summary(self) -> str:
        line = f"{len(self.worse)} worse, {len(self.better)} better, {len(self.new)} new"
        more = {"with a gap grown a hundredfold": self.grown, "not run": self.missing}
        return line + "".join(f", {len(names)} {what}" for what, names in more.items() if names)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One solver on many cases."""

    solver: str
    cases: list[CaseResult]
    tol: float
    strict: bool
    seeds: tuple[int, ...] = (0,)
    changes: Changes | None = None
    signature: Signature | None = None  # None for a saved answer
    shrunk: Shrunk | None = None
    watched: tuple[Finding, ...] = ()  # from watching it run line by line, the likeliest first
    watched_cases: tuple[Case, ...] = ()  # those that these findings name
    contract: Contract = field(default_factory=Contract)  # how it was called, and what was read
    tried_hints: tuple[str, ...] = ()  # other ways to call it, in which it was seen to pass
    misread: Finding | None = None  # that it expects other labels, which explains every failure
    with_more_steps: tuple[str, ...] = ()  # what came of giving it more epochs
    can_be_fixed: bool = False  # whether it failed, and `--fix` could look for an edit
    fix: Fix | None = None  # if `--fix` looked for one
    sweep: Sweep = field(default_factory=Sweep)
    not_reached: tuple[Case, ...] = ()  # since it stopped at its first failure

    def count(self, *statuses: str, kind: str | None = None) -> int:
        """`kind` is "ordinary" or "stressing", to count only those cases."""
        results = [result for result in self.cases if result.status in statuses]
        return len([result for result in results if kind is None or result.case.kind == kind])

    def counts(self, kind: str | None = None, skipped: bool = True) -> str:
        """Such as "3 failed, 7 passed"."""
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
        """The cases that fail the run: with a baseline, those that got worse or are new."""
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
        """The cases that could not be judged: with a baseline, unless that was so then too."""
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
        """What was not judged in the answers that passed, and in how many: the commonest first."""
        reports = [
            result.report for result in self.cases if result.passed and result.report is not None
        ]
        notes = [note for report in reports for note in report.notes]
        first = {_without_numbers(note): note for note in reversed(notes)}
        counts = Counter(map(_without_numbers, notes))
        return [(first[wording], count) for wording, count in counts.most_common()]

    @property
    def terms(self) -> str:
        """On what terms the solver was judged."""
        terms = [f"tolerance {self.tol:g}"]
        if self.strict:
            terms.append("strict")
        if len(self.seeds) > 1:
            terms.append(f"{len(self.seeds)} seeds")
        return ", ".join(terms)

    @property
    def versions(self) -> dict[str, str]:
        """Of the judge, and of these cases."""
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
        """What the verdict is about, and what it leaves out."""
        from validation.running.coverage import coverage

        return coverage(self)

    def __bool__(self) -> bool:
        """So that `assert check_solver(...)` cannot pass by accident."""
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
    """Groups of cases that went the same way, the largest first, but timeouts last."""
    groups: dict[tuple[str, ...], list[CaseResult]] = {}
    for result in results:
        groups.setdefault(result.cause, []).append(result)
    return sorted(groups.values(), key=lambda group: (group[0].status == "timeout", -len(group)))
