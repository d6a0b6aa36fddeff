"""Every threshold of the solvers, with its reason."""

import numpy as np

# Rounding. "Noise" is the estimated rounding error of the gradient, in the unit of tol.
EPS = float(np.finfo(float).eps)
EPS_OF: dict[type, float] = {np.float64: EPS, np.float32: float(np.finfo(np.float32).eps)}
EXTENDED_EPS = float(np.finfo(np.longdouble).eps)  # the same, where there is no longer float
FEW_ROUNDINGS = 4  # times eps: a result of a few operations that is smaller may be 0
SNAP = 8 * EPS  # a β that ends this near a bound was meant to reach it
PAIR_NOISE = 16  # a pair step must close a gap this many times its noise, or it may only add noise
RANK_TOLERANCE = 1e-12  # of the diagonal: rows with a smaller pivot are not clearly independent
SCALE_FLOOR = 1e-8  # of the largest scale: or nothing would limit a step on a row at the origin
NOISE_SHARE = 1 / 8  # of tol: more would leave too little of it to prove convergence with
USEFUL_NOISE = 1 / 4  # on average: a noisier gradient settles too few rows to be worth completing
OBJECTIVE_NOISE = 1e-10  # less leaves the objective ten digits
NEAR_THE_END = 1e4  # times the noise: at a larger violation, long double would decide nothing
ALL_NOISE = 1e8  # with this much noise, more steps could only overflow
NO_CURVATURE = EPS / 100 + EXTENDED_EPS  # of Q: well below what float64 resolves
PREDICTION_NOISE = 1e-9  # of max(|f|, 1): a noisier decision value is redone in long double
ONE_POINT = 1e-13  # of a one-class f: a smaller spread of it is only rounding
INSIDE = 8  # times its rounding: a one-class f this large is positive however it is summed
ASYMMETRY = 1e-5  # allowed in a given kernel matrix, which may have been computed in float32
LARGEST_SCALE = 1e140  # of √K: leaves room below overflow to multiply K by β
FLOAT32_RANGE = 1e9  # γ and the norms stay within this factor of 1, so that their products fit
STEEP = 100  # γ‖x‖² past which ‖x‖² + ‖z‖² − 2x·z costs the RBF kernel two digits
GENTLE = 16.0  # likewise in float32, which has fewer to spare
TOO_STEEP = 1e5  # likewise on the sparse columns, where only the slow, plain formula avoids that

# Sizes at which the method changes. They change nothing but speed: see test_thresholds.py.
SMALL = 2000  # variables up to which a last Newton round is cheap, and a second descent is not
TINY = 128  # variables up to which that round is next to free, so that any tol gets it
FEW_PAIRS = 6  # of classes: for more, even those rounds add up to several times the rest
FEW_LANES = 48  # variables up to which packing panels takes longer than they save
ROWWISE_WORK = 5e7  # on wide rows, one at a time: about what the main loop's Python would cost
TABLE_ROWS = 1500  # up to which all of a costly K takes no longer than the main loop's blocks
TRY_SHARE = 1 / 6  # of that table's values may first be tried row by row, which is slower for each
TABLE_PATIENCE = 4  # times more pair steps on a table, from which the main loop is slow to start
HANDOVER_STEPS = 400_000  # times the variables: pair steps that cost as much as that Python
LARGEST_TRY = 10**6  # variables: an index must fit in the last bits of a float64
LEAST_TRY = 24  # rows of K for a short try: classes that lie far apart need no more
SAMPLE_PAIRS = 3  # that get a short try first: if all fail, the others would waste theirs
BATCH_VARIABLES = 2**16  # of pairs solved in one call: little memory, yet little Python
BATCH_VALUES = 2**20  # decision values held at once, on the way to each point's class
FEW_POINTS = 3  # up to which packing the support vectors takes longer than it saves
SET_SIZE = 768  # many steps for each round's Python, on a block that stays in the CPU's cache
WHOLE_SET = 2500  # variables up to which steps on them all cost less than choosing sets would
NARROW_WIDTH, NARROW_SET = 128, 2200  # columns up to which a larger set repays its packing
MANY_FREE = 1500  # variables, whose block no longer fits in that cache
NEIGHBOURS, STRANGERS = 1400, 96  # in a set: near one row, and the worst violators of each side
EASY_WORK = 2e5  # of a row of K: from here, ask a sample whether a short try would do
LARGEST_SET = 6000  # an index must fit in the last bits of a float32, and leave it three digits
ROUND_STEPS = 500  # and ROUND_STEPS_EACH for each variable: a round that needs more crawls
SMALL_STEPS = 1000  # likewise in compiled code, where a handover costs more
CHECK_STEPS = 10_000  # likewise between checks: shrinking may hide violators
SHRINK_FROM = 150  # variables: a step on fewer is hardly any quicker
LARGEST_NEWTON_SET = 4096  # Ctrl-C has to wait for its factorisation
WORTH_CACHING = 120  # a cheaper entry is computed as fast as it is read
WORTH_A_THREAD = 2e6  # less takes longer to hand over than to do
PAIR_WORTH_A_THREAD = 1000  # rows in a pair of classes: with fewer, threads queue for Python
LONGEST_CALL = 2e9  # Ctrl-C is seen only between compiled calls
DENSE_FILL = 1 / 2  # a fuller column is about as small without indices, and faster
DENSE_GROWTH, DENSE_CELLS = 4, 2**16  # steep columns go dense within this × the input, or this size
MEDIAN_SAMPLE = 128  # rows: the centre need only lie among the data
MOSTLY_EMPTY = 8  # columns for each entry, from which tables of columns would outweigh the data
PACKED_WIDTH = 512  # columns up to which a whole set's panels take less memory than its block
BLAS_WIDTH = 192  # dense columns from which BLAS multiplies faster than the panels do
TILE_COLUMNS, TILE_ROWS = 512, 1024  # a sum's blocks take a few megabytes
BLAS_TILE_COLUMNS, BLAS_TILE_ROWS = 2048, 512  # wider, as the rows are gathered anew for each
CACHED_ENTRIES = 2**16  # of a matrix: so many stay in the L2 cache for a second use
STRIP_LINES = 96  # of a panel: 24 KB, which leaves a 32 KB L1 cache room for the rows
STRIP_ROWS = 320  # enough to repay packing a panel, and few enough to stay in the L2 cache
STRIP_FILL = 1 / 10  # of a row: in an emptier one, starting on each strip costs more than it saves
FILL_ROWS = 32  # rows of a block computed together, which share each panel's trip from memory
BATCH_BYTES, LEAST_BATCH = 2**24, 16  # rows cached at once: little memory, yet few calls
PRIMAL_ROWS = 400  # on fewer, the rounds are quick from α = 0
PRIMAL_FEATURES, ROWS_PER_FEATURE = 1024, 4  # each step factorises a features × features matrix

# The main loop
MAX_STEPS, MAX_STEPS_PER_ROW = 10**7, 1000  # a last resort, since a stall ends a solve sooner
TIGHT = 1e-6  # from this tol down, α itself is wanted, and a violation of tol can leave it far off
TIGHT_AIM = 1e-4  # of such a tol, for pair steps that have to do without Newton steps
EASY_SAMPLE, EASY_STEPS = 256, 60  # rows and steps that show whether classes lie far apart
TINY_TOL = 1e-9  # pair steps that get so far leave a last Newton round nothing to do
AIM, SAFE_AIM = 0.9, 0.5  # of a goal, since the gradient drifts; safe, where a miss is costly
PROGRESS = 1 / 2  # of the least violation so far: progress, even if rounding hides the gain
PATIENCE = 3  # checks in a row without progress: time enough to try float64 and Newton steps
MOST_COARSE_CHECKS = 200  # where float64 is too coarse for tol, rounding can pass for progress
FLOAT32_PROGRESS = 1 / 4  # of the violation: if a descent leaves more, float32 is in the way
CLEARLY_BETTER = 1e-3  # of the primal value: less is no reason to give up the best α at a stall
REPORT_SECONDS = 0.5  # between lines of progress, so that they can be read

# Rounds
SET_PER_FREE = 1.3  # a set that leaves out free variables undoes the work of the one before
CACHED_SET_PER_FREE = 0.7  # less where a block is gathered from the cache, which is slow
BLOCK_HEADROOM = 4  # times a growing block's size: fresh pages are slow, and unused ones are free
KEPT_SHARE = 2 / 3  # of a set, at most, for the free variables that last moved: violators need room
ROUND_STEPS_EACH, SMALL_STEPS_EACH, CHECK_STEPS_EACH = 2, 4, 20  # see ROUND_STEPS
ROUND_AIM = 4  # a round cuts its set's violation by this factor; by then others violate more
LOCAL_SAMPLE, FAR_SHARE = 512, 0.15  # rows; and of Σ K², in the farthest three quarters of them
NEIGHBOURS_AIM = 6  # likewise for one neighbourhood
PAIR_OVERSHOOT = 1.4  # times the best step: any factor below 2 gains
MOST_DRIFT = 0.03  # of the margin: past it, the rounds would be solving another problem
SHRINK_SLACK = 10  # times the goal: variables that near to violating may yet be needed
SHRINK_TO, SHRINK_CACHED_TO = 0.85, 0.6  # of the variables, or fewer: it must repay the copying
NEWTON_BYTES = 24  # for each entry of the set's block: the block and two factors
FREE_SHARE = 0.9  # of a Newton set, at most, if it takes all free variables: violators need room
TRIAL_STEPS = 2  # for each variable: pair steps are cheap, and most problems need no more
NEWTON_STEPS, CHURN_STEPS = 2, 8  # expected, and for each variable that still changes its bound
LEAST_DIGITS = 0.2  # still wanted, at least: pair steps may crawl even over the last of the way
SMALL_NEWTON_STEPS = 10  # for each variable, in compiled code: more suggests that there is no end
BASIS_GROWTH = 32  # members that a basis may gain while its steps are charged at one price
CRAWL_BUDGET = 4  # times the pair rounds' work, for Newton steps, if those ran out of steps

# Work is counted, never timed, so that the same input takes the same path. Its unit is one
# float64 multiply-add in a vectorised loop.
EXP_COST, TABULATED_COST = 25, 100  # of an entry: finishing it, or gathering it from a table
LINEAR_COST, EXTENDED_COST = 8, 50  # factors, for waiting on memory and for unvectorised code
UPDATE_SPEEDUP, CACHED_SPEEDUP = 2, 6  # of a round's gradient update, over a plain float64 sum
BLAS_SPEEDUP = 4  # of a whole block, over its rows one at a time
STEP_OVERHEAD = 30  # variables that the fixed part of a pair step is worth
ROUND_COST = 2e6  # of a round's Python
LEAST_NEWTON_BUDGET = 2e9  # so that a Newton round takes enough steps to repay its factorisation
EXTENDED_CHECK_WORK, EXTENDED_PREDICTION_WORK = 2e10, 2e9  # the longest waits for long double

# A start that the caller gives
TIED, LEAST_TIED = 1e-12, 3  # so many α this near each other were capped; two may just balance
TIED_SHARE = 0.1  # of the support vectors: if fewer were capped, the others hardly depend on C
START_SAMPLE = 128  # support vectors of each sign: enough to tell a useful start from a useless one
NEAR_ENOUGH = 1.0  # a violation, in margins, from which the rounds beat a fresh start by the primal

# The start of a linear problem from its smoothed primal
PRIMAL_SIZE = 1e28  # of C Σ‖x‖²: α starts at C, and must stay far from overflow
WIDTHS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # h: each optimum lies near the one before
STAGE_STEPS, BISECTIONS = 25, 30  # limits only: the rounds mend whatever is left unfinished
SETTLED = 0.1  # of h: a stage ends when a full step would move the curved rows by less
SETTLED_SQUARED = 1e-9  # likewise for the squared hinge, whose one stage has the true optimum
FAR = 3  # times h: a row this far from the margin seldom comes back to it
B_CURVATURE = 1e-3  # of one row's: or b has none when no row is on the curved part
FLAT_ENOUGH = 0.05  # of the first slope: the next Newton step gains more than a finer search

# The start of any other large linear problem from coordinate ascent
CONSTANT_FEATURE = 0.03  # its square, of the mean ‖x‖²: a larger one damps every step
OVERSHOOT = 1.3  # times the best step: any factor below 2 gains, and this one in fewer sweeps
SWEEP_PATIENCE = 30  # whole sweeps without progress: the rounds do better on such a problem
SWEEP_OVERHEAD = 300  # steps that a sweep's Python is worth

# The textbook algorithms
TEXTBOOK_STEPS = 100_000  # each runs in Python, so this is seconds
LOOKS_PER_STEP = 200  # at rows and pairs, on average: this bounds the time spent finding no step
PASSES_PER_ROW = 20  # idle sweeps then miss a violator's one useful partner with chance e⁻²⁰
IMBALANCE = 1e-9  # of Σα: more in Σαy is no longer rounding
TEXTBOOK_CACHE_BYTES = 2**28  # holds every kernel row of a course's data


def float32_roundings(features: float) -> float:
    """How many eps a float32 entry may err by: in the exponential and the sum, and in x·z."""
    return 1.5 + features**0.5 / 2


def float32_is_enough(size: int, widest: float, scale: float, tol: float) -> bool:
    """Whether one descent will do: `size` terms, with β up to `widest`, err by less than tol."""
    return bool(EPS_OF[np.float32] * widest * scale**2 * size**0.5 < tol)


def pair_step_cost(size: int, dtype: type) -> float:
    """Two passes over the set, which wait on memory if its block is large."""
    return size * (6 if dtype is np.float32 else 15) * (1 if size <= WHOLE_SET else 2.5)


def newton_step_cost(size: int, basis_size: int) -> float:
    """Passes over the set, its block and the factor, which wait on memory if they are large."""
    entries = (size + 2.0 * basis_size) * basis_size
    return 40 * size + entries * min(2.5 + entries / 2e5, 12)


def factorising_cost(size: int, basis_size: int, entry_cost: float) -> float:
    """Its Python, the basis's rows of the block, and their Cholesky factorisation."""
    return 1e6 + basis_size * (size * entry_cost + basis_size * (70 + basis_size / 4))
