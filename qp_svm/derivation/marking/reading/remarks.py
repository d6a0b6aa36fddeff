"""Decide whether the words around a value, as in "5/4 (using point 3)", make it uncertain."""

import re
from dataclasses import dataclass
from typing import Any

from qp_svm.data.spelling import GREEK

# This matches an ordinary word, but not a symbol or the name of a function.
WORD = re.compile(
    rf"(?<![a-z_\\])(?!frac|exp\b|sum|sign\b|sgn|{'|'.join(GREEK)})"
    r"(?:[a-z]{3}|(?:a[st]|b[ey]|i[fnst]|no|o[fknr]|so|to|up|we|my|dp|sf)\b"
    r"|i [a-z]{2}|i'[md]|i\.e|d\.p|s\.f)|[^\x00-\u03ff\W]",
    re.IGNORECASE,
)
# This matches numbers that are not answers: "point 3", "question 2", "2 decimal places", a year.
_REFERENCES = re.compile(
    r"\b(?:points?|pts?|svs?|eq\w*|steps?|parts?|questions?|homework|hw|week|exercise|problem"
    r"|sheet|assignment|lecture|slide|page)\.? ?#?\d+(?![./]\d)(?:(?:,| and|, and| &| or) ?\d+\b)*"
    r"|\d ?(?:d\.?p|s\.?f|decimal|sig|place|digit)|(?<=[^\W\d])\d+|(?<![\d./])\d{4,}",
    re.IGNORECASE,
)
# These words are harmless: they cannot change a value, deny it, or say that it is someone else's.
# Any other word might.
_HARMLESS = re.compile(
    r"(?:the|an|all|both|each|every|one|first|this|that|these|those|it|its|they|their|there"
    r"|them|here|we|my|our|us|me|is|are|was|were|be|been|has|have|must|can|do|does|and|or|also|too"
    r"|so|thus|hence|therefore|then|now|next|again|which|where|when|as|at|by|for|from|in|into|of|on"
    r"|to|with|via|since|because|after|back|over|between|only|just|same|out|ok|yes|got"
    r"|found|think|sure|about|per|wrt|dp|sf|sig|fig|qed|done|ones|x\w|y\w|w\w"
    # These verbs say how a value was found.
    r"|(?:giv|get|tak|us|solv|substitut|plug|put|set|let|obtain|yield|find|comput|calculat|deriv"
    r"|differentiat|simplif|rearrang|combin|read|follow|lead|leav|show|see|work|check|verif|confirm"
    r"|satisf|match|agre|expect|round|averag|correct|redo|hold|lie|need|requir|mean|writ|equal"
    r"|(?:min|max)imi[sz]|(?:mis)?classif|bound)(?:[eiy]|[gt](?=[ei]))?(?:s|es|ed|en|n|ing)?"
    r"|(?:exact|approx|approximate|respective|final|actual|direct|clear|similar|strict)(?:ly)?"
    # These words name things in the exercise.
    r"|(?:point|pt|data|class|classe|label|support|vector|sv|margin|width|geometric|hard|soft|bia"
    r"|intercept|offset|term|weight|normal|lagrange|lagrangian|multiplier|slack|variable|dual"
    r"|primal|objective|problem|function|decision|boundary|hyperplane|line|separating|classifier"
    r"|gram|kernel|matrix|constraint|condition|kkt|stationarity|equation|eq|system|formula|value"
    r"|optimal|optimum|min|max|minimum|maximum|answer|result|solution|unit|decimal|place|digit"
    r"|significant|figure|picture|graph|plot|sketch|symmetry|hand|step|part|question|svm|indice"
    r"|inside|outside|free|active|inactive|closest|nearest|edit|update|correction|sorry"
    r"|oop|wait|side)s?)",
    re.IGNORECASE,
)
_HARMLESS_PHRASES = re.compile(r"no wait|\b(?:two|three) (?=[a-z]{2})|half.width", re.IGNORECASE)
# This matches a reason ("since ...") or a denial ("not 3"). Any word or number may be in a reason.
_REASONS = re.compile(
    r"\b(?:since|because|using|from|as(?= (?:the|it|point)\b))\b"
    r"(?:(?!\b(?:but|so|or|and -?\d+ from)\b)[^,;()])*"
    r"|\bnot (?:-?[\d.]+|sure|needed|on the margin|an? (?:support vector|sv))|\bno sv\b"
    r"|\b(?:others?|rest|remaining)\b(?: alphas?| are| is| all| =)* (?:0|zero)\b|\b0 otherwise",
    re.IGNORECASE,
)
ANOTHER_NUMBER = "the words after the value hold another number"
_GIVES_UP = re.compile(
    r"\b(?:not sure|unsure|no idea|no clue|idk|n/a|todo|tbd|skip\w*|sorry|blank|stuck|time"
    r"|(?:do|did|could|ca)n'?t|(?:do|did|could|can) ?not|not (?:done|attempted|finished))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Doubt:
    """A sign that the student may have meant another value. It matters if the mark would change."""

    cause: str
    other: Any = None  # the other value, or None if it might be anything
    if_wrong: bool = True  # if true, the doubt applies when the step would be marked wrong
    if_right: bool = False  # if true, the doubt applies when the step would be marked right


def without_references(text: str) -> str:
    return _REFERENCES.sub(" ", text)


def has_a_value(text: str) -> bool:
    """Whether the text holds a number that could be an answer."""
    return bool(re.search(r"\d", without_references(text)))


def gives_up(text: str) -> bool:
    return bool(_GIVES_UP.search(text)) and not has_a_value(text)


def without_reasons(remark: str) -> str:
    return _REASONS.sub(" ", remark)


def unknown_word(text: str) -> str | None:
    """The first word that is not known to be harmless beside a value."""
    if cross := re.search("[✗✘❌]", text):
        return cross[0]
    words = re.findall(r"[^\W\d_]+(?:'t)?", _HARMLESS_PHRASES.sub(" ", text))
    return next((x for x in words if WORD.match(x) and not _HARMLESS.fullmatch(x)), None)


def doubts_from_word(word: str | None) -> list[Doubt]:
    if word is None:
        return []
    return [Doubt(f"the word {word[:30]!r} beside the value may change its meaning", if_right=True)]


def doubts_from(remark: str) -> list[Doubt]:
    """Return the doubts that a remark causes: it may withdraw the value, or give another one."""
    doubts = doubts_from_word(unknown_word(without_reasons(remark)))
    if has_a_value(re.sub(r"[<>≤≥] ?0\b(?!\.\d)", "", remark)):
        offers_another = bool(re.search(r"\bor\b\W*\d", without_references(remark)))
        doubts.append(Doubt(ANOTHER_NUMBER, if_right=offers_another))
    return doubts
