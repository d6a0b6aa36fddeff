"""The feature space of w, for problems where each coordinate φ_k(x) is a polynomial."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from qp_svm.derivation.algebra import Polynomial, Real
from qp_svm.derivation.algebra.parser import MAX_DEGREE
from qp_svm.derivation.algebra.reals import ZERO
from qp_svm.derivation.feature_map import FeatureMap, coordinates, feature_map
from qp_svm.derivation.typed_map import MAX_COORDINATES
from qp_svm.problem import Problem

MAX_TERMS = 200


@dataclass(frozen=True)
class Space:
    problem: Problem
    phi: FeatureMap

    @property
    def dimension(self) -> int:
        return len(self.phi.weights)

    def image(self, i: int) -> list[Real]:
        """Return φ(x_i), the point of row i in the feature space."""
        values = self.phi.values(self.problem.exact.X[i])
        return [Real.root(c * v * abs(v)) for c, v in zip(self.phi.weights, values, strict=True)]

    def w_from(self, alpha: Sequence[Real]) -> list[Real]:
        """Return w = Σ α_i y_i φ(x_i)."""
        w = [ZERO] * self.dimension
        for i, (a, y) in enumerate(zip(alpha, self.problem.y, strict=True)):
            if a:
                w = [x + (a if y > 0 else -a) * v for x, v in zip(w, self.image(i), strict=True)]
        return w

    def f(self, w: Sequence[Real], b: Real, letter: str = "x") -> Polynomial:
        """Return w·φ(x) + b as a polynomial in x. If `letter` is "z", return w·z + b instead."""
        parts = zip(self.phi.polynomials, self.phi.weights, strict=True)
        functions = [p * Real.root(weight) for p, weight in parts]
        if letter == "z":
            functions = [Polynomial.variable(*z) for z in coordinates("z", self.dimension)]
        return Polynomial.sum([*map(Polynomial.__mul__, functions, w), Polynomial.constant(b)])


def space_of(problem: Problem) -> Space | None:
    return problem.cached(_space_of)


def _space_of(problem: Problem) -> Space | None:
    if problem.n_features > MAX_COORDINATES:
        return None
    if problem.kernel == "linear":
        x = [Polynomial.variable(*v) for v in coordinates("x", problem.n_features)]
        return Space(problem, FeatureMap(x, [Fraction(1)] * len(x)))
    phi = feature_map(problem, MAX_TERMS)
    if phi is None or max(p.degree for p in phi.polynomials) > MAX_DEGREE:
        return None
    return Space(problem, phi)
