"""Note which lines of a solver run, and what the variables of each of its functions hold."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from .snapshots import snapshot

_MOST_CELLS = 250_000  # An array with more cells is left out.


class Visitor:
    """Traces the files in `folder`, within a `with` block."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lines: dict[str, set[int]] = {}
        # For each function, the call that ran the most lines: its frame and those lines.
        self._fullest: dict[Any, tuple[FrameType, set[int]]] = {}
        # For each function, its variables when it first returned.
        self._first: dict[Any, dict[str, Any]] = {}

    def __enter__(self) -> Visitor:
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.settrace(None)

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(self._folder):
            return None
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
            {"file": code.co_filename, "line": max(lines), **_described(frame, self._first)}
            for code, (frame, lines) in self._fullest.items()
            if not code.co_name.startswith("<")
        ]
        return {"lines": self._lines, "functions": functions}


def _described(frame: FrameType, first: dict[Any, dict[str, Any]]) -> dict[str, Any]:
    """Return the variables' "values" (None for a function), and the names of NumPy "arrays"."""
    values: dict[str, Any] = {}
    arrays = set()
    for name, held in _variables(frame):
        # Many solvers end by clearing `self.alpha`, or by keeping only the support vectors in it.
        earlier = first.get(frame.f_code, {}).get(name) if "." in name else None
        if isinstance(earlier, np.ndarray) and getattr(held, "shape", None) != earlier.shape:
            held = earlier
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
        is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)
        if hasattr(value, "__dict__") and not is_code and not isinstance(value, np.ndarray):
            for key, member in {**vars(type(value)), **vars(value)}.items():
                if not key.startswith("__"):
                    yield f"{name}.{key}", member


def _numbers(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        is_wanted = value.dtype.kind in "biuf" and value.size <= _MOST_CELLS
        return np.asarray(value) if is_wanted else None
    with suppress(ArithmeticError, TypeError, ValueError, RuntimeError):  # it has no float64 form
        taken = snapshot(value)
        return np.frombuffer(taken[1]).reshape(taken[0]) if isinstance(taken, tuple) else taken
    return None
