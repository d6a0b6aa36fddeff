"""Build the standard forms of many pairs of classes at once, with no Python loop over the pairs.

`CSVC` and `NuSVC` explain the forms. They also raise the error for a pair with an infeasible ν.
"""

from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.dual import Point, bring_groups_to
from smo.core.small import Forms, Outcome
from smo.formulations import ADAPTERS
from smo.formulations.adapter import bounds
from smo.formulations.given_start import rescaled
from smo.inputs import Inputs


class Classes:
    """The rows with a weight above 0, sorted by class, and the list of all pairs of classes."""

    def __init__(self, inputs: Inputs) -> None:
        places, count = inputs.y.astype(np.intp), len(inputs.classes)
        weighted = inputs.upper.nonzero()[0]
        self.rows = weighted[np.argsort(places[weighted], kind="stable")]
        self.sizes = np.bincount(places[weighted], minlength=count)
        self.starts = self.sizes.cumsum() - self.sizes
        self.weights = np.bincount(places, inputs.upper, count)
        self.earlier, self.later = pairs_of(count)

    def members(self, place: int) -> Array:
        return self.rows[self.starts[place] : self.starts[place] + self.sizes[place]]


def pairs_of(count: int) -> tuple[Array, Array]:
    """Return two arrays: the first class and the second class of each pair."""
    places = np.arange(count)
    earlier, later = (places[:, None] < places).nonzero()
    return earlier, later


class Read(NamedTuple):
    """Each pair's b and scale, where f(x) = Σ β_k K(x_k, x) / scale + b."""

    b: Array
    scale: Array
    is_rho: bool  # whether `scale` is the ρ of a ν-SVC


class PairForms:
    """A pair's variables are in this order: its later class, its earlier class, any spare one."""

    def __init__(
        self, inputs: Inputs, classes: Classes, pairs: Array, alpha: Array | None, most_unit: float
    ) -> None:
        self._svm = svm = inputs.svm
        self._is_nu, has_spare = ADAPTERS[svm.name].n_groups == 2, svm.intercept != "free"
        both = np.stack([classes.later[pairs], classes.earlier[pairs]], axis=1)
        lengths, firsts = classes.sizes[both], classes.starts[both]
        # The spare variable needs a row index, but its kernel values are never used.
        if has_spare:
            lengths = np.column_stack([lengths, np.ones(len(pairs), int)])
            firsts = np.column_stack([firsts, firsts[:, 0]])
        stops, self.lengths = lengths.cumsum().reshape(lengths.shape), lengths.sum(axis=1)
        shifts = (firsts - (stops - lengths)).repeat(lengths.ravel())
        rows = classes.rows[shifts + np.arange(len(shifts))]
        signs = np.tile([1.0, -1.0, 0.0][: lengths.shape[1]], len(pairs))
        self.sign = signs.repeat(lengths.ravel())
        split = stops[:, 0 if self._is_nu else -1]
        ends = np.stack([stops[:, -1] - self.lengths, split, stops[:, -1]], axis=1)

        C, is_hard = inputs.upper[rows], bool(np.isinf(classes.weights.max()))
        low, high, d = bounds(self.sign, C, svm.loss == "squared-hinge" and not is_hard)
        d = np.zeros(len(rows)) if d is None else d
        if has_spare:
            spare = ends[:, 2] - 1
            low[spare], high[spare], d[spare] = -np.inf, np.inf, svm.constant_feature**2
        p, sums = self._linear_part(classes.weights[both])
        point = Point(np.empty(len(rows)), np.zeros(len(rows)), low, high)
        unit = ADAPTERS[svm.name].unit_kind
        largest_unit = most_unit if self._is_nu else min(most_unit, 1.0)
        self.forms = Forms(ends, sums, rows, p, d, point, has_spare, int(unit), largest_unit)
        if alpha is not None:
            self._start_from(alpha[pairs.repeat(self.lengths), rows])
        if self._is_nu or (alpha is not None and not has_spare):
            bring_groups_to(point, ends, sums)

    def read_out(self, outcome: Outcome) -> Read:
        plus, minus = outcome.levels
        if self._is_nu:  # `outcome.unit` is ρ with an upper limit, so compute ρ again
            gradient, beta, _, _ = self.forms.point
            w_squared = -np.add.reduceat(beta * gradient, self.forms.ends[:, 0])
            rho = np.maximum(minus - plus, w_squared / self.forms.sums[:, 0]) / 2
            rho = np.where(outcome.proved, rho, 1)
            return Read((plus + minus) / 2 / rho, rho, True)
        if self.forms.has_spare:
            plus = self.forms.point.gradient[self.forms.ends[:, 2] - 1]
        return Read(plus + self._offsets, np.ones(len(plus)), False)

    def _linear_part(self, weights: Array) -> tuple[Array, Array]:
        """Return p, and each group's Σβ. `weights` has the total C of each pair's two classes."""
        sums, self._offsets = np.zeros(weights.shape), np.zeros(len(weights))
        if self._is_nu:
            half = np.minimum(self._svm.nu * weights.sum(axis=1) / 2, weights.min(axis=1))
            return np.zeros(len(self.sign)), half[:, None] * [1, -1]
        if self._svm.intercept == "free":
            self._offsets = np.where(weights[:, 0] > weights[:, 1], 1.0, -1.0)
        return self.sign - self._offsets.repeat(self.lengths), sums

    def _start_from(self, alpha: Array) -> None:
        (_, beta, low, high), ends = self.forms.point, self.forms.ends
        beta[:] = np.clip(self.sign * rescaled(alpha, high - low, ends[:, 0]), low, high)
        if self.forms.has_spare:
            beta[ends[:, 2] - 1] = -np.add.reduceat(beta, ends[:, 0])


def are_feasible(inputs: Inputs, classes: Classes) -> Array:
    """Return for each pair whether ν is feasible: the smaller class must be able to hold νn/2."""
    earlier, later = classes.weights[classes.earlier], classes.weights[classes.later]
    if ADAPTERS[inputs.svm.name].n_groups == 1:
        return np.ones(len(earlier), bool)
    slack = 1 + tuning.FEW_ROUNDINGS * tuning.EPS
    return inputs.svm.nu * (earlier + later) <= 2 * np.minimum(earlier, later) * slack
