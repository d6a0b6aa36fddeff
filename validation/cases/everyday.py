"""The cases that the everyday suite has beside the basic ones.

In the small-C cases every α is C, so a mean over the free rows is 0/0. A textbook SMO still passes
them. Each of its steps ends exactly at C, which has few binary digits. It then takes b from the
last pair of rows, and the data is chosen so that every pair gives an optimal b. There are only four
rows, so that the last two soon meet even if partners are drawn at random.

The few-free case was chosen by experiment. With partners drawn at random, a solver that stops after
one idle sweep failed it for 55 of 60 seeds, and one that stops after five for none of 500.
"""

from collections.abc import Iterator

import numpy as np

from validation.cases.case import EVERYDAY, Case, Row, cases_from
from validation.cases.shapes import blobs, rbf, scaled

FEW_FREE = f"{EVERYDAY}-linear-few-free"
_SMALL_C = "C is so small that no row is free, as is common when C is tuned. b = 0 is not optimal."
_RARE = "Every row of the rare class is at C, so b cannot be computed from that class."


def everyday_cases() -> Iterator[Case]:
    y = np.array([1.0, 1.0, -1.0, -1.0])
    # A b that puts the first or the last row on the margin is wrong by 0.2.
    close = np.array([[8.1, 8.2], [8.6, 8.3], [7.4, 7.7], [7.9, 7.8]])
    tight_and_wide = np.array([[0, 0], [0.2, 0.1], [4, 1], [-2, 5]])
    rows_of_14, rare = scaled(blobs(65, 3, 11, 1.5, 18), 0.35)
    rows: list[Row] = [
        ("linear-small-C", _SMALL_C, (close, y), {"C": 0.25}),
        ("rbf-small-C", _SMALL_C, (tight_and_wide, y), rbf(1, C=0.625)),
        ("linear-rare-positives", _RARE, (rows_of_14, rare), {"C": 0.3}),
        ("linear-rare-negatives", _RARE, (rows_of_14, -rare), {"C": 0.3}),
        (
            "linear-few-free",
            "Most partners cannot move, so one sweep with no change does not mean the optimum.",
            scaled(blobs(390, 11, 13, 2, 10), 0.4),
            {"C": 1},
        ),
        (
            "poly-square",
            "The kernel (x·z)², for a solver with no γ and no coef0.",
            scaled(blobs(36, 6, 8, 1, 12), 0.2),
            {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 0, "C": 1},
        ),
        (
            "poly-quadratic",
            "The textbook kernel (x·z + 1)², also for a solver with no b.",
            scaled(blobs(14, 6, 8, 1, 12), 0.25),
            {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1, "C": 0.3},
        ),
        (
            "poly-cubic",
            "It catches a degree that is fixed at 2, in a solver with no γ and no coef0.",
            scaled(blobs(8, 6, 8, 1, 12), 0.2),
            {"kernel": "poly", "degree": 3, "gamma": 1, "coef0": 1, "C": 0.25},
        ),
    ]
    return cases_from(EVERYDAY, rows)
