"""Cases that the search has not seen, of the same kinds as those that it has.

Each is drawn from a selected case, so the solver can be told it. It is no more stressing than that
one: a textbook solver fails harder cases for reasons that are no slip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import dense
from qp_svm.errors import BadInput, SolverFailed
from validation.cases import Case
from validation.running.trial import Trial
from validation.verdict.truths import quick_truth

MOST_DRAWS = 300
MOST_ROWS = 130
NOISE = 0.25  # of each feature's own size, so that zeros stay zeros


def fresh_cases(trial: Trial, like: Sequence[Case]) -> Iterator[Case]:
    """The same on every run. They take turns in being like each of those cases."""
    random = np.random.RandomState(0)
    for count, origin in zip(range(1, MOST_DRAWS + 1), cycle(like)):
        try:
            problem = _redrawn(origin.problem, random)
            if trial.solver.signature.why_not(problem, trial.precomputed):  # its C is fixed
                problem = problem.replace(C=origin.problem.C)
            quick_truth(problem)
        except (BadInput, SolverFailed):  # it has one class, or no optimum
            continue
        case = replace(origin, name=f"fresh-{count}", problem=problem)
        is_told = not trial.solver.signature.why_not(problem, trial.precomputed)
        if is_told and case.stress in ("", origin.stress):
            yield case


def _redrawn(problem: Problem, random: np.random.RandomState) -> Problem:
    """Nearly all of its rows, in another order and moved, with another C."""
    kept = min(problem.n_rows - random.randint(problem.n_rows // 8 + 1), MOST_ROWS)
    rows = random.permutation(problem.n_rows)[:kept]
    given, X = problem.arguments, dense(problem.X[rows])
    changes = {"X": X * random.normal(1, NOISE, X.shape)}
    if problem.kernel == "precomputed":  # scaling each point keeps it a Gram matrix
        sizes = random.normal(1, NOISE, kept)
        changes["X"] = X[:, rows] * np.outer(sizes, sizes)
    for name in ("y", "sample_weight"):
        if given[name] is not None:
            changes[name] = np.asarray(given[name])[rows]
    if problem.uses("C"):
        changes["C"] = problem.C * random.choice([0.7, 0.85, 1.2, 1.4])
    return problem.replace(**changes)
