"""Compute one row of K at a time, directly from the data or from a table of K.

The code in panels.py is faster for each value, but it must rearrange the data first. For a few rows
that takes longer than it saves.
"""

from typing import NamedTuple

import numpy as np

from smo.aliases import Array
from smo.compiled import compiled, inlined_sums, subroutine
from smo.kernel import Kernel
from smo.kernels.lanes import lane_count, load, store, total
from smo.kernels.layout import Rows, no_rows
from smo.kernels.panels import RBF, Parameters, finish, parameters


class Unpacked(NamedTuple):
    """The source of float64 kernel values among some rows: `table`, or X if the table is empty."""

    kernel: Parameters
    X: Rows
    rows: Array
    spread: Array  # working memory: zeros, in which one row's sparse part is written as dense
    table: Array
    place: Array  # the index in the table of each row of K


def from_features(kernel: Kernel, X: Rows) -> Unpacked:
    none, table = np.empty(0, np.intp), _read_only(np.empty((0, 0)))
    return Unpacked(parameters(kernel, X), X, none, np.zeros(X.sparse_width), table, none)


def from_table(table: Array, place: Array) -> Unpacked:
    unused = from_features(Kernel("linear"), no_rows(np.float64))
    return unused._replace(table=_read_only(table), place=place)


def _read_only(table: Array) -> Array:
    """Return a read-only view. Numba would compile twice for writable and read-only matrices."""
    view = table.view()
    view.setflags(write=False)
    return view


@subroutine
def unpacked_on(source: Unpacked, rows: Array) -> Unpacked:
    return Unpacked(source.kernel, source.X, rows, source.spread, source.table, source.place)


@subroutine
def fill_unpacked(source: Unpacked, block: Array, slots: Array, owners: Array, start: int) -> None:
    """Compute the row block[start]. `slots` and `owners` are the fields of `Block`."""
    kernel, X, rows, spread, table, place = source
    # With many features, copy K_ij from K_ji if row j is known. That is quicker than computing it.
    known = slots if X.dense.shape[1] + len(spread) >= lane_count(block) else slots[:0]
    own, out = owners[start], block[start]
    if len(table):
        line = table[place[rows[own]]]
        for t in range(len(rows)):
            out[t] = line[np.uint64(place[np.uint64(rows[t])])]
        return
    kernel_row(kernel, X, rows[own], X, rows, known, spread, out)
    for t in range(len(known) - 1):
        if known[t] >= 0:
            out[t] = block[known[t], own]


@subroutine
def table_sums(source: Unpacked, rows: Array, columns: Array, coef: Array, sums: Array) -> None:
    """Write K[rows, columns] @ coef into sums[:, 0]."""
    for r in range(len(rows)):
        line, so_far = source.table[source.place[rows[r]]], 0.0
        for c in range(len(columns)):
            so_far += line[source.place[columns[c]]] * coef[c]
        sums[r, 0] = so_far


@compiled
def kernel_row(
    kernel: Parameters,
    Z: Rows,
    row: int,
    X: Rows,
    columns: Array,
    known: Array,
    spread: Array,
    out: Array,
) -> None:
    """Write K(z, X[columns]) into `out`, for one row z of Z. `out` is padded to whole lanes.

    If `known` is not empty, the columns with known[t] ≥ 0 are skipped.
    """
    i, width, is_rbf = np.uint64(row), lane_count(out), kernel.kind == RBF
    first, last = Z.starts[i], Z.starts[i + np.uint64(1)]
    has_sparse_part = len(spread) > 0 or Z.sparse_norms[i] > 0
    for p in range(first, last):
        spread[Z.indices[p]] = Z.values[p]
    store(out, (len(columns) - 1) // width * width, 0.0)
    for t in range(len(columns)):
        j, s = np.uint64(columns[t]), 0.0
        if len(known) == 0 or known[t] < 0:
            s = _dense_part(is_rbf, Z.dense, i, X.dense, j)
            if has_sparse_part:
                if is_rbf:
                    s -= (Z.sparse_norms[i] + X.sparse_norms[j]) / 2
                for p in range(X.starts[j], X.starts[j + np.uint64(1)]):
                    s += spread[X.indices[p]] * X.values[p]
        out[t] = s
    for p in range(first, last):
        spread[Z.indices[p]] = 0.0
    for start in range(0, len(columns), width):
        store(out, start, finish(kernel, load(out, start)))


@inlined_sums
def _dense_part(is_rbf: bool, Z: Array, i: int, X: Array, j: int) -> float:
    """Return −½‖z_i − x_j‖² for the RBF kernel, and z_i·x_j for the others."""
    d, width, s = Z.shape[1], lane_count(Z), 0.0
    in_lanes = d - d % width
    if in_lanes:
        z_at, x_at = np.intp(i) * d, np.intp(j) * d
        sums = load(Z, z_at) * 0.0
        for k in range(0, in_lanes, width):
            z, x = load(Z, z_at + k), load(X, x_at + k)
            sums = sums + (z - x) * (z - x) if is_rbf else sums + z * x
        s = total(sums)
    for feature in range(np.uint64(in_lanes), np.uint64(d)):
        a, b = Z[i, feature], X[j, feature]
        s += (a - b) * (a - b) if is_rbf else a * b
    return -0.5 * s if is_rbf else s
