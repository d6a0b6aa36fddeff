"""A line of qp-svm.toml, and a question about one."""

from dataclasses import dataclass

from validation.init.choosing import AGREES, FOLLOWS, NAMED, OPTIMAL, SHAPE

EVIDENCE = {
    FOLLOWS: "sure: its own predictions follow from it",
    AGREES: "sure: it describes the same classifier",
    OPTIMAL: "sure: it equals the optimum's",
    NAMED: "likely: going by its name",
    SHAPE: "a guess: going by its shape",
}


@dataclass(frozen=True)
class Line:
    """One entry of a table in the file."""

    key: str
    value: str
    comment: str = ""


@dataclass(frozen=True)
class Doubt:
    """A question for the author. Usually it is asked only if the solver would otherwise pass."""

    question: str
    line: Line  # written instead of the line whose key is `replaces`
    replaces: str
    could_cause_failure: bool = False  # if so, it is asked even when the solver fails
