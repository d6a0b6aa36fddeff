"""Where the parts of a solver's answer were found, and what is still uncertain."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from validation.portable.names import MODELS

# Maps each part to the path of its member, as in {"b": "-threshold"}. A minus sign negates it.
Sources = dict[str, str]


class Source(NamedTuple):
    part: str
    path: str


@dataclass
class Findings:
    sources: Sources = field(default_factory=dict)
    rivals: list[Source] = field(default_factory=list)  # second sources, which have to agree
    unread: list[Source] = field(default_factory=list)  # members that could be a missing part
    untried: list[str] = field(default_factory=list)  # predict methods that we could not call
    guessed: list[str] = field(default_factory=list)  # parts whose member may be something else
    optional: list[str] = field(default_factory=list)  # parts that may not belong to the answer
    # Each entry changes `sources` into another possible reading. None removes that part.
    changes: list[dict[str, str | None]] = field(default_factory=list)

    def add_rival(self, part: str, path: str) -> None:
        self.rivals.append(Source(part, path))
        self.changes.append({part: path})

    def has(self, *parts: str) -> bool:
        """Return True if at least one of these parts was found."""
        return any(part in self.sources for part in parts)

    @cached_property
    def alternatives(self) -> list[Sources]:
        """Return the other possible readings: one for each change, and some without doubtful parts.

        The result is cached, so use it only after the search has finished.
        """
        readings = [
            {part: path for part, path in (self.sources | change).items() if path is not None}
            for change in self.changes
        ]
        doubtful = [part for part in dict.fromkeys(self.guessed + self.optional) if self.has(part)]
        left_out = [[part] for part in doubtful]
        if len(doubtful) > 1:
            left_out.append(doubtful)
        for parts in left_out:
            rest = {part: path for part, path in self.sources.items() if part not in parts}
            is_model = rest.keys() & {*MODELS, "decision_function", "decision_values"}
            if is_model or set(parts) <= set(self.guessed):
                readings.append(rest)
        return readings
