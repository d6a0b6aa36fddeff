"""Edits that make a solver work for longer. A tolerance is only ever made tighter."""

import ast
import re
from collections.abc import Iterator

from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import called, dotted, last_word, number
from validation.watching.longer import LARGEST_TOLERANCE, STEP_COUNT

_TOLERANCE = re.compile(r"tol|eps|thresh|precis|accura|^_?e$|min_|conv", re.IGNORECASE)
IDLE_SWEEPS = 50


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


def scales_tolerance(place: Place, node: ast.AST) -> bool:
    """Return True for the `a + b` in the test `step < tol * (a + b)`."""
    return any(
        isinstance(outer, ast.BinOp)
        and isinstance(outer.op, ast.Mult)
        and any(is_tolerance(place, factor) for factor in (outer.left, outer.right))
        for outer in place.file.ancestors(node)
    )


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
    for propose in (_tighter, _more_steps, _patience):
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
    compared += _given_numbers(place, "tol")
    for factor in (100, 10_000) if compared else ():
        uses = [file.replace(node, _divided(place, node, factor)) for node in compared]
        why = f"This threshold is too coarse. The edit makes it {factor:,} times smaller."
        yield place.edit(why, *uses, kind="last resort", is_harmless=factor == 100)


def _given_numbers(place: Place, word: str) -> Iterator[ast.AST]:
    """For the word "tol", yield the number in `minimize(..., tol=0.01)` and in `{"ftol": 0.01}`."""
    for node in place.nodes:
        pairs = [(node.arg, node.value)] if isinstance(node, ast.keyword) else []
        if isinstance(node, ast.Dict):
            pairs = list(
                zip((getattr(key, "value", "") for key in node.keys), node.values, strict=True)
            )
        yield from (value for key, value in pairs if word in str(key) and number(value))


def _outermost_tolerances(place: Place, node: ast.AST) -> Iterator[ast.AST]:
    if is_tolerance(place, node):
        yield node
    elif isinstance(node, ast.Compare | ast.BinOp | ast.UnaryOp):
        is_division = isinstance(getattr(node, "op", None), ast.Div)
        for child in list(ast.iter_child_nodes(node))[: 1 if is_division else None]:
            yield from _outermost_tolerances(place, child)


def _divided(place: Place, node: ast.AST, factor: int) -> str:
    value = number(node)
    return f"{place.file.code(node)} / {factor}" if value is None else f"{value / factor:g}"


def step_limits(place: Place) -> list[ast.AST]:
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
        is_large = (number(node) or 0) >= 3 or place.scope.has_role(dotted(node), "limit")
        return is_large or any(map(STEP_COUNT.search, names))

    return list(filter(is_limit, limits))


def _more_steps(place: Place) -> Iterator[Edit]:
    for limit in (*step_limits(place), *_given_numbers(place, "iter")):
        for factor in (10, 100):
            why = f"It stops too soon. The edit allows {factor} times as many steps."
            more = place.file.replace(limit, f"{factor} * {place.file.operand(limit)}")
            yield place.edit(
                why,
                more,
                kind="last resort",
                rarity=factor / 10,
                is_slow=True,
                is_harmless=factor == 10,
            )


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
        if is_outermost and not step_limits(place) and not statement.orelse:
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
            is_counting = any(node in step_limits(place) for node in ast.walk(part))
            if not is_counting and not isinstance(part, ast.Constant):
                count = f"({idle} := 0 if {file.code(part)} else {idle} + 1) < {IDLE_SWEEPS}"
                start = file.before(statement, f"{idle} = 0")
                yield place.edit(why, start, file.replace(part, count), kind="last resort")
