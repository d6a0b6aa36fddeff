"""What `qp_svm.solve` returns: a problem's optimum, and how well it is proved."""

from qp_svm.truth.one_problem import DECISION_ACCURACY, LEVELS, Truth
from qp_svm.truth.one_vs_one import OneVsOne

__all__ = ["DECISION_ACCURACY", "LEVELS", "OneVsOne", "Truth"]
