"""Whether a solver that gets nothing right merely expects its labels in another form.

Its answers would otherwise be diagnosed as faults that it does not have. The verdict stays: the
user says which form is meant.
"""

import shlex
import time
import warnings
from dataclasses import replace

import numpy as np

from validation.diagnosis.finding import Finding
from validation.running.results import CaseResult, Run
from validation.running.trial import Trial
from validation.solvers.command import Command
from validation.verdict.judging import choose_reading

FORMS = {"{y01}": "as 0 and 1", "{y}[:,None]": "in a column"}
MOST_CASES, MOST_ROWS, MOST_SECONDS = 2, 40, 2.0  # so that trying the forms takes little time


def other_labels(trial: Trial, run: Run, seconds: float) -> Finding | None:
    """`other-labels`, if with another form of y it solves a case that it failed."""
    data, deadline = trial.solver.signature.data, time.perf_counter() + seconds
    name = next((name for step in data for name, part in step.items() if part == "y"), "")
    if isinstance(trial.solver, Command) or not name.isidentifier():
        return None
    if any(map(_is_right_but_for_b, run.cases)):
        return None
    quick = [
        result
        for result in run.failures
        if result.case.problem.svm == "c-svc" and not result.case.problem.is_multiclass
        if result.case.problem.n_rows <= MOST_ROWS and result.seconds <= MOST_SECONDS
    ]
    for failure in sorted(quick, key=lambda result: bool(result.case.stress))[:MOST_CASES]:
        for form, words in FORMS.items():
            if time.perf_counter() >= deadline:
                return None
            result = _with_labels(trial, failure, name, form)
            if _is_right_but_for_b(result) and _fails_alike_again(trial, failure):
                option = f"--arg {shlex.quote(f'{name}={form}')}"
                message = (
                    f"It was given a vector of −1 and +1. With the labels {words} it gets this "
                    f"case right{', apart from b' * (not result.passed)}: give {option} "
                    "(from Python, args=)."
                )
                names = dict.fromkeys(one.name for one in (failure, *run.failures))
                return Finding("other-labels", message, option=option, cases=tuple(names))
    return None


def _with_labels(trial: Trial, failure: CaseResult, name: str, form: str) -> CaseResult:
    """The case again, as if the user had given `--arg name=form`."""
    solver, usual = trial.solver, trial.solver.signature
    solver.signature = replace(
        usual,
        args={**usual.args, name: form},
        parameters=[*usual.parameters, name],
        data=[{own: part for own, part in step.items() if part != "y"} for step in usual.data],
    )
    try:
        timeout = min(trial.timeout or MOST_SECONDS, MOST_SECONDS) + failure.seconds
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about labels that the user did not give it
            outcome = replace(trial, timeout=timeout).call(failure.case, failure.seed)
    finally:
        solver.signature = usual
    answers = [(failure.case.problem, outcome.answer)] if outcome.answer else []
    choice = choose_reading(answers, trial.tol)
    return replace(trial, choice=choice).judge(failure.case, failure.seed, outcome)


def _fails_alike_again(trial: Trial, failure: CaseResult) -> bool:
    """Or else it draws numbers that no seed fixes, and may have been right by luck."""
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
