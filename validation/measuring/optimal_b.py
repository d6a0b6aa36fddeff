"""How b is judged.

The optimal b may be a whole interval, so an answer is compared with the optimal b nearest to its
own. A wrong b moves f on every row, and so fails the gap `decision`, and `kkt` if there is an α.
The gap `b`, its plain distance from the interval, decides only in a strict check. Both are in
`measurement.py`. What is said about a wrong b is in `validation/diagnosis/intercept.py`.
"""

import numpy as np

from qp_svm import Truth
from validation.answers import Answer
from validation.measuring.residuals import midrange


def nearest_optimal_b(truth: Truth, b: float) -> float:
    return float(np.clip(b, *truth.b_interval))


def nearest_shift(truth: Truth, differences: np.ndarray) -> float:
    """b* − truth.b for the optimal b* that brings f* nearest, given the values f − f*."""
    low, high = truth.b_interval
    return float(np.clip(midrange(differences), low - truth.b, high - truth.b))


def shift_for_predictions(truth: Truth, f: np.ndarray, predictions: np.ndarray) -> float:
    """b* − truth.b for the optimal b* with which the signs of f agree best with the predictions."""
    if predictions.min() == predictions.max():
        best = predictions[0] * np.max(np.abs(f).max() + 1 - predictions * f)
    else:
        best = -(f[predictions > 0].min() + f[predictions < 0].max()) / 2
    return nearest_shift(truth, np.array([best]))


def best_b(truth: Truth, answer: Answer, g: np.ndarray) -> float:
    """For an answer that gives no b: the one that brings g + b nearest to an optimum."""
    b = midrange((truth.decision_values - g)[truth.problem.upper > 0])
    if answer.predictions is not None:  # of an interval of optimal b, the one that predict used
        b += shift_for_predictions(truth, g[answer.probed] + b, answer.predictions)
    return b
