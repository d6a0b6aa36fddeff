"""Probabilities, from scikit-learn's sigmoid calibration of held-out decision values."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from smo.aliases import Array

FOLDS = 5  # as in LIBSVM


def calibrated(model: Any, X: Any, y: Array, sample_weight: Array | None) -> Any:
    """A `CalibratedClassifierCV` of this fitted classifier, on the data that it was fitted to."""
    from sklearn.calibration import CalibratedClassifierCV

    plain = clone(model).set_params(
        probability=False, decision_function_shape="ovr", gamma=model._gamma, verbose=False
    )
    counts = np.ones(len(y), bool) if sample_weight is None else sample_weight > 0
    calibration = CalibratedClassifierCV(plain, cv=_splits(y, counts), ensemble=False)
    with config_context(enable_metadata_routing=False):  # so that the weights reach `plain`
        return calibration.fit(X, y, sample_weight)


def _splits(y: Array, counts: Array) -> list[tuple[Array, Array]]:
    """Training and test rows, such that every class is in every training set.

    The rows that count are dealt to the folds in turn, one class after another. If a class has
    only one, that row is never left out of training.
    """
    _, places = np.unique(y, return_inverse=True)
    fold = np.empty(len(y), int)
    fold[np.lexsort((places, ~counts))] = np.arange(len(y)) % FOLDS
    alone = counts & (np.bincount(places, counts)[places] == 1)
    return [
        (np.flatnonzero((fold != k) | alone), np.flatnonzero(fold == k))
        for k in range(min(FOLDS, len(y)))
    ]
