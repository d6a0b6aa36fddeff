"""Run an edited copy of the solver on a case, score its answer, and count the time used."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from validation.cases import Case
from validation.running.results import CaseResult
from validation.running.trial import Trial
from validation.watching.fixing.places import Edit
from validation.watching.fixing.sandbox import SolverCopy
from validation.watching.fixing.score import Score, score_of
from validation.watching.fixing.source import SourceFile

Edits = tuple[Edit, ...]

_MOST_SHARE = 0.1  # One run may take this share of the budget, unless the solver was slow already.
_CLOCK_FACTOR = 10  # A sleeping solver uses no processor time, so the real time is limited too.
_REPEATS = 30  # If our seed does not fix a solver's answer, each case is repeated this often.


class _Patience(NamedTuple):
    """A run may take `grace` seconds, plus `factor` times as long as the solver took before."""

    grace: float
    factor: float


# Many slips make a solver hang, so their first try is short. But a mended solver may well need
# more steps than it did.
_SHORT, _USUAL = _Patience(0.05, 4), _Patience(0.5, 10)


class OutOfBudget(Exception):
    pass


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
        self._whole_budget = budget
        self._start, self._deadline = time.process_time(), time.monotonic() + _CLOCK_FACTOR * budget
        self._before = {result.case: result for result in results}
        self._scores: dict[Edits, dict[Case, Score]] = defaultdict(dict)
        self._scores[()] = {result.case: score_of(result, result.seconds) for result in results}
        self._timed: set[Case] = set()

    @property
    def spent(self) -> float:
        """Return the processor seconds used so far, by this process and by the solver."""
        return time.process_time() - self._start + self.copy.processor_seconds

    @property
    def tries(self) -> int:
        return len(self._scores) - 1

    def require_budget(self) -> None:
        if self.spent > self.budget or time.monotonic() > self._deadline:
            raise OutOfBudget

    def load(self, edits: Edits) -> None:
        """Put the edits into the copy, for calls that have a time limit of their own."""
        self.copy.edit(edited_files(edits))
        self.copy.limit = None

    def score(
        self, edits: Edits, case: Case, like: Edits | None = None, is_hurried: bool = False
    ) -> Score:
        """The time limit depends on how long the edits `like` took; by default, these edits."""
        if case not in self._scores[edits]:
            like = edits if like is None else like
            seconds = self._usual_seconds(like, case)
            patience = _SHORT if is_hurried else _USUAL
            limit = max(_MOST_SHARE * self._whole_budget, _SHORT.grace + _SHORT.factor * seconds)
            if not any(edit.is_slow and edit not in like for edit in edits):
                limit = min(limit, patience.grace + patience.factor * seconds)
            score = self._run(edits, case, min(limit, self.trial.timeout or limit))
            if score.ran_out and is_hurried:  # Do not store it: it may get more time later.
                return score
            self._scores[edits][case] = score
        return self._scores[edits][case]

    def passed_by_luck(self, edits: Edits, again: Sequence[CaseResult]) -> Case | None:
        """Return a case that the edits fail when it is repeated, or None.

        `again` has a second result for each case. If all are as before, nothing is repeated.
        """
        scores = self._scores[edits]
        known = [result for result in again if result.case in scores]
        if all(_is_same(score_of(one, 0), scores[one.case]) for one in known):
            return None
        end = self.spent + self._whole_budget
        for case in takewhile(lambda _: self.spent < end, [one.case for one in known] * _REPEATS):
            limit = _USUAL.grace + _USUAL.factor * scores[case].seconds
            if not (score := self._run(edits, case, limit)).passed:
                scores[case] = score
                return case
        return None

    def _usual_seconds(self, edits: Edits, case: Case) -> float:
        """Return the time that the edits took on this case, or else their longest on any case."""
        answered = {one: score for one, score in self._scores[edits].items() if not score.ran_out}
        if case not in answered:
            unedited = self._scores[()].get(case)
            others = [*answered.values(), *([unedited] if unedited else [])]
            return max((one.seconds for one in others if edits and not one.ran_out), default=0.0)
        if not edits and case not in self._timed:  # The check left out the time for predicting.
            self._timed.add(case)
            again = self._run((), case, _USUAL.grace + _USUAL.factor * answered[case].seconds)
            self._scores[()][case] = replace(answered[case], seconds=again.seconds)
        return self._scores[edits][case].seconds

    def _run(self, edits: Edits, case: Case, limit: float) -> Score:
        """Use the seed with which the unedited solver did worst."""
        before = self._before.get(case)
        seed = 0 if before is None else before.seed
        self.copy.edit(edited_files(edits))
        self.copy.limit = limit
        start = self.copy.processor_seconds
        result = self.trial.once(case, seed)
        # An edit must not seem to help by leaving out a part of the answer.
        has_less = before is not None and not parts_given(before) <= parts_given(result)
        if has_less and result.report is not None:
            result = replace(result, status="error", report=None)
        self._show(self.spent, self.tries)
        return score_of(result, self.copy.processor_seconds - start)


def _is_same(one: Score, other: Score) -> bool:
    return len(one.gaps) == len(other.gaps) and np.allclose(one.gaps, other.gaps, atol=1e-9)
