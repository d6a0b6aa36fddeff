"""A solver may decline a kind of problem, such as a kernel, but no single case."""

import math
from dataclasses import replace

from qp_svm import Problem
from validation.cases.case import formulation
from validation.running.results import CaseResult


def kinds_of(problem: Problem) -> set[tuple[str, object]]:
    """Each kind that the problem is of."""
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
    """A declined case is skipped only if it is of a kind that the solver never takes on."""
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
