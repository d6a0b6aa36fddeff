"""ε-SVR and ν-SVR."""

import math

import numpy as np

from smo.aliases import Array
from smo.core.dual import Dual
from smo.core.form import Form
from smo.errors import Status
from smo.formulations.adapter import Formulation, Readout


class EpsilonSVR(Formulation):
    """Minimise ½‖w‖² + Σ C_i ξ_i subject to |y_i − f(x_i)| ≤ ε + ξ_i.

    Each row has two variables: α_i for lying above the tube, with p = y_i − ε, and after all of
    those α*_i for lying below it, with p = y_i + ε. Its coefficient is α_i − α*_i.
    """

    def alpha_signs(self) -> Array:
        return np.repeat([1.0, -1.0], len(self.task.y))

    def variables(self) -> Array:
        rows = super().variables()
        return np.concatenate([rows, rows + len(self.task.y)])

    def state(self) -> Form:
        p = self._centred_targets() - self.sign * self.task.svm.epsilon
        if self.task.svm.intercept == "free" and not self.task.is_hard:
            p -= self._offset(0, p, self.C[self.sign > 0].sum(), self.C)
        return self._form(p)

    def read_out(self, dual: Dual, levels: list[float], status: Status) -> Readout:
        return super().read_out(dual, levels, status)._replace(epsilon=self.task.svm.epsilon)

    def _centred_targets(self) -> Array:
        y = self.task.y[self.task.upper > 0]  # equal rows are not merged here
        centre = float(np.median(y)) if self.task.svm.intercept == "free" else 0.0
        self.offsets = [centre] * self.n_groups
        # The targets' mean distance from their median, or from 0 if b is not free.
        self.fixed_unit = float(np.abs(y - centre).mean()) or abs(centre) or 1.0
        return self.task.y[self.own_rows] - centre

    def _offset(self, group: int, p: Array, below: float, C: Array) -> float:
        """Return the group's level for a very small C, and add it to the group's offset.

        That level is a weighted quantile of p: the smaller p have a total C of `below`.
        """
        order = np.argsort(p)
        level = float(p[order[np.cumsum(C[order])[:-1].searchsorted(below)]])
        self.offsets[group] += level
        return level


class NuSVR(EpsilonSVR):
    """Minimise ½‖w‖² + C (νnε + Σ ξ_i) subject to |y_i − f(x_i)| ≤ ε + ξ_i and ε ≥ 0.

    Then Σα = Σα* = Cνn/2, and the two groups' levels are the tube's edges, b + ε and b − ε.
    """

    n_groups = 2

    def state(self) -> Form:
        y, C = np.split(self._centred_targets(), 2)[0], np.split(self.C, 2)[0]
        total = math.fsum(C.tolist())
        half = self.task.svm.nu * total / 2
        p = y - self._offset(0, y, total - half, C), y - self._offset(1, y, half, C)
        return self._form(np.concatenate(p), (half, -half))

    def read_out(self, dual: Dual, levels: list[float], status: Status) -> Readout:
        top, bottom = levels
        return Readout((top + bottom) / 2, epsilon=max((top - bottom) / 2, 0.0))
