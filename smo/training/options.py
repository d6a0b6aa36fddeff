"""The caller's limits on training, and the rules for how long the small-problem solver may try."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.small import Effort
from smo.inputs import read_count, read_positive
from smo.kernels.features import FeatureGram
from smo.kernels.gram import Gram
from smo.kernels.linear import LinearGram


class Options(NamedTuple):
    tol: float
    max_steps: int  # for each function
    cache_bytes: float
    shrinking: bool
    verbose: bool
    # Tol is relative to at most this; 1 makes tol an absolute limit too.
    largest_unit: float = math.inf
    wants_objective: bool = True


def read_options(
    n: int, tol: Any, max_iter: Any, cache_size: Any, shrinking: bool, verbose: bool
) -> Options:
    default = max(tuning.MAX_STEPS, tuning.MAX_STEPS_PER_ROW * n)
    max_steps = default if max_iter is None else read_count("max_iter", max_iter)
    cache_bytes = read_positive("cache_size", cache_size) * 2**20
    return Options(read_positive("tol", tol), max_steps, cache_bytes, shrinking, verbose)


def largest_small(K: Gram, options: Options) -> int:
    """Return the most variables for which `SmallSolver` may compute all rows of K."""
    most = min(tuning.WHOLE_SET, (options.cache_bytes / 8) ** 0.5)
    if isinstance(K, FeatureGram) and not K.rows_on_demand:
        most = min(most, (tuning.ROWWISE_WORK / K.entry_cost) ** 0.5)
    if isinstance(K, LinearGram):
        most = min(most, tuning.PRIMAL_ROWS)
    return int(most)


def is_for_the_main_loop(options: Options, few: bool) -> bool:
    """Return whether to skip `SmallSolver`.

    Only the main loop prints progress, and finishes with Newton steps for a tight tol. But it is
    too slow for many pairs of classes. `few` says that there are not many.
    """
    return few and (options.verbose or options.tol <= tuning.TIGHT)


def effort_on(
    K: Gram, sizes: Array, options: Options, few: bool, kernel_rows: int | None = None
) -> Effort:
    """Return the limits for problems with these numbers of variables: all small, or all larger.

    The steps stop when they have cost about as much as changing to the main loop would.
    `few` says that there are few problems. `kernel_rows` limits the rows of K for each problem.
    """
    q, tol, aim = int(sizes.max()), options.tol, options.tol
    if few and q <= tuning.TINY:
        tol = aim = min(tol, tuning.TINY_TOL)
    elif tol <= tuning.TIGHT:
        aim = tol * tuning.TIGHT_AIM
    steps = tuning.HANDOVER_STEPS // (sizes + tuning.STEP_OVERHEAD)
    each = tuning.SMALL_STEPS_EACH * (tuning.TABLE_PATIENCE if few and is_table(K) else 1)
    newton_size = 0  # for few problems, or for a short try, the main loop takes the Newton steps
    if kernel_rows is None and q <= largest_small(K, options):
        kernel_rows, newton_size = q, 0 if few else tuning.TINY
        if not few:  # for these, the next method is quick to start
            steps[sizes <= newton_size] = 0
        steps = steps + tuning.SMALL_STEPS + each * sizes
    else:
        kernel_rows = min(kernel_rows or _rows_for_a_short_try(K, q, options), q)
        steps = steps + tuning.SMALL_STEPS_EACH * kernel_rows
    most = min(options.max_steps, sys.maxsize)
    steps = np.minimum(steps, most)
    return Effort(tol, aim, steps, kernel_rows, newton_size, most, options.wants_objective)


def _rows_for_a_short_try(K: Gram, q: int, options: Options) -> int:
    """A large problem may need only a few rows of K, for example if its classes are far apart."""
    fitting = int(options.cache_bytes / (8 * q))
    if is_table(K):  # its rows cost less than the main loop's blocks
        return fitting
    block = min(q, tuning.SET_SIZE) ** 2 * K.entry_cost / tuning.BLAS_SPEEDUP
    affordable = max((tuning.ROWWISE_WORK + block) / (q * K.entry_cost), tuning.LEAST_TRY)
    return min(int(affordable), fitting)


def is_table(K: Gram) -> bool:
    """Return whether all values of K are in memory already."""
    return K.has_entries_at_hand and not isinstance(K, FeatureGram)


def suits_a_table(K: Gram, rows: Array, options: Options) -> bool:
    """Return whether values are so costly, and these rows so few, that it pays to compute all."""
    most = min(tuning.TABLE_ROWS, (options.cache_bytes / 8) ** 0.5)
    if isinstance(K, FeatureGram):
        return not K.rows_on_demand and len(rows) <= most
    return not K.has_entries_at_hand and K.size <= most


def rows_before_a_table(K: Gram, rows: Array, variables: int) -> int:
    """Return how many rows of K each problem may try first, or 0 if it should not try.

    An easy problem needs much less than the table. `variables` counts those of all problems.
    """
    each = int(tuning.TRY_SHARE * len(rows) ** 2 / max(variables, 1))
    return each if K.has_entries_at_hand and each >= tuning.LEAST_TRY else 0
