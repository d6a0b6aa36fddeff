"""A Python file as text and as a tree. An edit changes some characters, and keeps every other."""

import ast
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")


@dataclass(frozen=True)
class Replacement:
    """New text for the characters from `start` up to `end`. Where those are equal, it inserts."""

    file: "SourceFile"
    start: int
    end: int
    text: str

    @property
    def depth(self) -> int:
        """Return how far the text is indented. At the end of a loop, deeper lines go first."""
        line = self.text.lstrip("\r\n")
        return len(line) - len(line.lstrip())

    def overlaps(self, other: "Replacement") -> bool:
        if self == other:  # two edits may need the same import
            return False
        return self.file is other.file and self.start < other.end and other.start < self.end


class SourceFile:
    """Raises SyntaxError or ValueError if the file cannot be read and written back unchanged."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, path.read_bytes()
        lines = iter(self.content.splitlines(keepends=True))
        self._encoding, _ = tokenize.detect_encoding(lambda: next(lines, b""))
        self.text = self.content.decode(self._encoding)
        if self.text.encode(self._encoding) != self.content:
            raise ValueError(f"{path} does not keep its bytes when it is saved again")
        self.tree = parse(self.text)
        ends = list(re.finditer(r"\r\n|\n|\r", self.text))
        self.newline = ends[0][0] if ends else "\n"
        self._line_starts = [0, *(end.end() for end in ends)]
        self._line_ends = [*(end.start() for end in ends), len(self.text)]
        self.parents = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }

    def edited(self, replacements: Iterable[Replacement]) -> bytes:
        """Return the file's bytes after the replacements. Those for other files are ignored."""
        own = dict.fromkeys(one for one in replacements if one.file is self)
        pieces, position = [], 0
        for one in sorted(own, key=lambda one: (one.start, one.end, -one.depth)):
            pieces += [self.text[position : one.start], one.text]
            position = one.end
        return "".join([*pieces, self.text[position:]]).encode(self._encoding)

    def decoded(self, content: bytes) -> str:
        return content.decode(self._encoding)

    def line(self, number: int) -> str:
        return self.text[self._line_starts[number - 1] : self._line_ends[number - 1]]

    def start(self, node: Any) -> int:
        return self._position(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._position(node.end_lineno, node.end_col_offset)

    def _position(self, line: int, column: int) -> int:
        """The tree counts columns in bytes of UTF-8."""
        return self._line_starts[line - 1] + len(self.line(line).encode()[:column].decode())

    def code(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def operand(self, node: ast.AST) -> str:
        """Return the node's code, in brackets unless it is safe beside any operator."""
        is_atom = isinstance(
            node, ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.Constant
        )
        return self.code(node) if is_atom else f"({self.code(node)})"

    def code_with(self, node: ast.AST, names: dict[str, str]) -> str:
        """Return the node's code, with each key of `names` replaced by its value."""
        found = [one for one in ast.walk(node) if isinstance(one, ast.Name) and one.id in names]
        pieces, position = [], self.start(node)
        for name in sorted(found, key=self.start):
            pieces += [self.text[position : self.start(name)], names[name.id]]
            position = self.end(name)
        return "".join([*pieces, self.text[position : self.end(node)]])

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> Function | None:
        return next((one for one in self.ancestors(node) if isinstance(one, Function)), None)

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        """Return the list of statements that this one is in."""
        blocks = (getattr(self.parents[statement], name, []) for name in _BLOCKS)
        return next(block for block in blocks if statement in block)

    def replace(self, node: ast.AST, text: str) -> Replacement:
        return Replacement(self, self.start(node), self.end(node), text)

    def replace_lines(self, first: ast.stmt, last: ast.stmt, lines: str) -> Replacement:
        """Replace the statements from `first` to `last`. See `before` for the form of `lines`."""
        text = self.newline.join(self._indented(first, lines)).lstrip()
        return Replacement(self, self.start(first), self.end(last), text)

    def before(self, statement: ast.stmt, lines: str) -> Replacement:
        """Insert `lines` before the statement.

        Write them with four spaces for each level. They get the file's indentation and line ends.
        """
        parts: list[Any] = [statement, *getattr(statement, "decorator_list", ())]
        position = self._line_starts[min(part.lineno for part in parts) - 1]
        text = "".join(line + self.newline for line in self._indented(statement, lines))
        return Replacement(self, position, position, text)

    def after(self, statement: ast.stmt, lines: str) -> Replacement:
        position = self._line_ends[(statement.end_lineno or 0) - 1]
        text = "".join(self.newline + line for line in self._indented(statement, lines))
        return Replacement(self, position, position, text)

    def remove(self, statement: ast.stmt) -> Replacement:
        """Remove the statement's lines. If that would break the code, put `pass` in its place."""
        is_alone = (
            self.line(statement.lineno).lstrip().startswith(self.code(statement)[:20].strip())
        )
        if len(self.block_of(statement)) == 1 or not is_alone or ";" in self.line(statement.lineno):
            return self.replace(statement, "pass")
        last = statement.end_lineno or 0
        end = self._line_starts[last] if last < len(self._line_starts) else len(self.text)
        return Replacement(self, self._line_starts[statement.lineno - 1], end, "")

    def _indented(self, statement: ast.stmt, lines: str) -> list[str]:
        own = self.line(statement.lineno)
        margin = own[: len(own) - len(own.lstrip())]
        step = "\t" if re.search(r"^\t", self.text, re.MULTILINE) else "    "
        indented = []
        for line in re.split(r"\r\n|\n|\r", lines):
            depth = (len(line) - len(line.lstrip(" "))) // 4
            indented.append(margin + step * depth + line.lstrip(" ") if line else "")
        return indented


def parse(text: str | bytes) -> ast.Module:
    with warnings.catch_warnings():  # The user saw these when the file was loaded.
        warnings.simplefilter("ignore")
        return ast.parse(text)


def head_of(statement: ast.AST) -> list[ast.AST]:
    """Return every node of a statement, apart from the indented blocks under it."""
    nodes: list[ast.AST] = [statement]
    for name, value in ast.iter_fields(statement):
        if name not in (*_BLOCKS, "annotation", "returns", "decorator_list"):
            for part in value if isinstance(value, list) else [value]:
                nodes += ast.walk(part) if isinstance(part, ast.AST) else ()
    return nodes


def dotted(node: ast.AST) -> str:
    """Return a name such as "self.alpha", or "" if the expression is not such a name."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return f"{owner}.{node.attr}" if owner else ""
    return node.id if isinstance(node, ast.Name) else ""


def container(node: ast.AST) -> str:
    """Return "self.alpha" for `self.alpha[i][0]`."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return dotted(node)


def called(node: ast.AST) -> str:
    """Return "mean" for `np.mean(x)` or `x.mean()`, and "" if the node is not a call."""
    if not isinstance(node, ast.Call):
        return ""
    return node.func.attr if isinstance(node.func, ast.Attribute) else dotted(node.func)


def number(node: ast.AST) -> float | None:
    """Return the value of a number such as 2 or -1e-3, and None for any other expression."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = number(node.operand)
        return None if value is None else -value
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return None if isinstance(node.value, bool) else node.value
    return None


def names_read(nodes: Iterable[ast.AST]) -> set[str]:
    loads = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load))
    return set(map(dotted, loads)) - {""}


def names_stored(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that are assigned. `a[k] = 0` counts as assigning a."""
    stores = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    return set(map(container, stores)) - {""}


def last_word(name: str) -> str:
    return name.rpartition(".")[2]
