"""The part of Q for one working set. If values are cheap, rows are computed only when needed."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array, Precision
from smo.compiled import by_type, compiled, inlined, subroutine
from smo.core.form import Form
from smo.kernels.gram import Gram
from smo.kernels.lanes import MOST_LANES, aligned
from smo.kernels.panels import Packed, fill_rows, nothing_packed
from smo.kernels.rowwise import Unpacked, fill_unpacked

_nothing_packed: Callable[..., Packed] = cache(nothing_packed)


class Block(NamedTuple):
    table: Array  # the rows computed so far, in the order of their first use
    # `slots` gives each variable's row in the table, or −1. Its last entry counts the used rows.
    slots: Array
    owners: Array  # the variable that each used row of the table belongs to
    diagonal: Array
    spare: int  # the position of the form's spare variable, or −1
    source: Packed | Unpacked  # the data from which missing rows are computed


def open_block(
    form: Form,
    variables: Array,
    dtype: Precision,
    by: Callable[..., Array],
    old: Block | None,
    most_bytes: float,
) -> Block:
    """Return a new block, in the memory of the `old` one if it fits there.

    The function `by` returns kernel values, like `K.block`.
    """
    q, rows = len(variables), form.rows[variables]
    if not form.K.rows_on_demand:
        Q, slots = form.block(variables, by), np.arange(q + 1)
        return Block(Q, slots, slots, Q.diagonal().copy(), -1, _nothing_packed(dtype))
    diagonal, spare = form.K.diagonal(rows), -1
    if form.has_spare and form.spare in variables:
        spare = int(variables.argmax())
        diagonal[spare] = 0
    if form.d is not None:
        diagonal += form.d[variables]
    slots = np.full(q + 1, -1)
    slots[q] = 0
    shape = q, MOST_LANES * -(-q // MOST_LANES)
    if old is None:
        table = aligned(shape, dtype)
    else:
        room = min(tuning.BLOCK_HEADROOM * q * q * np.dtype(dtype).itemsize, most_bytes)
        table = aligned(shape, dtype, old.table.base, int(room) if q > len(old.table) else 0)
    packed = form.K.pack(rows, dtype)
    return Block(table, slots, np.empty_like(slots), diagonal.astype(dtype), spare, packed)


def compute_rows(block: Block, K: Gram, wanted: Array) -> None:
    """Compute now, on all threads, the rows of the `wanted` variables that are still missing."""
    missing, first = wanted[block.slots[wanted] < 0], int(block.slots[-1])
    last = block.slots[-1] = first + len(missing)
    block.slots[missing], block.owners[first:last] = np.arange(first, last), missing

    def fill(part: slice) -> None:
        _fill_many(block, first + part.start, min(first + part.stop, last), tuning.FILL_ROWS)

    work = len(missing) * len(block.table) * K.entry_cost / tuning.UPDATE_SPEEDUP
    K.threads.share(fill, len(missing), work)


@inlined
def slot_of(block: Block, k: int) -> int:
    """Return the place of variable k's row in the table. Compute the row if it is missing."""
    if block.slots[k] < 0:
        slot = block.slots[k] = block.slots[-1]
        block.owners[slot], block.slots[-1] = k, slot + 1
        _fill(block, slot, slot + 1)
    return block.slots[k]


@compiled
def _fill_many(block: Block, start: int, stop: int, together: int) -> None:
    for first in range(start, stop, together):
        _fill(block, first, min(first + together, stop))


@subroutine
def _fill(block: Block, start: int, stop: int) -> None:
    """Compute the rows in these places of the table."""
    _fill_from(block.source, block, start, stop)
    for slot in range(start, stop):
        k, row = block.owners[slot], block.table[slot]
        if k == block.spare:
            for t in range(len(row)):
                row[t] = 0
        elif block.spare >= 0:
            row[block.spare] = 0
        row[k] = block.diagonal[k]


def _fill_from_panels(source: Packed, block: Block, start: int, stop: int) -> None:
    fill_rows(source, block.owners[start:stop], block.table[start:stop])


def _fill_one_row(source: Unpacked, block: Block, start: int, stop: int) -> None:
    """Fill one row: only `slot_of` calls this, so `stop` is always start + 1."""
    fill_unpacked(source, block.table, block.slots, block.owners, start)


_fill_from = by_type({Packed: _fill_from_panels, Unpacked: _fill_one_row})
