"""Compute x·z for rows with many features of which many are 0, such as images.

A panel (see panels.py) of such rows does not fit in the processor's fastest cache. So it is read in
strips of a few lines, and many rows use each strip while it is in the cache. BLAS would be slower,
because it multiplies the zeros too.
"""

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.compiled import compiled, subroutine
from smo.kernels.lanes import BYTES, aligned, lane_count, load, store
from smo.kernels.layout import Rows


def strip_products(X: Rows, rows: Array, Z: Rows, columns: Array) -> Array:
    """Return X[rows] @ Z[columns]ᵀ, with each row padded to whole panels."""
    dtype, width = X.dense.dtype, BYTES // X.dense.itemsize
    products = aligned((len(rows), width * -(-len(columns) // width)), dtype)
    panel, so_far = aligned((X.width, width), dtype), aligned((len(rows), width), dtype)
    scratch = panel, so_far, np.empty(len(rows), np.uint64)
    _products(X, rows, Z, columns, products, scratch, tuning.STRIP_LINES)
    return products


@compiled
def _products(
    X: Rows,
    rows: Array,
    Z: Rows,
    columns: Array,
    products: Array,
    scratch: tuple[Array, Array, Array],
    lines: int,
) -> None:
    panel, so_far, places = scratch
    width = lane_count(panel)
    for start in range(0, len(columns), width):
        _pack(Z, columns[start : start + width], panel)
        for r in range(len(rows)):
            store(so_far, r * width, 0.0)
            places[r] = X.starts[rows[r]]
        for line in range(0, len(panel), lines):
            _add_strip(X, rows, panel, line, line + lines, so_far, places)
        for r in range(len(rows)):
            store(products, r * products.shape[1] + start, load(so_far, r * width))


@subroutine
def _pack(Z: Rows, columns: Array, panel: Array) -> None:
    d = np.uint64(Z.dense.shape[1])
    for line in range(len(panel)):
        store(panel, line * lane_count(panel), 0.0)
    for lane in range(np.uint64(len(columns))):
        j = columns[lane]
        for k in range(d):
            panel[k, lane] = Z.dense[j, k]
        for p in range(Z.starts[j], Z.starts[j + 1]):
            panel[d + Z.indices[p], lane] = Z.values[p]


@subroutine
def _add_strip(
    X: Rows, rows: Array, panel: Array, line: int, stop: int, so_far: Array, places: Array
) -> None:
    """Add the features from `line` to `stop` to each row's products in `so_far`.

    `places` holds the index of each row's next sparse value. An unsorted value is added with a
    later strip.
    """
    width, d = lane_count(panel), X.dense.shape[1]
    for r in range(len(rows)):
        i, s = np.uint64(rows[r]), load(so_far, r * width)
        for k in range(line, min(stop, d)):
            s = s + load(panel, k * width) * X.dense[i, np.uint64(k)]
        p, end = places[r], X.starts[i + np.uint64(1)]
        while p < end and d + X.indices[p] < stop:
            s = s + load(panel, (d + X.indices[p]) * width) * X.values[p]
            p += np.uint64(1)
        places[r] = p
        store(so_far, r * width, s)
