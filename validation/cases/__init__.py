"""Named problems: the built-in suite, and cases saved as JSON."""

from validation.cases.builtin import generated, suite, textbook
from validation.cases.case import Case, select
from validation.cases.stored import load_cases, save_cases

__all__ = ["Case", "generated", "load_cases", "save_cases", "select", "suite", "textbook"]
