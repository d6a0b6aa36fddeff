"""Make cases that the search has not seen, to test an edit on.

Each is a random variation of a selected case, so the solver's parameters can state it. It is no
harder than that case, since a textbook solver fails harder ones even when it has no mistake.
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
NOISE = 0.25  # Each value of X changes by about this share of its size, so zeros stay zeros.


def fresh_cases(trial: Trial, like: Sequence[Case]) -> Iterator[Case]:
    """Yield variations of each case of `like` in turn. They are the same on every run."""
    random = np.random.RandomState(0)
    for count, origin in zip(range(1, MOST_DRAWS + 1), cycle(like)):
        try:
            problem = _redrawn(origin.problem, random)
            if trial.solver.signature.why_not(problem, trial.precomputed):  # Its C may be fixed.
                problem = problem.replace(C=origin.problem.C)
            quick_truth(problem)
        except (BadInput, SolverFailed):  # The new problem has one class, or no optimum.
            continue
        case = replace(origin, name=f"fresh-{count}", problem=problem)
        is_told = not trial.solver.signature.why_not(problem, trial.precomputed)
        if is_told and case.stress in ("", origin.stress):
            yield case


def _redrawn(problem: Problem, random: np.random.RandomState) -> Problem:
    """Drop a few rows, shuffle and move the others, and change C."""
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
