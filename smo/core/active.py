"""The active variables, which the solver still moves, and the updates of their gradient."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dnrm2 as norm

from smo import tuning
from smo.aliases import Array, Precision
from smo.core.block import Block, compute_rows, open_block
from smo.core.dual import Dual, dot
from smo.kernels.cache import RowCache, add_rows
from smo.tuning import EPS


class _SetAside(NamedTuple):
    """Variables that shrinking has removed from the active ones, with the state at that time."""

    variables: Array
    gradient: Array
    kept: Array  # the variables that stayed active
    kept_beta: Array


class Active:
    """Changes the β of `whole`, which has all variables. Kernel values are computed in `dtype`."""

    def __init__(self, whole: Dual, dtype: Precision, cache_bytes: float) -> None:
        self._whole, self.dtype, self._cache_bytes = whole, dtype, cache_bytes
        self.dual = whole.copy()
        self.recent = whole.variables[:0]  # the positions that moved in the last round
        self.drift = 0.0  # an estimate of the rounding error gathered in the gradient
        # Each round changes β by some δ. `travel` is √Σ (Σ scale_k |δ_k|)² over the rounds.
        self.travel = 0.0
        self.rounds = 0
        self._scale = whole.form.largest_scale or 1.0
        self._noise_scale = whole.form.noise_scale(dtype)
        self._cache: RowCache | None = None
        self._block: Block | None = None
        self._block_of: Array | None = None
        self._set_aside: list[_SetAside] = []

    def block(self, part: Dual, dtype: Precision) -> Block:
        """Return Q for these variables. At least the rows of the free variables are computed."""
        K, block = part.form.K, self._block
        if block is None or part.variables is not self._block_of or block.table.dtype != dtype:
            cache = self._cache if dtype is self.dtype else None
            by = cache.block if cache else partial(K.block, dtype=dtype)
            block = open_block(part.form, part.variables, dtype, by, block, self._cache_bytes)
            self._block, self._block_of = block, part.variables
        if K.rows_on_demand and len(free := part.free().nonzero()[0]):
            compute_rows(block, K, free)
        return block

    def drop_cache(self) -> None:
        self._cache = None

    def shrink(self, unsettled: Array) -> None:
        """Keep only the variables in this mask, if that removes enough to be worth the copying."""
        unsettled[self.recent] = True
        share = tuning.SHRINK_CACHED_TO if self._cache else tuning.SHRINK_TO
        if np.count_nonzero(unsettled) > share * len(unsettled):
            return
        # updating the others later would cost more than shrinking saves now.
        if self._cache and not self._cache.is_full:
            return
        kept, gone = unsettled.nonzero()[0], (~unsettled).nonzero()[0]
        before, self.dual = self.dual, self.dual.take(kept)
        self._set_aside.append(
            _SetAside(
                before.variables[gone],
                before.gradient[gone],
                self.dual.variables,
                self.dual.beta.copy(),
            )
        )
        self.recent = np.searchsorted(kept, self.recent)
        self._scale = self.dual.scale().max() or self._scale
        if self._cache:
            self._cache.shrink(self.dual.form.distinct_rows(self.dual.variables))

    @contextmanager
    def narrowed_to(self, members: Array) -> Iterator[None]:
        """Make only these positions active inside a `with` block.

        Then update the others' gradient.
        """
        outer, self.dual = self.dual, self.dual.take(members)
        yield
        inner, self.dual = self.dual, outer
        moved = (inner.beta != outer.beta[members]).nonzero()[0]
        self.recent = members[moved]
        delta = inner.beta[moved] - outer.beta[self.recent]
        outer.beta[members], outer.gradient[members] = inner.beta, inner.gradient
        if len(moved) and len(members) < len(outer):
            self._note_rounding(inner, moved, delta)
            self._update_others(members, inner.variables[moved], delta)

    def move(self, members: Array | None, part: Dual) -> float:
        """Copy the β of `part` to these positions (None means all), and update the gradient.

        Return the estimated work of that update.
        """
        dual = self.dual
        moved = (part.beta != (dual.beta if members is None else dual.beta[members])).nonzero()[0]
        self.recent = moved if members is None else members[moved]
        if not len(moved):
            return 0.0
        variables, beta = part.variables[moved], part.beta[moved]
        delta = beta - dual.beta[self.recent]
        self._whole.beta[variables] = dual.beta[self.recent] = beta
        self._note_rounding(part, moved, delta)
        return self._update_gradient(members, moved, variables, delta)

    def _note_rounding(self, part: Dual, moved: Array, delta: Array) -> None:
        # A point at the origin has scale 0. Without a lower limit, steps on it might never stop.
        scales = np.maximum(part.scale(), EPS * self._scale)
        grain = EPS / 2 * norm(part.beta * scales)  # the rounding error of β itself
        error = tuning.EPS_OF[self.dtype] * norm(delta * scales[moved])
        self.drift = max(math.hypot(self.drift, self._scale * error), self._scale * grain)
        size = dot(np.abs(delta), self._noise_scale[part.variables[moved]])
        self.travel, self.rounds = math.hypot(self.travel, size), self.rounds + 1

    def _update_gradient(
        self, members: Array | None, moved: Array, variables: Array, delta: Array
    ) -> float:
        dual, form, K, block = self.dual, self.dual.form, self.dual.form.K, self._block
        if K.worth_caching and members is not None:
            if self._cache is None:
                rows = form.distinct_rows(dual.variables)
                self._cache = RowCache(K, rows, self.dtype, self._cache_bytes)
            dual.gradient -= form.times(dual.variables, variables, delta, self._cache.sum)
            return K.sum_cost(len(dual), len(moved)) / tuning.CACHED_SPEEDUP
        # `block` has the kernel row of each variable that moved, for the working set's columns.
        assert block is not None
        if members is None:
            add_rows(block.table, block.slots[moved], -delta, dual.gradient)
            return float(len(dual) * len(moved))
        own = add_rows(block.table, block.slots[moved], delta, np.zeros(len(members)))
        dual.gradient[members] -= own
        self._update_others(members, variables, delta)
        return K.sum_cost(len(dual) - len(members), len(moved)) / tuning.UPDATE_SPEEDUP

    def _update_others(self, members: Array, variables: Array, delta: Array) -> None:
        """Update the gradient outside `members`, after `variables` have moved by `delta`."""
        dual, form = self.dual, self.dual.form
        others, by = np.ones(len(dual), bool), partial(form.K.sum, dtype=self.dtype)
        others[members] = False
        dual.gradient[others] -= form.times(dual.variables[others], variables, delta, by)

    def gradient(self) -> Array:
        """Return the gradient of all variables, including those that shrinking has set aside."""
        self._cache = self._block = self._block_of = None
        if not self._set_aside:
            return self.dual.gradient
        whole, gradient = self._whole, np.empty(len(self._whole))
        by = partial(whole.form.K.sum, dtype=self.dtype)
        gradient[self.dual.variables] = self.dual.gradient
        for gone, old_gradient, kept, old_beta in self._set_aside:
            delta = whole.beta[kept] - old_beta
            moved = delta.nonzero()[0]
            gradient[gone] = old_gradient - whole.form.times(gone, kept[moved], delta[moved], by)
        return gradient
