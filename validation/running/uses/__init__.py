"""Use a Python solver as people do, and try what it offers, on cases that it has passed.

`habits` and `offers` list the checks, and `trying` runs them. A check makes one or more *tries*,
and each try is one call of the solver.
"""

from validation.running.uses.trying import with_uses_checked

__all__ = ["with_uses_checked"]
