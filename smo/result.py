"""What every solver in this package returns."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np

from smo.aliases import Array, Matrix, MatrixLike
from smo.errors import BadInput, NotConverged, Status
from smo.expansion import Expansion as Expansion  # old pickles look for it here
from smo.expansion import linear_values, used_rows
from smo.inputs import read_rows
from smo.voting import winners


class _OnDemand:
    """A field whose value may be a function.

    The function is called when the field is first read.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, result: Any, owner: type | None = None) -> Any:
        if result is None:
            return self
        if callable(vars(result)[self._name]):
            vars(result)[self._name] = vars(result)[self._name]()
        return vars(result)[self._name]

    def __set__(self, result: Any, value: Array | Callable[[], Array] | None) -> None:
        vars(result)[self._name] = value


def table_by_pair(coef: Matrix, signed: bool) -> Array:
    """Return a dense table of pairs × rows, from a sparse matrix of rows × pairs."""
    table = coef.T.toarray(order="C")
    return table if signed else np.abs(table, out=table)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The function f(x) = Σ dual_coef_i K(x_i, x) + b, and how the search for it ended.

    `expansion` holds the support vectors, and `epsilon` is the half-width of a regressor's tube.
    A regressor's `alpha` has two entries a row: all the α, and then all the α*. A ν-SVC's `alpha`
    and `objective` are the dual's own, and f is divided by `rho`.

    More than two classes give one f for each pair, in which the later class is +1. Then `alpha`,
    `dual_coef`, `w`, `b` and `rho` have a row or an entry for each pair, `iterations` and
    `objective` are sums, and `status` and `violation` are the worst. The tables `alpha` and
    `dual_coef` may be large, so they are made only when they are first read.
    """

    alpha: Array  # each row's multiplier
    dual_coef: Array  # each row's coefficient in f
    w: Array | None  # None for a non-linear kernel
    b: float | Array  # the intercept
    status: Status  # how the search ended
    iterations: int  # the steps taken
    violation: float  # the largest KKT violation of any pair of rows, on the same scale as tol
    objective: float  # the dual value
    classes: Array = field(repr=False)  # the labels in order; none for a regressor
    expansion: Expansion = field(repr=False)  # what `decision_function` needs
    rho: float | Array | None = None  # a ν-SVC's ρ; for a one-class SVM, −b
    epsilon: float | None = None  # a regressor's ε

    def __setstate__(self, state: dict[str, Any]) -> None:
        if inputs := state.get("inputs"):  # a pickle from 0.1.0 holds all the training data
            coef = state["alpha"] * inputs.y
            expansion = Expansion.of(inputs, coef)
            state |= {"dual_coef": coef, "classes": inputs.classes, "expansion": expansion}
        vars(self).update(state)

    def __repr__(self) -> str:
        """Show "..." for a large table that has not been built yet."""
        shown = {f.name: vars(self).get(f.name) for f in fields(self) if f.repr}
        parts = [f"{name}={'...' if callable(v) else repr(v)}" for name, v in shown.items()]
        return f"{type(self).__name__}({', '.join(parts)})"

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    @property
    def support(self) -> Array:
        """The rows with a coefficient other than 0."""
        coef = vars(self)["dual_coef"]
        return used_rows(coef.args[0] if isinstance(coef, partial) else coef.T)

    def decision_function(self, Z: MatrixLike) -> Array:
        """f(z) for each row of Z; for several classes, points × pairs."""
        return self._values(self._read(Z))

    def predict(self, Z: MatrixLike) -> Array:
        """Return the label with the most votes (f = 0 counts as +1), or for a regressor f(z)."""
        if not len(self.classes):
            return self.decision_function(Z)
        f = partial(self._values, only_signs=True)
        return self.classes[winners(f, self._read(Z), len(self.classes), sign=1)]

    def _read(self, Z: MatrixLike) -> Matrix:
        rows, width = read_rows(Z, "Z"), self.expansion.vectors.shape[1]
        if rows.shape[1] != width:
            raise BadInput(f"Z has {rows.shape[1]} columns, but the training data had {width}")
        return rows

    def _values(self, Z: Matrix, only_signs: bool = False) -> Array:
        w = vars(self)["w"]
        if w is None:
            return self.expansion.decision_values(Z, self.b, only_signs)
        return linear_values(Z, w.args[0] if isinstance(w, partial) else w, self.b)

    def with_warning(self, tol: float) -> "Result":
        """Return this result, with a warning to the solver's caller if it did not converge."""
        if not self.converged:
            message = shortfall(self.status, self.iterations, self.violation, tol)
            warnings.warn(message, NotConverged, stacklevel=3)
        return self


for _name in "alpha", "dual_coef", "w":
    setattr(Result, _name, _OnDemand(_name))


def shortfall(status: Status, steps: int, violation: float, tol: float) -> str:
    """Return the text of the warning for a solve that did not converge."""
    ending = f"SMO did not converge: {status} after {steps} steps"
    if status is Status.NOT_SEPARABLE:
        return f"{ending}. No hard margin exists on this data: use a finite C"
    doubt = ", but rounding could hide more" if violation <= tol else ""
    return f"{ending}, with a KKT violation of {violation:.3g} (tol={float(tol):g}){doubt}"
