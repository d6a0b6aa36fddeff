"""Edits for common faults in SMO.

An SMO step moves α_i together with the α_j of a *partner* row j. E_i = f(x_i) − y_i is an *error*.
"""

import ast
import re
from collections.abc import Iterator

from validation.watching.fixing.edits.intercept import kernel_matrices
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import (
    Replacement,
    called,
    container,
    dotted,
    names_read,
    names_stored,
    number,
)

_BLOCKED = (
    "The partner with the largest |E_i − E_j| may be at a bound, so that the pair cannot move, and "
    "no other is tried. The edit chooses among the partners that can move."
)
_USABLE_GAP = '''
def {name}(gap, alpha, y, C, i, j):
    """|E_i - E_j|, where `gap` is E_i - E_j; or nearly 0 if a bound stops the pair from moving."""
    alpha, y, gap = np.ravel(alpha), np.ravel(y), np.ravel(gap)[0]
    room_i = alpha[i] if y[i] * gap > 0 else C - alpha[i]
    room_j = C - alpha[j] if y[j] * gap > 0 else alpha[j]
    return np.abs(gap) * (1 if room_i > 1e-5 and room_j > 1e-5 else 1e-9)
'''
_STALE = "A step changes the error of every row, so the edit refreshes them all after each step."
_NAMES_OF_ERRORS = re.compile(r"\b_?e(?!ta|ps)|err|cache", re.IGNORECASE)
_CHOOSING = ("argmax", "argmin", "max", "min", "argsort", "abs", "fabs")


def step_remedies(place: Place) -> Iterator[Edit]:
    yield from _copies(place)
    for propose in (_undo_half_step, _start, _errors_without_sign, _refresh_each, _refresh_all):
        yield from propose(place)
    if place.scope.C:
        for alpha in place.scope.named("alpha", by_row=True)[:1]:
            for y in place.scope.named("y", by_row=True)[:1]:
                yield from _rank_usable_partners(place, f"{alpha}, {y}, {place.scope.C}")
                yield from _choose_usable_partner(place, f"{alpha}, {y}, {place.scope.C}", y)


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
        yield place.edit(why, *copies)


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
                yield place.edit(why, file.replace(statement.test, unmoved), kind="last resort")


def _start(place: Place) -> Iterator[Edit]:
    statement, file, scope = place.statement, place.file, place.scope
    if not isinstance(statement, ast.Assign) or place.loop or len(place.stores) != 1:
        return
    (name,), value = place.stores, statement.value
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
    if is_zeros and scope.form(name) in ("vector", "column") and not scope.has_role(name, "alpha"):
        why = "With α = 0 and b = 0, f is 0. So each error f − y starts at −y, and not at 0."
        shape = f"np.shape({file.code(value)})"
        for y in scope.named("y", by_row=True)[:2] if scope.variables[name].is_by_row else ():
            is_plain = scope.form(name) == scope.form(y) and scope.variables[y].is_array
            labels = y if is_plain else f"np.reshape({y}, {shape})"
            yield place.edit(why, file.replace(value, f"-1.0 * {labels}"))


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


def _refresh_each(place: Place) -> Iterator[Edit]:
    """Do `E[i] = error(i)` or `update(i)` for every row, at the end of its block."""
    statement, file, scope = place.statement, place.file, place.scope
    rows = [name for name in place.reads if scope.form(name) == "whole" and "." not in name]
    labels = scope.named("y", by_row=True)
    is_cached = isinstance(statement, ast.Assign) and isinstance(
        statement.targets[0], ast.Subscript
    )
    if not (is_cached or isinstance(statement, ast.Expr)) or len(rows) != 1 or not labels:
        return
    if not _caches_error(place, rows[0]) or not _follows_step(place):
        return
    parent = file.parents[statement]
    if isinstance(parent, ast.For) and dotted(parent.target) == rows[0]:
        if parent in place.program.places and called(parent.iter) != "range":
            yield place.edit(_STALE, file.replace(parent.iter, f"range(len({labels[0]}))"))
        return
    row = place.new_name("row")
    loop = f"for {row} in range(len({labels[0]})):\n    {file.code_with(statement, {rows[0]: row})}"
    last = [one for one in file.block_of(statement) if not isinstance(one, ast.Return)][-1]
    if last is statement:
        yield place.edit(_STALE, file.replace_lines(statement, statement, loop))
    else:
        yield place.edit(_STALE, file.remove(statement), file.after(last, loop))


def _caches_error(place: Place, row: str) -> bool:
    """Return True if the statement gives `row` to a helper, and one of them stores an error."""
    statement = place.statement
    assert isinstance(statement, ast.Assign | ast.Expr)
    if row not in names_read(ast.walk(statement.value)):  # A loop would repeat one value.
        return False
    helpers = [one for node in place.nodes for one in place.program.functions_named(called(node))]
    stored = place.stores.union(*(names_stored(ast.walk(one.statement)) for one in helpers))
    return bool(helpers) and any(map(_NAMES_OF_ERRORS.search, stored))


def _follows_step(place: Place) -> bool:
    stored = {name for one in place.neighbours for name in one.stores}
    return any(place.scope.has_role(name, "alpha") for name in stored)


def _refresh_all(place: Place) -> Iterator[Edit]:
    """Compute all the cached errors again from α and b, at the end of each step."""
    file, scope = place.file, place.scope
    caches = [name for name in place.stores if scope.has_role(name, "errors")]
    writers = [one for one in place.neighbours if one.stores & set(caches)]
    steps = [one for one in place.neighbours if set(scope.named("alpha")) & one.stores]
    if not caches or place is not writers[-1] or not steps:
        return
    block = file.block_of(steps[-1].statement)
    last = [one for one in block if not isinstance(one, ast.Return)][-1]
    for errors in _all_errors(place):
        yield place.edit(_STALE, file.after(last, f"{caches[0]}[:] = {errors}"))


def _all_errors(place: Place) -> Iterator[str]:
    """Yield code for the errors of all rows: once for f = w·x + b, and once for f = w·x − b."""
    scope, grams = place.scope, kernel_matrices(place, by_row=True)
    alphas, labels = scope.named("alpha", by_row=True), scope.named("y", by_row=True)
    if not (alphas and labels and grams):
        return
    y = f"np.ravel({labels[0]})"
    errors = f"{grams[0]} @ (np.ravel({alphas[0]}) * {y}) - {y}"
    b = max(scope.named("b"), key=lambda name: "." in name, default="")  # an attribute, if any
    yield from (f"{errors} + {b}", f"{errors} - {b}") if b else [errors]


def _rank_usable_partners(place: Place, arguments: str) -> Iterator[Edit]:
    """Make a loop that seeks the largest `abs(E_i - E_k)` prefer rows that can move."""
    file, loop = place.file, place.loop
    if not isinstance(loop, ast.For) or loop not in place.program.places:
        return
    k, name = dotted(loop.target), place.new_name("usable_gap")
    for node in place.nodes:
        if not (isinstance(node, ast.Call) and "abs" in called(node) and node.args):
            continue
        gap = node.args[0]
        if not (isinstance(gap, ast.BinOp) and isinstance(gap.op, ast.Sub) and k):
            continue
        y = arguments.split(", ")[1]
        for i in [one for one in _row_names(place) if one != k][:2]:
            for first, second in ((gap.left, gap.right), (gap.right, gap.left)):
                difference = f"{file.operand(first)} - {file.operand(second)}"
                ranking = (
                    place.above(_USABLE_GAP.format(name=name)),
                    file.replace(node, f"{name}({difference}, {arguments}, {i}, {k})"),
                )
                yield place.edit(_BLOCKED, *ranking, rarity=1)
                if called(loop.iter) != "range":
                    every_row = file.replace(loop.iter, f"range(len({y}))")
                    yield place.edit(_BLOCKED, *ranking, every_row, rarity=1)


def _row_names(place: Place) -> list[str]:
    """Return the function's parameters and loop variables that are whole numbers."""
    assert place.function is not None
    given = [argument.arg for argument in place.function.args.args]
    for outer in place.file.ancestors(place.statement):
        if isinstance(outer, ast.For):
            given += names_stored(ast.walk(outer.target))
    return [name for name in given if place.scope.form(name) == "whole"]


def _choose_usable_partner(place: Place, arguments: str, y: str) -> Iterator[Edit]:
    """Replace `j = argmax(...)`, or a call that chooses j, by a choice among rows that can move."""
    statement, file = place.statement, place.file
    if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Name):
        return
    j, calls = statement.targets[0].id, set(map(called, place.nodes))
    for helper in [one for name in calls for one in place.program.functions_named(name)]:
        calls.update(map(called, ast.walk(helper.statement)))
    if place.scope.form(j) != "whole" or calls.isdisjoint(_CHOOSING):
        return
    name, row = place.new_name("usable_gap"), place.new_name("row")
    for i in [one for one in _row_names(place) if one != j][:2]:
        for error in _errors_of(place, i)[:2]:
            gap = f"({file.code(error)}) - ({file.code_with(error, {i: row})})"
            gaps = f"{name}({gap}, {arguments}, {i}, {row}) for {row} in range(len({y}))"
            same = [
                one for one in place.neighbours if one.stores == {j} and _is_branch_of(one, place)
            ]
            choice = f"{j} = int(np.argmax([{gaps}]))"
            whole = file.parents[statement] if len(same) == 2 else statement
            assert isinstance(whole, ast.stmt)
            if place not in same[1:] and place.program.may_rewrite(whole):
                definition = place.above(_USABLE_GAP.format(name=name))
                new = file.replace_lines(whole, whole, choice)
                yield place.edit(_BLOCKED, definition, new, rarity=1)


def _is_branch_of(one: Place, place: Place) -> bool:
    """Return True if the two places are the only statements in the branches of one `if`."""
    parent = place.file.parents[place.statement]
    is_alone = len(one.file.block_of(one.statement)) == 1
    return isinstance(parent, ast.If) and one.file.parents[one.statement] is parent and is_alone


def _errors_of(place: Place, row: str) -> list[ast.expr]:
    """Return the expressions that seem to compute this row's error, as in `E_i = calc_E(i)`."""
    return [
        one.statement.value
        for one in place.neighbours
        if isinstance(one.statement, ast.Assign) and row in names_read(one.nodes)
        if len(one.stores) == 1 and any(re.match(r"e", name, re.IGNORECASE) for name in one.stores)
        if not any(name.lower().startswith("eta") for name in one.stores)
    ]
