"""Call solvers, however they are brought, on many cases; and shrink what fails."""

from validation.running.results import CaseResult, Run, Shrunk
from validation.running.runner import check_solver

__all__ = ["CaseResult", "Run", "Shrunk", "check_solver"]
