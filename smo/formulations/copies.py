"""Merge equal rows with the same label or target into one row, whose C is the sum of theirs."""

from dataclasses import dataclass

import numpy as np

from smo.aliases import Array
from smo.formulations.adapter import Task
from smo.kernels.layout import Rows


@dataclass(frozen=True)
class Copies:
    rows: Array  # the rows that are copies; the copies of one row are next to each other
    originals: Array  # for each of `rows`, the row of which it is a copy

    @classmethod
    def find(cls, X: Rows, task: Task) -> "Copies | None":
        direction, y = np.random.default_rng(0).normal(size=X.width), task.y
        rows = np.flatnonzero(task.upper)
        keys = X.project(task.rows[rows], direction) + y[rows]
        order = np.argsort(keys)
        rows, keys = rows[order], keys[order]
        later = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        if not len(later):
            return None
        a, b, sparse_part = task.rows[rows[later]], task.rows[rows[later - 1]], X.sparse_part()
        equal = (y[rows[later]] == y[rows[later - 1]]) & (X.dense[a] == X.dense[b]).all(axis=1)
        equal &= np.diff((sparse_part[a] != sparse_part[b]).indptr) == 0
        is_copy = np.zeros(len(rows), bool)
        is_copy[later[equal]] = True
        return cls(rows[is_copy], rows[~is_copy][np.cumsum(~is_copy)[is_copy] - 1])

    def merge(self, amounts: Array) -> Array:
        """Move each copy's amount to its original.

        Long double keeps sums of many copies precise.
        """
        firsts = np.flatnonzero(np.diff(self.originals, prepend=-1))
        merged = amounts.copy()
        sums = np.add.reduceat(amounts[self.rows], firsts, dtype=np.longdouble)
        merged[self.originals[firsts]] += sums
        merged[self.rows] = 0
        return merged

    def share_out(self, alpha: Array, task: Task) -> Array:
        """Divide each merged α among its copies.

        One copy is filled up to its C before the next gets any. This gives the fewest support
        vectors.
        """
        upper = task.upper
        if task.is_squared:  # α_i = 2 C_i ξ_i, and equal rows have equal ξ
            source = np.arange(len(upper))
            source[self.rows] = self.originals
            return alpha[source] * (upper / np.where(upper > 0, self.merge(upper)[source], 1))
        full = alpha == self.merge(upper)
        shared = np.minimum(alpha, upper)
        shared[full] = upper[full]
        shared[self.rows] = np.where(full[self.originals], upper[self.rows], 0)
        left = alpha.astype(np.longdouble) - shared
        partial = (left[self.originals] > 0) & ~full[self.originals]
        for row, original in zip(self.rows[partial], self.originals[partial], strict=True):
            shared[row] = share = min(left[original], upper[row])
            left[original] -= share
        return shared
