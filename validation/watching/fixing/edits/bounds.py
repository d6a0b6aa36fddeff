"""Edits for an α that is very near to 0 or C, and is wrongly taken as *free* (0 < α < C)."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from validation.watching.fixing.edits.settings import is_tolerance
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import (
    called,
    container,
    dotted,
    names_read,
    names_stored,
    number,
)

_ONLY_FREE = "Only a row with 0 < α < C lies on the margin, so only such a row gives b."
_NEVER_EXACT = "A numerical α is seldom exactly 0 or C, so the test needs some room."
_ROUNDED = (
    "Rounding can leave α a tiny way from 0 or C. The row then counts as free, but it cannot move. "
    "The edit puts such an α on its bound."
)
_ON_BOUND = """if {alpha} < 1e-10:
    {alpha} = 0.0
elif {alpha} > {C} - 1e-10:
    {alpha} = {C}"""


def _is_about_alpha(place: Place, node: ast.AST) -> bool:
    """Return True if the node is α, an entry of α, or the variable of a loop over α."""
    if isinstance(node, ast.Call) and called(node) in ("abs", "ravel", "flatten", "array", "float"):
        inner = node.args[0] if node.args else getattr(node.func, "value", node.func)
        return _is_about_alpha(place, inner)
    name = container(node).removesuffix(".A")
    if place.scope.has_role(name, "alpha"):
        return True
    loops = [
        one
        for one in ast.walk(place.function or node)
        if isinstance(one, ast.For | ast.comprehension)
    ]
    over = [loop.iter for loop in loops if name in names_stored(ast.walk(loop.target))]
    return any(
        place.scope.has_role(one, "alpha") for it in over for one in names_read(ast.walk(it))
    )


class _BoundTest(NamedTuple):
    """A comparison of α with its bounds, 0 and C."""

    test: ast.Compare
    alpha: ast.expr
    lows: list[ast.expr]  # 0, or a small threshold
    highs: list[ast.expr]  # C, or C minus a small threshold


def _bound_tests(place: Place) -> Iterator[_BoundTest]:
    for node in place.nodes:
        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Eq | ast.NotEq):
            sides = [node.left, *node.comparators]
            lows = [one for one in sides if number(one) == 0 or is_tolerance(place, one)]
            highs = [one for one in sides if place.scope.C in names_read(ast.walk(one))]
            for alpha in [one for one in sides if _is_about_alpha(place, one)][:1]:
                yield _BoundTest(node, alpha, [one for one in lows if one is not alpha], highs)


def free_test(place: Place) -> Iterator[Edit]:
    """Mend a test for free rows. `α > 0` accepts α = C, and `0 < α < C` accepts α = 1e-9."""
    file, tests = place.file, list(_bound_tests(place))
    raised = [file.replace(node, "1e-4") for one in tests for node in one.lows]
    lowered = [
        file.replace(node, f"0.999 * {place.scope.C}") for one in tests for node in one.highs
    ]
    for one in tests if place.scope.C and raised and not lowered else ():
        value, upper = file.operand(one.alpha), f"0.999 * {place.upper}"
        both = f"({value} > 1e-4) & ({value} < {upper})"
        if isinstance(file.parents[one.test], ast.If | ast.BoolOp | ast.comprehension):
            both = f"1e-4 < {value} < {upper}"
        yield place.edit(_ONLY_FREE, file.replace(one.test, both))
    if raised or lowered:
        yield place.edit(_NEVER_EXACT, *raised, *lowered)


def onto_bounds(place: Place) -> Iterator[Edit]:
    """Round each new α of a step to its bound, as soon as it has been computed."""
    file, steps = place.file, [one for one in place.neighbours if one.alpha_cells]
    if place not in steps[-1:] or not place.scope.C:
        return
    computed: dict[str, Place] = {}  # For each new α, the last statement that sets it.
    for step in steps:
        value = getattr(step.statement, "value", step.statement)
        earlier = place.neighbours[: place.neighbours.index(step)]
        for cell, part in zip(step.alpha_cells, getattr(value, "elts", [value]), strict=False):
            setting = [one for one in earlier if dotted(part) in one.stores]
            if setting and isinstance(step.statement, ast.Assign):
                computed[dotted(part)] = setting[-1]
            else:
                computed[file.code(cell)] = step
    changes = [
        file.after(last.beside(place), _ON_BOUND.format(alpha=alpha, C=place.upper))
        for alpha, last in computed.items()
    ]
    yield place.edit(_ROUNDED, *changes, is_harmless=True).blaming(
        max(computed.values(), key=place.neighbours.index)
    )
