"""Find the optimal b that an answer's b is compared with.

The optimal b may be a whole interval, so we use the optimal b nearest to the answer's b.
`measurement.py` then computes the gaps. A wrong b moves f on every row, so it fails the gap
`decision` (and `kkt`, if there is an α). The gap `b` is the distance from b to the interval, and
affects only a strict check. `validation/diagnosis/intercept.py` explains a wrong b to the user.
"""

import numpy as np

from qp_svm import Truth
from validation.answers import Answer
from validation.measuring.residuals import midrange


def nearest_optimal_b(truth: Truth, b: float) -> float:
    return float(np.clip(b, *truth.b_interval))


def nearest_shift(truth: Truth, differences: np.ndarray) -> float:
    """Return the shift of truth.b that brings f* nearest to f, while b stays optimal.

    `differences` holds the values f − f* on the rows.
    """
    low, high = truth.b_interval
    return float(np.clip(midrange(differences), low - truth.b, high - truth.b))


def shift_for_predictions(truth: Truth, f: np.ndarray, predictions: np.ndarray) -> float:
    """Return the shift of truth.b that makes sign(f) best match the predictions, and is optimal."""
    if predictions.min() == predictions.max():
        best = predictions[0] * np.max(np.abs(f).max() + 1 - predictions * f)
    else:
        best = -(f[predictions > 0].min() + f[predictions < 0].max()) / 2
    return nearest_shift(truth, np.array([best]))


def best_b(truth: Truth, answer: Answer, g: np.ndarray) -> float:
    """Choose b for an answer that has none, so that g + b is nearest to f*. Here g is f − b."""
    b = midrange((truth.decision_values - g)[truth.problem.upper > 0])
    # If many b are optimal, take one that agrees with the answer's predictions.
    if answer.predictions is not None:
        b += shift_for_predictions(truth, g[answer.probed] + b, answer.predictions)
    return b
