"""Convert support vectors and their coefficients to one coefficient for each training row."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qp_svm import Problem
from qp_svm.data.matrices import dense, is_sparse
from qp_svm.errors import BadInput
from validation.answers.answer import Question

# A saved support vector may be this far from its row, relative to each column's largest value.
# That covers LIBSVM's 8 digits, float32, and the 6 digits of C's %g.
ROUNDING = 1e-5
MIXES = 8
# A row must be listed as a support vector if its coefficient is over this fraction of the largest.
NEEDED = 1e-2
NEAR_ROWS = 16  # how many distinct rows may round to one support vector


def coef_from_support(
    problem: Problem,
    values: np.ndarray,
    signed: bool,
    vectors: np.ndarray | None,
    indices: np.ndarray | None,
) -> np.ndarray:
    """Return y·α for each row, or α − α* for a regressor.

    `values` has one entry for each support vector: y·α or α − α* if `signed`, and otherwise α.
    """
    if not np.isfinite(values).all():
        return np.full(problem.n_rows, np.nan)
    if vectors is not None and (vectors.size == 0 or problem.kernel == "precomputed"):
        vectors = vectors if vectors.size and indices is None else None
    if vectors is not None:
        vectors = _as_matrix(vectors, len(values), problem.n_features)
    shows_label = signed and not problem.is_regressor
    is_clear = shows_label & (np.abs(values) > 1e-6 * np.abs(values).max())
    labels = np.where(is_clear, np.sign(values), np.nan)
    rows = None if indices is None else rows_by_number(problem, labels, vectors, indices)
    if rows is None:
        if vectors is None:
            raise BadInput(
                f"the answer's {len(values)} coefficients need as many support vectors, "
                f"or distinct row numbers from 0 to {problem.n_rows - 1}"
            )
        rows = _Matcher(problem).rows(vectors, values, signed)
    return np.bincount(rows, values if signed else values * problem.y[rows], problem.n_rows)


def _as_matrix(vectors: np.ndarray, count: int, n_features: int) -> np.ndarray:
    if vectors.ndim == 1 and n_features == 1:
        vectors = vectors[:, None]
    if vectors.shape != (count, n_features):
        raise BadInput(
            f"the answer's support vectors have shape {vectors.shape}; "
            f"expected ({count}, {n_features}), one row for each coefficient"
        )
    if not np.isfinite(vectors.data if is_sparse(vectors) else vectors).all():
        raise BadInput("the answer's support vectors hold a value that is not finite")
    return vectors


def rows_by_number(
    problem: Problem, labels: np.ndarray, vectors: Any, indices: np.ndarray
) -> np.ndarray | None:
    """Return the rows that `indices` refer to, or None if no numbering fits the vectors.

    `labels` holds the y that each support vector should have, or NaN where that is not known.
    """
    countings = _countings(problem, indices, len(labels))

    def objections(rows: np.ndarray) -> int:
        wrong_label = np.abs(problem.y[rows] - labels) > 0
        return int(np.sum(wrong_label | (problem.upper[rows] == 0)))

    if vectors is not None:
        countings = [rows for rows in countings if are_equal(problem.X[rows], vectors)]
    elif countings[1:] and objections(min(countings, key=objections)) > 0:
        return countings[0]  # no numbering fits the labels, so use the usual one
    return min(countings, key=objections, default=None)


def question_about_support(
    problem: Problem, sizes: np.ndarray, parts: dict[str, Any]
) -> Question | None:
    """Return a question if the listed support vectors are not the rows with α above 0."""
    if not np.isfinite(sizes).all():
        return None
    sizes = np.bincount(problem.first_copy, sizes, problem.n_rows)  # equal rows count as one
    needed, unused = sizes > NEEDED * sizes.max(), sizes == 0
    given = parts["alpha" if "alpha" in parts else "dual_coef"]

    def fits(rows: np.ndarray) -> bool:
        listed = np.isin(np.arange(problem.n_rows), problem.first_copy[rows])
        has_own_zeros = len(rows) in given.shape and len(rows) < problem.n_rows
        return not (needed & ~listed).any() and (has_own_zeros or not (listed & unused).any())

    if "support" in parts and not any(map(fits, _countings(problem, parts["support"], None))):
        fact = "Its support is not the rows whose α is above 0."
        return Question(fact, is_contradiction=True)
    vectors = parts.get("support_vectors")
    if vectors is None or vectors.shape[1:] != (problem.n_features,):
        return None
    is_by_row = given.size == problem.n_rows and "support" not in parts
    is_selection = vectors.shape[0] != problem.n_rows  # and not a copy of X
    can_be_matched = is_by_row and is_selection and problem.kernel != "precomputed"
    if can_be_matched and not fits(_Matcher(problem).known_rows(vectors)):
        fact = "Its support vectors are not the rows whose α is above 0."
        return Question(fact, is_contradiction=True)
    return None


def _countings(problem: Problem, indices: np.ndarray, count: int | None) -> list[np.ndarray]:
    """Return each list of rows that `indices` may refer to. If `count` is given, it is the length.

    The indices may be a mask, start at 0 or at 1, or skip rows of weight 0 as scikit-learn's do.
    """
    indices, countings = indices.ravel(), []
    if len(indices) == problem.n_rows and np.isin(indices, (0, 1)).all():
        countings.append(np.flatnonzero(indices))
    if np.isin(indices, np.arange(problem.n_rows + 1)).all() and (
        not countings or len(indices) == 2
    ):
        indices, weighted = indices.astype(int), np.flatnonzero(problem.upper > 0)
        if indices.max(initial=0) < problem.n_rows:
            countings.insert(0, indices)
        if indices.max(initial=0) < len(weighted) < problem.n_rows:
            countings.append(weighted[indices])
        if indices.size and indices.min() > 0:
            countings.append(indices - 1)
    return [rows for rows in countings if count is None or len(rows) == count]


def are_equal(A: Any, B: Any) -> bool:
    """Return True if two matrices are equal. Either may be sparse."""
    return A.shape == B.shape and not (A != B).sum()


class _Matcher:
    """Matches each support vector to its own training row, even with duplicates and rounding."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        # To compare large sparse rows cheaply, we project them onto a few random directions.
        shape = problem.n_features, MIXES
        self.mixes = np.random.default_rng(0).normal(size=shape) if is_sparse(problem.X) else None
        self.points = self.as_points(problem.X)
        twins = defaultdict(list)
        for row, point in enumerate(self.points):
            twins[_key(point)].append(row)
        self.group_of = {key: group for group, key in enumerate(twins)}
        self.groups = list(twins.values())
        # A group is a set of equal rows. For each group and label, this lists the rows that are not
        # matched yet. The row with the largest upper bound on α comes last.
        self.unused: dict[tuple[int, float], list[int]] = defaultdict(list)
        for group, rows in enumerate(self.groups):
            for row in sorted(rows, key=lambda row: (problem.upper[row], -row)):
                self.unused[group, problem.y[row]].append(row)
            if problem.is_regressor:  # at one point, the highest target has the largest coefficient
                rising = sorted((row for row in rows if problem.upper[row]), key=problem.y.item)
                self.unused[group, 1.0], self.unused[group, -1.0] = rising, rising[::-1]
        self.column_scale = np.abs(self.points).max(axis=0)
        self.column_scale[self.column_scale == 0] = 1.0

    def as_points(self, rows: Any) -> np.ndarray:
        return dense(rows) if self.mixes is None else csr_array(rows) @ self.mixes

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self.points[[rows[0] for rows in self.groups]] / self.column_scale)

    def near_groups(self, vector: np.ndarray) -> list[int]:
        """The distinct points that could have been rounded to `vector`, nearest first."""
        point = np.clip(vector / self.column_scale, -2, 2)
        _, groups = self.tree.query(point, NEAR_ROWS, p=np.inf, distance_upper_bound=ROUNDING)
        return [int(group) for group in groups if group < len(self.groups)]

    def rows(self, vectors: np.ndarray, values: np.ndarray, signed: bool) -> np.ndarray:
        vectors = self.as_points(vectors)
        signs = np.where(values < 0, -1.0, 1.0) if signed else self.labels_of(vectors)
        rows = np.empty(len(values), dtype=int)
        for k in np.argsort(-np.abs(values), kind="stable"):  # large coefficients get large bounds
            exact = self.group_of.get(_key(vectors[k]))
            if exact is not None and self.unused[exact, signs[k]]:
                rows[k] = self.unused[exact, signs[k]].pop()
            else:
                rows[k] = self.take_near_row(k, vectors[k], signs[k])
        return rows

    def known_rows(self, vectors: Any) -> np.ndarray:
        """Return a training row for each vector that matches one. Other vectors are skipped."""
        finite = [vector for vector in self.as_points(vectors) if np.isfinite(vector).all()]
        groups = [group for vector in finite for group in self.near_groups(vector)[:1]]
        return np.array([self.groups[group][0] for group in groups], int)

    def take_near_row(self, k: int, vector: np.ndarray, sign: float) -> int:
        groups = self.near_groups(vector)
        if not groups:
            raise BadInput(
                f"the answer's support vector {k + 1} is not a row of the data: "
                "was it trained on other data, or on a scaled copy?"
            )
        for label in (sign, -sign):  # the wrong label makes α negative, which the verdict reports
            for group in groups:
                if self.unused[group, label]:
                    return self.unused[group, label].pop()
        return self.groups[groups[0]][0]  # the point is listed too often, so its values are added

    def labels_of(self, vectors: np.ndarray) -> np.ndarray:
        """Return the labels of support vectors that were given without any, from their rows."""
        listed = defaultdict(list)
        for k, vector in enumerate(vectors):
            exact = self.group_of.get(_key(vector))
            for group in self.near_groups(vector)[:1] if exact is None else [exact]:
                listed[group].append(k)
        labels = np.ones(len(vectors))
        for group, members in listed.items():
            rows = [row for row in self.groups[group] if self.problem.upper[row] > 0]
            found = self.problem.y[rows or self.groups[group]]
            if len(found) != len(members) and len(set(found)) > 1:
                raise BadInput(
                    f"the answer's support vector {members[0] + 1} occurs with both labels: "
                    "give y·α as dual_coef, or give support_labels"
                )
            labels[members] = found if len(found) == len(members) else found[0]
        return labels


def _key(point: np.ndarray) -> bytes:
    return (point + 0.0).tobytes()  # adding 0 turns −0 into 0
