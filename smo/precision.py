"""What the solver assumes about rounding."""

import numpy as np

EPS = float(np.finfo(float).eps)
EXTENDED_EPS = float(np.finfo(np.longdouble).eps)  # the same, where there is no longer float


def with_floor(scale: np.ndarray) -> np.ndarray:
    """A row at the origin has no rounding error, and nothing else would limit a step on it."""
    return np.maximum(scale, 1e-8 * scale.max() or 1.0)
