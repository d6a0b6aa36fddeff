"""Give the arrays of a flattened answer their meaning for one problem."""

from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Answer
from validation.answers.costs import cost
from validation.answers.flatten import flatten
from validation.answers.support import alpha_from_support
from validation.answers.unnamed import name_members, split_augmented

Parts = dict[str, Any]


def read_answer(problem: Problem, raw: Any) -> Answer:
    """Read a mapping, an object, a tuple or a bare array. Raises BadInput for a wrong shape."""
    if isinstance(raw, Answer):
        return raw
    try:
        parts = flatten(raw, problem.X)
    except ValueError as error:
        raise BadInput(str(error)) from None
    notes = parts.pop("notes", [])
    with np.errstate(all="ignore"):
        if "rho" in parts and "b" not in parts and parts.keys() & {"dual_coef", "support_vectors"}:
            parts["b"] = -parts["rho"]
        if "unnamed" in parts:
            parts = name_members(problem, parts.pop("unnamed"), notes) | parts
        _rename_by_shape(problem, parts, notes)
        alpha = _alpha(problem, parts)
        w, b = _w_and_b(problem, parts, notes)
    probed = _probed_rows(problem, parts)
    count = problem.n_rows if probed is None else len(probed)
    values, predictions = (
        _vector(parts, name, count, "row") for name in ("decision_values", "predictions")
    )
    if values is not None and values.dtype.kind == "U":
        raise BadInput("the answer's decision function returns text, not numbers")
    if predictions is not None:
        predictions = _signs(problem, predictions, slice(None) if probed is None else probed)
    return Answer(alpha, b, w, values, predictions, probed, notes=tuple(notes))


def _vector(parts: Parts, name: str, length: int, unit: str) -> np.ndarray | None:
    """A part as a flat vector, from a list, a row or a column. An empty part is a missing one."""
    array = parts.get(name)
    if array is None or array.size == 0:
        return None
    if array.size != length or max(array.shape, default=1) != length:
        raise BadInput(
            f"the answer's {name} has shape {array.shape}; expected {length}, one for each {unit}"
        )
    return array.ravel()


def _rename_by_shape(problem: Problem, parts: Parts, notes: list[str]) -> None:
    """Put right the names that solvers use in more than one sense."""
    vectors = parts.get("support_vectors")
    if vectors is not None and vectors.ndim == 1 and problem.n_features > 1:
        parts.setdefault("support", parts.pop("support_vectors"))  # row numbers, or a mask
    if "w" in parts and not parts.keys() & {"alpha", "dual_coef"}:
        name = "dual_coef" if (parts["w"] < 0).any() else "alpha"
        if _weights_are_multipliers(problem, parts, name):
            parts[name] = parts.pop("w")
            notes.append(f"Its weights were read as {name}, not as w.")
    few = "alpha" in parts and parts["alpha"].size != problem.n_rows
    kept = few and "kept_x" in parts and parts["kept_x"].shape[:1] == (parts["alpha"].size,)
    if kept and not parts.keys() & {"support_vectors", "support"}:
        parts["support_vectors"] = parts["kept_x"]  # a model that keeps only its support vectors
        if "kept_y" in parts:
            parts.setdefault("support_labels", parts["kept_y"])


def _weights_are_multipliers(problem: Problem, parts: Parts, name: str) -> bool:
    size, vectors = parts["w"].size, parts.get("support_vectors")
    fits_support = vectors is not None and vectors.shape[:1] == (size,) and size > 1
    if problem.kernel != "linear" or size - problem.n_features not in (0, 1):
        return fits_support or size == problem.n_rows
    if not fits_support or ("b" in parts and parts["b"].size != 1):
        return False
    if size > problem.n_features:  # unless the extra entry is b
        return "b" in parts and parts["b"].item() not in parts["w"]
    b = {"b": parts["b"]} if "b" in parts else {}
    as_multipliers = {name: parts["w"], "support_vectors": vectors, **b}
    return cost(problem, as_multipliers) < cost(problem, {"w": parts["w"], **b})


def _alpha(problem: Problem, parts: Parts) -> np.ndarray | None:
    given = [name for name in ("alpha", "dual_coef") if name in parts]
    if not given:
        return None
    shuffled = _lists_every_row(problem, parts)
    name = given[0] if parts[given[0]].size == problem.n_rows and not shuffled else given[-1]
    size = parts[name].size
    has_support = bool(parts.keys() & {"support_vectors", "support"})
    if not has_support or (size == problem.n_rows and not shuffled):
        values = _vector(parts, name, problem.n_rows, "row")
        return values if values is None or name == "alpha" else values * problem.y
    if size == 0:
        return np.zeros(problem.n_rows)
    values = _vector(parts, name, max(parts[name].shape, default=1), "support vector")
    assert values is not None
    labels = _vector(parts, "support_labels", size, "support vector") if name == "alpha" else None
    if labels is not None:
        values = values * _signs(problem, labels, None)
    signed = name == "dual_coef" or labels is not None
    return alpha_from_support(
        problem, values, signed, parts.get("support_vectors"), parts.get("support")
    )


def _lists_every_row(problem: Problem, parts: Parts) -> bool:
    """Whether every row is listed as a support vector, perhaps in another order."""
    if "support" in parts and np.array_equal(
        np.sort(parts["support"], None), range(problem.n_rows)
    ):
        return True
    vectors = parts.get("support_vectors")
    return (
        vectors is not None
        and vectors.size == problem.X.size
        and not np.array_equal(vectors, problem.X)
    )


def _w_and_b(
    problem: Problem, parts: Parts, notes: list[str]
) -> tuple[np.ndarray | None, float | None]:
    if "w" in parts and problem.kernel != "linear":
        notes.append("Its w was not judged: w has a meaning only with the linear kernel.")
        del parts["w"]
    if "w" in parts and parts["w"].size == problem.n_features + 1:
        parts.update(split_augmented(problem, parts["w"].ravel(), parts.get("b"), notes))
    b = _vector(parts, "b", 1, "two-class model")
    return _vector(parts, "w", problem.n_features, "feature"), None if b is None else float(b[0])


def _probed_rows(problem: Problem, parts: Parts) -> np.ndarray | None:
    if "probed_rows" not in parts:
        return None
    rows = parts["probed_rows"].ravel()
    if not (rows.size and np.isin(rows, np.arange(problem.n_rows)).all()):
        raise BadInput("the answer's probed_rows are not row numbers of this data")
    return rows.astype(int)


def _signs(problem: Problem, labels: np.ndarray, rows: np.ndarray | slice | None) -> np.ndarray:
    """Labels as ±1, whether they are the problem's own, ±1, 0/1 or signed scores."""
    negative, positive = problem.classes
    if labels.dtype.kind == "U":
        strange = labels[~np.isin(labels, (str(negative), str(positive)))]
        if strange.size:
            raise BadInput(f"the answer predicts {str(strange[0])!r}, which is not a class")
        return np.where(labels == str(positive), 1.0, -1.0)
    readings = [np.where(np.isfinite(labels), np.where(labels > 0, 1.0, -1.0), np.nan)]
    try:
        classes = float(negative), float(positive)
    except (TypeError, ValueError):
        return readings[0]
    if np.isin(labels, classes).all():
        readings.insert(0, np.where(labels == classes[1], 1.0, -1.0))
    if rows is None or not np.isin(labels, (-1, 1)).all():
        return readings[0]
    # With classes 1 and 2, "always 1" can mean either. An optimum would pick the heavier class.
    weights = 1.0 if problem.sample_weight is None else problem.sample_weight[rows]
    return max(readings, key=lambda signs: float(signs @ (weights * problem.y[rows])))
