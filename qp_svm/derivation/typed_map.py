"""A polynomial feature map that the user typed, such as "x1^2, √2 x1 x2, x2^2"."""

import re
from fractions import Fraction
from typing import Any

from qp_svm.data.limits import MAX_MAGNITUDE
from qp_svm.data.numerals import fraction_text
from qp_svm.data.spelling import respell
from qp_svm.derivation.algebra import Polynomial, Real, Value, parse
from qp_svm.derivation.algebra.polynomials import in_order
from qp_svm.derivation.feature_map import FeatureMap, coordinates
from qp_svm.errors import BadInput, TooLarge
from qp_svm.problem import Problem
from qp_svm.truth import Truth

MAX_COORDINATES = 30  # this limits both x and φ(x)
MAX_POINTS = 1000
MAX_CHARACTERS = 10_000


def with_map(problem: Problem, text: str) -> Problem:
    """Return the problem with the kernel φ(x)·φ(z), for the map in `text`. X is not changed."""
    require_mappable(problem)
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"a map may have at most {MAX_CHARACTERS:,} characters")
    formula = re.split("=|->|→|↦", respell(text))[-1]  # drop a leading "φ(x) ="
    try:
        value = parse(formula.replace("\n", ";"), point_symbols(problem.n_features))
    except BadInput as error:
        raise BadInput(f'cannot read the map: {error}. Write it as in "x1^2, x1*x2"') from None
    entries = value if isinstance(value, list) else [value]
    if len(entries) > MAX_COORDINATES:
        raise TooLarge(f"a map may have at most {MAX_COORDINATES} coordinates")
    polynomials, weights = zip(*map(_without_root, entries), strict=True)
    return problem.replace(kernel=FeatureMap(list(polynomials), list(weights)))


def require_mappable(problem: Problem) -> None:
    if problem.kernel != "linear":
        raise BadInput("a map takes the place of the kernel: give one or the other")
    if problem.n_rows > MAX_POINTS or problem.n_features > MAX_COORDINATES:
        raise TooLarge(
            f"a typed map or kernel takes at most {MAX_POINTS} points of {MAX_COORDINATES} features"
        )


def w_json(phi: FeatureMap, truth: Truth, exact: dict[str, Any] | None) -> dict[str, Any]:
    """Return w in the feature space, for JSON. An exact entry may be a root, as "sqrt(2/9)"."""
    if not (exact and truth.exact):
        return {"w": truth.dual_coef @ phi.images(truth.problem.X)}
    mix = phi.mix(zip(truth.exact.dual_coef, truth.problem.exact.X, strict=True))
    squares = [weight * m * abs(m) for weight, m in zip(phi.weights, mix, strict=True)]
    w = list(map(Real.root, squares))

    def text(x: Real, square: Fraction) -> str:
        if x.is_rational:
            return fraction_text(x.low)
        return f"{'-' if square < 0 else ''}sqrt({fraction_text(abs(square))})"

    texts = list(map(text, w, squares))
    return {"w": [float(x.middle) for x in w], "exact": exact | {"w": texts}}


def point_symbols(count: int) -> dict[str, Value]:
    """Return the symbols x1, x2, … for the parser. With two coordinates, x and y work too."""
    symbols = symbols_of("x", count)
    return symbols | ({"x": symbols["x1"], "y": symbols["x2"]} if count == 2 else {})


def symbols_of(letter: str, count: int) -> dict[str, Value]:
    """Return a vector's symbols for the parser: "x1", "x2", …, and "x" for the whole vector."""
    each: list[Value] = [Polynomial.variable(*v) for v in coordinates(letter, count)]
    numbered = {f"{letter}{k}": entry for k, entry in enumerate(each, start=1)}
    return numbered | {letter: each if count > 1 else each[0]}


def _without_root(coordinate: Value) -> tuple[Polynomial, Fraction]:
    """Write the coordinate as √weight × p, where p has rational coefficients. Return p, weight."""
    if not isinstance(coordinate, Polynomial) or not coordinate.terms:
        raise BadInput("each coordinate of the map must be one polynomial, other than 0")
    if not all(1 / MAX_MAGNITUDE < abs(c.low) < MAX_MAGNITUDE for c in coordinate.terms.values()):
        raise BadInput("a coefficient of the map is too large or too small")
    first = coordinate[in_order(coordinate.terms)[0]]
    size = -first if first.low < 0 else first
    if len(coordinate.terms) > 1 and first.is_rational:
        size = Real.of(1)
    rest = coordinate * size.inverse()
    if size.signed_square is None or not all(c.is_rational for c in rest.terms.values()):
        raise BadInput(
            "a coordinate of the map may hold one square root as a factor of it all, as in "
            "√2(x1 + 1), and no other irrational number"
        )
    return rest, size.signed_square
