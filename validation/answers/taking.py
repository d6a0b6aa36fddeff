"""Take an answer from a solver's hands: as plain arrays, and only of a kind that we can judge."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Returned
from validation.answers.estimators import require_type
from validation.answers.points import new_points
from validation.portable.handing import Setting, hand_over
from validation.portable.members import describe_contents, lineage_of
from validation.portable.names import RETURNABLE


def take(problem: Problem, raw: Any, returns: Sequence[str] = (), items: Any = None) -> Returned:
    """A mapping, an object, a tuple or a bare array. Raises BadInput if `returns` does not fit.

    Its functions are called on `items`, if it takes no other points.
    """
    require_type(lineage_of(type(raw)), problem.svm)
    known = {"X": problem.X, "y": problem.y, "C": problem.C}
    setting = Setting(
        problem.X, new_points(problem), kernel_of(problem), known, problem.is_multiclass
    )
    setting.items = items
    try:
        return Returned.of(hand_over(None, raw, returns, setting))
    except ValueError as error:
        raise BadInput(f"{error}. {describe_contents(raw)}") from None


def kernel_of(problem: Problem) -> tuple[str, float, int, float]:
    """The kernel as plain data, from which the solver's process can make a function."""
    return problem.kernel_name, problem.gamma, problem.degree, problem.coef0


def read_returns(returns: str | Iterable[str] | None) -> tuple[str, ...]:
    """The user's list of an answer's parts, as in "alpha, _, b" or "alpha, b=-threshold"."""
    listed = _split(returns) if isinstance(returns, str) else returns or ()
    if not isinstance(listed, Iterable):
        raise BadInput(f'returns must list parts, as in "alpha,b", not {returns!r}')
    items, parts = [], []
    for item in listed:
        part, equals, expression = str(item).partition("=")
        part = "".join(part.split())
        items.append(part + equals + expression.strip())
        if part != "_":
            parts.append(part.removeprefix("-"))
    for part in parts:
        if part not in RETURNABLE:
            raise BadInput(f"--returns: {part!r} is none of {', '.join(RETURNABLE)} and _")
        if parts.count(part) > 1:
            raise BadInput(f"--returns lists {part} twice")
    return tuple(items)


def _split(text: str) -> Iterator[str]:
    """At the commas that stand outside all brackets and quotes."""
    depth, start = 0, 0
    for token in re.finditer(r"""'[^']*'|"[^"]*"|[][(){},]""", text):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        elif token[0] == "," and depth == 0:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]
