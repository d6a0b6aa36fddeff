"""Show the optimum for every C, as formulas and two plots.

A piece is a range of C on which α is linear in C. A breakpoint is the C between two pieces.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from qp_svm.c_path import INSIDE, ON, OUTSIDE, Line, Path, Piece
from qp_svm.data.numerals import fraction_text
from qp_svm.display import drawing
from qp_svm.display.document import (
    Block,
    Document,
    Figure,
    Formula,
    Heading,
    Inline,
    Math,
    Paragraph,
    Table,
    prose,
    say,
)
from qp_svm.display.html import to_html_fragment
from qp_svm.display.numbers import equals, number, rows_text, total, vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_IN_FULL = 12  # with more pieces, only the first and the last are written out
MOST_NAMED = 10  # a plot's legend names at most this many lines
_MOVES = {ON: "on the margin", INSIDE: "inside the margin", OUTSIDE: "beyond the margin"}


def path_blocks(path: Path, in_full: bool = False) -> list[Block]:
    pieces = path.pieces
    count = "one piece" if len(pieces) == 1 else f"{len(pieces):,} pieces"
    blocks: list[Block] = [
        say(f"The optimum has {count}. On each it is a straight line in $C$, proved in fractions."),
        Paragraph("A long fraction is shown as a rounded decimal. --json gives it exactly."),
        say(_ending(path)),
        Figure(partial(plot_path, path), prose("Each $α_i$ against $C$. Ticks mark breakpoints.")),
        Figure(partial(_plot_model, path), prose("The model against $C$.")),
    ]
    if in_full or len(pieces) <= MOST_IN_FULL:
        blocks += _piece_blocks(pieces[0], None)
        for before, piece in pairwise(pieces):
            blocks += _piece_blocks(piece, before)
        return blocks
    rows: list[list[Inline]] = [
        [Math(number(piece.C[0])), _changes(before, piece)] for before, piece in pairwise(pieces)
    ]
    table = Table([Math("C"), "What changes after it"], rows, align="rl")
    blocks += [*_piece_blocks(pieces[0], None), Heading("The breakpoints"), table]
    more = Paragraph("For the formulas on every piece, give --all-rows or --json.")
    return [*blocks, *_piece_blocks(pieces[-1], None), more]


def _ending(path: Path) -> str:
    last = equals(path.pieces[-1].C[0])
    if path.is_separable:
        return f"From $C {last}$ on, it is the hard-margin answer."
    how = " without an intercept" if path.problem.intercept == "none" else ""
    where = f"From $C {last}$ on" if path.breakpoints else "For every $C$"
    return f"The data is not separable{how}. {where}, $w$ stays the same, and $α$ grows with $C$."


def _piece_blocks(piece: Piece, before: Piece | None) -> Iterator[Block]:
    low, high = piece.C
    if low == 0:
        span = "C > 0" if high == math.inf else f"0 < C ≤ {number(high)}"
    else:
        span = f"C ≥ {number(low)}" if high == math.inf else f"{number(low)} ≤ C ≤ {number(high)}"
    yield Heading(Math(span))
    if before is not None:
        yield Paragraph([*prose(f"Past $C {equals(low)}$, "), _changes(before, piece), "."])
    else:
        yield Paragraph(_sentence(_places(piece, range(len(piece.places)), "")))
    lines = [f"α = {_formulas(piece.alpha, piece.alpha_slope)}"]
    if piece.w is not None and piece.w_slope is not None:
        lines.append(f"w = {_formulas(piece.w, piece.w_slope)}")
    if piece.b_low == piece.b_high:
        lines.append(f"b = {_formula(piece.b_low)}")
    else:
        lines.append(f'{_formula(piece.b_low)} ≤ b ≤ {_formula(piece.b_high)}  "(no row is free)"')
    yield Formula("\n".join(lines))


def _changes(before: Piece, piece: Piece) -> str:
    moved = [i for i, place in enumerate(piece.places) if place != before.places[i]]
    return _places(piece, moved, " now") or "another row sets an end of b's interval"


def _places(piece: Piece, rows: Sequence[int], now: str) -> str:
    """Say where the rows lie: "rows 1 and 2 are on the margin; row 3 is inside the margin"."""
    parts = []
    for place, words in _MOVES.items():
        if there := [i for i in rows if piece.places[i] == place]:
            parts.append(f"{rows_text(there)} {'is' if len(there) == 1 else 'are'}{now} {words}")
    return "; ".join(parts)


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _formulas(constants: list[Fraction], slopes: list[Fraction]) -> str:
    return vector([_formula(Line(*line)) for line in zip(constants, slopes, strict=True)])


def _formula(line: Line) -> str:
    """Write a linear function of C, such as 1/25 + 2C/5."""
    above, _, below = number(abs(line.slope)).partition("/")
    if not below:
        return total([(line.constant, ""), (line.slope, "C")])
    term = "{" + total([(above, "C")]) + "}/{" + below + "}"
    return total([(line.constant, ""), ("−1" if line.slope < 0 else "1", term)])


def path_json(path: Path) -> list[dict[str, Any]]:
    """Return the pieces for JSON. Every number is exact, and written as text."""

    def texts(values: Sequence[Fraction | float] | None) -> list[str] | None:
        if values is None:
            return None
        return [fraction_text(x) if isinstance(x, Fraction) else str(x) for x in values]

    return [
        {
            **{key: texts(getattr(piece, key)) for key in ("C", "alpha", "alpha_slope")},
            "w": texts(piece.w),
            "w_slope": texts(piece.w_slope),
            "b_interval": texts([piece.b_low.constant, piece.b_high.constant]),
            "b_interval_slope": texts([piece.b_low.slope, piece.b_high.slope]),
            "places": piece.places,
        }
        for piece in path.pieces
    ]


def path_html(path: Path) -> str:
    return to_html_fragment(Document("", path_blocks(path)))


def plot_path(path: Path, ax: Axes | None = None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots()[1]
    C, pieces = _samples(path, ax)
    alpha = np.array([piece.alpha_at(c) for c, piece in zip(C, pieces, strict=True)], dtype=float)
    _draw_lines(ax, C, alpha, "α")
    if ax.get_xscale() == "log":
        ax.set_yscale("symlog", linthresh=float(C[0]))
        ax.set_ylim(bottom=0)
    ax.set_ylabel("α")
    if alpha.shape[1] <= MOST_NAMED:
        drawing.legend(ax)
    return ax


def _plot_model(path: Path, ax: Axes) -> None:
    C, pieces = _samples(path, ax)
    samples = list(zip(C, pieces, strict=True))
    if pieces[0].w is not None:
        _draw_lines(ax, C, np.array([piece.w_at(c) for c, piece in samples], dtype=float), "w")
    low = [float(piece.b_low.at(c)) for c, piece in samples]
    high = [float(piece.b_high.at(c)) for c, piece in samples]
    across = np.array(C, dtype=float)
    ax.plot(across, low, color=drawing.TRUE, lw=1.2, label="b")
    if low != high:
        ax.plot(across, high, color=drawing.TRUE, lw=1.2)
        ax.fill_between(across, low, high, color="#999999", alpha=0.3, lw=0, label="any b in here")
    drawing.legend(ax)


def _samples(path: Path, ax: Axes) -> tuple[list[Fraction], list[Piece]]:
    """Return the values of C to plot and the piece of each, and set up the C axis."""
    breakpoints = path.breakpoints or [Fraction(1)]
    first, last = breakpoints[0], breakpoints[-1]
    if last > 30 * first:  # on a log scale, straight lines curve and need more points
        ax.set_xscale("log")
        spaced = map(Fraction, np.geomspace(float(first / 3), float(3 * last), 100).tolist())
        C = sorted([*breakpoints, *spaced])
    else:
        C = [Fraction(0), *breakpoints, last * Fraction(3, 2)]
    ticks = [float(c) for c in path.breakpoints]
    ax.plot(
        ticks, [0] * len(ticks), "|", ms=14, color="#777777", transform=ax.get_xaxis_transform()
    )
    ax.set_xlabel("C")
    return C, [path.piece_at(c) if c else path.pieces[0] for c in C]


def _draw_lines(ax: Axes, C: list[Fraction], values: np.ndarray, name: str) -> None:
    """Draw a line for each column. The dashes differ, so that equal lines can all be seen."""
    is_few = values.shape[1] <= MOST_NAMED
    for i, column in enumerate(drawing.drawable(values).T):
        style: dict[str, Any] = {"lw": 0.6, "rasterized": True}
        if is_few:
            style = {"lw": 2, "ls": ("-", "--", ":", "-.")[i % 4], "label": f"{name}{i + 1}"}
        ax.plot(np.array(C, dtype=float), column, **style)
