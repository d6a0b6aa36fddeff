"""Run a solver for `qp-svm init`, and return all the numbers that it returns or keeps.

Arguments and calls arrive as Python source, in which `_C` stands for the placeholder {C}.
"""

from __future__ import annotations

import copy
import inspect
import numbers
import random
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .arguments import BadExpression, evaluate
from .arrays import to_array
from .errors import describe_error
from .glimpse import Glimpse
from .listed import Scope, listed_members, points_in
from .members import find_members
from .names import PACKED
from .subject import Subject, is_adopted
from .survey import methods_of

_MAX_DEPTH = 3
_MAX_TUPLE = 8  # a longer list is a history, and holds no part of the answer
_MAX_CELLS = 2000
_GETTER = re.compile(r"get_?(?!params|metadata)\w+|w|b|weights?|bias|intercept|alphas?", re.I)


class Trainer:
    """Keeps each trained model under a key, so that its ways to predict can be tried later."""

    def __init__(self, module: ModuleType, look_up: Callable[..., tuple[Any, ...]]) -> None:
        self._module, self._look_up = module, look_up
        self._scopes: dict[str, dict[str, Any]] = {}
        # A call may change the module's global numbers, so we restore these before each fit.
        self._first_numbers = _numbers_in(vars(module))

    def answer(self, key: str, action: str, request: dict[str, Any]) -> dict[str, Any]:
        try:
            return getattr(self, action)(key, **request)
        except BadExpression as error:
            return {"status": "error", "message": str(error)}
        except (Exception, SystemExit) as error:
            return {"status": "error", **describe_error(error)}

    def train(
        self, key: str, solver: str, args: dict[str, str], known: dict[str, Any], returns: list[str]
    ) -> dict[str, Any]:
        """Call the solver of this name, just as `qp-svm check` would with these arguments.

        If the user gave `returns`, only those parts are members, under the parts' own names.
        """
        random.seed(0)
        np.random.seed(0)
        vars(self._module).update(self._first_numbers)
        values = evaluate(args, copy.deepcopy(known), self._module)
        subject = Subject(*self._look_up(self._module, solver))
        start = time.process_time()
        with Glimpse() as glimpse:
            model, returned = subject.solve(values, [{}, {}])
        seconds = time.process_time() - start

        given = {"self": model, "returned": returned}
        objects = {place: value for place, value in given.items() if value is not None}
        self._scopes[key] = {**self._scope(known), **objects}
        methods, adopted, inputs = {}, [], None
        if returns:
            members, functions, inputs = self._listed(returns, model, returned, known)
            self._scopes[key]["listed"] = SimpleNamespace(**functions)
        else:
            members = {}
            for place, value in objects.items():
                members.update(members_of(value, place))
                if _as_numbers(value) is None and not isinstance(value, (tuple, Mapping)):
                    kind: Any = type(value)
                    found = methods_of(kind)
                    methods.update({f"{place}.{name}": own for name, own in found.items()})
                    adopted += [name for name in found if is_adopted(kind, name)]
        holder = {
            "expression": "returned" if model is None else "self",
            "methods": methods,
            "adopted": adopted,
            "listed": inputs,
            "functions": _functions_in(returned),
        }
        seen = glimpse.numbers()
        return {"members": members, "seconds": seconds, "holder": holder, "seen": seen}

    def predict(self, key: str, source: str, points: np.ndarray, K: np.ndarray) -> dict[str, Any]:
        """Evaluate a call that predicts.

        Raises ValueError unless it gives one number for each point.
        """
        scope = {**self._scopes[key], "_points": points.copy(), "_K_points": K.copy()}
        vars(self._module).update({n: scope[n] for n in self._first_numbers if n in scope})
        if re.search(r"\b_point\b", source):
            each = [eval(source, {**scope, "_point": point}) for point in scope["_points"]]
            values = np.array([_given(value).item() for value in each])
        else:
            values = _given(eval(source, scope)).ravel()
        if len(values) != len(points):
            raise ValueError(f"it gave {len(values)} values for {len(points)} points")
        return {"values": values.astype(float)}

    def _listed(
        self, returns: list[str], model: Any, returned: Any, known: dict[str, Any]
    ) -> tuple[dict[str, np.ndarray], dict[str, Any], dict[str, str]]:
        """Return the arrays that the user lists, the functions, and the input of each function."""
        scope, found = Scope(model, returned, known, self._module), find_members(model, returned)
        try:
            listed = listed_members(returns, scope, found, has_w=known["kernel"] == "linear")
        except ValueError as error:
            raise BadExpression(f"--returns cannot be read: {error}") from None
        arrays, functions, inputs = {}, {}, {}
        for member in listed:
            part = "w" if member["part"] in PACKED else member["part"]
            if "function" in member:
                functions[part], inputs[part] = member["function"], ""
            elif "expression" in member:
                inputs[part] = points_in(member["expression"])
                functions[part] = _of_one_input(scope.compiled(member["expression"]), inputs[part])
            elif member["value"] is not None:
                arrays[part] = to_array(member["value"])
        if "support" in arrays:  # It was read as floats, but it holds row numbers or a mask.
            rows = arrays["support"].astype(int)
            is_mask = rows.size == len(known["X"]) > 2 and np.isin(rows, (0, 1)).all()
            arrays["support"] = rows.astype(bool) if is_mask else rows
        return arrays, functions, inputs

    def _scope(self, known: dict[str, Any]) -> dict[str, Any]:
        placeholders = {f"_{name}": f"_{name}" for name in known}
        values = evaluate(placeholders, copy.deepcopy(known), self._module)
        return {"np": np, **vars(self._module), **values}


def _of_one_input(function: Callable[..., Any], name: str) -> Callable[[Any], Any]:
    return lambda value: function(**{name: value})


def _given(value: Any) -> np.ndarray:
    if value is None:
        raise ValueError("it returned None")
    return to_array(value)


def _numbers_in(scope: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in scope.items() if type(value) in (int, float)}


def _functions_in(returned: Any) -> list[str]:
    """Return the paths of the functions that the solver returned. One may be its classifier."""
    held = _held(returned) if isinstance(returned, (tuple, Mapping)) else [("", returned)]
    return [f"returned{step}" for step, value in held if inspect.isfunction(value)]


def members_of(value: Any, expression: str, depth: int = 0) -> Iterator[tuple[str, np.ndarray]]:
    """Yield (expression, array) for each attribute, property, getter and item inside a value.

    A function that was returned holds the variables of its closure.
    """
    if value is None or isinstance(value, (str, bytes, bool, np.bool_)):
        return
    is_tuple = isinstance(value, tuple) and depth == 0
    array = None if is_tuple else _as_numbers(value)
    if array is not None:
        if array.size <= _MAX_CELLS:
            yield expression, array
    elif inspect.isfunction(value) and expression.startswith("returned") and depth < 2:
        kept = f"__import__('inspect').getclosurevars({expression}).nonlocals"
        with suppress(ValueError):  # a variable of the closure may have no value
            yield from members_of(inspect.getclosurevars(value).nonlocals, kept, _MAX_DEPTH - 1)
    elif depth < _MAX_DEPTH and not inspect.isroutine(value) and not inspect.isclass(value):
        for step, inner in _held(value):
            yield from members_of(inner, expression + step, depth + 1)


def _as_numbers(value: Any) -> np.ndarray | None:
    if isinstance(value, Mapping):
        return None
    try:
        return to_array(value)
    except Exception:  # the user's own objects may raise anything
        return None


def _held(holder: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(holder, Mapping):
        is_short = len(holder) <= _MAX_TUPLE  # it may have one item for each class
        for key in list(holder):
            if isinstance(key, str):
                yield f"[{key!r}]", holder[key]
            elif is_short and isinstance(key, numbers.Real):
                yield f"[{float(key):g}]", holder[key]
    elif hasattr(holder, "_fields"):
        yield from ((f".{key}", getattr(holder, key)) for key in holder._fields)
    elif isinstance(holder, (tuple, list)):
        if len(holder) <= _MAX_TUPLE:
            yield from ((f"[{place}]", item) for place, item in enumerate(holder))
    elif not inspect.ismodule(holder):
        yield from _attributes(holder)


def _attributes(holder: Any) -> Iterator[tuple[str, Any]]:
    getters = []
    for key in dir(holder):
        if not key.startswith("__") and key.isidentifier():
            with suppress(Exception):  # a property such as coef_ may raise for some kernels
                value = getattr(holder, key)
                if (
                    inspect.ismethod(value)
                    and _GETTER.fullmatch(key)
                    and not is_adopted(holder, key)
                ):
                    getters.append((key, value))
                yield f".{key}", value
    for key, getter in getters:  # last, since one might change the model
        with suppress(Exception):
            yield f".{key}()", getter()
