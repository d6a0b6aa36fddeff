"""Every threshold of the solvers, with its reason. core/form.py explains the solver's words."""

import numpy as np

# Rounding errors. "Noise" is the estimated rounding error of the gradient.
EPS = float(np.finfo(float).eps)
EPS_OF: dict[type, float] = {np.float64: EPS, np.float32: float(np.finfo(np.float32).eps)}
EXTENDED_EPS = float(np.finfo(np.longdouble).eps)  # equals EPS where long double is just float64
FEW_ROUNDINGS = 4  # a result below this many eps, after a few operations, may really be 0
SNAP = 8 * EPS  # a β this near a bound (relatively) is put on the bound
PAIR_NOISE = 16  # a pair's gradients must differ by this many times the noise of its step
RANK_TOLERANCE = 1e-12  # a pivot below this share of the diagonal counts as a dependent row
SCALE_FLOOR = 1e-8  # the least share of the largest scale; it limits steps on a point at the origin
NOISE_SHARE = 1 / 8  # noise may use at most this share of tol, or convergence cannot be shown
USEFUL_NOISE = 1 / 4  # with more noise on average, the whole gradient is computed again
OBJECTIVE_NOISE = 1e-10  # with less noise than this, the objective has ten correct digits
NEAR_THE_END = 1e4  # long double helps only if the violation is below this multiple of the noise
ALL_NOISE = 1e8  # with this much noise, more steps could only overflow
NO_CURVATURE = EPS / 100 + EXTENDED_EPS  # a smaller βᵀQβ, relative to Q, counts as 0
PREDICTION_NOISE = 1e-9  # a larger error in f, relative to max(|f|, 1), needs long double
ONE_POINT = 1e-13  # a smaller relative range of a one-class f is only rounding error
INSIDE = 8  # a one-class f of this many times its rounding error is surely positive
ASYMMETRY = 1e-5  # a given kernel matrix may be this asymmetric, since it may come from float32
LARGEST_SCALE = 1e140  # the largest √K allowed, so that K times β does not overflow
FLOAT32_RANGE = 1e9  # γ and the norms stay within this factor of 1, so that their products fit
STEEP = 100  # above this γ‖x‖², the formula ‖x‖² + ‖z‖² − 2x·z loses two digits of K
GENTLE = 16.0  # the same limit for float32, which has fewer digits
TOO_STEEP = 1e5  # above this γ‖x‖² on sparse columns, the slow but precise formula is used

# Sizes at which the method changes. They affect only speed: test_thresholds.py checks that.
SMALL = 2000  # up to this many variables, final Newton steps cost less than a second descent
TINY = 128  # up to this many variables they cost almost nothing, so every tol gets them
FEW_PAIRS = 6  # with more pairs of classes, final Newton steps would take most of the time
FEW_LANES = 48  # up to this many variables, packing panels takes longer than it saves
ROWWISE_WORK = 5e7  # this much work on single rows of K costs as much as the main loop's Python
TABLE_ROWS = 1500  # up to this many rows, computing all of a costly K beats the main loop
TRY_SHARE = 1 / 6  # before that, this share of K may be tried row by row: it is slower per value
TABLE_PATIENCE = 4  # with K in a table, take this many times more steps before the main loop
HANDOVER_STEPS = 400_000  # steps × variables that cost as much as starting the main loop
LARGEST_TRY = 10**6  # the most variables, since an index must fit in the last bits of a float64
LEAST_TRY = 24  # a short try gets at least this many rows of K: enough for distant classes
SAMPLE_PAIRS = 3  # this many large pairs get a short try; if all fail, the others get none
BATCH_VARIABLES = 2**16  # variables per compiled call: more take memory, fewer take more calls
BATCH_VALUES = 2**20  # the most decision values held at once while predicting classes
FEW_POINTS = 3  # up to this many points, predict row by row, without packing panels
SET_SIZE = 768  # the usual size of a working set; its part of Q fits in the CPU's cache
WHOLE_SET = 2500  # up to this many variables, all of them form one working set
NARROW_WIDTH, NARROW_SET = 128, 2200  # with at most 128 features, a larger working set is cheap
MANY_FREE = 1500  # with more free variables, their part of Q does not fit in the CPU's cache
# A set then has this many nearby points, and this many worst violators of each kind.
NEIGHBOURS, STRANGERS = 1400, 96
EASY_WORK = 2e5  # if one row of K costs more, a sample decides whether a short try may succeed
LARGEST_SET = 6000  # an index must fit in the last bits of a float32, and leave three digits
ROUND_STEPS = 500  # a round's limit on steps is this, plus ROUND_STEPS_EACH for each variable
SMALL_STEPS = 1000  # the same for small problems; it is higher, as the main loop is slow to start
CHECK_STEPS = 10_000  # the same between checks, which find the violators that shrinking has hidden
SHRINK_FROM = 150  # with fewer variables than this, shrinking saves almost no time
LARGEST_NEWTON_SET = 4096  # Ctrl-C cannot interrupt a factorisation, so keep it short
# Cache K only if one value costs more than this. Below it, computing is as fast as the cache.
WORTH_CACHING = 120
WORTH_A_THREAD = 2e6  # less work than this is quicker to do than to give to another thread
PAIR_WORTH_A_THREAD = 1000  # pairs with fewer rows run mostly Python, so threads do not help
LONGEST_CALL = 2e9  # the most work in one compiled call, since Ctrl-C cannot interrupt it
DENSE_FILL = 1 / 2  # a column with more non-zeros is stored as dense: as small, and faster
# Sparse columns with large values are made dense, if that takes at most 4 times the input's size or
# 2¹⁶ cells.
DENSE_GROWTH, DENSE_CELLS = 4, 2**16
MEDIAN_SAMPLE = 128  # rows used to find the median, which need not be exact
MOSTLY_EMPTY = 8  # with more columns than this per stored value, empty columns are removed
PACKED_WIDTH = 512  # up to this many features, a set's panels take less memory than its part of Q
BLAS_WIDTH = 192  # from this many dense features, BLAS multiplies faster than our panels
TILE_COLUMNS, TILE_ROWS = 512, 1024  # a sum uses blocks of K of this size: a few megabytes
BLAS_TILE_COLUMNS, BLAS_TILE_ROWS = 2048, 512  # wider for BLAS, since each block copies its rows
CACHED_ENTRIES = 2**16  # this many values stay in the CPU's L2 cache between two uses
STRIP_LINES = 96  # this many lines of a panel take 24 KB, and so fit in a 32 KB L1 cache
STRIP_ROWS = 320  # enough rows to make packing a panel worthwhile, yet few enough for the L2 cache
STRIP_FILL = 1 / 10  # for rows with a smaller share of non-zeros, strips are slower
FILL_ROWS = 32  # this many rows of K are computed together, reading each panel only once
BATCH_BYTES, LEAST_BATCH = 2**24, 16  # the bytes, and the fewest rows, added to the cache at once
PRIMAL_ROWS = 400  # with fewer rows, a linear problem is quick to solve from α = 0
# The primal start factorises a features × features matrix, so it needs few features and several
# rows for each.
PRIMAL_FEATURES, ROWS_PER_FEATURE = 1024, 4

# The main loop
MAX_STEPS, MAX_STEPS_PER_ROW = 10**7, 1000  # rarely reached: a solve stops sooner if it stalls
# At this tol or below, α itself is made precise: a small violation alone does not ensure that.
TIGHT = 1e-6
TIGHT_AIM = 1e-4  # without Newton steps, pair steps then continue to this share of tol
EASY_SAMPLE, EASY_STEPS = 256, 60  # the rows and steps used to test whether classes are far apart
TINY_TOL = 1e-9  # after pair steps reach this violation, Newton steps would add nothing
# Aim for this share of a goal, to allow for rounding. Use the second if a miss is costly.
AIM, SAFE_AIM = 0.9, 0.5
PROGRESS = 1 / 2  # halving the violation counts as progress, even if the objective seems unchanged
PATIENCE = 3  # stop after this many checks without progress; by then all methods were tried
MOST_COARSE_CHECKS = 200  # if float64 cannot reach tol, rounding may look like progress for ever
FLOAT32_PROGRESS = 1 / 4  # if a descent leaves more of the violation, change to float64
CLEARLY_BETTER = 1e-3  # after a stall, prefer another α only if its primal value is this much lower
REPORT_SECONDS = 0.5  # the time between two lines of progress

# Rounds
SET_PER_FREE = 1.3  # a set's size per free variable; leaving some out would undo earlier work
CACHED_SET_PER_FREE = 0.7  # smaller if the set's values are copied from the cache, which is slow
BLOCK_HEADROOM = 4  # reserve this much more memory for a growing block, as new memory is slow
# At most this share of a set is kept from the last one, to leave space for violators.
KEPT_SHARE = 2 / 3
ROUND_STEPS_EACH, SMALL_STEPS_EACH, CHECK_STEPS_EACH = 2, 4, 20  # see ROUND_STEPS
ROUND_AIM = 4  # a round divides its set's violation by this; by then other variables violate more
# A kernel is local if, on a sample of 512 rows, the farthest 75% give at most 15% of Σ K².
LOCAL_SAMPLE, FAR_SHARE = 512, 0.15
# The steps on one set of nearby points aim to divide the violation by this.
NEIGHBOURS_AIM = 6
PAIR_OVERSHOOT = 1.4  # a multiple of the best step; any factor below 2 still raises the objective
MOST_DRIFT = 0.03  # when the gradient's error reaches this share of the margin, compute it again
SHRINK_SLACK = 10  # keep variables that are within this many times the goal of violating
SHRINK_TO, SHRINK_CACHED_TO = 0.85, 0.6  # shrink only if at most this share of the variables stays
NEWTON_BYTES = 24  # bytes per entry of Q in a Newton round: Q itself and two factors
FREE_SHARE = 0.9  # a Newton set takes all free variables only if they fill less than this share
TRIAL_STEPS = 2  # take this many pair steps per variable first; most problems need no more
# Expect 2 Newton steps, plus 8 for each variable that reached or left a bound in the last round.
NEWTON_STEPS, CHURN_STEPS = 2, 8
LEAST_DIGITS = 0.2  # assume at least this many digits to go, as the last part may be slow too
SMALL_NEWTON_STEPS = 10  # a small problem's limit on Newton steps, for each variable
BASIS_GROWTH = 32  # when estimating the cost of steps, assume that the basis grows by this much
CRAWL_BUDGET = 4  # after slow pair steps, Newton steps may use this multiple of their work

# Work is estimated, never timed, so that the same input always gives the same result. One unit of
# work is one float64 multiply-add in a vectorised loop.
EXP_COST, TABULATED_COST = 25, 100  # the work of one exp, and of reading one value from a table
LINEAR_COST, EXTENDED_COST = 8, 50  # how much slower sums through w, and long double, are
UPDATE_SPEEDUP, CACHED_SPEEDUP = 2, 6  # how much faster a gradient update is than a float64 sum
BLAS_SPEEDUP = 4  # how much faster a whole block is than its rows one at a time
STEP_OVERHEAD = 30  # the fixed part of a pair step costs as much as this many variables
ROUND_COST = 2e6  # the work of the Python code in one round
LEAST_NEWTON_BUDGET = 2e9  # a Newton round gets at least this much work, as factorising is costly
EXTENDED_CHECK_WORK, EXTENDED_PREDICTION_WORK = 2e10, 2e9  # the most work done in long double

# A start that the caller gives
# At least 3 largest α that are equal to 12 digits were probably at a bound.
TIED, LEAST_TIED = 1e-12, 3
TIED_SHARE = 0.1  # rescale only if at least this share of the support vectors was at the bound
START_SAMPLE = 128  # this many support vectors of each sign show whether a start is useful
NEAR_ENOUGH = 1.0  # from a smaller violation than this, SMO is quicker than the primal start

# The start of a linear problem from its smoothed primal
PRIMAL_SIZE = 1e28  # the largest C Σ‖x‖² allowed, to stay far from overflow
WIDTHS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # the smoothing width h of each stage
STAGE_STEPS, BISECTIONS = 25, 30  # upper limits; SMO finishes whatever is left
SETTLED = 0.1  # a stage ends when a step changes f by less than this share of h
SETTLED_SQUARED = 1e-9  # the same for the squared hinge, whose one stage finds the true optimum
FAR = 3  # a row this many times h from the margin is left out of later stages
B_CURVATURE = 1e-3  # a small second derivative added for b, which might otherwise have none
FLAT_ENOUGH = 0.05  # the line search stops at this share of the first slope

# The start of any other large linear problem from coordinate ascent
CONSTANT_FEATURE = 0.03  # its square, relative to the mean ‖x‖²; a larger one shortens every step
OVERSHOOT = 1.3  # a multiple of the best step; this one needs fewer sweeps than 1
SWEEP_PATIENCE = 30  # after this many sweeps without progress, SMO takes over
SWEEP_OVERHEAD = 300  # the Python code of one sweep costs as much as this many steps

# The textbook algorithms
TEXTBOOK_STEPS = 100_000  # each step runs in Python, so this many take seconds
LOOKS_PER_STEP = 200  # the most tests of rows and pairs per step, on average, so that a search ends
PASSES_PER_ROW = 20  # a row's only useful partner is then missed with probability e⁻²⁰
IMBALANCE = 1e-9  # if |Σαy| is more than this share of Σα, it is not just rounding
TEXTBOOK_CACHE_BYTES = 2**28  # enough for the whole kernel matrix of a typical exercise


def float32_roundings(features: float) -> float:
    """Return the error of a float32 kernel value, in eps: from exp and the sum, and from x·z."""
    return 1.5 + features**0.5 / 2


def float32_is_enough(size: int, widest: float, scale: float, tol: float) -> bool:
    """Return whether a float32 sum of `size` terms, with |β| ≤ `widest`, is accurate to tol."""
    return bool(EPS_OF[np.float32] * widest * scale**2 * size**0.5 < tol)


def pair_step_cost(size: int, dtype: type) -> float:
    """Return the work of a pair step: two passes over the set, which are slower if it is large."""
    return size * (6 if dtype is np.float32 else 15) * (1 if size <= WHOLE_SET else 2.5)


def newton_step_cost(size: int, basis_size: int) -> float:
    """Return the work of a Newton step: passes over the set, its part of Q and the factor."""
    entries = (size + 2.0 * basis_size) * basis_size
    return 40 * size + entries * min(2.5 + entries / 2e5, 12)


def factorising_cost(size: int, basis_size: int, entry_cost: float) -> float:
    """Return the work to start a Newton round: Python, rows of Q, and their factorisation."""
    return 1e6 + basis_size * (size * entry_cost + basis_size * (70 + basis_size / 4))
