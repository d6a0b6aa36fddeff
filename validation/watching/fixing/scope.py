"""Guess which variables of a function are α, b, y, K and so on, from their values and names.

The guesses are used only to propose edits. A wrong guess wastes a little time, and does no harm.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.data.matrices import dense
from qp_svm.kernels import gram
from validation.answers import Answer, new_points
from validation.verdict import Report
from validation.verdict.truths import quick_truth
from validation.watching.fixing.source import last_word

NAMES_OF_ALPHA = re.compile(r"alph|lagr|multipl|lambdas|^_?a$|^lm$", re.IGNORECASE)
NAMES_OF_B = re.compile(r"_?(b|b0|w0|bias|intercept|offset|rho)_?", re.IGNORECASE)
_LEAST_LIMIT = 100  # A whole number of this size is likely to be a limit on the steps.
_MOST_ROWS = 500  # The kernel matrix of a larger case is not computed.


@dataclass(frozen=True)
class Known:
    """The numbers of one case, by which variables are recognised."""

    problem: Problem
    report: Report | None

    @property
    def answer(self) -> Answer:
        return Answer() if self.report is None else self.report.answer

    @cached_property
    def K(self) -> np.ndarray:
        return gram(self.problem) if self.problem.n_rows <= _MOST_ROWS else np.zeros((0, 0))

    @cached_property
    def new_points(self) -> Any:
        """Return the points that the solver is asked to predict."""
        return new_points(self.problem)

    @cached_property
    def scores(self) -> np.ndarray:
        """Return f without b on each row: the solver's own if it gave them, else the optimum's."""
        answer, coef = self.answer, self.answer.dual_coef(self.problem)
        if coef is not None and self.K.size and np.isfinite(coef).all():
            return self.K @ coef
        if answer.w is not None and np.isfinite(answer.w).all():
            return self.problem.X @ answer.w
        truth = quick_truth(self.problem)
        assert isinstance(truth, Truth)
        return truth.decision_values - truth.b

    @cached_property
    def multipliers(self) -> list[np.ndarray]:
        """Return the absolute values of the solver's α and of the optimal α."""
        best = None if self.report is None else getattr(self.report.truth, "alpha", None)
        return [np.abs(np.ravel(alpha)) for alpha in (self.answer.alpha, best) if alpha is not None]


@dataclass
class Variable:
    form: str  # "function", "whole" (an integer), "number", "vector", "column" or "matrix"
    is_by_row: bool  # True if it has one entry for each training row
    is_C: bool
    value: Any  # its value on the first case
    is_array: bool  # True for a plain NumPy array; False for a list or an np.matrix
    roles: set[str] = field(default_factory=set)  # what it may be, such as "alpha" or "b"


class Scope:
    """The variables of one function, under names such as "tol" and "self.alpha"."""

    def __init__(self) -> None:
        self.variables: dict[str, Variable] = {}
        self.runs_once = True  # whether a fit calls the function once, or once for each class

    def add(self, seen: dict[str, Any], known: Known) -> None:
        """Add what `portable.visiting.Visitor` saw of the function on one more case."""
        self.runs_once &= seen["calls"] <= 2
        for name, value in seen["values"].items():
            form = _form(value)
            is_by_row = np.shape(value)[:1] == (known.problem.n_rows,)
            is_C = form in ("whole", "number") and value == known.problem.C
            new = Variable(form, is_by_row, is_C, value, is_array=name in seen["arrays"])
            variable = self.variables.setdefault(name, new)
            variable.is_by_row &= is_by_row
            variable.is_C &= is_C
            variable.roles.update(_roles(name, value, known))

    def named(self, role: str, by_row: bool | None = None) -> list[str]:
        """Return the variables with this role. If `by_row` is given, `is_by_row` must equal it."""
        return [
            name
            for name, variable in self.variables.items()
            if role in variable.roles and by_row in (None, variable.is_by_row)
        ]

    @property
    def C(self) -> str:
        """Return the name of the variable that holds C, or "" if there is none."""
        names = [name for name, variable in self.variables.items() if variable.is_C]
        return min(names, key=lambda name: last_word(name).strip("_").lower() != "c", default="")

    def signs_of(self, b: str) -> str:
        """Return "+" if f is the scores plus this variable, "-" if minus, and "+-" if unknown."""
        return "".join(sign for sign in "+-" if self.has_role(b, f"{sign}b")) or "+-"

    def form(self, name: str) -> str:
        return self.variables[name].form if name in self.variables else ""

    def has_role(self, name: str, role: str) -> bool:
        return name in self.variables and role in self.variables[name].roles


def _form(value: Any) -> str:
    if value is None:
        return "function"
    if np.size(value) == 1:
        return "whole" if np.asarray(value).dtype.kind in "biu" else "number"
    if np.ndim(value) == 1:
        return "vector"
    return "column" if np.squeeze(value).ndim == 1 else "matrix"


def _roles(name: str, value: Any, known: Known) -> Iterator[str]:
    if value is None or not np.size(value):
        return
    if np.size(value) == 1:
        b = known.answer.b
        if b and abs(np.ravel(value)[0]) == abs(b):
            yield from ("b", "+b" if np.ravel(value)[0] == b else "-b")
        elif NAMES_OF_B.fullmatch(last_word(name)):
            yield "b"
        if _form(value) == "whole" and np.all(value >= max(_LEAST_LIMIT, 3 * known.problem.n_rows)):
            yield "limit"
        for role in ("epsilon", "nu"):
            if known.problem.uses(role) and np.all(value == getattr(known.problem, role)):
                yield role
    elif np.squeeze(value).ndim == 1:
        yield from _vector_roles(name, np.ravel(value), known)
    elif np.ndim(value) == 2 and _is_row(value[0], known.problem.X):
        yield "X"
    elif np.ndim(value) == 2 and _is_row(value[0], known.new_points):
        yield "point"


def _vector_roles(name: str, vector: np.ndarray, known: Known) -> Iterator[str]:
    if _is_row(vector, known.problem.X) or _is_row(vector, known.new_points):
        yield "point"
    if re.search("err|cache|^_?E$", last_word(name)):  # The errors start at −y.
        return
    if set(vector) == {-1, 1} or np.array_equal(vector, known.problem.y):
        yield "y"
    elif vector.dtype.kind == "f":
        sizes = np.abs(vector)
        is_alpha = np.ptp(vector) > 0 and any(
            abs(sizes.sum() - own.sum()) < 0.01 * own.sum() and _are_among(sizes, own, 1e-3)
            for own in known.multipliers
        )
        if is_alpha or NAMES_OF_ALPHA.search(last_word(name)):
            yield "alpha"


def _is_row(vector: np.ndarray, points: Any) -> bool:
    return len(vector) == points.shape[1] and _are_among(vector, dense(points[:_MOST_ROWS]))


def _are_among(values: np.ndarray, others: np.ndarray, within: float = 1e-6) -> bool:
    distances = (np.abs(others - value).min(initial=np.inf) for value in values[:50])
    return all(distance <= within for distance in distances)
