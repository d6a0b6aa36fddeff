"""Find a starting β for the linear kernel on many rows, by changing one variable at a time.

This is the method of Hsieh, Chang, Lin, Keerthi and Sundararajan. It keeps w up to date, so a step
needs one row's features and no kernel values. A sweep takes one step on each variable.

The method cannot enforce Σβ = 0. So b is the weight of a small constant feature, and is corrected
after each sweep (the method of multipliers). The result need not be exact, because SMO continues
from it and checks it.
"""

from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.compiled import compiled
from smo.core.form import Form
from smo.kernels.lanes import prefetch
from smo.kernels.layout import Rows, add_row, row_times
from smo.kernels.linear import LinearGram


class _Variables(NamedTuple):
    """The arrays of a `Form`, with each variable's β and the second derivative for its step."""

    rows: Array
    p: Array
    low: Array
    high: Array
    d: Array
    curvature: Array
    beta: Array


def sweep_start(K: LinearGram, form: Form, goal: float) -> Array:
    """Return a β with a violation of `goal`, or stop earlier if the sweeps become slow."""
    n = form.n_real
    d = np.zeros(n) if form.d is None else form.d
    norms = K.diagonal(form.rows[:n])
    # After each sweep, b becomes c Σβ + trust × b. When b stops changing, it is the form's own b.
    c, trust = tuning.CONSTANT_FEATURE * norms.mean() or 1.0, 1.0
    if form.has_spare:
        trust = d[-1] / (d[-1] + c)
        c *= trust
    beta, w, b = np.zeros(n), np.zeros(K.data.width), 0.0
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
    """Take one step on each variable in `order`. Move those that need more steps to its front.

    A variable at a bound is dropped if its gradient is above `above` or below `below`, and so
    pushes it firmly against that bound. Return the number kept, b, and the highest and lowest
    violating gradient.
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
