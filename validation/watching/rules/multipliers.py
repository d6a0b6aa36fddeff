"""Find α among a solver's variables, and cut its changes into steps.

α is the vector that has one number for each row, and changes in two rows at a time, by the amounts
that SMO's formulas give. If a solver has no such vector, the rules for SMO are not applied to it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from validation.watching.rules.events import Event, Use
from validation.watching.rules.flow import Flow
from validation.watching.rules.pair import Pair
from validation.watching.rules.tolerances import WRONG, all_same, among, is_telling, same, wrong
from validation.watching.rules.watch import Watch, show

_SAMPLE = 12  # This many steps of each run are searched for signs of SMO.
_MOST_STARTS = 3  # a vector that is created anew more often than this is not α
_NEXT_TO = 4  # two writes at most this many events apart are one step, as in `for k in (i, j)`

Write = tuple[Event, Use]


@dataclass(frozen=True, eq=False)
class Step:
    """The writes to α in one iteration of a loop."""

    watch: Watch
    writes: list[Write]
    held: np.ndarray  # the value of the variable before these writes
    factor: np.ndarray  # α is the variable times this
    since: int  # the time at which the last step that changed α ended

    @cached_property
    def before(self) -> np.ndarray:
        return self.held * self.factor

    @cached_property
    def after(self) -> np.ndarray:
        return self.writes[-1][1].value * self.factor

    @cached_property
    def moved(self) -> list[int]:
        """Return the rows that changed, the largest change first. Ignore a tiny third change."""
        if self.writes[-1][1].value is self.held:  # equal contents are one object in a history
            return []
        change = np.nan_to_num(np.abs(self.after - self.before), nan=np.inf)
        rows = [int(k) for k in np.argsort(-change, kind="stable") if change[k] > 0]
        return rows[:2] + [k for k in rows[2:] if change[k] > WRONG]

    @property
    def start(self) -> int:
        first = self.writes[0][0]
        return first.lap.start if first.lap else first.time

    @property
    def end(self) -> int:
        last = self.writes[-1][0]
        return last.lap.end if last.lap else last.time

    @property
    def imbalance(self) -> float:
        return float(self.watch.dual.y @ (self.after - self.before))

    @cached_property
    def harm(self) -> tuple[str, str] | None:
        """Return a code and a message if the step broke a constraint or lowered the objective."""
        dual, after = self.watch.dual, self.after
        for k in self.moved:
            if not -WRONG <= after[k] <= dual.C[k] * (1 + WRONG) or not np.isfinite(after[k]):
                box = f"[0, {show(dual.C[k])}]"
                return "left-box", f"α_{k + 1} ends at {show(after[k])}, outside {box}."
        if wrong(self.imbalance, 0):
            return "unpaired-step", f"The step changes Σ yα by {show(self.imbalance)}."
        old, new = dual.W(self.before), dual.W(after)
        if new < old and not same(new, old, WRONG / 10):
            return "dual-fell", f"The dual objective falls from {show(old)} to {show(new)}."
        return None

    @cached_property
    def pair(self) -> Pair | None:
        """Return the step's two rows. If only one α moved, the other row is found from indexes."""
        rows = self.moved
        if len(rows) == 1:
            named = (self.flow(rows).rows_named(event) for event, _ in self.writes)
            rows = next((both for both in named if len(both) == 2 and rows[0] in both), [])
        return Pair(self.watch.dual, self.before, *rows) if len(rows) == 2 else None

    def flow(self, rows: Sequence[int]) -> Flow:
        return Flow(self.watch.history, self.watch.dual.n, rows, self.since)

    def writes_to(self, row: int) -> list[Write]:
        found, last = [], self.held
        for event, use in self.writes:
            if row in event.filled_rows or use.value[row] != last[row]:
                found.append((event, use))
            last = use.value
        return found


@dataclass(frozen=True, eq=False)
class Track:
    """All the changes of α in one run."""

    start: Write
    steps: list[Step]
    arrays: set[int]  # the ids of the arrays that have held α
    factor: np.ndarray

    @property
    def last(self) -> np.ndarray:
        return self.steps[-1].after if self.steps else self.start[1].value * self.factor


class _Evidence(NamedTuple):
    """The signs that a step was an SMO's."""

    is_exact: bool  # An α moved to exactly the value that SMO's formula gives.
    uses_pair: bool  # The step was not exact, but used the pair's η, kernel values or E_i − E_j.


def find_alpha(watches: Sequence[Watch]) -> dict[Watch, Track]:
    """Return the changes of α in each run. α is the variable that shows the most signs of SMO."""
    tracks: dict[Any, dict[Watch, Track]] = defaultdict(dict)
    for watch in watches:
        for writes, arrays in _vectors(watch):
            for reading, factor in _readings(watch):
                if track := _track(watch, writes, arrays, factor):
                    event, use = track.start
                    tracks[event.statement.place, use.path, reading].setdefault(watch, track)
    ranked = [
        (rank, found)
        for (_, _, reading), found in tracks.items()
        if (rank := _likeness([t for w, t in found.items() if w.is_generic], reading == "α"))
    ]
    return max(ranked, key=lambda one: one[0], default=((), {}))[1]


def _likeness(tracks: list[Track], is_plain: bool) -> tuple[int, ...]:
    """A key for sorting: the larger, the more it looks like α. It is empty if it cannot be α.

    The variable may hold α itself (`is_plain`), y·α, and so on. If the solver has a wrong sign, its
    first step looks right under one of the other meanings. So we choose another meaning only if no
    step then breaks a rule, or if later steps or the answer agree with that meaning.
    """
    if not all(map(_may_be_alpha, tracks)):
        return ()
    steps: list[Step] = []
    signs: list[_Evidence] = []
    right_later = answers = 0
    for track in tracks:
        answer = track.steps[0].watch.alpha
        is_answer = answer is not None and all_same(track.last, answer, WRONG)
        if is_answer:
            answers += 1
        sample = list(islice((step for step in track.steps if step.moved), _SAMPLE))
        own = [_evidence(step, is_answer) for step in sample]
        first_harm = next((k for k, step in enumerate(sample) if step.harm), len(sample))
        right_later += sum(sign.is_exact for sign in own[1:first_harm])
        steps += sample
        signs += own
    if sum(map(any, signs)) < max(2, len(signs) / 8):
        return ()
    is_harmless = len(steps) > len(tracks) and not any(step.harm for step in steps)
    exact, using = sum(sign.is_exact for sign in signs), sum(sign.uses_pair for sign in signs)
    return is_harmless, right_later, answers, is_plain, exact, using


def _may_be_alpha(track: Track) -> bool:
    moves_pairs = all(len(step.moved) <= 2 for step in track.steps)
    return moves_pairs and not (track.steps[0].before.min() < -WRONG or _belies_answer(track))


def _vectors(watch: Watch) -> Iterator[tuple[list[Write], set[int]]]:
    """Yield the writes to each vector, and its arrays. One vector may have several names."""
    shape = (watch.dual.n,)
    leader: dict[Any, Any] = {}

    def lead(key: Any) -> Any:
        while (up := leader.setdefault(key, key)) != key:
            leader[key], key = leader[up], up
        return key

    writes = []
    for event in watch.history.events:
        for use in (*event.passed, *event.writes):
            if use.shape == shape and use.slot >= 0:
                leader[lead(("slot", use.slot))] = lead(use.array)
                if not use.is_argument and use.version and use.version.event:
                    writes.append((event, use))
    families: dict[Any, list[Write]] = defaultdict(list)
    for event, use in writes:
        assert use.version is not None
        family = families[lead(use.array)]
        if use.version.event is event or not family or family[-1][1].array != use.array:
            family.append((event, use))
    for family in families.values():
        if len(family) > 1:
            yield family, {use.array for _, use in family}


def _readings(watch: Watch) -> Iterator[tuple[Any, np.ndarray]]:
    """Yield the factors that may turn a variable into α. It may hold ±α or ±y·α, or these / C."""
    y, C = watch.dual.y, watch.problem.C
    for name, sign in (("α", y * y), ("yα", y), ("−yα", -y), ("−α", -y * y)):
        yield name, sign
        yield (name, "of C"), sign * (C if np.isfinite(C) else 1)


def _track(watch: Watch, writes: list[Write], arrays: set[int], factor: np.ndarray) -> Track | None:
    starts = [
        place
        for place, (event, use) in enumerate(writes)
        if not place or (use.path in event.statement.stores and not _reads_any(event, arrays))
    ]
    if len(starts) > _MOST_STARTS:
        return None
    # It may solve several problems, as for one class against the rest. Take the first that moves.
    spans = zip(starts, [*starts[1:], len(writes)], strict=True)
    start, *rest = next((writes[a:b] for a, b in spans if b - a > 1), writes[:1])
    steps: list[Step] = []
    held, since = start[1].value, start[0].time
    for group in _laps(rest, held):
        if group[0][0].lap is None and steps:  # Writes after the main loop are not steps.
            break
        if watch.history.is_cut_off(group[-1][0].lap):  # Half a step would look wrong.
            break
        step = Step(watch, group, held, factor, min(since, group[0][0].time - 1))
        # If the caller gave α, its first writes are half of a step whose start we did not see.
        if group[0][0].lap is None or (not steps and group[0][0].lap is start[0].lap):
            start = group[-1]
        else:
            steps.append(step)
        held, since = group[-1][1].value, since if group[-1][1].value is held else step.end
    return Track(start, steps, arrays, factor) if steps else None


def _reads_any(event: Event, arrays: set[int]) -> bool:
    return any(use.array in arrays for use in (*event.reads, *event.received))


def _laps(writes: list[Write], held: np.ndarray) -> Iterator[list[Write]]:
    group: list[Write] = []
    for event, use in writes:
        if group and event.lap is not group[-1][0].lap:
            last, value = group[-1][0], group[-1][1].value
            if event.time - last.time > _NEXT_TO or np.count_nonzero(value != held) != 1:
                yield group
                group, held = [], value
        group.append((event, use))
    if group:
        yield group


def _belies_answer(track: Track) -> bool:
    """Return True if the answer is right but this vector ends wrong. Then it cannot be α."""
    watch = track.steps[0].watch
    if watch.ending != "passed" or not watch.history.complete:
        return False
    return not same(watch.dual.W(track.last), watch.truth.objective, within=0.05)


def _evidence(step: Step, ends_as_answer: bool) -> _Evidence:
    if not np.isfinite(step.before).all():
        return _Evidence(is_exact=False, uses_pair=False)
    if _is_exact(step):
        return _Evidence(is_exact=True, uses_pair=False)
    is_balanced = len(step.moved) == 2 and not wrong(step.imbalance, 0)
    uses_pair = (is_balanced or ends_as_answer) and _uses_pair(step, is_balanced)
    return _Evidence(is_exact=False, uses_pair=uses_pair)


def _is_exact(step: Step) -> bool:
    dual = step.watch.dual
    pairs = [Pair(dual, step.before, i, j) for j in step.moved for i in range(dual.n) if i != j]
    if len(step.moved) == 2:
        pairs = [pair for pair in pairs if pair.i in step.moved]
    return any(
        is_telling(pair.move) and same(use.value[pair.j] * step.factor[pair.j], pair.target)
        for pair in pairs
        if abs(pair.move) > 10 * WRONG
        for _, use in step.writes
    )


def _uses_pair(step: Step, is_balanced: bool) -> bool:
    if (pair := step.pair) is None:
        return False
    flow = step.flow(pair.rows)
    events = flow.behind(event for event, _ in step.writes)
    held = flow.held(events)
    if is_telling(pair.eta) and among(pair.eta, (one.value for one in held)):
        return True
    picked = [one.value for one in held if not one.cell]
    if is_balanced and is_telling(pair.kernel[2]) and all(among(K, picked) for K in pair.kernel):
        return True
    is_telling_gap = is_telling(pair.gap) and abs(pair.gap) > 10 * WRONG
    return is_telling_gap and any(among(pair.gap, _numerators(flow, event)) for event in events)


def _numerators(flow: Flow, event: Event) -> list[float]:
    """Return each number in the statement's numerators, and the difference of each two."""
    paths = event.statement.dividends
    values = [one.value for one in flow.inputs(event) if one.use.path in paths]
    return [a - b for a, b in combinations([0.0, *values], 2)]
