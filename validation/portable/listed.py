"""Get the values that the user lists with `--returns`: by position, or by Python expression."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .members import Member, as_numbers, as_part
from .names import FUNCTIONS, PACKED, bare_name

POINTS = ("points", "point", "K_points")  # the placeholders for the points to predict
_BRACED = re.compile(r"\{([A-Za-z_]\w*)\}")
_ABSENT = object()


class Scope:
    """What the names in an expression mean.

    A name is a member of what was returned, or of the model; or `self` (also `model`) or
    `returned`; or a name in the solver's module. `known` has each placeholder's value.
    """

    def __init__(self, model: Any, returned: Any, known: dict[str, Any], module: Any) -> None:
        self.holders = [holder for holder in (returned, model) if holder is not None]
        self.returned = self.holders[0] if self.holders else None
        itself = self.holders[-1] if self.holders else None
        self.own = {"self": itself, "model": itself, "returned": self.returned}
        self.known, self.module = known, {"np": np, **getattr(module, "__dict__", {})}

    def value(self, text: str) -> Any:
        """Return the value of an expression. Raises ValueError if it cannot be evaluated."""
        try:
            return self.compiled(text)()
        except (NameError, AttributeError, LookupError):
            raise ValueError(f"it has no {text}, which --returns lists") from None
        except Exception as error:
            raise ValueError(f"--returns {text} raised {type(error).__name__}: {error}") from None

    def compiled(self, text: str) -> Callable[..., Any]:
        """Return a function that evaluates the expression.

        It takes more placeholders, such as `points`.
        """
        plain = self._at_path(text.lstrip("-"))
        if plain is not _ABSENT:
            if text.startswith("-") and plain is not None:
                plain = -as_part("b", plain)
            return lambda: plain
        tree = ast.parse(_BRACED.sub(r"placeholder_\1", text).strip(), mode="eval")
        names = dict(self.module)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and (found := self._at_path(node.id)) is not _ABSENT:
                names[node.id] = found
        code = compile(tree, "<--returns>", "eval")

        def evaluate(**more: Any) -> Any:
            names.update({f"placeholder_{n}": v for n, v in {**self.known, **more}.items()})
            return eval(code, names)  # the user's own code, as the solver is

        return evaluate

    def _at_path(self, path: str) -> Any:
        """Return the value at a dotted path such as "model.b".

        A step may be an attribute or a key.
        """
        steps = path.split(".")
        starts = [(holder, steps) for holder in self.holders]
        if steps[0] in self.own:
            starts.append((self.own[steps[0]], steps[1:]))
        for value, rest in starts:
            with suppress(AttributeError, KeyError):
                for step in rest:
                    value = value[step] if isinstance(value, Mapping) else getattr(value, step)
                return value
        return _ABSENT


def points_in(text: str) -> str:
    """Return the placeholder in `POINTS` that the expression uses, or ""."""
    return next((name for name in _BRACED.findall(text) if name in POINTS), "")


def listed_members(
    returns: Sequence[str], scope: Scope, found: list[Member], has_w: bool
) -> list[Member]:
    """Return a member for each part in `returns`.

    `found` is all that the solver returns or keeps.
    """
    members = []
    for part, text in _expressions(returns, scope.returned, found):
        if part == "_" or (part == "w" and not has_w):
            continue
        sign, part = ("-", part[1:]) if part.startswith("-") else ("", part)
        text = sign + (text or _documented_path(part, found))
        member = {"path": text, "part": part, "is_documented": True}
        if part not in FUNCTIONS:
            value = scope.value(text)
            try:
                members.append({**member, "value": as_part(part, value)})
            except ValueError as error:
                raise ValueError(f"the answer's {part} {error}") from None
        elif points_in(text):
            members.append({**member, "expression": text})
        elif callable(function := scope.value(text)):
            members.append({**member, "function": function})
        else:
            raise ValueError(f"--returns {part}={text} must be a function, or hold {{points}}")
    return members


def _expressions(
    returns: Sequence[str], returned: Any, found: list[Member]
) -> list[tuple[str, str]]:
    """Return (part, expression) pairs.

    An empty expression means: find the part by its usual name.
    """
    items = [(part, text) for part, _, text in (item.partition("=") for item in returns)]
    bare = [part for part, text in items if not text]
    named = [(part, text) for part, text in items if text]
    values = [part for part in bare if part not in FUNCTIONS]
    is_sequence = isinstance(returned, tuple) or (isinstance(returned, list) and len(bare) > 1)
    if is_sequence:
        for places in (bare, values):  # in alpha,b,predict, predict may not be in the tuple
            if len(places) == len(returned):
                return _by_place(places, bare) + named
        if not named and "_" in bare:
            raise ValueError(f"it has {len(returned)} members, and --returns lists {len(bare)}")
    if len(values) == 1 and _is_the_one_array(returned, values[0], found):
        return [(part, "returned" if part in values else "") for part in bare] + named
    return items


def _by_place(places: list[str], bare: list[str]) -> list[tuple[str, str]]:
    """Return the parts in the tuple by position, and then the other parts with no expression."""
    by_place = [(part, f"returned[{index}]") for index, part in enumerate(places)]
    return by_place + [(part, "") for part in bare if part not in places]


def _is_the_one_array(returned: Any, part: str, found: list[Member]) -> bool:
    """Return True if the solver returned a single array, and nothing else is named as this part."""
    is_array = returned is not None and as_numbers(returned) is not None
    return is_array and not any(member["part"] == part for member in found)


def _documented_path(part: str, found: list[Member]) -> str:
    wanted = "w" if part in PACKED else part
    own = [
        member
        for member in found
        if member["part"] == wanted or (member["part"] == "function" and "name" not in member)
        if wanted in FUNCTIONS or member["part"] != "function"
    ]
    if not own:
        raise ValueError(f"it has no {part}, which --returns lists")

    def rank(member: Member) -> tuple[bool, ...]:
        is_unused = bool(member.get("is_setting")) or member.get("value") is None
        is_other_name = bare_name(member.get("name", "")) != bare_name(part)
        return is_unused, bool(member.get("is_hidden")), not member["is_documented"], is_other_name

    return min(own, key=rank)["path"]
