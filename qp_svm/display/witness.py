"""Why data is not separable: one point that is a mix of either class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from qp_svm.display.document import Block, Formula, Inline, Math, Table, say
from qp_svm.display.numbers import Number, cell, datum, label, numbers, vector
from qp_svm.display.summary import MOST_ROWS_SHOWN

if TYPE_CHECKING:
    from qp_svm import NotSeparable, Problem


def witness_blocks(problem: Problem, error: NotSeparable) -> list[Block]:
    weights: Sequence[Number] = error.exact_weights or error.weights.tolist()
    rows = np.flatnonzero(error.weights).tolist()
    point = "x_i" if problem.kernel == "linear" else "φ(x_i)"
    equation = f"Σ_{{y = +1}} λ_i {point} = Σ_{{y = −1}} λ_i {point}"
    header: list[Inline] = ["row", Math("y"), Math("λ")]
    body: list[list[Inline]] = [
        [str(i + 1), Math(label(problem.y[i])), cell(weights[i])] for i in rows[:MOST_ROWS_SHOWN]
    ]
    if problem.n_features <= 6 and problem.kernel != "precomputed":
        X = problem.exact.X
        header.append(Math("x"))
        for i, line in zip(rows, body, strict=False):
            line.append(Math(vector([datum(x) for x in X[i]])))
        if problem.kernel == "linear":
            common: Any = sum(weights[i] * X[i] for i in rows if problem.y[i] > 0)
            equation += f" = {numbers(common)}"
    checked = "checked in exact arithmetic" if error.exact_weights else "to within rounding"
    cut = f" Shown: {len(body)} of the {len(rows):,} rows." if len(body) < len(rows) else ""
    return [
        say(
            f"These weights $λ$ sum to 1 in each class, and both mixes give one point ({checked}):"
        ),
        Table(header, body, "rrrl"),
        Formula(equation),
        say(f"That point lies in both classes' convex hulls, so no boundary parts them.{cut}"),
    ]
