"""Ways to make a problem simpler. Each yields candidates, with the largest change first."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import is_sparse
from validation.cases.case import own_numbers

# Each candidate is a function that builds the problem, since building it may raise BadInput.
Candidates = Iterator[Callable[[], Problem]]

_FEW = 8
_MOST_ROUNDED = 100_000  # the most cells of X to round; Python rounds them one by one


def fewer_rows(problem: Problem) -> Candidates:
    """Leave out rows. With three classes or more, three remain, so the kind of problem stays."""
    fewest = min(len(problem.classes), 3)
    for rows in _subsets(problem.n_rows, least=2):
        if len(set(problem.y[rows])) >= fewest:
            yield partial(on_rows, problem, rows)


def on_rows(problem: Problem, rows: np.ndarray) -> Problem:
    """Return the problem on these rows. Unlike `Problem.take`, this keeps `class_weight`."""
    if is_sparse(problem.X):  # drop the empty columns, since a few rows are stored dense
        used = np.unique(problem.X[rows].indices)
        problem = problem.replace(X=problem.X[:, used if len(used) else [0]])
    taken, given = problem.take(rows), problem.arguments
    own, by_class = given["sample_weight"], given["class_weight"]
    if by_class is None:
        return taken
    if not isinstance(by_class, str):
        by_class = {label: by_class[label] for label in taken.classes}
    return taken.replace(sample_weight=None if own is None else own[rows], class_weight=by_class)


def fewer_features(problem: Problem) -> Candidates:
    if problem.kernel != "precomputed":
        for columns in _subsets(problem.n_features, least=1):
            yield partial(problem.replace, X=problem.X[:, columns])


def _subsets(n: int, least: int) -> Iterator[np.ndarray]:
    """Yield small random subsets first. Then leave out one chunk, with ever smaller chunks."""
    random = np.random.RandomState(n)
    size = least
    while size <= n // 2:
        for _ in range(4):
            yield np.sort(random.permutation(n)[:size])
        size = size + 1 if size < 6 else size * 2
    everything = np.arange(n)
    chunk = n // 2
    while chunk >= 1:
        for start in range(0, n, chunk):
            if len(kept := np.delete(everything, slice(start, start + chunk))) >= least:
                yield kept
        chunk //= 2
    if n <= _FEW:  # rows often matter in pairs, one of each class
        for size in range(least, n - 1):
            yield from map(np.array, itertools.combinations(range(n), size))


def plainer_parameters(problem: Problem) -> Candidates:
    for name in ("sample_weight", "class_weight"):
        if problem.arguments[name] is not None:
            yield partial(problem.replace, **{name: None})
    for name in [*own_numbers(problem), *problem.kernel_parameters]:
        value = getattr(problem, name)
        if math.isfinite(value):
            for plain in (1.0, float(f"{value:.1g}")):
                if _length(plain) < _length(value):
                    yield partial(problem.replace, **{name: plain})


def shorter_numbers(problem: Problem) -> Candidates:
    if problem.n_rows * problem.n_features <= _MOST_ROUNDED:
        for X in _rounded(problem.X, in_parts=problem.kernel != "precomputed"):
            yield partial(problem.replace, X=X)
    if problem.is_regressor:
        for y in _rounded(problem.y[:, None], in_parts=True):
            yield partial(problem.replace, y=y)


def _rounded(X: np.ndarray, in_parts: bool) -> Iterator[np.ndarray]:
    """Yield copies of X with fewer digits. If X is small, also round single columns and cells."""
    parts: list[tuple[int | slice, int | slice]] = [np.s_[:, :]]
    if X.size <= _FEW**2 and in_parts:
        parts += [np.s_[:, j] for j in range(X.shape[1])] + [(i, j) for i, j in np.ndindex(X.shape)]
    for part in parts:
        old = np.atleast_1d(X[part])
        largest = math.floor(math.log10(np.abs(old).max() or 1))
        for decimals in sorted({0, *range(-largest, 4 - largest)}):
            new = np.vectorize(round)(old.astype(object), decimals).astype(float) + 0.0
            if sum(map(_length, new.flat)) < sum(map(_length, old.flat)):
                rounded = X.copy()
                rounded[part] = new.reshape(np.shape(X[part]))
                yield rounded


def _length(number: float) -> int:
    return len(repr(abs(float(number))).removesuffix(".0"))


PASSES = (fewer_rows, fewer_features, plainer_parameters, shorter_numbers)
