"""A head start for a hard RBF margin that is too thin for float64.

Thousands of variables then enter and leave the face, and a solve for each would take many minutes.
So they are released in batches, and one that leaves costs only an update of the face's inverse.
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
    """A feasible β that is at least as good as this one."""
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
    """Step towards the face's optimum, and drop the first α that meets 0, until none does."""
    form, M = arithmetic.form, arb_mat(arithmetic.system(k)[0])
    size, kept = M.nrows(), np.ones(len(k), dtype=bool)
    identity = arb_mat(np.eye(size).tolist())
    inverse = M.solve(identity, nonstop=True, algorithm="approx").mid()
    right = arb_mat(size, 1, [*form.p[k], *form.sums])
    while True:
        beta = np.array((inverse * right).mid().entries()[: len(k)]) * kept
        target = form.sign[k] * floats(beta)
        if not np.isfinite(target).all():  # singular, at this precision
            return 0 * form.p[k]
        if not len(below := np.flatnonzero(target < 0)):
            return rationals(beta)
        lengths = alpha[below] / (alpha - target)[below]
        j, alpha = int(below[lengths.argmin()]), alpha + lengths.min() * (target - alpha)
        column, kept[j] = arb_mat(size, 1, [inverse[i, j] for i in range(size)]), False
        inverse = (inverse - column * (column.transpose() / inverse[j, j]).mid()).mid()
        arithmetic.budget.left -= 2 * size**2
