"""Explain a wrong guess at the support vectors, by naming a point where the guess fails.

No message here holds a right value, so each message is also used as the hint. Here g is the list of
f(x) − b at the points.
"""

from collections.abc import Collection, Iterator

import numpy as np

from qp_svm.derivation.algebra import Real
from qp_svm.derivation.algebra.reals import ZERO
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.messages import Slip
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.trail import Trail, Vector
from qp_svm.derivation.setting import named
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.kernels import kernel_sum
from qp_svm.solving import solve_one

MAX_POINTS_SOLVED_AGAIN = 100
_MOST_SPREAD = 0.1  # rounding may explain this much difference between two support vectors' b
_ROUNDING = 1e-6


def in_alpha(key: Key, work: Work) -> Iterator[Slip]:
    """Explain an α that solves the equations of a guess, but breaks one of its inequalities."""
    trail = Trail(key, work)
    alpha, rows = trail.given["alpha"], trail.rows
    at_zero = {i for i in rows if not alpha[i].middle}
    at_cap = {i for i in rows if alpha[i].low <= key.cap[i] <= alpha[i].high}
    g = trail.g_from_alpha(alpha)
    by_row = trail.b_by_row(g)
    b = _common([by_row[i] for i in {*rows} - at_zero - at_cap] + trail.fixed_b())
    if b is None or at_zero == {*rows} or not trail.is_balanced(alpha):
        return
    yield from _outside_the_box(key, alpha, all(by_row[i].meets(b) for i in rows))
    margins = trail.functional_margins(g, b)
    start = "These $α$ solve the equations of your support vectors, but your $w$ leaves"
    if harm := _harm(margins, at_zero):
        yield Slip.plain("inside-margin", f"{start} {harm}. Try other support vectors.")
    if beyond := [i for i in at_cap if margins[i].low > 1]:
        harm = f"point {min(beyond) + 1} beyond the margin, although its $α$ is at $C$"
        yield Slip.plain("beyond-margin", f"{start} {harm}.")


def _common(bs: Vector) -> Real | None:
    """Return the interval that all these values of b share, or None if they disagree."""
    if not bs:
        return None
    low, high, middles = max(b.low for b in bs), min(b.high for b in bs), [b.middle for b in bs]
    return Real(low, high) if low <= high and max(middles) - min(middles) <= _MOST_SPREAD else None


def _outside_the_box(key: Key, alpha: Vector, is_unconstrained: bool) -> Iterator[Slip]:
    what, edges = "the dual's minimum along one edge, past its end", "the other edges"
    if is_unconstrained:
        what, edges = "the unconstrained minimum of the dual", "the edges"
    held = "0 or at $C$" if key.setting.capped else "0"
    faults = [(i, "negative") for i, a in enumerate(alpha) if a.high < 0]
    faults += [(i, "above $C$") for i, a in enumerate(alpha) if a.low > key.cap[i]]
    for i, fault in faults[:1]:
        yield Slip.plain(
            "box",
            f"That is {what}, but ${named('α', i)}$ is {fault}. Now try {edges}, where an $α_i$ "
            f"is held at {held}.",
        )


def in_line(key: Key, work: Work, step: str) -> Iterator[Slip]:
    """Explain a w and a b that break a constraint, or that do not give the widest margin."""
    trail, setting = Trail(key, work), key.setting
    if "w" not in trail.given:
        return
    g, held = trail.g_from_w(), _without_slack(trail)
    if "b" not in trail.given and not setting.no_b:
        yield from _for_any_b(g, held, setting.y)
        return
    (b,) = trail.given.get("b", [ZERO])
    margins = trail.functional_margins(g, b)
    if harm := _harm(margins, held):
        subject = {"w": "With your $b$, your $w$", "b": "With your $w$, your $b$"}[step]
        if "b" not in trail.given:
            subject = "Your $w$"
        though = "" if setting.hard else ", although you do not make it a support vector"
        yield Slip.plain("inside-margin", f"{subject} leaves {harm}{though}.")
    elif step == "w" and setting.hard and not setting.penalised:
        is_feasible = min(margins[i].middle for i in held) >= 1 - _ROUNDING
        norm_squared = sum(w_k.middle**2 for w_k in trail.given["w"])
        if is_feasible and norm_squared > (key.truth.w_norm * (1 + _ROUNDING)) ** 2:
            text = "Your $w$ keeps every point out of the margin, but the margin can be wider."
            yield Slip.plain("not-widest", text)


def _without_slack(trail: Trail) -> list[int]:
    """Return the rows that must have y f(x) ≥ 1. A soft margin's support vectors need not."""
    if trail.setting.hard:
        return trail.rows
    if trail.alpha:
        return [i for i in trail.rows if not trail.alpha[i].middle]
    support = trail.work.support
    return [i for i in trail.rows if i not in support] if support else []


def _for_any_b(g: Vector, held: list[int], y: list[int]) -> Iterator[Slip]:
    """Explain a w that no b can mend: g at a +1 point must be at least 2 above g at a −1 point."""
    positive, negative = ([i for i in held if y[i] == sign] for sign in (1, -1))
    if positive and negative:
        i, j = min(positive, key=lambda i: g[i].high), max(negative, key=lambda j: g[j].low)
        if g[i].high - g[j].low < 2:
            points = f"point {min(i, j) + 1} or point {max(i, j) + 1}"
            text = f"Whatever $b$ is, your $w$ leaves {points} inside the margin."
            yield Slip.plain("inside-margin", text)


def in_support(key: Key, rows: Collection[int]) -> Iterator[Slip]:
    """Solve with only the student's support vectors, and name another point where that fails."""
    problem, chosen = key.truth.problem, sorted(rows)
    if problem.n_rows > MAX_POINTS_SOLVED_AGAIN:
        return
    if problem.intercept == "free" and len(set(problem.y[chosen])) == 1:
        yield Slip.plain("one-class", "Those are all of one class, and $Σ_i α_i y_i$ must be 0.")
    try:
        own = solve_one(problem.take(chosen))
    except (BadInput, SolverFailed):
        return
    coef = np.zeros(problem.n_rows)
    coef[chosen] = own.dual_coef
    # Compute each point's largest y f(x) over all optimal b.
    b_low, b_high = own.b_interval
    best = problem.y * (kernel_sum(problem, coef) + np.where(problem.y > 0, b_high, b_low))
    margins = [Real.around(margin, _ROUNDING) for margin in np.nan_to_num(best).tolist()]
    if harm := _harm(margins, [i for i in key.setting.rows if i not in rows]):
        yield Slip.plain("inside-margin", f"Solved from those points alone, $w$ leaves {harm}.")


def _harm(margins: Vector, held: Collection[int]) -> str:
    """Describe the point in `held` that is furthest below y f(x) = 1. Return "" if none is."""
    worst = min(sorted(held), key=lambda i: margins[i].high, default=None)
    if worst is None or margins[worst].high >= 1:
        return ""
    where = "on the wrong side of the boundary" if margins[worst].high < 0 else "inside the margin"
    return f"point {worst + 1} {where}"
