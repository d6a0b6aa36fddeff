"""Coursework: a problem's worked derivation, and the marking of a student's numbers."""

from qp_svm.derivation.steps import Derivation, explain

__all__ = ["Derivation", "explain"]
