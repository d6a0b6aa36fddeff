"""All that the solver needs from the kernel: blocks of K, and sums Σ_j coef_j K(z_i, x_j).

Rows and columns are given as arrays of indices. Only the requested values are computed.
`opening.py` chooses a subclass from `features.py`, `linear.py` or `tabulated.py`.
"""

import math
from abc import ABC, abstractmethod
from itertools import product

import numpy as np

from smo import tuning
from smo.aliases import Array, Matrix, Precision
from smo.kernel import tiles
from smo.kernels.panels import Packed
from smo.kernels.rowwise import Unpacked
from smo.threads import Threads


class Gram(ABC):
    threads: Threads
    size: int  # the number of columns
    entry_cost: float  # the estimated work to compute one value
    allows_float32 = False
    worth_caching = False
    rows_on_demand = False  # whether single rows are cheap to compute after `pack`
    is_symmetric = True  # False for a user's kernel, which may be symmetric to a few digits only
    is_narrow = False  # whether there are so few features that `pack` is very cheap
    # True if K is cheap to compute, and K(x, z) is large only where x is near z.
    is_local = False
    has_entries_at_hand = True  # whether `unpacked` works without computing a table first
    rank = math.inf  # an upper bound on the rank of K
    column_scale: Array  # the rounding error of K(x_i, x_j) is about eps × scale_i × scale_j
    float32_scale: Array  # the same for float32, if `allows_float32`

    @abstractmethod
    def block(self, rows: Array, columns: Array, dtype: Precision = np.float64) -> Array:
        """K[rows, columns]"""

    @abstractmethod
    def diagonal(self, rows: Array) -> Array:
        """Return K(x_i, x_i) for these rows."""

    @abstractmethod
    def take_rows_from(self, Z: Matrix) -> None:
        """Change this matrix into K(Z, X)."""

    @abstractmethod
    def unpacked(self, rows: Array) -> tuple[Unpacked, Array]:
        """Return what compiled code needs to compute K among these rows, and K's diagonal."""

    @abstractmethod
    def as_table(self, rows: Array) -> "Gram":
        """Compute all values among these rows now. Return a K that is valid for these rows."""

    @abstractmethod
    def whole_row(self, row: int) -> Array:
        """Return K[row, :]."""

    def write(self, rows: Array, columns: Array, table: Array, slots: Array) -> None:
        """Write K[rows, columns] into table[slots]."""
        batch = max(tuning.BATCH_BYTES // table[0].nbytes, tuning.LEAST_BATCH)
        for part in tiles(rows, batch):
            table[slots[part]] = self.block(rows[part], columns)

    def pack(self, rows: Array, dtype: Precision) -> Packed:
        """Return what compiled code needs to compute single rows of K[rows, rows] quickly."""
        raise NotImplementedError

    def sum(
        self, rows: Array, columns: Array, coef: Matrix, dtype: Precision = np.float64
    ) -> Array:
        """Return K[rows, columns] @ coef in float64, from values computed in `dtype`."""
        sums = np.zeros((len(rows), *coef.shape[1:]))
        for across, down in product(
            tiles(columns, tuning.TILE_COLUMNS), tiles(rows, tuning.TILE_ROWS)
        ):
            sums[down] += self.block(rows[down], columns[across]) @ coef[across]
        return sums

    def extended_sum(self, rows: Array, columns: Array, coef: Array) -> Array:
        """Return K[rows, columns] @ coef in long double, for when float64 loses too many digits."""
        sums = np.zeros(len(rows), np.longdouble)
        for across, down in product(
            tiles(columns, tuning.TILE_COLUMNS), tiles(rows, tuning.TILE_ROWS)
        ):
            sums[down] += self._extended_block(rows[down], columns[across]) @ coef[across]
        return sums

    def _extended_block(self, rows: Array, columns: Array) -> Array:
        return self.block(rows, columns).astype(np.longdouble)

    def sum_cost(self, rows: int, columns: int, extended: bool = False) -> float:
        return rows * columns * self.entry_cost * (tuning.EXTENDED_COST if extended else 1)
