"""A cache of kernel rows, for kernels whose values take longer to compute than to read."""

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.compiled import compiled
from smo.kernels.gram import Gram


class RowCache:
    """Holds rows of K, for the active columns. When full, it drops the least recently used."""

    def __init__(self, gram: Gram, active: Array, dtype: Precision, size: float) -> None:
        self._gram, self._active, self._dtype, width = gram, active, dtype, len(active)
        cells = min(max(size / np.dtype(dtype).itemsize, width), width**2)  # at least one row
        self._memory = np.empty(int(cells), dtype)  # memory is really used only once written
        self._slot_of = np.full(len(gram.column_scale), -1)
        self._row_in, self._last_use = np.empty((2, 0), int)
        self._lay_out(width)

    def _lay_out(self, width: int) -> None:
        slots = min(len(self._memory) // width, width)
        self._table = self._memory[: slots * width].reshape(slots, width)
        spare = np.full(slots - len(self._row_in), -1)
        self._row_in = np.concatenate([self._row_in, spare])
        self._last_use = np.concatenate([self._last_use, spare])

    @property
    def is_full(self) -> bool:
        return len(self._table) < len(self._active) and self._row_in[-1] >= 0

    def block(self, rows: Array, columns: Array) -> Array:
        """Return K[rows, columns] for active columns. Missing rows are computed, but not stored."""
        slots, K = self._slot_of[rows], np.empty((len(rows), len(columns)), self._dtype)
        position = np.empty(len(self._slot_of), np.uint64)
        position[self._active] = np.arange(len(self._active))
        order = np.argsort(position[columns]).astype(np.uint64)  # so that memory is read forwards
        places, work = position[columns[order]], K.size * tuning.TABULATED_COST
        self._gram.threads.share(
            lambda part: _gather(self._table, slots[part], places, order, K[part]), len(K), work
        )
        K[slots < 0] = self._gram.block(rows[slots < 0], columns, self._dtype)
        return K

    def sum(self, active: Array, rows: Array, coef: Array) -> Array:
        """Return K[active, rows] @ coef.

        `active` must be the rows given last, here or to `shrink`.
        """
        if len(rows) > len(self._table):
            return self._gram.sum(active, rows, coef, self._dtype)
        slots, now = self._slot_of[rows], self._last_use.max(initial=0) + 1
        self._last_use[slots[slots >= 0]] = now
        missing = np.fromiter(dict.fromkeys(rows[slots < 0].tolist()), int)  # each row once
        oldest = np.argsort(self._last_use, kind="stable")[: len(missing)]
        evicted = self._row_in[oldest]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._slot_of[missing], self._row_in[oldest] = oldest, missing
        self._last_use[oldest] = now
        self._gram.write(missing, active, self._table, oldest)
        return add_rows(self._table, self._slot_of[rows], coef, np.zeros(len(active)))

    def shrink(self, active: Array) -> None:
        """Keep only these active rows, in their present order, and compact the stored values."""
        kept, self._active = np.flatnonzero(np.isin(self._active, active)), active
        slots = np.flatnonzero(np.isin(self._row_in, active))
        for new, old in enumerate(slots):
            self._memory[new * len(kept) : (new + 1) * len(kept)] = self._table[old].take(kept)
        self._row_in, self._last_use = self._row_in[slots], self._last_use[slots]
        self._slot_of[:] = -1
        self._slot_of[self._row_in] = np.arange(len(slots))
        self._lay_out(len(kept))


@compiled
def _gather(table: Array, slots: Array, places: Array, order: Array, K: Array) -> None:
    for r, slot in enumerate(slots):
        if slot < 0:
            continue
        for c in range(len(places)):
            K[r, order[c]] = table[slot, places[c]]


@compiled
def add_rows(table: Array, slots: Array, coef: Array, sums: Array) -> Array:
    """Add coef @ table[slots] to `sums`, with no copy, and return it."""
    for k in range(0, len(slots) - 1, 2):  # two rows at a time halve the passes over `sums`
        first, second, a, b = table[slots[k]], table[slots[k + 1]], coef[k], coef[k + 1]
        for t in range(len(sums)):
            sums[t] += a * first[t] + b * second[t]
    if len(slots) % 2:
        last, a = table[slots[-1]], coef[len(slots) - 1]
        for t in range(len(sums)):
            sums[t] += a * last[t]
    return sums
