"""The cases that the everyday suite adds to the basic one, and one more ordinary case."""

from collections.abc import Iterator

from validation.cases.case import Case, cases_from
from validation.cases.shapes import blobs, rbf, scaled

_SMALL_C = "C is so small that no row is free, as is common when C is tuned."


def everyday_cases() -> Iterator[Case]:
    """In these cases every α is C, so a mean over the free rows is 0/0.

    A textbook SMO still passes. Each step ends exactly at C, which is a power of 2, and the b that
    it then takes from any pair of rows is optimal.
    """
    small = blobs(30, 4, 4, 2)
    yield from cases_from(
        "everyday",
        [
            ("linear-small-C", _SMALL_C, scaled(small, 0.25, shift=8), {"C": 0.125}),
            ("rbf-small-C", _SMALL_C, small, rbf(0.5, C=0.125)),
        ],
    )
