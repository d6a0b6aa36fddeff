"""Take an answer from a solver's hands: as plain arrays, and only of a kind that we can judge."""

from collections.abc import Iterable, Sequence
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Returned
from validation.answers.estimators import lineage_of, require_type
from validation.answers.points import new_points
from validation.portable.contents import describe_contents
from validation.portable.flatten import RETURNABLE, flatten


def take(problem: Problem, raw: Any, returns: Sequence[str] = ()) -> Returned:
    """A mapping, an object, a tuple or a bare array. Raises BadInput if a part is not numbers."""
    require_type(lineage_of(raw), problem.svm)
    contents = describe_contents(raw)
    try:
        return Returned(**flatten(raw, problem.X, new_points(problem), returns), contents=contents)
    except ValueError as error:
        raise BadInput(f"{error}. {contents}") from None


def read_returns(returns: str | Iterable[str] | None) -> tuple[str, ...]:
    """The user's list of an answer's parts, as in "alpha, _, b" or "alpha, b=b_star"."""
    listed = returns.split(",") if isinstance(returns, str) else returns or ()
    if not isinstance(listed, Iterable):
        raise BadInput(f'returns must list parts, as in "alpha,b", not {returns!r}')
    items = tuple("".join(str(item).split()) for item in listed)
    parts = [item.partition("=")[0] for item in items if item != "_"]
    for part in parts:
        if part not in RETURNABLE:
            raise BadInput(f"--returns: {part!r} is none of {', '.join(RETURNABLE)} and _")
        if parts.count(part) > 1:
            raise BadInput(f"--returns lists {part} twice")
    return items
