"""Find the first step of a recorded run that breaks a rule of the solver's method.

Variables are recognised by their values, never by their names. docs/watching.md lists the rules.
"""

from validation.watching.rules.causes import find_lines
from validation.watching.rules.watch import Watch

__all__ = ["Watch", "find_lines"]
