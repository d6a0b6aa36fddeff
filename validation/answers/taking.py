"""Convert an answer that is given in Python to arrays, and parse the --returns option."""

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
    """Convert a mapping, an object, a tuple or an array. Raises BadInput if `returns` does not fit.

    If `items` is given, the model's functions are called only on it, and not on new points.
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
    """Return the kernel's name and parameters. The solver's process builds a function from them."""
    return problem.kernel_name, problem.gamma, problem.degree, problem.coef0


def read_returns(returns: str | Iterable[str] | None) -> tuple[str, ...]:
    """Parse the user's list of parts, such as "alpha, _, b" or "alpha, b=-threshold"."""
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
    """Split the text at each comma that is outside all brackets and quotes."""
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
