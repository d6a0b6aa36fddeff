"""Polynomials in named variables, multiplied out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from qp_svm.derivation.algebra.reals import ONE, ZERO, Real
from qp_svm.display.numbers import number, root, total


class Variable(NamedTuple):
    letter: str
    subscript: int = 0  # 0 means no subscript

    def __str__(self) -> str:
        return f"{self.letter}_{self.subscript}" if self.subscript else self.letter


Monomial = tuple[Variable, ...]  # sorted, with repeats: x₁²x₂ is (x₁, x₁, x₂)
Term = tuple[Monomial, Real]


@dataclass(frozen=True)
class Polynomial:
    terms: Mapping[Monomial, Real]  # no coefficient is exactly 0

    @staticmethod
    def constant(value: Real | Fraction | float) -> Polynomial:
        value = value if isinstance(value, Real) else Real.of(value)
        return Polynomial({(): value} if value else {})

    @staticmethod
    def variable(letter: str, subscript: int = 0) -> Polynomial:
        return Polynomial({(Variable(letter, subscript),): ONE})

    @staticmethod
    def collect(terms: Iterable[Term], watch: Callable[[Term], None] | None = None) -> Polynomial:
        """Add the terms with equal monomials. `watch` sees each partial sum, and may raise."""
        sums: dict[Monomial, Real] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
            if watch:
                watch((monomial, sums[monomial]))
        return Polynomial({monomial: value for monomial, value in sums.items() if value})

    @staticmethod
    def sum(parts: Iterable[Polynomial]) -> Polynomial:
        return Polynomial.collect(term for part in parts for term in part.terms.items())

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def variables(self) -> set[Variable]:
        return {variable for monomial in self.terms for variable in monomial}

    def __getitem__(self, monomial: Monomial) -> Real:
        return self.terms.get(monomial, ZERO)

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -value for monomial, value in self.terms.items()})

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.sum([self, other])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | Real | Fraction | float) -> Polynomial:
        other = other if isinstance(other, Polynomial) else Polynomial.constant(other)
        return Polynomial.collect(self.products(other))

    def products(self, other: Polynomial) -> Iterable[Term]:
        """Yield the terms of the product, before equal monomials are added together."""
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                yield tuple(sorted(left + right)), a * b

    def substitute(self, values: Mapping[Variable, Polynomial]) -> Polynomial:
        parts = []
        for monomial, coefficient in self.terms.items():
            part = Polynomial({tuple(v for v in monomial if v not in values): coefficient})
            for variable in filter(values.__contains__, monomial):
                part = part * values[variable]
            parts.append(part)
        return Polynomial.sum(parts)

    def __str__(self) -> str:
        """Write the polynomial in the notation of `qp_svm.display.notation`."""
        return total((real_text(self[m]), monomial_text(m)) for m in in_order(self.terms))


def in_order(monomials: Iterable[Monomial]) -> list[Monomial]:
    """Sort as books do: the highest degree first, and squares before mixed terms."""
    return sorted(monomials, key=lambda m: (-len(m), len(set(m)), m))


def monomial_text(monomial: Monomial) -> str:
    """Write a monomial, with the multipliers α and μ first, as in α_1w_2."""
    powers = sorted(Counter(monomial).items(), key=lambda pair: pair[0].letter not in "αμ")
    return "".join(f"{variable}^{k}" if k > 1 else str(variable) for variable, k in powers)


def real_text(value: Real) -> str:
    """Write the number exactly if its exact form is known and short, and otherwise as a decimal."""
    if value.is_rational:
        return number(value.low)
    square = value.signed_square
    return number(float(value.middle)) if square is None else root(abs(square), square)
