"""Call a solver that failed in another way, to see whether the fault lies in how we called it.

We advise another call only if it has worked. It never turns a failure into a pass, since only the
solver's author knows which call is meant.
"""

import math
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.reading import Reading
from validation.cases import Case
from validation.diagnosis.finding import Finding
from validation.running.results import CaseResult, Run
from validation.running.trial import Trial
from validation.solvers.signature import Signature

MOST_CASES, MOST_ROWS, MOST_SECONDS = 2, 40, 2.0  # so that trying other calls takes little time
LABEL_FORMS = {"{y01}": "as 0 and 1", "{y}[:,None]": "in a column"}
# We guess what these parameters mean from their names. Here are their other common meanings.
OTHER_MEANINGS = {
    "lambda": ("{lambda}/2", "1/{C}", "0.5/{C}"),
    "sigma": ("{gamma}**-0.5", "0.5/{gamma}", "{gamma}"),
    "kernel": ("{kernel_function}", "dict(linear='linear',rbf='gaussian')[{kernel}]"),
}
# These points are separable, but their margin is so thin that any usual C gives another optimum.
_THIN_X = np.array([[1, 2], [2, 3], [3, 3], [2, 1], [3, 2], [4, 1]]) / 50
_THIN_Y = [1, 1, 1, -1, -1, -1]


def ask_about_names(trial: Trial, results: list[CaseResult]) -> list[CaseResult]:
    """Turn the failures into questions, if the solver passes when a parameter keeps its default.

    The parameter's name may have misled us. For example, `gamma` may be a step size.
    """
    failures = _small_first([result for result in results if result.failed])[:MOST_CASES]
    guesses = trial.solver.signature.guesses
    choices = [{name: value} for name, value in guesses.items()]
    if len(guesses) > 1:
        choices.append(guesses)
    for args in choices if failures else ():
        signature = trial.solver.signature.with_args(args)
        retried = (_retry(trial, one, args, _restated(one, signature)) for one in failures)
        if all(result.passed for result in retried):
            given = {name: trial.solver.signature.call_text[name] for name in args}
            question = (
                f"It fails when it is called with {_as_keywords(given)}, which only the name "
                f"suggests, and it passes without. If that is meant, give {as_options(given)}. "
                f"If it is no part of the problem, give {as_options(args)}."
            )
            return [_asked(result, question) if result.failed else result for result in results]
    return results


def _asked(failure: CaseResult, question: str) -> CaseResult:
    return replace(
        failure, status="cannot-judge", message=question, where="", output="", report=None
    )


def _restated(failure: CaseResult, signature: Signature) -> Problem:
    """Return a problem like the failed one, which needs only the parameters that are left."""
    problem = failure.case.problem
    if not signature.why_not(problem, precomputed=False):
        return problem
    takes_no_C = problem.kind.can_be_hard and "C" not in signature.names
    if takes_no_C:
        problem = problem.replace(C=math.inf)
    if signature.why_not(problem, precomputed=False):
        problem = problem.replace(kernel="linear")
    if math.isinf(problem.C):
        return problem.replace(X=_THIN_X, y=_THIN_Y, sample_weight=None, class_weight=None)
    return problem


def other_labels(trial: Trial, run: Run, seconds: float) -> Finding | None:
    """Return a finding if the solver got no case right, but solves one with another form of y.

    Without this test, we would report faults that the solver does not have.
    """
    name, deadline = trial.solver.signature.labels_parameter, time.perf_counter() + seconds
    if not name or any(map(_is_right_but_for_b, run.cases)):
        return None
    two_class = [
        result
        for result in _quick(run.failures)
        if result.case.problem.kind.can_be_hard and not result.case.problem.is_multiclass
    ]
    for failure in two_class[:MOST_CASES]:
        for form, words in LABEL_FORMS.items():
            if time.perf_counter() >= deadline:
                return None
            result = _retry(trial, failure, {name: form}, diagnose=True)
            if _is_right_but_for_b(result) and _fails_alike_again(trial, failure):
                option = as_options({name: form})
                right = "right" if result.passed else "right, apart from b"
                message = (
                    f"It was given a vector of −1 and +1. With the labels {words} it gets this "
                    f"case {right}: give {option} (from Python, args=)."
                )
                names = dict.fromkeys(one.name for one in (failure, *run.failures))
                return Finding("other-labels", message, option=option, cases=tuple(names))
    return None


def other_meanings(trial: Trial, run: Run, seconds: float) -> Iterator[str]:
    """Yield a hint for each `--arg` with which the solver passes cases that it failed."""
    failures, deadline = _quick(run.failures)[:MOST_CASES], time.perf_counter() + seconds
    if not any(
        result.code in ("error", "wrong-C", "wrong-kernel", "box-violated") for result in failures
    ):
        return
    for name, role in trial.solver.signature.roles.items():
        for meaning in OTHER_MEANINGS.get(role, ()):
            if time.perf_counter() >= deadline or name in trial.solver.signature.args:
                break
            if all(_retry(trial, failure, {name: meaning}).passed for failure in failures):
                cases = " and ".join(failure.name for failure in failures)
                yield (
                    f"With {as_options({name: meaning})} it passes {cases}. Give that, if it is "
                    f"what {name} means."
                )
                break


def as_options(args: Mapping[str, str]) -> str:
    """Write `--arg` options. Special characters get double quotes, which every shell accepts."""
    pairs = [f"{name}={value}" for name, value in args.items()]
    return " ".join(
        f"--arg {pair}" if re.fullmatch(r"[\w=/.+-]*", pair) else f'--arg "{pair}"'
        for pair in pairs
    )


def _as_keywords(args: Mapping[str, str]) -> str:
    return " and ".join(f"{name}={value}" for name, value in args.items())


def _small_first(results: list[CaseResult]) -> list[CaseResult]:
    """Sort ordinary cases before stressing ones, and then small cases before large ones."""
    return sorted(results, key=lambda r: (bool(r.case.stress), r.case.problem.n_rows > MOST_ROWS))


def _quick(results: list[CaseResult]) -> list[CaseResult]:
    small = [result for result in results if result.case.problem.n_rows <= MOST_ROWS]
    return _small_first([result for result in small if result.seconds <= MOST_SECONDS])


def _retry(
    trial: Trial,
    failure: CaseResult,
    args: Mapping[str, str],
    problem: Problem | None = None,
    diagnose: bool = False,
) -> CaseResult:
    """Run the case again, or `problem` in its place, as if the user had given these `--arg`."""
    case = failure.case if problem is None else Case(failure.name, "", problem)
    solver, usual = trial.solver, trial.solver.signature
    solver.signature = usual.with_args(args)
    try:
        timeout = min(trial.timeout or MOST_SECONDS, MOST_SECONDS) + min(failure.seconds, 10)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the user did not ask for this call
            outcome = replace(trial, timeout=timeout).call(case, failure.seed)
        reading = Reading([(case.problem, outcome.answer)] if outcome.answer else [])
        if failure.report is not None:  # the run's reading is based on more answers
            reading = trial.reading
        return replace(trial, reading=reading, diagnose=diagnose).judge(case, failure.seed, outcome)
    except BadInput as error:  # a restated problem may have no optimum
        return CaseResult(case, "skipped", str(error))
    finally:
        solver.signature = usual


def _fails_alike_again(trial: Trial, failure: CaseResult) -> bool:
    """Return True if the same failure repeats. If not, the solver is random, and may be lucky."""
    again = replace(trial, diagnose=False).once(failure.case, failure.seed)
    if again.report is None or failure.report is None:
        return again.cause == failure.cause
    now, then = again.report.answer.parts, failure.report.answer.parts
    return now.keys() == then.keys() and all(
        np.array_equal(now[name], then[name], equal_nan=True) for name in now
    )


def _is_right_but_for_b(result: CaseResult) -> bool:
    findings = result.report.diagnosis if result.failed and result.report is not None else []
    return result.passed or {finding.code for finding in findings} == {"wrong-b"}
