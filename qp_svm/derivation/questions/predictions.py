"""Compute f at any point, and say whether its sign is certain."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import EPSILON, Numbers
from qp_svm.data.numerals import fraction_text
from qp_svm.data.rationals import fraction, rationals
from qp_svm.display.numbers import Number
from qp_svm.kernels import diagonal, kernel_sum, kernel_sum_magnitude
from qp_svm.problem import Problem
from qp_svm.proof.kernel import precise_kernel
from qp_svm.solving.sizes import has_precise_size
from qp_svm.truth import DECISION_ACCURACY, Truth


@dataclass(frozen=True)
class Prediction:
    """f at one point: with the middle optimal b, the least optimal b and the greatest.

    A value that is within its error of 0 is stored as 0. `is_exact` says whether it is truly 0.
    """

    f: Number
    low: Number
    high: Number

    @staticmethod
    def of(f: Number) -> "Prediction":
        """Make a prediction for a model that has only one b."""
        return Prediction(f, f, f)

    @property
    def is_exact(self) -> bool:
        return isinstance(self.f, Fraction)

    @property
    def sign(self) -> int:
        return 1 if self.f >= 0 else -1

    @property
    def depends_on_b(self) -> bool:
        return self.low <= 0 <= self.high and self.low != self.high

    @property
    def doubt(self) -> str:
        """Words to put after the class if the optimum does not determine it, and otherwise ""."""
        if self.f == 0:
            return " by convention" + ("" if self.is_exact else ": $f$ is too near 0 to tell")
        return " with the middle $b$" if self.depends_on_b else ""

    def as_json(self) -> dict[str, Any]:
        return {
            "f": float(self.f),
            "sign": self.sign,
            "f_interval": [float(self.low), float(self.high)],
            "exact": fraction_text(self.f) if isinstance(self.f, Fraction) else None,
        }


def predict(truth: Truth, Z: Numbers) -> list[Prediction]:
    problem, exact = truth.problem, truth.exact
    if exact:
        bs = exact.b, *exact.b_interval
        return [Prediction(*(g + b for b in bs)) for g in expansion(problem, exact.dual_coef, Z)]
    f = truth.decision_function(Z.given)
    shifts = [0.0, *(end - truth.b for end in truth.b_interval)]
    # An error δ in w moves f(z) by at most ‖δ‖ ‖φ(z)‖.
    squares = np.abs(diagonal(problem, Z.floats))
    if problem.kernel == "precomputed":  # ‖φ(z)‖ is not known, so use the largest ‖φ(x_i)‖
        squares = np.full(len(f), squares.max())
    error = truth.w_error * np.sqrt(squares) + max(truth.b_error, truth.decision_error)
    if truth.proof != "enclosure":  # with this kind of proof, uncertain signs were already checked
        error += _rounding(problem, truth.dual_coef, Z) + EPSILON * abs(truth.b)

    def clean(value: float, shift: float, error: float) -> float:
        if shift:
            error += DECISION_ACCURACY * (1 + abs(value) + abs(truth.b))
        return value + shift if abs(value + shift) > error else 0.0

    pairs = zip(f.tolist(), error.tolist(), strict=True)
    return [Prediction(*(clean(value, shift, e) for shift in shifts)) for value, e in pairs]


def expansion(problem: Problem, coef: Sequence[Number], Z: Numbers) -> list[Number]:
    """Return Σ_j coef_j K(x_j, z) for each z. Use fractions if the kernel and `coef` allow it."""
    if all(isinstance(c, Fraction) for c in coef) and has_precise_size(problem):
        if problem.kernel == "precomputed":
            return list(Z.exact() @ np.array(coef, dtype=object))
        if (kernel := precise_kernel(problem)).is_rational:
            return list(map(fraction, kernel.times_at(Z, rationals(coef))))
    floats = np.array(coef, dtype=float)
    sums = kernel_sum(problem, floats, Z.floats)
    return np.where(np.abs(sums) > _rounding(problem, floats, Z), sums, 0).tolist()


def rows_of(points: Numbers, rows: Sequence[int], columns: Sequence[int] | None = None) -> Numbers:
    """Select these rows. For a precomputed kernel, also select the training points' `columns`."""
    parts = [None if a is None else a[list(rows)] for a in (points.floats, points.fractions)]
    if columns is not None:
        parts = [None if a is None else a[:, list(columns)] for a in parts]
    return Numbers(*parts)


def _rounding(problem: Problem, coef: np.ndarray, Z: Numbers) -> np.ndarray:
    terms = np.count_nonzero(coef) + problem.n_features + problem.degree
    return 4 * terms * EPSILON * kernel_sum_magnitude(problem, coef, Z.floats)
