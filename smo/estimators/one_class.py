"""OneClassSVM."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import _num_samples

from smo.aliases import Array, MatrixLike
from smo.estimators.base import KernelSVM, with_inherited_parameters


@with_inherited_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(OutlierMixin, KernelSVM):
    """Outlier detection, with the parameters and attributes of scikit-learn's.

    nu: at most this share of the rows are outliers, and at least it are support vectors.
    """

    _svm: ClassVar[str] = "one-class"
    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        super().fit(X, np.ones(_num_samples(X)), sample_weight)
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: MatrixLike) -> Array:
        """Positive inside the region."""
        return self._decision_values(X)

    def score_samples(self, X: MatrixLike) -> Array:
        return self.decision_function(X) + self.offset_

    def predict(self, X: MatrixLike) -> Array:
        """+1 inside the region, and −1 on its boundary or outside."""
        return np.where(self.decision_function(X) > 0, 1, -1).astype(np.intp)
