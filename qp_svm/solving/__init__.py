"""`solve`: search for a problem's optimum, and prove it as far as its size and kernel allow."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable

from numpy.typing import ArrayLike

from qp_svm.errors import BadInput, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.kernels import is_semidefinite_by_theory
from qp_svm.problem import Pair, Problem, require_problem
from qp_svm.solving.in_floats import read_start, start_as_floats
from qp_svm.solving.precise import (
    bounded_or_refused,
    refuse_if_not_separable,
    rows_of_a_point_in_both_classes,
    solve_precisely,
)
from qp_svm.solving.sizes import has_precise_size, require_truth_size
from qp_svm.truth import OneVsOne, Truth


def solve(problem: Problem, start: ArrayLike | None = None) -> Truth | OneVsOne:
    """Return the problem's optimum, with the strongest proof that its kernel and size allow.

    Args:
        problem: The data, and the SVM to fit to it.
        start: A guess at α, which can save time. The result is proved whatever the guess is. For
            more than two classes, its shape is pairs × rows.

    Returns:
        A `Truth`. For more than two classes, a `OneVsOne` that holds a `Truth` for each pair.

    Raises:
        NotSeparable: A hard margin does not exist.
        BadNu: A ν-SVC has no margin.
        IndefiniteKernel: The problem is not convex.
        TooLarge: The problem is larger than the limits. This is checked before solving.
    """
    require_problem(problem, "solve")
    if not problem.is_multiclass:
        return solve_one(problem, start)
    if start is None:
        return each_pair(problem, lambda pair: truth_of_one(pair.problem))
    if (guess := start_as_floats(start)).shape != (len(problem.pairs), problem.n_rows):
        raise BadInput(f"start must be pairs × rows, not shape {guess.shape}")
    starts = dict(zip(problem.pairs, guess, strict=True))
    return each_pair(problem, lambda pair: solve_one(pair.problem, starts[pair][pair.rows]))


def solve_one(problem: Problem, start: ArrayLike | None = None) -> Truth:
    """Do `solve` for a problem with at most two classes, which is one quadratic program."""
    if not has_precise_size(problem):
        return solve_in_floats(problem, start)
    formulation_of(problem).require_solvable()
    guess = None if start is None else read_start(problem, start)
    return solve_precisely(problem, guess)


def solve_in_floats(problem: Problem, start: ArrayLike | None = None, within: float = 0.0) -> Truth:
    """Return the optimum with a "bounded" proof. With many rows, this is far faster than `solve`.

    The search may stop once the error of f is at most `within` × `Truth.unit`.
    """
    require_truth_size(problem)
    if not is_semidefinite_by_theory(problem):
        return solve_one(problem, start)
    formulation_of(problem).require_solvable()
    if math.isinf(problem.C) and len(rows := rows_of_a_point_in_both_classes(problem)):
        refuse_if_not_separable(problem, rows)
    guess = None if start is None else read_start(problem, start)
    note = "the problem is too large for high-precision arithmetic"
    note = "a stronger proof was not asked for" if has_precise_size(problem) else note
    return bounded_or_refused(problem, guess, note, within)


def each_pair(problem: Problem, solve_pair: Callable[[Pair], Truth]) -> OneVsOne:
    """Solve each pair of classes. If that raises an error, add the pair's labels to its message."""
    truths, pair = {}, problem.pairs[0]
    try:
        for pair in problem.pairs:
            require_truth_size(pair.problem)
        for pair in problem.pairs:
            truths[pair.classes] = solve_pair(pair)
    except (BadInput, SolverFailed) as error:
        named = copy.copy(error)
        named.args = (
            f"classes {pair.classes[0]} and {pair.classes[1]} (counting only their rows): {error}",
        )
        raise named from None
    return OneVsOne(problem, truths)


def truth_of(problem: Problem) -> Truth | OneVsOne:
    """Return `solve(problem)`. It is solved once, and the result is stored on the problem."""
    return problem.cached(solve) if problem.is_multiclass else truth_of_one(problem)


def truth_of_one(problem: Problem) -> Truth:
    """Do `truth_of` for a problem with at most two classes."""
    return problem.cached(solve_one)
