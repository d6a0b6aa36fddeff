"""Keeping to the feasible set: equal variables merged into one, and each group's sum restored."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from qp_svm.data.arrays import EPSILON, Floats, Indices, Vector
from qp_svm.formulations import StandardForm


class Merged:
    """`form` is the whole form without its idle variables, and with equal ones acting as one."""

    def __init__(self, whole: StandardForm, first_copy: Indices) -> None:
        self._whole, self._active = whole, np.flatnonzero(whole.active)
        k = self._active
        targets = np.unique(whole.p[k], return_inverse=True)[1]
        keys = (2 * first_copy[whole.rows[k]] + (whole.sign[k] > 0)) * len(k) + targets
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        self._place = np.argsort(np.argsort(first))[place]  # in the order in which they first occur
        self._leaders = leaders = k[np.sort(first)]
        cap = self.gather(whole.cap)
        # Each d is inversely proportional to its cap.
        d = None if whole.d is None else whole.d[leaders] * whole.cap[leaders] / cap
        rows, sign, p = whole.rows[leaders], whole.sign[leaders], whole.p[leaders]
        self.form = replace(whole, rows=rows, sign=sign, p=p, cap=cap, d=d)

    def gather(self, values: Vector) -> Vector:
        """The sums over the variables that were merged."""
        sums = 0 * values[self._leaders]
        np.add.at(sums, self._place, values[self._active])
        return sums

    def pick(self, values: Vector) -> Vector:
        """For values that the merged variables have in common."""
        return values[self._leaders]

    def spread(self, beta: Vector) -> Vector:
        """Each merged β shared among its variables, in proportion to their caps."""
        shared, k = 0 * self._whole.cap, self._active
        shared[k] = (beta / self.form.cap)[self._place] * self._whole.cap[k]
        return shared


def feasible(form: StandardForm, beta: Floats) -> Floats:
    """Floats brought into the box, and balanced. Within rounding of a cap is at it."""
    alpha = np.abs(beta)
    return balanced(form, form.sign * np.where(alpha > form.upper * (1 - 1e-13), form.upper, alpha))


def balanced(form: StandardForm, beta: Vector) -> Vector:
    """β with each group's sum restored. Free variables move first, then those at their caps."""
    alpha, free = form.sign * beta, form.is_free(beta)
    for k, s in zip(form.members, form.sums, strict=True):
        excess = alpha[k] @ form.sign[k] - s
        # In floats, a sum that is off by its own rounding is not worth leaving a bound for.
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
