"""Give the cases to a solver in turn, and judge its answers.

We decide from all answers together which attribute is α, which is b, and so on. This decision is
the `Reading`. So all cases are solved first and judged afterwards, unless --fail-fast is given.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from validation.answers.reading import Reading
from validation.cases import Case
from validation.running.results import CaseResult
from validation.running.trial import Trial
from validation.solvers.solver import Outcome

# The first call gets this many seconds. With less, a solver that compiles itself could be stopped
# while compiling, and would start again on every case.
FIRST_TIMEOUT = 60.0


@dataclass
class _Attempt:
    case: Case
    outcome: Outcome
    result: CaseResult | None = None  # set early, if later answers cannot change it

    @property
    def depends_on_reading(self) -> bool:
        """This is False for a model file, a crash or a timeout: those can be judged at once."""
        return self.outcome.answer is not None and bool(self.outcome.answer.members)


def attempt_all(
    trial: Trial,
    groups: list[list[Case]],
    seeds: tuple[int, ...],
    stops_at: Callable[[CaseResult], bool] | None,
    advance: Callable[[str], None],
) -> tuple[list[CaseResult], Reading]:
    """Return the results, and how the answers were read.

    A group holds one case, once for each setting of --sweep. The run ends after the first group
    in which `stops_at` is true for a result.
    """
    attempts: list[_Attempt] = []
    for latest in _solved(trial, groups, seeds[0], advance):
        attempts += latest
        if stops_at and any(_stops(trial, one, attempts, seeds, stops_at) for one in latest):
            break
    trial = replace(trial, reading=_reading(attempts))
    results = []
    for attempt in attempts:
        advance(f"judging {attempt.case.name}")
        results.append(attempt.result or _judged(trial, attempt, seeds))
    return results, trial.reading


def _solved(
    trial: Trial, groups: list[list[Case]], seed: int, advance: Callable[[str], None]
) -> Iterator[list[_Attempt]]:
    current = trial
    if trial.timeout and trial.excuse_slow and trial.solver.may_compile:
        current = replace(trial, timeout=max(trial.timeout, FIRST_TIMEOUT))
    for group in groups:
        attempts = []
        for case in group:
            advance(f"solving {case.name}")
            outcome = current.call(case, seed)
            attempts.append(_Attempt(case, outcome))
            if outcome.status != "skipped":
                current = trial
        yield attempts


def _stops(
    trial: Trial,
    attempt: _Attempt,
    so_far: list[_Attempt],
    seeds: tuple[int, ...],
    stops_at: Callable[[CaseResult], bool],
) -> bool:
    if not attempt.depends_on_reading:
        attempt.result = _judged(trial, attempt, seeds)
        return stops_at(attempt.result)
    # Reading one answer alone is quick. Only if it does not pass are all answers read together.
    trial = replace(trial, diagnose=False)
    alone = _judged(trial, attempt, seeds)
    if alone.passed and not stops_at(alone):
        return False
    return stops_at(_judged(replace(trial, reading=_reading(so_far)), attempt, seeds))


def _reading(attempts: list[_Attempt]) -> Reading:
    return Reading([(a.case.problem, a.outcome.answer) for a in attempts if a.outcome.answer])


def _judged(trial: Trial, attempt: _Attempt, seeds: tuple[int, ...]) -> CaseResult:
    return trial.repeat(trial.judge(attempt.case, seeds[0], attempt.outcome), seeds)
