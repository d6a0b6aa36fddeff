"""Load a solver's file without running the demo in it.

A file as published often goes on to read a data set, train on it and plot. Only these statements
are run: imports, functions, classes, and settings, which are assignments that call nothing of the
file's own and read no data.
"""

from __future__ import annotations

import ast
import sys
from pathlib import Path
from types import ModuleType

# Where the module keeps the error of each import that failed, under the names that it would bind.
FAILED_IMPORTS = "__failed_imports__"
_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
# What a setting may call, as in `EPS = np.finfo(float).eps` or `Model = namedtuple(...)`.
_HARMLESS_CALLS = (
    "float int dict list tuple set frozenset finfo sqrt pow exp log namedtuple NamedTuple Enum "
    "TypeVar NewType getLogger partial default_rng RandomState Random device"
)


def load_definitions(path: Path, name: str) -> ModuleType:
    """An import or a setting that fails is passed over, as is a definition that needs that import.

    They may serve only the demo.
    """
    module = ModuleType(name)
    module.__file__, module.__package__ = str(path), name.rpartition(".")[0]
    sys.modules.setdefault(name, module)
    failed = vars(module).setdefault(FAILED_IMPORTS, {})
    for statement in _statements(path):
        if not _is_kept(statement):
            continue
        code = compile(ast.Module([statement], []), str(path), "exec", _flags(module), True)
        try:
            exec(code, vars(module))  # the user's own code, as an import would run it
        except Exception as error:
            if "relative import" in str(error):
                raise
            if isinstance(statement, _IMPORTS):
                for alias in statement.names:
                    bound = alias.asname or alias.name.partition(".")[0]
                    failed[bound] = f"{type(error).__name__}: {error}"
            elif isinstance(statement, _DEFINITIONS):
                causes = [failed[missing] for missing in failed if repr(missing) in str(error)]
                if not causes:
                    raise
                failed[statement.name] = causes[0]
    return module


def first_demo_line(path: Path) -> int | None:
    """The first line that an import runs, and `load_definitions` does not."""
    left_out = (s for s in _statements(path) if not _is_kept(s) and not _does_nothing(s))
    return next((statement.lineno for statement in left_out), None)


def _statements(path: Path) -> list[ast.stmt]:
    return ast.parse(path.read_bytes(), str(path)).body


def _flags(module: ModuleType) -> int:
    """Each statement is compiled alone, so it must be told of `from __future__ import ...`."""
    return getattr(vars(module).get("annotations"), "compiler_flag", 0)


def _is_kept(statement: ast.stmt) -> bool:
    if isinstance(statement, (*_IMPORTS, *_DEFINITIONS)):
        return True
    if isinstance(statement, ast.Try):  # as around an optional import
        return any(isinstance(inner, _IMPORTS) for inner in statement.body)
    called = [_dotted(node.func) for node in _run_now(statement) if isinstance(node, ast.Call)]
    if isinstance(statement, ast.Expr):
        return any(name.startswith("sys.path.") for name in called)
    is_harmless = all(name.rpartition(".")[2] in _HARMLESS_CALLS.split() for name in called)
    return isinstance(statement, _ASSIGNMENTS) and is_harmless


def _dotted(node: ast.AST) -> str:
    """A name such as "np.finfo"."""
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _run_now(node: ast.AST) -> list[ast.AST]:
    """The node and all within it, but for the bodies of lambdas."""
    if isinstance(node, ast.Lambda):
        return []
    return [node, *(inner for child in ast.iter_child_nodes(node) for inner in _run_now(child))]


def _does_nothing(statement: ast.stmt) -> bool:
    """A docstring, or the block under `if __name__ == "__main__":`."""
    if isinstance(statement, ast.If):
        return "'__main__'" in ast.dump(statement.test)
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
