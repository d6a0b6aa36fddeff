"""A user's function or estimator: what parameters it has, and how to call it with values for them.

Nothing here decides what a parameter means. `validation.solvers.signature` does that.
"""

from __future__ import annotations

import copy
import dis
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import Parameter
from types import ModuleType
from typing import Any

import numpy as np

from .errors import is_users_file
from .members import lineage_of
from .names import TRAINING_METHODS

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Step:
    """A function, a constructor or a `fit` method, and the parameters that it names."""

    def __init__(self, function: Callable[..., Any], has_self: bool = False) -> None:
        parameters = list(inspect.signature(function).parameters.values())
        kinds = {p.kind for p in parameters}
        self.positional = [p for p in parameters if p.kind in _POSITIONAL][has_self:]
        self.takes_any = Parameter.VAR_POSITIONAL in kinds
        self.open = Parameter.VAR_KEYWORD in kinds
        by_keyword = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
        self.named = {p.name: p for p in self.positional + by_keyword}

    def describe(self, may_fill_any: bool) -> list[tuple[str, bool, bool, bool]]:
        """Return the fields of each `binding.Parameter`. In *args, X and y are named *1 and *2."""
        described = []
        for p in self.named.values():
            required = p.default is p.empty
            is_setting = not required and p.default is not None
            described.append((p.name, p.kind in _POSITIONAL, required, is_setting))
        places = range(len(self.positional), 2) if self.takes_any and may_fill_any else ()
        return described + [(f"*{place + 1}", True, False, False) for place in places]

    def call(self, function: Callable[..., Any], values: dict[str, Any], data: dict) -> Any:
        """Call the function. X and y are passed by position, since a decorator may rely on that."""
        values = {**values, **data}
        extra = [values.pop(name) for name in ("*1", "*2") if name in values]
        leading = list(self.positional)
        while leading and not extra:
            if leading[-1].name in data or leading[-1].kind is Parameter.POSITIONAL_ONLY:
                break
            leading.pop()
        return function(*[values.pop(p.name, p.default) for p in leading], *extra, **values)


class Subject:
    """A function, or an estimator (a class or an instance) that `method` or a usual one trains."""

    def __init__(self, target: Any, method: str | None = None, function: Any = None) -> None:
        """If `function` is given, it becomes the class's `method`."""
        if method and function:
            adopt(target, method, function)
        self.target = target
        method, *later = (method or "").split("+")  # as in feed_data+train
        self.then = later
        usual = (name for name in TRAINING_METHODS if callable(getattr(target, name, None)))
        self.method = method or next(usual, None)
        self.kind = target if inspect.isclass(target) else type(target)
        self.kept: dict[str, Any] = {}  # an instance's own settings
        if self.method is not None:
            self.steps = self._estimator_steps(self.method)
        elif callable(target):
            self.steps = [Step(target)]
        else:
            raise TypeError(f"it is a {type(target).__name__}, not a function or an estimator")

    def _estimator_steps(self, method: str) -> list[Step]:
        is_class = inspect.isclass(self.target)
        has_self = is_class and inspect.isfunction(inspect.getattr_static(self.kind, method))
        build, fit = _constructor(self.kind), Step(getattr(self.target, method), has_self)
        if is_class:
            return [build, fit]
        if "C" not in build.named and (inner := _wrapped_estimator(self.target)):
            raise TypeError(
                f"it is a {self.kind.__name__} around the SVM, and may change the problem: "
                f"give its {inner} alone"
            )
        for name in build.named:
            for key in (f"_{name}", name):
                if hasattr(self.target, key):
                    self.kept[name] = getattr(self.target, key)
        return [build, fit]

    def describe(self) -> dict[str, Any]:
        """Describe the solver's parameters as plain data, for `Signature.of`."""
        named = [p for step in self.steps for p in step.named.values()]
        defaults = {**{p.name: p.default for p in named if p.default is not p.empty}, **self.kept}
        is_instance = self.method and not inspect.isclass(self.target)
        return {
            "steps": [step.describe(step is self.steps[-1]) for step in self.steps],
            "defaults": {name: _plain(value) for name, value in defaults.items()},
            "kept": list(self.kept) if is_instance else None,
            "lineage": lineage_of(self.kind) if self.method else [],
            "method": self.method or "",
            "then": self.then,
            "functions": [n for n in (self.method or "", *self.then) if is_adopted(self.target, n)],
            "open": any(step.open for step in self.steps),
            "open_step": 0 if self.steps[0].open else -1,
            "accepts_sparse": self._accepts_sparse(),
            "other_methods": self._other_methods(),
        }

    def _accepts_sparse(self) -> bool:
        """Return True if its scikit-learn tags say that it accepts sparse input."""
        if hasattr(self.target, "__sklearn_tags__"):
            with suppress(Exception):  # such as a class that cannot be built without arguments
                model: Any = self.target() if inspect.isclass(self.target) else self.target
                return bool(model.__sklearn_tags__().input_tags.sparse)
        return False

    def _other_methods(self) -> list[str]:
        """For a class without fit, train or solve: return its public methods."""
        if self.method or not inspect.isclass(self.target):
            return []
        methods = inspect.getmembers(self.target, inspect.isfunction)
        return [name for name, _ in methods if not name.startswith("_")]

    @property
    def module(self) -> str:
        return getattr(getattr(self.target, "func", self.target), "__module__", None) or ""

    @property
    def namespace(self) -> ModuleType | None:
        return sys.modules.get(self.module)

    def solve(
        self, values: dict[str, Any], data: Sequence[dict[str, Any]], model: Any = None
    ) -> tuple[Any, Any]:
        """Train, and return (the fitted model or None, what the call returned or None).

        The constructor and `fit` each get their own `data`, and the `values` that they name. A
        value such as ".C" is set before training, as a global and as an attribute of the model.
        If `model` is given, it is trained again, and no new one is built.
        """
        attributes = {name[1:]: value for name, value in values.items() if name.startswith(".")}
        values = {name: value for name, value in values.items() if not name.startswith(".")}
        if attributes:
            self._set_globals(attributes)
        if self.method is None:
            returned = self.steps[0].call(self.target, values, data[0])
            return getattr(self.target, "__self__", None) if returned is None else None, returned
        if model is None:
            model = self._new_model(self.settings_among(values), data[0])
        for name, value in attributes.items():
            setattr(model, name, value)
        returned = self.steps[1].call(getattr(model, self.method), self._for_fit(values), data[1])
        for method in self.then:
            returned = getattr(model, method)()
        return model, None if returned is model else returned

    def _set_globals(self, values: dict[str, Any]) -> None:
        """Set these globals in the solver's own file. A function of the same name is kept."""
        function = getattr(self.target, self.method) if self.method else self.target
        function = inspect.unwrap(function.__init__ if inspect.isclass(function) else function)
        scope = getattr(function, "__globals__", {})
        if is_users_file(scope.get("__file__", "")):
            scope.update({n: v for n, v in values.items() if not inspect.isroutine(scope.get(n))})

    def settings_among(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values that go to an estimator's constructor."""
        if self.method is None:
            return {}
        for_fit = self._for_fit(values)
        return {
            name: value
            for name, value in values.items()
            if not name.startswith(".") and (name in self.steps[0].named or name not in for_fit)
        }

    def _for_fit(self, values: dict[str, Any]) -> dict[str, Any]:
        build, fit = self.steps
        return {
            name: value
            for name, value in values.items()
            if name in fit.named or not (name in build.named or build.open)
        }

    def _new_model(self, settings: dict[str, Any], data: dict[str, Any]) -> Any:
        can_be_set = hasattr(self.target, "set_params") or not settings
        if inspect.isclass(self.target) or data or not can_be_set:
            return self.steps[0].call(self.kind, {**copy.deepcopy(self.kept), **settings}, data)
        model = copy.deepcopy(self.target)
        if settings:
            model.set_params(**settings)
        return model


def adopt(owner: Any, name: str, function: Callable[..., Any]) -> None:
    """Attach a function of the file, such as `train(model)`, to the class as a method."""
    setattr(owner, name, function)
    owner.__adopted__ = (*getattr(owner, "__adopted__", ()), name)


def is_adopted(owner: Any, name: str) -> bool:
    return name in getattr(owner if inspect.isclass(owner) else type(owner), "__adopted__", ())


def _plain(value: Any) -> Any:
    """Return a simple default as it is, and any other as text such as "<function>"."""
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, dict):  # such as class weights
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, str):
        return str(value)
    return "<function>" if callable(value) else f"<{type(value).__name__}>"


def _constructor(kind: type) -> Step:
    """Return the constructor. If it takes only *args and **kwargs, use that of its base class."""
    for base in kind.__mro__:
        if "__init__" in vars(base) and inspect.isfunction(base.__init__):  # type: ignore[misc]
            step = Step(base)
            if step.named:
                return step
            if not step.open:  # It takes nothing, so any keywords can only be for `kind` itself.
                return step if _passes_keywords_on(kind) else Step(kind)
    return Step(kind)


def _passes_keywords_on(kind: Any) -> bool:
    """Return True if its constructor has a call such as f(**kwargs)."""
    code = dis.get_instructions(kind.__init__) if inspect.isfunction(kind.__init__) else ()
    return any(one.opname == "CALL_FUNCTION_EX" for one in code)


def _wrapped_estimator(model: Any) -> str:
    """The name of the step that has a C, in a scikit-learn pipeline or search; or else ""."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    return next((name[: -len("__C")] for name in settings if name.endswith("__C")), "")
