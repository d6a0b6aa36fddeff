"""Note which lines of a solver run, and what the variables of each of its functions hold."""

from __future__ import annotations

import builtins
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from .snapshots import snapshot

_MOST_CELLS = 250_000  # An array with more cells is left out.
_MOST_KEYS = 20
NOTE = "_qp_svm_note"  # An edited copy calls `Visitor.note` under this name.
_NOTED_TURNS = (1, 20)  # Noting is slow, so it is done only at these turns of a loop.


class Visitor:
    """Traces the files in `folder`, within a `with` block."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lines: dict[str, set[int]] = {}
        # For each function, the call that ran the most lines: its frame and those lines.
        self._fullest: dict[Any, tuple[FrameType, set[int]]] = {}
        # For each function, its variables when it first returned.
        self._first: dict[Any, dict[str, Any]] = {}
        self._calls: Counter[Any] = Counter()
        self._turns: Counter[int] = Counter()
        self._notes: dict[int, dict[str, Any]] = {}

    def __enter__(self) -> Visitor:
        setattr(builtins, NOTE, self.note)
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.settrace(None)
        delattr(builtins, NOTE)

    def note(self, number: int, calls: dict[str, Callable[[], Any]]) -> None:
        """Note the caller's variables, and the result of each of `calls` that raises no error."""
        sys.settrace(None)  # The lines are known already, and tracing is slow.
        self._turns[number] += 1
        if self._turns[number] in _NOTED_TURNS:
            held = dict(_variables(sys._getframe(1)))
            self._notes[number] = noted = _described(held)
            for code, call in calls.items():
                with suppress(Exception):
                    result = _described({code: call()})
                    noted["values"].update(result["values"])
                    noted["arrays"].update(result["arrays"])

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(self._folder):
            return None
        self._calls[code] += 1
        of_file, of_call = self._lines.setdefault(code.co_filename, set()), set()

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            if event == "line" and frame.f_lineno not in of_call:
                of_call.add(frame.f_lineno)
                of_file.add(frame.f_lineno)
                if code not in self._fullest or len(of_call) >= len(self._fullest[code][1]):
                    self._fullest[code] = frame, of_call
            elif event == "return" and code not in self._first:
                self._first[code] = dict(_variables(frame))
            return on_line

        return on_line

    def visits(self) -> dict[str, Any]:
        """Return what ran, as plain data. A frame keeps its variables after its function ends."""
        functions = [
            {
                "file": code.co_filename,
                "line": max(lines),
                "calls": self._calls[code],
                **_described(self._at_end(frame)),
            }
            for code, (frame, lines) in self._fullest.items()
            if not code.co_name.startswith("<")
        ]
        return {"lines": self._lines, "functions": functions, "notes": self._notes}

    def _at_end(self, frame: FrameType) -> dict[str, Any]:
        """Return the variables. If an attribute such as α was cleared or cut, use its old value."""
        variables = dict(_variables(frame))
        for name, earlier in self._first.get(frame.f_code, {}).items():
            is_array = "." in name and isinstance(earlier, np.ndarray)
            if is_array and getattr(variables.get(name), "shape", None) != earlier.shape:
                variables[name] = earlier
        return variables


def _described(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the variables' "values" (None for a function), and the names of NumPy "arrays"."""
    values: dict[str, Any] = {}
    arrays = set()
    for name, held in variables.items():
        if callable(held) and not inspect.isclass(held):
            values[name] = None
        elif (numbers := _numbers(held)) is not None:
            values[name] = numbers
        if type(held) is np.ndarray:
            arrays.add(name)
    return {"values": values, "arrays": arrays}


def _variables(frame: FrameType) -> Iterator[tuple[str, Any]]:
    """Yield each variable and each attribute, with a name such as "tol" or "self.alpha"."""
    used = {name: frame.f_globals.get(name) for name in frame.f_code.co_names}
    for name, value in {**used, **frame.f_locals}.items():
        yield name, value
        if isinstance(value, dict) and len(value) <= _MOST_KEYS:  # such as a QP solver's result
            yield from ((f"{name}[{key!r}]", value[key]) for key in value if isinstance(key, str))
        is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)
        if hasattr(value, "__dict__") and not is_code and not isinstance(value, np.ndarray):
            for key, member in {**vars(type(value)), **vars(value)}.items():
                if not key.startswith("__"):
                    yield f"{name}.{key}", member


def _numbers(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        is_wanted = value.dtype.kind in "biuf" and value.size <= _MOST_CELLS
        return np.array(value) if is_wanted else None
    with suppress(ArithmeticError, TypeError, ValueError, RuntimeError):  # it has no float64 form
        taken = snapshot(value)
        return np.frombuffer(taken[1]).reshape(taken[0]) if isinstance(taken, tuple) else taken
    return None
