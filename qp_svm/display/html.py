"""Render a document as one HTML page that needs no script, no font file and no network."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from typing import Any

from qp_svm.display import document as doc
from qp_svm.display.mathml import to_mathml
from qp_svm.display.notation import width_of
from qp_svm.display.terminal import to_text

FIGURE_INCHES = (4.7, 4.1)  # if wider, its text would be too small on a phone
ASIDE_INCHES = (2.9, 3.1)
# This matches a formula and the punctuation after it. We keep the two on one line.
_MATH_THEN_MARK = re.compile(r"<math>(?:(?!</math>).)*</math>[,.;:)]+")
_PHONE_CHARACTERS = 40  # on a phone, a wider table is shown as a list of its rows


def to_html(document: doc.Document) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_inline(to_text(document.title))}</title>\n{_style()}\n</head>\n"
        f'<body class="qp-svm-page">\n{_body(document)}\n</body>\n</html>\n'
    )


def to_html_fragment(document: doc.Document) -> str:
    """Return HTML for a notebook. Its styles and links do not affect other cells."""
    blocks: list[doc.Block] = [b for b in document.blocks if not isinstance(b, doc.Contents)]
    return f"{_style()}\n{_body(doc.Document(document.title, blocks))}"


def to_svg(figure: doc.Figure) -> str:
    """Return the picture as SVG. Pyplot is not used, so no window opens and no backend is set."""
    import matplotlib
    from matplotlib.figure import Figure

    buffer = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    # Keep text as text, so that the browser can draw characters that Matplotlib's font lacks.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "qp-svm", "text.usetex": False}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Figure(
            figsize=ASIDE_INCHES if figure.is_aside else FIGURE_INCHES, layout="constrained"
        )
        figure.draw(canvas.add_subplot())
        canvas.savefig(buffer, format="svg", dpi=150, metadata=no_metadata)
    return buffer.getvalue()


def _style() -> str:
    return f"<style>\n{files(__package__).joinpath('page.css').read_text('utf-8')}</style>"


def _body(document: doc.Document) -> str:
    title = f"<h1>{_inline(document.title)}</h1>\n" if document.title else ""
    # The last two CSS classes stop a notebook's MathJax from treating users' $ signs as
    # mathematics.
    classes = "qp-svm tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}">\n{title}{_blocks(document.blocks)}\n</div>'


def _blocks(blocks: Iterable[doc.Block]) -> str:
    parts, blocks = [], list(blocks)
    for are_figures, alike in groupby(
        blocks, lambda b: isinstance(b, doc.Figure) and not b.is_aside
    ):
        markup = "\n".join(_block(block, blocks) for block in alike)
        parts.append(f'<div class="figures">{markup}</div>' if are_figures else markup)
    return "\n".join(parts)


def _block(block: doc.Block, beside: list[doc.Block]) -> str:
    match block:
        case doc.Fold(title, blocks, is_open):
            summary = f"<summary><h2>{_inline(title)}</h2></summary>"
            opening = f'<details id="{_anchor(block)}"{" open" if is_open else ""}>'
            return f"{opening}{summary}\n{_blocks(blocks)}\n</details>"
        case doc.Contents():
            folds = (fold for fold in beside if isinstance(fold, doc.Fold))
            links = (f'<li><a href="#{_anchor(f)}">{_inline(f.title)}</a></li>' for f in folds)
            return f"<nav><h2>Contents</h2><ul>{''.join(links)}</ul></nav>"
        case doc.Heading(text, level):
            return f"<h{level + 1}>{_inline(text)}</h{level + 1}>"
        case doc.Paragraph(text):
            return f"<p>{_inline(text)}</p>"
        case doc.Formula(source):
            lines = (f"<div>{to_mathml(line, display=True)}</div>" for line in source.splitlines())
            return f'<div class="formula">{"".join(lines)}</div>'
        case doc.Matrix(name, entries):
            cells = (_row("td", list(map(doc.Math, row)), "r" * len(row)) for row in entries)
            columns = zip(*entries, strict=True)
            width = 5 + sum(2 + max(map(width_of, column)) for column in columns)
            return (
                f'<div class="matrix" style="--characters: {width}">{to_mathml(name + " =")}'
                f"<table>{''.join(cells)}</table></div>"
            )
        case doc.Table():
            return _table(block)
        case doc.Code(text):
            return f"<pre>{_inline(text)}</pre>"
        case doc.Section(title, blocks):
            return f"<h3>{_inline(title)}</h3>\n{_blocks(blocks)}"
        case doc.PageOnly(compose):
            return _blocks(compose())
        case doc.TerminalOnly():
            return ""
        case doc.Figure():
            return _figure(block)


def _figure(figure: doc.Figure) -> str:
    svg = to_svg(figure)
    # Inside HTML, an SVG needs no XML header or namespaces. Its ids are removed too, since they
    # would repeat in every picture.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    opening = "<figure class=aside>" if figure.is_aside else "<figure>"
    return f"{opening}{svg}<figcaption>{_inline(figure.caption)}</figcaption></figure>"


def _anchor(fold: doc.Fold) -> str:
    return "-".join(re.findall(r"\w+", to_text(fold.title).lower()))


def _table(table: doc.Table) -> str:
    header, sides = list(table.header), table.sides
    if not header:
        body = "\n".join(_row("td", list(row), sides) for row in table.rows)
        return f'<table class="labelled">{body}</table>'
    columns = zip(header, *table.rows, strict=True)
    is_wide = sum(1.5 + max(map(_least_width, column)) for column in columns) > _PHONE_CHARACTERS
    names = [to_text(name) for name in header] if is_wide else []
    body = "\n".join(_row("td", list(row), sides, names) for row in table.rows)
    head = f"<thead>{_row('th', header, sides)}</thead>"
    return f'<div class="table{" wide" if is_wide else ""}"><table>{head}\n{body}</table></div>'


def _least_width(cell: doc.Inline) -> float:
    """Return the least width of a cell, in characters. It may wrap, to about five lines."""
    widths = [len(to_text(cell)) / 5]
    for span in doc.spans(cell):
        if isinstance(span, doc.Math):
            widths.append(min(width_of(span.source), 20))
        else:
            widths += map(len, to_text(span).split())
    return max(widths)


def _row(tag: str, cells: list[doc.Inline], sides: str, names: Sequence[str] = ()) -> str:
    """Return a table row. A phone hides the header, and shows `names` beside the cells."""
    labels = [f' data-name="{escape(name)}"' if name else "" for name in names or [""] * len(sides)]
    parts = zip(cells, sides, labels, strict=True)
    markup = (f'<{tag} class="{side}"{label}>{_inline(c)}</{tag}>' for c, side, label in parts)
    return f"<tr>{''.join(markup)}</tr>"


def _inline(text: doc.Inline) -> str:
    markup = "".join(map(_span, doc.spans(text)))
    return _MATH_THEN_MARK.sub(r'<span class="whole">\g<0></span>', markup)


def _span(span: doc.Span) -> str:
    if isinstance(span, doc.Math):
        return to_mathml(span.source)
    if isinstance(span, doc.Strong):
        return f'<strong class="{span.tone}">{_span(span.text)}</strong>'
    if isinstance(span, doc.Faint):
        return span.text and f'<span class="faint">{_span(span.text)}</span>'
    return escape(doc.visible(span))
