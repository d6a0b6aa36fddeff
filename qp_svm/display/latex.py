"""Render a document as an ASCII LaTeX file that needs only basic packages. It has no pictures."""

import unicodedata

from qp_svm.display import document as doc
from qp_svm.display.notation import Group, Node, Ratio, Root, Scripts, Token, parse
from qp_svm.display.terminal import to_text

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,array,longtable}
\setcounter{MaxMatrixCols}{30}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\emergencystretch}{4em}
% One displayed line, which breaks at its operators when it is too long for the page.
\newcommand{\formula}[1]{{\raggedright\leftskip=4em\parindent=-2em\lineskiplimit=4pt\lineskip=4pt
  $\displaystyle #1$\par}}
"""
_COMMANDS = (
    "α:alpha β:beta γ:gamma δ:delta ε:varepsilon η:eta λ:lambda μ:mu ν:nu ξ:xi ρ:rho σ:sigma "
    "φ:varphi "
    "Δ:Delta Σ:sum ∂:partial ∞:infty ≈:approx ≠:ne ≤:le ≥:ge ∈:in ⇒:Rightarrow ⇔:Leftrightarrow "
    "→:to ←:gets ±:pm ·:cdot ×:times …:dots ‖:Vert √:surd ½:tfrac12"
)
_MATH = {entry[0]: f"\\{entry[2:]} " for entry in _COMMANDS.split()}
_MATH |= {"−": "-", "²": "^2", ",": r",\allowbreak "}
_TEXT = {char: f"${command}$" for char, command in _MATH.items() if char != ","}
_TEXT |= {char: f"\\{char}" for char in "#%&_{}"}
_TEXT |= {char: rf"\texttt{{\char{ord(char)}}}" for char in '\\^~"$<>|'}
_TEXT |= {"[": "{[}", "]": "{]}", "`": "{`}", "-": "-{}", "–": "--", "—": "---", "’": "'"}
_TEXT |= {"ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}", "\t": " "}
_TEXT["\n"] = r"\leavevmode\newline{}"
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
# A column wraps if it has more characters than this. The limit is halved in a very wide table.
_WIDEST_PLAIN_COLUMN = 40
_LINE = 110  # the characters that fit on a line


def to_latex(document: doc.Document) -> str:
    body = "\n\n".join(filter(None, map(_block, doc.unfolded(document.blocks))))
    title = rf"{{\LARGE\bfseries\raggedright {_inline(document.title)}\par}}"
    return f"{_PREAMBLE}\n\\begin{{document}}\n\n{title}\n\n{body}\n\n\\end{{document}}\n"


def math_latex(source: str) -> str:
    return "".join(map(_node, parse(source)))


def _block(block: doc.Block) -> str:
    match block:
        case doc.Heading(text, level):
            return rf"\{'sub' * level}section*{{{_inline(text)}}}"
        case doc.Paragraph(text):
            return _inline(text)
        case doc.Formula(source):
            return "\n".join(rf"\formula{{{math_latex(line)}}}" for line in source.splitlines())
        case doc.Matrix(name, entries):
            rows = " \\\\[2pt]\n".join(" & ".join(map(math_latex, row)) for row in entries)
            return f"\\formula{{{math_latex(name)} = \\begin{{bmatrix}}\n{rows}\n\\end{{bmatrix}}}}"
        case doc.Table():
            return _table(block)
        case doc.Code(text):
            lines = (_inline(line).replace(" ", r"\ ") for line in text.splitlines())
            return (
                "{\\ttfamily\\small "
                + "\\newline\n".join(rf"\mbox{{}}{s}" for s in lines)
                + "\\par}"
            )
        case doc.Section(title, blocks):
            return "\n\n".join([_inline(title), *map(_block, blocks)])
    return ""


def _table(table: doc.Table) -> str:
    lines = [table.header or [""] * len(table.sides), *table.rows]
    widths = [max(len(to_text(c)) for c in cells) for cells in zip(*lines, strict=True)]
    widest = _WIDEST_PLAIN_COLUMN if sum(widths) <= _LINE else _WIDEST_PLAIN_COLUMN // 2
    wide = [width > widest for width in widths]
    room = 0.9 - sum(width for width in widths if width <= widest) / _LINE
    share = max(room, 0.2) / max(1, sum(wide))
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    columns = "".join(wrapped if w else side for w, side in zip(wide, table.sides, strict=True))
    head, *rows = (" & ".join(map(_inline, row)) + r" \\" for row in lines)
    size = r"\small" if sum(widths) < 80 else r"\footnotesize\setlength{\tabcolsep}{3pt}"
    begin = rf"{{{size}\renewcommand{{\arraystretch}}{{1.35}}\begin{{longtable}}[l]{{{columns}}}"
    return "\n".join([begin, rf"\hline {head} \hline\endhead", *rows, r"\hline\end{longtable}}"])


def _inline(text: doc.Inline) -> str:
    return "".join(map(_span, doc.spans(text)))


def _span(span: doc.Span) -> str:
    if isinstance(span, doc.Math):
        return f"${math_latex(span.source)}$"
    if isinstance(span, doc.Strong):
        return rf"\textbf{{{_span(span.text)}}}"
    return "".join(map(_character, to_text(span)))


def _character(char: str) -> str:
    if char in _TEXT or char.isascii():
        return _TEXT.get(char, char)
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[U+{ord(char):04X}]}}"  # pdfLaTeX would stop at a character it has no font for


def _node(node: Node) -> str:
    match node:
        case Token("number", text) if "e" in text:
            digits, exponent = text.replace("−", "-").split("e")
            return rf"{digits}{{\times}}10^{{{int(exponent)}}}"
        case Token("words", text):
            return rf"\text{{{_span(text)}}}"
        case Token("function", text):
            return r"\operatorname{sign}" if text == "sign" else rf"\{text} "
        case Token("gap", _):
            return r"\quad\allowbreak "
        case Token(_, text):
            return _MATH.get(text, text)
        case Group(nodes, opener, closer):
            inside = "".join(map(_node, nodes))
            if opener and r"\frac" in inside:
                return rf"\left{opener}{inside}\right{closer}"
            return f"{opener}{inside}{closer}"
        case Ratio(top, bottom):
            return rf"\frac{{{_node(top)}}}{{{_node(bottom)}}}"
        case Root(inside):
            return rf"\sqrt{{{_node(inside)}}}"
        case Scripts(base, below, above):
            scripts = (("_", below), ("^", above))
            return _node(base) + "".join(f"{mark}{{{_node(s)}}}" for mark, s in scripts if s)
