"""Replacements for scikit-learn's five kernel SVM estimators, which train with our solver."""

from smo.estimators.classifiers import SVC, NuSVC
from smo.estimators.one_class import OneClassSVM
from smo.estimators.regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
