"""Turn a recorded run into events. An event is one execution of one statement.

Each number that an event reads is linked to the event that wrote it. A `Path` is a variable's name
in parts, such as ("self", "alpha").
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

Path = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Statement:
    """One statement of the source. For `if`, `for` and `while`, this leaves out the body."""

    number: int
    file: str
    line: int
    text: str
    kind: str  # "test" for an `if`, "loop", or "other"
    function: int  # the line of its `def`
    loop: tuple[int, int] | None  # the first and last lines of the loop that it is in
    loads: list[Path]
    stores: list[Path]  # the a in `a = …`
    fills: list[Path]  # the a in `a[k] = …`
    filled_at: list[Path]  # the k in `a[k] = …`
    indices: list[Path]  # every variable that is used inside [ ]
    picks: list[tuple[Path, Path]]  # (a, k) for each a[k], and (a, ()) for any other mention of a
    dividends: list[Path]
    divisors: list[Path]
    differences: list[tuple[Path, Path]]  # a − b, a[k] − b or a[k] − b[k]
    calls: bool
    copies: bool  # True if the statement only copies numbers, and computes none
    # This is None unless the statement is an `if`. "body" has the first and last lines of its body.
    # "otherwise" is the line that runs if the test is false. "gives_up" says, for False and for
    # True, whether that outcome leaves the step early or skips a write to an array.
    branches: dict[str, Any] | None

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line


@dataclass(eq=False)
class Lap:
    """One iteration of a loop."""

    loop: object  # All iterations of one loop, in one call, have the same value here.
    outer: Lap | None
    start: int  # the time of the last event before it
    end: int = 0  # the time of its last event


@dataclass(frozen=True, eq=False)
class Version:
    """An array's contents from one write to the next."""

    value: Any
    event: Event | None  # None if nothing was seen to write it
    makers: Any  # The time of each cell's last write, or −1. None means that `event` wrote all.
    is_view: bool = False  # True if the array changed although no statement wrote to it.


@dataclass(eq=False, slots=True)
class Use:
    """A variable as an event read or wrote it."""

    path: Path
    slot: int  # This number identifies the variable, within its call or object.
    array: int  # This number identifies the array or list. It is 0 for a plain number.
    value: Any  # an int, a float, or an array without axes of length 1
    binder: Event | None = None  # The event that assigned this number or array to the variable.
    is_argument: bool = False  # True if `binder` is a call that passed the value as an argument.
    version: Version | None = None

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.value, "shape", ())


@dataclass(eq=False)
class Event:
    statement: Statement
    time: int  # Its position in the history. A call comes after the statements that it ran.
    call: int  # All events of one call of a function have the same number here.
    reads: list[Use]
    writes: list[Use]
    caller: Event | None = None
    previous: Event | None = None  # in the same call
    next: Event | None = None
    lap: Lap | None = None  # The current iteration of the innermost loop, which may be a caller's.
    passed: list[Use] = field(default_factory=list)  # the arguments of the functions that it called
    received: list[Use] = field(default_factory=list)  # the results of those functions

    def stack(self) -> Iterator[Event]:
        event: Event | None = self
        while event is not None:
            yield event
            event = event.caller

    def laps(self) -> Iterator[Lap]:
        lap = self.lap
        while lap is not None:
            yield lap
            lap = lap.outer

    def lead_up(self) -> Iterator[Event]:
        """Yield the earlier events of this call, backwards. Skip inner loops and old iterations."""
        line, event = self.statement.line, self.previous
        while event is not None:
            loop = event.statement.loop
            if event.statement.line < line and (not loop or self.statement.line <= loop[1]):
                line = event.statement.line
                yield event
            if self.statement.loop and line <= self.statement.loop[0]:
                return
            event = event.previous

    @cached_property
    def outcome(self) -> bool:
        """For an `if`, return True if its condition was true."""
        branches = self.statement.branches or {}
        first, last = branches["body"]
        if self.next is None:
            return first == self.statement.line
        if first == self.statement.line and branches["otherwise"]:  # as in `if a: continue`
            return self.next.statement.line != branches["otherwise"]
        return first <= self.next.statement.line <= last

    def rows_read(self, vector: Use) -> set[int] | None:
        """Return the rows k that are read as `vector[k]`; None if it is read in any other way."""
        path, rows = vector.path, {use.path: use.value for use in self.reads if not use.array}
        picks = [pick for pick in self.statement.picks if pick[0][: len(path)] == path]
        is_plain = all(a == path and type(rows.get(k)) is int for a, k in picks)
        return {rows[k] % len(vector.value) for _, k in picks} if picks and is_plain else None

    @cached_property
    def filled_rows(self) -> set[int]:
        at = self.statement.filled_at
        return {use.value for use in self.reads if use.path in at and type(use.value) is int}


class History:
    """All the events of a record, in the order of their ends."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.complete: bool = record["complete"]
        self._values = [_value(value) for value in record["values"]]
        statements = [Statement(**fields) for fields in record["statements"]]
        self._indices: dict[tuple[str, int], set[Path]] = defaultdict(set)
        for statement in statements:
            self._indices[statement.file, statement.function].update(statement.indices)
        self._slots: dict[int, Use] = {}
        self._arrays: dict[int, Version] = {}
        self._latest: dict[int, Event] = {}
        self._laps: dict[tuple[int, tuple[int, int]], Lap] = {}

        executed = [event for event in record["events"] if event[1] >= 0]
        by_number = {
            number: Event(statements[statement], time, call, self._uses(reads), self._uses(writes))
            for time, (number, statement, call, _, reads, writes) in enumerate(executed)
        }
        self.events = list(by_number.values())
        self._last_finished = len(self.events) - 1 - record["cut_short"]
        # Events are numbered as they start, and listed as they end. A statement reads at its
        # start and writes at its end, and the functions that it calls run in between.
        callers = {number: by_number.get(caller) for number, _, _, caller, *_ in record["events"]}
        started = 0
        for number, _, _, _, _, writes in record["events"]:
            for earlier in range(started + 1, number + 1):
                if earlier in by_number:
                    self._start(by_number[earlier], callers[earlier])
            started = max(started, number)
            if number in by_number:
                self._end(by_number[number])
            else:
                self._pass(callers[number], self._uses(writes))
        self.qps = [
            (by_number[number], {name: use and self._uses([use])[0] for name, use in parts.items()})
            for number, parts in record["qps"]
            if number in by_number
        ]

    def is_cut_off(self, lap: Lap | None) -> bool:
        """Return True if the recording stopped during this iteration."""
        return not self.complete and lap is not None and lap.end >= self._last_finished

    def is_index(self, use: Use, event: Event) -> bool:
        """Return True if the variable is a whole number that its function uses as an index."""
        statement = event.statement
        return (
            type(use.value) is int and use.path in self._indices[statement.file, statement.function]
        )

    def arrays(self) -> Iterator[np.ndarray]:
        return (value for value in self._values if isinstance(value, np.ndarray))

    def _uses(self, recorded: list[Any]) -> list[Use]:
        return [
            Use(path, slot, array, self._values[value]) for path, slot, array, value in recorded
        ]

    def _start(self, event: Event, caller: Event | None) -> None:
        event.caller, event.previous = caller, self._latest.get(event.call)
        self._latest[event.call] = event
        if event.previous is not None:
            event.previous.next = event
        event.lap = self._lap(event)
        for use in event.reads:
            if bound := self._slots.get(use.slot):
                use.binder, use.is_argument = bound.binder, bound.is_argument
            use.version = self._version(use, None)

    def _lap(self, event: Event) -> Lap | None:
        statement, previous = event.statement, event.previous
        if statement.loop is None:
            return event.caller.lap if event.caller else None
        key = event.call, statement.loop
        if previous is not None and previous.statement.line == statement.loop[0]:
            self._laps[key] = Lap(key, previous.lap, previous.time)
        elif key not in self._laps:  # before Python 3.10, `while True:` is no event
            self._laps[key] = (
                Lap(key, previous.lap, previous.time) if previous else Lap(key, None, 0)
            )
        elif previous and previous.statement.line > statement.line and statement.kind != "loop":
            self._laps[key] = Lap(key, self._laps[key].outer, previous.time)
        return self._laps[key]

    def _end(self, event: Event) -> None:
        for lap in event.laps():
            lap.end = event.time
        # A 1 × 1 array that changed while it was only read is a view of what was written.
        named = {*event.statement.stores, *event.statement.fills}
        event.writes = [
            use for use in event.writes if use.shape or use.slot < 0 or use.path in named
        ]
        for use in event.writes:
            use.binder, use.version = event, self._version(use, event)
            bound = self._slots.get(use.slot)
            if use.slot < 0 and event.caller is not None:
                event.caller.received.append(use)
            elif not (use.shape and bound and bound.array == use.array):
                self._slots[use.slot] = use

    def _pass(self, caller: Event | None, arguments: list[Use]) -> None:
        for use in arguments:
            use.binder, use.is_argument, use.version = caller, True, self._version(use, caller)
            self._slots[use.slot] = use
        if caller is not None:
            caller.passed += arguments

    def _version(self, use: Use, writer: Event | None) -> Version | None:
        if not use.array:
            return None
        last = self._arrays.get(use.array)
        is_filled = (
            writer is not None and not use.is_argument and use.path in writer.statement.fills
        )
        if last is None or last.value is not use.value or is_filled:
            self._arrays[use.array] = _next_version(last, use.value, writer, is_filled)
        return self._arrays[use.array]


def _next_version(last: Version | None, value: Any, writer: Event | None, filled: bool) -> Version:
    if last is None or not np.ndim(value) or np.shape(last.value) != value.shape:
        return Version(value, writer, None, is_view=last is not None and writer is None)
    is_written = (value != last.value) & ((value == value) | (last.value == last.value))
    rows = writer.filled_rows if writer and filled else set()
    if len(rows) == 1 and 0 <= min(rows) < len(value):  # A write counts even if the value is equal.
        is_written[min(rows)] = True
    makers = _time(last.event) if last.makers is None else last.makers
    makers = np.where(is_written, _time(writer), makers)
    return Version(value, writer, makers, is_view=writer is None)


def _time(event: Event | None) -> int:
    return -1 if event is None else event.time


def _value(recorded: Any) -> Any:
    if not isinstance(recorded, tuple | list):
        return recorded
    shape, cells = recorded
    return cells[0] if len(cells) == 1 else np.reshape(cells, shape).squeeze()
