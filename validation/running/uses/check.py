"""One call that a use check makes."""

from dataclasses import dataclass

from qp_svm import Problem
from validation.running.results import CaseResult
from validation.solvers.use import Use


@dataclass(frozen=True)
class Try:
    check: str  # its name, which is also the code of its finding
    origin: CaseResult  # the passed case that it is made from, and that fails if it does
    problem: Problem
    use: Use
    done: str  # what was done, as the start of a sentence
    advice: str = ""
    # The usual call must pass this, or else a failure would say nothing about the use.
    control: Problem | None = None
    # A parameter that is given a word which it may not know. Then an exception is not reported,
    # and a wrong answer counts only if the solver refuses a made-up word.
    guessed: str = ""
