"""A `Watch` holds one recorded run of the solver, with its problem and its answer."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import dense
from qp_svm.data.numerals import format_number
from qp_svm.kernels import gram
from validation.answers import Answer
from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event, History
from validation.watching.rules.pair import Dual
from validation.watching.rules.tolerances import all_same


@dataclass(frozen=True, eq=False)
class Watch:
    name: str
    problem: Problem
    record: dict[str, Any]
    ending: Literal["passed", "failed", "raised", "unfinished"]
    answer: Answer | None
    truth: Any
    is_generic: bool  # True for the tiny cases, in which no two numbers are equal by chance.

    @cached_property
    def history(self) -> History:
        return History(self.record)

    @cached_property
    def order(self) -> np.ndarray | None:
        """Return the solver's order of the rows, which it may sort or shuffle; None if unclear."""
        X, y = dense(self.problem.X), self.problem.y
        orders, labellings = set(), []
        for array in self.history.arrays():
            if array.shape == X.shape and not all_same(array, X):
                matches = np.isclose(array[:, None], X[None], rtol=1e-6).all(axis=2)
                if matches.any(axis=0).all() and matches.any(axis=1).all():
                    orders.add(tuple(matches.argmax(axis=1)))
            elif array.shape == y.shape and (np.sort(array) == np.sort(y)).all():
                labellings.append(array)
        order = np.array(orders.pop()) if orders else np.arange(len(y))
        known = (y, y[order], -y, -y[order])
        is_settled = all(any((held == one).all() for one in known) for held in labellings)
        return order if is_settled and not orders and len(set(order)) == len(y) else None

    @cached_property
    def dual(self) -> Dual:
        """Return the dual problem, with the rows in the solver's order."""
        problem, order = self.problem, self.order
        assert order is not None
        return Dual(gram(problem)[np.ix_(order, order)], problem.y[order], problem.upper[order])

    @property
    def alpha(self) -> np.ndarray | None:
        """Return the α of the answer, with the rows in the solver's order."""
        if self.answer is None or self.answer.alpha is None:
            return None
        return self.answer.alpha[self.order]

    @cached_property
    def is_well_scaled(self) -> bool:
        """Return False if K or C is so large or small that rounding could look like a fault."""
        sizes = [np.abs(self.dual.K).max(), *(C for C in self.dual.C if 0 < C < math.inf)]
        return all(1e-2 <= size <= 1e3 for size in sizes)


def at(event: Event, code: str, message: str, rows: Any = (), **values: float) -> Finding:
    """Make a finding that points to the line of this event."""
    statement = event.statement
    place: dict[str, Any] = {"file": statement.file, "line": statement.line, "text": statement.text}
    numbers = {name: float(value) for name, value in values.items()}
    return Finding(code, message, numbers, tuple(sorted(map(int, rows))), **place)


def show(value: float) -> str:
    return format_number(0.0 if abs(value) < 1e-14 else float(value), 5)  # Hide rounding noise.
