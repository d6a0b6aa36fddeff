"""List the "members" of an answer: all that a solver returns, and all that its model keeps.

Nothing here knows the problem. `validation.answers` decides which member is which part, and its
`Member` describes the fields of the dictionaries that are made here.
"""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import is_vector, to_array, to_labels, to_points
from .names import (
    FUNCTIONS,
    MODELS,
    RECORDED,
    TRAINING_METHODS,
    bare_name,
    is_way_to_predict,
    part_named,
    speaks_of_b,
)

_MAX_DEPTH = 3  # of containers within containers
_MOST_DESCRIBED = 20
_LIBRARIES = ("sklearn", "smo")  # whose class names say which problem they solve

Member = dict  # its "path" is the expression for it in --returns


def find_members(model: Any, returned: Any) -> list[Member]:
    """List the members. Methods are listed as a `function` or a `getter`, and not called yet."""
    if model is None or returned is None:
        return list(_within(returned if model is None else model, "returned", ""))
    return [*_of_holder(model, "self"), *_within(returned, "returned", "returned")]


def _within(value: Any, place: str, prefix: str) -> Iterator[Member]:
    """Yield the members of one value, whose path is `place`.

    Paths inside it start with `prefix`.
    """
    if isinstance(value, (bytes, bool, np.bool_)) or (value is None and place == "returned"):
        return
    is_sequence = isinstance(value, (tuple, list))
    as_function = {"path": place, "part": "function", "is_documented": True, "function": value}
    if _is_holder(value):
        named = list(_of_holder(value, prefix))
        has_parts = any(member["part"] for member in named)
        if has_parts or not is_sequence:  # a named tuple with unknown names is read by position
            yield from named
            if callable(value) and not has_parts:
                yield as_function
            return
    array = None if value is None else as_numbers(value)
    if value is None or (array is not None and _is_one_array(value, array, place)):
        yield {"path": place, "part": "", "value": array, "is_unnamed": True}
    elif is_sequence and place.count("[") < _MAX_DEPTH:
        for index, inner in enumerate(value):
            yield from _within(inner, f"{place}[{index}]", f"{place}[{index}]")
    elif callable(value):
        yield as_function


def _is_one_array(value: Any, array: np.ndarray, place: str) -> bool:
    """Return True if the value is one array, and not a tuple of parts such as (α, slacks)."""
    if not isinstance(value, (tuple, list)):
        return True
    if place == "returned" and len(value) > 1:
        are_arrays = {isinstance(item, np.ndarray) for item in value}
        return is_vector(array) and len(are_arrays) == 1  # ([w], b) is two parts
    return len(value) != 1


def _of_holder(holder: Any, prefix: str) -> Iterator[Member]:
    """Yield the members of a mapping or an object. Look inside it for b, and for missing parts."""
    own = list(_named(holder, prefix))
    yield from own
    has = {
        member["part"]
        for member in own
        if member.get("is_documented") and member.get("value") is not None
        if not member["is_setting"]
    }
    wanted = has & {"b"} if has & {"b", "rho"} else {"b", "rho", ""}
    if not any(member["part"] in MODELS and np.ndim(member.get("value", 0)) for member in own):
        wanted.update(MODELS, ("support", "support_vectors", "support_labels"))
    for member in _nested(holder, prefix, 1):
        is_clear = member.get("is_documented") or speaks_of_b(member["name"])
        if member["part"] in wanted and is_clear and member["name"] != "weights":
            yield {**member, "is_hidden": True}


def _nested(holder: Any, prefix: str, depth: int) -> Iterator[Member]:
    for key, value in _held(holder).items():
        if _is_holder(value) and not inspect.isroutine(value) and value is not holder:
            path = _path(prefix, holder, key)
            yield from _named(value, path)
            if depth < _MAX_DEPTH:
                yield from _nested(value, path, depth + 1)


def _named(holder: Any, prefix: str) -> Iterator[Member]:
    """Yield the members with known names, the predict methods, and other numbers and vectors."""
    held, is_mapping = _held(holder), isinstance(holder, Mapping)
    is_estimator = any(callable(getattr(holder, name, None)) for name in TRAINING_METHODS)
    settings = _settings(holder) if is_estimator else set()
    for key in held if is_mapping else dict.fromkeys([*held, *dir(holder)]):
        part, is_documented = part_named(key)
        if not part and bare_name(key).startswith("get"):
            part, is_documented = part_named(bare_name(key)[len("get") :])
        if is_mapping and key in RECORDED:
            part, is_documented = key, True
        is_of_interest = part or key in held or is_way_to_predict(key) or speaks_of_b(key)
        if key.startswith("__") or not is_of_interest:
            continue
        try:
            value = held[key] if key in held else getattr(holder, key)
        except Exception:  # a property that does not apply, such as coef_ with an RBF kernel
            continue
        if inspect.isclass(value):  # a setting, such as dtype=np.float64
            continue
        member = {
            "path": _path(prefix, holder, key),
            "name": key,
            "part": part,
            "is_documented": is_documented,
            "is_hidden": key.startswith("_"),
            "is_kept": is_estimator,
            "is_setting": key in settings,
        }
        if callable(value) and not hasattr(value, "shape"):
            yield from _of_method(member, value)
        elif not isinstance(value, (bool, np.bool_)):  # a boolean is a setting, as in bias=True
            yield from _of_value(member, value)


def _of_method(member: Member, method: Any) -> Iterator[Member]:
    """Yield a method if it predicts, is a getter such as `get_b()`, or may compute b."""
    name = member["name"]
    if is_way_to_predict(name):
        part = next((part for part in FUNCTIONS if bare_name(part) == bare_name(name)), "function")
        yield {**member, "part": part, "is_documented": part in FUNCTIONS, "function": method}
    elif member["is_hidden"]:
        return
    elif member["part"] in (*MODELS, "b", "rho") and member["is_documented"]:
        yield {**member, "path": f"{member['path']}()", "getter": method}
    elif speaks_of_b(name) or member["part"] == "b":
        yield {**member, "path": f"{member['path']}()", "part": "", "is_documented": False}


def with_getters_called(members: list[Member]) -> Iterator[Member]:
    """Replace each getter by its value. This is done last, since a getter may change the model."""
    for member in map(dict, members):
        if "getter" not in member:
            yield member
            continue
        try:
            value = member.pop("getter")()
        except Exception:
            yield {**member, "part": "", "is_documented": False}
        else:
            yield from _of_value(member, value)


def _of_value(member: Member, value: Any) -> Iterator[Member]:
    if not member["part"]:
        array = None if value is None else _as_vector(value)
        if array is not None or (value is None and speaks_of_b(member["name"])):
            yield {**member, "value": array}
        return
    try:
        yield {**member, "value": as_part(member["part"], value)}
    except ValueError as error:
        if member["is_documented"] and not (member["is_kept"] and isinstance(value, str)):
            yield {**member, "trouble": f"the answer's {member['part']} {error}"}


def _as_vector(value: Any) -> np.ndarray | None:
    """Return the value as an array if it is a number or a vector, and otherwise None."""
    with suppress(Exception):  # the user's own objects may raise anything
        is_flat = sum(length > 1 for length in getattr(value, "shape", None) or ()) <= 1
        if is_flat and is_vector(array := to_array(value)):
            return array
    return None


def as_part(part: str, value: Any) -> Any:
    """Convert a value to the array that this part needs. Raises ValueError if it is not numbers."""
    if value is None:
        return None
    if part in ("support_vectors", "kept_x"):
        return to_points(value)
    return to_labels(value) if "predictions" in part else to_array(value).astype(float)


def as_numbers(value: Any) -> np.ndarray | None:
    try:
        return to_array(value)
    except ValueError:
        return None


def _is_holder(value: Any) -> bool:
    """Whether its members have names: a mapping, a named tuple or an object."""
    if isinstance(value, Mapping) or hasattr(value, "_fields"):
        return True
    if value is None or isinstance(value, (str, bytes, tuple, list, numbers.Number, type)):
        return False
    is_array = any(hasattr(value, name) for name in ("toarray", "shape", "is_affine", "typecode"))
    return not is_array and not inspect.ismodule(value)


def _held(holder: Any) -> dict[str, Any]:
    """Return the values that an object or mapping stores, without its methods and properties."""
    if hasattr(holder, "_asdict"):
        holder = holder._asdict()
    if not isinstance(holder, Mapping):
        slots = [name for name in getattr(type(holder), "__slots__", ()) if hasattr(holder, name)]
        holder = {**getattr(holder, "__dict__", {}), **{n: getattr(holder, n) for n in slots}}
    return {key: value for key, value in holder.items() if isinstance(key, str)}


def _settings(estimator: Any) -> set[str]:
    """The names of the parameters of its constructor and its training method."""
    names: set[str] = set()
    for method in ("__init__", *TRAINING_METHODS):
        with suppress(AttributeError, TypeError, ValueError):
            names.update(inspect.signature(getattr(estimator, method)).parameters)
    return names


def _path(prefix: str, holder: Any, key: str) -> str:
    """Return the path of a key. A dotted path such as "model.b" works for mappings too."""
    if isinstance(holder, Mapping) and ("[" in prefix or not key.isidentifier()):
        return f"{prefix or 'returned'}[{key!r}]"
    return f"{prefix}.{key}" if prefix else key


def lineage_of(kind: type) -> list[str]:
    """Return the class's name, then the scikit-learn or `smo` classes among its bases."""
    known = [base for base in kind.__mro__ if base.__module__.partition(".")[0] in _LIBRARIES]
    return [kind.__name__, *(base.__name__ for base in known)]


def layout_of(holder: Any) -> dict[str, Any]:
    """Return scikit-learn's attributes that say how an answer for several classes is stored."""

    def member(name: str) -> Any:
        return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)

    layout: dict[str, Any] = {}
    for name in ("decision_function_shape", "break_ties"):
        if isinstance(member(name), (str, int, np.bool_)):
            layout[name] = member(name)
    for key, name, convert in (
        ("n_support_", "n_support_", to_array),
        ("classes_", "classes", to_labels),
        ("classes_", "classes_", to_labels),
    ):
        if isinstance(member(name), (list, tuple, np.ndarray)):
            with suppress(ValueError):  # the name is used for something else
                layout[key] = convert(member(name)).ravel()
    return layout


def describe_contents(*holders: Any) -> str:
    """Describe what these objects, mappings and tuples contain, for an error message."""
    held: list[tuple[str, Any]] = []
    for holder in holders:
        if _is_holder(holder):
            held += _held(holder).items()
        elif isinstance(holder, (tuple, list)) and len(holder) <= _MOST_DESCRIBED:
            held += [(f"member {place}", value) for place, value in enumerate(holder, 1)]
        elif holder is not None:
            held.append(("one value", holder))
    shown = [f"{name[:40]} ({_kind(value)})" for name, value in held[:_MOST_DESCRIBED]]
    if len(held) > _MOST_DESCRIBED:
        shown.append(f"and {len(held) - _MOST_DESCRIBED} more")
    return (
        f"It has: {', '.join(shown) or 'nothing'}. Wanted: alpha (one for each row), w, or "
        "support_vectors with dual_coef; and b. Name them so, or list them with --returns."
    )


def _kind(value: Any) -> str:
    if isinstance(value, numbers.Number) and not isinstance(value, bool):
        return "a number"
    if isinstance(value, (list, tuple)):
        return f"a list of {len(value)}"
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return f"an array of {' × '.join(map(str, shape or (1,)))}"
    return "None" if value is None else type(value).__name__
