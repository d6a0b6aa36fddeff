"""Say by one number, the *error*, how far an answer is from passing.

It is judged in two stages: first α (or w), then b and the rest. So an edit that mends α is seen to
help, even while b is still wrong. Parts that contradict each other count in both stages, so an edit
that mends `predict` is seen to help, even while α is still wrong.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from qp_svm import Truth
from validation.answers import Answer
from validation.measuring import Gap, Measurement
from validation.running.results import CaseResult, excess
from validation.verdict import Report

NO_ANSWER = 8.0  # A crash or a hang gets this error. Any answer gets less.
_LEAST, _MOST = 0.3, 5.0  # the limits on the error of a failed stage
_SECOND_STAGE = 0.1  # The error of the second stage counts only by this share.


@dataclass(frozen=True)
class Score:
    """How an edited solver did on one case."""

    error: float  # 0 for a pass; it grows with the logarithm of each gap
    seconds: float
    ran_out: bool = False
    has_wrong_alpha: bool = False  # True if its α or w is known to be wrong, whatever b is
    contradicts_itself: bool = False
    gaps: tuple[float, ...] = ()  # Two passing answers with equal gaps are the same answer.

    @property
    def passed(self) -> bool:
        return self.error == 0


def is_right(result: CaseResult) -> bool:
    """Return True if the answer was right, even if a use check failed afterwards."""
    return result.passed or result.fails_in_use


def score_of(result: CaseResult, seconds: float) -> Score:
    if result.report is None:
        ran_out = result.status == "timeout"
        return Score(NO_ANSWER, seconds, ran_out, has_wrong_alpha=ran_out)
    gaps = result.report.gaps.values()
    if is_right(result):
        return Score(0.0, seconds, gaps=tuple(gap.value for gap in gaps))
    first, contradiction = _gaps_without_b(result.report), _contradiction(result.report)
    score = partial(Score, seconds=seconds, contradicts_itself=contradiction > 0)
    if not first:
        return score(_size(gaps))
    second = _SECOND_STAGE * _size(gaps) + contradiction
    if not any(gap.failed for gap in first):
        return score(second)
    # Many slips stop α from moving. That is no progress, although its gaps may be smaller.
    is_zero = not any(np.any(part) for part in (result.report.answer.alpha, result.report.answer.w))
    return score((_MOST if is_zero else _size(first)) + second, has_wrong_alpha=True)


def _contradiction(report: Report) -> float:
    """Return 0 if the answer's parts agree; else 1, plus the share of rows on which they do not."""
    gap = report.gaps.get("stationarity")
    if gap is None or gap.by_row is None or not gap.failed:
        return 0.0
    return 1 + float(np.mean(gap.by_row > gap.limit))


def _gaps_without_b(report: Report) -> list[Gap]:
    """Measure the answer's α, or else its w, with the b that suits it best."""
    given = report.answer
    if given.alpha is None:
        answer = Answer(w=given.w)
    else:
        answer = Answer(alpha=given.alpha, scale=given.scale)
    if answer.empty or not answer.finite or not isinstance(report.truth, Truth):
        return []
    return list(Measurement(report.problem, answer, report.truth, report.tol).essential.values())


def _size(gaps: Iterable[Gap]) -> float:
    sizes = [math.log1p(abs(excess(gap))) for gap in gaps if gap.limit > 0]
    return min(_LEAST + sum(sizes) / len(sizes), _MOST) if sizes else _MOST
