"""Tell a tuple's members apart: by shape, and where shapes coincide, by which reading fits best."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.kernels import kernel_sum
from validation.answers.support import alpha_from_support

MAX_MEMBERS = 8
Reading = dict[str, Any]


def name_members(problem: Problem, members: list[np.ndarray], notes: list[str]) -> Reading:
    """Names for as many members as fit a part's shape. A choice made on evidence is noted."""
    members = [member for member in members if member.size]
    if not members:
        return {}
    one_extra = members[0].size == max(members[0].shape, default=1) == problem.n_features + 1
    if len(members) == 1 and one_extra and problem.kernel == "linear":
        return _read_bare(problem, members[0].ravel(), notes)
    readings = list(_assignments(problem, members)) if len(members) <= MAX_MEMBERS else []
    if not readings:
        shapes = ", ".join(str(member.shape) for member in members[:MAX_MEMBERS])
        raise BadInput(
            f"cannot tell what the answer's arrays are (shapes {shapes}): α needs {problem.n_rows} "
            f"values and w {problem.n_features}; return a dictionary to name them"
        )
    most = max(map(len, readings))
    readings = [reading for reading in readings if len(reading) == most]
    named = [{name: members[k] for name, k in reading.items()} for reading in readings]
    best = min(range(len(named)), key=lambda k: cost(problem, named[k])) if named[1:] else 0
    if named[1:]:
        chosen = ", ".join(f"member {k + 1} as {name}" for name, k in readings[best].items())
        notes.append(f"Shapes left a choice; the best fit reads numeric {chosen}.")
    return named[best]


def split_augmented(
    problem: Problem, vector: np.ndarray, b: np.ndarray | None, notes: list[str]
) -> Reading:
    """w and b from a w with one entry too many, as a column of ones gives."""
    ends = {
        "last": {"w": vector[:-1], "b": vector[-1:]},
        "first": {"w": vector[1:], "b": vector[:1]},
    }
    if b is not None and b.any():  # then the extra entry has to repeat it
        ends = {end: parts for end, parts in ends.items() if np.array_equal(parts["b"], b.ravel())}
        if not ends:
            return {}
    end = min(ends, key=lambda end: cost(problem, ends[end]))
    notes.append(f"Its w has one entry more than there are features; the {end} was read as b.")
    return ends[end]


def _read_bare(problem: Problem, vector: np.ndarray, notes: list[str]) -> Reading:
    """One vector of features + 1 numbers: w with b, or α if there are as many rows."""
    if len(vector) != problem.n_rows:
        return split_augmented(problem, vector, None, notes)
    as_alpha = {"alpha": vector}
    if max(-vector.min(), abs(vector @ problem.y)) <= 1e-2 * vector.max():  # it is feasible
        return as_alpha
    split_notes: list[str] = []
    as_w = split_augmented(problem, vector, None, split_notes)
    if cost(problem, as_w) < cost(problem, as_alpha):
        notes += split_notes
        return as_w
    return as_alpha


def _assignments(problem: Problem, members: list[np.ndarray]) -> Iterator[dict[str, int]]:
    """Every way to give members to parts that their shapes allow, α being tried before w."""

    def vectors(length: int) -> list[int]:
        return [k for k, m in enumerate(members) if m.size == length == max(m.shape, default=1)]

    duals: list[dict[str, int]] = [{"alpha": k} for k in vectors(problem.n_rows)]
    for k, member in enumerate(members):
        if member.ndim == 2 and member.shape[1] == problem.n_features and len(member) > 1:
            duals += _support_assignments(members, k, vectors(len(member)), problem.n_rows)
    ws = [{"w": k} for k in vectors(problem.n_features)] if problem.kernel == "linear" else []
    bs = [{"b": k} for k in vectors(1)]
    for dual, w, b in itertools.product([*duals, {}], [*ws, {}], [*bs, {}]):
        reading = dual | w | b
        if (dual or w) and len(set(reading.values())) == len(reading):
            yield reading


def _support_assignments(
    members: list[np.ndarray], matrix: int, vectors: list[int], n_rows: int
) -> list[dict[str, int]]:
    """Support vectors come with y·α, or with α and perhaps their labels."""
    if members[matrix].shape == (n_rows, 1):  # a column of α, not of one feature
        return []
    vectors = [k for k in vectors if k != matrix]
    labels = [k for k in vectors if np.isin(members[k], (-1, 1)).all() and members[k].min() < 0]
    readings = []
    for k in [k for k in vectors if k not in labels] or vectors:
        signed = members[k].min() < -1e-6 * np.abs(members[k]).max()
        reading = {"support_vectors": matrix, "dual_coef" if signed else "alpha": k}
        others = [label for label in labels if label != k]
        readings.append(reading | ({"support_labels": others[0]} if others else {}))
    return readings


def cost(problem: Problem, reading: Reading) -> float:
    """The primal objective of the worst classifier that a reading implies."""
    models = []
    if "w" in reading:
        w = reading["w"].ravel()
        models.append((problem.X @ w, w @ w))
    if name := next((name for name in ("alpha", "dual_coef") if name in reading), None):
        alpha = reading[name].ravel()
        if "support_vectors" in reading:
            try:
                vectors = reading["support_vectors"]
                alpha = alpha_from_support(problem, alpha, name == "dual_coef", vectors, None)
            except BadInput:
                return math.inf
        g = kernel_sum(problem, alpha * problem.y) if np.isfinite(alpha).all() else alpha
        models.append((g, (alpha * problem.y) @ g))
    costs = [_primal(problem, g, norm_squared, reading.get("b")) for g, norm_squared in models]
    # Rounded, so that readings which give the same classifier tie and the first is kept.
    return float(f"{max(costs):.9g}") if np.isfinite(costs).all() else math.inf


def _primal(problem: Problem, g: np.ndarray, norm_squared: float, b: np.ndarray | None) -> float:
    y = problem.y
    # A hard margin is priced by how far the nearest row is from margin 1.
    hard = math.isinf(problem.C)
    choices = np.quantile(y - g, np.linspace(0, 1, 33), method="nearest") if b is None else b.flat
    costs = []
    for intercept in choices:
        slack = 1 - y * (g + intercept)
        if hard:
            costs.append(abs(slack[problem.upper > 0].max()))
        else:
            costs.append(norm_squared / 2 + problem.upper @ np.maximum(slack, 0))
    return float(min(costs))
