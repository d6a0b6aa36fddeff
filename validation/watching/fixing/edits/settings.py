"""Edits that make a solver work for longer. A tolerance is only ever made tighter."""

import ast
import math
import re
from collections.abc import Iterator

import numpy as np

from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import called, dotted, last_word, number
from validation.watching.longer import STEP_COUNT

_TOLERANCE = re.compile(r"tol|eps|thresh|precis|accura|^_?e$|min_|conv", re.IGNORECASE)
_STEP_SIZE = re.compile(r"_?(lr|l_rate|learn\w*|step_?size|step|rate|eta0?|alpha)_?", re.IGNORECASE)
LARGEST_TOLERANCE = 0.1
IDLE_SWEEPS = 50
# Pairs of (epochs, first step size) with which a subgradient method usually reaches the optimum.
_SCHEDULES = ((10_000, 0.1), (10_000, 0.01), (100_000, 0.1))


def is_tolerance(place: Place, node: ast.AST) -> bool:
    """Return True if the node is a small number, or a variable that seems to be a tolerance."""
    value, name, scope = number(node), dotted(node), place.scope
    if name == scope.C != "" or scope.has_role(name, "b"):  # Platt calls b the threshold
        return False
    if scope.form(name) == "number" and not _is_computed(place, name):
        value = scope.variables[name].value
    if value is not None and 0 < abs(value) <= LARGEST_TOLERANCE:
        return True
    return bool(_TOLERANCE.search(last_word(name)))


def _is_computed(place: Place, name: str) -> bool:
    return any(name in one.stores and (one.reads or one.loop) for one in place.neighbours)


def sets_tolerance(place: Place) -> bool:
    """Return True for a statement such as `tol = 1e-3` or `options["reltol"] = 1e-6`."""
    keys = [node.value for node in place.nodes if isinstance(node, ast.Constant)]
    words = [key for key in keys if isinstance(key, str)]
    stored = [one for one in place.nodes if isinstance(getattr(one, "ctx", None), ast.Store)]
    return any(map(_TOLERANCE.search, words)) or any(is_tolerance(place, one) for one in stored)


def tolerance_terms(place: Place) -> set[ast.AST]:
    """Return the nodes that slips must not change, because that could loosen a tolerance.

    In `2 * abs(step) < tol`, that is everything but the name `step`.
    """
    fixed: set[ast.AST] = set()
    for node in [node for node in place.nodes if is_tolerance(place, node)]:
        side, outer = node, place.file.parents[node]
        while isinstance(outer, ast.BinOp | ast.UnaryOp):
            side, outer = outer, place.file.parents[outer]
        fixed.update(ast.walk(node))
        if isinstance(outer, ast.Compare):
            fixed.update(ast.walk(side))
            fixed.update(one for one in ast.walk(outer) if not dotted(one))
    return fixed


def settings(place: Place) -> Iterator[Edit]:
    for propose in (_tighter, _more_steps, _patience, _shrinking_step):
        yield from propose(place)


def _tighter(place: Place) -> Iterator[Edit]:
    """Tighten a tolerance in the test that uses it, since the caller may override a default."""
    file = place.file
    compared = [
        inner
        for node in place.nodes
        if isinstance(node, ast.Compare)
        for inner in _outermost_tolerances(place, node)
    ]
    if not compared:
        return
    uses = [file.replace(node, _thousandth(place, node)) for node in compared]
    why = "This threshold is too coarse. The edit makes it a thousand times smaller."
    yield place.edit(why, *uses, kind="last resort")


def _outermost_tolerances(place: Place, node: ast.AST) -> Iterator[ast.AST]:
    if is_tolerance(place, node):
        yield node
    elif isinstance(node, ast.Compare | ast.BinOp | ast.UnaryOp):
        is_division = isinstance(getattr(node, "op", None), ast.Div)
        for child in list(ast.iter_child_nodes(node))[: 1 if is_division else None]:
            yield from _outermost_tolerances(place, child)


def _thousandth(place: Place, node: ast.AST) -> str:
    value = number(node)
    return f"{place.file.code(node)} / 1000" if value is None else f"{value / 1000:g}"


def _step_limits(place: Place) -> list[ast.AST]:
    """Return the N in `for _ in range(N)`, `while passes < N` and `if count >= N: break`."""
    statement, limits = place.statement, []
    for node in place.nodes:
        if isinstance(statement, ast.For) and called(node) in ("range", "trange"):
            assert isinstance(node, ast.Call)
            limits.append(node.args[min(1, len(node.args) - 1)])
        elif isinstance(node, ast.Compare) and isinstance(statement, ast.While | ast.If):
            is_below = isinstance(node.ops[0], ast.Lt | ast.LtE)
            if is_below == isinstance(statement, ast.While):
                limits.append(node.comparators[0])

    def is_limit(node: ast.AST) -> bool:
        names = (last_word(dotted(inner)) for inner in ast.walk(node))
        return (number(node) or 0) >= 3 or any(map(STEP_COUNT.search, names))

    return list(filter(is_limit, limits))


def _more_steps(place: Place) -> Iterator[Edit]:
    for limit in _step_limits(place):
        for factor in (10, 100):
            why = f"It stops too soon. The edit allows {factor} times as many steps."
            more = place.file.replace(limit, f"{factor} * {place.file.operand(limit)}")
            yield place.edit(why, more, kind="last resort", rarity=factor / 10)


def _patience(place: Place) -> Iterator[Edit]:
    """Mend an SMO that chooses j at random, and stops after one sweep that changed nothing."""
    file, statement, loop = place.file, place.statement, place.loop
    if "rand" not in file.text and "rnd" not in file.text:
        return
    why = (
        "With partners drawn at random, one sweep that changes nothing does not show that α is "
        f"optimal. The edit waits for {IDLE_SWEEPS} such sweeps in a row."
    )
    idle = place.new_name("idle_sweeps")
    if isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Break) and loop:
        is_outermost = not any(isinstance(one, ast.For | ast.While) for one in file.ancestors(loop))
        if is_outermost and not _step_limits(place) and not statement.orelse:
            count = f"{idle} = {idle} + 1 if {file.code(statement.test)} else 0"
            yield place.edit(
                why,
                file.before(loop, f"{idle} = 0"),
                file.before(statement, count),
                file.replace(statement.test, f"{idle} == {IDLE_SWEEPS}"),
                kind="last resort",
            )
    elif isinstance(statement, ast.While) and loop is None:
        test = statement.test
        is_list = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
        for part in getattr(test, "values", ()) if is_list else [test]:
            is_counting = any(node in _step_limits(place) for node in ast.walk(part))
            if not is_counting and not isinstance(part, ast.Constant):
                count = f"({idle} := 0 if {file.code(part)} else {idle} + 1) < {IDLE_SWEEPS}"
                start = file.before(statement, f"{idle} = 0")
                yield place.edit(why, start, file.replace(part, count), kind="last resort")


def _shrinking_step(place: Place) -> Iterator[Edit]:
    """Make a gradient method's step shrink from epoch to epoch, and give it enough epochs."""
    file, loop = place.file, place.statement
    limits = _step_limits(place)
    if not (isinstance(loop, ast.For) and limits and isinstance(loop.target, ast.Name)):
        return
    inside = [one for one in place.neighbours if loop in file.ancestors(one.statement)]
    sizes = _step_sizes(inside)
    if not sizes:
        return
    why = (
        "With a fixed step, a subgradient method circles the optimum and never settles. "
        "The edit makes the step a thousand times smaller over the run, and allows enough epochs."
    )
    epochs, size, epoch = place.new_name("all_epochs"), place.new_name("shrinking"), loop.target.id
    # A test for stopping early may be true by chance while the step is still large.
    later_stops = [
        file.replace(stop.test, f"{epoch} > 0.9 * {epochs} and {file.operand(stop.test)}")
        for stop in (one.statement for one in inside if one.loop is loop)
        if isinstance(stop, ast.If) and isinstance(stop.body[-1], ast.Break)
        if not any(node in sizes for node in ast.walk(stop.test))
    ]
    for rank, (enough, first_step) in enumerate(_SCHEDULES):
        more = math.ceil(_factor_to(enough, place, limits[0]))
        start = _factor_to(first_step, place, sizes[0])
        yield place.edit(
            why,
            file.before(loop, f"{epochs} = {more} * {file.operand(limits[0])}"),
            file.replace(limits[0], epochs),
            file.before(loop.body[0], f"{size} = {start:g} * 0.001 ** ({epoch} / {epochs})"),
            *(file.replace(node, f"{size} * {file.code(node)}") for node in sizes),
            *later_stops,
            kind="last resort",
            rarity=rank - 1,
        )


def _step_sizes(places: list[Place]) -> list[ast.AST]:
    """Return each use of the step size. `alpha` counts only if no other name fits: it may be λ."""
    found = [
        node
        for place in places
        for node in place.nodes
        if _STEP_SIZE.fullmatch(last_word(dotted(node))) and _is_fixed_factor(place, node)
    ]
    return [node for node in found if "alpha" not in dotted(node).lower()] or found


def _factor_to(wanted: float, place: Place, setting: ast.AST) -> float:
    """Return a round factor that brings a setting near to `wanted`, or 10 if it is unknown."""
    for node in ast.walk(setting):
        name, value = dotted(node), number(node)
        if place.scope.form(name) in ("whole", "number"):
            value = float(np.ravel(place.scope.variables[name].value)[0])
        if value is not None and 1e-12 < value < math.inf:
            return float(f"{wanted / value:.1g}")
    return 10


def _is_fixed_factor(place: Place, node: ast.AST) -> bool:
    parent = place.file.parents[node]
    is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult)
    return is_factor and place.scope.form(dotted(node)) == "number"
