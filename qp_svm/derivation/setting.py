"""A problem as a derivation writes it: exact numbers, its symbols, and what fits on a page."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm.data.arrays import Objects
from qp_svm.derivation.feature_map import FeatureMap, feature_map
from qp_svm.display import Inline, Table
from qp_svm.display.numbers import Number, datum, numbers, vector
from qp_svm.display.summary import row_table
from qp_svm.kernels import gram
from qp_svm.problem import Problem

MOST_ROWS = 12  # past these the formulas are given without the numbers in them
MOST_FEATURES = 6


class Setting:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.y: list[int] = problem.y.astype(int).tolist()
        self.rows: list[int] = np.flatnonzero(problem.upper).tolist()  # weight 0 takes no part
        self.hard = math.isinf(problem.C)
        # Soft slack costs C ξ, which caps α at C, or else C ξ².
        self.capped = not self.hard and problem.loss == "hinge"
        self.squared = not self.hard and not self.capped
        self.free_b, self.no_b = problem.intercept == "free", problem.intercept == "none"
        # A penalised b costs ½(b/B)², as the weight of a constant feature B would.
        self.penalised = problem.intercept == "penalised"
        self.B_squared = problem.exact.intercept_scaling**2 * self.penalised
        self.linear = problem.kernel == "linear"
        self.weighted = problem.sample_weight is not None and not self.hard
        self.few_rows = problem.n_rows <= MOST_ROWS
        self.few_features = problem.n_features <= MOST_FEATURES and problem.kernel != "precomputed"
        # What stands for a row, for a new point, and for a row's bound in the general formulas.
        self.x_i, self.x = ("x_i", "x") if self.linear else ("φ(x_i)", "φ(x)")
        self.C = "C_i" if self.weighted else "C"
        self.free = f"0 < α_i < {self.C}" if self.capped else "α_i > 0"
        self.plus_b = "" if self.no_b else " + b"
        self.f_i = f"w·{self.x_i}{self.plus_b}"

    def point(self, i: int) -> Objects:
        """Row i in fractions."""
        return self.problem.exact.X[i]

    def point_text(self, i: int) -> str:
        return vector([datum(x) for x in self.point(i)])

    @cached_property
    def feature_map(self) -> FeatureMap | None:
        return feature_map(self.problem)

    def features(self, i: int) -> list[str] | None:
        """Row i's coordinates in the space where w lives, if they can be written out."""
        if self.feature_map:
            return self.feature_map.of(self.point(i))
        return [datum(x) for x in self.point(i)] if self.linear and self.few_features else None

    @cached_property
    def written_out(self) -> bool:
        """Whether the primal is small enough to show with its numbers."""
        return self.few_rows and self.features(0) is not None

    def kernel(self, i: int, j: int) -> Number:
        """K(x_i, x_j), as a fraction wherever it is one."""
        return self.kernel_at(self.point(i), j)

    def kernel_at(self, z: Objects, j: int) -> Number:
        """K(z, x_j) for any point in fractions."""
        problem, exact = self.problem, self.problem.exact
        if problem.kernel == "precomputed":
            return z[j]
        if isinstance(phi := problem.kernel, FeatureMap):
            left, right = phi.values(z), phi.values(self.point(j))
            return sum(map(math.prod, zip(phi.weights, left, right, strict=True)))
        if problem.kernel in ("linear", "poly"):
            product: Any = z @ self.point(j)
            return (
                product if self.linear else (exact.gamma * product + exact.coef0) ** problem.degree
            )
        if problem.kernel == "rbf":
            difference = z - self.point(j)
            return math.exp(-min(exact.gamma * (difference @ difference), 1000))
        return float(gram(problem, [z], [j])[0, 0])

    @cached_property
    def gram(self) -> list[list[Number]]:
        rows = range(self.problem.n_rows)
        return [[self.kernel(i, j) for j in rows] for i in rows]

    def w_text(self, w: Sequence[Number] | None, coef: Sequence[Number]) -> str | None:
        """w, or else Σ coef_i φ(x_i), if its coordinates can be written out."""
        if w is not None:
            return numbers(w)
        if phi := self.feature_map:
            terms = ((c, self.point(i)) for i, c in enumerate(coef) if c or not i)
            return vector(phi.scaled(phi.mix(terms)))
        return None

    def price(self, i: int) -> Fraction:
        """C_i, the price of point i's slack. It is 0 for a hard margin, which has no slack."""
        return self.problem.exact.upper[i] or Fraction(0)

    def ridge(self, i: int) -> Fraction:
        """ξ_i for each unit of α_i where slack is squared: 1/(2C_i). Otherwise 0."""
        C = self.problem.exact.upper[i]
        return 1 / (2 * C) if self.squared and C else Fraction(0)

    def hessian(self, rows: Sequence[int]) -> Objects:
        """H on these rows, where the dual minimises D = ½ αᵀHα − Σα."""

        def entry(i: int, j: int) -> Number:
            signed = self.y[i] * self.y[j] * (self.kernel(i, j) + self.B_squared)
            return signed + self.ridge(i) * (i == j)

        return np.array([[entry(i, j) for j in rows] for i in rows], dtype=object)

    def table(
        self, rows: Sequence[int], columns: Mapping[str, Sequence[Inline]], align: str
    ) -> Table:
        """These points' numbers and labels, and then `columns`."""
        return row_table(self.problem, rows, columns, align, noun="point")


def named(symbol: str, index: int) -> str:
    """α_3 for the index 2: people count from 1."""
    return f"{symbol}_{index + 1}"


def coordinate(symbol: str, index: int, count: int) -> str:
    """Like `named`, but the only coordinate needs no subscript."""
    return named(symbol, index) if count > 1 else symbol
