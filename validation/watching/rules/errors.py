"""Check the errors E = f − y that an SMO step used. If one is wrong or out of date, find its line.

`pair.py` explains the symbols.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.multipliers import Step
from validation.watching.rules.pair import Dual, Pair
from validation.watching.rules.tolerances import SAME, WRONG, among, same
from validation.watching.rules.watch import at, show


def errors_in(flow: Flow, pair: Pair, division: Event) -> list[Number]:
    """Return the numbers that the statement divides by η, apart from labels.

    In a right solver these are E_i and E_j, or their difference.
    """
    paths = division.statement.dividends
    return [
        number
        for number in flow.inputs(division)
        if number.use.path in paths or (number.use.slot < 0 and not among(number.value, [pair.eta]))
        if not flow.is_label(number, pair.dual.y)
    ]


def gives_gap(numbers: list[Number], pair: Pair, within: float = WRONG) -> bool:
    """Return True if one of the numbers, or a sum or difference of two, is ±(E_i − E_j)."""
    pairs = list(combinations(numbers, 2))
    subtracted = [
        a.value - b.value
        for a, b in pairs
        if {a.use.path, b.use.path} in map(set, a.reader.statement.differences)
    ]
    sums = [a.value + sign * b.value for a, b in pairs for sign in (1, -1)]
    return among(pair.gap, subtracted or [*(number.value for number in numbers), *sums], within)


def wrong_errors(
    flow: Flow, pair: Pair, suspects: list[Number], previous: Step | None
) -> list[Finding]:
    """Report a fault if the E values that the step used do not give the true E_i − E_j.

    `previous` is the last step that moved α.
    """
    if gives_gap(suspects, pair) or not suspects:
        return []
    if previous is not None and (early := _updated_early(flow, pair, suspects, previous)):
        return early
    bs = _offsets(flow, pair, suspects, previous)
    if len(suspects) == 1:
        origin = flow.origin(suspects[0])
        terms = [n for n in flow.inputs(origin.line) if not flow.is_label(n, pair.dual.y)]
        if len(terms) == 2 and _combines(origin, terms) and not gives_gap(terms, pair):
            suspects = terms
        elif among(origin.value, (pair.F[row] + b for row in pair.rows for b in bs)):
            return []  # This error is right; the step only left out the other row's error.
        else:
            return _wrong_gap(origin, pair)
    return _wrong_one(flow, pair, suspects, bs, previous)


class _Anchor(NamedTuple):
    """One of the solver's errors that is right: it equals sign · (F[row] + b)."""

    number: Number
    row: int
    sign: int
    b: float


def _wrong_one(
    flow: Flow, pair: Pair, suspects: list[Number], bs: list[float], previous: Step | None
) -> list[Finding]:
    """If one of the two errors is right for some b, we know what the other should have been."""
    anchors = [
        _Anchor(number, row, sign, b)
        for b, number, row, sign in product(bs, suspects, pair.rows, (1, -1))
        if same(number.value, sign * (pair.F[row] + b)) and number.cell[:1] in ((), (row,))
    ]
    if not anchors and len(suspects) != 2:  # We cannot tell which two numbers are its errors.
        return []
    if not anchors:
        # Either may be wrong. The older one is the likelier, as α may have moved since.
        older, newer = sorted(suspects, key=lambda one: flow.origin(one).line.time)
        had = suspects[0].value - suspects[1].value
        what = f"{_true_gap(pair)}, but the step uses {show(newer.value)} and {show(older.value)}"
        return _blame(flow, pair, older, what, bs, previous, had=had, right=pair.gap)
    # Prefer E = f − y to y − f, and an error that was just computed to one from a cache.
    anchor = min(anchors, key=lambda one: (-one.sign, bool(flow.origin(one.number).cell)))
    other = pair.i + pair.j - anchor.row
    suspect = next((one for one in suspects[::-1] if one is not anchor.number), anchor.number)
    had, right = suspect.value, anchor.sign * (pair.F[other] + anchor.b)
    what = f"The error of row {other + 1} is {show(had)} and should be {show(right)}"
    if same(had, anchor.number.value):  # a right error, but of the other row
        top = [number for number in (suspect, anchor.number) if flow.is_fresh(number)] or [suspect]
        message = f"The errors of {pair.name} are both {show(had)}: one should be {show(right)}."
        return [at(n.line, "wrong-error", message, pair.rows, had=had, right=right) for n in top]
    return _blame(flow, pair, suspect, what, [anchor.b], previous, had=had, right=right)


def _updated_early(flow: Flow, pair: Pair, errors: list[Number], previous: Step) -> list[Finding]:
    """Look for a cache of errors that each step refreshes too early, before it writes the new α."""
    old, write = Pair(pair.dual, previous.before, *pair.rows), previous.writes[-1][0]
    cached = next((n for n in flow.copies(errors[0]) if n.cell), None)
    if cached is None or not previous.start < cached.line.time < write.time:
        return []
    reads_alpha = any(np.array_equal(use.value, previous.held) for use in cached.line.reads)
    if not reads_alpha or not gives_gap(errors, old, SAME):
        return []
    line = next((event for event in cached.line.stack() if event.call == write.call), cached.line)
    message = (
        f"This fills `{cached.use.name}` before line {write.statement.line} has written the new α. "
        f"The next step finds E_i − E_j of {pair.name} as ±{show(abs(old.gap))}, and it should be "
        f"±{show(abs(pair.gap))}."
    )
    return [at(line, "stale-error", message, pair.rows, had=old.gap, right=pair.gap)]


def _offsets(flow: Flow, pair: Pair, suspects: list[Number], previous: Step | None) -> list[float]:
    """Return the values that the solver may be using as b, the likeliest first."""
    events = flow.behind([n.line for n in suspects], tests=False)
    read = [n.value for event in events for n in flow.inputs(event) if not n.cell]
    written = [
        use.value
        for event in flow.history.events[previous.start + 1 if previous else 0 : flow.since + 1]
        for use in event.writes
        if isinstance(use.value, float)
    ]
    held = [sign * value for value in {*read, *written} for sign in (1, -1)]
    sound = [b for b in pair.dual.sound_bs(pair.alpha) if among(b, held)]
    midpoints = [-(p + q) / 2 for p, q in combinations(pair.F, 2)]
    return [*sound, *(b for b in midpoints if among(b, written)), 0.0]


def _combines(result: Number, terms: list[Number]) -> bool:
    return among(result.value, [terms[0].value - terms[1].value])


def _wrong_gap(gap: Number, pair: Pair) -> list[Finding]:
    if gap.cell:  # An entry of a cache is one error, and no difference of two.
        return []
    message = f"The step uses {show(gap.value)} from this line. {_true_gap(pair)}."
    return [at(gap.line, "wrong-error", message, pair.rows, had=gap.value, right=pair.gap)]


def _true_gap(pair: Pair) -> str:
    return f"The true E_i − E_j of {pair.name} is ±{show(abs(pair.gap))}"


def _blame(
    flow: Flow,
    pair: Pair,
    error: Number,
    what: str,
    bs: list[float],
    previous: Step | None,
    **values: float,
) -> list[Finding]:
    chain = flow.copies(error)
    cached = next((n for n in chain if n.cell and not (flow.is_fresh(n) and n.line.lap)), None)
    if cached is None:
        line = _computed_at(flow, pair.dual, pair.F, chain, bs)
        return [at(line, "wrong-error", f"{what}.", pair.rows, **values)]
    writer, source = cached.line, f"`{cached.use.name}`"
    if previous is None or writer.time > previous.start:
        line = _computed_at(flow, pair.dual, pair.F, chain, bs)
        reader = cached.reader.statement.line
        message = f"{what}. {show(error.value)} was cached in {source}, and used at line {reader}."
        found = [at(line, "wrong-error", message, pair.rows, **values)]
        if previous is None:  # The cache starts wrong, or is read before it is filled.
            message = (
                f"{what}. This reads {show(error.value)} from {source}, as line "
                f"{line.statement.line} set it."
            )
            found.append(at(cached.reader, "wrong-error", message, pair.rows, **values))
        return found
    message = (
        f"{what}. {show(error.value)} is read from {source}, where line {writer.statement.line} "
        "put it: α has moved since, and that entry was not brought up to date."
    )
    found = [at(cached.reader, "stale-error", message, pair.rows, **values)]
    # If another entry of the cache was updated, the code near that line may leave this row out.
    version = cached.use.version
    if version and version.event and version.event.time > previous.start:
        message = (
            f"This was the last write to {source} before line {cached.reader.statement.line} read "
            f"the entry of row {cached.cell[0] + 1}. That entry was not written after α last moved."
        )
        found.append(at(version.event, "stale-error", message, cached.cell[:1]))
    return found


def _computed_at(
    flow: Flow, dual: Dual, F: np.ndarray, copies: list[Number], bs: list[float]
) -> Event:
    """Return the statement to blame for a wrong error. `copies` is the result of `Flow.copies`."""
    error, y = copies[-1], dual.y
    outputs = [F[k] + y[k] + b for k in flow.rows for b in bs]
    if len(copies) > 1 and any(same(error.value, f) for f in outputs):
        return copies[-2].line  # f is right, but this line uses it as the error.
    for f in flow.inputs(error.line):
        is_f = any(same(error.value, f.value - y[k]) for k in flow.rows) and not f.cell
        if is_f and flow.is_fresh(f) and not any(same(f.value, right) for right in outputs):
            return flow.origin(f).line
    return error.line
