"""One cause of a failure."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

HOW = "{how}"  # in a message, where the name of its rule goes


class Rule(NamedTuple):
    """Something that a solver may do on every case, so that other cases can contradict it."""

    about: str  # says which cases would show it: see `agreement`
    name: str
    value: float = 0.0  # to two digits, if it was fitted to an answer


Agreement = dict[Rule, int]  # the rules that stand in a run, each with the cases that it fits


@dataclass(frozen=True)
class Finding:
    """The evidence for it is in the message."""

    code: str
    message: str
    values: dict[str, float] = field(default_factory=dict)  # such as the right b, or the C used
    rows: tuple[int, ...] = ()  # from 0; the message counts from 1
    pair: tuple[Any, ...] = ()  # of more than two classes, those that it is about
    # The rule that it states. While it is being made: every rule that would say the same.
    rules: tuple[Rule, ...] = field(default=(), repr=False)
    fits: frozenset[Rule] = field(default=frozenset(), repr=False)  # the answer's, stated or not
    follows: bool = field(default=False, repr=False)  # from a cause before it, or is its rival
    option: str = ""  # that makes the problem which it does solve the target
    file: str | None = None  # with `line` and `text`, where it was observed in a watched run
    line: int | None = None
    text: str = ""
    cases: tuple[str, ...] = ()  # for a cause of a whole run, the names of those that show it


def name_pair(classes: tuple[Any, ...]) -> str:
    earlier, later = classes
    return (
        f"class {later} against the rest" if earlier is None else f"classes {earlier} and {later}"
    )
