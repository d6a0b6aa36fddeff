"""The primal with another loss, intercept or C, as a faulty solver may have stated it."""

import math

import cvxpy as cp
import numpy as np

from qp_svm import Problem
from qp_svm.programs.backend import run


class Primal:
    """minimise ½‖w‖² + C Σ weight_i loss(1 − y_i f(x_i)), compiled once for any C."""

    def __init__(self, problem: Problem, loss: str, intercept: str, weighted: bool = True) -> None:
        self.loss, self.intercept, self.weighted = loss, intercept, weighted
        self.w, self.b, self.C = (
            cp.Variable(problem.n_features),
            cp.Variable(),
            cp.Parameter(nonneg=True),
        )
        given = problem.sample_weight
        weights = given if weighted and given is not None else np.ones(problem.n_rows)
        slack = 1 - cp.multiply(problem.y, problem.X @ self.w + self.b)
        losses = {"hinge": cp.pos(slack), "squared": cp.pos(slack) ** 2, "ridge": slack**2}
        penalty = cp.sum_squares(self.w) + (self.b**2 if intercept == "penalised" else 0)
        objective = cp.Minimize(penalty / 2 + self.C * (weights @ losses[loss]))
        self.program = cp.Problem(objective, [self.b == 0] if intercept == "none" else [])
        self.solved: dict[float, tuple[np.ndarray, float]] = {}

    def solve(self, C: float) -> tuple[np.ndarray, float]:
        if C not in self.solved:
            self.C.value = C
            run(self.program, "CLARABEL")
            self.solved[C] = np.array(self.w.value), float(np.asarray(self.b.value))
        return self.solved[C]

    def fit_C(self, start: float, norm: float) -> float:
        """The C whose ‖w‖ is `norm`. ‖w‖ grows with C, so a bracket and secants find it."""

        def excess(log_C: float) -> float:
            return math.log((np.linalg.norm(self.solve(math.exp(log_C))[0]) + 1e-300) / norm)

        a = math.log(start)
        self.solved[math.exp(a)] = self.solve(start)
        step = -math.copysign(1.5, excess(a))
        for _ in range(4):
            if excess(a) * excess(b := a + step) <= 0:
                break
            if step > 0 and abs(excess(a) - excess(b)) < 1e-6:  # the hard margin is reached
                return math.exp(a)
            a, step = b, 2 * step
        else:
            return math.exp(a)
        at_a, at_b = excess(a), excess(b)
        for _ in range(8):  # the Illinois method
            if abs(at_b) < 1e-6:
                break
            c = (a * at_b - b * at_a) / (at_b - at_a)
            a, at_a = (b, at_b) if excess(c) * at_b < 0 else (a, at_a / 2)
            b, at_b = c, excess(c)
        return math.exp(b)
