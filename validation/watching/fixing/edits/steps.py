"""Edits for common faults in SMO.

An SMO step moves α_i together with the α_j of a *partner* row j. E_i = f(x_i) − y_i is an *error*.
"""

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, takewhile

import numpy as np

from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.scope import NAMES_OF_ALPHA
from validation.watching.fixing.source import (
    Replacement,
    called,
    container,
    dotted,
    last_word,
    number,
)
from validation.watching.fixing.terms import Plan, Terms

_JUMPS = (ast.Return, ast.Continue, ast.Break)
_NAMES_OF_ERRORS = re.compile(r"^_*[ef]|err|cache", re.IGNORECASE)
_STALE = "A step changes the error of every row, so the edit refreshes them all after each step."


def step_remedies(place: Place) -> Iterator[Edit]:
    yield from chain(_copies(place), _floats(place), _undo_half_step(place))
    yield from chain(_bounds_from_old(place), _start(place), _errors_without_sign(place))


def first_aid(place: Place) -> Iterator[Edit]:
    """Yield an edit without which no step may ever be finished, so that later lines never run."""
    return islice(chain(_copies(place), _start(place), _floats(place)), 1)


def _copies(place: Place) -> Iterator[Edit]:
    """Add a copy to `old = alpha`. If α is a column, `old = alpha[i]` needs one too."""

    def views(one: Place) -> list[ast.expr]:
        if not isinstance(one.statement, ast.Assign):
            return []
        is_kept = all(container(target) == dotted(target) for target in one.statement.targets)
        return [
            part
            for part in getattr(one.statement.value, "elts", [one.statement.value])
            if is_kept and one.scope.has_role(container(part), "alpha")
            if dotted(part) or one.scope.form(container(part)) == "column"
        ]

    if views(place):
        file, why = place.file, "Without a copy, the old α changes along with the new one."
        later = place.neighbours[place.neighbours.index(place) :]
        parts = [part for one in later for part in views(one)]
        copies = (file.replace(part, f"np.copy({file.code(part)})") for part in parts)
        yield place.edit(why, *copies, is_harmless=True)


def _floats(place: Place) -> Iterator[Edit]:
    """Mend `errors = -y` or `alpha = np.zeros_like(y)`, where y holds integers."""
    statement = place.statement
    if not isinstance(statement, ast.Assign) or place.loop:
        return
    name = dotted(statement.targets[0])
    variable = place.scope.variables.get(name)
    if variable is None or not variable.is_array or np.asarray(variable.value).dtype.kind != "i":
        return
    if _may_hold_errors(place, name) or NAMES_OF_ALPHA.search(last_word(name)):
        why = "This array holds integers, so each number that is stored in it loses its decimals."
        floats = f"{place.file.operand(statement.value)}.astype(float)"
        yield place.edit(why, place.file.replace(statement.value, floats), is_harmless=True)


def _undo_half_step(place: Place) -> Iterator[Edit]:
    """Mend `if abs(alpha[j] - old) < eps: continue`, where alpha[j] has already been written."""
    statement, file = place.statement, place.file
    if not isinstance(statement, ast.If) or not isinstance(
        statement.body[-1], ast.Continue | ast.Return
    ):
        return
    why = (
        "It gives up after one α has moved and before its partner has, which breaks Σ yα = 0. "
        "The edit finishes the step."
    )
    for node in place.nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            cells = [one for one in (node.left, node.right) if isinstance(one, ast.Subscript)]
            if any(place.scope.has_role(container(cell), "alpha") for cell in cells):
                unmoved = f"{file.operand(node.left)} == {file.operand(node.right)}"
                yield place.edit(
                    why, file.replace(statement.test, unmoved), kind="last resort", is_harmless=True
                )


def _bounds_from_old(place: Place) -> Iterator[Edit]:
    """Mend an L and H that are computed after `place` has moved α_j."""
    file, position = place.file, place.neighbours.index(place)
    for cell in map(file.code, place.alpha_cells):
        saved = (_saved_as(one, cell) for one in place.neighbours[:position])
        old = next(filter(None, saved), "")
        later = list(takewhile(lambda one: not one.alpha_cells, place.neighbours[position + 1 :]))
        bounds = [one for one in later if {"min", "max"} & set(map(called, one.nodes))]
        stale = [
            file.replace(node, old)
            for one in bounds
            for node in one.nodes
            if isinstance(node, ast.Subscript) and file.code(node) == cell
        ]
        # A step that is given up before α_j is clipped must put it back.
        ends = [one.statement.body[-1] for one in later if isinstance(one.statement, ast.If)]
        jumps = [one for one in ends if isinstance(one, _JUMPS)]
        undoing = [
            file.replace_lines(one, one, f"{cell} = {old}\n{file.code(one)}") for one in jumps
        ]
        if old and stale:
            why = "L and H follow from the old α. Here α_j has moved already."
            yield place.edit(why, *stale, *undoing).blaming(bounds[0])


def _saved_as(place: Place, cell: str) -> str:
    """Return "old" for `old = alpha[j]`, also with a copy or among several values."""
    if not isinstance(place.statement, ast.Assign):
        return ""
    sides = (place.statement.targets[0], place.statement.value)
    pairs = zip(*(getattr(side, "elts", [side]) for side in sides), strict=False)
    copied = re.compile(rf"([\w.]+\()?{re.escape(cell)}(\.copy\(\)|\))?")
    return next((dotted(name) for name, one in pairs if copied.fullmatch(place.file.code(one))), "")


def _start(place: Place) -> Iterator[Edit]:
    statement, file, scope = place.statement, place.file, place.scope
    if not isinstance(statement, ast.Assign) or place.loop or not dotted(statement.targets[0]):
        return
    name, value = dotted(statement.targets[0]), statement.value
    calls = set(map(called, place.nodes))
    if scope.has_role(name, "alpha") and calls & {
        "ones",
        "full",
        "rand",
        "random",
        "uniform",
        "randn",
    }:
        why = "Pair steps keep Σ yα as it is, so it has to be 0 from the start, as it is for α = 0."
        yield place.edit(why, file.replace(value, f"0.0 * {file.operand(value)}"))
    is_zeros = calls & {"zeros", "zeros_like"} or 0 in map(number, place.nodes)
    if is_zeros and _may_hold_errors(place, name):
        why = "With α = 0 and b = 0, f is 0. So each error f − y starts at −y, and not at 0."
        shape = f"np.shape({file.code(value)})"
        for y in scope.named("y", by_row=True)[:2]:
            is_plain = scope.form(name) == scope.form(y) and scope.variables[y].is_array
            labels = y if is_plain else f"np.reshape({y}, {shape})"
            yield place.edit(why, file.replace(value, f"-1.0 * {labels}"), is_harmless=True)


def _errors_without_sign(place: Place) -> Iterator[Edit]:
    """Mend `sign(f) - y` or `predict(x) - y`. `predict` gets a copy that returns f itself."""
    file = place.file
    why = "An error is f − y. The sign of f, in place of f, says nothing about the margin."
    for name in dict.fromkeys(called(call) for call in _calls_in_sums(place)):
        users = [one for one in place.neighbours if name in map(called, _calls_in_sums(one))]
        calls = [call for one in users for call in _calls_in_sums(one) if called(call) == name]
        if place is not users[0]:
            continue
        if name == "sign":
            yield place.edit(why, *(file.replace(one, file.operand(one.args[0])) for one in calls))
        for definition in place.program.functions_named(name):
            twin = place.new_name(f"{name}_value")
            is_other = definition.file is file and definition.statement is not place.function
            if is_other and (copy := _without_sign(definition, twin)):
                names = {one.func: file.code(one.func).removesuffix(name) + twin for one in calls}
                yield place.edit(why, copy, *(file.replace(*one) for one in names.items()))


def _calls_in_sums(place: Place) -> list[ast.Call]:
    """Return the calls whose result is used in arithmetic, or is stored inside a loop."""
    is_stored = isinstance(place.statement, ast.Assign) and place.loop is not None
    return [
        node
        for node in place.nodes
        if isinstance(node, ast.Call) and node.args
        if is_stored or any(isinstance(one, ast.BinOp) for one in place.file.ancestors(node))
    ]


def _without_sign(definition: Place, name: str) -> Replacement | None:
    file, function = definition.file, definition.statement
    assert isinstance(function, ast.FunctionDef)
    text = original = file.code(function)
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and called(node) == "sign" and node.args:
            text = text.replace(file.code(node), file.operand(node.args[0]))
        elif isinstance(node, ast.Call | ast.IfExp):
            parts = node.args if isinstance(node, ast.Call) else [node.test, node.body, node.orelse]
            if {number(one) for one in parts[1:]} == {1, -1} and isinstance(parts[0], ast.Compare):
                text = text.replace(file.code(node), file.operand(parts[0].left))
    if text == original or not definition.program.may_rewrite(function):
        return None
    text = re.sub(r"\.astype\((np\.)?int\w*\)", "", text).replace(function.name, name, 1)
    margin = file.line(function.lineno)[: function.col_offset]
    decorators = [f"@{file.code(one)}{file.newline}{margin}" for one in function.decorator_list]
    end = file.after(function, "").start
    return Replacement(file, end, end, 2 * file.newline + margin + "".join(decorators) + text)


def refresh_plans(place: Place) -> Iterator[Plan]:
    """Compute all the cached errors again from α and b, at the end of each step."""
    file, scope = place.file, place.scope
    steps = [one for one in place.neighbours if one.stores.intersection(scope.named("alpha"))]
    if place not in [one for one in steps if one.loop or not scope.runs_once][-1:]:
        return
    last = [one for one in file.block_of(place.statement) if not isinstance(one, _JUMPS)][-1]
    reached = [one for own in place.neighbours for one in (own, *place.program.reached_from(own))]
    # Blame the last statement that sets the cache, or better one that sets an error to 0.
    reached.sort(key=lambda one: number(getattr(one.statement, "value", one.statement)) == 0)
    writers = {name: one for one in reached for name in one.stores}
    caches = [name for name in writers if _may_hold_errors(place, name)]

    def write(terms: Terms) -> Iterator[Edit]:
        for cache in caches:
            for errors in _errors(place, terms, cache):
                change = file.after(last, f"{cache}[:] = {errors}")
                edit = place.edit(_STALE, change, topic="errors", is_harmless=True)
                yield edit.blaming(writers[cache])

    if caches:
        yield Plan(place, partial(file.after, last), write)


def _errors(place: Place, terms: Terms, cache: str) -> Iterator[str]:
    """Yield code for all errors. A solver may add b, subtract b, or leave b out of its errors."""
    scope, without_b = place.scope, _plus(terms.scores, "-", terms.y)
    b = max(scope.named("b"), key=lambda name: ("." in name, -len(name)), default="")
    for code in [*(_plus(without_b, sign, b) for sign in scope.signs_of(b) if b), without_b]:
        yield f"np.reshape({code}, np.shape({cache}))" if scope.form(cache) == "column" else code


def _plus(code: str, sign: str, name: str) -> str:
    """Add a term to a sum. Adding b to "f - b" gives just "f"."""
    opposite = re.escape(f" {'-' if sign == '+' else '+'} {name}")
    shorter = re.sub(rf"{opposite}(?=( [-+] \S+)?$)", "", code)
    return shorter if shorter != code else f"{code} {sign} {name}"


def _may_hold_errors(place: Place, name: str) -> bool:
    variable = place.scope.variables.get(name)
    if variable is None or variable.form not in ("vector", "column") or not variable.is_by_row:
        return False
    return not variable.roles & {"alpha", "y"} and bool(_NAMES_OF_ERRORS.search(last_word(name)))
