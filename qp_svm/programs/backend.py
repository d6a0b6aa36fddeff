"""What surrounds the literal programs: their result, and the solvers' settings."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.errors import BadInput, SolverFailed

SETTINGS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 100_000, "polishing": True},
}


@dataclass(frozen=True, eq=False)
class Solution:
    """A program's answer as a CVXPY solver found it. `qp_svm.solve` gives a proved one.

    `objective` is the primal optimum. `duality_gap` is recomputed from the
    data, relative to the objective.
    """

    alpha: Floats
    w: Floats | None
    b: float
    objective: float
    width: float = math.nan  # ν-SVC's ρ, or ν-SVR's ε
    duality_gap: float = math.nan
    dual_coef: Floats | None = None

    @classmethod
    def of(cls, alpha: Any, w: Any, b: Any, objective: float, width: Any = math.nan) -> Solution:
        """From CVXPY's values."""
        return cls(np.asarray(alpha, dtype=float), w, float(b), objective, float(width))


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
