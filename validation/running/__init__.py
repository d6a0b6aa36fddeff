"""Run a solver on many cases, and reduce a failure to a small example."""

from validation.running.results import CaseResult, Run, Shrunk
from validation.running.runner import check_solver

__all__ = ["CaseResult", "Run", "Shrunk", "check_solver"]
