"""List the variables in each statement of a source file. The recorder looks only at those.

A path is a name with its attributes and text keys: `self.state["a"]` is ("self", "state", "a").
"""

from __future__ import annotations

import ast
import linecache
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
_LOOPS = (ast.For, ast.While)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Calls that give back the number that they were given.
_CONVERSIONS = ("float", "float32", "float64", "copy", "deepcopy", "item", "matrix", "array")


def statements_of(file: str) -> dict[int, dict[str, Any]]:
    """Return a description of the statement at each line. Statements on one line count as one.

    `validation.watching.rules.events.Statement` describes the fields. The result is empty if the
    file has no readable source.
    """
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    try:
        with warnings.catch_warnings():  # the author saw these warnings at import
            warnings.simplefilter("ignore")
            tree = ast.parse("".join(lines))
    except (SyntaxError, ValueError):
        return {}
    found: dict[int, dict[str, Any]] = {}
    for node, follows, function, loop in _walk(tree, tree, None):
        head = [] if isinstance(node, _DEFINITIONS) else list(_head(node))
        last = max([node.lineno] + [getattr(part, "end_lineno", 0) for part in head])
        new = _describe(node, head, follows)
        if node.lineno in found:
            for field, value in new.items():
                if isinstance(value, list):
                    found[node.lineno][field] += value
            found[node.lineno]["calls"] |= new["calls"]
            found[node.lineno]["copies"] = False
        else:
            text = " ".join(line.strip() for line in lines[node.lineno - 1 : last])
            span = loop and (loop.lineno, loop.end_lineno)
            where = {"file": file, "line": node.lineno, "text": text, "loop": span}
            found[node.lineno] = {**new, **where, "function": getattr(function, "lineno", 0)}
        for line in range(node.lineno, last + 1):
            found[line] = found[node.lineno]
    return found


def _walk(parent: Any, function: Any, loop: Any) -> Iterator[tuple[Any, int, Any, Any]]:
    """Yield each statement with the next line in its block (or 0), its function and its loop."""
    for name in _BLOCKS:
        block = getattr(parent, name, [])
        inside = parent if isinstance(parent, _LOOPS) and name == "body" else loop
        for place, node in enumerate(block):
            if isinstance(node, ast.stmt):
                follows = block[place + 1].lineno if place + 1 < len(block) else 0
                yield node, follows, function, inside
            is_definition = isinstance(node, _DEFINITIONS)
            yield from _walk(node, *((node, None) if is_definition else (function, inside)))


def _head(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of a statement, without the indented blocks under it."""
    for name, value in ast.iter_fields(node):
        if name not in _BLOCKS:
            parts = value if isinstance(value, list) else [value]
            yield from (part for part in parts if isinstance(part, ast.AST))


def _describe(node: Any, head: list[ast.AST], follows: int) -> dict[str, Any]:
    parts: list[Any] = [part for top in head for part in ast.walk(top)]
    inner = _inner_names(parts)

    def paths(nodes: list[Any], apart_from: Sequence[Any] = ()) -> list[tuple[str, ...]]:
        every = (path for one in nodes for path in _paths(one, apart_from))
        return list(dict.fromkeys(path for path in every if path[0] not in inner))

    targets = [part for part in parts if isinstance(getattr(part, "ctx", None), ast.Store)]
    bound = list(filter(_path, targets))
    is_test = isinstance(node, ast.If)
    return {
        "kind": "test" if is_test else "loop" if isinstance(node, _LOOPS) else "other",
        "loads": paths(head, apart_from=[] if isinstance(node, ast.AugAssign) else bound),
        "stores": paths(bound),
        **_of_cells(head, targets, paths),
        **_of_divisions([node, *parts], paths),
        "differences": list(filter(None, map(_difference, parts))),
        "calls": any(isinstance(part, ast.Call) for part in parts),
        "copies": isinstance(node, (ast.Assign, ast.Return)) and _is_copy(node.value),
        "branches": _branches(node, follows) if is_test else None,
    }


def _inner_names(parts: list[Any]) -> set[str]:
    """Return the names that are local to a comprehension or a lambda, and not to the function."""
    inner = {part.arg for part in parts if isinstance(part, ast.arg)}
    for part in parts:
        if isinstance(part, ast.comprehension):
            inner |= {name.id for name in ast.walk(part.target) if isinstance(name, ast.Name)}
    return inner


def _of_cells(head: list[ast.AST], targets: list[Any], paths: Callable[..., Any]) -> dict[str, Any]:
    """Return the fields that say which array elements a statement reads and writes."""
    subscripts = [part for top in head for part in _subscripts(top)]
    filled = [one for one in targets if isinstance(one, ast.Subscript) and not _path(one)]
    picked = [one for one in subscripts if not _path(one) and _path(one.value)]
    picked = [one for one in picked if paths([_index(one)])]
    wholes = paths(head, apart_from=[one.value for one in picked])
    return {
        "fills": paths(list(map(_container, filled))),
        "indices": paths([one.slice for one in subscripts]),
        "filled_at": paths([part.slice for one in filled for part in _subscripts(one)]),
        "picks": [(_path(one.value), _path(_index(one))) for one in picked]
        + [(whole, ()) for whole in wholes],
    }


def _of_divisions(parts: list[Any], paths: Callable[..., Any]) -> dict[str, Any]:
    """Return the variables on each side of `a / b` and `a /= b`."""
    divisions = [part for part in parts if isinstance(getattr(part, "op", None), ast.Div)]
    return {
        "dividends": paths([getattr(part, "left", None) or part.target for part in divisions]),
        "divisors": paths([getattr(part, "right", None) or part.value for part in divisions]),
    }


def _branches(node: Any, follows: int) -> dict[str, Any]:
    def fills(block: list[Any]) -> bool:
        return any(isinstance(part.ctx, ast.Store) for top in block for part in _subscripts(top))

    def gives_up(block: list[Any], other: list[Any]) -> bool:
        return not fills(block) and (fills(other) or bool(block and _is_jump(block[-1])))

    return {
        "body": (node.body[0].lineno, node.body[-1].end_lineno),
        "otherwise": node.orelse[0].lineno if node.orelse else follows,
        "gives_up": (gives_up(node.orelse, node.body), gives_up(node.body, node.orelse)),
    }


def _is_jump(node: Any) -> bool:
    """Return True for `break`, `continue`, and a `return` that computes nothing."""
    if isinstance(node, ast.Return):
        return node.value is None or _is_copy(node.value)
    return isinstance(node, (ast.Continue, ast.Break))


def _path(node: Any) -> tuple[str, ...]:
    """Return the path of an expression such as `self.a`, or () if it is not a path."""
    if isinstance(node, ast.Name):
        return (node.id,)
    step: Any = node.attr if isinstance(node, ast.Attribute) else None
    if isinstance(node, ast.Subscript):
        key = _key(node)
        step = key.value if isinstance(key, ast.Constant) else None
    start = _path(node.value) if isinstance(step, str) else ()
    return (*start, str(step)) if start else ()


def _key(subscript: Any) -> Any:
    index = subscript.slice
    return index.value if type(index).__name__ == "Index" else index  # before Python 3.9


def _index(subscript: Any) -> Any:
    """Return k for `a[k]` or `a[k, 0]`."""
    key = _key(subscript)
    parts = [part for part in getattr(key, "elts", ()) if not isinstance(part, ast.Constant)]
    return parts[0] if len(parts) == 1 else key


def _paths(node: Any, apart_from: Sequence[Any]) -> Iterator[tuple[str, ...]]:
    if path := _path(node):
        if node not in apart_from:
            yield path
    else:
        for child in ast.iter_child_nodes(node):
            yield from _paths(child, apart_from)


def _subscripts(node: Any) -> list[Any]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Subscript)]


def _container(node: Any) -> Any:
    """Return the array that is indexed: `a` for `a[i][0]`."""
    while isinstance(node, ast.Subscript) and not _path(node):
        node = node.value
    return node


def _difference(node: Any) -> tuple[tuple[str, ...], ...]:
    """Return the paths of a and b in `a - b`, `a[k] - b` or `a[k] - b[k]`; otherwise ()."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        sides: Any = node.left, node.right
        pair = tuple(_path(_container(side)) for side in sides)
        if all(pair) and len({ast.dump(side.slice) for side in sides if not _path(side)}) < 2:
            return pair
    return ()


def _is_copy(node: Any) -> bool:
    """Whether it only copies numbers, and computes none."""
    if isinstance(node, (ast.Tuple, ast.List)):
        return all(map(_is_copy, node.elts))
    if isinstance(node, ast.Dict):
        return all(map(_is_copy, node.values))
    if isinstance(node, ast.Call):
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        given: Any = node.args or [getattr(node.func, "value", None)]
        return name in _CONVERSIONS and _is_copy(given[0])
    if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant):  # as in -1
        return True
    if isinstance(node, (ast.Subscript, ast.Attribute)):
        return _is_copy(node.value)
    return isinstance(node, (ast.Name, ast.Constant))
