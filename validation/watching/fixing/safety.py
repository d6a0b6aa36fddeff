"""Decide which statements may be edited: only those that compute numbers.

A statement *acts outside* if it imports, opens or deletes a file, starts a program, uses the
network, or calls a function that does. It is never edited, nor is a test that decides if it runs.
"""

import ast
from collections.abc import Iterator, Sequence

from validation.watching.fixing.source import (
    Function,
    SourceFile,
    called,
    dotted,
    head_of,
    names_read,
    names_stored,
)

# In these libraries only the functions in `_OUTSIDE` act outside. In any other, every call does.
_HARMLESS_LIBRARIES = """
    numpy scipy math cmath random statistics cvxopt cvxpy quadprog qpsolvers osqp sklearn pandas
    torch jax numba copy itertools functools operator collections heapq bisect dataclasses enum abc
    typing fractions decimal numbers time timeit datetime tqdm progressbar logging warnings
    __future__
""".split()  # noqa: SIM905 (a list would take 33 lines)
_OUTSIDE = """
    open exec eval compile __import__ input breakpoint exit quit system popen load loadtxt loadmat
    genfromtxt fromfile memmap open_memmap save savez savez_compressed savetxt savemat savefig
    tofile dump write writelines unlink rmdir rmtree mkdir makedirs rename touch chmod send sendall
    connect urlopen basicConfig FileHandler write_text write_bytes read_text read_bytes read_csv
    read_excel read_pickle to_csv to_excel to_pickle to_json to_parquet dump_svmlight_file
    load_svmlight_file fetch_openml
""".split()  # noqa: SIM905
_NUMERICAL = (
    *(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return, ast.FunctionDef),
    *(ast.If, ast.While, ast.For, ast.Break, ast.Continue),
)
_JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Raise)
_MESSAGES = ("print", "info", "debug", "warn", "warning", "set_description")


def editable_statements(files: Sequence[SourceFile]) -> set[ast.stmt]:
    own_modules = {name for file in files for name in (file.path.stem, *file.path.parts[:-1])}
    foreign = {file: set(_foreign_names(file, own_modules)) for file in files}
    outside_functions: set[str] = set()
    while True:
        acting = {file: list(_acting(file, foreign[file] | outside_functions)) for file in files}
        found = {name for file in files for name in _callables_around(file, acting[file])}
        if found <= outside_functions:
            break
        outside_functions |= found

    editable = set()
    for file in files:
        imports = [s for s in ast.walk(file.tree) if isinstance(s, ast.Import | ast.ImportFrom)]
        editable |= set(_numerical(file)) - _deciding(file, [*acting[file], *imports])
    return editable


def _numerical(file: SourceFile) -> Iterator[ast.stmt]:
    """Yield the statements that compute. Leave out messages, and tests that refuse bad input."""
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Expr) and called(node.value) in ("", *_MESSAGES):
            continue
        if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise):
            continue
        if isinstance(node, _NUMERICAL):
            yield node


def _foreign_names(file: SourceFile, own_modules: set[str]) -> Iterator[str]:
    """Yield the names that the file imports from a library that may act outside."""
    known = {*_HARMLESS_LIBRARIES, *own_modules}
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if (library := alias.name.partition(".")[0]) not in known:
                    yield alias.asname or library
        elif isinstance(node, ast.ImportFrom) and not node.level:
            library = (node.module or "").partition(".")[0]
            if library not in known:
                yield from (alias.asname or alias.name for alias in node.names)


def _acting(file: SourceFile, outside_names: set[str]) -> Iterator[ast.stmt]:
    def acts(node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return False
        owner = dotted(node.func).partition(".")[0]
        return called(node) in _OUTSIDE or bool({called(node), owner} & outside_names)

    for node in ast.walk(file.tree):
        if isinstance(node, ast.stmt) and any(map(acts, head_of(node))):
            yield node


def _callables_around(file: SourceFile, statements: list[ast.stmt]) -> Iterator[str]:
    """Yield the name of the function around each statement; for `__init__`, that of its class."""
    for statement in statements:
        if function := file.function_of(statement):
            owner = file.parents[function]
            is_constructor = isinstance(owner, ast.ClassDef) and function.name == "__init__"
            yield getattr(owner, "name", "") if is_constructor else function.name


def _deciding(file: SourceFile, acting: list[ast.stmt]) -> set[ast.AST]:
    """Return the `acting` statements, and all that decide whether they run.

    Those are the tests and loops around them, jumps that skip them, and assignments to a variable
    that such a test reads.
    """
    guarded: list[ast.AST] = list(acting)
    for statement in acting:
        function = file.function_of(statement)
        for node in ast.walk(function) if function else ():
            if isinstance(node, _JUMPS) and _can_skip(file, node, statement):
                guarded.append(node)
    around = {one for node in guarded for one in file.ancestors(node)}
    deciding = {*guarded, *(one for one in around if not isinstance(one, Function))}
    for test in [one for one in deciding if isinstance(one, ast.If)]:
        read, function = names_read(ast.walk(test.test)), file.function_of(test)
        for node in ast.walk(function) if function else ():
            if isinstance(node, ast.stmt) and read & names_stored(head_of(node)):
                deciding.add(node)
    return deciding


def _can_skip(file: SourceFile, jump: ast.stmt, statement: ast.stmt) -> bool:
    if jump.lineno > statement.lineno:
        return False
    if isinstance(jump, ast.Break | ast.Continue):
        loop = next(one for one in file.ancestors(jump) if isinstance(one, ast.For | ast.While))
        return loop in file.ancestors(statement)
    return True
