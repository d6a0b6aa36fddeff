"""The stated size limits, and the quick refusals past them."""

from __future__ import annotations

from qp_svm.errors import TooLarge

# Any problem. Sparse data counts only its non-zero values.
MAX_ROWS = 2_000_000
MAX_FEATURES = 2_000_000
MAX_CELLS = 100_000_000
MAX_SMALL_CELLS = 2**22  # sparse data with no more cells than this is held dense
MAX_DEGREE = 100
MAX_CLASSES = 200
MAX_MAGNITUDE = 1e150  # of a feature, a kernel value, C or a weight: products must stay finite

# The ground truth, for a kernel that is semidefinite by theory. The linear one has no limit.
MAX_KERNEL_ROWS = 200_000

# The literal programs, and proofs in fractions or balls. Past these the truth is only `bounded`.
# The dual holds an n × n matrix; the linear kernel has the primal too.
MAX_DUAL_ROWS = 4_000
MAX_PRIMAL_ROWS = 100_000
MAX_PRIMAL_FEATURES = 1_000
MAX_PRECISE_CELLS = 25_000_000
MAX_PRECISE_NONZEROS = 5_000_000
MAX_DENOMINATOR_BITS = 10_000  # common to all the data; floats need at most 1,100

# The work of such a proof. Past these, too, the truth is only `bounded`.
MAX_KERNEL_BYTES = 1_000_000_000  # rows × support vectors high-precision kernel values
MAX_FRACTION_BITS = 200_000  # free support vectors × bits of a kernel value
MAX_SYSTEM_WORK = 2e10  # free support vectors² × (those bits + 10 × features)
MAX_PRECISION = 2048  # bits of ball arithmetic
MAX_WORK = 1e9  # high-precision multiplications, in all the searches of one problem

# The path over C, which has about two pieces for each row.
MAX_PATH_ROWS = 500
MAX_PATH_BITS = 30_000  # of one fraction in an α


def require_size(rows: int, features: int, nonzeros: int | None = None) -> None:
    """Refuse data too large to hold: dense, or sparse if its non-zeros are given."""
    require_at_most("rows", rows, MAX_ROWS, "qp-svm")
    require_at_most("features", features, MAX_FEATURES, "qp-svm")
    if nonzeros is None:
        cells = f"cells ({rows:,} rows × {features:,} features)"
        require_at_most(cells, rows * features, MAX_CELLS, "dense data")
    else:
        require_at_most("non-zero values", nonzeros, MAX_CELLS, "qp-svm")


def require_at_most(what: str, count: int, limit: int, who: str) -> None:
    if count > limit:
        raise TooLarge(f"too large for {who}: {count:,} {what}, and the limit is {limit:,}")
