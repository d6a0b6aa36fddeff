"""Collect some of the numbers that a solver computes on its way, such as its kernel's values."""

from __future__ import annotations

import sys
from functools import lru_cache
from types import FrameType
from typing import Any

import numpy as np

from .errors import is_users_file

_MOST_CALLS = 2000  # Tracing is slow, so it ends after this many calls of any function.
_MOST_CELLS = 2000


class Glimpse:
    """Within a `with` block, keeps what the user's functions return, and their variables."""

    def __init__(self) -> None:
        self._calls, self._is_users_file = 0, lru_cache(maxsize=None)(is_users_file)
        self._results: list[Any] = []
        self._frames: list[FrameType] = []  # A frame keeps its variables after its function ends.

    def __enter__(self) -> Glimpse:
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.settrace(None)

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        self._calls += 1
        if self._calls == _MOST_CALLS:
            sys.settrace(None)
        if not self._is_users_file(frame.f_code.co_filename):
            return None
        self._frames.append(frame)
        frame.f_trace_lines = False
        return self._on_event

    def _on_event(self, _: FrameType, event: str, result: Any) -> Any:
        if event == "return":
            self._results.append(result)
        return self._on_event

    def numbers(self) -> np.ndarray:
        """Return the absolute values of all the floats that were seen, each once."""
        held = [value for frame in self._frames for value in frame.f_locals.values()]
        arrays = {
            id(value): np.asarray(value).ravel()
            for value in self._results + held
            if isinstance(value, (float, np.ndarray)) and np.size(value) <= _MOST_CELLS
        }
        floats = [array for array in arrays.values() if array.dtype.kind == "f"]
        return np.unique(np.abs(np.concatenate([np.zeros(1), *floats])))
