"""A bounded store of kernel rows, for kernels whose entries cost more to compute than to read."""

from typing import Any

import numpy as np

from smo.compiled import compiled
from smo.gram import Gram

_BATCH_BYTES = 2**24


class RowCache:
    """Rows of K against the `active` rows; the least recently used make way."""

    def __init__(self, gram: Gram, active: np.ndarray, dtype: Any, size: float) -> None:
        self._gram, self._active, self._dtype = gram, active, dtype
        n = len(gram.column_scale)
        cells = min(size / np.dtype(dtype).itemsize, len(active) ** 2)
        self._memory = np.empty(int(cells), dtype)  # pages cost nothing until they are written
        self._slot_of = np.full(n, -1)
        self._row_in = np.empty(0, int)
        self._last_use = np.empty(0, int)
        self._clock = 0
        self._lay_out()

    def _lay_out(self) -> None:
        n = len(self._active)
        slots = min(len(self._memory) // n, n)
        self._table = self._memory[: slots * n].reshape(slots, n)
        spare = np.full(slots - len(self._row_in), -1)
        self._row_in = np.concatenate([self._row_in, spare])
        self._last_use = np.concatenate([self._last_use, spare])

    def sum(self, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """K[active, rows] @ coef"""
        if len(rows) > len(self._table):
            return self._gram.sum(self._active, rows, coef, self._dtype)
        self._clock += 1
        slots = self._slot_of[rows]
        self._last_use[slots[slots >= 0]] = self._clock
        missing = rows[slots < 0]
        oldest = np.argsort(self._last_use, kind="stable")[: len(missing)]
        evicted = self._row_in[oldest]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._slot_of[missing], self._row_in[oldest] = oldest, missing
        self._last_use[oldest] = self._clock
        batch = max(_BATCH_BYTES // self._table[0].nbytes, 16)
        for start in range(0, len(missing), batch):
            part = slice(start, start + batch)
            self._table[oldest[part]] = self._gram.block(missing[part], self._active, self._dtype)
        return add_rows(self._table, self._slot_of[rows], coef)

    def shrink(self, kept: np.ndarray) -> None:
        """Keep these positions of `active`, packing what is still needed into shorter rows."""
        self._active = self._active[kept]
        slots = np.flatnonzero(np.isin(self._row_in, self._active))
        for new, old in enumerate(slots):
            self._memory[new * len(kept) : (new + 1) * len(kept)] = self._table[old].take(kept)
        self._row_in, self._last_use = self._row_in[slots], self._last_use[slots]
        self._slot_of[:] = -1
        self._slot_of[self._row_in] = np.arange(len(slots))
        self._lay_out()


def add_rows(table: np.ndarray, slots: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """coef @ table[slots], with no copy."""
    sums = np.zeros(table.shape[1])
    _add_rows(table, slots, coef, sums)
    return sums


@compiled
def _add_rows(table: Any, slots: Any, coef: Any, sums: Any) -> None:
    for k in range(len(slots)):
        slot, amount = slots[k], coef[k]
        for t in range(len(sums)):
            sums[t] += amount * table[slot, t]
