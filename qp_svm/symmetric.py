"""If several α are optimal, choose the one with the smallest norm.

Only one optimum has the smallest norm, so it gives symmetric points the same α. Let α⁰ be any
optimum, and write the bounds on α as Gα ≥ h. The optima are the α within these bounds that have
T(α − α⁰) = 0, where T comes from `Optima.equalities`. Let P be the projection onto the null space
of T. Then the optimum with the smallest norm is

    α = c + PGᵀλ,  where c = α⁰ − Pα⁰ and λ ≥ 0 maximises (h − Gc)·λ − ½ λᵀGPGᵀλ

This problem in λ has the same form as an SVM's dual, so our active-set method solves it.
"""

import numpy as np
from flint import fmpq_mat

from qp_svm.data.rationals import rationals
from qp_svm.formulations import StandardForm
from qp_svm.proof.kernel import precise_kernel
from qp_svm.search.matrix import trials
from qp_svm.solving.levels import exact_truth
from qp_svm.truth import Truth

MOST_ON_MARGIN = 40  # The most rows on the margin. The work grows as rows⁴, or faster.


def has_symmetric_form(truth: Truth) -> bool:
    """Whether `symmetric` can act: α is exact but not unique, and few rows are on the margin."""
    few = len(truth.optima.near_margin) <= MOST_ON_MARGIN
    return bool(truth.exact) and few and not truth.alpha_unique


def symmetric(truth: Truth) -> Truth:
    """Return the optimum whose α has the smallest norm, proved again; or `truth` if we cannot."""
    if not has_symmetric_form(truth):
        return truth
    form, alpha = truth.optima.form, truth.optima.alpha.copy()
    k, equalities = truth.optima.equalities()
    T, m = fmpq_mat(equalities.tolist()), len(k)
    onto_rows = T.transpose() * (T * T.transpose()).solve(T)
    P = np.eye(m, dtype=int) - np.array(onto_rows.tolist(), dtype=object)
    c = alpha[k] - P @ alpha[k]
    PG, p, Q = P, -c, P
    if form.capped:
        PG, p = np.hstack([P, -P]), np.concatenate([-c, c - form.cap[k]])
        Q = np.vstack([PG, -PG])
    ones = np.ones(len(p), dtype=np.intp)
    dual = StandardForm(np.arange(len(p)), ones, p, rationals(ones.tolist()), capped=False)
    alpha[k] = c + PG @ trials(dual, Q)[-1].after
    return exact_truth(precise_kernel(truth.problem), form.sign * alpha)
