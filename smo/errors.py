"""What the solvers raise and warn."""


class BadInput(ValueError):
    """The data or a parameter does not state a two-class SVM problem."""


class NotConverged(UserWarning):
    """The solver stopped before the KKT conditions held to `tol`."""
