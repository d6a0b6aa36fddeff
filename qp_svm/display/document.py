"""What a page says, apart from how it looks. The terminal, HTML and LaTeX all render this.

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
    wrap: bool = True  # if not, a terminal gets each line whole, for a log or a link


@dataclass(frozen=True)
class Formula:
    """Displayed mathematics, one line for each line of the source. Long lines wrap."""

    source: str


@dataclass(frozen=True)
class Matrix:
    """`name = [entries]`; the name and every entry are mathematics."""

    name: str
    entries: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Table:
    """`align` has an "l" or an "r" for each column; columns that it does not reach are "r"."""

    header: Sequence[Inline]  # empty for a list of labels, each with its text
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
    is_aside: bool = False  # small, and beside what follows where there is room


@dataclass(frozen=True)
class Section:
    """A line, with the blocks that belong to it close beneath."""

    title: Inline
    blocks: Sequence[Block]


@dataclass(frozen=True)
class PageOnly:
    """Detail that would crowd a terminal. `compose` is called only when HTML is written."""

    compose: Callable[[], Iterable[Block]]


@dataclass(frozen=True)
class TerminalOnly:
    """Blocks that a page and LaTeX leave out, such as a repeat of what has scrolled away."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Fold:
    """A heading whose blocks a page can fold away. Elsewhere they simply follow it."""

    title: Inline
    blocks: Sequence[Block]
    is_open: bool = True


@dataclass(frozen=True)
class Contents:
    """On a page, links to the folds beside it."""


Block = (Heading | Paragraph | Formula | Matrix | Table | Code | Figure) | (
    Section | PageOnly | TerminalOnly | Fold | Contents
)


@dataclass
class Document:
    title: Inline  # may be empty
    blocks: list[Block] = field(default_factory=list)


def prose(text: str) -> list[Span]:
    """Our own sentence, with mathematics between dollar signs. Never pass users' text."""
    return [Math(part) if i % 2 else part for i, part in enumerate(text.split("$")) if part]


def say(text: str) -> Paragraph:
    """A paragraph of `prose`."""
    return Paragraph(prose(text))


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks with a heading in place of each fold."""
    for block in blocks:
        if isinstance(block, Fold):
            yield Heading(block.title)
            yield from unfolded(block.blocks)
        else:
            yield block


def spans(text: Inline) -> Sequence[Span]:
    return [text] if isinstance(text, Span) else text


def visible(text: str) -> str:
    """Spell out characters that would move the cursor, reorder the line or fail to encode."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    reorders = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders or (char not in "\n\t" and unicodedata.category(char) in ("Cc", "Cs"))
