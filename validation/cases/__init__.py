"""Named problems: the built-in suite, and cases saved as JSON."""

from validation.cases.builtin import suite, textbook
from validation.cases.case import Case, select

__all__ = ["Case", "select", "suite", "textbook"]
