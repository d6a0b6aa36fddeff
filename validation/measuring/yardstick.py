"""The units in which gaps are measured, and the errors that rounding alone can cause.

If the optimum is proved (`truth`), these do not depend on the answer. So an answer cannot make its
own limits wider. A star marks the optimum, as in f*.
"""

import math
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.data.arrays import EPSILON
from qp_svm.data.matrices import in_tiles, row_norms
from qp_svm.formulations import formulation_of
from qp_svm.kernels import diagonal, is_semidefinite_by_theory, kernel_sum_magnitude, radius
from validation.answers import new_points

# The relative error that we allow for rounding. It covers one rounding each of α, b and the data,
# and the rest is for the solver's own sums.
ROUNDING = 4 * EPSILON
# A row's α is divided by its own upper bound, but never by less than this fraction of the typical
# bound. Otherwise a tiny α that a solver returns instead of 0 would look like a fault.
LIGHTEST = 1e-4
SAMPLED_ROWS = 1000  # In a large problem, about this many rows are used to estimate rounding.
SINGLE_ROUNDING = 1e-6  # This is a few times the relative rounding error of float32.
# If f* is small or nearly flat, almost any f is within tol × margin of it. So the unit becomes this
# many times the size or the range of f*. At the default tol, f may then be off by a tenth of it.
SMALL_F_UNITS = 4.0
RESOLVED = 100  # A size or a range is treated as 0 unless it is this many times its rounding error.


@dataclass(frozen=True)
class Yardstick:
    """The units and the rounding allowances of one problem."""

    unit: float  # the unit of f; for a classifier it is the margin
    small_unit: float  # `unit`, or less where all of f* is small
    alpha_unit: float  # A, the unit of α: the largest optimal α
    alpha_units: np.ndarray  # A_i for each variable: A, or its upper bound if that is less
    sum_rounding: float = 0.0  # the rounding error in the sum of an equality constraint
    dual_rounding: float = 0.0  # the rounding error in an f computed from α, divided by `unit`
    primal_rounding: float = 0.0  # the same for an f computed from w
    w_rounding: float = 0.0  # the rounding error in a w computed from α
    f_range: float = 0.0  # the range of f* on the rows, or 0 if it is no use as a unit
    is_blurred: bool = False  # whether the size or range of f* is too small to be measured
    single_rounding: float = 0.0  # the rounding error in f, if a solver uses float32
    new_values: np.ndarray = field(default_factory=lambda: np.empty(0))  # f* at the new points

    @property
    def flat_unit(self) -> float:
        """The unit for differences in f between rows: `unit`, or less if f* is nearly flat."""
        return min(self.unit, SMALL_F_UNITS * self.f_range) if self.f_range else self.unit


_YARDSTICKS: WeakKeyDictionary[Truth, Yardstick] = WeakKeyDictionary()


def from_truth(truth: Truth) -> Yardstick:
    if truth not in _YARDSTICKS:
        _YARDSTICKS[truth] = _measure_truth(truth)
    return _YARDSTICKS[truth]


def from_answer(problem: Problem, alpha: np.ndarray | None, unit: float) -> Yardstick:
    """Return the units when no optimum is proved. A is then the answer's own largest α.

    With an indefinite kernel, an answer can pass with these units alone. So there we limit A to the
    α that changes f by one unit. Otherwise one huge α would make all the others look like 0.
    """
    upper = formulation_of(problem).form.upper
    largest = 0.0 if alpha is None else float(np.minimum(alpha, upper).max())
    moving_f = unit / radius(problem) ** 2
    A = largest if largest > 0 else min(upper.max(), moving_f)
    A = A if is_semidefinite_by_theory(problem) else min(A, moving_f)
    return Yardstick(unit, unit, A, _alpha_units(upper, A))


def sum_rounding(problem: Problem, coef: np.ndarray) -> float:
    """Estimate float64's error in Σ coef_j K(x_i, x_j), on the rows of positive weight."""
    rows = np.flatnonzero(problem.upper > 0)
    if problem.kernel == "linear":
        return ROUNDING * float(kernel_sum_magnitude(problem, coef)[rows].max())
    if len(rows) > 2 * SAMPLED_ROWS:
        longest = rows[np.abs(diagonal(problem)[rows]).argmax()]
        rows = np.append(rows[:: len(rows) // SAMPLED_ROWS], longest)
    magnitude = float(kernel_sum_magnitude(problem, coef, problem.X[rows]).max())
    # X is rounded too. That error grows with the degree, and for RBF with the length of the rows.
    if problem.kernel == "poly":
        magnitude *= max(1, problem.degree / 2)
    elif problem.kernel == "rbf":
        longest_row = float(row_norms(problem.X[rows]).max())
        magnitude *= 1 + problem.gamma**0.5 * longest_row / 4
    return ROUNDING * magnitude


def spread(problem: Problem, f: np.ndarray) -> float:
    """Return the range of f on the rows of positive weight. If b is not free, include 0."""
    values = f[problem.upper > 0]
    return float(np.ptp(values if problem.intercept == "free" else np.append(values, 0.0)))


def _measure_truth(truth: Truth) -> Yardstick:
    problem, alpha, formulation = truth.problem, truth.alpha, formulation_of(truth.problem)
    form, counted = formulation.form, problem.upper > 0
    unit = truth.unit
    lengths = np.sqrt(np.abs(diagonal(problem)) + form.c)
    ends = np.array([truth.b, *truth.b_interval])
    b_size = max(unit, *np.abs(ends[np.isfinite(ends)]), np.abs(form.p[form.active]).max())
    sizes = np.abs(truth.dual_coef)
    dual = sum_rounding(problem, sizes) + ROUNDING * (b_size + form.c * sizes.sum())
    w_rounding = ROUNDING * float(sizes @ lengths)
    movable = truth.on_margin
    if not truth.alpha_unique and len(movable):
        # All optima have the same Σα, but another optimum may put the α of all margin rows on the
        # longest of them. Allow for that case.
        share = ROUNDING * float(sizes[movable].sum() * lengths[movable].max())
        dual += share * float(lengths[counted].max())
        w_rounding += share
    A = _alpha_unit(truth)
    primal = 0.0
    if truth.w is not None:
        w_sizes = np.abs(truth.w)
        terms = in_tiles(problem.X, lambda tile: abs(tile) @ w_sizes)[counted]
        primal = ROUNDING * (float(terms.max()) + b_size)
    size, f_range = _size_and_range(truth)
    least = RESOLVED * dual + 2 * truth.decision_error
    return Yardstick(
        unit=unit,
        small_unit=min(unit, SMALL_F_UNITS * size) if size > least else unit,
        alpha_unit=A,
        alpha_units=_alpha_units(form.upper, A),
        sum_rounding=ROUNDING * float(alpha.sum()),
        dual_rounding=dual / unit,
        primal_rounding=primal / unit,
        w_rounding=w_rounding,
        f_range=f_range if least < f_range < math.inf else 0.0,
        is_blurred=min(size, f_range) <= least,
        single_rounding=SINGLE_ROUNDING * float(np.abs(truth.decision_values[counted]).max()),
        new_values=truth.decision_function(new_points(problem)),
    )


def _alpha_unit(truth: Truth) -> float:
    """Return the largest α*. With several optima, use the one nearest to 0, for a stable result."""
    alpha, form = truth.alpha, formulation_of(truth.problem).form
    A = float(alpha.max())
    is_movable = np.isin(form.rows, truth.on_margin)
    if not truth.alpha_unique and alpha[~is_movable].max(initial=0.0) < A:
        A = float(truth.nearest_optimum(np.zeros_like(alpha)).max())
    if ROUNDING * alpha.max() < A:
        return A
    # α* is 0, as when all rows are inside a regressor's tube. Use the α that changes f by one unit.
    return min(form.upper.max(), truth.unit / radius(truth.problem) ** 2)


def _size_and_range(truth: Truth) -> tuple[float, float]:
    """Return the mean of |f*| and the range of f*. Each is infinite if it is no use as a unit."""
    problem = truth.problem
    if not problem.has_y:  # In a one-class SVM, f* may be 0 on every row.
        return math.inf, math.inf
    f = truth.decision_values[problem.upper > 0]
    # Moving the targets moves f* too, so the size of f* has no meaning.
    if problem.is_regressor and problem.intercept == "free":
        return math.inf, float(np.ptp(f))
    sizes = [np.abs(f + (b - truth.b)).mean() for b in truth.b_interval]
    return float(max(sizes)), float(np.ptp(f))


def _alpha_units(upper: np.ndarray, A: float) -> np.ndarray:
    typical = min(A, float(np.median(upper[upper > 0])))
    return np.where(upper > 0, np.clip(upper, LIGHTEST * typical, A), typical)
