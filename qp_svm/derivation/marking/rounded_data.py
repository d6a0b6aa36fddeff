"""Handle data in which a decimal stands for a square root, as 1.41421 does for √2.

A coordinate cannot be typed as √2, but a student who works with √2 has solved the intended problem.
So work is right if it is right for the points as typed, or for the points with roots.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from qp_svm.derivation.algebra import Polynomial, Real
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.problem import Problem
from qp_svm.solving import solve_one
from qp_svm.truth import Truth

_MOST_CELLS = 100
_LEAST_PLACES = 3  # a shorter decimal is meant exactly
# A root is recognised only if its square is a fraction with at most this numerator and denominator.
_SQUARE_NUMERATOR, _SQUARE_DENOMINATOR = 100, 4
_PLACES_OF_A_ROOT = 40
_ROOM = Fraction(1, 10**25)  # much larger than the error from rounding a root to 40 places


def key_with_roots(key: Key) -> Key | None:
    """Return the answer key for the points with roots. None if a long decimal is not a root."""
    truth = key.truth.problem.cached(_truth_with_roots)
    return None if truth is None else Key(truth, key.conventions)


def loosened(work: Work) -> Work:
    """Widen each number of the work slightly, since the key's roots are rounded to 40 places."""
    values = dict(work.values)
    for step, numbers in work.numbers.items():
        values[step] = [replace(x, real=x.real.widened(_ROOM)) for x in numbers]
    for step, formula in work.formulas.items():
        terms = {monomial: c.widened(_ROOM) for monomial, c in formula.polynomial.terms.items()}
        values[step] = replace(formula, polynomial=Polynomial({(): Real(-_ROOM, _ROOM)} | terms))
    return replace(work, values=values)


def _truth_with_roots(problem: Problem) -> Truth | None:
    if problem.n_rows * problem.n_features > _MOST_CELLS or problem.kernel == "precomputed":
        return None
    X = problem.exact.X
    roots = {x: _root_rounded_to(x) for x in X.flat if _places(x) >= _LEAST_PLACES}
    if not roots or None in roots.values():
        return None
    meant = np.array([[roots.get(x, x) for x in point] for point in X], dtype=object)
    try:
        truth = solve_one(problem.replace(X=meant))
        Key(truth)
    except (BadInput, SolverFailed):
        return None
    return truth


def _places(x: Fraction) -> int:
    """Count the decimal places of x. Return 0 if its decimal never ends, as with 1/3."""
    return next((k for k in range(_PLACES_OF_A_ROOT) if 10**k % x.denominator == 0), 0)


def _root_rounded_to(x: Fraction) -> Fraction | None:
    square = (x * x).limit_denominator(_SQUARE_DENOMINATOR)
    root = Real.root(square if x > 0 else -square)
    # The last digit of a fully printed float, such as 1.4142135623730951, may be wrong.
    half_unit = max(Fraction(1, 2 * 10 ** _places(x)), abs(x) / 10**15)
    if root.is_rational or square.numerator > _SQUARE_NUMERATOR or abs(root.low - x) > half_unit:
        return None
    return round(root.low, _PLACES_OF_A_ROOT)
