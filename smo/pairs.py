"""Second-order SMO inside one working set (Fan, Chen and Lin's choice of pair).

With β = y·α and F = y − Kβ, a step raises β_i and lowers β_j by (F_i − F_j) / η, as far as their
bounds allow, where η = K_ii + K_jj − 2K_ij.
"""

from typing import Any

import numpy as np

from smo.compiled import compiled
from smo.dual import Dual
from smo.precision import EPS

_INDEX_BITS = 2**12 - 1  # so a set holds at most 4,096 rows


def pair_steps(K: np.ndarray, part: Dual, flat: float, goal: float, limit: int) -> int:
    """Update `part` until its violation is `goal`; return the steps. An η below `flat` is noise."""
    F, beta, low, high = part.F, part.beta, part.low, part.high
    # Added to F, these hide the rows that cannot rise or fall, with no branch in the loops.
    rise = np.where(beta < high, 0.0, -np.inf)
    fall = np.where(beta > low, 0.0, np.inf)
    return _pair_steps(K, K.diagonal().copy(), F, beta, low, high, rise, fall, flat, goal, limit)


@compiled
def _tagged(value: float, index: int) -> Any:
    """Positive floats order as their bits do: the integer maximum of these is a fast argmax."""
    return np.float64(value).view(np.int64) & ~_INDEX_BITS | index


@compiled
def _pair_steps(
    K: Any,
    diagonal: Any,
    F: Any,
    beta: Any,
    low: Any,
    high: Any,
    rise: Any,
    fall: Any,
    flat: float,
    goal: float,
    limit: int,
) -> int:
    i = j = 0
    step, bottom = 0.0, np.inf
    for t in range(len(F)):
        bottom = min(bottom, F[t] + fall[t])
    for steps in range(limit):
        # Apply the last step, and find the highest F that can rise, measured from just below.
        best = -1
        for t in range(len(F)):
            F[t] -= step * (K[i, t] - K[j, t])
            best = max(best, _tagged(F[t] + rise[t] - bottom, t))
        if best < 0:
            return steps
        i = best & _INDEX_BITS
        top, own = F[i], diagonal[i]

        best = widest = -1
        for t in range(len(F)):
            gap = top - F[t] - fall[t]
            eta = own + diagonal[t] - 2 * K[i, t]
            best = max(best, _tagged(gap * abs(gap) / (eta if eta > flat else flat), t))
            widest = max(widest, _tagged(gap, t))
        if min(best, widest) < 0:
            return steps
        j, bottom = best & _INDEX_BITS, F[widest & _INDEX_BITS]
        if not (top - bottom > goal and top > F[j]):
            return steps

        noise = EPS * (abs(own) + abs(diagonal[j]) + flat)
        eta = max(own + diagonal[j] - 2 * K[i, j], noise)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min((top - F[j]) / eta, room_i, room_j)
        beta[i] = high[i] if step == room_i else min(beta[i] + step, high[i])
        beta[j] = low[j] if step == room_j else max(beta[j] - step, low[j])
        rise[i], fall[i] = 0.0 if beta[i] < high[i] else -np.inf, 0.0
        rise[j], fall[j] = 0.0, 0.0 if beta[j] > low[j] else np.inf
        # So long a step leaves F with no digits. On an indefinite K, more of them would overflow.
        if 16 * step * noise > min(top - F[j], 1e8):
            return steps + 1
    return limit
