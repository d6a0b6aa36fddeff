"""The caller's limits on training, and from them how much to try in compiled code alone."""

import math
from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.small import Effort
from smo.inputs import read_count, read_positive
from smo.kernels.gram import FeatureGram, Gram, LinearGram


class Options(NamedTuple):
    tol: float
    max_steps: int  # for each function
    cache_bytes: float
    shrinking: bool
    verbose: bool
    largest_unit: float = math.inf  # of tol; at 1, tol also bounds the violation as it stands
    wants_objective: bool = True


def read_options(
    n: int, tol: Any, max_iter: Any, cache_size: Any, shrinking: bool, verbose: bool
) -> Options:
    default = max(tuning.MAX_STEPS, tuning.MAX_STEPS_PER_ROW * n)
    max_steps = default if max_iter is None else read_count("max_iter", max_iter)
    cache_bytes = read_positive("cache_size", cache_size) * 2**20
    return Options(read_positive("tol", tol), max_steps, cache_bytes, shrinking, verbose)


def largest_small(K: Gram, options: Options) -> int:
    """The most variables of a small problem: one that may well need all its rows of K."""
    most = min(tuning.WHOLE_SET, (options.cache_bytes / 8) ** 0.5)
    if isinstance(K, FeatureGram) and not K.rows_on_demand:
        most = min(most, (tuning.ROWWISE_WORK / K.entry_cost) ** 0.5)
    if isinstance(K, LinearGram):
        most = min(most, tuning.PRIMAL_ROWS)
    return int(most)


def is_for_the_main_loop(options: Options, few: bool) -> bool:
    """Only it reports progress and ends on Newton steps, but it is too slow for many pairs."""
    return few and (options.verbose or options.tol <= tuning.TIGHT)


def effort_on(K: Gram, sizes: Array, options: Options, few: bool) -> Effort:
    """For problems with these numbers of variables, which are all small or all larger.

    The steps end about when they have cost as much as going on to the main loop would.
    """
    q, tol, aim = int(sizes.max()), options.tol, options.tol
    if few and q <= tuning.TINY:
        tol = aim = min(tol, tuning.TINY_TOL)
    elif tol <= tuning.TIGHT:
        aim = tol * tuning.TIGHT_AIM
    steps = tuning.HANDOVER_STEPS // (sizes + tuning.STEP_OVERHEAD)
    newton_size = 0 if few else tuning.TINY  # a few can afford the main loop's own
    if q <= largest_small(K, options):
        kernel_rows, steps = q, np.where(sizes <= newton_size, 0, steps)
        steps = steps + tuning.SMALL_STEPS + tuning.SMALL_STEPS_EACH * sizes
    else:  # worth a short try, as classes that lie far apart need very few steps
        block = min(q, tuning.SET_SIZE) ** 2 * K.entry_cost / tuning.BLAS_SPEEDUP
        affordable = max((tuning.ROWWISE_WORK + block) / (q * K.entry_cost), tuning.LEAST_TRY)
        kernel_rows = int(min(affordable, options.cache_bytes / (8 * q), q))
        steps = steps + tuning.SMALL_STEPS_EACH * kernel_rows
    most = min(options.max_steps, np.iinfo(np.intp).max)
    steps = np.minimum(steps, most)
    return Effort(tol, aim, steps, kernel_rows, newton_size, most, options.wants_objective)


def tabulated_if_quicker(K: Gram, options: Options) -> Gram:
    """Where entries are costly and the rows few, it is quickest to compute all of K at once."""
    is_costly = not K.rows_on_demand if isinstance(K, FeatureGram) else not K.has_entries_at_hand
    most = min(tuning.TABLE_ROWS, (options.cache_bytes / 8) ** 0.5)
    return K.as_table() if is_costly and K.size <= most else K
