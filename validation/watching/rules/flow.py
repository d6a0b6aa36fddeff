"""Follow single numbers back through a run, to the statements that made them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from validation.watching.rules.events import Event, History, Use

_FEW = 4  # An array this short holds numbers of one step, such as (L, H), and not one for each row.
_MOST_EVENTS = 500  # Follow the numbers of one step back through at most this many events.


@dataclass(frozen=True, eq=False)
class Number:
    """The value of a variable, or of one cell of an array, when the event `reader` used it."""

    value: float
    use: Use
    cell: tuple[int, ...]
    reader: Event
    maker: Event | None  # The event that wrote the value. For an argument, this is the call.

    @property
    def line(self) -> Event:
        """Return the event that wrote the value or, if that is unknown, the one that read it."""
        return self.maker or self.reader


@dataclass(frozen=True)
class Flow:
    """Follows the numbers that belong to `rows`, which are some of the `n` training rows.

    A number is *fresh* if it was written after the time `since`, which is in the current step.
    """

    history: History
    n: int
    rows: Sequence[int]
    since: int = -1

    def inputs(self, event: Event) -> list[Number]:
        return self._read([*event.received, *event.reads], event)

    def outputs(self, event: Event) -> list[Number]:
        return self._numbers([*event.writes, *event.passed], event)

    def is_fresh(self, number: Number) -> bool:
        return number.maker is not None and number.maker.time > self.since

    def behind(self, roots: Iterable[Event], tests: bool = True) -> list[Event]:
        """Return `roots` and the events of this step that they depend on, the nearest first.

        A cell of an array that was written in an earlier iteration is treated as an input.
        """
        found = list(dict.fromkeys(roots))
        seen, laps = set(found), {None, *(lap for root in found for lap in root.laps())}
        for event in found:
            earlier = [
                maker
                for number in self.inputs(event)
                if (maker := number.maker) and (not number.cell or maker.lap in laps)
            ]
            if tests:
                earlier += [one for one in event.lead_up() if one.statement.kind == "test"]
            for one in earlier:
                if one.time > self.since and one not in seen and len(seen) < _MOST_EVENTS:
                    seen.add(one)
                    found.append(one)
        return found

    def held(self, events: Iterable[Event]) -> list[Number]:
        return [one for event in events for one in (*self.inputs(event), *self.outputs(event))]

    def copies(self, number: Number) -> list[Number]:
        """Follow copies back. After `a = x + 1; b = a; c = b`, the list for c is [c, b, a]."""
        chain = [number]
        while (maker := chain[-1].maker) is not None:
            uses = [use for use in maker.received if _ended(use) <= chain[-1].reader.time]
            if maker.statement.copies or (chain[-1].use.is_argument and not chain[-1].cell):
                uses += [use for use in maker.reads if use.path not in maker.statement.fills]
            equal = (one for one in self._read(uses, maker) if _equal(one.value, number.value))
            source = next((one for one in equal if all(one.use is not c.use for c in chain)), None)
            if source is None:
                break
            chain.append(source)
        return chain

    def origin(self, number: Number) -> Number:
        return self.copies(number)[-1]

    def fresh_origin(self, number: Number) -> Number:
        """Follow copies back, but only within this step. After `H = C`, the result is H, not C."""
        return next((one for one in self.copies(number)[::-1] if self.is_fresh(one)), number)

    def rests_on_kernel(self, number: Number) -> bool:
        """Return True if the number was computed from a matrix, such as X or K."""
        events = self.behind([number.line], tests=False)
        return any(len(use.shape) > 1 for event in events if event.lap for use in event.reads)

    def is_label(self, number: Number, y: np.ndarray) -> bool:
        """Return True if the number is a label, or a product of labels."""
        if abs(number.value) != 1:
            return False
        origin = self.origin(number)
        if origin.cell:
            return np.array_equal(origin.use.value, y)
        factors = [] if origin.maker is None else self.inputs(origin.maker)
        is_earlier = all(n.maker is None or n.maker.time < origin.line.time for n in factors)
        return bool(factors) and is_earlier and all(self.is_label(n, y) for n in factors)

    def rows_named(self, root: Event) -> list[int]:
        """Return the row numbers used as indexes in `root` and in the statements it depends on."""
        rows, slots = [], set()
        for event in (root, *root.lead_up()):
            is_needed = any(use.slot in slots for use in event.writes)
            if event is root or is_needed or event.statement.kind == "test":
                indices = [use for use in event.reads if self.history.is_index(use, event)]
                rows += [use.value for use in indices if 0 <= use.value < self.n]
                slots |= {use.slot for use in event.reads if use not in indices}
        return list(dict.fromkeys(rows))

    def number(self, use: Use, cell: tuple[int, ...], reader: Event) -> Number:
        version = use.version
        if not cell or version is None:
            return Number(float(use.value), use, cell, reader, use.binder)
        maker = version.event
        if version.makers is not None:
            maker = self.history.events[time] if (time := version.makers[cell]) >= 0 else None
        return Number(float(use.value[cell]), use, cell, reader, maker)

    def _read(self, uses: list[Use], event: Event) -> list[Number]:
        """Return the numbers that the event read. For `a[k]`, that is only cell k of a."""
        picked = {use: event.rows_read(use) for use in uses if len(use.shape) == 1}
        numbers = self._numbers(uses, event)
        return [n for n in numbers if not (rows := picked.get(n.use)) or n.cell[0] in rows]

    def _numbers(self, uses: list[Use], event: Event) -> list[Number]:
        return [
            self.number(use, cell, event)
            for use in uses
            if not self.history.is_index(use, event)
            for cell in self._cells(use.shape)
        ]

    def _cells(self, shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        if all(length == self.n or length <= _FEW for length in shape):
            yield from product(*(self.rows if k == self.n else range(k) for k in shape))


def _equal(a: float, b: float) -> bool:
    return a == b or (a != a and b != b)


def _ended(use: Use) -> int:
    return -1 if use.binder is None else use.binder.time
