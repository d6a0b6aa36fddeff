"""List the functions and classes in a solver's module, for `qp-svm init`. None is called."""

from __future__ import annotations

import builtins
import dis
import enum
import functools
import inspect
import numbers
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from .definitions import FAILED_IMPORTS
from .errors import is_users_file
from .names import TRAINING_METHODS
from .subject import adopt
from .syntax import assigned_names, attributes_of_first_parameter, returned_names, uses_of_variables


def survey(module: ModuleType, name: str) -> dict[str, Any]:
    """Return the fields of a `Survey`. `name` is the solver that the user asked for, or ""."""
    _see_through_decorators(module)
    own = {key: value for key, value in vars(module).items() if _is_defined_in(value, module)}
    for kind in filter(inspect.isclass, own.values()):
        _see_through_decorators(kind)
        _adopt_functions(kind, own)
    if name:
        outer = name.partition(".")[0]
        own[outer] = getattr(module, outer)
    routines = [routine for key, value in own.items() for routine in _routines(key, value)]
    return {
        "routines": routines,
        "things": list(_things(module)),
        "assigned": assigned_names(module),
        "uses": uses_of_variables(module),
        "failed_imports": vars(module).get(FAILED_IMPORTS, {}),
        "numpy": np.__version__,
    }


def _see_through_decorators(holder: Any) -> None:
    """Do what `functools.wraps` does, for the decorators that leave it out."""
    for name, outer in vars(holder).items():
        if inspect.isfunction(outer) and outer.__name__ != name:
            for cell in outer.__closure__ or ():
                with suppress(ValueError):  # the variable was never set
                    inner = cell.cell_contents
                    if inspect.isfunction(inner) and inner.__name__ == name:
                        functools.update_wrapper(outer, inner)


def _adopt_functions(kind: type, own: dict[str, Any]) -> None:
    """Attach functions such as `train(state)` to their class as methods, if it has no `fit`."""
    if any(hasattr(kind, name) for name in TRAINING_METHODS):
        return
    stored = attributes_of_first_parameter(kind.__dict__.get("__init__"))
    for name, function in own.items():
        is_free = inspect.isfunction(function) and not hasattr(kind, name)
        if is_free and stored & attributes_of_first_parameter(function):
            adopt(kind, name, function)


def _is_defined_in(value: Any, module: ModuleType) -> bool:
    is_code = inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))
    return is_code and getattr(value, "__module__", None) == module.__name__


def _routines(name: str, value: Any) -> Iterator[dict[str, Any]]:
    """Yield a description of a function, or of the constructor and each method of a class."""
    kind = value if inspect.isclass(value) else type(value)
    methods = _methods(kind)
    is_plain_callable = not inspect.isclass(value) and all(key[0] == "_" for key in methods)
    if is_plain_callable or inspect.isfunction(inspect.unwrap(value)):
        yield _routine(name, "", parameters_of(value), value, {})
        return
    constructor = parameters_of(kind)
    if not inspect.isclass(value):
        for parameter in constructor:  # an instance has its settings already
            kept = getattr(value, parameter["name"], None)
            parameter.update(required=False, default=_plain(kept))
    yield _routine(name, "__init__", constructor, methods.get("__init__"), methods)
    for key, method in methods.items():
        if key == "__call__" or not key.startswith("__"):
            yield _routine(name, key, _parameters_of_method(kind, key), method, methods)


@functools.lru_cache(maxsize=None)
def methods_of(kind: type) -> dict[str, list[dict[str, Any]]]:
    """Each method of a class, with its parameters."""
    names = [name for name in _methods(kind) if name == "__call__" or not name.startswith("__")]
    return {name: _parameters_of_method(kind, name) for name in names}


def _parameters_of_method(kind: type, name: str) -> list[dict[str, Any]]:
    parameters = parameters_of(getattr(kind, name))
    has_self = inspect.isfunction(inspect.getattr_static(kind, name))
    return parameters[1:] if has_self else parameters


def _methods(kind: type) -> dict[str, Any]:
    found = {key: getattr(kind, key, None) for key in dir(kind)}
    return {key: v for key, v in found.items() if inspect.isfunction(v) or inspect.ismethod(v)}


def _routine(
    owner: str, method: str, parameters: list[dict[str, Any]], code: Any, methods: dict[str, Any]
) -> dict[str, Any]:
    names: set[str] = set()
    texts: set[str] = set()
    read = {}  # the globals that it reads
    unset = set()  # the globals that it reads, and that do not exist
    constants = {}  # local constants, as in `C = 1.0`
    for function in _reached(code, methods):
        for block in _blocks(function.__code__):
            names.update(block.co_names)
            texts.update(_texts(block.co_consts))
            steps = list(dis.get_instructions(block))
            for before, step in zip(steps, steps[1:]):
                if before.opname == "LOAD_CONST" and step.opname in ("STORE_FAST", "STORE_DEREF"):
                    constants[step.argval] = before.argval
            for name in (step.argval for step in steps if step.opname == "LOAD_GLOBAL"):
                if name in function.__globals__:
                    read[name] = function.__globals__[name]
                elif not hasattr(builtins, name):
                    unset.add(name)
    return {
        "owner": owner,
        "method": method,
        "parameters": parameters,
        "kwargs": _kwargs_of(code),
        "returned_names": returned_names(code),
        "names": names,
        "texts": texts,
        "local_numbers": _numbers(constants),
        "global_numbers": _numbers(read),
        "unset_globals": unset,
        "global_arrays": sorted(key for key, value in read.items() if _is_array(value)),
    }


def _numbers(values: dict[str, Any]) -> dict[str, float]:
    return {name: float(v) for name, v in values.items() if isinstance(v, numbers.Real)}


def _reached(start: Any, methods: dict[str, Any]) -> list[Any]:
    """Return this function and all the user's functions that it may call, going by names."""
    reached, waiting = [], [start]
    while waiting:
        function = inspect.unwrap(waiting.pop())
        if inspect.isclass(function):
            waiting += _methods(function).values()
        code = getattr(function, "__code__", None)
        if function in reached or not code or not is_users_file(code.co_filename):
            continue
        reached.append(function)
        for name in {name for block in _blocks(code) for name in block.co_names}:
            found = methods.get(name, function.__globals__.get(name))
            if inspect.isroutine(found) or (inspect.isclass(found) and _is_users(found)):
                waiting.append(found)
    return reached


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _texts(constants: Any) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, (tuple, frozenset)):
            yield from _texts(constant)
        elif isinstance(constant, str) and len(constant) < 30:
            yield constant


def _is_array(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return len(value) > 2 and not isinstance(value[0], str)
    return not inspect.ismodule(value) and isinstance(getattr(value, "shape", None), tuple)


def _is_users(value: Any) -> bool:
    file = getattr(inspect.getmodule(value), "__file__", None)
    return file is not None and is_users_file(file)


def _things(module: ModuleType) -> Iterator[dict[str, Any]]:
    """Yield each object or word in the module that could be passed to the solver as its kernel."""
    for name, value in list(vars(module).items()):
        if name.startswith("__"):
            continue
        if isinstance(value, dict):
            yield from (_thing(repr(key), key, None) for key in value if isinstance(key, str))
        elif (callable(value) or inspect.ismodule(value)) and _is_users(value):
            yield _thing(name, name, value)
            yield from _inner_things(name, value)


def _inner_things(name: str, holder: Any) -> Iterator[dict[str, Any]]:
    if not inspect.isclass(holder) and not inspect.ismodule(holder):
        return
    for key, value in list(vars(holder).items()):
        if key.startswith("_") and key.endswith("_"):
            continue
        if isinstance(value, dict):
            yield from (_thing(repr(text), text, None) for text in value if isinstance(text, str))
        elif inspect.isclass(value) and issubclass(value, enum.Enum):
            yield from _inner_things(f"{name}.{key}", value)
        elif inspect.isclass(holder) or (callable(value) and _is_users(value)):
            yield _thing(f"{name}.{key}", key, getattr(holder, key, None))


def _thing(expression: str, name: str, value: Any) -> dict[str, Any]:
    parameters = parameters_of(value) if callable(value) else None
    return {"expression": expression, "name": name, "parameters": parameters}


def parameters_of(function: Any) -> list[dict[str, Any]]:
    """The fields of each `Parameter`; *args and **kwargs are left out."""
    if inspect.isclass(function):  # if it only passes on **kwargs, look in its base class
        for base in function.__mro__[:-1]:
            if "__init__" in vars(base) and (named := parameters_of(vars(base)["__init__"])[1:]):
                return named
            if "__init__" in vars(base) and not _kwargs_of(vars(base)["__init__"]):
                break
        return []
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code need not state them
        return []
    return [
        {
            "name": p.name,
            "required": p.default is p.empty,
            "default": _plain(p.default),
            "default_function": _name_of_function(p.default),
        }
        for p in parameters
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def _name_of_function(value: Any) -> str:
    """Return a name such as "similarity" or "np.dot", or "" if the value is no function."""
    name = getattr(value, "__name__", "") if callable(value) else ""
    return f"np.{name}" if name and vars(np).get(name) is value else name


def _kwargs_of(function: Any) -> str:
    """Return the name of its **kwargs parameter, or "" if it has none."""
    return (inspect.isfunction(function) and inspect.getfullargspec(function).varkw) or ""


def _plain(default: Any) -> Any:
    """Return a simple default as it is, and Ellipsis for any other object."""
    if default is inspect.Parameter.empty or default is None:
        return None
    if isinstance(default, np.generic):
        return default.item()
    if type(default) in (tuple, list):
        return tuple(_plain(item) for item in default)
    if type(default) is dict:
        return {str(key): _plain(item) for key, item in default.items()}
    return default if type(default) in (bool, int, float, str) else ...
