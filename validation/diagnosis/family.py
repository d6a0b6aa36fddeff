"""Neighbouring problems that differ in one parameter, solved by their own literal programs."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

import qp_svm
from qp_svm import Problem
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.kernels import kernel_sum
from validation.diagnosis import thresholds as th


@dataclass(frozen=True)
class Solved:
    w: Any  # None unless the kernel is linear
    g: np.ndarray  # f − b on every row
    b: float


class Family:
    """`problem.replace(**changes)`, for any value of the parameter `name`."""

    def __init__(self, problem: Problem, name: str, **changes: Any) -> None:
        self.problem, self.name, self.changes = problem, name, changes
        # Kept with the problem, since an answer is diagnosed alone and then with its run.
        self.solved = problem.cached(_solutions).setdefault((name, repr(changes)), {})

    def solve(self, value: float) -> Solved:
        """Raises SolverFailed if that problem has no optimum, or none was found."""
        if value not in self.solved:
            try:
                problem = self.problem.replace(**self.changes | {self.name: value})
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # an inaccurate optimum just fails to fit
                    found = (qp_svm.primal if problem.kernel == "linear" else qp_svm.dual)(problem)
            except BadInput as error:
                raise SolverFailed(str(error)) from None
            assert found.dual_coef is not None
            g = kernel_sum(problem, found.dual_coef) if found.w is None else problem.X @ found.w
            self.solved[value] = Solved(found.w, g, found.b)
        return self.solved[value]

    def fit(self, start: float, norm: float, grows: bool = True) -> float:
        """The value whose ‖w‖ is `norm`, or the nearest tried if none is.

        `grows` says whether ‖w‖ grows with the value, as it does with C.
        """

        def value_at(log_factor: float) -> float:
            return min(start * math.exp(log_factor), 1.0 if self.name == "nu" else math.inf)

        def excess(log_factor: float) -> float:
            try:
                length = np.linalg.norm(self.solve(value_at(log_factor)).w)
            except SolverFailed:
                if self.problem.svm != "nu-svc":
                    raise
                return -log_factor  # past either end of the ν that give a margin
            value = math.log((length + th.TINY) / norm)
            return value if abs(value) > th.SAME_FORMULA else 0.0  # brentq stops at a 0

        near, rising = 0.0, (excess(0.0) < 0) == grows
        for step in th.LOG_C_STEPS:
            far = near + (step if rising else -step)
            if excess(near) * excess(far) <= 0:
                return value_at(brentq(excess, near, far, xtol=th.SAME_FORMULA))
            if rising and abs(excess(far) - excess(near)) < th.SAME_FORMULA:
                break  # the hard margin is reached, and ‖w‖ grows no more
            near = far
        return value_at(near)


def _solutions(problem: Problem) -> dict[tuple[str, str], dict[float, Solved]]:
    return {}


def work_of(problem: Problem) -> float:
    """About what it costs to solve one neighbour with the linear kernel."""
    n, d = problem.n_rows, problem.n_features
    return n * (d * min(n, d) + th.ROW_WORK)
