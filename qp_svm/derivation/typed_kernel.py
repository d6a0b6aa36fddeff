"""Is a typed polynomial K(x, z) a kernel? The matrix of its coefficients decides, exactly.

Write K(x, z) = Σ_j Σ_k A_jk m_j(x) m_k(z), where the m_j are the monomials that occur in it. On any
points, the Gram matrix is V A Vᵀ with V_ij = m_j(x_i). Monomials are linearly independent, so there
are points for which V is invertible. Therefore K is a kernel if and only if A is symmetric and
positive semidefinite.

Completing the square tests this. If it writes A as Σ weight_k p_k p_kᵀ with positive weights, then
φ_k = √weight_k p_k is a feature map. Otherwise the same method, applied to the Gram matrix of those
points, finds weights c with cᵀKc < 0. The points and weights are a witness: they prove that K is
not a kernel.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, count, islice
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpz_mat

from qp_svm.data.arrays import Objects
from qp_svm.data.numerals import fraction_text
from qp_svm.data.rationals import fraction, rationals
from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Monomial, Polynomial, Real, Variable, parse
from qp_svm.derivation.algebra.polynomials import in_order, monomial_text
from qp_svm.derivation.feature_map import FeatureMap, coordinates
from qp_svm.derivation.typed_map import (
    MAX_CHARACTERS,
    MAX_COORDINATES,
    require_mappable,
    symbols_of,
)
from qp_svm.display import Block, Formula, Math, Matrix, Paragraph, Strong, Table, say
from qp_svm.display.numbers import number, total, vector
from qp_svm.display.terminal import math_text
from qp_svm.errors import BadInput, TooLarge
from qp_svm.problem import KERNELS, Problem

MAX_MONOMIALS = 100
MAX_DIGITS = 30  # the most digits in a coefficient, when all have one common denominator
_LARGEST_MATRIX_SHOWN = 8
_ADVICE = f'Name one of {", ".join(KERNELS)}, or write a polynomial such as "(1 + x·z)^2"'

Point = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Coefficients:
    """K(x, z) = Σ_j Σ_k A_jk m_j(x) m_k(z), for points of `n_features` coordinates."""

    K: Polynomial
    n_features: int
    monomials: list[Monomial]  # the m_j, written in x
    A: Objects  # its entries are fractions of the FLINT library

    def monomials_at(self, point: Point) -> list[int]:
        value = dict(zip(coordinates("x", self.n_features), point, strict=True))
        return [math.prod(value[variable] for variable in m) for m in self.monomials]

    def gram(self, points: list[Point]) -> Objects:
        V = fmpq_mat(list(map(self.monomials_at, points)))
        return np.array((V * fmpq_mat(self.A.tolist()) * V.transpose()).tolist(), dtype=object)

    def blocks(self) -> list[Block]:
        size = _coordinates(self.n_features)
        m = vector([monomial_text(m) or "1" for m in self.monomials], most=MAX_MONOMIALS)
        blocks: list[Block] = [
            say(f"For points $x$ and $z$ of {size}, the formula multiplies out to"),
            Formula(f"K(x, z) = {self.K}"),
            say("List its monomials in $m$, and put its coefficients in a matrix $A$:"),
            Formula(f"K(x, z) = m(x)^T A m(z)\nm(x) = {m}"),
        ]
        if len(self.A) <= _LARGEST_MATRIX_SHOWN:
            blocks.append(Matrix("A", [[number(fraction(a)) for a in row] for row in self.A]))
        rule = "$K$ is a kernel if and only if $A$ is symmetric and positive semidefinite."
        return [*blocks, say(rule)]


@dataclass(frozen=True, eq=False)
class TypedKernel(FeatureMap):
    """A polynomial that is a kernel, with the feature map that proves it."""

    coefficients: Coefficients

    def blocks(self) -> list[Block]:
        products = [
            (weight, f"({p})({_in_z(p)})" if p.degree else str(p))
            for weight, p in zip(self.weights, self.polynomials, strict=True)
        ]
        return [
            Paragraph([Strong("This is a kernel.", "good"), " A feature map proves it."]),
            *self.coefficients.blocks(),
            say(
                "Here it is both. Completing the square writes $K$ as a sum with positive "
                "coefficients, in which each term has the same factor in $x$ as in $z$:"
            ),
            Formula(f"K(x, z) = {total((c, '' if text == '1' else text) for c, text in products)}"),
            say("Give each factor the square root of its coefficient. Then $K(x, z) = φ(x)·φ(z)$:"),
            Formula(self.definition()),
        ]

    def as_json(self) -> dict[str, Any]:
        """Return the feature map exactly: each φ_k is √weight × polynomial."""
        features = [
            {"weight": fraction_text(weight), "polynomial": _typed(p)}
            for weight, p in zip(self.weights, self.polynomials, strict=True)
        ]
        n_features = self.coefficients.n_features
        return {"is_kernel": True, "n_features": n_features, "feature_map": features}


class NotAKernel(BadInput):
    """The Gram matrix of `points` is not symmetric, or else cᵀKc < 0 for the `weights` c."""

    def __init__(
        self, coefficients: Coefficients, points: list[Point], weights: list[int] | None
    ) -> None:
        self.coefficients, self.points, self.weights = coefficients, points, weights
        self.gram = coefficients.gram(points)
        names = [_point_text(point) for point in points]
        if weights is None:
            (x, z), (forwards, backwards) = names, map(_exact, (self.gram[0, 1], self.gram[1, 0]))
            self.evidence = f"K({x}, {z}) = {forwards},  K({z}, {x}) = {backwards}"
            cause = "it is not symmetric, since " + math_text(self.evidence).replace(",  ", " but ")
        else:
            self.value = (
                np.array(weights, dtype=object) @ self.gram @ np.array(weights, dtype=object)
            )
            self.evidence = f"c^T K c = Σ_i Σ_j c_i c_j K(x_i, x_j) = {_exact(self.value)} < 0"
            cause = (
                f"cᵀKc = {_exact(self.value)} < 0 for the points x = {'; '.join(names)} "
                f"and the weights c = {'; '.join(map(_exact, weights))}"
            )
        super().__init__(f"the formula is not a kernel: {cause}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.coefficients, self.points, self.weights)

    def blocks(self) -> list[Block]:
        blocks = [Paragraph(Strong("This is not a kernel.", "bad")), *self.coefficients.blocks()]
        if self.weights is None:
            text = (
                "Here $A$ is not symmetric. A kernel has $K(x, z) = K(z, x)$, but this formula has"
            )
            return [*blocks, say(text), Formula(self.evidence)]
        if len(self.points) == 1:
            x = _point_text(self.points[0])
            return [
                *blocks,
                say(
                    f"Here $A$ is not positive semidefinite. The one point $x = {x}$ shows it, "
                    "with the weight $c = 1$:"
                ),
                Formula(f"c^T K c = K(x, x) = {_exact(self.value)} < 0"),
                say("For a kernel, $K(x, x)$ would be $‖φ(x)‖^2$, which cannot be negative."),
            ]
        rows = [
            [Math(str(i + 1)), Math(_point_text(point)), Math(_exact(c))]
            for i, (point, c) in enumerate(zip(self.points, self.weights, strict=True))
        ]
        blocks += [
            say("Here $A$ is not positive semidefinite. These points and weights show it:"),
            Table([Math("i"), Math("x_i"), Math("c_i")], rows, "rlr"),
        ]
        if len(rows) <= _LARGEST_MATRIX_SHOWN:
            blocks.append(say("On these points, the matrix $K_{ij} = K(x_i, x_j)$ is"))
            blocks.append(Matrix("K", [list(map(_exact, row)) for row in self.gram]))
        why = "For a kernel this sum would be $‖Σ_i c_i φ(x_i)‖^2$, which cannot be negative."
        return [*blocks, Formula(self.evidence), say(why)]

    def as_json(self) -> dict[str, Any]:
        witness = {
            "points": self.points,
            "gram": [[str(entry) for entry in row] for row in self.gram],
            "weights": [str(c) for c in self.weights] if self.weights else None,
            "value": self.weights and str(self.value),
        }
        return {"is_kernel": False, "n_features": self.coefficients.n_features, "witness": witness}


def with_kernel(problem: Problem, text: str) -> Problem:
    """Return the problem with the polynomial `text` as its kernel, or raise `NotAKernel`."""
    require_mappable(problem)
    return problem.replace(kernel=read_kernel(text, problem.n_features))


def read_kernel(text: str, n_features: int | None = None) -> TypedKernel:
    """Decide whether a polynomial in x and z is a kernel.

    Args:
        text: A formula such as "(1 + x·z)^2" or "x1 z1 + 2 x2 z2".
        n_features: The number of coordinates of a point. By default it is the largest subscript
            in the formula, but at least 2. It is 1 if the formula treats x as a number.

    Raises:
        NotAKernel: If it is not a kernel. The error holds points that prove this.
    """
    found = _coefficients(text, n_features)
    if (found.A == found.A.T).all():
        squares, negative = _complete_squares(found.A)
        if negative is None:
            polynomials = [_polynomial(found.monomials, row) for _, row in squares]
            weights = [fraction(weight) for weight, _ in squares]
            # K = 0 gives no squares. Its feature map is φ = 0.
            return TypedKernel(polynomials or [Polynomial({})], weights or [Fraction(1)], found)
    raise _witness(found)


def _complete_squares(A: Objects) -> tuple[list[tuple[Any, Objects]], Objects | None]:
    """Write a symmetric A as Σ weight × row rowᵀ, and return (the (weight, row) pairs, None).

    If that is impossible, return ([], c) for a vector c with cᵀAc < 0.
    """
    rest = A.copy()
    squares: dict[int, tuple[Any, Objects]] = {}  # each (weight, row), by the index of its pivot
    basis = rationals(np.eye(len(A), dtype=int).flatten().tolist()).reshape(A.shape)
    while True:  # rest = basis A basisᵀ at all times
        diagonal = rest.diagonal()
        if (diagonal < 0).any():
            return [], basis[np.argmax(diagonal < 0)]
        if not (diagonal > 0).any():
            break
        # Use the smallest positive diagonal entry as the pivot. This most often avoids fractions.
        k = int(min(np.flatnonzero(diagonal > 0), key=diagonal.__getitem__))
        weight, row = rest[k, k], rest[k] / rest[k, k]
        squares[k] = weight, row
        used = np.flatnonzero(row != 0)
        rest[np.ix_(used, used)] -= np.outer(row[used] * weight, row[used])
        basis[used] -= np.outer(row[used], basis[k])
    if (rest != 0).any():  # with a zero diagonal, any other entry gives a c with cᵀAc < 0
        j, k = np.argwhere(rest != 0)[0]
        return [], basis[j] - basis[k] if rest[j, k] > 0 else basis[j] + basis[k]
    return [squares[k] for k in sorted(squares)], None


def _witness(found: Coefficients) -> NotAKernel:
    """Find points that prove K is no kernel. Prefer a few small ones, to be checked by hand."""
    points = _points_that_span(found)
    gram = found.gram(points)
    pairs = sorted(combinations(range(len(points)), 2), key=max)
    for i, j in pairs:
        if gram[i, j] != gram[j, i]:
            return NotAKernel(found, [points[i], points[j]], None)
    for i, point in enumerate(points):
        if gram[i, i] < 0:
            return NotAKernel(found, [point], [1])
    bad_pairs = ([i, j] for i, j in pairs if gram[i, j] ** 2 > gram[i, i] * gram[j, j])
    chosen = next(bad_pairs, None) or _independent(found, points)
    _, c = _complete_squares(gram[np.ix_(chosen, chosen)])
    # A is not positive semidefinite and V has full rank, so the Gram matrix is not either.
    assert c is not None
    weights = {points[i]: fraction(c_i) for i, c_i in zip(chosen, c, strict=True) if c_i != 0}
    whole = math.lcm(*(c_i.denominator for c_i in weights.values()))
    return NotAKernel(found, list(weights), [int(c_i * whole) for c_i in weights.values()])


def _points_that_span(found: Coefficients) -> list[Point]:
    """Return small integer points, enough for the matrix V_ij = m_j(x_i) to have full rank."""
    source = _small_points(found.n_features)
    points: list[Point] = []
    while not points or len(_independent(found, points)) < len(found.monomials):
        points += islice(source, 16 + len(found.monomials))
    return points


def _small_points(n: int) -> Iterator[Point]:
    """Yield distinct points: first on the axes, and then at random in a box that grows."""
    on_axes = [
        tuple(size if j == k else 0 for j in range(n)) for size in (0, 1, -1, 2) for k in range(n)
    ]
    seen = dict.fromkeys(on_axes)
    yield from seen
    dice = random.Random(0)
    for draws in count():
        reach = 2 + draws // 20
        point = tuple(dice.randint(-reach, reach) for _ in range(n))
        if point not in seen:
            seen[point] = None
            yield point


def _independent(found: Coefficients, points: list[Point]) -> list[int]:
    """Return the indexes of the first points whose rows of V_ij = m_j(x_i) are independent."""
    echelon, _, rank = fmpz_mat(list(map(found.monomials_at, points))).transpose().rref()
    return [next(k for k, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]


def _coefficients(text: str, n_features: int | None) -> Coefficients:
    K, n_features = _read(text, n_features)
    if not all(c.is_rational for c in K.terms.values()):
        raise BadInput("each coefficient of the kernel must be a whole number, fraction or decimal")
    denominator = math.lcm(*(c.low.denominator for c in K.terms.values()))
    numerators = [int(abs(c.low) * denominator) for c in K.terms.values()]
    if max([denominator, *numerators]) >= 10**MAX_DIGITS:
        raise TooLarge(f"the kernel's coefficients may have at most {MAX_DIGITS} digits")
    entries = {(_part(m, "x"), _part(m, "z")): c.low for m, c in K.terms.items()}
    monomials = in_order({m for pair in entries for m in pair}) or [()]
    if len(monomials) > MAX_MONOMIALS:
        raise TooLarge(f"a typed kernel may have at most {MAX_MONOMIALS} monomials in x")
    A = rationals([entries.get((j, k), 0) for j in monomials for k in monomials])
    return Coefficients(K, n_features, monomials, A.reshape(len(monomials), -1))


def _read(text: str, n_features: int | None) -> tuple[Polynomial, int]:
    """Return the formula multiplied out, and the number of coordinates that a point has."""
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"a kernel's formula may have at most {MAX_CHARACTERS:,} characters")
    if re.fullmatch(r"[a-wy][a-z_-]+", text.strip(), re.IGNORECASE):  # a name, and not a formula
        raise BadInput(f"unknown kernel {text[:40]!r}. {_ADVICE}")
    text = re.sub(r"[<⟨] *([xz]) *, *([xz]) *[>⟩]", r"(\1·\2)", text)
    formula = re.sub(r"^ *[kκ] *(?:\( *x *, *z *\))? *=", "", respell(text).lower())
    formula = re.sub(r"(?<=[xz]) *[.@] *(?=[xz])", "*", formula)
    if re.search(r"'(?![ *]*z)", formula):  # the parser would take x′ for x transposed
        raise BadInput("call the kernel's two points x and z, with no prime")
    subscripts = [int(k) for k in re.findall(r"[xz][(\[]?([0-9]{1,6})", formula)]
    if n_features is not None:
        sizes = [n_features]
    else:
        sizes = [max([2, *subscripts])] if subscripts else [2, 1]
    if sizes[0] > MAX_COORDINATES:
        raise TooLarge(f"a typed kernel takes points of at most {MAX_COORDINATES} features")
    for n in sizes:
        try:
            K = parse(formula, symbols_of("x", n) | symbols_of("z", n))
        except TooLarge as error:
            raise TooLarge(f"the kernel is too large: {error}") from None
        except BadInput as error:
            cause = str(error)
        else:
            if isinstance(K, Polynomial):
                return K, n
            cause = "its value is a vector, not a number"
    size = "" if n_features is None else f" for points of {_coordinates(n_features)}"
    raise BadInput(f"cannot read the kernel {text[:40]!r}{size}: {cause}. {_ADVICE}")


def _coordinates(count: int) -> str:
    return "one coordinate" if count == 1 else f"{count} coordinates"


def _part(monomial: Monomial, letter: str) -> Monomial:
    """Return the monomial's factors with this letter, renamed to x: for "z", x₁z₂ gives x₂."""
    return tuple(Variable("x", v.subscript) for v in monomial if v.letter == letter)


def _in_z(p: Polynomial) -> Polynomial:
    return p.substitute({x: Polynomial.variable("z", x.subscript) for x in p.variables})


def _polynomial(monomials: list[Monomial], row: Objects) -> Polynomial:
    return Polynomial.collect(
        (m, Real.of(fraction(c))) for m, c in zip(monomials, row, strict=True)
    )


def _typed(p: Polynomial) -> str:
    """Write the polynomial with every digit, in a form that a user could type."""
    terms = (
        (_exact(p[m].low), "".join(f"*x{v.subscript or ''}" for v in m)) for m in in_order(p.terms)
    )
    text = " + ".join(size + factors for size, factors in terms).replace("−", "-")
    return re.sub(r"(?<![\dx/])1\*", "", text).replace("+ -", "- ") or "0"


def _exact(value: Any) -> str:
    """Write a number with every digit, since rounded numbers would prove nothing."""
    return str(value).replace("-", "−")


def _point_text(point: Point) -> str:
    return vector(list(map(_exact, point)), most=len(point))
