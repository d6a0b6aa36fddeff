"""A problem prepared for a derivation: its exact numbers, its symbols, and what fits on a page."""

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

MOST_ROWS = 12  # with more rows, formulas are shown in symbols only
MOST_FEATURES = 6
MOST_COORDINATES = 30  # the most coordinates of φ(x) that are written out


class Constraint(NamedTuple):
    """sign × (w·x_row + b) ≥ target − ξ. A ρ or ε that is solved for is added to the target."""

    place: int  # the index of its multiplier in the vector α
    row: int
    sign: int
    target: Fraction
    star: str  # "^*" for a point's second constraint

    def name(self, letter: str) -> str:
        """Return the name of this constraint's α, ξ or μ, such as α_3."""
        return named(letter, self.row) + self.star

    def product(self, first: str, second: str) -> str:
        gap = " " if self.star else ""  # in a terminal, μ*ξ would look like μ times ξ
        return self.name(first) + gap + self.name(second)


class Setting:
    """The facts about a problem that decide how each step is written."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.outline = OUTLINES[problem.svm]
        self.sides, self.is_c_svc = self.outline.sides, self.outline is C_SVC
        # These are the labels. A problem with no labels uses 1 for y in every formula.
        self.y: list[int] = [1] * problem.n_rows
        if problem.is_classifier:
            self.y = problem.y.astype(int).tolist()
        self.rows: list[int] = np.flatnonzero(problem.upper).tolist()  # omits rows of weight 0
        self.hard = math.isinf(problem.C)
        # With `capped`, slack costs C ξ, which gives the bound α ≤ C. With `squared`, it costs C
        # ξ².
        self.capped = not self.hard and problem.loss == "hinge"
        self.squared = not self.hard and not self.capped
        self.no_b = problem.intercept == "none" or problem.kind.b_is_minus_rho
        self.free_b = problem.intercept == "free" and not self.no_b
        # A penalised b costs ½(b/B)², where B is `intercept_scaling`.
        self.penalised = problem.intercept == "penalised"
        self.B_squared = problem.exact.intercept_scaling**2 if self.penalised else Fraction(0)
        self.linear = problem.kernel == "linear"
        self.weighted = problem.sample_weight is not None and not self.hard
        self.few_rows = problem.n_rows <= MOST_ROWS
        self.few_features = problem.n_features <= MOST_FEATURES and problem.kernel != "precomputed"
        # These are the symbols for a training point, a new point, a dot product and α's upper
        # bound.
        self.x_i, self.x = ("x_i", "x") if self.linear else ("φ(x_i)", "φ(x)")
        self.dot = "x_i·x_j" if self.linear else "φ(x_i)·φ(x_j)"
        if problem.uses("C"):
            self.C = "C_i" if self.weighted else "C"
        else:
            self.C = "v_i" if self.weighted else "1"
        # A star marks the optimum of a C-SVC. A regressor uses the star for its second α instead.
        self.best = "^*" if self.is_c_svc else ""
        self.plus_b = "" if self.no_b else " + b"
        self.plus_constant = " − ρ" if problem.kind.b_is_minus_rho else self.plus_b
        self.f_i = f"w·{self.x_i}{self.plus_b}"

    def free(self, star: str = "") -> str:
        """Write the condition that α is strictly between its bounds, such as "0 < α_i < C"."""
        return f"0 < α_i{star} < {self.C}" if self.capped else f"α_i{star} > 0"

    def both_sides(self, name: str, power: int = 1, brackets: bool = True) -> str:
        """Write a name such as ξ_i, or (ξ_i + ξ_i^*) if a point has two constraints.

        If `power` is 2, each name is squared.
        """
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
        """The constraints, in the order of their points. A point of weight 0 has none."""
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
        """The size of the coefficient of ρ or ε in the objective: νn for ρ, and Cνn for ε."""
        return self.problem.exact.nu * sum(map(self.price, self.rows))

    def coefficient_name(self, i: int) -> str:
        """Return the name α_i (β_i for a regressor). Times y_i, it is x_i's coefficient in w."""
        return named("β" if self.problem.is_regressor else "α", i)

    def coefficients(self, factor: Number = 1) -> Terms:
        """Return the terms of Σ α_i y_i (or of Σ β_i), times `factor`."""
        return [(factor * self.y[i], self.coefficient_name(i)) for i in self.rows]

    def split(self, alpha: Sequence[Number]) -> dict[str, Sequence[Number]]:
        """Split the multipliers by name: "α", and for a regressor "α^*" too."""
        n = self.problem.n_rows
        return {f"α{side.star}": alpha[k * n : (k + 1) * n] for k, side in enumerate(self.sides)}

    def image(self, i: int) -> str:
        """Write the name of point i in the feature space: x_i, or φ(x_i)."""
        return named("x", i) if self.linear else f"φ({named('x', i)})"

    def point(self, i: int) -> Objects:
        """Return row i of X, in fractions."""
        return self.problem.exact.X[i]

    def point_text(self, i: int) -> str:
        return vector([datum(x) for x in self.point(i)])

    @cached_property
    def feature_map(self) -> FeatureMap | None:
        return feature_map(self.problem)

    def features(self, i: int) -> list[str] | None:
        """Write the coordinates of φ(x_i), or return None if they cannot be written out."""
        if self.feature_map:
            return self.feature_map.of(self.point(i))
        return [datum(x) for x in self.point(i)] if self.linear and self.few_features else None

    @cached_property
    def written_out(self) -> bool:
        """Whether the primal is small enough to show with its numbers."""
        features = self.features(0) if self.few_rows else None
        return features is not None and len(features) <= MOST_COORDINATES

    def kernel(self, i: int, j: int) -> Number:
        """Return K(x_i, x_j), as a fraction if the kernel's values are rational."""
        return self.kernel_at(self.point(i), j)

    def kernel_at(self, z: Objects, j: int) -> Number:
        """Return K(z, x_j), for a point z that is given in fractions."""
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
        """Write the coordinates of `w`, or else of Σ coef_i φ(x_i). Return None if impossible."""
        if w is not None:
            return numbers(w)
        if phi := self.feature_map:
            terms = ((c, self.point(i)) for i, c in enumerate(coef) if c or not i)
            return vector(phi.scaled(phi.mix(terms)))
        return None

    def price(self, i: int) -> Fraction:
        """Return C_i, the cost of one unit of point i's slack. It is 0 for a hard margin."""
        return self.problem.exact.upper[i] or Fraction(0)

    def ridge(self, i: int) -> Fraction:
        """Return 1/(2C_i) if slack is squared, since then ξ_i = α_i/(2C_i). Otherwise return 0."""
        C = self.problem.exact.upper[i]
        return 1 / (2 * C) if self.squared and C else Fraction(0)

    def hessian(self, rows: Sequence[int]) -> Objects:
        """Return the matrix H for these rows, where a C-SVC's dual is D = ½ αᵀHα − Σα.

        For a regressor, H holds only the terms in β = α − α^*, and not those of squared slack.
        """

        def entry(i: int, j: int) -> Number:
            signed = self.y[i] * self.y[j] * (self.kernel(i, j) + self.B_squared)
            return signed + self.ridge(i) if i == j and self.is_c_svc else signed

        return np.array([[entry(i, j) for j in rows] for i in rows], dtype=object)

    def table(
        self, rows: Sequence[int], columns: Mapping[str, Sequence[Inline]], align: str
    ) -> Table:
        """Make a table of these points, with their numbers and labels, and then `columns`."""
        return row_table(self.problem, rows, columns, align, noun="point")


def named(symbol: str, index: int) -> str:
    """Return a name such as α_3 for the index 2, since people count from 1."""
    return f"{symbol}_{index + 1}"


def squared(name: str) -> str:
    return f"({name})^2" if name.endswith("*") else f"{name}^2"


def coordinate(symbol: str, index: int, count: int) -> str:
    """Like `named`, but the only coordinate needs no subscript."""
    return named(symbol, index) if count > 1 else symbol
