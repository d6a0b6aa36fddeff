"""Choose the order in which the search uses the cases."""

from itertools import zip_longest

import numpy as np

from validation.running.results import CaseResult

SLOW = 0.1  # seconds
FEWEST_ROWS = 8  # On a case with fewer rows, too many wrong edits pass by chance.


def guiding(results: list[CaseResult]) -> list[CaseResult]:
    """Order cases for the search: quick and small ones first, and each kernel in turn.

    Stressing cases are left out, unless there are no others.
    """
    ordinary = [result for result in results if not result.case.stress]

    def cost(result: CaseResult) -> tuple[bool, bool, bool, int]:
        rows = result.case.problem.n_rows
        return result.status == "timeout", rows < FEWEST_ROWS, result.seconds > SLOW, rows

    return _each_kernel_in_turn(sorted(ordinary or results, key=cost))


def telling(results: list[CaseResult]) -> list[CaseResult]:
    """Order cases for learning what the variables hold: each kernel in turn.

    Cases with few support vectors come first. On them, an array for all rows cannot be confused
    with one for the support vectors.
    """

    def unfitness(result: CaseResult) -> tuple[bool, bool]:
        alpha = None if result.report is None else getattr(result.report.truth, "alpha", None)
        has_many = alpha is None or np.count_nonzero(alpha) > 0.9 * len(alpha)
        return bool(result.case.stress), bool(has_many)

    return _each_kernel_in_turn(sorted(results, key=unfitness))


def _each_kernel_in_turn(results: list[CaseResult]) -> list[CaseResult]:
    by_kernel: dict[str, list[CaseResult]] = {}
    for result in results:
        by_kernel.setdefault(result.case.problem.kernel_name, []).append(result)
    return [result for turn in zip_longest(*by_kernel.values()) for result in turn if result]
