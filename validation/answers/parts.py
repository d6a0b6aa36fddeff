"""Convert the parts of a two-class answer to the standard shapes, and build an `Answer`."""

import math
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.formulations import formulation_of
from qp_svm.kernels import kernel_sum
from validation.answers import points
from validation.answers.answer import Answer, Retrial, Returned, differs
from validation.answers.estimators import require_type
from validation.answers.labels import signs_of_support
from validation.answers.support import are_equal, coef_from_support, question_about_support
from validation.portable.functions import probed_rows

Parts = dict[str, Any]
Outputs = tuple[Any, Any]  # decision values and predictions, either of which may be None


def interpret(problem: Problem, returned: Returned) -> Answer:
    """Build the `Answer`, with its labels not yet decoded. Raises BadInput for a wrong shape."""
    require_type(returned.lineage, problem.svm)
    parts, notes, probed = dict(returned.parts), list(returned.notes), returned.probed_rows
    _unpack(problem, parts)
    if "w" in parts and problem.kernel != "linear":
        notes.append("Its w was not judged: w has a meaning only with the linear kernel.")
        del parts["w"]
    _find_b(problem, parts)
    _find_support(problem, parts)
    b = _number(parts, "b", "two-class model")
    with np.errstate(all="ignore"):
        both = _join_alphas(problem, parts)
        coef = _dual_coef(problem, parts)
        alpha, scale = (None, 1.0) if coef is None else formulation_of(problem).alpha_from(coef)
        # If ε is 0, a ν-SVR's α and α* may sum to less than the constraint requires. `alpha_from`
        # has then added the missing amount, so we use its result.
        if both is not None and alpha is not None:
            alpha = both if problem.uses("epsilon") or both.sum() > alpha.sum() else alpha
        if coef is not None and differs(returned.stated_kernel, problem):
            probed = probed_rows(problem.n_rows)
            stated = problem.replace(**returned.stated_kernel)
            parts["decision_values"] = _with_stated_kernel(stated, coef, probed) + b
    (decision_values, predictions), retrials = _own_outputs(problem, parts, probed)
    return Answer(
        alpha,
        b,
        _vector(parts, "w", problem.n_features, "feature"),
        decision_values=decision_values,
        predictions=predictions,
        probed_rows=probed,
        scale=scale,
        lacks_rho=problem.kind.divides_by_width and not parts.keys() & {"dual_coef", "rho"},
        epsilon=_number(parts, "epsilon", "model")
        if problem.kind.width_name == "epsilon"
        else None,
        retrials=retrials,
        untried=tuple(returned.untried),
        stated_kernel=returned.stated_kernel,
        notes=tuple(notes),
        question=None if coef is None else question_about_support(problem, np.abs(coef), parts),
        assumed=returned.assumed,
    )


def _with_stated_kernel(stated: Problem, coef: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    """Return f − b, computed with the kernel that the model file states."""
    return kernel_sum(stated, coef, None if rows is None else stated.X[rows])


def _unpack(problem: Problem, parts: Parts) -> None:
    """Split a vector that holds both w and b."""
    for name, place in (("w+b", -1), ("b+w", 0)):
        if name in parts and problem.kernel == "linear":
            vector = _vector(parts, name, problem.n_features + 1, "feature, and b")
            if vector is not None:
                parts["w"] = np.delete(vector, place)
                own_b = parts.setdefault("b", vector[[place]])
                if not np.allclose(own_b, vector[place], equal_nan=True):
                    raise BadInput("the answer's b differs from the b in its w")


def _number(parts: Parts, name: str, unit: str) -> float | None:
    vector = _vector(parts, name, 1, unit)
    return None if vector is None else float(vector[0])


def _vector(parts: Parts, name: str, length: int, unit: str) -> np.ndarray | None:
    """Return a part as a flat vector, or None if it is missing or empty."""
    array = parts.get(name)
    if array is None or array.size == 0:
        return None
    if array.size != length or max(array.shape, default=1) != length:
        raise BadInput(
            f"the answer's {name} has shape {array.shape}; expected {length}, one for each {unit}"
        )
    return array.ravel()


def _find_b(problem: Problem, parts: Parts) -> None:
    """Work out b from rho. Without b, rho is LIBSVM's −b.

    If a ν-SVC gives both b and rho, then rho is its margin ρ, and α, w and b are divided by it.
    """
    if "rho" in parts and "b" not in parts:
        parts["b"] = -parts["rho"]
    elif "rho" in parts and problem.kind.divides_by_width and "dual_coef" not in parts:
        rho = _vector(parts, "rho", 1, "model")
        if rho is not None and rho[0] < 0:
            raise BadInput(f"beside b, a ν-SVC's rho is its margin ρ ≥ 0, and it is {rho[0]:g}")
        with np.errstate(all="ignore"):
            parts.update({name: parts[name] / rho for name in parts.keys() & {"alpha", "w", "b"}})
    elif problem.intercept == "none" and not parts.keys() & {"b", "decision_values"}:
        parts["b"] = np.array(0.0)


def _find_support(problem: Problem, parts: Parts) -> None:
    """Handle a solver whose `support_vectors` holds row numbers, and not points."""
    vectors = parts.get("support_vectors")
    if vectors is not None and vectors.ndim == 1 and problem.n_features > 1:
        parts.setdefault("support", parts.pop("support_vectors"))  # row numbers, or a mask


def _join_alphas(problem: Problem, parts: Parts) -> np.ndarray | None:
    """Replace a regressor's parts["alpha"] by α − α*.

    Returns α followed by α*, if both are given for every row and in order. Otherwise returns None.
    """
    if not problem.is_regressor or "alpha" not in parts:
        return None
    both = parts["alpha"].ravel()
    if (star := _vector(parts, "alpha_star", len(both), "α")) is not None:
        both = np.concatenate([both, star])
    elif len(both) != 2 * problem.n_rows:
        return None
    parts["alpha"] = np.subtract(*np.split(both, 2))
    return (
        both if len(both) == 2 * problem.n_rows and not _lists_every_row(problem, parts) else None
    )


def _dual_coef(problem: Problem, parts: Parts) -> np.ndarray | None:
    """Return each row's coefficient, from alpha or dual_coef.

    If both are given, they must agree.
    """
    found = [_coef_from(problem, parts, name) for name in ("alpha", "dual_coef") if name in parts]
    coefs = [coef for coef in found if coef is not None]
    if coefs[1:]:
        if problem.kind.divides_by_width:  # a ν-SVC's α may not be divided by ρ yet
            coefs[0] = coefs[0] * np.abs(coefs[1]).sum() / np.abs(coefs[0]).sum()
        differences = np.bincount(problem.first_copy, coefs[0] - coefs[1])
        if np.abs(differences).max() > 1e-2 * np.abs(coefs).max():
            raise BadInput("the answer's dual_coef is not what its alpha gives")
    return coefs[0] if coefs else None


def _coef_from(problem: Problem, parts: Parts, name: str) -> np.ndarray | None:
    signed = name == "dual_coef" or problem.is_regressor
    shuffled = _lists_every_row(problem, parts)
    size = parts[name].size
    has_support = bool(parts.keys() & {"support_vectors", "support"})
    if not has_support or (size == problem.n_rows and not shuffled):
        values = _vector(parts, name, problem.n_rows, "row")
        return values if values is None or signed else values * problem.y
    if size == 0:
        return np.zeros(problem.n_rows)
    values = _vector(parts, name, max(parts[name].shape, default=1), "support vector")
    assert values is not None
    labels = _vector(parts, "support_labels", size, "support vector") if not signed else None
    if labels is not None:
        values = values * signs_of_support(problem, labels)
    signed = signed or labels is not None
    return coef_from_support(
        problem, values, signed, parts.get("support_vectors"), parts.get("support")
    )


def _lists_every_row(problem: Problem, parts: Parts) -> bool:
    """Whether every row is listed as a support vector, perhaps in another order."""
    if "support" in parts and np.array_equal(
        np.sort(parts["support"], None), range(problem.n_rows)
    ):
        return True
    vectors = parts.get("support_vectors")
    if vectors is None or math.prod(vectors.shape) != math.prod(problem.X.shape):
        return False
    return not are_equal(problem.X, vectors)


def _own_outputs(
    problem: Problem, parts: Parts, probed: np.ndarray | None
) -> tuple[Outputs, tuple[Retrial, ...]]:
    """Return what the model's functions gave on the training rows, and on the other points."""

    def outputs(prefix: str, count: int, unit: str) -> Outputs:
        f, predictions = (
            _vector(parts, prefix + name, count, unit)
            for name in ("decision_values", "predictions")
        )
        numbers = (f, predictions) if problem.is_regressor else (f,)
        if any(values is not None and values.dtype.kind == "U" for values in numbers):
            raise BadInput("the answer's function returns text where f, a number, is wanted")
        return f, predictions

    n_rows = problem.n_rows if probed is None else len(probed)
    f, predictions = outputs("", n_rows, "row")
    retrials = [
        Retrial("reordered", *outputs("reordered_", n_rows, "row")),
        Retrial("new", *outputs("new_", points.count_for(problem), "new point")),
    ]
    if problem.is_regressor:  # a regressor's predict and decision function both return f
        retrials = [
            Retrial(one.where, values, None)
            for one in retrials
            for values in (one.decision_values, one.predictions)
        ]
        if predictions is not None:
            retrials.append(Retrial("reordered", f, None))
            f, predictions = predictions, None
    given = [r for r in retrials if r.decision_values is not None or r.predictions is not None]
    return (f, predictions), tuple(given)
