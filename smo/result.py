"""What every solver in this package returns."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix, MatrixLike
from smo.compiled import compiled
from smo.errors import BadInput, NotConverged, Status
from smo.inputs import Inputs, read_rows
from smo.kernel import Kernel, dense
from smo.kernels.gram import FeatureGram, open_gram
from smo.threads import Threads


@dataclass(frozen=True, eq=False)
class Expansion:
    """Σ coef_j K(z, x_j), in arrays of its own: the caller is free to change X afterwards."""

    kernel: Kernel
    vectors: Matrix  # the x_j; no rows where w or a precomputed kernel makes them needless
    coef: Matrix  # for several classes, a sparse matrix with a column for each pair

    @classmethod
    def of(cls, inputs: Inputs, dual_coef: Array) -> "Expansion":
        support = _support(dual_coef)
        coef: Matrix = dual_coef
        if dual_coef.ndim == 2:  # SciPy takes several times as long to find them
            pairs, rows = np.divmod(np.flatnonzero(dual_coef != 0), dual_coef.shape[1])
            coef = sparse.csr_array((dual_coef[pairs, rows], (rows, pairs)), dual_coef.shape[::-1])
        if inputs.kernel.name in ("linear", "precomputed"):
            return cls(inputs.kernel, inputs.X[:0].copy(), coef)
        return cls(inputs.kernel, inputs.X[support], coef[support])

    def decision_values(self, Z: Matrix, b: float | Array) -> Array:
        """The sum plus b, by the loops of training."""
        if self.kernel.name == "precomputed":
            return dense(Z @ self.coef) + b
        if not self.coef.shape[0]:
            return np.zeros((Z.shape[0], *self.coef.shape[1:])) + b
        with Threads() as threads:
            K = open_gram(self.kernel, self.vectors, threads, Z)
            f = K.sum(np.arange(Z.shape[0]), np.arange(self.coef.shape[0]), self.coef)
        f += b
        if isinstance(K, FeatureGram):
            self._redo_where_terms_cancel(K, f.reshape(len(f), -1), np.atleast_1d(b))
        return f

    def _redo_where_terms_cancel(self, K: FeatureGram, f: Array, b: Array) -> None:
        """In long double, up to a limit on the work. `f` is points × pairs."""
        if self.coef.ndim == 1:
            rounding = tuning.EPS * (np.abs(self.coef) * K.column_scale).sum(keepdims=True)
        else:
            sizes = np.abs(self.coef.data) * np.repeat(K.column_scale, np.diff(self.coef.indptr))
            rounding = tuning.EPS * np.bincount(self.coef.indices, sizes, len(b))
        budget = tuning.EXTENDED_PREDICTION_WORK
        for k in np.flatnonzero(rounding * K.row_scale.max() > tuning.PREDICTION_NOISE):
            coef = self.coef if self.coef.ndim == 1 else self.coef[:, [k]].toarray()[:, 0]
            allowed = tuning.PREDICTION_NOISE * np.maximum(np.abs(f[:, k]), 1)
            rows, columns = (
                np.flatnonzero(rounding[k] * K.row_scale > allowed),
                np.flatnonzero(coef),
            )
            budget -= K.sum_cost(len(rows), len(columns), extended=True)
            if len(rows) and budget > 0:
                f[rows, k] = K.extended_sum(rows, columns, coef[columns]) + b[k]


@dataclass(frozen=True, eq=False)
class Result:
    """The function f(x) = Σ dual_coef_i K(x_i, x) + b, and how the search for it ended.

    A regressor's `alpha` has two entries a row: all the α, and then all the α*. A ν-SVC's `alpha`
    and `objective` are the dual's own, and f is divided by `rho`.

    More than two classes give one f for each pair, in which the later class is +1. Then `alpha`,
    `dual_coef`, `w`, `b` and `rho` have a row or an entry for each pair, `iterations` and
    `objective` are sums, and `status` and `violation` are the worst.
    """

    alpha: Array  # each row's multiplier
    dual_coef: Array  # each row's coefficient in f
    w: Array | None  # None for a non-linear kernel
    b: float | Array  # the intercept
    status: Status  # how the search ended
    iterations: int  # the steps taken
    violation: float  # of the most violating pair, over all rows, in the unit of tol
    objective: float  # the dual value
    classes: Array = field(repr=False)  # the labels in order; none for a regressor
    expansion: Expansion = field(repr=False)  # what `decision_function` needs
    rho: float | Array | None = None  # of a ν-SVC; or −b, for one class
    epsilon: float | None = None  # of a regressor

    def __setstate__(self, state: dict[str, Any]) -> None:
        if inputs := state.get("inputs"):  # a pickle from 0.1.0 holds all the training data
            coef = state["alpha"] * inputs.y
            expansion = Expansion.of(inputs, coef)
            state |= {"dual_coef": coef, "classes": inputs.classes, "expansion": expansion}
        vars(self).update(state)

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    @property
    def support(self) -> Array:
        """The rows with a coefficient other than 0."""
        return _support(self.dual_coef)

    def decision_function(self, Z: MatrixLike) -> Array:
        """f(z) for each row of Z; for several classes, points × pairs."""
        Z, width = read_rows(Z, "Z"), self.expansion.vectors.shape[1]
        if Z.shape[1] != width:
            raise BadInput(f"Z has {Z.shape[1]} columns, but the training data had {width}")
        if self.w is None:
            return self.expansion.decision_values(Z, self.b)
        return Z @ self.w.T + self.b

    def predict(self, Z: MatrixLike) -> Array:
        """The label with the most votes, where sign 0 is +1; for a regressor, f(z)."""
        f = self.decision_function(Z)
        if not len(self.classes):
            return f
        return self.classes[votes(f >= 0, len(self.classes)).argmax(axis=1)]

    def with_warning(self, tol: float) -> "Result":
        """Warn unless it converged, pointing at whoever called the solver that calls this."""
        if not self.converged:
            message = shortfall(self.status, self.iterations, self.violation, tol)
            warnings.warn(message, NotConverged, stacklevel=3)
        return self


def shortfall(status: Status, steps: int, violation: float, tol: float) -> str:
    """What to tell someone whose solve did not converge."""
    ending = f"SMO did not converge: {status} after {steps} steps"
    if status is Status.NOT_SEPARABLE:
        return f"{ending}. No hard margin exists on this data: use a finite C"
    doubt = ", but rounding could hide more" if violation <= tol else ""
    return f"{ending}, with a KKT violation of {violation:.3g} (tol={float(tol):g}){doubt}"


def votes(later_wins: Array, n_classes: int) -> Array:
    """Points × classes, from whether the later class wins each pair."""
    counts = np.zeros((len(later_wins), n_classes), int)
    _count_votes(later_wins.reshape(len(counts), -1), counts)
    return counts


@compiled
def _count_votes(later_wins: Array, counts: Array) -> None:
    for point in range(len(counts)):
        pair = 0
        for earlier in range(counts.shape[1]):
            for later in range(earlier + 1, counts.shape[1]):
                counts[point, later if later_wins[point, pair] else earlier] += 1
                pair += 1


def _support(dual_coef: Array) -> Array:
    return np.nonzero(dual_coef if dual_coef.ndim == 1 else dual_coef.any(axis=0))[0]
