"""Small edits that any program may need: another operator, constant, name, call or statement."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from validation.watching.fixing.edits.settings import (
    is_tolerance,
    scales_tolerance,
    sets_tolerance,
    tolerance_terms,
)
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import (
    Replacement,
    called,
    container,
    dotted,
    last_word,
    names_read,
    number,
)

# Each operator and call, with what may have been meant: the likeliest first.
_OPERATORS = {
    **{"+": ["-"], "-": ["+"], "*": ["/", "@"], "/": ["*"], "//": ["/"], "**": ["*"], "^": ["**"]},
    **{"+=": ["-=", "=", "*="], "-=": ["+=", "="], "*=": ["+="], "/=": ["*="]},
    **{"<": [">", "<="], ">": ["<", ">="], "<=": ["<", ">="], ">=": [">", "<="]},
    **{
        "==": ["!=", "<=", ">="],
        "!=": ["=="],
        "and": ["or"],
        "or": ["and"],
        "&": ["|"],
        "|": ["&"],
    },
}
_CALLS = {
    **{"min": "max", "max": "min", "minimum": "maximum", "maximum": "minimum", "any": "all"},
    **{"argmin": "argmax", "argmax": "argmin", "mean": "sum", "sum": "mean", "all": "any"},
    **{
        "ones": "zeros",
        "zeros": "ones",
        "empty": "zeros",
        "ones_like": "zeros_like",
        "int": "float",
    },
}
_NEEDLESS_CALLS = ("abs", "absolute", "fabs", "sign", "round", "around", "int", "sqrt", "float32")
_CONSTANTS = {0: [1], 1: [0, -1, 2], -1: [1, 0], 2: [1], 0.5: [1]}
_MOST_SIMILAR = 3


class _Change(NamedTuple):
    node: ast.AST
    new: str
    rarity: float


def slips(place: Place) -> Iterator[Edit]:
    if sets_tolerance(place) or isinstance(place.statement, ast.FunctionDef):
        return
    file, fixed = place.file, tolerance_terms(place)
    for node in place.nodes:
        yield from _operators(place, node, fixed)
        for propose in (_signs, _brackets, _constants, _names, _calls, _arguments, _terms):
            for change in propose(place, node) if node not in fixed else ():
                why = _in_words(file.code(change.node), change.new)
                replacement = file.replace(change.node, change.new)
                yield place.edit(why, replacement, kind="slip", rarity=change.rarity)
    yield from _assignments(place)
    yield from _statements(place)
    yield from _moves(place)


def _in_words(old: str, new: str) -> str:
    old, new = (" ".join(text.split()) for text in (old, new))
    return f"The edit puts `{new}` in place of `{old}`."


def _operators(place: Place, node: ast.AST, fixed: set[ast.AST]) -> Iterator[Edit]:
    file, sides = place.file, []
    if node in fixed and scales_tolerance(place, node):
        return
    if isinstance(node, ast.BinOp):
        sides = [node.left, node.right]
    elif isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
    elif isinstance(node, ast.BoolOp):
        sides = node.values
    elif isinstance(node, ast.AugAssign):
        sides = [node.target, node.value]
    for left, right in zip(sides, sides[1:], strict=False):  # noqa: RUF007 (it may be empty)
        start = file.end(left)
        found = re.search(r"[-+*/<>=!&|^]+|and|or", file.text[start : file.start(right)])
        if found is None or (node in fixed and found[0] in ("*", "/", "**")):
            continue
        for rank, new in enumerate(_OPERATORS.get(found[0], ())):
            if _is_range(node) and new[0] != found[0][0]:  # `0 < a > C` would make no sense.
                continue
            replacement = Replacement(file, start + found.start(), start + found.end(), new)
            rarity = rank + (1 if found[0] == "*" else 0)
            yield place.edit(_in_words(found[0], new), replacement, kind="slip", rarity=rarity)
    if isinstance(node, ast.Compare) and node in fixed:
        yield from _sign_of_tolerance(place, node)


def _is_range(node: ast.AST) -> bool:
    """Return True for a test such as `0 < a <= C`."""
    signs = node.ops if isinstance(node, ast.Compare) else []
    return len(signs) > 1 and all(isinstance(sign, ast.Lt | ast.LtE) for sign in signs)


def _sign_of_tolerance(place: Place, test: ast.Compare) -> Iterator[Edit]:
    """Mend a sign in the test `E < -tol or E > tol`, with which SMO finds rows to improve."""
    limit, file = test.comparators[0], place.file
    fixed = tolerance_terms(place)
    is_two_sided = sum(isinstance(node, ast.Compare) for node in fixed) > 1
    is_negated = isinstance(limit, ast.UnaryOp)
    if is_two_sided and is_negated != isinstance(test.ops[0], ast.Lt | ast.LtE):
        new = file.code(limit).lstrip("-") if is_negated else f"-{file.operand(limit)}"
        yield place.edit(_in_words(file.code(limit), new), file.replace(limit, new), kind="slip")


def _signs(place: Place, node: ast.AST) -> Iterator[_Change]:
    file = place.file
    if isinstance(node, ast.UnaryOp) and number(node) is None:
        yield _Change(node, file.operand(node.operand), 0)
        if isinstance(node.op, ast.Invert):  # on a Python bool, ~ is always true
            yield _Change(node, f"(not {file.operand(node.operand)})", 1)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        left, right = node.left, file.operand(node.right)
        yield _Change(node, f"{right} - {file.operand(left)}", 0.5)
        if isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add):  # C + a - b for C + b - a
            yield _Change(node, f"{file.code(left.left)} + {right} - {file.operand(left.right)}", 0)


def _brackets(place: Place, node: ast.AST) -> Iterator[_Change]:
    """Change `a * b - c` to `a * (b - c)`, and `a / b * c` to `a / (b * c)`."""
    if not (isinstance(node, ast.BinOp) and isinstance(node.left, ast.BinOp)):
        return
    file, inner = place.file, node.left
    signs = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
    first, second = signs.get(type(inner.op), ""), signs.get(type(node.op), "")
    if first + second in ("*+", "*-", "/+", "/-", "/*"):
        a, b, c = map(file.operand, (inner.left, inner.right, node.right))
        yield _Change(node, f"{a} {first} ({b} {second} {c})", 1)


def _constants(place: Place, node: ast.AST) -> Iterator[_Change]:
    parent, value = place.file.parents[node], number(node)
    if value is None or number(parent) is not None:
        return
    for rank, new in enumerate(_CONSTANTS.get(value, [1])):
        yield _Change(node, str(new), 1 + rank)
    if place.scope.C and not isinstance(parent, ast.Subscript | ast.Tuple | ast.Slice):
        yield _Change(node, place.scope.C, 1.5)


def _names(place: Place, node: ast.AST) -> Iterator[_Change]:
    """Replace a variable by another of the same shape. Try the most similar names first."""
    name, scope, parent = dotted(node), place.scope, place.file.parents[node]
    is_whole_name = not (isinstance(parent, ast.Attribute) and dotted(parent) in scope.variables)
    if not name or not is_whole_name or not isinstance(getattr(node, "ctx", None), ast.Load):
        return
    form = scope.form(name)
    if form == "column":
        yield _Change(node, f"np.ravel({name})", 2)
    if name == scope.C:
        yield _Change(node, "0", 1.5)
    if form in ("", "function"):
        return
    used = {one for other in place.neighbours for one in other.reads | other.stores}
    if node is getattr(place.statement, "value", None):
        used -= place.stores  # `b = b` would only be a strange way to remove the statement.
    others = [
        other
        for other in sorted(used - {name})
        if scope.form(other) == form and not is_tolerance(place, ast.parse(other, mode="eval").body)
    ]
    others.sort(key=lambda other: -_likeness(place, name, other))
    for rank, other in enumerate(others[:_MOST_SIMILAR]):
        yield _Change(node, other, rank + 2 * (1 - _likeness(place, name, other)))


def _likeness(place: Place, name: str, other: str) -> float:
    """Return how similar two names are, from 0 to 1. Two indexes, or L and H, count as similar."""
    indexes = {
        dotted(inner)
        for one in place.neighbours
        for node in one.nodes
        if isinstance(node, ast.Subscript)
        for inner in getattr(node.slice, "elts", [node.slice])
    }
    if {name, other} <= indexes or {name.upper(), other.upper()} == {"L", "H"}:
        return 0.9
    return SequenceMatcher(None, last_word(name), last_word(other)).ratio()


def _calls(place: Place, node: ast.AST) -> Iterator[_Change]:
    if not isinstance(node, ast.Call):
        return
    file, name = place.file, called(node)
    if name in _CALLS:
        yield _Change(node.func, file.code(node.func).removesuffix(name) + _CALLS[name], 0.5)
    if name in _NEEDLESS_CALLS and node.args:
        yield _Change(node, file.operand(node.args[0]), 0.5)
    if name in ("astype", "round") and isinstance(node.func, ast.Attribute):
        yield _Change(node, file.operand(node.func.value), 1)
    if name == "mean" and node.args:  # The mean may be over only some of the rows.
        for y in place.scope.named("y", by_row=True)[:1]:
            yield _Change(node.func, f"1 / len({y}) * np.sum", 1)
    if name == "norm":
        yield _Change(node, f"{file.code(node)} ** 2", 0)
    if name in ("zeros_like", "array", "full"):  # An integer array drops the decimals.
        yield _Change(node, f"{file.code(node)}.astype(float)", 2)
    if name in ("rand", "random", "uniform", "randn", "normal") and place.loop is None:
        yield _Change(node, f"0 * {file.code(node)}", 1)


def _arguments(place: Place, node: ast.AST) -> Iterator[_Change]:
    if not isinstance(node, ast.Call):
        return
    file, name = place.file, called(node)
    if name == "range" and len(node.args) == 2:
        yield _Change(node, f"range({file.code(node.args[1])})", 1)
    if name in ("range", "randint") and node.args:
        last = node.args[-1]
        for sign in "+-":
            yield _Change(last, f"{file.code(last)} {sign} 1", 2)
    if name == "dot" and len(node.args) == 2 and place.scope.form(dotted(node.args[0])) == "vector":
        yield _Change(node.func, "np.outer", 2)
    for last in [one for one in node.args[-1:] if isinstance(one, ast.BinOp)]:
        if isinstance(last.op, ast.Add | ast.Sub):  # dot(w, x + b) for dot(w, x) + b
            start = file.text[file.start(node) : file.start(last)] + file.code(last.left)
            sign = "+" if isinstance(last.op, ast.Add) else "-"
            yield _Change(node, f"({start}) {sign} {file.operand(last.right)})", 1)
    if name == "clip" or place.program.functions_named(name):
        yield from _swapped_arguments(place, node)


def _swapped_arguments(place: Place, call: ast.Call) -> Iterator[_Change]:
    file = place.file
    for first, second in zip(call.args, call.args[1:], strict=False):
        swapped = (
            file.code(second) + file.text[file.end(first) : file.start(second)] + file.code(first)
        )
        before = file.text[file.start(call) : file.start(first)]
        yield _Change(call, before + swapped + file.text[file.end(second) : file.end(call)], 1)


def _terms(place: Place, node: ast.AST) -> Iterator[_Change]:
    """Remove a term or a factor, double a kernel value, or multiply α by its label."""
    file = place.file
    if isinstance(node, ast.BinOp):
        yield _Change(node, file.operand(node.left), 2)
        if isinstance(node.op, ast.Add | ast.Mult):
            yield _Change(node, file.operand(node.right), 2)
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        is_term = isinstance(file.parents[node], ast.BinOp)
        if is_term and place.scope.form(dotted(node.value)) == "matrix":
            yield _Change(node, f"2 * {file.code(node)}", 2.5)
    is_read = isinstance(getattr(node, "ctx", None), ast.Load)
    is_whole = not isinstance(file.parents[node], ast.Subscript | ast.Attribute)
    if is_read and is_whole and place.scope.has_role(container(node), "alpha"):
        for y in place.scope.named("y")[:2]:
            label = file.code(node).replace(container(node), y, 1)
            yield _Change(node, f"({file.code(node)} * {label})", 2.5)


def _assignments(place: Place) -> Iterator[Edit]:
    statement, file = place.statement, place.file
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return) or not statement.value:
        return
    for change in _values(place, statement.value):
        why = _in_words(file.code(change.node), change.new)
        yield place.edit(
            why, file.replace(change.node, change.new), kind="slip", rarity=change.rarity
        )
    if isinstance(statement, ast.Assign) and place.loop and len(place.stores) == 1:
        added = f"{file.code(statement.targets[0])} += {file.code(statement.value)}"
        why = _in_words("=", "+=")
        yield place.edit(why, file.replace(statement, added), kind="slip", rarity=2.5)


def _values(place: Place, value: ast.expr) -> Iterator[_Change]:
    file, scope = place.file, place.scope
    for part in getattr(value, "elts", [value]):
        if scope.form(container(part)) in ("vector", "column", "matrix"):
            yield _Change(part, f"np.copy({file.code(part)})", 1.5)
        if not isinstance(part, ast.Constant | ast.Dict | ast.Compare | ast.BoolOp):
            yield _Change(part, f"-{file.operand(part)}", 2)
        if isinstance(part, ast.Compare) and set(scope.named("y")) & names_read(ast.walk(part)):
            yield _Change(part, f"np.where({file.code(part)}, 1.0, -1.0)", 1)  # labels are ±1
        if isinstance(part, ast.BinOp):
            yield _Change(part, f"{file.operand(part)} / 2", 3)
            for b in scope.named("b")[:1]:
                yield _Change(part, f"{file.code(part)} + {b}", 3)


def fixed_branches(place: Place) -> Iterator[Edit]:
    """For an `if`, yield the edits with which its branch is never taken, and always taken."""
    statement = place.statement
    if isinstance(statement, ast.If):
        for word, how in (("False", "never"), ("True", "always")):
            replacement = place.file.replace(statement.test, word)
            why = f"The edit {how} takes this branch."
            yield place.edit(why, replacement, kind="slip", rarity=2)


def is_safeguard(place: Place) -> bool:
    """Return True for a test such as `if eta <= 0: continue`, which is seldom true."""
    statement = place.statement
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return isinstance(statement.body[-1], ast.Continue | ast.Break | ast.Return)


def _statements(place: Place) -> Iterator[Edit]:
    statement, file = place.statement, place.file
    yield from fixed_branches(place)
    if isinstance(statement, ast.Break | ast.Return) and place.loop:
        why = _in_words(file.code(statement), "continue")
        yield place.edit(why, file.replace(statement, "continue"), kind="slip", rarity=1)
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Continue | ast.Break):
        why = "The edit removes this statement."
        yield place.edit(why, file.remove(statement), kind="slip", rarity=2.5)


def _moves(place: Place) -> Iterator[Edit]:
    """Move a statement that comes too early, or that is indented too far."""
    statement, file = place.statement, place.file
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return):
        return
    block, parent = file.block_of(statement), file.parents[statement]
    later = block[block.index(statement) + 1 :]
    anchors: list[ast.stmt] = [one for one in later if not isinstance(one, ast.Return)]
    anchors = list(dict.fromkeys(anchors[:1] + anchors[-1:]))
    for anchor in anchors:
        why = f"The edit moves this statement to after line {anchor.end_lineno}."
        moved = file.after(anchor, file.code(statement))
        yield place.edit(why, file.remove(statement), moved, kind="slip", rarity=3)
    is_last = isinstance(parent, ast.For | ast.While | ast.If) and file.end(parent) == file.end(
        statement
    )
    if is_last and len(block) > 1:
        start = file.start(statement)
        indent = statement.col_offset - getattr(parent, "col_offset", 0)
        why = "The edit moves this statement out of its block."
        yield place.edit(why, Replacement(file, start - indent, start, ""), kind="slip", rarity=2)
