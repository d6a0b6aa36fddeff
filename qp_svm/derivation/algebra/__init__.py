"""Read typed mathematics as exact numbers and polynomials. The text is never run as code."""

from qp_svm.derivation.algebra.parser import Budget, Value, parse
from qp_svm.derivation.algebra.polynomials import Monomial, Polynomial, Variable
from qp_svm.derivation.algebra.reals import Real

__all__ = ["Budget", "Monomial", "Polynomial", "Real", "Value", "Variable", "parse"]
