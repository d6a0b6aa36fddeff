"""Reduce a failure to a few rows of short numbers that fail in the same way."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from qp_svm import Problem
from qp_svm.errors import BadInput, SolverFailed
from validation.cases.case import Case, fingerprint
from validation.cases.stress import DEGENERATE
from validation.diagnosis.finding import Finding
from validation.running.causes import causes_of
from validation.running.fails_only import once_like
from validation.running.pasting import pasteable_test
from validation.running.results import CaseResult, Run, Shrunk
from validation.running.simpler import PASSES, Candidates
from validation.running.trial import Trial

FEW_ROWS = 6
MAX_TRIED_ROWS = 600  # judging a larger problem cannot be interrupted, and takes too long
REPEATS, QUICK_SECONDS = 5, 0.2  # a quick example is run again this often, as it may be random
MAX_SHOWN_CELLS = 2000  # a larger problem is too large to show as an example

Shows = Callable[[CaseResult], Finding | None]  # returns the wanted cause, if a result has it


def shrink(trial: Trial, run: Run, seconds: float) -> Shrunk | None:
    """Return a small example of the run's first cause, or None if none is found in time."""
    if (start := next(_starts(run), None)) is None:
        return None
    failure, finding, shows = start
    search = _Search(trial, failure, finding, shows, time.monotonic() + seconds)
    search.descend(faithful=True)
    if search.best.case.problem.n_rows > FEW_ROWS:
        search.descend(faithful=False)
    best, problem = search.best, search.best.case.problem
    if problem.n_rows * problem.n_features > MAX_SHOWN_CELLS:
        return None
    # The fingerprint keeps one saved regression from replacing another.
    name = f"shrunk-{finding.code}-{fingerprint(problem)[:6]}"
    reason = f"The smallest input found on which {trial.solver.name} fails as on {failure.name}."
    result = replace(best, case=Case(name, reason, problem, setting=best.case.setting))
    test = pasteable_test(trial, result, finding.code)
    is_complete = not search.out_of_time
    return Shrunk(failure, result, search.finding, test, is_complete, _ever_passes(trial, best))


def _ever_passes(trial: Trial, failure: CaseResult) -> bool:
    """Run it again, in a new process if we can: the pasted test comes after no other case."""
    trial.solver.restart()
    repeats = range(REPEATS if failure.seconds < QUICK_SECONDS else 1)
    return any(
        replace(trial, diagnose=False).once(failure.case, failure.seed).passed for _ in repeats
    )


def _starts(run: Run) -> Iterator[tuple[CaseResult, Finding, Shows]]:
    """Yield the failures to shrink. Timeouts are left out, and so is an error on every case."""
    results = {result.name: result for result in run.cases}
    checked = len(run.cases) - run.count("skipped")
    for finding in (one for one in run.findings if one not in run.watched):
        origin, is_everywhere = results[finding.cases[0]], len(finding.cases) == checked > 1
        if origin.status == "failed" or (origin.status == "error" and not is_everywhere):
            key = next(key for key, own in causes_of(origin) if own.code == finding.code)
            yield origin, finding, partial(_same_cause, key, finding)


def _same_cause(key: tuple[str, ...], finding: Finding, result: CaseResult) -> Finding | None:
    own = dict(causes_of(result)).get(key)
    return own if own is not None and own.rules == finding.rules else None


class _Search:
    def __init__(
        self, trial: Trial, failure: CaseResult, finding: Finding, shows: Shows, deadline: float
    ) -> None:
        self.trial, self.best, self.deadline = trial, failure, deadline
        self.finding, self.shows = finding, shows
        self.out_of_time = False

    def descend(self, faithful: bool) -> None:
        """Simplify the problem as long as it still fails with the same cause.

        With `faithful`, no two rows become equal, and α stays unique. Many copies of one point may
        fail too, but such an example does not explain the bug.
        """
        tried: set[str] = set()
        improved = True
        while improved:
            improved = False
            for simplify in PASSES:
                while self._improve(simplify(self.best.case.problem), tried, faithful):
                    improved = True

    def _improve(self, candidates: Candidates, tried: set[str], faithful: bool) -> bool:
        """Move to the first candidate that fails in the same way, if there is one."""
        for build in candidates:
            left = self.deadline - time.monotonic()
            if left <= 0:
                self.out_of_time = True
                return False
            # A simpler problem that takes much longer is not worth the time.
            patience = min(left, 1 + 3 * self.best.seconds, self.trial.timeout or left)
            try:
                problem = build()
                if problem.n_rows > MAX_TRIED_ROWS:
                    continue
                merged = _repeats(problem) > _repeats(self.best.case.problem)
                if (key := fingerprint(problem)) in tried or (faithful and merged):
                    continue
                tried.add(key)
                case = replace(self.best.case, problem=problem)
                result = once_like(replace(self.trial, timeout=patience), case, self.best)
            except (BadInput, SolverFailed):  # such as classes that rounding made inseparable
                continue
            strays = faithful and (_ties(result) > _ties(self.best) or self._is_unfair(case))
            if result.failed and not strays and (finding := self.shows(result)):
                self.best, self.finding = result, finding
                return True
        return False

    def _is_unfair(self, case: Case) -> bool:
        """Return True if a right textbook solver may fail this case too, with the same finding."""
        is_open = self.best.status == "failed" and not self.finding.rules
        return is_open and case.stress in DEGENERATE and case.stress != self.best.case.stress


def _ties(result: CaseResult) -> bool:
    truth = None if result.report is None else result.report.truth
    return getattr(truth, "alpha_unique", None) is False


def _repeats(problem: Problem) -> int:
    return problem.n_rows - len(set(problem.first_copy))
