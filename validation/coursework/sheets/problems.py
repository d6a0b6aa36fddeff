"""Draw random problems that can be solved by hand.

The support vectors are drawn first, and their KKT equations solved. If the fractions are short,
other points are added strictly beyond the margin, where they change nothing. The equations have
one solution, so the problem has one optimum.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from itertools import product
from typing import Any, TypeVar

from flint import fmpq, fmpq_mat

from qp_svm.data.rationals import rational
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.problem import Problem
from qp_svm.solving import truth_of_one

T = TypeVar("T")
Point = tuple[int, ...]

MAX_SIZE, MAX_FEATURES = 12, 3
MAX_DENOMINATOR = 40  # the limit on the common denominator of α and b, and so of w
MAX_NUMERATOR = 200  # the limit on the numerator of each α, and of b
_LEAST_MARGIN = fmpq(1, 2)  # a narrower hard margin is too hard to see on paper
_MOST_DRAWS = 40_000
# This is the largest coordinate of a point, for each kernel and number of features.
_REACH = {"linear": {1: 12, 2: 5, 3: 3}, "poly": {1: 6, 2: 2, 3: 1}}


@dataclass(frozen=True)
class Recipe:
    """What the problems of one sheet share. The poly kernel is (x·z + 1)²."""

    size: int = 4
    features: int = 2
    kernel: str = "linear"
    C: Fraction | None = None  # None for the hard margin

    def __post_init__(self) -> None:
        if self.kernel not in _REACH:
            raise BadInput(
                f"a sheet's kernel is linear or poly, which give fractions, not {self.kernel!r}"
            )
        if not 1 <= self.features <= MAX_FEATURES:
            raise BadInput(f"a sheet's points have 1 to {MAX_FEATURES} features")
        if self.size > MAX_SIZE:
            raise BadInput(f"a sheet's problems have at most {MAX_SIZE} points")
        if self.size < (least := sum(map(len, self.labels))):
            raise BadInput(f"with this margin, a problem needs {least} points or more")
        if self.C is not None and not Fraction(1, MAX_DENOMINATOR) <= self.C <= MAX_NUMERATOR:
            raise BadInput(
                f"for short fractions, a sheet's C is from 1/{MAX_DENOMINATOR} to {MAX_NUMERATOR}"
            )

    @property
    def labels(self) -> tuple[list[int], list[int]]:
        """The labels of the support vectors: those on the margin, and those at C.

        They are the same for every student, except that all may be negated. So the problems are
        about equally hard.
        """
        is_a_line = self.kernel == "linear" and self.features == 1
        if self.C is None:
            return [1, -1] if self.size <= 3 or is_a_line else [1, 1, -1], []
        return ([1, -1], [1, -1]) if is_a_line else ([1, 1], [-1])

    def K(self, x: Point, z: Point) -> int:
        dot = sum(map(int.__mul__, x, z))
        return dot if self.kernel == "linear" else (dot + 1) ** 2

    def problem(self, X: list[Point], y: list[int]) -> Problem:
        kernel = {"kernel": "poly", "degree": 2, "coef0": 1} if self.kernel == "poly" else {}
        return Problem(X, y, C=self.C or math.inf, gamma=1, **kernel)  # type: ignore[arg-type]


def problems(recipe: Recipe, seed: str) -> Iterator[Problem]:
    """Yield random problems, the same ones for the same seed. Stop after `_MOST_DRAWS` tries."""
    chance, reach = random.Random(seed), _REACH[recipe.kernel][recipe.features]
    grid = list(product(range(-reach, reach + 1), repeat=recipe.features))
    free, bounded = recipe.labels
    for _ in range(_MOST_DRAWS):
        (sign,) = _sample(chance, [1, -1], 1)
        labels = [sign * y for y in (*free, *bounded)]
        support = _sample(chance, grid, len(labels))
        if (solution := _solved(recipe, support, labels)) is None:
            continue
        f = cache(partial(_f, recipe, support, solution))
        if any(y * f(x) >= 1 for x, y in list(zip(support, labels, strict=True))[len(free) :]):
            continue  # a point at C must have slack
        beyond = [x for x in grid if abs(f(x)) > 1 and x not in support]
        if len(beyond) < max(recipe.size - len(support), 1):  # if w = 0, no point is beyond
            continue
        others = _sample(chance, beyond, recipe.size - len(support))
        points = [*zip(support, labels, strict=True), *((x, 1 if f(x) > 0 else -1) for x in others)]
        X, y = zip(*_sample(chance, points, len(points)), strict=True)
        yield recipe.problem(list(X), list(y))


def proved_answer(problem: Problem) -> tuple[Fraction, ...]:
    """Return α, b and w, after proving that they are the only optimum."""
    truth = truth_of_one(problem)
    if not (truth.exact and truth.alpha_unique and len(set(truth.exact.b_interval)) == 1):
        raise SolverFailed("a sheet's problem was not proved to have just one optimum")
    return (*truth.exact.alpha, truth.exact.b, *(truth.exact.w or ()))


def _solved(recipe: Recipe, support: list[Point], y: list[int]) -> list[fmpq] | None:
    """Solve f(x) = y on the free points and Σ y α = 0. Return each y α, and then b.

    Return None if an α is out of bounds, the margin is too narrow, or a fraction is too long.
    """
    count, C = len(recipe.labels[0]), recipe.C and rational(recipe.C)
    free, bounded = support[:count], [y_i * C for y_i in y[count:] if C]
    rows = [*([*(recipe.K(x, z) for z in free), 1] for x in free), [1] * count + [0]]
    known = [y[i] - _f(recipe, support[count:], [*bounded, 0], x) for i, x in enumerate(free)]
    try:
        *beta, b = fmpq_mat(rows).solve(fmpq_mat([[k] for k in (*known, -sum(bounded))])).entries()
    except ZeroDivisionError:  # the equations have no single solution
        return None
    if not all(y_i * c > 0 and not (C and y_i * c >= C) for y_i, c in zip(y, beta, strict=False)):
        return None
    if not C and sum(map(abs, beta)) * _LEAST_MARGIN**2 > 1:  # Σ α = ‖w‖²
        return None
    solution = [*beta, *bounded, b]
    if math.lcm(*(int(x.q) for x in solution)) > MAX_DENOMINATOR:
        return None
    return solution if all(abs(x.p) <= MAX_NUMERATOR for x in solution) else None


def _f(recipe: Recipe, support: list[Point], solution: list[Any], x: Point) -> Any:
    *coefficients, b = solution
    return sum(c * recipe.K(z, x) for c, z in zip(coefficients, support, strict=True)) + b


def _sample(chance: random.Random, items: list[T], count: int) -> list[T]:
    """Choose `count` items. Use only `random()`, which is the same in every Python version."""
    places: dict[int, None] = {}
    while len(places) < count:
        places[int(chance.random() * len(items))] = None
    return [items[place] for place in places]
