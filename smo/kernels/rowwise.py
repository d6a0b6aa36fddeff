"""One row of K at a time, straight from the data or from a table of K.

Panels are faster for each entry, but they must first be packed. That does not pay for a few rows.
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
    """Where the float64 block of K on some rows comes from: `table` if there is one, or else X."""

    kernel: Parameters
    X: Rows
    rows: Array
    spread: Array  # zeros, as many as the sparse columns; room to spread one row out in
    table: Array
    place: Array  # of each row of K in the table


def from_features(kernel: Kernel, X: Rows) -> Unpacked:
    none, table = np.empty(0, np.intp), _read_only(np.empty((0, 0)))
    return Unpacked(parameters(kernel, X), X, none, np.zeros(X.sparse_width), table, none)


def from_table(table: Array, place: Array) -> Unpacked:
    unused = from_features(Kernel("linear"), no_rows(np.float64))
    return unused._replace(table=_read_only(table), place=place)


def _read_only(table: Array) -> Array:
    """Or Numba would compile again when the caller's matrix is."""
    view = table.view()
    view.setflags(write=False)
    return view


@subroutine
def unpacked_on(source: Unpacked, rows: Array) -> Unpacked:
    return Unpacked(source.kernel, source.X, rows, source.spread, source.table, source.place)


@subroutine
def fill_unpacked(source: Unpacked, block: Array, slots: Array, owners: Array, start: int) -> None:
    """Fill one new place of the source's block. `slots` and `owners` are as in `Block`."""
    kernel, X, rows, spread, table, place = source
    # Where an entry costs more than fetching it, take it from its mirror image in an earlier row.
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
    """sums[:, 0] = K[rows, columns] @ coef"""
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
    """out = K(z, X[columns]) for one row z of Z. `out` is padded to whole lanes.

    `known` is empty, or else the entries where it is 0 or more are not wanted.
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
    """−½‖z_i − x_j‖² for the RBF kernel, and z_i·x_j for the others."""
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
