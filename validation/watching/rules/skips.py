"""It ended, or loops, with a violating pair that it tried and skipped, or a row that it passed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.errors import computed_at, gives_gap
from validation.watching.rules.events import Event
from validation.watching.rules.explaining import Working
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.multipliers import Track
from validation.watching.rules.pair import Pair
from validation.watching.rules.tolerances import (
    AT_BOUND,
    DUST,
    PLATT_STEP,
    TEXTBOOK_STEP,
    VIOLATION,
    WRONG,
    all_same,
    among,
)
from validation.watching.rules.watch import Watch, at, show

Gates = dict[tuple[str, int], set[bool]]

_REPEATS = 5  # of one skip, to call it a loop
_MOST_TESTS = 400  # the last ones of a run are looked at


def gates_of(tracks: Iterable[Track]) -> Gates:
    """The tests that lie on the way to a step, with the outcomes that led to one."""
    gates: Gates = defaultdict(set)
    for step in (step for track in tracks for step in track.steps if len(step.moved) == 2):
        for event in step.writes[-1][0].stack():
            for test in event.lead_up():
                if test.statement.kind == "test":
                    gates[test.statement.place].add(test.outcome)
    return dict(gates)


@dataclass(frozen=True)
class _Skip:
    test: Event
    rows: tuple[int, ...]


class Standstill:
    """The end of a run that went wrong: all that followed its last pair step."""

    def __init__(self, watch: Watch, track: Track | None, gates: Gates) -> None:
        self.watch, self.gates = watch, gates
        moves = [step for step in track.steps if len(step.moved) == 2] if track else []
        self.alpha = track.last if track else np.zeros(watch.dual.n)
        self.since = moves[-1].end if moves else -1
        self.previous = moves[-1] if moves else None
        self.loops = watch.ending == "unfinished"
        self.skips = list(self._skips()) if self._is_seen(track) and self._is_short() else []

    def findings(self, explains_run: bool) -> list[Finding]:
        """A skip that the textbooks make too gets no line, unless it `explains_run`."""
        tried = [skip for skip in self.skips if len(skip.rows) == 2]
        violating = [(skip, pair) for skip in tried if (pair := self._violating(skip))]
        if not violating:
            return self._passed_row({row for skip in tried for row in skip.rows})
        tries = Counter(frozenset(skip.rows) for skip in tried)
        if self.loops:
            violating = [one for one in violating if tries[frozenset(one[0].rows)] >= _REPEATS]
        if not violating:
            return []
        skip, pair = max(reversed(violating), key=lambda o: (not _is_textbook(o[1]), abs(o[1].gap)))
        working = Working(self._flow(skip.rows), pair, [skip.test], self.previous)
        if not _is_textbook(pair) and (found := _explained(working, self.watch)):
            after = f" Line {skip.test.statement.line} then skips the pair."
            return [replace(found[0], message=found[0].message + after), *found[1:]]
        finding = self._observed(skip, pair)
        branches = skip.test.statement.branches or {}
        insists = len(tries) == 1 and len(tried) >= _REPEATS and pair.dual.n > 2
        gives_up = branches["breaks"] and skip.test.outcome and len(tried) == 1
        if not _is_textbook(pair) or insists or gives_up or explains_run:
            return [finding]
        place = f"line {finding.line} of {Path(str(finding.file)).name} (`{finding.text}`)"
        message = finding.message.replace("this line", place)
        message += " Textbook SMO skips such a pair too: it is a limit of the method, and no slip."
        return [Finding("method-limit", message, finding.values, finding.rows)]

    def _observed(self, skip: _Skip, pair: Pair) -> Finding:
        i, j = pair.i + 1, pair.j + 1
        message = (
            f"It {'keeps trying' if self.loops else 'ended after trying'} {pair.name}, which "
            f"violate the optimality conditions by {show(abs(pair.gap))}, and this line "
            f"{'skips' if self.loops else 'skipped'} them. Their η is "
            f"{show(0 if pair.is_flat else pair.eta)}, and the step would move α_{i} and α_{j} by "
            f"{show(pair.length)}."
        )
        values = {"violation": abs(pair.gap), "eta": pair.eta, "step": pair.length}
        return at(skip.test, "skipped-pair", message, pair.rows, **values)

    def _flow(self, rows: Iterable[int]) -> Flow:
        return Flow(self.watch.history, self.watch.dual.n, list(rows), self.since)

    def _is_seen(self, track: Track | None) -> bool:
        """Whether the α that we have is the one that the solver stopped at."""
        watch, answer = self.watch, self.watch.answer
        if self.loops:
            return bool(np.isfinite(self.alpha).all())
        if watch.ending != "failed" or answer is None:
            return False
        if watch.alpha is not None:
            return all_same(watch.alpha, self.alpha)
        if track is None:
            return answer.w is not None and not answer.w.any()
        return watch.history.complete

    def _is_short(self) -> bool:
        """Whether α is not optimal, even if what is within rounding of a bound counts as at it."""
        least, most = self.watch.dual.b_range(self.alpha, AT_BOUND * np.abs(self.alpha).max())
        return least - most > VIOLATION

    def _skips(self) -> Iterator[_Skip]:
        """The last test of each try, if it turned away from a step."""
        last: dict[object, Event] = {}
        for event in self.watch.history.events:
            if event.time > self.since and event.statement.branches and self._turns_away(event):
                last[event.call, event.lap] = event
        tests = list(last.values())[-_MOST_TESTS:]
        outer = {caller for test in tests if test.caller for caller in test.caller.stack()}
        flow = self._flow(range(self.watch.dual.n))
        examples = {test.statement: test for test in tests}
        known = {line for line, t in examples.items() if self.gates or self._reads_zeros(flow, t)}
        for test in tests:
            inputs = [] if test in outer else flow.inputs(test)
            is_counting = any(map(_is_counter, inputs))
            if inputs and not is_counting and test.statement in known:
                yield _Skip(test, tuple(flow.rows_named(test)))

    def _turns_away(self, test: Event) -> bool:
        if self.gates:
            return test.outcome not in self.gates.get(test.statement.place, {True, False})
        branches = test.statement.branches or {}
        first, last = branches["body"]
        return branches["gives_up"][test.outcome] or (not test.outcome and last - first > 2)

    def _reads_zeros(self, flow: Flow, test: Event) -> bool:
        """With no step to know α by, a solver that has not ended must at least hold it as 0."""
        uses = (use for event in flow.behind([test]) for use in event.reads)
        return not self.loops or any(u.shape == (flow.n,) and not u.value.any() for u in uses)

    def _violating(self, skip: _Skip) -> Pair | None:
        pair = Pair(self.watch.dual, self.alpha, *skip.rows)
        is_rounding = not pair.length > DUST * np.abs(self.alpha).max()
        if not abs(pair.gap) > VIOLATION or is_rounding:
            return None
        inputs = self._flow(skip.rows).inputs(skip.test)
        is_tolerance = gives_gap(inputs, pair) and self._tolerates([skip.test], abs(pair.gap) / 2)
        return None if is_tolerance else pair

    def _tolerates(self, tests: list[Event], violation: float) -> bool:
        """Whether they have a tolerance that large: a loose one is the user's to choose."""
        flow = self._flow(())
        settings = [n.value for t in tests for n in flow.inputs(t) if _is_setting(flow, n)]
        settings += [c for t in tests for c in t.statement.constants if isinstance(c, float)]
        C = self.watch.problem.C
        return any(violation <= value * (1 + WRONG) and value != C for value in settings)

    def _passed_row(self, tried: set[int]) -> list[Finding]:
        """A row that breaks the KKT conditions by the solver's own numbers, and gets no step."""
        watch, dual = self.watch, self.watch.dual
        b = None if watch.answer is None else watch.answer.b
        if self.loops or not watch.is_generic or b is None:
            return []
        E = dual.F(self.alpha) + b
        for skip in self.skips:
            if len(skip.rows) != 1 or (k := skip.rows[0]) in tried:
                continue
            r, a = dual.y[k] * E[k], self.alpha[k]
            violation = max(-r if a < dual.C[k] - WRONG else 0, r if a > WRONG else 0)
            if not violation > VIOLATION or self._tolerates([skip.test], violation):
                continue
            wanted = "0" if dual.free(self.alpha)[k] else "at most 0" if a > WRONG else "at least 0"
            message = (
                f"It ended after this line passed over row {k + 1}, which violates the KKT "
                f"conditions: y·E is {show(r)}, and with α = {show(a)} it should be {wanted}."
            )
            flow = self._flow([k])
            inputs = flow.inputs(skip.test)
            if among(E[k], (number.value for number in inputs)):
                return [at(skip.test, "skipped-row", message, [k], had=r, right=0)]
            errors = [
                n for n in inputs if not n.cell and flow.is_fresh(n) and flow.rests_on_kernel(n)
            ]
            if len(errors) == 1 and not self.alpha.any():
                error = _unlabelled(flow, errors[0])
                line = computed_at(flow, dual, E - b, flow.copies(error), [b])
                message = (
                    f"The error of row {k + 1} is {show(error.value)} and should be {show(E[k])}. "
                    f"Line {skip.test.statement.line} then passes over the row; no α ever moves."
                )
                return [at(line, "wrong-error", message, [k], had=error.value, right=E[k])]
        return []


def _unlabelled(flow: Flow, number: Number) -> Number:
    """Of y·E, it is E."""
    factors = [n for n in flow.inputs(number.line) if not n.cell and among(n.value, [number.value])]
    return factors[0] if len(factors) == 1 else number


def _is_counter(number: Number) -> bool:
    """A test of one may end the run because time is up, whatever else it reads."""
    maker = number.maker
    if type(number.use.value) is not int or maker is None:
        return False
    # An α that is clipped to the integer 0 is made from itself too, but from a float.
    counts = any(use.slot == number.use.slot and type(use.value) is int for use in maker.reads)
    return counts or maker.statement.kind == "loop"


def _is_setting(flow: Flow, number: Number) -> bool:
    """Whether it was there before any loop began."""
    maker = flow.origin(number).maker
    return not number.cell and (maker is None or maker.lap is None)


def _is_textbook(pair: Pair) -> bool:
    """Whether the simplified SMO or Platt's would skip it too."""
    small = max(TEXTBOOK_STEP, PLATT_STEP * max(pair.alpha[list(pair.rows)]))
    return pair.is_flat or pair.length < small


def _explained(working: Working, watch: Watch) -> list[Finding]:
    """A wrong number that made a good step look like none."""
    if not watch.is_generic:
        return working.wrong_ends_in(working.roots) if watch.is_well_scaled else []
    return (
        working.wrong_inputs(is_harmful=False)
        or working.wrong_ends_in(working.roots)
        or working.wrong_ends()
        or working.wrong_way()
    )
