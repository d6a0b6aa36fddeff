"""Find how the answers to one case change when a solver is asked for more accuracy."""

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from validation.compare.comparison import Entry
from validation.running.results import CaseResult
from validation.verdict import Report

# A smaller tolerance asks for more accuracy, and so does a larger budget (a limit on iterations).
# We match whole words in a setting's name, so that "criterion" does not match "iter".
_TOLERANCE = re.compile(r"[a-z]?tol|toler(ance)?|eps(ilon)?|accuracy|precision|thresh(old)?")
_BUDGET = re.compile(r"(max|n|num)?(iter(ation)?s?|pass(es)?|epochs?|steps|sweeps|rounds|updates)")

DECADE = 10  # Settings that differ by less than this factor may stop a solver at the same point.
FALL = 2  # We say that an error has fallen if it is this many times smaller.
# Two answers agree if they differ by at most this fraction of their error and of their size.
AGREEMENT = 0.1
# Answers have converged if their last change is at most SETTLED × the error, and SHRUNK × the
# change before. A correct subgradient method may move only 4% with ten times more iterations.
SETTLED, SHRUNK = 0.01, 0.1
# We do not mention a passing error that stays below this fraction of the tolerance.
NEGLIGIBLE = 0.01

Kind = Literal["wrong-point", "levels-off", "falling", "unclear", "near-miss", "converges"]


@dataclass(frozen=True)
class Point:
    """One entry's answer to one case. `place` is the index of the case."""

    entry: Entry
    place: int

    @property
    def result(self) -> CaseResult:
        return self.entry.run.cases[self.place]

    @property
    def error(self) -> float:
        return self.entry.distances[self.place].shown

    def __str__(self) -> str:
        bound = "" if self.entry.distances[self.place].is_resolved else "under "
        return f"{bound}{self.error:.2g} at {self.entry.setting_text}"


@dataclass(frozen=True)
class Trend:
    kind: Kind
    points: list[Point]  # the answers that show the trend; the most accurate setting is last
    apart: float = math.nan  # the difference between the last two answers

    @property
    def last(self) -> CaseResult:
        return self.points[-1].result


def effort(entry: Entry) -> float | None:
    """Return a number that is larger if the setting asks for more accuracy, or None if unknown."""
    for name, value in entry.setting.items():
        if isinstance(value, numbers.Real) and not isinstance(value, bool) and float(value) >= 0:
            if _role(name) == "tolerance":
                return 1 / float(value) if value else math.inf
            # A limit of 0 often means "no limit", so we cannot rank it.
            if _role(name) == "budget" and float(value) >= 1:
                return float(value)
    return None


def _role(name: str) -> Literal["tolerance", "budget"] | None:
    """Say what kind of setting has this name. Return None if it suggests neither kind, or both."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
    is_tolerance = any(map(_TOLERANCE.fullmatch, words))
    is_budget = any(map(_BUDGET.fullmatch, words))
    if is_tolerance == is_budget:
        return None
    return "tolerance" if is_tolerance else "budget"


def values_to_try(name: str) -> str:
    """Suggest values for --sweep, or return "" if the name is not a tolerance or a budget."""
    return {"tolerance": "1e-2,1e-4,1e-6", "budget": "100,1000,10000", None: ""}[_role(name)]


def by_effort(entries: Sequence[Entry]) -> list[Entry] | None:
    if len(entries) < 2 or any(effort(entry) is None for entry in entries):
        return None
    return sorted(entries, key=lambda entry: effort(entry) or 0)


def trend(entries: Sequence[Entry], place: int) -> Trend | None:
    """Return one case's trend, or None if it has no answer. `entries` are sorted by `effort`."""
    answered = [Point(entry, place) for entry in entries if place in entry.distances]
    if not answered:
        return None
    last, points = answered[-1], decades_apart(answered)
    apart = difference(*points[-2:]) if len(points) > 1 else math.inf
    step_before = difference(*points[-3:-1]) if len(points) > 2 else math.nan
    is_level = len(points) > 1 and agree(*points[-2:]) and not apart > step_before
    # We say that a solver converges only if its answer still changes, by less and less. If it
    # returns exactly the same answer twice, another limit may have stopped it.
    converges = is_level and 0 < apart <= SHRUNK * step_before and apart <= SETTLED * last.error
    if last.result.passed:
        is_off = last.entry.distances[place].is_resolved
        if converges and is_off and last.error > NEGLIGIBLE * last.entry.run.tol:
            return Trend("near-miss", points, apart)
        return Trend("converges", answered)
    if is_level:
        return Trend("wrong-point" if converges else "levels-off", points, apart)
    points = points if len(points) > 1 else answered
    has_fallen = len(points) > 1 and FALL * last.error <= points[-2].error < math.inf
    return Trend("falling" if has_fallen else "unclear", points, apart)


def decades_apart(points: list[Point]) -> list[Point]:
    """Return up to three of the last points whose settings differ by a factor of 10 or more."""
    chosen = points[-1:]
    for point in reversed(points[:-1]):
        less, more = effort(point.entry) or 0, effort(chosen[0].entry) or 0
        if DECADE * less <= more * (1 + 1e-9):
            chosen.insert(0, point)
    return chosen[-3:]


def agree(one: Point, other: Point) -> bool:
    """Whether two answers are far nearer to one another than to the optimum.

    Their α, w and f must also be close, relative to their size. A solver that moves slowly away
    from 0 may double its answer while its error hardly changes.
    """
    if not difference(one, other) <= AGREEMENT * min(one.error, other.error) < math.inf:
        return False
    for a, b in _two_class_reports(one, other):
        parts = [(r.answer.alpha, r.answer.w, r.decision_values) for r in (a, b)]
        for x, z in zip(*parts, strict=True):
            if x is not None and z is not None:
                size = max(np.abs(x).max(), np.abs(z).max())
                if np.abs(x - z).max() > AGREEMENT * size:
                    return False
    return True


def difference(one: Point, other: Point) -> float:
    """Return the largest |f − f′| / max(1, |f*|) between two answers, or infinity if unknown.

    The result is at least the difference of their errors. This covers two w that differ but give
    the same f on the rows.
    """
    largest = abs(one.error - other.error)
    for a, b in _two_class_reports(one, other):
        f, g = a.decision_values, b.decision_values
        if f is None or g is None or a.truth is None or not np.isfinite([f, g]).all():
            return math.inf
        centre = np.median(a.problem.y) if a.problem.is_regressor else 0.0
        sizes = np.maximum(np.abs(a.truth.decision_values - centre), a.truth.unit)
        largest = max(largest, float((np.abs(f - g) / sizes).max()))
    return largest


def _two_class_reports(one: Point, other: Point) -> list[tuple[Report, Report]]:
    a, b = one.result.report, other.result.report
    assert a is not None and b is not None
    if not a.pairs or a.pairs.keys() != b.pairs.keys():
        return [(a, b)]
    return [(own, b.pairs[classes]) for classes, own in a.pairs.items()]
