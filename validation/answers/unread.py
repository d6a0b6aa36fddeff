"""What a reading leaves unread. An array that has the shape of a part may be that part."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qp_svm import Problem
from qp_svm.kernels import kernel_sum
from validation.answers.answer import Answer, Returned
from validation.answers.readings import Reading, are_labels, open_arrays
from validation.portable.arrays import is_vector
from validation.portable.flatten import LIKE_B, PACKED, bare_name

# Vectors under such names are neither α nor w, whatever their length.
BY_PRODUCT = re.compile(
    r"hist|loss|cost|obj|trace|slack|^xi$|^e$|err|resid|grad|label|class|margin|interval|iter|time"
)
SECOND_NAMES = {
    "b": ("b", "bias", "intercept"),
    "w": ("w", "weights", "coef"),
    "alpha": ("alphas",),
}
SAME_VALUES = 1e-2  # in units of the margin
SAME_OBJECTIVE = 1e-3  # relatively
MIN_HISTORY = 10  # a shorter α can be in falling order by chance


@dataclass(frozen=True)
class Unread:
    """The array at `place` could be `part`. `shown_to_be` names the by-product that it equals."""

    place: str
    part: str
    shown_to_be: str = ""
    is_needless: bool = False  # the problem has no such part: so only a wrong answer would give it


def unread(
    problem: Problem, returned: Returned, reading: Reading, answer: Answer
) -> Iterator[tuple[Unread, bool]]:
    """Each unread array and each part that is open to it, with whether it has that part's shape.

    A part is open if it is missing, or was itself told only by its shape.
    """
    by_shape = {part for place, part in reading if place in returned.members}
    by_shape |= {"w", "b"} if by_shape & set(PACKED) else set()
    missing = {"alpha": answer.alpha is None, "b": not answer.has_b}
    if problem.kernel == "linear":
        missing["w"] = answer.w is None
    counts = [problem.n_rows, 2 * problem.n_rows] if problem.is_regressor else [problem.n_rows]
    lengths = {"alpha": counts, "b": [1], "w": [problem.n_features]}
    gave_b = returned.parts.keys() & {"b", "rho", "decision_values"} or "b" in by_shape
    members = {p: array for p, array in open_arrays(returned).items() if p not in dict(reading)}
    for place, array in (members | returned.others).items():
        name = "" if place in members else bare_name(place.rpartition(".")[2])
        for part, is_missing in missing.items():
            has_shape = is_vector(array) and array.size in lengths[part]
            if name in SECOND_NAMES[part] and (given := returned.parts.get(part)) is not None:
                alike = array.size == given.size and not np.isnan(array).all()  # as None gives
                differs = alike and not np.allclose(array.ravel(), given.ravel(), 1e-6, 0)
                yield Unread(place, part), differs and not place.startswith("_")
            elif part == "b" and problem.intercept == "none" and not gave_b:
                is_like_b = LIKE_B.fullmatch(name) or (not name and array.dtype.kind == "f")
                could_be = bool(has_shape and is_like_b and array.any())
                shown = _by_product(problem, answer, array.ravel()) if could_be else ""
                yield Unread(place, part, shown, is_needless=True), could_be
            elif is_missing or (part in by_shape and not name):
                is_none = returned.members.get(place, array) is None
                if part == "b" and is_missing:  # which a slip can also make a vector
                    could_be = has_shape or _could_be(part, True, name, array)
                else:
                    could_be = (
                        has_shape and not is_none and _could_be(part, is_missing, name, array)
                    )
                shown = _by_product(problem, answer, array.ravel()) if could_be else ""
                yield Unread(place, part, shown), could_be


def _could_be(part: str, is_missing: bool, name: str, array: np.ndarray) -> bool:
    if array.dtype.kind == "b" or BY_PRODUCT.search(name):
        return False
    if not is_missing:  # beside a part that was read, counts, row numbers and labels are no rivals
        is_signed = part == "alpha" and array.min() < -1e-6 * array.max()
        return array.dtype.kind == "f" and not (is_signed or (array.size > 1 and are_labels(array)))
    return array.ndim > 0


def _by_product(problem: Problem, answer: Answer, values: np.ndarray) -> str:
    """The name of what the rest of the answer gives for these values, or ""."""
    y, alpha, w = problem.y, answer.alpha, answer.w
    if problem.svm != "c-svc":
        return ""
    if w is not None:
        g, w_squared = problem.X @ w, w @ w
    elif alpha is not None and answer.finite:
        g = kernel_sum(problem, alpha * y)
        w_squared = (alpha * y) @ g
    else:
        return ""
    f = g + (answer.b or 0.0)
    slacks = np.maximum(1 - y * f, 0)
    if len(values) == 1:
        losses = slacks if problem.loss == "hinge" else slacks**2
        primal = w_squared / 2 + (problem.upper @ losses if math.isfinite(problem.C) else 0.0)
        objectives = [primal] if alpha is None else [primal, alpha.sum() - w_squared / 2]
        is_objective = np.isclose(abs(values[0]), objectives, rtol=SAME_OBJECTIVE, atol=0).any()
        return "the objective" if is_objective else ""
    if len(values) != problem.n_rows or w is None:
        return "the slacks" if len(values) == len(y) and np.allclose(values, slacks) else ""
    # A small α looks like slacks of 0, and rows may be sorted by α: but an α gives w.
    if any(np.linalg.norm(w - c @ problem.X) <= w_squared**0.5 / 2 for c in (values * y, values)):
        return "the labels" if np.array_equal(values, y) else ""
    known = {"the slacks": slacks, "the labels": y, "f": f, "y·f": y * f, "the errors": f - y}
    for name, vector in known.items():
        if np.abs(values - vector).max() < SAME_VALUES:
            return name
    falling = (np.diff(values) <= 0).all() and len(np.unique(values)) >= MIN_HISTORY
    return "a falling loss" if falling else ""
