"""SVR and NuSVR."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.base import RegressorMixin

from smo.aliases import Array, MatrixLike
from smo.estimators.base import KernelSVM, with_inherited_parameters


@dataclass(kw_only=True, repr=False, eq=False)
class _Regressor(RegressorMixin, KernelSVM):
    """C: the cost of slack."""

    C: float = 1.0

    def predict(self, X: MatrixLike) -> Array:
        return self._decision_values(X)


@with_inherited_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class SVR(_Regressor):
    """ε-support vector regression, with the parameters and attributes of scikit-learn's.

    epsilon: the half-width of the tube, within which an error costs nothing.
    """

    _svm: ClassVar[str] = "epsilon-svr"
    epsilon: float = 0.1


@with_inherited_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(_Regressor):
    """ν-support vector regression, with the parameters and attributes of scikit-learn's.

    nu: at most this share of the rows lie outside the tube, and at least it are support vectors.
    """

    _svm: ClassVar[str] = "nu-svr"
    nu: float = 0.5
