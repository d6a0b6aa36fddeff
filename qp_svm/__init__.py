"""The quadratic programs of each SVM, and their proved optimum (the "truth")."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qp_svm.errors import BadInput, BadNu, IndefiniteKernel, NotSeparable, SolverFailed, TooLarge

if TYPE_CHECKING:
    from qp_svm import margins
    from qp_svm.c_path import Path, path
    from qp_svm.derivation import explain
    from qp_svm.derivation.marking import mark
    from qp_svm.problem import Problem
    from qp_svm.programs import Solution, dual, hard_margin_primal, primal, soft_margin_primal
    from qp_svm.solving import solve, truth_of
    from qp_svm.truth import Truth
    from qp_svm.truth.one_vs_one import OneVsOne

__version__ = "0.3.0"

__all__ = [
    "BadInput",
    "BadNu",
    "IndefiniteKernel",
    "NotSeparable",
    "OneVsOne",
    "Path",
    "Problem",
    "Solution",
    "SolverFailed",
    "TooLarge",
    "Truth",
    "dual",
    "explain",
    "hard_margin_primal",
    "margins",
    "mark",
    "path",
    "primal",
    "soft_margin_primal",
    "solve",
    "truth_of",
]

# The module of each public name. It is imported at first use, since CVXPY takes a second to load.
_HOMES = {
    "OneVsOne": "truth",
    "Problem": "problem",
    "Path": "c_path",
    "path": "c_path",
    "Solution": "programs",
    "Truth": "truth",
    **dict.fromkeys(["dual", "primal", "hard_margin_primal", "soft_margin_primal"], "programs"),
    "explain": "derivation",
    "mark": "derivation.marking",
    "solve": "solving",
    "truth_of": "solving",
}


def __getattr__(name: str) -> Any:
    if name == "margins":
        return import_module("qp_svm.margins")
    if name not in _HOMES:
        raise AttributeError(f"module 'qp_svm' has no attribute {name!r}")
    return getattr(import_module(f"qp_svm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
