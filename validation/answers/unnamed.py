"""Tell a tuple's members apart: by shape, and where shapes coincide, by which reading fits best."""

import itertools
from collections.abc import Iterator

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.costs import Reading, cost

MAX_MEMBERS = 8
MAIN_PARTS = {"alpha", "dual_coef", "w", "b"}
MIN_HISTORY = 10  # a shorter α can be in falling order by chance
Assignment = dict[str, int]  # the member that each part is


def name_members(problem: Problem, members: list[np.ndarray], notes: list[str]) -> Reading:
    """Names for as many members as fit a part's shape. A choice made on evidence is noted."""
    members = [member for member in members if member.size]
    if not members:
        return {}
    choices = _fullest_assignments(problem, members) if len(members) <= MAX_MEMBERS else []
    augmented = _vectors(members, problem.n_features + 1) if problem.kernel == "linear" else []
    if len(augmented) == 1 and choices in ([], [{"alpha": augmented[0]}]):
        return _read_bare(problem, members[augmented[0]].ravel(), notes)
    if not choices:
        shapes = ", ".join(str(member.shape) for member in members[:MAX_MEMBERS])
        raise BadInput(
            f"cannot tell what the answer's arrays are (shapes {shapes}): α needs {problem.n_rows} "
            f"values and w {problem.n_features}; return a dictionary to name them"
        )

    def rank(choice: Assignment) -> tuple[bool, float]:
        """A reading with a NaN comes first, so that no other member can stand in for it."""
        has_nan = any(np.isnan(members[k]).any() for k in choice.values())
        return not has_nan, cost(problem, _reading(members, choice))

    best = min(choices, key=rank) if choices[1:] else choices[0]
    chosen = ", ".join(f"member {k + 1} as {name}" for name, k in best.items())
    if choices[1:]:
        notes.append(f"Shapes left a choice; the best fit reads numeric {chosen}.")
    elif any(member.size > 1 for k, member in enumerate(members) if k not in best.values()):
        notes.append(f"It was read with numeric {chosen}; its other arrays were not judged.")
    return _reading(members, best)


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
    if cost(problem, as_w) <= cost(problem, as_alpha):
        notes += split_notes
        return as_w
    return as_alpha


def _reading(members: list[np.ndarray], assignment: Assignment) -> Reading:
    return {name: members[k] for name, k in assignment.items()}


def _vectors(members: list[np.ndarray], length: int) -> list[int]:
    return [k for k, m in enumerate(members) if m.size == length == max(m.shape, default=1)]


def _matrices(problem: Problem, members: list[np.ndarray]) -> list[int]:
    """Members that may be support vectors. A full column is α, unless it is the one feature."""
    return [
        k
        for k, m in enumerate(members)
        if m.shape[1:] == (problem.n_features,)
        and len(m) > 1
        and (m.shape != (problem.n_rows, 1) or sorted(m.flat) == sorted(problem.X.flat))
    ]


def _fullest_assignments(problem: Problem, members: list[np.ndarray]) -> list[Assignment]:
    """Those that name the most parts, without taking a by-product of the solver for α or w."""
    choices = list(_assignments(problem, members))
    labels = _support_labels(problem, members)
    others = labels | {c["alpha"] for c in choices if _is_by_product(problem, _reading(members, c))}
    choices = [c for c in choices if not others & {c.get("alpha"), c.get("w")}]
    # With every α at C = 1, y·α is the labels; but only if nothing else can be the answer.
    choices = [c for c in choices if c.get("dual_coef") not in labels] or choices
    counts = [len(choice.keys() & MAIN_PARTS) for choice in choices]
    return [c for c, count in zip(choices, counts, strict=True) if count == max(counts)]


def _support_labels(problem: Problem, members: list[np.ndarray]) -> set[int]:
    """The members that are the labels of another member's rows."""
    found = set()
    for matrix in (members[k] for k in _matrices(problem, members)):
        for k in _vectors(members, len(matrix)):
            if np.isin(members[k], (-1, 1)).all():
                rows = set(map(tuple, np.column_stack([problem.X, problem.y])))
                if rows.issuperset(map(tuple, np.column_stack([matrix, members[k].ravel()]))):
                    found.add(k)
    return found


def _is_by_product(problem: Problem, reading: Reading) -> bool:
    """Whether the would-be α beside w and b is the slacks, the labels, f or a falling loss."""
    if reading.keys() != {"alpha", "w", "b"}:
        return False
    values, w, y = reading["alpha"].ravel(), reading["w"].ravel(), problem.y
    f = problem.X @ w + reading["b"].item()
    matches = any(np.abs(values - other).max() < 1e-2 for other in (np.maximum(1 - y * f, 0), y, f))
    if matches and np.abs(values).max() > 0.1:
        return True
    # A small α looks like slacks of 0, and rows may be sorted by α: these need more evidence.
    errors = [np.linalg.norm(w - problem.X.T @ coef) for coef in (values * y, values)]
    falling = (np.diff(values) <= 0).all() and len(np.unique(values)) >= MIN_HISTORY
    return bool((matches or falling) and min(errors) > np.linalg.norm(w) / 2)


def _assignments(problem: Problem, members: list[np.ndarray]) -> Iterator[Assignment]:
    """Every way to give members to parts that their shapes allow, α being tried before w."""
    matrices = _matrices(problem, members)
    duals = [{"alpha": k} for k in _vectors(members, problem.n_rows) if k not in matrices]
    for k in matrices:
        duals += _support_assignments(members, k)
    ws = [{"w": k} for k in _vectors(members, problem.n_features) if problem.kernel == "linear"]
    bs = [{"b": k} for k in _vectors(members, 1)]
    for dual, w, b in itertools.product([*duals, {}], [*ws, {}], [*bs, {}]):
        assignment = dual | w | b
        if dual and w and members[w["w"]].ndim == 0:  # beside α, a plain number is b or a count
            continue
        if (dual or w) and len(set(assignment.values())) == len(assignment):
            yield assignment


def _support_assignments(members: list[np.ndarray], matrix: int) -> list[Assignment]:
    """Support vectors come with y·α, or with α and perhaps their labels."""
    vectors = [k for k in _vectors(members, len(members[matrix])) if k != matrix]
    labels = [k for k in vectors if np.isin(members[k], (-1, 1)).all() and members[k].min() < 0]
    assignments = []
    for k in [k for k in vectors if k not in labels] or vectors:
        signed = members[k].min() < -1e-6 * np.abs(members[k]).max()
        assignment = {"support_vectors": matrix, "dual_coef" if signed else "alpha": k}
        others = [label for label in labels if label != k]
        assignments.append(assignment | ({"support_labels": others[0]} if others else {}))
    return assignments
