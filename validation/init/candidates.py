"""List what each of a fitted model's arrays could be (w, α or b), from its shape.

A model is f(x) = g(x) + b. A vector may give g, as w or as multipliers; a single number may be b.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from validation.init.names import part_of
from validation.init.samples import Sample

# An error in f below this counts as optimal. It is twice the tolerance of `qp-svm check`.
NEAR = 0.02
SAME = 2e-3  # Two values of f this close count as equal. A model may drop very small α.

Parts = tuple[tuple[str, str], ...]  # pairs such as ("b", "-self.threshold")


@dataclass(frozen=True, eq=False)
class Fit:
    """A solver that was trained on one sample."""

    sample: Sample
    key: str  # the key under which the solver's process keeps this model
    members: dict[str, np.ndarray]
    seconds: float
    seen: np.ndarray  # the absolute values of some numbers that it computed on its way


@dataclass(frozen=True, eq=False)
class Candidate:
    """One possible source for g (that is, w or α) or for b."""

    parts: Parts
    member: str  # the expression that it is made from
    values: list[np.ndarray]  # for each fit: g at the points, or b
    is_named: bool = False
    weights: Sequence[np.ndarray] = ()  # for each fit: w, or α·y

    @property
    def part(self) -> str:
        return self.parts[0][0]

    @property
    def expression(self) -> str:
        return self.parts[0][1]

    @property
    def is_negated(self) -> bool:
        return bool(self.parts) and self.expression.startswith("-")

    @property
    def is_balanced(self) -> bool:
        """Return True for multipliers with Σ α·y = 0 in each fit."""
        is_zero = (abs(own.sum()) <= NEAR * np.abs(own).max(initial=0) for own in self.weights)
        return self.part in ("alpha", "dual_coef") and all(is_zero)

    @property
    def is_public(self) -> bool:
        return "._" not in self.member

    @property
    def is_returned(self) -> bool:
        """Return True if it is the array or number that training returned, or in that tuple."""
        return re.fullmatch(r"returned(\[\d\])?", self.member) is not None


@dataclass(frozen=True)
class Hints:
    """Clues from the solver's source code: the names that it returns, and those it subtracts."""

    returned_names: Sequence[str]
    subtracted: set[str]

    def name_of(self, member: str) -> str:
        """Return the last name in an expression.

        For a tuple's item, use the name in the `return`.
        """
        if place := re.fullmatch(r"returned(?:\[(\d)\])?", member):
            names = self.returned_names
            fits = len(names) > int(place[1]) if place[1] else len(names) == 1
            return names[int(place[1] or 0)] if fits else ""
        return re.findall(r"[^\W\d]\w*", member)[-1].rpartition("__")[2]


def with_columns(members: dict[str, np.ndarray], hints: Hints) -> dict[str, np.ndarray]:
    """Add the second class's entries of each α, w or b that has entries for both classes."""
    columns = {}
    for member, array in members.items():
        part = part_of(hints.name_of(member))
        if part in ("alpha", "w") and array.ndim == 2 and array.shape[1] == 2:
            columns[f"np.asarray({member})[:, 1]"] = array[:, 1]
        if array.shape[:1] == (2,) and (part == "b" or (part in ("alpha", "w") and array.ndim > 1)):
            columns[f"{member}[1]"] = array[1]
    return members | columns


def offsets_of(fits: Sequence[Fit], hints: Hints) -> list[Candidate]:
    """Return the candidates for b: each single number that depends on the data, with both signs."""
    found = []
    for member in _shared(fits):
        arrays = [fit.members[member] for fit in fits]
        part = part_of(hints.name_of(member))
        if all(array.size == 1 for array in arrays):
            expression, values = member, [array.astype(float).ravel()[0] for array in arrays]
        # a b for each support vector: use the mean
        elif part == "b" and all(array.size for array in arrays):
            expression, values = f"np.mean({member})", [array.mean() for array in arrays]
        else:
            continue
        is_setting = len(fits) > 1 and (np.ptp(values) == 0 or _is_from_problem(values, fits))
        is_count = all(array.dtype.kind != "f" for array in arrays)
        if (is_setting or is_count) and not (part == "b" and not any(values)):
            continue
        found += _with_either_sign("b", expression, member, values, part in ("b", "minus b"))
    return found


def _is_from_problem(values: list[np.ndarray], fits: Sequence[Fit]) -> bool:
    """Return True if these are only copies of a number that we gave it, such as each fit's γ."""
    problems = [fit.sample.problem for fit in fits]
    names = ("C", "gamma", "coef0", "degree")
    return any(values == [getattr(one, name) for one in problems] for name in names)


def offsets_for(g: Candidate, offsets: list[Candidate], fits: Sequence[Fit]) -> list[Candidate]:
    """Return the candidates for b that go with this g.

    These include the extra entry of a w that is one too long, and, if no b is evident, "no b".
    """
    spare = {"[:-1]": -1, "[1:]": 0}
    for ending, place in spare.items():
        if g.expression.endswith(ending):
            values = [fit.members[g.member].ravel()[place] for fit in fits]
            expression = f"np.ravel({g.member})[{place}]"
            return _with_either_sign("b", expression, g.member, values, True) + offsets
    if any(b.is_named and np.ptp(b.values) > 0 and b.is_public for b in offsets):
        return offsets  # it has a b, even if its predict leaves that out
    if fits[0].sample.problem.intercept == "penalised" and g.part != "w":  # then α determines b
        scaling = fits[0].sample.problem.intercept_scaling
        return [*offsets, Candidate((), "", [scaling**2 * own.sum() for own in g.weights])]
    return [*offsets, Candidate((), "", [np.zeros(()) for _ in fits])]


def _with_either_sign(
    part: str, expression: str, member: str, values: list[np.ndarray], is_named: bool
) -> list[Candidate]:
    return [
        Candidate(((part, expression),), member, values, is_named),
        Candidate(((part, f"-{expression}"),), member, [-value for value in values], is_named),
    ]


def _shared(fits: Sequence[Fit]) -> list[str]:
    return [name for name in fits[0].members if all(name in fit.members for fit in fits)]


def slopes_of(fits: Sequence[Fit], hints: Hints) -> list[Candidate]:
    found = []
    for member in _shared(fits) if fits else ():
        first = fits[0].members[member]
        is_constant = all(np.array_equal(first, fit.members[member]) for fit in fits)
        is_setting = is_constant and len(fits) > 1 and first.size > 0  # α is empty if C is 0
        if first.dtype.kind == "b" or is_setting or _is_data(first, fits[0]):
            continue
        each = [dict(_as_slope(member, fit)) for fit in fits]
        named = part_of(hints.name_of(member))
        is_unsigned = all(fit.members[member].min(initial=0) >= -SAME for fit in fits)
        is_alpha = is_unsigned and fits[0].sample.problem.is_classifier  # and so not α·y
        for parts in each[0]:
            if is_alpha and parts[0][0] == "dual_coef":
                continue
            if all(parts in ways for ways in each):
                is_named = named == ("w" if parts[0][0] == "w" else "alpha")
                slopes = [ways[parts] for ways in each]
                if parts[0][0] == "alpha" and _has_signs_of_y(member, fits, slopes):
                    is_named = False  # It is α·y, unless its own predictions show otherwise.
                g = [one.matrix @ one.weights for one in slopes]
                found.append(Candidate(parts, member, g, is_named, [one.weights for one in slopes]))
    return found


class _Slope(NamedTuple):
    """g = matrix @ weights. That is the points times w, or the kernel times α·y."""

    matrix: np.ndarray
    weights: np.ndarray


def _has_signs_of_y(member: str, fits: Sequence[Fit], as_alpha: list[_Slope]) -> bool:
    return any(
        fit.members[member].min(initial=0) < -SAME < slope.weights.min(initial=0)
        for fit, slope in zip(fits, as_alpha, strict=True)
    )


def _is_data(array: np.ndarray, fit: Fit) -> bool:
    y = fit.sample.problem.y
    return array.size == len(y) and np.array_equal(array.ravel(), y)


def _as_slope(member: str, fit: Fit) -> Iterator[tuple[Parts, _Slope]]:
    """Yield each thing that this member could be by its shape, with the g that it would give."""
    array, sample = fit.members[member], fit.sample
    problem, v = sample.problem, array.astype(float).ravel()
    if array.ndim == 0 or v.size != max(array.shape):
        return
    if problem.kernel == "linear":
        ways = {member: v, f"-np.ravel({member})": -v}
        ways |= {f"np.ravel({member})[:-1]": v[:-1], f"np.ravel({member})[1:]": v[1:]}
        for expression, w in ways.items():
            if w.size == problem.n_features:
                yield (("w", expression),), _Slope(sample.points, w)
    for support, rows in _supports(fit, v.size):
        K = sample.K[:, rows]
        signs = problem.y[rows] if problem.has_y else 1
        if not problem.is_regressor:
            yield (("alpha", member), *support), _Slope(K, v * signs)
        if problem.has_y:
            yield (("dual_coef", member), *support), _Slope(K, v)
    if problem.is_regressor:
        yield from _as_two_multipliers(member, v, fit)


def _as_two_multipliers(member: str, v: np.ndarray, fit: Fit) -> Iterator[tuple[Parts, _Slope]]:
    """Yield the ways to read a regressor's α and α*: from one vector, or from two."""
    n, K = fit.sample.problem.n_rows, fit.sample.K
    if v.size == 2 * n:
        halves = [f"np.ravel({member})[:{{n_rows}}]", f"np.ravel({member})[{{n_rows}}:]"]
        yield (("alpha", halves[0]), ("alpha_star", halves[1])), _Slope(K, v[:n] - v[n:])
        yield (("alpha", halves[1]), ("alpha_star", halves[0])), _Slope(K, v[n:] - v[:n])
    for other, star in fit.members.items():
        if other != member and v.size == star.size == n and min(v.min(), star.min()) > -SAME:
            yield (("alpha", member), ("alpha_star", other)), _Slope(K, v - star.ravel())


def _supports(fit: Fit, count: int) -> Iterator[tuple[Parts, np.ndarray]]:
    """Yield each way to match `count` multipliers to training rows, with those rows."""
    X = fit.sample.problem.X
    if count == len(X):
        yield (), np.arange(count)
    for member, array in fit.members.items():
        if array.dtype.kind == "b" and array.size == len(X) and array.sum() == count:
            yield (("support", f"np.flatnonzero({member})"),), np.flatnonzero(array)
        elif array.dtype.kind in "iu" and array.size == count:
            rows = array.ravel()
            if len(set(rows)) == count and set(rows) <= set(range(len(X))):
                yield (("support", member),), rows
        for expression, points in ((member, array), (f"np.transpose({member})", array.T)):
            if points.shape == (count, X.shape[1]):
                yield from _as_support_vectors(expression, points, fit)


def _as_support_vectors(
    expression: str, points: np.ndarray, fit: Fit
) -> Iterator[tuple[Parts, np.ndarray]]:
    """Yield these points as support vectors, alone and with any member that has their labels."""
    problem = fit.sample.problem
    distances = np.abs(points[:, None] - problem.X).max(axis=2)
    if not distances.min(axis=1).max(initial=0) < 1e-5:
        return
    rows, vectors = distances.argmin(axis=1), ("support_vectors", expression)
    yield (vectors,), rows
    for member, array in fit.members.items():
        if problem.is_classifier and np.array_equal(array.ravel(), problem.y[rows]):
            yield (vectors, ("support_labels", member)), rows
