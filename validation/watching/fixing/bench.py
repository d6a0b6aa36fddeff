"""Run an edited copy of the solver on a case, score its answer, and count the time used."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from validation.cases import Case
from validation.running.results import CaseResult, excess
from validation.running.trial import Trial
from validation.watching.fixing.places import Edit
from validation.watching.fixing.sandbox import SolverCopy
from validation.watching.fixing.source import SourceFile

Edits = tuple[Edit, ...]

NO_ANSWER = 12.0  # A crash or a hang gets this error. Any answer gets less.
_MOST_PER_GAP = 10.0
_MOST_SHARE = 0.1  # One run may take this share of the budget, unless the solver was slow already.
_CLOCK_FACTOR = 10  # A sleeping solver uses no processor time, so the real time is limited too.


class _Patience(NamedTuple):
    """A run may take `grace` seconds, plus `factor` times as long as the solver took before."""

    grace: float
    factor: float


# Many slips make a solver hang, so their first try is short. But a mended solver may well need
# more steps than it did.
_SHORT, _LONG = _Patience(0.05, 4), _Patience(1.5, 100)


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class Score:
    """How an edited solver did on one case."""

    error: float  # 0 for a pass; it grows with the logarithm of each gap
    seconds: float
    ran_out: bool = False
    gaps: tuple[float, ...] = ()  # Two passing answers with equal gaps are the same answer.

    @property
    def passed(self) -> bool:
        return self.error == 0


def score_of(result: CaseResult, seconds: float) -> Score:
    """Score an answer by all of its gaps, so that mending α helps even while b is still wrong."""
    gaps = result.report.gaps.values() if result.report is not None else ()
    if result.passed:
        return Score(0.0, seconds, gaps=tuple(gap.value for gap in gaps))
    sizes = [min(math.log1p(abs(excess(gap))), _MOST_PER_GAP) for gap in gaps if gap.limit > 0]
    error = 0.1 + sum(sizes) / len(sizes) if sizes else NO_ANSWER
    return Score(error, seconds, ran_out=result.status == "timeout")


def edited_files(edits: Edits) -> dict[SourceFile, bytes]:
    replacements = [one for edit in edits for one in edit.replacements]
    return {file: file.edited(replacements) for file in dict.fromkeys(r.file for r in replacements)}


def parts_given(result: CaseResult) -> set[str]:
    if result.report is None:
        return set()
    return set(next(iter(result.report.pairs.values()), result.report).answer.parts)


class Bench:
    def __init__(
        self,
        copy: SolverCopy,
        trial: Trial,
        results: Sequence[CaseResult],
        budget: float,
        show: Callable[[float, int], None],
    ) -> None:
        """`results` are the unedited solver's. `show` is told the seconds spent and the tries."""
        self.copy, self.trial, self.budget, self._show = copy, trial, budget, show
        self._start, self._deadline = time.process_time(), time.monotonic() + _CLOCK_FACTOR * budget
        self._before = {result.case: result for result in results}
        self._scores: dict[tuple[Edits, Case], Score] = {
            ((), result.case): score_of(result, result.seconds) for result in results
        }
        self._unedited: dict[Case, Score] = {}
        self._tried: set[Edits] = set()

    @property
    def spent(self) -> float:
        """Return the processor seconds used so far, by this process and by the solver."""
        return time.process_time() - self._start + self.copy.processor_seconds

    @property
    def tries(self) -> int:
        return len(self._tried - {()})

    def end_at(self, seconds: float) -> None:
        self.budget = min(self.budget, seconds)

    def require_budget(self) -> None:
        if self.spent > self.budget or time.monotonic() > self._deadline:
            raise OutOfBudget

    def score(self, edits: Edits, case: Case, hurry: Edits | None = None) -> Score:
        """If `hurry` is given, allow only a little more time than those edits needed."""
        if (edits, case) not in self._scores:
            score = self._run(edits, case, self._limit(case, hurry))
            if score.ran_out and hurry is not None:  # Do not store it: it may get more time later.
                return score
            self._scores[edits, case] = score
        return self._scores[edits, case]

    def _limit(self, case: Case, hurry: Edits | None) -> float:
        if hurry:
            usual = self._scores[hurry, case]
        else:  # Time the unedited solver again: the check measured real time, not processor time.
            if case not in self._unedited:
                before = self._before.get(case, CaseResult(case, "skipped"))
                limit = _SHORT.grace if before.status == "timeout" else _LONG.grace + before.seconds
                self._unedited[case] = self._run((), case, limit)
            usual = self._unedited[case]
        seconds = _SHORT.grace if usual.ran_out else usual.seconds
        most = max(_MOST_SHARE * self.budget, _SHORT.grace + _SHORT.factor * seconds)
        patience = _LONG if hurry is None else _SHORT
        return min(patience.grace + patience.factor * seconds, most, self.trial.timeout or most)

    def _run(self, edits: Edits, case: Case, limit: float) -> Score:
        """Use the seed with which the unedited solver did worst."""
        before = self._before.get(case)
        seed = 0 if before is None else before.seed
        self._tried.add(edits)
        self.copy.edit(edited_files(edits))
        self.copy.limit = limit
        start = self.copy.processor_seconds
        result = self.trial.once(case, seed)
        if before is not None and not parts_given(before) <= parts_given(result):
            # An edit must not pass by leaving out a part of the answer.
            result = replace(result, status="error", report=None) if result.report else result
        self._show(self.spent, self.tries)
        return score_of(result, self.copy.processor_seconds - start)
