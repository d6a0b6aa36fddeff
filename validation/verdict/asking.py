"""Ask the author when the verdict depends on a guess about how the answer is read.

An answer passes only if there is no open question about it. It fails only if it fails in every
reading (choice of which value is α, w and b) that its names and shapes allow.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from validation.answers import Answer
from validation.answers.answer import Question
from validation.answers.wording import WORDS, in_words
from validation.diagnosis.finding import Finding
from validation.verdict.report import Report

SAME_OBJECTIVE = 1e-2  # a relative tolerance

Judge = Callable[[Answer, bool], Report]  # judges another reading, with or without a diagnosis


def with_questions(report: Report, judge: Judge, diagnose: bool) -> Report:
    report = _with_tube_judged(report, diagnose)
    answer = report.answer
    if report.verdict != "failed" or (answer.empty and not answer.raised):
        return _asked(report, answer.question) if answer.question else report
    others = []
    for other in answer.alternatives:
        others.append(own := judge(replace(other, question=None), False))
        if own.verdict != "failed" or other.empty:
            return _asked(report, _which_reading(answer, own))
    if question := _if_b_is_the_objective(report):
        return _asked(report, question)
    fairest = next((other for other in others if _is_fairer(other, report)), None)
    if fairest is None:
        return report
    note = f"It fails in every reading. This is the one with {in_words(fairest.answer.read)}."
    return judge(replace(fairest.answer, notes=(*fairest.answer.notes, note)), diagnose)


def _asked(report: Report, question: Question) -> Report:
    """Turn the report into a question. A failure's gaps are dropped: the reading may be wrong."""
    gaps = {} if report.verdict == "failed" else report.gaps
    return replace(report, verdict="cannot-judge", reason=str(question), gaps=gaps, diagnosis=[])


def _which_reading(answer: Answer, other: Report) -> Question:
    first, second = answer.read, other.answer.read
    own = in_words({part: source for part, source in first.items() if second.get(part) != source})
    new = {part: source for part, source in second.items() if first.get(part) != source}
    if not new and not other.passed:
        return Question(
            f"It fails with {own}, but that reading is only a guess.",
            f"If it is right, give {answer.option}. If not, `qp-svm init` looks for another.",
        )
    outcome = "passes" if other.passed else "does not fail"
    return Question(
        f"It fails with {own}, and {outcome} {f'with {in_words(new)}' if new else 'without'}.",
        f"If the first is meant, give {answer.option}. If the second, give {other.answer.option}.",
    )


def _is_fairer(other: Report, report: Report) -> bool:
    """Return True if the failure should be reported with the other reading.

    Otherwise we might diagnose a fault that comes only from our own misreading.
    """
    if not other.gaps:
        return False
    if other.answer.read.keys() < report.answer.read.keys():
        if other.answer.alpha is None and _has_feasible_alpha(report):
            return False
        return not report.gaps or (_contradicts_itself(report) and not _contradicts_itself(other))
    return other.excess < report.excess


def _has_feasible_alpha(report: Report) -> bool:
    """Return True if α meets the dual's constraints.

    Slacks or other vectors would not meet them.
    """
    alpha, gaps = report.answer.alpha, report.gaps
    are_met = all(name in gaps and gaps[name].passed for name in ("box", "equality"))
    return alpha is not None and bool(alpha.any()) and are_met


def _contradicts_itself(report: Report) -> bool:
    return any(gap.name == "stationarity" for gap in report.failed_gaps)


def _if_b_is_the_objective(report: Report) -> Question | None:
    """Ask if the tuple item that we read as b is near ± the objective, which some return too."""
    answer, source = report.answer, report.answer.read.get("b", "")
    if not source.startswith("member") or answer.is_listed or report.truth is None:
        return None
    if not math.isclose(abs(answer.b or 0), report.truth.objective, rel_tol=SAME_OBJECTIVE):
        return None
    return Question(
        f"Its {source} was read as b, but it may be the objective: it is {answer.b or 0:.4g}, "
        f"and the optimal objective is {report.truth.objective:.4g}.",
        f"If it is b, give {answer.option}. If not, give {answer.option_without_b}.",
    )


def _with_tube_judged(report: Report, diagnose: bool) -> Report:
    """Judge the ε that a ν-SVR found. It must be as accurate as f."""
    epsilon, truth = report.answer.epsilon, report.truth
    if epsilon is None or not report.passed:
        return report
    low, high, limit = 0.0, math.inf, 0.0
    if truth is not None and "decision" in report.gaps:
        low, high = truth.width_interval
        limit = report.gaps["decision"].limit * truth.unit + truth.decision_error + truth.b_error
    if low - limit <= epsilon <= high + limit:
        return report
    right = f"{low:.6g}" if low == high else f"from {low:.6g} to {high:.6g}"
    message = f"Its {WORDS['epsilon']} is {epsilon:.6g} and should be {right}."
    diagnosis = [Finding("inconsistent", message)] if diagnose else []
    return replace(
        report, verdict="failed", reason="its ε is not the optimum's", diagnosis=diagnosis
    )
