"""Find out why an SMO step went wrong: through E_i − E_j, η, L or H, or the formula that uses them.

`pair.py` explains the symbols.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.bounds import bounds_in, wrong_bounds
from validation.watching.rules.curvature import wrong_eta
from validation.watching.rules.errors import errors_in, gives_gap, wrong_errors
from validation.watching.rules.events import Event
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.multipliers import Step
from validation.watching.rules.pair import Pair
from validation.watching.rules.tolerances import WRONG, among, is_telling, same
from validation.watching.rules.watch import at, show


@dataclass(frozen=True)
class Working:
    """The statements that worked out one pair step. The `roots` are its writes to α."""

    flow: Flow
    pair: Pair
    roots: list[Event]
    previous: Step | None  # the last step that moved α

    @cached_property
    def events(self) -> list[Event]:
        return sorted(self.flow.behind(self.roots), key=lambda event: event.time)

    @cached_property
    def division(self) -> Event | None:
        """Return the statement that is meant to divide E_i − E_j by η."""
        flow, pair = self.flow, self.pair

        def likeness(event: Event) -> tuple[bool, bool]:
            below = [n.value for n in flow.inputs(event) if n.use.path in event.statement.divisors]
            return among(pair.eta, below, WRONG), gives_gap(errors_in(flow, pair, event), pair)

        nearest = flow.behind(self.roots, tests=False)
        dividing = [event for event in nearest if event.statement.divisors]
        # After `if a > H: a = H`, α no longer comes from the division. Only the test does.
        dividing += [e for e in self.events if e.statement.divisors and likeness(e)[0]]
        if dividing:
            return max(dividing, key=likeness)
        for event in (*nearest, *self.events):
            inputs = flow.inputs(event)
            if among(pair.eta, (n.value for n in inputs)) and gives_gap(inputs, pair):
                return event
        return None

    @cached_property
    def errors(self) -> list[Number]:
        return errors_in(self.flow, self.pair, self.division) if self.division else []

    def wrong_inputs(self, is_harmful: bool) -> list[Finding]:
        """Check η and then the errors. A wrong kernel makes both wrong, and η shows it best."""
        flow, pair = self.flow, self.pair
        if self.division is None:  # With a wrong η, a test may have skipped the division.
            tested = (flow.inputs(event) for event in self.events if event.statement.branches)
            etas = [one for one in tested if len(one) == 1 and is_telling(one[0].value)]
            found = (wrong_eta(flow, pair, eta, is_harmful=False) for eta in etas)
            return next(filter(None, found), [])
        below = self.division.statement.divisors
        divisors = [number for number in flow.inputs(self.division) if number.use.path in below]
        return wrong_eta(flow, pair, divisors, is_harmful) or wrong_errors(
            flow, pair, self.errors, self.previous
        )

    @cached_property
    def unclipped(self) -> tuple[Pair, Number] | None:
        """Look for the right α_j before clipping. Return the pair with that row as j, and α_j."""
        for number in (one for event in self.events for one in self.flow.outputs(event)):
            for pair in (self.pair, self.pair.swapped):
                is_row = number.cell[:1] in ((), (pair.j,)) or number.use.shape != (self.flow.n,)
                is_in_time = self.division is None or number.reader.time >= self.division.time
                if is_row and is_in_time and same(number.value, pair.target):
                    return pair, number
        return None

    @cached_property
    def clippings(self) -> list[Event]:
        """Return the events that read the unclipped α_j, and so may compare it with L and H."""
        if self.unclipped is None:
            return [self.division] if self.division else []
        _, target = self.unclipped
        return [
            event
            for event in self.events
            if event.time >= target.reader.time
            for number in self.flow.inputs(event)
            if number.use.slot == target.use.slot or number.value == target.value
        ]

    def wrong_ends(self) -> list[Finding]:
        """If we do not know which row is j, blame a line only if it is wrong either way."""
        found = [
            wrong_bounds(pair, bounds_in(self.flow, pair, self.clippings)) for pair in self.pairs
        ]
        fewest, most = sorted((found[0], found[-1]), key=len)
        return [one for one in fewest if one.line in [other.line for other in most]]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Return the pair with the clipped row as j. If that row is unknown, return both orders."""
        if self.unclipped is not None:
            return [self.unclipped[0]]
        both = [self.pair, self.pair.swapped]
        added = self.flow.inputs(self.division) if self.division else []
        cells = {
            copy.cell
            for number in added
            for copy in self.flow.copies(number)
            if np.array_equal(np.abs(copy.use.value), np.abs(self.pair.alpha))
        }
        return [pair for pair in both if cells == {(pair.j,)}] or both

    @cached_property
    def proposal(self) -> tuple[Pair, float] | None:
        """Return the pair and the solver's new α_j, if the division adds to the old α_j."""
        if (division := self.division) is None:
            return None
        statement = division.statement
        above_or_below = [*statement.dividends, *statement.divisors]
        added = [n for n in self.flow.inputs(division) if n.use.path not in above_or_below]
        named = [use.value for use in division.reads if type(use.value) is int]
        # Both rows' old α may be equal. The label beside the errors, if there is one, is y_j.
        inputs, y = self.flow.inputs(division), self.pair.dual.y
        labels = [n.value for n in inputs if self.flow.is_label(n, y) and not n.cell]
        pairs = [
            pair
            for pair in self.pairs
            if any(n.value == pair.alpha[pair.j] for n in added)
            and pair.j in (division.filled_rows or self.pair.rows)
        ]
        pairs.sort(key=lambda p: (p.j not in named, p.dual.y[p.j] not in labels[:1]))
        for pair in pairs:
            for number in self.flow.outputs(division):
                if number.cell in ((), (pair.j,)):
                    return pair, number.value
        return None


def wrong_formula(event: Event, pair: Pair, had: float) -> Finding:
    i, j = pair.i + 1, pair.j + 1
    message = (
        f"This takes α_{j} from {show(pair.alpha[pair.j])} to {show(had)}. Before clipping it "
        f"should be α_{j} + y_{j}(E_{i} − E_{j})/η = {show(pair.target)}, with y_{j} = "
        f"{pair.dual.y[pair.j]:+.0f}, the true E_{i} − E_{j} = {show(pair.gap)} and "
        f"η = {show(pair.eta)}."
    )
    return at(event, "wrong-step", message, pair.rows, had=had, right=pair.target)
