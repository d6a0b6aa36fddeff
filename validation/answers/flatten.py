"""Turn whatever a solver returned into a dictionary of plain arrays.

The worker process that runs users' solvers loads this file by its path, so it imports only NumPy
and the standard library. It knows nothing of the problem: `reading.py` gives the arrays a meaning.
"""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# Names are compared in lower case, without underscores; the first that is present wins.
SPELLINGS = {
    "alpha": "alpha alphas α lagrangemultipliers lagrmultipliers multipliers lambdas lambda "
    "supportalphas svalphas svalpha alphasv dualvariables a",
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
# What own functions returned, when they were called elsewhere. Read from mappings only.
RECORDED = {
    "decision_values": "decisionvalues",
    "predictions": "predictions",
    "probed_rows": "probedrows",
}
FUNCTIONS = {"decision_values": "decisionfunction decision project", "predictions": "predict"}
ALWAYS_CHECKED = ("alpha", "alphas", "b", "w", "dualcoef", "supportvectors", "decisionvalues")

# An own function that only has to agree with α or w is sampled on large data: it may be slow.
PROBE_ALL_UP_TO = 5000
PROBE_SAMPLE = 1000


def flatten(raw: Any, X: np.ndarray) -> dict[str, Any]:
    """The parts of `raw` under fixed names, with its own functions evaluated on the rows X.

    Values are NumPy arrays of numbers or strings, except that "unnamed" (a tuple's members) is a
    list of arrays and "notes" a list of strings. The result, also with its arrays turned into
    lists, can be flattened again. A named part that is not numbers raises ValueError.
    """
    if raw is None:
        return {}
    named = _named_values(raw)
    flat = _named_parts(named, from_mapping=isinstance(raw, Mapping))
    functions = {
        key: function
        for key, spellings in FUNCTIONS.items()
        for name in reversed(spellings.split())
        if callable(function := named.get(name))
    }
    if not flat and not functions:
        if callable(raw):
            functions = {"either": raw}
        elif not isinstance(raw, Mapping):
            return _unnamed_parts(raw, X)
    if functions:
        _call_own_functions(flat, functions, X, named.get("classes"))
    return flat


def to_array(value: Any) -> np.ndarray:
    """Numbers in any container as float64. Raises ValueError for anything else."""
    for method in ("toarray", "detach"):  # SciPy's sparse matrices, PyTorch's tensors
        if hasattr(value, method):
            value = getattr(value, method)()
    if hasattr(value, "is_affine"):  # a CVXPY expression
        value = value.value
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise ValueError("is not a rectangular array of numbers") from None
    if array.dtype.kind in "biuf":
        return array.astype(float)
    return np.array([_to_float(item) for item in array.ravel().tolist()]).reshape(array.shape)


def _to_float(item: Any) -> float:
    if item is None:  # how JSON writers spell NaN
        return math.nan
    try:
        if isinstance(item, str) and "/" in item:
            numerator, denominator = item.split("/")
            return _integer(numerator) / _integer(denominator)
        number = float(item)
    except (ValueError, TypeError, ArithmeticError):
        what = repr(item[:40]) if isinstance(item, str) else f"a value ({type(item).__name__})"
        raise ValueError(f"holds {what} that is not a number in float64's range") from None
    if math.isinf(number) and isinstance(item, str) and "inf" not in item.lower():
        raise ValueError(f"holds {item[:40]!r}, which is beyond float64's range")
    return number


def _integer(text: str) -> int:
    """int(text), also past the 4,300 digits that Python converts at once: exact answers can be."""
    if len(text) <= 4000:
        return int(text)
    half = len(text) // 2
    high, low = _integer(text[:-half]), _integer(text[-half:])
    return high * 10**half + (-low if text.lstrip().startswith("-") else low)


def bare_name(key: str) -> str:
    """A key or an attribute as `SPELLINGS` writes it."""
    return key.lower().replace("_", "").replace(" ", "")


def _named_values(raw: Any) -> dict[str, Any]:
    """The keys or attributes that bear a known name. Public ones win over private ones."""
    if isinstance(raw, np.ndarray | list | numbers.Number) or hasattr(raw, "toarray"):
        return {}
    known = " ".join([*SPELLINGS.values(), *RECORDED.values(), *FUNCTIONS.values()]).split()
    known += ["classes", "unnamed", "notes"]
    keys = [key for key in (raw if isinstance(raw, Mapping) else dir(raw)) if isinstance(key, str)]
    named: dict[str, Any] = {}
    # scikit-learn's fitted `alpha_` outranks its setting `alpha`; its `_intercept_` is −b.
    for key in sorted(keys, key=lambda key: (key.startswith("_"), not key.endswith("_"))):
        name = bare_name(key)
        if name in known and name not in named:
            try:
                value = raw[key] if isinstance(raw, Mapping) else getattr(raw, key)
            except Exception:  # a property that does not apply, such as coef_ with an RBF kernel
                continue
            if value is not None:
                named[name] = value
    return named


def _named_parts(named: dict[str, Any], from_mapping: bool) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for part, spellings in (SPELLINGS | RECORDED if from_mapping else SPELLINGS).items():
        for name in spellings.split():
            if name not in named or (callable(named[name]) and not hasattr(named[name], "shape")):
                continue
            try:
                array = _to_labels(named[name]) if part == "predictions" else to_array(named[name])
            except ValueError as error:
                if name in ALWAYS_CHECKED:
                    raise ValueError(f"the answer's {part} {error}") from None
                continue
            # One number called alpha, lambda or beta is a step size, a penalty or a momentum.
            if array.ndim > 0 or (part != "alpha" and name != "beta"):
                flat[part] = array
                break
    if from_mapping and isinstance(named.get("unnamed"), list):
        flat["unnamed"] = [to_array(member) for member in named["unnamed"]]
    if from_mapping and isinstance(named.get("notes"), list):
        flat["notes"] = [note for note in named["notes"] if isinstance(note, str)]
    return flat


def _to_labels(value: Any) -> np.ndarray:
    try:
        return to_array(value)
    except ValueError:
        return np.asarray(value, dtype=str)


def _unnamed_parts(raw: Any, X: np.ndarray) -> dict[str, Any]:
    """A bare array, or the members of a tuple. Members that hold no answer are passed over."""
    is_sequence = isinstance(raw, tuple | list)
    try:
        whole = to_array(raw)
        if whole.size == max(whole.shape, default=1) and whole.size > 0:
            return {"unnamed": [whole]} if not is_sequence or len(raw) > 1 else flatten(raw[0], X)
    except ValueError:
        whole = None
    if not is_sequence:
        return {} if whole is None else {"unnamed": [whole]}
    arrays: list[np.ndarray] = []
    counts: list[np.ndarray] = []
    models: dict[str, Any] = {}
    for member in raw:
        if member is None or isinstance(member, bool | np.bool_):
            continue
        try:
            (counts if isinstance(member, numbers.Integral) else arrays).append(to_array(member))
        except ValueError:
            if not isinstance(member, str | tuple | list):
                models.update(flatten(member, X))
    if "b" in models and models.keys() & {"alpha", "dual_coef", "w"}:
        return models
    # An integer is an iteration count, unless nothing else could be b, or one feature's w.
    if not any(array.size == 1 for array in arrays) or len(arrays) == X.shape[1] == 1:
        arrays += counts
    return {**models, "unnamed": arrays} if arrays else models


def _call_own_functions(
    flat: dict[str, Any], functions: dict[str, Callable[..., Any]], X: np.ndarray, classes: Any
) -> None:
    if len(X) > PROBE_ALL_UP_TO and flat.keys() & {"alpha", "dual_coef", "w"}:
        flat["probed_rows"] = np.linspace(0, len(X) - 1, PROBE_SAMPLE).astype(int)
        X = X[flat["probed_rows"]]
    for key, function in functions.items():
        try:
            values = _on_rows(function, X)
        except Exception as error:
            name = "predict" if key == "predictions" else "decision function"
            reason = f"{type(error).__name__}: {error}"[:200]
            flat.setdefault("notes", []).append(f"Its own {name} was not judged ({reason}).")
            continue
        if key == "either":
            two_valued = values.dtype.kind == "U" or np.isin(values, (-1, 0, 1)).all()
            key = "predictions" if two_valued else "decision_values"
        if key == "predictions" and np.shape(classes) == (2,):
            labels = _to_labels(sorted(classes))
            if np.isin(values, labels).all():
                values = np.where(values == labels[1], 1.0, -1.0)
        flat[key] = values


def _on_rows(function: Callable[..., Any], X: np.ndarray) -> np.ndarray:
    """One value a row, from a function written for a matrix or for a single row."""
    try:
        values = _to_labels(function(np.array(X))).ravel()
        if len(values) != len(X):
            raise ValueError(f"it returned {len(values)} values for {len(X)} rows")
    except Exception as error:
        try:
            return _to_labels([np.asarray(function(np.array(row))).item() for row in X])
        except Exception:
            raise error from None
    if X.shape[0] == X.shape[1]:  # then a function for single rows may take a matrix, wrongly
        try:
            return _to_labels([np.asarray(function(np.array(row))).item() for row in X])
        except Exception:
            return values
    return values
