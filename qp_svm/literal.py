"""The literal programs as users call them: with their input checked, and their answer measured."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from qp_svm import programs
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.kernels import diagonal, kernel_sum, require_semidefinite
from qp_svm.problem import Problem, require_problem
from qp_svm.programs.backend import Solution
from qp_svm.solving import solve
from qp_svm.solving.sizes import require_dual_size, require_precise_size

SUSPECT_GAP = 1e-4


class Program(Protocol):
    def __call__(self, problem: Problem, solver: str = "CLARABEL") -> Solution: ...


def _guarded(program: Program, prepare: Callable[[Problem], Problem]) -> Program:
    """Refuse what a program cannot take, hide rows of weight 0 from it, and measure its answer."""

    def guarded(problem: Problem, solver: str = "CLARABEL") -> Solution:
        require_problem(problem, "a program")
        problem = prepare(problem)
        formulation = formulation_of(problem)
        formulation.require_solvable()
        form, alpha = formulation.form, np.zeros(len(formulation.form))
        try:
            found = program(problem.take(np.flatnonzero(problem.upper)), solver)
        except SolverFailed:
            _require_a_margin(problem)
            raise
        alpha[form.active] = found.alpha
        coef = form.by_row(form.sign * alpha, problem.n_rows)
        scale = found.width if formulation.divides_by_width else 1.0
        with np.errstate(all="ignore"):
            b = np.float64(found.b) / scale
            gap = _duality_gap(problem, replace(found, alpha=alpha, b=b), coef)
        if not gap <= SUSPECT_GAP:
            _require_a_margin(problem)
            message = f"{solver}'s answer has a duality gap of {gap:.2g}; try qp_svm.solve"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        w = coef @ problem.X if found.w is None and problem.kernel == "linear" else found.w
        w = None if w is None else w / scale
        return replace(found, alpha=alpha, w=w, b=float(b), duality_gap=gap, dual_coef=coef / scale)

    return functools.wraps(program, ("__doc__",))(guarded)


def _for_the_dual(problem: Problem) -> Problem:
    require_dual_size(problem)
    require_semidefinite(problem)
    return problem


def _for_a_primal(problem: Problem) -> Problem:
    if problem.kernel != "linear":
        raise BadInput(
            f"the primal programs take only the linear kernel, not {problem.kernel_name}; "
            "use qp_svm.dual"
        )
    require_precise_size(problem)
    return problem


def _for_c_svc(problem: Problem) -> Problem:
    if problem.svm != "c-svc":
        raise BadInput(f"this is a primal of c-svc, not of {problem.svm}; use qp_svm.primal")
    return _for_a_primal(problem)


def _require_a_margin(problem: Problem) -> None:
    """A solver's "infeasible" is no more evidence than its "optimal": ask for a proof."""
    if math.isinf(problem.C) or problem.svm == "nu-svc":
        solve(problem)


def _duality_gap(problem: Problem, found: Solution, coef: np.ndarray) -> float:
    formulation = formulation_of(problem)
    form, g = formulation.form, kernel_sum(problem, coef)
    dual, w_squared = form.dual_value(form.sign * found.alpha, g), coef @ g
    if found.w is not None:
        g, w_squared = problem.X @ found.w, found.w @ found.w
    multipliers = formulation.multipliers(found.b, found.width)
    primal = form.primal_value(w_squared, g, multipliers)
    if form.is_hard:  # scaled until it is feasible
        smallest = 1 + form.beyond_margin(g, multipliers)[form.active].min()
        primal = primal / smallest**2 if smallest > 0 else math.inf
    # An objective of 0 is measured against the terms that cancel in it.
    terms = form.cap @ np.abs(form.p) + np.abs(coef).sum() ** 2 * np.abs(diagonal(problem)).mean()
    floor = 0.0 if problem.is_classifier else 1e-5 * terms
    return float(abs(primal - dual) / max(abs(primal), floor))


primal = _guarded(programs.primal, _for_a_primal)
dual = _guarded(programs.dual, _for_the_dual)
soft_margin_primal = _guarded(programs.primal, _for_c_svc)
hard_margin_primal = _guarded(
    programs.primal, lambda problem: _for_c_svc(problem).replace(C=math.inf)
)
