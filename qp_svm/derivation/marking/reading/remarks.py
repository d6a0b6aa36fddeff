"""The words around a value, as in "5/4 (using point 3)", and whether they put it in doubt."""

import re
from dataclasses import dataclass
from typing import Any

from qp_svm.data.spelling import GREEK

# A word of prose, as against a symbol or the name of a function.
WORD = re.compile(
    rf"(?<![a-z_\\])(?!frac|exp\b|sum|sign\b|sgn|{'|'.join(GREEK)})"
    r"(?:[a-z]{3}|(?:a[st]|b[ey]|i[fnst]|no|o[fknr]|so|to|up|we|my|dp|sf)\b"
    r"|i [a-z]{2}|i'[md]|i\.e|d\.p|s\.f)|[^\x00-\u03ff\W]",
    re.IGNORECASE,
)
# Numbers that are no value: of a point, of a part of the sheet, of decimal places, of a year.
_REFERENCES = re.compile(
    r"\b(?:points?|pts?|svs?|eq\w*|steps?|parts?|questions?|homework|hw|week|exercise|problem"
    r"|sheet|assignment|lecture|slide|page)\.? ?#?\d+(?![./]\d)(?:(?:,| and|, and| &| or) ?\d+\b)*"
    r"|\d ?(?:d\.?p|s\.?f|decimal|sig|place|digit)|(?<=[^\W\d])\d+|(?<![\d./])\d{4,}",
    re.IGNORECASE,
)
_TAKES_BACK = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|either|actually|should (?:be|have)|i meant?|oops|wait"
    r"|correction|make that)\b",
    re.IGNORECASE,
)
_DISOWNS = re.compile(r"\W*(?:(?:which|that|this|is|was) )*(?:wrong|incorrect|crossed)", re.I)
# How a remark starts if it only explains. Other words may change the value, as "at most" does.
_EXPLAINS = re.compile(
    r"\s*(?:[^\w\s]|(?:since|because|as|from|using|via|by|for|with|in|on|at (?:point|all|x\d)"
    r"|which|where|when|so|but|after|and(?! -?[\d.])|to \w+ ?[ds][\w.]+|[ds]\.?[pf]|i|units?"
    r"|(?:\w+ed|found) (?:from|by|using|with|via)|same|correct"
    r"|exactly|approx\w*|rounded|check\w*|sum|ok|too|again|here|both|respectively)\b)",
    re.IGNORECASE,
)
_GIVES_UP = re.compile(
    r"\b(?:not sure|unsure|no idea|no clue|idk|n/a|todo|tbd|skip\w*|sorry|blank|stuck|time"
    r"|(?:do|did|could|ca)n'?t|(?:do|did|could|can) ?not|not (?:done|attempted|finished))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Doubt:
    """Another way to read a step. It matters only if it would change the mark."""

    cause: str
    other: Any = None  # the value by that reading, or None if it might be anything
    if_wrong: bool = True  # whether it may save a step that is wrong
    if_right: bool = False  # whether it may spoil a step that is right


def without_references(text: str) -> str:
    return _REFERENCES.sub(" ", text)


def has_a_value(text: str) -> bool:
    """Whether it holds a number that could be an answer."""
    return bool(re.search(r"\d", without_references(text)))


def gives_up(text: str) -> bool:
    return bool(_GIVES_UP.search(text)) and not has_a_value(text)


def doubts_from(remark: str) -> list[Doubt]:
    """A remark may take the value back, or hold the answer that the student means."""
    if remark.strip() and (_DISOWNS.match(remark) or not _EXPLAINS.match(remark)):
        return [Doubt("the words after the value may change its meaning", if_right=True)]
    if not has_a_value(re.sub(r"[<>≤≥] ?0\b(?!\.\d)", "", remark)):
        return []
    takes_back = bool(_TAKES_BACK.search(remark))
    return [Doubt("the words after the value hold another number", if_right=takes_back)]
