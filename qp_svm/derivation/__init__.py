"""Work an SVM problem step by step, as a textbook would, and mark a student's work on it.

Throughout this package, `s` is the `Setting` (the problem and its symbols), and `v` holds the
values at the optimum. `prose` is text with mathematics between dollar signs.
"""

from qp_svm.derivation.steps import Derivation, explain

__all__ = ["Derivation", "explain"]
