"""The notation of our formulas. It is Unicode, as on paper, with these special forms:

    x_i  x_{12}  w^2  α^*     subscripts and superscripts
    3/4  {2}/{‖w‖}            fractions: two whole numbers, or two groups
    √2  √{a + b}              square roots
    "subject to"              words, which keep a space on either side
    two spaces                a wide gap

Every other character stands for itself, and round and square brackets must pair up.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal

RELATIONS = "=≈≠<>≤≥∈⇒⇔←→"
SIGNS = "+−±"
PRODUCTS = "·×"
_CLOSER = {"(": ")", "[": "]", "{": "}"}
# Brackets around more characters than this do not grow in height, so that their contents can wrap.
_LONGEST_UNBROKEN = 22
_TOKEN = re.compile(
    r"(?P<ratio>\d+/\d+(?![\d.]))|(?P<number>\d+(?:\.\d+)?(?:e[+−-]?\d+)?)"
    r'|(?P<words> ?"[^"]*"(?: (?! ))?)'
    r"|(?P<function>min|max|sign|exp|tanh)|(?P<gap>  +)|(?P<space> )|(?P<letter>[A-Za-zα-ω])"
    r"|(?P<symbol>.)"
)


@dataclass(frozen=True)
class Token:
    kind: Literal["number", "words", "function", "gap", "space", "letter", "symbol"]
    text: str


@dataclass(frozen=True)
class Group:
    """Nodes between brackets. For a group in { }, `opener` and `closer` are empty."""

    nodes: list[Node]
    opener: str = ""
    closer: str = ""


@dataclass(frozen=True)
class Ratio:
    top: Node
    bottom: Node


@dataclass(frozen=True)
class Root:
    inside: Node


@dataclass(frozen=True)
class Scripts:
    base: Node
    below: Node | None = None
    above: Node | None = None


Node = Token | Group | Ratio | Root | Scripts


def parse(source: str) -> list[Node]:
    """Parse the formula into a tree. Raise ValueError if it is unfinished."""
    pending = [_leaf(match) for match in _TOKEN.finditer(source)][::-1]
    try:
        return _sequence(pending, closer=None)
    except IndexError:
        raise ValueError(f"unfinished formula: {source}") from None


def width_of(source: str) -> int:
    """Roughly how many characters wide the formula is when typeset."""
    return row_width(parse(source))


def row_width(nodes: list[Node]) -> int:
    return sum(map(_width, nodes))


def is_symbol(node: Node | None, among: str) -> bool:
    return isinstance(node, Token) and node.kind == "symbol" and node.text in among


def _leaf(match: re.Match[str]) -> Node:
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "ratio":
        top, bottom = text.split("/")
        return Ratio(Token("number", top), Token("number", bottom))
    text = text.replace('"', "") if kind == "words" else text.replace("-", "−")
    return Token(kind, text)  # type: ignore[arg-type]


def _sequence(pending: list[Node], closer: str | None) -> list[Node]:
    nodes: list[Node] = []
    while pending or closer:
        if closer and is_symbol(pending[-1], closer):
            pending.pop()
            break
        nodes += _opened_if_long(_scripted(pending))
    return nodes


def _opened_if_long(node: Node) -> list[Node]:
    """Replace a long group by its brackets and contents, so that it can wrap.

    Its exponent, if it has one, moves to the closing bracket.
    """
    group = node.base if isinstance(node, Scripts) else node
    if not (isinstance(group, Group) and group.opener and _width(group) > _LONGEST_UNBROKEN):
        return [node]
    closer: Node = Token("symbol", group.closer)
    if isinstance(node, Scripts):
        closer = replace(node, base=closer)
    return [Token("symbol", group.opener), *group.nodes, closer]


def _width(node: Node) -> int:
    match node:
        case Token(_, text):
            return len(text)
        case Group(nodes):
            return sum(map(_width, nodes))
        case Ratio(top, bottom):
            return max(_width(top), _width(bottom))
        case Root(inside):
            return 2 + _width(inside)
        case Scripts(inside):
            return 1 + _width(inside)


def _scripted(pending: list[Node]) -> Node:
    base = _atom(pending)
    scripts: dict[Node, Node] = {}
    while pending and is_symbol(pending[-1], "_^"):
        mark = pending.pop()
        scripts[mark] = _atom(pending)
    if not scripts:
        return base
    return Scripts(base, scripts.get(Token("symbol", "_")), scripts.get(Token("symbol", "^")))


def _atom(pending: list[Node]) -> Node:
    node = pending.pop()
    if is_symbol(node, "√"):
        return Root(_atom(pending))
    if not (isinstance(node, Token) and is_symbol(node, "([{")):
        return node
    nodes = _sequence(pending, _CLOSER[node.text])
    if node.text != "{":
        return Group(nodes, node.text, _CLOSER[node.text])
    if len(pending) > 1 and is_symbol(pending[-1], "/") and is_symbol(pending[-2], "{"):
        pending.pop()
        return Ratio(Group(nodes), _atom(pending))
    return Group(nodes)
