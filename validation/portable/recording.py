"""Record a solver's run: for each statement of its own files, the numbers read and written.

Nothing is judged here. `validation.watching.rules.events` reads the record. An "event" is one run
of one statement. A "use" is one variable that it reads or writes; see `Recorder._noted`.
"""

from __future__ import annotations

import os
import sys
import time
from types import FrameType, MemberDescriptorType
from typing import Any

import numpy as np

from .errors import is_users_file
from .snapshots import plain, snapshot
from .statements import statements_of

_ABSENT = object()
_QP_PARTS = ("P", "q", "G", "h", "A", "b")  # the parameters of cvxopt's qp and coneqp
_CONEPROG = os.path.join("cvxopt", "coneprog.py")
_MAX_MEMBERS = 12  # a longer returned tuple or dictionary is not split


class Unfinished(BaseException):
    """The time is up. It is not an Exception, so that `except Exception` does not catch it."""


class _Call:
    """One call of one of the user's functions, and the statement that it is at."""

    def __init__(self, number: int, frame: FrameType, lines: dict[int, Any]) -> None:
        self.number, self.frame, self.lines = number, frame, lines
        self.statement: Any = None
        self.event = self.caller = -1
        self.line = 0
        self.reads: list[Any] = []


class Recorder:
    """Records a run inside a `with` block, and then restores the earlier trace function.

    It records at most `statements` statements, and then lets the solver run for `patience` more
    seconds. The whole run is limited to `seconds`. `module` is the solver's module: its package is
    recorded even if it is an installed library.
    """

    def __init__(self, module: str, statements: int, patience: float, seconds: float) -> None:
        home = sys.modules.get(module.partition(".")[0])
        folders = tuple(folder + os.sep for folder in getattr(home, "__path__", ()))
        self._home = (*folders, getattr(home, "__file__", None) or os.sep * 2)
        self._most, self._patience, self._seconds = statements, patience, seconds
        self._files: dict[str, dict[int, Any]] = {}
        self._calls: dict[FrameType, _Call] = {}
        self._stack: list[_Call] = []
        self._statements: list[Any] = []
        self._slots: dict[tuple[Any, str], int] = {}
        self._values: dict[Any, int] = {}
        self._objects: dict[int, Any] = {}  # kept alive, so that Python does not reuse their ids
        self._events: list[Any] = []
        self._qps: list[Any] = []
        self._started = 0
        self._complete = True

    def __enter__(self) -> Recorder:
        self._deadline = time.monotonic() + self._seconds
        self._before = sys.gettrace()
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        undisturbed = sys.gettrace() == self._on_call
        sys.settrace(self._before)
        self._complete &= undisturbed

    def record(self) -> dict[str, Any]:
        """Return the record as plain data. `complete` is true if it reaches the solver's end."""
        cut_short: list[Any] = [
            (call.event, call.statement["number"], call.number, call.caller, call.reads, [])
            for call in reversed(self._stack)
            if call.statement is not None
        ]
        return {
            "statements": self._statements,
            "values": [plain(value) for _, value in self._values],
            "events": self._events + cut_short,
            "qps": self._qps,
            "complete": self._complete,
            "cut_short": len(cut_short),
        }

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        file = code.co_filename
        if file not in self._files:
            is_own = is_users_file(file) or file.startswith(self._home)
            self._files[file] = statements_of(file) if is_own else {}
        if file.endswith(_CONEPROG) and self._complete and self._stack:
            self._note_qp(frame)
        # A comprehension or a lambda is a part of the statement that holds or calls it.
        if not self._files[file] or code.co_name.startswith("<"):
            return None
        if self._complete:
            self._enter(frame)
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, returned: Any) -> Any:
        if time.monotonic() > self._deadline:
            raise Unfinished
        if not self._complete:
            return self._on_line
        call = self._calls[frame]
        if event == "return":
            self._finish(call, returned)
            self._stack.pop()
        elif event == "line":
            statement = call.lines.get(frame.f_lineno)
            # Python reports the lines of a long statement in any order. That is still one event.
            # But a one-line loop that reports its line again starts a new event.
            if statement is not call.statement or (
                frame.f_lineno == call.line and statement and statement["kind"] == "loop"
            ):
                self._finish(call)
                self._begin(call, statement)
            call.line = frame.f_lineno
        return self._on_line

    def _enter(self, frame: FrameType) -> None:
        is_new = frame not in self._calls  # a known frame is a generator that resumes
        if is_new:
            lines = self._files[frame.f_code.co_filename]
            self._calls[frame] = _Call(len(self._calls), frame, lines)
        call = self._calls[frame]
        call.caller = self._stack[-1].event if self._stack else -1
        self._stack.append(call)
        if is_new:
            names = [name for name in frame.f_locals if name not in frame.f_code.co_freevars]
            given = [use for name in names if (use := self._use(call, (name,)))]
            self._started += 1
            self._events.append((self._started, -1, call.number, call.caller, [], given))

    def _begin(self, call: _Call, statement: Any) -> None:
        if self._started >= self._most:
            self._complete = False
            self._deadline = min(self._deadline, time.monotonic() + self._patience)
        elif statement is not None:
            if "number" not in statement:
                statement["number"] = len(self._statements)
                self._statements.append(statement)
            self._started += 1
            call.statement, call.event = statement, self._started
            call.reads = self._uses(call, statement["loads"])

    def _finish(self, call: _Call, returned: Any = None) -> None:
        statement, call.statement = call.statement, None
        if statement is None:
            return
        writes = self._uses(call, statement["stores"] + statement["fills"])
        if statement["kind"] == "test":  # as in `if a > H: a = H`, which may not have run
            writes = [use for use in writes if use not in call.reads]
        if statement["calls"]:  # a call may have changed an array that it was given
            arrays = self._uses(call, [path for path, _, array, _ in call.reads if array])
            writes += [use for use in arrays if use not in call.reads and use not in writes]
        if returned is not None:
            writes += self._returned(returned)
        event = call.event, statement["number"], call.number, call.caller, call.reads, writes
        self._events.append(event)

    def _returned(self, value: Any) -> list[Any]:
        members = [value]
        if isinstance(value, (tuple, dict)) and len(value) <= _MAX_MEMBERS:
            members = list(value.values() if isinstance(value, dict) else value)
        # The False of `is_free(alpha)` is no number, and must not be taken for an L or H of 0.
        members = [member for member in members if not isinstance(member, (bool, np.bool_))]
        return [use for member in members if (use := self._noted(("return",), -1, member))]

    def _note_qp(self, frame: FrameType) -> None:
        is_inner = frame.f_back is not None and frame.f_back.f_code.co_filename.endswith(_CONEPROG)
        if frame.f_code.co_name in ("qp", "coneqp") and not is_inner:
            given = {name: frame.f_locals.get(name) for name in _QP_PARTS}
            parts = {n: self._noted((n,), -1, v) for n, v in given.items() if v is not None}
            self._qps.append((self._stack[-1].event, parts))

    def _uses(self, call: _Call, paths: list[Any]) -> list[Any]:
        names = call.frame.f_locals
        return [use for path in paths if (use := self._use(call, path, names))]

    def _use(self, call: _Call, path: tuple[str, ...], names: Any = None) -> Any:
        """Record the first value on a path that is numbers: for `self.a.T`, that is `self.a`."""
        names = call.frame.f_locals if names is None else names
        owner: Any
        if path[0] in names:
            owner, value = self._scope(call, path[0]), names[path[0]]
        else:
            owner, value = id(call.frame.f_globals), call.frame.f_globals.get(path[0], _ABSENT)
        for length, name in enumerate(path, 1):
            if length > 1:
                self._objects[id(value)] = value
                owner, value = id(value), _member(value, name)
            if value is _ABSENT:
                break
            slot = self._slots.setdefault((owner, name), len(self._slots))
            if use := self._noted(path[:length], slot, value):
                return use
        return None

    def _scope(self, call: _Call, name: str) -> int:
        """Return the number of the call that owns a local name.

        It may be an enclosing function's.
        """
        if name not in call.frame.f_code.co_freevars:
            return call.number
        outer = (one for one in reversed(self._stack) if name in one.frame.f_code.co_cellvars)
        return next((one.number for one in outer), -1)

    def _noted(self, path: tuple[str, ...], slot: int, value: Any) -> Any:
        """Return (path, variable's number, array's id or 0, value's number), or None."""
        try:
            taken = snapshot(value)
        except (ArithmeticError, TypeError, ValueError, RuntimeError):  # it has no float64 form
            return None
        if taken is None:
            return None
        is_array = type(taken) is tuple
        if is_array:
            self._objects[id(value)] = value
        number = self._values.setdefault((type(taken), taken), len(self._values))
        return path, slot, id(value) if is_array else 0, number


def _member(holder: Any, name: str) -> Any:
    """Return the value stored under a name, without running any property."""
    if issubclass(type(holder), dict):
        return dict.get(holder, name, _ABSENT)
    try:
        return object.__getattribute__(holder, "__dict__")[name]
    except (AttributeError, KeyError):
        shared = next((vars(k)[name] for k in type(holder).__mro__ if name in vars(k)), _ABSENT)
        is_slot = isinstance(shared, MemberDescriptorType)
        return getattr(holder, name, _ABSENT) if is_slot else shared
