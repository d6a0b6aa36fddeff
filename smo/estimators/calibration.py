"""Probabilities, from scikit-learn's sigmoid calibration of held-out decision values."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from smo.aliases import Array

FOLDS = 5  # as in LIBSVM


def calibrated(model: Any, X: Any, y: Array, sample_weight: Array | None) -> Any:
    """Return a `CalibratedClassifierCV` for this fitted classifier and its training data."""
    from sklearn.calibration import CalibratedClassifierCV

    plain = clone(model).set_params(
        probability=False, decision_function_shape="ovr", gamma=model._gamma, verbose=False
    )
    counts = np.ones(len(y), bool) if sample_weight is None else sample_weight > 0
    calibration = CalibratedClassifierCV(plain, cv=_splits(y, counts), ensemble=False)
    with config_context(enable_metadata_routing=False):  # then `plain` gets the weights
        return calibration.fit(X, y, sample_weight)


def _splits(y: Array, counts: Array) -> list[tuple[Array, Array]]:
    """Return training and test rows for each fold, with every class in every training set.

    `counts` marks the rows with a weight above 0. Each class's rows go to the folds in turn. If a
    class has only one such row, that row is in every training set.
    """
    _, places = np.unique(y, return_inverse=True)
    fold = np.empty(len(y), int)
    fold[np.lexsort((places, ~counts))] = np.arange(len(y)) % FOLDS
    alone = counts & (np.bincount(places, counts)[places] == 1)
    return [
        (np.flatnonzero((fold != k) | alone), np.flatnonzero(fold == k))
        for k in range(min(FOLDS, len(y)))
    ]
