"""A document in the terminal, its mathematics in plain Unicode."""

from __future__ import annotations

import io
import re
import textwrap
from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.console import Group as Stack
from rich.table import Table as Grid
from rich.text import Text

from qp_svm.display import document as doc
from qp_svm.display.notation import Group, Node, Ratio, Root, Scripts, Token, is_symbol, parse

_STYLES = {"plain": "bold", "good": "bold green", "bad": "bold red", "warning": "bold yellow"}
_BELOW = dict(zip("0123456789+−=ijkns", "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₙₛ", strict=True))
_ABOVE = dict(zip("0123456789+−*dT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻*ᵈᵀ", strict=True))
_INDENT = " " * 4


def print_document(document: doc.Document, console: Console | None = None) -> None:
    console = console or Console()
    parts: list[RenderableType] = [Text(doc.visible(document.title), style="bold")]
    for block in document.blocks:
        for part in _block(block, console.width):
            parts += [Text(), part]
    console.print(Stack(*parts))


def to_text(text: doc.Inline) -> str:
    """A line of the document with no styles, as for JSON or an error message."""
    return _inline(text).plain


def blocks_text(blocks: list[doc.Block]) -> str:
    """Blocks as the terminal would show them, with no styles."""
    page = io.StringIO()
    console = Console(file=page, width=100, color_system=None, force_jupyter=False)
    console.print(Stack(*(part for block in blocks for part in _block(block, console.width))))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def math_text(source: str) -> str:
    return _row(parse(source))


def _block(block: doc.Block, width: int) -> Iterator[RenderableType]:
    match block:
        case doc.Heading(text, level):
            yield _inline(text, "bold underline" if level == 1 else "bold")
        case doc.Paragraph(text):
            yield _inline(text)
        case doc.Formula(source):
            yield Text("\n".join(_wrapped(math_text(line), width) for line in source.splitlines()))
        case doc.Matrix():
            yield Text(textwrap.indent(_matrix(block), _INDENT))
        case doc.Table():
            yield _table(block)
        case doc.Code(text):
            yield Text(doc.visible(text))


def _wrapped(formula: str, width: int) -> str:
    """Break only before an operator or after a comma, and indent what is carried over."""
    glued = re.sub(r"(?<![ ,]) (?![+−=≈⇒] | )", "\0", formula)
    lines = textwrap.wrap(glued, width, initial_indent=_INDENT, subsequent_indent=2 * _INDENT)
    return "\n".join(lines).replace("\0", " ")


def _inline(text: doc.Inline, style: str = "") -> Text:
    line = Text(style=style)
    for span in doc.spans(text):
        if isinstance(span, doc.Strong):
            line.append(doc.visible(span.text), _STYLES[span.tone])
        else:
            line.append(math_text(span.source) if isinstance(span, doc.Math) else doc.visible(span))
    return line


def _table(table: doc.Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for title, side in zip(table.header, table.sides, strict=True):
        # Folding keeps every digit, where Rich would cut a narrow column with an ellipsis.
        grid.add_column(_inline(title), justify="left" if side == "l" else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_inline, row))
    return grid


def _matrix(matrix: doc.Matrix) -> str:
    cells = [[math_text(entry) for entry in row] for row in matrix.entries]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    name, last, lines = math_text(matrix.name) + " = ", len(cells) - 1, []
    for i, row in enumerate(cells):
        left, right = "[]" if last == 0 else "⎡⎤" if i == 0 else "⎣⎦" if i == last else "⎢⎥"
        body = "  ".join(map(str.rjust, row, widths))
        lines.append(f"{name if i == last // 2 else ' ' * len(name)}{left} {body} {right}")
    return "\n".join(lines)


def _row(nodes: list[Node]) -> str:
    texts = [_node(node) for node in nodes]
    for i, after in enumerate(nodes[1:]):
        is_function = isinstance(after, Token) and after.kind == "function"
        is_factor = not isinstance(after, Token) or after.kind == "letter" or is_function
        if isinstance(nodes[i], Ratio) and (is_factor or is_symbol(after, "·×Σ‖(")):
            texts[i] = f"({texts[i]})"  # 1/2x could be read as 1/(2x)
        elif (isinstance(nodes[i], Root) and is_factor) or (
            texts[i][-1:].isdigit() and is_function
        ):
            texts[i] += " "
    return "".join(texts)


def _node(node: Node) -> str:
    match node:
        case Token(_, text):
            return text
        case Group(nodes, opener, closer):
            return opener + _row(nodes) + closer
        case Ratio(top, bottom):
            return f"{_operand(top)}/{_operand(bottom)}"
        case Root(inside):
            return f"√({_node(inside)})" if "/" in _node(inside) else f"√{_operand(inside)}"
        case Scripts(base, below, above):
            return _node(base) + _script(below, _BELOW, "[{}]") + _script(above, _ABOVE, "^({})")


def _operand(node: Node) -> str:
    text = _node(node)
    return f"({text})" if any(mark in text for mark in (" + ", " − ", "/")) else text


def _script(node: Node | None, small: dict[str, str], otherwise: str) -> str:
    text = "" if node is None else _node(node)
    return (
        "".join(map(small.__getitem__, text)) if set(text) <= set(small) else otherwise.format(text)
    )
