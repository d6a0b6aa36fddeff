"""Read a student's work, compare it with the proved optimum, and explain what differs."""

from qp_svm.derivation.marking.conventions import Conventions
from qp_svm.derivation.marking.forms import template
from qp_svm.derivation.marking.marks import Mark
from qp_svm.derivation.marking.reading.work import Work, read_work
from qp_svm.derivation.marking.result import Marking, mark
from qp_svm.derivation.marking.steps import STEPS

__all__ = ["STEPS", "Conventions", "Mark", "Marking", "Work", "mark", "read_work", "template"]
