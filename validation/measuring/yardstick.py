"""The units that gaps are measured in, and what rounding alone can force.

With a truth, none of this depends on the answer, so that no answer can widen its own limits.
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

# Half an ulp each for α, b and the data, and the rest for a solver's own sum of them.
ROUNDING = 4 * EPSILON
# A row's α is measured against its own bound, but never against less than this share of the typical
# bound. Otherwise the tiny α that a solver leaves in place of 0 would look like a fault.
LIGHTEST = 1e-4
SAMPLED_ROWS = 1000  # of a large problem, to estimate its rounding
SINGLE_ROUNDING = 1e-6  # a few ulps of float32
# Where f* is small or flat, a share of the margin would excuse any function. The unit is then this
# many times the size of f*, or its range. So f may be off by a tenth of either, at the default tol.
SMALL_F_UNITS = 4.0
RESOLVED = 100  # a size or a range counts as 0 unless it is this many times its rounding error


@dataclass(frozen=True)
class Yardstick:
    """The units and the rounding allowances of one problem."""

    unit: float  # of f: the margin, or what stands for it
    small_unit: float  # `unit`, or less where all of f* is small
    alpha_unit: float  # A: the largest α*
    alpha_units: np.ndarray  # A_i: A, or a variable's own cap where that is less
    sum_rounding: float = 0.0  # on Σβ
    dual_rounding: float = 0.0  # on f computed from α, in units
    primal_rounding: float = 0.0  # on f computed from w, in units
    w_rounding: float = 0.0  # on ‖w − w*‖, with w computed from α
    f_range: float = 0.0  # of f* over the rows; 0 where it says nothing about an error
    is_blurred: bool = False  # whether the truth's own error could hide a small or flat f*
    single_rounding: float = 0.0  # on f, if a solver works in float32
    new_values: np.ndarray = field(default_factory=lambda: np.empty(0))  # f* at the new points

    @property
    def flat_unit(self) -> float:
        """The unit for how f varies from row to row: `unit`, or less where f* is nearly flat."""
        return min(self.unit, SMALL_F_UNITS * self.f_range) if self.f_range else self.unit


_YARDSTICKS: WeakKeyDictionary[Truth, Yardstick] = WeakKeyDictionary()


def from_truth(truth: Truth) -> Yardstick:
    if truth not in _YARDSTICKS:
        _YARDSTICKS[truth] = _measure_truth(truth)
    return _YARDSTICKS[truth]


def from_answer(problem: Problem, alpha: np.ndarray | None, unit: float) -> Yardstick:
    """Without a truth, A is the answer's own largest α.

    With an indefinite kernel these gaps alone can pass an answer. There A is at most the α that
    moves f by one unit, so that one huge α cannot make all the others look like 0.
    """
    upper = formulation_of(problem).form.upper
    largest = 0.0 if alpha is None else float(np.minimum(alpha, upper).max())
    moving_f = unit / radius(problem) ** 2
    A = largest if largest > 0 else min(upper.max(), moving_f)
    A = A if is_semidefinite_by_theory(problem) else min(A, moving_f)
    return Yardstick(unit, unit, A, _alpha_units(upper, A))


def sum_rounding(problem: Problem, coef: np.ndarray) -> float:
    """The error that float64 may leave in Σ coef_j K(x_i, x_j), over the rows that count."""
    rows = np.flatnonzero(problem.upper > 0)
    if problem.kernel == "linear":
        return ROUNDING * float(kernel_sum_magnitude(problem, coef)[rows].max())
    if len(rows) > 2 * SAMPLED_ROWS:
        longest = rows[np.abs(diagonal(problem)[rows]).argmax()]
        rows = np.append(rows[:: len(rows) // SAMPLED_ROWS], longest)
    magnitude = float(kernel_sum_magnitude(problem, coef, problem.X[rows]).max())
    # The data are rounded too. A power multiplies that error, and so does distance from 0 in RBF.
    if problem.kernel == "poly":
        magnitude *= max(1, problem.degree / 2)
    elif problem.kernel == "rbf":
        longest_row = float(row_norms(problem.X[rows]).max())
        magnitude *= 1 + problem.gamma**0.5 * longest_row / 4
    return ROUNDING * magnitude


def spread(problem: Problem, f: np.ndarray) -> float:
    """The range of f over the rows that count. Unless b is free, the range includes 0."""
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
        # Every optimum has the same Σα, and another may put the margin rows' share anywhere.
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
    """The largest α*. Of several optima it is the least, whatever the order of the rows."""
    alpha, form = truth.alpha, formulation_of(truth.problem).form
    A = float(alpha.max())
    is_movable = np.isin(form.rows, truth.on_margin)
    if not truth.alpha_unique and alpha[~is_movable].max(initial=0.0) < A:
        A = float(truth.nearest_optimum(np.zeros_like(alpha)).max())
    if ROUNDING * alpha.max() < A:
        return A
    # Every row of a regressor is inside its tube: take the α that moves f by one unit.
    return min(form.upper.max(), truth.unit / radius(truth.problem) ** 2)


def _size_and_range(truth: Truth) -> tuple[float, float]:
    """The mean of |f*| and the range of f*, over the rows. Each is infinite if it is no guide."""
    problem = truth.problem
    if not problem.has_y:  # every row may lie on its boundary
        return math.inf, math.inf
    f = truth.decision_values[problem.upper > 0]
    if problem.is_regressor and problem.intercept == "free":  # then f = 0 is no special value
        return math.inf, float(np.ptp(f))
    sizes = [np.abs(f + (b - truth.b)).mean() for b in truth.b_interval]
    return float(max(sizes)), float(np.ptp(f))


def _alpha_units(upper: np.ndarray, A: float) -> np.ndarray:
    typical = min(A, float(np.median(upper[upper > 0])))
    return np.where(upper > 0, np.clip(upper, LIGHTEST * typical, A), typical)
