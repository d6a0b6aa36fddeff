"""Find why an answer failed. A cause is named only if the answer shows it, and the run agrees.

diagnose                    start here: it turns a failed answer into findings
with_alpha, without_alpha   the order in which the parts of an answer are examined
intercept                   what went wrong with b
multipliers                 what went wrong with α itself: its signs, sum, bounds or digits
consistency                 why an answer's α, w and functions disagree with one another
catalogue, kernel_variants  the other problems that a solver may have solved by mistake
by_kkt, by_solving          whether an answer solves one of those: with α, and without α
class_weights               the same question, for a C that differs from class to class
weighing, agreement         which causes are reported: for one answer, and for a whole run
"""

from validation.diagnosis.diagnose import find_causes

__all__ = ["find_causes"]
