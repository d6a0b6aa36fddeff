"""Support vectors as students name them: 1 and 3, {x1, x3}, or (3, 3), (1, 1)."""

import re
from typing import Any

from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Budget, Real
from qp_svm.derivation.marking.reading.written import read_numbers, without_coarse_roundings
from qp_svm.derivation.marking.steps import MAX_MATRIX_POINTS
from qp_svm.display.numbers import points_text
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

_NAME = re.compile(r"(?:\b(?:points?|rows?|samples?|nos?\.?|[xp])|#) *(?=\d)|x\^(?=\()", re.I)
_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")


def read_support(problem: Problem, value: Any, budget: Budget) -> frozenset[int]:
    """The rows, from 0. `value` is respelt text, or a list from JSON."""
    items = value if isinstance(value, list) else [value]
    if len(items) > problem.n_rows:
        raise BadInput(f"it lists more than the {problem.n_rows} points that there are")
    if isinstance(value, str):
        budget.spend(len(value) // 8)
        text = re.sub(r"\band\b|&", ",", value.strip().removesuffix("."))
        points = _IN_BRACKETS.findall(text)
        # One bracket is a list of numbers, unless it stands in another: {(1, 2)}.
        is_points = len(points) > 1 or (points and re.match(r"[{\[] *[(\[]", text))
        if is_points and "x^" not in text:
            if re.search(r"\d", _IN_BRACKETS.sub("", re.sub(r"\w+ *[=:]? *(?=[(\[])", "", text))):
                raise BadInput("give all the points by number, or all by their coordinates")
            return _rows_at(problem, points, budget)
    elif all(isinstance(p, list) and all(isinstance(x, str) for x in p) for p in items):
        return _rows_at(problem, [", ".join(point) for point in items], budget)
    elif not all(isinstance(item, str) for item in items):
        raise BadInput("it must list the points' numbers")
    elif not all(item.isdecimal() for item in items):
        budget.spend(sum(map(len, items)) // 8)
        return read_support(problem, respell(f"{{{', '.join(items)}}}"), budget)
    else:
        text = " ".join(items)
    numbers = {str(row + 1): row for row in range(problem.n_rows)}
    names = re.findall(r"[^\s,;(){}\[\]]+", _NAME.sub("", text))
    if not names or not all(name in numbers for name in names):
        raise BadInput(f"it must list the points' numbers, counting from 1 to {len(numbers)}")
    return _without_repeats([numbers[name] for name in names])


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
