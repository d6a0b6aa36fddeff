"""How a solve can end, and what the solvers raise and warn."""

from enum import StrEnum


class Status(StrEnum):
    CONVERGED = "converged"
    STALLED = "stalled"
    OUT_OF_ITERATIONS = "out of iterations"
    NOT_SEPARABLE = "not separable"


class BadInput(ValueError):
    """The data or a parameter is not valid."""


class BadNu(BadInput):
    """A ν-SVC's ν is infeasible, or so small that it leaves no margin."""


class NotConverged(UserWarning):
    """The solver stopped before the KKT conditions held to `tol`."""
