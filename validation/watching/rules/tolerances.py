"""When two numbers count as one, and when a difference counts as a fault.

The gap between the two keeps rounding, float32 and small safeguards from being accused.
"""

from collections.abc import Iterable

import numpy as np

SAME = 2e-5  # relative, or absolute below 1; float32 stays within it
WRONG = 2e-3  # likewise; snapping α to a bound, or a ridge on K, stays within it
FAR = 0.05  # in units of the margin, for the b or w of an optimal α
AT_BOUND = 1e-6  # an α this near to 0 or C may count as free, or as not
HANDOUT_STEP = 1.01e-5  # the simplified SMO drops a smaller step, after it has moved α_j


def same(had: float, right: float, within: float = SAME) -> bool:
    return had == right or abs(had - right) <= within * max(1.0, min(abs(had), abs(right)))


def wrong(had: float, right: float) -> bool:
    return not same(had, right, WRONG)


def among(had: float, rights: Iterable[float], within: float = SAME) -> bool:
    """Whether it is one of them, up to its sign: solvers differ in every sign convention."""
    return any(same(abs(had), abs(right), within) for right in rights)


def all_same(had: np.ndarray, right: np.ndarray, within: float = SAME) -> bool:
    return had.shape == right.shape and np.allclose(had, right, rtol=within, atol=within)


def is_telling(value: float) -> bool:
    """Whether it is so odd a number that a match with it is no accident. 0, 1 and 2 are not."""
    return bool(np.isfinite(value)) and abs(4 * value - round(4 * value)) > 1e-3
