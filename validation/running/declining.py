"""A solver declines a case by raising NotImplementedError.

It may decline a whole kind of problem, such as a kernel, but not a single case.
"""

import math
from dataclasses import replace

from qp_svm import Problem
from validation.cases.case import formulation
from validation.running.results import CaseResult


def kinds_of(problem: Problem) -> set[tuple[str, object]]:
    """Return the problem's properties that a solver may decline, such as ("kernel", "poly")."""
    kinds = {
        ("kernel", problem.kernel_name),
        ("hard margin", math.isinf(problem.C)),
        ("weights", problem.sample_weight is not None),
        ("class weights", problem.arguments["class_weight"] is not None),
        ("several classes", problem.is_multiclass),
        *formulation(problem).items(),
    }
    if "degree" in problem.kernel_parameters:
        kinds.add(("degree", problem.degree))
    return kinds


def with_declines_checked(results: list[CaseResult]) -> list[CaseResult]:
    """Change a declined case to "cannot-judge", if the solver took other cases of its kinds."""
    taken = [result.case.problem for result in results if result.status != "skipped"]
    kinds_taken = set().union(*map(kinds_of, taken))

    def checked(result: CaseResult) -> CaseResult:
        if not result.declined or kinds_of(result.case.problem) - kinds_taken:
            return result
        message = (
            f"{result.message[0].upper()}{result.message[1:].rstrip('.')}. But it takes other "
            "cases of this kind, and may decline only a whole kind, such as a kernel or the hard "
            "margin. To leave cases out, give --exclude or --max-rows."
        )
        return replace(result, status="cannot-judge", message=message)

    return [checked(result) for result in results]
