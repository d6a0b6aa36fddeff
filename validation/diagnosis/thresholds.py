"""Every threshold of the diagnosis. They choose which cause is named, and never the verdict.

A *guess* is another problem that the solver may have solved instead. Its *misfit* is the error that
the answer would have if that were the problem, in units of the margin. `weighing.py` has the one
rule for when a guess is stated.
"""

# When two numbers count as the same, relative to their size.
ROUNDING = 1e-12  # they differ only by float64's rounding, over many terms
CLIPPED = 1e-9  # an α that a solver has set to its bound, and not merely brought near it
SAME_FORMULA = 1e-6  # one formula gave both
SAME_VALUE = 1e-3  # a C or a scale that is read off a finished answer
ROUGHLY = 0.02  # a value fitted by least squares, which carries more of the answer's error

# What a sound solver leaves behind.
DUST = 1e-3  # an α within this share of the largest α (or of its C) from a bound is on the bound
FINISHED = 1e-3  # its misfit: LIBSVM's default tolerance, which chance does not reach
CUT_OFFS = (0.0, 1e-10, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3)  # below which solvers take α for 0
DIVERGED = 1e100  # no optimum holds such a number, and its square would soon overflow
TINY = 1e-300  # stands in for 0 under a division or a logarithm

# The share of the error that may remain once a cause is undone.
MOST_LEFT = 0.25  # for it to count towards a cause of the run
LITTLE_LEFT = 0.1  # for one answer to show it
FORMULA_LEFT = 0.01  # for a wrong formula, such as f = g − b, which can be repeated exactly
LARGEST_MISFIT = 0.15  # a guess that misses by more explains nothing, however large the error was
CLEARLY = 3  # one error is clearly larger than another, and not a tie, at this many times its size

# How much evidence is beyond chance.
ENOUGH_CASES = 3  # that one rule fits
MISSES_IF_USUAL, MISSES_IF_FITTED = 2, 0.25  # cases against it, for each that it fits
ENOUGH_ROWS = 5  # with fewer on the margin, b and one fitted value can match nearly anything
ENOUGH_NUMBERS = 3  # of w and b, of free α, or of α at one bound: one fitted value can suit two

# A value of C, ν, ε or γ is named only if one that is 1.5 times larger or smaller fits worse.
# Otherwise the range is sought with these factors, and has no end if the last one still fits.
RANGE_FACTORS = (1.5, 4.0, 30.0, 1e3, 1e6, 1e9)
RANGE_HALVINGS = 5  # of the step in which the range ends

# Bounds on the work, and on the output.
LISTED_ROWS = 5  # in a finding's `rows`: enough to start debugging from
LISTED_FORMULAS = 3  # in a message, of those that give the same answer
MOST_PLACES = 8  # of a rounded number: further ones are below any solver's accuracy
MAX_ENTRIES = 2 * 10**6  # of a kernel block; the rows of a larger problem are sampled
FEWEST_SAMPLED = 90  # rows, so that the sample still holds free rows and violators
# Solving a neighbour costs about rows × (features × min(rows, features) + ROW_WORK).
ROW_WORK = 2000
QUICK_WORK = 5e6  # past this, C is fitted only for the problem's own loss and intercept
MAX_WORK = 1e8  # past this, no neighbour is solved
MAX_KERNEL_ROWS = 300  # for decision values alone, where each neighbour is a dual
LIKELIEST = 4  # of the usual values of C or γ, tried where each one is slow to test
LOG_C_STEPS = (1.5, 3.0, 6.0, 12.0)  # away from the given C, to bracket one up to 10¹⁰ times off
NEAR_LOG_C = 0.3  # a usual C within e^±0.3 of the fitted one is tried too
GAMMA_RANGE, GAMMA_TRIES = 1e3, 25  # γ is sought this many times either way, four tries a decade
