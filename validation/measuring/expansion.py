"""The f that an answer's α gives on the training rows, and the optimum at the same scale."""

from dataclasses import dataclass

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.kernels import diagonal, is_semidefinite_by_theory, kernel_sum
from validation.answers import Answer
from validation.measuring.yardstick import sum_rounding

NEGLIGIBLE = 0.01  # of the tolerance: a smaller error in our own sums does not matter


@dataclass(frozen=True)
class Expansion:
    """What an answer's α gives."""

    coef: np.ndarray  # one a row
    g: np.ndarray  # Σ_j coef_j K(x_i, x_j), which is f − b
    noise: float  # how far our own g may be off


def expand(problem: Problem, answer: Answer, truth: Truth | None, tol: float) -> Expansion | None:
    """None for an answer without α. `tol` is the error in f that the verdict allows."""
    if (coef := answer.dual_coef(problem)) is None:
        return None
    summed, unsummed = coef, 0.0
    is_large = truth is None or truth.proof not in ("exact", "enclosure")
    if is_large and problem.kernel != "linear" and is_semidefinite_by_theory(problem):
        summed, unsummed = _without_dust(problem, coef, NEGLIGIBLE * tol)
    noise = sum_rounding(problem, summed)
    # Without a truth there is no allowance, and the noise must stand in for it.
    if truth is not None and NEGLIGIBLE * tol < noise < 1e100:
        return Expansion(coef, truth.precise_sum(coef), 0.0)
    return Expansion(coef, kernel_sum(problem, summed), noise + unsummed)


def _without_dust(problem: Problem, coef: np.ndarray, most: float) -> tuple[np.ndarray, float]:
    """Leave out terms that together move f by at most `most`, and say by how much.

    An interior-point α is nowhere 0, and would otherwise cost the whole n × n kernel.
    """
    lengths = np.sqrt(diagonal(problem))
    effects = np.abs(coef) * lengths * lengths.max()  # |K_ij| ≤ √(K_ii K_jj)
    order = np.argsort(effects)
    dust = order[np.cumsum(effects[order]) <= most]
    coef = coef.copy()
    coef[dust] = 0.0
    return coef, float(effects[dust].sum())


def at_answers_scale(truth: Truth, answer: Answer) -> Truth:
    """Of a ν-SVC's optima, which differ in scale, the one nearest to the answer."""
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
