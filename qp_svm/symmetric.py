"""Where α is not unique, the optimum of least norm.

Only one optimum has the least norm, so it gives symmetric points the same α. The optima
are the α in the box with T(α − α⁰) = 0, for any one optimum α⁰. Write the box as Gα ≥ h, and let
P project on to the null space of T. Then the least of them is

    α = c + PGᵀλ,  where c = α⁰ − Pα⁰ and λ ≥ 0 maximises (h − Gc)·λ − ½ λᵀGPGᵀλ

This problem in λ has the standard form, so the active-set method solves it.
"""

import numpy as np
from flint import fmpq_mat

from qp_svm.data.rationals import rationals
from qp_svm.formulations import StandardForm
from qp_svm.proof.kernel import precise_kernel
from qp_svm.search.matrix import trials
from qp_svm.solving.levels import exact_truth
from qp_svm.truth import Truth

MOST_ON_MARGIN = 40  # rows; the work grows as their fourth power, or faster


def has_symmetric_form(truth: Truth) -> bool:
    """Whether `symmetric` looks for another α."""
    few = len(truth.optima.near_margin) <= MOST_ON_MARGIN
    return bool(truth.exact) and few and not truth.alpha_unique


def symmetric(truth: Truth) -> Truth:
    """The truth with its α of least norm, verified afresh. Only an exact truth is changed."""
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
