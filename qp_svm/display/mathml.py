"""Render a formula as MathML, which every current browser shows with no script or download."""

from collections.abc import Iterator
from html import escape
from itertools import pairwise

from qp_svm.display.notation import (
    PRODUCTS,
    RELATIONS,
    SIGNS,
    Group,
    Node,
    Ratio,
    Root,
    Scripts,
    Token,
    is_symbol,
    parse,
    row_width,
)

_SPACE_AROUND = dict.fromkeys(RELATIONS, 0.28) | dict.fromkeys(SIGNS, 0.22)
_SPACE_AROUND |= dict.fromkeys(PRODUCTS, 0.11)
_LONGEST_UNBROKEN = 16  # this many characters, not counting spaces, always fit a phone's line
_SHORTEST_SIDE = 3  # a shorter side, like the 0 in 0 ≤ α, is never alone on a line
_THIN = '<mspace width="0.17em"></mspace>'


def to_mathml(source: str, display: bool = False) -> str:
    """Return the MathML. A long formula becomes several <math> elements, since one cannot wrap."""
    nodes = _without_spaces(parse(source))
    markup, ends = _row(nodes), [0, *_breaks(nodes), len(nodes)]
    opening = '<math displaystyle="true">' if display else "<math>"
    pieces = ("".join(markup[start:end]) for start, end in pairwise(ends))
    return "<wbr>".join(f"{opening}{piece}</math>" for piece in pieces if piece)


def _breaks(nodes: list[Node]) -> Iterator[int]:
    """Yield the index of each node before which a line may break.

    Commas, gaps and words divide a formula into clauses, such as 0 ≤ α ≤ C. A line may break
    between clauses. It breaks inside one only if the clause is long, and then before an operator.
    """
    if row_width(nodes) <= _LONGEST_UNBROKEN:
        return
    starts = [i for i in range(1, len(nodes)) if _starts_a_clause(nodes, i)]
    for start, end in pairwise([0, *starts, len(nodes)]):
        yield start
        if row_width(nodes[start:end]) <= _LONGEST_UNBROKEN:
            continue
        for i in range(start + 1, end):
            if is_symbol(nodes[i], RELATIONS):
                sides = nodes[start:i], nodes[i + 1 : end]
                if min(map(_visible_width, sides)) >= _SHORTEST_SIDE:
                    yield i
            elif is_symbol(nodes[i], SIGNS) and not _is_prefix(nodes, i):
                yield i


def _starts_a_clause(nodes: list[Node], i: int) -> bool:
    """Whether a clause starts at nodes[i]. None starts at a gap, or just after "⇒" and a gap."""
    follows_an_arrow = i >= 2 and is_symbol(nodes[i - 2], "⇒")
    return _ends_a_clause(nodes[i - 1]) and not _is_gap(nodes[i]) and not follows_an_arrow


def _is_gap(node: Node) -> bool:
    return isinstance(node, Token) and node.kind == "gap"


def _ends_a_clause(node: Node) -> bool:
    return is_symbol(node, ",") or (isinstance(node, Token) and node.kind in ("gap", "words"))


def _visible_width(nodes: list[Node]) -> int:
    return row_width([node for node in nodes if not _ends_a_clause(node)])


def _without_spaces(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node != Token("space", " ")]


def _is_prefix(nodes: list[Node], i: int) -> bool:
    """Whether nodes[i] is the sign of what follows, as in −2, and not an operation."""
    if not is_symbol(nodes[i], SIGNS):
        return False
    before = nodes[i - 1] if i else None
    follows_words = isinstance(before, Token) and before.kind in ("gap", "words")
    return (
        before is None or follows_words or is_symbol(before, RELATIONS + SIGNS + PRODUCTS + ",([")
    )


def _row(nodes: list[Node], tight: bool = False) -> list[str]:
    return [_node(node, tight or _is_prefix(nodes, i)) for i, node in enumerate(nodes)]


def _node(node: Node, tight: bool = False) -> str:
    match node:
        case Token():
            return _token(node, tight)
        case Group(nodes, opener, closer):
            inside = "".join(_row(_without_spaces(nodes), tight))
            if opener:
                stretchy = "true" if "<mfrac>" in inside else "false"
                bracket = f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{{}}</mo>'
                inside = bracket.format(opener) + inside + bracket.format(closer)
            return f"<mrow>{inside}</mrow>"
        case Ratio(top, bottom):
            return f"<mfrac>{_node(top)}{_node(bottom)}</mfrac>"
        case Root(inside):
            return f"<msqrt>{_node(inside)}</msqrt>"
        case Scripts(base, below, above):
            is_function = isinstance(base, Token) and base.kind == "function"
            down, up = ("under", "over") if is_function or is_symbol(base, "Σ") else ("sub", "sup")
            tag = "m" + (down if below else "") + (up if above else "")
            parts = _node(base, tight=not isinstance(base, Group))
            parts += "".join(_node(script, tight=True) for script in (below, above) if script)
            return f"<{tag}>{parts}</{tag}>" + (_THIN if is_function else "")


def _token(token: Token, tight: bool) -> str:
    text = escape(token.text)
    if token.kind == "number":
        digits, _, exponent = text.partition("e")
        if not exponent:
            return f"<mn>{text}</mn>"
        power = int(exponent.replace("−", "-"))
        return _node(Group(parse(f"{digits}×10^{{{power}}}")))
    if token.kind == "words":
        return f"<mtext>{text.replace(' ', '&nbsp;')}</mtext>"
    if token.kind in ("letter", "function"):
        return f"<mi>{text}</mi>" + (_THIN if token.kind == "function" and not tight else "")
    if token.kind == "gap":
        return '<mspace width="1em"></mspace>'
    if text == "½":
        return "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
    if text == "Σ":
        return '<mo lspace="0.08em" rspace="0.17em">∑</mo>'
    left = 0 if tight else _SPACE_AROUND.get(token.text, 0)
    right = 0.22 if text in ",:" and not tight else left
    text = text.replace("*", "∗")
    return f'<mo stretchy="false" lspace="{left}em" rspace="{right}em">{text}</mo>'
