"""Conversions between Python's numbers and FLINT's rationals (fmpq) and balls (arb)."""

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

# FLINT's precision belongs to the process, so threads take turns.
FLINT_LOCK = threading.RLock()
# Far below any radius that a proof states. As a fraction, exp(−10¹²) would not fit in memory.
NEGLIGIBLE = arb(2) ** -16384


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    with FLINT_LOCK, ctx.workprec(bits):
        yield


def rational(value: Any) -> fmpq:
    """An exact number as it is, a float as its shortest decimal, and a ball as its midpoint."""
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
    """A quick proof of full rank, modulo a prime. False proves nothing."""
    return bool(nmod_mat(M, 2**61 - 1).rank() == M.ncols())
