"""Try a model's own decision function and predict: on the training rows, and beyond them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import MAX_DENSE_CELLS, to_array, to_labels
from .errors import describe_error

TITLES = {"decision_values": "decision function", "predictions": "predict", "either": "function"}
# A function that only has to agree with α or w is sampled on large data: it may be slow.
PROBE_ALL_UP_TO = 5000
PROBE_SAMPLE = 1000
# The new points go in batches of 1, 12 and the rest. Code that is right for only one size, or
# that looks at the other rows of its batch, then shows.
BATCHES = (slice(1), slice(1, 13), slice(13, None))


def try_functions(
    flat: dict[str, Any],
    functions: dict[str, Callable[..., Any]],
    X: Any,
    Z: Any,
    classes: Any,
    points: str,
) -> None:
    """Add to `flat` what each function gives on X, on X in another order, and on new points Z."""
    parts = flat["parts"]
    if points == "sparse":
        from scipy.sparse import csr_matrix

        X, Z = csr_matrix(X), csr_matrix(Z)
    fits_dense = X.shape[0] * X.shape[1] <= MAX_DENSE_CELLS
    may_want_dense = hasattr(X, "toarray") and fits_dense and points != "sparse"
    # Values that it recorded itself are for all the rows.
    may_sample = parts.keys() & {"alpha", "dual_coef", "w"} and not parts.keys() & TITLES.keys()
    if functions and may_sample and (rows := probed_rows(X.shape[0])) is not None:
        parts["probed_rows"], X = rows, X[rows]
    n = X.shape[0]
    # A model of several classes has several decision values for a point.
    has_columns = np.size(classes) > 2 or np.size(parts.get("b", parts.get("rho"))) > 1
    for key, function in functions.items():
        if points == "unknown" or not _takes_points_alone(function):
            flat["untried"].append(TITLES[key])
            continue
        try:
            batches = [X, X[np.roll(np.arange(n), 1)], *(Z[part] for part in BATCHES)]
            on = _dense_or_sparse if may_want_dense else _on_batches
            values = on(function, batches, has_columns and key == "decision_values")
        except (Exception, SystemExit) as error:
            raised = describe_error(error)
            where = f"in its {TITLES[key]}, tried on the training rows and on new points"
            flat["raised"] = {**raised, "message": f"{raised['message']} ({where})"}
            return
        if key == "either":
            two_valued = values.dtype.kind == "U" or np.isin(values, (-1, 0, 1)).all()
            key = "predictions" if two_valued else "decision_values"
        if key == "predictions" and np.shape(classes) == (2,):
            labels = to_labels(sorted(classes))
            if np.isin(values, labels).all():
                values = np.where(values == labels[1], 1.0, -1.0)
        parts[key], rolled, parts[f"new_{key}"] = np.split(values, [n, 2 * n])
        parts[f"reordered_{key}"] = np.roll(rolled, -1, axis=0)


def probed_rows(n_rows: int) -> np.ndarray | None:
    """None stands for all of them."""
    return (
        np.linspace(0, n_rows - 1, PROBE_SAMPLE).astype(int) if n_rows > PROBE_ALL_UP_TO else None
    )


def _takes_points_alone(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # compiled code need not state its parameters
        pass
    return True


def _dense_or_sparse(
    function: Callable[..., Any], batches: list[Any], has_columns: bool
) -> np.ndarray:
    """A model of sparse data may have been trained on it dense."""
    with suppress(Exception):
        return _on_batches(function, [to_array(batch) for batch in batches], has_columns)
    return _on_batches(function, batches, has_columns)


def _on_batches(function: Callable[..., Any], batches: list[Any], has_columns: bool) -> np.ndarray:
    """A function is for matrices if it takes the first, and else for one row."""
    values = []
    try:
        for batch in batches:
            values.append(_on_matrix(function, batch, has_columns))
        return np.concatenate(values)
    except Exception as error:
        height, width = batches[0].shape
        if values and height != width:  # w @ z takes a square matrix too
            raise
        try:
            each = [np.asarray(function(row)) for batch in batches for row in to_array(batch)]
            return to_labels([value.ravel() if has_columns else value.item() for value in each])
        except Exception:
            raise error from None


def _on_matrix(function: Callable[..., Any], batch: Any, has_columns: bool) -> np.ndarray:
    returned = function(batch.copy())
    if type(returned) is tuple and [np.size(part) for part in returned] == [batch.shape[0]] * 2:
        returned = returned[0]  # as in `return labels, scores`
    values = to_labels(returned)
    values = values if has_columns and values.ndim == 2 else values.ravel()
    if len(values) != batch.shape[0]:
        raise ValueError(f"it returned {len(values)} values for {batch.shape[0]} rows")
    return values
