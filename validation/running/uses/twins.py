"""Changed copies of a case's problem, for checks such as a second fit on other data."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.cases.case import class_factors
from validation.running.simpler import on_rows

# Data is scaled to these standard deviations before it is rounded, so that it keeps its shape.
_SPREADS_OF_X = (2, 3.5)
_SPREAD_OF_TARGETS = 5


def other_data(problem: Problem) -> Problem:
    """Return a problem of the same shape and parameters, with other rows and other labels."""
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
    """Yield `other_data` with each row twice, and then with a third of the rows left out."""
    other, rows = other_data(problem), np.arange(problem.n_rows)
    for kept in (np.tile(rows, 2), rows[rows % 3 != 2]):
        if set(other.y[kept]) == set(other.y) or not problem.is_classifier:
            with suppress(BadInput):  # all remaining rows may have weight 0
                yield on_rows(other, kept)


def with_labels(problem: Problem, labels: Sequence[int | str]) -> Problem:
    """Rename the classes. With `labels` in rising order, the optimum stays the same."""
    label_of = dict(zip(np.unique(problem.y).tolist(), labels, strict=True))
    weights = problem.arguments["class_weight"]
    if isinstance(weights, dict):
        weights = {label_of[sign]: w for sign, w in (class_factors(problem) or {}).items()}
    return problem.replace(y=[label_of[sign] for sign in problem.y.tolist()], class_weight=weights)


def with_weights_as_numbers(problem: Problem) -> Problem:
    """Return the same problem, with a number for each class in place of "balanced"."""
    factors = (class_factors(problem) or {}).values()
    return problem.replace(class_weight=dict(zip(problem.classes, factors, strict=True)))


def with_whole_targets(problem: Problem) -> Problem:
    """Scale and round y to whole numbers, and scale C and ε with it. A whole y is kept."""
    if _is_whole(problem.y):
        return problem
    factor = _SPREAD_OF_TARGETS / (float(problem.y.std()) or 1)
    y, C = (factor * problem.y).round(), _short(factor * problem.C)
    return problem.replace(y=y, C=C, epsilon=_short(factor * problem.epsilon))


def with_whole_points(problem: Problem) -> Iterator[Problem]:
    """Scale and round X to whole numbers. Rounding may spoil a case, so two scales are tried."""
    if _is_whole(problem.X):
        yield problem
    elif problem.kernel_name not in ("precomputed", "callable"):
        for spread in _SPREADS_OF_X:
            factor = spread / (float(problem.X.std()) or 1)
            # A smaller γ undoes the scaling. The linear kernel has no γ, so C is made smaller.
            name = "gamma" if problem.kernel_parameters else "C"
            smaller = _short(getattr(problem, name) / factor**2)
            with suppress(BadInput):
                yield problem.replace(X=(factor * problem.X).round(), **{name: smaller})


def with_gamma_word(problem: Problem, word: str) -> Problem:
    """Set gamma to `word`, such as "scale", and change X so that a wrong formula gives another γ.

    The new X has a variance far from 1, columns with different means, and some zeros.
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
