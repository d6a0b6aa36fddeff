"""The solver behind the interfaces of scikit-learn's five kernel SVMs."""

from smo.estimators.classifiers import SVC, NuSVC
from smo.estimators.one_class import OneClassSVM
from smo.estimators.regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
