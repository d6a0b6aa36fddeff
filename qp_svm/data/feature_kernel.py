"""A kernel whose feature map is written out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats, Objects, read_matrix


class FeatureKernel(ABC):
    """K(x, z) = Σ_k weight_k p_k(x) p_k(z), with positive weights and rational p_k.

    So φ_k = √weight_k p_k. Though φ may hold a root, K is rational, and its optimum is exact.
    """

    weights: Sequence[Fraction]

    @abstractmethod
    def values(self, point: Any) -> list[Any]:
        """p_k(point) for every k. The coordinates are fractions, or columns of floats."""

    def table(self, points: Objects) -> Objects:
        """`values` for each row of fractions."""
        return np.array([self.values(point) for point in points], dtype=object)

    def images(self, points: Floats) -> Floats:
        """φ of each row, in floats."""
        with np.errstate(all="ignore"):
            columns = np.broadcast_arrays(points[:, 0], *self.values(points.T))[1:]
            images = np.array(columns, dtype=float).T * np.sqrt(np.array(self.weights, dtype=float))
        return read_matrix(images, "the points' images under the map").floats

    def __call__(self, A: Floats, B: Floats) -> Floats:
        return self.images(A) @ self.images(B).T
