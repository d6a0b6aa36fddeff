"""An explicit feature map φ: that of the polynomial kernel, or one that the user typed.

By the multinomial theorem (γ x·z + c)^d = Σ_k weight_k p_k(x) p_k(z) over the monomials p_k of
degree at most d, so φ_k(x) = √weight_k p_k(x).
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement, starmap
from typing import Any

import numpy as np

from qp_svm.data.feature_kernel import FeatureKernel
from qp_svm.derivation.algebra import Monomial, Polynomial, Real, Variable
from qp_svm.display.numbers import root, total, vector
from qp_svm.problem import Problem

MOST_TERMS = 12


@dataclass(frozen=True, eq=False)
class FeatureMap(FeatureKernel):
    polynomials: list[Polynomial]  # the p_k, as polynomials in x_1, x_2, …
    weights: list[Fraction]

    def symbols(self) -> list[str]:
        """Write each p_k so that it can be a factor in a formula. The constant 1 is written ""."""
        texts = ("" if text == "1" else text for text in map(str, self.polynomials))
        return [f"({text})" if "+" in text or "−" in text else text for text in texts]

    def formula(self) -> list[str]:
        """Write each coordinate of φ(x) as a formula in x."""
        parts = zip(self.weights, self.polynomials, self.symbols(), strict=True)
        return [str(p) if c == 1 else total([(root(c), symbol)]) for c, p, symbol in parts]

    def definition(self) -> str:
        return f"φ(x) = {vector(self.formula(), most=len(self.weights))}"

    def values(self, point: Any) -> list[Fraction]:
        place = {variable: k for k, variable in enumerate(coordinates("x", len(point)))}
        kind: Any = float if np.ndim(point) == 2 else Fraction

        def term(monomial: Monomial, coefficient: Real) -> Any:
            return math.prod((point[place[v]] for v in monomial), start=kind(coefficient.low))

        return [sum(starmap(term, p.terms.items())) for p in self.polynomials]

    def of(self, point: Any) -> list[str]:
        """Write each coordinate of φ(point) as a number."""
        return self.scaled(self.values(point))

    def scaled(self, values: Sequence[Any]) -> list[str]:
        """Write √weight_k × values_k for every k."""
        return [root(c * v * v, v) for c, v in zip(self.weights, values, strict=True)]

    def mix(self, terms: Iterable[tuple[Any, Any]]) -> list[Any]:
        """For every k, return Σ coefficient × p_k(point) over the (coefficient, point) pairs."""
        rows = [[coefficient * v for v in self.values(point)] for coefficient, point in terms]
        return [sum(column) for column in zip(*rows, strict=True)]


def coordinates(letter: str, count: int) -> list[Variable]:
    """Return the variables x_1, x_2, …, or just x if there is only one."""
    return [Variable(letter, k + 1 if count > 1 else 0) for k in range(count)]


def feature_map(problem: Problem, most_terms: int = MOST_TERMS) -> FeatureMap | None:
    """Return the problem's feature map, or None if it cannot be written out.

    A typed map can be written out. So can a polynomial kernel with coef0 ≥ 0 and few terms.
    """
    if isinstance(problem.kernel, FeatureMap):
        return problem.kernel
    d, n, gamma, c = problem.degree, problem.n_features, problem.exact.gamma, problem.exact.coef0
    n_terms = math.comb(n + d if c else n + d - 1, d)  # with c = 0, every term has degree d
    if problem.kernel != "poly" or c < 0 or max(n_terms, n) > most_terms:
        return None
    degrees, x = range(d, -1, -1) if c else [d], coordinates("x", n)
    monomials = [m for k in degrees for m in combinations_with_replacement(x, k)]

    def weight(monomial: Monomial) -> Fraction:
        power_of_c = d - len(monomial)
        exponents = [*Counter(monomial).values(), power_of_c]
        orderings = math.factorial(d) // math.prod(map(math.factorial, exponents))
        return orderings * gamma ** len(monomial) * c**power_of_c

    polynomials = [Polynomial({monomial: Real.of(1)}) for monomial in monomials]
    return FeatureMap(polynomials, list(map(weight, monomials)))
