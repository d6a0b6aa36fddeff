"""Helpers for the search: merge equal variables, and make β meet the dual's constraints."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from qp_svm.data.arrays import EPSILON, Floats, Indices, Vector
from qp_svm.formulations import StandardForm


class Merged:
    """Makes a smaller dual, `form`.

    Equal variables become one, and those fixed at 0 are dropped.
    """

    def __init__(self, whole: StandardForm, first_copy: Indices) -> None:
        self._whole, self._active = whole, np.flatnonzero(whole.active)
        k = self._active
        targets = np.unique(whole.p[k], return_inverse=True)[1]
        keys = (2 * first_copy[whole.rows[k]] + (whole.sign[k] > 0)) * len(k) + targets
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        self._place = np.argsort(np.argsort(first))[place]  # Keep the original order.
        self._leaders = leaders = k[np.sort(first)]
        cap = self.gather(whole.cap)
        # A squared loss has d = 1/(2 cap), so d must be rescaled for the merged upper bound.
        d = None if whole.d is None else whole.d[leaders] * whole.cap[leaders] / cap
        rows, sign, p = whole.rows[leaders], whole.sign[leaders], whole.p[leaders]
        self.form = replace(whole, rows=rows, sign=sign, p=p, cap=cap, d=d)

    def gather(self, values: Vector) -> Vector:
        """Return, for each merged variable, the sum of the values of its original variables."""
        sums = 0 * values[self._leaders]
        np.add.at(sums, self._place, values[self._active])
        return sums

    def pick(self, values: Vector) -> Vector:
        """Return one value for each merged variable. Its original variables must all have it."""
        return values[self._leaders]

    def spread(self, beta: Vector) -> Vector:
        """Divide each merged β among its original variables, in proportion to their bounds."""
        shared, k = 0 * self._whole.cap, self._active
        shared[k] = (beta / self.form.cap)[self._place] * self._whole.cap[k]
        return shared


def feasible(form: StandardForm, beta: Floats) -> Floats:
    """Return a β that meets the bounds and the equalities.

    An α that is within rounding error of its upper bound is set to that bound.
    """
    alpha = np.abs(beta)
    return balanced(form, form.sign * np.where(alpha > form.upper * (1 - 1e-13), form.upper, alpha))


def balanced(form: StandardForm, beta: Vector) -> Vector:
    """Return β, changed to meet the dual's equalities.

    Variables strictly inside their bounds are changed first, then those at the upper bound, and
    last those at 0.
    """
    alpha, free = form.sign * beta, form.is_free(beta)
    for k, s in zip(form.members, form.sums, strict=True):
        excess = alpha[k] @ form.sign[k] - s
        # In floats, do not move a variable off its bound only to correct a rounding error in the
        # sum.
        noise = 0 if beta.dtype == object or free[k].any() else 64 * EPSILON * alpha[k].sum()
        room = np.minimum(alpha, form.cap - alpha) if form.capped else alpha
        roomiest_first = k[free[k]][np.argsort(-room[k[free[k]]], kind="stable")]
        for i in np.concatenate([roomiest_first, k[~free[k] & (alpha[k] > 0)], k[alpha[k] == 0]]):
            if abs(excess) <= noise:
                break
            wanted = alpha[i] - excess * int(form.sign[i])
            alpha[i] = max(min(wanted, form.cap[i]) if form.capped else wanted, 0 * wanted)
            excess = (alpha[i] - wanted) * int(form.sign[i])
    return form.sign * alpha
