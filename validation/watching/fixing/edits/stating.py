"""Edits for a solver that solves the wrong problem: α has a wrong upper bound, or y is wrong."""

import ast
from collections.abc import Iterator

from validation.watching.fixing.edits.settings import tolerance_terms
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import (
    Replacement,
    called,
    container,
    dotted,
    names_read,
    number,
)

_BOUND_IS_C = "The upper bound on α is C. The edit puts C in place of each bound of {:g}."
_BOUNDING = ("min", "max", "minimum", "maximum", "clip", "full")


def stating_remedies(place: Place) -> Iterator[Edit]:
    yield from _box_of_C(place)
    yield from _ones_times_C(place)
    yield from _labels_at_once(place)


def _box_of_C(place: Place) -> Iterator[Edit]:
    """Put C in place of a fixed bound, in all lines at once. Mending one line would not help."""
    everywhere = [one for one in place.program.places.values() if one.scope.C]
    for bound in sorted({value for value in map(number, place.nodes) if value and value > 0}):
        for places in (everywhere, place.neighbours):
            # A 1 beside α is surely a bound. One in a `min` or a test may be.
            for is_sure in (True, False):
                found = {one: _bounds(one, bound, is_sure) for one in places if one.scope.C}
                found = {one: replacements for one, replacements in found.items() if replacements}
                if next(iter(found), None) is place:
                    every = [replacement for own in found.values() for replacement in own]
                    yield place.edit(_BOUND_IS_C.format(bound), *every)


def _ones_times_C(place: Place) -> Iterator[Edit]:
    """Multiply `ones(n)` by C, where it may be the upper bounds in a quadratic program."""
    for node in place.nodes if place.scope.C and not place.loop else ():
        is_stacked = any(
            called(one) in ("hstack", "concatenate", "vstack", "append")
            for one in place.file.ancestors(node)
        )
        if called(node) == "ones" and is_stacked and place.scope.C not in place.reads:
            scaled = f"{place.scope.C} * {place.file.code(node)}"
            yield place.edit(_BOUND_IS_C.format(1), place.file.replace(node, scaled))


def _bounds(place: Place, bound: float, is_sure: bool) -> list[Replacement]:
    found, fixed = [], tolerance_terms(place)
    for node in place.nodes:
        parent = place.file.parents[node]
        if number(node) != bound or number(parent) is not None or node in fixed:
            continue
        is_sum = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
        is_order = isinstance(parent, ast.Compare) and not isinstance(
            parent.ops[0], ast.Eq | ast.NotEq
        )
        if not (is_sum or is_order or called(parent) in _BOUNDING):
            continue
        beside = names_read(ast.walk(parent))
        others = [one for one in ast.iter_child_nodes(parent) if one is not node]
        is_about_alpha = any(place.scope.has_role(name, "alpha") for name in beside)
        is_counting = any(place.scope.form(dotted(one)) == "whole" for one in others)
        if is_about_alpha or not (is_sure or is_counting):
            found.append(place.file.replace(node, place.scope.C))
    return found


def _labels_at_once(place: Place) -> Iterator[Edit]:
    """Mend `y[y == c] = 1` followed by `y[y != 1] = -1`, which is wrong if a class is called 1."""
    file, first = place.file, place.statement
    block = file.block_of(first)
    for second in block[block.index(first) + 1 :][:1]:
        if not (isinstance(first, ast.Assign) and isinstance(second, ast.Assign)):
            continue
        cells, others = first.targets[0], second.targets[0]
        if not (isinstance(cells, ast.Subscript) and isinstance(others, ast.Subscript)):
            continue
        labels = container(cells)
        is_reread = labels == container(others) and labels in names_read(ast.walk(others.slice))
        if is_reread and second in place.program.places:
            why = (
                "The first line writes a marker that may be a class's label too, and the second "
                "then confuses the two. The edit decides both from the labels as they were."
            )
            chosen = place.new_name("chosen")
            markers = f"{file.code(first.value)}, {file.code(second.value)}"
            lines = [
                f"{chosen} = np.zeros(np.shape({labels}), bool)",
                f"{chosen}[{file.code(cells.slice)}] = True",
                f"{labels}[{chosen}], {labels}[~{chosen}] = {markers}",
            ]
            if isinstance(cells.slice, ast.Compare):
                lines[:2] = [f"{chosen} = {file.code(cells.slice)}"]
            yield place.edit(why, file.replace_lines(first, second, "\n".join(lines)))
