"""What surrounds the literal programs: the solvers' settings, and the checks before and after."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import cvxpy as cp
import numpy as np

from qp_svm.arrays import Floats
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.kernels import kernel_sum, require_semidefinite
from qp_svm.limits import require_dual_size, require_truth_size
from qp_svm.problem import Problem, require_problem

SETTINGS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 100_000, "polishing": True},
}
SUSPECT_GAP = 1e-4


@dataclass(frozen=True, eq=False)
class Solution:
    """A program's answer as a CVXPY solver found it. `qp_svm.solve` gives a proved one.

    `objective` is the primal optimum, a positive number. `duality_gap` is recomputed from the
    data, relative to the objective.
    """

    alpha: Floats
    w: Floats | None
    b: float
    objective: float
    duality_gap: float = math.nan

    @classmethod
    def of(cls, alpha: Any, w: Any, b: Any, objective: float) -> Solution:
        """From CVXPY's values."""
        return cls(np.asarray(alpha, dtype=float), w, float(b), objective)


class Program(Protocol):
    def __call__(self, problem: Problem, solver: str = "CLARABEL") -> Solution: ...


def semidefinite(Q: Floats) -> Any:
    """Q without CVXPY's own test, whose absolute 1e-10 rejects valid Gram matrices."""
    return cp.psd_wrap((Q + Q.T) / 2)


def run(program: cp.Problem, solver: str) -> float:
    """Solve with the named solver, and return the optimal value that it claims."""
    name = str(solver).upper()
    if name not in SETTINGS:
        raise BadInput(f"unknown solver {solver!r}: use {' or '.join(SETTINGS)}")
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # measured instead
            optimum = float(program.solve(solver=name, **SETTINGS[name]))
    except cp.SolverError as error:
        raise SolverFailed(f"{name} failed on this problem; try qp_svm.solve") from error
    if not math.isfinite(optimum):
        raise SolverFailed(f"{name} ended as {program.status!r}; try qp_svm.solve")
    return optimum


def guarded(*, primal: bool, hard: bool = False) -> Callable[[Program], Program]:
    """Refuse what a program cannot take, hide rows of weight 0 from it, and measure its answer."""

    def guard(program: Program) -> Program:
        @functools.wraps(program)
        def solve(problem: Problem, solver: str = "CLARABEL") -> Solution:
            require_problem(problem, "a program")
            _require_suitable(problem, primal)
            problem = problem.replace(C=math.inf) if hard else problem
            rows = np.flatnonzero(problem.upper)
            weighted = problem.take(rows)
            try:
                found = program(weighted, solver)
            except SolverFailed:
                _require_separable(problem)
                raise
            gap = _duality_gap(weighted, found)
            if not gap <= SUSPECT_GAP:
                _require_separable(problem)
                message = f"{solver}'s answer has a duality gap of {gap:.2g}; try qp_svm.solve"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            alpha = np.zeros(problem.n_rows)
            alpha[rows] = found.alpha
            return replace(found, alpha=alpha, duality_gap=gap)

        return solve

    return guard


def _require_suitable(problem: Problem, primal: bool) -> None:
    if not primal:
        require_dual_size(problem)
        require_semidefinite(problem)
    elif problem.kernel == "linear":
        require_truth_size(problem)
    else:
        raise BadInput(
            f"the primal programs take only the linear kernel, not {problem.kernel_name}; "
            "use qp_svm.dual"
        )


def _require_separable(problem: Problem) -> None:
    """A solver's "infeasible" is no more evidence than its "optimal": ask for a witness."""
    from qp_svm.solving import solve

    if math.isinf(problem.C):
        solve(problem)


def _duality_gap(problem: Problem, found: Solution) -> float:
    alpha, y = found.alpha, problem.y
    g = kernel_sum(problem, alpha * y)
    w_squared = (alpha * y) @ g
    dual = alpha.sum() - w_squared / 2
    if found.w is not None:
        g, w_squared = problem.X @ found.w, found.w @ found.w
    margins = y * (g + found.b)
    if math.isfinite(problem.C):
        primal = w_squared / 2 + problem.upper @ np.maximum(1 - margins, 0)
    elif margins.min() > 0:
        primal = w_squared / 2 / margins.min() ** 2  # scaled until it is feasible
    else:
        return math.inf
    return float(abs(primal - dual) / primal)
