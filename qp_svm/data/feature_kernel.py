"""A kernel that is given by the formulas of its feature map φ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats, Objects, read_matrix


class FeatureKernel(ABC):
    """K(x, z) = Σ_k weight_k p_k(x) p_k(z), where the weights are positive and p_k gives fractions.

    The feature map is φ_k = √weight_k p_k. φ may contain a square root, but K does not. So the
    optimum can be found in exact fractions.
    """

    weights: Sequence[Fraction]

    @abstractmethod
    def values(self, point: Any) -> list[Any]:
        """Return p_k(point) for every k. Each coordinate is a fraction, or an array of floats."""

    def table(self, points: Objects) -> Objects:
        """Return `values(point)` for each row of `points`, which holds fractions."""
        return np.array([self.values(point) for point in points], dtype=object)

    def images(self, points: Floats) -> Floats:
        """Return φ(x) for each row x, in floats."""
        with np.errstate(all="ignore"):
            columns = np.broadcast_arrays(points[:, 0], *self.values(points.T))[1:]
            images = np.array(columns, dtype=float).T * np.sqrt(np.array(self.weights, dtype=float))
        return read_matrix(images, "the points' images under the map").floats

    def __call__(self, A: Floats, B: Floats) -> Floats:
        return self.images(A) @ self.images(B).T
