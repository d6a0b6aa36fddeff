"""A `Finding` is one cause of a failure. A `Rule` lets us check that cause on other cases."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from qp_svm import Problem
    from validation.answers import Answer

HOW = "{how}"  # In a message, this is replaced by the name of the finding's rule.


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
    # Tests whether another case would have got a different answer, if the rule were true.
    would_show: Callable[[Rule, Judged], Any]
    value: float = 0.0  # a number estimated from an answer, to two digits; or 0
    # "b" for a formula for b; "progress" for evidence that more steps will not help
    about: str = ""


Agreement = dict[Rule, int]  # Maps each rule that a run supports to its number of cases.


@dataclass(frozen=True)
class Finding:
    """One cause of a failure, or an effect of a cause."""

    code: str  # such as "wrong-b"; docs/verdict.md lists them
    message: str  # includes the evidence
    values: dict[str, float] = field(default_factory=dict)  # such as the right b, or the C used
    rows: tuple[int, ...] = ()  # numbered from 0; the message numbers them from 1
    pair: tuple[Any, ...] = ()  # with more than two classes, the pair that this finding is about
    # The rule that the message names. During diagnosis, it holds every rule that gives this answer.
    rules: tuple[Rule, ...] = field(default=(), repr=False)
    fits: frozenset[Rule] = field(default=frozenset(), repr=False)  # all rules that fit the answer
    # True if this finding is an effect of an earlier one, or an alternative to it.
    follows: bool = field(default=False, repr=False)
    option: str = ""  # the option that selects the problem which the answer does solve
    file: str | None = None  # with `line` and `text`, where we saw the fault in the solver's code
    line: int | None = None
    text: str = ""
    cases: tuple[str, ...] = ()  # for a finding of a whole run, the cases that show it


def fitted_rule(name: str, would_show: Callable[[Rule, Judged], Any], value: float) -> Rule:
    """Make a rule with `value` rounded, so other cases can match it. {} in `name` shows it."""
    short = float(f"{value:.2g}")
    return Rule(name.format(f"{short:g}"), would_show, short)


def name_pair(classes: tuple[Any, ...]) -> str:
    earlier, later = classes
    if earlier is None:
        return f"class {later} against the rest"
    return f"classes {earlier} and {later}"


def name_rows(rows: Iterable[int], shown: int = 3) -> str:
    """Return text such as "rows 1, 4, 7 and 2 more". The text numbers rows from 1."""
    numbers = [str(row + 1) for row in rows]
    more = f" and {len(numbers) - shown:,} more" if len(numbers) > shown else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(numbers[:shown])}{more}"
