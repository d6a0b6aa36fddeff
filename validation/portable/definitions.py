"""Load a solver's file without running the demo in it.

Many files also read a data set, train on it and plot. So we run only the imports, functions,
classes and settings. A setting is an assignment that calls nothing, or only simple functions such
as `float`.
"""

from __future__ import annotations

import ast
import sys
from pathlib import Path
from types import ModuleType

# The name of a dictionary in the module. It maps each name that failed to import to the error.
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
    """Load the file. An import or setting that fails is skipped, since only the demo may need it.

    A class or function that cannot be defined without that import is skipped too.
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
    """Return the first line that `import` would run and `load_definitions` skips, or None."""
    left_out = (s for s in _statements(path) if not _is_kept(s) and not _does_nothing(s))
    return next((statement.lineno for statement in left_out), None)


def _statements(path: Path) -> list[ast.stmt]:
    return ast.parse(path.read_bytes(), str(path)).body


def _flags(module: ModuleType) -> int:
    """Return the flag for `from __future__ import annotations`: we compile each statement alone."""
    return getattr(vars(module).get("annotations"), "compiler_flag", 0)


def _is_kept(statement: ast.stmt) -> bool:
    if isinstance(statement, (*_IMPORTS, *_DEFINITIONS)):
        return True
    if isinstance(statement, ast.Try):  # keep `try: import ...`
        return any(isinstance(inner, _IMPORTS) for inner in statement.body)
    called = [_dotted(node.func) for node in _run_now(statement) if isinstance(node, ast.Call)]
    if isinstance(statement, ast.Expr):
        return any(name.startswith("sys.path.") for name in called)
    is_harmless = all(name.rpartition(".")[2] in _HARMLESS_CALLS.split() for name in called)
    return isinstance(statement, _ASSIGNMENTS) and is_harmless


def _dotted(node: ast.AST) -> str:
    """Return the dotted name in a syntax node, such as "np.finfo"."""
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _run_now(node: ast.AST) -> list[ast.AST]:
    """Return the node and all nodes inside it, except lambdas, whose bodies do not run yet."""
    if isinstance(node, ast.Lambda):
        return []
    return [node, *(inner for child in ast.iter_child_nodes(node) for inner in _run_now(child))]


def _does_nothing(statement: ast.stmt) -> bool:
    """Return True for a docstring, or the block under `if __name__ == "__main__":`."""
    if isinstance(statement, ast.If):
        return "'__main__'" in ast.dump(statement.test)
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
