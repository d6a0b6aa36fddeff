"""A search for problems whose matrix Q is too large to store.

Each "round" optimises a few thousand variables (the working set) and holds the others. A good start
needs one or two rounds, and a poor start needs many. The proof trusts nothing from this search.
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

# Each round takes this many of the variables that violate the KKT conditions most.
VIOLATORS = 1024
MOST_FREE = 3500  # A round may also take this many free variables. Its part of Q then needs 160 MB.
STEPS_PER_VARIABLE = 4
# The most work in one round for the active-set method, which is used when SMO steps are too slow.
ROUND_FLOPS = 2e10
PATIENCE = 12  # Stop after this many rounds in a row without progress.
MAX_ROUNDS = 500  # The limit is this, plus 20 rounds for every VIOLATORS variables.

log = logging.getLogger("qp_svm")


def violation(form: StandardForm, beta: Floats, gradient: Floats) -> float:
    """Return the KKT violation: the fastest rate at which a step could raise the objective.

    It is at most 0 at the optimum.
    """
    return max(map(np.max, _rates(form, beta, gradient)))


def _rates(form: StandardForm, beta: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """Return how fast the objective can grow if each β_k is raised, and if it is lowered."""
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
    """Return a better β, whose KKT violation is at most `noise` if the search can reach that."""
    beta, gradient, least, idle = beta.copy(), gradient.copy(), np.inf, 0
    # `slow`: most of the variables that moved are free, so the next round includes all the free
    # ones. `stuck`: SMO steps did not halve the violation, so the next round also uses the
    # active-set method.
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
    """Choose the variables for one round: those that violate the KKT conditions most.

    We take equally many from each equality and each direction. `with_free` adds the variables that
    are strictly inside their bounds.
    """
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
    """The smaller problem in which only the variables k can change.

    Its gradient is computed as (the given gradient) − Q × (the change in β). So it stays as
    accurate as the given gradient.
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
        self.left = 0.0  # The KKT violation that remains after the SMO steps.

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
                # Otherwise the loss is squared: an optimum exists, but its term d is too small for
                # float64.
                if self.form.is_hard:
                    raise
        return beta

    def _pair_steps(self, enough: float) -> Floats:
        """Run SMO steps until the KKT violation is at most `enough`, or the steps run out.

        The second variable of each pair is chosen by the second-order rule. If the dual has no
        equality, each step changes only one variable.
        """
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
