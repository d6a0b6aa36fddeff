"""The primal value of a β that is not optimal, and the levels (and so the b) that minimise it.

Far from the optimum, the primal value says more about the quality of f than the dual value does.
With r = p − Kβ and a level λ_g for each group g, it is

    ½ βᵀKβ + Σ_g λ_g s_g + Σ_k loss_k.

Here loss_k is the maximum of (r_k − λ_g) β' − ½ d_k β'² over all β' within variable k's bounds.
This equals the hinge loss, or the squared hinge loss.
"""

import numpy as np

from smo.aliases import Array
from smo.core.dual import Dual, dot


def best_levels(dual: Dual) -> list[float]:
    """Return the levels with the lowest primal value.

    Each variable needs finite bounds, or d > 0.
    """
    form, r = dual.form, _residuals(dual)
    if form.has_spare:
        return [float(dual.gradient[form.spare])]
    levels = []
    for g, total, usual in zip(dual.groups, form.sums, dual.levels(), strict=True):
        if form.d is None:
            # When λ passes a variable's r, the primal value's slope rises by its high − low.
            order = np.argsort(r[g])
            slopes = total - dual.high[g].sum() + np.cumsum((dual.high - dual.low)[g][order])
            ends = (slopes[:-1].searchsorted(0, "left"), slopes[:-1].searchsorted(0, "right"))
            levels.append(float(np.clip(usual, *r[g][order[list(ends)]])))
        else:
            from scipy.optimize import brentq

            span = np.nextafter([r.min(), r.max()], [-np.inf, np.inf])
            levels.append(brentq(lambda level: _answers(dual, r - level).sum(), *span, disp=False))
    return levels


def primal_value(dual: Dual) -> float:
    form, r, levels = dual.form, _residuals(dual), best_levels(dual)
    short = dual.slopes(levels) + (r - dual.gradient)
    answers = _answers(dual, short)
    losses = dot(answers, short if form.d is None else short - form.d * answers / 2)
    return float(dot(dual.beta, form.p - r) / 2 + np.dot(levels, form.sums) + losses)


def _residuals(dual: Dual) -> Array:
    return dual.gradient if dual.form.d is None else dual.gradient + dual.form.d * dual.beta


def _answers(dual: Dual, short: Array) -> Array:
    """Return the β' at which each variable's loss is reached. `short` is r − λ."""
    form = dual.form
    answers = np.where(short > 0, dual.high, dual.low)
    if form.d is not None:
        np.divide(short, form.d, out=answers, where=form.d > 0)
    if form.has_spare:
        answers[form.spare] = dual.beta[form.spare]
    return np.clip(answers, dual.low, dual.high)
