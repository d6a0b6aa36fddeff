"""What is wrong: judge one answer (`check`), or a solver on a suite of cases (`check_solver`)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from validation.cases import Case, generated, load_cases, suite
    from validation.compare.entrants import compare_solvers
    from validation.running import Run, check_solver
    from validation.verdict import Finding, Gap, Report, assert_optimal, check, check_fitted

__all__ = [
    "Case",
    "Finding",
    "Gap",
    "Report",
    "Run",
    "assert_optimal",
    "check",
    "check_fitted",
    "check_solver",
    "compare_solvers",
    "generated",
    "load_cases",
    "suite",
]

# Imported on first use: the command line lives in this package, and `--help` must be instant.
_HOMES = {
    **dict.fromkeys(["Case", "generated", "load_cases", "suite"], "cases"),
    **dict.fromkeys(["Run", "check_solver"], "running"),
    **dict.fromkeys(["Finding", "Gap", "Report", "assert_optimal", "check"], "verdict"),
    "check_fitted": "verdict",
    "compare_solvers": "compare.entrants",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'validation' has no attribute {name!r}")
    return getattr(import_module(f"validation.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
