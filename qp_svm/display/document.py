"""The content of a page, without its appearance. It is rendered for terminals, HTML and LaTeX.

A plain `str` is always shown as it is, so users' text needs no escaping. Only `Math` is parsed.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone = Literal["plain", "good", "bad", "warning"]


@dataclass(frozen=True)
class Math:
    """Mathematics inside a line of text, written as `notation` describes: Math("α_1 = 1/4")."""

    source: str


@dataclass(frozen=True)
class Strong:
    """Bold text, coloured by its tone."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Faint:
    """Text that matters less than its neighbours."""

    text: str


Span = str | Math | Strong | Faint
Inline = Span | Sequence[Span]


@dataclass(frozen=True)
class Heading:
    text: Inline
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    text: Inline
    wrap: bool = True  # if false, a terminal does not break its lines, as a link needs


@dataclass(frozen=True)
class Formula:
    """Mathematics on lines of its own, one for each line of `source`. Long lines wrap."""

    source: str


@dataclass(frozen=True)
class Matrix:
    """A matrix, shown as `name = [entries]`. The name and every entry are mathematics."""

    name: str
    entries: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Table:
    """A table. `align` has "l" (left) or "r" (right) for each column. The default is "r"."""

    header: Sequence[Inline]  # empty if each row is just a label and its text
    rows: Sequence[Sequence[Inline]]
    align: str = ""

    @property
    def sides(self) -> str:
        columns = len(self.header or self.rows[0])
        return self.align.ljust(columns, "r")[:columns]


@dataclass(frozen=True)
class Code:
    """Text whose spacing and line breaks matter."""

    text: str


@dataclass(frozen=True)
class Figure:
    """A picture. `draw` is called, with Matplotlib axes, only when HTML is written."""

    draw: Callable[[Axes], object]
    caption: Inline
    is_aside: bool = False  # if true, it is small and stands beside the next blocks


@dataclass(frozen=True)
class Section:
    """A title line, with its blocks directly below it."""

    title: Inline
    blocks: Sequence[Block]


@dataclass(frozen=True)
class PageOnly:
    """Blocks that are shown only in HTML. `compose` is called only when HTML is written."""

    compose: Callable[[], Iterable[Block]]


@dataclass(frozen=True)
class TerminalOnly:
    """Blocks that are shown only in a terminal, such as a repeat of what has scrolled away."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Fold:
    """A heading whose blocks can be opened and closed in HTML. Other formats always show them."""

    title: Inline
    blocks: Sequence[Block]
    is_open: bool = True


@dataclass(frozen=True)
class Contents:
    """A table of contents, in HTML only. It links to each `Fold` in the same list of blocks."""


Block = (Heading | Paragraph | Formula | Matrix | Table | Code | Figure) | (
    Section | PageOnly | TerminalOnly | Fold | Contents
)


@dataclass
class Document:
    title: Inline  # may be empty
    blocks: list[Block] = field(default_factory=list)


def prose(text: str) -> list[Span]:
    """Split a text into words and mathematics, which is between $ signs. Never pass users' text."""
    return [Math(part) if i % 2 else part for i, part in enumerate(text.split("$")) if part]


def say(text: str) -> Paragraph:
    """Make a paragraph from a text that has mathematics between $ signs."""
    return Paragraph(prose(text))


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, with each `Fold` replaced by a heading and its contents."""
    for block in blocks:
        if isinstance(block, Fold):
            yield Heading(block.title)
            yield from unfolded(block.blocks)
        else:
            yield block


def spans(text: Inline) -> Sequence[Span]:
    return [text] if isinstance(text, Span) else text


def visible(text: str) -> str:
    """Escape each character that would move the cursor, reorder the line or fail to encode."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    reorders = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders or (char not in "\n\t" and unicodedata.category(char) in ("Cc", "Cs"))
