"""Show how to find a C-SVC's α by hand.

First minimise the dual with no bounds on α. If that breaks a bound, try each edge of the feasible
region, or guess the support vectors and correct the guess.

Everything is computed in fractions. A kernel value that is a float is taken as exact, and the
working is then shown only if it reaches the α of the reference solution.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations, dropwhile
from typing import Any

import numpy as np
from flint import fmpq_mat

from qp_svm.data.arrays import Objects
from qp_svm.data.rationals import fraction, rationals
from qp_svm.derivation.duality import MOST_ROWS_ELIMINATED, elimination, quadratic
from qp_svm.derivation.setting import Setting, named
from qp_svm.display import Block, Formula, Inline, Math, Table, prose, say
from qp_svm.display.numbers import cell, number, numbers, points_text, total
from qp_svm.display.values import Values
from qp_svm.formulations import StandardForm
from qp_svm.search.active_set import Unbounded
from qp_svm.search.matrix import Trial, trials

MOST_ROWS_GUESSED = 8
_AGREEMENT = 1e-8  # the allowed error, relative to the largest α; too small to show on the page
_BY_HAND = (
    "To solve by hand, guess which case each point is in. Solve the equations of those cases, and "
    "then check the inequalities."
)
_ON_AN_EDGE = (
    "Along some line this $D$ keeps falling, so only the bounds on $α$ can stop it. The optimum "
    "therefore has some $α_i$ at a bound."
)


class SmallDual:
    """The dual, D = ½ αᵀHα − Σα, for the points `rows`. Its variable k is the α of rows[k]."""

    def __init__(self, s: Setting, rows: list[int]) -> None:
        self.s, self.rows, self.y = s, rows, np.array(s.y)[rows]
        self.H = np.array([list(map(Fraction, row)) for row in s.hessian(rows)], dtype=object)
        prices = s.problem.exact.upper
        self.upper: list[Any] = [prices[i] if s.capped else math.inf for i in rows]

    @cached_property
    def trials(self) -> list[Trial]:
        """Each guess that the active-set method tries, starting from the nearest points.

        Raises `Unbounded` if D has no minimum.
        """
        s, y, n = self.s, self.y, len(self.y)
        Q = np.outer(y, y) * self.H
        # Compute squared distances from the origin. With a free b, compute them between points with
        # different labels instead.
        distances: dict[tuple[int, ...], Fraction] = {(i,): Q[i, i] for i in range(n)}
        if s.free_b:
            pairs = ((i, j) for i, j in combinations(range(n), 2) if y[i] != y[j])
            distances = {(i, j): Q[i, i] + Q[j, j] - 2 * Q[i, j] for i, j in pairs}
        # At distance 0 the equations would have no solution.
        first = min(distances, key=lambda points: distances[points] or math.inf)
        caps = rationals(self.upper if s.capped else [1] * n)
        sums = tuple(rationals([0] if s.free_b else []))
        form = StandardForm(np.arange(n), y, rationals(y.tolist()), caps, s.capped, sums)
        return trials(form, rationals(Q.flat).reshape(n, n), first)

    def alpha(self, beta: Objects) -> Objects:
        return np.array(list(map(fraction, beta)), dtype=object) * self.y

    @property
    def optimum(self) -> Objects:
        return self.alpha(self.trials[-1].after)

    def value(self, alpha: Objects) -> Fraction:
        return alpha @ self.H @ alpha / 2 - alpha.sum()

    def name(self, k: int) -> str:
        return named("α", self.rows[k])

    def points(self, variables: Any) -> str:
        return points_text(self.rows[k] for k in variables)

    def text(self, alpha: Objects) -> str:
        """Write α for all the points, with 0 for each point that is not in `rows`."""
        given = dict(zip(self.rows, alpha, strict=True))
        return numbers([given.get(i, 0) for i in range(len(self.s.y))])

    def faults(self, alpha: Objects, variables: Any) -> str:
        """Describe the α among `variables` that break a bound, such as "$α_2 < 0$"."""
        signs = {k: "< 0" if alpha[k] < 0 else f"> {self.s.C}" for k in variables}
        outside = [k for k in variables if not 0 <= alpha[k] <= self.upper[k]]
        return " and ".join(f"${self.name(k)} {signs[k]}$" for k in outside)


class Route:
    """The working for α. `by_calculus` is shown before the KKT cases, and `by_guessing` after."""

    def __init__(self, s: Setting, v: Values) -> None:
        self.by_calculus: list[Block] = []
        self.by_guessing: list[Block] = [say(_BY_HAND)]
        if len(s.rows) > MOST_ROWS_GUESSED or not s.few_rows or not s.is_c_svc:
            return
        dual = SmallDual(s, s.rows)
        try:
            error = np.abs(dual.optimum.astype(float) - v.truth.alpha[s.rows]).max()
        except Unbounded:
            return
        if not (v.truth.exact or error <= _AGREEMENT * v.truth.alpha.max()):
            return
        if len(s.rows) <= MOST_ROWS_ELIMINATED:
            M = elimination(s)
            is_stationary = not any(M.T @ (dual.H @ dual.optimum - 1))
            self.by_calculus = list(_unconstrained(dual, M, is_stationary))
            if not is_stationary and M.shape[1] <= 2:
                self.by_calculus = self.by_calculus or [say(_ON_AN_EDGE)]
                self.by_calculus += _edges(dual, M)
            if is_stationary or M.shape[1] <= 2:
                self.by_guessing = []
                return
        self.by_guessing = list(_guesses(dual))


def _unconstrained(dual: SmallDual, M: Objects, is_stationary: bool) -> Iterator[Block]:
    """Minimise D with no bounds on α. Yield nothing if there is no such minimum.

    `is_stationary` says whether every derivative of D is 0 at the optimum.
    """
    A, p, m = M.T @ dual.H @ M, M.sum(axis=0), M.shape[1]
    system = rationals(np.column_stack([A, p]).flat).tolist()
    echelon, rank = fmpq_mat(m, m + 1, system).rref()
    rows = np.array(echelon.tolist(), dtype=object)[:rank]
    if rank and not any(rows[-1, :-1]):  # the last equation reads 0 = 1
        return
    names = list(map(dual.name, range(m)))
    slopes = [total([*zip(A[k], names, strict=True), (-p[k], "")]) for k in range(m)]
    yield say("First ignore the bounds on $α$, and set each derivative of $D$ to 0:")
    yield Formula(
        "\n".join(f"{{∂D}}/{{∂{a}}} = {d} = 0" for a, d in zip(names, slopes, strict=True))
    )
    if rank < m and is_stationary:
        outcome = (
            f"These have many solutions. One within the bounds is $α = {dual.text(dual.optimum)}$."
        )
    elif rank < m:
        outcome = "These have many solutions, but none within the bounds."
    else:
        alpha = M @ np.array(list(map(fraction, rows[:, -1])), dtype=object)
        faults = dual.faults(alpha, range(len(alpha)))
        verdict = f"but it has {faults}" if faults else "and it is within the bounds"
        outcome = f"The unconstrained minimum is $α = {dual.text(alpha)}$, {verdict}."
    so = "So it is an optimum." if is_stationary else "So the optimum has some $α_i$ at a bound."
    yield say(f"{outcome} {so}")


def _edges(dual: SmallDual, M: Objects) -> Iterator[Block]:
    """Minimise D along each edge of the feasible region, which is a segment or a polygon."""
    if M.shape[1] == 1:
        yield say(f"$D$ falls all the way to the upper bound, $α = {dual.text(dual.optimum)}$.")
        return
    rows: list[list[Inline]] = []
    values = {}
    for k, bound in (
        (k, end) for k, C in enumerate(dual.upper) for end in (0, C) if end < math.inf
    ):
        # On the edge (Ma)_k = bound, α = start + t × along, where t is the variable a_free.
        free, tied = (0, 1) if M[k, 1] else (1, 0)
        start = M[:, tied] * Fraction(bound) / M[k, tied]
        along = M[:, free] - M[:, tied] * Fraction(M[k, free], M[k, tied])
        low, high = _within_bounds(dual, start, along)
        if low >= high:  # this line misses the polygon, or touches only a corner
            continue
        curvature, fall = along @ dual.H @ along, along.sum() - start @ dual.H @ along
        lower_end = high if fall > 0 else low  # the best end, if D is linear in t
        best = fall / curvature if curvature else lower_end
        alpha = start + along * min(max(best, low), high)
        edge = f"{dual.name(k)} = {number(bound)}"
        D = quadratic([dual.rows[free]], np.array([[curvature]]), [fall], dual.value(start))
        values[edge] = dual.value(alpha)
        rows.append([Math(edge), Math(D), Math(dual.text(alpha)), cell(values[edge])])
    least = min(values.values())
    where = " and ".join(f"${edge}$" for edge, value in values.items() if value == least)
    yield say("Try each edge of the feasible region. Along an edge, $D$ has one variable:")
    yield Table(list(map(prose, ["edge", "$D$", "best $α$", "least $D$"])), rows, "lllr")
    yield say(f"The least of these is $D = {number(least)}$, where {where}.")


def _within_bounds(dual: SmallDual, start: Objects, along: Objects) -> tuple[Any, Any]:
    """Return the least and greatest t for which start + t × along meets the bounds on α."""
    ends = [
        sorted([-alpha / rate, (C - alpha) / rate])
        for alpha, rate, C in zip(start, along, dual.upper, strict=True)
        if rate
    ]
    return max(low for low, _ in ends), min(high for _, high in ends)


def _guesses(dual: SmallDual) -> Iterator[Block]:
    s = dual.s
    start = "the point nearest to the origin (but not at it)"
    if s.free_b:
        start = "the nearest pair of distinct points with different labels"
    advice = f"A good first guess at the support vectors is {start}. "
    shown = list(dropwhile(lambda trial: trial.optimum is None, dual.trials))
    if len(shown) < len(dual.trials):  # the first guess could not be solved, so do not advise it
        advice = ""
    yield say(
        f"{_BY_HAND} {advice}If a check fails, change the case of the point that fails it, and "
        "solve again:"
    )
    rows: list[list[Inline]] = []
    for trial in shown:
        held = np.flatnonzero((trial.before != 0) & ~trial.face)
        cases = [dual.points(np.flatnonzero(trial.face))]
        if s.capped:
            cases.append(dual.points(held))
        alpha = "none" if trial.optimum is None else Math(dual.text(dual.alpha(trial.optimum)))
        rows.append([*cases, alpha, prose(_verdict(dual, trial))])
    header = [f"${s.free()}$", f"$α_i = {s.C}$"] if s.capped else [f"${s.free()}$"]
    header += ["solution $α$", "check"]
    yield Table(list(map(prose, header)), rows, "llll")


def _verdict(dual: SmallDual, trial: Trial) -> str:
    alpha = dual.alpha(trial.after)
    if trial.stopped:
        ends = (f"${dual.name(k)} = {dual.s.C if alpha[k] else 0}$" for k in trial.stopped)
        fault = "The equations cannot all hold"
        if trial.optimum is not None:
            fault = dual.faults(dual.alpha(trial.optimum), range(len(alpha)))
        return f"{fault}. Next, fix {' and '.join(ends)}."
    if not trial.released:
        return "Every condition holds."
    if len(trial.released) > 1:
        both = dual.points(sorted(trial.released))
        return f"No $b$ meets the conditions of both {both}. Next, solve for their $α$ too."
    # y f(x) − 1 is the derivative of D, plus y b if b is free. That b is found from a free point,
    # where y f(x) − 1 = 0.
    (k,), beyond = trial.released, dual.H @ alpha - 1
    if dual.s.free_b:
        beyond = beyond - dual.y * (dual.y * beyond)[trial.face][0]
    margin = f"{number(1 + beyond[k])} {'>' if alpha[k] else '<'} 1"
    return (
        f"Point {dual.rows[k] + 1} has $y f(x) = {margin}$. Next, solve for ${dual.name(k)}$ too."
    )
