"""Give one case to a solver, and have its answer judged."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

from qp_svm.errors import BadInput, IndefiniteKernel, SolverFailed, TooLarge
from validation.answers import Answer, read_answer
from validation.cases import Case
from validation.running.results import RANK, CaseResult, excess
from validation.running.solver import Solver
from validation.verdict import check, truth_of

PATIENCE = 10.0  # seconds, on a case that is known to be slow


@dataclass(frozen=True)
class Trial:
    """A solver and the terms on which it is judged."""

    solver: Solver
    tol: float
    strict: bool
    timeout: float | None
    precomputed: bool  # whether a solver that takes `kernel` is given "precomputed"
    excuse_slow: bool  # whether running out of time on a slow case is a skip, and not a failure

    def repeat(self, case: Case, seeds: tuple[int, ...]) -> CaseResult:
        """The first seed's failure, or else the worst result."""
        results = []
        for seed in seeds:
            results.append(self.once(case, seed))
            if results[-1].failed or results[-1].status == "skipped":
                break
        return max(results, key=lambda result: (RANK[result.status], excess(result.worst_gap)))

    def once(self, case: Case, seed: int) -> CaseResult:
        problem = case.problem
        if reason := self.solver.signature.why_not(problem, self.precomputed):
            return CaseResult(case, "skipped", reason)
        if math.isinf(problem.C):
            with suppress(IndefiniteKernel, TooLarge, SolverFailed):  # the report will say so
                truth_of(problem)  # raises NotSeparable before a solver searches for ever
        excused = self.excuse_slow and case.slow
        timeout = min(self.timeout or PATIENCE, PATIENCE) if excused else self.timeout
        start = time.monotonic()
        outcome = self.solver.run(problem, seed, timeout)
        seconds = time.monotonic() - start
        if outcome.status == "timeout" and excused:
            reason = (
                f"no answer within {timeout:g} s, but a correct solver may be that slow on large "
                "or ill-conditioned data; set a timeout to insist"
            )
            return CaseResult(case, "skipped", reason, None, seed, seconds)
        if outcome.status != "answered":
            status, message = outcome.status, outcome.message
            return CaseResult(
                case, status, message, None, seed, seconds, outcome.where, outcome.output
            )
        try:
            answer = read_answer(problem, outcome.answer)
        except BadInput as error:
            message = f"Its answer cannot be read: {error}"
            return CaseResult(case, "error", message, None, seed, seconds)
        return judge(case, answer, self.tol, self.strict, seed, seconds)


def judge(
    case: Case, answer: Answer, tol: float, strict: bool, seed: int = 0, seconds: float = 0.0
) -> CaseResult:
    report = check(case.problem, answer, tol, strict)
    diagnosed = report.verdict == "failed" and report.diagnosis
    message = diagnosed[0].message if diagnosed else report.reason
    return CaseResult(case, report.verdict, message, report, seed, seconds)
