"""Convert between Python's numbers and those of the FLINT library.

`fmpq` is an exact fraction. `arb` is a "ball": a midpoint with a proved bound on its error.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpz_mat, nmod_mat

from qp_svm.data.arrays import Floats, Objects
from qp_svm.data.numerals import to_fraction
from qp_svm.errors import BadInput

# FLINT has one precision setting for the whole process, so only one thread may use it at a time.
FLINT_LOCK = threading.RLock()
# Smaller values become 0, because a value such as exp(−10¹²) would not fit in memory as a fraction.
# This limit is far below any error bound that a proof reports.
NEGLIGIBLE = arb(2) ** -16384


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    with FLINT_LOCK, ctx.workprec(bits):
        yield


def rational(value: Any) -> fmpq:
    """Convert a value to a FLINT fraction. The float 0.1 gives 1/10, and an `arb` its midpoint."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, arb):
        return fmpq(0) if abs(middle := value.mid()) < NEGLIGIBLE else middle.fmpq()
    if isinstance(value, int):
        return fmpq(value)
    exact = value if isinstance(value, Fraction) else to_fraction(value)
    return fmpq(exact.numerator, exact.denominator)


def rationals(values: Iterable[Any]) -> Objects:
    return np.array([rational(value) for value in values], dtype=object)


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def floats(values: Iterable[Any]) -> Floats:
    if isinstance(values, np.ndarray) and values.dtype == float:
        return values
    try:
        return np.array([float(value) for value in values])
    except OverflowError:
        raise BadInput("the answer overflows float64; rescale the features") from None


def has_independent_columns(M: fmpz_mat) -> bool:
    """Quickly test the rank modulo a prime. True proves full rank, but False proves nothing."""
    return bool(nmod_mat(M, 2**61 - 1).rank() == M.ncols())
