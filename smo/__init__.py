"""A fast SMO for two-class support vector machines, and the two textbook ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from smo.errors import BadInput, NotConverged
from smo.result import Result, Status

if TYPE_CHECKING:
    from smo.estimator import SVC
    from smo.solver import solve
    from smo.textbook import platt, simplified

__all__ = ["SVC", "BadInput", "NotConverged", "Result", "Status", "platt", "simplified", "solve"]

# Numba and scikit-learn are slow to import, so each is loaded by the first name that needs it.
_HOMES = {"SVC": "estimator", "solve": "solver", "platt": "textbook", "simplified": "textbook"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smo' has no attribute {name!r}")
    return getattr(import_module(f"smo.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
