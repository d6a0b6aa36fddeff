"""All the thresholds of the diagnosis. They affect which cause is named, and never the verdict.

A *guess* is another problem that the solver may have solved by mistake, such as one with C/2. Its
*misfit* is the error that the answer would have on that problem, in units of the margin.
`weighing.py` decides which guesses are reported.
"""

# Two numbers are treated as equal if their relative difference is below one of these.
ROUNDING = 1e-12  # for numbers that differ only by float64's rounding in a long sum
CLIPPED = 1e-9  # for an α that a solver has set exactly to its bound
SAME_FORMULA = 1e-6  # for numbers that come from the same formula
SAME_VALUE = 1e-3  # for a C or a scale that is estimated from a converged answer
ROUGHLY = 0.02  # for a value fitted by least squares, which is less accurate
NEARLY = 0.1  # An answer that is only imprecise may fit a C this near to the right one.

# The small errors that a correct solver leaves, and the limits of normal numbers.
DUST = 1e-3  # An α is at a bound if it is within this fraction of the largest α (or of its C).
# A converged answer's misfit is below this, LIBSVM's default tolerance. A guess does not match so
# well by chance.
FINISHED = 1e-3
# Solvers often treat an α below one of these values as 0.
CUT_OFFS = (0.0, 1e-10, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3)
DIVERGED = 1e100  # No optimum has so large a number, and its square is close to overflow.
TINY = 1e-300  # This replaces 0 in a division or a logarithm.

# The fraction of the error that may remain after we undo a suspected cause.
MOST_LEFT = 0.25  # Below this, the case supports the cause, together with other cases.
LITTLE_LEFT = 0.1  # Below this, one answer can be enough to name the cause.
# A wrong formula, such as f = g − b, can be repeated exactly, so it must leave less than this.
FORMULA_LEFT = 0.01
LARGEST_MISFIT = 0.15  # A guess with a larger misfit is rejected, however large the error was.
CLEARLY = 3  # An error is clearly larger than another if it is this many times as large.

# The amount of evidence that rules out chance.
ENOUGH_CASES = 3  # A rule is trusted if it matches this many cases.
# For each case that a rule matches, this many may contradict it. The second number is for a rule
# whose value was fitted to the answers.
MISSES_IF_USUAL, MISSES_IF_FITTED = 2, 0.25
# With fewer rows on the margin, b and one fitted value can match almost any answer.
ENOUGH_ROWS = 5
# One fitted value can match two numbers by chance, so we need three. They may be entries of w and
# b, free α, or α at one bound.
ENOUGH_NUMBERS = 3

# We report one wrong value of C, ν, ε or γ only if values 1.5 times larger and smaller match the
# answer worse. Otherwise we report a range, whose ends we find by trying these factors. If the last
# factor still matches, the range has no end.
RANGE_FACTORS = (1.5, 4.0, 30.0, 1e3, 1e6, 1e9)
RANGE_HALVINGS = 5  # Each end of the range is then refined by this many bisections.

# Limits on the work and on the output.
LISTED_ROWS = 5  # A finding lists at most this many rows.
LISTED_FORMULAS = 3  # A message names at most this many formulas that give the same answer.
MOST_PLACES = 8  # We look for rounding to at most this many decimal places.
MAX_ENTRIES = 2 * 10**6  # If a kernel matrix would have more entries, we sample its rows.
FEWEST_SAMPLED = 90  # A sample has about this many rows or more, to include free and bad rows.
# Solving one guess costs about rows × (features × min(rows, features) + ROW_WORK).
ROW_WORK = 2000
QUICK_WORK = 5e6  # Above this cost, we do not fit C together with another loss or intercept.
MAX_WORK = 1e8  # Above this cost, we solve no guess.
MAX_KERNEL_ROWS = 300  # With a non-linear kernel, we solve guesses only up to this many rows.
LIKELIEST = 4  # Where each test is slow, we try only this many common wrong values of C or γ.
# The search for C takes these steps in log C. They reach 10¹⁰ times the given C.
LOG_C_STEPS = (1.5, 3.0, 6.0, 12.0)
NEAR_LOG_C = 0.3  # We also try each common wrong C within a factor e^0.3 of the fitted one.
# The search for γ tries GAMMA_TRIES values, from γ / GAMMA_RANGE to γ × GAMMA_RANGE.
GAMMA_RANGE, GAMMA_TRIES = 1e3, 25
