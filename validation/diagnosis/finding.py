"""One cause of a failure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from qp_svm import Problem
    from validation.answers import Answer

HOW = "{how}"  # in a message, where the name of its rule goes


class Judged(Protocol):
    """What a rule needs to know about another case of the run. A two-class `Report` has it."""

    @property
    def problem(self) -> Problem: ...
    @property
    def answer(self) -> Answer: ...
    @property
    def truth(self) -> Any: ...
    @property
    def diagnosis(self) -> list[Finding]: ...


class Rule(NamedTuple):
    """Something that a solver may do on every case, such as "use C/n in place of C"."""

    name: str
    # Whether a solver that followed the rule would have answered this other case differently.
    would_show: Callable[[Rule, Judged], Any]
    value: float = 0.0  # to two digits, if it was fitted to an answer
    about: str = ""  # "b" for a formula for b; "progress" for a sign that more steps will not help


Agreement = dict[Rule, int]  # the rules that a run agrees on, each with its number of cases


@dataclass(frozen=True)
class Finding:
    """One cause or symptom of a failure."""

    code: str  # such as "wrong-b"; docs/verdict.md lists them
    message: str  # with the evidence
    values: dict[str, float] = field(default_factory=dict)  # such as the right b, or the C used
    rows: tuple[int, ...] = ()  # from 0; the message counts from 1
    pair: tuple[Any, ...] = ()  # of more than two classes, those that it is about
    # The rule that it states. While it is being made: every rule that would give the same answer.
    rules: tuple[Rule, ...] = field(default=(), repr=False)
    fits: frozenset[Rule] = field(default=frozenset(), repr=False)  # all rules that fit the answer
    follows: bool = field(default=False, repr=False)  # from a cause before it, or is its rival
    option: str = ""  # the option that asks for the problem which the answer does solve
    file: str | None = None  # with `line` and `text`, where it was observed in a watched run
    line: int | None = None
    text: str = ""
    cases: tuple[str, ...] = ()  # for a cause of a whole run, the names of those that show it


def fitted_rule(name: str, would_show: Callable[[Rule, Judged], Any], value: float) -> Rule:
    """`name` may have {} for the value, which is rounded so that other cases can share it."""
    short = float(f"{value:.2g}")
    return Rule(name.format(f"{short:g}"), would_show, short)


def name_pair(classes: tuple[Any, ...]) -> str:
    earlier, later = classes
    if earlier is None:
        return f"class {later} against the rest"
    return f"classes {earlier} and {later}"


def name_rows(rows: Iterable[int], shown: int = 3) -> str:
    """Rows for people, who count from 1."""
    numbers = [str(row + 1) for row in rows]
    more = f" and {len(numbers) - shown:,} more" if len(numbers) > shown else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(numbers[:shown])}{more}"
