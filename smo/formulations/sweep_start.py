"""A starting β for the linear kernel on many rows, from coordinate ascent with w kept up.

This is Hsieh, Chang, Lin, Keerthi and Sundararajan's method: a step costs one row's features, and
no kernel entry. It has no room for Σβ = 0, so b is the weight of a small constant feature, which
each sweep re-centres (the method of multipliers). Nothing rests on the result: the rounds finish
and check it.
"""

from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.compiled import compiled
from smo.core.dual import Dual
from smo.core.form import Form
from smo.kernels.gram import LinearGram
from smo.kernels.lanes import prefetch
from smo.kernels.layout import Rows, add_row, row_times


class _Variables(NamedTuple):
    """As in `Form`, with each variable's β and the curvature that its step assumes."""

    rows: Array
    p: Array
    low: Array
    high: Array
    d: Array
    curvature: Array
    beta: Array


def sweep_start(K: LinearGram, form: Form, goal: float, start: Dual | None) -> Array:
    """β with a violation of `goal`, or as near as the sweeps come while they gain quickly."""
    n = form.n_real
    d = np.zeros(n) if form.d is None else form.d
    norms = K.diagonal(form.rows[:n])
    # b = c Σβ + trust × (the last b), whose fixed point is the form's own condition on b.
    c, trust = tuning.CONSTANT_FEATURE * norms.mean() or 1.0, 1.0
    if form.has_spare:
        trust = d[-1] / (d[-1] + c)
        c *= trust
    beta, w, b = np.zeros(n), np.zeros(K.data.width), 0.0
    if start is not None:
        beta, b = start.beta[:n].copy(), start.levels()[0]
        w = K.data.combine(form.rows[:n], beta)
    curvature = (norms + d[:n] + c) / tuning.OVERSHOOT
    variables = _Variables(form.rows, form.p, form.low, form.high, d, curvature, beta)
    largest, order, random = norms.max(), np.arange(n), np.random.default_rng(0)
    size, limits, work, mark = n, (np.inf, -np.inf), 0, np.inf
    while work < tuning.SWEEP_PATIENCE * n:
        K.threads.stop_if_asked()
        random.shuffle(order[:size])
        complete, work = size == n, work + size + tuning.SWEEP_OVERHEAD
        size, b, top, bottom = _sweep(K.data, variables, order[:size], w, b, c, *limits)
        limits, violation = (top or np.inf, bottom or -np.inf), top - bottom
        excess = beta.sum()
        unmet = d[-1] * excess - b if form.has_spare else excess * largest
        b, violation = c * excess + trust * b, max(violation, abs(unmet))
        if violation < tuning.PROGRESS * mark:
            work, mark = 0, violation
        if not violation > goal:
            if complete:
                break
            size, limits = n, (np.inf, -np.inf)
    return beta


@compiled
def _sweep(
    X: Rows,
    variables: _Variables,
    order: Array,
    w: Array,
    b: float,
    c: float,
    above: float,
    below: float,
) -> tuple[int, float, float, float]:
    """One step on each variable in `order`, which is left with those worth another at its front.

    A variable is set aside if its gradient holds it to its bound by more than any violated before.
    Return how many were kept, b, and the highest and lowest gradient that violated.
    """
    rows, p, low, high, d, curvature, beta = variables
    kept, top, bottom = 0, 0.0, 0.0
    for position in range(len(order)):
        k = order[position]
        ahead = rows[order[min(position + 2, len(order) - 1)]]
        for at in range(np.int64(X.starts[ahead]), np.int64(X.starts[ahead + 1]), 8):
            prefetch(X.values, at)
            prefetch(X.indices, at)
        gradient = p[k] - row_times(X, rows[k], w) - b - d[k] * beta[k]
        rises, falls = beta[k] < high[k], beta[k] > low[k]
        if (gradient > above and not rises) or (gradient < below and not falls):
            continue
        order[kept], order[position], kept = k, order[kept], kept + 1
        if (gradient > 0 and rises) or (gradient < 0 and falls):
            top, bottom = max(top, gradient), min(bottom, gradient)
            new = min(max(beta[k] + gradient / curvature[k], low[k]), high[k])
            add_row(X, rows[k], new - beta[k], w)
            b, beta[k] = b + c * (new - beta[k]), new
    return kept, b, top, bottom
