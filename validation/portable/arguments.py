"""Build a solver's arguments, in its own process, from the data that was sent there."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np


class BadExpression(Exception):
    """An `--arg` expression raised an error."""


class UnknownKernel(BadExpression):
    """An `--arg` looks the kernel up in a table that does not have it."""


def make_arguments(
    call: dict[str, Any],
    X: Any,
    y: np.ndarray,
    module: Any,
    lend: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the keyword arguments, and the data (X, y) for the constructor and for `fit`.

    All are copies, so the solver may change them. `Signature.call` describes `call`.
    """
    data = lend({"X": as_given(X, call["sparse"]), "y": y.copy()})
    known = {**data, **lend(copy.deepcopy(call["known"]))}
    values = {**lend(copy.deepcopy(call["values"])), **evaluate(call["expressions"], known, module)}
    return values, [{name: data[part] for name, part in step.items()} for step in call["data"]]


def evaluate(expressions: dict[str, str], known: dict[str, Any], module: Any) -> dict[str, Any]:
    """Evaluate the expressions.

    They may use `np`, the names in `module`, and `_C` for known["C"].
    """
    scope = {"np": np, **getattr(module, "__dict__", {})}
    scope.update({f"_{placeholder}": value for placeholder, value in known.items()})
    if "kernel_function" in known:
        scope["_kernel_function"] = kernel_function(*known["kernel_function"])
    values = {}
    for name, source in expressions.items():
        try:
            values[name] = eval(source, scope)  # the user's own code, as the solver is
        except Exception as error:
            if isinstance(error, KeyError) and error.args == (known.get("kernel"),):
                message = f"the call gives {name} no value for the {known['kernel']} kernel"
                raise UnknownKernel(message) from None
            raise BadExpression(f"--arg {name} raised {type(error).__name__}: {error}") from None
    return values


def as_given(X: Any, sparse: bool) -> Any:
    if sparse:
        # old SciPy has no csr_array, and solvers expect this type
        from scipy.sparse import csr_matrix

        rows = csr_matrix(X)
        # Built from its parts, it gets the 32-bit indexes that compiled solvers need.
        return csr_matrix((rows.data, rows.indices, rows.indptr), rows.shape, copy=True)
    return X.toarray() if hasattr(X, "toarray") else X.copy()


def kernel_function(name: str, gamma: float, degree: int, coef0: float) -> Callable[..., Any]:
    """Return a function k(x, z) for two rows, or two matrices of rows.

    k(X) means k(X, X). The rows may have any keywords. It ignores settings, such as gamma=0.5.
    """

    def kernel(*given: Any, **named: Any) -> Any:
        rows = [one for one in (*given[:2], *named.values()) if np.ndim(one) > 0]
        if not rows:  # called as a factory: k = kernel(gamma=gamma)
            return kernel
        x, z = np.asarray(rows[0]), np.asarray(rows[:2][-1])
        if name == "rbf":
            squares = [((z - row) ** 2).sum(axis=-1) for row in np.atleast_2d(x)]
            return np.exp(-gamma * np.reshape(squares, x.shape[:-1] + z.shape[:-1]))
        if name == "linear":
            return x @ z.T
        inner = gamma * (x @ z.T) + coef0
        return inner**degree if name == "poly" else np.tanh(inner)

    return kernel
