"""A search for problems too large to hold Q: solve for a few thousand variables at a time.

A good start takes a round or two, and a poor one many. Nothing here is trusted by the proof.
"""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from qp_svm.data.arrays import EPSILON, Floats, Indices
from qp_svm.formulations import StandardForm
from qp_svm.kernels import gram, kernel_sum
from qp_svm.problem import Problem
from qp_svm.search.active_set import ActiveSet, Unbounded
from qp_svm.search.floating import FloatArithmetic

VIOLATORS = 1024  # in each round
MOST_FREE = 3500  # that join them; Q then takes 160 MB
STEPS_PER_VARIABLE = 4
ROUND_FLOPS = 2e10  # for the active-set method, where pair steps are not enough
PATIENCE = 12  # rounds that gain nothing
MAX_ROUNDS = 500  # and 20 for every VIOLATORS variables

log = logging.getLogger("qp_svm")


def violation(form: StandardForm, beta: Floats, gradient: Floats) -> float:
    """The best rate of gain from any step. At the optimum it is at most 0."""
    return max(map(np.max, _rates(form, beta, gradient)))


def _rates(form: StandardForm, beta: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """For each variable, the best rate of gain from a step that raises it; and that lowers it."""
    can_rise, can_fall = form.movable(beta)
    up, down = np.where(can_rise, gradient, -np.inf), np.where(can_fall, gradient, np.inf)
    if not form.sums:
        return up, -down
    highest, lowest = (
        [pick(v[k]) for k in form.members] for pick, v in ((np.max, up), (np.min, down))
    )
    return up - form.at_each_variable(lowest), form.at_each_variable(highest) - down


def improve(
    problem: Problem, form: StandardForm, beta: Floats, gradient: Floats, noise: float
) -> Floats:
    """β with its violation brought down to `noise`, or as far as it will go."""
    beta, gradient, least, idle = beta.copy(), gradient.copy(), np.inf, 0
    # Once most of the variables that move are free, all the free ones must move together; and
    # once pair steps fail to halve the violation, the active-set method takes over from them.
    slow = stuck = False
    for round_ in range(1, MAX_ROUNDS + 20 * len(form) // VIOLATORS):
        rises, falls = _rates(form, beta, gradient)
        worst = max(rises.max(), falls.max())
        if worst <= noise or idle > PATIENCE:
            break
        log.info(f"searching: round {round_}, violation {worst:.1e}")
        k = _working_set(form, beta, rises, falls, with_free=slow)
        local = _Local(problem, form, k, beta[k], gradient[k], noise)
        try:
            moved = local.solve(max(worst / (1000 if slow else 10), noise), thoroughly=stuck)
        except Unbounded as unbounded:
            ray = np.zeros(len(form))
            ray[k] = unbounded.ray
            raise Unbounded(beta, ray) from None
        change = np.zeros(len(form))
        change[k], beta[k] = moved - beta[k], moved
        before = gradient[k]
        gradient -= form.Q_times(change, kernel_sum(problem, form.by_row(change, problem.n_rows)))
        gain = change[k] @ (before + gradient[k]) / 2
        has_gained = gain > EPSILON * abs(beta @ (form.p + gradient)) or worst < least / 2
        idle, least = 0 if has_gained else idle + 1, min(least, worst)
        slow = local.form.is_free(moved)[change[k] != 0].sum() * 2 > np.count_nonzero(change)
        stuck = local.left > worst / 2
        slow = slow or stuck
    return beta


def _working_set(
    form: StandardForm, beta: Floats, rises: Floats, falls: Floats, with_free: bool
) -> Indices:
    """The worst violators of each group in each direction, and perhaps the free variables."""
    groups = form.members or [np.arange(len(form))]
    count = VIOLATORS // (2 * len(groups))
    chosen = [k[_largest(rates[k], count)] for k in groups for rates in (rises, falls)]
    if with_free:
        free = np.flatnonzero(form.is_free(beta))
        chosen.append(free[_largest(np.maximum(rises, falls)[free], MOST_FREE)])
    return np.unique(np.concatenate(chosen))


def _largest(values: Floats, count: int) -> Indices:
    return np.argpartition(-values, count)[:count] if count < len(values) else np.argsort(values)


class _Local(FloatArithmetic):
    """The problem in the variables k, with the others held.

    Its gradient is the one given, less Q times the change: so it is as accurate as that one.
    """

    def __init__(
        self,
        problem: Problem,
        form: StandardForm,
        k: Indices,
        beta: Floats,
        gradient: Floats,
        noise: float,
    ) -> None:
        d, rows = None if form.d is None else form.d[k], form.rows[k]
        self.rows = np.arange(len(k))
        self.form = replace(
            form, rows=self.rows, sign=form.sign[k], p=form.p[k], cap=form.cap[k], d=d
        )
        self.K = gram(problem, problem.X[rows], rows)
        self.lengths = np.sqrt(np.abs(self.K.diagonal()) + form.c)
        self._start, self._gradient, self._noise = beta, gradient, noise
        self._face, self._flops, self.max_flops = None, 0.0, ROUND_FLOPS
        self.left = 0.0  # the violation that the pair steps ended on

    def gradient(self, beta: Floats) -> Floats:
        return self._gradient - self.Q_times(beta - self._start)

    def noise(self, beta: Floats) -> float:
        return self._noise + 4 * EPSILON * self.lengths.max() * (
            np.abs(beta - self._start) @ self.lengths
        )

    def can_hold(self, beta: Floats) -> bool:
        return not self.form.is_hard or super().noise(beta) < 0.5

    def solve(self, enough: float, thoroughly: bool) -> Floats:
        beta = self._pair_steps(enough)
        if thoroughly and self.form.is_free(beta).sum() <= MOST_FREE:
            try:
                return ActiveSet(self, beta).optimise()
            except Unbounded:
                if self.form.is_hard:  # else there is a d, too small for float64 to see
                    raise
        return beta

    def _pair_steps(self, enough: float) -> Floats:
        """SMO with the second-order choice of partner; single steps where no sum is fixed."""
        form, K, beta, gradient = self.form, self.K, self._start.copy(), self._gradient.copy()
        assert K is not None
        low, high = np.minimum(form.sign * form.upper, 0), np.maximum(form.sign * form.upper, 0)
        d = np.zeros(len(beta)) if form.d is None else form.d
        diagonal = K.diagonal() + d
        least_curvature = EPSILON * (np.abs(diagonal).max() + form.c) + 1e-300
        outside = [np.where(form.group == g, 0, np.inf) for g in range(len(form.sums))]
        for _ in range(STEPS_PER_VARIABLE * len(beta)):
            up, down = (
                np.where(beta < high, gradient, -np.inf),
                np.where(beta > low, gradient, np.inf),
            )
            if form.sums:
                by_group = [(up - mask, down + mask) for mask in outside]
                up, down = max(by_group, key=lambda rates: rates[0].max() - rates[1].min())
                i = up.argmax()
                rates = np.maximum(up[i] - down, 0)
                curvatures = np.maximum(diagonal[i] + diagonal - 2 * K[i], least_curvature)
                j = (rates * rates / curvatures).argmax()
                rate, curvature, moves = rates[j], curvatures[j], [(i, 1), (j, -1)]
            else:
                rates = np.maximum(up, -down)
                i = rates.argmax()
                rate, curvature = rates[i], max(diagonal[i] + form.c, least_curvature)
                moves = [(i, 1 if gradient[i] > 0 else -1)]
            self.left = rates.max()
            if not self.left > enough:
                break
            ends = [high[n] if way > 0 else low[n] for n, way in moves]
            rooms = [abs(end - beta[n]) for end, (n, _) in zip(ends, moves, strict=True)]
            step = min(rate / curvature, *rooms)
            for (n, way), end, room in zip(moves, ends, rooms, strict=True):
                old = beta[n]
                beta[n] = end if step == room else min(max(old + way * step, low[n]), high[n])
                gradient -= (beta[n] - old) * (K[n] + form.c if form.c else K[n])
                gradient[n] -= (beta[n] - old) * d[n]
        return beta
