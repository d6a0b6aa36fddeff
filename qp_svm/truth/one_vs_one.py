"""The truth for more than two classes: one two-class problem for each pair, and a vote."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats, Objects
from qp_svm.kernels import read_points
from qp_svm.problem import Points, Problem
from qp_svm.truth.one_problem import LEVELS, Truth


@dataclass(frozen=True, eq=False, repr=False)
class OneVsOne:
    """The optimum for more than two classes.

    `pairs` maps two labels to their `Truth`. In each pair, the label that sorts later is +1.
    """

    problem: Problem
    pairs: dict[tuple[Any, Any], Truth]

    @property
    def proof(self) -> str:
        """The weakest kind of proof among the pairs."""
        return max((truth.proof for truth in self.pairs.values()), key=LEVELS.index)

    @property
    def objective(self) -> float:
        """The sum of the pairs' objectives."""
        return sum(truth.objective for truth in self.pairs.values())

    @property
    def b(self) -> Floats:
        """One intercept for each pair."""
        return np.array([truth.b for truth in self.pairs.values()])

    @property
    def dual_coef(self) -> Floats:
        """The coefficients, of shape pairs × rows. A row that is not in a pair has 0 there."""
        coef = np.zeros((len(self.pairs), self.problem.n_rows))
        for row, pair in zip(coef, self.problem.pairs, strict=True):
            row[pair.rows] = self.pairs[pair.classes].dual_coef
        return coef

    def decision_function(self, Z: Points) -> Floats:
        """Return each pair's f at each row of Z, in an array of shape points × pairs."""
        return self._of_each_pair(Truth.decision_function, Z)

    def predict(self, Z: Points) -> Objects:
        """For each row of Z, the class that wins the most pairs."""
        signs = self._of_each_pair(Truth.signs, Z)
        return np.array(self.problem.classes)[votes(self.problem, signs).argmax(axis=1)]

    def __repr__(self) -> str:
        return f"<OneVsOne ({self.proof}): {len(self.pairs)} pairs>"

    def _of_each_pair(self, method: Any, Z: Points) -> Floats:
        Z, by_row = read_points(self.problem, Z).given, self.problem.kernel == "precomputed"
        return np.column_stack(
            [
                method(self.pairs[pair.classes], Z[:, pair.rows] if by_row else Z)
                for pair in self.problem.pairs
            ]
        )


def votes(problem: Problem, f: Floats) -> Floats:
    """Count each class's votes at each point.

    f is points × pairs, and the result points × classes. The caller's `argmax` gives a tie to the
    first class, as LIBSVM does.
    """
    counts = np.zeros((len(f), len(problem.classes)))
    for column, pair in zip(f.T, problem.pairs, strict=True):
        earlier, later = map(problem.classes.index, pair.classes)
        counts[np.arange(len(f)), np.where(column >= 0, later, earlier)] += 1
    return counts
