"""Compare a run with its baseline, which is the JSON report of an earlier run.

A gap is one measured error of an answer. Each gap must also meet the limit that it had in the
baseline. So a larger --tol cannot hide a case that got worse, or make a case look better.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from qp_svm import __version__
from qp_svm.errors import BadInput
from validation.cases.case import Case, fingerprint
from validation.cases.stored import read_versioned
from validation.running.results import RANK, CaseResult, Changes, Run
from validation.running.settings import without_setting
from validation.verdict import Gap, Report

# A failing case is worse if a gap, or the share of seeds that fail, grows by more than this factor.
WRONG_GROWTH = 2
PASSING_GROWTH = 100  # A gap that still passes is reported if it grows by this factor.
NOISE = 1e-5  # A gap below NOISE × tol may be only the solver's rounding, so its growth is ignored.

# α or b can be judged if the answer has one of these parts.
_SHOWN_BY = {"α": {"alpha"}, "b": {"b", "decision_values"}}


@dataclass(frozen=True)
class EarlierGap:
    value: float
    limit: float
    rounding: float  # This much of `value` may come from rounding, and not from the solver.


@dataclass(frozen=True)
class Earlier:
    """One case of the baseline."""

    name: str
    setting: frozenset[str]  # In a sweep, this is a set such as {"h=1", "m=100"}.
    status: str
    gaps: dict[str, EarlierGap]  # Only the gaps that decided the verdict are kept.
    given: frozenset[str]  # These are the names of the parts that the answer had.
    uses: dict[str, str]  # Each use check, such as "refit", has its status here.
    seeds_tried: int
    seeds_passed: int


@dataclass(frozen=True)
class Baseline:
    cases: dict[str, list[Earlier]]  # The key is a hash of the problem, so names may change.
    solver: str
    tol: float
    strict: bool
    seeds: frozenset[int]
    version: str  # This version of qp-svm wrote the baseline.
    fail_on_growth: bool

    def find(self, case: Case) -> Earlier | None:
        """Return the baseline's case with the same problem and the same setting, or None.

        If the baseline swept fewer arguments, only those must match. The case's name is used
        only to choose between two cases that have the same problem.
        """
        setting, name = _as_set(case.setting), without_setting(case)
        alike = self.cases.get(case.problem.cached(fingerprint), [])
        return max(
            (earlier for earlier in alike if earlier.setting <= setting),
            key=lambda earlier: (len(earlier.setting), earlier.name in (name, case.name)),
            default=None,
        )


def _as_set(setting: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(f"{name}={value}" for name, value in setting.items())


def read_baseline(path: str | Path | None, fail_on_growth: bool = False) -> Baseline | None:
    if path is None:
        if fail_on_growth:
            raise BadInput("failing on growth needs a baseline to grow from")
        return None
    content = read_versioned(Path(path))
    try:
        cases: dict[str, list[Earlier]] = {}
        for case in content["cases"]:
            cases.setdefault(case["fingerprint"], []).append(_read_case(case))
        terms = float(content["tol"]), bool(content["strict"]), frozenset(content["seeds"])
        version = str(content.get("qp_svm_version", "0.1.0"))  # 0.1.0 wrote no version.
        return Baseline(cases, str(content["solver"]), *terms, version, fail_on_growth)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise BadInput(f"{path} is not a report written by `qp-svm check --json`") from None


def _read_case(case: Mapping[str, Any]) -> Earlier:
    def number(value: Any) -> float:
        return math.inf if value is None else float(value)

    if case["status"] not in RANK:
        raise ValueError
    gaps = {
        name: EarlierGap(
            number(gap["value"]),
            number(gap["limit"]),
            number(gap["allowance"]) + number(gap["uncertainty"]),
        )
        for name, gap in case.get("gaps", {}).items()
        if gap["decides"]
    }
    return Earlier(
        name=str(case["name"]),
        setting=_as_set(case.get("setting", {})),
        status=case["status"],
        gaps=gaps,
        given=frozenset(case.get("given", ())),
        uses={use["check"]: use["status"] for use in case.get("uses", ())},
        seeds_tried=int(case.get("seeds_tried", 1)),
        seeds_passed=int(case.get("seeds_passed", case["status"] == "passed")),
    )


def against(run: Run, baseline: Baseline | None) -> Run:
    """Return the run with a list of its differences from the baseline."""
    if baseline is None:
        return run
    changes = Changes(missing=_missing(run, baseline), caveats=list(_caveats(run, baseline)))
    for result in run.cases:
        earlier = _counterpart(result, baseline)
        if earlier is None:
            changes.new.append(result.name)
            continue
        gaps = _comparable_gaps(result.report, baseline.version)
        if grown := result.passed and _growth(earlier, gaps, run.tol):
            changes.grown[result.name] = grown
        if how := _how_worse(earlier, result, baseline, run.tol):
            changes.worse[result.name] = how
        elif result.status == earlier.status == "cannot-judge":
            changes.still_undecided.append(result.name)
        elif result.failed and result.status != earlier.status:
            changes.caveats.append(f"{result.name} was {earlier.status}, and is {result.status}")
        elif result.passed and earlier.status != "passed":
            had_same_seeds = baseline.seeds <= {*run.seeds}
            if had_same_seeds and not any(_over_earlier_limits(earlier, gaps)):
                changes.better.append(result.name)
    return replace(run, changes=changes)


def fails_the_run(result: CaseResult, baseline: Baseline | None, tol: float) -> bool:
    """Return True if the case is worse than in the baseline, or is not there and failed."""
    if baseline is None or (earlier := _counterpart(result, baseline)) is None:
        return result.failed
    return bool(_how_worse(earlier, result, baseline, tol))


def _counterpart(result: CaseResult, baseline: Baseline) -> Earlier | None:
    """Return the same case in the baseline. A case that only the baseline skipped counts as new."""
    earlier = baseline.find(result.case)
    if earlier is not None and earlier.status == "skipped" and result.status != "skipped":
        return None
    return earlier


def _how_worse(earlier: Earlier, result: CaseResult, baseline: Baseline, tol: float) -> str:
    gaps = _comparable_gaps(result.report, baseline.version)
    if how := next(_worsening(earlier, result, gaps), ""):
        return how
    return _growth(earlier, gaps, tol) if result.passed and baseline.fail_on_growth else ""


def _missing(run: Run, baseline: Baseline) -> list[str]:
    """Return the names of the cases that the baseline checked, and that this run lacks."""
    present: dict[str, list[frozenset[str]]] = {}
    for case in [*(result.case for result in run.cases), *run.not_reached]:
        present.setdefault(case.problem.cached(fingerprint), []).append(_as_set(case.setting))
    return [
        earlier.name
        for key, alike in baseline.cases.items()
        for earlier in alike
        if earlier.status != "skipped"
        and not any(earlier.setting <= setting for setting in present.get(key, ()))
    ]


def _caveats(run: Run, baseline: Baseline) -> Iterator[str]:
    """Yield each reason why the two runs may not be comparable."""
    if baseline.version != __version__:
        yield f"qp-svm {baseline.version} wrote it, and may have had other cases and limits"
    if run.solver != baseline.solver:
        yield f"it is a report on {baseline.solver}"
    if run.tol > baseline.tol or (baseline.strict and not run.strict):
        terms = f"tolerance {baseline.tol:g}" + (", strict" if baseline.strict else "")
        yield f"its terms were tighter ({terms}), and its cases are still held to them"
    if untried := baseline.seeds.difference(run.seeds):
        yield f"{len(untried):,} of its {len(baseline.seeds):,} seeds were not tried"
    lost: set[str] = set()
    for result in run.cases:
        if (earlier := baseline.find(result.case)) and result.report is not None:
            lost |= earlier.given.difference(result.report.answer.parts)
    if lost:
        yield f"its answers also gave {', '.join(sorted(lost))}"


def _comparable_gaps(report: Report | None, version: str) -> dict[str, Gap]:
    """Return the report's gaps, measured in the way of that `version` of qp-svm."""
    if report is None:
        return {}
    gaps = dict(report.gaps)
    if version == "0.1.0" and report.problem.is_plain:
        gaps.pop("new_points", None)
        if (gap := gaps.get("decision")) and gap.by_row is not None:
            # 0.1.0 measured |f − f*|, where f* is the optimum. Now we divide by max(1, |f*|).
            errors = gap.by_row * np.maximum(np.abs(report.truth.decision_values), 1)
            gaps["decision"] = replace(gap, value=max(gap.value, float(errors.max())))
    return gaps


def _certain(gap: Gap) -> float:
    """Return the part of a gap that rounding cannot explain. A failing NaN counts as infinite."""
    certain = gap.value - gap.uncertainty - gap.allowance
    return math.inf if math.isnan(certain) and gap.failed else certain


def _over_earlier_limits(earlier: Earlier, gaps: dict[str, Gap]) -> Iterator[str]:
    for name, then in earlier.gaps.items():
        if name in gaps and _certain(gaps[name]) > then.limit:
            yield f"{name} is {gaps[name].value:.2g}, over the baseline's limit of {then.limit:.2g}"


def _worsening(earlier: Earlier, result: CaseResult, gaps: dict[str, Gap]) -> Iterator[str]:
    """Yield a message for each way in which the case is worse than it was."""
    # A case that failed and is now skipped is worse too: skipping must not hide a failure.
    is_left_out = result.status == "skipped" or result.declined
    was_judged = bool(earlier.gaps) or earlier.status not in ("skipped", "cannot-judge")
    if is_left_out and was_judged:
        yield f"was {earlier.status}, is skipped"
    if RANK[result.status] > RANK[earlier.status]:
        yield f"was {earlier.status}, is {'flaky' if result.flaky else result.status}"
    if earlier.status == "passed":
        yield from _over_earlier_limits(earlier, gaps)
    elif earlier.gaps:
        yield from _more_wrong(earlier, gaps)
    if earlier.gaps:
        yield from _less_judged(earlier, result.report, gaps)
    yield from _flakier(earlier, result)
    yield from _worse_in_use(earlier, result)


def _worse_in_use(earlier: Earlier, result: CaseResult) -> Iterator[str]:
    for use in result.uses:
        was = earlier.uses.get(use.check, "not tried")
        is_newly_declined = use.status == "declined" and was == "passed"
        if is_newly_declined or (use.status == "failed" and was != "failed"):
            yield f"its use check {use.check} was {was}, and is {use.status}"


def _less_judged(earlier: Earlier, report: Report | None, gaps: dict[str, Gap]) -> Iterator[str]:
    if report is None or not gaps:
        yield "its answer can no longer be measured"
        return
    for part, shown_by in _SHOWN_BY.items():
        if earlier.given & shown_by and not shown_by & report.answer.parts.keys():
            yield f"its answer no longer gives {part}, which was judged"
    if "predict" in earlier.gaps and "predict" not in gaps:
        yield "its predictions are no longer judged: give --predict"


def _flakier(earlier: Earlier, result: CaseResult) -> Iterator[str]:
    if earlier.seeds_passed and not result.passed and result.seeds_tried >= earlier.seeds_tried:
        then = 1 - earlier.seeds_passed / earlier.seeds_tried
        now = 1 - result.seeds_passed / result.seeds_tried
        if not result.seeds_passed or now > WRONG_GROWTH * then + 1e-9:
            yield (
                f"passed with {earlier.seeds_passed} of {earlier.seeds_tried} seeds, "
                f"and now with {result.seeds_passed} of {result.seeds_tried}"
            )


def _more_wrong(earlier: Earlier, gaps: dict[str, Gap]) -> Iterator[str]:
    """Compare each gap separately, so that a large known error cannot hide a smaller new one."""
    largest = max(then.value for then in earlier.gaps.values())
    for name, gap in gaps.items():
        then = earlier.gaps.get(name)
        is_wrong = gap.decides and gap.failed
        if then is None:
            if is_wrong and _certain(gap) > WRONG_GROWTH * largest:
                yield f"{name} is {gap.value:.2g}, and the largest gap was {largest:.2g}"
        elif (is_wrong or _certain(gap) > then.limit) and _certain(gap) > WRONG_GROWTH * then.value:
            yield f"{name} grew from {then.value:.2g} to {gap.value:.2g}"


def _growth(earlier: Earlier, gaps: dict[str, Gap], tol: float) -> str:
    """Describe the largest gap that has grown by `PASSING_GROWTH` times, or return ""."""
    grown = [
        gaps[name]
        for name, then in earlier.gaps.items()
        if name in gaps
        and _certain(gaps[name]) > NOISE * tol
        and gaps[name].value >= PASSING_GROWTH * max(then.value, then.rounding)
    ]
    if not grown:
        return ""
    gap = max(grown, key=lambda gap: gap.value)
    return f"{gap.name} grew from {earlier.gaps[gap.name].value:.2g} to {gap.value:.2g}"
