"""The size limits, and quick checks that refuse larger input."""

from __future__ import annotations

from qp_svm.errors import TooLarge

# Limits for any problem. In sparse data, only the non-zero values count as cells.
MAX_ROWS = 2_000_000
MAX_FEATURES = 2_000_000
MAX_CELLS = 100_000_000
MAX_SMALL_CELLS = 2**22  # Sparse data with at most this many cells is made dense.
MAX_DEGREE = 100
MAX_CLASSES = 200
# Features, kernel values, C and weights stay below this, so that their products are finite.
MAX_MAGNITUDE = 1e150

# The most rows for which we prove an RBF or polynomial optimum. It does not apply to linear.
MAX_KERNEL_ROWS = 200_000

# Limits for the CVXPY programs, and for the "exact" and "enclosure" proofs. A larger problem gets
# only a "bounded" proof. The dual stores an n × n matrix. The linear kernel can use the primal
# instead, which allows more rows.
MAX_DUAL_ROWS = 4_000
MAX_PRIMAL_ROWS = 100_000
MAX_PRIMAL_FEATURES = 1_000
MAX_PRECISE_CELLS = 25_000_000
MAX_PRECISE_NONZEROS = 5_000_000
# This is for the common denominator of all the data. Floats need at most 1,100 bits.
MAX_DENOMINATOR_BITS = 10_000

# Limits on the work of an "exact" or "enclosure" proof. Above them, the proof is only "bounded".
MAX_KERNEL_BYTES = 1_000_000_000  # Memory for the rows × support vectors kernel values.
MAX_FRACTION_BITS = 200_000  # free support vectors × bits of a kernel value
MAX_SYSTEM_WORK = 2e10  # free support vectors² × (those bits + 10 × features)
MAX_PRECISION = 2048  # bits of precision in an "enclosure" proof
MAX_WORK = 1e9  # high-precision multiplications, in all the searches of one problem

# Limits for `qp_svm.path`, whose result has about two pieces for each row.
MAX_PATH_ROWS = 500
MAX_PATH_BITS = 30_000  # The most bits in the fraction for one α.


def require_size(rows: int, features: int, nonzeros: int | None = None) -> None:
    """Refuse data that is too large to store. Give `nonzeros` only for sparse data."""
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
