"""Render a document for the terminal, with its mathematics in plain Unicode."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table as Grid
from rich.text import Text

from qp_svm.display import document as doc
from qp_svm.display.notation import Group, Node, Ratio, Root, Scripts, Token, is_symbol, parse

_STYLES = {"plain": "bold", "good": "bold green", "bad": "bold red", "warning": "bold yellow"}
_BELOW = dict(zip("0123456789+−=ijkns", "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₙₛ", strict=True))
_ABOVE = dict(zip("0123456789+−*dT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻*ᵈᵀ", strict=True))
_SHORT_BRACKET = re.compile(r"\([^()]{1,20}\)")  # such a bracket is kept on one line
_INDENT = " " * 4  # the left indent of a formula
_MARGIN = " " * 2  # the left indent of a table, and of a section's contents


@dataclass(frozen=True)
class Page:
    """A document for Rich to print. Its `str` has no styles, and is 100 columns wide."""

    document: doc.Document
    spaced: bool = True  # whether an empty line separates the blocks

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        title = self.document.title
        blocks: list[doc.Block] = [doc.Heading(title, 2)] if title else []
        for block in doc.unfolded(self.document.blocks):
            blocks += block.blocks if isinstance(block, doc.TerminalOnly) else [block]
        shown = (list(_lines(block, console, options.max_width)) for block in blocks)
        for place, lines in enumerate(filter(None, shown)):
            for line in [Text(), *lines] if place and self.spaced else lines:
                line.rstrip()
                yield from line.render(console, end="\n")

    def __str__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=100, color_system=None, force_jupyter=False).print(
            self, crop=False
        )
        return text.getvalue().removesuffix("\n")


def print_document(document: doc.Document, console: Console | None = None) -> None:
    (console or Console()).print(Page(document), crop=False)


def to_text(text: doc.Inline) -> str:
    """Return a line of a document as plain text, for JSON or an error message."""
    return _inline(text).plain


def blocks_text(blocks: list[doc.Block]) -> str:
    """Return blocks as the terminal would show them, with no styles and no empty lines."""
    return str(Page(doc.Document("", blocks), spaced=False))


def math_text(source: str) -> str:
    return _row(parse(source))


def _lines(block: doc.Block, console: Console, width: int, margin: str = "") -> Iterator[Text]:
    margin = _MARGIN if isinstance(block, doc.Table) else margin
    room = max(width - len(margin), 1)
    lines: Iterable[Text | str] = []
    match block:
        case doc.Heading(text, level):
            lines = _inline(text, "bold underline" if level == 1 else "bold").wrap(console, room)
        case doc.Paragraph(text, wrap):
            lines = _inline(text).wrap(console, room) if wrap else _inline(text).split()
        case doc.Formula(source):
            lines = (x for line in source.splitlines() for x in _wrapped(math_text(line), room))
        case doc.Matrix():
            lines = _matrix(block)
        case doc.Table():
            rows = console.render_lines(_table(block), console.options.update_width(room))
            lines = (Text.assemble(*((s.text, s.style or "") for s in row)) for row in rows)
        case doc.Code(text):
            lines = _inline(text).split()
        case doc.Section(title, blocks):
            inner = (line for part in blocks for line in _lines(part, console, room, _MARGIN))
            lines = [*_inline(title).wrap(console, room), *inner]
    return (Text.assemble(margin, line) for line in lines)


def _wrapped(formula: str, width: int) -> list[str]:
    """Wrap a formula, only before an operator or after a comma. Indent the later lines."""
    glued = re.sub(r"(?<![ ,]) (?![+−=≈⇒] | )", "\0", formula)
    glued = _SHORT_BRACKET.sub(lambda bracket: bracket[0].replace(" ", "\0"), glued)
    lines = textwrap.wrap(glued, width, initial_indent=_INDENT, subsequent_indent=2 * _INDENT)
    return [line.replace("\0", " ") for line in lines]


def _inline(text: doc.Inline, style: str = "") -> Text:
    line = Text(style=style)
    for span in doc.spans(text):
        if isinstance(span, doc.Strong):
            line.append(doc.visible(span.text), _STYLES[span.tone])
        elif isinstance(span, doc.Faint):
            line.append(doc.visible(span.text), "dim not bold")
        else:
            line.append(math_text(span.source) if isinstance(span, doc.Math) else doc.visible(span))
    return line


def _table(table: doc.Table) -> Grid:
    grid = Grid(box=None, pad_edge=False, header_style="dim", show_header=bool(table.header))
    for title, side in zip(table.header or [""] * len(table.sides), table.sides, strict=True):
        # Wrap a narrow column. By default Rich would cut it with "…", and digits would be lost.
        grid.add_column(_inline(title), justify="left" if side == "l" else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_inline, row))
    return grid


def _matrix(matrix: doc.Matrix) -> Iterator[str]:
    cells = [[math_text(entry) for entry in row] for row in matrix.entries]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    name, last = f"{_INDENT}{math_text(matrix.name)} = ", len(cells) - 1
    for i, row in enumerate(cells):
        brackets = "[]" if last == 0 else {0: "⎡⎤", last: "⎣⎦"}.get(i, "⎢⎥")
        body = "  ".join(map(str.rjust, row, widths))
        yield f"{name if i == last // 2 else ' ' * len(name)}{brackets[0]} {body} {brackets[1]}"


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
            is_product = re.match(r"\d+[A-Za-z]", _node(bottom))  # α/2C could be read as (α/2)C
            return f"{_operand(top)}/" + (f"({_node(bottom)})" if is_product else _operand(bottom))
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
