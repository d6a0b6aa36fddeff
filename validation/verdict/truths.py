"""Find the "truth" (the proved optimum) to judge against, only as accurately as is needed.

For a large problem, our SMO supplies the starting point. The result is still proved.
"""

import importlib
import importlib.util
import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import qp_svm
from qp_svm import OneVsOne, Problem, Truth
from qp_svm.errors import SolverFailed
from qp_svm.kernels import is_semidefinite_by_theory
from qp_svm.solving import each_pair, solve_in_floats, solve_one, truth_of_one
from qp_svm.solving.sizes import has_precise_size, require_truth_size

# Up to these sizes the strongest proof takes about a second.
SMALL_ROWS = 600
SMALL_LINEAR_CELLS = 50_000
# Up to this many rows, solving without a start is quicker than loading our SMO.
UNAIDED_ROWS = 1200
# The first error bound on f that we ask for: 1/50 of the default limit, in units of the margin.
FIRST_WIDTH = 5e-4
START_TOL = 1e-11

log = logging.getLogger("qp_svm")


def quick_truth(problem: Problem) -> Truth | OneVsOne:
    """Return the most accurate truth for a small problem, and one with error bounds for a large
    one.
    """
    if problem.is_multiclass:
        return each_pair(problem, lambda pair: quick_truth_of_one(pair.problem))
    return quick_truth_of_one(problem)


def quick_truth_of_one(problem: Problem) -> Truth:
    is_small = problem.n_rows <= SMALL_ROWS or (
        problem.kernel == "linear" and problem.n_rows * problem.n_features <= SMALL_LINEAR_CELLS
    )
    if (is_small and has_precise_size(problem)) or not is_semidefinite_by_theory(problem):
        return truth_of_one(problem)
    return _remembered(problem, _bounded)


def strongest_truth(problem: Problem) -> Truth | OneVsOne:
    if problem.is_multiclass:
        return each_pair(problem, lambda pair: strongest_truth_of_one(pair.problem))
    return strongest_truth_of_one(problem)


def strongest_truth_of_one(problem: Problem) -> Truth:
    return truth_of_one(problem) if has_precise_size(problem) else _remembered(problem, _narrowest)


def _bounded(problem: Problem) -> Truth | SolverFailed:
    try:
        return solve_in_floats(problem, problem.cached(_start), FIRST_WIDTH)
    except SolverFailed as error:
        # With an RBF kernel the classes can always be separated. If the margin is too thin for
        # float64, rounding spoils every answer, so a slow proof in higher precision would not
        # change the verdict.
        return (
            truth_of_one(problem)
            if has_precise_size(problem) and problem.kernel != "rbf"
            else error
        )


def _narrowest(problem: Problem) -> Truth | SolverFailed:
    try:
        return solve_one(problem, problem.cached(_start))
    except SolverFailed as error:
        return error


def _remembered(problem: Problem, attempt: Callable[[Problem], Truth | SolverFailed]) -> Truth:
    """Return the cached result of `attempt`. A failure is cached too, since it is just as slow."""
    require_truth_size(problem)
    if isinstance(found := problem.cached(attempt), SolverFailed):
        raise found
    return found


def _start(problem: Problem) -> Any:
    """Return our SMO's α as a starting point, or None. Without one, solving is only slower."""
    if problem.n_rows <= UNAIDED_ROWS:
        return None
    spec = importlib.util.find_spec("smo")
    ours = Path(qp_svm.__file__).parents[1] / "smo" / "__init__.py"
    if spec is None or spec.origin is None or Path(spec.origin) != ours:
        return None  # the name is taken by a user's own smo.py
    log.info("finding a first guess with our SMO")
    numbers = ("C", "gamma", "coef0", "nu", "epsilon", "intercept_scaling")
    names = ("kernel", "degree", "sample_weight", "svm", "intercept", "loss", *numbers)
    settings = {name: getattr(problem, name) for name in names}
    # Our SMO raises ValueError if there is no optimum. We ignore that, and let the proof decide.
    with warnings.catch_warnings(), suppress(ValueError):
        warnings.simplefilter("ignore")
        solve = importlib.import_module("smo").solve
        return solve(problem.X, problem.y, **settings, tol=START_TOL).alpha
    return None
