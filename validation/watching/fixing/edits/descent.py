"""Edits for a gradient method. It settles only if its step shrinks, and that takes many epochs."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from validation.watching.fixing.edits.settings import step_limits
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import Replacement, called, dotted, last_word

_STEP_SIZE = re.compile(
    r"_?(lr\w*|l_rate|learn\w*|step\w*|rate|eta\w*|alpha|gamma\w*)", re.IGNORECASE
)
_SHRINKS = (
    "A subgradient method circles the optimum, unless its step shrinks slowly towards 0. "
    "The edit makes the step shrink from {:g} to {:g}, over at least {:,} rounds."
)
_TOO_FEW = "It stops too soon. The edit allows at least {:,} rounds."
_IN_TURN = "Rows drawn at random add noise, which fades very slowly. The edit takes them in turn."


class _Schedule(NamedTuple):
    rounds: int
    first_step: float
    last_step: float


# The error falls like 1 / rounds. The first schedule is quick, and shows whether the edit helps.
_SCHEDULES = (
    _Schedule(2_000, 0.1, 1e-4),
    _Schedule(20_000, 0.1, 3e-5),
    _Schedule(20_000, 1, 1e-4),
    _Schedule(50_000, 0.2, 1e-5),
    _Schedule(300_000, 0.3, 1e-5),
)
_MORE_ROUNDS = (2_000, 20_000, 60_000, 300_000)


def descent_remedies(place: Place) -> Iterator[Edit]:
    """`place` is the loop over the epochs."""
    loop, limits = place.statement, step_limits(place)
    if not (isinstance(loop, ast.For | ast.While) and limits) or place.loop:
        return
    own, counter = place.program.inside(loop), _counter(place, limits[0])
    if not counter.name or any(one.alpha_cells for one in own):
        return
    if sizes := _step_sizes([*own, *(one for at in own for one in place.program.reached_from(at))]):
        yield from _shrinking(place, limits[0], counter, sizes)
    for rank, rounds in enumerate(_MORE_ROUNDS if not place.scope.named("alpha") else ()):
        more = place.file.replace(limits[0], f"max({place.file.code(limits[0])}, {rounds})")
        why = _TOO_FEW.format(rounds)
        yield place.edit(
            why, more, kind="last resort", rarity=rank - 9, is_slow=True, is_tuning=True
        )
    yield from _rows_in_turn([one for one in own if one.loop is loop], counter)


class _Counter(NamedTuple):
    """The variable that counts the rounds."""

    name: str
    renaming: tuple[Replacement, ...] = ()  # gives the `_` of `for _ in ...` a real name


def _counter(place: Place, limit: ast.AST) -> _Counter:
    loop = place.statement
    if not isinstance(loop, ast.For):
        return _Counter(dotted(getattr(place.file.parents[limit], "left", loop)))
    if dotted(loop.target) != "_":
        return _Counter(dotted(loop.target))
    name = place.new_name("round_number")
    return _Counter(name, (place.file.replace(loop.target, name),))


def _step_sizes(places: list[Place]) -> dict[ast.AST, Place]:
    """Return each use of the step size. `alpha` counts only if no other name fits: it may be λ."""
    found = {
        node: place
        for place in places
        for node in place.nodes
        if _STEP_SIZE.fullmatch(last_word(dotted(node)))
        and place.scope.form(dotted(node)) == "number"
        if isinstance(getattr(place.file.parents[node], "op", None), ast.Mult)
    }
    is_sure = {node: not re.search("alpha|gamma", dotted(node)) for node in found}
    return {node: place for node, place in found.items() if is_sure[node]} or found


def _shrinking(
    place: Place, limit: ast.AST, counter: _Counter, sizes: dict[ast.AST, Place]
) -> Iterator[Edit]:
    """Set the step size at the start of each round. If only helpers use it, it keeps its name."""
    file, loop = place.file, place.statement
    assert isinstance(loop, ast.For | ast.While)
    inside = place.program.inside(loop)
    own = [node for node, user in sizes.items() if user in inside]
    name = place.new_name("shrinking_step") if own else dotted(next(iter(sizes)))
    rounds = place.new_name("rounds")
    # A test for stopping early may be true by chance while the step is still large.
    later_stops = [
        file.replace(stop.test, f"{counter.name} > 0.9 * {rounds} and {file.operand(stop.test)}")
        for stop in (one.statement for one in inside if one.loop is loop)
        if isinstance(stop, ast.If) and isinstance(stop.body[-1], ast.Break | ast.Return)
        if not any(node in sizes for node in ast.walk(stop.test))
    ]
    # If the step changes already, more rounds may be all that it needs.
    changing = [one for one in inside if one.stores & set(map(dotted, sizes))]
    is_changed = bool(changing)
    for rank, (least, first, last) in enumerate(_SCHEDULES):
        step = f"{name} = {first:g} * {last / first:.1g} ** ({counter.name} / {rounds})"
        yield place.edit(
            _SHRINKS.format(first, last, least),
            file.before(loop, f"{rounds} = max({file.code(limit)}, {least})"),
            file.replace(limit, rounds),
            file.before(loop.body[0], step),
            *(file.replace(node, name) for node in own),
            *later_stops,
            *counter.renaming,
            kind="last resort",
            rarity=0.8 * rank - (5 if is_changed else 9.5),
            topic="schedule",
            is_harmless=not is_changed,
            is_tuning=not is_changed,
            is_slow=True,
        ).blaming([*sizes.values(), *changing][-1])


def _rows_in_turn(places: list[Place], counter: _Counter) -> Iterator[Edit]:
    for place in places:
        labels = place.scope.named("y", by_row=True)
        for node in place.nodes if labels else ():
            is_row = all(place.scope.form(name) == "whole" for name in place.stores)
            if is_row and called(node) in ("randint", "randrange", "integers", "choice"):
                in_turn = place.file.replace(node, f"{counter.name} % len({labels[0]})")
                yield place.edit(
                    _IN_TURN, in_turn, *counter.renaming, is_harmless=True, is_tuning=True
                )
