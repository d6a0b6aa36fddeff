"""Read the source code of a solver, for `qp-svm init`: what does it do with each variable?

Variables are told apart only by their last name. So `b`, `self.b` and `state["b"]` count as one.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np


def uses_of_variables(module: ModuleType) -> dict[str, dict[str, list[str]]]:
    """Return the fields of a `Use` for each variable.

    After `self.k = kernel`, the uses of `k` also count for `kernel`.
    """
    nodes = list(ast.walk(_tree(module)))
    sources: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign):
            for target, source in zip(_items(node.targets[0]), _items(node.value)):
                if isinstance(target, ast.Attribute) and isinstance(source, ast.Name):
                    sources.setdefault(target.attr, set()).add(source.id)
    uses: dict[str, dict[str, list[str]]] = {}
    for variable, field, value in (use for node in nodes for use in _uses_in(node)):
        for name in {variable, *sources.get(variable, ())} - {""}:
            values = uses.setdefault(name, {}).setdefault(field, [])
            if value not in values:
                values.append(value)
    return uses


def _uses_in(node: ast.AST) -> Iterator[tuple[str, str, str]]:
    """Yield (variable, field of `Use`, value) for each use that this node shows."""
    holder, key = _looked_up(node)
    if key:
        yield _variable(holder), "keys", key
    elif isinstance(node, ast.Subscript):
        yield _variable(node.value), "operations", "index"
    elif isinstance(node, ast.Call):
        yield _variable(node.func), "operations", "call"
        if isinstance(node.func, ast.Attribute):
            yield _variable(node.func.value), "methods", node.func.attr
    elif isinstance(node, ast.FunctionDef):
        if any(isinstance(inner, ast.Pow) for inner in ast.walk(node)):
            yield node.name, "operations", "has a power"
    elif isinstance(node, ast.While):
        for test in ast.walk(node.test):
            if isinstance(test, ast.Compare) and isinstance(test.ops[0], (ast.Lt, ast.LtE)):
                yield _variable(test.comparators[0]), "operations", "limit"
    elif isinstance(node, ast.Compare):
        for word in filter(str.isidentifier, map(_text, ast.walk(node.comparators[0]))):
            yield _variable(node.left) or _main_variable(node.left), "words", word
    else:
        yield from _arithmetic_in(node)


def _arithmetic_in(node: ast.AST) -> Iterator[tuple[str, str, str]]:
    if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Sub):
        yield _variable(node.value), "operations", "subtract"
    elif isinstance(node, ast.BinOp):
        # An SMO subtracts the old b from the new one, whichever sign b has in its f.
        is_new_b = _variable(node.left) in ("b1", "b2", "b_new", "new_b", "bnew")
        if isinstance(node.op, ast.Sub) and not is_new_b:
            yield _variable(node.right), "operations", "subtract"
        if isinstance(node.op, ast.Mult) and 2 in map(_constant, _factors(node)):
            yield from ((_variable(one), "operations", "double") for one in _factors(node))
        if isinstance(node.op, ast.Pow) and isinstance(node.left, (ast.BinOp, ast.Call)):
            yield _variable(node.right), "operations", "exponent"


def _factors(node: ast.AST) -> list[ast.AST]:
    """Return 2, a and b for `2 * a * b`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _factors(node.left) + _factors(node.right)
    return [node]


def _constant(node: ast.AST) -> Any:
    return node.value if isinstance(node, ast.Constant) else None


def attributes_of_first_parameter(function: Any) -> set[str]:
    """Return the attributes that a function uses on its first parameter, such as `self`."""
    nodes = list(ast.walk(_tree(function)))
    first = next((node.arg for node in nodes if isinstance(node, ast.arg)), None)
    return {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and not hasattr(np.matrix, node.attr)
        if getattr(node.value, "id", "") == first
    }


def returned_names(function: Any) -> list[str]:
    """Return the variables in the function's last `return`, as in `return alphas, self.b`."""
    nodes = ast.walk(_tree(function))
    returns = [node for node in nodes if isinstance(node, ast.Return) and node.value]
    if not returns:
        return []
    last = max(returns, key=lambda node: node.lineno).value
    return [_main_variable(item) for item in _items(last)]


def assigned_names(module: ModuleType) -> set[str]:
    """Return the globals that top-level code sets, under `if __name__ == "__main__":` too."""
    tree = _tree(module)
    names = {name for n in ast.walk(tree) if isinstance(n, ast.Global) for name in n.names}
    for statement in getattr(tree, "body", ()):
        if not isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            names.update(node.id for node in nodes if isinstance(node.ctx, ast.Store))
    return names


def _tree(code: Any) -> ast.AST:
    try:
        source = inspect.getsource(code)
        return ast.parse(f"if True:\n{source}" if source[:1] in " \t" else source)
    except (OSError, TypeError, SyntaxError):  # compiled code has no source
        return ast.Pass()


def _main_variable(node: Any) -> str:
    """Return an expression's main variable: b for `b / n`, `round(b, 4)`, `b[0]` and `b.item()`."""
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute) and _variable(node.func.value) != "np":
            return _main_variable(node.func.value)
        variable = [one for one in node.args if not isinstance(one, ast.Constant)]
        return _main_variable(variable[0]) if len(variable) == 1 else ""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _main_variable(node.left)
    if isinstance(node, ast.Subscript):
        return _main_variable(node.value)
    return _variable(node)


def _variable(node: Any) -> str:
    _, key = _looked_up(node)
    return key or getattr(node, "attr", None) or getattr(node, "id", "")


def _looked_up(node: Any) -> tuple[Any, str]:
    """Return (holder, "key") for `holder["key"]` or `holder.get("key")`, and else no key."""
    if isinstance(node, ast.Subscript):
        # Python 3.8 wraps the key in an ast.Index.
        index = node.slice.value if type(node.slice).__name__ == "Index" else node.slice  # type: ignore[attr-defined]
        return node.value, _text(index)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
        return node.func.value, _text(node.args[0]) if node.func.attr in ("get", "pop") else ""
    return None, ""


def _items(node: Any) -> list[Any]:
    """Return the items of a tuple such as `a, b`. Anything else is one item."""
    return getattr(node, "elts", [node])


def _text(node: ast.AST) -> str:
    return _constant(node) if isinstance(_constant(node), str) else ""
