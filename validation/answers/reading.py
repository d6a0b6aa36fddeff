"""Give the arrays that a solver returned their meaning for one problem, under one reading."""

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
from validation.answers.readings import NAMED_W, Reading, fits, open_arrays
from validation.answers.support import are_equal, coef_from_support
from validation.portable.functions import probed_rows

Parts = dict[str, Any]


def interpret(problem: Problem, returned: Returned, reading: Reading) -> Answer:
    """Raises BadInput for a wrong shape."""
    require_type(returned.lineage, problem.svm)
    parts, notes = _named(problem, returned, reading), list(returned.notes)
    if "w" in parts and problem.kernel != "linear":
        notes.append("Its w was not judged: w has a meaning only with the linear kernel.")
        del parts["w"]
    if problem.svm == "one-class" and returned.layout.get("b_is_offset"):
        parts["b"] = -parts["b"]  # scikit-learn's offset_ is ρ, the threshold on w·φ(x)
    _find_b(problem, parts)
    _find_support(problem, parts)
    with np.errstate(all="ignore"):
        both = _join_alphas(problem, parts)
        coef = _dual_coef(problem, parts)
        alpha, scale = (None, 1.0) if coef is None else formulation_of(problem).alpha_from(coef)
        # A ν-SVR's sums may fall short where ε is 0, and `alpha_from` has then made them up.
        if both is not None and alpha is not None:
            alpha = both if problem.svm == "epsilon-svr" or both.sum() > alpha.sum() else alpha
        b = _vector(parts, "b", 1, "two-class model")
        if coef is not None and differs(returned.stated_kernel, problem):
            parts |= _with_stated_kernel(problem.replace(**returned.stated_kernel), coef, b)
    probed = parts.get("probed_rows")
    outputs = _own_outputs(problem, parts, slice(None) if probed is None else probed)
    own = outputs[""]
    trials: list[tuple[Any, Any]] = [(at, outputs[f"{at}_"]) for at in ("reordered", "new")]
    if problem.is_regressor:  # whose predict is its f, as is a decision function beside it
        first, *second = [values for values in own[::-1] if values is not None] or [None]
        own = [first, None]
        trials = [(at, [f, None]) for at, pair in [*trials, ("reordered", second)] for f in pair]
    return Answer(
        alpha,
        None if b is None else float(b[0]),
        _vector(parts, "w", problem.n_features, "feature"),
        decision_values=own[0],
        predictions=own[1],
        probed_rows=probed,
        scale=scale,
        lacks_rho=problem.svm == "nu-svc" and not parts.keys() & {"dual_coef", "rho"},
        retrials=tuple(
            Retrial(at, *pair) for at, pair in trials if any(out is not None for out in pair)
        ),
        untried=tuple(returned.untried),
        raised=returned.raised,
        stated_kernel=returned.stated_kernel,
        notes=tuple(notes),
        assumed=returned.assumed,
    )


def _with_stated_kernel(stated: Problem, coef: np.ndarray, b: Any) -> Parts:
    """A model predicts with the kernel that its file states, so that is its decision function."""
    rows = probed_rows(stated.n_rows)
    values = kernel_sum(stated, coef, None if rows is None else stated.X[rows]) + b
    return {"decision_values": values, "probed_rows": rows}


def _named(problem: Problem, returned: Returned, reading: Reading) -> Parts:
    """The named parts, and those that the reading names."""
    arrays, parts = open_arrays(returned), dict(returned.parts)
    if problem.svm != "c-svc" and arrays.keys() - {NAMED_W} and not parts:
        raise BadInput(
            f"an answer for {problem.svm} has to name its parts: return a dictionary with "
            "dual_coef (or w) and b, or list them as in --returns dual_coef,b"
        )
    if not fits(problem, returned, reading) or (arrays and not reading and not parts):
        if not arrays.keys() - {NAMED_W} and dict(reading).get(NAMED_W, "w") == "w":
            return parts  # every part has its name, and the one of the wrong shape will be named
        shapes = ", ".join(f"{place} has shape {array.shape}" for place, array in arrays.items())
        wanted = describe(reading) or f"α needs {problem.n_rows} values and w {problem.n_features}"
        raise BadInput(f"cannot tell what the answer's arrays are: {shapes}; {wanted}")
    parts.pop("w", None)
    for place, part in (pair for pair in reading if pair[0] in arrays):
        array = arrays[place].astype(float)
        if part == "w+b":
            parts.update(w=array.ravel()[:-1], b=array.ravel()[-1:])
        elif part == "b+w":
            parts.update(w=array.ravel()[1:], b=array.ravel()[:1])
        elif part == "multipliers" or (place, part) == (NAMED_W, "alpha"):
            parts["dual_coef" if array.min() < -1e-6 * np.abs(array).max() else "alpha"] = array
        elif part != "w" or place == NAMED_W or problem.kernel == "linear":
            parts[part] = array
    return parts


def describe(reading: Reading) -> str:
    """A reading in words; "" if it only takes each name at its word."""
    words = {"w+b": "w and then b", "b+w": "b and then w", "alpha": "α"}
    pairs = [pair for pair in sorted(reading) if pair != (NAMED_W, "w")]
    return ", ".join(f"{place} is read as {words.get(part, part)}" for place, part in pairs)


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


def _find_b(problem: Problem, parts: Parts) -> None:
    """Alone, rho is LIBSVM's −b. Beside a ν-SVC's own α or w and b, it is the ρ to divide by."""
    if "rho" in parts and "b" not in parts:
        parts["b"] = -parts["rho"]
    elif "rho" in parts and problem.svm == "nu-svc" and "dual_coef" not in parts:
        rho = _vector(parts, "rho", 1, "model")
        if rho is not None and rho[0] < 0:
            raise BadInput(f"beside b, a ν-SVC's rho is its margin ρ ≥ 0, and it is {rho[0]:g}")
        with np.errstate(all="ignore"):
            parts.update({name: parts[name] / rho for name in parts.keys() & {"alpha", "w", "b"}})
    elif problem.intercept == "none" and not parts.keys() & {"b", "decision_values"}:
        parts["b"] = np.array(0.0)


def _find_support(problem: Problem, parts: Parts) -> None:
    """Support vectors also come as row numbers under their own name, or as the model's X and y."""
    vectors = parts.get("support_vectors")
    if vectors is not None and vectors.ndim == 1 and problem.n_features > 1:
        parts.setdefault("support", parts.pop("support_vectors"))  # row numbers, or a mask
    given = parts.get("alpha", parts.get("dual_coef"))
    count = problem.n_rows if given is None else given.size
    kept = count != problem.n_rows and "kept_x" in parts and parts["kept_x"].shape[:1] == (count,)
    if kept and not parts.keys() & {"support_vectors", "support"}:
        parts["support_vectors"] = parts["kept_x"]
        if "kept_y" in parts:
            parts.setdefault("support_labels", parts["kept_y"])


def _join_alphas(problem: Problem, parts: Parts) -> np.ndarray | None:
    """Make a regressor's alpha α − α*. Returns α and then α*, if they are given row by row."""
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
    """From alpha or dual_coef. Given both, they must put the same total on each point."""
    found = [_coef_from(problem, parts, name) for name in ("alpha", "dual_coef") if name in parts]
    coefs = [coef for coef in found if coef is not None]
    if coefs[1:]:
        if problem.svm == "nu-svc":  # its α may be the dual's own, not yet divided by ρ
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
        values = values * _signs(problem, labels)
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


def _own_outputs(problem: Problem, parts: Parts, rows: np.ndarray | slice) -> dict[str, list[Any]]:
    """Its decision values and predictions, by the prefix of their names."""
    counts = dict.fromkeys(("", "reordered_"), len(problem.y[rows])) | {"new_": points.COUNT}
    outputs: dict[str, list[Any]] = {
        prefix: [
            _vector(parts, prefix + name, count, "new point" if prefix == "new_" else "row")
            for name in ("decision_values", "predictions")
        ]
        for prefix, count in counts.items()
    }
    numbers = [f for pair in outputs.values() for f in (pair if problem.is_regressor else pair[:1])]
    if any(f is not None and f.dtype.kind == "U" for f in numbers):
        raise BadInput("the answer's function returns text where f, a number, is wanted")
    predicting = [pair for pair in outputs.values() if pair[1] is not None]
    if (
        predicting and not problem.is_regressor
    ):  # all at once, so that a label means the same everywhere
        signs = _signs(problem, np.concatenate([pair[1] for pair in predicting]))
        for pair in predicting:
            pair[1], signs = np.split(signs, [len(pair[1])])
    return outputs


def _signs(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Labels as ±1, whether they are the problem's own, ±1, 0/1 or signed scores."""
    negative, positive = problem.classes or (-1, 1)
    if labels.dtype.kind == "U":
        strange = labels[~np.isin(labels, (str(negative), str(positive)))]
        if strange.size:
            raise BadInput(f"the answer predicts {str(strange[0])!r}, which is not a class")
        return np.where(labels == str(positive), 1.0, -1.0)
    signs = np.where(np.isfinite(labels), np.where(labels > 0, 1.0, -1.0), np.nan)
    try:
        classes = float(negative), float(positive)
    except (TypeError, ValueError):
        return signs
    if not np.isin(labels, classes).all():
        return signs
    own = np.where(labels == classes[1], 1.0, -1.0)
    # With classes 1 and 2, "always 1" can mean either. An optimum would pick the heavier class.
    weights = 1.0 if problem.sample_weight is None else problem.sample_weight
    heavier = np.sign(np.sum(weights * problem.y))
    return signs if np.isin(labels, (-1, 1)).all() and (signs == heavier).all() else own
