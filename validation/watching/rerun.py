"""Run a failing solver again under a line tracer, on a few tiny cases, within a time budget."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Literal, NamedTuple

from qp_svm import Problem
from qp_svm.errors import BadInput, SolverFailed
from validation.cases import Case
from validation.diagnosis.finding import Finding
from validation.running.results import CaseResult, by_cause
from validation.running.trial import Trial
from validation.verdict import truth_of
from validation.watching.rules import Watch, find_lines
from validation.watching.tiny_cases import kind_of, tiny_cases

STATEMENTS = 20_000  # At most this many statements of a run are recorded, in about a second.
PATIENCE = 0.5  # After that, the run may go on for this many seconds.
GLANCE = 0.15  # A first look gets this share of both limits, since most faults show early.
CASE_SHARE = 0.4  # the largest share of the time that one run may take
MOST_SECONDS = 3600.0  # a timer cannot be set to infinity
GRACE = 1.0  # seconds more, after which a solver stuck outside Python is stopped by force
AT_ONCE = 3  # the rules are applied after each batch of this many tiny cases
MOST_TINY = 9
MOST_OWN = 6  # At most this many of the solver's failed cases are watched too.
MAX_ROWS = 20


class _Job(NamedTuple):
    """One case to watch."""

    case: Case
    seed: int
    is_generic: bool  # See `Watch.is_generic`.


def watch(
    trial: Trial, failures: list[CaseResult], seconds: float, briefly: bool = False
) -> tuple[tuple[Finding, ...], tuple[Case, ...]]:
    """Return the findings and their cases. With `briefly`, run only the first few tiny cases."""
    seconds = min(seconds, MOST_SECONDS)
    deadline = time.perf_counter() + seconds
    watches: dict[Case, Watch] = {}
    findings: list[Finding] = []
    for batch, share in _batches(trial, failures)[: 2 if briefly else None]:
        limits = {"statements": int(share * STATEMENTS), "patience": share * PATIENCE}
        for job in batch:
            left = min(deadline - time.perf_counter(), CASE_SHARE * seconds)
            is_done = job.case in watches and watches[job.case].record["complete"]
            if left > 0 and not is_done and (one := _once(trial, job, limits, left)):
                watches[job.case] = one
        # A run that we cut short may seem to hang, so how it ended says nothing.
        steps_only = share < 1 and not all(one.record["complete"] for one in watches.values())
        try:
            findings = find_lines(list(watches.values()), steps_only)
        except Exception as error:  # Unusual code may break the rules. The verdict is still right.
            message = f"the watched run could not be followed, so no line is named: {error!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            break
        if findings or time.perf_counter() > deadline:
            break
    named = {name for finding in findings for name in finding.cases}
    return tuple(findings), tuple(case for case in watches if case.name in named)


def _batches(trial: Trial, failures: list[CaseResult]) -> list[tuple[list[_Job], float]]:
    """Return batches of tiny cases, then of failed cases. Each gets a share of STATEMENTS."""
    plain = [result for result in failures if _can_be_watched(result.case.problem)]
    if not plain:
        return []
    tiny = [_Job(case, plain[0].seed, is_generic=True) for case in _tiny(trial, plain)][:MOST_TINY]
    batches = [tiny[start : start + AT_ONCE] for start in range(0, len(tiny), AT_ONCE)]
    batches.append([_Job(one.case, one.seed, is_generic=False) for one in _smallest(plain)])
    return [(batches[0], GLANCE), *((batch, 1.0) for batch in batches)]


def _can_be_watched(problem: Problem) -> bool:
    """The rules know only the two-class C-SVC, with a kernel that is an inner product."""
    return problem.is_plain and problem.kernel in ("linear", "poly", "rbf", "precomputed")


def _tiny(trial: Trial, failures: list[CaseResult]) -> Iterator[Case]:
    """Yield tiny cases: first the simplest that the solver takes, then the kinds it failed most.

    The simplest cases show which variable is α, even if the solver's other kernels are wrong.
    """
    counts = Counter(kind_of(result.case.problem) for result in failures)
    examples = {kind_of(result.case.problem): result.case.problem for result in failures}
    simplest = Problem([[0], [1]], [-1, 1])
    kinds = {kind_of(simplest): simplest} | {
        kind: examples[kind] for kind, _ in counts.most_common()
    }
    told = trial.solver.signature
    groups = []
    for like in kinds.values():
        # Keep the case's own C or γ, if the solver cannot be given ours.
        own = {name: getattr(like, name) for name in ("C", *like.kernel_parameters)}
        for fixed in ({}, {"C": like.C}, own):
            cases = list(tiny_cases(like, fixed))
            if not told.why_not(cases[0].problem, trial.precomputed):
                groups.append(cases)
                break
    yield from groups[0] if groups else ()
    yield from (case for cases in zip_longest(*groups[1:]) for case in cases if case)


def _smallest(failures: list[CaseResult]) -> list[CaseResult]:
    """Return small failed cases of each cause. Some faults show only on special data."""
    small = [result for result in failures if result.case.problem.n_rows <= MAX_ROWS]
    groups = [sorted(group, key=lambda r: r.case.problem.n_rows) for group in by_cause(small)]
    return [result for results in zip_longest(*groups) for result in results if result][:MOST_OWN]


def _once(trial: Trial, job: _Job, limits: dict[str, float], seconds: float) -> Watch | None:
    case, seed, is_generic = job
    try:
        truth = truth_of(case.problem)
    except (BadInput, SolverFailed):  # The solver's own kernel may not separate the tiny rows.
        return None
    outcome = trial.solver.watch(case.problem, seed, seconds + GRACE, limits | {"seconds": seconds})
    if outcome.record is None or outcome.status == "skipped":
        return None
    result = replace(trial, diagnose=False).judge(case, seed, outcome)
    endings: dict[str, Literal["passed", "failed", "raised", "unfinished"]] = {
        "failed": "failed",
        "error": "raised",
        "timeout": "unfinished",
    }
    answer = None if result.report is None else result.report.answer
    ending = endings.get(result.status, "passed")
    return Watch(case.name, case.problem, outcome.record, ending, answer, truth, is_generic)
