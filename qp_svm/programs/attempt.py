"""The steps that all CVXPY programs share: check the input, run a solver, check its answer."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.kernels import diagonal, kernel_sum, require_semidefinite
from qp_svm.problem import Problem, require_problem
from qp_svm.programs.sizes import require_dual_size, require_precise_size

SETTINGS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 100_000, "polishing": True},
}
SUSPECT_GAP = 1e-4  # a larger duality gap gives a warning


@dataclass(frozen=True, eq=False)
class Solution:
    """A program's answer as a CVXPY solver found it. `qp_svm.solve` gives a proved one.

    Attributes:
        alpha: One for each row. A regressor has two: all the α, and then all the α*.
        w: The weights for the linear kernel, and None for any other.
        b: The intercept.
        objective: The optimum of the primal.
        width: ρ for a ν-SVC, or ε for a ν-SVR. A ν-SVC's w, b and `dual_coef` are divided by ρ.
        duality_gap: Recomputed from the data, and relative to the objective.
        dual_coef: One for each row, so that f(x) = Σ dual_coef_i K(x_i, x) + b.
    """

    alpha: Floats
    w: Floats | None
    b: float
    objective: float
    width: float = math.nan
    duality_gap: float = math.nan
    dual_coef: Floats | None = None


class Attempt:
    """One run of a CVXPY solver. `self.problem` leaves out the rows of weight 0, unless `raw`."""

    def __init__(self, problem: Problem, solver: str, raw: bool) -> None:
        self._whole, self._solver, self._raw = problem, solver, raw
        if not raw:
            formulation_of(problem).require_solvable()
        self.problem = problem if raw else problem.take(np.flatnonzero(problem.upper))

    @classmethod
    def at_dual(cls, problem: Problem, solver: str, raw: bool) -> Attempt:
        require_problem(problem, "a program")
        if not raw:
            require_dual_size(problem)
            require_semidefinite(problem)
        return cls(problem, solver, raw)

    @classmethod
    def at_primal(cls, problem: Problem, solver: str, raw: bool) -> Attempt:
        require_problem(problem, "a program")
        if problem.kernel != "linear":
            raise BadInput(
                f"the primal programs take only the linear kernel, not {problem.kernel_name}; "
                "use qp_svm.dual"
            )
        if not raw:
            require_precise_size(problem)
        return cls(problem, solver, raw)

    def solve(self, program: cp.Problem) -> float:
        """Run the solver, and return the optimal value that it claims."""
        try:
            return _run(program, self._solver)
        except SolverFailed:
            self._require_a_margin()
            raise

    def solution(
        self, alpha: Any, w: Any, b: Any, objective: float, width: Any = math.nan
    ) -> Solution:
        """Build a `Solution` for all the rows from CVXPY's values, and compute its duality gap."""
        found = Solution(np.asarray(alpha, dtype=float), w, float(b), objective, float(width))
        if self._raw:
            return found
        problem, form = self._whole, formulation_of(self._whole).form
        alpha = np.zeros(len(form))
        alpha[form.active] = found.alpha
        coef = form.by_row(form.sign * alpha, problem.n_rows)
        scale = found.width if problem.kind.divides_by_width else 1.0
        with np.errstate(all="ignore"):
            b = np.float64(found.b) / scale
            gap = _duality_gap(problem, replace(found, alpha=alpha, b=b), coef)
        if not gap <= SUSPECT_GAP:
            self._require_a_margin()
            message = f"{self._solver}'s answer has a duality gap of {gap:.2g}; try qp_svm.solve"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        if w is None and problem.kernel == "linear":
            w = coef @ problem.X
        w = None if w is None else w / scale
        return replace(found, alpha=alpha, w=w, b=float(b), duality_gap=gap, dual_coef=coef / scale)

    def _require_a_margin(self) -> None:
        """Raise an error if `qp_svm.solve` finds that no margin exists.

        We do not trust the CVXPY solver when it says "infeasible", just as we do not trust
        "optimal".
        """
        if self._whole.may_lack_margin and not self._raw:
            from qp_svm.solving import solve

            solve(self._whole)


def require_c_svc(problem: Problem) -> Problem:
    """Return the problem if it is a C-SVC. Otherwise raise `BadInput`."""
    require_problem(problem, "a program")
    if not problem.kind.can_be_hard:
        raise BadInput(f"this is a primal of c-svc, not of {problem.svm}; use qp_svm.primal")
    return problem


def semidefinite(Q: Floats) -> cp.Expression:
    """Tell CVXPY that Q is semidefinite. Its own test, to 1e-10, rejects valid Gram matrices."""
    return cp.psd_wrap((Q + Q.T) / 2)


def _run(program: cp.Problem, solver: str) -> float:
    name = str(solver).upper()
    if name not in SETTINGS:
        raise BadInput(f"unknown solver {solver!r}: use {' or '.join(SETTINGS)}")
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # We compute the duality gap ourselves, so this warning is not needed.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            optimum = float(program.solve(solver=name, **SETTINGS[name]))
    except cp.SolverError as error:
        raise SolverFailed(f"{name} failed on this problem; try qp_svm.solve") from error
    if not math.isfinite(optimum):
        raise SolverFailed(f"{name} ended as {program.status!r}; try qp_svm.solve")
    return optimum


def _duality_gap(problem: Problem, found: Solution, coef: Floats) -> float:
    formulation = formulation_of(problem)
    form, g = formulation.form, kernel_sum(problem, coef)
    dual, w_squared = form.dual_value(form.sign * found.alpha, g), float(coef @ g)
    if found.w is not None:
        g, w_squared = problem.X @ found.w, float(found.w @ found.w)
    multipliers = formulation.multipliers(found.b, found.width)
    primal = form.primal_value(w_squared, g, multipliers)
    if form.is_hard:  # Scale w and b so that the smallest y f is 1.
        smallest = 1 + form.beyond_margin(g, multipliers)[form.active].min()
        primal = primal / smallest**2 if smallest > 0 else math.inf
    # An objective near 0 cannot be the divisor, so the size of its terms gives a minimum divisor.
    terms = form.cap @ np.abs(form.p) + np.abs(coef).sum() ** 2 * np.abs(diagonal(problem)).mean()
    floor = 0.0 if problem.is_classifier else 1e-5 * terms
    return float(abs(primal - dual) / max(abs(primal), floor))
