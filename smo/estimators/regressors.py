"""SVR and NuSVR."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.base import RegressorMixin

from smo.aliases import Array, MatrixLike
from smo.estimators.base import KernelSVM


@dataclass(kw_only=True, repr=False, eq=False)
class _Regressor(RegressorMixin, KernelSVM):
    C: float = 1.0

    def predict(self, X: MatrixLike) -> Array:
        return self._decision_values(X)


@dataclass(kw_only=True, repr=False, eq=False)
class SVR(_Regressor):
    """ε-support vector regression, with the parameters and attributes of scikit-learn's."""

    _svm: ClassVar[str] = "epsilon-svr"
    epsilon: float = 0.1


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(_Regressor):
    """ν-support vector regression, with the parameters and attributes of scikit-learn's."""

    _svm: ClassVar[str] = "nu-svr"
    nu: float = 0.5
