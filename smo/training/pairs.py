"""Train one against one: fit a decision function for each pair of classes.

`SmallSolver` takes the pairs in batches. The main loop then finishes those that have not converged.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix
from smo.core.small import SmallSolver
from smo.errors import BadNu, Status
from smo.formulations.adapter import Task
from smo.formulations.pairs import Classes, PairForms, are_feasible
from smo.inputs import Inputs
from smo.kernels.features import FeatureGram
from smo.kernels.gram import Gram
from smo.kernels.linear import LinearGram
from smo.training.function import Begun, Fit, fit_by_main_loop
from smo.training.options import (
    Options,
    effort_on,
    is_for_the_main_loop,
    largest_small,
    rows_before_a_table,
    suits_a_table,
)

_STATUSES = list(Status)  # from the best to the worst


def fit_pairs(inputs: Inputs, K: Gram, options: Options, alpha: Array | None) -> Fit:
    pairs = _Pairs(inputs, K, options, alpha)
    pairs.solve_in_batches()
    pairs.solve_the_rest()
    return pairs.gather()


class _Pairs:
    def __init__(self, inputs: Inputs, K: Gram, options: Options, alpha: Array | None) -> None:
        self._inputs, self._K, self._options, self._alpha = inputs, K, options, alpha
        self._classes = classes = Classes(inputs)
        earlier, later = classes.sizes[classes.earlier], classes.sizes[classes.later]
        self._sizes = earlier + later + (0 if inputs.svm.intercept == "free" else 1)
        # A class with no weight has no rows to fit. Its pairs get f = ±1, so that it always loses.
        self._left = (earlier > 0) & (later > 0)
        self._b = (np.sign(later) - np.sign(earlier)).astype(float)
        self._few = int(np.count_nonzero(self._left)) <= tuning.FEW_PAIRS
        self._scale, self._steps = np.ones(len(later)), np.zeros(len(later), int)
        self._status, self._violation, self._objective = Status.CONVERGED, 0.0, 0.0
        self._has_rho = False
        self._beta = _Columns(len(inputs.y), len(later))
        # For each unfinished pair, this holds the rows of its support vectors and their α.
        self._reached: dict[int, tuple[Array, Array]] = {}

    def solve_in_batches(self) -> None:
        if is_for_the_main_loop(self._options, self._few):
            return
        wanted = self._left & are_feasible(self._inputs, self._classes)
        K, rows = self._K, self._classes.rows
        if suits_a_table(K, rows, self._options):
            if kernel_rows := rows_before_a_table(K, rows, self._sizes[wanted].sum()):
                self._try(K, wanted.nonzero()[0], kernel_rows)
            wanted &= self._left
            K = K.as_table(rows) if wanted.any() else K
        is_small = self._sizes <= largest_small(K, self._options)
        self._try(K, (wanted & is_small).nonzero()[0])
        if not K.has_entries_at_hand:
            return
        # Try the larger pairs only if a sample of them shows that they are easy.
        larger = (wanted & ~is_small & (self._sizes <= tuning.LARGEST_TRY)).nonzero()[0]
        sample = larger[:: 1 + len(larger) // tuning.SAMPLE_PAIRS]
        self._try(K, sample)
        if not self._left[sample].all():
            self._try(K, np.setdiff1d(larger, sample))

    def _try(self, K: Gram, pairs: Array, kernel_rows: int | None = None) -> None:
        for rows, tile in self._tiles(K, pairs):
            solver = SmallSolver(K, rows)
            batch_of = self._sizes[tile].cumsum() // tuning.BATCH_VARIABLES
            for batch in _runs(tile, batch_of):
                self._solve_batch(solver, batch, kernel_rows)

    def _tiles(self, K: Gram, pairs: Array) -> Iterator[tuple[Array, Array]]:
        """Yield sets of rows, each with the pairs to solve on those rows.

        If the kernel values must be stored in a table first, each set's table fits in the cache.
        """
        classes, most = self._classes, (self._options.cache_bytes / 8) ** 0.5
        if not len(pairs):
            return
        if K.has_entries_at_hand or len(classes.rows) <= most:
            yield classes.rows, pairs
            return
        band = (classes.starts // (most / 3)).astype(int)  # neighbouring classes share a band
        tile_of = band[classes.earlier[pairs]] * (band[-1] + 1) + band[classes.later[pairs]]
        order = np.argsort(tile_of, kind="stable")
        for tile in _runs(pairs[order], tile_of[order]):
            places = np.union1d(classes.earlier[tile], classes.later[tile])
            yield np.concatenate([classes.members(place) for place in places]), tile

    def _solve_batch(self, solver: SmallSolver, pairs: Array, kernel_rows: int | None) -> None:
        options = self._options
        stated = PairForms(self._inputs, self._classes, pairs, self._alpha, options.largest_unit)
        forms = stated.forms
        effort = effort_on(solver.K, stated.lengths, options, self._few, kernel_rows)
        outcome = solver.solve(forms, effort)
        read, proved, beta = stated.read_out(outcome), outcome.proved, forms.point.beta
        self._b[pairs], self._scale[pairs], self._steps[pairs] = read.b, read.scale, outcome.steps
        self._left[pairs], self._has_rho = ~proved, read.is_rho
        self._violation = outcome.violation.max(initial=self._violation, where=proved)
        self._objective += outcome.objective.sum(where=proved)
        if options.verbose:
            print(f"{np.count_nonzero(proved)} pairs converged after {outcome.steps.sum()} steps")

        if forms.has_spare:
            beta[forms.ends[:, 2] - 1] = 0
        support = (beta != 0).nonzero()[0]
        counts = np.diff(support.searchsorted(forms.ends[:, 2]), prepend=0)
        for k in (outcome.precise & ~proved).nonzero()[0]:
            own = forms.ends[k, 0] + beta[forms.ends[k, 0] : forms.ends[k, 2]].nonzero()[0]
            self._reached[pairs[k]] = forms.rows[own], np.abs(beta[own])
        support = support[proved.repeat(counts)]
        self._beta.add(pairs[proved], counts[proved], forms.rows[support], beta[support])

    def solve_the_rest(self) -> None:
        left, K = self._left.nonzero()[0], self._K
        if not len(left):
            return
        # A large pair already uses all threads. A user's kernel function may not be thread-safe.
        suits_threads = tuning.PAIR_WORTH_A_THREAD <= self._sizes[left].mean() <= tuning.WHOLE_SET
        if suits_threads and isinstance(K, FeatureGram) and not self._options.verbose:
            fits = K.threads.map(lambda k: self._solve_pair(left[k]), len(left))
        else:
            fits = [self._solve_pair(k) for k in left]
        for k, (rows, fit) in zip(left, fits, strict=True):
            self._b[k], self._steps[k] = fit.b, fit.iterations
            if fit.rho is not None:
                self._scale[k], self._has_rho = fit.rho, True
            self._status = max(self._status, fit.status, key=_STATUSES.index)
            self._violation = max(self._violation, fit.violation)
            self._objective += fit.objective
            beta = np.copysign(fit.alpha, fit.dual_coef)
            self._beta.add(np.array([k]), np.array([len(rows)]), rows, beta)

    def _solve_pair(self, k: int) -> tuple[Array, Fit]:
        """Solve pair k. Return the rows of its support vectors, and the fit for only those rows."""
        inputs, classes = self._inputs, self._classes
        earlier, later = classes.earlier[k], classes.later[k]
        rows = np.concatenate([classes.members(earlier), classes.members(later)])
        y = np.where(inputs.y[rows] == later, 1.0, -1.0)
        alpha, given = None, False
        if k in self._reached:
            support, sizes = self._reached.pop(k)
            alpha = np.bincount(support, sizes, len(inputs.y))[rows].astype(float)
        elif self._alpha is not None:
            alpha, given = self._alpha[k, rows], True
        task = Task(inputs.svm, self._K, rows, y, inputs.upper[rows])
        try:
            fit = fit_by_main_loop(task, self._options, Begun(alpha, int(self._steps[k]), given))
        except BadNu as error:
            labels = inputs.classes.tolist()
            raise BadNu(f"classes {labels[earlier]} and {labels[later]}: {error}") from None
        used = fit.alpha.nonzero()[0]
        return rows[used], fit._replace(alpha=fit.alpha[used], dual_coef=fit.dual_coef[used])

    def gather(self) -> Fit:
        coef, alpha, rho, w, b = self._beta.matrix(), None, None, None, self._b
        if self._has_rho:
            rho = self._scale
            alpha = sparse.csr_array((np.abs(coef.data), coef.indices, coef.indptr), coef.shape)
            coef.data /= rho[coef.indices]
        tol = self._options.tol
        if isinstance(self._K, LinearGram):
            w, b = self._K.hyperplanes(coef, b, tol)
        ending = self._status, self._steps, float(self._violation), float(self._objective)
        return Fit(alpha, coef, w, b, rho, None, *ending, tol)


def _runs(items: Array, keys: Array) -> list[Array]:
    """Split the items into parts, wherever the key changes."""
    if keys[0] == keys[-1]:
        return [items]
    return np.split(items, np.diff(keys).nonzero()[0] + 1)


class _Columns:
    """Builds a sparse matrix from columns that are added in any order, several at a time."""

    def __init__(self, height: int, width: int) -> None:
        self._shape = height, width
        self._columns: list[Array] = []
        self._counts: list[Array] = []
        self._rows: list[Array] = []
        self._values: list[Array] = []

    def add(self, columns: Array, counts: Array, rows: Array, values: Array) -> None:
        self._columns.append(columns)
        self._counts.append(counts)
        self._rows.append(rows.astype(np.int32))
        self._values.append(values)

    def matrix(self) -> Matrix:
        """Return the matrix in CSR format. This empties the lists, to save memory."""
        columns, starts = _joined(self._columns), np.append(0, _joined(self._counts).cumsum())
        index = sparse.get_index_dtype(maxval=max(starts[-1], self._shape[1]))
        parts = _joined(self._values), _joined(self._rows), starts.astype(index)
        A = sparse.csc_array(parts, (self._shape[0], len(columns))).tocsr()
        del parts
        return sparse.csr_array((A.data, columns.astype(index)[A.indices], A.indptr), self._shape)


def _joined(parts: list[Array]) -> Array:
    whole = np.concatenate(parts)
    parts.clear()
    return whole
