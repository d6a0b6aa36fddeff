"""Find out whether a solver takes more than two classes, if the user has not said so."""

from dataclasses import replace

from validation.cases import Case
from validation.running.attempts import FIRST_TIMEOUT
from validation.running.trial import PATIENCE, Trial

# Three classes have three pairs, so an answer for each class would look like one for each pair.
FEWEST_CLASSES = 4


def takes_several_classes(trial: Trial, cases: list[Case]) -> bool:
    """Return True if it passes one such case, or at least gives α for the pairs of classes.

    A Python solver is tried only if it has `classes_`. Others may loop for ever on such labels.
    """
    signature = trial.solver.signature
    problems = (case.problem for case in cases if case.needs == "several classes")
    fitting = (one for one in problems if not signature.why_not(one, trial.precomputed))
    problem = next((one for one in fitting if len(one.classes) >= FEWEST_CLASSES), None)
    if problem is None:
        return False
    timeout = max(trial.timeout or 0, FIRST_TIMEOUT if trial.solver.may_compile else PATIENCE)
    quick = replace(trial, timeout=timeout, diagnose=False)
    if trial.solver.is_python:
        two_classes = quick.once(Case("two classes", "", problem.pairs[0].problem), seed=0)
        if not two_classes.has_classes:
            return False
    report = quick.once(Case("several classes", "", problem), seed=0).report
    if report is None or report.verdict == "cannot-judge":
        return False
    return report.passed or any(pair.answer.alpha is not None for pair in report.pairs.values())
