"""Write a comparison's conclusions: is a solver slow, or does it converge to the wrong point?"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import get_args

from validation.compare.comparison import Comparison, Conclusion, Entry
from validation.compare.trends import (
    Kind,
    Point,
    Trend,
    agree,
    by_effort,
    decades_apart,
    trend,
    values_to_try,
)
from validation.running.results import CaseResult

SLOWER = 2  # A smaller ratio of times may be only noise in the measurement.
MOSTLY_RIGHT = 0.75  # We compare speed with a solver only if both pass this fraction of its cases.
_UNFINISHED = ("stopped-early", "not-optimal")  # These findings name no specific mistake.


def conclude(comparison: Comparison) -> tuple[Conclusion, ...]:
    conclusions: list[Conclusion] = []
    for entries in comparison.by_solver.values():
        if ordered := by_effort(entries):
            conclusions += _of_sweep(ordered)
        else:
            conclusions += (one for entry in entries for one in _of_one_setting(entry))
        conclusions += _unanswered(ordered or entries)
        conclusions += _flaky(entries)
    return (*conclusions, *_shared_errors(comparison), *_speeds(comparison))


def _of_sweep(entries: list[Entry]) -> Iterator[Conclusion]:
    places = range(len(entries[0].run.cases))
    trends = list(filter(None, (trend(entries, place) for place in places)))
    # A case whose error only stops falling is also called "wrong-point", if another case with the
    # same finding clearly converges to a wrong point.
    shown = {one.last.code for one in trends if one.kind == "wrong-point"} - {*_UNFINISHED}
    groups: dict[Kind, list[Trend]] = {kind: [] for kind in get_args(Kind)}
    for one in trends:
        is_alike = one.kind == "levels-off" and one.last.code in shown
        groups["wrong-point" if is_alike else one.kind].append(one)
    for kind, group in groups.items():
        if last := [one.last for one in group]:
            message = (
                _passes(group, entries)
                if kind == "converges"
                else _account(kind, group, _on(last, entries))
            )
            yield Conclusion(kind, entries[0].solver, message, _names(last))


def _account(kind: Kind, group: list[Trend], on: str) -> str:
    """Return the message for one kind of trend. It quotes the worst case."""
    own = (one for one in group if one.kind == kind)
    worst = max(own, key=lambda one: (len(one.points), one.points[-1].error))
    (name,) = worst.points[-1].entry.setting
    seen, finds = _errors(worst), _findings([one.last for one in group])
    agreeing = f"the last two answers differ by only {worst.apart:.1e}"
    match kind:
        case "wrong-point":
            return (
                f"As far as the sweep shows, it converges to the wrong point{on}: the error levels "
                f"off while the answers agree with one another. {seen}, and {agreeing}. {finds}"
            )
        case "levels-off" if worst.apart == 0:
            return (
                f"The error levels off{on}, where {name} does not change the answer. {seen}. It "
                "may end at the wrong point. Or it may stop early, because of another limit or "
                f"because even this {name} is too loose. {finds}"
            )
        case "levels-off":
            return (
                f"The error levels off{on}. {seen}, and {agreeing}. That may be the wrong point, "
                f"or very slow progress: a further value of {name} may tell. {finds}"
            )
        case "falling":
            return (
                f"The error is too large{on}, but still falls with {name}. {seen}. That is how a "
                "slow solver looks, but where it ends was not seen: ask it for more accuracy."
            )
        case "near-miss":
            return (
                f"It passes, but the error levels off{on}. {seen}, and {agreeing}. Check it with "
                "a smaller --tol to have the cause named."
            )
    advice = (
        "The error has not halved, and the answers still change: ask it for more accuracy"
        if len(worst.points) > 2 and worst.points == decades_apart(worst.points)
        else f"It takes answers at three values of {name}, each a factor of 10 or more apart"
    )
    return f"There is too little evidence{on}. {seen}. {advice}."


def _passes(group: list[Trend], entries: list[Entry]) -> str:
    (name,) = entries[0].setting
    on = _on([one.last for one in group], entries)
    late = [one for one in group if not all(point.result.passed for point in one.points)]
    if not late:
        return f"It passes{on}, at every {name} at which it answered."
    seen = _errors(max(late, key=lambda one: one.points[0].error))
    if len(group) < _given(entries) or any(e.run.count("error") for e in entries):
        # Some cases did not pass, so we cannot say "not wrong".
        return f"It passes{on}: on {len(late)} of them, only when {name} asks for more accuracy."
    return (
        f"It nears the optimum: the error falls with {name} until it passes{on}. {seen}. So "
        "where it fails it is slow or stops early, and is not wrong."
    )


def _errors(one: Trend) -> str:
    errors = ", ".join(map(str, one.points))
    is_alone = len(one.points[0].entry.run.cases) == 1
    return f"The error is {errors}" if is_alone else f"On {one.last.name} the error is {errors}"


def _of_one_setting(entry: Entry) -> Iterator[Conclusion]:
    run = entry.run
    if wrong := [result for result in run.cases if result.status == "failed"]:
        message = (
            f"It is off the optimum{_at([entry])}{_on(wrong, [entry])}. {_findings(wrong)} "
            f"That is too little evidence to tell slow from wrong: {_how_to_sweep(entry)}."
        )
        yield Conclusion("unclear", entry.solver, message, _names(wrong))


def _how_to_sweep(entry: Entry) -> str:
    parameters = entry.run.signature.parameters if entry.run.signature else ()
    for name in parameters:
        if values := values_to_try(name):
            return f"try --sweep {name}={values}"
    return "--sweep a tolerance or a limit on iterations, named like tol or max_iter"


def _unanswered(entries: list[Entry]) -> Iterator[Conclusion]:
    """Yield conclusions about the cases that gave no answer to measure."""
    solver = entries[0].solver
    if all(result.status == "skipped" for entry in entries for result in entry.run.cases):
        yield Conclusion(
            "skipped", solver, f"Nothing was checked: {entries[0].run.cases[0].message}."
        )
    words = {
        "timeout": "ran out of time",
        "error": "ended in an error",
        "cannot-judge": "could not be judged",
    }
    for status, what in words.items():
        found = [(e, r) for e in entries for r in e.run.cases if r.status == status]
        if found:
            results = list({result.name: result for _, result in found}.values())
            first = found[0][1]
            message = f"It {what}{_at([entry for entry, _ in found])}{_on(results, entries)}."
            yield Conclusion(
                status, solver, f"{message} {first.name}: {first.message}", _names(results)
            )


def _flaky(entries: list[Entry]) -> Iterator[Conclusion]:
    for entry in entries:
        if flaky := [result for result in entry.run.cases if result.flaky]:
            at, first = _at([entry]), flaky[0]
            message = (
                f"It passes with only some seeds{at}{_on(flaky, entries)}: {first.name} with "
                f"{first.seeds_passed} of {first.seeds_tried}."
            )
            yield Conclusion("flaky", entry.solver, message, _names(flaky))


def _shared_errors(comparison: Comparison) -> Iterator[Conclusion]:
    best = [(by_effort(entries) or entries)[-1] for entries in comparison.by_solver.values()]
    for one, other in combinations(best, 2):
        alike = [
            one.run.cases[place]
            for place in sorted(one.distances.keys() & other.distances.keys())
            if one.run.cases[place].failed
            and other.run.cases[place].failed
            and agree(Point(one, place), Point(other, place))
        ]
        if alike:
            message = (
                f"It fails with nearly the same answer as {other.solver}{_on(alike, [one])}. They "
                "may share a fault, or both solve another problem than the one that was stated."
            )
            yield Conclusion("same-error", one.solver, message, _names(alike))


def _speeds(comparison: Comparison) -> Iterator[Conclusion]:
    """Compare speed on passed cases. Each solver uses its setting with most passes, then speed."""

    def merit(entry: Entry) -> tuple[int, float]:
        figures = comparison.figures(entry)
        return entry.run.count("passed"), -(figures.seconds if figures else math.inf)

    best = [max(entries, key=merit) for entries in comparison.by_solver.values()]
    for entry in best:
        races = [_race(entry, rival) for rival in best if rival is not entry]
        if lost := [race for race in races if race is not None]:
            _ratio, message, cases = max(lost)
            yield Conclusion("slower", entry.solver, message, cases)


def _race(entry: Entry, rival: Entry) -> tuple[float, str, tuple[str, ...]] | None:
    """If the entry is clearly slower, return the ratio of times, a message and the cases."""
    both = [
        (a, b)
        for a, b in zip(entry.run.cases, rival.run.cases, strict=True)
        if a.passed and b.passed
    ]
    if not both or len(both) < MOSTLY_RIGHT * _given([rival]):
        return None
    own, theirs = (sum(result.seconds for result in side) for side in zip(*both, strict=True))
    start_up = 0.0
    # Its quickest case may be only the time to start the process.
    if entry.is_command and len(both) > 1:
        start_up = min(a.seconds for a, _ in both) * len(both)
    if not 0 < SLOWER * (theirs + start_up) <= own:
        return None
    subject = f"At {entry.setting_text} it" if entry.setting else "It"
    names = _names([result for result, _ in both])
    where = f" on the {len(names)} cases that both pass" if len(names) > 1 else f" on {names[0]}"
    included = ", start-up included" if entry.is_command else ""
    ratio = f"{own / theirs:.1f}" if own < 10 * theirs else f"{own / theirs:,.0f}"
    message = (
        f"{subject} takes {ratio} times as long as {rival.label}{where}: "
        f"{own:.2g} s against {theirs:.2g} s{included}."
    )
    return own / theirs, message, names


def _at(entries: Sequence[Entry]) -> str:
    """Return text such as " at tol=0.1, tol=0.001", or "" if there is no sweep."""
    settings = ", ".join(dict.fromkeys(entry.setting_text for entry in entries))
    return f" at {settings}" if settings else ""


def _on(results: Sequence[CaseResult], entries: Sequence[Entry]) -> str:
    """Return text such as " on 3 of 40 cases", or "" if there is only one case."""
    given = _given(entries)
    return f" on {len(results)} of {given} cases" if given > 1 else ""


def _given(entries: Sequence[Entry]) -> int:
    each_case = zip(*(entry.run.cases for entry in entries), strict=True)
    return sum(any(result.status != "skipped" for result in alike) for alike in each_case)


def _findings(results: Sequence[CaseResult]) -> str:
    counts = Counter(result.code for result in results).most_common(2)
    codes = [f"{code} ({count})" if len(results) > 1 else code for code, count in counts]
    return f"The check finds {' and '.join(codes)}."


def _names(results: Sequence[CaseResult]) -> tuple[str, ...]:
    return tuple(result.name for result in results)
