"""What a Python solver is asked, whether it runs in our process or in its own."""

from abc import abstractmethod
from typing import Any

from qp_svm import Problem
from validation.solvers.solver import Outcome, Solver
from validation.solvers.use import Request, Use, request_for


class PythonSolver(Solver):
    is_python = True

    def run(self, problem: Problem, seed: int, timeout: float | None) -> Outcome:
        return self.watch(problem, seed, timeout, {})

    def watch(
        self, problem: Problem, seed: int, timeout: float | None, limits: dict[str, Any]
    ) -> Outcome:
        call = self.signature.call(problem, seed, self.returns) | {"watch": limits}
        return self._attempt(problem, Request(problem.X, problem.y, call), seed, timeout)

    def use(self, problem: Problem, seed: int, timeout: float, use: Use) -> Outcome:
        request = request_for(self.signature, problem, seed, self.returns, use)
        return self._attempt(problem, request, seed, timeout)

    @abstractmethod
    def _attempt(
        self, problem: Problem, request: Request, seed: int, timeout: float | None
    ) -> Outcome:
        """Give the request to the solver, and wait for its answer."""
