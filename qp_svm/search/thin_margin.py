"""Find a good start for a hard RBF margin that is too thin for float64.

In such a problem, thousands of α move to or from 0. Solving the equations again for each would take
many minutes. So we free many α at once, and when one returns to 0 we only update the inverse
matrix.
"""

import numpy as np
from flint import arb_mat

from qp_svm.data.arrays import Floats, Indices, Objects
from qp_svm.data.rationals import floats, rationals, working_precision
from qp_svm.formulations.standard import middle
from qp_svm.search.feasible import balanced
from qp_svm.search.rational import RoundedArithmetic

BATCH = 60


def head_start(arithmetic: RoundedArithmetic, beta: Objects) -> Objects:
    """Return a feasible β whose objective is at least as good as that of `beta`."""
    form, best, best_value = arithmetic.form, beta, None
    while arithmetic.may_go_on() and arithmetic.can_hold(beta):
        gradient = arithmetic.gradient(beta)
        value = beta @ (form.p + gradient)
        if best_value is not None and value <= best_value:
            break
        best, best_value, free = beta, value, beta != 0
        if not free.any():
            break
        level = middle((gradient[free].min(), gradient[free].max())) if form.sums else 0
        pull = floats(form.sign * (gradient - level))
        k = np.union1d(np.flatnonzero(free), np.argsort(-pull)[: min(BATCH, (pull > 0).sum())])
        moved = 0 * beta
        with working_precision(arithmetic.kernel.precision):
            moved[k] = _optimum_on(arithmetic, k, np.abs(floats(beta[k])))
        beta = balanced(form, moved)
    return best


def _optimum_on(arithmetic: RoundedArithmetic, k: Indices, alpha: Floats) -> Objects:
    """Return the best β on the variables k, dropping those whose α would be negative.

    We move towards their optimum, drop the first α that reaches 0, and repeat until none does.
    """
    form, M = arithmetic.form, arb_mat(arithmetic.system(k)[0])
    size, kept = M.nrows(), np.ones(len(k), dtype=bool)
    identity = arb_mat(np.eye(size).tolist())
    inverse = M.solve(identity, nonstop=True, algorithm="approx").mid()
    right = arb_mat(size, 1, [*form.p[k], *form.sums])
    while True:
        beta = np.array((inverse * right).mid().entries()[: len(k)]) * kept
        target = form.sign[k] * floats(beta)
        if not np.isfinite(target).all():  # The matrix is singular at this precision.
            return 0 * form.p[k]
        if not len(below := np.flatnonzero(target < 0)):
            return rationals(beta)
        lengths = alpha[below] / (alpha - target)[below]
        j, alpha = int(below[lengths.argmin()]), alpha + lengths.min() * (target - alpha)
        column, kept[j] = arb_mat(size, 1, [inverse[i, j] for i in range(size)]), False
        inverse = (inverse - column * (column.transpose() / inverse[j, j]).mid()).mid()
        arithmetic.budget.left -= 2 * size**2
