"""The values that one member, such as `self.b`, takes over all the cases of a run."""

from collections.abc import Sequence

import numpy as np

from qp_svm import Problem
from validation.answers.answer import Member, Returned
from validation.portable.arrays import is_vector
from validation.portable.names import PACKED, bare_name

Sample = tuple[Problem, Returned]


class Seen:
    def __init__(self, path: str, samples: Sequence[Sample]) -> None:
        self.path, self.samples = path, samples
        self.each = [(p, r.members[path]) for p, r in samples if path in r.members]
        self.member: Member = self.each[0][1]
        self.name = bare_name(self.member.name)
        self.arrays = [member.value for _, member in self.each if member.value is not None]

    @property
    def values(self) -> np.ndarray:
        """All its numbers, from every case."""
        return np.concatenate([array.ravel() for array in self.arrays] or [[]])

    @property
    def is_blank(self) -> bool:
        """Whether it is always None or empty."""
        has_trouble = any(member.trouble for _, member in self.each)
        return not has_trouble and all(0 in array.shape for array in self.arrays)

    @property
    def is_constant(self) -> bool:
        """Return True for an estimator's attribute that has the same value for all data.

        With only one answer, we assume this for a setting, and for an attribute that is all zeros.
        """
        if not self.member.is_kept or self.member.part in ("support_vectors", "kept_x"):
            return False
        if len(self.samples) == 1:
            return self.member.is_setting or not self.values.any()
        are_alike = all(np.array_equal(array, self.arrays[0]) for array in self.arrays)
        return are_alike or len(np.unique(self.values)) == 1

    @property
    def is_number(self) -> bool:
        return bool(self.arrays) and all(array.ndim == 0 for array in self.arrays)

    @property
    def is_flat(self) -> bool:
        """Whether it is always a number, a list, a row or a column."""
        return all(map(is_vector, self.arrays))

    @property
    def are_labels(self) -> bool:
        return bool(np.isin(self.values, (-1, 1)).all() and (self.values < 0).any())

    @property
    def is_signed(self) -> bool:
        return any(a.size and a.min() < -1e-6 * np.abs(a).max() for a in self.arrays)

    @property
    def has_floats(self) -> bool:
        return any(array.dtype.kind == "f" for array in self.arrays)

    @property
    def is_mask(self) -> bool:
        return {array.dtype.kind for array in self.arrays} == {"b"}

    def has_shape_of(self, part: str) -> bool:
        """Return True if it has this part's shape in most answers. One answer may fit by chance."""
        fits = [
            has_shape(problem, part, member.value)
            for problem, member in self.each
            if member.value is not None
            if problem.kernel == "linear" or part not in ("w", *PACKED)
        ]
        return fits.count(True) > fits.count(False)


def has_shape(problem: Problem, part: str, array: np.ndarray) -> bool:
    n, d = problem.n_rows, problem.n_features
    if part == "support_vectors":
        return array.ndim == 2 and array.shape[1] == d and not (d == 1 and array.shape[0] == n)
    if problem.is_multiclass:
        return part == "b" or (part not in PACKED and array.ndim == 2)
    lengths = {"b": [1], "w": [d], "w+b": [d + 1], "b+w": [d + 1]}
    usual = [n, 2 * n] if problem.is_regressor else [n]
    return is_vector(array) and array.size in lengths.get(part, usual)


def value_at(returned: Returned, source: str) -> np.ndarray | None:
    """Return the array at a path such as "b" or "-threshold", or None."""
    is_negated = source not in returned.members
    member = returned.members.get(source[1:] if is_negated else source)
    if member is None or member.value is None or (is_negated and not source.startswith("-")):
        return None
    value = member.value.astype(float) if member.value.dtype.kind in "biu" else member.value
    return -value if is_negated else value


def agree(returned: Returned, first: str, second: str) -> bool:
    """Return True if two members agree to six digits. A missing member never disagrees."""
    one, other = (returned.members.get(source) for source in (first, second))
    if one is not None and other is not None and (one.outputs or other.outputs):
        pairs = [(one.outputs.get(key), other.outputs.get(key)) for key in one.outputs]
    else:
        pairs = [(value_at(returned, first), value_at(returned, second))]
    return all(_are_close(a, b) for a, b in pairs if a is not None and b is not None)


def _are_close(a: np.ndarray, b: np.ndarray) -> bool:
    if a.size != b.size or "U" in (a.dtype.kind, b.dtype.kind):
        return np.array_equal(a, b)
    scale = max(np.abs(np.nan_to_num(a)).max(initial=0), 1e-6)
    return np.allclose(a.ravel(), b.ravel(), rtol=0, atol=1e-6 * scale, equal_nan=True)
