"""One call that a use check makes."""

from dataclasses import dataclass

from qp_svm import Problem
from validation.running.results import CaseResult
from validation.solvers.use import Use


@dataclass(frozen=True)
class Try:
    check: str  # the name of the use check, which is also the code of its finding
    origin: CaseResult  # the passed case that the try is made from; a failed try fails this case
    problem: Problem
    use: Use
    done: str  # the start of the message, such as "Given y as integers"
    advice: str = ""
    # The solver must pass this problem when it is called as usual. Otherwise a failure of the try
    # could have another cause than the use.
    control: Problem | None = None
    # The name of a parameter that is given a word which the solver may not know, such as "auto".
    # An exception is then not reported. A wrong answer counts only if a made-up word is refused.
    guessed: str = ""
    is_optional: bool = False  # if True, a wrong answer only shows that it lacks this ability
    requires: tuple[str, ...] = ()  # the try is left out unless these checks have passed so far
