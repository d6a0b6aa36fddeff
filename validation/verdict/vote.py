"""Voting between several two-class models, and how far a prediction is from that vote.

f has the shape points × pairs of classes. `band` is the error that each value of f may have. A pair
is "open" at a point if |f| is within its band, so that it may vote for either class.
"""

from collections.abc import Callable

import numpy as np

from qp_svm import Problem
from validation.answers.answer import MulticlassAnswer

SMALLEST_POWER, HALVINGS = -60.0, 16  # `least_error` searches from 2⁻⁶⁰ to 1, to three digits

Test = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Vote:
    """Each pair has one vote, and a tie goes to the first class, as in LIBSVM.

    With scikit-learn's `break_ties`, it goes to the class whose pairs' f sum highest. With each
    class against the rest, the largest f wins.
    """

    def __init__(self, problem: Problem, answer: MulticlassAnswer) -> None:
        self.against_rest, self.breaks_ties = answer.against_rest, answer.breaks_ties
        # Two tables of pairs × classes. `earlier` has a 1 at each pair's −1 class, `later` at its
        # +1.
        pairs, classes = [pair.classes for pair, _ in answer.pairs], problem.classes
        self.earlier = np.array([[c == earlier for c in classes] for earlier, _ in pairs], float)
        self.later = np.array([[c == later for c in classes] for _, later in pairs], float)

    def counts(self, f: np.ndarray, band: np.ndarray | float = 0.0) -> np.ndarray:
        """Count each class's certain votes at each point.

        With a negative band, open pairs count too.
        """
        return (f > band) @ self.later + (f < -band) @ self.earlier

    def confidence(self, f: np.ndarray) -> np.ndarray:
        """Return, for each point and class, the sum of f over its pairs, signed in that class's
        favour.
        """
        return f @ (self.later - self.earlier)

    def winner(self, f: np.ndarray) -> np.ndarray:
        if self.against_rest:
            return f.argmax(axis=1)
        tie_breaker = _squashed(self.confidence(f)) if self.breaks_ties else 0.0
        return (self.counts(f) + tie_breaker).argmax(axis=1)

    def may_win(self, f: np.ndarray, band: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Return, for each point, whether the chosen class wins if its open pairs vote for it."""
        own = np.arange(len(f)), chosen
        if self.against_rest:
            return (f + band)[own] >= (f - band).max(axis=1)
        most, least = self.counts(f, -band)[own][:, None], self.counts(f, band)
        if self.breaks_ties:
            confidence, reach = self.confidence(f), band @ (self.later + self.earlier)
            wins_tie = (confidence + reach)[own][:, None] >= confidence - reach
        else:
            wins_tie = chosen[:, None] <= np.arange(least.shape[1])
        return ((most > least) | ((most == least) & wins_tie)).all(axis=1)

    def may_score(self, f: np.ndarray, band: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return, for each point, whether `scores` can be scikit-learn's "ovr" values for f."""
        votes = np.round(scores)
        confidence, reach = self.confidence(f), band @ (self.later + self.earlier)
        low, high = _squashed(confidence - reach), _squashed(confidence + reach)
        counted = (self.counts(f, band) <= votes) & (votes <= self.counts(f, -band))
        return (counted & (votes + low <= scores) & (scores <= votes + high)).all(axis=1)


def _squashed(confidence: np.ndarray) -> np.ndarray:
    """Map the values into ±1/3, so that they can break a tie but never outweigh a vote."""
    return confidence / (3 * (np.abs(confidence) + 1))


def least_error(
    test: Test, f: np.ndarray, sizes: np.ndarray, noise: np.ndarray, given: np.ndarray
) -> np.ndarray:
    """For each point, return the smallest t for which `given` passes `test`.

    The test gets the band t·size + noise. t is found by bisection, and is at most 1.
    """
    noise = np.maximum(noise, np.finfo(float).tiny)  # so that an f of exactly 0 is open
    errors = np.zeros(len(f))
    wrong = ~test(f, noise + 0 * f, given)
    f, sizes, noise, given = f[wrong], sizes[wrong], noise[wrong], given[wrong]
    low, high = np.full(len(f), SMALLEST_POWER), np.zeros(len(f))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        holds = test(f, np.exp2(middle)[:, None] * sizes + noise, given)
        low, high = np.where(holds, low, middle), np.where(holds, middle, high)
    errors[wrong] = np.exp2(high)
    return errors
