"""Use a solver as people do: fit it more than once, and check that it leaves its input alone."""

from __future__ import annotations

import copy
import inspect
import random
import re
from typing import Any

import numpy as np

from .arguments import make_arguments
from .subject import Subject

_DATA = re.compile(r"\b_(X|y|y01|K)\b")  # a placeholder for the data, in an `--arg`


class OnlyOneModel(Exception):
    """A second model cannot be fitted beside the first."""


class User:
    """One way to use a solver. `validation.solvers.use` makes these arguments.

    `before` and `after` each hold the `X`, `y` and `call` of another fit.
    """

    def __init__(
        self,
        order: str = "",
        before: dict[str, Any] | None = None,
        after: dict[str, Any] | None = None,
    ) -> None:
        self.order, self.before, self.after = order, before, after
        # For each input: its name, the value given to the solver, and a copy to compare with.
        self._lent: list[tuple[str, Any, Any]] = []

    def solve(
        self, subject: Subject, values: dict[str, Any], data: list[dict[str, Any]], seed: int
    ) -> tuple[Any, Any]:
        """Like `Subject.solve`, but with the extra fits in `before` and `after`."""
        used_model = None
        if self.before is not None:
            model, settings = _fit_other(subject, self.before, values)
            # Use the model again only if its constructor took no data, and the same settings.
            sources = self.before["call"]["expressions"]
            takes_data = data[0] or any(
                _DATA.search(sources.get(name, "")) and not _can_be_compared(value)
                for name, value in settings.items()
            )
            if not takes_data and _are_equal(settings, subject.settings_among(values)):
                used_model = model
            random.seed(seed)
            np.random.seed(seed)
        answer = subject.solve(values, data, used_model)
        if self.after is not None:
            _require_separate_models(subject, values, *answer)
            _fit_other(subject, self.after, values)
        return answer

    def lend_data(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the values to give the solver, and remember a copy of each array among them."""
        return {name: self._lend(name, value) for name, value in values.items()}

    def lend_points(self, points: Any) -> Any:
        """Return a copy of the points for the solver to predict, and check later that it is
        unchanged.
        """
        return self._lend("the points that it was asked to predict", points.copy())

    def changed(self) -> list[str]:
        """Return the names of the inputs that the solver has changed."""
        names = [name for name, lent, kept in self._lent if not _are_equal(lent, kept)]
        return list(dict.fromkeys(names))

    def _lend(self, name: str, value: Any) -> Any:
        if self.order == "fortran" and isinstance(value, np.ndarray) and value.ndim == 2:
            value = value.copy(order="F")
        if self.order == "unsorted" and hasattr(value, "indptr"):
            value = _with_rows_reversed(value)
        if isinstance(value, np.ndarray) or hasattr(value, "toarray") or name == "class_weight":
            self._lent.append((name, value, copy.deepcopy(value)))
        return value


def _fit_other(
    subject: Subject, other: dict[str, Any], own_values: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Fit the solver on other data. Returns the model, and the settings that it was built with."""
    call = other["call"]
    values, data = make_arguments(call, other["X"], other["y"], subject.namespace)
    for name in call["if_inf_breaks"]:  # C=inf may have been replaced by None
        values[name] = own_values[name]
    settings = copy.deepcopy(subject.settings_among(values))
    model, _ = subject.solve(values, data)
    return model, settings


def _require_separate_models(
    subject: Subject, values: dict[str, Any], model: Any, returned: Any
) -> None:
    """Raise `OnlyOneModel` for a method of one object, and for a function that works on globals."""
    if subject.method is not None:
        return
    is_one_object = inspect.ismethod(subject.target) or returned is subject.target
    if is_one_object or (model is None and returned is None):
        raise OnlyOneModel("It keeps its model in one place, which each fit overwrites.")
    if any(name.startswith(".") for name in values):
        raise OnlyOneModel("The call sets a global, which a second fit would change.")


def _with_rows_reversed(X: Any) -> Any:
    """Return an equal CSR matrix, in which the indexes of each row fall."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    order = np.lexsort((-X.indices, rows))
    return type(X)((X.data[order], X.indices[order], X.indptr), X.shape)


def _can_be_compared(value: Any) -> bool:
    """Return False for an object, such as a DataFrame, that `_are_equal` cannot look into."""
    if isinstance(value, (list, tuple, dict)):
        return all(map(_can_be_compared, value.values() if isinstance(value, dict) else value))
    return isinstance(value, (np.ndarray, int, float, str)) or hasattr(value, "toarray")


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_are_equal(first[k], second[k]) for k in first)
    if hasattr(first, "toarray"):  # sorting its indexes changes no value
        first, second = first.toarray(), second.toarray()
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return bool(np.array_equal(first, second))
    if isinstance(first, (list, tuple)):
        return len(first) == len(second) and all(map(_are_equal, first, second))
    if isinstance(first, (int, float, str)) or first is None:
        return bool(first == second)
    return type(first) is type(second)  # such as a kernel function, which each call makes anew
