"""Newton steps on the free rows of one working set: an active-set method.

It maximises F·δ − ½ δᵀKδ subject to Σδ = 0 and low ≤ β + δ ≤ high. Each step is of one of two
kinds, and ends at the first bound that it meets:

- Newton: level F on a basis of independent free rows.
- Entering: move the worst other row, and the basis so that F stays level on it. Where K is
  singular this direction has no curvature, and runs through the null space to a bound.
"""

import numpy as np

from smo.basis import Basis
from smo.cache import add_rows
from smo.dual import Dual
from smo.precision import EPS


def step_cost(size: int, basis_size: int) -> float:
    return 4e6 + 30.0 * (size + 2 * basis_size) * basis_size


def newton_steps(
    K: np.ndarray, part: Dual, scale: np.ndarray, goal: float, limit: int, budget: float
) -> int:
    """Update `part` until its violation is `goal`, or a limit is met; return the steps taken.

    Rounding moves K_ij by about eps × scale_i × scale_j.
    """
    basis = Basis(K, np.flatnonzero(part.free()))
    noise = EPS * np.abs(part.F)  # what this call's rounding may have done to F
    steps, level, j = 0, False, 0
    while steps < limit and budget > 0:
        if not len(basis.rows):
            basis.add(j)
        rows = basis.rows
        slopes = part.F - part.F[rows[0]]
        if level:
            can_move = np.where(slopes > 0, part.beta < part.high, part.beta > part.low)
            violations = np.abs(slopes) * can_move - noise - noise[rows[0]]
            j = int(violations.argmax())
            if not violations[j] > max(goal / 2, 2 * violations[rows].max()):
                break
            delta = np.sign(slopes[j]) * np.append(-basis.solve(basis.column(j), 1.0), 1.0)
            rows = np.append(rows, j)
        else:
            delta = basis.solve(slopes[rows], 0.0)
        sizes = np.abs(delta)
        delta[sizes.argmax()] -= delta.sum()

        # Slope and curvature come from K itself, so that a poor factor cannot lose ground.
        change = add_rows(K, rows, delta)
        slope, curvature, size = delta @ slopes[rows], delta @ change[rows], sizes @ scale[rows]
        flat = EPS * size * size / 4
        length = slope / max(curvature, flat) if slope > 0 and flat > 0 else 0.0
        length, blocked = _move(part, rows, delta, length)
        part.F -= length * change
        np.maximum(noise, EPS * length * size * scale, out=noise)

        if EPS * length * size * size > sizes.sum():  # F has lost even its first digit
            return steps + 1
        if blocked is None and not level:
            level = True
        elif blocked is None and length == 0:  # rounding has hidden the slope
            noise[j] += violations[j]
        elif blocked is None and curvature > flat:
            basis.add(j)
        elif blocked is not None and blocked < len(basis.rows):
            basis.remove(blocked)
        steps, budget = steps + 1, budget - step_cost(len(K), len(rows))
    return steps


def _move(
    part: Dual, rows: np.ndarray, delta: np.ndarray, length: float
) -> tuple[float, int | None]:
    """The ratio test: go along δ as far as `length`, or to a bound; say which row met it."""
    beta, bound = part.beta[rows], np.where(delta > 0, part.high[rows], part.low[rows])
    reach = np.divide(bound - beta, delta, out=np.full(len(rows), np.inf), where=delta != 0)
    first = int(reach.argmin())
    blocked = reach[first] < length
    length = min(length, reach[first])
    # A row that ends within rounding of its bound is put on it, and leaves no dust.
    part.beta[rows] = np.where(reach <= length * (1 + 8 * EPS), bound, beta + length * delta)
    return length, first if blocked else None
