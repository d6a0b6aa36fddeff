"""A solver's answer in one fixed shape, whatever shape it came in."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver returned for one problem. A part that it did not give is None."""

    alpha: np.ndarray | None = None  # one multiplier a row
    b: float | None = None
    w: np.ndarray | None = None  # linear kernel only
    decision_values: np.ndarray | None = None  # its own decision function on the probed rows
    predictions: np.ndarray | None = None  # its own predict on the probed rows, as ±1
    probed_rows: np.ndarray | None = None  # None for all the training rows
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()  # how it was read, where there was a choice

    @property
    def parts(self) -> dict[str, Any]:
        """The parts that were given, by name."""
        names = ("alpha", "b", "w", "decision_values", "predictions")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def empty(self) -> bool:
        """Whether nothing here describes a classifier: b alone does not."""
        return not self.parts.keys() - {"b"}

    @property
    def has_b(self) -> bool:
        """Whether it gives b, outright or within its decision function."""
        return self.b is not None or self.decision_values is not None

    @property
    def finite(self) -> bool:
        return all(np.isfinite(part).all() for part in self.parts.values())

    @property
    def probed(self) -> np.ndarray | slice:
        """An index for the rows that `decision_values` and `predictions` are about."""
        return slice(None) if self.probed_rows is None else self.probed_rows
