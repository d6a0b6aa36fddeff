"""The step that both algorithms share: maximise the dual objective over α_i and α_j.

    L ≤ α_j ≤ H keeps both in their boxes, while y_i α_i + y_j α_j stays as it is
    η   = K_ii + K_jj − 2 K_ij
    α_j ← clip(α_j + y_j (E_i − E_j) / η, L, H)
    α_i ← α_i − y_i y_j Δα_j
    b_1 = b − E_i − y_i Δα_i K_ii − y_j Δα_j K_ij
    b_2 = b − E_j − y_i Δα_i K_ij − y_j Δα_j K_jj
    b   ← b_1 if 0 < α_i < C, else b_2 if 0 < α_j < C, else (b_1 + b_2) / 2

Some notes define η with the opposite sign, and subtract. The step is the same.
"""

import math
from dataclasses import dataclass

from smo.textbook.state import Number, State
from smo.tuning import FEW_ROUNDINGS


@dataclass(frozen=True)
class Step:
    """Every number in one step, named as in the formulas above."""

    i: int
    j: int
    E_i: Number
    E_j: Number
    L: Number
    H: Number
    eta: Number
    alpha_j_old: Number
    alpha_j_unclipped: Number | None  # None where η ≤ 0
    alpha_j: Number
    alpha_i_old: Number
    alpha_i: Number
    b1: Number
    b2: Number
    b: Number

    @property
    def moved(self) -> bool:
        return bool(self.alpha_i != self.alpha_i_old or self.alpha_j != self.alpha_j_old)


class Unbounded(ArithmeticError):
    """The dual objective grows without limit when the pair of rows in `args` moves."""


def pair_step(state: State, i: int, j: int) -> Step:
    """Take the step. If α cannot move, the state is left as it was, b included."""
    y, C, E, b = state.y, state.C, state.E, state.b
    K_i, K_j = state.K(i), state.K(j)
    old_i, old_j = state.alpha[i], state.alpha[j]
    zero = old_j * 0  # of the same type

    if y[i] != y[j]:
        L, H = max(zero, old_j - old_i), min(C[j], C[i] + old_j - old_i)
    else:
        L, H = max(zero, old_i + old_j - C[i]), min(C[j], old_i + old_j)

    # Moving α_j by t raises the objective by slope · t − ½ η t².
    slope = y[j] * (E[i] - E[j])
    eta = K_i[i] + K_j[j] - 2 * K_i[j]
    if eta > 0:
        unclipped = old_j + slope / eta
        new_j = min(max(unclipped, L), H)
    else:
        # With η ≤ 0, as for two equal points, the best α_j is L or H. Do not skip this pair.
        unclipped = None
        ends = [end for end in (old_j, L, H) if end < math.inf]
        new_j = max(ends, key=lambda end: (end - old_j) * (slope - eta * (end - old_j) / 2))
        if math.isinf(H) and (slope > 0 or eta < 0):
            new_j = H
    if new_j == math.inf:
        raise Unbounded(i, j)

    # α_i always makes the matching move, however small, so that Σ α y stays 0.
    new_i = old_i - y[i] * y[j] * (new_j - old_j)
    rounding = FEW_ROUNDINGS * state.epsilon * max(old_i, old_j, new_i, new_j)
    new_i, new_j = _snap(new_i, C[i], rounding), _snap(new_j, C[j], rounding)

    move_i, move_j = y[i] * (new_i - old_i), y[j] * (new_j - old_j)
    b1 = b - E[i] - move_i * K_i[i] - move_j * K_i[j]
    b2 = b - E[j] - move_i * K_i[j] - move_j * K_j[j]
    if move_i or move_j:
        state.b = b1 if 0 < new_i < C[i] else b2 if 0 < new_j < C[j] else (b1 + b2) / 2
        state.alpha[i], state.alpha[j] = new_i, new_j
        state.E = E + move_i * K_i + move_j * K_j + (state.b - b)
    return Step(i, j, E[i], E[j], L, H, eta, old_j, unclipped, new_j, old_i, new_i, b1, b2, state.b)


def _snap(alpha: Number, C: Number, rounding: Number) -> Number:
    """Return 0 or C if α is within rounding of it. Otherwise the row would count as free."""
    if alpha > rounding and alpha < C - rounding:
        return alpha
    return C if alpha > C / 2 else abs(alpha * 0)
