"""Call a model's predict or decision function, on the training rows and on new points."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import MAX_DENSE_CELLS, to_array, to_labels

# These functions may be slow. If α or w is also given, large data is only sampled.
PROBE_ALL_UP_TO = 5000
PROBE_SAMPLE = 1000
# The new points are sent in batches of 1, 12 and the rest. This finds code that works for only one
# batch size, or whose result depends on the other rows in the batch.
BATCHES = (slice(1), slice(1, 13), slice(13, None))

Function = Callable[[Any], Any]


def probed_rows(n_rows: int) -> np.ndarray | None:
    """Return the indexes of the rows to predict, or None for all rows."""
    if n_rows <= PROBE_ALL_UP_TO:
        return None
    return np.linspace(0, n_rows - 1, PROBE_SAMPLE).astype(int)


class Probe:
    """Calls a function on the rows X, on the same rows in another order, and on new points Z."""

    def __init__(
        self, X: Any, Z: Any, as_sparse: bool, has_columns: bool, lend: Function | None = None
    ) -> None:
        """With `has_columns`, a decision function gives several values for a point.

        `lend` makes the copy of a batch that a function gets.
        """
        self.lend = lend or (lambda batch: batch.copy())
        if as_sparse:
            from scipy.sparse import csr_matrix

            X, Z = csr_matrix(X), csr_matrix(Z)
        self.n, self.has_columns = X.shape[0], has_columns
        self.batches = [X, X[np.roll(np.arange(self.n), 1)], *(Z[part] for part in BATCHES)]
        fits_dense = X.shape[0] * X.shape[1] <= MAX_DENSE_CELLS
        self.may_want_dense = hasattr(X, "toarray") and fits_dense and not as_sparse
        self.took_rows = False  # whether the last function was called for one row at a time

    def outputs(self, function: Function, part: str, by_row: bool = False) -> dict[str, np.ndarray]:
        """Return the function's values under the keys "rows", "reordered" and "new".

        The "reordered" values are put back in the order of the rows.
        """
        has_columns = self.has_columns and part != "predict"
        self.took_rows = False
        if by_row:
            values = self._by_row(function, has_columns)
        else:
            values = self._by_matrix_or_row(function, has_columns)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values.ravel()
        rows, rolled, new = np.split(values, [self.n, 2 * self.n])
        return {"rows": rows, "reordered": np.roll(rolled, -1, axis=0), "new": new}

    def _by_matrix_or_row(self, function: Function, has_columns: bool) -> np.ndarray:
        """Call the function on each batch.

        If it fails on the first batch, try one row at a time.
        """
        if self.may_want_dense:  # the model may have been trained on a dense copy
            with suppress(Exception):
                dense = (self.lend(to_array(batch)) for batch in self.batches)
                return np.concatenate([_on_matrix(function, one, has_columns) for one in dense])
        values = []
        try:
            for batch in self.batches:
                values.append(_on_matrix(function, self.lend(batch), has_columns))
            return np.concatenate(values)
        except Exception as error:
            height, width = self.batches[0].shape
            if values and height != width:  # code for one row, like w @ z, runs on a square matrix
                raise
            try:
                return self._by_row(function, has_columns)
            except Exception:
                raise error from None

    def _by_row(self, function: Function, has_columns: bool) -> np.ndarray:
        self.took_rows = True
        rows = [row for batch in self.batches for row in self.lend(to_array(batch))]
        each = [np.asarray(function(row)) for row in rows]
        return to_labels([value.ravel() if has_columns else value.item() for value in each])


def _on_matrix(function: Function, batch: Any, has_columns: bool) -> np.ndarray:
    returned = function(batch)
    if type(returned) is tuple and [np.size(part) for part in returned] == [batch.shape[0]] * 2:
        returned = returned[0]  # as in `return labels, scores`
    values = to_labels(returned)
    values = values if has_columns and values.ndim == 2 else values.ravel()
    if len(values) != batch.shape[0]:
        raise ValueError(f"it returned {len(values)} values for {batch.shape[0]} rows")
    return values
