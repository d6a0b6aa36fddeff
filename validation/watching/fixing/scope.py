"""Guess which variables of a function are α, b, y, K and so on, from their values and names.

The guesses are used only to propose edits. A wrong guess wastes a little time, and does no harm.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import dense
from qp_svm.kernels import gram
from validation.answers import Answer
from validation.verdict import Report
from validation.watching.fixing.source import last_word

_NAMES_OF_ALPHA = re.compile(r"alph|lagr|multipl|lambdas|^_?a$|^lm$", re.IGNORECASE)
NAMES_OF_B = re.compile(r"_?(b|b0|w0|bias|intercept|offset|rho)_?", re.IGNORECASE)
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
    def multipliers(self) -> np.ndarray:
        """Return the absolute values of the solver's α and of the optimal α, in one array."""
        best = getattr(self.report.truth, "alpha", None) if self.report else None
        parts = [np.ravel(alpha) for alpha in (self.answer.alpha, best) if alpha is not None]
        return np.abs(np.concatenate([[0.0], *parts]))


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

    def add(self, values: dict[str, Any], arrays: set[str], known: Known) -> None:
        """Add the variables' values on one more case. `arrays` names the plain NumPy arrays."""
        for name, value in values.items():
            form = _form(value)
            is_by_row = np.shape(value)[:1] == (known.problem.n_rows,)
            is_C = form in ("whole", "number") and value == known.problem.C
            new = Variable(form, is_by_row, is_C, value, is_array=name in arrays)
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
        if NAMES_OF_B.fullmatch(last_word(name)) or (b and abs(np.ravel(value)[0]) == abs(b)):
            yield "b"
    elif np.squeeze(value).ndim == 1:
        yield from _vector_roles(name, np.ravel(value), known)
    elif np.ndim(value) == 2:
        yield from _matrix_roles(value, known)


def _vector_roles(name: str, vector: np.ndarray, known: Known) -> Iterator[str]:
    problem = known.problem
    if set(vector) == {-1, 1} or np.array_equal(vector, problem.y):
        yield "y"
    elif vector.dtype.kind == "f":
        is_alpha = np.ptp(vector) > 0 and _are_among(np.abs(vector), known.multipliers, 1e-3)
        if is_alpha or _NAMES_OF_ALPHA.search(last_word(name)):
            yield "alpha"
        elif len(vector) == problem.n_rows and re.match(r"_?e", last_word(name), re.IGNORECASE):
            yield "errors"
        elif len(vector) == problem.n_features and re.match(r"_?(w|coef)", last_word(name).lower()):
            yield "w"


def _matrix_roles(matrix: np.ndarray, known: Known) -> Iterator[str]:
    problem = known.problem
    if matrix.shape[1] == problem.n_features and _are_among(
        matrix[0], dense(problem.X[:_MOST_ROWS])
    ):
        yield "X"
    elif matrix.shape[0] == matrix.shape[1] and _are_among(matrix[0], known.K):
        yield "K"
    elif matrix.shape == known.K.shape and np.allclose(np.abs(matrix), np.abs(known.K), atol=1e-6):
        yield "yyK"


def _are_among(values: np.ndarray, others: np.ndarray, within: float = 1e-6) -> bool:
    distances = (np.abs(others - value).min(initial=np.inf) for value in values[:50])
    return all(distance <= within for distance in distances)
