"""The innermost loops, which compute kernel values and their weighted sums.

A panel holds 32 or 64 points z (the columns of K), transposed: it has one line for each feature,
with that feature of all its points. For a row x, one vector multiply-add for each stored feature
then gives x·z for the whole panel.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array, Lanes, Matrix, Precision
from smo.compiled import compiled, inlined, subroutine
from smo.kernel import Kernel
from smo.kernels.lanes import (
    BYTES,
    HAS_ROOM_FOR_TWO,
    aligned,
    exp2,
    lane_count,
    load,
    prefetch,
    store,
    total,
)
from smo.kernels.layout import Rows, no_rows

_LINEAR, _POLY, RBF, _SIGMOID = range(4)
_KINDS: dict[Any, int] = {"linear": _LINEAR, "poly": _POLY, "rbf": RBF, "sigmoid": _SIGMOID}
_LOG2_E = 1 / math.log(2)

# These are a panel's first lines. The dense features follow, and then the sparse ones in use.
_ZEROS, _SPARSE_NORMS, _NORMS, _COEF, _FEATURES = range(5)
_BATCH = 32  # rows whose values against one panel are computed together, in the fastest cache


class Output(NamedTuple):
    """Where the values go. If `coef` is given, K @ coef is added to `sums`.

    Otherwise K is written into the rows `slots` of `table`, starting at column `first`.
    """

    coef: Array = np.empty(0)
    sums: Array = np.empty((0, 2))  # each sum, and its rounding error so far
    table: Array | None = None
    slots: Array = np.empty(0, np.intp)
    first: int = 0


class Parameters(NamedTuple):
    """A `Kernel` as plain numbers, for the compiled loops."""

    kind: int
    gamma: float
    coef0: float
    degree: int
    gentle: float  # if γ‖x‖² is below this, the faster ‖x‖² + ‖z‖² − 2x·z is precise enough
    two_rows_at_once: bool


class Packed(NamedTuple):
    """Some rows of X, arranged in panels. `fill_rows` computes K among these rows."""

    kernel: Parameters
    X: Rows
    rows: Array
    panels: Array
    line_of: Array


class PanelRoom(NamedTuple):
    """The data and working memory for `panel_sums`."""

    kernel: Parameters
    X: Rows
    panel: Array
    line_of: Array


def room_for(kernel: Kernel, X: Rows) -> PanelRoom:
    return PanelRoom(parameters(kernel, X), X, *scratch(X))


def evaluate(
    out: Output,
    kernel: Kernel,
    X: Rows,
    rows: Array,
    Z: Rows,
    columns: Array,
    products: Array | None,
) -> None:
    """Compute K(X[rows], Z[columns]) into `out`.

    `products` is None, or holds x·z on the dense columns, with each row padded to whole panels.
    """
    dtype = X.dense.dtype
    # An empty array replaces None, so that one compiled loop serves every call.
    products = np.empty((0, 0), dtype) if products is None else products
    table = np.empty((0, 0), dtype) if out.table is None else out.table
    output = out.coef, out.sums, table, out.slots, out.first
    evaluate_panels(parameters(kernel, X), X, rows, Z, columns, products, output, *scratch(X))


def evaluate_many(
    kernel: Kernel, X: Rows, rows: Array, coef: Matrix, Z: Rows, columns: Array, sums: Array
) -> None:
    """Write K(Z[columns], X[rows]) @ coef into `sums`, for a CSR matrix `coef`."""
    totals = aligned((coef.shape[1], BYTES // 8), np.float64)
    terms = coef.data, coef.indices.astype(np.int64), coef.indptr.astype(np.int64)
    _evaluate_many(parameters(kernel, X), X, rows, terms, Z, columns, sums, totals, *scratch(X))


def pack(kernel: Kernel, X: Rows, rows: Array) -> Packed:
    packed = unfilled(kernel, X, rows)
    pack_all(X, rows, packed.panels, packed.line_of)
    return packed


def unfilled(kernel: Kernel, X: Rows, rows: Array) -> Packed:
    """Return empty panels for these rows. `pack_all` fills them."""
    width, sparse_from = BYTES // X.dense.itemsize, _FEATURES + X.dense.shape[1]
    panels = aligned((-(-len(rows) // width), _FEATURES + X.width, width), X.dense.dtype)
    line_of = np.arange(sparse_from, sparse_from + X.sparse_width, dtype=np.uint32)
    return Packed(parameters(kernel, X), X, rows, panels, line_of)


def nothing_packed(dtype: Precision) -> Packed:
    """Return an empty `Packed` with the usual types, for a block that has all its rows already."""
    X = no_rows(dtype)
    kernel = parameters(Kernel("linear"), X)
    return Packed(kernel, X, np.empty(0, np.intp), np.empty((0, 0, 0), dtype), X.indices)


def parameters(kernel: Kernel, X: Rows) -> Parameters:
    gentle = tuning.GENTLE if X.dense.itemsize == 4 else 0.0
    numbers = kernel.gamma, kernel.coef0, kernel.degree
    return Parameters(_KINDS[kernel.name], *numbers, gentle, HAS_ROOM_FOR_TWO)


def scratch(X: Rows) -> tuple[Array, Array]:
    """Return an empty panel, and an array for the line number of each sparse feature.

    The panel has `_BATCH` more lines at its end, into which `_batch_of_entries` writes.
    """
    panel = aligned((_FEATURES + X.width + _BATCH, BYTES // X.dense.itemsize), X.dense.dtype)
    return panel, np.zeros(X.sparse_width, np.uint32)


@subroutine
def _pack(Z: Rows, columns: Array, d: int, panel: Array, line_of: Array) -> None:
    """Copy these points of Z into the panel, with their first d dense features.

    A sparse feature gets a line when it first appears, and `line_of` records which.
    """
    width, used = lane_count(panel), _FEATURES + d
    for line in range(used):
        store(panel, line * width, 0.0)
    features = panel[_FEATURES:]  # unsigned indices need no test for negative ones
    for lane in range(np.uint64(len(columns))):
        j = np.uint64(columns[lane])
        panel[_SPARSE_NORMS, lane] = Z.sparse_norms[j]
        panel[_NORMS, lane] = Z.sparse_norms[j] + Z.dense_norms[j]
        for k in range(np.uint64(d)):
            features[k, lane] = Z.dense[j, k]
        for p in range(Z.starts[j], Z.starts[j + np.uint64(1)]):
            if line_of[Z.indices[p]] == _ZEROS:
                line_of[Z.indices[p]] = used
                store(panel, used * width, 0.0)
                used += 1
            panel[line_of[Z.indices[p]], lane] = Z.values[p]


@inlined
def _forget(Z: Rows, columns: Array, line_of: Array) -> None:
    for j in columns:
        for p in range(Z.starts[j], Z.starts[j + 1]):
            line_of[Z.indices[p]] = _ZEROS


@inlined
def _needs_differences(kernel: Parameters, X: Rows, i: int) -> bool:
    """Return whether ‖x‖² + ‖z‖² − 2x·z would lose too many digits of ‖x − z‖² for row i."""
    return kernel.kind == RBF and not kernel.gamma * X.dense_norms[i] < kernel.gentle


@inlined
def _norms_part(kernel: Parameters, X: Rows, i: int, panel: Array) -> Lanes:
    """Return s − x·z, where s is the argument of `finish`."""
    width = lane_count(panel)
    if kernel.kind == RBF:
        return (load(panel, _NORMS * width) + (X.sparse_norms[i] + X.dense_norms[i])) * -0.5
    return load(panel, _ZEROS * width)


@inlined
def _dense_parts(kernel: Parameters, X: Rows, i: int, j: int, panel: Array) -> tuple[Lanes, Lanes]:
    """Return s for rows i and j, without the x·z of their sparse features.

    Both rows must agree in `_needs_differences`. An unused result costs no time.
    """
    width = lane_count(panel)
    if _needs_differences(kernel, X, i):
        z = load(panel, _SPARSE_NORMS * width)
        first, second = z + X.sparse_norms[i], z + X.sparse_norms[j]
        for k in range(X.dense.shape[1]):
            z = load(panel, (_FEATURES + k) * width)
            a, b = X.dense[i, k] - z, X.dense[j, k] - z
            first, second = first + a * a, second + b * b
        return first * -0.5, second * -0.5
    first, second = _norms_part(kernel, X, i, panel), _norms_part(kernel, X, j, panel)
    for k in range(X.dense.shape[1]):
        z = load(panel, (_FEATURES + k) * width)
        first, second = first + z * X.dense[i, k], second + z * X.dense[j, k]
    return first, second


@inlined
def _plus_sparse_part(s: Lanes, X: Rows, i: int, panel: Array, line_of: Array) -> Lanes:
    for p in range(X.starts[i], X.starts[i + np.uint64(1)]):
        s = s + load(panel, line_of[X.indices[p]] * lane_count(panel)) * X.values[p]
    return s


@subroutine
def _batch_of_entries(
    kernel: Parameters, X: Rows, rows: Array, panel: Array, line_of: Array, products: Array, at: int
) -> None:
    """Write K for these rows against the panel's columns into the panel's last `_BATCH` lines.

    `products` is empty, or it has these rows' dense x·z, starting at column `at`.
    Several short loops are faster than one long one, because the processor can overlap their turns.
    """
    width, values, r = lane_count(panel), panel[len(panel) - _BATCH :], 0
    while r < len(rows):
        i, j = np.uint64(rows[r]), np.uint64(rows[min(r + 1, len(rows) - 1)])
        alike = _needs_differences(kernel, X, i) == _needs_differences(kernel, X, j)
        if len(products):
            s = _norms_part(kernel, X, i, panel) + load(products, r * products.shape[1] + at)
        elif kernel.two_rows_at_once and alike and r + 1 < len(rows):
            first, s = _dense_parts(kernel, X, i, j, panel)
            store(values, r * width, _plus_sparse_part(first, X, i, panel, line_of))
            r, i = r + 1, j
        else:
            s, _ = _dense_parts(kernel, X, i, i, panel)
        store(values, r * width, _plus_sparse_part(s, X, i, panel, line_of))
        r += 1
    for r in range(len(rows)):
        store(values, r * width, finish(kernel, load(values, r * width)))


@inlined
def finish(kernel: Parameters, s: Lanes) -> Lanes:
    """Return K from s, where s = −½‖x − z‖² for the RBF kernel, and s = x·z for the others."""
    kind, gamma, coef0, degree, _, _ = kernel
    if kind == RBF:
        return exp2(s * (2 * _LOG2_E * gamma))
    if kind == _SIGMOID:
        return 1.0 - 2.0 / (exp2((s * gamma + coef0) * (2 * _LOG2_E)) + 1.0)
    if kind == _LINEAR:
        return s
    K, base = s * 0.0 + 1.0, s * gamma + coef0
    while degree:
        if degree & 1:
            K = K * base
        base, degree = base * base, degree >> 1
    return K


@compiled
def evaluate_panels(
    kernel: Parameters,
    X: Rows,
    rows: Array,
    Z: Rows,
    columns: Array,
    products: Array,
    out: tuple[Array, Array, Array, Array, int],  # the fields of `Output`
    panel: Array,
    line_of: Array,
) -> None:
    coef, sums, table, slots, first = out
    width, from_blas, K = lane_count(panel), len(products) > 0, panel[len(panel) - _BATCH :]
    for start in range(0, len(columns), width):
        own = columns[start : start + width]
        _pack(Z, own, 0 if from_blas else X.dense.shape[1], panel, line_of)
        if len(coef):
            for lane in range(len(own)):
                panel[_COEF, lane] = coef[start + lane]
        for top in range(0, len(rows), _BATCH):
            batch = rows[top : top + _BATCH]
            _batch_of_entries(kernel, X, batch, panel, line_of, products[top:], start)
            for k in range(len(batch)):
                r = np.uint64(top + k)
                if len(coef):
                    # Kahan's sum keeps the digits that a large running total would lose.
                    term = total(load(K, k * width) * load(panel, _COEF * width)) + sums[r, 1]
                    grown = sums[r, 0] + term
                    sums[r, 0], sums[r, 1] = grown, term - (grown - sums[r, 0])
                elif len(own) == width:
                    store(table, slots[r] * table.shape[1] + first + start, load(K, k * width))
                else:
                    for lane in range(len(own)):
                        table[slots[r], first + start + lane] = K[k, lane]
        _forget(Z, own, line_of)


@compiled
def _evaluate_many(
    kernel: Parameters,
    X: Rows,
    rows: Array,
    coef: tuple[Array, Array, Array],  # as CSR
    Z: Rows,
    columns: Array,
    sums: Array,
    totals: Array,
    panel: Array,
    line_of: Array,
) -> None:
    values, outputs, starts = coef
    width, K = lane_count(panel), panel[len(panel) - _BATCH :]
    for start in range(0, len(columns), width):
        own = columns[start : start + width]
        _pack(Z, own, X.dense.shape[1], panel, line_of)
        for output in range(len(totals)):
            store(totals, output * width, 0.0)
        for top in range(0, len(rows), _BATCH):
            batch = rows[top : top + _BATCH]
            _batch_of_entries(kernel, X, batch, panel, line_of, panel[:0], start)
            for k in range(len(batch)):
                line = load(K, k * width)
                for p in range(starts[top + k], starts[top + k + 1]):
                    at = outputs[p] * width
                    store(totals, at, load(totals, at) + line * values[p])
        for lane in range(len(own)):
            for output in range(len(totals)):
                sums[start + lane, output] = totals[output, lane]
        _forget(Z, own, line_of)


@compiled
def pack_all(X: Rows, rows: Array, panels: Array, line_of: Array) -> None:
    width = lane_count(panels)
    for t in range(len(panels)):
        for line in range(_FEATURES + X.dense.shape[1], panels.shape[1]):
            store(panels[t], line * width, 0.0)
        _pack(X, rows[t * width : (t + 1) * width], X.dense.shape[1], panels[t], line_of)


@subroutine
def packed_on(room: Packed, rows: Array) -> Packed:
    """Pack these rows into the memory of `room`, which must be large enough."""
    panels = room.panels[: -(-len(rows) // lane_count(room.panels))]
    pack_all(room.X, rows, panels, room.line_of)
    return Packed(room.kernel, room.X, rows, panels, room.line_of)


@subroutine
def panel_sums(room: PanelRoom, rows: Array, columns: Array, coef: Array, sums: Array) -> None:
    """Add K[rows, columns] @ coef to sums[:, 0]. sums[:, 1] holds the rounding errors."""
    kernel, X, panel, line_of = room
    output = coef, sums, sums[:0], rows[:0], np.intp(0)
    evaluate_panels(kernel, X, rows, X, columns, sums[:0], output, panel, line_of)


@subroutine
def fill_rows(packed: Packed, positions: Array, table: Array) -> None:
    """Write the rows of K at these positions of `packed.rows` into the first rows of `table`."""
    kernel, X, rows, panels, line_of = packed
    width = lane_count(panels)
    for t in range(len(panels)):
        panel = panels[t]
        for r in range(len(positions)):
            at = r * table.shape[1] + t * width
            # Ask early for the memory that the next panel will write to.
            for ahead in range(width, 2 * width, width // 4):
                prefetch(table, at + ahead)
            i = np.uint64(rows[positions[r]])
            s, _ = _dense_parts(kernel, X, i, i, panel)
            store(table, at, _plus_sparse_part(s, X, i, panel, line_of))
        for r in range(len(positions)):
            at = r * table.shape[1] + t * width
            store(table, at, finish(kernel, load(table, at)))
