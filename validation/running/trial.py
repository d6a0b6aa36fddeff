"""Give one case to a solver, and have its answer judged."""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from qp_svm import Problem
from qp_svm.errors import BadInput, IndefiniteKernel, SolverFailed, TooLarge
from validation.answers import Answer
from validation.answers.reading import Reading
from validation.cases import Case
from validation.diagnosis.finding import Agreement
from validation.running.results import RANK, CaseResult, excess
from validation.solvers.solver import Outcome, Solver
from validation.verdict import check
from validation.verdict.truths import quick_truth

PATIENCE = 10.0  # the seconds that we wait on a case that is known to be slow
MOST_TIMEOUTS = 3  # after this many on one case, its other seeds are not tried
NOT_SPARSE = "the solver is not given sparse rows, as it is with --sparse or a command's {data}"
NOT_SEVERAL = "the solver does not show that it takes several classes: --multiclass says so"
NOT_INDEFINITE = "the solver takes K, or declines an indefinite kernel"
NO_SIGMOID = "the solver refuses the sigmoid kernel, or takes it for another"


@dataclass(frozen=True)
class Trial:
    """A solver, with the tolerance, the time limit and the other settings of a run."""

    solver: Solver
    tol: float
    strict: bool
    timeout: float | None
    precomputed: bool  # whether a solver that takes `kernel` is given "precomputed"
    excuse_slow: bool  # if True, a timeout on a slow case is "cannot-judge", and not a failure
    reading: Reading = field(default_factory=Reading)  # how its answers are read
    takes_several_classes: bool = False  # if False, the optional multiclass cases are skipped
    diagnose: bool = True
    agreement: Agreement | None = None  # the causes that its run has not contradicted

    def call(self, case: Case, seed: int) -> Outcome:
        with self.solver.set_to(case.setting):
            return self._call(case, seed)

    def _call(self, case: Case, seed: int) -> Outcome:
        problem = case.problem
        if reason := self.solver.signature.why_not(problem, self.precomputed):
            return Outcome("skipped", message=reason)
        if case.needs == "sparse rows" and not self.solver.signature.takes_sparse:
            return Outcome("skipped", message=NOT_SPARSE)
        if case.needs == "several classes" and not self.takes_several_classes:
            return Outcome("skipped", message=NOT_SEVERAL)
        if case.needs == "indefinite kernel" and "K" in self.solver.signature.names:
            return Outcome("skipped", message=NOT_INDEFINITE)
        self.require_optimum(problem)
        excused = self.excuse_slow and case.slow
        timeout = min(self.timeout or PATIENCE, PATIENCE) if excused else self.timeout
        start = time.monotonic()
        outcome = self.solver.run(problem, seed, timeout)
        if outcome.status == "timeout" and excused:
            reason = (
                f"No answer within {timeout:g} s. A correct solver may be that slow on large or "
                "ill-conditioned data: allow it longer with --timeout, or leave such cases out "
                'with --exclude slow (from Python, suite(exclude="slow")).'
            )
            outcome = replace(outcome, status="cannot-judge", message=reason)
        return replace(outcome, seconds=outcome.seconds or time.monotonic() - start)

    def require_optimum(self, problem: Problem) -> None:
        """Raise BadInput if the problem has no optimum, since a solver might search for ever."""
        if problem.may_lack_margin:
            with suppress(IndefiniteKernel, TooLarge, SolverFailed):  # the report will say so
                quick_truth(problem)

    def judge(self, case: Case, seed: int, outcome: Outcome) -> CaseResult:
        result = self._judge(case, seed, outcome)
        if result.declined and case.needs == "indefinite kernel":
            return CaseResult(case, "skipped", NOT_INDEFINITE, seed=seed)
        is_optional = case.needs in ("sigmoid", "indefinite kernel")
        if result.failed and is_optional and self._lacks_sigmoid(case, outcome):
            return CaseResult(case, "skipped", NO_SIGMOID, seed=seed)
        return result

    def _judge(self, case: Case, seed: int, outcome: Outcome) -> CaseResult:
        unjudged = CaseResult(case, "error", seed=seed, seconds=outcome.seconds)
        if outcome.status != "answered":
            return replace(
                unjudged,
                status=outcome.status,
                message=outcome.message,
                where=outcome.where,
                output=outcome.output,
                declined=outcome.declined,
            )
        returned = outcome.answer
        assert returned is not None
        try:
            answer = self.reading.read(case.problem, returned)
        except BadInput as error:
            return replace(unjudged, message=f"Its answer cannot be read: {error}")
        result = judge(
            case,
            answer,
            self.tol,
            self.strict,
            seed,
            outcome.seconds,
            self.diagnose,
            self.agreement,
        )
        # Only scikit-learn's `classes_` promises that any labels work. The layout lists an
        # attribute `classes` under that name too.
        has_classes = "classes_" in returned.layout and "classes" not in returned.members
        return replace(result, has_classes=has_classes)

    def _lacks_sigmoid(self, case: Case, outcome: Outcome) -> bool:
        """Return True if the solver refuses "sigmoid", or uses another kernel when it gets it."""
        signature = self.solver.signature
        if "K" in signature.names or "libsvm_options" in signature.call_text:
            return False
        if outcome.status != "answered":
            return outcome.status == "error"
        quick = replace(self, diagnose=False)
        others = (case.problem.replace(kernel=kernel) for kernel in ("linear", "poly", "rbf"))
        with suppress(BadInput):
            return any(quick._judge(Case(case.name, "", p), 0, outcome).passed for p in others)
        return False

    def repeat(self, first: CaseResult, seeds: tuple[int, ...]) -> CaseResult:
        """Run the case with the other seeds. Return the first failure, or else the worst result.

        `first` is the result of the first seed. The returned result counts the seeds that passed.
        """
        worst, tried, passed, unfinished = first, 1, int(first.passed), int(_ran_out(first))
        for seed in () if first.status == "skipped" else seeds[1:]:
            if unfinished == MOST_TIMEOUTS:
                break
            result = replace(self, diagnose=not worst.failed).once(first.case, seed)
            if result.status == "skipped":  # a skipped seed must not let the run pass
                message = f"With seed {seed}, and not with seed {first.seed}, {result.message}"
                result = replace(result, status="cannot-judge", message=message)
            elif _ran_out(result):
                unfinished += 1
            tried += 1
            if result.passed:
                passed += 1
            if not worst.failed:
                worst = max(worst, result, key=lambda r: (RANK[r.status], excess(r.worst_gap)))
        besides = passed - 1 if worst.passed else passed
        return replace(worst, seeds_tried=tried, seeds_passed_besides=besides)

    def once(self, case: Case, seed: int) -> CaseResult:
        return self.judge(case, seed, self.call(case, seed))


def _ran_out(result: CaseResult) -> bool:
    """Return True if the solver ran out of time, also on a slow case."""
    return result.report is None and result.status in ("timeout", "cannot-judge")


def judge(
    case: Case,
    answer: Answer,
    tol: float,
    strict: bool,
    seed: int = 0,
    seconds: float = 0.0,
    diagnose: bool = True,
    agreement: Agreement | None = None,
) -> CaseResult:
    if raised := answer.raised:
        return CaseResult(case, "error", raised["message"], None, seed, seconds, raised["where"])
    report = check(case.problem, answer, tol, strict, diagnose=diagnose, agreement=agreement)
    diagnosed = report.verdict == "failed" and report.diagnosis
    message = diagnosed[0].message if diagnosed else report.reason
    return CaseResult(case, report.verdict, message, report, seed, seconds)
