"""Q on one working set. Where entries are cheap, a row is computed when a step first needs it."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.compiled import compiled, inlined, subroutine
from smo.core.form import Form
from smo.kernels.gram import Gram
from smo.kernels.lanes import MOST_LANES, aligned
from smo.kernels.panels import Packed, fill_row, nothing_packed

_nothing_packed = cache(nothing_packed)


class Block(NamedTuple):
    table: np.ndarray  # the rows computed so far, in the order of their first use
    slots: np.ndarray  # each variable's place in the table, or −1; and last, how many are used
    diagonal: np.ndarray
    spare: int  # the position of the form's spare variable, or −1
    packed: Packed


def open_block(form: Form, variables: np.ndarray, dtype: Any, by: Any, old: Block | None) -> Block:
    """`by` gives a whole block of K. The `old` block's memory is reused: fresh pages are slow."""
    q, rows = len(variables), form.rows[variables]
    if not form.K.rows_on_demand:
        Q = form.block(variables, by)
        return Block(Q, np.arange(q + 1), Q.diagonal().copy(), -1, _nothing_packed(dtype))
    diagonal, spare = form.K.diagonal(rows), -1
    if form.has_spare and form.spare in variables:
        spare = int(variables.argmax())
        diagonal[spare] = 0
    if form.d is not None:
        diagonal += form.d[variables]
    slots = np.full(q + 1, -1)
    slots[q] = 0
    shape = q, MOST_LANES * -(-q // MOST_LANES)
    table = aligned(shape, dtype, None if old is None else old.table.base)
    return Block(table, slots, diagonal.astype(dtype), spare, form.K.pack(rows, dtype))


def compute_rows(block: Block, K: Gram, wanted: np.ndarray) -> None:
    """Rows that are sure to be needed, on all the threads."""
    missing = wanted[block.slots[wanted] < 0]
    block.slots[missing] = block.slots[-1] + np.arange(len(missing))
    block.slots[-1] += len(missing)
    work = len(missing) * len(block.table) * K.entry_cost / tuning.UPDATE_SPEEDUP
    K.threads.share(lambda part: _fill_rows(block, missing[part]), len(missing), work)


@inlined
def slot_of(block: Block, k: int) -> Any:
    """Where variable k's row is in the table."""
    if block.slots[k] < 0:
        block.slots[k] = block.slots[-1]
        block.slots[-1] += 1
        _fill(block, k)
    return block.slots[k]


@compiled
def _fill_rows(block: Block, variables: Any) -> None:
    for k in variables:
        _fill(block, k)


@subroutine
def _fill(block: Block, k: int) -> None:
    row = block.table[block.slots[k]]
    fill_row(block.packed, k, row)
    if k == block.spare:
        for t in range(len(row)):
            row[t] = 0
    elif block.spare >= 0:
        row[block.spare] = 0
    row[k] = block.diagonal[k]
