"""Find a starting α for the linear kernel on many rows, by Newton's method on a smoothed primal.

The corner of the hinge loss is replaced by a parabola of width h. Row i then has the multiplier

    β_i = clip(centre_i + C_i (p_i − w·x_i − b) / h, low_i, high_i),

and the optimum has w = Σβ_i x_i and Σβ_i = 0. After each stage, centre_i becomes β_i (the method of
multipliers), and h gets smaller. The squared hinge is already smooth: it needs one stage, with h =
½ and no upper bound. The result need not be exact, because SMO continues from it and checks it.
"""

import numpy as np
from scipy.linalg import cho_solve

from smo import tuning
from smo.aliases import Array
from smo.compiled import compiled
from smo.inputs import Svm
from smo.kernel import tiles
from smo.kernels.layout import Rows
from smo.kernels.linear import LinearGram


def suits_primal(K: LinearGram, rows: Array, upper: Array) -> bool:
    """Return whether rows far outnumber features, so that SMO from α = 0 would be slow."""
    if K.rank > tuning.PRIMAL_FEATURES:
        return False
    size = float(upper.max()) * float(np.square(K.column_scale[rows]).sum())
    crawls = len(rows) > tuning.PRIMAL_ROWS or tuning.EPS * size > 1
    return crawls and size < tuning.PRIMAL_SIZE and len(rows) > tuning.ROWS_PER_FEATURE * K.rank


def primal_start(X: Rows, rows: Array, y: Array, margins: Array, upper: Array, svm: Svm) -> Array:
    """Return an α near the optimum. It may be slightly infeasible. `margins` are the wanted y f."""
    widths: tuple[float, ...]
    widths, cap, settled = tuning.WIDTHS, 1.0, tuning.SETTLED
    if svm.loss == "squared-hinge":
        widths, cap, settled = (0.5,), np.inf, tuning.SETTLED_SQUARED
    d = X.width
    alpha, short = np.zeros(len(rows)), margins  # short = margin − y f
    w = np.zeros(d + 1)  # b is its last entry
    moments = np.zeros((d + 1, d + 1))  # Σ C_i x_i x_iᵀ over the rows on the parabola
    curved = np.zeros(len(rows), bool)
    near = np.arange(len(rows))  # the rows near the margin; the other rows keep their α
    pull = np.zeros(d + 1)  # Σβ_i x_i over those other rows
    penalised = np.append(np.ones(d), 0.0)  # each unknown's weight in ½‖w‖²
    if svm.intercept == "penalised":
        penalised[d] = 1 / svm.intercept_scaling**2
    k = d if svm.intercept == "none" else d + 1  # the number of unknowns
    for h in widths:
        index, sign, C = rows[near], y[near], upper[near]
        share = alpha[near] / C + short / h  # α/C before clipping
        for _ in range(tuning.STAGE_STEPS):
            inside = (share > 0) & (share <= cap)
            flips = np.flatnonzero(inside != curved)
            _add_moments(X, index[flips], np.where(inside[flips], 1, -1) * C[flips], moments)
            curved = inside
            beta = sign * C * np.clip(share, 0, cap)
            descent = pull + _pull(X, index, beta) - penalised * w
            hessian = moments / h + np.diag(penalised)
            hessian[d, d] += tuning.B_CURVATURE * C.mean() / h
            try:
                factor = np.linalg.cholesky(hessian[:k, :k]).T
            except np.linalg.LinAlgError:
                break
            step = np.zeros(d + 1)
            step[:k] = cho_solve((factor, False), descent[:k], check_finite=False)
            if not step @ descent > 0:
                break
            rise = sign * (X.project(index, step[:d]) + step[d])
            t = _line_search(
                step @ descent, step @ (penalised * step), share, rise / h, C * rise, cap
            )
            w += t * step
            short, share = short - t * rise, share - t / h * rise
            if curved.any() and np.abs(rise[curved]).max() < settled * h:
                break
        alpha[near] = C * np.clip(share, 0, cap)
        stays = curved | (np.abs(short) < tuning.FAR * h) | ((share > 0) & (share < 1))
        pull += _pull(X, index[~stays], (sign * alpha[near])[~stays])
        near, short, curved = near[stays], short[stays], curved[stays]
        if not len(near):
            break
    return alpha


def _pull(X: Rows, rows: Array, beta: Array) -> Array:
    """Return Σβ_i (x_i, 1): each row has a 1 appended, for b."""
    support = np.flatnonzero(beta)
    return np.append(X.combine(rows[support], beta[support]), beta.sum())


def _line_search(
    slope: float, curvature: float, share: Array, fall: Array, weight: Array, cap: float
) -> float:
    """Return a step length at which the objective's derivative is nearly 0, found by bisection."""
    start, end = np.clip(share, 0, cap), np.clip(share - fall, 0, cap)
    moving = np.flatnonzero(start != end)
    start, share, fall, weight = start[moving], share[moving], fall[moving], weight[moving]
    low, high, t = 0.0, 1.0, 1.0
    for _ in range(tuning.BISECTIONS):
        now = np.clip(share - t * fall, 0, cap)
        derivative = t * curvature - slope + (weight * (start - now)).sum()
        if abs(derivative) < tuning.FLAT_ENOUGH * slope or (t == 1 and derivative < 0):
            break
        low, high = (low, t) if derivative > 0 else (t, high)
        t = (low + high) / 2
    return t


def _add_moments(X: Rows, rows: Array, weight: Array, moments: Array) -> None:
    """Add Σ weight_i (x_i, 1)(x_i, 1)ᵀ to `moments`. Only the lower triangle is complete."""
    width = X.dense.shape[1]
    for tile in tiles(rows, tuning.TILE_COLUMNS):
        part = X.dense.take(rows[tile], axis=0)
        moments[:width, :width] += (part.T * weight[tile]) @ part
    _add_sparse_moments(X, rows, weight, moments)
    moments[-1] += _pull(X, rows, weight)


@compiled
def _add_sparse_moments(X: Rows, rows: Array, weight: Array, moments: Array) -> None:
    width = np.uint64(X.dense.shape[1])
    for r in range(len(rows)):
        i = rows[r]
        for p in range(X.starts[i], X.starts[i + 1]):
            k, amount = width + X.indices[p], weight[r] * X.values[p]
            for t in range(width):
                moments[k, t] += amount * X.dense[i, t]
            for q in range(X.starts[i], p + np.uint64(1)):
                moments[k, width + X.indices[q]] += amount * X.values[q]
