"""Read a list of support vectors, such as "1 and 3", "{x1, x3}" or "(3, 3), (1, 1)"."""

import re
from typing import Any

from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Budget, Real
from qp_svm.derivation.marking.reading.brackets import split_outside_brackets
from qp_svm.derivation.marking.reading.remarks import (
    WORD,
    Doubt,
    doubts_from_word,
    unknown_word,
    without_reasons,
)
from qp_svm.derivation.marking.reading.written import read_numbers, without_coarse_roundings
from qp_svm.derivation.marking.steps import MAX_MATRIX_POINTS
from qp_svm.display.numbers import points_text
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

# This matches the words around a point's number, such as "point" or "#". They are removed.
_NAME = re.compile(
    r"\b(?:the|only|namely|therefore|just|data|at|points?|pts?|rows?|samples?|nos?|numbers?"
    r"|ind(?:ex|ices))(?![a-z])\.?|\b(?:[xp]|i ?=) ?(?=\d)|#|(?<=\d)(?:st|nd|rd|th)\b",
    re.IGNORECASE,
)
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth"]
_ORDINAL = re.compile(rf"\b(?:{'|'.join(_ORDINALS)})\b(?! (?:two|three|four|\d))", re.IGNORECASE)
# These words in a remark say that a point is not a support vector.
_LEAVES_OUT = re.compile(
    r"not\b|n't|\b(?:non|outside|beyond|far\w*|further|away|inactive|zero|0(?![./]?\d))|> ?1",
    re.IGNORECASE,
)
# These phrases could change a number's meaning, but are harmless after a list of points: "2 is
# not", "α is positive".
_ABOUT_A_POINT = re.compile(
    r"\d +(?:is|are) not\b|\bnot +\d|\b(?:(?:non-?)?zero|positive|negative)\b"
)
_ADDS = re.compile(r"\b(?:or|also|actually)\W{1,9}\d", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")
_A_LABEL = re.compile(r"[(\[] ?(?:[-+]1?|[xp]\d+) ?[)\]]")  # (+1), or (x3)
_LIST = re.compile(r"(?:frac|[-+\d\s.,;:=/√(){}\[\]])*")
_THAT_IS = r"[:=→]|\b(?:i\.e\.|namely|so|which are|that is)"
# The 0 in "α > 0" and the 1 in "y = +1" are not points.
_NO_POINT = re.compile(r"[<>≤≥=≠] ?[01]\b|[-+]1\b")


def read_support(
    problem: Problem, value: Any, budget: Budget
) -> tuple[frozenset[int], list[Doubt]]:
    """Return the rows (counted from 0) and any doubts. `value` is text, or a list from JSON."""
    if not isinstance(value, str):
        return _from_json(problem, value, budget), []
    budget.spend(len(value) // 8)
    text = re.sub(r"\band\b|&|\n", ",", value.strip(" :\n"))
    text = re.sub(r"x(?:\^|_)[({]+(\d+)[)}]+", r"x\1", text)
    text = _ORDINAL.sub(lambda word: str(_ORDINALS.index(word[0].lower()) + 1), text)
    first, *others = split_outside_brackets(_THAT_IS, text)
    if others and not re.search(r"[1-9]", first):  # "the points with α > 0: 1 and 3"
        text = ":".join(others)
    remarks = [x for x in _IN_BRACKETS.findall(text) if _is_a_remark(x)]
    text = _IN_BRACKETS.sub(lambda found: " " if _is_a_remark(found[0]) else found[0], text)
    text = _NAME.sub(" ", text)
    # In "1, 3, point 2 is outside", a new sentence starts before the 2.
    text = re.sub(r"(?<=[\d)}]) *[,;][ ,]*(?=\d+ +(?:is|has|lies|does|was))", ". ", text)
    listed = re.split(r"\. | - ", found[0] if (found := _LIST.match(text)) else "")[0]
    if re.search(r"\d$", listed) and text[len(listed) :][:1].isalpha():
        listed = ""
    rows = _rows_in(problem, listed.rstrip(" .,;:-(["), budget)
    after = text[len(listed) :]
    doubts = _doubts(rows, after, " ".join(remarks), problem.n_rows)
    if (last := re.search(r"[,;] *(\d+) +$", listed)) and after[:1].isalpha():
        without_it = rows - {int(last[1]) - 1}  # as in "1, 3, 2 of them"
        doubts.append(Doubt("its last number may belong to the words after it", {0: without_it}))
    remark = _ABOUT_A_POINT.sub(" ", without_reasons(", ".join([after, *remarks])))
    return rows, doubts + doubts_from_word(unknown_word(remark))


def _doubts(rows: frozenset[int], after: str, in_brackets: str, n_rows: int) -> list[Doubt]:
    """Return a doubt if the words after the list name points that are not in the list."""
    remark = f"{after} {in_brackets}"
    numbers = re.findall(r"(?<![\d./])\d{1,6}(?![./]?\d)", _NO_POINT.sub("", remark))
    others = {int(number) - 1 for number in numbers} - rows
    if not others:
        return []
    is_unexplained = bool(others & set(range(n_rows))) and not _LEAVES_OUT.search(remark)
    may_add = is_unexplained or bool(_ADDS.search(remark))
    return [Doubt("the words after the list name other points", if_right=may_add)]


def _is_a_remark(bracket: str) -> bool:
    has_words = WORD.search(_NAME.sub("", bracket)) or re.search("[<>≥=]", bracket)
    return bool(has_words or _A_LABEL.fullmatch(bracket))


def _from_json(problem: Problem, items: Any, budget: Budget) -> frozenset[int]:
    if not isinstance(items, list):
        raise BadInput("it must list the points' numbers")
    if len(items) > problem.n_rows:
        raise BadInput(f"it lists more than the {problem.n_rows} points that there are")
    if all(isinstance(p, list) and all(isinstance(x, str) for x in p) for p in items):
        return _rows_at(problem, [", ".join(point) for point in items], budget)
    if not all(isinstance(item, str) for item in items):
        raise BadInput("it must list the points' numbers")
    if all(item.isdecimal() for item in items):
        return _rows_numbered(problem, " ".join(items))
    budget.spend(sum(map(len, items)) // 8)
    return _rows_in(problem, _NAME.sub(" ", respell(f"{{{', '.join(items)}}}")), budget)


def _rows_in(problem: Problem, text: str, budget: Budget) -> frozenset[int]:
    points = _IN_BRACKETS.findall(text)
    # A single (1, 2) means points 1 and 2. Inside another bracket, as in {(1, 2)}, it is the
    # coordinates of one point.
    if len(points) < 2 and not re.match(r" *[{\[] *[(\[]", text):
        if points and re.search(r"\d", outside := _IN_BRACKETS.sub(" ", text)):
            raise BadInput(f"it is not clear whether {outside.strip()[:20]} names a point")
        return _rows_numbered(problem, text)
    rows, numbers = _rows_at(problem, points, budget), _IN_BRACKETS.sub(" ", text)
    if re.search(r"\d", numbers) and _rows_numbered(problem, numbers) != rows:
        raise BadInput("the points' numbers do not go with their coordinates")
    return rows


def _rows_numbered(problem: Problem, text: str) -> frozenset[int]:
    rows = {str(row + 1): row for row in range(problem.n_rows)}
    names = re.findall(r"[^\s,;:=(){}\[\]]+", text)
    if not names or not all(name in rows for name in names):
        raise BadInput(f"it must list the points' numbers, counting from 1 to {len(rows)}")
    return _without_repeats([rows[name] for name in names])


def _without_repeats(rows: list[int]) -> frozenset[int]:
    if len(set(rows)) < len(rows):
        raise BadInput("it lists a point twice")
    return frozenset(rows)


def _rows_at(problem: Problem, points: list[str], budget: Budget) -> frozenset[int]:
    if max(problem.n_rows, len(points)) > MAX_MATRIX_POINTS:
        raise BadInput(f"among more than {MAX_MATRIX_POINTS} points, give their numbers")
    d, rows = problem.n_features, []
    budget.spend(sum(map(len, points)) // 8)
    coordinates = without_coarse_roundings(
        [x for point in points for x in read_numbers(respell(point), (d,), budget)]
    )
    for k in range(len(points)):
        point = coordinates[k * d : (k + 1) * d]
        same = [
            i
            for i, row in enumerate(problem.exact.X)
            if all(x.real.meets(Real.of(true)) for x, true in zip(point, row, strict=True))
        ]
        if len(same) != 1:
            raise BadInput(
                f"support vector {k + 1} matches {points_text(same)} of the data: give more "
                "digits, or the points' numbers"
            )
        rows += same
    return _without_repeats(rows)
