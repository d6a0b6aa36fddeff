"""A problem as a derivation writes it: exact numbers, its symbols, and what fits on a page."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qp_svm.data.arrays import Objects
from qp_svm.data.rationals import fraction
from qp_svm.derivation.feature_map import FeatureMap, feature_map
from qp_svm.derivation.outline import C_SVC, OUTLINES
from qp_svm.display import Inline, Table
from qp_svm.display.numbers import Number, Terms, datum, numbers, vector
from qp_svm.display.summary import row_table
from qp_svm.formulations import formulation_of
from qp_svm.kernels import gram
from qp_svm.problem import Problem

MOST_ROWS = 12  # past these the formulas are given without the numbers in them
MOST_FEATURES = 6
MOST_COORDINATES = 30  # of φ(x)


class Constraint(NamedTuple):
    """sign × (w·x_row + b) ≥ target − ξ. A ρ or ε that is solved for is added to the target."""

    place: int  # of its multiplier in α
    row: int
    sign: int
    target: Fraction
    star: str  # "^*" for a point's second constraint

    def name(self, letter: str) -> str:
        """The name of its α, ξ or μ."""
        return named(letter, self.row) + self.star

    def product(self, first: str, second: str) -> str:
        gap = " " if self.star else ""  # in a terminal, μ*ξ would lose its star
        return self.name(first) + gap + self.name(second)


class Setting:
    """The facts about a problem that decide how each step is written."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.outline = OUTLINES[problem.svm]
        self.sides, self.is_c_svc = self.outline.sides, self.outline is C_SVC
        # The labels. Where there are none, 1 takes their place in every formula.
        self.y: list[int] = [1] * problem.n_rows
        if problem.is_classifier:
            self.y = problem.y.astype(int).tolist()
        self.rows: list[int] = np.flatnonzero(problem.upper).tolist()  # weight 0 takes no part
        self.hard = math.isinf(problem.C)
        # Soft slack costs C ξ, which caps α at C, or else C ξ².
        self.capped = not self.hard and problem.loss == "hinge"
        self.squared = not self.hard and not self.capped
        self.no_b = problem.intercept == "none" or problem.kind.b_is_minus_rho
        self.free_b = problem.intercept == "free" and not self.no_b
        # A penalised b costs ½(b/B)², as the weight of a constant feature B would.
        self.penalised = problem.intercept == "penalised"
        self.B_squared = problem.exact.intercept_scaling**2 if self.penalised else Fraction(0)
        self.linear = problem.kernel == "linear"
        self.weighted = problem.sample_weight is not None and not self.hard
        self.few_rows = problem.n_rows <= MOST_ROWS
        self.few_features = problem.n_features <= MOST_FEATURES and problem.kernel != "precomputed"
        # What stands for a row, for a new point, and for a row's bound in the general formulas.
        self.x_i, self.x = ("x_i", "x") if self.linear else ("φ(x_i)", "φ(x)")
        self.dot = "x_i·x_j" if self.linear else "φ(x_i)·φ(x_j)"
        if problem.uses("C"):
            self.C = "C_i" if self.weighted else "C"
        else:
            self.C = "v_i" if self.weighted else "1"
        # A star marks the optimum of a C-SVC. A regressor needs it for its second multipliers.
        self.best = "^*" if self.is_c_svc else ""
        self.plus_b = "" if self.no_b else " + b"
        self.plus_constant = " − ρ" if problem.kind.b_is_minus_rho else self.plus_b
        self.f_i = f"w·{self.x_i}{self.plus_b}"

    def free(self, star: str = "") -> str:
        """The KKT case in which α is strictly between its bounds."""
        return f"0 < α_i{star} < {self.C}" if self.capped else f"α_i{star} > 0"

    def both_sides(self, name: str, power: int = 1, brackets: bool = True) -> str:
        """ξ_i, say, or (ξ_i + ξ_i^*) where a point has two constraints. `power` is 1 or 2."""
        names = [name + side.star for side in self.sides]
        text = " + ".join(names if power == 1 else map(squared, names))
        return f"({text})" if brackets and len(names) > 1 else text

    @cached_property
    def targets(self) -> list[Fraction]:
        """The coefficient of each α in the dual objective."""
        form = formulation_of(self.problem).exact_form
        return list(map(fraction, form.p * form.sign))

    @cached_property
    def constraints(self) -> list[Constraint]:
        """Those of the points whose weight is not 0, point by point."""
        signs, n = formulation_of(self.problem).form.sign.tolist(), self.problem.n_rows
        return [
            Constraint(k * n + i, i, signs[k * n + i], self.targets[k * n + i], side.star)
            for i in self.rows
            for k, side in enumerate(self.sides)
        ]

    @property
    def width_direction(self) -> int:
        return self.outline.width.direction if self.outline.width else 0

    @cached_property
    def width_rate(self) -> Fraction:
        """νn, or Cνn: what each unit of ρ or ε is worth in the objective."""
        return self.problem.exact.nu * sum(map(self.price, self.rows))

    def coefficient_name(self, i: int) -> str:
        """Point i's coefficient in w is y_i times this."""
        return named("β" if self.problem.is_regressor else "α", i)

    def coefficients(self, factor: Number = 1) -> Terms:
        """The sum of the points' coefficients, times `factor`."""
        return [(factor * self.y[i], self.coefficient_name(i)) for i in self.rows]

    def split(self, alpha: Sequence[Number]) -> dict[str, Sequence[Number]]:
        """All the multipliers by their names: α, and for a regressor α^* too."""
        n = self.problem.n_rows
        return {f"α{side.star}": alpha[k * n : (k + 1) * n] for k, side in enumerate(self.sides)}

    def image(self, i: int) -> str:
        """Point i by name, in the space where w lives."""
        return named("x", i) if self.linear else f"φ({named('x', i)})"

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
        features = self.features(0) if self.few_rows else None
        return features is not None and len(features) <= MOST_COORDINATES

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
        """H on these rows, where the dual of a C-SVC minimises D = ½ αᵀHα − Σα.

        For a regressor it holds only the terms in β, and not those of squared slack.
        """

        def entry(i: int, j: int) -> Number:
            signed = self.y[i] * self.y[j] * (self.kernel(i, j) + self.B_squared)
            return signed + self.ridge(i) if i == j and self.is_c_svc else signed

        return np.array([[entry(i, j) for j in rows] for i in rows], dtype=object)

    def table(
        self, rows: Sequence[int], columns: Mapping[str, Sequence[Inline]], align: str
    ) -> Table:
        """These points' numbers and labels, and then `columns`."""
        return row_table(self.problem, rows, columns, align, noun="point")


def named(symbol: str, index: int) -> str:
    """α_3 for the index 2: people count from 1."""
    return f"{symbol}_{index + 1}"


def squared(name: str) -> str:
    return f"({name})^2" if name.endswith("*") else f"{name}^2"


def coordinate(symbol: str, index: int, count: int) -> str:
    """Like `named`, but the only coordinate needs no subscript."""
    return named(symbol, index) if count > 1 else symbol
