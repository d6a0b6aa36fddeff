"""Build the right Lagrangian and dual as polynomials, and compare a student's formulas."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from qp_svm.derivation.algebra import Monomial, Polynomial, Real, Variable
from qp_svm.derivation.algebra.polynomials import in_order
from qp_svm.derivation.algebra.reals import ZERO
from qp_svm.derivation.feature_map import coordinates
from qp_svm.derivation.marking.space import Space
from qp_svm.problem import Problem

HALF = Fraction(1, 2)
_MOST_TRIED = 6  # how many scales, or eliminated α, are tried to find the form a student meant


@dataclass(frozen=True)
class Comparison:
    """A student's polynomial, and the right one written in the same form."""

    given: Polynomial
    right: Polynomial
    form: str = ""  # words that name the form, such as "With $α_4$ eliminated"

    @property
    def wrong_terms(self) -> list[Monomial]:
        monomials = in_order({*self.given.terms, *self.right.terms})
        return [m for m in monomials if not self.given[m].meets(self.right[m])]


def nearest(comparisons: Iterable[Comparison]) -> Comparison:
    """Return the first comparison that has the fewest wrong terms."""
    return min(comparisons, key=lambda comparison: len(comparison.wrong_terms))


def prices(problem: Problem) -> dict[int, Fraction | None]:
    """Map each row to its C_i, or to None for a hard margin. Rows of weight 0 are left out."""
    return {i: C for i, C in enumerate(problem.exact.upper) if C != 0}


def lagrangians(space: Space) -> list[Polynomial]:
    """Return each right form of the Lagrangian.

    L = ½‖w‖² + Σ C_i ξ_i − Σ α_i [y_i f(x_i) − 1 + ξ_i] − Σ μ_i ξ_i.

    Squared slack has C_i ξ_i² in place of C_i ξ_i. It needs no constraint ξ_i ≥ 0, so its L is
    right with the μ_i or without them.
    """
    problem, squared = space.problem, space.problem.loss == "squared-hinge"
    w = [Polynomial.variable(*v) for v in coordinates("w", space.dimension)]
    b = Polynomial({}) if problem.intercept == "none" else Polynomial.variable("b")
    parts, with_mu = [w_k * w_k * HALF for w_k in w], []
    if problem.intercept == "penalised":
        parts.append(b * b * (HALF / problem.exact.intercept_scaling**2))
    for i, C in prices(problem).items():
        alpha, xi, mu = (Polynomial.variable(letter, i + 1) for letter in "αξμ")
        f = Polynomial.sum([*map(Polynomial.__mul__, w, space.image(i)), b])
        parts.append(alpha - alpha * f * problem.y[i])
        if C is not None:
            parts += [(xi * xi if squared else xi) * C, -alpha * xi]
            with_mu.append(-mu * xi)
    full = Polynomial.sum([*parts, *with_mu])
    return [Polynomial.sum(parts), full] if squared else [full]


def dual(problem: Problem, Q: Sequence[Real]) -> Polynomial:
    """Return the dual D = ½ Σ Σ α_i α_j Q_ij − Σ α_i, which is to be minimised.

    Squared slack adds Σ α_i² / (4 C_i). A penalised intercept adds y_i y_j B² to Q_ij, where B is
    `intercept_scaling`.
    """
    terms: list[tuple[Monomial, Real]] = []
    rows, y = prices(problem), problem.y.astype(int).tolist()
    B_squared = problem.exact.intercept_scaling**2 if problem.intercept == "penalised" else 0
    for i, C in rows.items():
        alpha_i = Variable("α", i + 1)
        terms.append(((alpha_i,), Real.of(-1)))
        if C is not None and problem.loss == "squared-hinge":
            terms.append(((alpha_i, alpha_i), Real.of(1 / (4 * C))))
        for j in rows:
            entry = Q[i * len(y) + j] + Real.of(y[i] * y[j] * B_squared)
            terms.append((tuple(sorted((alpha_i, Variable("α", j + 1)))), entry * Real.of(HALF)))
    return Polynomial.collect(terms)


def compare_dual(problem: Problem, given: Polynomial, D: Polynomial, sense: str) -> Comparison:
    """Compare a student's dual with D (to minimise) or −D (to maximise).

    With a free b, the two need to be equal only where Σ α_i y_i = 0.
    """
    signed = {"min": D, "max": -D}
    duals = [signed[sense]] if sense else list(signed.values())
    forms = [Comparison(given, right) for right in duals]
    if problem.intercept != "free" or given.degree > 2:
        return nearest(forms)
    rows = list(prices(problem))
    absent = [i for i in reversed(rows) if Variable("α", i + 1) not in given.variables]
    for k in absent[:_MOST_TRIED] or rows[-1:]:
        others = (Polynomial.variable("α", i + 1) * problem.y[i] for i in rows if i != k)
        alpha_k = {Variable("α", k + 1): Polynomial.sum(others) * -problem.y[k]}
        for right in duals:
            form = f"With $α_{k + 1}$ eliminated"
            both = Comparison(given.substitute(alpha_k), right.substitute(alpha_k), form)
            if absent or not both.wrong_terms:  # name only terms that the student wrote
                forms.append(both)
    return nearest(forms)


def compare_boundary(given: Polynomial, f: Polynomial, sense: str) -> Comparison:
    """Compare a student's boundary with f. It is right if it is k f for some k ≠ 0.

    If the student wrote sign(...), k must be positive.
    """
    if all(c.meets(ZERO) for monomial, c in f.terms.items() if monomial):
        # With w = 0 there is no boundary, so every formula with an x in it is wrong.
        return Comparison(given, Polynomial({}))
    if _is_multiple(given, f) or (sense != "sign" and _is_multiple(given, -f)):
        return Comparison(given, given)
    # The scale that the student meant is the one at which most of their terms are right.
    shared = [m for m in in_order(given.terms) if not f[m].meets(ZERO)][:_MOST_TRIED]
    scales = [given[m] * f[m].inverse() for m in shared]
    scaled = [Comparison(given, f * k, "At your scale") for k in scales if k.low > 0 or not sense]
    return nearest(c for c in [Comparison(given, f), *scaled] if c.wrong_terms)


def _is_multiple(given: Polynomial, f: Polynomial) -> bool:
    """Whether some k > 0 makes every coefficient of k f agree with the given one."""
    least: Fraction | float = 0
    most: Fraction | float = math.inf
    for monomial in {*given.terms, *f.terms}:
        g, c = given[monomial], f[monomial]
        # This requires k · factor ≤ bound.
        for factor, bound in ((c.low, g.high), (-c.high, -g.low)):
            if factor > 0:
                most = min(most, bound / factor)
            elif factor < 0:
                least = max(least, bound / factor)
            elif bound < 0:
                return False
    return most > 0 and least <= most
