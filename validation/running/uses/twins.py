"""Problems made from a case, for the use checks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.cases.case import class_factors
from validation.running.simpler import on_rows

# Rounding to integers keeps the case's shape if its numbers have about these sizes.
_SPREADS_OF_X = (2, 3.5)
_SPREAD_OF_TARGETS = 5


def other_data(problem: Problem) -> Problem:
    """The same shape and parameters, and as solvable. Every row, label and length is another."""
    turned = on_rows(problem, np.roll(np.arange(problem.n_rows), 1))
    changes = {"X": 1.5 * turned.X}
    if problem.is_regressor:
        changes["y"] = -turned.y
    elif problem.is_classifier:
        places = np.searchsorted(np.unique(turned.y), turned.y)
        changes["y"] = np.roll(np.array(problem.classes), 1)[places]
    return turned.replace(**changes)


def with_other_parameters(problem: Problem) -> Problem:
    """Return the problem with other values of C, ε, ν, γ and coef0."""
    return problem.replace(
        C=problem.C / 2,
        epsilon=problem.epsilon / 2,
        nu=problem.nu * 0.9,
        gamma=problem.gamma * 0.6,
        coef0=problem.coef0 + 0.25,
    )


def other_sizes(problem: Problem) -> Iterator[Problem]:
    """Other data with each row twice, and with about a third of the rows left out."""
    other, rows = other_data(problem), np.arange(problem.n_rows)
    for kept in (np.tile(rows, 2), rows[rows % 3 != 2]):
        if set(other.y[kept]) == set(other.y) or not problem.is_classifier:
            with suppress(BadInput):  # only rows of weight 0 may be left
                yield on_rows(other, kept)


def with_labels(problem: Problem, labels: Sequence[int | str]) -> Problem:
    """The same problem, if the labels rise."""
    label_of = dict(zip(np.unique(problem.y).tolist(), labels, strict=True))
    weights = problem.arguments["class_weight"]
    if isinstance(weights, dict):
        weights = {label_of[sign]: w for sign, w in (class_factors(problem) or {}).items()}
    return problem.replace(y=[label_of[sign] for sign in problem.y.tolist()], class_weight=weights)


def with_weights_as_numbers(problem: Problem) -> Problem:
    """The same problem, with a number for each class in place of "balanced"."""
    factors = (class_factors(problem) or {}).values()
    return problem.replace(class_weight=dict(zip(problem.classes, factors, strict=True)))


def with_whole_targets(problem: Problem) -> Problem:
    """Itself, if its y is whole already."""
    if _is_whole(problem.y):
        return problem
    factor = _SPREAD_OF_TARGETS / (float(problem.y.std()) or 1)
    y, C = (factor * problem.y).round(), _short(factor * problem.C)
    return problem.replace(y=y, C=C, epsilon=_short(factor * problem.epsilon))


def with_whole_points(problem: Problem) -> Iterator[Problem]:
    """Itself, if its X is whole already. Rounding may spoil a case, so there are two sizes."""
    if _is_whole(problem.X):
        yield problem
    elif problem.kernel_name not in ("precomputed", "callable"):
        for spread in _SPREADS_OF_X:
            factor = spread / (float(problem.X.std()) or 1)
            # The kernel is to stay about the same. Where it has no γ, C makes up for it.
            name = "gamma" if problem.kernel_parameters else "C"
            smaller = _short(getattr(problem, name) / factor**2)
            with suppress(BadInput):
                yield problem.replace(X=(factor * problem.X).round(), **{name: smaller})


def with_gamma_word(problem: Problem, word: str) -> Problem:
    """Its points are changed so that the usual slips in that word's formula give another γ.

    Their variance is far from 1, their columns have different means, and some cells are 0.
    """
    X = 1.5 * (problem.X - problem.X.mean(axis=0)) / (float(problem.X.std()) or 1)
    X[:, 1::2] += 2.5
    return problem.replace(X=np.where(abs(X) < 0.5, 0, X.round(2)), gamma=word)


def holds_pixels(problem: Problem) -> bool:
    """Return True if X holds whole numbers from 0 to 255, and some of them are large."""
    X = problem.X
    return (
        problem.kernel != "precomputed" and _is_whole(X) and X.min() >= 0 and 128 <= X.max() < 256
    )


def _is_whole(array: np.ndarray) -> bool:
    return bool(np.array_equal(array, array.round()) and abs(array).max() < 2**20)


def _short(number: float) -> float:
    return number if math.isinf(number) else float(f"{number:.3g}")
