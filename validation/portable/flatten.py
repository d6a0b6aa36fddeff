"""Turn whatever a solver returned into plain arrays.

Nothing here knows the problem: `validation.answers` gives the arrays their meaning.
"""

from __future__ import annotations

import inspect
import math
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import is_vector, to_array, to_labels, to_points
from .functions import try_functions

# Names are compared in lower case, without underscores; the first that is present wins.
SPELLINGS = {
    "alpha": "alpha alphas α lagrangemultipliers lagrmultipliers multipliers lambdas lambda "
    "supportalphas svalphas svalpha alphasv dualvariables a",
    "alpha_star": "alphastar alpha* α* alphahat",
    "b": "b bias intercept b0 w0 theta0 beta0 offset threshold",
    "rho": "rho",
    "w": "w weights coef ws weight weightvector coefficients theta beta",
    "dual_coef": "dualcoef dualcoefs dualcoefficients svcoef svcoefs alphay yalpha",
    "support_vectors": "supportvectors sv svs svx xsv supportx xsupport",
    "support_labels": "supportlabels supportvectorlabels svlabels svy ysv supporty ysupport",
    "support": "support supportindices supportvectorindices svindices svidx svind",
    "kept_x": "keptx x",
    "kept_y": "kepty y",
}
# What its functions returned when they were called elsewhere. Read from mappings only.
RECORDED = {
    name: name.replace("_", "")
    for name in ("decision_values", "predictions", "new_decision_values", "new_predictions")
}
FUNCTIONS = {"decision_function": "decisionfunction decision project", "predict": "predict"}
PACKED = ("w+b", "b+w")  # w and b in one vector
RETURNABLE = (*(name for name in SPELLINGS if "kept" not in name), *PACKED, *FUNCTIONS, *RECORDED)
# scikit-learn's members that say how the parts and the outputs for several classes are arranged.
LAYOUT = ("n_support_", "classes_", "decision_function_shape", "break_ties")
# These names mean nothing else, so what stands under one of them has to be readable.
_UNMISTAKABLE = ("alpha", "alphas", "b", "bias", "intercept", "w", "dualcoef", "supportvectors")
# These are not read as b, but are never taken for a by-product either.
LIKE_B = re.compile(r"(best|final|opt|optimal)?(b|bias|intercept|rho)(star|opt|hat|term|value|\*)?")
TRAINING_METHODS = ("fit", "train", "solve")
_MAX_DEPTH = 3  # of containers within containers


def flatten(
    raw: Any, X: Any, Z: Any, returns: Sequence[str] = (), points: str = "any"
) -> dict[str, Any]:
    """The fields of a `Returned`, with the answer's own functions tried on X and on new points Z.

    `returns` is the user's own list of its parts. A part that is not numbers raises ValueError.
    `points` is what its functions take: "any" rows, "sparse" ones, or something "unknown".
    """
    flat: dict[str, Any] = {"parts": {}, "members": {}, "others": {}, "untried": []}
    flat["lineage"] = [kind.__name__ for kind in type(raw).__mro__]
    flat["places"] = ["the answer"]
    flat["layout"] = _layout(raw)
    functions: dict[str, Any] = {}
    _gather(_as_listed(raw, returns) if returns else raw, "", flat, functions)
    classes = functions.pop("classes", None)
    try_functions(flat, functions, X, Z, classes, points)
    return flat


def bare_name(key: str) -> str:
    """A key or an attribute as `SPELLINGS` writes it."""
    return key.lower().replace("_", "").replace(" ", "")


def _layout(holder: Any) -> dict[str, Any]:
    layout: dict[str, Any] = {}
    for name in LAYOUT:
        value = holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
        if name in ("decision_function_shape", "break_ties"):
            layout[name] = value if isinstance(value, (str, int, np.bool_)) else None
        elif isinstance(value, (list, tuple, np.ndarray)):
            with suppress(ValueError):  # then it is something else of that name
                layout[name] = (to_labels if name == "classes_" else to_array)(value).ravel()
    return layout


def _gather(value: Any, place: str, flat: dict[str, Any], functions: dict[str, Any]) -> None:
    """Sort one value, which stands at `place` in a tuple ("" for the whole answer), into `flat`."""
    if value is None or isinstance(value, (bytes, bool, np.bool_)):
        if value is None and place:
            flat["members"][place] = None
        return
    is_sequence = isinstance(value, (tuple, list)) and not hasattr(value, "_fields")
    if is_sequence and len(value) == 1:
        return _gather(value[0], place, flat, functions)
    if not is_sequence and _read_names(value, flat, functions):
        return
    is_sequence = isinstance(value, (tuple, list))
    array = _numbers(value)
    if array is not None and (place or is_vector(array) or not is_sequence):
        flat["members"][place or "the answer"] = array if array.size or not place else None
    elif is_sequence and place.count(".") < _MAX_DEPTH:
        places = [f"{place}.{k}" if place else f"member {k}" for k in range(1, len(value) + 1)]
        flat["places"] = flat["places"] if place else places
        for member, inner in zip(value, places):
            _gather(member, inner, flat, functions)
    elif callable(value):
        functions["either"] = value


def _numbers(value: Any) -> np.ndarray | None:
    try:
        return to_array(value)
    except ValueError:
        return None


def _read_names(holder: Any, flat: dict[str, Any], functions: dict[str, Any]) -> bool:
    """Take the parts, functions and other numbers of a mapping or an object; False if neither."""
    if isinstance(holder, (str, np.ndarray, numbers.Number)):
        return False
    is_mapping = isinstance(holder, Mapping)
    if not is_mapping and any(hasattr(holder, name) for name in ("toarray", "shape", "is_affine")):
        return False
    named, read = _named_values(holder), set()
    for part, spellings in ({**SPELLINGS, **RECORDED} if is_mapping else SPELLINGS).items():
        for key, value in (named[name] for name in spellings.split() if name in named):
            if (array := _part(part, key, value)) is not None:
                flat["parts"].setdefault(part, array)
                read.add(key)
                if bare_name(key) in ("offset", "threshold"):
                    flat["layout"]["b_is_offset"] = True
                break
    for key, spellings in zip(("decision_values", "predictions"), FUNCTIONS.values()):
        for name, value in (named[name] for name in spellings.split() if name in named):
            if callable(value) and not name.startswith("_"):
                functions.setdefault(key, value)
                read.add(name)
    if read and "classes" in named:
        functions["classes"] = named["classes"][1]
    if read and not flat["parts"].keys() & {"b", "rho"} and "decision_values" not in functions:
        # JavaScript writes NaN as null. Taken for "no b", that would pass on α alone.
        b_names = (*SPELLINGS["b"].split(), "rho")
        if any(value is None and bare_name(key) in b_names for key, value in _held(holder)):
            flat["parts"]["b"] = np.array(math.nan)
    if read or is_mapping:
        flat["others"].update(_other_numbers(holder, read))
    return bool(read) or is_mapping


def _named_values(holder: Any) -> dict[str, tuple[str, Any]]:
    """The keys or attributes that bear a known name. Public ones win over private ones."""
    known = " ".join([*SPELLINGS.values(), *RECORDED.values(), *FUNCTIONS.values(), "classes"])
    is_mapping, names = isinstance(holder, Mapping), set(known.split())
    keys = [key for key in (holder if is_mapping else dir(holder)) if isinstance(key, str)]
    named: dict[str, tuple[str, Any]] = {}
    # scikit-learn's fitted `alpha_` outranks its setting `alpha`; its `_intercept_` is −b.
    for key in sorted(keys, key=lambda key: (key.startswith("_"), not key.endswith("_"))):
        name = bare_name(key)
        if name in names and name not in named:
            try:
                value = holder[key] if is_mapping else getattr(holder, key)
            except Exception:  # a property that does not apply, such as coef_ with an RBF kernel
                continue
            if value is not None:
                named[name] = key, value
    return named


def _part(part: str, key: str, value: Any) -> np.ndarray | None:
    if callable(value) and not hasattr(value, "shape"):
        return None
    try:
        if part in ("support_vectors", "kept_x"):
            return to_points(value)
        array = to_labels(value) if "predictions" in part else to_array(value).astype(float)
    except ValueError as error:
        is_vector_part = part in ("alpha", "w") and isinstance(value, (list, tuple, np.ndarray))
        if bare_name(key) in _UNMISTAKABLE or part in RECORDED or is_vector_part:
            raise ValueError(f"the answer's {part} {error}") from None
        return None
    if part in ("b", "rho") and not array.size:
        return np.array(math.nan)
    # One number called alpha, lambda or beta is a step size, a penalty or a momentum.
    return None if array.ndim == 0 and (part == "alpha" or bare_name(key) == "beta") else array


def _other_numbers(holder: Any, read: set[str], path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The numbers and vectors under names that were not read; but no estimator's work vectors."""
    for key, value in _held(holder):
        if key in read or isinstance(value, (bool, np.bool_)):
            continue
        if isinstance(value, Mapping) and path.count(".") < _MAX_DEPTH:
            yield from _other_numbers(value, set(), f"{path}{key}.")
        elif value is None and LIKE_B.fullmatch(bare_name(key)):
            yield f"{path}{key}", np.array(math.nan)
        elif value is not None and sum(n > 1 for n in getattr(value, "shape", None) or ()) <= 1:
            array = _numbers(value)
            if array is not None and (
                array.size == 1 if _is_estimator(holder) else is_vector(array)
            ):
                yield f"{path}{key}", array


def _held(holder: Any) -> list[tuple[str, Any]]:
    """What a mapping or an object holds, apart from an estimator's settings."""
    if hasattr(holder, "_fields"):
        holder = holder._asdict()
    items = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
    settings = inspect.signature(type(holder).__init__).parameters if _is_estimator(holder) else ()
    return [(str(key), value) for key, value in items.items() if str(key) not in settings]


def _is_estimator(holder: Any) -> bool:
    return any(callable(getattr(holder, name, None)) for name in TRAINING_METHODS)


def _as_listed(raw: Any, returns: Sequence[str]) -> dict[str, Any]:
    """Only the parts that the user listed: by place in a tuple, or as `part` or `part=key`."""
    listed: dict[str, Any] = {}
    if isinstance(raw, (tuple, list)) and len(returns) > 1 and not any("=" in r for r in returns):
        if len(raw) != len(returns):
            raise ValueError(f"it has {len(raw)} members, and --returns lists {len(returns)}")
        listed = dict(zip(returns, raw))
    elif len(returns) == 1 and "=" not in returns[0] and _numbers(raw) is not None:
        listed = {returns[0]: raw}
    else:
        for part, _, key in (item.partition("=") for item in returns):
            listed[part] = _look_up(raw, part, key)
    listed.pop("_", None)
    if listed.get("b", 0) is None:
        listed["b"] = math.nan
    for part in set(PACKED) & listed.keys():
        vector = to_array(listed.pop(part)).ravel()
        w, b = (vector[:-1], vector[-1:]) if part == "w+b" else (vector[1:], vector[:1])
        listed.update(w=w, b=b)
    return listed


def _look_up(raw: Any, part: str, key: str) -> Any:
    spellings = {**SPELLINGS, **RECORDED, **FUNCTIONS}.get("w" if part in PACKED else part, "")
    try:
        if not key:
            named = _named_values(raw)
            return next(named[name][1] for name in spellings.split() if name in named)
        for step in key.split("."):
            raw = raw[step] if isinstance(raw, Mapping) else getattr(raw, step)
        return raw
    except (KeyError, AttributeError, StopIteration):
        raise ValueError(f"it has no {key or part}, which --returns lists") from None
