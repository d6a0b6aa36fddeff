"""Compute the f that an answer's α gives on the training rows, and scale the optimum to match."""

from dataclasses import dataclass

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.kernels import diagonal, is_semidefinite_by_theory, kernel_sum
from validation.answers import Answer
from validation.measuring.yardstick import sum_rounding

NEGLIGIBLE = 0.01  # We ignore an error in our own sums that is below this fraction of tol.


@dataclass(frozen=True)
class Expansion:
    """The coefficients and the values of f − b that follow from an answer's α."""

    coef: np.ndarray  # one for each row; α_i y_i for a C-SVC
    g: np.ndarray  # Σ_j coef_j K(x_i, x_j), which is f − b
    noise: float  # the possible error in our computation of g


def expand(problem: Problem, answer: Answer, truth: Truth | None, tol: float) -> Expansion | None:
    """Compute the expansion, or None if there is no α. `tol` is the allowed error in f."""
    if (coef := answer.dual_coef(problem)) is None:
        return None
    summed, unsummed = coef, 0.0
    is_large = truth is None or truth.proof not in ("exact", "enclosure")
    if is_large and problem.kernel != "linear" and is_semidefinite_by_theory(problem):
        summed, unsummed = _without_dust(problem, coef, NEGLIGIBLE * tol)
    noise = sum_rounding(problem, summed)
    # Without a proved optimum, gaps have no allowance for rounding, so we must keep the noise.
    if truth is not None and NEGLIGIBLE * tol < noise < 1e100:
        return Expansion(coef, truth.precise_sum(coef), 0.0)
    return Expansion(coef, kernel_sum(problem, summed), noise + unsummed)


def _without_dust(problem: Problem, coef: np.ndarray, most: float) -> tuple[np.ndarray, float]:
    """Set to 0 the tiny coefficients that together change f by at most `most`.

    Return the new coefficients, and a bound on the change in f.

    An interior-point solver returns no α that is exactly 0. Without this step, we would have to
    compute the whole n × n kernel.
    """
    lengths = np.sqrt(diagonal(problem))
    effects = np.abs(coef) * lengths * lengths.max()  # |K_ij| ≤ √(K_ii K_jj)
    order = np.argsort(effects)
    dust = order[np.cumsum(effects[order]) <= most]
    coef = coef.copy()
    coef[dust] = 0.0
    return coef, float(effects[dust].sum())


def at_answers_scale(truth: Truth, answer: Answer) -> Truth:
    """A ν-SVC may have optima with different ρ. Return the one nearest to the answer."""
    problem = truth.problem
    if not problem.kind.divides_by_width:
        return truth
    if answer.alpha is not None:
        return truth.at_rho(answer.scale) if 0 < answer.scale < np.inf else truth
    f = answer.decision_values if answer.w is None else problem.X @ answer.w
    if f is None:
        return truth
    counted = problem.upper > 0
    rho = truth.width * np.ptp(truth.decision_values[counted]) / np.ptp(f[counted])
    return truth.at_rho(rho) if 0 < rho < np.inf else truth
