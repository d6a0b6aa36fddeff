"""What makes a case hard for a solver that has no bug.

A case is *ordinary* if none of the conditions here holds, and *stressing* otherwise. Each condition
comes from a constant or a shortcut of the textbook methods, and its limit has some safety room.
η is the curvature of a pair of rows, K_ii + K_jj − 2 K_ij. A row is *free* if 0 < α < C.
"""

import numpy as np
from scipy.linalg import null_space

from qp_svm import Problem, Truth
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.kernels import gram
from validation.verdict.truths import quick_truth_of_one

HARD_MARGIN = "hard margin"
DEGENERATE = ("extreme scale", "equal rows", "no free vector")  # even tiny cases have these

MOST_ROWS = 40  # at this size, plain Python with no kernel cache needs a second or two
# Textbook thresholds are absolute: 1e-5 on α and on a step, 1e-3 on f. They suit numbers near 1.
SMALLEST, LARGEST = 0.02, 200.0
# Errors in f are measured in a unit, such as the margin. If that unit were 0.1, a solver that
# stops at an error of 1e-3 would use up our whole default tolerance.
LEAST_UNIT = 0.25
LEAST_CURVATURE = 1e-3  # textbook solvers skip a pair whose η is 0
CLEARANCE = 0.02  # if a row is nearly free, or only just free, cvxopt's α for it is inexact
MOST_CONDITION = 100.0
MOST_ALPHA_TIMES_ETA = 10.0  # Platt skips a step under α/500, which leaves an error of αη/500
MOST_IDLE_CHANCE = 0.005  # the simplified SMO may stop after five sweeps that change nothing


def stress_of(problem: Problem) -> str:
    """Return the first condition that holds, in a few words, or "" for an ordinary case."""
    if problem.n_rows > MOST_ROWS:
        return "many rows"
    if problem.is_multiclass:
        found = {stress_of(pair.problem) for pair in problem.pairs} - {""}
        return min(found, key=lambda stress: (stress == HARD_MARGIN, stress), default="")
    if not problem.weights.all():
        return "rows of weight 0"
    K = gram(problem)
    eta = (K.diagonal()[:, None] + K.diagonal() - 2 * K)[np.triu_indices(len(K), 1)]
    caps = problem.upper[np.isfinite(problem.upper)]
    if not (eta.size and _are_moderate(eta.max(), K.max(), abs(problem.X).max(), *caps)):
        return "extreme scale"
    if eta.min() < LEAST_CURVATURE:
        return "equal rows"
    try:
        truth = quick_truth_of_one(problem)
    except (BadInput, SolverFailed):
        return "no proved optimum"
    return _at_optimum(truth, K, eta.max()) or ("" if caps.size else HARD_MARGIN)


def _are_moderate(*sizes: float) -> bool:
    return all(SMALLEST <= size <= LARGEST for size in sizes)


def _at_optimum(truth: Truth, K: np.ndarray, eta: float) -> str:
    problem, alpha = truth.problem, truth.alpha
    formulation = formulation_of(problem)
    form, scale = formulation.form, truth.width if formulation.divides_by_width else 1.0
    unit = scale * truth.unit
    if unit < LEAST_UNIT or not _are_moderate(alpha.max(), unit, max(abs(truth.b), 1)):
        return "extreme scale"
    is_free = (alpha > 0) & (alpha < form.upper)
    if not all(is_free[members].any() for members in form.members):
        return "no free vector"

    g = scale * (truth.decision_values - truth.b)
    beyond = form.beyond_margin(g, formulation.multipliers(truth.b, truth.width))
    room = np.minimum(alpha, form.upper - alpha) / np.minimum(alpha.max(), form.upper)
    if np.where(is_free, room, np.abs(beyond) / unit).min() < CLEARANCE:
        return "a near tie"

    # Find the dual's least curvature, over all moves of the free α that keep the equalities.
    free = np.flatnonzero(is_free)
    Q = K[np.ix_(form.rows[free], form.rows[free])] + form.c
    Q = Q if form.d is None else Q + np.diag(form.d[free])
    moves = null_space((form.group[free] == np.arange(len(form.sums))[:, None]).astype(float))
    least = np.linalg.eigvalsh(moves.T @ Q @ moves).min(initial=np.inf)
    if eta > MOST_CONDITION * least:
        return "ill-conditioned"

    if problem.is_plain:
        if alpha.max() * eta > MOST_ALPHA_TIMES_ETA:
            return "ill-conditioned"
        if _idle_chance(len(alpha), len(free)) > MOST_IDLE_CHANCE:
            return "few free vectors"
    return ""


def _idle_chance(n_rows: int, n_free: int) -> float:
    """Return the chance that a sweep of the simplified SMO changes nothing, near the optimum.

    Then only a pair of two free rows can move, and each free row draws a random partner. The two
    rows that moved last meet their KKT conditions, so they draw none.
    """
    return ((n_rows - n_free) / (n_rows - 1)) ** max(n_free - 2, 1)
