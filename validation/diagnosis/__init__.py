"""Why an answer failed. A cause is named only if the answer shows it, and its run agrees.

diagnose                    the way in: from a failed answer to its findings
with_alpha, without_alpha   the order in which the parts of an answer are examined
intercept                   what went wrong with b
multipliers                 what went wrong with α itself: its signs, sum, bounds or digits
consistency                 why its parts disagree with one another
catalogue, kernel_variants  the other problems that a solver may have solved by mistake
by_kkt, by_solving          whether an answer solves one of those: with α, and without
class_weights               the same question, for a C that differs from class to class
weighing, agreement         which causes are stated: for one answer, and for a whole run
"""

from validation.diagnosis.diagnose import find_causes

__all__ = ["find_causes"]
