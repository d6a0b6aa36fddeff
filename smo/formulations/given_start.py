"""Prepare the caller's α as a start. It may be the optimum for another C, or it may be useless."""

import math

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.form import Form


def rescaled(alpha: Array, caps: Array, starts: Array) -> Array:
    """If α looks like the optimum for another C, return it scaled to the bounds `caps`.

    The sign of this is that many α have the same largest ratio α / cap: they were at the old bound.
    Most of them will end at the new bound, and scaling saves a step for each. α may hold several
    problems, which begin at the indices `starts`.
    """
    lengths, shares = np.diff(starts, append=len(alpha)), alpha / caps
    largest = np.maximum.reduceat(shares, starts)
    is_tied = shares >= (largest * (1 - tuning.TIED)).repeat(lengths)
    tied, support = (np.add.reduceat(found, starts, dtype=int) for found in (is_tied, alpha > 0))
    many = tied >= np.maximum(tuning.LEAST_TIED, tuning.TIED_SHARE * support)
    was_capped = many & (largest > 0) & (largest < math.inf)
    shares /= np.where(was_capped, largest, 1).repeat(lengths)
    shares[is_tied] = 1
    is_changed = was_capped.repeat(lengths) & (caps < math.inf)
    return np.multiply(shares, caps, out=alpha.copy(), where=is_changed)


def estimated_objective(form: Form, beta: Array) -> float:
    """Estimate the objective ½ β·(p + gradient) from a sample of the support vectors.

    They are drawn in proportion to |β|. Each sign is sampled separately, so that a constant in the
    gradient cancels.
    """
    support, drawn, weights = beta.nonzero()[0], [], []
    if not len(support):
        return 0.0
    for side in support[beta[support] > 0], support[beta[support] < 0]:
        if len(side) <= tuning.START_SAMPLE:
            drawn.append(side)
            weights.append(beta[side])
        else:
            sums = np.abs(beta[side]).cumsum()
            marks = (np.arange(tuning.START_SAMPLE) + 0.5) / tuning.START_SAMPLE * sums[-1]
            drawn.append(side[sums.searchsorted(marks)])
            weights.append(np.full(len(marks), beta[side].sum() / len(marks)))
    at = np.concatenate(drawn)
    with np.errstate(over="ignore", invalid="ignore"):
        gradient = form.p[at] - form.times(at, support, beta[support], form.K.sum)
        return float((beta * form.p).sum() + (np.concatenate(weights) * gradient).sum()) / 2
