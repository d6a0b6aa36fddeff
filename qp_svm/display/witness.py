"""Show why data is not separable: some point is a weighted mean of each of the two classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qp_svm.display.document import Block, Formula, Math, say
from qp_svm.display.numbers import Number, cell, datum, numbers, vector
from qp_svm.display.summary import MOST_ROWS_SHOWN, row_table
from qp_svm.errors import NotSeparable
from qp_svm.problem import Problem


def witness_blocks(problem: Problem, error: NotSeparable, noun: str = "row") -> list[Block]:
    weights: Sequence[Number] = error.exact_weights or error.weights.tolist()
    rows = np.flatnonzero(error.weights).tolist()
    point = "x_i" if problem.kernel == "linear" else "φ(x_i)"
    equation = f"Σ_{{y = +1}} λ_i {point} = Σ_{{y = −1}} λ_i {point}"
    if error.through_origin:
        equation = f"Σ λ_i y_i {point} = 0"
    shown = rows[:MOST_ROWS_SHOWN]
    columns = {"$λ$": [cell(weights[i]) for i in shown]}
    if problem.n_features <= 6 and problem.kernel != "precomputed":
        X = problem.exact.X
        columns["$x$"] = [Math(vector([datum(x) for x in X[i]])) for i in shown]
        if problem.kernel == "linear" and not error.through_origin:
            common: Any = sum(weights[i] * X[i] for i in rows if problem.y[i] > 0)
            equation += f" = {numbers(common)}"
    checked = "checked in exact arithmetic" if error.exact_weights else "to within rounding"
    cut = f" Shown: {len(shown)} of the {len(rows):,} {noun}s." if shown != rows else ""
    claim = "sum to 1 in each class, and both weighted means are the same point"
    so = "That point lies in both classes' convex hulls, so no boundary separates them."
    if error.through_origin:
        claim = f"are positive, and make the {noun}s cancel"
        so = f"So no $w$ has $y_i w·{point} ≥ 1$ on all of them, as it must with no intercept."
    return [
        say(f"These weights $λ$ {claim} ({checked}):"),
        row_table(problem, shown, columns, "rl", noun=noun),
        Formula(equation),
        say(so + cut),
    ]
