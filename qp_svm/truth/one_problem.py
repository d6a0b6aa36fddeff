"""`Truth`: the optimum of one problem, how well it is proved, and the set of all its optima."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from qp_svm.data.arrays import EPSILON, Floats, Indices, Numbers, Objects
from qp_svm.data.matrices import row_norms
from qp_svm.data.rationals import floats, fraction, rational, working_precision
from qp_svm.errors import BadInput
from qp_svm.formulations import Readout, formulation_of
from qp_svm.kernels import diagonal, kernel_sum, kernel_sum_magnitude, read_points
from qp_svm.optima.base import Optima
from qp_svm.problem import Points, Problem
from qp_svm.proof.kernel import PreciseKernel
from qp_svm.proof.sums import Sums
from qp_svm.truth.optimum import ExactAnswer, Optimum, float_ends

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Interval = tuple[Fraction, Fraction]
LEVELS = ("exact", "enclosure", "bounded", "numerical")  # the strongest first
DECISION_ACCURACY = 1e-12


@dataclass(frozen=True)
class Enclosure:
    """Intervals that are proved to contain the objective, the least b and the greatest b."""

    objective: Interval
    b_low: Interval | None  # None if b has no bound on this side.
    b_high: Interval | None


@dataclass(frozen=True, eq=False, repr=False)
class Truth:
    """A problem's optimum. Each float is a more precise value, rounded to the nearest float.

    For a ν-SVC, w, b, f and `dual_coef` are divided by `rho`, but `alpha` and `objective` are not.

    Attributes:
        problem: The problem that was solved.
        proof: How well it is proved: "exact", "enclosure", "bounded" or "numerical" (not proved).
        alpha: One optimal α. A regressor has two for each row: all the α, and then all the α*.
        dual_coef: One for each row, so that f(x) = Σ dual_coef_i K(x_i, x) + b.
        w: The weights for the linear kernel, and None for any other.
        b: The middle of `b_interval`.
        b_interval: Every optimal b, as (low, high).
        objective: The optimum of the primal.
        w_norm: ‖w‖, in the kernel's feature space.
        decision_values: f on the training rows.
        decision_error: A bound on the error of f, on the rows whose weight is above 0.
        b_error: A bound on the error of b.
        w_error: A bound on the error of w and of `w_norm`.
        optima: The set of all optimal α. `alpha_range` and `nearest_optimum` use it.
        exact: The optimum as fractions, if `proof` is "exact".
        enclosure: Proved intervals for the objective and b, if `proof` is "enclosure" or "bounded".
        duality_gap: The width of the objective's proved interval, relative to the objective.
        note: Why the proof is not stronger, or why it does not extend to α.
    """

    problem: Problem
    proof: Literal["exact", "enclosure", "bounded", "numerical"]
    alpha: Floats
    dual_coef: Floats
    w: Floats | None
    b: float
    b_interval: tuple[float, float]
    objective: float
    w_norm: float
    decision_values: Floats
    decision_error: float
    b_error: float
    w_error: float
    optima: Optima
    _kernel: PreciseKernel | Sums
    _optimum: Optimum
    exact: ExactAnswer | None = None
    enclosure: Enclosure | None = None
    duality_gap: float = 0.0
    note: str = ""

    @property
    def readout(self) -> Readout:
        """The values of b, and of ρ or ε, before they are rounded to floats."""
        return self._optimum.readout

    @property
    def width_interval(self) -> tuple[float, float] | None:
        """The interval of all optimal ρ for a ν-SVC, or of all optimal ε for a ν-SVR."""
        ends = self._optimum.readout.width_interval
        return None if ends is None else float_ends(ends)

    @property
    def width(self) -> float:
        """The ρ of a ν-SVC, or the ε of a ν-SVR, that is optimal with `b`. It is NaN otherwise."""
        width = self._optimum.readout.width
        return math.nan if width is None else float(width)

    @property
    def rho(self) -> float | None:
        """ρ of a ν-SVC or a one-class SVM, and None for the others."""
        if self.problem.kind.b_is_minus_rho:
            return -self.b
        return self.width if self.problem.kind.width_name == "rho" else None

    @property
    def rho_interval(self) -> tuple[float, float] | None:
        """The interval (low, high) of all optimal values of `rho`."""
        if self.problem.kind.b_is_minus_rho:
            low, high = self.b_interval
            return -high, -low
        return self.width_interval if self.problem.kind.width_name == "rho" else None

    @property
    def epsilon(self) -> float | None:
        """A regressor's ε, whether it was given or solved for. None for the others."""
        if self.problem.uses("epsilon"):
            return self.problem.epsilon
        return self.width if self.problem.kind.width_name == "epsilon" else None

    @property
    def epsilon_interval(self) -> tuple[float, float] | None:
        """The interval (low, high) of all optimal values of `epsilon`."""
        if self.problem.uses("epsilon"):
            return self.problem.epsilon, self.problem.epsilon
        return self.width_interval if self.problem.kind.width_name == "epsilon" else None

    def at_rho(self, rho: float) -> Truth:
        """For a ν-SVC, return the optimum whose ρ is nearest to `rho`.

        Several ρ can be optimal. f is divided by ρ, so each gives f a different scale.
        """
        ends = self._optimum.readout.width_interval
        if not self.problem.kind.divides_by_width or ends is None or ends[0] == ends[1]:
            return self
        nearest = max(rational(rho) if isinstance(ends[0], fmpq) else rho, ends[0])
        nearest = nearest if ends[1] is None else min(nearest, ends[1])
        optimum = self._optimum.at_width(nearest)
        exact = self.exact and ExactAnswer(optimum)
        return replace(self, **optimum.rounded(), _optimum=optimum, exact=exact, enclosure=None)

    @cached_property
    def with_rounded_ties(self) -> Truth:
        """A copy that also accepts each b that is optimal after a tiny change in a weight or ν.

        If weights such as 1/3 balance the classes exactly, a whole interval of b is optimal.
        Rounded to floats, they no longer balance, and only one end of the interval is optimal. A
        solver that works in float64 cannot know which end.
        """
        optimum = self._optimum.with_rounded_ties()
        if optimum is self._optimum:
            return self
        return replace(self, **optimum.rounded(), _optimum=optimum, exact=None, enclosure=None)

    @property
    def unit(self) -> float:
        """The size of f that a relative tolerance is multiplied by. For a classifier, it is 1."""
        return formulation_of(self.problem).unit(self.decision_values - self.b, self.w_norm**2)

    @property
    def margin(self) -> float:
        """The geometric margin, 1 / ‖w‖."""
        return 1 / self.w_norm if self.w_norm else math.inf

    @property
    def support(self) -> Indices:
        """The rows with α > 0."""
        return np.flatnonzero(self.dual_coef)

    @property
    def on_margin(self) -> Indices:
        """The rows that are proved to have y f(x) = 1. With a "numerical" proof, it is measured.

        For a regressor, these rows are on an edge of the tube. For one-class, they have f(x) = 0.
        """
        return self._rows_of(self.optima.on_margin)

    @property
    def undecided(self) -> Indices:
        """The rows too near the margin for the proof to say whether they are on it."""
        return np.setdiff1d(self._rows_of(self.optima.near_margin), self.on_margin)

    @property
    def alpha_unique(self) -> bool | None:
        """Whether `alpha` is the only optimum; None if that is undecided."""
        return self.optima.is_unique

    def alpha_range(self) -> Floats:
        """Return the smallest and the largest value of each α_i over all optima.

        If `self.note` is not empty, the ranges contain the true ones but may be wider.
        """
        return self.optima.float_ranges()

    def exact_alpha_range(self) -> list[Interval]:
        """Return `alpha_range` as fractions. They are exact if `proof` is "exact"."""
        return [(fraction(low), fraction(high)) for low, high in self.optima.ranges]

    def nearest_optimum(self, alpha: ArrayLike) -> Floats:
        """Return the optimal α that is nearest to `alpha`, measured by the largest difference."""
        alpha = np.asarray(alpha, dtype=float)
        if alpha.shape != self.alpha.shape or not np.isfinite(alpha).all():
            raise BadInput(f"α must be {len(self.alpha)} finite numbers")
        return self.optima.nearest(alpha)

    def optimum_within(
        self, low: Sequence[Fraction | None], high: Sequence[Fraction | None]
    ) -> list[Fraction] | None:
        """Return an optimal α with low_i ≤ α_i ≤ high_i for every i, or None if there is none.

        In `low` and `high`, None means no bound.
        """
        ends = ([None if end is None else rational(end) for end in side] for side in (low, high))
        alpha = self.optima.within(*ends)
        return None if alpha is None else list(map(fraction, alpha))

    def smallest_C(self) -> Fraction | float:
        """The smallest C that gives the hard-margin answer. Raises `NotSeparable` if none does."""
        if not self.problem.kind.can_be_hard or self.problem.loss != "hinge":
            raise BadInput(f"no C gives a hard margin in {self.problem.formulation_name}")
        if math.isfinite(self.problem.C):
            from qp_svm.solving import solve_one

            return solve_one(self.problem.replace(C=math.inf)).smallest_C()
        C = self.optima.smallest_C()
        return fraction(C) if self.exact else float(C)

    def decision_function(self, Z: Points) -> Floats:
        """Return f(z) for each row z of Z.

        With an "exact" or "enclosure" proof, the error is at most 1e-12 × max(1, |f|).
        """
        return self._decisions(Z, DECISION_ACCURACY)

    def signs(self, Z: Points) -> Floats:
        """Return the sign of f(z). It is +1 if f is 0, or within an enclosure's error of 0."""
        tie = self.decision_error if self.proof == "enclosure" else 0.0
        return np.where(self._decisions(Z, math.inf) + tie >= 0, 1.0, -1.0)

    def predict(self, Z: Points) -> Objects:
        """Return the predicted label for each row z of Z. For a regressor, return f(z)."""
        if self.problem.is_regressor:
            return self.decision_function(Z)
        return self.problem.labels(self.signs(Z))

    def precise_sum(self, coef: Floats) -> Floats:
        """Return Σ_j coef_j K(x_i, x_j) for every row i, more accurately than a float sum does."""
        return self._kernel.rounded_sum(coef)

    def precise_norm(self, coef: Floats) -> float:
        """Return ‖Σ_j coef_j φ(x_j)‖, more accurately than a float sum does."""
        return self._kernel.rounded_norm(coef)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the points and the optimum on these Matplotlib axes, or on new ones."""
        from qp_svm.display import plot_truth

        return plot_truth(self, ax)

    def _repr_html_(self) -> str:
        from qp_svm.display import truth_html

        return truth_html(self)

    def __repr__(self) -> str:
        return (
            f"<Truth ({self.proof}): objective {self.objective:.15g}, b = {self.b:.12g}, "
            f"{len(self.support)} support vectors>"
        )

    def _rows_of(self, variables: Indices) -> Indices:
        """Return the rows of these variables.

        With a squared loss, a row with α > 0 is inside the margin and not on it, so such a row is
        left out.
        """
        form, k = formulation_of(self.problem).form, variables
        kept = k if form.d is None else k[form.d[k] * self.alpha[k] <= 2 * self.decision_error]
        return np.unique(form.rows[kept])

    def _decisions(self, Z: Points, accuracy: float) -> Floats:
        """Return f(z) for each row z of Z.

        It is computed in float64, and again in high precision wherever rounding could change the
        sign or exceed `accuracy`.
        """
        problem, points = self.problem, read_points(self.problem, Z)
        Z, coef = points.floats, self.dual_coef
        f = (kernel_sum(problem, coef, Z) if self.w is None else Z @ self.w) + self.b
        if isinstance(self._kernel, Sums) or self._kernel.points is None:
            return f
        with np.errstate(over="ignore"):
            rounding = self._rounding(Z)
        rows = np.flatnonzero(~(rounding < np.minimum(abs(f), accuracy * np.maximum(abs(f), 1))))
        if rows.size:
            doubtful = Numbers(
                Z[rows], None if points.fractions is None else points.fractions[rows]
            )
            coef, b = self._optimum.dual_coef, self._optimum.readout.b
            with working_precision(self._kernel.precision):
                f[rows] = floats(self._kernel.times_at(doubtful, coef) + b)
        return f

    def _rounding(self, Z: Floats) -> Floats:
        """Estimate float64's error in f(z), from rounding both the data and the sum."""
        problem, coef = self.problem, self.dual_coef
        reach, total = row_norms(problem.X[self.support]).max(initial=0), np.abs(coef).sum()
        if self.w is not None:
            terms = abs(Z) @ abs(self.w)
        elif problem.kernel == "poly":
            inner = problem.gamma * row_norms(Z) * reach + abs(problem.coef0)
            terms = (problem.degree + 1) * inner**problem.degree * total
        elif problem.kernel == "rbf":
            terms = kernel_sum_magnitude(problem, coef, Z) * (1 + 4 * problem.gamma**0.5 * reach)
        else:  # In a given feature map, cancellation can make φ(z) far smaller than usual.
            longest = math.sqrt(diagonal(problem).max())
            terms = (np.sqrt(diagonal(problem, Z)) + longest) * longest * total
        return 4 * EPSILON * (terms + abs(self.b))
