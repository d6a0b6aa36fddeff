"""A fast SMO for support vector machines, and the two textbook ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from smo.errors import BadInput, BadNu, NotConverged, Status
from smo.result import Result
from smo.solver import solve
from smo.textbook.algorithms import platt, simplified

if TYPE_CHECKING:
    from smo.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM

__all__ = [
    "SVC",
    "SVR",
    "BadInput",
    "BadNu",
    "NotConverged",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Result",
    "Status",
    "platt",
    "simplified",
    "solve",
]


def __getattr__(name: str) -> Any:
    """Import the estimators on first use, because importing scikit-learn is slow."""
    if name not in __all__:
        raise AttributeError(f"module 'smo' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module("smo.estimators"), name))


def __dir__() -> list[str]:
    return __all__
